"""A data set's data.yaml or Darknet .data file."""

import os
from dataclasses import dataclass, field
from typing import Any

import yaml

from ...._io import read_lines, read_text
from ....errors import FormatError
from ..._folders import Folders, folded, parts_of, split_named
from ..._index import MAX_CLASSES, Pose

MAX_CONFIG_SIZE = 2**20
YAML_SUFFIXES = (".yaml", ".yml")
CONFIG_SUFFIXES = (*YAML_SUFFIXES, ".data")
STAND_INS = (
    "stand_ins"  # our own key, for splits that are there only because Ultralytics needs them
)
UNSPLIT = "unsplit"  # our key for pictures in no split, beside others that are in one
_NOT_SPLITS = (
    STAND_INS,
    "flip_idx",
    "kpt_names",
    "names",
    "nc",
    "classes",
    "path",
    "kpt_shape",
    "download",
    "backup",
    "task",
)
_EMPTY = ("", "~", "null")
MOST_UNNAMED_CLASSES = 2**17
_MOST_KEYPOINTS = 2**15


@dataclass
class Config:
    path: str
    root: str = ""  # the `path:` that splits are written under
    names: dict[int, str] | None = None
    names_file: str | None = None  # as written
    class_count: int | None = None  # as stated
    task: str | None = None
    kpt_shape: tuple[int, int] | None = None
    pose: Pose = field(default_factory=Pose)
    entries: dict[str, list[str]] = field(default_factory=dict)  # every key that could be a split
    stand_ins: list[str] = field(default_factory=list)

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    @property
    def splits(self) -> list[str]:
        """The keys with a usual name, and those that lead to a folder or list of their own name."""
        return [
            key
            for key, paths in self.entries.items()
            if split_named(key) or _is_named(paths[0], key)
        ]

    def key_of(self, split: str) -> str | None:
        if folded(split) in self.entries:
            return folded(split)
        kind = split_named(split)
        return next((key for key in self.entries if kind and split_named(key) == kind), None)


def _is_named(path: str, key: str) -> bool:
    return any(folded(os.path.splitext(part)[0]) == key for part in parts_of(path)[-2:])


def key_for_split(split: str) -> str:
    """Keys are read in lower case, and some have other meanings."""
    return (
        f"{folded(split)}_split"
        if folded(split) in (*_NOT_SPLITS, "images", "jpegimages")
        else folded(split)
    )


def is_config(path: str) -> bool:
    return path.lower().endswith(CONFIG_SUFFIXES)


def read_config(path: str) -> Config:
    return _config_from(_read_keys(path), path)


class _Loader(yaml.BaseLoader):
    """Keeps every scalar as text, so that classes named no or 007 keep their names."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            name = str(key.value).lstrip("0") if isinstance(key, yaml.ScalarNode) else key
            if name in seen:
                problem = f"the key {key.value[:40]!r} is there twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def _read_keys(path: str) -> dict[str, Any]:
    """The top-level keys, in lower case."""
    if not path.lower().endswith(YAML_SUFFIXES):
        lines = [
            line for line in read_lines(path, MAX_CONFIG_SIZE) if not line.startswith(("#", ";"))
        ]
        pairs = (line.partition("=") for line in lines)
        return {folded(key.strip()): value.strip() for key, equals, value in pairs if equals}
    try:
        content = yaml.load(read_text(path, MAX_CONFIG_SIZE), _Loader)
    except RecursionError:
        raise FormatError(
            "expected a YAML config, found one nested too deeply", file=path
        ) from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", "it has a control character")
        line = mark and mark.line + 1
        raise FormatError(f"expected YAML, but {problem}", file=path, line=line) from None
    if not isinstance(content, dict):
        return {}
    return {folded(key): value for key, value in content.items()}


def _text(keys: dict[str, Any], key: str) -> str | None:
    value = keys.get(key)
    return value if isinstance(value, str) and value not in _EMPTY else None


def _texts(value: Any) -> list[str]:
    is_flat = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return value if is_flat else []


def _config_from(keys: dict[str, Any], path: str) -> Config:
    config = Config(path, _text(keys, "path") or "", task=_text(keys, "task"))
    config.stand_ins = _texts(keys.get(STAND_INS))
    for key, value in keys.items():
        # Aliases can make many keys share one long list, so only likely splits are looked into.
        paths = _texts(value) if split_named(key) and isinstance(value, list) else _texts([value])
        is_path = paths and not set(paths) & set(_EMPTY)
        if is_path and key not in _NOT_SPLITS and key not in config.stand_ins:
            config.entries[key] = list(dict.fromkeys(paths))
    count_key = "nc" if "nc" in keys else "classes"
    if count := _text(keys, count_key):
        config.class_count = _number(count, count_key, path, MOST_UNNAMED_CLASSES)
    config.names_file = _text(keys, "names")
    if not isinstance(keys.get("names", ""), str):
        config.names = _names(keys["names"], path)
    if "kpt_shape" in keys:
        _add_pose(config, keys)
    return config


def _names(names: Any, path: str) -> dict[int, str] | None:
    if isinstance(names, dict):
        by_id = {_number(key, "a class id", path, MAX_CLASSES): names[key] for key in names}
    else:
        by_id = dict(enumerate(names))
    if not all(isinstance(name, str) for name in by_id.values()):
        raise FormatError("expected each class name to be text", file=path)
    return dict(sorted(by_id.items())) or None


def _add_pose(config: Config, keys: dict[str, Any]) -> None:
    path = config.path
    shape = [
        _number(text, "kpt_shape", path, _MOST_KEYPOINTS) for text in _texts(keys["kpt_shape"])
    ]
    if len(shape) != 2 or not shape[0] or shape[1] not in (2, 3):
        raise FormatError("expected kpt_shape as [points, 2 or 3]", file=path)
    count, depth = shape
    config.kpt_shape = count, depth
    flip = [_number(text, "flip_idx", path, count) for text in _texts(keys.get("flip_idx"))]
    if flip and sorted(flip) != list(range(count)):
        raise FormatError(f"expected flip_idx to list each of the {count} points once", file=path)
    by_class = keys.get("kpt_names")
    names = _texts(next(iter(by_class.values()), None) if isinstance(by_class, dict) else by_class)
    config.pose = Pose(names if len(names) == count else (), flip or None, (), depth == 3)


def _number(text: Any, what: str, path: str, limit: int) -> int:
    is_number = isinstance(text, str) and text.isdecimal() and len(text) < 10
    if not is_number or int(text) >= limit:
        found = repr(text[:20]) if isinstance(text, str) else "a list or map"
        raise FormatError(
            f"expected a whole number under {limit} for {what}, found {found}", file=path
        )
    return int(text)


def configs_in(folder: str, folders: Folders) -> list[Config]:
    """The folder's YAML files that have `names`, or else its .data files."""
    names = folders.listing(folder).files if os.access(folder, os.R_OK) else []
    for suffixes, telling_keys in (YAML_SUFFIXES, {"names"}), ((".data",), {"names", "train"}):
        configs = []
        for path in (
            os.path.join(folder, name) for name in names if name.lower().endswith(suffixes)
        ):
            keys = _keys_if_config(path) if os.access(path, os.R_OK) else {}
            if telling_keys & keys.keys() or (keys and _has_usual_name(path)):
                configs.append(_config_from(keys, path))
        if configs:
            return configs
    return []


def the_one(configs: list[Config]) -> Config | None:
    usual = [config for config in configs if _has_usual_name(config.path)]
    names = [(config.names, config.names_file) for config in configs]
    if not usual and any(each != names[0] for each in names):
        listed = " and ".join(config.path for config in configs)
        raise FormatError(f"found different names in {listed}: open one of those instead")
    return next(iter(usual or configs), None)


def _has_usual_name(path: str) -> bool:
    return folded(os.path.basename(path)) in ("data.yaml", "data.yml", "dataset.yaml", "obj.data")


def _keys_if_config(path: str) -> dict[str, Any]:
    """Other programs' files may be unreadable, but a config that is must not be passed over."""
    try:
        return _read_keys(path)
    except FormatError:
        with open(path, "rb") as file:
            if _has_usual_name(path) or b"names:" in file.read(MAX_CONFIG_SIZE).replace(b"\0", b""):
                raise
        return {}
