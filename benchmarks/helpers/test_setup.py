"""What is called once for a model or a data set, and calls that no short code can stand in for."""

import contextlib
import io

import numpy as np
import onnxruntime

import bbox_codec as bc
from benchmarks.frames.models import write_model
from benchmarks.heads import inputs
from benchmarks.payloads.inputs import payload_of
from benchmarks.race import Race, pool, race
from benchmarks.yolo.inputs import data_set

HEADS = {"a table": inputs.yolov8_exported, "six heads": inputs.yolov8_levels}


def describe(heads):
    with contextlib.redirect_stdout(io.StringIO()):
        return bc.BoxDecoder("yolov8", (640, 640)).describe(heads)


ON_HEADS = {
    "A new `BoxDecoder`'s first call": lambda h: bc.BoxDecoder("yolov8", (640, 640))(h, 1280, 720),
    "A new `BoxDecoder`'s `describe`": describe,
    "`infer_model_size`": lambda heads: bc.boxdecode.infer_model_size(heads, "yolov8"),
    "`is_batch`": bc.boxdecode.is_batch,
}


@race("{call}, {heads}", call=list(ON_HEADS), heads=list(HEADS))
def test_heads(call, heads):
    return Race(pool(HEADS[heads], megabytes_each=8), ON_HEADS[call])


@race("Opening a `Detector` for {task}", task=["detect", "segment"])
def test_detector(folder, task):
    def session_alone(path):
        return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])

    paths = [str(write_model(folder / "model.onnx", task))]
    return Race(paths, bc.Detector, floor=("onnxruntime's session alone", session_alone))


ON_RESULTS = {
    "Detections(...)": lambda found: bc.Detections(found.xyxy, found.score, found.class_id),
    "np.asarray(found)": np.asarray,
    "found.columns()": bc.Detections.columns,
    "DetectionBatch.of_frame": bc.DetectionBatch.of_frame,
}


@race("`{call}`, up to {most:,} boxes", call=list(ON_RESULTS), most=[30, 30_000])
def test_results(call, most):
    results = pool(lambda rng: bc.decode(payload_of(rng, 1, most), 1280, 720), 24e-6 * most)
    return Race(results, ON_RESULTS[call])


@race("`Dataset.{method}`", method=["labels", "source_size", "placement", "set_epoch"])
def test_data_set(folder, method):
    dataset = bc.yolo.Dataset(data_set(folder, 256), augment=bc.yolo.Augment())
    return Race(range(len(dataset)), getattr(dataset, method))
