"""Verifies a file or data set from end to end, and summarises it."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from .. import tfrecord
from .._io import Path, tracked
from ..boxdecode import read_archive
from ..detections import DetectionBatch
from ..errors import FormatError
from ..idx import read_header, read_rows
from ..wire import FrameSize, Kind, read_payload, read_recording
from ._identify import Identified, identify

Summary = dict[str, Any]

_MOST_COUNTED_VALUES = 256
_KINDS = {"i": "int64", "f": "float32"}


def inspect(
    source: Path | Sequence[Path],
    *,
    split: str | None = None,
    frame_size: FrameSize | None = None,
    kind: Kind = "bbox",
) -> Summary:
    """Says what an IDX file, TFRecord, YOLO data set, model archive or payload holds.

    Damage raises `FormatError`, except in a YOLO data set, where all of it is listed under
    "damage". The summary holds only what JSON can.
    """
    if isinstance(source, (str, os.PathLike)) and (frame_size is not None or kind != "bbox"):
        found = Identified("payload", [os.fspath(source)])
    else:
        found = identify(source)
    path = found.paths[0]
    if found.format == "idx" and len(found.paths) > 1:
        raise ValueError(f"expected one IDX file, found {len(found.paths)}")
    summarise = {
        "idx": lambda: _idx(path),
        "tfrecord": lambda: _records(found.paths),
        "yolo": lambda: _yolo(path, split),
        "archive": lambda: _archive(path),
        "payload": lambda: _payloads(path, frame_size, kind),
    }
    compression = {"compression": found.compression} if found.compression else {}
    return {"format": found.format} | compression | summarise[found.format]()


def _idx(path: str) -> Summary:
    header = read_header(path)
    lows, highs, counts = [], [], Counter[int]()
    is_labels = len(header.shape) == 1 and header.dtype.kind in "iu"
    for rows in tracked(read_rows(path), "B", header.nbytes, lambda rows: rows.nbytes):
        if len(finite := rows[np.isfinite(rows)] if rows.dtype.kind == "f" else rows.ravel()):
            lows.append(finite.min().item())
            highs.append(finite.max().item())
        if is_labels := is_labels and len(counts) <= _MOST_COUNTED_VALUES:
            counts += _counted(rows)
    summary: Summary = {"dtype": header.dtype.name, "shape": list(header.shape)}
    summary |= {"min": min(lows), "max": max(highs)} if lows else {}
    return summary | (
        {"counts": _by_name(counts, {})} if 0 < len(counts) <= _MOST_COUNTED_VALUES else {}
    )


def _counted(values: Any) -> Counter[int]:
    found, counts = np.unique(values, return_counts=True)
    return Counter(dict(zip(map(int, found), counts.tolist())))


def _by_name(counts: Counter[int], names: dict[int, str]) -> dict[str, int]:
    labels = {i: f"{i} {names[i]}" if names.get(i, str(i)) != str(i) else str(i) for i in counts}
    return {labels[i]: counts[i] for i in sorted(counts)}


def _records(paths: list[str]) -> Summary:
    records = size = others = 0
    shapes = Counter[tuple[str, str, int]]()  # a feature's name, kind and length
    for record in tracked(tfrecord.read_records(paths), " records"):
        records, size = records + 1, size + len(record)
        try:
            features, lists = tfrecord.parse_sequence_example(record)
        except FormatError:  # a record may hold anything
            others += 1
            continue
        shapes.update(
            (name, _kind(value), 0 if value is None else len(value))
            for name, value in features.items()
        )
        shapes.update((name, "steps", len(steps)) for name, steps in lists.items())
    by_feature: dict[str, Summary] = {}
    for (name, kind, length), count in sorted(shapes.items()):
        entry = by_feature.setdefault(
            name, {"kinds": [], "records": 0, "min length": length, "max length": length}
        )
        entry["kinds"] = sorted({*entry["kinds"], kind})
        entry["records"] += count
        entry["min length"], entry["max length"] = (
            min(entry["min length"], length),
            max(entry["max length"], length),
        )
    not_examples = {"not Examples": others} if others else {}
    return (
        {"files": len(paths), "records": records, "bytes": size}
        | not_examples
        | {"features": by_feature}
    )


def _kind(value: Any) -> str:
    return (
        "none"
        if value is None
        else "bytes"
        if isinstance(value, list)
        else _KINDS[value.dtype.kind]
    )


def _yolo(path: str, split: str | None) -> Summary:
    from ..pictures import files as _pictures
    from ..yolo import Dataset
    from .formats.yolo._find import splits_to_open

    datasets, damage = {}, []
    for name in [split] if split else splits_to_open(path):
        try:
            datasets[name] = Dataset(path, name, on_error="skip")
        except FormatError as error:
            if name is None or split:
                raise
            damage.append(str(error))
    labels = {
        path: each.labels(i)
        for each in datasets.values()
        for i, path in enumerate(each.image_paths)
    }
    problems = dict.fromkeys(problem for each in datasets.values() for problem in each.problems)
    damage += (str(problem) for problem in problems if problem.is_damage)
    decoded = _pictures.attempt_all(
        lambda picture: _pictures.decode(picture, 1)[1], list(map(str, labels))
    )
    damage += (str(result) for result in decoded if isinstance(result, FormatError))
    names = {i: name for each in datasets.values() for i, name in each.names.items()}
    counts = _counted(np.concatenate([np.empty((0, 5)), *labels.values()])[:, 0])
    splits = {name: len(each) for name, each in datasets.items() if name}
    return ({"splits": splits} if splits else {}) | {
        "pictures": len(labels),
        "backgrounds": sum(not len(rows) for rows in labels.values()),
        "boxes": counts.total(),
        "named classes": len(names),
        "classes": _by_name(counts, names),
        "problems": [str(problem) for problem in problems if not problem.is_damage],
        "damage": damage,
    }


def _archive(path: str) -> Summary:
    settings = read_archive(path)
    return settings | ({"names": list(settings["names"].values())} if "names" in settings else {})


def _payloads(path: str, frame_size: FrameSize | None, kind: Kind) -> Summary:
    if frame_size is not None:
        batches = read_recording(path, frame_size=frame_size, kind=kind)
    else:
        try:
            batches = iter([DetectionBatch.join([read_payload(path, kind=kind)])])
        except FormatError as error:
            error.problem = f"read as a payload, the one format left: {error.problem}"
            raise
    frames, counts, extremes, layout = 0, Counter[int](), [], "boxes"
    for batch in tracked(batches, " frames", weigh=len):
        frames, counts, layout = (
            frames + len(batch),
            counts + _counted(batch.class_id),
            batch.layout,
        )
        extremes += [(batch.score.min(), batch.score.max())] if len(batch.score) else []
    scores = [float(str(score)) for score in chain(*extremes)]
    summary: Summary = {"layout": layout, "frames": frames, "boxes": counts.total()}
    summary |= {"min score": min(scores), "max score": max(scores)} if scores else {}
    return summary | {"classes": _by_name(counts, {})}
