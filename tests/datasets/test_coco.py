import json
import pickle

import numpy as np
import pytest

import bbox_codec as bc
from tests.datasets.files import IMAGE, boxes, coco, coco_set, layout, resaved
from tests.yolo.files import make, picture

SQUARE = [80, 30, 120, 30, 120, 70, 80, 70]


def test_boxes_flags_and_outlines_come_back_in_pixels(here):
    stripe = {"size": [100, 200], "counts": [1000, 300, 18700]}
    crowd = {"iscrowd": 1, "bbox": [10, 0, 3, 100], "segmentation": stripe}
    dataset = bc.read_dataset(make(here, coco_set(crowd, segmentation=[SQUARE])))
    objects = pickle.loads(pickle.dumps(dataset))[0].annotations
    assert (dataset.task, dataset.names) == ("segment", {0: "cat"})
    assert boxes(dataset[0]) == [[80, 30, 120, 70], [10, 0, 13, 100]]
    assert objects.crowd.tolist() == [False, True]
    expected = np.zeros((2, 100, 200), bool)
    expected[0, 30:70, 80:120] = expected[1, :, 10:13] = True
    np.testing.assert_array_equal(objects.masks(), expected)


@pytest.mark.parametrize("text", resaved(coco(categories=[{"id": 7, "name": "café"}])))
def test_a_resaved_file_reads_the_same(here, text):
    dataset = bc.read_dataset(make(here, {"a.png": None, "a.json": text}))
    assert (dataset.names, boxes(dataset[0])) == ({0: "café"}, [[80, 30, 120, 70]])


@pytest.mark.parametrize(
    "change",
    [
        {"image_id": "1", "category_id": "7"},
        {"bbox": ["80", "30", "40.0", "40"], "iscrowd": 0.0},
        {"bbox": [], "segmentation": [SQUARE]},
        {"bbox": None, "segmentation": SQUARE},
        {"segmentation": None, "area": None, "keypoints": []},
    ],
)
def test_loose_spellings(here, change):
    assert boxes(bc.read_dataset(make(here, coco_set(**change)))[0]) == [[80, 30, 120, 70]]


@pytest.mark.parametrize(
    ("files", "written"),
    [
        ({"annotations/instances_val2017.json", "val2017/a.png"}, "a.png"),
        ({"annotations/instances_Validation.json", "images/Validation/a.png"}, "a.png"),
        ({"annotations/val.json", "images/valid/a.png"}, "A.PNG"),
        ({"valid/_annotations.coco.json", "valid/a.png"}, "a.png"),
        ({"val/result.json", "val/images/a.png"}, "..\\..\\media\\upload\\3\\a.png"),
        ({"val/labels.json", "val/data/a.png"}, "/home/someone/a.png"),
    ],
)
def test_layouts(here, files, written):
    text = coco(images=[IMAGE | {"file_name": written}])
    dataset = bc.read_dataset(
        make(here, {name: text if "json" in name else None for name in files})
    )
    assert (layout(dataset), dataset.problems) == ([("val", "a.png", 1)], [])
    assert dataset[0].read_bytes() == picture()


def test_a_picture_is_never_taken_from_another_split_or_from_outside(here):
    outside = coco(images=[IMAGE | {"file_name": "../b.png"}])
    files = {"annotations/train.json": coco(), "annotations/test.json": outside, "val/a.png": None}
    make(here, {"b.png": None})
    make(here / "set", files)
    dataset = bc.read_dataset("set")
    assert ["1 of its 1 pictures are missing" in str(each) for each in dataset.problems] == [
        True
    ] * 2
    assert boxes(dataset[0]) == [[80, 30, 120, 70]]
    with pytest.raises(bc.FormatError, match="b.png: .*no such file.*skip"):
        bc.convert("set", "out", "yolo")


def test_splits_share_class_ids_and_roboflows_parent_takes_none(here):
    parent = {"id": 0, "name": "cat", "supercategory": "none"}
    dog, cat = (
        {"id": id, "name": name, "supercategory": "cat"} for id, name in [(3, "dog"), (7, "cat")]
    )
    texts = {"train": coco(categories=[parent, dog, cat]), "valid": coco(categories=[parent, cat])}
    for split, text in texts.items():
        make(here / split, {"a.png": None, "_annotations.coco.json": text})
    dataset = bc.read_dataset(here, "val")
    assert (dataset.names, dataset[0].annotations.class_id.tolist()) == ({0: "dog", 1: "cat"}, [1])
    with pytest.raises(ValueError, match="no split 'test'; its splits are train, val"):
        bc.read_dataset(here, "test")


def test_files_that_number_their_categories_differently_meet_by_name(here):
    for split, name in ("train", "cat"), ("val", "dog"):
        make(here / split, coco_set(categories=[{"id": 7, "name": name}]))
    dataset = bc.read_dataset(here)
    assert [dataset.names[each.annotations.class_id[0]] for each in dataset] == ["cat", "dog"]


def test_cvats_brush_masks_and_rotations(here):
    mask = {"size": [100, 200], "counts": [1000, 300, 18700]}
    brush = {"iscrowd": 1, "segmentation": mask, "attributes": {"occluded": False}}
    assert not bc.read_dataset(make(here, coco_set(**brush)))[0].annotations.crowd.any()
    dataset = bc.read_dataset(
        make(here, coco_set(bbox=[70, 40, 60, 20], attributes={"rotation": 90}))
    )
    assert (dataset.task, boxes(dataset[0])) == ("obb", [[90, 20, 110, 80]])
    np.testing.assert_allclose(
        dataset[0].annotations.obb, [[100, 50, 60, 20, np.pi / 2]], atol=1e-4
    )


def test_keypoints_reach_yolo_with_their_mirror(here):
    person = {
        "id": 7,
        "name": "p",
        "keypoints": ["nose", "left_eye", "right_eye"],
        "skeleton": [[1, 2]],
    }
    make(here / "set", coco_set(keypoints=[100, 50, 2, 0, 0, 0, 90, 40, 1], categories=[person]))
    assert bc.convert("set", "out", "yolo")["dropped"]["skeleton"] == 1
    assert (
        here / "out/labels/train/a.txt"
    ).read_text() == "0 0.5 0.5 0.2 0.4 0.5 0.5 2.0 0.0 0.0 0.0 0.45 0.4 1.0\n"
    assert bc.read_dataset("out").pose.flip == [0, 2, 1]


def test_what_the_index_leaves_out_is_counted(here):
    make(here / "set", coco_set({"track_id": 4, "ignore": 0}, attributes={"colour": "red"}))
    expected = {"attributes of annotations": 1, "track_id of annotations": 1, "annotation ids": 2}
    assert bc.convert("set", "out", "coco")["dropped"] == expected
    written = json.loads((here / "out/annotations/instances_default.json").read_text())
    assert (written["images"], written["annotations"][0]["category_id"]) == ([IMAGE], 7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (coco(image_id=2), "annotation 1: its image_id 2 is not in"),
        (coco({"category_id": 8}), "annotation 2 of picture 1: its category_id 8"),
        (coco(bbox=[1, 2, 3]), "annotation 1 of picture 1: expected a bbox of four"),
        (coco(bbox=[9, 9, -3, 4]), "left, top, width and height"),
        (coco(bbox="big"), r"at annotations\[0\].bbox it needs 'array"),
        (coco(keypoints=[1, 2]), "x, y and v"),
        (coco(segmentation=[SQUARE[1:]]), "annotation 1: .*odd number"),
        (coco(segmentation=[SQUARE, 5]), "annotation 1: .*lists among numbers"),
        (coco(segmentation={"size": [100, 200], "counts": [5]}), "add up to 200x100"),
        (coco(images=[IMAGE, IMAGE]), "one picture with id 1"),
        (coco(categories=[{"id": 7, "name": name} for name in "ab"]), "two names"),
        (coco()[:-9], "cut short"),
        (coco().replace('"cat"', "cat"), r"line 26, byte \d+: expected JSON"),
        (coco().encode("utf-16"), "UTF-8"),
        (coco(categories=[{"id": 7, "name": "é"}]).encode("latin-1"), "UTF-8"),
        ('{"images": [], "categories": []}', "it lacks 'annotations'"),
        ('{"shapes": [], "imagePath": "a.png"}', "LabelMe"),
        ('[{"image_id": 1, "score": 0.5}]', "COCO results"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_errors_name_the_place(here, text, cause):
    make(here, {"a.png": None, "a.json": text})
    with pytest.raises(bc.FormatError, match=f"a.json: .*{cause}"):
        bc.convert("a.json", "out", "yolo")
    assert not (here / "out").exists()


def test_skipping_leaves_the_whole_picture_out(here):
    images = [IMAGE, IMAGE | {"id": 2, "file_name": "b.png"}]
    make(here, {"b.png": None} | coco_set({"image_id": 2}, {"bbox": [1]}, images=images))
    dataset = bc.read_dataset(here, on_error="skip")
    assert (layout(dataset), len(dataset.problems)) == ([("", "b.png", 1)], 1)


def test_an_emptied_file_does_not_just_lose_its_split(here):
    make(here, {"a.png": None, "train.json": coco(), "val.json": ""})
    with pytest.raises(bc.FormatError, match="val.json: the file is empty"):
        bc.read_dataset(here)


def test_a_file_of_everything_beside_its_splits_is_not_read_twice(here):
    make(here, coco_set() | {"train.json": coco()})
    with pytest.raises(bc.FormatError, match="described twice"):
        bc.read_dataset(here)
