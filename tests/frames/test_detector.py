import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from onnx import TensorProto, helper

import bbox_codec as bc
from tests.frames.models import BOX, CELLS, SIZE, ULTRALYTICS, table, write_onnx, write_tflite

AS_JSON = {"metadata.json": json.dumps(ULTRALYTICS)}
ROWS = np.zeros((1, 300, 6), np.float32)


def frame_of(rgb):
    """Twice the model's width and half as high, so that it is letterboxed. It is BGR."""
    return np.full((32, 128, 3), rgb[::-1], np.uint8)


def assert_finds_red(detector):
    found = detector(frame_of((204, 20, 10)), "bgr")
    np.testing.assert_allclose(np.asarray(found), [[48, 8, 80, 24, 0.8, 0]], atol=0.005)
    assert found.names == ULTRALYTICS["names"]
    assert found.size == (128, 32)


@pytest.fixture
def onnx_path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture
def tflite_path(tmp_path):
    return tmp_path / "model.tflite"


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"dtype": "f2"},
        {"shape": (1, 32, 64, 3)},
        {"shape": (3, 32, 64)},
        {"declared": ("n", 3, "h", "w")},
    ],
    ids=str,
)
def test_an_onnx_file_needs_no_options(onnx_path, form, capfd):
    assert_finds_red(bc.Detector(write_onnx(onnx_path, **form)))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"shape": (1, 3, 32, 64)},
        {"dtype": "i1", "quantization": (1 / 255, -128)},
        {"dtype": "u1", "quantization": (1 / 200, 7)},
        {"is_open": True},
        {"members": {"temp_meta.txt": repr(ULTRALYTICS)}},
    ],
    ids=lambda form: " ".join(form),
)
def test_a_tflite_file_needs_no_options(tflite_path, form, capfd):
    assert_finds_red(bc.Detector(write_tflite(tflite_path, **{"members": AS_JSON} | form)))
    assert capfd.readouterr() == ("", "")


def test_pictures_video_frames_and_grey_models(onnx_path, tmp_path):
    detector, frame = bc.Detector(write_onnx(onnx_path)), frame_of((10, 20, 204))
    cv2.imwrite(str(tmp_path / "a.png"), frame)
    expected = np.asarray(detector(frame, "bgr"))
    assert expected[0, 5] == 2
    assert np.array_equal(detector(tmp_path / "a.png"), expected)
    found = detector(cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420), "i420")
    np.testing.assert_allclose(np.asarray(found), expected, atol=0.01)
    with pytest.raises(TypeError, match="`color`"):
        detector(frame)
    grey = bc.Detector(write_onnx(onnx_path, shape=(1, 1, 32, 64)))
    assert grey(frame_of((0, 255, 0)), "bgr").score[0] == pytest.approx(0.587, abs=0.001)


def test_options_of_both_stages_outrank_the_file(onnx_path):
    options = {
        "model_color": "bgr",
        "resize": "stretch",
        "names": ["a", "b", "c"],
        "scale": 1 / 408,
    }
    detector = bc.Detector(write_onnx(onnx_path), decode_type="yolov9", threads=1, **options)
    found = detector(frame_of((204, 20, 10)), "bgr")
    np.testing.assert_allclose(np.asarray(found), [[48, 12, 80, 20, 0.5, 2]], atol=1e-4)
    assert (found.names[2], detector.decoder.decode_type) == ("c", "yolov9")
    detector.decoder.score_threshold = 0.6
    assert not len(detector(frame_of((204, 20, 10)), "bgr"))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"score_treshold": 0.5}, "did you mean `score_threshold`"),
        ({"conf": 0.5}, "did you mean `score_threshold`"),
        ({"model_size": (640, 640)}, "takes only 64x32"),
        ({"dtype": np.float16}, "takes only float32"),
        ({"model_color": "gray"}, "depth of 3"),
        ({"input_channels": "last"}, "cannot be 'last'"),
        ({"threads": 0}, "`threads`"),
        ({"providers": ["Abacus"]}, "CPUExecutionProvider.*'Abacus'"),
    ],
)
def test_bad_options_are_named(onnx_path, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bc.Detector(write_onnx(onnx_path), **options)


def test_what_the_file_does_not_say_is_asked_for(onnx_path):
    write_onnx(onnx_path, {}, declared=(1, "c", "h", "w"))
    options = {}
    for name, value in ("input_channels", "first"), ("model_size", SIZE), ("decode_type", "yolov8"):
        with pytest.raises(ValueError, match=f"`{name}`"):
            bc.Detector(onnx_path, **options)
        options[name] = value
    assert_finds_red(bc.Detector(onnx_path, names=ULTRALYTICS["names"], **options))
    write_onnx(onnx_path, dtype="i1", heads={"output0": table()})
    with pytest.raises(ValueError, match="`input_quantization`"):
        bc.Detector(onnx_path)


@pytest.mark.parametrize(
    "changes, head, expected",
    [
        ({"description": "Ultralytics YOLOv5nu model"}, table(), "yolov8"),
        ({"description": "Ultralytics best model trained on yolo26.yaml"}, table(), "yolov8"),
        ({"description": "Ultralytics YOLO26n-obb model", "task": "obb"}, table(1), "yolo26-obb"),
        ({"description": "Ultralytics rtdetr-l model"}, ROWS, "rtdetr"),
        ({"description": "", "head": "RTDETRDecoder", "end2end": True}, ROWS, "rtdetr"),
        ({"description": "", "head": "Detect", "end2end": True}, ROWS, "yolo26"),
        ({"description": "", "args": {"nms": True}}, ROWS, "yolov8"),
        ({"description": ""}, ROWS, None),
        ({"task": None}, np.zeros((1, 3 * CELLS, 8), np.float32), "yolov5"),
        ({"task": None}, table(), "yolov8"),
        ({"task": None}, np.zeros((1, CELLS, 8), np.float32), None),  # YOLOv6's, or YOLOX's
    ],
)
def test_the_type_comes_from_metadata_and_is_never_guessed(onnx_path, changes, head, expected):
    metadata = {key: value for key, value in (ULTRALYTICS | changes).items() if value is not None}
    write_onnx(onnx_path, metadata, heads={"output0": head})
    if expected:
        assert bc.Detector(onnx_path).decoder.decode_type == expected
    else:
        with pytest.raises(ValueError, match="give its `decode_type`"):
            bc.Detector(onnx_path)


def test_keypoints_come_from_metadata(onnx_path):
    head = table(4)
    head[0, 4:, 0] = 0, 0.9, 0, 30, 14, 34, 18
    write_onnx(onnx_path, ULTRALYTICS | {"task": "pose", "kpt_shape": [2, 2]}, heads={"out": head})
    found = bc.Detector(onnx_path)(frame_of((0, 0, 0)), "bgr")
    assert found.keypoints[0, :, :2].tolist() == [[60, 12], [68, 20]]


@pytest.mark.parametrize(
    "decode_type, middle, corner",
    [
        ("yolov5", (1, 0.2, 0), 114 / 255),
        ("yolox", (0, 51, 255), 114),
        ("rtdetr", (1, 0.2, 0), 1),
        ("detr", (2.249, -1.143, -1.804), 2.249),
        ("effdet", (2.249, -1.143, -1.804), 0),
        ("centernet", (-1.412, -0.901, 1.906), -1.412),
    ],
)
def test_each_family_gets_its_own_pixels(onnx_path, decode_type, middle, corner):
    prepare = bc.Detector(write_onnx(onnx_path), decode_type=decode_type).preprocessor
    pixels, _ = prepare(frame_of((255, 51, 0)), "bgr")
    np.testing.assert_allclose(pixels[0, :, 12, 32], middle, atol=1e-3)
    assert pixels[0, 0, -1, -1] == pytest.approx(corner, abs=1e-3)


def test_d_fine_is_told_the_models_size(onnx_path):
    heads = {"scores": np.float32([[0.9]]), "boxes": np.float32([[BOX]]), "labels": np.array([[5]])}
    sizes = helper.make_tensor_value_info("orig_target_sizes", TensorProto.INT64, (1, 2))
    write_onnx(onnx_path, {}, heads=heads, inputs=[sizes])
    detector = bc.Detector(onnx_path, decode_type="detr-focal")
    found = detector(frame_of((0, 0, 0)), "bgr")
    np.testing.assert_allclose(np.asarray(found), [[48, 12, 80, 20, 0.9, 5]])
    assert detector.preprocessor.mean == 0
    assert detector._inputs.others[0].tolist() == [[64, 32]]


@pytest.mark.parametrize("dtype, black, white", [("u1", 0, 255), ("f4", -1, 1)])
def test_ssd_outputs_are_put_in_order(tflite_path, dtype, black, white):
    boxes = np.float32([[[0.25, 0.5, 0.75, 1]]])
    by_suffix = {":2": [[0.7]], ":3": [1], "": boxes, ":1": [[1]]}
    heads = {f"TFLite_Detection_PostProcess{key}": np.float32(a) for key, a in by_suffix.items()}
    quantization = (1 / 128, 128) if dtype == "u1" else None
    write_tflite(
        tflite_path, {"labels.txt": "a"}, dtype=dtype, quantization=quantization, heads=heads
    )
    detector = bc.Detector(tflite_path, decode_type="ssd")
    found = detector(frame_of((0, 0, 0)), "bgr")
    np.testing.assert_allclose(np.asarray(found), [[64, 8, 128, 24, 0.7, 1]])
    pixels, _ = detector.preprocessor(frame_of((0, 255, 0)), "bgr")
    np.testing.assert_allclose(pixels[0, 0, 0], [black, white, black], atol=1e-6)


@pytest.mark.parametrize(
    "form, message",
    [
        ({"metadata": ULTRALYTICS | {"task": "classify"}}, "found 'classify'"),
        ({"metadata": {"names": ["a", "b"]}, "heads": {"out": np.ones((1, 2), "f4")}}, "classify"),
        ({"metadata": {"names": "open('evaluated', 'w')"}}, "class names as the metadata names"),
        ({"metadata": {"names": "[" * 10_000}}, "class names"),
        ({"metadata": {"names": ["x" * 2**19]}}, "at most 524288 bytes"),
        ({"metadata": {"imgsz": [0, 64]}}, "a height and a width"),
        ({"declared": (8, 3, 32, 64)}, "a batch of 8"),
        ({"declared": (1, 5, 32, 64)}, "1 or 3 channels"),
        ({"dtype": "f8"}, "found float64"),
        ({"inputs": [helper.make_tensor_value_info("text", 7, (1, 9))]}, "found 'text'"),
    ],
)
def test_unusable_models_are_refused_by_name(here, form, message):
    with pytest.raises(bc.FormatError, match=f"^model.onnx: .*{message}"):
        bc.Detector(write_onnx("model.onnx", **form))
    assert not (here / "evaluated").exists()


def test_broken_files_give_one_line(onnx_path, tflite_path, tmp_path, capfd):
    whole = {
        path: write(path).read_bytes()
        for path, write in [(onnx_path, write_onnx), (tflite_path, write_tflite)]
    }
    for path, data in [*whole.items(), (tmp_path / "best.pt", b"PK" * 50)]:
        for damaged in data[: len(data) // 2], b"", b"not a model at all":
            path.write_bytes(damaged)
            with pytest.raises(bc.FormatError, match=rf"^{path}: [^\n]*\Z"):
                bc.Detector(path)
    with pytest.raises(bc.FormatError, match="at most 524288 bytes"):
        bc.Detector(write_tflite(tflite_path, {"metadata.json": " " * 2**24}))
    assert capfd.readouterr() == ("", "")


def test_a_missing_runtime_names_its_extra(onnx_path, tflite_path, monkeypatch):
    paths = {"onnx": write_onnx(onnx_path), "tflite": write_tflite(tflite_path)}
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    for extra, path in paths.items():
        with pytest.raises(ModuleNotFoundError, match=f"'{extra}' extra"):
            bc.Detector(path)


def test_threads_share_a_detector_and_a_pickle_keeps_its_options(onnx_path, tflite_path):
    for path in write_onnx(onnx_path), write_tflite(tflite_path, AS_JSON):
        original = bc.Detector(path, threads=1)
        original.decoder.score_threshold = 0.1
        detector = pickle.loads(pickle.dumps(original))
        levels = np.tile(np.arange(30, 256), 3)
        frames = [frame_of((level, 0, 0)) for level in levels]
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(detector, frames, ["bgr"] * len(frames)))
        np.testing.assert_allclose([found.score[0] for found in results], levels / 255, atol=1e-5)


@pytest.mark.parametrize(
    "shapes, expected",
    [
        ([(1, 16, 38, 38)] * 12, (2.249, -2.036)),  # NVIDIA's
        ([(1, 19, 19, 12)] * 12, (1, -1)),  # TensorFlow's
        ([(5, 4), (5,), (5,)], (1, 0)),  # torchvision's whole model
        ([(1, 1, 5, 7)], None),  # DetectionOutput, whose makers differ
    ],
)
def test_an_ssds_outputs_tell_which_values_it_takes(onnx_path, shapes, expected):
    heads = {f"output{i}": np.zeros(shape, np.float32) for i, shape in enumerate(shapes)}
    write_onnx(onnx_path, {}, heads=heads)
    if expected is None:
        with pytest.raises(ValueError, match="give its `scale`"):
            bc.Detector(onnx_path, decode_type="ssd")
        return
    pixels, _ = bc.Detector(onnx_path, decode_type="ssd").preprocessor(frame_of((255, 0, 0)), "bgr")
    np.testing.assert_allclose(pixels[0, :2, 0, 0], expected, atol=1e-3)
