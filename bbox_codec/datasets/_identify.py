"""Tells which format a path holds, from its content where it can."""

import errno
import glob
import os
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from .._io import Path, Stream, open_source
from ..boxdecode._archive import is_settings_file
from ..boxdecode._members import looks_like_tar
from ..idx._format import looks_like_idx
from ..tfrecord._framing import list_files, looks_like_records
from ..wire._recording import looks_like_payloads

Format = Literal["idx", "tfrecord", "yolo", "archive", "payload"]

_SHARD = re.compile(r"-\d{5}-of-\d{5}(\.\w+)?$")
# Only for a file whose start is damaged, so that its error comes from the right reader.
_NAME_HINTS: dict[Format, str] = {
    "tfrecord": r"record|\.tfrec",
    "idx": r"idx|ubyte",
    "archive": r"\.tar|\.tgz",
}


class Identified(NamedTuple):
    format: Format
    paths: list[str]  # several for TFRecord shards, or for IDX images and then labels
    compression: str | None = None


def identify(source: Path | Sequence[Path]) -> Identified:
    sources = [source] if isinstance(source, (str, os.PathLike)) else source
    paths = [path for each in sources for path in _expanded(os.fspath(each))]
    found = _identify_one(paths[0])
    if len(paths) > {"tfrecord": len(paths), "idx": 2}.get(found.format, 1):
        raise ValueError(f"expected one {found.format} source, found {len(paths)}")
    return found._replace(paths=found.paths + paths[1:])


def shard_path(path: str, index: int | str, count: int | str) -> str:
    """TensorFlow's name for a shard. A suffix that asks for compression stays last."""
    stem, suffix = os.path.splitext(path)
    stem, suffix = (
        (stem, suffix) if suffix.lower() in (".gz", ".gzip", ".zz", ".zlib", ".xz") else (path, "")
    )
    return f"{stem}-{index:0>5}-of-{count:0>5}{suffix}"


def shards_of(path: str) -> list[str]:
    return sorted(glob.glob(shard_path(glob.escape(path), "[0-9]" * 5, "[0-9]" * 5)))


def _expanded(path: str) -> list[str]:
    paths = (
        list(map(str, list_files(path)))
        if os.path.exists(path) or glob.has_magic(path)
        else shards_of(path)
    )
    if not paths:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    return paths


def _identify_one(path: str) -> Identified:
    if os.path.isdir(path):
        return _identify_folder(path)
    if not os.path.isfile(path):
        raise ValueError(f"{path}: expected a file or a folder, as it is read more than once")
    if path.lower().endswith((".yaml", ".yml", ".data", ".txt")):
        return Identified("yolo", [path])
    with open_source(
        path, lambda stream: bool(_by_content(stream)) or looks_like_payloads(stream)
    ) as stream:
        name = os.path.basename(path).lower()
        hinted = (
            format
            for format, pattern in _NAME_HINTS.items()
            if re.search(pattern, name.replace("recording", ""))
        )
        return Identified(
            _by_content(stream) or next(hinted, "payload"), [path], stream.compression
        )


def _by_content(stream: Stream) -> Format | None:
    if looks_like_records(stream):
        return "tfrecord"
    if looks_like_idx(stream) and any(stream.peek(4)):  # four zeros are a frame with no boxes
        return "idx"
    return "archive" if looks_like_tar(stream) else None


def _identify_folder(path: str) -> Identified:
    names = sorted(name for name in os.listdir(path) if not name.startswith("."))
    nested = glob.glob("*/*.json", root_dir=path)
    if any(is_settings_file(os.path.basename(name)) for name in names + nested):
        return Identified("archive", [path])
    records = [
        name for name in names if _SHARD.search(name) or re.search(r"\.(tf)?records?(\.gz)?$", name)
    ]
    images = [name for name in names if re.search(r"images[-.]idx\d", name)]
    if "images" in names or not (records or images):
        return Identified("yolo", [path])
    if len(images) > 1:
        raise ValueError(f"{path}: name one of {', '.join(images)}")
    found = _identify_one(os.path.join(path, (images or records)[0]))
    return found._replace(paths=[os.path.join(path, name) for name in images or records])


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
