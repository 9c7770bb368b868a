"""From model pixels back to the source picture."""

import math
from typing import NamedTuple

import numpy as np

from .maths import rotation


class Placement(NamedTuple):
    """model = source * gain + pad, each as (x, y)."""

    gain: tuple[float, float]
    pad: tuple[float, float]


def fit(source_size, model_size, resize):
    source, model = np.array(source_size), np.array(model_size)
    if resize == "stretch":
        return Placement(tuple(model / source), (0, 0))
    scaled = np.round(source * min(model / source))
    gain = tuple(scaled / source)
    if resize == "letterbox-top-left":
        return Placement(gain, (0, 0))
    return Placement(gain, tuple((model - scaled) // 2))


def clip_to_picture(xyxy, placement, source_size):
    """Still in model pixels, but with nothing left on the padding."""
    near = np.array(placement.pad)
    far = near + np.multiply(source_size, placement.gain)
    return xyxy.reshape(-1, 2, 2).clip(near, far).reshape(-1, 4)


def points_to_source(points, placement):
    return (points - placement.pad) / placement.gain


def boxes_to_source(xyxy, placement, source_size):
    points = points_to_source(xyxy.reshape(-1, 2, 2), placement)
    return points.clip(0, source_size).reshape(-1, 4)


def keypoints_to_source(keypoints, placement, source_size):
    points = points_to_source(keypoints[..., :2], placement)
    visibility = keypoints[..., 2:]
    return np.concatenate([points.clip(0, source_size), visibility], axis=-1)


def rotated_to_source(obb, placement):
    mapped = obb.copy()
    mapped[:, :2] = points_to_source(obb[:, :2], placement)
    if math.isclose(*placement.gain, rel_tol=0.01):
        mapped[:, 2:4] /= placement.gain
    else:
        for row in mapped:
            row[2:] = _unstretched_sides(*row[2:], placement.gain)
    return mapped


def clamped_hulls(obb, source_size):
    hulls = np.empty((len(obb), 2, 2))
    signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    for hull, (cx, cy, width, height, radians) in zip(hulls, obb):
        upright = signs * (width / 2, height / 2)
        points = upright @ rotation(radians).T + (cx, cy)
        hull[:] = points.min(axis=0), points.max(axis=0)
    return hulls.clip(0, source_size).reshape(-1, 4)


def _unstretched_sides(width, height, radians, gain):
    """A stretch makes a parallelogram. Its sides' lengths and the first's direction are kept."""
    width_side = rotation(radians) @ (width, 0) / gain
    height_side = rotation(radians) @ (0, height) / gain
    direction = math.atan2(width_side[1], width_side[0])
    smallest_turn = math.remainder(direction - radians, math.tau)
    return math.hypot(*width_side), math.hypot(*height_side), radians + smallest_turn
