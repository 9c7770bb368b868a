"""Where a data set's class names are."""

import os
from collections.abc import Iterator

from .... import _io
from ....errors import FormatError
from ..._folders import Folders, folded
from ._config import Config, is_config, read_config
from ._paths import Locator

_NAMES_FILES = ("obj.names", "classes.txt", "classes.names", "_darknet.labels")


def read_names(path: _io.Path) -> dict[int, str]:
    """Reads class names.

    Args:
        path: a data.yaml, a Darknet .data file, or a file with one name on each line.

    Returns:
        The names by id.

    Raises:
        FormatError: if the file has none, or they contradict its class count.
    """
    if not is_config(os.fspath(path)):
        return _io.read_names(path)
    names = names_in_config(read_config(os.path.abspath(path)), Folders())
    if names is None:
        raise FormatError("expected the key 'names'", file=path)
    return names


def names_in_config(config: Config, folders: Folders) -> dict[int, str] | None:
    names = config.names
    if config.names_file:
        place = Locator(config, folders).locate(config.names_file, None)
        if place is None:
            problem = f"expected names as a list, a map or a file, found {config.names_file[:80]!r}"
            raise FormatError(problem, file=config.path)
        names = _io.read_names(place.path)
    count = config.class_count
    if not names:
        return {i: str(i) for i in range(count or 0)} or None
    if count is not None and count not in (len(names), max(names) + 1):
        problem = f"it states {count} classes, but names {len(names)}: correct one or the other"
        raise FormatError(problem, file=config.path)
    return names


def names_beside(folder: str, searched: list[str], folders: Folders) -> dict[int, str] | None:
    """From the files that labelling tools leave, if they agree."""
    places = dict.fromkeys(
        [folder, *(place for each in searched for place in _up_to_its_set(each))]
    )
    found = (folders.find(place, [name]) for place in places if place for name in _NAMES_FILES)
    lists = {path: names for path in filter(None, found) if (names := _io.read_names(path))}
    longest = max(lists.values(), key=len, default=None)
    if longest and any(not names.items() <= longest.items() for names in lists.values()):
        raise FormatError(f"found class names that disagree in {' and '.join(lists)}")
    return longest


def _up_to_its_set(folder: str) -> Iterator[str]:
    """The file is among the labels, or people move it beside their folder."""
    parts = folder.split(os.sep)
    known = [i for i, part in enumerate(parts) if folded(part) in ("images", "labels")]
    top = known[-1] if known else len(parts)
    for end in range(len(parts), top - 1, -1):
        yield os.sep.join(parts[:end])
