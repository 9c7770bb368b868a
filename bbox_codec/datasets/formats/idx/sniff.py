"""Whether a file or folder holds IDX data."""

import re

from ...._io import Stream
from ....idx import looks_like_idx
from ..._problems import Reading


def owns_name(name: str) -> bool:
    return bool(re.search(r"(\.idx\d?|idx\d-[a-z]+)$", name))


def owns_content(stream: Stream) -> bool:
    return looks_like_idx(stream) and any(stream.peek(4))  # four zeros are a frame with no boxes


def owns_folder(path: str, reading: Reading) -> bool:
    return bool(images_in(path, reading))


def images_in(folder: str, reading: Reading) -> list[str]:
    names = reading.folders.listing(folder).files
    return [name for name in names if re.search(r"images[-.]idx\d", name)]
