"""An index of equal arrays as an IDX file of images and one of labels."""

import os
import re

from .... import idx
from ...._io import tracked
from ..._arrays import labelled_arrays
from ..._index import Index
from ..._writing import Writing

_SUFFIXES = {
    "uint8": "ubyte",
    "int8": "byte",
    "int16": "short",
    "int32": "int",
    "float32": "float",
    "float64": "double",
}


def write(index: Index, writing: Writing) -> None:
    arrays, labels = labelled_arrays(index, "IDX")
    labels = idx.storable(labels)
    header = idx.Header(arrays.dtype, (len(labels), *arrays.shape))
    images_name = f"images-idx{len(header.shape)}-{_SUFFIXES[arrays.dtype.name]}"
    labels_name = f"labels-idx{labels.ndim}-{_SUFFIXES[labels.dtype.name]}"
    if len(index.splits) > 1:
        writing.drop("splits", len(index.splits))
    with writing.folder() as outputs:
        writing.refuse_others(_other_idx_files(writing.path, {images_name, labels_name}))
        with outputs.open(os.path.join(writing.path, images_name)) as file:
            file.write(header.pack())
            for piece in tracked(arrays.pieces(), " images", len(labels), len):
                idx.write_values(file, piece)
        with outputs.open(os.path.join(writing.path, labels_name)) as file:
            file.write(idx.Header(labels.dtype, labels.shape).pack())
            idx.write_values(file, labels)


def _other_idx_files(folder: str, written: set[str]) -> list[str]:
    """Images and labels pair by name, so one of another type would pair with a new one."""
    names = set(os.listdir(folder) if os.path.isdir(folder) else ()) - written
    return [
        os.path.join(folder, name) for name in names if re.match(r"(images|labels)[-.]idx\d", name)
    ]
