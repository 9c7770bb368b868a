"""Outputs as runtimes hand them over. pyneat needs a board, so its objects are stand-ins."""

import enum
from types import SimpleNamespace

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode import storage
from tests.boxdecode.comparison import WIDE_PICTURE, assert_same, case_named, draw_frame


def check(frame, outputs):
    assert_same(frame.decoder()(outputs, *WIDE_PICTURE), frame.expected)


@pytest.mark.parametrize("num_classes", [3, 5])
def test_hugging_faces_further_entries_are_not_heads(num_classes):
    frame = draw_frame(case_named("detr queries"), num_classes=num_classes)
    logits, boxes = frame.heads
    further = {"loss": None, "last_hidden_state": np.ones((1, 100, 256)), "auxiliary": [{}]}
    check(frame, {"logits": logits, "pred_boxes": boxes} | further)


def test_quantization_follows_the_order_of_named_outputs():
    frame = draw_frame(case_named("rtdetr queries"), dtype="int8")
    check(frame, dict(zip(["logits", "pred_boxes"], frame.heads)))


def test_names_outrank_positions():
    frame = draw_frame(case_named("yolov8 EfficientNMS"))
    named = zip(["num_dets", "det_boxes", "det_scores", "det_classes"], frame.heads)
    check(frame, dict(reversed(list(named))))


def test_torchvisions_list_of_mappings():
    torch = pytest.importorskip("torch")
    frames = [draw_frame(case_named("rcnn labels second"), seed=seed) for seed in (0, 1)]
    names = "boxes", "labels", "scores"
    outputs = [dict(zip(names, map(torch.from_numpy, frame.heads))) for frame in frames]
    outputs[0]["boxes"].requires_grad_()
    check(frames[0], outputs[:1])

    decoder = frames[0].decoder()
    assert bc.boxdecode.is_batch(outputs)
    with pytest.raises(bc.FormatError, match="decoder.batch"):
        decoder(outputs, *WIDE_PICTURE)
    for found, frame in zip(decoder.batch(outputs, *WIDE_PICTURE), frames, strict=True):
        assert_same(found, frame.expected)


def test_a_table_with_a_nested_list_of_levels():
    frame = draw_frame(case_named("yolov5 table with levels"))
    check(frame, (frame.heads[0], frame.heads[1:]))


def test_the_callers_list_is_left_alone():
    frame = draw_frame(case_named("yolov8 levels"), memory=storage.with_gaps)
    before = list(frame.heads)
    frame.check()
    assert all(now is then for now, then in zip(frame.heads, before))


@pytest.mark.parametrize("element_type", ["f32", "bf16"])
def test_openvinos_results_and_tensors(element_type):
    openvino = pytest.importorskip("openvino")
    dtype = pytest.importorskip("ml_dtypes").bfloat16 if element_type == "bf16" else np.float32
    frame = draw_frame(case_named("detr queries"), dtype=dtype)
    operations = pytest.importorskip("openvino.opset13")
    inputs = [operations.parameter(head.shape, np.float32) for head in frame.heads]
    outputs = [operations.convert(each, element_type) for each in inputs]
    exact = {"INFERENCE_PRECISION_HINT": "f32"}
    model = openvino.Core().compile_model(openvino.Model(outputs, inputs), "CPU", exact)
    request = model.create_infer_request()
    check(frame, request.infer([np.float32(head) for head in frame.heads]))
    check(frame, request.output_tensors)


class Port:
    """Of OpenVINO, whose results show bfloat16 as float16."""

    def get_names(self):
        return {"output0"}

    def get_element_type(self):
        return SimpleNamespace(get_type_name=lambda: "bf16")


def test_a_port_says_that_its_array_is_bfloat16():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    frame = draw_frame(case_named("yolov8 normalized"), dtype=bfloat16)
    check(frame, {Port(): frame.heads[0].view(np.float16)})


class PyneatTensor:
    def __init__(self, array):
        self._array = array
        self.shape = list(array.shape)
        self.dtype = (
            "TensorDType.BFloat16" if array.dtype.name == "bfloat16" else "TensorDType.Int8"
        )

    def to_numpy(self, copy=False):
        assert self._array.dtype.name != "bfloat16"
        return self._array

    def copy_dense_bytes_tight(self):
        return self._array.tobytes()


def sample(tensors=(), fields=(), tensor=None):
    return SimpleNamespace(tensors=list(tensors), fields=list(fields), tensor=tensor)


@pytest.mark.parametrize("dtype", ["int8", "bfloat16"])
@pytest.mark.parametrize(
    "wrap",
    [
        list,
        sample,
        lambda tensors: [sample(tensors)],
        lambda tensors: sample(fields=[sample(tensor=each) for each in tensors]),
    ],
    ids=["list", "sample", "list of samples", "bundle"],
)
def test_pyneats_tensors_and_samples(dtype, wrap):
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16
    frame = draw_frame(case_named("yolov8 levels"), dtype=dtype, memory=storage.channels_last)
    check(frame, wrap([PyneatTensor(head) for head in frame.heads]))


def test_pyneats_enum_of_types():
    expected = {
        "YoloV8": "yolov8",
        "YoloV26Seg": "yolo26-seg",
        "YoloX": "yolox",
        "EffDet": "effdet",
        "RcnnStage1": "rcnn-stage1",
        "DetrFocal": "detr-focal",
        "Ssd": "ssd",
    }
    members = enum.Enum("BoxDecodeType", list(expected))
    assert {each.name: bc.BoxDecoder(each, (64, 64)).decode_type for each in members} == expected


def nested(head, depth):
    return nested([head], depth - 1) if depth else head


@pytest.mark.parametrize("wrap", [nested, lambda head, depth: nested(sample([head]), depth - 1)])
def test_outputs_nest_at_most_four_deep(wrap):
    frame = draw_frame(case_named("yolov8 exported"))
    check(frame, wrap(frame.heads[0], 4))
    with pytest.raises(TypeError, match="arrays or CPU tensors"):
        check(frame, wrap(frame.heads[0], 5))


@pytest.mark.parametrize("names", [["scores", "a"], ["a", "boxes"], ["boxes", "dets"]])
def test_names_that_do_not_tell_both_roles_are_not_used(names):
    frame = draw_frame(case_named("detr queries"))
    check(frame, dict(zip(names, frame.heads)))


def test_a_role_that_is_named_twice_is_not_guessed():
    logits, boxes = draw_frame(case_named("detr queries")).heads
    with pytest.raises(bc.FormatError, match="expects"):
        bc.BoxDecoder("detr", (9, 9))({"logits": logits, "scores": logits, "boxes": boxes}, 9, 9)


def test_a_named_batch_keeps_its_names():
    frame = draw_frame(case_named("yolov8 EfficientNMS"))
    names = ["num_dets", "det_boxes", "det_scores", "det_classes"]
    doubled = [(name, np.concatenate([head, head])) for name, head in zip(names, frame.heads)]
    _, second = frame.decoder().batch(dict(reversed(doubled)), *WIDE_PICTURE)
    assert_same(second, frame.expected)
