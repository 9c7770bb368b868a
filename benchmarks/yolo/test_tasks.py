"""Samples of each task as Ultralytics' trainer takes them, from our loader and from its own."""

import numpy as np
from torch.utils.data import DataLoader
from ultralytics.cfg import get_cfg
from ultralytics.data.dataset import YOLODataset

import bbox_codec as bc
from bbox_codec.yolo._trainer_data import TrainerData
from benchmarks.race import Race, race
from benchmarks.yolo.inputs import data_set

SAMPLES = 128
CHANCE = {"brightness": 12, "objects": 3}  # each loader draws its own random numbers
POSE = {"kpt_shape": [17, 3], "flip_idx": list(range(17))}


def row_for(task, class_id, cx, cy, w, h):
    angles = np.linspace(0, 2 * np.pi, {"segment": 24, "obb": 4, "pose": 17}[task], endpoint=False)
    points = np.column_stack([cx + w / 2 * np.cos(angles), cy + h / 2 * np.sin(angles)])
    values = points.ravel()
    if task == "obb":
        values = bc.geometry.obb_corners([[cx, cy, w, h, 0]]).ravel()
    if task == "pose":
        values = [cx, cy, w, h, *np.column_stack([points, np.full(17, 2)]).ravel()]
    return " ".join([str(int(class_id)), *(f"{value:.6f}" for value in values)])


def averages(items):
    rows = [(np.asarray(item["img"])[:, ::16, ::16].mean(), len(item["cls"])) for item in items]
    return dict(zip(["brightness", "objects"], np.mean(rows, axis=0)))


def config_of(task):
    return {"names": [f"class {i}" for i in range(80)]} | (POSE if task == "pose" else {})


def write_data_set(folder, task, count):
    """Returns its config's path."""
    data_set(folder, count)
    if task != "detect":
        for path in (folder / "labels").iterdir():
            path.write_text("\n".join(row_for(task, *row) for row in bc.yolo.read_labels(path)))
    lines = [f"{key}: {value}" for key, value in config_of(task).items()]
    (folder / "data.yaml").write_text("\n".join([*lines, "train: images", "val: images"]))
    return folder / "data.yaml"


def data_sets(folder, task):
    write_data_set(folder, task, SAMPLES)
    options = {"task": task, "cache": "ram"}
    ours = TrainerData(
        bc.yolo.Dataset(folder, "train", augment=bc.yolo.Augment(), seed=0, **options)
    )
    theirs = YOLODataset(str(folder / "images"), hyp=get_cfg(), data=config_of(task), **options)
    steps = theirs.transforms.transforms
    steps[:] = [step for step in steps if type(step).__name__ != "Albumentations"]  # we run none
    return ours, theirs


@race("Training sample, mosaic, {task}, RAM cache", task=["segment", "pose", "obb"])
def test_task(folder, task):
    ours, theirs = data_sets(folder, task)
    return Race(
        [range(SAMPLES)],
        lambda order: map(ours.__getitem__, order),
        {"Ultralytics": lambda order: map(theirs.__getitem__, order)},
        read=averages,
        tolerance=CHANCE,
        stream=True,
        per=SAMPLES,
    )


def batch_averages(batches):
    rows = [
        (batch["img"][..., ::16, ::16].numpy().mean(), len(batch["cls"]) / len(batch["img"]))
        for batch in batches
    ]
    return dict(zip(["brightness", "objects"], np.mean(rows, axis=0)))


@race(
    "Training sample, mosaic, {task}, through two DataLoader workers",
    task=["detect", "segment", "pose", "obb"],
)
def test_workers(folder, task):
    ours, theirs = (
        DataLoader(each, 16, num_workers=2, persistent_workers=True, collate_fn=each.collate_fn)
        for each in data_sets(folder, task)
    )
    return Race(
        [None],
        lambda _: iter(ours),
        {"Ultralytics": lambda _: iter(theirs)},
        read=batch_averages,
        tolerance=CHANCE,
        stream=True,
        per=SAMPLES,
    )
