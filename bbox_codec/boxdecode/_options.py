"""A decoder's settings, and the checks on each."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from ..detections import Names, names_by_id
from ..geometry import RESIZES, Resize, Size, checked_size


@dataclass(eq=False, repr=False)
class Options:
    """None leaves a setting to the type's default, or to what the heads show."""

    decode_type: str = ""
    model_size: Size = None  # type: ignore[assignment]  # required, but checked after the type
    _: KW_ONLY
    score_threshold: float = 0.25
    iou_threshold: float | None = None
    top_k: int | None = 300
    classes: Sequence[int] | None = None
    agnostic: bool = False
    quantization: Sequence[tuple[float, int] | None] | None = None
    num_classes: int | None = None
    num_keypoints: int = 17
    channels: Literal["first", "last"] | None = None
    scores: Literal["logit", "probability"] | None = None
    coords: Literal["pixels", "normalized"] | None = None
    angle: Literal["sigmoid", "raw"] | None = None
    strides: Sequence[int] | None = None
    anchors: Sequence[Sequence[tuple[float, float]]] | None = None
    resize: Resize | None = None
    source_size: Size | None = None
    names: Names | None = None


def checked_option(name: str, value: Any) -> Any:
    """The value in an immutable form, or an error that names the option."""
    if name not in _CHECKS:
        raise AttributeError(f"BoxDecoder has no option {name!r}")
    if value is None and name not in ("model_size", "score_threshold", "num_keypoints"):
        return None
    try:
        return _CHECKS[name](value)
    except (TypeError, ValueError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(
            f"{name}: {error}"
        ) from None


def _fraction(value: Any) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"expected a number, found {value!r}")
    if not 0 <= float(value) <= 1:
        raise ValueError(f"expected a number from 0 to 1, found {value}")
    return float(value)


def checked_count(value: Any, least: int = 1) -> int:
    if not least <= operator.index(value) < 2**31:
        raise ValueError(f"expected a whole number from {least} to 2**31 - 1, found {value}")
    return operator.index(value)


def _one_of(*choices: object) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if value not in choices:
            raise ValueError(f"expected {' or '.join(map(repr, choices))}, found {value!r}")
        return value

    return check


def _size(value: Any) -> Size:
    if np.shape(value) != (2,):
        raise ValueError(f"expected (width, height), found {value!r}")
    return checked_size(*value)


def _scale_and_zero_point(pair: Any) -> tuple[float, int] | None:
    if pair is None:
        return None
    if np.shape(pair) != (2,):
        raise ValueError(f"expected a (scale, zero_point) for each head, found {pair!r}")
    scale, zero_point = map(float, pair)
    # Runtimes report (0, 0) for a float head.
    if not ((1e-38 < scale < 1e38 or scale == 0) and zero_point % 1 == 0):
        raise ValueError(f"expected a positive scale and a whole zero point, found {pair!r}")
    return (scale, int(zero_point)) if scale else None


def _strides(values: Any) -> tuple[int, ...]:
    strides = tuple(sorted(set(map(checked_count, values))))
    if not strides or len(strides) != len(values):
        raise ValueError(f"expected one stride for each level, found {values!r}")
    return strides


def _anchors(levels: Any) -> tuple[tuple[tuple[float, float], ...], ...]:
    sizes = np.array(levels, float)
    if sizes.ndim == 2 and sizes.shape[1] % 2 == 0:  # as YOLOv5's model files list them
        sizes = sizes.reshape(len(sizes), -1, 2)
    if sizes.shape[2:] != (2,) or not sizes.size or not 0 < sizes.min() <= sizes.max() < math.inf:
        raise ValueError("expected equally many positive (w, h) for each level, finest level first")
    return tuple(tuple(map(tuple, level)) for level in sizes.tolist())


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "model_size": _size,
    "score_threshold": _fraction,
    "iou_threshold": _fraction,
    "top_k": checked_count,
    "classes": lambda ids: tuple(checked_count(class_id, 0) for class_id in ids),
    "agnostic": _one_of(False, True),
    "quantization": lambda pairs: tuple(map(_scale_and_zero_point, pairs)),
    "num_classes": checked_count,
    "num_keypoints": checked_count,
    "channels": _one_of("first", "last"),
    "scores": _one_of("logit", "probability"),
    "coords": _one_of("pixels", "normalized"),
    "angle": _one_of("sigmoid", "raw"),
    "strides": _strides,
    "anchors": _anchors,
    "resize": _one_of(*RESIZES),
    "source_size": _size,
    "names": names_by_id,
}
