"""Data sets of any format: reading, checking, converting and scoring them. See docs/datasets.md."""

from ._convert import convert
from ._identify import Sources as Sources
from ._index import Index as DatasetIndex
from ._index import Picture, Pose
from ._index import Task as Task
from ._inspect import inspect
from ._problems import Problem
from ._problems import Reading as Reading
from ._read import open_index as open_index
from ._read import read_dataset
from ._read import with_each_picture as with_each_picture
from ._read import without_bad_pictures as without_bad_pictures
from .scoring import Evaluation, evaluate

__all__ = [
    "DatasetIndex",
    "Evaluation",
    "Picture",
    "Pose",
    "Problem",
    "convert",
    "evaluate",
    "inspect",
    "read_dataset",
]
