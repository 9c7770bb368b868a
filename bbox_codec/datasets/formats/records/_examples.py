"""An index as Examples for TensorFlow's Object Detection API, with their label map."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .... import annotations
from ...._io import is_stream
from ....annotations import Annotations
from ....pictures import headers, losses
from ....pictures.description import Description
from ....tfrecord import Writer
from ... import _chunks
from ..._chunks import Chunk
from ..._folders import stem_of
from ..._index import Index
from ..._naming import distinct_class_names
from ..._writing import Writing
from . import _keys
from ._label_map import map_path_for, map_text
from ._shards import record_outputs, write_shards

Features = dict[str, Any]

_READ_BY_TENSORFLOW = ("jpeg", "png")


def write_detections(index: Index, writing: Writing) -> None:
    examples = _Examples(index, writing)
    remaining = iter(examples)

    def write(writer: Writer, rows: range) -> None:
        for number, example in enumerate(islice(remaining, len(rows))):
            writer.write_example(example if number else example | examples.about_the_set())

    with record_outputs(writing) as outputs:
        if not is_stream(writing.path):
            outputs.write(
                map_path_for(writing.path), map_text(examples.names, examples.point_names)
            )
        write_shards(outputs, writing, len(index), write)
        next(remaining, None)  # which ends the progress bar
    if len(index.splits) > 1:
        splits = ", ".join(index.splits)
        writing.notes.append(
            f"the records mix {splits}: for TensorFlow, convert one split at a time"
        )
    writing.drop("skeleton", len(index.pose.skeleton))


class _Examples:
    def __init__(self, index: Index, writing: Writing) -> None:
        self._index = index
        self._writing = writing
        self._ids = _chunks.numeric_ids(index, writing)
        self._has_several_splits = len(set(index.picture_splits)) > 1
        # TensorFlow finds a class by its text, so no two may share one.
        self.names = (
            index.names
            if len(set(index.names.values())) == len(index.names)
            else distinct_class_names(index.names)
        )
        points = index.objects.keypoints
        self.point_names = (
            [] if points is None else list(index.pose.names or map(str, range(points.shape[1])))
        )
        writing.drop(
            "spellings of class names", sum(self.names[i] != index.names[i] for i in self.names)
        )

    def about_the_set(self) -> Features:
        flip = {_keys.FLIP: list(self._index.pose.flip)} if self._index.pose.flip else {}
        return flip | {
            _keys.VERSION: _keys.NEWEST_VERSION,
            _keys.ALL_LABELS: np.array(list(self.names), np.int64) + 1,
            _keys.ALL_TEXTS: np.array(list(self.names.values()), object),
        }

    def __iter__(self) -> Iterator[Features]:
        for chunk in _chunks.chunks(self._index):
            objects = annotations.changed(
                chunk.objects, xyxy=_chunks.boxes_inside(chunk, self._writing)
            )
            _chunks.drop_rotations(objects, self._writing)
            if objects.polygons is not None:
                self._writing.drop("polygon vertices", objects.polygons.part_counts() > 0)
            areas = self._areas(chunk)
            for number, data, picture, (start, end) in zip(
                chunk.numbers, chunk.files, chunk.pictures, chunk.spans()
            ):
                features, picture = self._picture_features(number, data, picture)
                # TensorFlow ignores EXIF, so the objects go on the picture as it is stored.
                stored = annotations.turned(objects[start:end], picture.orientation, undo=True)
                features |= self._object_features(stored) | self._shapes(stored, picture)
                if areas is not None and np.isfinite(areas[start:end]).all():
                    features[_keys.AREA] = areas[start:end]
                yield features

    def _areas(self, chunk: Chunk) -> NDArray[np.float32] | None:
        if self._index.areas is None:
            return None
        areas: NDArray[np.float64] = self._index.areas[chunk.rows] * chunk.sizes().prod(axis=1)
        return areas.astype(np.float32)

    def _picture_features(
        self, number: int, data: bytes, picture: Description
    ) -> tuple[Features, Description]:
        name = self._index.picture_names[number]
        splits = self._index.picture_splits[number]
        if picture.format not in _READ_BY_TENSORFLOW:
            with self._index.about(number), headers.opened(data) as header:
                data = losses.as_png(losses.upright_rgb(header))
            self._writing.drop(f"{picture.format} files, rewritten as 8-bit png", 1)
            picture = Description("png", picture.size)
            name = f"{stem_of(name)}.png"
        if self._has_several_splits and splits:
            name = f"{splits[0]}/{name}"
        features = {
            _keys.ENCODED: data,
            "image/format": picture.format,
            _keys.FILE_NAME: name.encode(errors="surrogateescape"),
            _keys.SOURCE_ID: str(self._ids[number]),
            **dict(zip(_keys.SIDES, picture.stored_size)),
        }
        return features | ({_keys.SPLIT: list(splits)} if splits else {}), picture

    def _object_features(self, objects: Annotations) -> Features:
        features: Features = dict(zip(_keys.CORNERS, objects.xyxy.astype(np.float32).clip(0, 1).T))
        features[_keys.LABEL] = objects.class_id.astype(np.int64) + 1
        features[_keys.TEXT] = np.array([self.names[i] for i in objects.class_id.tolist()], object)
        for name, key in _keys.FLAGS.items():
            features[key] = getattr(objects, name).astype(np.int64)
        return features

    def _shapes(self, objects: Annotations, picture: Description) -> Features:
        features: Features = {}
        if self._index.outlines or objects.polygons is not None:
            masks = (objects[row].masks(picture.stored_size)[0] for row in range(len(objects)))
            features[_keys.MASK] = np.array(
                [losses.as_png(Image.fromarray(mask)) for mask in masks], object
            )
        if objects.keypoints is not None:
            x, y, visibility = objects.keypoints.reshape(-1, 3).astype(np.float32).T
            features[_keys.POINT_X] = x
            features[_keys.POINT_Y] = y
            features[_keys.POINT_VISIBILITY] = np.ceil(visibility).astype(np.int64)
            features[_keys.POINT_COUNT] = (objects.keypoints[..., 2] > 0).sum(axis=1)
            features[_keys.POINT_TEXT] = np.array(self.point_names * len(objects), object)
        return features
