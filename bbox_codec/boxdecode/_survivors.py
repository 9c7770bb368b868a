"""The candidates that pass the score threshold, and what a family's maths may ask of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import NULL, checked, fault, lib, pointer
from ..errors import FormatError
from ..geometry import Floats, corner_limits
from ._heads import Memory
from ._plan import Plan, Role

Ints = NDArray[np.int32]

_FLOAT32, _INT32 = np.dtype(np.float32), np.dtype(np.int32)
_LOWEST_PROBABILITY = -0.05  # quantization undershoots 0 a little
_HIGHEST_NORMALIZED = 2


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = np.reciprocal(1 + np.exp(-logits))
    return probabilities


class Survivors:
    """One frame's candidates, best first. Its arrays are planes, with a column for each."""

    __slots__ = ("_heads", "_memory", "count", "logits", "options", "plan", "table")

    count: int
    table: Ints  # planes of position, class, the bits of the score, and slot if cells have slots

    def __init__(self, plan: Plan, memory: Memory) -> None:
        self.plan, self.options, self._memory, self._heads = (
            plan,
            plan.options,
            memory,
            memory.arguments,
        )
        if self.options.scores or plan.layout.activated:
            self.logits = self.options.scores == "logit"
        else:
            roles = (role for role in ("objectness", "class", "background") if role in plan.roles)
            self.logits = any(self.any_below(role, _LOWEST_PROBABILITY) for role in roles)

    # What the families use

    def read(self, role: str) -> Floats:
        """A new plane for each of the role's channels, dequantized."""
        fields, slots, count = self.plan.roles[role], self.plan.slots, self.count
        planes = np.empty((fields.channels // slots, count), _FLOAT32)
        slot_of = pointer(self.table[3]) if slots > 1 else NULL
        checked(
            lib.bbc_gather(
                *self._heads,
                fields.pointer,
                pointer(self.table),
                slot_of,
                slots,
                count,
                pointer(planes),
            )
        )
        return planes

    def cells(self) -> tuple[Floats, Floats]:
        """Two planes of column and row, and one of the stride."""
        planes = self.plan.cells.take(self.table[0], axis=1)
        return planes[:2], planes[2]

    def anchors(self) -> Floats:
        """Two planes of the anchor's width and height."""
        slot = self.table[3] if self.plan.slots > 1 else 0
        return self.plan.anchors[:, self.blocks(), slot]

    def any_above(self, role: str, limit: float) -> bool:
        """Looks at all of the role's values, not only the survivors'."""
        return bool(
            checked(lib.bbc_any_beyond(*self._heads, self.plan.roles[role].pointer, limit, True))
        )

    def any_below(self, role: str, limit: float) -> bool:
        return bool(
            checked(lib.bbc_any_beyond(*self._heads, self.plan.roles[role].pointer, limit, False))
        )

    def is_normalized(self, role: str) -> bool:
        if self.options.coords:
            return self.options.coords == "normalized"
        return not self.any_above(role, _HIGHEST_NORMALIZED)

    def model_sides(self) -> Floats:
        """A column of the model's width, height, width and height."""
        return corner_limits(*self.options.model_size)[1]

    # What the pipeline uses

    def blocks(self) -> NDArray[Any]:
        return np.asarray(self.plan.first_positions[1:].searchsorted(self.table[0], "right"))

    def keep(self, columns: NDArray[Any]) -> None:
        self.table, self.count = self.table.take(columns, 1), len(columns)

    def find(self, limit: int) -> bool:
        """Takes the best `limit` candidates, and returns whether there may be more."""
        plan, layout = self.plan, self.plan.layout
        if layout.proposals_per_level:
            self._find_per_level(layout.proposals_per_level)
        else:
            self.table = self._scan(plan.roles["class"], limit)
            self.count = self.table.shape[1]
        if plan.slots > 1:
            slot, class_id = np.divmod(self.table[1], layout.num_classes or 1)
            self.table = np.stack([self.table[0], class_id, self.table[2], slot])
        elif "label" in plan.roles:
            self.table[1] = self._labels()
        return self.count == limit and not layout.proposals_per_level

    def _scan(self, classes: Role, limit: int) -> Ints:
        options = self.plan.scan_options(classes, self.logits)
        most = classes.cells * (classes.channels if self.plan.layout.every_class else 1)
        capacity = min(2 * limit + 256, most + 1)
        work = np.empty(lib.BBC_SCAN_WORDS * capacity, _INT32)
        count = lib.bbc_scan(*self._heads, options, min(limit, most), pointer(work), capacity)
        if count < 0 and (failure := fault(count))[0] == lib.BBC_TOO_LARGE:
            raise FormatError(
                f"expected probabilities, found a score above 1.05 at position {failure[1]}: check "
                "that the decode type has the model's task, or set scores='logit'"
            )
        return work[: 3 * checked(count)].reshape(3, count)

    def _find_per_level(self, limit: int) -> None:
        tables = [self._scan(level, limit) for level in self.plan.class_levels]
        for table, first_position in zip(tables, self.plan.first_positions.tolist()):
            table[0] += first_position
        self.table = np.concatenate(tables, axis=1)
        self.keep(np.argsort(-self.table[2], kind="stable"))  # positive floats order as their bits

    def _labels(self) -> Floats:
        (labels,) = self.read("label")
        whole: Floats = np.rint(labels)
        valid = (whole >= 0) & (whole < (self.options.num_classes or 2**31))
        valid &= abs(labels - whole) <= 1e-3 + self.plan.scale_of("label") / 2
        if not valid.all():
            first = valid.argmin()
            raise FormatError(
                f"expected a class number in end-to-end row {self.table[0, first]}, found "
                f"{labels[first]:g}: check model_size and num_classes"
            )
        return whole

    def masks(self, xyxy: Floats) -> NDArray[np.uint8]:
        """Each survivor's mask, computed for its box and one cell around it."""
        prototypes, block = self.plan.roles["prototypes"], self.plan.layout.prototypes
        width = block.width if block else 1
        masks = np.zeros((self.count, prototypes.cells // width, width), np.uint8)
        cells = xyxy * (corner_limits(*masks.shape[:0:-1])[1] / self.model_sides())
        regions = (np.floor(cells).clip(-2, 2**24) + _MARGINS).astype(_INT32)
        coefficients = self.read("coefficients")
        checked(
            lib.bbc_combine_prototypes(
                *self._heads,
                prototypes.pointer,
                width,
                pointer(coefficients),
                pointer(regions),
                self.count,
                pointer(masks),
            )
        )
        return masks


_MARGINS = np.array([[-1], [-1], [2], [2]], _FLOAT32)
