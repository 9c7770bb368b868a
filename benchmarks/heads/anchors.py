"""Each family's usual anchors, as float32 (levels, anchors, 2) of width and height in pixels."""

import numpy as np

STRIDES = (8, 16, 32)
EFFDET_STRIDES = (8, 16, 32, 64, 128)
RCNN_STRIDES = (4, 8, 16, 32, 64)

V5_ANCHORS = np.float32(
    [
        [(10, 13), (16, 30), (33, 23)],
        [(30, 61), (62, 45), (59, 119)],
        [(116, 90), (156, 198), (373, 326)],
    ]
)

_EFFDET_SHAPES = [
    (2 ** (octave / 3) * width, 2 ** (octave / 3) * height)
    for octave in range(3)
    for width, height in [(1, 1), (1.4, 0.7), (0.7, 1.4)]
]
EFFDET_ANCHORS = np.float32(4 * np.multiply.outer(EFFDET_STRIDES, _EFFDET_SHAPES))

_RCNN_SHAPES = [(ratio**-0.5, ratio**0.5) for ratio in (0.5, 1, 2)]
RCNN_ANCHORS = np.float32(2 * np.rint(4 * np.multiply.outer(RCNN_STRIDES, _RCNN_SHAPES)))
