"""Frames to a video that a browser plays: H.264 of 4:2:0 in an MP4 with its index first."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from .._io import Outputs, Path, is_stream
from ..pictures.colors import Pixels, planes_of
from ._video_in import VideoReader

_BT709 = 1  # FFmpeg's number for its matrix, primaries and transfer alike
# The default preset would take longer than a small model does.
_ENCODER_OPTIONS = {"preset": "veryfast", "crf": "21"}
_LARGEST_TIMESCALE = 1_000_000  # so that an MP4's 32-bit durations hold half an hour


class VideoWriter:
    """Takes the frames of a video that `write_video` has opened."""

    def __init__(self, container: Any, like: VideoReader) -> None:
        self._container = container
        self._like = like
        self._time_base = max(like.time_base, Fraction(1, _LARGEST_TIMESCALE))
        self._stream: Any = None
        self._reformatter = VideoReformatter()
        self._durations: dict[int, int] = {}  # by tick, of the frames inside the encoder
        self._last_tick = -1

    def write(self, rgb: Pixels, time: Fraction, duration: Fraction) -> None:
        """Adds a frame. An odd side grows by a pixel, and a later size is scaled to the first.

        Args:
            rgb: uint8 pixels of (height, width, 3).
            time: when it is shown, in seconds.
            duration: for how long.

        Raises:
            TypeError: if the pixels are not uint8.
            ValueError: if they have another shape.
        """
        height, width, _ = planes_of(rgb, "rgb")[0].shape
        if height % 2 or width % 2:  # which 4:2:0 cannot hold
            rgb = np.pad(rgb, [(0, height % 2), (0, width % 2), (0, 0)], "edge")
        if self._stream is None:
            self._stream = self._add_stream(rgb.shape[1], rgb.shape[0])
        frame = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(rgb), "rgb24"),
            self._stream.codec_context.width,
            self._stream.codec_context.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        self._last_tick = max(round(time / self._time_base), self._last_tick + 1)
        self._durations[self._last_tick] = max(round(duration / self._time_base), 1)
        frame.pts = self._last_tick
        frame.time_base = self._time_base
        self._encode(frame)

    def _add_stream(self, width: int, height: int) -> Any:
        stream = self._container.add_stream("libx264", self._like.rate, _ENCODER_OPTIONS)
        stream.time_base = self._time_base
        encoder = stream.codec_context
        encoder.width = width
        encoder.height = height
        encoder.pix_fmt = "yuv420p"
        encoder.time_base = self._time_base
        encoder.sample_aspect_ratio = self._like.pixel_aspect
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
        encoder.color_range = ColorRange.MPEG
        encoder.max_b_frames = 0  # with them, an MP4 of uneven timing states a wrong length
        encoder.thread_type = "AUTO"
        return stream

    def _encode(self, frame: Any) -> None:
        """None asks for the frames that the encoder holds back."""
        for packet in self._stream.encode(frame) if self._stream else ():
            packet.duration = self._durations.pop(packet.pts, 1)
            self._container.mux(packet)


@contextmanager
def write_video(
    path: Path, like: VideoReader, outputs: Outputs | None = None
) -> Iterator[VideoWriter]:
    """Opens an .mp4 without sound, which takes the place of `path` if the block succeeds.

    Args:
        path: a name that ends in .mp4.
        like: the source, whose clock and shape of pixel are kept.
        outputs: other files with which it must appear together.

    Returns:
        A context that gives the writer.

    Raises:
        OSError: if the file cannot be written.
        ValueError: if the name is not that of an .mp4 file.
    """
    name = os.fspath(path)
    if not name.lower().endswith(".mp4") or is_stream(name):
        raise ValueError(f"{name}: expected a file whose name ends in .mp4, for a video")
    with nullcontext(outputs) if outputs else Outputs() as files, files.open(name) as draft:
        # To move the index to the front, FFmpeg opens the file again by its name.
        container = av.open(f"file:{draft.name}", "w", "mp4", {"movflags": "+faststart"})
        try:
            writer = VideoWriter(container, like)
            yield writer
            writer._encode(None)
            container.close()
        except av.FFmpegError as error:
            raise OSError(abs(error.errno or 0), error.strerror, name) from None
        finally:
            with suppress(av.FFmpegError):
                container.close()
