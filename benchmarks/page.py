"""Keeps each case's result in docs/benchmarks.json, and writes the page and chart from that."""

import json
import os
import platform
import re
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from benchmarks.jobs import AREAS, Area
from benchmarks.report import Result, summary

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
DATA = PAGE.with_suffix(".json")
MARK = "<!-- `make bench` writes everything below. -->"
CHART = "![Each case's speed-up over its fastest peer, by area](benchmarks.png)"


def update(area: str, results: list[Result]) -> None:
    """Replaces one area's results, and leaves the others as they are."""
    stored = json.loads(DATA.read_text("utf-8")) if DATA.exists() else {}
    cases = [asdict(result.rounded()) for result in results]
    stored[area] = {"machine": _machine(AREAS[area]), "cases": cases}
    in_order = {name: stored[name] for name in AREAS if name in stored}
    DATA.write_text(json.dumps(in_order, indent=1, ensure_ascii=False) + "\n", "utf-8")
    write_page()


def write_page() -> None:
    stored = json.loads(DATA.read_text("utf-8"))
    results = {name: [Result(**case) for case in area["cases"]] for name, area in stored.items()}
    introduction, _ = PAGE.read_text("utf-8").split(MARK)
    parts = [introduction + MARK, CHART]
    for name, cases in results.items():
        area = AREAS[name]
        by_job: dict[str, list[Result]] = {}
        for case in cases:
            by_job.setdefault(area.job_of(case.title), []).append(case)
        parts += f"## {area.heading}", summary(by_job)
    machines = dict.fromkeys(area["machine"].partition(";")[0] for area in stored.values())
    parts.append(f"Measured on {' and '.join(machines)}.")
    PAGE.write_text("\n\n".join(parts) + "\n", "utf-8")
    _draw_chart(results)


def _machine(area: Area) -> str:
    """Each area has this, since areas can come from different runs."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else "Unknown processor"
    versions = ", ".join(f"{name} {version(name)}" for name in ["numpy", *area.packages.split()])
    return (
        f"{processor}, {os.cpu_count()} cores, {platform.machine()} {platform.system()}, "
        f"Python {platform.python_version()}; {versions}"
    )


def _draw_chart(results: dict[str, list[Result]]) -> None:
    """A dot for each case."""
    from matplotlib.figure import Figure

    ratios = {
        AREAS[name].heading: found
        for name, cases in results.items()
        if (found := [case.speed_up for case in cases if case.peers])
    }
    figure = Figure((8, 0.4 * len(ratios) + 0.8), layout="constrained")
    axes = figure.subplots()
    for row, values in enumerate(ratios.values()):
        heights = [row + (i % 5 - 2) / 10 for i in range(len(values))]  # so equal dots all show
        colours = ["tab:blue" if value >= 1 else "tab:orange" for value in values]
        axes.scatter(values, heights, s=18, c=colours, alpha=0.8)
    ticks = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20]
    axes.set(xscale="log", xlabel="Speed-up over the fastest peer")
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.invert_yaxis()
    axes.axvline(1, color="grey", linewidth=1)
    figure.savefig(PAGE.with_suffix(".png"), dpi=100)
