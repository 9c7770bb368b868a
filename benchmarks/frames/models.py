"""Models that cost nothing to run, so that a race times only what is around them."""

import cv2
import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.heads.inputs import as_table, noise, plant, sigmoid

CLASSES = {"detect": 80, "segment": 80, "pose": 1}


def heads_of(rng, task):
    """YOLO11's outputs at 640, for up to 15 objects."""
    levels = plant(rng, CLASSES[task], most_objects=15)
    table = as_table([[level.pixels(), sigmoid(level.logits)] for level in levels])[0].T
    table[1] = 140 + table[1] * 360 / 640  # inside a letterboxed 1080p frame
    cells = table.shape[1]
    others = []
    if task == "segment":
        table = np.vstack([table, noise(rng, 0, 1, 32, cells)])
        smooth = cv2.resize(noise(rng, 0, 1, 10, 10, 32), (160, 160), interpolation=cv2.INTER_CUBIC)
        table[-1], smooth[..., -1] = 7, 1  # Ultralytics drops an object whose mask is empty
        others = [smooth.transpose(2, 0, 1)]
    if task == "pose":
        points = rng.uniform(0.5, 1, (17, 3, cells)).astype(np.float32)
        points[:, :2] = table[:2] + noise(rng, 0, 5, 17, 2, cells)
        table = np.vstack([table, points.reshape(51, cells)])
    return [np.ascontiguousarray(head[None]) for head in [table, *others]]


def write_model(path, task):
    """An ONNX file with Ultralytics' metadata, whose outputs are constants."""
    heads = {f"output{i}": a for i, a in enumerate(heads_of(np.random.default_rng(1), task))}
    graph = helper.make_graph(
        [],
        "constant",
        [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, (1, 3, 640, 640))],
        [
            helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, a.shape)
            for n, a in heads.items()
        ],
        [numpy_helper.from_array(array, name) for name, array in heads.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    metadata = {
        "description": "Ultralytics YOLO11n model",
        "task": task,
        "stride": 32,
        "batch": 1,
        "imgsz": [640, 640],
        "names": {i: f"class{i}" for i in range(CLASSES[task])},
    }
    if task == "pose":
        metadata["kpt_shape"] = [17, 3]
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, path)
    return path
