import json

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode import planted
from tests.boxdecode.comparison import CASES, assert_same, draw_frame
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
