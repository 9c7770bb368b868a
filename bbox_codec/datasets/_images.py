"""IDX images and labels as Examples of height, width, depth, label and image_raw."""

import errno
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import idx, tfrecord
from .._io import Sink, tracked
from ..errors import FormatError
from ..idx import IDX_DTYPES, read_rows, rows_per_piece, storable, write_values
from ..tfrecord import Fixed, Raw
from ._output import Output

_SIZES = ("height", "width", "depth")
_TYPE_NAMES = {dtype.name.encode(): dtype for dtype in IDX_DTYPES}
_SUFFIXES = {
    "uint8": "ubyte",
    "int8": "byte",
    "int16": "short",
    "int32": "int",
    "float32": "float",
    "float64": "double",
}


def idx_to_records(images: str, labels_path: str, output: Output) -> dict[str, Any]:
    header, labels = idx.read_header(images), idx.read(labels_path)
    if len(header.shape) not in (3, 4):
        raise FormatError(
            f"expected images, of 3 or 4 dimensions, found shape {header.shape}", file=images
        )
    if labels.shape[:1] != header.shape[:1] or labels.ndim > 2 or labels.dtype.kind == "f":
        found = f"{labels.dtype} {labels.shape}"
        raise FormatError(
            f"expected whole labels for {header.shape[0]} images, found {found}", file=labels_path
        )
    constants: dict[str, Any] = dict(zip(_SIZES, (*header.shape[1:], 1)))
    schema = _schema(header.dtype, header.shape[1:], labels.shape[1:])
    if header.dtype != np.uint8:  # the usual five features cannot say so
        constants["dtype"], schema["dtype"] = header.dtype.name, Fixed(bytes)
    pieces = tracked(read_rows(images), " images", len(labels), len)
    spare: NDArray[Any] = np.empty(0)

    def write(writer: tfrecord.Writer, rows: range) -> None:
        nonlocal spare
        while rows:
            spare = spare if len(spare) else next(pieces)
            piece, spare = spare[: len(rows)], spare[len(rows) :]
            columns = {name: np.full(len(piece), value) for name, value in constants.items()}
            writer.write_batch(
                columns | {"label": labels[rows.start :][: len(piece)], "image_raw": piece}, schema
            )
            rows = rows[len(piece) :]
        if rows.stop == len(labels):
            next(pieces, None)  # the end of the file has its checksum

    output.write_records(len(labels), write)
    return {"images": len(labels)}


def _schema(
    dtype: np.dtype[Any], shape: tuple[int, ...], label_shape: tuple[int, ...]
) -> dict[str, Any]:
    sizes: dict[str, Any] = dict.fromkeys(_SIZES, Fixed(np.int64))
    return sizes | {"label": Fixed(np.int64, label_shape), "image_raw": Raw(dtype, shape)}


def listed(example: Mapping[str, Any]) -> str:
    return ", ".join(sorted(example)[:20]) or "no features"


def raw_image(example: Mapping[str, Any]) -> NDArray[Any]:
    """An Example's image_raw, as (height, width) or (height, width, depth)."""
    try:
        (height,), (width,), (depth,) = (
            example["height"],
            example["width"],
            example.get("depth", [1]),
        )
        (raw,), (type_name,) = example["image_raw"], example.get("dtype", [b"uint8"])
        shape, dtype = (
            tuple(map(int, (height, width, depth)[: 2 + (depth != 1)])),
            _TYPE_NAMES[type_name],
        )
        if (
            min(shape) >= 0
            and isinstance(raw, bytes)
            and len(raw) == math.prod(shape) * dtype.itemsize
        ):
            return np.frombuffer(raw, dtype).reshape(shape)
        found = f"{len(raw)} bytes for {dtype} {shape}"
    except (KeyError, TypeError, ValueError):
        found = listed(example)
    raise FormatError(f"expected one each of height, width and image_raw, found {found}")


def records_to_idx(paths: list[str], output: Output) -> dict[str, Any]:
    if (first := next(tfrecord.read_examples(paths), None)) is None:
        raise FormatError("expected records, found none", file=paths[0])
    try:
        image, label = raw_image(first), first.get("label")
    except FormatError as error:
        raise error.within(paths[0], record=0) from None
    schema = _schema(
        image.dtype, image.shape, (len(label),) if label is not None and len(label) > 1 else ()
    )
    schema |= {"depth": Fixed(np.int64, default=1), "dtype": Fixed(bytes, default="uint8")}
    name = f"images-idx{image.ndim + 1}-{_SUFFIXES[image.dtype.name]}"
    images_path = os.path.join(output.path, name)
    with output.folder() as outputs:
        with outputs.open(images_path) as file:
            file.write(idx.Header(image.dtype, (0, *image.shape)).pack())
            labels = storable(np.concatenate(list(_copy_images(paths, schema, image, file))))
            file.seek(0)
            file.write(idx.Header(image.dtype, (len(labels), *image.shape)).pack())
        labels_name = f"labels-idx{labels.ndim}-{_SUFFIXES[labels.dtype.name]}"
        _refuse_other_idx_files(output.path, {name, labels_name})
        with outputs.open(os.path.join(output.path, labels_name)) as file:
            file.write(idx.Header(labels.dtype, labels.shape).pack())
            write_values(file, labels)
    return {"images": len(labels)}


def _copy_images(
    paths: list[str], schema: dict[str, Any], first: NDArray[Any], file: Sink
) -> Iterator[NDArray[np.int64]]:
    """Writes the records' images, which must all be like the first, and yields their labels."""
    expected = dict(zip(_SIZES, (*first.shape, 1)))
    batches = (
        (path, batch)
        for path in paths
        for batch in tfrecord.read_batches(path, schema, rows_per_piece(first.nbytes))
    )
    records_before = Counter[str]()
    for path, batch in tracked(batches, " images", weigh=lambda pair: len(pair[1]["label"])):
        differs = np.array(batch["dtype"], object) != first.dtype.name.encode()
        for key, size in expected.items():
            differs |= batch[key] != size
        if differs.any():
            raise FormatError(
                f"expected every image to be {first.dtype} {first.shape}, as the first is",
                file=path,
                record=records_before[path] + int(differs.argmax()),
            )
        records_before[path] += len(differs)
        write_values(file, batch["image_raw"])
        yield batch["label"]


def _refuse_other_idx_files(folder: str, written: set[str]) -> None:
    """Images and labels pair by name, so one of another type would pair with a new one."""
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if re.match(r"(images|labels)[-.]idx\d", name) and name not in written:
            raise FileExistsError(
                errno.EEXIST,
                "it would be taken for part of the new set: move it, or choose another folder",
                os.path.join(folder, name),
            )
