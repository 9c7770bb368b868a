"""Scores detections against a data set of any format. See docs/guides/check-accuracy.md."""

from ._evaluate import evaluate
from ._results import ClassScores, Evaluation, Scores

__all__ = ["ClassScores", "Evaluation", "Scores", "evaluate"]
