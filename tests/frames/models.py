"""Tiny models. Their outputs are constants plus chosen values of the input, so both stages show."""

import io
import zipfile

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from onnx import helper, numpy_helper

SIZE = (64, 32)
CELLS = 42  # at strides 8, 16 and 32
BOX = (24, 12, 40, 20)
ULTRALYTICS = {
    "description": "Ultralytics YOLO11n model trained on coco.yaml",
    "task": "detect",
    "imgsz": [32, 64],
    "names": {0: "red", 1: "green", 2: "blue"},
}


def table(extra=0):
    """YOLOv8's, with one box, three classes and no scores."""
    values = np.zeros((1, 7 + extra, CELLS), np.float32)
    values[0, :4, 0] = 32, 16, 16, 8
    return values


def _probe(shape):
    """Where the middle pixel's channels are in the input."""
    positions = np.arange(np.prod(shape)).reshape(shape[-3:])
    middle = positions[:, 16, 32] if shape[-3] <= 3 else positions[16, 32]
    return np.resize(middle, 3).astype(np.int32)


def _scatter(head, first_score):
    """Times the three probed values, it has them as the first cell's scores."""
    matrix = np.zeros((3, *head.shape), np.float32)
    for channel in range(3):
        matrix[channel, 0, first_score + channel, 0] = 1
    return matrix.reshape(3, -1)


def write_onnx(
    path,
    metadata=ULTRALYTICS,
    shape=(1, 3, 32, 64),
    declared=None,
    dtype="f4",
    heads=None,
    inputs=(),
):
    """Without `heads`, the middle pixel's channels are the scores of `table`'s box."""
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    constants = dict(heads or {})
    nodes = []
    if heads is None:
        constants = {"probe": _probe(shape), "scatter": _scatter(table(), 4), "table": table()}
        constants |= {"flat": np.array([-1]), "shape": np.array(table().shape)}
        nodes = [
            helper.make_node("Cast", ["images"], ["floats"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Reshape", ["floats", "flat"], ["values"]),
            helper.make_node("Gather", ["values", "probe"], ["middle"]),
            helper.make_node("MatMul", ["middle", "scatter"], ["spread"]),
            helper.make_node("Reshape", ["spread", "shape"], ["scores"]),
            helper.make_node("Add", ["scores", "table"], ["sum"]),
            helper.make_node("Cast", ["sum"], ["output0"], to=element),
        ]
        heads = {"output0": table().astype(dtype)}
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("images", element, declared or shape), *inputs],
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in heads.items()
        ],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, path)
    return path


class _Graph:
    """A TFLite flatbuffer in the making."""

    def __init__(self):
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(version=3, subgraphs=[self.graph])
        self.model.buffers = [schema.BufferT()]
        self.model.operatorCodes = []

    def tensor(self, shape, dtype="f4", quantization=None, name="", buffer=0):
        kind = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        tensor = schema.TensorT(shape=list(shape), type=kind, name=name, buffer=buffer)
        if quantization:
            scale, zero_point = quantization
            tensor.quantization = schema.QuantizationParametersT(
                scale=[scale], zeroPoint=[zero_point]
            )
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def constant(self, array):
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        return self.tensor(array.shape, array.dtype, buffer=len(self.model.buffers) - 1)

    def apply(self, operation, inputs, *output, **named):
        code = getattr(schema.BuiltinOperator, operation)
        codes = self.model.operatorCodes
        codes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        result = self.tensor(*output, **named)
        operator = schema.OperatorT(opcodeIndex=len(codes) - 1, inputs=inputs, outputs=[result])
        self.graph.operators.append(operator)
        return result

    def reshape(self, tensor, shape, **named):
        return self.apply("RESHAPE", [tensor, self.constant(np.int32(shape))], shape, **named)

    def probed(self, picture, shape):
        values = self.reshape(picture, [np.prod(shape)])
        middle = self.apply("GATHER", [values, self.constant(_probe(shape))], [3])
        weights = self.constant(_scatter(table(), 4).T)
        spread = self.apply("FULLY_CONNECTED", [middle, weights, -1], [1, table().size])
        fractions = table() / np.float32([*SIZE, *SIZE, 1, 1, 1])[:, None]
        scores = self.reshape(spread, table().shape)
        return self.apply("ADD", [scores, self.constant(fractions)], table().shape)


def write_tflite(
    path,
    members=None,
    shape=(1, 32, 64, 3),
    dtype="f4",
    quantization=None,
    heads=None,
    is_open=False,
):
    """As `write_onnx`, with boxes as fractions. `members` go into an appended archive."""
    graph = _Graph()
    picture = graph.tensor(shape, dtype, quantization, "images")
    graph.graph.inputs = [picture]
    if is_open:
        graph.graph.tensors[picture].shapeSignature = [1, -1, -1, 3]
        graph.graph.tensors[picture].shape = [1, 1, 1, 3]
    if heads:
        outputs = [
            graph.reshape(graph.constant(a), a.shape, name=name) for name, a in heads.items()
        ]
    elif quantization:
        head = graph.probed(graph.apply("DEQUANTIZE", [picture], shape), shape)
        outputs = [graph.apply("QUANTIZE", [head], table().shape, np.int8, (1 / 128, -100))]
    else:
        outputs = [graph.probed(picture, shape)]
    graph.graph.outputs = outputs
    builder = flatbuffers.Builder()
    builder.Finish(graph.model.Pack(builder), b"TFL3")
    archive = io.BytesIO()
    if members:
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, text in members.items():
                zipped.writestr(name, text)
    path.write_bytes(builder.Output() + archive.getvalue())
    return path
