"""Small formulas that several families share."""

import numpy as np


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


def logit(probabilities):
    return np.log(probabilities / (1 - probabilities))


def unchanged(values):
    return values


def softmax(logits):
    powers = np.exp(logits)
    return powers / powers.sum(axis=-1, keepdims=True)


def corners(centre, size):
    """Rows of x1, y1, x2, y2."""
    return np.hstack([centre - size / 2, centre + size / 2])


def centres_and_sizes(xyxy):
    """Rows of cx, cy, w, h."""
    near, far = xyxy[:, :2], xyxy[:, 2:]
    return np.hstack([(near + far) / 2, far - near])


def rotation(radians):
    """The matrix that turns the x axis towards the y axis."""
    cos, sin = np.cos(radians), np.sin(radians)
    return np.array([[cos, -sin], [sin, cos]])
