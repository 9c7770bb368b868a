"""Runs the benchmarks. Without arguments, which go to pytest, it rewrites docs/benchmarks.md."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks import report

PYTEST = [sys.executable, "-m", "pytest", "-q", "--benchmark-quiet", "--benchmark-max-time=0.3"]
PAGE, MARK = Path("docs/benchmarks.md"), "<!-- `make bench` writes everything below. -->"

if sys.argv[1:]:
    sys.exit(subprocess.run([*PYTEST, "-o", "testpaths=benchmarks", *sys.argv[1:]]).returncode)

results = []
Path("build").mkdir(exist_ok=True)
for area in report.AREAS:  # a process for each, so that one area's libraries cannot slow another
    saved = Path(f"build/benchmarks-{area}.json")
    subprocess.run([*PYTEST, f"benchmarks/test_{area}.py", f"--benchmark-json={saved}"], check=True)
    results += report.results_in(json.loads(saved.read_text())["benchmarks"])
report.draw_chart(results, PAGE.with_suffix(".png"))
PAGE.write_text(
    f"{PAGE.read_text('utf-8').split(MARK)[0]}{MARK}\n\n{report.page(results)}", "utf-8"
)
