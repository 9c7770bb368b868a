"""Writes docs/benchmarks.md one area at a time, and draws its chart."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from benchmarks.report import Result, table

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
MARK = "<!-- `make bench` writes everything below. -->"
CHART = "![Each job's speed-up over its fastest peer, by area](benchmarks.png)"


class Area(NamedTuple):
    heading: str
    packages: str  # those whose versions matter to its figures, beside NumPy


# Each key is a folder of benchmarks/.
AREAS = {
    "payloads": Area("Payloads", "cffi opencv-python-headless polars"),
    "heads": Area("Raw heads", "powerboxes lsnms torch ultralytics"),
    "nms": Area("NMS", "powerboxes lsnms torchvision opencv-python-headless"),
    "drawing": Area("Drawing", "supervision opencv-python-headless pillow"),
    "frames": Area("Frames and models", "opencv-python-headless onnxruntime av ultralytics"),
    "records": Area("IDX and TFRecord", "isal deflate crc32c protobuf tensorflow-cpu"),
    "datasets": Area("Data sets", "msgspec pycocotools hotcoco ultralytics"),
    "yolo": Area("YOLO data sets", "opencv-python-headless ultralytics"),
    "cli": Area("Command line", "polars powerboxes crc32c"),
    "limits": Area("Limits and growth", ""),
}


def update(area: str, results: list[Result]) -> None:
    """Replaces one area's section, and leaves the others as they are."""
    introduction, generated = PAGE.read_text("utf-8").split(MARK)
    sections = dict(re.findall(r"(?ms)^## (.*?)\n\n(.*?)\n*(?=^## |\Z)", generated))
    sections[AREAS[area].heading] = f"{table(results)}\n\n{_machine(AREAS[area])}"

    headings = [known.heading for known in AREAS.values() if known.heading in sections]
    ordered = {heading: sections[heading] for heading in headings}
    parts = [f"## {heading}\n\n{text}" for heading, text in ordered.items()]
    PAGE.write_text("\n\n".join([introduction + MARK, CHART, *parts]) + "\n", "utf-8")
    _draw_chart(ordered)


def _machine(area: Area) -> str:
    """Each section has this line, since sections can come from different runs."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else "Unknown processor"
    versions = ", ".join(f"{name} {version(name)}" for name in ["numpy", *area.packages.split()])
    return (
        f"{processor}, {os.cpu_count()} cores, {platform.machine()} {platform.system()}; "
        f"Python {platform.python_version()}, {versions}."
    )


def _draw_chart(sections: dict[str, str]) -> None:
    """A dot for each job. It reads the page's own tables, so the two cannot disagree."""
    from matplotlib.figure import Figure

    ratios = {
        heading: [float(ratio) for ratio in found]
        for heading, text in sections.items()
        if (found := re.findall(r"\*\*([\d.]+)x\*\*", text))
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
