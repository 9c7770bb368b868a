"""C runs without the GIL, so other threads can share its callers and change its input."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode import planted
from tests.boxdecode.test_families import THING
from tests.wire.oracle import ROWS, boxes, payload


def test_threads_share_a_decoder():
    decoder = bc.BoxDecoder("yolov8-seg", planted.MODEL)
    plants = planted.v8_levels, planted.v8_exported
    frames = [plants[i % 2](THING._replace(cx=110 + i), "yolov8", "seg") for i in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda heads: vars(decoder(heads, 99, 99)), frames * 40))
    np.testing.assert_equal(results, [vars(decoder(heads, 99, 99)) for heads in frames] * 40)


def test_threads_never_see_each_others_boxes():
    def decodes_right(number):
        rows = [(number, 0, 9, 9, 0.5, number)] * 50
        return all(
            list(bc.decode(payload(rows), 64, 32)) == boxes(rows, 64, 32) for _ in range(500)
        )

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(decodes_right, range(4)))


def writable(data):
    return np.frombuffer(data, np.uint8).copy()


def write_and_count(values, folder):
    with bc.tfrecord.Writer(folder / "a") as writer:
        writer.write_batch(
            {"a": values.view(np.int64).reshape(-1, 500)}, {"a": bc.tfrecord.Fixed(np.int64, 500)}
        )
    return sum(1 for _ in bc.tfrecord.read_records(folder / "a"))


CROWD = np.random.default_rng(0).random((3000, 4), np.float32).cumsum(axis=1) * 99
DECODER = bc.BoxDecoder("yolov8", (256, 128), score_threshold=0, scores="logit")
JOBS = {
    "decode": (payload(ROWS * 400), lambda data, _: len(bc.decode(data, 9, 9))),
    "decode_batch": (
        payload(ROWS, 3) * 999,
        lambda data, _: len(bc.decode_batch(data, 9, 9, frame_size=76)),
    ),
    "packed": (
        payload(ROWS) * 999,
        lambda data, _: len(bc.decode_batch(data, 9, 9, frame_size="packed")),
    ),
    "nms": (
        CROWD.tobytes(),
        lambda data, _: len(bc.nms(data.view("f4").reshape(-1, 4), data.view("f4")[:3000], 0.9)),
    ),
    "heads": (
        np.random.default_rng(0).random((9, 672), np.float32).tobytes(),
        lambda data, _: len(DECODER(data.view("f4").reshape(9, 672), 9, 9)),
    ),
    "write_batch": (bytes(40000), write_and_count),
}


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_buffer_that_changes_gives_a_result_or_an_error(name, tmp_path):
    original, job = writable(JOBS[name][0]), JOBS[name][1]
    data, finished, expected = original.copy(), threading.Event(), job(original, tmp_path)

    def scribble():
        rng = np.random.default_rng(0)
        while not finished.is_set():
            data[:: rng.choice([1, 4, 76, 997])] = rng.choice([0, 1, 127, 255])
            data[:] = original

    with ThreadPoolExecutor(1) as pool:
        scribbling = pool.submit(scribble)
        try:
            for _ in range(150):
                with suppress(bc.FormatError):
                    assert job(data, tmp_path) <= len(data)
        finally:
            finished.set()
        scribbling.result()
    assert job(data, tmp_path) == expected
