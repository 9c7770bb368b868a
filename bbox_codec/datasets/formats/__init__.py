"""The formats of data sets. Each is a package with three modules, which load only when needed.

- `sniff` has `owns_name(name)`, `owns_content(stream)` and `owns_folder(path, reading)`.
- `read` has `read(paths, reading)`, which returns an `Index`.
- `write` has `write(index, writing)`.

A container, which may hold anything, has a fourth: `summary`.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Protocol, cast

from ..._choices import DatasetFormat
from ..._io import Stream
from ...errors import needs_extra
from .._counting import Summary
from .._index import Index
from .._problems import Reading
from .._writing import Writing

# A folder that holds several is the first of them: the later ones are often made from it.
PACKAGES: dict[DatasetFormat, str] = {
    "yolo": "yolo",
    "coco": "coco",
    "voc": "voc",
    "tfrecord": "records",
    "idx": "idx",
}


class Sniffer(Protocol):
    def owns_name(self, name: str) -> bool: ...
    def owns_content(self, stream: Stream) -> bool: ...
    def owns_folder(self, path: str, reading: Reading) -> bool: ...


class Container(Protocol):
    def summary(self, paths: list[str], reading: Reading) -> Summary: ...
    def has_objects(self, facts: Summary) -> bool: ...


def container(format: DatasetFormat) -> Container | None:
    name = f"{__name__}.{PACKAGES[format]}.summary"
    return cast(Container, import_module(name)) if find_spec(name) else None


def sniffer(format: DatasetFormat) -> Sniffer:
    return cast(Sniffer, import_module(f".{PACKAGES[format]}.sniff", __name__))


def read(format: DatasetFormat, paths: list[str], reading: Reading) -> Index:
    with needs_extra("images"):
        reader = import_module(f".{PACKAGES[format]}.read", __name__)
        return cast(Index, reader.read(paths, reading))


def write(format: DatasetFormat, index: Index, writing: Writing) -> None:
    with needs_extra("images"):
        import_module(f".{PACKAGES[format]}.write", __name__).write(index, writing)
