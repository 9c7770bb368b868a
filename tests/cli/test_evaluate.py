import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.frames import models
from tests.yolo.files import make, picture

GUIDE = Path(__file__).parents[2] / "docs/guides/check-accuracy.md"
BOX = "0.5 0.5 0.25 0.25"  # of the model's 64 x 32 input, it is 32, 16, 16, 8


@pytest.fixture(autouse=True)
def files(tmp_path):
    """The model sees green weakly under red, and a second red box at an IoU of 0.6."""
    head = models.table()
    head[0, 4:6, 0] = 0.9, 0.01
    head[0, :5, 1] = 36, 16, 16, 8, 0.5
    models.write_onnx(tmp_path / "model.onnx", heads={"output0": head})
    labels = f"1 {BOX}\n1 0.5625 0.5 0.25 0.25\n0 {BOX}"
    content = {"pets/data.yaml": "train: train\nval: val\nnames: [green, red]"}
    for split in "train", "val":
        content[f"pets/{split}/images/a.png"] = picture(size=(128, 64))
        content[f"pets/{split}/labels/a.txt"] = labels
    make(tmp_path, content)


def recalls(cli, *options, model="model.onnx"):
    by_class = json.loads(cli("evaluate", model, "pets", "--json", *options))["boxes"]["by_class"]
    return [by_class[name]["recall"] for name in ("red", "green")]


def test_it_prints_a_table_and_names_the_split(cli):
    text = cli("evaluate", "model.onnx", "pets")
    assert re.search(r"(?m)^boxes +3 +100.0 +100.0", text)
    assert "note: scored val, of the splits train, val" in text


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], [1, 1]),
        (["--min-score", 0.25], [1, 0]),
        (["--single-label"], [1, 0]),
        (["--iou-threshold", 0.45], [0.5, 1]),
    ],
)
def test_validation_settings_are_only_defaults(cli, options, expected):
    assert recalls(cli, *options) == expected


def test_a_model_without_nms_is_given_none(cli, tmp_path):
    rows = np.zeros((1, 300, 6), np.float32)
    rows[0, :2] = [25, 12, 41, 20, 0.9, 0], [24, 12, 40, 20, 0.8, 0]  # at an IoU of 0.88
    models.write_onnx(tmp_path / "rows.onnx", heads={"output0": rows})
    red, _ = recalls(cli, "--type", "yolov10", model="rows.onnx")
    suppressed, _ = recalls(cli, "--type", "yolov10", "--iou-threshold", 0.7, model="rows.onnx")
    assert red > suppressed


def test_notes_and_errors_name_flags(cli, tmp_path):
    assert "--score-threshold 0.001" in cli("evaluate", "model.onnx", "pets", "--min-score", 0.25)
    (tmp_path / "names.txt").write_text("a\nb\nc\n")
    cli("evaluate", "model.onnx", "pets", "--labels", "names.txt", fails="--labels, or --match-by")
    cli("evaluate", "model.onnx", "pets", "--split", "test", fails="no split 'test'")
    cli("evaluate", "model.onnx", "pets", "--single-label", "--multi-label", fails="not both")


def test_it_has_the_model_options_of_detect(cli):
    flags = set(re.findall(r"--[a-z-]+", cli("evaluate", "--help")))
    assert {"--type", "--mean", "--threads", "--provider", "--resize"} <= flags
    assert not {"--draw", "--format", "--yuv-range"} & flags


def test_the_guides_commands_run(cli, tmp_path):
    for name in "model.onnx", "model-int8.onnx":
        models.write_onnx(tmp_path / name)
    commands = re.findall(r"(?m)^bbox-codec (.*)", GUIDE.read_text())
    assert commands
    for command in commands:
        assert "mAP50-95" in cli(*command.split())
