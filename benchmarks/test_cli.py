import compileall
import io
import json
import sys

import numpy as np

import bbox_codec as bc
from benchmarks.race import COMMAND, OURS, measure_memory, race, run
from benchmarks.test_payloads import frames_of
from tests.yolo.files import make, pairs

IMPORT_NUMPY = "`import numpy`"
SCRIPT = """
import csv, json, struct, sys
names, frame = ["frame", "x1", "y1", "x2", "y2", "score", "class_id"], 0
write = sys.stdout.write
write_csv = sys.argv[2] == "csv" and csv.writer(sys.stdout).writerow
write_csv and write_csv(names)
with open(sys.argv[1], "rb") as file:
    while data := file.read(2404):
        end = 4 + 24 * int.from_bytes(data[:4], "little")
        for x, y, w, h, score, class_id in struct.iter_unpack("<iiiifi", data[4:end]):
            x1, y1 = min(max(x, 0), 1280), min(max(y, 0), 720)
            row = frame, x1, y1, min(max(x + w, 0), 1280), min(max(y + h, 0), 720), score, class_id
            write_csv(row) if write_csv else write(json.dumps(dict(zip(names, row))) + "\\n")
        frame += 1
"""


@race("`bbox-codec {job}`", [], floor=IMPORT_NUMPY, rounds=30, job=["--help", "decode"])
def test_start(folder, job):
    compileall.compile_dir(bc.__path__[0], quiet=1)  # as pip does when it installs
    frames_of([10], 100).tofile(folder / "frame")
    arguments = [job] if job == "--help" else [job, folder / "frame", "--size", "640x640"]
    return {OURS: run(COMMAND, *arguments), IMPORT_NUMPY: run(sys.executable, "-c", "import numpy")}


def same_rows(*outputs):
    def table(text):
        if text.startswith(b"frame"):
            return np.loadtxt(io.BytesIO(text), np.float32, delimiter=",", skiprows=1)
        return np.float32([list(json.loads(line).values()) for line in text.splitlines()])

    np.testing.assert_array_equal(*map(table, outputs))


@race(
    "`bbox-codec decode`, a million boxes to {format}",
    ["struct script"],
    same=same_rows,
    rounds=3,
    format=["jsonl", "csv"],
)
def test_million_boxes(folder, format):
    frames_of([100] * 10_000, 100).tofile(path := folder / "camera.bbox")
    options = "--size", "1280x720", "--frame-size", "2404", "--format", format
    return {
        OURS: run(COMMAND, "decode", path, *options),
        "struct script": run(sys.executable, "-c", SCRIPT, path, format),
    }


COMMANDS = {
    "postprocess": "postprocess heads.npy --type yolov8 --size 1280x720",
    "draw": "draw frame set/images/0.png -o out.png",
    "show, 12 pictures": "show set -o out.png",
    "inspect, 1,000 pictures": "inspect set",
    "inspect, 60,000 records": "inspect records",
    "convert, 60,000 images": "convert images out --to tfrecord --force",
    "convert, 1,000 pictures": "convert set out --to tfrecord --force",
}


@race("`bbox-codec` {job}", [], floor=IMPORT_NUMPY, rounds=3, job=list(COMMANDS))
def test_other_commands(folder, job):
    np.save(folder / "heads.npy", np.zeros((1, 84, 8400), np.float32))
    frames_of([10], 10).tofile(folder / "frame")
    make(folder / "set", pairs(*(f"{{}}/{i}" for i in range(1000))))
    bc.idx.write(folder / "images", np.ones((60000, 28, 28), np.uint8))
    bc.idx.write(folder / "labels", np.arange(60000) % 10)
    bc.convert(folder / "images", folder / "records", "tfrecord")
    return {
        OURS: run(COMMAND, *COMMANDS[job].split(), cwd=folder),
        IMPORT_NUMPY: run(sys.executable, "-c", "import numpy"),
    }


def test_text_memory(benchmark, tmp_path):
    (path := tmp_path / "camera.bbox").write_bytes(frames_of([100] * 1000, 100).tobytes() * 100)
    code = f"bc.export.write(bc.read_recording('{path}', frame_size=2404), '/dev/null')"
    measure_memory(benchmark, "Ten million boxes to jsonl, in a new process", code, limit=100)
