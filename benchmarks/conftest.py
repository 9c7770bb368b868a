"""The conditions that every contender runs under."""

import os
from typing import Any

# Set before any library starts its pool: every contender gets one thread.
for library in "OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON":
    os.environ[f"{library}_NUM_THREADS"] = "1"
os.environ |= {"OPENCV_FOR_THREADS_NUM": "1", "POLARS_MAX_THREADS": "1"}
os.environ |= {"TF_CPP_MIN_LOG_LEVEL": "3", "YOLO_VERBOSE": "false", "YOLO_OFFLINE": "true"}
os.environ |= {"NO_ALBUMENTATIONS_UPDATE": "1", "TQDM_DISABLE": "1"}
os.environ.pop("PYTHONUNBUFFERED", None)  # it would slow the peers' scripts


def pytest_sessionstart() -> None:
    from benchmarks import heap

    heap.settle()


def pytest_terminal_summary(terminalreporter: Any, config: Any) -> None:
    from benchmarks.report import Result, table

    runs = config._benchmarksession.benchmarks
    if results := [Result(**run.extra_info) for run in runs if run.extra_info]:
        terminalreporter.write_line(table(results))
