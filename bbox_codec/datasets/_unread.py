"""Formats that we recognise but do not read, so that a message can name them."""

import os
import re

from ._folders import head_of
from ._problems import Reading

_HEAD_SIZE = 2**16
_MOST_TRIED = 50
_WAY_OUT = "which we do not read: export it as COCO, YOLO or Pascal VOC"
_SUFFIXES = (".json", ".jsonl", ".xml", ".csv", ".parquet", ".arrow", ".h5")
_MARKS = {
    rb'(?s)"shapes"\s*:\s*\[.*"(?:shape_type|imagePath)"': "LabelMe JSON",
    rb'"(?:from_name|completed_by|rectanglelabels)"\s*:': "Label Studio's own JSON",
    rb'"(?:_via_\w+|shape_attributes)"\s*:': "VGG Image Annotator JSON",
    rb'(?s)"label"\s*:.*"coordinates"\s*:': "Create ML JSON",
    rb'"segments_info"\s*:': "COCO's panoptic JSON",
    rb'(?s)"image_id"\s*:.*"caption"\s*:': "COCO captions, without objects",
    rb'(?s)\A\s*\[\s*\{[^}]*"(?:image_id|score)"\s*:': "a list of COCO results, without pictures",
    rb'"(?:dm_format_version|label_id)"\s*:': "Datumaro JSON",
    rb'"geometryType"\s*:': "Supervisely JSON",
    rb"(?s)<annotations>.*<(?:meta|image|track)\b": "CVAT's own XML",
    rb"(?i)\A[^\n]*\bxmin\b[^\n]*[,;\t][^\n]*\bymin\b": "a CSV table of boxes",
    rb"\APAR1": "a Parquet table",
    rb"\AARROW1": "an Arrow table",
    rb"\A\x89HDF": "an HDF5 file",
}


def foreign_file_in(data: bytes) -> str | None:
    """What to tell the user, if the start of a file shows another format."""
    head = data[:_HEAD_SIZE]
    for mark, name in _MARKS.items():
        if re.search(mark, head[: 2**13] if b".*" in mark or b"[^\\n]*" in mark else head):
            return f"found {name}, {_WAY_OUT}"
    return None


def foreign_file_under(folder: str, reading: Reading) -> tuple[str, str] | None:
    """A file, and what to tell the user about it."""
    paths = [
        os.path.join(each, name)
        for each, files in reading.folders.walk(folder)
        for name in files
        if name.lower().endswith(_SUFFIXES)
    ]
    for path in paths[:_MOST_TRIED]:
        if problem := foreign_file_in(head_of(path, _HEAD_SIZE)):
            return path, problem
    return None
