"""Masks from prototypes, and from there to the source's pixels."""

import numpy as np

from .maths import sigmoid

COEFFICIENTS = 32
STRIDE = 4


def random_coefficients(rng, count):
    return rng.normal(0, 0.4, (count, COEFFICIENTS))


def random_prototypes(rng, model):
    return rng.normal(0, 1, (1, COEFFICIENTS, *model.grid(STRIDE)))


def combine(coefficients, prototypes):
    """0 to 255, unrounded, over the model's whole input."""
    return 255 * sigmoid(np.tensordot(coefficients, prototypes[0], axes=1))


def needed_cells(mask, xyxy, placement):
    """True for the cells of a mask that sampling inside a box in source pixels can reach."""
    near, far = (xyxy.reshape(2, 2) * placement.gain + placement.pad) / STRIDE
    reach = 0.99  # a cell a whole step away has no weight
    return centres_within(mask.shape, [*(near - reach), *(far + reach)])


def centres_within(shape, xyxy):
    """True for the pixels whose centres lie in a box."""
    x1, y1, x2, y2 = xyxy
    y = np.arange(shape[0])[:, None] + 0.5
    x = np.arange(shape[1]) + 0.5
    return ((y1 <= y) & (y < y2)) & ((x1 <= x) & (x < x2))


def sample_at_source(masks, placement, source_size):
    """The bilinear value of each mask at the centre of each source pixel."""
    _, rows, columns = masks.shape
    across = _bilinear_weights(source_size[0], columns, placement.gain[0], placement.pad[0])
    down = _bilinear_weights(source_size[1], rows, placement.gain[1], placement.pad[1])
    return down @ masks @ across.T


def _bilinear_weights(pixels, cells, gain, pad):
    """How much each cell gives to each pixel along one axis. Edge cells carry on outwards."""
    in_model = (np.arange(pixels) + 0.5) * gain + pad
    position = np.clip(in_model / STRIDE - 0.5, 0, cells - 1)
    distance = abs(position[:, None] - np.arange(cells))
    return np.maximum(1 - distance, 0)
