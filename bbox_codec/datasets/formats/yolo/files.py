"""Single label and name files, for the `yolo` package to offer."""

from ._labels import as_rows, read_labels
from ._names import read_names
from ._text import write_labels

__all__ = ["as_rows", "read_labels", "read_names", "write_labels"]
