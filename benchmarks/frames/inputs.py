"""Frames with detail in every pixel, and colours that change slowly, as a camera's do."""

import cv2
import numpy as np

from benchmarks.race import LARGE_POOL_MEGABYTES, pool

SIZES = {
    "320x240": (320, 240),
    "640x480": (640, 480),
    "720p": (1280, 720),
    "1080p": (1920, 1080),
    "1296x972": (1296, 972),
    "4K": (3840, 2160),
}


def frame(rng, size, color):
    width, height = size
    if color in ("bgr", "gray"):
        return rng.integers(0, 256, (height, width, 3)[: 3 if color == "bgr" else 2], np.uint8)
    luma = rng.integers(60, 190, (height, width), np.uint8)
    chroma = cv2.resize(rng.integers(108, 148, (4, 6, 2), np.uint8), (width // 2, height // 2))
    if color == "i420":
        chroma = chroma.transpose(2, 0, 1)
    return np.concatenate([luma, chroma.reshape(-1, width)])


def frames(size, color):
    bytes_a_pixel = {"bgr": 3, "gray": 1}.get(color, 1.5)
    megabytes_each = size[0] * size[1] * bytes_a_pixel / 1e6
    return pool(lambda rng: frame(rng, size, color), megabytes_each, LARGE_POOL_MEGABYTES)
