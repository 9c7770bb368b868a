import io
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import bbox_codec as bc
from tests.yolo.files import ROW, make, pairs, picture


def tree(root):
    return {
        str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()
    }


def records(path, *examples):
    with bc.tfrecord.Writer(path) as writer:
        for example in examples:
            encoded = {} if "image_raw" in example else {"image/encoded": picture()}
            writer.write_example(encoded | example)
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
    ) == {"images": shape[0], "dropped": {}, "problems": []}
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
        assert after.names == {1: "1", 3: "3", 4: "4"} | before.names  # Ultralytics refuses gaps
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
        ({"image/object/class/label": [-1]}, "from 0 to"),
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
    source = records(tmp_path / "r", BOX)
    out = make(tmp_path / "out", {"images/train/000000.png": "old", "notes.txt": "mine"})
    with pytest.raises(FileExistsError, match="force"):
        bc.convert(source, out, "yolo")
    bc.convert(source, out, "yolo", force=True)
    assert sorted(tree(out)) == [
        "data.yaml",
        "images/train/000000.png",
        "labels/train/000000.txt",
        "notes.txt",
    ]
    assert tree(out)["images/train/000000.png"] == picture()


def test_older_shards_go_with_force(tmp_path):
    source = make(tmp_path / "set", pairs("a"))
    bc.convert(source, tmp_path / "s", "tfrecord", shards=3)
    with pytest.raises(FileExistsError):
        bc.convert(source, tmp_path / "s", "tfrecord")
    bc.convert(source, tmp_path / "s", "tfrecord", force=True)
    assert sorted(os.listdir(tmp_path)) == ["s", "s_label_map.pbtxt", "set"]


CONFIG = "# mine\ntrain: images/train\nval: images/val\nnames: [a, b]\n"


def test_a_split_joins_a_data_set_whose_config_reaches_it(tmp_path):
    out = make(tmp_path / "out", pairs("{}/train/t", "{}/val/v") | {"data.yaml": CONFIG})
    before = tree(out)
    source = records(tmp_path / "r", BOX | {"image/filename": "val/new.png"})
    with pytest.raises(FileExistsError, match="force"):
        bc.convert(source, out, "yolo")
    bc.convert(source, out, "yolo", force=True)
    assert tree(out).items() > before.items()
    assert [len(bc.yolo.Dataset(out, split)) for split in ("train", "val")] == [1, 2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image/filename": "test/new.png"}, "would not lead"),
        ({"image/filename": "val/v.jpg"}, "labels of a new picture"),
        ({"image/filename": "val/new.png", "image/object/class/text": ["z"]}, "class 0"),
    ],
)
def test_force_never_spoils_the_rest_of_a_data_set(tmp_path, change, cause):
    out = make(tmp_path / "out", pairs("{}/train/t", "{}/val/v") | {"data.yaml": CONFIG})
    before = tree(out)
    with pytest.raises(FileExistsError, match=cause):
        bc.convert(records(tmp_path / "r", BOX | change), out, "yolo", force=True)
    assert tree(out) == before


def test_idx_files_of_another_type_are_not_deleted(tmp_path):
    make(tmp_path, {"out/images-idx3-float": "mine"})
    image = {"height": 1, "width": 1, "image_raw": b"a", "label": 1}
    with pytest.raises(FileExistsError, match="images-idx3-float"):
        bc.convert(records(tmp_path / "r", image), tmp_path / "out", "idx", force=True)
    assert tree(tmp_path / "out") == {"images-idx3-float": b"mine"}


def test_an_image_of_another_shape_names_its_record(tmp_path):
    wide = {"height": 1, "width": 2, "image_raw": b"ab", "label": 1}
    source = records(tmp_path / "r", wide, wide, wide | {"height": 2, "width": 1})
    with pytest.raises(bc.FormatError, match="r: record 2: "):
        bc.convert(source, tmp_path / "out", "idx")


def test_what_boxes_cannot_hold_is_counted(tmp_path):
    rows = f"{ROW}\n0 .1 .1 .3 .1 .3 .3\n0 .5 .5 .7 .5 .7 .7"
    source = make(tmp_path / "set", pairs("a") | {"a.txt": rows})
    assert bc.convert(source, tmp_path / "r", "tfrecord")["dropped"] == {"polygon vertices": 2}
    source = records(tmp_path / "s", BOX | {"image/object/difficult": [1]})
    assert bc.convert(source, tmp_path / "out", "yolo")["dropped"] == {"difficult": 1}


def turned_picture(orientation):
    """A JPEG whose stored pixels are white in x 20..60 and y 10..40 of 200 x 100."""
    image, exif, out = Image.new("L", (200, 100)), Image.Exif(), io.BytesIO()
    image.paste(255, (20, 10, 60, 40))
    exif[0x0112] = orientation
    image.save(out, "JPEG", exif=exif)
    return out.getvalue()


def white_box(pixels):
    """cx, cy, w and h in 0..1."""
    rows, columns = np.nonzero(pixels > 128)
    corners = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    return bc.geometry.convert(np.divide(corners, pixels.shape[::-1] * 2), "xyxy", "cxcywh")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_stay_on_their_objects_whichever_way_exif_turns(tmp_path, orientation):
    data = turned_picture(orientation)
    upright = white_box(bc.yolo.read_picture(data)[0])
    source = make(tmp_path / "set", {"a.jpg": data, "a.txt": "0 {} {} {} {}".format(*upright)})
    bc.convert(source, tmp_path / "r", "tfrecord")
    (example,) = bc.tfrecord.read_examples(tmp_path / "r")
    stored = [example[f"image/object/bbox/{key}"][0] for key in ("xmin", "ymin", "xmax", "ymax")]
    np.testing.assert_allclose(stored, [0.1, 0.1, 0.3, 0.4], atol=1e-6)  # as TensorFlow decodes it
    assert (example["image/width"][0], example["image/height"][0]) == (200, 100)
    bc.convert(tmp_path / "r", tmp_path / "back", "yolo")
    np.testing.assert_allclose(bc.yolo.Dataset(tmp_path / "back").labels(0)[0, 1:], upright, 1e-5)


def test_records_of_version_1_have_boxes_that_follow_exif(tmp_path):
    version_1 = {"dataset/class/label": [1], "dataset/class/text": ["a"]}
    upside_down = BOX | {"image/encoded": turned_picture(3)}
    source = records(tmp_path / "r", upside_down | version_1, upside_down)
    bc.convert(source, tmp_path / "out", "yolo")
    for labels in map(bc.yolo.Dataset(tmp_path / "out").labels, range(2)):
        np.testing.assert_allclose(labels, [[0, 0.3, 0.3, 0.4, 0.4]], 1e-5)
