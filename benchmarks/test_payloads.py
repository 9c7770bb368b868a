import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import bbox_codec as bc
from benchmarks.race import OURS, equal, measure_memory, race

WIDTH, HEIGHT = 1280, 720
LIMITS = np.float32([WIDTH, HEIGHT] * 2)
RECORD = struct.Struct("<iiiifi")


def frames_of(counts, capacity):
    """uint8 (frames, 4 + 24 * capacity), with boxes that partly overhang the picture."""
    rng = np.random.default_rng(0)
    records = rng.integers(-20, 700, (len(counts), capacity, 6), dtype=np.int32)
    records[..., 2:4] = abs(records[..., 2:4])
    records[..., 4] = rng.random(records.shape[:2], np.float32).view(np.int32)
    records[..., 5] %= 80
    records[np.arange(capacity) >= np.array(counts)[:, None]] = 0
    return np.column_stack([np.int32(counts), records.reshape(len(counts), -1)]).view(np.uint8)


def mixed_frames(count, capacity=100):
    return frames_of(np.random.default_rng(1).integers(0, capacity + 1, count), capacity)


def columns(found):
    return found.xyxy, found.score, found.class_id


def struct_loop(payload):
    (count,) = struct.unpack_from("<I", payload)
    boxes, scores, classes = [], [], []
    for x, y, w, h, score, class_id in RECORD.iter_unpack(payload[4 : 4 + 24 * count]):
        x1, y1 = min(max(x, 0), WIDTH), min(max(y, 0), HEIGHT)
        boxes.append((x1, y1, min(max(x + w, 0), WIDTH), min(max(y + h, 0), HEIGHT)))
        scores.append(score)
        classes.append(class_id)
    return boxes, scores, classes


def numpy_records(records, limits=LIMITS[:, None]):
    """Planes make this two to three times faster than the usual slices of an (N, 4) array."""
    planes = records[:, :4].T.astype(np.float32, order="C")
    planes[2:] += planes[:2]
    if len(records) > 2000:
        planes.clip(0, limits, out=planes)
    else:
        np.minimum(np.maximum(planes, 0, out=planes), limits, out=planes)
    return planes.T, records[:, 4].view(np.float32).copy(), records[:, 5].copy()


def numpy_frame(payload):
    count = int.from_bytes(payload[:4], "little")
    return numpy_records(np.frombuffer(payload, np.int32, 6 * count, 4).reshape(count, 6))


def used_records(frames):
    words = frames.view(np.int32)
    records = words[:, 1:].reshape(len(words), -1, 6)
    return records[np.arange(records.shape[1]) < words[:, :1]]


def numpy_batch(frames):
    return numpy_records(used_records(frames))


@race("`decode`, {boxes} boxes", ["struct loop", "NumPy"], boxes=[0, 10, 100, 839])
def test_one_frame(_, boxes):
    payload = frames_of([boxes], 839).tobytes()
    return {
        OURS: lambda: columns(bc.decode(payload, WIDTH, HEIGHT)),
        "struct loop": lambda: struct_loop(payload),
        "NumPy": lambda: numpy_frame(payload),
    }


@race("`decode`, 30 boxes in a {holder}", ["NumPy"], holder=["bytearray", "uint8 array"])
def test_other_holders(_, holder):
    payload = frames_of([30], 100)[0]
    payload = bytearray(payload) if holder == "bytearray" else payload
    return {
        OURS: lambda: columns(bc.decode(payload, WIDTH, HEIGHT)),
        "NumPy": lambda: numpy_frame(payload),
    }


@race(
    "`decode_batch`, {count:,} frames of 0 to 100 boxes",
    ["NumPy"],
    floor="a copy",
    count=[16, 4000, 40000],
)
def test_batch(_, count):
    frames = mixed_frames(count)
    return {
        OURS: lambda: columns(bc.decode_batch(frames, WIDTH, HEIGHT)),
        "NumPy": lambda: numpy_batch(frames),
        "a copy": frames.copy,
    }


@race("`decode_batch`, a list of 4,000 payloads", ["NumPy"])
def test_list(_):
    payloads = [frame.tobytes() for frame in mixed_frames(4000)]
    return {
        OURS: lambda: columns(bc.decode_batch(payloads, WIDTH, HEIGHT)),
        "NumPy": lambda: numpy_batch(np.frombuffer(b"".join(payloads), np.uint8).reshape(4000, -1)),
    }


@race("`decode_batch`, 4,000 frames with a size each", ["NumPy"])
def test_sizes(_):
    frames, sizes = mixed_frames(4000), np.resize([[640, 480], [1280, 720]], (4000, 2))

    def numpy():
        limits = np.float32(sizes.T[[0, 1, 0, 1]]).repeat(frames.view(np.int32)[:, 0], axis=1)
        return numpy_records(used_records(frames), limits)

    return {OURS: lambda: columns(bc.decode_batch(frames, *sizes.T)), "NumPy": numpy}


@race("`read_recording`, 40,000 frames", ["NumPy"], floor="reading the file")
def test_recording(folder):
    path = folder / "camera.bbox"
    mixed_frames(40000).tofile(path)

    def pieces():
        with open(path, "rb") as file:
            while piece := file.read(2404 * 400):
                yield np.frombuffer(piece, np.uint8).reshape(-1, 2404)

    def ours():
        batches = bc.read_recording(path, WIDTH, HEIGHT, frame_size=2404)
        return [sum(np.count_nonzero(batch.xyxy[:, 2] == WIDTH) for batch in batches)]

    return {
        OURS: ours,
        "NumPy": lambda: [
            sum(np.count_nonzero(numpy_batch(p)[0][:, 2] == WIDTH) for p in pieces())
        ],
        "reading the file": lambda: sum(map(len, pieces())),
    }


@race("`decode_batch` on two threads", ["ours on one thread"])
def test_threads(_):
    frames, pool = mixed_frames(8000), ThreadPoolExecutor(2)

    def work(_):
        return sum(len(bc.decode_batch(frames, WIDTH, HEIGHT).score) for _ in range(50))

    return {
        OURS: lambda: list(pool.map(work, range(2))),
        "ours on one thread": lambda: list(map(work, range(2))),
    }


@race("`encode`, {boxes} boxes", ["struct loop", "NumPy"], boxes=[10, 839])
def test_encode(_, boxes):
    found = bc.decode(frames_of([boxes], boxes), WIDTH, HEIGHT)

    def loop():
        rows = zip(found.xyxy.tolist(), found.score.tolist(), found.class_id.tolist())
        parts = [struct.pack("<I", boxes)]
        for corners, score, class_id in rows:
            x1, y1, x2, y2 = map(round, corners)
            parts.append(RECORD.pack(x1, y1, x2 - x1, y2 - y1, score, class_id))
        return [b"".join(parts)]

    def numpy():
        words = np.empty((boxes, 6), np.int32)
        words[:, :4] = np.rint(found.xyxy)
        words[:, 2:4] -= words[:, :2]
        words[:, 4], words[:, 5] = found.score.view(np.int32), found.class_id
        return [struct.pack("<I", boxes) + words.tobytes()]

    return {OURS: lambda: [bc.encode(found)], "struct loop": loop, "NumPy": numpy}


def with_extras(kind, count):
    rng, boxes = np.random.default_rng(0), bc.decode(frames_of([count], count), WIDTH, HEIGHT)
    name, shape = {
        "pose": ("keypoints", (17, 3)),
        "segmentation": ("masks", (160, 160)),
        "rotated": ("obb", (5,)),
    }[kind]
    return bc.encode(
        bc.Detections(*columns(boxes), **{name: rng.integers(0, 256, (count, *shape))}), capacity=50
    )


def numpy_extras(payload, kind):
    if kind == "rotated":
        rows = np.frombuffer(
            payload, np.float32, 8 * struct.unpack_from("<I", payload, 12)[0], 32
        ).reshape(-1, 8)
        planes = rows.T.copy()
        half = (planes[2:4] * abs(np.cos(planes[4])) + planes[3:1:-1] * abs(np.sin(planes[4]))) / 2
        hull = np.concatenate([planes[:2] - half, planes[:2] + half]).clip(0, LIMITS[:, None])
        return hull.T, planes[5], planes[6].view(np.int32), planes[:5].T
    xyxy, score, class_id = numpy_frame(payload)
    if kind == "segmentation":
        return (
            xyxy,
            score,
            class_id,
            np.frombuffer(payload, np.uint8, len(score) * 25600, 1204).copy(),
        )
    words = np.frombuffer(payload, np.uint32, len(score) * 51, 1204).reshape(-1, 17, 3)
    points = words.astype(np.float32)
    points[..., 2] = words[..., 2].view(np.float32)
    return xyxy, score, class_id, points


def all_arrays(found):
    return *columns(found), *(a for a in (found.keypoints, found.masks, found.obb) if a is not None)


@race("`decode`, 10 {kind} detections", ["NumPy"], kind=["pose", "segmentation", "rotated"])
def test_extras(_, kind):
    payload, named = with_extras(kind, 10), kind.replace("rotated", "bbox")
    return {
        OURS: lambda: all_arrays(bc.decode(payload, WIDTH, HEIGHT, kind=named)),
        "NumPy": lambda: numpy_extras(payload, kind),
    }


@race("`decode_batch`, 1,000 {kind} payloads", ["NumPy, frame by frame"], kind=["pose", "rotated"])
def test_batch_extras(_, kind):
    payloads, named = (
        [with_extras(kind, 1 + i % 20) for i in range(1000)],
        kind.replace("rotated", "bbox"),
    )
    return {
        OURS: lambda: all_arrays(bc.decode_batch(payloads, WIDTH, HEIGHT, kind=named)),
        "NumPy, frame by frame": lambda: list(
            map(np.concatenate, zip(*(numpy_extras(p, kind) for p in payloads)))
        ),
    }


@race("`geometry.convert`, {count:,} boxes", ["NumPy"], count=[10, 100_000])
def test_convert(_, count):
    boxes = np.random.default_rng(0).random((count, 4), np.float32)

    def numpy():
        half = boxes[:, 2:] / 2
        return [np.concatenate([boxes[:, :2] - half, boxes[:, :2] + half], axis=1)]

    return {OURS: lambda: [bc.geometry.convert(boxes, "cxcywh", "xyxy")], "NumPy": numpy}


def same_masks(ours, theirs):
    assert (ours != theirs).sum() < ours.sum() / 1000
    equal([ours.shape], [theirs.shape])


@race("`source_masks`, 20 masks at 1280x720", ["OpenCV"], same=same_masks)
def test_source_masks(_):
    import cv2

    rng = np.random.default_rng(0)
    masks = [cv2.resize(rng.integers(0, 256, (9, 9), np.uint8), (160, 160)) for _ in range(20)]
    boxes = bc.decode(frames_of([20], 20), WIDTH, HEIGHT)
    found = bc.Detections(*columns(boxes), masks=masks, size=(WIDTH, HEIGHT))

    def opencv():
        out = np.zeros((20, HEIGHT, WIDTH), bool)
        for mask, target, (x1, y1, x2, y2) in zip(masks, out, found.xyxy.astype(int)):
            full = cv2.resize(mask[34:126].astype(np.float32), None, fx=8, fy=8)[8:-8]
            target[y1:y2, x1:x2] = full[y1:y2, x1:x2] > 127.5
        return out

    cv2.setNumThreads(1)
    return {OURS: found.source_masks, "OpenCV": opencv}


def test_recording_memory(benchmark, tmp_path):
    path, block = tmp_path / "long.bbox", mixed_frames(8320).tobytes()
    with open(path, "wb") as file:
        file.writelines([block] * 100)
    code = f"for _ in bc.read_recording('{path}', 1280, 720, frame_size=2404): pass"
    measure_memory(benchmark, "`read_recording`, 2 GB, in a new process", code, limit=100)
    path.unlink()
