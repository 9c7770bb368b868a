"""IDX files, the format of MNIST. docs/records.md has the layout."""

from ._format import Header, one_hot, read, read_header, write
from ._sets import load

__all__ = ["Header", "load", "one_hot", "read", "read_header", "write"]
