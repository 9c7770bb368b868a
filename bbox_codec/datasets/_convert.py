"""Chooses the conversion."""

import operator
import os
from collections.abc import Sequence
from typing import Any, Literal

from .._io import Path, guarding_inputs
from ..tfrecord import MAX_SHARDS
from . import _images
from ._identify import identify, idx_labels
from ._output import Output


@guarding_inputs()
def convert(
    source: Path | Sequence[Path],
    destination: Path,
    to: Literal["tfrecord", "idx", "yolo"],
    *,
    labels: Path | None = None,
    split: str | None = None,
    shards: int | None = None,
    force: bool = False,
    on_error: Literal["raise", "skip"] = "raise",
) -> dict[str, Any]:
    """Streams IDX images or a YOLO data set to TFRecords, or back. Returns counts and notes.

    Args:
        destination: a file name for a TFRecord, and otherwise a folder.
        labels: the IDX labels, if they are not named like the images.
        split, on_error: as for `yolo.Dataset`.
        shards: writes that many files, named like `destination-00000-of-00004`.
        force: replaces the files that this writes, and older shards of `destination`.
    """
    if shards is not None and not 1 <= operator.index(shards) <= MAX_SHARDS:
        raise ValueError(f"expected from 1 to {MAX_SHARDS} shards, found {shards}")
    found, output = identify(source), Output(os.fspath(destination), force, shards)
    if (labels and found.format != "idx") or (split and found.format != "yolo"):
        raise ValueError(
            f"{'labels' if labels else 'split'} does not apply to a {found.format} source"
        )
    match found.format, to:
        case "idx", "tfrecord":
            labels = labels or idx_labels(found)
            if labels is None:
                raise ValueError(f"found no labels for {found.paths[0]}: name them with `labels`")
            return _images.idx_to_records(found.paths[0], os.fspath(labels), output)
        case "tfrecord", "idx":
            return _images.records_to_idx(found.paths, output)
        case "yolo", "tfrecord":
            from ._objects import yolo_to_records

            return yolo_to_records(found.paths[0], split, on_error, output)
        case "tfrecord", "yolo":
            from ._objects import records_to_yolo

            return records_to_yolo(found.paths, output)
    raise ValueError(
        f"cannot convert {found.format} to {to}: only idx or yolo to tfrecord, and back"
    )
