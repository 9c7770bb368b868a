"""Tells which format a path holds, from its content where it can."""

import errno
import glob
import os
from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from .._choices import DatasetFormat
from .._io import Path, Stream, note_inputs, open_source, split_compression_suffix
from ..boxdecode import is_settings_file, looks_like_tar
from ..errors import FormatError
from ..tfrecord import check_whole, list_files, shards_of
from ..wire import looks_like_payloads, read_payload
from . import formats
from ._problems import Reading
from ._unread import foreign_file_in, foreign_file_under

Sources = Path | Sequence[Path]
Kind = DatasetFormat | Literal["zip", "archive", "payload"]

_MOST_PATHS: dict[Kind, int] = {"yolo": 1, "idx": 2, "zip": 1, "archive": 1, "payload": 1}
_TEXT_FORMATS = ("yolo", "coco", "voc")
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_HEAD_SIZE = 2**16


class Identified(NamedTuple):
    format: Kind
    paths: list[str]  # such as shards, or IDX images and then their labels
    compression: str | None = None


def identify(source: Sources, reading: Reading) -> Identified:
    sources = [source] if isinstance(source, (str, os.PathLike)) else source
    paths = [path for each in sources for path in _expanded(os.path.expanduser(each))]
    if not paths:
        raise ValueError("expected at least one file, found an empty list")
    found = _identify_one(paths[0], reading)
    note_inputs(paths)
    has_folders = found.format != "tfrecord" and any(map(os.path.isdir, paths))
    if len(paths) > (1 if has_folders else _MOST_PATHS.get(found.format, len(paths))):
        raise ValueError(f"expected one {found.format} source, found {len(paths)}")
    return found._replace(paths=paths)


def _expanded(path: str) -> list[str]:
    if os.path.exists(path) or glob.has_magic(path):
        return list(map(str, list_files(path)))
    shards = shards_of(path)
    if not shards:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    check_whole(shards)
    return shards


def _identify_one(path: str, reading: Reading) -> Identified:
    if os.path.isdir(path):
        return Identified(_of_folder(os.path.abspath(path), reading), [path])
    if not os.path.isfile(path):
        raise ValueError(f"{path}: expected a file or a folder, as it is read more than once")
    named = _by_name(os.path.basename(path).lower())
    with open_source(path, partial(_looks_plain, named)) as stream:
        if not stream.peek(1) and named != "tfrecord":
            raise FormatError("the file is empty")
        format = _by_content(stream)
        if (
            format is None
            and named != "yolo"
            and (problem := foreign_file_in(stream.peek(_HEAD_SIZE)))
        ):
            raise FormatError(problem)
        if stream.compression and format in (*_TEXT_FORMATS, "zip"):
            raise FormatError(f"found a {format} file inside {stream.compression}: unpack it first")
    if format is None:
        # Text and damaged files have no mark, so there the name chooses who reports on them.
        format = named if named and not _has_boxes(path) else "payload"
    return Identified(format, [path], stream.compression)


def _looks_plain(named: Kind | None, stream: Stream) -> bool:
    is_named_xml = named == "voc" and b"<html" not in stream.peek(256).lower()
    return (
        named == "yolo" or is_named_xml or bool(_by_content(stream)) or looks_like_payloads(stream)
    )


def _by_content(stream: Stream) -> Kind | None:
    if not stream.peek(1):
        return None
    for format in reversed(formats.PACKAGES):  # the binary ones have the surest marks
        if formats.sniffer(format).owns_content(stream):
            return format
    if stream.peek(4) in _ZIP_STARTS:
        return "zip"
    return "archive" if looks_like_tar(stream) else None


def _by_name(name: str) -> Kind | None:
    plain, _ = split_compression_suffix(name)
    if plain.endswith(".bbox"):
        return "payload"
    for format in formats.PACKAGES:
        if formats.sniffer(format).owns_name(name if format in _TEXT_FORMATS else plain):
            return format
    if name.endswith(".zip"):
        return "zip"
    return "archive" if plain.endswith((".tar", ".tgz")) else None


def _has_boxes(path: str) -> bool:
    try:
        return len(read_payload(path)) > 0
    except FormatError:
        return False


def _of_folder(path: str, reading: Reading) -> Kind:
    if any(map(is_settings_file, reading.folders.listing(path).files)):
        return "archive"
    for format in formats.PACKAGES:
        if formats.sniffer(format).owns_folder(path, reading):
            return format
    if any(
        is_settings_file(os.path.basename(name)) for name in glob.glob("*/*.json", root_dir=path)
    ):
        return "archive"
    if foreign := foreign_file_under(path, reading):
        raise FormatError(foreign[1], file=foreign[0])
    return "yolo"  # whose config may be further up, and whose reader says where it looked
