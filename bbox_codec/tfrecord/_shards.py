"""Files named like train-00002-of-00008, which are one set and must all be there."""

import errno
import fnmatch
import glob
import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from .._io import split_compression_suffix
from ..errors import FormatError

MAX_SHARDS = 99_999  # what five digits can count
_NUMBERED = re.compile(r"(?s)(.*[-_.])(\d{1,6})(-of-(\d{1,6})(?:\.[\w.]*)?)")
_MOST_NAMED = 3


class _Set(NamedTuple):
    """What the names of one set have in common."""

    before: str
    after: str
    digits: int
    size: int

    def path(self, index: int) -> str:
        return f"{self.before}{index:0{self.digits}}{self.after}"


def shard_path(path: str, index: int | str, count: int | str) -> str:
    """TensorFlow's name for a shard. A suffix that asks for compression stays last."""
    stem, suffix = split_compression_suffix(path)
    return f"{stem}-{index:0>5}-of-{count:0>5}{suffix}"


def shards_of(path: str) -> list[str]:
    """The shards on disk that were written for this name."""
    any_number = "[0-9]" * 5
    return sorted(glob.glob(shard_path(glob.escape(path), any_number, any_number)))


def is_shard(path: str) -> bool:
    return bool(_NUMBERED.fullmatch(path))


def check_glob(pattern: str, matches: list[str]) -> None:
    """Refuses if a shard is missing that the pattern would have matched."""
    anywhere = pattern.replace("**/", "*")
    _check(matches, lambda path: fnmatch.fnmatchcase(path, anywhere))


def check_whole(paths: list[str]) -> None:
    """Refuses if a shard that belongs with these is not on disk."""
    _check(paths, lambda path: not os.path.lexists(path))


def _check(paths: Iterable[str], is_missed: Callable[[str], bool]) -> None:
    sets = _sets_in(paths)
    _refuse_several_sizes(sets)
    for shards, present in sets.items():
        counts_from_one = shards.size in present and 0 not in present
        expected = range(counts_from_one, shards.size + counts_from_one)
        absent = [shards.path(index) for index in expected if index not in present]
        missing = list(filter(is_missed, absent))
        if missing:
            raise _missing(missing, shards.size)


def _sets_in(paths: Iterable[str]) -> dict[_Set, set[int]]:
    matches = list(filter(None, map(_NUMBERED.fullmatch, paths)))
    digits: dict[tuple[str, str], int] = {}
    for match in matches:  # numbers that are not padded differ in length
        key = match[1], match[3]
        digits[key] = min(len(match[2]), digits.get(key, len(match[2])))
    sets: dict[_Set, set[int]] = {}
    for before, index, after, size in (match.groups() for match in matches):
        shards = _Set(before, after, digits[before, after], int(size))
        sets.setdefault(shards, set()).add(int(index))
    return sets


def _refuse_several_sizes(sets: dict[_Set, set[int]]) -> None:
    """Two sets of one name are an old and a new copy, so their records would come twice."""
    first_by_name: dict[str, _Set] = {}
    for shards in sets:
        first = first_by_name.setdefault(shards.before, shards)
        if first.size != shards.size:
            raise FormatError(
                f"expected one set of shards, found one of {first.size} and one of {shards.size}",
                file=f"{shards.before}*",
            )


def _missing(paths: list[str], size: int) -> FileNotFoundError:
    first, *others = paths
    problem = f"this shard of {size} is missing"
    if others:
        named = ", ".join(map(os.path.basename, others[:_MOST_NAMED]))
        problem += f", like {named}"
    if len(others) > _MOST_NAMED:
        problem += f" and {len(others) - _MOST_NAMED} more"
    return FileNotFoundError(errno.ENOENT, problem, first)
