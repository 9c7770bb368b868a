"""Which pictures make up a data set."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from .... import _io
from ....errors import FormatError
from ._config import CONFIG_SUFFIXES, Config, configs_in, parts_of, read_config, tails, the_one
from ._folders import Folders, folded, is_picture, split_named

_FOLDERS_ABOVE = 2


@dataclass
class Found:
    folders: Folders
    folder: str
    config: Config | None = None
    pictures: list[str] = field(default_factory=list)
    missing: list[FormatError] = field(default_factory=list)  # lines of lists that lead nowhere
    whole_folder: bool = False

    def add(self, path: str, split: str | None) -> None:
        """Adds a folder, a list, or one picture."""
        if os.path.isdir(path):
            self.pictures += self.folders.pictures_under(path)
        elif is_picture(path):
            self.pictures.append(path)
        else:
            self.pictures += self._listed(
                path, split or os.path.splitext(os.path.basename(path))[0]
            )

    def _listed(self, path: str, split: str) -> Iterator[str]:
        beside = os.path.dirname(path)
        bases = dict.fromkeys(
            [beside, os.path.dirname(self.config.path) if self.config else os.path.dirname(beside)]
        )
        candidates: dict[str, list[str]] = {}
        for number, line in enumerate(_io.read_lines(path), 1):
            if not line or line.startswith("#"):
                continue
            written, slash, name = line.strip('"').replace("\\", "/").rpartition("/")
            if name.startswith("."):
                continue
            if written not in candidates:
                candidates[written] = self._folders_for(
                    parts_of(written + slash), split, list(bases)
                )
            found = (self.folders.file_in(folder, name) for folder in candidates[written])
            if is_picture(name) and (picture := next(filter(None, found), None)):
                yield picture
            else:
                problem = f"expected the path of a picture that exists, found {line[:200]!r}"
                self.missing.append(FormatError(problem, file=path, line=number))

    def _folders_for(self, parts: list[str], split: str, bases: list[str]) -> list[str]:
        # With the file's name on its end, `images` is not bare, and no folder at all is a tail.
        choices = [tail[:-1] for tail in tails([*parts, "picture"], split, len(parts) + 1)]
        return list(
            filter(None, (self.folders.find(base, tail) for tail in choices for base in bases))
        )

    def add_split(self, config: Config, split: str | None) -> None:
        if split is None or (key := config.key_of(split)) is None:
            splits = ", ".join(config.splits) or "none, so open its folder instead"
            wanted = "name one of its splits" if split is None else f"it has no split {split!r}"
            raise ValueError(f"{config.path}: {wanted}; its splits are {splits}")
        for written in config.entries[key]:
            if (path := config.locate(written, key, self.folders)) is None:
                raise FormatError(
                    f"expected split {key!r} at {written!r}, which is not there", file=config.path
                )
            self.add(path, key)

    def add_subfolder(self, split: str) -> None:
        parents = filter(None, [self.folders.find(self.folder, ["images"]), self.folder])
        paths = [
            os.path.join(parent, name)
            for parent in parents
            for name in self.folders.listing(parent).folders
        ]
        names = [folded(os.path.basename(path)) for path in paths]
        exact = [path for path, name in zip(paths, names) if name == folded(split)]
        alike = [
            path
            for path, name in zip(paths, names)
            if split_named(name) == (split_named(split) or split)
        ]
        if not exact and len(alike) != 1:
            raise ValueError(
                f"{self.folder}: expected one subfolder for split {split!r}, "
                f"found {', '.join(names) or 'none'}"
            )
        self.add((exact or alike)[0], split)

    def by_split(self) -> dict[str, set[str]]:
        """These pictures in each split that the config, or else a folder's name, puts them in."""
        splits: dict[str, set[str]] = {}
        for key in self.config.splits if self.config else ():
            splits[split_named(key) or key] = set(self.pictures).intersection(
                pictures_in_split(self.config, key, self.folders)
            )
        for picture in set(self.pictures).difference(*splits.values()):
            folders = picture[len(self.folder) :].split(os.sep)[:-1]
            if kind := next(filter(None, map(split_named, folders)), None):
                splits.setdefault(kind, set()).add(picture)
        return {name: pictures for name, pictures in splits.items() if pictures}


def find(source: str, split: str | None) -> Found:
    path, folders = os.path.abspath(os.path.expanduser(source)), Folders()
    if not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), source)
    is_folder = os.path.isdir(path)
    found = Found(folders, path if is_folder else os.path.dirname(path))
    if not is_folder and path.lower().endswith(CONFIG_SUFFIXES):
        found.config = read_config(path, folders)
        found.add_split(found.config, split)
        return found
    found.config = _config_for(path, found.folder, folders)
    if split is None:
        found.add(path, None)
        found.whole_folder = is_folder
    elif not is_folder:
        raise ValueError(f"{source} is a list of pictures, so it has no split {split!r}")
    elif found.config and (found.config.splits or found.config.key_of(split)):
        found.add_split(found.config, split)
    else:
        found.add_subfolder(split)
    return found


def splits_to_open(source: str) -> list[str | None]:
    """Each split of a config, or None for a source that needs none."""
    is_config = os.path.isfile(source) and source.lower().endswith(CONFIG_SUFFIXES)
    splits = read_config(os.path.abspath(source), Folders()).splits if is_config else []
    return [*splits] or [None]


def pictures_in_split(config: Config | None, key: str, folders: Folders) -> list[str]:
    """A split's pictures, or none where it is missing."""
    found = Found(folders, "", config)
    with suppress(FormatError):
        if config:
            found.add_split(config, key)
    return found.pictures


def _config_for(source: str, folder: str, folders: Folders) -> Config | None:
    """A config further up counts only if one of its splits covers the source."""
    configs = configs_in(folder, folders)
    for _ in range(_FOLDERS_ABOVE):
        folder = os.path.dirname(folder)
        configs = configs or [c for c in configs_in(folder, folders) if _covers(c, source, folders)]
    return the_one(configs)


def _covers(config: Config, source: str, folders: Folders) -> bool:
    inside = os.path.join(source, "")
    return any(
        source in (config.locate(written, key, folders) for written in config.entries[key])
        or any(picture.startswith(inside) for picture in pictures_in_split(config, key, folders))
        for key in config.splits
    )
