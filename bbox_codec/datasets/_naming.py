"""Names of pictures: as a data set gives them, and as they can safely be written."""

import os
import re
from collections.abc import Sequence

from ._folders import folded, is_picture, stem_of
from ._index import Splits

_LONGEST_NAME = 200  # bytes, leaving room for a number and a suffix
_MOST_FOLDERS = 8
# A leading dot would hide a file, and the others are controls or mean something to Windows.
_UNSAFE = re.compile(r'^[. ]+|[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028\u2029\ufffe\uffff:*?"<>|/\\]')
_PLAIN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,150}")
_FOLDERS_WITH_A_MEANING = ("", ".", "images", "jpegimages")  # these would unpair a YOLO label


def names_within_splits(paths: Sequence[str], splits: Sequence[Splits]) -> list[str]:
    """Each path from the deepest folder that holds all of its split."""
    folders: dict[Splits, set[str]] = {}
    for path, split in zip(paths, splits):
        folders.setdefault(split, set()).add(path[: path.rfind(os.sep)] or os.sep)
    skipped = {
        split: len(os.path.join(os.path.commonpath(each), "")) for split, each in folders.items()
    }
    return [path[skipped[split] :] for path, split in zip(paths, splits)]


def safe_part(name: str) -> str:
    """One name that stays in its folder on any system."""
    return _UNSAFE.sub("_", name).encode()[:_LONGEST_NAME].decode(errors="ignore") or "_"


def safe_name(given: str, default: str, suffix: str) -> str:
    """A relative path to a picture that stays inside its folder, whatever a data set says."""
    if _PLAIN.fullmatch(given) and is_picture(given):
        return given
    parts = given.replace("\\", "/").split("/")
    leads_outside = not parts[0] or ":" in parts[0] or ".." in parts
    *folders, name = parts[-1:] if leads_outside or len(parts) > _MOST_FOLDERS else parts
    # A dot in a folder's name could make it clash with a picture or a label.
    kept = [
        safe_part(each).replace(".", "_")
        for each in folders
        if folded(each) not in _FOLDERS_WITH_A_MEANING
    ]
    if is_picture(name):
        suffix = name[name.rfind(".") :]
        name = stem_of(name)
    return "/".join([*kept, safe_part(name.strip() or default)]) + suffix


class UniqueNames:
    """Pictures with one stem would share a label file, so later ones get a number."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def claim(self, name: str) -> str:
        stem = candidate = stem_of(name)
        while folded(candidate) in self._uses:
            self._uses[folded(stem)] += 1
            candidate = f"{stem}-{self._uses[folded(stem)]}"
        self._uses[folded(candidate)] = 1
        return candidate + name[len(stem) :]


def split_folders(splits: list[str]) -> list[str]:
    """A name for each that is safe in a path, and differs from the others in any letter case."""
    unique = UniqueNames()
    return [unique.claim(safe_part(split).replace(".", "_")) for split in splits]


def distinct_class_names(names: dict[int, str]) -> dict[int, str]:
    """For formats that know a class only by its name, which must also fit on one line."""
    distinct: dict[str, int] = {}
    for class_id, name in names.items():
        candidate = " ".join(
            re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]", " ", name).split()
        )
        candidate = candidate or str(class_id)
        while candidate in distinct:
            candidate += f" ({class_id})"
        distinct[candidate] = class_id
    return {class_id: name for name, class_id in distinct.items()}
