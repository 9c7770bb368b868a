"""Reading and writing for every format. Nothing here knows what the bytes mean."""

from ._compression import Sink, compressing, split_compression_suffix
from ._folders import cache_folder
from ._inputs import guarding_inputs, note_inputs
from ._live import Stopped, stoppable
from ._outputs import Outputs, is_stream, open_sink, replacing
from ._progress import tracked
from ._shared_file import shared_file
from ._signals import STOP_SIGNALS, handling, signals_that_raise, uninterrupted
from ._source import MAX_ITEM_SIZE, Path, Source, Stream, open_source
from ._text import NOT_UTF8, printable, read_bytes, read_lines, read_names, read_text
from ._window import Window

__all__ = [
    "MAX_ITEM_SIZE",
    "NOT_UTF8",
    "STOP_SIGNALS",
    "Outputs",
    "Path",
    "Sink",
    "Source",
    "Stopped",
    "Stream",
    "Window",
    "cache_folder",
    "compressing",
    "guarding_inputs",
    "handling",
    "is_stream",
    "note_inputs",
    "open_sink",
    "open_source",
    "printable",
    "read_bytes",
    "read_lines",
    "read_names",
    "read_text",
    "replacing",
    "shared_file",
    "signals_that_raise",
    "split_compression_suffix",
    "stoppable",
    "tracked",
    "uninterrupted",
]
