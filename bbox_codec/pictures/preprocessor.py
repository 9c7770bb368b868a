"""Camera frames to a model's input. This needs neither OpenCV nor Pillow."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._choices import Channels, FrameColor, ModelColor, Resize, YuvMatrix, YuvRange, check_choice
from .._native.frames import INPUT_TYPES, Channel, Layout, Preparation
from .._native.pictures import Sampling
from ..errors import about
from ..geometry import Fit, Placement, Size
from ..geometry.sizes import checked_pair
from .colors import Frame, mixing, planes_of

PerChannel = float | Sequence[float]

_CACHE_LINE = 64
_LARGEST_FLOAT = {2: 65504.0, 4: 3e38}  # by item size


@dataclass(frozen=True, eq=False, repr=False)
class Preprocessor:
    """Resizes, converts, normalizes and pads frames for a model, in one pass.

    The model's input is (pixel * scale - mean) / std, then quantized, with a batch axis of 1.
    Values for each channel are in the model's order. Every argument is also an attribute, which
    cannot change: `dataclasses.replace` makes a variant. Several threads may share one.

    Args:
        model_size: the (width, height) of the model's input.
        resize: "letterbox", "letterbox-top-left" or "stretch".
        pad_value: the pixel around the picture, from 0 to 255: one number, or one for each channel.
        model_color: whether the model takes "rgb", "bgr" or "gray".
        scale: one number, or one for each channel.
        mean: likewise.
        std: likewise.
        dtype: float32, float16, int8, uint8, int16 or uint16.
        quantization: the (scale, zero_point) of an integer input.
        channels: whether channels come "first" or "last".
        yuv_matrix: that of NV12 and I420 frames: "bt601" as OpenCV assumes, "bt709" or "bt2020".
        yuv_range: whether their luma is "limited" to 16..235, or "full".

    Raises:
        TypeError: if an option has a wrong type.
        ValueError: if it has a wrong value, or the values that would result do not fit `dtype`.
    """

    model_size: Size
    _: KW_ONLY
    resize: Resize = "letterbox"
    pad_value: PerChannel = 114
    model_color: ModelColor = "rgb"
    scale: PerChannel = 1 / 255
    mean: PerChannel = 0
    std: PerChannel = 1
    dtype: DTypeLike = np.float32
    quantization: tuple[float, int] | None = None
    channels: Channels = "first"
    yuv_matrix: YuvMatrix = "bt601"
    yuv_range: YuvRange = "limited"

    def __post_init__(self) -> None:
        check_choice("`resize`", self.resize, Resize)
        check_choice("`model_color`", self.model_color, ModelColor)
        check_choice("`channels`", self.channels, Channels)
        check_choice("`yuv_matrix`", self.yuv_matrix, YuvMatrix)
        check_choice("`yuv_range`", self.yuv_range, YuvRange)
        for name, check in _CHECKS.items():
            try:
                vars(self)[name] = check(getattr(self, name))
            except (TypeError, ValueError) as error:
                raise about(f"`{name}`", error) from None
        if not all(0 <= level <= 255 for level in self._per_channel("pad_value")):
            raise ValueError(f"expected a `pad_value` from 0 to 255, found {self.pad_value}")
        self._check_range()

    def __repr__(self) -> str:
        changed = [f.name for f in fields(self)[1:] if getattr(self, f.name) != f.default]
        settings = "".join(f", {name}={getattr(self, name)!r}" for name in changed)
        return f"Preprocessor({self.model_size}{settings})"

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """That of the model's input."""
        width, height = self.model_size
        depth = self._depth
        return (1, depth, height, width) if self.channels == "first" else (1, height, width, depth)

    def __call__(
        self,
        frame: Frame,
        color: FrameColor,
        out: NDArray[Any] | None = None,
        *,
        yuv_matrix: YuvMatrix | None = None,
        yuv_range: YuvRange | None = None,
    ) -> tuple[NDArray[Any], Placement]:
        """Prepares one frame, which is read where it lies, whatever its strides.

        Args:
            frame: uint8 pixels. NV12 and I420 are one array of (height * 3 / 2, width), as OpenCV
                has them, or a tuple of their planes.
            color: what the frame holds: "bgr", "rgb", "gray", "nv12" or "i420".
            out: a C-ordered array of this `shape` and `dtype`, to fill in place of a new one.
            yuv_matrix: for this frame, in place of the preprocessor's.
            yuv_range: likewise.

        Returns:
            The model's input, and exactly where the frame lies in it.

        Raises:
            TypeError: if the frame is not uint8, or `out` is not an array of the right type.
            ValueError: if the frame's shape does not fit `color`, or `out` cannot be filled.
        """
        planes = planes_of(frame, color)
        if self.model_color == "gray":
            del planes[1:]  # luma is grey already
        layouts = tuple([(plane.shape, plane.strides) for plane in planes])
        yuv = yuv_matrix or self.yuv_matrix, yuv_range or self.yuv_range
        preparation, placement = _planned(self, layouts, color, *yuv)
        if out is None:
            out = self.empty()
        else:
            self._check_out(out, planes)
        preparation.run(planes, out)
        return out, placement

    def empty(self) -> NDArray[Any]:
        """Makes an array to give as `out`.

        Returns:
            An unfilled input that starts on a cache line, which makes filling it faster.
        """
        size = math.prod(self.shape) * np.dtype(self.dtype).itemsize
        memory = np.empty(size + _CACHE_LINE, np.uint8)
        return np.ndarray(self.shape, self.dtype, memory, -memory.ctypes.data % _CACHE_LINE)

    def _check_out(self, out: object, planes: Sequence[NDArray[Any]]) -> None:
        if not isinstance(out, np.ndarray) or out.dtype != self.dtype:
            found = out.dtype if isinstance(out, np.ndarray) else type(out).__name__
            raise TypeError(f"expected `out` to be an array of {self.dtype}, found {found}")
        if out.shape != self.shape:
            raise ValueError(f"expected `out` of shape {self.shape}, found {out.shape}")
        if not out.flags.carray:
            raise ValueError("expected `out` to be C-ordered, aligned and writable")
        for plane in planes:
            if np.may_share_memory(out, plane):
                raise ValueError("expected `out` not to overlap the frame")

    @property
    def _depth(self) -> int:
        return 1 if self.model_color == "gray" else 3

    def _per_channel(self, name: str) -> NDArray[np.float64]:
        values = np.array(getattr(self, name), np.float64, ndmin=1)
        if len(values) not in (1, self._depth):
            raise ValueError(
                f"expected one `{name}`, or one for each of the model's {self._depth} channels, "
                f"found {len(values)}"
            )
        return np.broadcast_to(values, self._depth)

    def _gains_and_biases(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The model's input is pixel * gain + bias."""
        step, zero_point = self.quantization or (1, 0)
        divisor = self._per_channel("std") * step
        gain = self._per_channel("scale") / divisor
        return gain, zero_point - self._per_channel("mean") / divisor

    def _check_range(self) -> None:
        dtype = np.dtype(self.dtype)
        if dtype.kind == "f" and self.quantization:
            raise ValueError(f"expected an integer `dtype` with `quantization`, found {dtype}")
        if not self._per_channel("std").all():
            raise ValueError(f"expected a `std` that is not zero, found {self.std}")
        with np.errstate(all="ignore"):
            gain, bias = self._gains_and_biases()
            largest = np.abs([bias, gain * 255, gain * 255 + bias]).max()
        if not largest <= _LARGEST_FLOAT[dtype.itemsize if dtype.kind == "f" else 4]:
            raise ValueError(f"`scale`, `mean` and `std` give values too large for {dtype}")
        loses_the_picture = np.abs(gain).min() * 255 < 8
        if dtype.kind != "f" and not self.quantization and loses_the_picture:
            raise ValueError(
                f"an input of {dtype} needs its `quantization`, or `scale=1` for plain bytes"
            )


@lru_cache(maxsize=256)
def _planned(
    options: Preprocessor,
    layouts: tuple[Layout, ...],
    color: FrameColor,
    yuv_matrix: YuvMatrix,
    yuv_range: YuvRange,
) -> tuple[Preparation, Placement]:
    check_choice("`yuv_matrix`", yuv_matrix, YuvMatrix)
    check_choice("`yuv_range`", yuv_range, YuvRange)
    height, width = layouts[0][0][:2]
    fit = Fit.of((width, height), options.model_size, options.resize)
    # A chroma sample lies in the middle of two by two pixels.
    samplings = [
        (
            _sampling(width / step, fit.left, fit.width),
            _sampling(height / step, fit.top, fit.height),
        )
        for step in (1, 2, 2)
    ]
    rows = mixing(color, options.model_color, yuv_matrix, yuv_range).tolist()
    numbers = zip(options._per_channel("pad_value"), *options._gains_and_biases())
    channels = [Channel(row[:3], row[3], *rest) for row, rest in zip(rows, numbers)]
    channels_last = options.channels == "last"
    preparation = Preparation(
        layouts, samplings, options.model_size, channels, channels_last, np.dtype(options.dtype)
    )
    return preparation, fit.placement((width, height))


def _sampling(source_length: float, first: int, length: int) -> Sampling:
    gain = source_length / length
    return Sampling(gain, -first * gain, first, first + length)


def _numbers(value: Any) -> float | tuple[float, ...]:
    values = np.asarray(value)
    if values.dtype.kind not in "iuf":
        raise TypeError(f"expected numbers, found {value!r}")
    if values.ndim > 1 or not np.isfinite(values).all():
        raise ValueError(f"expected a finite number, or one for each channel, found {value!r}")
    return tuple(values.tolist()) if values.ndim else float(values)


def _input_type(value: Any) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(value)
    if dtype not in INPUT_TYPES:
        raise ValueError(f"expected one of {', '.join(map(str, INPUT_TYPES))}, found {dtype}")
    return dtype


def _scale_and_zero_point(pair: Any) -> tuple[float, int] | None:
    if pair is None:
        return None
    values = _numbers(pair)
    if isinstance(values, float) or len(values) != 2 or values[0] < 0 or values[1] % 1:
        raise ValueError(f"expected a positive scale and a whole zero point, found {pair!r}")
    # Runtimes report (0, 0) for an input that is not quantized.
    return (values[0], int(values[1])) if values[0] else None


_CHECKS = {
    "model_size": checked_pair,
    "pad_value": _numbers,
    "scale": _numbers,
    "mean": _numbers,
    "std": _numbers,
    "dtype": _input_type,
    "quantization": _scale_and_zero_point,
}
