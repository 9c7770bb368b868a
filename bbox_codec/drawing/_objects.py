"""Paints objects, whether a model found them or a data set lists them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._native.paint import Canvas, Ints
from ..geometry import Floats, Size, obb_corners, obb_hull
from ..geometry.masks import Crop
from ..geometry.planes import clamp, sides_of
from ..pictures.files import Pixels
from ._captions import Captions, paint_captions
from ._style import CYCLE_LENGTH, DARK, WHITE, Style, style_of

# Pairs of COCO's 17 keypoints: the face, the arms, the trunk and the legs.
_LIMBS = np.array(
    [
        *[(0, 1), (0, 2), (1, 3), (2, 4)],
        *[(5, 7), (7, 9), (6, 8), (8, 10)],
        *[(5, 6), (5, 11), (6, 12), (11, 12)],
        *[(11, 13), (13, 15), (12, 14), (14, 16)],
    ]
)
_LIMB_COLOURS = 2 + np.arange(len(_LIMBS)) // 4
_COCO_POINTS = 17
_VISIBLE = 0.5
_MASK_OPACITY = 102  # of 255
_OUTWARDS = np.array([-1, -1, 1, 1], np.int32)
_NEXT_CORNER = np.array([1, 2, 3, 0])


class Objects(NamedTuple):
    """What to paint, with the most important first. That one ends up on top."""

    xyxy: Floats
    class_id: Ints
    colour: NDArray[np.intp]  # places in the palette
    captions: Captions
    obb: Floats | None = None
    keypoints: Floats | None = None


def draw_objects(
    image: Pixels,
    xyxy: ArrayLike,
    class_id: ArrayLike,
    captions: Sequence[str],
    *,
    obb: ArrayLike | None = None,
    keypoints: ArrayLike | None = None,
    masks: NDArray[np.bool_] | None = None,
    scale: float = 1,
) -> None:
    """Draws objects that have no scores on an RGB array, in place and in its own pixels.

    Args:
        image: uint8 (height, width, 3).
        xyxy: corners (n, 4).
        class_id: (n,), which chooses the colours.
        captions: one for each object.
        obb: (n, 5) rotated boxes, to draw in place of the upright ones.
        keypoints: (n, any, 3), of which those with a third value above 0.5 are drawn; or
            (n, any, 2).
        masks: bool (n, height, width).
        scale: multiplies the size of lines and text.
    """
    classes = np.asarray(class_id).astype(np.int32)
    if not len(classes):
        return
    points = None if keypoints is None else np.asarray(keypoints, np.float32)
    if points is not None and points.shape[2] == 2:
        points = np.dstack([points, np.ones(points.shape[:2], np.float32)])
    objects = Objects(
        np.asarray(xyxy, np.float32),
        classes,
        classes.astype(np.intp) % CYCLE_LENGTH,
        Captions(captions, captions),
        None if obb is None else np.asarray(obb, np.float32),
        points,
    )
    canvas = Canvas(image)
    style = style_of(canvas.size, scale, False)
    if masks is not None:
        paint_masks(canvas, style, _with_margins(masks, mask_edge(style)), objects.colour)
    paint_objects(canvas, style, objects)


def _with_margins(masks: NDArray[np.bool_], margin: int) -> Iterator[Crop]:
    return (Crop(np.pad(np.ascontiguousarray(mask, np.bool_), margin), 0, 0) for mask in masks)


def mask_edge(style: Style) -> int:
    """The width of a mask's outline."""
    return (style.line_width + 1) // 2


def paint_masks(
    canvas: Canvas, style: Style, crops: Iterable[Crop], colour: NDArray[np.intp]
) -> None:
    """Later masks go on top. Each has a margin of `mask_edge` pixels."""
    edge = mask_edge(style)
    for crop, shade in zip(crops, style.palette.take(colour, 0)):
        canvas.mask(crop.flags, crop.left, crop.top, edge, _MASK_OPACITY, shade)


@np.errstate(all="ignore")  # what overflows is not finite, and so is not painted
def paint_objects(canvas: Canvas, style: Style, objects: Objects) -> None:
    """Paints outlines, then skeletons, then captions."""
    xyxy = objects.xyxy if objects.obb is None else obb_hull(objects.obb)
    boxes, is_shown = _in_whole_pixels(xyxy, canvas.size)
    sides = (boxes[:, 2:] - boxes[:, :2]).astype(np.float32)
    is_small = sides[:, 0] * sides[:, 1] < style.small_side**2
    backwards = is_shown.nonzero()[0][::-1]
    colours = style.palette.take(objects.colour[backwards], 0)
    if objects.obb is None:
        anchors = boxes
        # Half of a small object's outline goes outside its box, to leave the object in view.
        outlines = boxes + is_small[:, None] * (_OUTWARDS * (style.line_width // 2))
        canvas.boxes(outlines.take(backwards, 0), style.line_width, colours)
    else:
        corners = obb_corners(objects.obb)
        anchors = _top_corners(corners, canvas.size)
        radii = np.where(is_small, 0.35, 0.5) * style.line_width
        _paint_polygons(canvas, corners[backwards], radii[backwards], colours)
    if objects.keypoints is not None:
        _paint_skeletons(canvas, style, objects.keypoints[::-1], sides.max(axis=1)[::-1])

    captions = objects.captions
    if len(backwards) < len(boxes):
        full = _only_where(is_shown, captions.full)
        captions = captions._replace(full=full, brief=_only_where(is_shown, captions.brief))
    small = boxes.compress(is_small, 0)
    paint_captions(
        canvas, style, captions, anchors, small, sides[:, 0], objects.class_id, objects.colour
    )


def _only_where(is_shown: NDArray[np.bool_], texts: Sequence[str]) -> list[str]:
    return [text if shown else "" for text, shown in zip(texts, is_shown.tolist())]


def _in_whole_pixels(xyxy: Floats, size: Size) -> tuple[Ints, NDArray[np.bool_]]:
    """The boxes within the picture, so that all four sides show; and which have any area there."""
    corners = clamp(xyxy.T.copy(), sides_of(size))
    has_side = corners[2:] > corners[:2]  # which is false for NaN
    is_shown = has_side[0] & has_side[1]
    np.floor(corners[:2], out=corners[:2])
    np.ceil(corners[2:], out=corners[2:])
    return np.where(is_shown, corners, 0).T.astype(np.int32, order="C"), is_shown


def _top_corners(corners: Floats, size: Size) -> Ints:
    """Each rotated box's highest corner, as a box of no size."""
    highest = corners[np.arange(len(corners)), corners[..., 1].argmin(axis=1)]
    return np.tile(np.nan_to_num(highest).clip(0, size), 2).astype(np.int32, order="C")


def _paint_polygons(
    canvas: Canvas, corners: Floats, radii: NDArray[np.float64], colours: Pixels
) -> None:
    ends = corners.take(_NEXT_CORNER, 1)
    canvas.lines(_lines(corners, ends, radii[:, None]), colours.repeat(4, axis=0))


def _paint_skeletons(canvas: Canvas, style: Style, keypoints: Floats, extents: Floats) -> None:
    # A point that is not finite is not painted, and nor is a limb that ends in one.
    points = np.where(keypoints[..., 2:] > _VISIBLE, keypoints[..., :2], np.float32(np.nan))
    radii = (extents / 120).clip(0.5, 0.7 * style.line_width)[:, None]  # thinner on distant people
    count, point_count, _ = points.shape
    if point_count == _COCO_POINTS:
        limbs = _lines(points.take(_LIMBS[:, 0], 1), points.take(_LIMBS[:, 1], 1), radii)
        canvas.lines(limbs, style.palette.take(np.tile(_LIMB_COLOURS, count), 0))
    for colour, dot_radii in (DARK, 2.6 * radii), (WHITE, 1.8 * radii):
        colours = style.palette[colour : colour + 1].repeat(count * point_count, axis=0)
        canvas.lines(_lines(points, points, dot_radii), colours)


def _lines(starts: Floats, ends: Floats, radii: ArrayLike) -> Floats:
    lines = np.empty((*starts.shape[:2], 5), np.float32)
    lines[..., :2] = starts
    lines[..., 2:4] = ends
    lines[..., 4] = radii
    return lines.reshape(-1, 5)
