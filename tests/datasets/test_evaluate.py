import io
import json
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import bbox_codec as bc
from tests.datasets.files import IMAGE, coco, coco_set, voc, voc_object
from tests.yolo.files import ROW, make, pairs

BOX = [80, 30, 120, 70]  # of ROW, and of the red patch in each picture
ELSEWHERE = [0, 0, 40, 40]
NOTHING = bc.Detections([], [], [])
SQUARE = [[80, 30, 120, 30, 120, 70, 80, 70]]


def found(*boxes, classes=None, **more):
    """Best first, and all with scores as low as validation gives."""
    boxes = boxes or [BOX]
    scores = np.linspace(0.09, 0.01, len(boxes))
    return bc.Detections(boxes, scores, classes or [0] * len(boxes), **more)


def yolo(root, *labels, names="[cat, dog]", more=""):
    files = {"data.yaml": f"val: images/val\nnames: {names}\n{more}"}
    for number, label in enumerate(labels or [ROW]):
        files |= {f"images/val/{number}.png": None, f"labels/val/{number}.txt": label}
    return make(root, files)


def with_splits(root, *splits):
    config = "".join(f"{split}: images/{split}\n" for split in splits) + "names: [cat]"
    return make(root, pairs(*(f"{{}}/{split}/a" for split in splits)) | {"data.yaml": config})


def find_red(pixels, color):
    rows, columns = np.nonzero(pixels[..., color.index("r")] > 128)
    box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    return found(box, size=pixels.shape[1::-1], names=["cat"])


def mask_of(box):
    x1, y1, x2, y2 = box
    mask = np.zeros((100, 200), bool)
    mask[y1:y2, x1:x2] = True
    return mask


def noted(evaluation, words):
    return any(words in note for note in evaluation.notes)


@pytest.mark.parametrize(
    "form",
    [list, iter, bc.DetectionBatch.join, lambda frames: {"1.png": frames[1], "0.png": frames[0]}],
)
def test_every_form_of_detections_scores_alike(tmp_path, form):
    frames = [found(names=["cat"]), found(ELSEWHERE, names=["cat"])]
    evaluation = bc.evaluate(form(frames), yolo(tmp_path, ROW, ROW))
    assert (evaluation.split, evaluation.pictures, evaluation.notes) == ("val", 2, [])
    assert (evaluation.boxes.objects, evaluation.boxes.recall) == (2, 0.5)
    assert evaluation.boxes.map == pytest.approx(51 / 101)
    assert evaluation.masks is evaluation.keypoints is evaluation.rotated_boxes is None


@pytest.mark.parametrize("target", ["yolo", "coco", "voc", "tfrecord"])
def test_a_function_sees_the_pictures_of_any_format(tmp_path, target):
    bc.convert(yolo(tmp_path / "in", ROW, ROW), tmp_path / f"out.{target}", target)
    assert bc.evaluate(find_red, tmp_path / f"out.{target}").boxes.map == 1


@pytest.mark.parametrize(
    ("detections", "error", "words"),
    [
        ([found()], ValueError, "each of the 2 pictures of val, found 1"),
        (iter([found()]), ValueError, "found 1"),
        (iter([found()] * 3), ValueError, "found more"),
        ({"0": found()}, ValueError, "such as '0.png', found '0'"),
        (found(), TypeError, "for each picture, found Detections"),
        ("model.onnx", TypeError, "expected a Detector"),
        ([found(), np.zeros((1, 6))], TypeError, "1.png: expected Detections, found ndarray"),
        ([found(size=(640, 640))] * 2, ValueError, "0.png: .* 200x100 pixels, found 640x640"),
        ([found(size=(100, 200))] * 2, ValueError, "EXIF"),
        ([found(), found([0, 0, np.nan, 1])], ValueError, "1.png: expected finite .* xyxy"),
        ([found(), found(masks=[mask_of(BOX)])], ValueError, "1.png: expected the shapes"),
        ([found(names=["cat"]), found(names=["dog"])], ValueError, "one name for class 0"),
        ([found(names=["cat"]), found(classes=[1])], ValueError, "class 1, which has no name"),
        ([found(classes=[17])] * 2, ValueError, "class 17, but the data set's ids are 0, 1"),
        ([found(names=["car"])] * 2, ValueError, "have 'car', and the data set 'cat', 'dog'"),
    ],
)
def test_detections_that_do_not_fit_are_refused(tmp_path, detections, error, words):
    with pytest.raises(error, match=words):
        bc.evaluate(detections, yolo(tmp_path, ROW, ROW))


@pytest.mark.parametrize("option", [{"match_by": "x"}, {"max_detections": 0}, {"on_error": "x"}])
def test_wrong_options_are_named(tmp_path, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        bc.evaluate([found()], yolo(tmp_path), **option)


def test_a_mapping_reports_absent_and_unknown_pictures(tmp_path):
    evaluation = bc.evaluate({"0.png": found(), "x.png": found()}, yolo(tmp_path, ROW, ROW))
    assert evaluation.boxes.recall == 0.5
    assert noted(evaluation, "without an entry: '1.png'")
    assert noted(evaluation, "outside those scored: 'x.png'")


def test_classes_pair_by_name_in_any_order_and_spelling(tmp_path):
    root = yolo(tmp_path, f"{ROW}\n1 .1 .2 .2 .4", names="[traffic_light, dog]")
    frame = found(BOX, BOX, classes=[0, 2], names=["car", "bus", "Traffic light"])
    evaluation = bc.evaluate([frame], root)
    by_class = {name: each.map for name, each in evaluation.boxes.by_class.items()}
    assert by_class == {"traffic_light": 1, "dog": 0}
    assert evaluation.boxes.map == 0.5
    assert noted(evaluation, "classes that the set lacks: 'car'")
    assert noted(evaluation, "no such name: 'dog'")


def test_names_may_come_a_few_at_a_time(tmp_path):
    frames = [found(classes=[5], names={5: "car"}), NOTHING, found(classes=[7], names={7: "cat"})]
    assert bc.evaluate(frames, yolo(tmp_path, "", "", ROW)).boxes.map == 1


def test_given_names_outrank_and_can_merge_classes(tmp_path):
    frames = [found(classes=[id], names=["lion", "tiger"]) for id in (0, 1)]
    assert bc.evaluate(frames, yolo(tmp_path, ROW, ROW), names=["cat", "cat"]).boxes.map == 1


def test_given_names_are_checked_before_any_detecting(tmp_path):
    with pytest.raises(ValueError, match="no class name is on both sides"):
        bc.evaluate(lambda *_: pytest.fail("it ran"), yolo(tmp_path), names=["car"])


@pytest.mark.parametrize(
    ("labelled", "own", "side"),
    [("[cat]", None, "detections"), ("[cat]", ["class0"], "detections"), ("['0']", ["cat"], "set")],
)
def test_without_names_classes_pair_by_id(tmp_path, labelled, own, side):
    evaluation = bc.evaluate([found(names=own)], yolo(tmp_path, names=labelled))
    assert evaluation.boxes.map == 1
    assert noted(evaluation, "by id") and noted(evaluation, side)


def test_a_class_that_is_never_detected_is_reported(tmp_path):
    evaluation = bc.evaluate([found()], yolo(tmp_path, f"{ROW}\n1 .1 .2 .2 .4"))
    assert evaluation.boxes.map == 0.5
    assert noted(evaluation, "none was ever detected: 'dog'")


def test_ids_can_be_asked_for(tmp_path):
    frame = found(BOX, BOX, classes=[9, 0], names=["Katze"])
    evaluation = bc.evaluate([frame], yolo(tmp_path), match_by="id")
    assert evaluation.boxes.map == 1
    assert evaluation.notes == ["left out detections of classes that the set lacks: 9 (1 in all)"]


def test_classes_of_one_name_stay_apart(tmp_path):
    root = yolo(tmp_path, f"{ROW}\n1 .1 .2 .2 .4", names="[crane, crane]")
    by_class = bc.evaluate([found(names=["crane", "crane"])], root).boxes.by_class
    assert {name: each.map for name, each in by_class.items()} == {"crane (0)": 1, "crane (1)": 0}
    with pytest.raises(ValueError, match="0, 1 are all named 'crane'"):
        bc.evaluate([found(classes=[2], names={2: "crane"})], root)


def test_a_crowd_excuses_what_is_inside_it(tmp_path):
    root = make(tmp_path, coco_set({"bbox": [0, 0, 60, 100], "iscrowd": 1}))
    scores = bc.evaluate([found(ELSEWHERE, [5, 50, 20, 70], BOX)], root).boxes
    assert (scores.objects, scores.map) == (1, 1)


@pytest.mark.parametrize(
    ("others", "expected"), [([], 1), ([ELSEWHERE] * 3, 1), ([[0, 0, 9, 9]], 0.5)]
)
def test_a_difficult_object_excuses_only_its_own_detections(tmp_path, others, expected):
    difficult = voc_object(box=ELSEWHERE, more="<difficult>1</difficult>")
    root = make(tmp_path, {"a.png": None, "a.xml": voc(difficult, voc_object())})
    scores = bc.evaluate([found(*others, BOX)], root).boxes
    assert (scores.objects, scores.map) == (1, pytest.approx(expected))


def test_every_shape_ignores_a_difficult_object(tmp_path):
    corner = {"bbox": ELSEWHERE, "segmentation": [[0, 0, 40, 0, 40, 40, 0, 40]]}
    files = coco_set(corner | {"keypoints": [9, 9, 2]}, segmentation=SQUARE, keypoints=[90, 50, 2])
    dataset = bc.read_dataset(make(tmp_path, files))
    dataset.objects.difficult[1] = True
    boxes = [ELSEWHERE, ELSEWHERE, BOX]
    points = [[[9, 10, 1]], [[10, 9, 1]], [[90, 50, 1]]]
    frame = found(*boxes, masks=list(map(mask_of, boxes)), keypoints=points, size=(200, 100))
    for detections in frame, frame[2:]:
        evaluation = bc.evaluate([detections], dataset)
        for scores in evaluation.boxes, evaluation.masks, evaluation.keypoints:
            assert (scores.objects, scores.map) == (1, 1)


def test_labels_follow_an_exif_turn(tmp_path):
    stored = Image.new("RGB", (200, 100))
    stored.paste("red", (16, 16, 80, 48))
    exif = Image.Exif()
    exif[0x0112] = 6
    stored.save(jpeg := io.BytesIO(), "jpeg", exif=exif, subsampling=0)
    labels = coco(images=[IMAGE | {"file_name": "a.jpg"}], bbox=[16, 16, 64, 32])
    root = make(tmp_path, {"a.jpg": jpeg.getvalue(), "a.json": labels})
    assert bc.evaluate(find_red, root).boxes.map == 1


def test_a_detection_in_an_empty_picture_costs_precision(tmp_path):
    frames = [bc.Detections([BOX], [0.9], [0]), found()]
    assert bc.evaluate(frames, yolo(tmp_path, "", ROW)).boxes.map == pytest.approx(0.5)


def test_no_detections_score_zero_and_say_so(tmp_path):
    evaluation = bc.evaluate([NOTHING], yolo(tmp_path))
    assert (evaluation.boxes.map, evaluation.boxes.objects) == (0, 1)
    assert evaluation.notes == ["nothing was detected in any picture"]


def test_a_set_without_objects_is_refused(tmp_path):
    with pytest.raises(ValueError, match="split val has no labelled objects"):
        bc.evaluate([found()], yolo(tmp_path, ""))


def test_a_high_threshold_is_noticed(tmp_path):
    evaluation = bc.evaluate([bc.Detections([BOX], [0.3], [0])], yolo(tmp_path))
    assert noted(evaluation, "no detection scores under 0.30")


def test_more_objects_than_count_are_noticed(tmp_path):
    root = yolo(tmp_path, f"{ROW}\n0 .1 .2 .2 .4")
    limited = bc.evaluate([found(BOX, ELSEWHERE)], root, max_detections=1)
    assert limited.boxes.recall == 0.5
    assert noted(limited, "2 objects of one class, but only the best 1 boxes count")


@pytest.mark.parametrize(
    ("splits", "expected"),
    [(["train", "val", "test"], "val"), (["train", "test"], "test"), (["train"], "train")],
)
def test_the_default_split_is_held_out_and_named(tmp_path, splits, expected):
    evaluation = bc.evaluate(find_red, with_splits(tmp_path, *splits))
    assert (evaluation.split, evaluation.pictures) == (expected, 1)
    assert noted(evaluation, f"scored {expected}, ")


def test_a_split_can_be_chosen_from_an_open_set(tmp_path):
    dataset = bc.read_dataset(with_splits(tmp_path, "train", "val"))
    evaluation = bc.evaluate(find_red, dataset, "train")
    assert (evaluation.split, evaluation.notes) == ("train", [])


def test_no_split_is_guessed(tmp_path):
    files = {f"annotations/instances_{split}.json": coco() for split in ("train", "night")}
    with pytest.raises(ValueError, match="no val or test, so choose a `split`"):
        bc.evaluate(find_red, make(tmp_path, files | {"images/a.png": None}))


def test_training_pictures_in_val_are_reported(tmp_path):
    root = yolo(tmp_path, more="train: images/val")
    assert noted(bc.evaluate(find_red, root), "also in train: 1")


def test_a_damaged_picture_is_named_or_skipped(tmp_path):
    root = make(yolo(tmp_path, ROW, ROW), {"images/val/1.png": "text"})
    with pytest.raises(bc.FormatError, match=r"1\.png"):
        bc.evaluate(find_red, root)
    evaluation = bc.evaluate(find_red, root, on_error="skip")
    assert (evaluation.pictures, evaluation.boxes.map) == (1, 1)
    assert noted(evaluation, "1.png: skipped")


def test_an_object_without_an_outline_does_not_spoil_the_masks(tmp_path):
    root = make(tmp_path, coco_set({"bbox": ELSEWHERE}, segmentation=SQUARE))
    frame = found(ELSEWHERE, BOX, masks=[mask_of([5, 5, 20, 20]), mask_of(BOX)], size=(200, 100))
    evaluation = bc.evaluate([frame], root)
    assert (evaluation.boxes.objects, evaluation.masks.objects, evaluation.masks.map) == (2, 1, 1)
    assert noted(evaluation, "having only a box: 1")


def test_masks_may_start_after_many_empty_frames(tmp_path):
    root = yolo(tmp_path, *[""] * 399, "0 .4 .3 .6 .3 .6 .7 .4 .7", more="task: segment")
    frames = {"399.png": found(masks=[mask_of(BOX)], size=(200, 100))}
    assert bc.evaluate(frames, root).masks.map == 1


def test_masks_do_not_pile_up(tmp_path):
    side = 2000
    images = [IMAGE | {"id": id, "file_name": f"{id}.png"} for id in range(1, 41)]
    images = [image | {"width": side, "height": side} for image in images]
    root = make(tmp_path, {"a.json": coco(images=images, segmentation=SQUARE)})
    masks = np.ones((50, 160, 160), bool)
    frames = (found(*[BOX] * 50, masks=masks, size=(side, side)) for _ in images)
    tracemalloc.start()
    evaluation = bc.evaluate(frames, root / "a.json")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert evaluation.masks.map == 1
    assert peak < len(images) * masks.nbytes / 3


def test_a_shape_that_one_side_lacks_is_reported(tmp_path):
    root = make(tmp_path, coco_set(segmentation=SQUARE))
    evaluation = bc.evaluate([found(keypoints=np.ones((1, 2, 3)))], root)
    assert noted(evaluation, "masks, which the detections lack")
    assert noted(evaluation, "keypoints, which the data set lacks")


def test_keypoints_with_only_a_box_are_measured_against_part_of_it(tmp_path):
    root = yolo(tmp_path, f"{ROW} .5 .5 2 .45 .4 2", more="kpt_shape: [2, 3]")
    # At this distance, the similarity is 0.72.
    shift = np.sqrt(-np.log(0.72) * 2 * 0.53 * 40 * 40)
    frames = [found(keypoints=[[[100 + shift, 50, 1], [90, 40 + shift, 1]]])]
    evaluation = bc.evaluate(frames, root)
    assert evaluation.keypoints.map == pytest.approx(0.5)
    assert noted(evaluation, "sigma to be 1/2")
    with pytest.raises(ValueError, match="2 positive `keypoint_sigmas`"):
        bc.evaluate(frames, root, keypoint_sigmas=[0.1])
    other_count = bc.evaluate([found(keypoints=np.ones((1, 17, 3)))], root)
    assert other_count.keypoints is None
    assert noted(other_count, "the data set has 2, and the detections 17")


@pytest.mark.parametrize(("along", "across", "expected"), [(0, 0, 1), (8, 0, 0.7), (0, 8, 0)])
def test_rotated_boxes_overlap_as_rotated(tmp_path, along, across, expected):
    cos, sin = np.cos(0.6), np.sin(0.6)
    corners = bc.geometry.obb_corners(np.array([[100, 50, 80, 10, 0.6]], np.float32)) / [200, 100]
    root = yolo(tmp_path, " ".join(map(str, [0, *corners.ravel()])), more="task: obb")
    centre = [100 + along * cos - across * sin, 50 + along * sin + across * cos]
    evaluation = bc.evaluate([found(obb=[[*centre, 80, 10, 0.6]])], root)
    assert evaluation.rotated_boxes.map == pytest.approx(expected)
    assert noted(bc.evaluate([found()], root), "rotated boxes, which the detections lack")


def test_it_prints_as_a_table_of_plain_text(tmp_path):
    root = yolo(tmp_path, f"{ROW}\n1 .1 .2 .2 .4", names='[cat, "\\e[2Jdog"]')
    evaluation = bc.evaluate([found(names=["cat"])], root)
    rows = [line.split() for line in str(evaluation).splitlines()]
    assert ["cat", "1", "100.0", "100.0", "100.0", "100.0"] in rows
    assert ["boxes", "2", "50.0", "50.0", "50.0", "50.0"] in rows
    assert "\x1b" not in str(evaluation)
    assert "boxes 0.500" in repr(evaluation)
    assert json.loads(json.dumps(evaluation.as_dict()))["boxes"]["by_class"]["cat"]["map"] == 1


def test_a_missing_hotcoco_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "hotcoco", None)
    for module in "_tally", "_scorers", "_shapes":
        monkeypatch.delitem(sys.modules, f"bbox_codec.datasets.scoring.{module}", raising=False)
    with pytest.raises(ModuleNotFoundError, match="'evaluate' extra"):
        bc.evaluate([found()], yolo(tmp_path))


@pytest.mark.parametrize("count", [3, 4])
def test_the_first_problems_of_the_data_set_are_noted(tmp_path, count):
    evaluation = bc.evaluate([found()] * count, yolo(tmp_path, *[f"{ROW}\n{ROW}"] * count))
    assert sum("duplicate row" in note for note in evaluation.notes) == 3
    assert ("the data set has 4 problems, which `inspect` lists" in evaluation.notes) == (
        count == 4
    )
