"""TFRecord files and their Examples, without TensorFlow. See docs/records.md."""

from ._batches import read_batches
from ._examples import parse_example, parse_sequence_example, read_examples
from ._framing import read_records
from ._random_access import RecordFile
from ._schema import Fixed, Ragged, RaggedColumn, Raw
from ._writer import Writer, encode_example

__all__ = [
    "Fixed",
    "Ragged",
    "RaggedColumn",
    "Raw",
    "RecordFile",
    "Writer",
    "encode_example",
    "parse_example",
    "parse_sequence_example",
    "read_batches",
    "read_examples",
    "read_records",
]
