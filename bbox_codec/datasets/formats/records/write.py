"""An index as TFRecords."""

from ..._index import Index
from ..._writing import Writing
from ._classified import write_classified


def write(index: Index, writing: Writing) -> None:
    if index.task == "classify":
        write_classified(index, writing)
    else:
        from ._examples import write_detections  # which needs the picture libraries

        write_detections(index, writing)
