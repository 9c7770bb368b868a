"""Ultralytics' trainers with our training data. Their multi-GPU launcher imports them from here."""

import pathlib
import warnings
from importlib import import_module
from typing import Any

import yaml

from .._io import replacing
from ._augment import LIMITS, Augment
from ._dataset import Dataset
from ._trainer_data import TrainerData
from ._trainer_loader import TrainerLoader

_yolo: Any = import_module("ultralytics.models.yolo")

# Arguments that we have no counterpart of, each with the value at which it does nothing.
_UNSUPPORTED = {
    "augmentations": None,
    "bgr": 0,
    "classes": None,
    "copy_paste": 0,
    "cutmix": 0,
    "fraction": 1,
    "rect": False,
    "single_cls": False,
}
_MOST_PROBLEMS_SHOWN = 5


class _WithOurData:
    args: Any
    data: dict[str, Any]
    save_dir: pathlib.Path

    def build_dataset(self, img_path: Any, mode: str = "train", batch: int | None = None) -> Any:
        if mode != "train":
            return super().build_dataset(img_path, mode, batch)  # type: ignore[misc]
        _refuse_unsupported(self.args, self.data)
        dataset = Dataset(
            self._write_config(img_path),
            "train",
            task=self.args.task,
            image_size=self.args.imgsz,
            augment=_augment_of(self.args, self.data),
            cache="ram" if self.args.cache is True else self.args.cache or None,
            seed=self.args.seed,
            on_error="skip",  # as the trainer's own loader does
        )
        if dataset.problems:
            shown = "\n".join(map(str, dataset.problems[:_MOST_PROBLEMS_SHOWN]))
            message = f"{len(dataset.problems)} problems in the training set, first:\n{shown}"
            warnings.warn(message, stacklevel=2)
        return TrainerData(dataset, self.args.mask_ratio, self.args.overlap_mask)

    def get_dataloader(
        self, dataset_path: Any, batch_size: int = 16, rank: int = 0, mode: str = "train"
    ) -> Any:
        theirs = super().get_dataloader(dataset_path, batch_size, rank, mode)  # type: ignore[misc]
        if mode != "train":
            return theirs
        return TrainerLoader(theirs, self.args.seed, lambda: getattr(self, "epoch", 0))

    def _write_config(self, pictures: Any) -> pathlib.Path:
        """The user's config may be relative to Ultralytics' settings. This one is as resolved."""
        config = {"task": self.args.task, "train": pictures, "names": dict(self.data["names"])}
        config |= {key: self.data[key] for key in ("kpt_shape", "flip_idx") if self.data.get(key)}
        path = self.save_dir / "train_data.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(yaml.safe_dump(config).encode())
        return path


def _refuse_unsupported(args: Any, data: dict[str, Any]) -> None:
    for name, neutral in _UNSUPPORTED.items():
        value = getattr(args, name, neutral)
        if value != neutral:
            raise ValueError(
                f"bbox_codec's loader does not offer {name}={value!r}: "
                "leave that out, or train without trainer="
            )
    if data.get("channels", 3) != 3:
        raise ValueError(f"bbox_codec's loader gives 3 channels, not {data['channels']}")


def _augment_of(args: Any, data: dict[str, Any]) -> Augment:
    augment = Augment(**{name: getattr(args, name) for name in LIMITS})
    if args.task == "pose" and not data.get("flip_idx") and (augment.fliplr or augment.flipud):
        warnings.warn("the config has no flip_idx, so samples are not flipped", stacklevel=2)
        augment.fliplr = augment.flipud = 0
    return augment


class DetectionTrainer(_WithOurData, _yolo.detect.DetectionTrainer):  # type: ignore[misc]
    pass


class SegmentationTrainer(_WithOurData, _yolo.segment.SegmentationTrainer):  # type: ignore[misc]
    pass


class PoseTrainer(_WithOurData, _yolo.pose.PoseTrainer):  # type: ignore[misc]
    pass


class OBBTrainer(_WithOurData, _yolo.obb.OBBTrainer):  # type: ignore[misc]
    pass


TRAINERS = {
    "detect": DetectionTrainer,
    "segment": SegmentationTrainer,
    "pose": PoseTrainer,
    "obb": OBBTrainer,
}
