"""Which pictures make up a data set."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from ...._io import read_lines
from ....errors import FormatError
from ..._folders import folded, is_picture, parts_of, split_in_name, split_in_path, split_named
from ..._index import Splits
from ..._problems import Reading
from ._config import UNSPLIT, Config, configs_in, is_config, read_config, the_one
from ._paths import Locator, tails

_FOLDERS_ABOVE = 2


@dataclass
class Found:
    reading: Reading
    folder: str
    config: Config | None = None
    pictures: list[str] = field(default_factory=list)
    missing: list[FormatError] = field(default_factory=list)  # lines of lists that lead nowhere
    split: str | None = None  # if all the pictures are known to be in one

    @cached_property
    def locator(self) -> Locator | None:
        return Locator(self.config, self.reading.folders) if self.config else None

    def add(self, path: str, split: str | None) -> None:
        """Adds a folder, a list, or one picture."""
        if os.path.isdir(path):
            self.pictures += self.reading.folders.pictures_under(path)
        elif is_picture(path):
            self.pictures.append(path)
        else:
            self.pictures += self._listed(path, split or split_in_name(os.path.basename(path)))

    def _listed(self, path: str, split: str | None) -> Iterator[str]:
        beside = os.path.dirname(path)
        others = self.locator.bases() if self.locator else [os.path.dirname(beside)]
        bases = list(dict.fromkeys([beside, *others]))
        places: dict[str, list[str]] = {}
        for number, line in enumerate(read_lines(path), 1):
            written, slash, name = line.strip('"').replace("\\", "/").rpartition("/")
            if not line or line.startswith("#") or name.startswith("."):
                continue
            if written not in places:
                places[written] = self._folders_for(parts_of(written + slash), split, bases)
            found = (self.reading.folders.file_in(folder, name) for folder in places[written])
            if is_picture(name) and (picture := next(filter(None, found), None)):
                yield picture
            else:
                problem = f"expected the path of a picture that exists, found {line[:200]!r}"
                self.missing.append(FormatError(problem, file=path, line=number))

    def _folders_for(self, parts: list[str], split: str | None, bases: list[str]) -> list[str]:
        # With the file's name on its end, `images` is not bare, and no folder at all is a tail.
        choices = [parts, *(tail[:-1] for tail in tails([*parts, "picture"], split))]
        found = (self.reading.folders.find(base, choice) for choice in choices for base in bases)
        return list(filter(None, found))

    def add_split(self, config: Config, split: str | None) -> None:
        key = None if split is None else config.key_of(split)
        if key is None:
            splits = ", ".join(config.splits) or "none, so open its folder instead"
            wanted = "name one of its splits" if split is None else f"it has no split {split!r}"
            raise ValueError(f"{config.path}: {wanted}; its splits are {splits}")
        places = []
        for written in config.entries[key]:
            place = self.locator and self.locator.locate(written, key)
            if not place:
                under = f" under {config.root!r}" if config.root else ""
                problem = f"expected split {key!r} at {written!r}{under}, which is not there"
                raise FormatError(problem, file=config.path)
            places.append(place)
        for place in places:
            if place.note:
                self.reading.note(config.path, place.note)
            self.add(place.path, key)

    def add_every_split(self, config: Config) -> None:
        """One that is missing is a problem, unless all are."""
        errors = []
        keys: list[str | None] = [*config.splits]
        for key in keys or [None]:
            try:
                self.add_split(config, key)
            except FormatError as error:
                errors.append(error)
        if errors and not self.pictures:
            raise errors[0]
        for missing in errors:
            self.reading.note(missing.file or config.path, missing.problem, missing.line)
        self.pictures = list(dict.fromkeys(self.pictures))

    def add_subfolder(self, split: str) -> None:
        folders = self.reading.folders
        parents = filter(None, [folders.find(self.folder, ["images"]), self.folder])
        paths = [
            os.path.join(parent, name)
            for parent in parents
            for name in folders.listing(parent).folders
        ]
        names = {path: folded(os.path.basename(path)) for path in paths}
        exact = [path for path in paths if names[path] == folded(split)]
        alike = [
            path for path in paths if split_named(names[path]) == (split_named(split) or split)
        ]
        if not exact and len(alike) != 1:
            raise ValueError(
                f"{self.folder}: expected one subfolder for split {split!r}, "
                f"found {', '.join(names.values()) or 'none'}"
            )
        self.add((exact or alike)[0], split)

    def splits_of(self, pictures: list[str]) -> list[Splits]:
        """Those that the config, or else a folder's name, puts each picture in."""
        if self.split:
            return [(self.split,)] * len(pictures)
        by_config: dict[str, Splits] = {}
        for key in self.config.splits if self.config else ():
            if key == UNSPLIT:
                continue
            name = split_named(key) or key
            for picture in self.pictures_in_split(key):
                known = by_config.get(picture, ())
                by_config[picture] = known if name in known else (*known, name)
        by_folder: dict[str, Splits] = {}
        for folder in {
            os.path.dirname(picture) for picture in pictures if picture not in by_config
        }:
            split = split_in_path(folder, self.folder)
            by_folder[folder] = (split,) if split else ()
        return [
            by_config.get(picture) or by_folder[os.path.dirname(picture)] for picture in pictures
        ]

    def pictures_in_split(self, key: str) -> list[str]:
        """None where the split is missing."""
        other = Found(Reading(folders=self.reading.folders), self.folder, self.config)
        if self.config and self.locator:
            other.locator = self.locator
            with suppress(FormatError):
                other.add_split(self.config, key)
        return other.pictures


def find(path: str, reading: Reading) -> Found:
    split = reading.split
    is_folder = os.path.isdir(path)
    found = Found(reading, path if is_folder else os.path.dirname(path))
    found.split = split and (split_named(split) or split)
    if not is_folder and is_config(path):
        found.config = read_config(path)
        if split is None and not reading.needs_one_split:
            found.add_every_split(found.config)
        else:
            found.add_split(found.config, split)
        return found
    config = found.config = config_for(path, found.folder, reading)
    if split is None:
        found.add(path, None)
        found.split = None if is_folder else split_in_name(os.path.basename(path))
        if not found.pictures and is_folder and config and config.splits:
            found.add_every_split(config)
    elif not is_folder:
        raise ValueError(f"{path} is a list of pictures, so it has no split {split!r}")
    elif config and (config.splits or config.key_of(split)):
        found.add_split(config, split)
    else:
        found.add_subfolder(split)
    return found


def config_for(source: str, folder: str, reading: Reading) -> Config | None:
    """A config further up counts only if one of its splits covers the source."""
    configs = reading.folders.once(configs_in, folder)
    for _ in range(_FOLDERS_ABOVE):
        if configs:
            break
        folder = os.path.dirname(folder)
        above = reading.folders.once(configs_in, folder)
        configs = [config for config in above if _covers(config, source, reading)]
    return the_one(configs)


def _covers(config: Config, source: str, reading: Reading) -> bool:
    found = Found(reading, config.folder, config)
    locator = Locator(config, reading.folders)
    inside = os.path.join(source, "")
    for key in config.splits:
        places = filter(None, (locator.locate(written, key) for written in config.entries[key]))
        if any(place.path == source for place in places):
            return True
        if any(picture.startswith(inside) for picture in found.pictures_in_split(key)):
            return True
    return False
