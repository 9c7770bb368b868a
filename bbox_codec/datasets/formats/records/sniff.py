"""Whether a file or folder holds TFRecords."""

import os
import re

from ...._io import Stream, split_compression_suffix
from ....tfrecord import check_whole, is_shard, looks_like_records
from ..._folders import split_named
from ..._problems import Reading


def owns_name(name: str) -> bool:
    plain, _ = split_compression_suffix(name)
    return bool(re.search(r"\.(tf)?rec(ords?)?$", plain)) or (
        is_shard(plain) and plain[-1].isdecimal()
    )


def owns_content(stream: Stream) -> bool:
    return looks_like_records(stream)


def owns_folder(path: str, reading: Reading) -> bool:
    return bool(_files_in(path, reading))


def record_files(paths: list[str], reading: Reading) -> list[str]:
    files = [
        file
        for path in paths
        for file in (_files_in(path, reading) if os.path.isdir(path) else [path])
    ]
    if files != paths or len(files) > 1:
        check_whole(files)  # a shell has no way to tell us that its glob missed one
    return files


def _files_in(folder: str, reading: Reading) -> list[str]:
    """Its own, and those in its splits' folders."""
    names, subfolders = reading.folders.listing(folder)
    files = [os.path.join(folder, name) for name in names if owns_name(name.lower())]
    if not split_named(os.path.basename(folder)):
        for name in filter(split_named, subfolders):
            files += _files_in(os.path.join(folder, name), reading)
    return files
