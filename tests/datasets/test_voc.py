import pytest

import bbox_codec as bc
from tests.datasets.files import boxes, layout, resaved, voc, voc_object
from tests.yolo.files import make

DECLARED = '<?xml version="1.0" encoding="{}"?>\n' + voc(voc_object("café"))


def test_parts_are_not_objects_and_corners_stay_as_written(here):
    part = voc_object("head", (1, 1, 2, 2)).replace("object>", "part>")
    text = voc(
        voc_object("dog", (1, 2.5, 200, 100), f"{part}<difficult>1</difficult>"), voc_object()
    )
    dataset = bc.read_dataset(make(here / "set", {"a.png": None, "a.xml": text}))
    assert (dataset.names, boxes(dataset[0])) == (
        {0: "cat", 1: "dog"},
        [[1, 2.5, 200, 100], [80, 30, 120, 70]],
    )
    assert dataset[0].annotations.difficult.tolist() == [True, False]
    assert bc.convert("set", "out", "yolo")["dropped"] == {"part of objects": 1, "difficult": 1}


@pytest.mark.parametrize(
    "text",
    [
        *resaved(DECLARED.format("utf-8")),
        *(DECLARED.format(each).encode(each) for each in ("utf-16", "iso-8859-1")),
    ],
)
def test_a_resaved_file_reads_the_same(here, text):
    dataset = bc.read_dataset(make(here, {"a.png": None, "a.xml": text}))
    assert (dataset.names, boxes(dataset[0])) == ({0: "café"}, [[80, 30, 120, 70]])


@pytest.mark.parametrize(
    ("xml", "png", "split"),
    [
        ("Annotations/a.xml", "JPEGImages/a.png", ""),
        ("annotations/valid/a.xml", "images/valid/a.png", "val"),
        ("test/xmls/a.xml", "test/photos/a.png", "test"),
        ("train/annotations/a.xml", "train/a.png", "train"),
        ("renamed.xml", "a.png", ""),
    ],
)
def test_layouts(here, xml, png, split):
    make(here, {xml: voc(size=(0, 0)), png: None, "SegmentationClass/a.png": "a mask"})
    for source in here, here / xml:
        dataset = bc.read_dataset(source)
        assert (boxes(dataset[0]), dataset.problems) == ([[80, 30, 120, 70]], [])
    assert layout(bc.read_dataset(here)) == [(split, "a.png", 1)]


def test_lists_give_the_splits(here):
    lists = {
        "train": "a\r\n",
        "val": "b\nc",
        "trainval": "a\nb\nc",
        "cat_train": "a  1\nb -1",
        "test": "",
    }
    make(here, {f"ImageSets/Main/{name}.txt": text for name, text in lists.items()})
    make(here, {f"JPEGImages/{stem}.png": None for stem in "abc"})
    make(here, {"Annotations/a.xml": voc(), "Annotations/b.xml": voc(voc_object("dog"))})
    dataset = bc.read_dataset(here)
    assert layout(dataset) == [("train", "a.png", 1), ("val", "b.png", 1), ("val", "c.png", 0)]
    assert [problem.path.name for problem in dataset.problems] == ["test.txt", "c.png"]
    assert bc.read_dataset(here, "val")[0].annotations.class_id.tolist() == [1]
    make(here, {"ImageSets/Main/test.txt": "\ngone"})
    with pytest.raises(bc.FormatError, match="test.txt: line 2: .*'gone'"):
        bc.read_dataset(here)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (voc()[:-5], "line 5: expected XML"),
        (
            voc(voc_object(), voc_object(box=(1, 2, "wide", 4))),
            "object 2: expected a number in <xmax>",
        ),
        (voc(voc_object(box=(9, 2, 3, 4))), "xmin and ymin before"),
        (voc(voc_object("")), "expected a <name>"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "a.png">]>' + voc(voc_object("&e;")), "DOCTYPE"),
        ('<annotations><meta></meta><image id="0"/></annotations>', "CVAT's own XML"),
    ],
)
def test_errors_name_the_place(here, text, cause):
    make(here, {"a.png": None, "a.xml": text})
    with pytest.raises(bc.FormatError, match=f"a.xml: .*{cause}"):
        bc.read_dataset("a.xml")


def test_a_skipped_file_does_not_make_its_picture_background(here):
    make(here, {"a.png": None, "a.xml": voc(), "b.png": None, "b.xml": voc(name="b.png")[:-5]})
    assert layout(bc.read_dataset(here, on_error="skip")) == [("", "a.png", 1)]


def test_another_set_in_the_destination_is_never_mixed_in(here):
    make(here, {"one/a.png": None, "one/a.xml": voc(), "two/b.png": None, "two/b.xml": voc()})
    bc.convert("one", "out", "voc")
    with pytest.raises(FileExistsError, match="part of the new set"):
        bc.convert("two", "out", "voc", force=True)
    assert layout(bc.read_dataset("out")) == [("", "a.png", 1)]
