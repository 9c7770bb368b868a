"""Counts for summaries, which hold only what JSON can."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

Summary = dict[str, Any]


def counted(values: NDArray[Any]) -> Counter[int]:
    found, counts = np.unique(values, return_counts=True)
    return Counter(dict(zip(map(int, found), counts.tolist())))


def class_label(class_id: int, names: dict[int, str]) -> str:
    """The id comes first, since two classes can share a name."""
    name = names.get(class_id, str(class_id))
    return name if name == str(class_id) else f"{class_id} {name}"


def by_name(counts: Counter[int], names: dict[int, str]) -> dict[str, int]:
    return {class_label(class_id, names): counts[class_id] for class_id in sorted(counts)}
