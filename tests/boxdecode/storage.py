"""The element types, orders and memory layouts in which a runtime may hand over the same heads."""

import math
from typing import NamedTuple

import numpy as np


class Tensor(NamedTuple):
    values: np.ndarray
    quantization: tuple[float, int] | None = None

    def real(self):
        """What the stored values stand for, in float64."""
        scale, zero_point = self.quantization or (1, 0)
        return (self.values.astype(np.float64) - zero_point) * scale


def store(heads, dtype, one_scale=False):
    """Each head as a `Tensor`. Heads that will be joined need `one_scale` for them all."""
    every_head = [head for levels in heads.values() for head in levels]
    stored = {}
    for role, levels in heads.items():
        stored[role] = [_store(head, dtype, every_head if one_scale else [head]) for head in levels]
    return stored


def _store(head, dtype, sharing_the_scale):
    if head.dtype.kind == "i":  # labels and counts keep their own type
        return Tensor(head)
    if np.dtype(dtype).kind not in "iu":
        return Tensor(head.astype(dtype))
    low = min(0, *(each.min() for each in sharing_the_scale))
    high = max(0, *(each.max() for each in sharing_the_scale))
    steps = 2 ** min(np.iinfo(dtype).bits, 16) - 2
    # A power of two keeps class numbers whole, and ties exact in float32 and float64 alike.
    scale = 2.0 ** math.ceil(math.log2((high - low) / steps))
    lowest_code = max(np.iinfo(dtype).min, -(2**15))
    zero_point = lowest_code - round(low / scale)
    return Tensor((np.rint(head / scale) + zero_point).astype(dtype), (scale, zero_point))


# Orders: from each role's tensors to the list of a model's outputs.


def by_role(stored):
    return [tensor for levels in stored.values() for tensor in levels]


def by_level(stored):
    levels, prototypes = _levels_and_prototypes(stored)
    return [tensor for level in levels for tensor in level] + prototypes


def coarsest_first(stored):
    levels, prototypes = _levels_and_prototypes(stored)
    return prototypes + [tensor for level in reversed(levels) for tensor in level]


def roles_reversed(stored):
    return by_role(dict(reversed(stored.items())))


def joined(stored):
    levels, prototypes = _levels_and_prototypes(stored)
    return [_join(level) for level in levels] + prototypes


def _levels_and_prototypes(stored):
    per_level = [tensors for role, tensors in stored.items() if role != "prototypes"]
    return list(zip(*per_level, strict=True)), stored.get("prototypes", [])


def _join(tensors):
    values = np.concatenate([tensor.values for tensor in tensors], axis=1)
    return Tensor(values, tensors[0].quantization)


# Memory layouts: from one array to another of the same values.


def channels_first(values):
    return np.ascontiguousarray(values)


def channels_last(values):
    return np.ascontiguousarray(channels_last_view(values))


def channels_last_view(values):
    values = np.ascontiguousarray(values)
    return np.moveaxis(values, 1, -1) if values.ndim == 4 else values


def transposed_table(values):
    return np.ascontiguousarray(values.swapaxes(1, 2) if values.ndim == 3 else values)


def no_batch_axis(values):
    return np.ascontiguousarray(values[0])


def with_gaps(values):
    return values.repeat(2, axis=-1)[..., ::2]


def padded_rows(values):
    doubled = np.ascontiguousarray(np.concatenate([values, values], axis=-1))
    return doubled[..., : values.shape[-1]]
