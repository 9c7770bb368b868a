"""Where values lie in memory. A role is a meaning, such as "box", "objectness" or "class"."""

from collections.abc import Sequence
from typing import NamedTuple

from .._native.heads import MAX_FIELDS, MAX_VALUES, Array, span
from .._native.heads import Field as Field
from ..errors import FormatError
from ..geometry import Size

Anchors = Sequence[Sequence[tuple[float, float]]]  # (w, h) for each level

UNEVEN = 0  # the cell stride of a grid with gaps between its rows, which must be copied


class Head(NamedTuple):
    """What a layout may know of a head. Strides count values."""

    number: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    is_integer: bool = False
    hint: str | None = None  # the role that its name gives it

    def with_rank(self, rank: int) -> "Head | None":
        """The head without its leading axes, if those have length 1."""
        extra = len(self.shape) - rank
        if extra < 0 or 0 in self.shape or any(length != 1 for length in self.shape[:extra]):
            return None
        return self._replace(shape=self.shape[extra:], strides=self.strides[extra:])


def heads_of(arrays: Sequence[Array], hints: Sequence[str] = ()) -> list[Head]:
    if len(arrays) > MAX_FIELDS or any(span(array) > MAX_VALUES for array in arrays):
        raise FormatError(f"expected at most {MAX_FIELDS} heads of at most {MAX_VALUES} values")
    heads = []
    for number, array in enumerate(arrays):
        strides = tuple(stride // array.itemsize for stride in array.strides)
        hint = hints[number] if hints else None
        heads.append(Head(number, array.shape, strides, array.dtype.kind in "iu", hint))
    return sorted(heads, key=lambda head: head.hint != "box")  # of equal depths, boxes come first


class Block(NamedTuple):
    """The cells of one level, or of one anchor in it, with a field for each role."""

    fields: dict[str, Field]
    stride: int = 0
    width: int = 1  # of the grid
    anchors: Sequence[tuple[float, float]] = ((0, 0),)  # several if each cell has a slot for each


class Rows(NamedTuple):
    """Outputs that the model has selected itself, whose number of rows may change in each frame."""

    axes: dict[int, int]  # for each head with rows, the axis that counts them
    count_head: int | None = None  # says how many rows are in use
    image_column: tuple[int, int] | None = None  # a head and column: each row's frame, or -1
    whole: tuple[int, ...] = ()  # the heads that are read in full, which are prototypes


class Layout(NamedTuple):
    """One way to read a set of heads."""

    form: str
    channels: str
    blocks: list[Block]
    prototypes: Block | None = None
    rows: Rows | None = None
    strides: Sequence[int] = ()  # of the levels whose cells a table lists, finest first
    first_class: int = 0  # the lowest class that is reported
    background: int | None = None  # the class channel, 0 or -1, that stands for no object

    @property
    def slots(self) -> int:
        return len(self.blocks[0].anchors)

    @property
    def num_classes(self) -> int | None:
        """None where each row gives its class as a number."""
        fields = self.blocks[0].fields
        if "label" in fields:
            return None
        channels = fields["class"].channels // self.slots
        return channels - 1 if self.background == -1 else channels

    def fields_by_role(self) -> dict[str, list[Field]]:
        fields = {
            role: [block.fields[role] for block in self.blocks] for role in self.blocks[0].fields
        }
        if self.background is not None:
            whole = fields["class"]
            classes = whole[0].channels - 1
            fields["background"] = [
                field.part(self.background % (classes + 1), 1) for field in whole
            ]
            fields["class"] = [field.part(self.first_class, classes) for field in whole]
        if self.prototypes:
            fields["prototypes"] = [self.prototypes.fields["prototypes"]]
        return fields


def grid_at(stride: int, model_size: Size) -> Size:
    """The columns and rows of a level."""
    width, height = model_size
    return -(-width // stride), -(-height // stride)
