"""IDX files, the format of MNIST. docs/records.md has the layout."""

from ._format import IDX_DTYPES as IDX_DTYPES
from ._format import Header, one_hot, read, read_header, write
from ._format import looks_like_idx as looks_like_idx
from ._format import read_rows as read_rows
from ._format import rows_per_piece as rows_per_piece
from ._format import storable as storable
from ._format import write_array as write_array
from ._format import write_values as write_values
from ._sets import load

__all__ = ["Header", "load", "one_hot", "read", "read_header", "write"]
