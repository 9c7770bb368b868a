"""What holds for the families beyond their maths, which test_reference.py checks."""

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode import storage
from tests.boxdecode.comparison import CASES, WIDE_PICTURE, case_named, draw_frame
from tests.boxdecode.planted import Thing

THING = Thing(120.5, 60.25, 50, 40, 0.75, 1)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_zeros_are_an_empty_frame(case):
    frame = draw_frame(case)
    decoder = frame.decoder()
    decoder.score_threshold = 0
    zeros = [np.zeros_like(head) for head in frame.heads]
    assert np.asarray(decoder(zeros, *WIDE_PICTURE)).shape == (0, 6)


@pytest.mark.parametrize(
    ("name", "num_classes"), [("detr queries", 3), ("effdet levels", 4), ("centernet maps", 2)]
)
def test_logits_tell_heads_of_equal_shape_apart(name, num_classes):
    def class_heads_last(stored):
        others = {role: tensors for role, tensors in stored.items() if role != "class"}
        return storage.by_role(others) + stored["class"]

    for order in storage.by_role, class_heads_last:
        draw_frame(case_named(name), num_classes=num_classes, order=order).check()


@pytest.mark.parametrize(
    ("decode_type", "kind"),
    [
        ("yolov8", "bbox"),
        ("yolov8-seg", "segmentation"),
        ("yolov8-pose", "pose"),
        ("yolov8-obb", "bbox"),
    ],
)
def test_results_fit_a_payload(decode_type, kind):
    found = draw_frame(case_named(f"{decode_type} levels")).decode()
    again = bc.decode(bc.encode(found), *WIDE_PICTURE, kind=kind)
    assert again.class_id.tolist() == found.class_id.tolist()
    np.testing.assert_allclose(again.xyxy, found.xyxy, atol=0.5)
