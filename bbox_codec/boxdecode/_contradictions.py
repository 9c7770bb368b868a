"""Refuses a type or an option that the values contradict, and names what would fit.

These check a decoder's settings and not a frame, so they run until one frame has passed them. Each
needs positive evidence of another reading, so that no real frame is refused.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._native.candidates import BoxRules, Candidates, Verdict
from .._native.heads import Heads
from ..errors import FormatError
from ..geometry import Floats, Size
from ._evidence import PROBABILITIES, Evidence
from ._family import Match
from ._layout import grid_at
from ._matching import cell_count
from ._survivors import Reader, Unit

_SAMPLE_SIZE = 256
_ENOUGH_ROWS = 24  # to speak of most of them
_CONFIDENT = 0.5
_LEAST_SIDE = -2  # in pixels: a thin object's box can be inside out by a hair
_FAR_OUTSIDE = 0.25  # of the model's side
_FINEST_REACH = 256  # no box of the finest level is larger, so it cannot pass for corners then

_CENTRES_ADVICE = "they may be centres and sizes, as in the rows of 'rtdetr'"
_CORNERS_ADVICE = "they may be corners, as in the tables of 'yolo-nas' or the rows of 'yolo26'"
_SIZE_ADVICE = "check `model_size`, which is (width, height)"


def box_rules(match: Match, model_size: Size) -> BoxRules | None:
    """What the confident boxes of every frame must keep to, if the graph decoded them."""
    if match.maths.box_format is None or "angle" in match.layout.blocks[0].fields:
        return None
    low = [-_FAR_OUTSIDE * side for side in model_size]
    high = [(1 + _FAR_OUTSIDE) * side for side in model_size]
    return BoxRules(_CONFIDENT, _LEAST_SIDE, low, high)


def box_error(verdict: int, match: Match, model_size: Size) -> FormatError:
    if verdict == Verdict.FAR_OUTSIDE:
        size = "{}x{}".format(*model_size)
        return FormatError(f"found confident boxes far outside the model's {size}: {_SIZE_ADVICE}")
    advice = _CENTRES_ADVICE if match.maths.box_format == "xyxy" else "check the decode type"
    return FormatError(f"found confident boxes that are inside out: {advice}")


def _check_steps(reader: Reader, match: Match) -> None:
    """Pixels and scores in one 8-bit tensor share a step that is larger than any score."""
    if match.maths.scoring != "probability" or reader.options.scores == "logit":
        return
    step = reader.types[match.layout.blocks[0].fields["class"].head].scale
    if step > PROBABILITIES[1]:
        raise FormatError(
            f"the scores have a scale of {step:g}, so each is 0 or above 1: check `quantization`, "
            "or export the model with normalized boxes, or with boxes and scores apart"
        )


def check_frame(reader: Reader, match: Match, evidence: Evidence, heads: Heads) -> bool:
    """Raises if the values contradict the settings. Returns whether the frame had any to go by."""
    _check_steps(reader, match)
    sample = _Sample(reader, heads)
    if not sample.count:
        return False
    _check_activation(reader, evidence, heads)
    _check_classes(sample, reader, evidence.are_logits(heads))
    if reader.layout.form == "queries" and evidence.are_logits(heads):
        _check_no_object_class(sample, reader)
    if "objectness" in reader.roles and reader.layout.form == "exported":
        _check_objectness(sample, reader)
    if "label" in reader.roles:
        _check_labels(sample, reader)
    if "constant" in reader.roles and sample.share(sample.read("constant")[0] < 0.9) > 0.5:
        raise FormatError("expected a constant 1 after each box, found objectness: try 'yolox'")
    if match.maths.box_format:
        unit = evidence.box_unit(heads)
        _check_unit(unit, evidence.look_like_fractions(heads), reader)
        _check_boxes(sample, reader, match, unit)
        _check_visibility(sample, reader)
    elif evidence.box_unit(heads) == "pixels" and evidence.look_like_offsets(heads):
        raise FormatError(
            "expected centres in pixels, found small offsets: these heads need their own "
            "family's type, such as 'yolov5', 'yolov6' or 'yolo26'"
        )
    return True


class _Sample:
    """Cells from all over the heads, but for those whose values are all zero."""

    def __init__(self, reader: Reader, heads: Heads) -> None:
        self._reader = reader
        self._heads = heads
        is_rows = heads.rows is not None
        cells = reader.roles["class"].cells if heads.rows is None else min(heads.rows, _SAMPLE_SIZE)
        self._cells = Candidates.spread(cells, _SAMPLE_SIZE)
        values = self.read("box" if "box" in reader.roles else "size")
        is_used = np.isfinite(values).all(axis=0) & values.any(axis=0)
        if is_rows:
            is_used &= self.read("class")[0] > 0
        self._cells = self._cells.take(np.flatnonzero(is_used))
        self.count = self._cells.count
        self.position = self._cells.position

    def read(self, role: str) -> Floats:
        return self._heads.gather(self._reader.roles[role], self._cells, self._reader.slots)

    def share(self, holds: ArrayLike) -> float:
        """Of the cells for which something holds, or 0 if there are too few to tell."""
        return float(np.mean(np.asarray(holds))) if self.count >= _ENOUGH_ROWS else 0


def _check_activation(reader: Reader, evidence: Evidence, heads: Heads) -> None:
    stated = reader.options.scores
    if evidence.are_logits(heads) or not evidence.look_like_logits(heads):
        return
    if stated:
        advice = "leave `scores` unset"
    elif "sum" in reader.roles:
        advice = "the heads of one channel may be angles, which need a type that ends in -obb"
    else:
        advice = "check the decode type, or set `scores='logit'`"
    raise FormatError(f"expected probabilities, found most scores outside 0 to 1: {advice}")


def _check_classes(sample: _Sample, reader: Reader, logits: bool) -> None:
    """No real class is confident all over a picture, but a keypoint, angle or coefficient is."""
    fields = reader.layout.blocks[0].fields
    is_a_grid = reader.layout.blocks[0].stride or reader.layout.strides
    if reader.options.num_classes or not is_a_grid or "objectness" in fields or reader.slots > 1:
        return
    scores = sample.read("class")
    shares = [sample.share(plane) for plane in scores > (-1 if logits else 0.25)]
    if min(shares) < 0.1 and max(shares) > 0.6:
        raise FormatError(
            f"found class {np.argmax(shares)} confident in most cells, so it is probably not a "
            "class: check the type's family and task (-pose, -seg or -obb) and `num_keypoints`, "
            "or confirm `num_classes`"
        )


def _check_objectness(sample: _Sample, reader: Reader) -> None:
    """Where objectness rules out the background, classes are not trained to, and do not."""
    if reader.options.num_classes or reader.layout.channels != "first":
        return
    if sample.share(sample.read("class").max(axis=0) < 0.02) > 0.9:
        raise FormatError(
            "found no likely class in most cells, as in a table without objectness: try 'yolov8', "
            "or confirm `num_classes`"
        )


def _check_no_object_class(sample: _Sample, reader: Reader) -> None:
    """DETR's last class wins most queries. Its focal descendants give low logits throughout."""
    if reader.options.num_classes:
        return
    classes = sample.read("class")
    if "background" in reader.roles:
        best = np.maximum(classes.max(axis=0), sample.read("background")[0])
        if sample.share(best < -1.5) > 0.6:
            raise FormatError(
                "expected the last class to stand for no object, found every class unlikely in "
                "most queries: try 'rtdetr', or confirm `num_classes`"
            )
    elif len(classes) > 1 and sample.share(classes[-1] > 2) > 0.6:
        raise FormatError(
            "found the last class sure in most queries, so it probably stands for no object: try "
            "'detr', or confirm `num_classes`"
        )


def _check_labels(sample: _Sample, reader: Reader) -> None:
    (labels,) = sample.read("label")
    step = reader.types[reader.layout.blocks[0].fields["label"].head].scale
    if sample.share(abs(labels - np.rint(labels)) > (step / 2 if step < 1 else 0)) > 0.9:
        raise label_error("most rows", reader)


def label_error(place: str, reader: Reader) -> FormatError:
    return FormatError(
        f"expected a class number in {place} of the {reader.layout.form} output: check the decode "
        "type, `model_size` and `num_classes`"
    )


def _check_unit(unit: Unit, look_like_fractions: bool, reader: Reader) -> None:
    if unit == "pixels" and look_like_fractions:
        advice = "check the decode type, or set `coords='normalized'`"
        raise FormatError(f"expected boxes in pixels, found fractions: {advice}")
    if unit == "normalized" and not look_like_fractions:
        advice = f"set `coords='pixels'` if they are centres and sizes, but {_CORNERS_ADVICE}"
        if reader.options.coords:
            advice = "leave `coords` unset"
        raise FormatError(f"expected boxes as fractions, found pixels: {advice}")


def _check_boxes(sample: _Sample, reader: Reader, match: Match, unit: Unit) -> None:
    values = sample.read("box")
    model_size = reader.options.model_size
    if unit == "cells":
        if _follows_grid(sample, values[:2], "normalized", model_size, match.layout.strides):
            raise FormatError("found decoded boxes as fractions: set `coords='normalized'`")
        return
    if unit == "logits":
        return
    fractions: Floats = values if unit == "normalized" else values / reader.model_sides
    near = fractions[:2]
    far = fractions[2:]
    centres: Floats
    if match.maths.box_format == "xyxy":
        if sample.share((far < near).any(axis=0)) > 0.5:
            raise FormatError(f"found most boxes inside out: {_CENTRES_ADVICE}")
        centres = (near + far) / np.float32(2)
    else:
        like_corners = ((far > near) & (far < 1 + _FAR_OUTSIDE)).all(axis=0)
        if sample.share(like_corners) > 0.95 and min(model_size) > _FINEST_REACH:
            raise FormatError(
                f"found every box wider than its x and taller than its y: {_CORNERS_ADVICE}"
            )
        centres = near
    if match.layout.strides:
        _check_model_size(sample, centres, unit, reader)


def _check_model_size(sample: _Sample, centres: Floats, unit: Unit, reader: Reader) -> None:
    """Sizes with equally many cells, such as a swapped one, differ in where each cell lies."""
    model_size = reader.options.model_size
    strides = reader.layout.strides
    as_given = centres if unit == "normalized" else centres * reader.model_sides[:2]
    if _follows_grid(sample, as_given, unit, model_size, strides):
        return
    stated = "{}x{}".format(*model_size)
    others = _sizes_with_as_many_cells(model_size, strides)
    if fitting := [size for size in others if _follows_grid(sample, as_given, unit, size, strides)]:
        best = min(fitting, key=lambda size: _usual_offset(sample, as_given, unit, size, strides))
        found = "{}x{}".format(*best)
        raise FormatError(f"the boxes are of a {found} model, not {stated}: {_SIZE_ADVICE}")
    if sample.share((abs(centres - 0.5) > 0.5 + _FAR_OUTSIDE).any(axis=0)) > 0.2:
        raise FormatError(f"found many centres far outside the model's {stated}: {_SIZE_ADVICE}")


def _sizes_with_as_many_cells(model_size: Size, strides: Sequence[int]) -> Iterator[Size]:
    yield model_size[1], model_size[0]
    coarsest = strides[-1]
    cells = math.prod(grid_at(coarsest, model_size))
    for columns in range(1, cells + 1):
        size = columns * coarsest, cells // columns * coarsest
        if cells % columns == 0 and cell_count(size, strides) == cell_count(model_size, strides):
            yield size


def _follows_grid(
    sample: _Sample, centres: Floats, unit: Unit, size: Size, strides: Sequence[int]
) -> bool:
    """Whether the finest level's centres lie near their own cells, in a model of this size."""
    longer_side = max(grid_at(strides[0], size))
    # Centres that were all in the middle would be a quarter of a side away.
    return _usual_offset(sample, centres, unit, size, strides) < min(3, longer_side / 8)


def _usual_offset(
    sample: _Sample, centres: Floats, unit: Unit, size: Size, strides: Sequence[int]
) -> float:
    """How many cells the finest level's centres lie from their own, in a model of this size."""
    columns, rows = grid_at(strides[0], size)
    is_finest = sample.position < columns * rows
    if is_finest.sum() < _ENOUGH_ROWS:
        return math.inf
    row, column = np.divmod(sample.position[is_finest], columns)
    cells = np.stack([column, row]) + 0.5
    cells_per_unit = np.array([[columns], [rows]]) if unit == "normalized" else 1 / strides[0]
    offsets = abs(centres[:, is_finest] * cells_per_unit - cells).max(axis=0)
    return float(np.median(offsets))


def _check_visibility(sample: _Sample, reader: Reader) -> None:
    points = reader.options.num_keypoints
    if "keypoints" not in reader.roles or reader.roles["keypoints"].channels != 3 * points:
        return
    visibility = sample.read("keypoints")[2::3]
    low, high = PROBABILITIES
    if sample.share(((visibility < low) | (visibility > 2 * high)).any(axis=0)) > 0.9:
        raise FormatError(
            "expected each third keypoint value to be a visibility from 0 to 1: set "
            "`num_keypoints`, and `num_classes` too if the points have no visibility"
        )
