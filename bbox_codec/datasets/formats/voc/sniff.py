"""Whether a file or folder holds Pascal VOC XML."""

import os
import re

from ...._io import Stream
from ..._folders import head_of
from ..._problems import Reading

_HEAD_SIZE = 1024
_ROOT = re.compile(rb"<annotation[\s>]")
_MOST_TRIED = 20  # in a folder


def owns_name(name: str) -> bool:
    return name.endswith(".xml")


def owns_content(stream: Stream) -> bool:
    return stream.peek(16).lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<") and _has_its_root(
        stream.peek(_HEAD_SIZE)
    )


def owns_folder(path: str, reading: Reading) -> bool:
    return any(holds_annotations(folder, files) for folder, files in reading.folders.walk(path))


def holds_annotations(folder: str, files: list[str]) -> bool:
    names = xml_among(files)[:_MOST_TRIED]
    heads = (head_of(os.path.join(folder, name), _HEAD_SIZE) for name in names)
    return any(not head or _has_its_root(head) for head in heads)  # an empty one is an error later


def xml_among(names: list[str]) -> list[str]:
    return [name for name in names if name[-4:].lower() == ".xml"]


def _has_its_root(head: bytes) -> bool:
    return bool(_ROOT.search(head.replace(b"\0", b"")))  # which UTF-16 has between letters
