"""Zips, formats that we only recognise, and what `inspect` and `show` make of any set."""

import gc
import io
import pickle
import shutil
import tempfile
import zipfile

import numpy as np
import pytest
import yaml
from PIL import Image

import bbox_codec as bc
from tests.datasets.files import boxes, coco_set, layout, voc
from tests.yolo.files import ROW, make, pairs, picture

TRIANGLE = "0 0.1 0.1 0.9 0.1 0.1 0.9"


@pytest.mark.parametrize("to", ["yolo", "coco", "voc", "tfrecord"])
def test_a_zip_reads_as_its_folder(here, to, monkeypatch):
    make(here / "set", pairs("{}/train/é", "{}/val/b"))
    bc.convert("set", "wrap/inner/a.record" if to == "tfrecord" else "wrap/inner", to)
    shutil.make_archive("download", "zip", "wrap")
    (here / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(here / "tmp"))
    dataset = bc.read_dataset("download.zip")
    assert layout(pickle.loads(pickle.dumps(dataset))) == [
        ("train", "é.png", 1),
        ("val", "b.png", 1),
    ]
    assert (dataset[0].read_bytes(), boxes(dataset[0])) == (picture(), [[80, 30, 120, 70]])
    assert bc.inspect("download.zip")["format"] == to
    assert bc.yolo.Dataset("download.zip", "val")[0][1].shape == (1, 5)
    del dataset
    gc.collect()
    assert not list((here / "tmp").iterdir())


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"../a.txt": ROW}, "a.zip: expected a name inside the zip"),
        ({"a": "", "a/b.txt": ""}, "a.zip: expected one member called 'a'"),
        ({"a.png": picture(), "a.txt": "0 1"}, "{here}/a.zip/a.txt: line 1"),
    ],
)
def test_bad_zips(here, members, cause):
    with zipfile.ZipFile("a.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(bc.FormatError, match=cause.format(here=here)):
        bc.read_dataset("a.zip")


@pytest.mark.parametrize(
    ("name", "content", "called"),
    [
        ("a.json", '{"version": "5", "shapes": [{"shape_type": "polygon"}]}', "LabelMe"),
        ("_annotations.csv", "filename,class,xmin,ymin,xmax,ymax\n", "CSV table"),
        ("annotations.xml", '<?xml version="1.0"?>\n<annotations><meta/></annotations>', "CVAT"),
    ],
)
def test_a_format_that_we_do_not_read_is_named(here, name, content, called):
    make(here, {"a.png": None, name: content})
    for source in here, name:
        with pytest.raises(bc.FormatError, match=f"{name}: found .*{called}"):
            bc.inspect(source)


def test_inspect_counts_by_split_and_finds_copies(here):
    files = pairs("{}/train/a", "{}/val/copy") | {"images/val/b.png": picture(grey=9)}
    summary = bc.inspect(make(here, files | {"labels/train/a.txt": f"{TRIANGLE}\n{ROW}"}))
    assert summary["by split"] == {
        "train": {"pictures": 1, "backgrounds": 0, "boxes": 2, "outlines": 1},
        "val": {"pictures": 2, "backgrounds": 1, "boxes": 1},
    }
    assert summary["in two splits"] == ["a.png in train is also copy.png in val"]


def saved(format, pixels, **options):
    Image.fromarray(pixels).save(out := io.BytesIO(), format, **options)
    return out.getvalue()


NOISE = np.random.default_rng(0).integers(0, 256, (200, 200, 4), np.uint8)
JPEG = saved("JPEG", NOISE[..., :3])


@pytest.mark.parametrize(
    ("name", "data", "loss"),
    [
        ("a.png", saved("PNG", np.full((9, 9), 4095, np.uint16)), "only the low 12"),
        ("a.png", saved("PNG", NOISE), "more bands"),
        (
            "a.tif",
            saved("TIFF", NOISE[..., 0], save_all=True, append_images=[Image.new("L", (9, 9))]),
            "2 pages",
        ),
        ("a.jpg", JPEG[: len(JPEG) // 3] + JPEG[-99:], "lost bytes"),
        ("a.heic", b"\0\0\0\x18ftypheic" + bytes(99), "HEIC file that we cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_loading_loses_is_listed_and_not_called_damage(here, name, data, loss):
    summary = bc.inspect(make(here, {name: data, "a.txt": ROW}))
    (problem,) = summary["problems"]
    assert (name in problem, loss in problem, summary["damage"]) == (True, True, [])


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_every_format_turns_as_its_exif_says(format):
    pixels, exif = np.zeros((32, 64, 3), np.uint8), Image.Exif()
    pixels[:16, :16] = 255
    exif[0x0112] = 6
    upright = bc.yolo.read_picture(saved(format, pixels, exif=exif))
    assert upright.shape == (3, 64, 32)
    assert upright[0, 8, 24] > 200 > upright[0, 8, 8]


def test_the_sheet_shows_an_outline_and_not_just_its_box(here):
    sheet = bc.drawing.contact_sheet(
        make(here, {"a.png": picture(size=(384, 384)), "a.txt": TRIANGLE})
    )
    cell = sheet[36:, 10:]
    assert cell[100, 100].any() and not cell[300, 300].any()


def test_validation_pictures_never_stand_in_for_training_ones(here):
    bc.convert(make(here / "val", coco_set()), "only_val", "yolo")
    assert yaml.safe_load((here / "only_val/data.yaml").read_text())["train"] is None
    bc.convert(make(here / "train", coco_set()), "only_train", "yolo")
    assert yaml.safe_load((here / "only_train/data.yaml").read_text())["val"] == "images/train"
    assert bc.read_dataset("only_train").splits == ["train"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("names: {0: a, 00: b}", "twice"),
        ("nc: 3\nnames: [a, b]", "states 3 classes, but names 2"),
        ("names: [a]\nkpt_shape: [2, 3]\nflip_idx: [0, 0]", "flip_idx"),
    ],
)
def test_a_config_that_contradicts_itself(here, config, cause):
    with pytest.raises(bc.FormatError, match=cause):
        bc.read_dataset(make(here, pairs("a") | {"data.yaml": config}))


def test_rotated_boxes_are_told_from_polygons_and_poses_are_not_guessed(here):
    rows = {
        "0 .5 .2 .8 .5 .5 .8 .2 .5": "obb",
        "0 .5 .2 .8 .5 .5 .8 .4 .5": "segment",
        "0 .2 .2 .8 .2 .8 .5 .2 .5": "segment",
    }
    for row, task in rows.items():
        assert bc.read_dataset(make(here, {"a.png": None, "a.txt": row})).task == task
    poses = "\n".join(f"{i} .5 .5 .2 .4 .45 .4 2 .55 .6 1" for i in range(3))
    with pytest.raises(bc.FormatError, match="a.txt: line 1: .*kpt_shape"):
        bc.read_dataset(make(here, {"a.txt": poses}))


@pytest.mark.parametrize("to", ["coco", "voc"])
def test_pictures_never_slip_into_a_set_of_another_format(here, to):
    make(here / "mine", pairs("{}/train/b"))
    with pytest.raises(FileExistsError, match="holds a yolo data set"):
        bc.convert(make(here / "train", coco_set()), "mine", to, force=True)


def test_labels_of_another_format_among_yolos_are_pointed_out(here):
    dataset = bc.read_dataset(
        make(here, pairs("a") | {"b.png": None, "b.xml": voc(), "c.png": None})
    )
    assert [problem.path.name for problem in dataset.problems] == ["b.xml"]


def test_encoded_pictures_with_labels_become_idx(here):
    with bc.tfrecord.Writer("a.record") as writer:
        for label in range(2):
            writer.write_example({"image": saved("PNG", NOISE[..., label]), "label": label + 5})
    bc.convert("a.record", "out", "idx")
    assert bc.idx.read("out/labels-idx1-ubyte").tolist() == [5, 6]
    np.testing.assert_array_equal(
        bc.idx.read("out/images-idx3-ubyte"), NOISE.transpose(2, 0, 1)[:2]
    )
