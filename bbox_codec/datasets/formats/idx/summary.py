"""What an IDX file of any shape holds."""

from collections import Counter

import numpy as np

from .... import idx
from ...._io import tracked
from ..._counting import Summary, by_name, counted
from ..._problems import Reading
from .read import images_file

_MOST_COUNTED_VALUES = 256


def summary(paths: list[str], reading: Reading) -> Summary:
    if len(paths) > 1:
        raise ValueError(f"expected one IDX file, found {len(paths)}")
    path = images_file(paths[0], reading)
    header = idx.read_header(path)
    extremes: list[float] = []
    counts = Counter[int]()
    is_labels = len(header.shape) == 1 and header.dtype.kind in "iu"
    for rows in tracked(idx.read_rows(path), "B", header.nbytes, lambda rows: rows.nbytes):
        finite = rows[np.isfinite(rows)] if rows.dtype.kind == "f" else rows
        if finite.size:
            extremes += finite.min().item(), finite.max().item()
        if is_labels and len(counts) <= _MOST_COUNTED_VALUES:
            counts += counted(rows)
    facts: Summary = {"dtype": header.dtype.name, "shape": list(header.shape)}
    if extremes:
        facts |= {"min": min(extremes), "max": max(extremes)}
    if 0 < len(counts) <= _MOST_COUNTED_VALUES:
        facts["counts"] = by_name(counts, {})
    return facts


def has_objects(facts: Summary) -> bool:
    return False
