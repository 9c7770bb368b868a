"""Which candidates become detections."""

from typing import NamedTuple

from ._options import Options

USUAL_IOU = 0.45
_SAME_BOX = 0.9999


class Selection(NamedTuple):
    """A policy with a decoder's options applied."""

    every_class: bool
    iou_threshold: float | None


class Policy(NamedTuple):
    """What a layout's own reference code does."""

    iou_threshold: float | None = USUAL_IOU
    every_class: bool = False  # a cell may give several detections, and not only its best
    best_class_with_nms: bool = False  # an iou_threshold below 1 turns every_class off
    has_had_nms: bool = False  # in the graph, so that a second one would only lose boxes
    peaks: bool = False  # only 3 x 3 maxima count
    clip_to_picture: bool = False  # before NMS
    proposals_per_level: int = 0  # if there are any, NMS is within each level
    min_side: float = 0

    def selection(self, options: Options, has_labels: bool) -> Selection:
        given = None if self.has_had_nms else options.iou_threshold
        threshold = self.iou_threshold if given is None else given
        if threshold == 1:
            threshold = None
        if threshold is None and options.agnostic and has_labels:
            threshold = _SAME_BOX  # the rows of one cell are known only by their equal boxes
        asked_for_nms = given is not None and given < 1
        every_class = self.every_class and not (self.best_class_with_nms and asked_for_nms)
        return Selection((every_class or options.multi_label) and not options.agnostic, threshold)


BEST_CLASS_WITH_NMS = Policy()
BEST_CLASS = Policy(iou_threshold=None)
EVERY_CLASS = Policy(iou_threshold=None, every_class=True)
