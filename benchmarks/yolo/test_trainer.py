"""Not a race: Ultralytics' real trainer runs on our loader, for each task, and resumes."""

import shutil
import zlib

import pytest
from ultralytics import YOLO

import bbox_codec as bc
from benchmarks.yolo.test_tasks import write_data_set

MODELS = {"detect": "", "segment": "-seg", "pose": "-pose", "obb": "-obb"}


def batches_drawn(model: YOLO, **arguments) -> list[tuple[int, int]]:
    """The epoch and a checksum of each batch that the trainer takes."""
    drawn = []

    def watch(trainer):
        prepare = trainer.preprocess_batch

        def note_and_prepare(batch):
            drawn.append((trainer.epoch, zlib.crc32(batch["img"].numpy())))
            return prepare(batch)

        trainer.preprocess_batch = note_and_prepare

    def keep_first_checkpoint(trainer):
        if trainer.epoch == 0:
            shutil.copy(trainer.last, trainer.last.with_name("first.pt"))

    model.add_callback("on_train_start", watch)
    model.add_callback("on_model_save", keep_first_checkpoint)
    model.train(trainer=bc.yolo.ultralytics_trainer, **arguments)
    return drawn


@pytest.mark.parametrize("family", ["yolo11n", "yolo26n"])
@pytest.mark.parametrize("task", list(MODELS))
def test_training_and_resuming(tmp_path, task, family):
    config = write_data_set(tmp_path / "data", task, 12)
    small = {"imgsz": 64, "batch": 4, "epochs": 3, "close_mosaic": 1, "amp": False, "plots": False}
    model = YOLO(f"{family}{MODELS[task]}.yaml")
    whole = batches_drawn(model, data=config, project=tmp_path, name="run", **small)
    resumed = batches_drawn(YOLO(tmp_path / "run/weights/first.pt"), resume=True)
    assert len(set(whole)) == 9
    assert resumed == whole[3:]
