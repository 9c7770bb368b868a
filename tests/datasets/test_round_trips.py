"""Every conversion keeps all but what it reports."""

import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import bbox_codec as bc
from tests.datasets.test_convert import turned_picture
from tests.yolo.files import make, picture

FORMATS = ["yolo", "coco", "voc", "tfrecord"]
WIDTH, HEIGHT = 200, 100
# The kinds that excuse a change in which objects there are, and in their boxes.
FEWER_OBJECTS = {"empty boxes", "duplicates"}
OTHER_BOXES = {"overhangs", "boxes unlike their outlines", "empty outlines"}

pixel = st.tuples(st.integers(0, WIDTH), st.integers(0, HEIGHT))


@st.composite
def objects(draw, task):
    x, y = draw(st.integers(-2, 150)), draw(st.integers(0, 60))
    w, h = draw(st.sampled_from([0, 8, 20.5, 52])), draw(st.sampled_from([8, 21.25, 40]))
    entry = {"category_id": draw(st.sampled_from([2, 9])), "bbox": [x, y, w, h]}
    entry["iscrowd"] = draw(st.sampled_from([0, 0, 0, 1]))
    if task == "segment":
        # Off the pixels' centres, so that rounding cannot move an edge across one.
        left = [x + 0.1, y + 0.1, x + w / 3, y + 0.1, x + w / 3, y + h - 0.1, x + 0.1, y + h - 0.1]
        right = [
            x + w * 0.6,
            y + 0.1,
            x + w - 0.1,
            y + 0.1,
            x + w - 0.1,
            y + h - 0.1,
            x + w * 0.6,
            y + h - 0.1,
        ]
        mask = np.zeros((HEIGHT, WIDTH), bool)
        mask[y : y + int(h), max(x, 0) : max(x + int(w), 0)] = True
        mask[y + 2 : y + 4, max(x, 0) + 2 : max(x, 0) + 4] = False
        edges = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False))
        runs = {"size": [HEIGHT, WIDTH], "counts": np.diff([0, *edges, mask.size]).tolist()}
        entry["segmentation"] = draw(st.sampled_from([[], [left], [left, right], runs]))
    if task == "pose":
        points = draw(st.lists(st.tuples(pixel, st.integers(0, 2)), min_size=2, max_size=2))
        entry["keypoints"] = [value for (x, y), v in points for value in (x, y, v)]
    return entry


@st.composite
def coco_sets(draw):
    task = draw(st.sampled_from(["detect", "segment", "pose"]))
    names = draw(
        st.lists(
            st.sampled_from(["cat", "no", "007", "a <b> & 'c\"", "é 犬"]),
            min_size=3,
            max_size=3,
            unique=True,
        )
    )
    categories = [{"id": id, "name": name} for id, name in zip([2, 5, 9], names)]
    files = {}
    for subset in draw(
        st.sets(
            st.sampled_from(["train", "val", "test", "night", "default"]), min_size=1, max_size=2
        )
    ):
        images, annotations = [], []
        for id in range(draw(st.integers(1, 2))):
            name = f"{subset} {id}.jpg"
            files[f"images/{subset}/{name}"] = draw(
                st.sampled_from([picture(".jpg"), turned_picture(3)])
            )
            images.append({"id": id, "file_name": name, "width": WIDTH, "height": HEIGHT})
            annotations += (
                each | {"image_id": id} for each in draw(st.lists(objects(task), max_size=3))
            )
        content = {"images": images, "annotations": annotations, "categories": categories}
        files[f"annotations/instances_{subset}.json"] = json.dumps(content)
    return files


def assert_same_objects(old, new, dropped):
    if "crowd" in dropped:
        old = old[~old.crowd]
    if dropped.keys() & FEWER_OBJECTS and len(new) != len(old):
        return len(old) - len(new)
    assert new.class_id.tolist() == old.class_id.tolist()
    assert new.crowd.tolist() == old.crowd.tolist()
    if not dropped.keys() & OTHER_BOXES:
        np.testing.assert_allclose(
            new.xyxy, old.xyxy, atol=1.5 if old.has_outline().any() else 1e-2
        )
    if not dropped.keys() & {"polygons", "empty outlines"}:
        outlined = old.has_outline()
        np.testing.assert_array_equal(new.masks()[outlined], old.masks()[outlined])
    if old.keypoints is not None and old.keypoints.any() and "keypoints" not in dropped:
        np.testing.assert_allclose(new.keypoints, old.keypoints, atol=1e-2)
    return 0


@settings(max_examples=150)
@given(coco_sets(), st.lists(st.sampled_from(FORMATS), min_size=2, max_size=2))
def test_round_trips(tmp_path_factory, files, formats):
    root = tmp_path_factory.mktemp("trip")
    source = make(root / "source", files)
    for step, to in enumerate(formats):
        destination = root / str(step)
        dropped = bc.convert(source, destination, to)["dropped"]
        before, after = bc.read_dataset(source), bc.read_dataset(destination)
        assert after.names == before.names
        by_name = {each.name: each for each in after}
        assert len(by_name) == len(after) == len(before)
        left_out = 0
        for old in before:
            new = by_name[old.name]
            becomes_train = to == "yolo" and not before.splits
            assert new.splits == (("train",) if becomes_train else old.splits)
            assert new.read_bytes() == old.read_bytes()
            left_out += assert_same_objects(old.annotations, new.annotations, dropped)
        assert left_out == sum(dropped.get(kind, 0) for kind in FEWER_OBJECTS)
        source = destination
