import pytest

import bbox_codec as bc
from tests.yolo.files import ROW, make, pairs

SPLITS = pairs("train/{}/a", "valid/{}/b é")
NAMES = "names: [no, '007']\n"


def stems(*arguments, **options):
    dataset = bc.yolo.Dataset(*arguments, **options)
    assert all(len(dataset.labels(i)) == 1 for i in range(len(dataset)))
    return [path.stem for path in dataset.image_paths]


@pytest.mark.parametrize(
    "config",
    [
        "train: train/images\nval: valid/images",
        "train: ../train/images\nVal: ../valid/images\ntest:",
        "path: /old/place\ntrain: train\nvalidation: [valid/images]",
        "train: C:\\x\\Train\\Images\nval: C:\\x\\VALID\\images\\",
        "\ufefftrain: train/images\r\nvalid: list.txt\r\ntest: null\r",
    ],
)
def test_configs_as_they_travel(tmp_path, config):
    listed = '\ufeff"D:\\old\\valid\\images\\b e\u0301.PNG" \r\n\r\n'
    root = make(
        tmp_path / "set",
        SPLITS | {"data.yaml": f"{config}\n{NAMES}", "list.txt": listed, "hyp.yaml": "a: ["},
    )
    for source in root, root / "data.yaml":
        assert (stems(source, "train"), stems(source, "val")) == (["a"], ["b é"])
    assert stems(root) == ["a", "b é"]
    assert bc.yolo.Dataset(root / "valid/images").names == {0: "no", 1: "007"}
    with pytest.raises(ValueError, match="splits are train, val"):
        bc.yolo.Dataset(root / "data.yaml")
    with pytest.raises(ValueError, match="train, val.*name the one"):
        bc.yolo.Dataset(root, augment=bc.yolo.Augment())


@pytest.mark.parametrize(
    "layout", ["{}/train/a {}/val/b", "Train/{}/a validation/{}/b", "{}/train2017/a {}/val2017/b"]
)
def test_splits_without_a_config(tmp_path, layout):
    make(tmp_path, pairs(*layout.split()) | {"classes.txt": "café\n"})
    assert (stems(tmp_path, "train"), stems(tmp_path, "valid")) == (["a"], ["b"])
    assert bc.yolo.Dataset(tmp_path, "val").names == {0: "café"}
    with pytest.raises(ValueError, match="name the one"):
        bc.yolo.Dataset(tmp_path, augment=bc.yolo.Augment())
    with pytest.raises(ValueError, match="'test'"):
        bc.yolo.Dataset(tmp_path, "test")


def test_one_folder_for_both_splits_can_be_augmented(tmp_path):
    make(
        tmp_path, pairs("{}/a") | {"data.yaml": f"path: gone\ntrain: images\nval: images\n{NAMES}"}
    )
    assert stems(tmp_path, augment=bc.yolo.Augment()) == stems(tmp_path, "val") == ["a"]


def test_a_split_without_labels_is_never_silent(tmp_path):
    make(tmp_path, pairs("{}/train/a") | {"images/test/b.png": None})
    assert [problem.path.name for problem in bc.yolo.Dataset(tmp_path).problems] == ["test"]
    with pytest.raises(bc.FormatError, match="labels/test"):
        bc.yolo.Dataset(tmp_path, "test")


def test_darknet(tmp_path):
    files = {
        "obj.data": "classes = 1\ntrain = data/train.txt\nnames=data/obj.names\nbackup = backup/\n",
        "obj.names": "x\r\n",
    }
    make(tmp_path, files | pairs("obj/b", "obj/a") | {"train.txt": "data/obj/b.png\n./obj/a.png\n"})
    assert stems(tmp_path / "obj.data", "train") == stems(tmp_path / "train.txt") == ["b", "a"]
    assert bc.yolo.read_names(tmp_path / "obj.data") == {0: "x"}
    (tmp_path / "obj/a.png").unlink()
    with pytest.raises(bc.FormatError, match=r"train\.txt: line 2"):
        bc.yolo.Dataset(tmp_path / "train.txt")
    assert stems(tmp_path / "train.txt", on_error="skip") == ["b"]


@pytest.mark.parametrize("missing", ["../valid/images", "/old/valid/images/all", "val.txt"])
def test_a_missing_split_never_becomes_another(tmp_path, missing):
    config = f"train: images/all\nval: {missing}\n{NAMES}"
    make(
        tmp_path, pairs("{}/all/a") | {"data.yaml": config, "val.txt": "/old/val/images/all/a.png"}
    )
    with pytest.raises(bc.FormatError):
        bc.yolo.Dataset(tmp_path, "val")


def test_a_config_above_counts_only_if_it_covers_the_folder(tmp_path):
    make(tmp_path, pairs("one/{}/a", "two/{}/a") | {"data.yaml": f"train: one/images\n{NAMES}"})
    assert [bc.yolo.Dataset(tmp_path / name).names[0] for name in ("one", "two")] == ["no", "0"]


def test_stems_pair_by_name_and_not_by_order(tmp_path):
    files = {
        "images/É.png": None,
        "labels/e\u0301.TXT": ROW,
        "images/A.png": None,
        "images/a.png": None,
        "labels/a.txt": ROW,
    }
    make(tmp_path, files)
    (tmp_path / "images/loop").symlink_to(tmp_path)
    dataset = bc.yolo.Dataset(tmp_path)
    assert {path.stem: len(dataset.labels(i)) for i, path in enumerate(dataset.image_paths)} == {
        "A": 0,
        "a": 1,
        "É": 1,
    }


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"images/a.png": None}, "no label file.*labels"),
        ({"a.txt": ROW}, "pictures"),
        (SPLITS | {"data.yaml": "names: [a\n"}, "line 2.*YAML"),
        (SPLITS | {"x.yaml": NAMES.encode("utf-16")}, "UTF-8"),
        (SPLITS | {"data.yaml": "names: {a: b}"}, "class id"),
        (SPLITS | {"a.yaml": NAMES, "b.yml": "names: [c]"}, "different names"),
        (pairs("{}/a") | {"classes.txt": "a", "labels/classes.txt": "b"}, "disagree"),
    ],
)
def test_what_cannot_be_opened(tmp_path, files, cause):
    with pytest.raises(bc.FormatError, match=cause):
        bc.yolo.Dataset(make(tmp_path, files))
