"""IDX images and their labels as an index."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from .... import idx
from ....errors import FormatError
from ..._arrays import as_picture_file, classified
from ..._folders import split_in_name
from ..._index import Index
from ..._problems import Reading
from .sniff import images_in


class _Images:
    """Both the `Arrays` and the `Store` of an index."""

    def __init__(self, path: str, header: idx.Header, labels: NDArray[Any] | None) -> None:
        self._path = path
        self.dtype = header.dtype
        self.shape = header.shape[1:]
        self.labels = labels

    def pieces(self) -> Iterator[NDArray[Any]]:
        return idx.read_rows(self._path)

    @cached_property
    def _all(self) -> NDArray[Any]:
        with open(self._path, "rb") as file:
            is_plain = file.read(2) == bytes(2)
        return idx.read(self._path, mmap=is_plain)

    def source(self, location: int) -> bytes:
        return as_picture_file(self._all[location])

    def label(self, location: int) -> str:
        return f"{self._path}: image {location}"

    def file(self, location: int) -> str:
        return self._path


def read(paths: list[str], reading: Reading) -> Index:
    """`paths` is the images, and perhaps then their labels."""
    path = images_file(paths[0], reading)
    header = idx.read_header(path)
    labels_path = paths[1] if len(paths) > 1 else _labels_beside(path)
    if len(header.shape) not in (3, 4):
        problem = f"expected images, of 3 or 4 dimensions, found shape {header.shape}"
        raise FormatError(problem, file=path)
    labels = None if labels_path is None else _read_labels(labels_path, header.shape[0])
    images = _Images(path, header, labels)
    split = split_in_name(os.path.basename(path).replace("t10k", "test"))
    splits = [(split,) if split else ()] * header.shape[0]
    return classified("idx", path, labels, list(splits), images, images)


def images_file(path: str, reading: Reading) -> str:
    if not os.path.isdir(path):
        return path
    names = images_in(path, reading)
    if len(names) > 1:
        raise ValueError(f"{path}: name one of {', '.join(names)}")
    return os.path.join(path, names[0])


def _read_labels(path: str, count: int) -> NDArray[Any]:
    labels = idx.read(path)
    if labels.shape[:1] != (count,) or labels.ndim > 2 or labels.dtype.kind == "f":
        found = f"{labels.dtype} {labels.shape}"
        raise FormatError(f"expected whole labels for {count} images, found {found}", file=path)
    return labels


def _labels_beside(path: str) -> str | None:
    """A file named like MNIST's."""
    folder, name = os.path.split(path)
    match = re.fullmatch(r"(.*)images(?:[-.]idx\d.*|(\..*))?", name)
    if not match:
        return None
    pattern = re.compile(re.escape(match[1]) + r"labels([-.]idx\d.*|\..*)?")
    names = filter(pattern.fullmatch, sorted(os.listdir(folder or ".")))
    return next((os.path.join(folder, name) for name in names), None)
