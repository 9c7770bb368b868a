"""What else a set of heads would fit, for a refusal to name."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ..geometry import Size
from ..geometry.sizes import MAX_SIDE
from . import families
from ._layout import Head
from ._options import Options
from .families import PROTOTYPE_STRIDE

_MOST_NAMED = 4
_MOST_KEYPOINTS = 150  # a whole body has 133
_SQUARE_SIDES = range(96, 2049, 32)
_POWERS = [2**power for power in range(1, 8)]


def what_would_fit(heads: list[Head], options: Options) -> str:
    """Clauses to end a message with."""
    clauses = []
    if types := _fitting(heads, options, "decode_type", families.DECODE_TYPES):
        clauses.append(f"the type {_listed(map(repr, types))}")
    finest = min(options.strides or [families.BY_TYPE[options.decode_type].finest_stride])
    if sizes := _fitting(heads, options, "model_size", likely_sizes(heads, finest)):
        clauses.append(f"a `model_size` of {_listed('{}x{}'.format(*size) for size in sizes)}")
    if counts := _keypoint_counts(heads, options):
        clauses.append(f"a `num_keypoints` of {_listed(map(str, counts))}")
    if not options.num_classes and (counts := _class_counts(heads, options)):
        clauses.append(f"a `num_classes` of {_listed(map(str, counts))}")
    runs = [tuple(_POWERS[first:end]) for first in range(7) for end in range(first + 1, 8)]
    if strides := _fitting(heads, options, "strides", runs):
        clauses.append(f"`strides` of {_listed(map(str, strides))}")
    if clauses:
        return f". They would fit {'; or '.join(clauses)}"
    if heads and all(
        len(head.shape) > 1 and head.shape[0] == heads[0].shape[0] > 1 for head in heads
    ):
        return "; for a batch of frames, call decoder.batch"
    if not families.BY_TYPE[options.decode_type].has_grids:
        return ""
    also_keypoints = ", `num_keypoints`" if options.decode_type.endswith("-pose") else ""
    return f". Check `model_size`{also_keypoints} and `strides`"


def likely_sizes(heads: list[Head], stride: int) -> list[Size]:
    """Those at which some head would be the finest level or the prototypes, or else squares."""
    shapes = [head.shape for head in heads if len(head.shape) > 2]
    grids = {shape[axis : axis + 2] for shape in shapes for axis in (-3, len(shape) - 2)}
    sizes = {
        (width * step, height * step)
        for height, width in grids
        for step in (stride, PROTOTYPE_STRIDE)
        if min(width, height) > 1 and max(width, height) * step <= MAX_SIDE
    }
    return sorted(sizes | {(side, side) for side in _SQUARE_SIDES})


def _keypoint_counts(heads: list[Head], options: Options) -> Sequence[int]:
    if not options.decode_type.endswith("-pose"):
        return ()
    # Without the class count any smaller number would fit too, and most pose models have one class.
    with_classes = replace(options, num_classes=options.num_classes or 1)
    return _fitting(heads, with_classes, "num_keypoints", range(1, _MOST_KEYPOINTS))


def _class_counts(heads: list[Head], options: Options) -> list[int]:
    """Of the layouts that are too easily mistaken to be tried without a class count."""
    matches = families.matches(heads, replace(options, num_classes=1))
    return sorted({match.layout.num_classes or 0 for match in matches} - {0})


def _fitting(heads: list[Head], options: Options, name: str, values: Iterable[Any]) -> list[Any]:
    fitting = []
    for value in values:
        changed = replace(options, **{name: value})
        if any(families.has_the_classes(m, changed) for m in families.matches(heads, changed)):
            fitting.append(value)
    return fitting


def _listed(names: Iterable[str]) -> str:
    *others, last = list(names)
    if len(others) >= _MOST_NAMED:
        return f"{', '.join(others[:_MOST_NAMED])} and the like"
    return f"{', '.join(others)} or {last}" if others else last
