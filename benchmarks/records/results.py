"""Turns records, Examples and batches from any contender into arrays to compare."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from benchmarks.checks import Fields


def record_fields(records: Iterable[bytes]) -> Fields:
    records = list(records)
    return {"bytes": np.frombuffer(b"".join(records), np.uint8), "lengths": list(map(len, records))}


def _joined(name: str, parts: list[Any]) -> Fields:
    """Parts are arrays, or sequences of bytes."""
    fields = {f"{name} counts": list(map(len, parts))}
    if not isinstance(parts[0][0], bytes):
        return fields | {name: np.concatenate(parts)}
    blobs = record_fields(value for part in parts for value in part)
    return fields | {f"{name} {key}": array for key, array in blobs.items()}


def column_fields(items: Iterable[dict[str, Any]]) -> Fields:
    """Every value of every Example or batch."""
    parts = defaultdict(list)
    for item in items:
        for name, column in item.items():
            if hasattr(column, "offsets"):  # ours
                column = column.values, column.offsets
            elif hasattr(column, "row_splits"):  # TensorFlow's
                column = column.values.numpy(), column.row_splits.numpy()
            if isinstance(column, tuple):
                column, offsets = column
                parts[f"{name} offsets"].append(offsets)
            parts[name].append(column.numpy() if hasattr(column, "numpy") else column)

    fields: dict[str, Any] = {}
    for name in parts:
        fields |= _joined(name, parts[name])
    return fields


def unordered_rows(batches: Iterable[dict[str, Any]]) -> Fields:
    """A checksum of each row's values, sorted, to compare two shuffles."""
    checksums = []
    for batch in batches:
        columns = [_rows_of(batch[name]) for name in sorted(batch)]
        checksums += [zlib.crc32(b"".join(row)) for row in zip(*columns)]
    return {"rows": np.sort(checksums)}


def _rows_of(column: Any) -> list[bytes]:
    rows = column.numpy() if hasattr(column, "numpy") else column
    return [row if isinstance(row, bytes) else row.tobytes() for row in rows]
