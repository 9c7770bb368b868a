"""The call that users make."""

import operator
from collections.abc import Sequence

from ..._choices import OnError
from ..._io import tracked
from ...boxdecode import BoxDecoder
from ...detections import Names, names_by_id
from ...errors import needs_extra
from .._identify import Sources
from .._index import Index
from .._problems import Reading
from .._read import open_index, without_bad_pictures
from ._classes import ClassMatcher, MatchBy
from ._frames import DetectionSource, check_source, frames_of
from ._results import Evaluation
from ._splits import default_split


def evaluate(
    detections: DetectionSource,
    dataset: Sources | Index,
    split: str | None = None,
    *,
    names: Names | None = None,
    match_by: MatchBy | None = None,
    max_detections: int | None = None,
    keypoint_sigmas: Sequence[float] | None = None,
    on_error: OnError = "raise",
) -> Evaluation:
    """Measures mAP by COCO's rules, for boxes and for any other shape that both sides have.

    It needs the `evaluate` extra. Crowds and difficult objects need not be found, and finding one
    costs nothing.

    Args:
        detections: a `Detector`, or any function of `(pixels, "bgr")` that returns `Detections`;
            or the `Detections` of each picture, in the split's order or in a mapping by name.
        dataset: what `read_dataset` takes or returns.
        split: the one to score. By default it is the only one, or else "val", or else "test".
        names: names for the detections' classes, as a list or by id, in place of their own.
        match_by: whether classes are paired by "name" or "id". By default it is by name if both
            sides have names.
        max_detections: how many of one class count in a picture. By default it is COCO's 100,
            and 20 for keypoints.
        keypoint_sigmas: how far off each point may be, relative to its object's size. By default
            17 points have COCO's, and any other K points have 1 / K.
        on_error: "skip" leaves out pictures with bad labels, and those that a detector could not
            be given because they are missing or cut short.

    Returns:
        The scores, overall and by class, with notes on whatever was assumed or left out.

    Raises:
        FormatError: if the data set or a picture is damaged.
        ModuleNotFoundError: if hotcoco is not installed.
        TypeError: if `detections` is none of the above.
        ValueError: if the detections do not fit the pictures or the classes, or if the split is
            unclear or has no objects.
    """
    with needs_extra("evaluate"):
        from ._tally import Tally

    check_source(detections)
    if match_by not in (None, "name", "id"):
        raise ValueError(f"expected `match_by` to be 'name' or 'id', found {match_by!r}")
    if max_detections is not None and operator.index(max_detections) < 1:
        raise ValueError(f"expected `max_detections` of 1 or more, found {max_detections}")
    reading = Reading.of(split, on_error)

    notes: list[str] = []
    index = open_index(dataset, reading)
    index.require_boxes("mAP")
    if split is None:
        index = default_split(index, notes)
    if reading.skips and callable(detections):
        index = without_bad_pictures(index)

    all_names = _all_names(detections, names)
    classes = ClassMatcher(index.names, _classes_to_find(index), match_by, all_names)
    tally = Tally(index, classes, max_detections, keypoint_sigmas, notes)
    for found in tracked(frames_of(detections, index, notes), " pictures", len(index)):
        tally.add(found)
    return tally.finish()


def _all_names(detections: DetectionSource, given: Names | None) -> dict[int, str] | None:
    """The user's, or else a `Detector`'s. Other detections tell theirs only as they come."""
    decoder = getattr(detections, "decoder", None)
    if given is None and isinstance(decoder, BoxDecoder):
        given = decoder.names
    return None if given is None else names_by_id(given)


def _classes_to_find(index: Index) -> set[int]:
    rows, _ = index.rows_of(slice(None))
    objects = index.objects
    counted = rows[~(objects.crowd[rows] | objects.difficult[rows])]
    if not len(counted):
        where = f"its split {index.splits[0]}" if index.splits else "it"
        raise ValueError(f"{index.source}: {where} has no labelled objects to score against")
    return set(objects.class_id[counted].tolist())
