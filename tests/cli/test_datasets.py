import gzip
import json
import os

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode.test_archive import GOOD
from tests.wire.oracle import ROWS, payload
from tests.yolo.files import make, pairs, picture


@pytest.fixture(autouse=True)
def files(tmp_path):
    bc.idx.write(tmp_path / "images", np.arange(3 * 64, dtype=np.uint8).reshape(3, 8, 8))
    bc.idx.write(tmp_path / "labels", [4, 4, 7])
    bc.idx.write(tmp_path / "unlabelled", np.zeros((1, 2, 2), np.uint8))
    bc.convert(tmp_path / "images", tmp_path / "digits", "tfrecord")
    make(tmp_path / "set", pairs("{}/a", "{}/b") | {"classes.txt": "c\x1bt"})
    make(
        tmp_path, {"model": gzip.compress(GOOD), "frame": payload(ROWS, 5), "none": payload([], 5)}
    )


@pytest.mark.parametrize(
    ("path", "facts"),
    [
        ("labels", {"format": "idx", "shape": [3], "counts": {"4": 2, "7": 1}}),
        ("digits", {"format": "tfrecord", "records": 3}),
        ("set", {"format": "yolo", "pictures": 2, "classes": {"0 c\x1bt": 2}}),
        ("model", {"format": "archive", "decode_type": "yolov8", "compression": "gzip"}),
        ("frame", {"format": "payload", "boxes": 2, "max score": 0.5}),
        ("none", {"format": "payload", "frames": 1, "boxes": 0}),
    ],
)
def test_inspect(cli, tmp_path, path, facts):
    assert json.loads(cli("inspect", path, "--json")).items() >= (facts | {"ok": True}).items()
    text = cli("inspect", path)
    assert text.split()[:2] == ["format", facts["format"]] and "\x1b" not in text
    damaged = tmp_path / ("set/images/b.png" if path == "set" else path)
    damaged.write_bytes(
        damaged.read_bytes()[: {"frame": 30, "none": 3}.get(path, -1)][
            : 150 if path == "set" else None
        ]
    )
    summary = json.loads(cli("inspect", path, "--json", fails=damaged.name))
    assert not summary["ok"] and len(summary["damage"]) == 1


def test_inspect_counts_features_and_frames(tmp_path):
    with bc.tfrecord.Writer(tmp_path / "a") as writer:
        writer.write_example({"a": [1, 2]})
        writer.write_example({"a": None})
        writer.write(b"\xff")
    summary = bc.inspect(tmp_path / "a")
    assert summary["features"] == {
        "a": {"kinds": ["int64", "none"], "records": 2, "min length": 0, "max length": 2}
    }
    assert summary["not Examples"] == 1
    (tmp_path / "b").write_bytes(payload(ROWS) * 3)
    assert bc.inspect(tmp_path / "b", frame_size="packed")["classes"] == {"1": 3, "2": 3}


def test_show_and_convert(cli, tmp_path):
    cli("convert", "set", "objects", "--to", "tfrecord")
    cli("convert", "images", "labels", "again", "--to", "tfrecord")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "digits").read_bytes()
    for first, second in ("images", "digits"), ("set", "objects"):
        cli("show", first, "-o", "sheet.png")
        sheets = (
            bc.drawing.read(tmp_path / "sheet.png"),
            bc.drawing.contact_sheet(tmp_path / second),
        )
        np.testing.assert_array_equal(*(sheet[40:] for sheet in sheets))  # all but the title
    cli("show", "set", "--augment", "--count", "1", "-o", "sheet.png")
    assert bc.drawing.read(tmp_path / "sheet.png").shape == (452, 404, 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("convert set digits --to tfrecord", "--force"),
        ("convert set out --to idx", "cannot convert"),
        ("convert digits out --to yolo", "no boxes"),
        ("convert unlabelled out --to tfrecord", "--labels"),
        ("convert set out --to tfrecord --shards 0", "shards"),
        ("show labels -o out.png", "expected images"),
        ("show frame -o out.png", "payload"),
        ("show images -o out.txt", ".png"),
        ("show images --start 3 -o out.png", "number 3"),
        ("inspect gone", "gone"),
        ("draw frame cut.png -o out.png", "cut.png"),
    ],
)
def test_errors_leave_nothing(cli, tmp_path, arguments, cause):
    before = os.listdir(make(tmp_path, {"cut.png": picture()[:150]}))
    cli(*arguments.split(), fails=cause)
    assert os.listdir(tmp_path) == before


@pytest.mark.parametrize("name", ["recorded.bbox", "idx5.bbox", "a.tfrecord", "a.data", "a.tar"])
def test_content_outranks_the_name(tmp_path, name):
    for source, format in ("frame", "payload"), ("digits", "tfrecord"), ("labels", "idx"):
        (tmp_path / name).write_bytes((tmp_path / source).read_bytes())
        assert bc.inspect(tmp_path / name)["format"] == format


def test_only_a_tfrecord_may_be_empty(tmp_path):
    make(tmp_path, {"a.bbox": "", "a.tfrecord": "", "zeros.tfrecord": bytes(99)})
    assert bc.inspect(tmp_path / "a.tfrecord")["records"] == 0
    with pytest.raises(bc.FormatError, match="a.bbox: the file is empty"):
        bc.inspect(tmp_path / "a.bbox")
    with pytest.raises(bc.FormatError, match="checksum"):
        bc.inspect(tmp_path / "zeros.tfrecord")
