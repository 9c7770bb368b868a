import json

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode import planted
from tests.boxdecode.comparison import CASES, assert_same, case_named, draw_frame
from tests.boxdecode.test_archive import GOOD
from tests.boxdecode.test_decoder import EXPORTED, LEVELS
from tests.boxdecode.test_families import THING
from tests.yolo.files import picture


def test_postprocess_to_text(cli, tmp_path):
    np.savez(tmp_path / "a.npz", *LEVELS)
    (tmp_path / "model").write_bytes(GOOD)
    by_type = json.loads(
        cli("postprocess", "a.npz", "--type", "yolov8", "--size", "512x256", "--format", "jsonl")
    )
    assert json.loads(
        cli("postprocess", "a.npz", "--archive", "model", "--format", "jsonl")
    ) == by_type | {"class_name": "b"}
    np.testing.assert_allclose(
        [by_type[key] / 2 for key in ("x1", "y1", "x2", "y2")], THING.xyxy, atol=0.01
    )


def test_a_quantized_batch_becomes_a_recording(cli, tmp_path):
    np.save(tmp_path / "a.npy", np.int16(np.concatenate([EXPORTED, 0 * EXPORTED]) * 4))
    options = (
        "--type yolov8 --size 256x128 --model-size 256x128 --quantization [0.25,0] --capacity 2"
    )
    cli("postprocess", "a.npy", *options.split(), "-o", "a.bbox")
    assert bc.decode_batch((tmp_path / "a.bbox").read_bytes(), frame_size=52).offsets.tolist() == [
        0,
        1,
        1,
    ]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_model_size_is_inferred_only_where_shapes_show_it(case):
    decode_type = case.decode_type
    frame = draw_frame(case)
    try:
        size = bc.boxdecode.infer_model_size(frame.heads, decode_type, **frame.options)
    except ValueError as error:
        assert "`model_size`" in str(error)
        assert not any(head.ndim == 4 for head in frame.heads)
        return
    decoder = bc.BoxDecoder(decode_type, size, **frame.options)
    assert_same(decoder(frame.heads, *frame.request.source_size), frame.expected)


def postprocessed(cli, tmp_path, frame, *more, fails=None):
    np.savez(tmp_path / "a.npz", *frame.heads)
    size = "{}x{}".format(*frame.request.source_size)
    arguments = "a.npz", "--type", frame.model.decode_type, "--size", size, "--format", "jsonl"
    if fails:
        cli("postprocess", *arguments, *more, fails=fails)
        return
    rows = [json.loads(line) for line in cli("postprocess", *arguments, *more).splitlines()]
    assert [row["class_id"] for row in rows] == frame.expected.class_id.tolist()
    xyxy = [[row[key] for key in ("x1", "y1", "x2", "y2")] for row in rows]
    np.testing.assert_allclose(xyxy, frame.expected.xyxy, atol=0.02)


SHOW_THEIR_SIZE = [
    "yolov8 Rockchip",
    "yolov9 flattened",
    "yolov5 ncnn",
    "yolov5 table with levels",
    "yolov6 levels",
    "yolov6 joined",
    "yolov6 exported",
    "yolo-nas corners",
    "yolo12-seg after NMS",
]
NEED_NO_SIZE = ["rtdetr rows", "ssd TF1", "ssd TF2", "ssd DetectionOutput", "ssd NVIDIA 300"]
NEED_A_SIZE = [
    "yolo12 after NMS",
    "yolov7 rows",
    "yolov8 EfficientNMS",
    "rcnn labels second",
    "rtdetr D-FINE",
]


@pytest.mark.parametrize("name", SHOW_THEIR_SIZE + NEED_NO_SIZE + NEED_A_SIZE)
def test_postprocess_with_and_without_a_model_size(cli, tmp_path, name):
    frame = draw_frame(case_named(name), size=(256, 256))
    postprocessed(cli, tmp_path, frame, "--model-size", "256x256")
    postprocessed(cli, tmp_path, frame, fails="--model-size" if name in NEED_A_SIZE else None)


def test_a_table_that_is_not_square_is_refused_with_its_size(cli, tmp_path):
    frame = draw_frame(case_named("yolov8 exported"), size=(512, 128))
    postprocessed(cli, tmp_path, frame, fails="512x128")


def test_an_exported_tensor_is_taken_to_be_square():
    assert bc.boxdecode.infer_model_size(np.zeros((1, 336, 8400), np.float16), "yolov8") == (
        640,
        640,
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.npz --size 9x9", "--type"),
        ("a.npz --type yolov8", "--size"),
        ("a.npz --type yolo99 --size 9x9", "yolo11"),
        ("cut.npz --type yolov8 --size 9x9", "cut.npz"),
        ("objects.npz --type yolov8 --size 9x9", "objects.npz"),
        ("a.npz --type effdet --size 9x9 --model-size 256x128", "expects"),
    ],
)
def test_postprocess_errors(cli, tmp_path, arguments, cause):
    np.savez(tmp_path / "a.npz", *LEVELS)
    np.savez(tmp_path / "objects.npz", np.array([{}]))
    (tmp_path / "cut.npz").write_bytes((tmp_path / "a.npz").read_bytes()[:999])
    cli("postprocess", *arguments.split(), fails=cause)


def test_draw_a_frame_of_masks(cli, tmp_path):
    found = bc.BoxDecoder("yolov8-seg", planted.MODEL)(
        planted.v8_levels(THING, "yolov8", "seg"), 512, 256
    )
    (tmp_path / "a.bbox").write_bytes(bc.encode(found[:0], capacity=1) + bc.encode(found))
    (tmp_path / "a.png").write_bytes(picture(size=(512, 256)))
    options = "--kind segmentation --frame-size 25628 --frame 1 --model-size 256x128"
    cli("draw", "a.bbox", "a.png", "-o", "b.png", *options.split())
    blue = bc.drawing.read(tmp_path / "b.png")[120, :, 2]
    assert (blue[100], blue[230] > 100, blue[270]) == (0, True, 0)
