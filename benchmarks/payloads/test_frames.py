"""One payload at a time. Counts and camera sizes change from call to call."""

import numpy as np

import bbox_codec as bc
from benchmarks.cameras import CAMERAS, any_camera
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


def numpy_steps_alone(inputs):
    """What must stay in Python: three calls that convert and clamp, and the copies of the rest."""
    work, origins, zeros = np.zeros((3, 300, 4), np.float32)
    limits = {size: np.tile(np.float32(size), (300, 2)) for size in CAMERAS}
    by_count = [(work[:n], origins[:n], zeros[:n], work.ravel()[:n]) for n in range(301)]
    counts = {id(payload): len(bc.unpack(payload)) for payload, _ in inputs}

    def job(item):
        payload, size = item
        count = counts[id(payload)]
        boxes, near, zero, column = by_count[count]
        np.maximum(np.add(boxes, near, boxes), zero, out=boxes)
        return np.minimum(boxes, limits[size][:count]), column.copy(), column.copy()

    return "its NumPy calls alone", job


@race("`decode`, 1 to 300 boxes in {holder.__name__}", holder=[bytes, bytearray])
def test_mixed(holder):
    inputs = payloads(1, 300, holder)
    return Race(inputs, decode, {"NumPy": with_size(peers.decode)}, floor=numpy_steps_alone(inputs))


@race("`decode`, 0 to 5 boxes")
def test_few():
    def as_rows(result):
        if isinstance(result, dict):
            result = bc.Detections(**result)
        return {"rows": list(result)}

    others = {"NumPy": with_size(peers.decode), "struct loop": with_size(peers.struct_rows)}
    return Race(payloads(0, 5), decode, others, read=as_rows)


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
        floor=("the comparison alone", lambda found: found.score > 0.5),
    )


@race("`drop_empty()`, 1 to 300 boxes")
def test_drop_empty():
    return Race(decoded(1, 300), bc.Detections.drop_empty, {"NumPy": peers.drop_empty})


@race("`encode`, 1 to 300 boxes")
def test_encode():
    return Race(decoded(1, 300), bc.encode, {"NumPy": peers.encode})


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
    return Race(pool(make, len(payload) / 1e6), ours, {"NumPy": peer})
