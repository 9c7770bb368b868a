"""One payload at a time. Counts and camera sizes change from call to call."""

import numpy as np

import bbox_codec as bc
from benchmarks.cameras import any_camera
from benchmarks.parts import REST
from benchmarks.payloads import peers
from benchmarks.payloads.inputs import payload_of, payload_with_extras
from benchmarks.race import Race, pool, race


def payloads(fewest: int, most: int, holder=bytes) -> list:
    def make(rng):
        return holder(payload_of(rng, fewest, most)), any_camera(rng)

    return pool(make, megabytes_each=24e-6 * most)


def decoded(fewest: int, most: int) -> list[bc.Detections]:
    return [bc.decode(payload, *size) for payload, size in payloads(fewest, most)]


def decode(item) -> bc.Detections:
    payload, (width, height) = item
    return bc.decode(payload, width, height)


def with_size(peer):
    """Unpacks an input at the same cost as `decode` does."""

    def job(item):
        payload, size = item
        return peer(payload, size)

    return job


DECODING = {
    "unpacking in C": "._native.wire.Unpacker.unpack",
    "converting and clamping in NumPy": ".wire._decode.sides_to_corners .wire._decode.clamp",
    "checks and the result": REST,
}
SELECTING = {"finding the rows": REST, "taking them": ".Detections._with_rows"}


@race("`decode`, 1 to 300 boxes in {holder.__name__}", holder=[bytes, bytearray])
def test_mixed(holder):
    inputs = payloads(1, 300, holder)
    return Race(inputs, decode, {"NumPy": with_size(peers.decode)}, parts=DECODING)


@race("`decode`, 0 to 5 boxes")
def test_few():
    def as_rows(result):
        if isinstance(result, dict):
            result = bc.Detections(**result)
        return {"rows": list(result)}

    others = {"NumPy": with_size(peers.decode), "struct loop": with_size(peers.struct_rows)}
    return Race(payloads(0, 5), decode, others, parts=DECODING, read=as_rows)


@race("`for box in decode(...)`, 40 boxes")
def test_iterating():
    others = {
        "NumPy": with_size(peers.numpy_rows),
        "struct loop": with_size(peers.struct_rows),
        "struct loop with `min` and `max`": with_size(peers.usual_struct_rows),
    }
    return Race(
        payloads(40, 40),
        decode,
        others,
        parts={"decoding": ".decode", "making Python numbers and named rows": REST},
        floor=("`struct.iter_unpack` alone", lambda item: peers.RECORD.iter_unpack(item[0][4:])),
        read=lambda rows: {"rows": list(rows)},
        stream=True,
    )


@race("`found[found.score > 0.5]`, 1 to 300 boxes")
def test_selecting():
    return Race(
        decoded(1, 300),
        lambda found: found[found.score > 0.5],
        {"NumPy": peers.above_half},
        parts=SELECTING,
    )


@race("`drop_empty()`, 1 to 300 boxes")
def test_drop_empty():
    return Race(
        decoded(1, 300),
        bc.Detections.drop_empty,
        {"NumPy": peers.drop_empty},
        parts=SELECTING,
    )


@race("`encode`, 1 to 300 boxes")
def test_encode():
    return Race(
        decoded(1, 300),
        bc.encode,
        {"NumPy": peers.encode},
        parts={"packing in C, with its pointers": ".wire._encode.pack_payload"},
    )


@race("`decode`, 1 to 20 {kind} detections", kind=["pose", "segmentation", "rotated"])
def test_extras(kind):
    def make(rng):
        return payload_with_extras(rng, kind), any_camera(rng)

    def ours(item):
        payload, (width, height) = item
        return bc.decode(payload, width, height, kind=told_kind)

    told_kind = "bbox" if kind == "rotated" else kind  # a magic number marks rotated boxes
    payload, _ = make(np.random.default_rng(0))
    peer = with_size(getattr(peers, f"decode_{kind}"))
    boxes = ".wire._slots.rotated_boxes" if kind == "rotated" else ".wire._decode.decode"
    parts = {"the boxes": boxes, "the layout, and any masks or points": REST}
    return Race(pool(make, len(payload) / 1e6), ours, {"NumPy": peer}, parts=parts)
