"""Records with boxes as an index."""

from collections import Counter
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .... import annotations, tfrecord
from ...._io import tracked
from ....annotations import FRACTIONS, Annotations
from ....errors import FormatError
from ....geometry.polygons import starts_of
from ..._folders import split_named
from ..._index import LARGEST_COORDINATE, Drawn, Index, Naming, Pose, Splits, Task
from ..._problems import Reading
from . import _keys
from ._classes import Classes, Mention
from ._keys import Example, texts, values
from ._label_map import find_map, read_map
from ._store import Masks, Records, encoded_picture

_NO_OBJECTS = annotations.adopt(np.empty((0, 4), np.float32), np.empty(0, np.int32), FRACTIONS)


class _Record(NamedTuple):
    name: str = ""
    splits: Splits = ()
    source_id: int | None = None
    size: tuple[int, int] = (0, 0)
    drawn: Drawn = Drawn.UPRIGHT
    objects: Annotations = _NO_OBJECTS  # without their classes, which only all the records decide
    mentions: list[Mention] = []  # noqa: RUF012
    areas: NDArray[Any] = np.empty(0)


def read_detections(splits: dict[str, Splits], source: str, reading: Reading) -> Index:
    """`splits` has each file's path, and the splits that this puts it in."""
    collector = _Collector(reading)
    counts = [collector.add_file(path, by_path) for path, by_path in splits.items()]
    reading.refuse_or_note(list(collector.errors.values()), "records")
    records = collector.records
    names, class_ids = collector.classes.numbered()
    if collector.classes.count_from_zero:
        reading.note(source, "took the labels to count from 0, as some are 0")
    objects = annotations.joined([record.objects for record in records])
    objects.class_id = np.array(
        [class_ids[each] for record in records for each in record.mentions], np.int32
    )
    starts = starts_of([len(record.mentions) for record in records])
    store = Records(list(splits), counts, encoded_picture)
    ids = [record.source_id for record in records if record.source_id is not None]
    naming = Naming([record.name for record in records], [record.splits for record in records])
    task: Task = "segment" if collector.has_masks else "detect"
    index = Index(
        format="tfrecord",
        source=source,
        task=task if objects.keypoints is None else "pose",
        names=names,
        locations=range(len(records)),
        naming=lambda: naming,
        starts=starts[:-1],
        ends=starts[1:],
        objects=objects,
        store=store,
        outlines=Masks(store, starts) if collector.has_masks else None,
        areas=np.concatenate([record.areas for record in records]),
        stated_sizes=np.array([record.size for record in records], np.int64),
        drawn=np.array([record.drawn for record in records], np.uint8),
        picture_ids=ids
        if len(ids) == len(records) and ids != list(range(1, len(ids) + 1))
        else None,
        pose=collector.pose(objects),
        unread=partial(Counter, collector.unread),
    )
    return index.without(collector.errors)


class _Collector:
    def __init__(self, reading: Reading) -> None:
        self.records: list[_Record] = []
        self.errors: dict[int, FormatError] = {}
        self.classes = Classes()
        self.unread: Counter[str] = Counter()
        self.has_masks = False
        self._reading = reading
        self._maps: set[str] = set()
        self._version: int | None = None  # of our own format, in the current file
        self._point_names: list[str] = []
        self._flip: list[int] = []

    def add_file(self, path: str, by_path: Splits) -> int:
        first = len(self.records)
        self._version = None
        for number, example in enumerate(tracked(tfrecord.read_examples(path), " records")):
            if not number and _keys.ALL_LABELS not in example:
                self._add_map(path)
            try:
                self.records.append(self._record(example, by_path))
            except FormatError as error:
                self.errors[len(self.records)] = error.within(path, record=number)
                self.records.append(_Record())
        return len(self.records) - first

    def _add_map(self, records: str) -> None:
        path = find_map(records, self._reading)
        if path and path not in self._maps:
            self._maps.add(path)
            try:
                self.classes.add_map(read_map(path))
            except FormatError as error:
                raise error.within(path) from None

    def _record(self, example: Example, by_path: Splits) -> _Record:
        if _keys.ALL_LABELS in example:
            self._read_our_features(example)
        encoded_picture(example)
        objects = _objects_in(example)
        mentions = self.classes.mentions_in(example, len(objects))
        width, height = (int(values(example, side, "int64")[:1].sum()) for side in _keys.SIDES)
        size = (width, height) if min(width, height) > 0 else (0, 0)
        self.has_masks |= _has_masks(example, len(objects), width * height)
        areas = _for_each(example, _keys.AREA, "float32", len(objects), np.nan) / (
            size[0] * size[1] or np.nan
        )
        self._point_names = self._point_names or texts(example, _keys.POINT_TEXT)
        self.unread.update(
            key[:60] for key in example.keys() - _keys.KNOWN if _says_something(example[key])
        )
        name, splits = self._name_and_splits(example, by_path)
        source_id = example.get(_keys.SOURCE_ID)
        digits = source_id[0] if isinstance(source_id, list) and source_id else b""
        drawn = Drawn.UPRIGHT if self._version == 1 else Drawn.PROBABLY_AS_STORED
        id = int(digits) if digits.isdigit() and len(digits) < 19 else None
        return _Record(name, splits, id, size, drawn, objects, mentions, areas)

    def _read_our_features(self, example: Example) -> None:
        self._version = int(values(example, _keys.VERSION, "int64").max(initial=1))
        self._flip = values(example, _keys.FLIP, "int64").tolist()
        if self._version > _keys.NEWEST_VERSION:
            raise FormatError(f"found version {self._version} of our records: upgrade bbox-codec")

    def _name_and_splits(self, example: Example, by_path: Splits) -> tuple[str, Splits]:
        """People split a folder called train too, so others' file names have the last word."""
        name = next(iter(texts(example, _keys.FILE_NAME)), "")
        folder, slash, rest = name.partition("/")
        by_folder = (split,) if slash and (split := split_named(folder)) else ()
        stated = tuple(texts(example, _keys.SPLIT))
        splits = stated or (by_folder or by_path if self._version else by_path or by_folder)
        starts_with_its_split = slash and (split_named(folder) or folder) in splits
        return (rest if starts_with_its_split else name) or f"{len(self.records):06}", splits

    def pose(self, objects: Annotations) -> Pose:
        count = 0 if objects.keypoints is None else objects.keypoints.shape[1]
        flip = self._flip if count and sorted(self._flip) == list(range(count)) else None
        return Pose(self._point_names[:count] if len(self._point_names) >= count else (), flip)


def _objects_in(example: Example) -> Annotations:
    corners = [values(example, key, "float32") for key in _keys.CORNERS]
    count = len(corners[0])
    if any(len(plane) != count for plane in corners):
        raise FormatError("expected as many values in each of image/object/bbox/*")
    xyxy = np.array(corners).T
    if count and not (abs(xyxy).max() <= LARGEST_COORDINATE and (xyxy[:, 2:] >= xyxy[:, :2]).all()):
        is_sound = (abs(xyxy) <= LARGEST_COORDINATE).all(axis=1) & (xyxy[:, 2:] >= xyxy[:, :2]).all(
            axis=1
        )
        found = xyxy[is_sound.argmin()].tolist()
        raise FormatError(f"expected xmin, ymin, xmax and ymax in 0..1, found {found}")
    flags = {
        name: _for_each(example, key, "int64", count, 0) != 0 for name, key in _keys.FLAGS.items()
    }
    flags["crowd"] |= _for_each(example, _keys.GROUP_OF, "int64", count, 0) != 0
    keypoints = _keypoints_in(example, count)
    return annotations.adopt(
        xyxy, np.zeros(count, np.int32), FRACTIONS, keypoints=keypoints, **flags
    )


def _for_each(example: Example, key: str, dtype: str, count: int, default: float) -> NDArray[Any]:
    found: NDArray[Any] = values(example, key, dtype)
    if len(found) not in (0, count):
        raise FormatError(f"expected as many values in {key} as in image/object/bbox/*")
    return found if len(found) else np.full(count, default)


def _keypoints_in(example: Example, count: int) -> NDArray[np.float32] | None:
    x, y = (values(example, key, "float32") for key in (_keys.POINT_X, _keys.POINT_Y))
    if not len(x):
        return None
    visibility = values(example, _keys.POINT_VISIBILITY, "int64")
    if not count or len(x) % count or len(y) != len(x) or len(visibility) not in (0, len(x)):
        raise FormatError("expected as many keypoints for each object, each with an x and a y")
    points = np.column_stack([x, y, visibility if len(visibility) else np.full(len(x), 2)]).astype(
        np.float32
    )
    points[(points[:, 2] <= 0) | np.isnan(points).any(axis=1)] = 0
    if abs(points[:, :2]).max() > LARGEST_COORDINATE:
        raise FormatError("expected keypoints in 0..1, not pixels")
    return points.reshape(count, -1, 3)


def _has_masks(example: Example, count: int, pixels: int) -> bool:
    masks = example.get(_keys.MASK)
    if masks is None or not len(masks):
        return False
    if len(masks) != count * (1 if isinstance(masks, list) else pixels):
        raise FormatError(f"expected one mask for each object in {_keys.MASK}")
    return True


def _says_something(value: Any) -> bool:
    if isinstance(value, list):
        return any(text not in (b"", b"Unspecified") for text in value)
    return value is not None and bool(value.any())
