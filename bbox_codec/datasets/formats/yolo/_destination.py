"""Keeps a conversion from spoiling a YOLO data set that its destination already holds."""

import errno
import os
from collections.abc import Mapping

from ._config import Config, configs_in, the_one
from ._find import pictures_in_split
from ._folders import Folders, folded, stem_of


def keeps_its_config(
    folder: str, written: Mapping[str, str], names: dict[int, str], force: bool
) -> bool:
    """Whether other pictures stay in the folder, so that its config must stay too.

    Args:
        written: the split of each new picture, by its path.
        names: the new labels' class names.

    Raises:
        FileExistsError: if no config would then serve both the old pictures and the new.
    """
    folders = Folders()
    config = the_one(configs_in(folder, folders))
    old = set(folders.pictures_under(folder))
    for split in config.splits if config else ():
        old.update(pictures_in_split(config, split, folders))
    others = sorted(old.difference(written))
    if not others:
        return False
    obstacle = _obstacle(config, others, written, names, folders)
    if obstacle is None and force:
        return True
    way_out = f"{obstacle}: choose another folder" if obstacle else "pass `force=True` to add to it"
    example = os.path.relpath(others[0], folder)
    raise FileExistsError(
        errno.EEXIST, f"it has other pictures, such as {example}; {way_out}", folder
    )


def _obstacle(
    config: Config | None,
    others: list[str],
    written: Mapping[str, str],
    names: dict[int, str],
    folders: Folders,
) -> str | None:
    if config is None:
        return "no config says which splits and classes those have"
    config_name = os.path.basename(config.path)
    old_names = config.names or {}
    for class_id, name in names.items():
        if old_names.get(class_id) != name:
            return f"{config_name} does not call class {class_id} {name!r}"
    new_stems = {folded(stem_of(path)) for path in written}
    for path in others:
        if folded(stem_of(path)) in new_stems:
            return f"{os.path.basename(path)} would get the labels of a new picture"
    for split in set(written.values()):
        places = _folders_of(config, split, folders)
        if not all(path.startswith(places) for path in written if written[path] == split):
            return f"{config_name} would not lead to the new pictures"
    return None


def _folders_of(config: Config, split: str, folders: Folders) -> tuple[str, ...]:
    key = config.key_of(split)
    places = [config.locate(entry, key, folders) for entry in config.entries[key]] if key else []
    return tuple(os.path.join(place, "") for place in places if place)
