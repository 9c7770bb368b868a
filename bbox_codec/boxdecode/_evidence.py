"""Settles what shapes leave open by asking most cells, so that no single one can flip it."""

import math
from collections.abc import Callable, Sequence

from .._native.candidates import Candidates
from .._native.heads import Heads, Question, Role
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

Test = Callable[[Heads], bool]


def _most_say(answer: bool, question: Question) -> Test:
    return lambda heads: heads.vote(question) == answer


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
        centres = reader.part("centre" if "centre" in roles else box_role, 0, 2)
        if maths.box_format == "xyxy":
            # One row may be all that there is, but selected rows do not stray.
            limits = _FRACTIONAL_CENTRES if reader.layout.rows else _FRACTIONS
            self._are_fractions = self._ask(roles[box_role], limits)
        else:
            self._are_fractions = self._ask(centres, _FRACTIONAL_CENTRES)
        self._are_cell_offsets = self._ask(centres, _CELL_OFFSETS)
        self._are_in_the_picture = self._ask(roles[box_role], PROBABILITIES)
        self._could_be_logits = self._ask(roles[box_role], _BOX_LOGITS)
        self._points_are_fractions = self._ask(roles.get("keypoints", centres), _FRACTIONS)
        self.class_tests = self._class_tests()
        stated = reader.options.scores
        is_known = stated or maths.scoring == "probability"
        self._known_logits = stated == "logit" if is_known else None

    def _ask(self, role: Role, limits: tuple[float, float]) -> Question:
        return Question(role, *limits, gate=self._gate)

    def _class_tests(self) -> list[Test]:
        """Signs that this layout's class head is one, the clearest first."""
        if self._maths.scoring == "softmax":
            rival_is_fractions = self._maths.box_format is not None
            return [self.look_like_logits if rival_is_fractions else self._background_leads]
        classes = self._reader.roles["class"]
        tests = [
            _most_say(True, Question(classes, *_BACKGROUND_LOGITS)),
            _most_say(True, Question(classes, *_BACKGROUND_PROBABILITIES)),
            # Quantized probabilities are mostly 0, but so is an unused head, so this comes later.
            _most_say(True, Question(classes, *_BACKGROUND_PROBABILITIES, zeros_abstain=False)),
        ]
        if "objectness" in self._reader.roles and classes.channels == 4:
            # Such classes are not trained on background. But most boxes are larger than a cell,
            # and two classes are seldom likely at once.
            sizes = self._reader.part("class", 2, 2)
            tests.append(_most_say(False, Question(sizes, 0, math.inf)))
            tests.append(_most_say(True, Question(classes, *PROBABILITIES)))
        return tests

    def _background_leads(self, heads: Heads) -> bool:
        """Logits for a softmax have no range of their own, but most cells are background."""
        roles = self._reader.roles
        cells = Candidates.spread(roles["class"].cells, _CELLS_ASKED)
        (background,) = heads.gather(roles["background"], cells)
        best = heads.gather(roles["class"], cells).max(axis=0)
        is_ahead = background > best + _CLEAR_LEAD
        return bool(is_ahead.mean() > 0.5)

    def look_like_logits(self, heads: Heads) -> bool:
        return not heads.vote(self._scores_are_probabilities)

    def look_like_fractions(self, heads: Heads) -> bool:
        return heads.vote(self._are_fractions)

    def look_like_offsets(self, heads: Heads) -> bool:
        return heads.vote(self._are_cell_offsets)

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


def most_like_classes(choices: Sequence[Evidence], heads: Heads) -> int | None:
    """Which of the layouts that differ in their class head the values bear out, if any."""
    for tests in zip(*(choice.class_tests for choice in choices)):
        for number, test in enumerate(tests):
            if test(heads):
                return number
    return None
