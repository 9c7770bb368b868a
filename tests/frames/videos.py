"""Small videos, and what is in them."""

from fractions import Fraction

import av
import numpy as np

TICK = Fraction(1, 1000)


def reds(count, size=(128, 64)):
    """Each frame is a brighter red than the last. A noisy top gives every one some bytes."""
    frames = np.zeros((count, *size[::-1], 3), np.uint8)
    frames[..., 0] = np.linspace(100, 240, count)[:, None, None]
    frames[:, :8] = np.random.default_rng(0).integers(0, 256, (count, 8, size[0], 1))
    return frames


def write(
    path,
    frames,
    ticks=None,
    codec="libx264",
    pixel_format="yuv420p",
    matrix=5,
    is_full=False,
    rotation=0,
):
    options = {"movflags": "+faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 25, {"crf": "8"} if codec == "libx264" else {})
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt = pixel_format
        encoder.colorspace = matrix
        encoder.color_range = 1 + is_full
        if ticks:
            stream.time_base = encoder.time_base = TICK
        if rotation:
            stream.set_display_rotation(rotation)
        for index, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
            frame = frame.reformat(
                threads=1,  # PyAV's threads would hang the tests that fork
                format=pixel_format,
                dst_colorspace=matrix,
                dst_color_range=1 + is_full,
            )
            frame.pts, frame.time_base = (ticks[index], TICK) if ticks else (index, Fraction(1, 25))
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def read(path):
    """Each frame's time and RGB pixels."""
    with av.open(str(path)) as container:
        return [
            (frame.time, frame.to_ndarray(format="rgb24", threads=1))
            for frame in container.decode(video=0)
        ]
