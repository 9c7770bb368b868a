"""Verifies a file or data set from end to end, and summarises it."""

import os
from collections import Counter
from typing import Any

from .._choices import Kind
from .._io import tracked
from ..boxdecode import read_archive
from ..detections import DetectionBatch
from ..errors import FormatError, needs_extra
from ..wire import FrameSize, read_payload, read_recording
from . import formats
from ._counting import Summary, by_name, counted
from ._identify import Identified, Sources, identify
from ._problems import Reading
from ._read import read_identified


def inspect(
    source: Sources,
    *,
    split: str | None = None,
    frame_size: FrameSize | None = None,
    kind: Kind = "bbox",
) -> Summary:
    """Verifies a data set, an IDX or TFRecord file, a model archive or a payload.

    Args:
        source: as for `read_dataset`, or one of those files.
        split: the only one to look at.
        frame_size: for a recording, as for `read_recording`.
        kind: for a payload, as for `decode`.

    Returns:
        What it holds, as JSON can store it. A data set's bad pictures and labels are all listed
        under "damage", and what was repaired or ignored under "problems".

    Raises:
        FormatError: for any other damage.
    """
    reading = Reading(split, skips=True)
    if isinstance(source, (str, os.PathLike)) and (frame_size is not None or kind != "bbox"):
        found = Identified("payload", [os.fspath(source)])
    else:
        found = identify(source, reading)
    summary: Summary = {"format": found.format}
    if found.compression:
        summary["compression"] = found.compression
    if found.format == "archive":
        return summary | _archive(found.paths[0])
    if found.format == "payload":
        return summary | _payloads(found.paths[0], frame_size, kind)
    container = None if found.format == "zip" else formats.container(found.format)
    if container:
        summary |= container.summary(found.paths, reading)
        if not container.has_objects(summary):
            return summary
    try:
        with needs_extra("images"):
            from ._survey import survey
    except ModuleNotFoundError as error:
        if not container:
            raise
        return summary | {"problems": [f"its pictures were not checked, as {error}"]}
    index = read_identified(found, reading)
    return summary | {"format": index.format} | survey(index)


def _archive(path: str) -> Summary:
    settings = read_archive(path)
    return settings | ({"names": list(settings["names"].values())} if "names" in settings else {})


def _payloads(path: str, frame_size: FrameSize | None, kind: Kind) -> Summary:
    if frame_size is None:
        batches = iter([_one_payload(path, kind)])
    else:
        batches = read_recording(path, frame_size=frame_size, kind=kind)
    summary: Summary = {"layout": "boxes", "frames": 0}
    counts = Counter[int]()
    extremes: list[Any] = []
    for batch in tracked(batches, " frames", weigh=len):
        summary["layout"] = batch.layout
        summary["frames"] += len(batch)
        counts += counted(batch.class_id)
        if len(batch.score):
            extremes += batch.score.min(), batch.score.max()
    summary["boxes"] = counts.total()
    if extremes:  # through text, a float32 keeps its few digits
        summary |= {"min score": float(str(min(extremes))), "max score": float(str(max(extremes)))}
    return summary | {"classes": by_name(counts, {})}


def _one_payload(path: str, kind: Kind) -> DetectionBatch:
    try:
        return DetectionBatch.join([read_payload(path, kind=kind)])
    except FormatError as error:
        error.problem = f"read as a payload, the one format left: {error.problem}"
        raise
