import numpy as np
import pytest

import bbox_codec as bc

RED = [255, 77, 79]


@pytest.mark.parametrize(("side", "drawn_side"), [(32, 480), (640, 640), (4000, 4000)])
def test_lines_and_captions_scale_with_the_picture(side, drawn_side):
    picture = np.zeros((side, side, 3), np.uint8)
    image = bc.drawing.draw(
        picture, bc.Detections([np.array([1, 2, 3, 3]) * side / 4], [0.5], [0]), ["cat"]
    )
    assert image.shape == (drawn_side, drawn_side, 3) and not picture.any()
    is_red = (image == RED).all(axis=2)
    assert 1 / 500 < is_red[drawn_side * 5 // 8, : drawn_side // 2].sum() / drawn_side < 1 / 100
    assert 1 / 60 < is_red[: drawn_side // 2].any(axis=1).sum() / drawn_side < 1 / 25


def test_rotated_boxes_and_only_visible_limbs():
    points = np.zeros((1, 17, 3))
    points[0, 5:8] = (100, 100, 1), (200, 100, 1), (100, 200, 0.1)
    found = bc.Detections(
        [[0, 0, 400, 400]], [1], [0], keypoints=points, obb=[[300, 300, 100, 100, np.pi / 4]]
    )
    image = bc.drawing.draw(np.zeros((400, 400, 3), np.uint8), found)
    assert image[100, 150].any() and not image[150, 100].any()
    assert image[335, 335].any() and not image[200, 0].any()


def test_wild_values_and_wrong_sizes():
    found = bc.Detections([[-1e30, np.nan, 1e30, 5]], [1], [-7], obb=[[1e30, 0, 1e30, 1, np.nan]])
    assert bc.drawing.draw(np.zeros((300, 9, 3), np.uint8), found, {-7: "a\n" * 99}).any()
    found.size = 20, 20
    with pytest.raises(ValueError, match="20x20.*9x300"):
        bc.drawing.draw(np.zeros((300, 9, 3), np.uint8), found)
