"""Keeps a conversion from spoiling a YOLO data set that its destination already holds."""

import errno
import os
from collections.abc import Mapping
from typing import Any

from ..._folders import folded, stem_of
from ..._problems import Reading
from ._config import Config, configs_in, the_one
from ._find import Found
from ._paths import Locator


def keeps_its_config(
    folder: str,
    written: Mapping[str, str],
    names: dict[int, str],
    new_config: dict[str, Any],
    force: bool,
) -> bool:
    """Whether other pictures stay in the folder, so that its config must stay too.

    Args:
        written: the split of each new picture, by its path.
        names: the new labels' class names.

    Raises:
        FileExistsError: if no config would then serve both the old pictures and the new.
    """
    reading = Reading()
    config = the_one(configs_in(folder, reading.folders))
    old = set(reading.folders.pictures_under(folder))
    for split in config.splits if config else ():
        old.update(Found(reading, folder, config).pictures_in_split(split))
    others = sorted(old.difference(written))
    if not others:
        return False
    if config is None:
        obstacle: str | None = "no config says which splits and classes those have"
    else:
        obstacle = (
            _other_meaning(config, names, new_config)
            or _shared_label(others, written)
            or _out_of_reach(config, Locator(config, reading.folders), written)
        )
    if obstacle is None and force:
        return True
    way_out = f"{obstacle}: choose another folder" if obstacle else "pass `force=True` to add to it"
    example = os.path.relpath(others[0], folder)
    problem = f"it has other pictures, such as {example}; {way_out}"
    raise FileExistsError(errno.EEXIST, problem, folder)


def _other_meaning(config: Config, names: dict[int, str], new_config: dict[str, Any]) -> str | None:
    config_name = os.path.basename(config.path)
    for class_id, name in names.items():
        if (config.names or {}).get(class_id) != name:
            return f"{config_name} does not call class {class_id} {name!r}"
    has_other_points = list(config.kpt_shape or ()) != new_config.get("kpt_shape", [])
    if has_other_points or config.task not in (None, new_config.get("task", "detect")):
        return f"{config_name} is for rows of another kind"
    return None


def _shared_label(others: list[str], written: Mapping[str, str]) -> str | None:
    new_stems = {folded(stem_of(path)) for path in written}
    for path in others:
        if folded(stem_of(path)) in new_stems:
            return f"{os.path.basename(path)} would get the labels of a new picture"
    return None


def _out_of_reach(config: Config, locator: Locator, written: Mapping[str, str]) -> str | None:
    for split in set(written.values()):
        key = config.key_of(split)
        places = [locator.locate(entry, key) for entry in config.entries[key]] if key else []
        folders = tuple(os.path.join(place.path, "") for place in places if place)
        if not all(path.startswith(folders) for path in written if written[path] == split):
            return f"{os.path.basename(config.path)} would not lead to the new pictures"
    return None
