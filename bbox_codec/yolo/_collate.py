"""Joins samples into batches."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..annotations import Annotations
from ..geometry import Floats


def collate(samples: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Joins samples for a DataLoader. Tensor images give tensors, and arrays give arrays.

    Args:
        samples: from a `Dataset`.

    Returns:
        The images as (B, 3, height, width), and the labels. Rows become float32 (n, 6), each led by
        its sample's place in the batch; `Annotations` and dicts become a list. With `return_index`
        the pictures' numbers follow, as int64 (B,).
    """
    images, labels, *numbers = zip(*samples)
    is_listed = isinstance(labels[0], Annotations | Mapping)
    rest: list[Any] = [list(labels) if is_listed else _table(labels)]
    rest += [np.array(column, np.int64) for column in numbers]
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(images[0], torch.Tensor):
        return np.stack(images), *rest
    from ._shared_memory import stack  # which imports torch

    tensors = [part if isinstance(part, list) else torch.from_numpy(part) for part in rest]
    return stack(images), *tensors


def _table(labels: Sequence[Any]) -> Floats:
    rows = [np.asarray(part, np.float32).reshape(-1, 5) for part in labels]
    owners = np.arange(len(rows), dtype=np.float32).repeat([len(part) for part in rows])
    return np.column_stack([owners, np.concatenate(rows)])
