import numpy as np
import pytest
from PIL import Image

import bbox_codec as bc
from bbox_codec.drawing._objects import draw_objects

RED = [255, 77, 79]


@pytest.mark.parametrize(("side", "drawn_side"), [(32, 480), (640, 640), (4000, 4000)])
def test_lines_and_captions_scale_with_the_picture(side, drawn_side):
    picture = np.zeros((side, side, 3), np.uint8)
    image = bc.drawing.draw(
        picture, bc.Detections([np.array([1, 2, 3, 3]) * side / 4], [0.5], [0]), ["cat"]
    )
    assert image.shape == (drawn_side, drawn_side, 3) and not picture.any()
    is_red = (image == RED).all(axis=2)
    assert 1 / 600 < is_red[drawn_side * 5 // 8, : drawn_side // 2].sum() / drawn_side < 1 / 100
    assert 1 / 100 < is_red[: drawn_side // 2].any(axis=1).sum() / drawn_side < 1 / 25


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
    assert not bc.drawing.draw(np.zeros((300, 9, 3), np.uint8), found).any()
    found.size = 20, 20
    with pytest.raises(ValueError, match="20x20.*9x300"):
        bc.drawing.draw(np.zeros((300, 9, 3), np.uint8), found)


def black(width=640, height=480):
    return np.zeros((height, width, 3), np.uint8)


def everything():
    rng = np.random.default_rng(0)
    near = rng.uniform(0, 300, (6, 2))
    return bc.Detections(
        np.hstack([near, near + rng.uniform(10, 170, (6, 2))]),
        rng.random(6),
        range(6),
        masks=rng.integers(0, 256, (6, 12, 12)),
        keypoints=rng.random((6, 17, 3)) * (640, 480, 1),
    )


def without_captions(picture, found, **options):
    return bc.drawing.draw(picture, found, captions=[""] * len(found), **options)


VIEWS = {
    "packed": lambda: black(),
    "crop": lambda: black(700, 500)[10:490, 30:670],
    "reversed channels": lambda: black()[..., ::-1],
    "mirrored": lambda: black()[::-1, ::-1],
    "with alpha": lambda: np.zeros((480, 640, 4), np.uint8)[..., :3],
    "planes": lambda: np.zeros((3, 480, 640), np.uint8).transpose(1, 2, 0),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("color", ["rgb", "bgr"])
def test_in_place_on_any_view(view, color):
    frame = VIEWS[view]()
    frame[...] = np.random.default_rng(1).integers(0, 256, frame.shape)
    rgb = frame if color == "rgb" else frame[..., ::-1]
    expected = bc.drawing.draw(rgb, everything())
    assert (expected != rgb).any()
    assert bc.drawing.draw(frame, everything(), color=color, in_place=True) is frame
    np.testing.assert_array_equal(rgb, expected)


def test_nothing_outside_a_view_is_touched():
    whole = black()
    found = bc.Detections([[-50, -50, 900, 900]], [1], [0], masks=np.full((1, 8, 8), 255))
    bc.drawing.draw(whole[100:200, 100:300], found, in_place=True)
    assert whole.any(axis=2).sum() == whole[100:200, 100:300].any(axis=2).sum() > 19_000


@pytest.mark.parametrize(("scale", "line"), [(1, 2), (2, 4)])
def test_an_outline_lies_just_inside_its_box(scale, line):
    expected = black()
    expected[50:250, 100:300] = RED
    expected[50 + line : 250 - line, 100 + line : 300 - line] = 0
    found = bc.Detections([[100, 50, 300, 250]], [1], [0])
    np.testing.assert_array_equal(without_captions(black(), found, scale=scale), expected)


def test_the_best_box_is_on_top_and_tracks_have_their_own_colours():
    found = bc.Detections([[100, 50, 300, 250]] * 2, [0.9, 0.2], [0, 1])
    assert without_captions(black(), found)[50, 100].tolist() == RED
    found.track_id = np.array([13, 0])
    assert without_captions(black(), found)[50, 100].tolist() == [30, 144, 255]


def test_a_mask_is_tinted_exactly_where_source_masks_has_it():
    masks = np.random.default_rng(0).integers(0, 256, (1, 16, 16))
    found = bc.Detections([[100, 50, 500, 400]], [1], [0], masks=masks, size=(640, 480))
    inside = np.s_[52:398, 102:498]
    image = without_captions(black() + 100, found)[inside]
    np.testing.assert_array_equal((image != 100).any(axis=2), found.source_masks()[0][inside])
    tinted = [162, 91, 92]  # 60% of the grey and 40% of the red
    assert np.unique(image.reshape(-1, 3), axis=0).tolist() == [[100] * 3, tinted, RED]


@pytest.mark.parametrize(
    ("options", "caption"),
    [
        ({}, "class 1 0.50"),
        ({"names": ["cat", "dog"]}, "dog 0.50"),
        ({"names": ["cat", "dog"], "track_id": [7]}, "#7 dog 0.50"),
        ({"names": ["cat", "dog"], "track_id": [-1]}, "dog 0.50"),
    ],
)
def test_what_a_caption_says(options, caption):
    found = bc.Detections([[100, 50, 300, 250]], [0.5], [1], **options)
    image = bc.drawing.draw(black(), found)
    np.testing.assert_array_equal(image, bc.drawing.draw(black(), found, captions=[caption]))
    assert (image != bc.drawing.draw(black(), found, captions=[caption[:-1] + "1"])).any()


def test_captions_stay_with_their_rows():
    found = bc.Detections([[100, 50, 200, 150], [400, 50, 500, 150]], [0.1, 0.9], [0, 0])
    above = bc.drawing.draw(black(), found, captions=["a", ""])[:50]
    assert above[:, :300].any() and not above[:, 300:].any()


def test_any_name_is_one_short_line_and_unlike_the_others():
    names = [
        "猫",
        "犬",
        "кошка",
        "قطة",
        "a\nb",
        "a\x00b",
        "\ud800",
        "x" * 10**6,
        "e" + "\u0301" * 99,
    ]
    found = bc.Detections([[10, 100, 50, 140]], [0.5], [0])
    images = [bc.drawing.draw(black(), found, [name]) for name in names]
    assert len({image.tobytes() for image in images}) == len(names)
    for image in images:
        assert image[86:100].any() and not image[:86].any() and not image[:, 400:].any()


def test_a_crowd_of_small_objects_stays_visible():
    x, y = np.mgrid[100:500:20, 100:400:20].reshape(2, -1)
    xyxy = np.column_stack([x, y, x + 16, y + 16])
    found = bc.Detections(xyxy, np.linspace(1, 0.3, len(x)), 0 * x, track_id=np.arange(len(x)))
    image = bc.drawing.draw(black(), found)
    assert image[:100].any() and not image[y + 8, x + 8].any()


@pytest.mark.parametrize(
    ("count", "side", "caption"), [(15, 10, "person 0.50"), (16, 30, "person"), (16, 10, "")]
)
def test_in_a_crowd_a_caption_shrinks_to_suit_its_box(count, side, caption):
    xyxy = [[300, 300, 400, 400]] * (count - 1) + [[50, 50, 50 + side, 50 + side]]
    found = bc.Detections(xyxy, [0.9] * (count - 1) + [0.5], [0] * count, names=["person"])
    expected = bc.drawing.draw(black(), found[-1:], captions=[caption])
    np.testing.assert_array_equal(bc.drawing.draw(black(), found)[:200], expected[:200])


def test_captions_do_not_cover_one_another():
    found = bc.Detections([[100, 100, 400, 400]] * 3, [0.9, 0.8, 0.7], [0, 1, 2])
    alone = bc.drawing.draw(black(), found[:1])[:100].any(axis=2).sum()
    together = (bc.drawing.draw(black(), found) != without_captions(black(), found)).any(axis=2)
    assert together.sum() > 2.8 * alone


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 3e38, -3e38, 1e9])
@pytest.mark.parametrize("rotated", [False, True])
def test_one_wild_value_anywhere(value, rotated):
    for column in range(5):
        found = everything()
        found.obb = np.float32([[200, 200, 90, 40, 1]] * 6) if rotated else None
        for array in found.xyxy, found.keypoints, found.score, found.obb if rotated else found.xyxy:
            array.reshape(-1)[column] = value
        assert bc.drawing.draw(black(), found).any()
        assert bc.drawing.draw(black(240, 200), found).any()


def test_objects_without_scores():
    image, masks = black(), np.zeros((1, 480, 640), bool)
    masks[0, 300:400, 400:500] = True
    points = [[[200, 200, 2], [250, 200, 0]]]
    draw_objects(image, [[100, 100, 300, 300]], [0], ["cat"], keypoints=points, masks=masks)
    assert image[350, 450].tolist() == [102, 31, 32] and image[300, 450].tolist() == RED
    assert image[200, 200].tolist() == [255] * 3 and not image[200, 250].any()
    assert image[:100].any()


@pytest.mark.parametrize(
    ("picture", "options", "error", "cause"),
    [
        (black(), {"color": "gray"}, ValueError, "`color`"),
        (black(), {"scale": np.nan}, ValueError, "`scale`"),
        (black(), {"captions": ["a"]}, ValueError, "6 `captions`, found 1"),
        (black(), {"captions": "abcdef"}, TypeError, "one str"),
        (black()[..., 0], {}, ValueError, r"found uint8 \(480, 640\)"),
        ("a.png", {"in_place": True}, TypeError, "NumPy array"),
        (np.broadcast_to(black(), (480, 640, 3)), {"in_place": True}, ValueError, "read-only"),
    ],
)
def test_wrong_arguments(picture, options, error, cause):
    with pytest.raises(error, match=cause):
        bc.drawing.draw(picture, everything(), **options)


def gradient():
    rows, columns = np.mgrid[:40, :60]
    return np.uint8(np.dstack([rows * 6, columns * 4, np.full_like(rows, 30)]))


@pytest.mark.parametrize(
    ("suffix", "format", "most_lost"),
    [
        (".png", "PNG", 0),
        (".BMP", "BMP", 0),
        (".tiff", "TIFF", 0),
        (".jpeg", "JPEG", 8),
        (".webp", "WEBP", 12),
    ],
)
@pytest.mark.parametrize(
    "view",
    [np.copy, np.asfortranarray, lambda rgb: rgb[..., ::-1].copy()[..., ::-1]],
    ids=["C order", "planes", "BGR seen backwards"],
)
def test_a_saved_picture_opens_with_its_colours(tmp_path, suffix, format, most_lost, view):
    path = tmp_path / f"out{suffix}"
    bc.drawing.save(path, view(gradient()))
    with Image.open(path) as saved:
        assert (saved.format, saved.mode) == (format, "RGB")
        assert abs(np.int16(saved) - gradient()).max() <= most_lost
    assert abs(np.int16(bc.drawing.read(path)) - gradient()).max() <= most_lost


@pytest.mark.parametrize(
    ("name", "image", "problem"),
    [
        ("out.gif", gradient(), "expected a name that ends in"),
        ("out.png", gradient() / 255, "expected a uint8 picture .* found float64"),
        ("out.webp", np.zeros((1, 16_384, 3), np.uint8), "up to 16383, found 16384x1"),
        ("out.jpg", np.zeros((65_501, 1, 3), np.uint8), "up to 65500, found 1x65501"),
    ],
)
def test_a_picture_that_cannot_be_saved_leaves_no_file(tmp_path, name, image, problem):
    with pytest.raises(ValueError, match=problem):
        bc.drawing.save(tmp_path / name, image)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize(("color", "step"), [("rgb", 1), ("bgr", -1)])
def test_a_file_is_drawn_on_as_its_pixels_would_be(tmp_path, suffix, color, step):
    path = tmp_path / f"in{suffix}"
    bc.drawing.save(path, gradient().repeat(8, 0).repeat(8, 1))
    found = bc.Detections([[40, 60, 200, 220]], [0.5], [0])
    expected = bc.drawing.draw(bc.drawing.read(path)[..., ::step], found, color=color)
    assert np.array_equal(bc.drawing.draw(path, found, color=color), expected)
