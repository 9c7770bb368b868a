"""Converts a data set of any format to any other."""

import errno
import operator
import os
from itertools import takewhile
from typing import Any

from .._choices import DatasetFormat, OnError, check_choice
from .._io import Path, guarding_inputs
from ..tfrecord import MAX_SHARDS
from . import formats
from ._identify import Sources, identify
from ._problems import Reading
from ._read import read_identified, without_bad_pictures
from ._writing import Writing


@guarding_inputs()
def convert(
    source: Sources,
    destination: Path,
    to: DatasetFormat,
    *,
    labels: Path | None = None,
    split: str | None = None,
    shards: int | None = None,
    force: bool = False,
    on_error: OnError = "raise",
) -> dict[str, Any]:
    """Writes a data set in another format, with its splits and its pictures' bytes.

    The output appears whole or not at all.

    Args:
        source: as for `read_dataset`.
        destination: a file name for a TFRecord, and otherwise a folder.
        to: "yolo", "coco", "voc", "tfrecord" or "idx".
        labels: the labels of IDX images, if they are not named like those.
        split: the only one to convert.
        shards: writes that many TFRecord files, named like `destination-00000-of-00004`.
        force: replaces the files that this writes, and older shards of `destination`.
        on_error: "skip" leaves out, and lists, pictures that are bad or have bad labels. A set
            without boxes is one array, which converts whole or not at all.

    Returns:
        Counts; under "dropped", how many of each kind of thing the format cannot hold; and under
        "problems", what was repaired, ignored or skipped.

    Raises:
        FormatError: for bad data.
        FileExistsError: if a file would be replaced without `force`, or other data spoilt.
        ValueError: if the format cannot hold this kind of data set, such as boxes in IDX.
    """
    check_choice("`to`", to, DatasetFormat)
    if shards is not None and not 1 <= operator.index(shards) <= MAX_SHARDS:
        raise ValueError(f"expected from 1 to {MAX_SHARDS} shards, found {shards}")
    reading = Reading.of(split, on_error)
    found = identify(source, reading)
    if labels is not None:
        if found.format != "idx":
            raise ValueError(f"`labels` does not apply to a {found.format} source")
        found = found._replace(paths=[found.paths[0], os.fspath(labels)])
    index = read_identified(found, reading)
    if reading.skips and not index.arrays:
        index = without_bad_pictures(index)
    if not len(index) and not index.arrays:
        raise ValueError(f"{index.source}: it has no picture to convert")
    if to in ("coco", "voc"):
        _refuse_to_hide_in(os.path.abspath(destination), to)
    writing = Writing(os.fspath(destination), force, shards)
    writing.dropped += index.unread()
    formats.write(to, index, writing)
    counts = (
        {"images": len(index)}
        if index.arrays
        else {"pictures": len(index), "classes": len(index.names)}
    )
    problems = [*map(str, index.problems), *writing.notes]
    return counts | {"dropped": dict(writing.dropped), "problems": problems}


def _refuse_to_hide_in(folder: str, to: DatasetFormat) -> None:
    """The folder would still be read as its old set, and that could take in the new pictures."""
    reading = Reading()
    for format in takewhile(to.__ne__, formats.PACKAGES):
        if formats.sniffer(format).owns_folder(folder, reading):
            problem = f"it holds a {format} data set: choose another folder"
            raise FileExistsError(errno.EEXIST, problem, folder)
