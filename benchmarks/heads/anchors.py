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

SSDLITE_GRIDS = (20, 10, 5, 3, 2, 1)
SSDLITE_PRIORS_A_CELL = 6
_SSDLITE_SCALES = (0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 1)


def _ssdlite_priors(grid: int, scale: float, next_scale: float) -> np.ndarray:
    """(priors, cells, 4) of cx, cy, w and h, in the pixels of a model at 320."""
    between = (scale * next_scale) ** 0.5
    oblongs = [(scale * ratio**0.5, scale / ratio**0.5) for ratio in (2, 1 / 2, 3, 1 / 3)]
    priors = np.empty((SSDLITE_PRIORS_A_CELL, grid * grid, 4))
    priors[..., :2] = (np.indices((grid, grid))[::-1].reshape(2, -1).T + 0.5) / grid
    priors[..., 2:] = np.minimum([(scale, scale), (between, between), *oblongs], 1)[:, None]
    return np.float32(320 * priors)


SSDLITE_PRIORS = list(map(_ssdlite_priors, SSDLITE_GRIDS, _SSDLITE_SCALES, _SSDLITE_SCALES[1:]))
