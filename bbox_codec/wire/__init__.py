"""Detection payloads: one frame, batches and recordings. docs/payloads.md has the layouts."""

from ._batch import decode_batch
from ._decode import decode, unpack
from ._encode import encode
from ._recording import count_frames, read_payload, read_recording

__all__ = [
    "count_frames",
    "decode",
    "decode_batch",
    "encode",
    "read_payload",
    "read_recording",
    "unpack",
]
