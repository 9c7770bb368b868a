"""A video's frames, as the planes that its decoder leaves."""

import math
import os
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import av
import numpy as np

from .._choices import FrameColor, YuvMatrix, YuvRange
from .._io import Path, note_inputs
from ..errors import FormatError
from ..geometry import Size
from ..pictures.colors import Pixels
from ..pictures.preprocessor import Preprocessor
from ._containers import missing_bytes

# FFmpeg's numbers, which are those of ITU-T H.273.
_MATRICES: dict[int, YuvMatrix] = {1: "bt709", 5: "bt601", 6: "bt601", 9: "bt2020", 10: "bt2020"}
_FULL_RANGE = 2
_COLORS: dict[str, FrameColor] = {"yuv420p": "i420", "yuvj420p": "i420", "nv12": "nv12"}
_USUAL_RATE = Fraction(25)
# Before 19, PyAV refuses a video whose title is not UTF-8 unless told not to. 19 drops the option.
_IS_STRICT_ABOUT_TAGS = int(av.__version__.partition(".")[0]) < 19
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if _IS_STRICT_ABOUT_TAGS else {}


class VideoFrame(NamedTuple):
    """One frame, turned upright. The first four are the arguments of a `Detector`'s call."""

    pixels: Pixels | tuple[Pixels, ...]
    color: FrameColor
    yuv_matrix: YuvMatrix
    yuv_range: YuvRange
    size: Size
    time: Fraction  # in seconds from the first frame
    duration: Fraction

    def rgb(self) -> Pixels:
        """The frame as a new array of (height, width, 3)."""
        convert = _converter(self.size, self.yuv_matrix, self.yuv_range)
        pixels: Pixels = convert(self.pixels, self.color)[0][0]
        return pixels


@lru_cache(maxsize=8)
def _converter(size: Size, yuv_matrix: YuvMatrix, yuv_range: YuvRange) -> Preprocessor:
    return Preprocessor(
        size, scale=1, dtype=np.uint8, channels="last", yuv_matrix=yuv_matrix, yuv_range=yuv_range
    )


class _Turn(NamedTuple):
    """What makes a frame upright: its axes are swapped, and then each is stepped through."""

    swaps_axes: bool = False
    x_step: int = 1
    y_step: int = 1

    @classmethod
    def of(cls, frame: Any) -> "_Turn":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # A stored point (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        swaps_axes = abs(b) > abs(a)
        x_gain, y_gain = (c, b) if swaps_axes else (a, d)
        return cls(swaps_axes, -1 if x_gain < 0 else 1, -1 if y_gain < 0 else 1)

    def applied_to(self, plane: Pixels) -> Pixels:
        return (plane.swapaxes(0, 1) if self.swaps_axes else plane)[:: self.y_step, :: self.x_step]


class VideoReader:
    """Reads a video's frames once, in order. Use it in a `with` block.

    Frames of 8-bit 4:2:0 video are not copied. Their matrix and range are those that the video is
    tagged with, or else BT.601 and limited, as FFmpeg and OpenCV assume.

    Args:
        path: a file in any format that FFmpeg reads.

    Attributes:
        frame_count: how many frames the file announces, if it does.
        rate: frames a second, on average.
        time_base: the seconds in one tick of its clock.
        pixel_aspect: a pixel's width over its height, once a frame has been read.

    Raises:
        FormatError: if the file is not a video. Iterating raises it where the video is cut or
            damaged, after the whole frames before that.
    """

    def __init__(self, path: Path) -> None:
        self._path = os.fspath(path)
        note_inputs([self._path])
        os.stat(self._path)  # for the usual error if it is missing
        self._missing_bytes = missing_bytes(self._path)
        self._container = self._open()
        self._stream: Any = self._container.streams.best("video")
        self.frame_count: int | None = self._stream.frames or None
        self.rate = _fraction(self._stream.average_rate or self._stream.guessed_rate or _USUAL_RATE)
        self.time_base = _fraction(self._stream.time_base or 1 / self.rate)
        self.pixel_aspect = Fraction(1)
        # AVI has only the order of storage, which is not that of frames that refer to later ones.
        is_avi = self._container.format.name == "avi"
        self._has_times = not (is_avi and self._stream.codec_context.has_b_frames)

    def __enter__(self) -> "VideoReader":
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[VideoFrame]:
        count = 0
        first_tick = None
        time = duration = Fraction(0)
        try:
            for frame in self._decoded():
                if not count:
                    first_tick = frame.pts if self._has_times else None
                    turn = _Turn.of(frame)
                    aspect = _fraction(self._stream.sample_aspect_ratio or 1)
                    self.pixel_aspect = 1 / aspect if turn.swaps_axes else aspect
                has_a_time = frame.pts is not None and first_tick is not None
                time = (frame.pts - first_tick) * self.time_base if has_a_time else time + duration
                duration = frame.duration * self.time_base or 1 / self.rate
                yield _upright(frame, turn, time, duration)
                count += 1
        except FormatError as error:
            raise error.within(self._path, frame=count) from None
        if not count:
            raise FormatError("expected a video, found no frames", file=self._path)

    def _open(self) -> Any:
        # A name must not pass for an address, and a playlist must not lead to one.
        name = "file:" + os.path.abspath(self._path)
        try:
            container = av.open(name, options={"protocol_whitelist": "file"}, **_ANY_TAGS)
        except av.FFmpegError as error:
            problem = f"expected a video, but FFmpeg reports: {error.strerror}"
            if self._missing_bytes:
                problem = f"{self._cut()}, and its index of frames with them"
            raise FormatError(problem, file=self._path) from None
        stream = container.streams.best("video")
        is_text = container.format.name == "tty"  # which FFmpeg would show as a terminal does
        if stream is None or stream.codec_context is None or is_text:
            container.close()
            raise FormatError("expected a video, found no frames to decode", file=self._path)
        return container

    def _cut(self) -> str:
        return f"the video is cut short: at least {self._missing_bytes} bytes are missing"

    def _decoded(self) -> Iterator[Any]:
        decoder = self._stream.codec_context
        problem = self._cut() if self._missing_bytes else None
        last = None
        try:
            for packet in self._whole_packets():
                yield from map(_undamaged, decoder.decode(packet))
                last = packet
        except av.FFmpegError as error:
            problem = problem or f"the video is damaged: {error.strerror}"
        except FormatError as error:
            raise FormatError(problem or error.problem) from None
        latest = self._latest_after(last) if problem else math.inf
        try:
            for frame in decoder.decode(None):
                if (frame.pts or 0) <= latest:
                    yield _undamaged(frame)
        except av.FFmpegError as error:
            problem = problem or f"the video is damaged: {error.strerror}"
        except FormatError as error:
            problem = problem or error.problem
        if problem:
            raise FormatError(problem)

    def _latest_after(self, packet: Any) -> float:
        """Frames are stored out of order, so at a cut those held back past this follow a gap."""
        if packet is None or packet.dts is None or not self._has_times:
            return -math.inf
        return float(packet.dts + (packet.duration or 0))

    def _whole_packets(self) -> Iterator[Any]:
        """The last packet before a cut is left out, as not every format marks it as partial."""
        held = None
        for packet in self._container.demux(self._stream):
            if packet.size:
                if held is not None:
                    yield held
                held = packet
        is_whole_before_cut = "mp4" in self._container.format.name and held and not held.is_corrupt
        if held is not None and (not self._missing_bytes or is_whole_before_cut):
            yield held


def _fraction(ratio: Any) -> Fraction:
    """PyAV 19 has a type of its own for these."""
    return Fraction(ratio.numerator, ratio.denominator)


def _undamaged(frame: Any) -> Any:
    if frame.is_corrupt:
        raise FormatError("the video is damaged: part of this frame is missing")
    return frame


def _upright(frame: Any, turn: _Turn, time: Fraction, duration: Fraction) -> VideoFrame:
    matrix = _MATRICES.get(frame.colorspace, "bt601")
    is_full = frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")
    color = _COLORS.get(frame.format.name, "rgb")
    if color == "rgb":
        # PyAV keeps its converter for good, and one with threads hangs a process forked later.
        planes = [frame.to_ndarray(format="rgb24", threads=1)]
    else:
        depths = (1, 2) if color == "nv12" else (1, 1, 1)
        planes = list(map(_view, frame.planes, depths))
    planes = list(map(turn.applied_to, planes))
    height, width = planes[0].shape[:2]
    pixels = planes[0] if color == "rgb" else tuple(planes)
    yuv_range: YuvRange = "full" if is_full else "limited"
    return VideoFrame(pixels, color, matrix, yuv_range, (width, height), time, duration)


def _view(plane: Any, depth: int) -> Pixels:
    """The decoder may still need these bytes for later frames, so they are read-only."""
    rows = np.frombuffer(plane, np.uint8).reshape(plane.height, abs(plane.line_size))
    rows.flags.writeable = False
    pixels = rows[:: 1 if plane.line_size > 0 else -1, : plane.width * depth]
    return pixels if depth == 1 else pixels.reshape(plane.height, plane.width, depth)
