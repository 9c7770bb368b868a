"""Settles what shapes leave open by asking most cells, so that no single one can flip it."""

import math

import numpy as np

from .._native.heads import Candidates, Heads, Question, Role
from ._family import Maths
from ._survivors import Reader, Unit

PROBABILITIES = -0.05, 1.05  # quantization passes both ends a little
# Pixels stay within these only in the very corner. Background fractions stray, but not so far.
_FRACTIONAL_CENTRES = -2, 2
_FRACTIONS = -4, 4
_CELL_OFFSETS = -16, 16  # of a centre in an undecoded YOLOX table
_BOX_LOGITS = -20, 20
# Nearly every cell is background, where class logits lie far below 0 and probabilities just above.
_BACKGROUND_LOGITS = -math.inf, -1.5
_BACKGROUND_PROBABILITIES = -0.02, 0.02
_CLEAR_LEAD = 0.9  # of a background that is a logit, or a probability, over every class
_CELLS_ASKED = 64
_CLASSES_ASKED = 4  # one negative value shows a logit, so more would only cost time


class Evidence:
    """The questions for one layout. Options that the user set outrank every answer."""

    def __init__(self, reader: Reader, maths: Maths) -> None:
        self._reader = reader
        self._maths = maths
        roles = reader.roles
        # Padding rows score 0, and may hold anything else.
        self._gate = roles["class"] if reader.layout.rows else None
        coords = reader.options.coords
        self._units = (coords,) if coords and maths.units != ("cells",) else maths.units
        self._scores_are_probabilities = Question(
            reader.part("objectness" if "objectness" in roles else "class", 0, _CLASSES_ASKED),
            *PROBABILITIES,
            zeros_abstain=False,
        )
        box_role = "box" if "box" in roles else "size"
        centres = reader.part(box_role, 0, 2)
        if maths.box_format == "xyxy":
            self._are_fractions = self._ask(roles[box_role], _FRACTIONS)
        else:
            self._are_fractions = self._ask(centres, _FRACTIONAL_CENTRES)
        self._are_cell_offsets = self._ask(centres, _CELL_OFFSETS)
        self._are_in_the_picture = self._ask(roles[box_role], PROBABILITIES)
        self._could_be_logits = self._ask(roles[box_role], _BOX_LOGITS)
        self._points_are_fractions = self._ask(roles.get("keypoints", centres), _FRACTIONS)
        self._class_tests = [
            Question(roles["class"], *limits)
            for limits in (_BACKGROUND_LOGITS, _BACKGROUND_PROBABILITIES)
        ]
        stated = reader.options.scores
        is_known = stated or maths.scoring == "probability"
        self._known_logits = stated == "logit" if is_known else None

    def _ask(self, role: Role, limits: tuple[float, float]) -> Question:
        return Question(role, *limits, gate=self._gate)

    def holds_classes(self, heads: Heads) -> bool:
        """Whether this layout's class head is clearly one, where heads of equal shape compete."""
        if self._maths.scoring != "softmax":
            return any(map(heads.vote, self._class_tests))
        if self._maths.box_format:  # its rival is a head of fractions
            return not heads.vote(self._scores_are_probabilities)
        return self._background_leads(heads)

    def _background_leads(self, heads: Heads) -> bool:
        """Logits for a softmax have no range of their own, but most cells are background."""
        roles = self._reader.roles
        cells = Candidates.spread(roles["class"].cells, _CELLS_ASKED)
        (background,) = heads.gather(roles["background"], cells)
        best = heads.gather(roles["class"], cells).max(axis=0)
        is_ahead = background > best + _CLEAR_LEAD
        return 2 * np.count_nonzero(is_ahead) > cells.count

    def look_like_logits(self, heads: Heads) -> bool:
        return not heads.vote(self._scores_are_probabilities)

    def look_like_fractions(self, heads: Heads) -> bool:
        return heads.vote(self._are_fractions)

    def are_logits(self, heads: Heads) -> bool:
        if self._known_logits is not None:
            return self._known_logits
        return not heads.vote(self._scores_are_probabilities)

    def box_unit(self, heads: Heads) -> Unit:
        units = self._units
        if len(units) == 1:
            return units[0]
        if "cells" in units:
            return "cells" if heads.vote(self._are_cell_offsets) else "pixels"
        if "logits" in units:
            are_logits = not heads.vote(self._are_in_the_picture) and heads.vote(
                self._could_be_logits
            )
            return "logits" if are_logits else "normalized"
        return "normalized" if heads.vote(self._are_fractions) else "pixels"

    def point_unit(self, heads: Heads) -> Unit:
        """Some exports normalize their boxes and not their keypoints, so these are asked too."""
        if len(self._units) == 1:
            return self._units[0]
        return "normalized" if heads.vote(self._points_are_fractions) else "pixels"
