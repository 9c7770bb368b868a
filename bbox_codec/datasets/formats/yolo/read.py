"""A YOLO data set as an index."""

import os
from functools import partial
from itertools import compress
from operator import not_

import numpy as np

from ...._io import note_inputs
from ....errors import FormatError
from ..._folders import split_named, stem_of
from ..._index import Index, Naming, Pose
from ..._naming import names_within_splits
from ..._problems import Reading
from ._find import Found, find
from ._labels import Labels
from ._names import names_beside, names_in_config
from ._pairing import Pairing, pair
from ._tasks import look_like_poses, task_of

_MOST_NAMED = 6


def read(paths: list[str], reading: Reading) -> Index:
    (path,) = paths
    found = find(path, reading)
    reading.refuse_or_note(found.missing, "listed pictures")
    if not found.pictures:
        raise FormatError("expected pictures, found none", file=path)
    pairing = pair(found.pictures, reading.folders)
    _check_pairing(found, pairing)
    note_inputs(found.pictures)
    note_inputs(filter(None, pairing.labels))
    config = found.config
    names = config and names_in_config(config, reading.folders)
    names = names or names_beside(found.folder, pairing.searched, reading.folders)
    labels = Labels(pairing.labels, names, config.kpt_shape if config else None)
    reading.refuse_or_note([labels.errors[i] for i in sorted(labels.errors)], "label files")
    reading.problems += sorted(labels.notes)
    _note_the_unpaired(found, pairing)
    objects = labels.objects
    stated_task = config.task if config else None
    task = task_of(objects, stated_task)
    objects.is_rotated = task == "obb"
    if task == "segment" and not stated_task and look_like_poses(objects):
        raise _poses_without_a_shape(labels, pairing)
    index = Index(
        format="yolo",
        source=path,
        task=task,
        names=names or {i: str(i) for i in np.unique(objects.class_id).tolist()},
        locations=found.pictures,
        naming=partial(_naming, found),
        starts=labels.offsets[:-1],
        ends=labels.offsets[1:],
        objects=objects,
        pose=config.pose if config else Pose(),
        is_one_split=reading.split is not None,
    )
    return index.without(labels.errors)


def _naming(found: Found) -> Naming:
    splits = found.splits_of(found.pictures)
    return Naming(names_within_splits(found.pictures, splits), splits)


def _check_pairing(found: Found, pairing: Pairing) -> None:
    if any(pairing.labels):
        return
    sought = ", ".join(pairing.searched[:_MOST_NAMED])
    more = ", ..." if len(pairing.searched) > _MOST_NAMED else ""
    example = stem_of(os.path.basename(found.pictures[0]))
    raise FormatError(f"found no label file, such as {example}.txt, in {sought}{more}")


def _note_the_unpaired(found: Found, pairing: Pairing) -> None:
    for path in pairing.unpaired:
        found.reading.note(path, "ignored a label file that has no picture")
    for picture in compress(found.pictures, map(not_, pairing.labels)):
        folder, name = os.path.split(picture)
        for suffix in ".xml", ".json":  # labelling tools can change their format midway
            if other := found.reading.folders.file_in(folder, stem_of(name) + suffix):
                found.reading.note(other, "took its picture as background, as it has no .txt file")
    for folder in pairing.unlabelled:
        if any(map(split_named, os.path.relpath(folder, found.folder).split(os.sep))):
            found.reading.note(folder, "took every picture as background, as none has a label")


def _poses_without_a_shape(labels: Labels, pairing: Pairing) -> FormatError:
    first_file = int(labels.offsets[1:].searchsorted(0, "right"))
    return FormatError(
        "the rows look like a box and keypoints: give their kpt_shape in a data.yaml, or write "
        "'task: segment' there if they are polygons",
        file=pairing.labels[first_file],
        line=int(labels.lines[0]),
    )
