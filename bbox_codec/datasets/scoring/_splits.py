"""Which pictures to score when the user names no split."""

from .._index import Index

_HELD_OUT = ("val", "test")  # in order of preference


def default_split(index: Index, notes: list[str]) -> Index:
    """The only split, or else one that training holds out."""
    parts = index.by_split()
    if len(parts) <= 1:
        if "train" in parts:
            notes.append("scored train, the only split: a model does better on what it has seen")
        return index
    known = ", ".join(index.splits)
    split = next((name for name in _HELD_OUT if name in parts), None)
    if split is None:
        raise ValueError(f"{index.source}: it has no val or test, so choose a `split` of {known}")
    notes.append(f"scored {split}, of the splits {known}")
    seen = sum(split in splits and "train" in splits for splits in index.picture_splits)
    if seen:
        notes.append(f"pictures of {split} that are also in train: {seen}")
    return parts[split]
