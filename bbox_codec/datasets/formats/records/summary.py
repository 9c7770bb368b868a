"""What the records of TFRecord files hold, whether or not they are a data set."""

from collections import Counter
from typing import Any

from .... import tfrecord
from ...._io import tracked
from ....errors import FormatError
from ..._counting import Summary
from ..._problems import Reading
from . import _keys
from .sniff import record_files

_KINDS = {"i": "int64", "f": "float32"}


def summary(paths: list[str], reading: Reading) -> Summary:
    files = record_files(paths, reading)
    facts: Summary = {"files": len(files), "records": 0, "bytes": 0}
    shapes = Counter[tuple[str, str, int]]()  # a feature's name, kind and length
    for record in tracked(tfrecord.read_records(files), " records"):
        facts["records"] += 1
        facts["bytes"] += len(record)
        try:
            features, lists = tfrecord.parse_sequence_example(record)
        except FormatError:  # a record may hold anything
            facts["not Examples"] = facts.get("not Examples", 0) + 1
            continue
        shapes.update((name, *_kind_and_length(value)) for name, value in features.items())
        shapes.update((name, "steps", len(steps)) for name, steps in lists.items())
    return facts | {"features": _by_feature(shapes)}


def has_objects(facts: Summary) -> bool:
    return {_keys.ENCODED, _keys.CORNERS[0]} <= set(facts["features"])


def _kind_and_length(value: Any) -> tuple[str, int]:
    if value is None:
        return "none", 0
    return "bytes" if isinstance(value, list) else _KINDS[value.dtype.kind], len(value)


def _by_feature(shapes: Counter[tuple[str, str, int]]) -> dict[str, Summary]:
    by_feature: dict[str, Summary] = {}
    for (name, kind, length), count in sorted(shapes.items()):
        first: Summary = {"kinds": [], "records": 0, "min length": length, "max length": length}
        entry = by_feature.setdefault(name, first)
        entry["kinds"] = sorted({*entry["kinds"], kind})
        entry["records"] += count
        entry["min length"] = min(entry["min length"], length)
        entry["max length"] = max(entry["max length"], length)
    return by_feature
