"""Many payloads in one call, and recordings."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import bbox_codec as bc
from benchmarks.cameras import CAMERAS, any_camera
from benchmarks.checks import fields_of
from benchmarks.heap import other_work
from benchmarks.parts import REST
from benchmarks.payloads import peers
from benchmarks.payloads.inputs import (
    CAPACITY,
    FRAME_BYTES,
    FRAME_MEGABYTES,
    mixed_frames,
    payload_with_extras,
)
from benchmarks.processes import measure_memory
from benchmarks.race import Race, pool, race

SIZE = (1280, 720)
PEERS = {
    "NumPy in pieces": lambda item: peers.decode_batch(*item),
    "NumPy at once": lambda item: peers.decode_batch_at_once(*item),
}
UNPACKING = {
    "unpacking in C": "._native.wire.Frames.unpack",
    "converting and clamping in NumPy": ".wire._slots.to_corners",
    "checks and the result": REST,
}


def batches(count: int) -> list:
    return pool(lambda rng: (mixed_frames(rng, count), any_camera(rng)), count * FRAME_MEGABYTES)


def decode_batch(item) -> bc.DetectionBatch:
    frames, size = item
    return bc.decode_batch(frames, *size)


@race("`decode_batch`, 3,000 frames of 0 to 100 boxes, between other work")
def test_between_other_work():
    return Race(batches(3000), decode_batch, PEERS, between=other_work)


@race("`decode_batch` with `out`, 3,000 frames, between other work")
def test_reusing():
    batch = None

    def ours(item):
        nonlocal batch
        frames, size = item
        batch = bc.decode_batch(frames, *size, out=batch)
        return batch

    table = np.empty(6 * 3000 * CAPACITY, np.float32)
    others = {"NumPy into a kept array": lambda item: peers.decode_batch(*item, table)}
    return Race(batches(3000), ours, others, between=other_work)


@race("`decode_batch`, {count:,} frames, back to back", count=[16, 3000, 40_000])
def test_back_to_back(count):
    return Race(batches(count), decode_batch, PEERS, parts=UNPACKING)


@race("`decode_batch`, a list of 3,000 payloads, between other work")
def test_list():
    inputs = [([frame.tobytes() for frame in frames], size) for frames, size in batches(3000)]
    return Race(inputs, decode_batch, {"NumPy": PEERS["NumPy in pieces"]}, between=other_work)


@race("`decode_batch`, 3,000 frames with a size each, between other work")
def test_sizes():
    def make(rng):
        return mixed_frames(rng, 3000), rng.choice(CAMERAS, 3000)

    def ours(item):
        frames, sizes = item
        return bc.decode_batch(frames, sizes[:, 0], sizes[:, 1])

    inputs = pool(make, 3000 * FRAME_MEGABYTES)
    return Race(inputs, ours, {"NumPy": PEERS["NumPy in pieces"]}, between=other_work)


@race("`decode_batch`, 1,000 {kind} payloads, between other work", kind=["pose", "rotated"])
def test_extras(kind):
    def make(rng):
        return [payload_with_extras(rng, kind) for _ in range(1000)]

    told_kind = "bbox" if kind == "rotated" else kind
    peer = getattr(peers, f"decode_{kind}_batch")
    return Race(
        pool(make, megabytes_each=4.6),
        lambda payloads: bc.decode_batch(payloads, *SIZE, kind=told_kind),
        {"NumPy": lambda payloads: peer(payloads, SIZE)},
        parts={
            "finding each payload": "._native.wire.Frames.of_list",
            "copying its slots": "._native.wire.Frames.copy_slots",
            "the boxes": ".wire._slots.rotated_boxes .wire._batch._upright",
        },
        between=other_work,
    )


@race("`decode_batch`, 3,000 frames a call on two threads")
def test_threads():
    threads = ThreadPoolExecutor(2)
    jobs = {}
    for name, peer in PEERS.items():
        jobs[f"{name} on two"] = lambda items, peer=peer: threads.map(peer, items)
    items = batches(3000) * 2
    return Race(
        [items],
        lambda items: threads.map(decode_batch, items),
        jobs,
        floor=("our time on one thread", lambda items: map(decode_batch, items)),
        read=all_rows,
        stream=True,
        per=len(items),
    )


def all_rows(stream) -> dict:
    """Contenders may cut a stream into batches where they like."""
    parts = [fields_of(batch) for batch in stream]
    names = "xyxy", "score", "class_id"
    columns = {name: np.concatenate([part[name] for part in parts]) for name in names}
    return columns | {"counts": np.concatenate([np.diff(part["offsets"]) for part in parts])}


@race("`read_recording`, 20,000 frames")
def test_recording(folder):
    paths = (folder / f"{number}.bbox" for number in itertools.count())

    def make(rng):
        path = next(paths)
        mixed_frames(rng, 20_000).tofile(path)
        return path

    def numpy(path):
        for frames in peers.read_pieces(path, FRAME_BYTES):
            yield peers.decode_batch_at_once(frames, SIZE)

    return Race(
        pool(make, 20_000 * FRAME_MEGABYTES),
        lambda path: bc.read_recording(path, *SIZE, frame_size=FRAME_BYTES),
        {"NumPy": numpy},
        parts={
            "reading the file": "._io.Stream.read_some",
            "decoding": ".wire._recording.decode_frames",
        },
        read=all_rows,
        stream=True,
    )


def test_recording_memory(benchmark, tmp_path):
    path = tmp_path / "long.bbox"
    block = mixed_frames(np.random.default_rng(0), 8320).tobytes()
    with open(path, "wb") as file:
        file.writelines([block] * 100)
    code = f"for _ in bc.read_recording('{path}', 1280, 720, frame_size={FRAME_BYTES}): pass"
    measure_memory(benchmark, "`read_recording`, 2 GB, in a new process", code, 100)
    path.unlink()
