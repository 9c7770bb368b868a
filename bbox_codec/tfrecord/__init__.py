"""TFRecord files and their Examples, without TensorFlow. See docs/records.md."""

from ._batches import read_batches
from ._examples import Example, parse_example, parse_sequence_example, read_examples
from ._framing import Sources, read_records
from ._framing import list_files as list_files
from ._framing import looks_like_records as looks_like_records
from ._random_access import RecordFile
from ._schema import Fixed, Ragged, RaggedColumn, Raw, Schema
from ._shards import MAX_SHARDS as MAX_SHARDS
from ._shards import check_whole as check_whole
from ._shards import is_shard as is_shard
from ._shards import shard_path as shard_path
from ._shards import shards_of as shards_of
from ._writer import Writer, encode_example

__all__ = [
    "Example",
    "Fixed",
    "Ragged",
    "RaggedColumn",
    "Raw",
    "RecordFile",
    "Schema",
    "Sources",
    "Writer",
    "encode_example",
    "parse_example",
    "parse_sequence_example",
    "read_batches",
    "read_examples",
    "read_records",
]
