"""Turns pytest-benchmark's results into tables, a chart, and the benchmarks page."""

import os
import platform
import re
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from benchmarks.race import OURS


@dataclass
class Result:
    title: str
    area: str
    ours: float = 0.0
    peers: dict[str, float] = field(default_factory=dict)
    floor: tuple[str, float] | None = None
    note: str | None = None

    @property
    def ratio(self) -> float | None:
        return min(self.peers.values()) / self.ours if self.peers else None


def results_in(runs) -> list[Result]:
    results: dict[str, Result] = {}
    for run in runs:
        area = Path(run["fullname"].split("::")[0]).stem.removeprefix("test_")
        result = results.setdefault(run["group"], Result(run["group"], area))
        info = run["extra_info"]
        seconds = run["stats"]["median"] / info["per"]
        if info["contender"] == OURS:
            result.ours, result.note = info.get("seconds", seconds), info.get("note")
        elif info["floor"]:
            result.floor = info["contender"], seconds
        else:
            result.peers[info["contender"]] = seconds
    return [result for result in results.values() if result.ours]


def duration(seconds: float) -> str:
    unit, scale = next((u for u in (("s", 1), ("ms", 1e-3)) if seconds >= u[1]), ("µs", 1e-6))
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def table(results: list[Result]) -> str:
    rows = ["| Job | Ours | Peers, fastest first | Speed-up | Floor |", "|---|--:|---|--:|---|"]
    for result in results:
        peers = sorted(result.peers.items(), key=lambda peer: peer[1])
        floor = ""
        if result.floor:
            floor = f"{result.ours / result.floor[1]:.1f}x {result.floor[0]}"
        cells = (
            result.title,
            duration(result.ours) + (f", {result.note}" if result.note else ""),
            ", ".join(f"{name} {duration(seconds)}" for name, seconds in peers),
            f"**{result.ratio:.1f}x**" if result.ratio else "",
            floor,
        )
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


AREAS = {
    "payloads": "Payloads",
    "heads": "Raw heads",
    "records": "IDX and TFRecord",
    "yolo": "YOLO data sets",
    "cli": "Command line",
    "limits": "Limits and growth",
}
PACKAGES = (
    "numpy cffi isal opencv-python-headless torch torchvision ultralytics lsnms powerboxes "
    "tensorflow-cpu tfrecord idx2numpy"
)


def machine() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES.split())
    return (
        f"{cpu[1] if cpu else 'Unknown processor'}, {os.cpu_count()} cores, {platform.machine()} "
        f"{platform.system()}; Python {platform.python_version()}; {versions}."
    )


def page(results: list[Result]) -> str:
    """The generated part of docs/benchmarks.md."""
    close = [result for result in results if result.ratio and round(result.ratio, 1) < 2]
    sections = {"Under 2x": close} | {
        title: [r for r in results if r.area == area] for area, title in AREAS.items()
    }
    tables = (f"## {title}\n\n{table(rows)}" for title, rows in sections.items() if rows)
    return (
        "\n\n".join([machine(), "![Speed-up over the fastest peer](benchmarks.png)", *tables])
        + "\n"
    )


def draw_chart(results: list[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    races = [result for result in results if result.ratio]
    ratios, areas = [result.ratio for result in races], list(AREAS)
    figure = Figure((9, 0.17 * len(races) + 0.8), layout="constrained")
    axes = figure.subplots()
    colours = [f"C{areas.index(result.area)}" for result in races]
    bars = axes.barh(range(len(races)), [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.1f}" for ratio in ratios], fontsize=7, padding=2)
    axes.set_yticks(
        range(len(races)), [result.title.replace("`", "") for result in races], fontsize=7
    )
    axes.set(
        xscale="log", xlim=(0.2, 80), ylim=(len(races), -1), xlabel="Speed-up over the fastest peer"
    )
    axes.set_xticks(ticks := [0.5, 1, 2, 5, 10, 20, 50], [f"{tick}x" for tick in ticks])
    axes.axvline(2, color="grey", linestyle=":")
    figure.savefig(path, dpi=100)
