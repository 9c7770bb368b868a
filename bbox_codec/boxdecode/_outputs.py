"""A runtime's outputs, however it hands them over, as arrays that C can read where they lie."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from .._native.heads import BFLOAT16, DTYPE_CODES, Array
from ..errors import FormatError


class _ArrayLike(Protocol):
    def __array__(self) -> Any: ...


class _PyneatTensor(Protocol):
    def to_numpy(self) -> Any: ...


class _PyneatSample(Protocol):
    @property
    def tensors(self) -> Any: ...


class _OpenVinoTensor(Protocol):
    def get_element_type(self) -> Any: ...


Tensor = _ArrayLike | _PyneatTensor | _OpenVinoTensor
Outputs = Tensor | _PyneatSample | Mapping[Any, Any] | Sequence["Outputs"]
Hints = tuple[str, ...]  # what each output's name says that it holds, or empty if names do not say

_HINTS = {
    "box": ("boxes", "pred_boxes", "det_boxes", "detection_boxes", "dets"),
    "label": ("labels", "classes", "det_classes", "detection_classes"),
    "class": ("logits", "pred_logits", "scores", "det_scores", "detection_scores"),
    "count": ("num_dets", "num_detections", "num_boxes", "num", "count"),
}
_HINT_BY_NAME = {name: hint for hint, names in _HINTS.items() for name in names}
_MAX_NESTING = 4
_NDARRAY = np.ndarray


def as_arrays(outputs: Any) -> tuple[list[Array], Hints]:
    """Each head as an aligned array with positive strides, which is a view where it can be."""
    if type(outputs) is _NDARRAY:
        outputs = [outputs]
    if type(outputs) is list:
        for array in outputs:
            is_ready = type(array) is _NDARRAY and array.dtype in DTYPE_CODES and array.flags.carray
            if not is_ready:
                break
        else:
            return outputs, ()  # nothing replaces such arrays, so the list is left as it is
    if _are_mappings(outputs):  # as torchvision returns them
        if len(outputs) > 1:
            raise FormatError(f"found the outputs of {len(outputs)} frames: call decoder.batch")
        outputs = outputs[0]
    if isinstance(outputs, Mapping):
        return _from_mapping(outputs)
    return [_as_array(tensor) for tensor in _tensors_in([outputs])], ()


def _from_mapping(outputs: Mapping[Any, Any]) -> tuple[list[Array], Hints]:
    """If the boxes and scores have their usual names, any other entries are not heads."""
    entries = [(key, _typed_by(key, value)) for key, value in outputs.items() if value is not None]
    hinted = [(_HINT_BY_NAME.get(_name_of(key)), value) for key, value in entries]
    by_hint = {hint: value for hint, value in hinted if hint}
    has_each_once = len(by_hint) == sum(hint is not None for hint, _ in hinted)
    if "box" not in by_hint or len(by_hint) < 2 or not has_each_once:
        return [_as_array(tensor) for tensor in _tensors_in([value for _, value in entries])], ()
    # They keep their order, which is that of `quantization`.
    return [_as_array(value) for value in by_hint.values()], tuple(by_hint)


def _typed_by(key: Any, value: Any) -> Any:
    """OpenVINO shows bfloat16 as float16, and then only its tensor or its port knows."""
    is_in_doubt = isinstance(value, np.ndarray) and value.dtype == np.float16
    if is_in_doubt and hasattr(key, "get_element_type"):
        return value.view(BFLOAT16) if key.get_element_type().get_type_name() == "bf16" else value
    return value


def _name_of(key: Any) -> str:
    if hasattr(key, "get_names"):  # one of OpenVINO's ports, which may have any number
        return next((name for name in key.get_names() if name in _HINT_BY_NAME), "")
    return str(key)


def _tensors_in(items: Any, depth: int = 0) -> list[Any]:
    """Lists may hold further lists, as YOLOv5's do, and pyneat's samples further samples."""
    tensors = []
    for item in items:
        if type(item) is np.ndarray or depth == _MAX_NESTING:
            tensors.append(item)
        elif isinstance(item, (list, tuple)):
            tensors += _tensors_in(item, depth + 1)
        elif hasattr(item, "tensors") and hasattr(item, "fields"):
            held = list(item.tensors) or list(item.fields) or [item.tensor]
            tensors += _tensors_in(held, depth + 1)
        else:
            tensors.append(item)
    return tensors


def _as_array(head: Any) -> Array:
    array: Array = head if type(head) is np.ndarray else _from_tensor(head)
    if array.dtype not in DTYPE_CODES:
        array = _with_known_dtype(array)
    flags = array.flags
    if flags.aligned and (flags.c_contiguous or min(array.strides) > 0):
        return array
    return array.copy()


def _from_tensor(tensor: Any) -> Array:
    torch = sys.modules.get("torch")
    if torch and isinstance(tensor, torch.Tensor):
        tensor = tensor.detach()
        if tensor.dtype == torch.bfloat16:
            return np.asarray(tensor.view(torch.int16).numpy()).view(BFLOAT16)
    if hasattr(tensor, "get_element_type"):
        return np.asarray(_typed_by(tensor, np.asarray(tensor.data)))
    if hasattr(tensor, "copy_dense_bytes_tight") and "bfloat16" in str(tensor.dtype).lower():
        # pyneat's to_numpy fails on these, as NumPy has no such type.
        return np.frombuffer(tensor.copy_dense_bytes_tight(), BFLOAT16).reshape(tensor.shape)
    for method in "to_numpy", "numpy", "__array__":
        if hasattr(tensor, method):
            return np.asarray(getattr(tensor, method)())
    if hasattr(tensor, "__dlpack__"):
        return np.from_dlpack(tensor)
    raise TypeError(f"expected arrays or CPU tensors as heads, found {type(tensor).__name__}")


def _with_known_dtype(array: Array) -> Array:
    if array.dtype.name == "bfloat16":
        return array.view(BFLOAT16)
    native = array.dtype.newbyteorder("=")
    if native in DTYPE_CODES:
        return array.astype(native)
    if array.dtype.kind == "f":
        return array.astype(np.float32)
    if native == np.uint32:
        return array.astype(np.int64)
    raise TypeError(f"expected heads of floats or integers, found {array.dtype}")


def shapes_text(shapes: Sequence[Sequence[int]]) -> str:
    return ", ".join(str(list(shape)) for shape in shapes) or "no heads"


def _are_mappings(outputs: Any) -> bool:
    is_a_list = isinstance(outputs, (list, tuple)) and len(outputs) > 0
    return is_a_list and all(isinstance(frame, Mapping) for frame in outputs)


def frames_in(outputs: Any) -> list[Outputs]:
    """Each frame's own outputs."""
    if _are_mappings(outputs):
        return list(outputs)
    arrays, hints = as_arrays(outputs)
    batch_lengths = {array.shape[:1] for array in arrays}
    if len(batch_lengths) != 1 or max(array.ndim for array in arrays) < 3:
        shapes = shapes_text([array.shape for array in arrays])
        raise FormatError(f"expected heads that start with one batch axis, found {shapes}")
    indices = range(len(arrays[0]))
    return [_with_hints([array[i : i + 1] for array in arrays], hints) for i in indices]


def _with_hints(arrays: list[Array], hints: Hints) -> Outputs:
    """Outputs for which `as_arrays` gives these again."""
    if not hints:
        return arrays
    return {_HINTS[hint][0]: array for hint, array in zip(hints, arrays)}


def is_batch(outputs: Outputs) -> bool:
    """Tells whether outputs hold several frames, and so need `BoxDecoder.batch`.

    Args:
        outputs: a model's outputs.

    Returns:
        Whether all start with the same axis of more than 1. Levels of shape [3, cells, depth] or
        [depth, h, w] do not count, as that is how ncnn gives one frame.
    """
    if _are_mappings(outputs):
        return len(frames_in(outputs)) > 1
    arrays, _ = as_arrays(outputs)
    ranks = {array.ndim for array in arrays}
    lengths = {array.shape[:1] for array in arrays}
    if len(lengths) != 1 or max(ranks) < 3 or len(arrays[0]) < 2:
        return False
    are_levels = ranks == {3} and len({array.shape[1] for array in arrays}) > 2
    return not are_levels
