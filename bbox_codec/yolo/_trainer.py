"""The way in for Ultralytics, which is imported only when training starts."""

from typing import Any


def ultralytics_trainer(overrides: dict[str, Any], **options: Any) -> Any:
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
    if task not in TRAINERS:
        raise ValueError(f"expected a task among {', '.join(TRAINERS)}, found {task!r}")
    return TRAINERS[task](overrides=overrides, **options)
