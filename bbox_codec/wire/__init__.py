"""Detection payloads: one frame, batches and recordings. docs/payloads.md has the layouts."""

from .._choices import Kind
from ._batch import decode_batch
from ._decode import decode, unpack
from ._encode import encode
from ._frames import FrameSize
from ._holders import Payload
from ._recording import count_frames, read_payload, read_recording
from ._recording import looks_like_payloads as looks_like_payloads

__all__ = [
    "FrameSize",
    "Kind",
    "Payload",
    "count_frames",
    "decode",
    "decode_batch",
    "encode",
    "read_payload",
    "read_recording",
    "unpack",
]
