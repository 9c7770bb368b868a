"""Every layout of every family against the reference decoder, on random frames."""

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode import storage
from tests.boxdecode.comparison import (
    CASES,
    TALL_MODEL,
    TALL_PICTURE,
    WIDE_MODEL,
    WIDE_PICTURE,
    assert_same,
    case_named,
    draw_frame,
)
from tests.boxdecode.reference import masks
from tests.boxdecode.reference.families.yolov8 import EITHER_KIND_OF_HEAD
from tests.boxdecode.reference.model import Model
from tests.boxdecode.reference.unmapping import Placement


def model_of(case):
    return Model(case.decode_type, WIDE_MODEL)


def repeats_another(case):
    """Such types are compared once, and spared the variations."""
    family = model_of(case).family
    same_table_as_v8 = family in ("yolov10", "yolo26") and case.layout.name == "exported"
    return family in ("yolov7", "yolov9", "yolo11", "yolo12") or same_table_as_v8


EVERY_FORM = [case for case in CASES if not repeats_another(case)]
DISTINCT = [case for case in EVERY_FORM if not case.layout.is_rigid]
DETECT = [case for case in DISTINCT if model_of(case).task == "detect"]
NMS_FREE = [case for case in CASES if case.layout.policy is EITHER_KIND_OF_HEAD]
PER_LEVEL = [case for case in CASES if case.layout.name in ("levels", "plain", "split", "packed")]


def with_task(task, cases=DISTINCT):
    return [case for case in cases if model_of(case).task == task]


def named(*names):
    return [case_named(name) for name in names]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


# The frames themselves


def test_every_decode_type_has_a_reference():
    assert {case.decode_type for case in CASES} == set(bc.boxdecode.DECODE_TYPES)


@each(PER_LEVEL)
def test_every_level_and_anchor_is_decoded(case):
    frame = draw_frame(case, source_size=WIDE_MODEL, iou_threshold=0.99, top_k=None)
    heads = case.layout.make(np.random.default_rng(0), frame.model)
    cells = case.layout.read(heads, frame.model)
    reported = set(zip(frame.expected.level, frame.expected.anchor))
    assert reported == set(zip(cells.level, cells.anchor))
    frame.check()


@each([case for case in DISTINCT if case.layout.policy.default_iou])
def test_frames_give_nms_work_to_do(case):
    with_nms = draw_frame(case).expected
    without = draw_frame(case, iou_threshold=0.99).expected
    assert len(with_nms.score) < len(without.score)


# Pictures


@each(CASES)
def test_defaults(case):
    draw_frame(case).check()


@each(DISTINCT)
@pytest.mark.parametrize(
    ("size", "source_size", "resize"),
    [
        (WIDE_MODEL, WIDE_PICTURE, "letterbox"),
        (WIDE_MODEL, TALL_PICTURE, "letterbox"),
        (TALL_MODEL, TALL_PICTURE, "letterbox-top-left"),
        (TALL_MODEL, WIDE_PICTURE, "stretch"),
    ],
    ids=["bars above", "bars beside", "top left", "stretch"],
)
def test_resizes(case, size, source_size, resize):
    draw_frame(case, size=size, source_size=source_size, resize=resize, seed=1).check()


@each(EVERY_FORM)
def test_a_placement_of_the_callers(case):
    placement = Placement(gain=(0.56, 0.563), pad=(12.5, 21))
    draw_frame(case, placement=placement, seed=2).check()


@each(with_task("seg"))
@pytest.mark.parametrize("resize", ["letterbox", "letterbox-top-left", "stretch"])
def test_masks_at_the_sources_size(case, resize):
    frame = draw_frame(case, source_size=TALL_PICTURE, resize=resize, top_k=8)
    expected = frame.expected
    sampled = masks.sample_at_source(expected.masks, expected.placement, TALL_PICTURE)
    found = frame.decode()
    assert found.source_masks().any()

    # The box that was found does the cutting, as its edge may fall on a pixel's centre.
    for mask, values, xyxy in zip(found.source_masks(), sampled, found.xyxy, strict=True):
        inside = masks.centres_within(values.shape, xyxy)
        clear = abs(values - 127.5) > 1  # masks are rounded to bytes before they are sampled
        np.testing.assert_array_equal(mask[clear], (inside & (values > 127.5))[clear])


@each(DISTINCT)
def test_a_batch_of_pictures_of_two_sizes(case):
    wide = draw_frame(case, source_size=WIDE_PICTURE, seed=3)
    tall = draw_frame(case, source_size=TALL_PICTURE, seed=4)
    heads = [np.concatenate(pair) for pair in zip(wide.heads, tall.heads)]
    widths, heights = zip(WIDE_PICTURE, TALL_PICTURE)
    first, second = wide.decoder().batch(heads, widths, heights)
    assert_same(first, wide.expected)
    assert_same(second, tall.expected)


# Storage


@each(DISTINCT)
@pytest.mark.parametrize(
    ("order", "memory"),
    [
        (storage.by_role, storage.channels_last),
        (storage.coarsest_first, storage.channels_last_view),
        (storage.by_level, storage.no_batch_axis),
        (storage.by_level, storage.with_gaps),
        (storage.by_role, storage.padded_rows),
    ],
)
def test_orders_and_memory_layouts(case, order, memory):
    draw_frame(case, order=order, memory=memory, top_k=20).check()


# Heads of equal depth in a level are told apart by their order alone.
@each(
    [case for case in DISTINCT if case.layout.name != "split" and case.decode_type != "centernet"]
)
def test_roles_in_reverse_order(case):
    draw_frame(case, order=storage.roles_reversed, top_k=20).check()


@each([case for case in DISTINCT if case.layout.joinable])
@pytest.mark.parametrize(
    ("dtype", "memory"),
    [("float32", storage.channels_first), ("int8", storage.channels_last)],
)
def test_joined_heads(case, dtype, memory):
    draw_frame(case, order=storage.joined, dtype=dtype, memory=memory).check()


@each([case for case in DISTINCT if case.layout.name in ("exported", "normalized", "decoded")])
def test_transposed_tables(case):
    frame = draw_frame(case, memory=storage.transposed_table)
    if case.decode_type.startswith(("yolov5", "yolox")):
        frame.options["num_classes"] = 5  # or it looks like a table without objectness
    frame.check()


@each(DISTINCT)
@pytest.mark.parametrize("memory", [storage.channels_first, storage.channels_last])
@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_small_element_types(case, dtype, memory):
    """Coarse steps make many scores equal, so this also checks who wins a tie."""
    if dtype == "int8" and not case.layout.fits_8_bits:
        dtype = "int16"
    draw_frame(case, dtype=dtype, memory=memory, seed=5).check()


@each(named("yolov5-seg levels", "yolov8-pose levels", "yolox exported", "centernet maps"))
@pytest.mark.parametrize("memory", [storage.channels_first, storage.channels_last])
@pytest.mark.parametrize("dtype", ["float64", "bfloat16", "uint8", "int16", "uint16", "int32"])
def test_other_element_types(case, dtype, memory):
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16
    draw_frame(case, dtype=dtype, memory=memory).check()


@each([case for case in EVERY_FORM if case.layout.is_rigid])
@pytest.mark.parametrize("dtype", ["float16", "int16"])
@pytest.mark.parametrize("memory", [storage.channels_first, storage.with_gaps])
def test_element_types_of_rigid_layouts(case, dtype, memory):
    frame = draw_frame(case, dtype=dtype, memory=memory)
    if dtype == "int16" and any(head.dtype == np.int64 for head in frame.heads):
        with pytest.raises(bc.FormatError, match="integer labels|torchvision's"):
            frame.decode()  # nothing tells the labels from the scores
    else:
        frame.check()


# Selection


@each(named("yolov8 exported", "yolov5 levels", "detr queries"))
def test_multi_label_finds_the_second_class_of_a_cell(case):
    best = draw_frame(case, score_threshold=0.1).expected
    every = draw_frame(case, score_threshold=0.1, multi_label=True)
    assert len(every.expected.score) > len(best.score)
    every.check()


@each(EVERY_FORM)
@pytest.mark.parametrize(
    "options",
    [
        {"score_threshold": 0.05, "iou_threshold": 0.62, "top_k": None},
        {"score_threshold": 0.6, "iou_threshold": 0.21},
        {"classes": [0, 3], "top_k": 4},
        {"multi_label": True},
        {"multi_label": True, "iou_threshold": 0.52, "top_k": 9},
    ],
    ids=["lenient", "strict", "few", "multi-label", "few of multi-label"],
)
def test_thresholds_and_limits(case, options):
    draw_frame(case, seed=6, **options).check()


@each(named("yolov8 levels", "yolo26 levels", "centernet maps"))
def test_a_weak_class_is_found_behind_many_better_candidates(case):
    def weaken_the_last_class(heads, rng):
        for head in heads["class"]:
            head[:, -1] = head[:, -1].clip(max=-5.5)

    options = {"classes": [4], "top_k": 2, "score_threshold": 0.004}
    # Thousands of float32 scores would be too close to call.
    draw_frame(case, edit=weaken_the_last_class, dtype="float16", **options).check()


@each(EVERY_FORM)
def test_agnostic(case):
    # With no padding, no box is clipped to nothing, so NMS sees every one.
    draw_frame(case, agnostic=True, source_size=WIDE_MODEL).check()


@each(DETECT)
def test_agnostic_with_an_iou_threshold(case):
    draw_frame(case, agnostic=True, iou_threshold=0.33, source_size=WIDE_MODEL).check()


def test_agnostic_keeps_one_class_for_a_box_on_the_padding():
    """Clipping leaves such a box no area, so it overlaps nothing, not even its own copy."""
    draw_frame(case_named("effdet levels"), agnostic=True, source_size=TALL_PICTURE).check()


@each(NMS_FREE)
def test_one_to_one_heads_keep_every_pair(case):
    draw_frame(case, iou_threshold=None, crowded=False).check()


@each(NMS_FREE)
def test_one_to_many_heads_lose_their_duplicates_by_default(case):
    draw_frame(case, iou_threshold=None, edit=make_boxes_seven_cells_wide).check()


def make_boxes_seven_cells_wide(heads, rng):
    """Neighbours in a row or column then overlap by 0.75, and diagonal ones by 0.58."""
    between_3_and_4 = np.where(np.isin(np.arange(64) % 16, (3, 4)), 9, -1)
    for head in heads["box"]:
        has_bins = head.shape[1] == 64
        head[:] = between_3_and_4[:, None, None] if has_bins else 3.5


@each(NMS_FREE)
def test_an_iou_threshold_of_one_keeps_every_pair(case):
    draw_frame(case, iou_threshold=1).check()


@each(NMS_FREE)
def test_agnostic_one_to_one_heads(case):
    draw_frame(case, iou_threshold=None, crowded=False, agnostic=True).check()


@each(named("yolov8 levels", "yolov8-obb levels", "yolox levels", "effdet levels"))
def test_an_iou_threshold_of_one_turns_nms_off(case):
    draw_frame(case, iou_threshold=1).check()


def test_only_the_best_thousand_proposals_of_a_level_count():
    def crowd_the_finest_level(heads, rng):
        finest = heads["objectness"][0]
        finest[:] = rng.uniform(-3, 3, finest.shape)

    frame = draw_frame(
        case_named("rcnn-stage1 levels"),
        edit=crowd_the_finest_level,
        dtype="float16",  # thousands of float32 scores would be too close to call
        source_size=WIDE_MODEL,
        iou_threshold=1,
        top_k=None,
    )
    assert (frame.expected.level == 0).sum() == 1000
    frame.check()


def test_a_proposals_size_is_capped():
    def plant_a_giant(heads, rng):
        heads["objectness"][0][0, 1, 0, 0] = 5
        # Far enough up and to the left for the other corner to lie in the picture.
        heads["box"][0][0, 4:8, 0, 0] = -30, -29, 6, 7

    frame = draw_frame(case_named("rcnn-stage1 levels"), edit=plant_a_giant, source_size=WIDE_MODEL)
    np.testing.assert_allclose(frame.expected.xyxy[0], [0, 0, 40, 72])
    frame.check()


# Facts about the model


# Four box logits beside four class logits would be truly ambiguous.
@each([case for case in DISTINCT if case.layout.name != "box logits"])
@pytest.mark.parametrize("num_classes", [1, 2, 3, 4, 32, 51, 64])
def test_class_counts_that_match_other_depths(case, num_classes):
    draw_frame(case, num_classes=num_classes, top_k=10).check()


@each(named("yolov8 levels", "yolo26-pose levels", "yolov8 exported", "yolox exported"))
@pytest.mark.parametrize("strides", [(4, 8, 16, 32), (8, 16, 32, 64)], ids=["P2", "P6"])
def test_usual_strides_are_inferred(case, strides):
    frame = draw_frame(case, strides=strides)
    del frame.options["strides"]
    frame.check()


@each(named("yolov8-obb levels", "yolov8 exported", "yolox levels", "yolox exported"))
def test_other_strides_can_be_given(case):
    draw_frame(case, strides=(16, 64)).check()


@pytest.mark.parametrize(
    ("name", "strides", "anchor_count"),
    [
        ("yolov5 levels", (8, 16, 32), 3),
        ("yolov7-seg levels", (8, 16, 32, 64), 3),
        ("yolov5 anchor axis", (16, 32), 3),
        ("effdet levels", (8, 16, 32, 64, 128), 9),
        ("rcnn-stage1 levels", (4, 8, 16, 32, 64), 3),
        ("rcnn-stage1 levels", (8, 16, 32), 5),
    ],
)
def test_anchors_can_be_given(name, strides, anchor_count):
    rng = np.random.default_rng(0)
    anchors = [(2 * rng.integers(8, 50, (anchor_count, 2))).tolist() for _ in strides]
    draw_frame(case_named(name), strides=strides, anchors=anchors).check()


@each(with_task("pose"))
def test_another_number_of_keypoints(case):
    draw_frame(case, num_keypoints=4).check()


@each(with_task("obb", PER_LEVEL))
@pytest.mark.parametrize("angle", ["raw", "sigmoid"])
def test_either_kind_of_angle(case, angle):
    draw_frame(case, angle=angle).check()
