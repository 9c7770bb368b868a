"""TFRecord files as an index."""

import os

from .... import tfrecord
from ....errors import FormatError
from ..._folders import split_in_name, split_named
from ..._index import Index, Splits, split_among
from ..._problems import Reading
from . import _keys
from ._classified import read_classified
from ._detections import read_detections
from ._keys import Example
from .sniff import record_files


def read(paths: list[str], reading: Reading) -> Index:
    files = record_files(paths, reading)
    first = next(tfrecord.read_examples(files), None)
    if first is None:
        raise FormatError("expected records, found none", file=paths[0])
    splits = {path: _splits_of(path) for path in files}
    if has_objects(first):
        return read_detections(splits, paths[0], reading)  # all, as they share their class ids
    if reading.split is not None:
        name = split_among(
            [split for each in splits.values() for split in each], reading.split, paths[0]
        )
        splits = {path: each for path, each in splits.items() if name in each}
    return read_classified(splits, paths[0], first)


def has_objects(first: Example) -> bool:
    """A picture without objects may lack their keys too."""
    has_one_label = "image_raw" in first or "label" in first or "image/class/label" in first
    return _keys.CORNERS[0] in first or (_keys.ENCODED in first and not has_one_label)


def _splits_of(path: str) -> Splits:
    folder, name = os.path.split(path)
    split = split_in_name(name) or split_named(os.path.basename(folder))
    return (split,) if split else ()
