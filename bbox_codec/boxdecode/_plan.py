"""What follows from the heads' shapes and types, worked out once and kept for later frames."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from .._native.candidates import Selector
from .._native.heads import MAX_LABEL, Activation, Array, Heads, Role, Scan, Search, ValueType
from ..geometry import Floats
from . import _contradictions
from ._evidence import Evidence
from ._family import Match
from ._layout import UNEVEN, Layout, grid_at
from ._options import Options
from ._rows import RowCounter
from ._survivors import Reader
from .families import PROTOTYPE_STRIDE

_CANDIDATES_PER_DETECTION = 16
_MANY_DETECTIONS = 2**16
_WHOLE_NUMBER_TOLERANCE = 1e-3


class Plan:
    """A match, ready for C to read.

    Attributes:
        open_heads: makes a frame's arrays ready to be read.
        first_limit: how many candidates to start with. NMS seldom needs more to fill top_k.
        is_confirmed: whether a frame has shown that the values do not contradict the settings.
    """

    def __init__(self, match: Match, arrays: Sequence[Array], options: Options) -> None:
        self.match = match
        self.layout, self.maths, self.policy = match
        self.options = options
        self.reader = Reader(self.layout, _value_types(arrays, self.layout, options), options)
        self.open_heads: Callable[[Sequence[Array]], Heads] = Heads
        if self.layout.rows:
            self.open_heads = RowCounter(self.layout.rows, self.reader.types).open_heads
        self.evidence = Evidence(self.reader, self.maths)
        # Each frame asks for these, and a named tuple's fields are slow to read.
        self.boxes_of = self.maths.boxes
        self.points_of = self.maths.keypoints
        self.clips_to_picture = self.policy.clip_to_picture
        self.proposals_per_level = self.policy.proposals_per_level
        self.has_masks = self.layout.prototypes is not None
        self.is_rotated = "angle" in self.reader.roles
        self.is_confirmed = False
        selection = self.policy.selection(options, "label" in self.reader.roles)
        self.every_class = selection.every_class
        self.iou_threshold = selection.iou_threshold
        rules = _contradictions.box_rules(match, options.model_size)
        # Proposals have had their NMS, level by level, before they are selected.
        iou_threshold = None if self.proposals_per_level else self.iou_threshold
        self.selector = Selector(rules, iou_threshold, options.agnostic, options.top_k)
        self.first_limit = options.top_k or _MANY_DETECTIONS
        if self.iou_threshold is not None:
            self.first_limit *= _CANDIDATES_PER_DETECTION
        # By whether the scores are logits.
        self.scans = [self._scan(self.reader.roles["class"], logits) for logits in (False, True)]

    @cached_property
    def level_scans(self) -> list[list[Scan]]:
        """As `scans`, with one for each level."""
        levels = [Role([block.fields["class"]], self.reader.types) for block in self.layout.blocks]
        return [[self._scan(level, logits) for level in levels] for logits in (False, True)]

    @cached_property
    def mask_cells_per_pixel(self) -> Floats:
        """For x1, y1, x2 and y2."""
        grid = grid_at(PROTOTYPE_STRIDE, self.options.model_size)
        return np.tile(np.divide(grid, self.options.model_size, dtype=np.float32), 2)

    def _scan(self, classes: Role, logits: bool) -> Scan:
        roles = self.reader.roles
        activation = Activation.SIGMOID if logits else Activation.NONE
        objectness = roles.get("objectness")
        if logits and self.maths.scoring == "softmax":
            activation = Activation.SOFTMAX
            objectness = roles["background"]
        search = Search(
            classes=classes,
            objectness=objectness,
            labels=roles.get("label"),
            activation=activation,
            threshold=self.options.score_threshold,
            every_class=self.every_class,
            slots=self.layout.slots,
            first_class=self.layout.first_class,
            peak_width=self.layout.blocks[0].width if self.policy.peaks else 0,
            label_limit=min(self._label_limit(), MAX_LABEL),
            label_tolerance=self._label_tolerance(),
            wanted=self._wanted(),
        )
        return Scan(search)

    def _label_limit(self) -> int:
        if self.options.num_classes is None:
            return MAX_LABEL
        return self.layout.first_class + self.options.num_classes

    def _label_tolerance(self) -> float:
        label = self.layout.blocks[0].fields.get("label")
        step = self.reader.types[label.head].scale if label else 0
        return _WHOLE_NUMBER_TOLERANCE + step / 2

    def _wanted(self) -> bytes | None:
        if self.options.classes is None:
            return None
        limit = self.layout.num_classes or MAX_LABEL
        possible = [class_id for class_id in self.options.classes if class_id < limit]
        is_wanted = np.zeros(max(possible, default=0) + 1, np.uint8)
        is_wanted[possible] = True
        return is_wanted.tobytes()


def heads_to_copy(layout: Layout, arrays: Sequence[Array]) -> set[int]:
    """Those that C cannot read where they lie, or only slowly."""
    with_rows = layout.rows.axes if layout.rows else {}
    copied = set()
    for fields in layout.fields_by_role().values():
        for field in fields:
            has_no_adjacent_values = 1 not in (
                field.cell_stride,
                field.channel_stride,
                field.channels,
            )
            if field.cell_stride == UNEVEN or has_no_adjacent_values or field.head in with_rows:
                copied.add(field.head)
    return {head for head in copied if not arrays[head].flags.c_contiguous}


def _value_types(arrays: Sequence[Array], layout: Layout, options: Options) -> list[ValueType]:
    pairs = options.quantization or ()
    roles_by_head: dict[int, set[str]] = {}
    for role, fields in layout.fields_by_role().items():
        for field in fields:
            roles_by_head.setdefault(field.head, set()).add(role)
    types = []
    for number, array in enumerate(arrays):
        pair = pairs[number] if len(pairs) == len(arrays) else None
        holds_measures = roles_by_head.get(number, set()) - {"label"}
        if array.dtype.kind not in "iu":
            types.append(ValueType(array.dtype))
        elif holds_measures and array.dtype == np.int64:
            raise TypeError(f"head {number} is int64, which only labels and counts can be")
        elif pair or not holds_measures:
            types.append(ValueType(array.dtype, *(pair or (1, 0))))
        else:
            raise ValueError(
                f"head {number} is {array.dtype}, so `quantization` needs a (scale, zero_point) "
                f"for each of the {len(arrays)} heads, and has {sum(map(bool, pairs))}"
            )
    return types
