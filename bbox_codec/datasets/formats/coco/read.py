"""COCO files as an index."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from itertools import compress, repeat

import numpy as np
from numpy.typing import NDArray

from ...._io import note_inputs
from ....annotations import Annotations
from ....errors import FormatError
from ....geometry.polygons import starts_of
from ..._index import Drawn, Index, Naming, Pose, Splits, Task, split_among
from ..._naming import names_within_splits
from ..._problems import Reading
from ._classes import class_table, pose_of
from ._files import AnnotationFile, PictureFinder, annotation_files
from ._objects import objects_of
from ._outlines import Outlines, Reordered, any_outline
from ._schema import Annotation, Classes, File, Id, load, unread_in

_UNKNOWN = -1


@dataclass
class _Lists:
    """The files one after another."""

    # For each picture:
    paths: list[str] = field(default_factory=list)
    splits: list[Splits] = field(default_factory=list)
    ids: list[Id] = field(default_factory=list)
    sizes: list[tuple[int, int]] = field(default_factory=list)
    # For each annotation:
    entries: list[Annotation] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    owners: list[NDArray[np.intp]] = field(default_factory=list)
    classes: list[NDArray[np.intp]] = field(default_factory=list)


def read(paths: list[str], reading: Reading) -> Index:
    every_file = annotation_files(paths, reading)
    wanted = _of_the_split(every_file, paths[0], reading.split)
    contents = {file.path: load(file.path, File) for file in wanted}
    others = {file.path: load(file.path, Classes) for file in every_file if file not in wanted}
    table = class_table({**contents, **others})
    lists = _Lists()
    for file in wanted:
        _add_file(lists, file, contents[file.path], table.by_file[file.path], reading)
    _refuse_repeats(lists, paths[0])
    note_inputs(lists.paths)
    owners = np.concatenate(lists.owners)
    class_id = np.concatenate(lists.classes)
    sizes = np.array(lists.sizes, np.int64).reshape(-1, 2)
    outlines = Outlines(
        texts=[entry.segmentation for entry in lists.entries],
        sizes=sizes.take(owners, 0).clip(1).astype(np.float64),
        ids=[entry.id for entry in lists.entries],
        files=lists.files,
        problems=reading.problems,
    )
    objects, faults = objects_of(lists.entries, class_id, outlines)
    for row in np.flatnonzero(class_id == _UNKNOWN).tolist():
        faults[row] = f"its category_id {lists.entries[row].category_id!r} is not in 'categories'"
    spoilt = _refuse_or_skip(faults, lists, owners, reading)
    order = _by_picture(owners)  # only now, as Python objects are slow to visit out of order
    starts = starts_of(np.bincount(owners, minlength=len(sizes)))
    categories = [each for file in contents.values() for each in file.categories]
    areas = np.array([entry.area for entry in lists.entries], np.float64)
    index = Index(
        format="coco",
        source=paths[0],
        task=_task_of(objects, outlines),
        names=table.names,
        locations=lists.paths,
        naming=partial(_naming, lists.paths, lists.splits),
        starts=starts[:-1],
        ends=starts[1:],
        objects=objects[order],
        outlines=Reordered(outlines, order) if any_outline(outlines.texts) else None,
        areas=(areas / outlines.sizes[:, 0] / outlines.sizes[:, 1])[order],
        stated_sizes=sizes,
        drawn=np.full(len(sizes), Drawn.PROBABLY_UPRIGHT, np.uint8),
        picture_ids=lists.ids,
        category_ids=table.category_ids,
        pose=Pose()
        if objects.keypoints is None
        else pose_of(categories, objects.keypoints.shape[1]),
        unread=partial(unread_in, list(contents)),
    )
    return index.without(spoilt)


def _of_the_split(
    files: list[AnnotationFile], source: str, split: str | None
) -> list[AnnotationFile]:
    if split is None:
        return files
    name = split_among([file.split for file in files if file.split], split, source)
    return [file for file in files if file.split == name]


def _add_file(
    lists: _Lists, file: AnnotationFile, content: File, classes: dict[Id, int], reading: Reading
) -> None:
    entries = content.annotations
    owners = _looked_up(_picture_numbers(content, file.path), [each.image_id for each in entries])
    orphans = [entries[row] for row in np.flatnonzero(owners == _UNKNOWN).tolist()]
    problems = (
        f"annotation {each.id!r}: its image_id {each.image_id!r} is not in 'images'"
        for each in orphans
    )
    reading.refuse_or_note([FormatError(each, file=file.path) for each in problems], "annotations")
    if orphans:
        entries = list(compress(entries, owners != _UNKNOWN))
    lists.owners.append(owners[owners != _UNKNOWN] + len(lists.paths))
    lists.classes.append(_looked_up(classes, [each.category_id for each in entries]))
    lists.entries += entries
    lists.files += [file.path] * len(entries)
    _add_pictures(lists, file, content, reading)


def _picture_numbers(content: File, path: str) -> dict[Id, int]:
    ids = [image.id for image in content.images]
    numbers = dict(zip(ids, range(len(ids))))
    if len(numbers) < len(ids):
        ((repeated, _),) = Counter(ids).most_common(1)
        raise FormatError(f"expected one picture with id {repeated!r}, found several", file=path)
    return numbers


def _looked_up(numbers: dict[Id, int], ids: list[Id]) -> NDArray[np.intp]:
    try:
        return np.fromiter(map(numbers.__getitem__, ids), np.intp, len(ids))
    except KeyError:  # spreadsheets and scripts turn 7 into "7" in one list and not in another
        by_text = {str(id): number for id, number in numbers.items()}
        return np.array([numbers.get(id, by_text.get(str(id), _UNKNOWN)) for id in ids], np.intp)


def _add_pictures(lists: _Lists, file: AnnotationFile, content: File, reading: Reading) -> None:
    names = [image.file_name or image.coco_url or "" for image in content.images]
    if "" in names:
        nameless = content.images[names.index("")].id
        raise FormatError(f"picture {nameless!r}: expected a file_name", file=file.path)
    paths, missing = PictureFinder(file, reading).find_all(names)
    if missing:
        example = f"such as {names[missing[0]][:200]!r} at {paths[missing[0]]}"
        reading.note(
            file.path, f"{len(missing)} of its {len(names)} pictures are missing, {example}"
        )
    for image, path in zip(content.images, paths):
        width, height = image.width, image.height
        lists.sizes.append((width, height) if width and height else reading.size_of(path))
    lists.paths += paths
    lists.ids += (image.id for image in content.images)
    lists.splits += repeat((file.split,) if file.split else (), len(paths))


def _refuse_repeats(lists: _Lists, source: str) -> None:
    """Such as a file of everything, beside the files that it was split into."""
    if len(lists.owners) == 1 or len(set(lists.paths)) == len(lists.paths):
        return
    seen: dict[str, set[Splits]] = {}
    for path, splits in zip(lists.paths, lists.splits):
        earlier = seen.setdefault(path, set())
        if earlier and (splits in earlier or not splits or () in earlier):
            problem = f"{path} is described twice: name the annotation files to read"
            raise FormatError(problem, file=source)
        earlier.add(splits)


def _refuse_or_skip(
    faults: dict[int, str], lists: _Lists, owners: NDArray[np.intp], reading: Reading
) -> set[int]:
    """The pictures with a bad annotation. Without it, they would teach that its object is none."""
    errors: dict[int, FormatError] = {}
    for row, problem in sorted(faults.items()):
        entry = lists.entries[row]
        place = f"annotation {entry.id!r} of picture {entry.image_id!r}"
        errors.setdefault(
            int(owners[row]), FormatError(f"{place}: {problem}", file=lists.files[row])
        )
    reading.refuse_or_note(list(errors.values()), "pictures")
    return set(errors)


def _by_picture(owners: NDArray[np.intp]) -> NDArray[np.intp]:
    """A stable sort, which NumPy does by counting if the numbers are short."""
    is_short = owners.max(initial=0) < 2**16
    return (owners.astype(np.uint16) if is_short else owners).argsort(kind="stable")


def _task_of(objects: Annotations, outlines: Outlines) -> Task:
    if objects.keypoints is not None:
        return "pose"
    if objects.is_rotated:
        return "obb"
    of_single_objects = compress(outlines.texts, (~objects.crowd).tolist())
    return "segment" if any_outline(of_single_objects) else "detect"


def _naming(paths: list[str], splits: list[Splits]) -> Naming:
    return Naming(names_within_splits(paths, splits), splits)
