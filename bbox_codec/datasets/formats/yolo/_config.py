"""A data set's data.yaml or Darknet .data file."""

import math
import os
from dataclasses import dataclass, field
from typing import Any

import yaml

from .... import _io
from ...._io import Path
from ....errors import FormatError
from ._folders import Folders, folded, split_named

MAX_CONFIG_SIZE = 2**20
MAX_CLASSES = 2**24  # float32 labels hold no more
YAML_SUFFIXES = (".yaml", ".yml")
CONFIG_SUFFIXES = (*YAML_SUFFIXES, ".data")
_NOT_SPLITS = ("names", "nc", "classes", "path", "kpt_shape", "download", "backup")
_EMPTY = ("", "~", "null")


@dataclass
class Config:
    path: str
    root: str = ""  # the `path:` that splits are written under
    names: dict[int, str] | None = None
    pose_columns: int = 0
    entries: dict[str, list[str]] = field(default_factory=dict)  # every key that could be a split

    @property
    def splits(self) -> list[str]:
        return [key for key in self.entries if split_named(key)]

    def key_of(self, split: str) -> str | None:
        if (key := folded(split)) in self.entries:
            return key
        return next(
            (other for other in self.splits if split_named(other) == split_named(key)), None
        )

    def locate(self, written: str, split: str | None, folders: Folders) -> str | None:
        """Where a path in this config is, now that the data set has moved."""
        beside, parts = os.path.dirname(self.path), parts_of(written)
        whole = parts if parts[:1] == ["/"] else parts_of(self.root) + parts
        found = (folders.find(beside, tail) for tail in tails(whole, split, written=len(parts)))
        return next(filter(None, found), None)


def parts_of(path: str) -> list[str]:
    path = os.path.expanduser(path.replace("\\", "/"))
    return ["/"] * path.startswith("/") + [
        part for part in path.split("/") if part not in ("", ".")
    ]


def tails(parts: list[str], split: str | None, written: int) -> list[list[str]]:
    """A path and then its tails, longest first, except those that could be another split.

    Its last `written` parts are always among them.
    """
    kind = split and split_named(split)
    names_split = [bool(kind) and split_named(part) == kind for part in parts]
    return [
        parts[start:]
        for start in range(len(parts) + 1)
        if len(parts) - start == written
        or (
            list(map(folded, parts[start:])) not in ([], ["images"])
            and any(names_split[start:]) == any(names_split)
        )
    ]


def read_names(path: Path) -> dict[int, str]:
    """Class names by id, from a data.yaml, a Darknet .data file, or a file of one a line."""
    if not os.fspath(path).lower().endswith(CONFIG_SUFFIXES):
        return _io.read_names(path)
    if (names := read_config(os.path.abspath(path), Folders()).names) is None:
        raise FormatError("expected the key 'names'", file=path)
    return names


def read_config(path: str, folders: Folders) -> Config:
    return _config_from(read_keys(path), path, folders)


def read_keys(path: str) -> dict[str, Any]:
    """The top-level keys, in lower case."""
    if not path.lower().endswith(YAML_SUFFIXES):
        lines = (
            line.partition("=")
            for line in _io.read_lines(path, MAX_CONFIG_SIZE)
            if not line.startswith(("#", ";"))
        )
        return {folded(key.strip()): value.strip() for key, equals, value in lines if equals}
    try:
        # This loader keeps every scalar as text, so classes named no or 007 keep their names.
        content = yaml.load(_io.read_text(path, MAX_CONFIG_SIZE), yaml.BaseLoader)
    except RecursionError:
        raise FormatError(
            "expected a YAML config, found one nested too deeply", file=path
        ) from None
    except yaml.YAMLError as error:
        mark, problem = (
            getattr(error, "problem_mark", None),
            getattr(error, "problem", "a control character"),
        )
        raise FormatError(
            f"expected YAML, but {problem}", file=path, line=mark and mark.line + 1
        ) from None
    return (
        {folded(key): value for key, value in content.items()} if isinstance(content, dict) else {}
    )


def _config_from(keys: dict[str, Any], path: str, folders: Folders) -> Config:
    config = Config(path)
    for key, value in keys.items():
        # Aliases can make many keys share one long list, so only likely splits are looked into.
        values = value if isinstance(value, list) and split_named(key) else [value]
        if (
            key not in _NOT_SPLITS
            and values
            and all(isinstance(v, str) and v not in _EMPTY for v in values)
        ):
            config.entries[key] = list(dict.fromkeys(values))
    if isinstance(root := keys.get("path", ""), str) and root not in _EMPTY:
        config.root = root
    if "kpt_shape" in keys:
        shape = keys["kpt_shape"]
        if not isinstance(shape, list) or len(shape) != 2:
            raise FormatError("expected kpt_shape as [points, 2 or 3]", file=path)
        config.pose_columns = 5 + math.prod(
            _number(value, "kpt_shape", path, 2**15) for value in shape
        )
    config.names = _names(keys, config, folders)
    return config


def _names(keys: dict[str, Any], config: Config, folders: Folders) -> dict[int, str] | None:
    names = keys.get("names", "")
    if isinstance(names, str):
        if names in _EMPTY:
            count = _number(keys.get("nc", "0"), "nc", config.path, 2**17)
            return {i: str(i) for i in range(count)} or None
        if (file := config.locate(names, None, folders)) is None:
            raise FormatError(
                f"expected names as a list, a map or a file, found {names[:80]!r}", file=config.path
            )
        return _io.read_names(file)
    if isinstance(names, dict):
        by_id = {
            _number(key, "a class id", config.path, MAX_CLASSES): name
            for key, name in names.items()
        }
    else:
        by_id = dict(enumerate(names))
    if not all(isinstance(name, str) for name in by_id.values()):
        raise FormatError("expected each class name to be text", file=config.path)
    return dict(sorted(by_id.items())) or None


def _number(text: Any, what: str, path: str, limit: int) -> int:
    if not (isinstance(text, str) and text.isdecimal() and len(text) < 10 and int(text) < limit):
        found = repr(text[:20]) if isinstance(text, str) else "a list or map"
        raise FormatError(
            f"expected a whole number under {limit} for {what}, found {found}", file=path
        )
    return int(text)


def configs_in(folder: str, folders: Folders) -> list[Config]:
    """The folder's YAML files that have `names`, or else its .data files."""
    names = folders.listing(folder).files if os.access(folder, os.R_OK) else []
    for suffixes, telling in (YAML_SUFFIXES, {"names"}), ((".data",), {"names", "train"}):
        paths = [os.path.join(folder, name) for name in names if name.lower().endswith(suffixes)]
        found = [(path, _keys_if_config(path)) for path in paths if os.access(path, os.R_OK)]
        if configs := [
            _config_from(keys, path, folders)
            for path, keys in found
            if telling & keys.keys() or (keys and _has_usual_name(path))
        ]:
            return configs
    return []


def the_one(configs: list[Config]) -> Config | None:
    usual = [config for config in configs if _has_usual_name(config.path)]
    if not usual and any(config.names != configs[0].names for config in configs):
        listed = " and ".join(config.path for config in configs)
        raise FormatError(f"found different names in {listed}: open one of those instead")
    return next(iter(usual or configs), None)


def _has_usual_name(path: str) -> bool:
    return folded(os.path.basename(path)) in ("data.yaml", "data.yml", "dataset.yaml", "obj.data")


def _keys_if_config(path: str) -> dict[str, Any]:
    """Other programs' files may be unreadable, but a config that is must not be passed over."""
    try:
        return read_keys(path)
    except FormatError:
        with open(path, "rb") as file:
            if _has_usual_name(path) or b"names:" in file.read(MAX_CONFIG_SIZE).replace(b"\0", b""):
                raise
        return {}
