"""SSD: offsets from priors, with a background class. Its recipes differ in every convention."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from ..._native.heads import CellTable
from ...geometry import Floats, Size
from ...geometry.planes import sides_of
from .._family import Family, Match, Maths
from .._layout import Block, Field, Head, Layout
from .._matching import as_map, as_table, assign_roles
from .._options import Options
from .._policy import Policy
from .._survivors import Survivors
from ._priors import BY_GRIDS, CONVENTIONS, Conventions
from ._selected import DETECTION_OUTPUT, TFLITE_1, TFLITE_2, TORCHVISION, selected
from ._shared import columns_first, placed, with_exponential_sizes

_CENTRE_VARIANCE = 0.1
_SIDE_VARIANCE = 0.2

Level = tuple[Size, Field, Field]  # a grid, its offsets and its class scores


def _boxes(priors: CellTable, rows_first: bool, found: Survivors) -> Floats:
    """`priors` are planes of the shifts' scales, the sides and the centre, in pixels."""
    offsets = found.read("box")
    if rows_first:
        offsets = columns_first(offsets)
    logarithms = offsets[2:]
    logarithms *= _SIDE_VARIANCE
    return placed(with_exponential_sizes(offsets), found.look_up(priors))


def _orders(heads: list[Head], channels: str) -> list[list[Level]]:
    """The levels, finest first, for each order of a grid's two heads that their depths allow."""
    by_grid: dict[Size, list[Field]] = {}
    for head in heads:
        found = as_map(head, channels)
        if found is None:
            return []
        by_grid.setdefault(found.grid, []).append(found.field)
    if any(len(fields) != 2 for fields in by_grid.values()):
        return []
    grids = sorted(by_grid.items(), reverse=True)
    offsets_first = [(grid, first, second) for grid, (first, second) in grids]
    scores_first = [(grid, second, first) for grid, (first, second) in grids]
    return list(filter(_have_one_class_count, [offsets_first, scores_first]))


def _have_one_class_count(levels: list[Level]) -> bool:
    counts = {4 * scores.channels / offsets.channels for _, offsets, scores in levels}
    whole_priors = all(offsets.channels % 4 == 0 for _, offsets, _ in levels)
    return whole_priors and len(counts) == 1 and all(c % 1 == 0 and c > 1 for c in counts)


def _blocks(levels: list[Level], conventions: Conventions) -> list[Block]:
    """One for each level and prior."""
    blocks = []
    for (width, _), offsets, scores in levels:
        count = offsets.channels // 4
        classes = scores.channels // count
        for prior in range(count):
            if conventions.priors_adjacent:
                box = offsets.part(prior, 4, count)
                logits = scores.part(prior, classes, count)
            else:
                box = offsets.part(4 * prior, 4)
                logits = scores.part(classes * prior, classes)
            blocks.append(Block({"box": box, "class": logits}, width=width))
    return blocks


def _in_block_order(priors: Floats, levels: list[Level], conventions: Conventions) -> Floats:
    """From the order in which the recipe's own code lists them."""
    if conventions.priors_adjacent:
        return priors
    ends = np.cumsum([offsets.cells * offsets.channels // 4 for _, offsets, _ in levels])
    parts = [
        part.reshape(offsets.cells, -1, 4).swapaxes(0, 1).reshape(-1, 4)
        for part, (_, offsets, _) in zip(np.split(priors, ends[:-1]), levels)
    ]
    return np.concatenate(parts)


def _match(
    form: str, channels: str, blocks: list[Block], priors: Floats, recipe: str, size: Size
) -> Match:
    conventions = CONVENTIONS[recipe]
    layout = Layout(f"{form}, {recipe} recipe", channels, blocks, first_class=1, background=0)
    centre, sides = np.vsplit(priors.T * sides_of(size), 2)
    table = CellTable(np.vstack([_CENTRE_VARIANCE * sides, sides, centre]))
    boxes = partial(_boxes, table, conventions.rows_first)
    policy = Policy(conventions.iou_threshold, every_class=True, clip_to_picture=conventions.clips)
    return Match(layout, Maths(boxes, scoring=conventions.scoring), policy)


def _per_level(levels: list[Level], options: Options, channels: str) -> Match | None:
    shape = tuple((grid, offsets.channels // 4) for grid, offsets, _ in levels)
    known_recipe, make_priors = BY_GRIDS.get(shape, (None, None))
    recipe = options.recipe or known_recipe
    if options.priors is not None:
        priors = np.asarray(options.priors, np.float32)
    elif make_priors and recipe == known_recipe:
        priors = make_priors()
    else:
        return None
    needed = sum(width * height * count for (width, height), count in shape)
    if not recipe or len(priors) != needed:
        return None
    conventions = CONVENTIONS[recipe]
    priors = _in_block_order(priors, levels, conventions)
    blocks = _blocks(levels, conventions)
    return _match("per level", channels, blocks, priors, recipe, options.model_size)


def _flattened(heads: list[Head], options: Options, channels: str) -> Match | None:
    """Such tables often hold decoded boxes, so they are taken for offsets only beside priors."""
    if options.priors is None or not options.recipe:
        return None
    priors = np.asarray(options.priors, np.float32)
    tables = [table for head in heads if (table := as_table(head, channels))]
    if [table.cells for table in tables] != [len(priors)] * 2:
        return None
    roles = assign_roles(tables, {"box": 4, "class": None})
    if not roles or roles["class"].channels == 1:
        return None
    return _match("flattened", channels, [Block(roles)], priors, options.recipe, options.model_size)


def _matches(heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
    if len(heads) == 2 and all(head.with_rank(2) for head in heads):
        raw = [_flattened(heads, options, channels)]
    else:
        raw = [_per_level(levels, options, channels) for levels in _orders(heads, channels)]
    yield from islice(filter(None, raw), 1)  # where both orders fit, the values choose later
    yield from selected([TFLITE_1, TFLITE_2, DETECTION_OUTPUT, *TORCHVISION], heads)


def _expected(_: Options) -> str:
    return (
        "offsets and class logits on six grids from 38x38, 20x20 or 19x19 (others need `priors` "
        "and `recipe`); or TFLite's four outputs; or [1, 1, N, 7]; or torchvision's boxes, labels "
        "and scores"
    )


TYPES = {"ssd": Family(_matches, _expected, "stretch", has_grids=False)}
