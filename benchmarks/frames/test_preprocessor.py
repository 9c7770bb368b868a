"""A frame to a model's input of 640x640. Floats have channels first, and int8 has them last."""

import numpy as np

import bbox_codec as bc
from benchmarks.frames import peers
from benchmarks.frames.inputs import SIZES, frames
from benchmarks.race import Race, race

SIDE = 640
INT8 = {"quantization": (1 / 255, -128), "channels": "last"}


def contest(size, color, dtype, peer):
    prepare = bc.Preprocessor((SIDE, SIDE), dtype=dtype, **INT8 if dtype == "int8" else {})
    out = prepare.empty()
    level = 1 if dtype == "int8" else 1 / 255
    # OpenCV repeats a chroma sample where we blend two. Other frames give the very same bytes.
    levels = 5 if color in peers.FROM_YUV else 0.1
    if SIZES[size][0] < SIDE:  # but for the first and last rows of a picture that grows
        levels = 1.1
    make_peer = {"usual": peers.usual, "tuned": peers.Tuned}[peer]
    return Race(
        frames(SIZES[size], color),
        lambda frame: prepare(frame, color, out)[0],
        {f"OpenCV, {peer}": make_peer(SIZES[size], SIDE, color, dtype)},
        parts={"the one pass in C": "._native.frames.Preparation.run"},
        read=lambda pixels: {"pixels": pixels.astype(np.float32)},
        tolerance={"pixels": levels * level},
    )


@race(
    "{size} {color} to {dtype}, as usually written",
    size=["1080p"],
    color=["bgr", "nv12"],
    dtype=["float32"],
)
def test_against_the_usual_code(size, color, dtype):
    return contest(size, color, dtype, "usual")


@race("{size} bgr to {dtype}", size=list(SIZES), dtype=["float32", "int8"])
def test_sizes(size, dtype):
    return contest(size, "bgr", dtype, "tuned")


@race("{size} nv12 to {dtype}", size=["720p", "1080p", "4K"], dtype=["float32", "int8"])
def test_nv12(size, dtype):
    return contest(size, "nv12", dtype, "tuned")


@race("1080p {color} to float32", color=["i420", "gray"])
def test_other_colors(color):
    return contest("1080p", color, "float32", "tuned")


@race("1080p bgr to {dtype}", dtype=["float16"])
def test_halves(dtype):
    return contest("1080p", "bgr", dtype, "tuned")
