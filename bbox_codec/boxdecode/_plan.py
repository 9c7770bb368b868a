"""What follows from the heads' shapes and types, worked out once and kept for later frames."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._native import NULL, lib, new
from ..errors import FormatError
from ..geometry import Floats
from . import _heads
from ._heads import DTYPE_CODES, Array
from ._layout import Family, Field, Layout
from ._options import Options


class Role:
    """Fields with one meaning, as C takes them."""

    def __init__(self, fields: list[Field], types: list[tuple[int, float, int]]) -> None:
        self.channels, self.cells = fields[0].channels, sum(field.cells for field in fields)
        self._fields = new(
            "bbc_field[]", [(*_for_c(field), *types[field.head]) for field in fields]
        )
        self.pointer = new("bbc_role *", (self._fields, len(fields)))


def _for_c(field: Field) -> Field:
    # The stride of an axis of length 1 means nothing, and C wants one stride of 1.
    if field.channels == 1 and field.cell_stride:
        return field._replace(channel_stride=1)
    return (
        field._replace(cell_stride=1) if field.cells == 1 and field.channel_stride != 1 else field
    )


class Plan:
    """A layout, ready for C to read."""

    def __init__(self, layout: Layout, arrays: list[Array], options: Options) -> None:
        self.layout, self.options, self.slots = layout, options, layout.slots
        self._types = _types(arrays, options)
        self._scans: dict[tuple[Role, bool], Any] = {}
        blocks = layout.blocks
        fields = {role: [block.fields[role] for block in blocks] for role in blocks[0].fields}
        if layout.prototypes:
            fields["prototypes"] = [layout.prototypes.fields["prototypes"]]
        self.roles = {role: Role(parts, self._types) for role, parts in fields.items()}
        self.scattered_heads = {
            field.head
            for parts in fields.values()
            for field in map(_for_c, parts)
            if not field.cell_stride or 1 not in (field.cell_stride, field.channel_stride)
        }
        self.classes = np.array(sorted(options.classes or ()), np.int32)
        self.first_positions = np.cumsum([0, *(field.cells for field in fields["class"])])
        self.iou_threshold = (
            0.45 if options.iou_threshold is None and layout.nms else options.iou_threshold
        )

    def scan_options(self, classes: Role, logits: bool) -> Any:
        if (options := self._scans.get((classes, logits))) is None:
            activation = lib.BBC_SIGMOID if logits else lib.BBC_PROBABILITY
            layout, objectness = self.layout, self.roles.get("objectness")
            if logits and "background" in self.roles:
                activation, objectness = lib.BBC_SOFTMAX, self.roles["background"]
            roles = classes.pointer, objectness.pointer if objectness else NULL
            selection = layout.every_class, layout.blocks[0].width if layout.peaks else 0
            values = *roles, activation, self.options.score_threshold, *selection
            options = self._scans[classes, logits] = new("bbc_scan_options *", values)
        return options

    def scale_of(self, role: str) -> float:
        """The step between a role's values, which is 0 for floats."""
        return self._types[self.layout.blocks[0].fields[role].head][1]

    @cached_property
    def class_levels(self) -> list[Role]:
        return [Role([block.fields["class"]], self._types) for block in self.layout.blocks]

    @cached_property
    def cells(self) -> Floats:
        """Planes of the column, row and stride at each position."""
        planes = []
        for block in self.layout.blocks:
            rows, columns = np.divmod(np.arange(block.fields["class"].cells), block.width)
            planes.append([columns, rows, np.full_like(rows, block.stride)])
        return np.concatenate(planes, axis=1).astype(np.float32)

    @cached_property
    def anchors(self) -> Floats:
        """(2, blocks, slots) of each anchor's width and height."""
        return np.array([block.anchors for block in self.layout.blocks], np.float32).transpose(
            2, 0, 1
        )


def plans_for(arrays: list[Array], family: Family, options: Options, advice: str) -> list[Plan]:
    """The one plan that fits, or several that differ only in which head holds the classes."""
    options = Options(**{name: getattr(options, name) for name in Options.__dataclass_fields__})
    heads = _heads.describe(arrays)
    found = f"found {', '.join(str(list(head.shape)) for head in heads) or 'no heads'}"
    layouts: list[Layout] = []
    for channels in [options.channels] if options.channels else ["last", "first"]:
        for layout in family.layouts(heads, options, channels):
            if not any(replace(other, channels=layout.channels) == layout for other in layouts):
                layouts.append(layout)
    if not layouts:
        if any(len(head.shape) > 2 and head.shape[0] > 1 for head in heads):
            advice += "; for a batch of frames, call decoder.batch"
        size = "{}x{}".format(*options.model_size)
        raise FormatError(
            f"{options.decode_type} at {size} expects {family.expected(options)}; {found}{advice}"
        )
    counts = " or ".join(sorted({str(layout.num_classes) for layout in layouts}))
    layouts = [
        x
        for x in layouts
        if options.num_classes is None or x.num_classes in (None, options.num_classes)
    ]
    if not layouts:
        raise FormatError(
            f"num_classes is {options.num_classes}, but the heads have {counts}; {found}"
        )
    if len({(layout.form, layout.channels) for layout in layouts}) > 1:
        readings = " and ".join(f"{x.form} with channels {x.channels}" for x in layouts)
        raise FormatError(f"the heads fit both {readings}, so set channels or num_classes; {found}")
    return [Plan(layout, arrays, options) for layout in layouts]


def _types(arrays: list[Array], options: Options) -> list[tuple[Any, float, int]]:
    """Each head's type code, scale and zero point."""
    pairs = options.quantization or ()
    types = []
    for number, array in enumerate(arrays):
        pair: tuple[float, int] | None = (0, 0)
        if array.dtype.kind in "iu":
            pair = pairs[number] if len(pairs) == len(arrays) else None
        if pair is None:
            raise ValueError(
                f"head {number} is {array.dtype}, so quantization needs a (scale, zero_point) for "
                f"each of the {len(arrays)} heads, and has {sum(map(bool, pairs))}"
            )
        types.append((DTYPE_CODES[array.dtype], *pair))
    return types
