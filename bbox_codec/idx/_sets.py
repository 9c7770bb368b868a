"""MNIST and its relatives: finding their files, and downloading them if they are absent."""

import sys
from pathlib import Path
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from .. import _io
from .._choices import check_choice
from .._io import Outputs, Sink
from ..errors import FormatError, needs_extra
from ._format import read

SetName = Literal["mnist", "fashion-mnist", "kmnist"]
SplitName = Literal["train", "test"]


class _Set(NamedTuple):
    mirrors: tuple[str, ...]
    md5: tuple[str, ...]  # in the order of _FILES


_FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
_SPLITS = {"train": _FILES[:2], "test": _FILES[2:]}
_SETS = {
    "mnist": _Set(
        (
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
        ),
        (
            "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "d53e105ee54ea40749a09fcbcd1e9432",
            "9fb629c4189551a2d022fa330f9573f3",
            "ec29112dd5afa0611ce80d1b7f02629c",
        ),
    ),
    "fashion-mnist": _Set(
        ("http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",),
        (
            "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "25c81989df183df01b3e8a0aad5dffbe",
            "bef4ecab320f06d8554ea6380940ec79",
            "bb300cfdad3c16e7a12a480ee83cd310",
        ),
    ),
    "kmnist": _Set(
        ("http://codh.rois.ac.jp/kmnist/dataset/kmnist/",),
        (
            "bdb82020997e1d708af4cf47b453dcf7",
            "e144d726b3acfaa3e44228e80efcd344",
            "5c965bf0a639b31b8f53240b1b52f4d7",
            "7320c461ea6c1c855c0b718fb2a4b134",
        ),
    ),
}


def load(
    name: SetName,
    split: SplitName = "train",
    root: _io.Path | None = None,
    *,
    mirror: str | None = None,
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Reads one split of a standard set, and downloads any of its files that are absent.

    Args:
        name: which set.
        split: which part of it.
        root: the folder of that one set; by default, one in the user's cache.
        mirror: the URL of a folder to download from, in place of the set's usual address.

    Returns:
        The images and the labels.

    Raises:
        FormatError: if a file is damaged, or a download does not have its published MD5.
        OSError: if a file is absent and cannot be downloaded.
    """
    check_choice("name", name, SetName)
    check_choice("split", split, SplitName)
    folder = Path(_io.cache_folder(name)) if root is None else Path(root).expanduser()
    source = _SETS[name]._replace(mirrors=(mirror,)) if mirror else _SETS[name]
    paths = [_find(folder, file) or _download(folder, file, source) for file in _SPLITS[split]]
    images, labels = map(read, paths)
    if images.ndim != 3 or labels.shape != images.shape[:1]:
        found = f"shape {images.shape} for labels of shape {labels.shape} in {paths[1].name}"
        raise FormatError(f"expected one image for each label, found {found}", file=paths[0])
    return images, labels


def _find(folder: Path, file: str) -> Path | None:
    dotted = file.replace("-idx", ".idx")  # as 7-Zip and WinRAR unpack it
    names = file, dotted, f"{file}.gz", f"{dotted}.gz", f"{file}/{dotted}", f"{file}/{file}"
    return next((folder / name for name in names if (folder / name).is_file()), None)


class _Checksummed:
    def __init__(self, file: Sink) -> None:
        import hashlib

        self._file = file
        self.md5 = hashlib.md5(usedforsecurity=False)

    def write(self, data: bytes) -> None:
        self.md5.update(data)
        self._file.write(data)

    def flush(self) -> None:
        self._file.flush()


def _download(folder: Path, file: str, source: _Set) -> Path:
    with needs_extra("download"):
        import pooch

    failures: list[Exception] = []
    md5 = source.md5[_FILES.index(file)]
    name = f"{file}.gz"
    on_terminal = bool(sys.stderr and sys.stderr.isatty())
    for mirror in source.mirrors:
        url = f"{mirror.rstrip('/')}/{name}"
        try:
            with Outputs(make_folders=True) as outputs, outputs.open(folder / name) as out:
                download = _Checksummed(out)
                pooch.HTTPDownloader(progressbar=on_terminal)(url, download, None)
                if download.md5.hexdigest() != md5:
                    raise FormatError(f"expected MD5 {md5}, but the download has another", file=url)
            return folder / name
        except FormatError as error:
            failures.append(error)
        except OSError as error:
            failures.append(
                OSError(f"{name} is not in {folder}, and {url} did not send it: {error}")
            )
    raise failures[0]
