import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc
from tests.yolo.files import ROW, make, pairs, picture


def tree(root):
    return {
        str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()
    }


def records(path, *examples):
    with bc.tfrecord.Writer(path) as writer:
        for example in examples:
            writer.write_example({"image/encoded": picture()} | example)
    return path


@pytest.mark.parametrize(
    ("shape", "dtype"), [((7, 4, 5), "u1"), ((900, 32, 32, 3), "u1"), ((2, 3, 3), "f8")]
)
@pytest.mark.parametrize(("name", "shards"), [("a.tfrecord", None), ("a.gz", 3)])
def test_idx_both_ways(tmp_path, shape, dtype, name, shards):
    rng = np.random.default_rng(0)
    bc.idx.write(tmp_path / "t-images.idx3-ubyte", rng.integers(0, 256, shape).astype(dtype))
    bc.idx.write(tmp_path / "t-labels.idx1-ubyte", labels := rng.integers(0, 10, shape[0]))
    assert bc.convert(
        tmp_path / "t-images.idx3-ubyte", tmp_path / "out" / name, "tfrecord", shards=shards
    ) == {"images": shape[0]}
    assert len(os.listdir(tmp_path / "out")) == (shards or 1)
    first = next(bc.tfrecord.read_examples(tmp_path / "out/*"))
    assert [first[key][0] for key in ("height", "width", "label")] == [*shape[1:3], labels[0]]
    bc.convert(tmp_path / "out" / name, tmp_path / "back", "idx")
    assert [data for _, data in sorted(tree(tmp_path / "back").items())] == [
        path.read_bytes() for path in sorted(tmp_path.glob("t-*"))
    ]


def test_a_bad_checksum_at_the_end_leaves_nothing(tmp_path):
    bc.idx.write(path := tmp_path / "images.gz", np.ones((2, 3, 3), np.uint8))
    bc.idx.write(tmp_path / "labels", [1, 2])
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(bc.FormatError, match="cut short"):
        bc.convert(path, tmp_path / "new/out", "tfrecord", shards=2)
    assert sorted(os.listdir(tmp_path)) == ["images.gz", "labels"]


def test_yolo_both_ways(tmp_path):
    config = "train: train/images\nval: valid/images\nnames: {0: 'no', 2: café, 5: unused}"
    files = pairs("train/{}/a", "valid/{}/a") | {
        "train/images/b.jpg": picture(".jpg"),
        "data.yaml": config,
    }
    make(tmp_path / "set", files | {"train/labels/a.txt": f"{ROW}\n2 .1 .1 .2 .2"})
    bc.convert(tmp_path / "set", tmp_path / "a.record", "tfrecord", shards=2)
    first = next(bc.tfrecord.read_examples(tmp_path / "a.record-*"))
    assert first["image/object/class/label"].tolist() == [1, 3]
    assert first["image/object/class/text"] == [b"no", "café".encode()]
    assert (first["image/width"][0], first["image/format"]) == (200, [b"png"])
    np.testing.assert_allclose(first["image/object/bbox/ymax"], [0.7, 0.2])

    bc.convert(tmp_path / "a.record", tmp_path / "back", "yolo")
    for split in "train", "val":
        before, after = (bc.yolo.Dataset(tmp_path / name, split) for name in ("set", "back"))
        assert after.names == before.names
        for i, (old, new) in enumerate(zip(before.image_paths, after.image_paths, strict=True)):
            assert (new.name, new.read_bytes()) == (old.name, old.read_bytes())
            np.testing.assert_allclose(after.labels(i), before.labels(i), atol=1e-6)


name_parts = st.sampled_from(
    ["..", ".", "/", "\\", "a", "A", ".png", ".txt", "images", "C:", "\0", " ", "é" * 200, "-2"]
)


@given(st.lists(st.lists(name_parts, max_size=6).map("".join), min_size=1, max_size=4))
def test_no_file_name_leads_outside_or_loses_a_picture(tmp_path_factory, names):
    root = tmp_path_factory.mktemp("names")
    bc.convert(
        records(root / "r", *({"image/filename": name} for name in names)),
        root / "deep/out",
        "yolo",
    )
    assert all(path == "r" or path.startswith("deep/out/") for path in tree(root))
    assert len(bc.yolo.Dataset(root / "deep/out")) == len(names)


BOX = {
    f"image/object/bbox/{name}": [value]
    for name, value in {"xmin": 0.1, "ymin": 0.1, "xmax": 0.5, "ymax": 0.5}.items()
} | {
    "image/object/class/label": [1],
    "image/object/class/text": ["a"],
}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image/object/class/label": [0]}, "count from 1"),
        ({"image/object/class/text": ["b"]}, "two names"),
        ({"image/object/bbox/xmax": [300.0]}, "0..1"),
        ({"image/object/bbox/xmax": [0.5, 0.6]}, "as many"),
        ({"image/encoded": b"<html>"}, "picture"),
        ({"image/encoded": None}, "image/encoded"),
    ],
)
def test_bad_records_leave_nothing(tmp_path, change, cause):
    with pytest.raises(bc.FormatError, match=f"r: record 1: .*{cause}"):
        bc.convert(records(tmp_path / "r", BOX, BOX | change), tmp_path / "out", "yolo")
    assert os.listdir(tmp_path) == ["r"]


def test_force_replaces_only_its_own_output(tmp_path):
    source, out = (
        records(tmp_path / "r", BOX),
        make(tmp_path / "out", {"images/old.png": "old", "notes.txt": "mine"}),
    )
    with pytest.raises(FileExistsError, match="--force"):
        bc.convert(source, out, "yolo")
    bc.convert(source, out, "yolo", force=True)
    assert sorted(tree(out)) == ["data.yaml", "images/000000.png", "labels/000000.txt", "notes.txt"]
    bc.convert(out, tmp_path / "s", "tfrecord", shards=3)
    with pytest.raises(FileExistsError):
        bc.convert(out, tmp_path / "s", "tfrecord")
    bc.convert(out, tmp_path / "s", "tfrecord", force=True)
    assert sorted(os.listdir(tmp_path)) == ["out", "r", "s"]
    with pytest.raises(ValueError, match="holds the source"):
        bc.convert(source.rename(out / "images/r"), out, "yolo", force=True)
