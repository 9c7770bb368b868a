"""Reading and writing for every format. Nothing here knows what the bytes mean."""

from ._progress import tracked
from ._sink import open_sink, replacing, temporary_name
from ._source import MAX_ITEM_SIZE, Path, Source, Stream, Window, open_source, opened
from ._text import NOT_UTF8, printable, read_lines, read_names, read_text

__all__ = [
    "MAX_ITEM_SIZE",
    "NOT_UTF8",
    "Path",
    "Source",
    "Stream",
    "Window",
    "open_sink",
    "open_source",
    "opened",
    "printable",
    "read_lines",
    "read_names",
    "read_text",
    "replacing",
    "temporary_name",
    "tracked",
]
