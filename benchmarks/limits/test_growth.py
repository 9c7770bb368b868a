"""How fast hostile input is refused, and how time and memory grow with valid input."""

import gzip
import tempfile
import tracemalloc

import numpy as np
import pytest

import bbox_codec as bc
from bbox_codec.tfrecord import Fixed, Writer
from benchmarks.datasets.inputs import coco_set
from benchmarks.payloads.inputs import mixed_frames
from benchmarks.race import OURS, Race
from benchmarks.report import Result
from tests.test_limits import CASES, refusal
from tests.yolo.files import ROW, make, pairs


def test_refusals(benchmark, tmp_path_factory):
    def slowest():
        return max((refusal(name, tmp_path_factory.mktemp("case"))[1], name) for name in CASES)

    title = f"The slowest of {len(CASES)} refusals under a 2 GiB cap"
    seconds, name = benchmark.pedantic(slowest, rounds=1)
    Result(title, seconds, note=name).record(benchmark)
    assert seconds < 1


def batch(_, scale):
    frames = mixed_frames(np.random.default_rng(0), 3000 * scale)
    return lambda: bc.decode_batch(frames, 1280, 720)


def nms(_, scale):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 3000 * scale**0.5, (30000 * scale, 2))
    boxes = np.float32(np.hstack([corners, corners + rng.uniform(20, 80, corners.shape)]))
    score = rng.random(len(boxes), np.float32)
    return lambda: bc.nms(boxes, score, 0.5)


def heads(_, scale):
    head = np.random.default_rng(0).random((1, 84, 8400 * scale), np.float32)
    head[0, :4] *= 600
    decoder = bc.BoxDecoder("yolov8", (640 * scale, 640), score_threshold=0)
    return lambda: decoder(head, 1280, 720)


def idx(folder, scale):
    bc.idx.write(
        folder / "a.gz", np.random.default_rng(0).integers(0, 9, (60000 * scale, 784), np.uint8)
    )
    return lambda: bc.idx.read(folder / "a.gz")


def records(folder, scale):
    schema = {"label": Fixed(np.int64)}
    with Writer(folder / "a") as writer:
        writer.write_batch({"label": np.arange(60000 * scale)}, schema)
    return lambda: sum(map(len, bc.tfrecord.read_batches(folder / "a", schema)))


def gzip_members(_, scale):
    data = gzip.compress(mixed_frames(np.random.default_rng(0), 1).tobytes()) * 2000 * scale
    return lambda: bc.count_frames(data, frame_size=2404)


def dataset(folder, scale):
    make(folder, pairs(*(f"{{}}/{i}" for i in range(2000 * scale))))
    return lambda: bc.yolo.Dataset(folder)


def coco(folder, scale):
    path = coco_set(folder, 2000 * scale)
    return lambda: bc.read_dataset(path)


def coco_to_yolo(folder, scale):
    path = coco_set(folder / "coco", 1000 * scale)
    return lambda: bc.convert(path, tempfile.mkdtemp(dir=folder), "yolo")


def label_file(folder, scale):
    make(folder, {"a": "".join(f"{i}{ROW[1:]}\n" for i in range(5000 * scale))})
    return lambda: bc.yolo.read_labels(folder / "a")


GROWING = {
    "Opening COCO with 2,000 pictures": coco,
    "COCO to YOLO, 1,000 pictures": coco_to_yolo,
    "`decode_batch` of 3,000 frames": batch,
    "`nms` of 30,000 scattered boxes": nms,
    "8,400 cells at threshold 0": heads,
    "gzip IDX of 60,000 images": idx,
    "`read_batches` of 60,000 records": records,
    "2,000 gzip members": gzip_members,
    "opening 2,000 pictures": dataset,
    "5,000 label rows": label_file,
}


def peak_bytes(job) -> int:
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("name", GROWING)
def test_growth(benchmark, tmp_path_factory, name):
    usual, tenfold = (GROWING[name](tmp_path_factory.mktemp("case"), scale) for scale in (1, 10))
    contest = Race([None], lambda _: tenfold(), floor=("usual", lambda _: usual()))
    medians = contest.play(benchmark)
    time = medians[OURS] / medians["usual"]
    memory = peak_bytes(tenfold) / peak_bytes(usual)
    note = f"{time:.1f}x the time, {memory:.1f}x the memory"
    Result(f"Ten times {name}", medians[OURS], note=note).record(benchmark)
    assert memory < 11
