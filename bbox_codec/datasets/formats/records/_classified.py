"""Records with one label a picture: as height, width, depth, label and image_raw, or encoded."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .... import tfrecord
from ...._io import tracked
from ....errors import FormatError
from ....idx import IDX_DTYPES, rows_per_piece
from ....tfrecord import Fixed, Raw
from ..._arrays import as_picture_file, classified, labelled_arrays
from ..._index import Index, Splits
from ..._writing import Writing
from . import _keys
from ._keys import Example
from ._shards import record_outputs, write_shards
from ._store import Records

_SIZES = ("height", "width", "depth")
_TYPE_NAMES = {dtype.name.encode(): dtype for dtype in IDX_DTYPES}
_LABEL_KEYS = ("label", "image/class/label", "image_class")
_PICTURE_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"RIFF", b"BM")
_SMALLEST_SIDE = 8  # of a list of floats that is taken for a square picture
_LABELS_AT_A_TIME = 2**14


def _schema(dtype: np.dtype[Any], shape: tuple[int, ...]) -> dict[str, Any]:
    return dict.fromkeys(_SIZES, Fixed(np.int64)) | {"image_raw": Raw(dtype, shape)}


class _RecordArrays:
    def __init__(self, paths: list[str], first: NDArray[Any], labels: NDArray[Any] | None) -> None:
        self._paths = paths
        self.dtype = first.dtype
        self.shape = first.shape
        self.labels = labels

    def pieces(self) -> Iterator[NDArray[Any]]:
        schema = _schema(self.dtype, self.shape)
        schema |= {"depth": Fixed(np.int64, default=1), "dtype": Fixed(bytes, default="uint8")}
        step = rows_per_piece(math.prod(self.shape) * self.dtype.itemsize)
        for path in self._paths:
            for number, batch in enumerate(tfrecord.read_batches(path, schema, step)):
                differs = np.array(batch["dtype"], object) != self.dtype.name.encode()
                for key, size in zip(_SIZES, (*self.shape, 1)):
                    differs |= batch[key] != size
                if differs.any():
                    record = number * step + int(differs.argmax())
                    raise self._unlike_the_first().within(path, record=record)
                yield batch["image_raw"]

    def _unlike_the_first(self) -> FormatError:
        return FormatError(f"expected every image to be {self.dtype} {self.shape}, as the first is")


class _DecodedArrays(_RecordArrays):
    """For pictures in any other feature, which are read one at a time."""

    def pieces(self) -> Iterator[NDArray[Any]]:
        for path in self._paths:
            for number, example in enumerate(tfrecord.read_examples(path)):
                try:
                    image = _array_in(example)
                    if (image.dtype, image.shape) != (self.dtype, self.shape):
                        raise self._unlike_the_first()
                except FormatError as error:
                    raise error.within(path, record=number) from None
                yield image[None]


def read_classified(splits: dict[str, Splits], source: str, first: Example) -> Index:
    paths = list(splits)
    label_key = next((key for key in _LABEL_KEYS if _holds_whole_numbers(first, key)), None)
    by_file = [_labels_in(path, first, label_key) for path in paths]
    labels = np.concatenate(by_file) if label_key else None
    try:
        image = _array_in(first)
    except FormatError as error:
        raise error.within(paths[0], record=0) from None
    is_raw = "image_raw" in first and isinstance(_picture_or_array(first), np.ndarray)
    arrays = (_RecordArrays if is_raw else _DecodedArrays)(paths, image, labels)
    counts = list(map(len, by_file))
    of_each = [each for each, count in zip(splits.values(), counts) for _ in range(count)]
    index = classified(
        "tfrecord", source, labels, of_each, Records(paths, counts, _picture_in), arrays
    )
    others = sorted(first.keys() - {*_SIZES, "dtype", "image_raw", label_key})
    index.unread = partial(Counter, {f"feature {key[:60]}": len(index) for key in others})
    return index


def _holds_whole_numbers(example: Example, key: str) -> bool:
    value = example.get(key)
    return isinstance(value, np.ndarray) and value.dtype.kind == "i" and len(value) > 0


def _labels_in(path: str, first: Example, key: str | None) -> NDArray[Any]:
    """Without a key, only their number counts."""
    if key is None:
        return np.zeros(sum(1 for _ in tfrecord.read_records(path)))
    shape = (len(first[key]),) if len(first[key]) > 1 else ()
    batches = tfrecord.read_batches(path, {key: Fixed(np.int64, shape)}, _LABELS_AT_A_TIME)
    return np.concatenate([np.empty((0, *shape), np.int64), *(batch[key] for batch in batches)])


def _picture_in(example: Example) -> bytes:
    found = _picture_or_array(example)
    return found if isinstance(found, bytes) else as_picture_file(found)


def _array_in(example: Example) -> NDArray[Any]:
    found = _picture_or_array(example)
    if not isinstance(found, bytes):
        return found
    from ....pictures.headers import opened
    from ....pictures.losses import upright_rgb

    with opened(found) as header:
        return np.asarray(header if header.mode == "L" else upright_rgb(header))


def _picture_or_array(example: Example) -> bytes | NDArray[Any]:
    keys = sorted(
        (key for key in example if "image" in key or "img" in key), key=_keys.ENCODED.__ne__
    )
    for value in map(example.get, keys):
        if isinstance(value, list) and value and "depth" not in example:
            if value[0].startswith(_PICTURE_STARTS):
                return bytes(value[0])
        elif isinstance(value, np.ndarray) and value.dtype.kind == "f":
            side = math.isqrt(value.size)
            if side >= _SMALLEST_SIDE and side * side == value.size:
                return value.reshape(side, side)
    return _raw_image(example)


def _raw_image(example: Example) -> NDArray[Any]:
    """As (height, width) or (height, width, depth)."""
    defaults: Example = {"depth": [1], "dtype": [b"uint8"], **example}
    try:
        (height,), (width,), (depth,) = (map(int, defaults[key]) for key in _SIZES)
        (raw,) = defaults["image_raw"]
        (dtype,) = map(_TYPE_NAMES.__getitem__, defaults["dtype"])
    except (KeyError, TypeError, ValueError):
        found = _keys.listed(example)
    else:
        shape = (height, width) if depth == 1 else (height, width, depth)
        size = len(raw) if isinstance(raw, bytes) else 0
        if min(shape) >= 0 and isinstance(raw, bytes) and size == math.prod(shape) * dtype.itemsize:
            return np.frombuffer(raw, dtype).reshape(shape)
        found = f"{size} bytes for {dtype} {shape}"
    raise FormatError(f"expected {_keys.ENCODED}, or height, width and image_raw, found {found}")


def write_classified(index: Index, writing: Writing) -> None:
    arrays, labels = labelled_arrays(index, "TFRecords without boxes")
    constants: dict[str, Any] = dict(zip(_SIZES, (*arrays.shape, 1)))
    schema = _schema(arrays.dtype, arrays.shape) | {"label": Fixed(np.int64, labels.shape[1:])}
    if arrays.dtype != np.uint8:  # the usual five features cannot say so
        constants["dtype"] = arrays.dtype.name
        schema["dtype"] = Fixed(bytes)
    if len(index.splits) > 1:
        writing.drop("splits", len(index.splits))
    pieces = tracked(arrays.pieces(), " images", len(labels), len)
    spare: NDArray[Any] = np.empty(0)

    def write(writer: tfrecord.Writer, rows: range) -> None:
        nonlocal spare
        while rows:
            spare = spare if len(spare) else next(pieces)
            piece, spare = spare[: len(rows)], spare[len(rows) :]
            columns = {name: np.full(len(piece), value) for name, value in constants.items()}
            columns |= {"label": labels[rows.start :][: len(piece)], "image_raw": piece}
            writer.write_batch(columns, schema)
            rows = rows[len(piece) :]

    with record_outputs(writing) as outputs:
        write_shards(outputs, writing, len(labels), write)
        next(pieces, None)  # the end of the source has its checksum
