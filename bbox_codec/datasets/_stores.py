"""Where a data set's pictures are. Each has a location, which only its store understands."""

from typing import Any, Protocol

from ..errors import needs_extra
from ..pictures.description import Description, Source


class Store(Protocol):
    def source(self, location: Any) -> Source:
        """The picture's own path if it has one, and otherwise its bytes."""

    def label(self, location: Any) -> str:
        """How messages name it. No two pictures have the same one."""

    def file(self, location: Any) -> str:
        """The file that holds it, which changes if the picture does."""


class Files:
    """Each picture is a file, and its location is that file's path."""

    def source(self, location: str) -> Source:
        return location

    def label(self, location: str) -> str:
        return location

    def file(self, location: str) -> str:
        return location


def describe(source: Source) -> Description:
    """Converting arrays needs no picture library, so one is loaded only here."""
    with needs_extra("images"):
        from ..pictures import headers

    return headers.describe(source)
