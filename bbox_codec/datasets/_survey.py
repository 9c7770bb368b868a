"""Decodes every picture of an index, and counts its objects for each split."""

import hashlib
from collections import Counter
from typing import NamedTuple

import numpy as np

from ..pictures import headers, losses
from ._counting import Summary, by_name, counted
from ._index import Index
from ._read import with_each_picture


class _Looked(NamedTuple):
    digest: bytes
    losses: list[str]
    counts: Counter[str]


def survey(index: Index) -> Summary:
    """Damaged pictures are listed, and left out of the counts."""
    index, looked = with_each_picture(index, lambda number: _look_at(index, number), skips=True)
    rows, _ = index.rows_of(slice(None))
    totals = _total(looked)
    notes = [str(problem) for problem in index.problems if not problem.is_damage]
    lost = [
        f"{index.label(number)}: {loss}"
        for number, each in enumerate(looked)
        for loss in each.losses
    ]
    by_split = {
        split: _total(
            [each for each, splits in zip(looked, index.picture_splits) if split in splits]
        )
        for split in index.splits
    }
    sizes = {split: counts["pictures"] for split, counts in by_split.items()}
    return {
        "task": index.task,
        **({"splits": sizes, "by split": by_split} if by_split else {}),
        **totals,
        "named classes": len(index.names),
        "classes": by_name(counted(index.objects.class_id[rows]), index.names),
        "in two splits": _in_two_splits(index, looked),
        "problems": list(dict.fromkeys(notes + lost)),
        "damage": list(dict.fromkeys(str(each) for each in index.problems if each.is_damage)),
    }


def _look_at(index: Index, number: int) -> _Looked:
    source = index.picture_source(number)
    data = headers.bytes_of(source)
    try:
        lost = losses.losses_of(source, data)
        index.orientation_of_labels(number, headers.describe(source, data))  # which notes doubts
    except headers.UnreadKind as error:
        lost = [error.problem]
    return _Looked(hashlib.sha256(data).digest(), lost, _counts(index, number))


def _counts(index: Index, number: int) -> Counter[str]:
    count = int(index.ends[number] - index.starts[number])
    counts = Counter(pictures=1, backgrounds=int(not count), boxes=count)
    objects = index.objects_at(np.arange(count) + int(index.starts[number]))
    counts["rotated boxes" if objects.is_rotated else "outlines"] = int(objects.has_outline().sum())
    if objects.keypoints is not None:
        counts["with keypoints"] = int(objects.keypoints[..., 2].any(axis=1).sum())
    counts["crowd"] = int(objects.crowd.sum())
    counts["difficult"] = int(objects.difficult.sum())
    return counts


def _total(looked: list[_Looked]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for each in looked:
        total.update(each.counts)
    return {"pictures": 0, "backgrounds": 0, "boxes": 0} | dict(+total)


def _in_two_splits(index: Index, looked: list[_Looked]) -> list[str]:
    """By their bytes, since a copy under another name spoils a validation just as well."""
    copies: dict[bytes, list[int]] = {}
    for number, each in enumerate(looked):
        copies.setdefault(each.digest, []).append(number)
    lines = []
    for numbers in copies.values():
        first_in = {
            split: number for number in reversed(numbers) for split in index.picture_splits[number]
        }
        if len(first_in) > 1:
            places = (
                f"{index.picture_names[number]} in {split}"
                for split, number in sorted(first_in.items())
            )
            lines.append(" is also ".join(places))
    return lines
