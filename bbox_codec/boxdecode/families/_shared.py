"""Layout and maths that several families have in common."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...geometry import Floats, cxcywh_planes_to_xyxy
from .._heads import Head
from .._layout import Anchors, Block, Family, Layout, as_map, grid_at
from .._options import Options
from .._survivors import Survivors

PROTOTYPES = 32
PROTOTYPE_STRIDE = 4


def corners(centre: Floats, size: Floats) -> Floats:
    planes = np.concatenate([centre, size])
    cxcywh_planes_to_xyxy(planes)
    return planes


def decoded_planes(found: Survivors) -> Floats:
    """The box role of an exported tensor, in model pixels."""
    planes = found.read("box")
    if found.is_normalized("box"):
        planes *= found.model_sides()
    return planes


def decoded_boxes(found: Survivors) -> Floats:
    planes = decoded_planes(found)
    cxcywh_planes_to_xyxy(planes)
    return planes


def with_slots(
    blocks: list[Block],
    anchors: Anchors | None,
    usual: Callable[[int], Sequence[tuple[float, float]]],
) -> list[Block]:
    """Gives each level its anchors, all of which share each cell's channels."""
    anchors = anchors or [usual(block.stride) for block in blocks]
    if len(anchors) != len(blocks) or any(
        b.fields["class"].channels % len(anchors[0]) for b in blocks
    ):
        return []
    return [block._replace(anchors=sizes) for block, sizes in zip(blocks, anchors)]


def segmenting(family: Family) -> Family:
    """The family with a head of prototypes too. Its own layouts must have "coefficients"."""

    def layouts(heads: list[Head], options: Options, channels: str) -> Iterator[Layout]:
        for head in reversed(heads):
            orders = {
                order: block
                for order in ("first", "last")
                if (block := _prototypes(head, options, order))
            }
            if not orders:
                continue
            for layout in family.layouts(
                [other for other in heads if other != head], options, channels
            ):
                # Converters transpose maps but not tables, so only levels tell this order.
                told = len(orders) == 2 and (layout.form == "per level" or options.channels)
                for order in [channels] if told else orders:
                    note = f", prototypes {order}" if len(orders) == 2 and not told else ""
                    yield replace(layout, prototypes=orders[order], channels=layout.channels + note)
            return

    def expected(options: Options) -> str:
        width, height = grid_at(PROTOTYPE_STRIDE, options.model_size)
        return f"{family.expected(options)}; and prototypes [1, {PROTOTYPES}, {height}, {width}]"

    return family._replace(layouts=layouts, expected=expected)


def _prototypes(head: Head, options: Options, channels: str) -> Block | None:
    grid, field = as_map(head, channels) or (None, None)
    if (
        field
        and grid
        and (grid, field.channels) == (grid_at(PROTOTYPE_STRIDE, options.model_size), PROTOTYPES)
    ):
        return Block({"prototypes": field}, PROTOTYPE_STRIDE, grid[0])
    return None
