"""Sets of pictures that each have one class, and may be stored as plain numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import annotations
from ..annotations import FRACTIONS
from ..errors import FormatError
from ._index import Arrays, Index, Naming, Splits
from ._stores import Store


def classified(
    format: str,
    source: str,
    labels: NDArray[Any] | None,
    splits: list[Splits],
    store: Store,
    arrays: Arrays | None = None,
) -> Index:
    """A picture's location is its number, and its one object covers all of it."""
    count = len(splits)
    has_labels = labels is not None and labels.size > 0
    class_id = labels.reshape(count, -1)[:, 0] if labels is not None and has_labels else np.empty(0)
    whole = np.broadcast_to(np.array([0, 0, 1, 1], np.float32), (len(class_id), 4))
    starts = np.arange(count, dtype=np.int64) * has_labels
    return Index(
        format=format,
        source=source,
        task="classify",
        names={int(i): str(int(i)) for i in np.unique(class_id).tolist()},
        locations=range(count),
        naming=lambda: Naming([f"{number:06}" for number in range(count)], splits),
        starts=starts,
        ends=starts + has_labels,
        objects=annotations.adopt(whole, class_id.astype(np.int32), FRACTIONS),
        store=store,
        arrays=arrays,
    )


def as_picture_file(image: NDArray[Any]) -> bytes:
    """Any numbers as a PNG. Other types than uint8 are stretched over the whole range."""
    from PIL import Image

    from ..pictures.losses import as_png

    if not image.size:
        raise FormatError(f"expected an image with pixels, found shape {image.shape}")
    if image.dtype != np.uint8:
        values = np.nan_to_num(image.astype(np.float64), posinf=0, neginf=0)
        image = np.interp(values, (values.min(), values.max()), (0, 255)).astype(np.uint8)
    image = np.atleast_3d(image)
    return as_png(Image.fromarray(image[..., :3] if image.shape[2] >= 3 else image[..., 0]))


def labelled_arrays(index: Index, target: str) -> tuple[Arrays, NDArray[Any]]:
    if index.arrays is None:
        raise ValueError(
            f"cannot convert {index.source} to {target}, which takes only whole sets of "
            "equal arrays with a label each"
        )
    if index.arrays.labels is None:
        raise ValueError(f"found no labels for {index.source}: name them with `labels`")
    return index.arrays, index.arrays.labels
