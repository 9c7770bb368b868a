"""Runs the benchmarks.

python -m benchmarks                   every area, and rewrites docs/benchmarks.md
python -m benchmarks heads nms         those areas, and rewrites only their results
python -m benchmarks heads -k yolox    options go to pytest; the results are only printed
"""

import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import page
from benchmarks.jobs import AREAS
from benchmarks.processes import ROOT
from benchmarks.report import Result

PYTEST = [sys.executable, "-m", "pytest", "-q", "--benchmark-quiet"]
NOTHING_SELECTED = 5  # pytest's exit status


def passes(*arguments: str) -> bool:
    """A process for each area, so that one area's libraries cannot slow another."""
    status = subprocess.run([*PYTEST, *arguments], cwd=ROOT).returncode
    return status in (0, NOTHING_SELECTED)


def publish(area: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "results.json")
        if not passes(f"benchmarks/{area}", f"--benchmark-json={saved}"):
            return False
        runs = json.loads(saved.read_text())["benchmarks"]
    page.update(area, [Result(**run["extra_info"]) for run in runs])
    return True


def main(arguments: list[str]) -> None:
    named = list(itertools.takewhile(lambda word: not word.startswith("-"), arguments))
    options = arguments[len(named) :]
    if unknown := [name for name in named if name not in AREAS]:
        sys.exit(f"expected areas among {', '.join(AREAS)}; found {', '.join(unknown)}")
    if not passes("benchmarks/test_race.py"):
        sys.exit("the benchmarks' own checks are broken")

    areas = named or list(AREAS)
    if options:
        failed = [area for area in areas if not passes(f"benchmarks/{area}", *options)]
    else:
        failed = [area for area in areas if not publish(area)]
    if failed:
        sys.exit(f"failed, and left as they were on the page: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
