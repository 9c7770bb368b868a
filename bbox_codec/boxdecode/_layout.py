"""The words in which a family says where its values are, and the matching of shapes to them."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import TYPE_CHECKING, NamedTuple

from ..geometry import Floats, Resize, Size
from ._heads import Head
from ._options import Options

if TYPE_CHECKING:
    from ._survivors import Survivors

Depths = Mapping[str, int | None]  # of each role, in order; None is the class count
Anchors = Sequence[Sequence[tuple[float, float]]]
Maths = Callable[["Survivors"], Floats]

USUAL_STRIDES = (8, 16, 32)
_ANY_STRIDE = tuple(2**power for power in range(10))


class Field(NamedTuple):
    """Some channels of some cells in a head. `start` and the strides count values."""

    head: int
    start: int
    cells: int
    channels: int
    cell_stride: int  # 0 if the cells are not evenly spaced
    channel_stride: int

    def part(self, first: int, channels: int) -> "Field":
        return self._replace(start=self.start + first * self.channel_stride, channels=channels)

    def rows(self, first: int, cells: int) -> "Field":
        return self._replace(start=self.start + first * self.cell_stride, cells=cells)


class Block(NamedTuple):
    """The cells of one level, or of one anchor in it, with a field for each role."""

    fields: dict[str, Field]
    stride: int = 0
    width: int = 1  # of the grid
    anchors: Sequence[tuple[float, float]] = ((0, 0),)  # several if each cell has a slot for each


@dataclass
class Layout:
    """One way to read a set of heads. Roles are named "box", "objectness", "class" and so on."""

    form: str
    channels: str
    blocks: list[Block]
    boxes: Maths  # to xyxy planes in model pixels; for a rotated type, cx, cy, w, h and radians
    keypoints: Maths | None = None  # to (points, 3, survivors)
    prototypes: Block | None = None
    activated: bool = False  # scores are always probabilities
    nms: bool = True  # by default
    every_class: bool = False  # a cell may give several detections
    peaks: bool = False  # only 3 x 3 maxima count
    clip_to_picture: bool = False  # before NMS
    proposals_per_level: int | None = None  # then NMS is within each level
    min_side: float = 0

    @property
    def slots(self) -> int:
        return len(self.blocks[0].anchors)

    @property
    def num_classes(self) -> int | None:
        fields = self.blocks[0].fields
        return None if "label" in fields else fields["class"].channels // self.slots


class Family(NamedTuple):
    """What makes a decode type. `layouts` is told the channel order to try."""

    layouts: Callable[[list[Head], Options, str], Iterable[Layout]]
    expected: Callable[[Options], str]
    resize: Resize = "letterbox"
    finest_stride: int = USUAL_STRIDES[0]


def grid_at(stride: int, model_size: Size) -> Size:
    return -(-model_size[0] // stride), -(-model_size[1] // stride)


def cell_count(options: Options) -> int:
    """The rows of an exported tensor that has one for each cell."""
    return sum(math.prod(grid_at(s, options.model_size)) for s in options.strides or USUAL_STRIDES)


def grids_text(options: Options, strides: Sequence[int] = USUAL_STRIDES) -> str:
    grids = (grid_at(stride, options.model_size) for stride in options.strides or strides)
    return ", ".join(f"{height}x{width}" for width, height in grids)


def as_table(head: Head, channels: str) -> Field | None:
    """A head of shape [1, channels, rows] or [1, rows, channels]."""
    if (table := head.with_rank(2)) is None:
        return None
    rows, depth = (1, 0) if channels == "first" else (0, 1)
    return Field(
        head.number,
        0,
        table.shape[rows],
        table.shape[depth],
        table.strides[rows],
        table.strides[depth],
    )


def as_map(head: Head, channels: str) -> tuple[Size, Field] | None:
    """The grid and field of a head of shape [1, channels, h, w] or [1, h, w, channels]."""
    if (found := head.with_rank(3)) is None:
        return None
    order = (0, 1, 2) if channels == "first" else (2, 0, 1)
    (depth, channel_stride), (height, row_stride), (width, column_stride) = (
        (found.shape[axis], found.strides[axis]) for axis in order
    )
    even = height == 1 or row_stride == width * column_stride
    cell_stride = row_stride if width == 1 else column_stride if even else 0
    return (width, height), Field(
        head.number, 0, height * width, depth, cell_stride, channel_stride
    )


def _per_anchor(head: Head, channels: str, anchors: int) -> tuple[Size, list[Field]] | None:
    if found := as_map(head, channels):
        grid, field = found
        depth, spare = divmod(field.channels, anchors)
        return None if spare else (grid, [field.part(a * depth, depth) for a in range(anchors)])
    stacked = head.with_rank(4)
    if anchors == 1 or stacked is None or stacked.shape[0] != anchors:
        return None
    found = as_map(Head(head.number, stacked.shape[1:], stacked.strides[1:]), channels)
    return found and (
        found[0],
        [found[1]._replace(start=a * stacked.strides[0]) for a in range(anchors)],
    )


def assign_roles(fields: Sequence[Field], depths: Depths) -> dict[str, Field] | None:
    """Shares out fields that each hold one role or several in a row. Equal depths go in order."""
    spare = sum(field.channels for field in fields) - sum(filter(None, depths.values()))
    if spare < 0 or bool(spare) != (None in depths.values()):
        return None
    roles = [(role, depth or spare) for role, depth in depths.items()]
    for cuts in combinations(range(1, len(roles)), len(fields) - 1):
        unused, assigned = list(fields), {}
        for first, end in pairwise([0, *cuts, len(roles)]):
            total, channel = sum(depth for _, depth in roles[first:end]), 0
            if (field := next((f for f in unused if f.channels == total), None)) is None:
                break
            unused.remove(field)
            for role, depth in roles[first:end]:
                assigned[role] = field.part(channel, depth)
                channel += depth
        else:
            return assigned
    return None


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
    """A block for each level and anchor, finest level first, or none if the heads do not fit."""
    strides = options.strides or strides
    by_stride: dict[int, list[list[Field]]] = {}
    seen: Counter[tuple[int, ...]] = Counter()
    for head in heads:
        grid, fields = _per_anchor(head, channels, anchors) or (None, [])
        fitting = [s for s in strides or _ANY_STRIDE if grid_at(s, options.model_size) == grid]
        if not fitting:
            return []
        # The coarsest levels of a small model can share a grid. They come finest first.
        stride = fitting[seen[head.shape] % len(fitting) if strides else 0]
        seen[head.shape] += 1
        by_stride.setdefault(stride, []).append(fields)
    if strides and len(by_stride) != len(strides):
        return []
    blocks = []
    for stride, level in sorted(by_stride.items()):
        for anchor_fields in zip(*level):
            roles = assign_roles(anchor_fields, depths)
            if roles is None or heads_per_level not in (None, len(level)):
                return []
            blocks.append(Block(roles, stride, grid_at(stride, options.model_size)[0]))
    return blocks if len({block.fields["class"].channels for block in blocks}) == 1 else []


def exported(
    heads: list[Head], options: Options, channels: str, depths: Depths, anchors: int = 1
) -> list[Block]:
    """The one block of a tensor with a row for each cell and anchor, or none if it does not fit."""
    table = as_table(heads[0], channels) if len(heads) == 1 else None
    if table is None or table.cells != anchors * cell_count(options):
        return []
    roles = assign_roles([table], depths)
    return [Block(roles)] if roles else []


def split_by_level(table: Block, options: Options) -> Iterator[Block]:
    """An exported tensor's rows as levels, for boxes that still need their cells."""
    first = 0
    for stride in options.strides or USUAL_STRIDES:
        width, height = grid_at(stride, options.model_size)
        yield Block(
            {role: f.rows(first, width * height) for role, f in table.fields.items()}, stride, width
        )
        first += width * height
