"""Matches shapes to roles. Each function gives nothing where the heads do not fit."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from ..geometry import Size
from ._layout import UNEVEN, Block, Field, Head, Layout, grid_at
from ._options import Options

Depths = Mapping[str, int | None]  # of each role, in order; None is the class count

USUAL_STRIDES = (8, 16, 32)
_TABLE_STRIDES = (USUAL_STRIDES, (4, 8, 16, 32), (8, 16, 32, 64))
_ANY_STRIDE = tuple(2**power for power in range(10))


class Map(NamedTuple):
    grid: Size
    field: Field


def cell_count(model_size: Size, strides: Sequence[int]) -> int:
    return sum(math.prod(grid_at(stride, model_size)) for stride in strides)


def usual_cell_count(options: Options) -> int:
    return cell_count(options.model_size, options.strides or USUAL_STRIDES)


def grids_text(options: Options, strides: Sequence[int] = USUAL_STRIDES) -> str:
    grids = (grid_at(stride, options.model_size) for stride in options.strides or strides)
    return ", ".join(f"{height}x{width}" for width, height in grids)


def as_table(head: Head, channels: str) -> Field | None:
    """A head of shape [1, channels, rows] or [1, rows, channels]."""
    table = head.with_rank(2)
    if table is None:
        return None
    rows, depth = (1, 0) if channels == "first" else (0, 1)
    lengths = table.shape[rows], table.shape[depth]
    return Field(head.number, 0, *lengths, table.strides[rows], table.strides[depth])


def as_map(head: Head, channels: str) -> Map | None:
    """A head of shape [1, channels, h, w] or [1, h, w, channels]."""
    found = head.with_rank(3)
    if found is None:
        return None
    axes = (0, 1, 2) if channels == "first" else (2, 0, 1)
    depth, height, width = (found.shape[axis] for axis in axes)
    channel_stride, row_stride, column_stride = (found.strides[axis] for axis in axes)
    if width == 1:
        cell_stride = row_stride
    elif height == 1 or row_stride == width * column_stride:
        cell_stride = column_stride
    else:
        cell_stride = UNEVEN
    field = Field(head.number, 0, height * width, depth, cell_stride, channel_stride)
    return Map((width, height), field)


def assign_roles(fields: Sequence[Field], depths: Depths) -> dict[str, Field] | None:
    """Shares out fields that each hold one role or several in a row. Equal depths go in order."""
    spare = sum(field.channels for field in fields) - sum(filter(None, depths.values()))
    if not fields or spare < 0 or bool(spare) != (None in depths.values()):
        return None
    roles = [(role, depth or spare) for role, depth in depths.items()]
    for cuts in combinations(range(1, len(roles)), len(fields) - 1):
        groups = [roles[first:end] for first, end in pairwise([0, *cuts, len(roles)])]
        if assigned := _assign_groups(fields, groups):
            return assigned
    return None


def _assign_groups(
    fields: Sequence[Field], groups: list[list[tuple[str, int]]]
) -> dict[str, Field] | None:
    unused = list(fields)
    assigned = {}
    for group in groups:
        total = sum(depth for _, depth in group)
        field = next((field for field in unused if field.channels == total), None)
        if field is None:
            return None
        unused.remove(field)
        channel = 0
        for role, depth in group:
            assigned[role] = field.part(channel, depth)
            channel += depth
    return assigned


def _usual_roles(
    fields: Sequence[Field], depths: Depths, options: Options
) -> dict[str, Field] | None:
    """Any class head could be cut in two, so beside a box head that takes `num_classes`."""
    roles = assign_roles(fields, depths)
    if roles is None or options.num_classes or "box" not in roles:
        return roles
    with_classes = [role for role, field in roles.items() if field.head == roles["class"].head]
    return roles if len(with_classes) == 1 or "box" in with_classes else None


def levels(
    heads: list[Head],
    options: Options,
    channels: str,
    depths: Depths,
    *,
    anchors: int = 1,
    strides: Sequence[int] | None = None,
    heads_per_level: int | None = None,
) -> list[Block]:
    """A block for each level and anchor, finest level first."""
    strides = options.strides or strides
    grids = {stride: grid_at(stride, options.model_size) for stride in strides or _ANY_STRIDE}
    by_stride: dict[int, list[list[Field]]] = {}
    seen: Counter[tuple[int, ...]] = Counter()
    for head in heads:
        placed = _on_a_grid(head, channels, anchors, grids)
        if placed is None:
            return []
        fitting, fields = placed
        # The coarsest levels of a small model can share a grid. They come finest first.
        stride = fitting[seen[head.shape] % len(fitting) if strides else 0]
        seen[head.shape] += 1
        by_stride.setdefault(stride, []).append(fields)
    if strides and len(by_stride) != len(strides):
        return []
    blocks = []
    for stride, level in sorted(by_stride.items()):
        for anchor_fields in zip(*level):
            roles = _usual_roles(anchor_fields, depths, options)
            if roles is None or heads_per_level not in (None, len(level)):
                return []
            blocks.append(Block(roles, stride, grids[stride][0]))
    class_depths = {block.fields["class"].channels for block in blocks}
    return blocks if len(class_depths) == 1 else []


def _on_a_grid(
    head: Head, channels: str, anchors: int, grids: Mapping[int, Size]
) -> tuple[list[int], list[Field]] | None:
    """The strides whose grid the head has, and its field for each anchor."""
    if found := as_map(head, channels):
        depth, spare = divmod(found.field.channels, anchors)
        fitting = [stride for stride, grid in grids.items() if grid == found.grid]
        if fitting and not spare:
            return fitting, [found.field.part(anchor * depth, depth) for anchor in range(anchors)]
    if anchors == 1:
        return None
    for rank in 4, 3:  # an anchor axis, and then a map or its cells in a row
        stacked = head.with_rank(rank)
        if stacked is None or stacked.shape[0] != anchors:
            continue
        first = head._replace(shape=stacked.shape[1:], strides=stacked.strides[1:])
        if rank == 4 and (found := as_map(first, channels)):
            field = found.field
            fitting = [stride for stride, grid in grids.items() if grid == found.grid]
        elif rank == 3 and (table := as_table(first, channels)):
            field = table
            fitting = [stride for stride, grid in grids.items() if math.prod(grid) == table.cells]
        else:
            continue
        if fitting:
            starts = (anchor * stacked.strides[0] for anchor in range(anchors))
            return fitting, [field._replace(start=start) for start in starts]
    return None


def tables(
    heads: list[Head], options: Options, channels: str, depths: Depths, anchors: int = 1
) -> Layout | None:
    """One block, for tables with a row for each cell and anchor of every level."""
    fields = [table for head in heads if (table := as_table(head, channels))]
    row_counts = {field.cells for field in fields}
    roles = _usual_roles(fields, depths, options) if len(fields) == len(heads) else None
    if roles is None:
        return None
    for strides in [options.strides] if options.strides else _TABLE_STRIDES:
        if row_counts == {anchors * cell_count(options.model_size, strides)}:
            return Layout("exported", channels, [Block(roles)], strides=strides)
    return None


def split_by_level(layout: Layout, model_size: Size) -> Layout:
    """A table's rows as a block for each level, for boxes that still need their cells."""
    (table,) = layout.blocks
    blocks = []
    first = 0
    for stride in layout.strides:
        width, height = grid_at(stride, model_size)
        fields = {role: field.rows(first, width * height) for role, field in table.fields.items()}
        blocks.append(Block(fields, stride, width))
        first += width * height
    return layout._replace(blocks=blocks)


def class_head_choices(layout: Layout) -> Iterator[Layout]:
    """The layout, and then those in which another head of the same shape holds the classes."""
    yield layout
    fields = layout.blocks[0].fields
    roles_in_head = Counter(field.head for field in fields.values())
    alike = [
        role
        for role, field in fields.items()
        if field.channels == fields["class"].channels and roles_in_head[field.head] == 1
    ]
    if "class" not in alike or layout.rows:
        return
    for role in alike:
        if role != "class":
            yield layout._replace(blocks=[_with_class_in(role, alike, b) for b in layout.blocks])


def _with_class_in(role: str, alike: list[str], block: Block) -> Block:
    """The other roles keep their order."""
    other_roles = [other for other in alike if other != "class"]
    other_fields = [block.fields[other] for other in alike if other != role]
    moved = dict(zip(other_roles, other_fields)) | {"class": block.fields[role]}
    return block._replace(fields=block.fields | moved)
