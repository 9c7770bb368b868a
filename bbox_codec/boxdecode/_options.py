"""A decoder's settings, and the checks on each."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._choices import Angle, Channels, Coords, Recipe, Resize, Scores, check_choice
from ..detections import Names, names_by_id
from ..errors import about
from ..geometry import Size
from ..geometry.sizes import checked_pair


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
    multi_label: bool = False
    quantization: Sequence[tuple[float, int] | None] | None = None
    num_classes: int | None = None
    num_keypoints: int = 17
    channels: Channels | None = None
    scores: Scores | None = None
    coords: Coords | None = None
    angle: Angle | None = None
    strides: Sequence[int] | None = None
    anchors: Sequence[Sequence[tuple[float, float]]] | None = None
    priors: ArrayLike | None = None
    recipe: Recipe | None = None
    resize: Resize | None = None
    source_size: Size | None = None
    names: Names | None = None

    def frozen(self) -> "Options":
        """A plain copy, which later changes do not reach."""
        return Options(**{field.name: getattr(self, field.name) for field in fields(Options)})


def checked_option(name: str, value: Any) -> Any:
    """The value in an immutable form, or an error that names the option."""
    if name not in _CHECKS:
        raise AttributeError(f"BoxDecoder has no option {name!r}")
    if value is None and name not in ("model_size", "score_threshold", "num_keypoints"):
        return None
    try:
        return _CHECKS[name](value)
    except (TypeError, ValueError) as error:
        raise about(name, error) from None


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


def _one_of(choices: Any) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        check_choice("it", value, choices)
        return value

    return check


def _flag(value: Any) -> bool:
    if value not in (False, True):
        raise ValueError(f"expected False or True, found {value!r}")
    return bool(value)


def _scale_and_zero_point(pair: Any) -> tuple[float, int] | None:
    if pair is None:
        return None
    if np.shape(pair) != (2,):
        raise ValueError(f"expected a (scale, zero_point) for each head, found {pair!r}")
    scale, zero_point = map(float, pair)
    # Runtimes report (0, 0) for a float head.
    has_usable_scale = scale == 0 or 1e-38 < scale < 1e38
    if not has_usable_scale or zero_point % 1 != 0:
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


def _priors(rows: Any) -> NDArray[np.float32]:
    priors = np.array(rows, np.float32)
    has_rows = priors.ndim == 2 and priors.shape[1] == 4 and len(priors)
    if not has_rows or not (abs(priors) <= 2).all() or not (priors[:, 2:] > 0).all():
        raise ValueError("expected rows of cx, cy, w and h, as fractions of the model's size")
    priors.flags.writeable = False
    return priors


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "model_size": checked_pair,
    "score_threshold": _fraction,
    "iou_threshold": _fraction,
    "top_k": checked_count,
    "classes": lambda ids: tuple(checked_count(class_id, 0) for class_id in ids),
    "agnostic": _flag,
    "multi_label": _flag,
    "quantization": lambda pairs: tuple(map(_scale_and_zero_point, pairs)),
    "num_classes": checked_count,
    "num_keypoints": checked_count,
    "channels": _one_of(Channels),
    "scores": _one_of(Scores),
    "coords": _one_of(Coords),
    "angle": _one_of(Angle),
    "strides": _strides,
    "anchors": _anchors,
    "priors": _priors,
    "recipe": _one_of(Recipe),
    "resize": _one_of(Resize),
    "source_size": checked_pair,
    "names": names_by_id,
}
