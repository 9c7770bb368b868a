"""Whether a file or folder holds COCO JSON."""

import os
import re
from collections.abc import Iterator

from ...._io import Stream
from ..._folders import head_of, split_in_name
from ..._problems import Reading

_HEAD_SIZE = 2**19  # more than the longest list of categories
_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')
_TELLING_KEY = re.compile(rb'"(images|annotations|licenses)"\s*:\s*\[')
_NAMED_LIKE_COCO = re.compile(r"(?i)(instances|person_keypoints)_.*|.*\.coco\.json")
_USUAL_NAME = re.compile(r"(?i)(result|annotations|labels)\.json")
_MOST_TRIED = 20  # in a folder, for some tools write a JSON file for each picture


def owns_name(name: str) -> bool:
    return name.endswith(".json")


def owns_content(stream: Stream) -> bool:
    return bool(_OBJECT.match(stream.peek(64))) and _has_its_keys(stream.peek(_HEAD_SIZE))


def owns_folder(path: str, reading: Reading) -> bool:
    return any(files_under(path, reading))


def files_under(path: str, reading: Reading) -> Iterator[str]:
    """A damaged one counts too, as its split must not just go missing."""
    for folder, files in reading.folders.walk(path):
        misses = 0
        for name in files:
            if name[-5:].lower() != ".json" or misses >= _MOST_TRIED:
                continue
            file = os.path.join(folder, name)
            head = head_of(file, _HEAD_SIZE)
            was_emptied = not head and (split_in_name(name) or _USUAL_NAME.fullmatch(name))
            if _NAMED_LIKE_COCO.fullmatch(name) or was_emptied or _has_its_keys(head):
                yield file
            else:
                misses += 1


def _has_its_keys(head: bytes) -> bool:
    return bool(_TELLING_KEY.search(head.replace(b"\0", b"")))  # UTF-16 is refused by name later
