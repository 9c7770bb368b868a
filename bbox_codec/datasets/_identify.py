"""Tells which format a path holds, from its content where it can."""

import errno
import glob
import os
import re
from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from .._io import Path, Stream, note_inputs, open_source, split_compression_suffix
from ..boxdecode import is_settings_file, looks_like_tar
from ..errors import FormatError
from ..idx import looks_like_idx
from ..tfrecord import check_whole, is_shard, list_files, looks_like_records, shards_of
from ..wire import looks_like_payloads, read_payload

Format = Literal["idx", "tfrecord", "yolo", "archive", "payload"]

_RECORDS_NAME = re.compile(r"(?i)\.(tf)?rec(ords?)?$")
_YOLO_SUFFIXES = (".yaml", ".yml", ".data", ".txt")


class Identified(NamedTuple):
    format: Format
    paths: list[str]  # several for TFRecord shards, or for IDX images and then labels
    compression: str | None = None


def identify(source: Path | Sequence[Path]) -> Identified:
    sources = [source] if isinstance(source, (str, os.PathLike)) else source
    paths = [path for each in sources for path in _expanded(os.fspath(each))]
    found = _identify_one(paths[0])
    note_inputs(paths)
    if found.format == "tfrecord" and len(paths) > 1:
        check_whole(paths)  # a shell has no way to tell us that its glob missed one
    if len(paths) > {"tfrecord": len(paths), "idx": 2}.get(found.format, 1):
        raise ValueError(f"expected one {found.format} source, found {len(paths)}")
    return found._replace(paths=found.paths + paths[1:])


def _expanded(path: str) -> list[str]:
    if os.path.exists(path) or glob.has_magic(path):
        return list(map(str, list_files(path)))
    shards = shards_of(path)
    if not shards:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    check_whole(shards)
    return shards


def _identify_one(path: str) -> Identified:
    if os.path.isdir(path):
        return _identify_folder(path)
    if not os.path.isfile(path):
        raise ValueError(f"{path}: expected a file or a folder, as it is read more than once")
    named = _by_name(os.path.basename(path))
    with open_source(path, partial(_looks_plain, named)) as stream:
        if not stream.peek(1) and named != "tfrecord":
            raise FormatError("the file is empty")
        format = _by_content(stream)
    if format is None:
        # Text and damaged files have no mark, so there the name chooses who reports on them.
        format = named if named and not _has_boxes(path) else "payload"
    return Identified(format, [path], stream.compression)


def _looks_plain(named: Format | None, stream: Stream) -> bool:
    return named == "yolo" or bool(_by_content(stream)) or looks_like_payloads(stream)


def _by_content(stream: Stream) -> Format | None:
    if not stream.peek(1):
        return None
    if looks_like_records(stream):
        return "tfrecord"
    if looks_like_idx(stream) and any(stream.peek(4)):  # four zeros are a frame with no boxes
        return "idx"
    return "archive" if looks_like_tar(stream) else None


def _by_name(name: str) -> Format | None:
    if name.lower().endswith(_YOLO_SUFFIXES):
        return "yolo"
    plain, _ = split_compression_suffix(name.lower())
    if plain.endswith(".bbox"):
        return "payload"
    if _RECORDS_NAME.search(plain) or (is_shard(plain) and plain[-1].isdecimal()):
        return "tfrecord"
    if re.search(r"(\.idx\d?|idx\d-[a-z]+)$", plain):
        return "idx"
    return "archive" if plain.endswith((".tar", ".tgz")) else None


def _has_boxes(path: str) -> bool:
    try:
        return len(read_payload(path)) > 0
    except FormatError:
        return False


def _identify_folder(path: str) -> Identified:
    names = sorted(name for name in os.listdir(path) if not name.startswith("."))
    nested = glob.glob("*/*.json", root_dir=path)
    if any(is_settings_file(os.path.basename(name)) for name in names + nested):
        return Identified("archive", [path])
    records = [name for name in names if _by_name(name) == "tfrecord"]
    images = [name for name in names if re.search(r"images[-.]idx\d", name)]
    if "images" in names or not (records or images):
        return Identified("yolo", [path])
    if len(images) > 1:
        raise ValueError(f"{path}: name one of {', '.join(images)}")
    found = _identify_one(os.path.join(path, (images or records)[0]))
    paths = [os.path.join(path, name) for name in images or records]
    check_whole(paths)
    return found._replace(paths=paths)


def idx_labels(found: Identified) -> str | None:
    """The labels that go with IDX images: those given, or a file named like MNIST's."""
    if len(found.paths) > 1:
        return found.paths[1]
    folder, name = os.path.split(found.paths[0])
    if not (match := re.fullmatch(r"(.*)images(?:[-.]idx\d.*|(\..*))?", name)):
        return None
    pattern = re.compile(re.escape(match[1]) + r"labels([-.]idx\d.*|\..*)?")
    return next(
        (
            os.path.join(folder, n)
            for n in sorted(os.listdir(folder or "."))
            if pattern.fullmatch(n)
        ),
        None,
    )
