"""IDX images and labels as Examples of height, width, depth, label and image_raw."""

import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import idx, tfrecord
from .._io import tracked
from ..errors import FormatError
from ..idx._format import IDX_DTYPES, read_rows, rows_per_piece, storable, write_values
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

    output.write_records(len(labels), write, [images, labels_path])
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
    sizes = dict(zip(_SIZES, (*image.shape, 1)))
    schema = _schema(
        image.dtype, image.shape, (len(label),) if label is not None and len(label) > 1 else ()
    )
    schema |= {"depth": Fixed(np.int64, default=1), "dtype": Fixed(bytes, default="uint8")}
    name = f"images-idx{image.ndim + 1}-{_SUFFIXES[image.dtype.name]}"
    earlier = [
        f"{what}-idx{rank}-{suffix}"
        for what in ("images", "labels")
        for rank in range(1, 5)
        for suffix in _SUFFIXES.values()
    ]
    with output.folder(earlier, paths) as folder, open(os.path.join(folder, name), "wb") as file:
        file.write(idx.Header(image.dtype, (0, *image.shape)).pack())
        parts = []
        batches = tfrecord.read_batches(paths, schema, rows_per_piece(image.nbytes))
        for batch in tracked(batches, " images", weigh=lambda batch: len(batch["label"])):
            if (
                any((batch[key] != size).any() for key, size in sizes.items())
                or len(set(batch["dtype"]) | {image.dtype.name.encode()}) > 1
            ):
                raise FormatError(
                    f"expected every image to be {image.dtype} {image.shape}, as the first is"
                )
            write_values(file, batch["image_raw"])
            parts.append(batch["label"])
        labels = storable(np.concatenate(parts))
        file.seek(0)
        file.write(idx.Header(image.dtype, (len(labels), *image.shape)).pack())
        idx.write(
            os.path.join(folder, f"labels-idx{labels.ndim}-{_SUFFIXES[labels.dtype.name]}"), labels
        )
    return {"images": len(labels)}
