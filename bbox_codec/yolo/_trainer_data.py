"""Samples and batches as Ultralytics' trainers take them. Ultralytics is not imported here."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import annotations, geometry
from ..annotations import Annotations
from ..geometry import Floats, Size
from ._dataset import Dataset

Item = dict[str, Any]

_FOR_EACH_OBJECT = ("cls", "bboxes", "keypoints", "object_masks")


class TrainerData:
    """A `Dataset` with a task, behind the attributes that those trainers use."""

    rect = False

    def __init__(self, dataset: Dataset, mask_ratio: int = 4, overlap_mask: bool = True) -> None:
        self.dataset = dataset
        self.im_files = [str(path) for path in dataset.image_paths]
        self._mask_ratio = mask_ratio
        self._overlap_mask = overlap_mask

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: int) -> Item:
        image, objects = self.dataset[index]
        item: Item = {"img": image, "im_file": self.im_files[index]}
        if self.dataset.task == "segment":
            objects, masks = self._with_masks(objects)
            item |= masks
        if objects.keypoints is not None:
            item["keypoints"] = objects.keypoints / np.array([*objects.size, 1], np.float32)
        item["cls"] = objects.class_id.astype(np.float32)[:, None]
        rotated = objects.obb
        item["bboxes"] = _upright(objects) if rotated is None else _rotated(rotated, objects.size)
        return item

    @cached_property
    def labels(self) -> list[Item]:
        """For the trainer's class counts and plots."""
        every = map(self.dataset.labels, range(len(self)))
        return [{"cls": rows[:, :1], "bboxes": rows[:, 1:]} for rows in every]

    def close_mosaic(self, hyp: object = None) -> None:
        self.dataset.close_mosaic()

    @staticmethod
    def collate_fn(items: Sequence[Item]) -> Item:
        import torch

        from ._shared_memory import stack

        batch: Item = {}
        for key in items[0]:
            values = [item[key] for item in items]
            if key == "im_file":
                batch[key] = values
            elif key in _FOR_EACH_OBJECT:
                batch[key.removeprefix("object_")] = torch.from_numpy(np.concatenate(values))
            else:
                widest = np.result_type(*{value.dtype for value in values})
                tensors = [torch.from_numpy(value.astype(widest, copy=False)) for value in values]
                batch[key] = stack(tensors)
        counts = [len(item["cls"]) for item in items]
        owners = np.arange(len(items), dtype=np.float32).repeat(counts)
        batch["batch_idx"] = torch.from_numpy(owners)
        return batch

    def _with_masks(self, objects: Annotations) -> tuple[Annotations, Item]:
        """The objects by falling area, so that a small one stays on top of a large one."""
        width, height = objects.size
        size = width // self._mask_ratio, height // self._mask_ratio
        areas = annotations.outlines_or_boxes(objects).areas()
        objects = objects[np.argsort(-areas, kind="stable")]
        outlines = annotations.outlines_or_boxes(annotations.resized(objects, size))
        numbers = outlines.number_map(size)
        class_by_number = np.concatenate([[0], objects.class_id]).astype(np.float32)
        masks: Item = {"sem_masks": class_by_number.take(numbers)}
        if self._overlap_mask:
            masks["masks"] = numbers
        else:
            masks["object_masks"] = outlines.masks(size).view(np.uint8)
        return objects, masks


def _upright(objects: Annotations) -> NDArray[Any]:
    boxes = geometry.convert(objects.xyxy, "xyxy", "cxcywh")
    return np.asarray(boxes / (objects.size * 2), np.float32)


def _rotated(obb: Floats, size: Size) -> NDArray[Any]:
    """In fractions, with w the longer side and an angle from -π/4 to 3π/4."""
    cx, cy, w, h, angle = obb.T
    along_longer = np.where(w >= h, angle, angle + np.pi / 2)
    angle = (along_longer + np.pi / 4) % np.pi - np.pi / 4
    boxes = np.column_stack([cx, cy, np.maximum(w, h), np.minimum(w, h), angle])
    return np.asarray(boxes / ([*size, *size, 1]), np.float32)
