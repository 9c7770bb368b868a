"""Finds the plans for a frame's heads, and keeps them for frames of the same shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any

from .._native.heads import MAX_FIELDS, Array
from ..errors import FormatError
from ..geometry import Placement, Resize, Size
from ..geometry.sizes import checked_size
from ..geometry.unmapping import Unmapping
from . import _advice, families
from ._family import Match
from ._layout import Head, Rows, heads_of
from ._matching import class_head_choices
from ._options import Options
from ._outputs import Hints, shapes_text
from ._plan import Plan, heads_to_copy

_MAX_KEPT_SHAPES = 1024
_MAX_KEPT_SIZES = 256
_form_of = attrgetter("shape", "strides", "dtype")


@dataclass(frozen=True, slots=True)
class Planned:
    plans: list[Plan]  # several if heads of one shape leave open which holds the classes
    copied: set[int]  # if any heads must be copied first, there are no plans


class Planner:
    """For one set of options.

    Attributes:
        unmapping_for: gives the way back to a source of a width and height.
    """

    def __init__(self, options: Options, advice: str) -> None:
        self.resize = options.resize or families.BY_TYPE[options.decode_type].resize
        fit = partial(_fitted_unmapping, options.model_size, self.resize)
        self.unmapping_for = lru_cache(_MAX_KEPT_SIZES, typed=True)(fit)
        self._options = options
        self._advice = advice
        self._by_shapes: dict[object, Planned] = {}
        self._by_row_shapes: list[tuple[Rows, object, Planned]] = []

    def plans_for(self, arrays: list[Array], hints: Hints) -> list[Plan]:
        """Replaces any of `arrays` that need it with a copy."""
        is_one_head = len(arrays) == 1  # which has no hint, and needs no slow list of forms
        key = _form_of(arrays[0]) if is_one_head else (hints, *map(_form_of, arrays))
        planned = self._by_shapes.get(key)
        if planned is None:
            if len(self._by_shapes) >= _MAX_KEPT_SHAPES:
                self._by_shapes.clear()
            planned = self._with_other_rows(arrays, hints) or self._plan(arrays, hints)
            self._by_shapes[key] = planned
        if not planned.copied:
            return planned.plans
        for number in planned.copied:
            arrays[number] = arrays[number].copy()
        return self.plans_for(arrays, hints)

    def _with_other_rows(self, arrays: list[Array], hints: Hints) -> Planned | None:
        if not all(array.flags.c_contiguous for array in arrays):
            return None
        for rows, key, planned in self._by_row_shapes:
            if _key_without_rows(arrays, hints, rows) == key:
                return planned
        return None

    def _plan(self, arrays: list[Array], hints: Hints) -> Planned:
        match = self._the_match(heads_of(arrays, hints))
        if len(match.layout.blocks) > MAX_FIELDS:
            raise FormatError(
                f"expected at most {MAX_FIELDS} anchors or priors on all levels together, found "
                f"{len(match.layout.blocks)}"
            )
        if copied := heads_to_copy(match.layout, arrays):
            return Planned([], copied)
        named_roles = "class" in hints
        layouts = [match.layout] if named_roles else class_head_choices(match.layout)
        plans = [Plan(match._replace(layout=layout), arrays, self._options) for layout in layouts]
        planned = Planned(plans, set())
        if rows := match.layout.rows:
            self._by_row_shapes.append((rows, _key_without_rows(arrays, hints, rows), planned))
        return planned

    def _the_match(self, heads: list[Head]) -> Match:
        options = self._options
        matches = families.matches(heads, options)
        found = f"found {shapes_text([head.shape for head in heads])}"
        if not matches:
            expected = families.BY_TYPE[options.decode_type].expected(options)
            size = "{}x{}".format(*options.model_size)
            advice = _advice.what_would_fit(heads, options) + self._advice
            raise FormatError(
                f"{options.decode_type} at {size} expects {expected}; {found}{advice}"
            )
        fitting = [match for match in matches if families.has_the_classes(match, options)]
        if not fitting:
            counts = " or ".join(sorted({str(match.layout.num_classes) for match in matches}))
            advice = _advice.what_would_fit(heads, options)
            problem = f"`num_classes` is {options.num_classes}, but the heads have {counts}"
            raise FormatError(f"{problem}; {found}{advice}")
        if len(fitting) > 1:
            readings = [f"{m.layout.form} with channels {m.layout.channels}" for m in fitting]
            raise FormatError(
                f"the heads fit both {' and '.join(readings)}, so set `channels` or `num_classes`; "
                + found
            )
        return fitting[0]


def _fitted_unmapping(model_size: Size, resize: Resize, width: Any, height: Any) -> Unmapping:
    size = checked_size(width, height)
    return Unmapping(size, Placement.fit(size, model_size, resize))


def _key_without_rows(arrays: Sequence[Array], hints: Hints, rows: Rows) -> object:
    """None if the heads do not all have the same number of rows."""
    parts: list[object] = [hints]
    row_counts = set()
    for number, array in enumerate(arrays):
        shape = list(array.shape)
        axis = rows.axes.get(number)
        if axis is not None and axis < len(shape):
            row_counts.add(shape[axis])
            shape[axis] = -1
        parts.append((shape, array.dtype))
    return parts if len(row_counts) == 1 else None
