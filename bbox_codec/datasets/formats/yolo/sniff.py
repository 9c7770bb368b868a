"""Whether a file or folder holds a YOLO data set."""

from ...._io import Stream
from ....errors import needs_extra
from ..._folders import is_picture
from ..._problems import Reading
from ._pairing import labels_of_folder

_CONFIG_SUFFIXES = (".yaml", ".yml", ".data")


def owns_name(name: str) -> bool:
    return name.endswith((*_CONFIG_SUFFIXES, ".txt")) or is_picture(name)


def owns_content(stream: Stream) -> bool:
    return False  # its files are text without a mark


def owns_folder(path: str, reading: Reading) -> bool:
    folders = reading.folders
    if any(name.lower().endswith(_CONFIG_SUFFIXES) for name in folders.listing(path).files):
        with needs_extra("images"):
            from ._config import configs_in

        if folders.once(configs_in, path):
            return True
    with_pictures = (folder for folder, _ in folders.walk(path) if folders.pictures_in(folder))
    return any(folders.once(labels_of_folder, folder).by_stem for folder in with_pictures)
