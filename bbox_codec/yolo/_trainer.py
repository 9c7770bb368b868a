"""The way in for Ultralytics, which is imported only when training starts."""

from collections.abc import Mapping


def ultralytics_trainer(overrides: Mapping[str, object], **options: object) -> object:
    """Makes Ultralytics train on our samples: `model.train(trainer=bc.yolo.ultralytics_trainer)`.

    Validation keeps Ultralytics' own loader, so that scores stay comparable.

    Args:
        overrides: the training arguments, among them `task`.
        **options: for the trainer's constructor.

    Returns:
        A trainer for the task.

    Raises:
        ValueError: for a task other than detect, segment, pose and obb.
    """
    from ._ultralytics import TRAINERS

    task = overrides.get("task")
    if not isinstance(task, str) or task not in TRAINERS:
        raise ValueError(f"expected a task among {', '.join(TRAINERS)}, found {task!r}")
    return TRAINERS[task](overrides=overrides, **options)
