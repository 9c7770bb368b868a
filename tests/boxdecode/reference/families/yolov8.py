"""YOLOv8 to YOLO26: distances from each cell's centre to the four sides, and the three tasks."""

import numpy as np

from .. import masks, scenes
from ..grids import Grid
from ..maths import centres_and_sizes, corners, logit, sigmoid, softmax, unchanged
from ..model import Cells, Layout, Policy
from ..selection import BEST_CLASS_WITH_NMS

BINS = 16
END_TO_END_ROWS = 300

# Shapes cannot tell one-to-one heads from one-to-many, and this suits both.
EITHER_KIND_OF_HEAD = Policy(every_class=True, default_iou=0.7, best_class_on_request=True)
ALREADY_SELECTED = Policy()


def has_raw_angle(model):
    default = "raw" if model.family == "yolo26" else "sigmoid"
    return (model.angle or default) == "raw"


def random_box_channels(rng, model, count):
    distances = rng.uniform(1, 3.5, (count, 4))
    if model.family == "yolo26":
        return distances
    # A peak at the distance, over a floor that is high enough for every bin to count.
    peak = np.maximum(6 - 2 * abs(np.arange(BINS) - distances[..., None]), -1)
    return (peak + rng.normal(0, 0.3, peak.shape)).reshape(count, 4 * BINS)


def random_extras(rng, model, count):
    if model.task == "seg":
        return masks.random_coefficients(rng, count)
    if model.task == "pose":
        return rng.uniform(-1.2, 1.2, (count, model.point_depth * model.num_keypoints))
    turns = rng.uniform(0.02, 0.98, (count, 1))
    return (turns - 0.25) * np.pi if has_raw_angle(model) else logit(turns)


def make_levels(rng, model):
    grid = Grid.of(model)
    heads = {
        "box": grid.to_maps(random_box_channels(rng, model, len(grid))),
        "class": grid.to_maps(scenes.class_logits(rng, model, grid)),
    }
    if model.task != "detect":
        heads["extras"] = grid.to_maps(random_extras(rng, model, len(grid)))
    if model.task == "seg":
        heads["prototypes"] = [masks.random_prototypes(rng, model)]
    return heads


def read_levels(heads, model, activate=sigmoid):
    grid = Grid.of(model)
    distances = grid.to_table(heads["box"])
    if model.family != "yolo26":
        distances = softmax(distances.reshape(-1, 4, BINS)) @ np.arange(BINS)

    near = (grid.cell + 0.5 - distances[:, :2]) * grid.stride
    far = (grid.cell + 0.5 + distances[:, 2:]) * grid.stride
    cells = Cells(np.hstack([near, far]), activate(grid.to_table(heads["class"])), grid.level)

    if model.task == "seg":
        cells.coefficients = grid.to_table(heads["extras"])
    if model.task == "pose":
        cells.keypoints = keypoints_of(grid.to_table(heads["extras"]), grid, model)
    if model.task == "obb":
        cells.obb = rotated_boxes_of(distances, grid.to_table(heads["extras"]), grid, model)
    return cells


def keypoints_of(channels, grid, model):
    points = channels.reshape(len(grid), model.num_keypoints, -1)
    offset = points[..., :2]
    cell = grid.cell[:, None]
    in_cells = offset + cell + 0.5 if model.family == "yolo26" else 2 * offset + cell
    return with_visibility(in_cells * grid.stride[:, None], sigmoid(points[..., 2:]))


def with_visibility(xy, visibility):
    """Where a model gives none, every point is visible."""
    return np.concatenate([xy, visibility if visibility.size else np.ones_like(xy[..., :1])], -1)


def rotated_boxes_of(distances, channel, grid, model):
    radians = channel if has_raw_angle(model) else (sigmoid(channel) - 0.25) * np.pi
    left_top, right_bottom = distances[:, :2], distances[:, 2:]

    along, across = np.hsplit((right_bottom - left_top) / 2, 2)
    shift_x = along * np.cos(radians) - across * np.sin(radians)
    shift_y = along * np.sin(radians) + across * np.cos(radians)

    centre = (grid.cell + 0.5 + np.hstack([shift_x, shift_y])) * grid.stride
    size = (left_top + right_bottom) * grid.stride
    return np.hstack([centre, size, radians])


def make_activated(rng, model):
    heads = make_levels(rng, model)
    heads["class"] = [sigmoid(head) for head in heads["class"]]
    return heads


def read_activated(heads, model):
    return read_levels(heads, model, activate=unchanged)


def make_rockchip(rng, model):
    """Each level has bins, probabilities, and their sum, which says nothing new."""
    heads = make_activated(rng, model)
    sums = [head.sum(axis=1, keepdims=True).clip(max=1) for head in heads["class"]]
    return {"box": heads["box"], "class": heads["class"], "sum": sums} | heads


def make_flattened(rng, model):
    """[1, A, 64] and [1, A, nc]."""
    grid = Grid.of(model)
    return {role: [grid.to_table(maps)[None]] for role, maps in make_levels(rng, model).items()}


def read_flattened(heads, model):
    grid = Grid.of(model)
    return read_levels({role: grid.to_maps(table[0]) for role, (table,) in heads.items()}, model)


def decoded_extras(cells, model):
    """The columns that follow the classes in an exported or end-to-end row."""
    if cells.coefficients is not None:
        return cells.coefficients
    if cells.keypoints is not None:
        return cells.keypoints[..., : model.point_depth].reshape(len(cells.xyxy), -1)
    if cells.obb is not None:
        return cells.obb[:, 4:]
    return np.empty((len(cells.xyxy), 0))


def with_decoded_extras(cells, box, extras, model):
    if model.task == "seg":
        cells.coefficients = extras
    if model.task == "pose":
        points = extras.reshape(len(extras), model.num_keypoints, -1)
        cells.keypoints = with_visibility(points[..., :2], points[..., 2:])
    if model.task == "obb":
        cells.obb = np.hstack([box, extras])
    return cells


def with_prototypes(table, level_heads):
    heads = {"table": [table[None]]}
    if "prototypes" in level_heads:
        heads["prototypes"] = level_heads["prototypes"]
    return heads


def make_exported(rng, model, normalized=False):
    """[1, 4 + nc + extras, A]."""
    level_heads = make_levels(rng, model)
    cells = read_levels(level_heads, model)
    box = cells.obb[:, :4] if model.task == "obb" else centres_and_sizes(cells.xyxy)
    if normalized:
        box = box / np.tile(model.size, 2)
        if model.task == "pose":
            cells.keypoints[..., :2] /= model.size
    table = np.hstack([box, cells.scores, decoded_extras(cells, model)])
    return with_prototypes(table.T, level_heads)


def read_exported(heads, model, normalized=False):
    table = heads["table"][0][0].T
    box, scores, extras = np.hsplit(table, [4, 4 + model.num_classes])
    if normalized:
        box = box * np.tile(model.size, 2)
    cells = with_decoded_extras(Cells(corners(box[:, :2], box[:, 2:]), scores), box, extras, model)
    if normalized and model.task == "pose":
        cells.keypoints = cells.keypoints * (*model.size, 1)
    return cells


def make_normalized(rng, model):
    return make_exported(rng, model, normalized=True)


def read_normalized(heads, model):
    return read_exported(heads, model, normalized=True)


def make_end_to_end(rng, model):
    """[1, 300, 6 + extras]: the best cells, each with its score and class."""
    level_heads = make_levels(rng, model)
    cells = read_levels(level_heads, model)
    box = cells.obb[:, :4] if model.task == "obb" else cells.xyxy
    score = cells.scores.max(axis=1)
    table = np.column_stack([box, score, cells.scores.argmax(axis=1), decoded_extras(cells, model)])
    best = np.argsort(-score)[:END_TO_END_ROWS]
    return with_prototypes(table[best], level_heads)


def make_after_nms(rng, model):
    """The same rows, but the unused ones are zeros. Rotated ones keep their boxes."""
    heads = make_end_to_end(rng, model)
    rows = heads["table"][0][0]
    cleared = 4 if model.task == "obb" else slice(None)
    rows[rows[:, 4] < 0.1, cleared] = 0
    return heads


def read_end_to_end(heads, model):
    box, score, class_id, extras = np.hsplit(heads["table"][0][0], [4, 5, 6])
    scores = np.where(np.arange(model.num_classes) == class_id, score, 0)
    xyxy = corners(box[:, :2], box[:, 2:]) if model.task == "obb" else box
    return with_decoded_extras(Cells(xyxy, scores), box, extras, model)


WITH_NMS = [
    *("yolov8", "yolov8-seg", "yolov8-pose", "yolov8-obb"),
    *("yolov9", "yolov9-seg"),
    *("yolo11", "yolo11-seg", "yolo11-pose", "yolo11-obb"),
    *("yolo12", "yolo12-seg", "yolo12-pose", "yolo12-obb"),
]
NMS_FREE = [
    *("yolov10", "yolov10-seg"),
    *("yolo26", "yolo26-seg", "yolo26-pose", "yolo26-obb"),
]
WITHOUT_VISIBILITY = {"needs_class_count": True, "options": {"point_depth": 2}}
LAYOUTS = [
    Layout(
        "Rockchip", ["yolov8", "yolov8-seg"], make_rockchip, read_activated, BEST_CLASS_WITH_NMS
    ),
    Layout("flattened", ["yolov8", "yolov9"], make_flattened, read_flattened, BEST_CLASS_WITH_NMS),
    Layout(
        "x and y levels",
        ["yolov8-pose"],
        make_levels,
        read_levels,
        BEST_CLASS_WITH_NMS,
        **WITHOUT_VISIBILITY,
    ),
    Layout(
        "x and y exported",
        ["yolov8-pose"],
        make_exported,
        read_exported,
        BEST_CLASS_WITH_NMS,
        fits_8_bits=False,
        **WITHOUT_VISIBILITY,
    ),
    Layout(
        "after NMS",
        WITH_NMS,
        make_after_nms,
        read_end_to_end,
        Policy(has_had_nms=True),
        fits_8_bits=False,
    ),
    Layout("levels", WITH_NMS, make_levels, read_levels, BEST_CLASS_WITH_NMS, joinable=True),
    Layout(
        "levels",
        NMS_FREE,
        make_levels,
        read_levels,
        EITHER_KIND_OF_HEAD,
        joinable=True,
        options={"iou_threshold": 0.55},  # crowded heads are one-to-many
    ),
    Layout(
        "activated", ["yolov8"], make_activated, read_activated, BEST_CLASS_WITH_NMS, joinable=True
    ),
    Layout(
        "exported",
        WITH_NMS + NMS_FREE,
        make_exported,
        read_exported,
        BEST_CLASS_WITH_NMS,
        fits_8_bits=False,
    ),
    Layout(
        "normalized",
        ["yolov8", "yolov8-pose"],
        make_normalized,
        read_normalized,
        BEST_CLASS_WITH_NMS,
    ),
    Layout(
        "end to end",
        NMS_FREE,
        make_end_to_end,
        read_end_to_end,
        ALREADY_SELECTED,
        fits_8_bits=False,
    ),
]
