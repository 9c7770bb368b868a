"""The columns of COCO's results, as `COCO.loadRes` takes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..detections import DetectionBatch, mask_crops
from ..geometry import convert, run_lengths
from ._styles import Columns

Ids = int | Sequence[int]

LARGEST_ID = 2**62


def coco_columns(columns: Columns, image_ids: Ids, category_ids: Ids) -> Columns:
    """From the columns of the other formats. Track ids and keypoints stay as they are."""
    xyxy = np.array([columns[name] for name in ("x1", "y1", "x2", "y2")]).T
    return {
        "image_id": _look_up(image_ids, columns["frame"], "frame"),
        "category_id": _look_up(category_ids, columns["class_id"], "class"),
        **dict(zip("xywh", convert(xyxy, "xyxy", "xywh").T)),
        "score": columns["score"],
        **{name: values for name, values in columns.items() if name.startswith(("track", "kp"))},
    }


def segmentations(batch: DetectionBatch, kept: NDArray[np.bool_] | None) -> list[str]:
    """The JSON of each kept row's mask, as packed run lengths at the source's size."""
    import json  # only here, so that other commands start sooner

    texts = []
    for frame, start in zip(batch, batch.offsets.tolist()):
        rows = [row for row in range(len(frame)) if kept is None or kept[start + row]]
        if not rows:
            continue
        if frame.size is None:
            raise ValueError(
                "COCO's masks have the source's size, which is unknown: decode with a `size`"
            )
        width, height = frame.size
        for crop in mask_crops(frame, rows):
            counts = run_lengths.of_mask(crop.flags, frame.size, (crop.left, crop.top))
            texts.append(json.dumps({"size": [height, width], "counts": run_lengths.pack(counts)}))
    return texts


def _look_up(ids: Ids, numbers: NDArray[Any], what: str) -> NDArray[Any]:
    table = np.asarray(ids)
    if table.dtype.kind not in "iu" or np.abs(table).max() >= LARGEST_ID:
        raise ValueError(f"expected whole numbers under 2**62 as {what} ids")
    if table.ndim == 0:
        return numbers.astype(np.int64) + int(table)
    missing = numbers[(numbers < 0) | (numbers >= len(table))]
    if len(missing):
        raise ValueError(f"{what} {missing[0]} has no id: only {len(table)} were given")
    found: NDArray[Any] = table[numbers]
    return found
