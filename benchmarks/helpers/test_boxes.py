"""The smaller functions on boxes and results, beside the line or two that a user would write."""

import cv2
import numpy as np
import supervision as sv

import bbox_codec as bc
from benchmarks.parts import REST
from benchmarks.payloads.inputs import mixed_frames, payload_of
from benchmarks.race import Race, pool, race

WIDTH, HEIGHT = 1280, 720
SIDES = np.float32([WIDTH, HEIGHT, WIDTH, HEIGHT])
ZERO = np.array(0, np.float32)
PLACEMENT = bc.Placement.fit((WIDTH, HEIGHT), (640, 640))
GAIN, PAD = np.tile(np.float32(PLACEMENT), 2)
MATRIX = np.array([[0.9, 0.1, 5], [-0.1, 0.9, 7], [1e-5, 0, 1]])
HALF_CORNERS = np.float32([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
COPYING = (
    ".geometry._boxes._copy_beside_sides .geometry._placement._copy_beside_operands "
    ".geometry.planes.of_boxes"
)


def hull(obb):
    planes = obb.T.copy()
    sides = planes[2:4]
    half = (abs(sides * np.cos(planes[4])) + abs(sides[::-1] * np.sin(planes[4]))) / 2
    return np.concatenate([planes[:2] - half, planes[:2] + half]).T


def corners(obb):
    cx, cy, w, h, angle = obb.T.copy()
    along, across = HALF_CORNERS[:, :1] * w, HALF_CORNERS[:, 1:] * h
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([cx + along * cos - across * sin, cy + along * sin + across * cos]).T


def warp(xyxy):
    points = xyxy.T[[0, 2, 2, 0, 1, 1, 3, 3]].reshape(2, -1)
    x, y, depth = (MATRIX[:, :2] @ points + MATRIX[:, 2:]).reshape(3, 4, -1)
    x, y = x / depth, y / depth
    return np.stack([x.min(0), y.min(0), x.max(0), y.max(0)]).T


# For each function: the columns of its input, our call, and NumPy's.
GEOMETRY = {
    "normalize": (4, lambda b: bc.geometry.normalize(b, WIDTH, HEIGHT), lambda b: b / SIDES),
    "denormalize": (4, lambda b: bc.geometry.denormalize(b, WIDTH, HEIGHT), lambda b: b * SIDES),
    "clamp": (
        4,
        lambda b: bc.geometry.clamp(b, WIDTH, HEIGHT),
        lambda b: np.minimum(np.maximum(b, ZERO), SIDES),
    ),
    "Placement.to_source": (4, PLACEMENT.to_source, lambda b: (b - PAD) / GAIN),
    "Placement.to_model": (4, PLACEMENT.to_model, lambda b: b * GAIN + PAD),
    "warp": (4, lambda b: bc.geometry.warp(b, MATRIX), warp),
    "obb_hull": (5, bc.geometry.obb_hull, hull),
    "obb_corners": (5, bc.geometry.obb_corners, corners),
}


@race("`geometry.{name}`, up to {most:,} boxes", name=list(GEOMETRY), most=[300, 200_000])
def test_geometry(name, most):
    columns, ours, numpy = GEOMETRY[name]

    def make(rng):
        return np.float32(rng.uniform(-50, 1400, (rng.integers(2, most), columns)))

    rounding = {"result": 1e-3 if name == "warp" else 1e-6}  # we round the warp to float32
    parts = {"a checked copy": COPYING, "the arithmetic": REST}
    return Race(pool(make, 8e-6 * most), ours, {"NumPy": numpy}, parts=parts, tolerance=rounding)


def decoded(most):
    return pool(lambda rng: bc.decode(payload_of(rng, 1, most), WIDTH, HEIGHT), 24e-6 * most)


@race("`to_supervision`, up to {most:,} boxes", most=[30, 3000])
def test_to_supervision(most):
    def by_hand(found):
        return sv.Detections(
            found.xyxy.copy(), None, found.score.copy(), found.class_id.astype(int)
        )

    def read(theirs):
        return {"xyxy": theirs.xyxy, "score": theirs.confidence, "class_id": theirs.class_id}

    return Race(
        decoded(most),
        bc.Detections.to_supervision,
        {"NumPy": by_hand},
        parts={"supervision's own checks": "supervision.Detections.__init__"},
        read=read,
    )


@race("`from_supervision`, up to {most:,} boxes", most=[30, 3000])
def test_from_supervision(most):
    def by_hand(theirs):
        class_id = theirs.class_id.astype(np.int32)
        return {"xyxy": theirs.xyxy.copy(), "score": theirs.confidence.copy(), "class_id": class_id}

    inputs = [found.to_supervision() for found in decoded(most)]
    return Race(
        inputs,
        bc.Detections.from_supervision,
        {"NumPy": by_hand},
        parts={"checked copies": ".detections._frame.checked_copy"},
    )


def batches(frames):
    def make(rng):
        return bc.decode_batch(mixed_frames(rng, frames), WIDTH, HEIGHT)

    return pool(make, 0.002 * frames)


@race("`DetectionBatch.join`, {frames:,} frames", frames=[16, 3000])
def test_joining(frames):
    def by_hand(many):
        return {
            "xyxy": np.concatenate([found.xyxy for found in many]),
            "score": np.concatenate([found.score for found in many]),
            "class_id": np.concatenate([found.class_id for found in many]),
            "offsets": np.cumsum([0, *[len(found.score) for found in many]]),
        }

    inputs = [[found.drop_empty() for found in batch] for batch in batches(frames)]
    return Race(
        inputs,
        bc.DetectionBatch.join,
        {"NumPy": by_hand},
        parts={"copying rows": "numpy.concatenate", "comparing the frames' fields": REST},
    )


@race("`for found in batch`, {frames:,} frames", frames=[16, 3000])
def test_frames_of_a_batch(frames):
    def by_hand(batch):
        edges = batch.offsets.tolist()
        xyxy, score, class_id = batch.xyxy, batch.score, batch.class_id
        for rows in map(slice, edges, edges[1:]):
            yield {"xyxy": xyxy[rows], "score": score[rows], "class_id": class_id[rows]}

    def read(many):
        many = [found if isinstance(found, dict) else vars(found) for found in many]
        names = "xyxy", "score", "class_id"
        return {name: np.concatenate([found[name] for found in many]) for name in names}

    return Race(
        batches(frames),
        iter,
        {"NumPy": by_hand},
        parts={
            "making each `Detections`": ".detections._batch.adopt",
            "the peer's own slices": REST,
        },
        read=read,
        stream=True,
    )


@race("`unpack`, up to {most:,} boxes", most=[30, 3000])
def test_unpack(most):
    record = bc.unpack(bytes(4)).dtype

    def by_hand(payload):
        return np.frombuffer(payload, record, int.from_bytes(payload[:4], "little"), 4)

    inputs = pool(lambda rng: payload_of(rng, 1, most), 24e-6 * most)
    return Race(
        inputs,
        bc.unpack,
        {"NumPy": by_hand},
        parts={"checks": "._native.wire.count_boxes .wire._slots.refuse_non_finite"},
        read=lambda rows: {"words": rows.view("i4")},
    )


@race("`Annotations.masks`, 1 to 15 outlines at {side}", side=[160, 1280])
def test_masks(side):
    def make(rng):
        count = rng.integers(1, 16)
        angles = np.sort(rng.uniform(0, 2 * np.pi, (count, 24)))
        rays = np.stack([np.cos(angles), np.sin(angles)], 2) * rng.uniform(0.1, 0.2, (count, 24, 1))
        rings = (rng.uniform(0.2, 0.8, (count, 1, 2)) + rays) * side
        xyxy = np.hstack([rings.min(axis=1), rings.max(axis=1)])
        objects = bc.Annotations(xyxy, np.zeros(count), (side, side), polygons=rings[:, None])
        return objects, rings

    def with_opencv(item):
        rings = np.rint(item[1] - 0.5).astype(np.int32)
        masks = np.zeros((len(rings), side, side), np.uint8)
        for mask, ring in zip(masks, rings):
            cv2.fillPoly(mask, [ring], 1)
        return masks

    return Race(
        pool(make, max(8e-6 * side * side, 0.25)),
        lambda item: item[0].masks(),
        {"OpenCV": with_opencv},
        parts={"zeroing the result": "numpy.zeros", "filling it": REST},
        read=lambda masks: {"cover": masks.mean(axis=(1, 2))},
        tolerance={"cover": 2 / side},  # OpenCV paints every pixel that the edge touches
    )
