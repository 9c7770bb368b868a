import io

import numpy as np
import pytest
from PIL import Image

import bbox_codec as bc
from tests.datasets.files import boxes, coco_set, layout, resaved
from tests.datasets.test_convert import BOX, records
from tests.yolo.files import ROW, make, picture

LABEL, TEXT = "image/object/class/label", "image/object/class/text"
CORNERS = {key: value for key, value in BOX.items() if "bbox" in key}
MAP = """# pets
item {
  name: "/m/01", id: 1
  display_name: 'caf\\303\\251'
  keypoints { id: 5 label: "nose" }
}
item: { id: 4; name: "d\\"og" }
"""


@pytest.mark.parametrize("text", resaved(MAP))
def test_a_label_map_names_labels_and_numbers_texts(here, text):
    make(here, {"label_map.pbtxt": text})
    records("train.record", CORNERS | {LABEL: [4]}, CORNERS | {TEXT: ["/m/01"]})
    dataset = bc.read_dataset(here)
    assert dataset.names == {0: "café", 3: 'd"og'}
    assert [each.annotations.class_id.tolist() for each in dataset] == [[3], [0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MAP[:-3], "line 7: expected a }"),
        (MAP.replace("id: 4", "id: 1"), "line 7: id 1 is there twice"),
        (MAP.replace("id: 4", "id: four"), "line 7: expected an id"),
        ("\ncat\ndog", "line 2: expected a label map"),
        (MAP.encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_label_maps(here, text, cause):
    make(here, {"a_label_map.pbtxt": text})
    with pytest.raises(bc.FormatError, match=f"a_label_map.pbtxt: .*{cause}"):
        bc.read_dataset(records("a.record", BOX))


def test_splits_agree_on_labels_that_count_from_zero_or_are_only_text(here):
    records("train.record", CORNERS | {LABEL: [0]}, CORNERS | {TEXT: ["b"]})
    records("test.record.gz", CORNERS | {LABEL: [1]}, CORNERS | {TEXT: ["a"]})
    dataset = bc.read_dataset(here, "test")
    assert dataset.names == {0: "0", 1: "1", 2: "a", 3: "b"}
    assert [each.annotations.class_id.tolist() for each in dataset] == [[1], [2]]
    assert (boxes(dataset[1]), dataset[1].read_bytes()) == ([[20, 10, 100, 50]], picture())


def test_a_files_name_outranks_the_folder_that_its_pictures_came_from(here):
    records("val.record", BOX | {"image/filename": "train/a.png"})
    assert layout(bc.read_dataset("val.record")) == [("val", "train/a.png", 1)]


def test_masks_are_the_pictures_that_tensorflow_expects(here):
    make(here / "set", coco_set(segmentation=[[80, 30, 120, 30, 120, 70, 80, 70]]))
    bc.convert("set", "a.record", "tfrecord")
    (example,) = bc.tfrecord.read_examples("a.record")
    rows, columns = np.nonzero(Image.open(io.BytesIO(example["image/object/mask"][0])))
    assert (columns.min(), rows.min(), len(rows)) == (80, 30, 1600)
    assert example["image/source_id"] == [b"1"]
    assert (here / "a_label_map.pbtxt").read_text() == 'item {\n  id: 1\n  name: "cat"\n}\n'


def test_pictures_that_tensorflow_refuses_become_png(here):
    make(here / "set", {"a.tif": picture(".tif"), "a.txt": ROW})
    assert bc.convert("set", "a.record", "tfrecord")["dropped"] == {
        "tiff files, rewritten as 8-bit png": 1
    }
    (back,) = bc.read_dataset("a.record")
    assert (back.name, back.read_bytes()[1:4]) == ("a.png", b"PNG")
    np.testing.assert_array_equal(back.read(), bc.read_dataset("set")[0].read())
