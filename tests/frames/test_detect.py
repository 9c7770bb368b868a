import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import bbox_codec as bc
from tests.frames import videos
from tests.frames.models import write_onnx


@pytest.fixture(autouse=True)
def files(here):
    write_onnx("model.onnx")
    (here / "pictures").mkdir()
    for name, bgr in {"7.png": (0, 0, 204), "12.png": (204, 0, 0), "9.png": (0, 0, 0)}.items():
        cv2.imwrite(f"pictures/{name}", np.full((64, 128, 3), bgr, np.uint8))
    (here / "pictures/notes.txt").write_text("not a picture")
    videos.write(here / "reds.mp4", videos.reds(20), matrix=1)


def rows_in(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_picture(cli):
    (row,) = rows_in(
        cli("detect", "model.onnx", "pictures/7.png", "--format", "jsonl", "--draw", "a.png")
    )
    assert list(row.values()) == [0, 48, 24, 80, 40, pytest.approx(0.8), 0, "red"]
    drawn = cv2.imread("a.png")
    assert drawn[63, 0].tolist() == [0, 0, 204] != drawn[32, 48].tolist()


def test_a_folders_rows_name_their_pictures(cli, here):
    cli("detect", "model.onnx", "pictures", "-o", "a.csv", "--draw", "drawn")
    rows = csv.DictReader((here / "a.csv").read_text().splitlines())
    assert [(r["picture"], r["class_name"]) for r in rows] == [("12.png", "blue"), ("7.png", "red")]
    assert sorted(path.name for path in (here / "drawn").iterdir()) == ["12.png", "7.png", "9.png"]
    results = json.loads(cli("detect", "model.onnx", "pictures", "--format", "coco"))
    assert [(row["image_id"], row["category_id"]) for row in results] == [(12, 2), (7, 0)]
    (here / "pictures/9.png").rename("pictures/nine.png")
    cli("detect", "model.onnx", "pictures", "--format", "coco", fails="needs --image-ids")
    cli("detect", "model.onnx", "pictures", "-o", "a.bbox", fails="cannot name its picture")


def test_a_video_by_its_own_tags(cli, here):
    rows = rows_in(cli("detect", "model.onnx", "reds.mp4", "--format", "jsonl", "--draw", "a.mp4"))
    assert [row["frame"] for row in rows] == list(range(20))
    np.testing.assert_allclose(
        [row["score"] * 255 for row in rows], np.linspace(100, 240, 20), atol=4
    )
    times, drawn = zip(*videos.read(here / "a.mp4"))
    assert times == pytest.approx(np.arange(20) / 25)
    assert np.abs(drawn[-1][60, 4] - np.array([240, 0, 0])).max() < 12
    assert drawn[-1][38:42, 56:72, 1:].max() > 25  # the box's lower edge
    misread = rows_in(
        cli("detect", "model.onnx", "reds.mp4", "--format", "jsonl", "--yuv-matrix", "bt601")
    )
    assert misread[-1]["score"] < rows[-1]["score"] - 0.05


def test_a_recording_has_one_frame_size_and_counts_what_is_left_out(cli, here):
    cli("detect", "model.onnx", "reds.mp4", "-o", "a.bbox", "--top-k", 4, "--min-score", 0.66)
    (batch,) = bc.read_recording("a.bbox", frame_size=4 + 4 * 24)
    assert list(map(len, batch)) == [0] * 10 + [1] * 10
    done = subprocess.run(
        detect("reds.mp4", "-o", "a.bbox", "--capacity", "0"), capture_output=True
    )
    assert b"20 of the weakest boxes did not fit --capacity 0" in done.stderr


def detect(*arguments):
    return [Path(sys.executable).with_name("bbox-codec"), "detect", "model.onnx", *arguments]


def test_a_cut_video_keeps_the_frames_before_the_cut(cli, here):
    data = (here / "reds.mp4").read_bytes()
    (here / "cut.mp4").write_bytes(data[: len(data) * 2 // 3])
    (here / "a.json").write_text("older")
    outputs = "-o", "a.json", "--draw", "a.mp4"
    cli(
        "detect", "model.onnx", "cut.mp4", *outputs, fails="are in partial-a.json and partial-a.mp4"
    )
    assert (here / "a.json").read_text() == "older"
    count = len(json.loads((here / "partial-a.json").read_text()))
    assert 5 < count == len(videos.read(here / "partial-a.mp4")) < 20


def test_ctrl_c_keeps_the_whole_frames_so_far(here):
    videos.write(here / "long.mp4", videos.reds(1500, (32, 32)))
    command = detect("long.mp4", "--format", "jsonl", "--draw", "a.mp4")
    # The rows pass a pipe's capacity, so it cannot finish before they are read.
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        rows = rows_in(first + process.stdout.read())
    assert process.returncode == 128 + signal.SIGINT
    assert 0 < len(rows) == len(videos.read(here / "a.mp4")) < 1500


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["reds.mp4", "--draw", "reds.mp4"], "also an input"),
        (["reds.mp4", "-o", "model.onnx"], "also an input"),
        (["pictures", "--draw", "pictures"], "also an input"),
        (["pictures", "-o", "pictures/9.png"], "also an input"),
        (["reds.mp4", "--draw", "a.mp4", "-o", "a.mp4"], "the same file"),
        (["reds.mp4", "--draw", "a.png", "-o", "a.csv"], "ends in .mp4"),
        (["pictures", "--draw", "a.png"], "a folder for --draw"),
        (["reds.mp4", "--type", "yolox", "--draw", "a.mp4"], "model.onnx: "),
        (["reds.mp4", "--model-size", "32x32"], "but --model-size is 32x32"),
        (["missing.mp4"], "missing.mp4: No such file"),
        (["."], "found none"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(cli, here, arguments, message):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in here.rglob("*")}

    before = contents()
    assert cli("detect", "model.onnx", *arguments, fails=message) == ""
    assert contents() == before


def test_help_imports_no_numpy():
    code = "import sys; from bbox_codec.cli import commands\n"
    code += (
        "commands(['detect', '--help'], standalone_mode=False); assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_swapped_arguments_are_pointed_out(cli):
    cli("detect", "reds.mp4", "model.onnx", fails="model comes first")
