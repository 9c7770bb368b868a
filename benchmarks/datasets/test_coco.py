"""Opening and converting a COCO file of 20,000 pictures and 150,000 polygons."""

import contextlib
import io
import shutil
import subprocess
import sys

import hotcoco
import numpy as np
import pytest
from pycocotools.coco import COCO
from ultralytics.data.converter import convert_coco

import bbox_codec as bc
from benchmarks.datasets.inputs import HEIGHT, WIDTH, coco_set
from benchmarks.parts import REST
from benchmarks.race import Race, race
from benchmarks.report import Result

PICTURES = 20_000
OPENERS = {
    "bbox_codec": "import bbox_codec as bc; opened = bc.read_dataset(sys.argv[1])",
    "pycocotools": "from pycocotools.coco import COCO; opened = COCO(sys.argv[1])",
    "hotcoco": "from hotcoco import COCO; opened = COCO(sys.argv[1])",
}
PRINT_PEAK = "print(next(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"


@pytest.fixture(scope="module")
def annotations(tmp_path_factory):
    return coco_set(tmp_path_factory.mktemp("coco"), PICTURES)


def quietly(job):
    def run(*arguments, **options):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            return job(*arguments, **options)

    return run


def as_arrays(opened):
    """Each picture's classes and boxes, one after another."""
    if isinstance(opened, bc.DatasetIndex):
        xyxy = opened.objects.xyxy * [WIDTH, HEIGHT, WIDTH, HEIGHT]
        return {"class_id": opened.objects.class_id, "xyxy": xyxy}
    entries = sorted(opened.dataset["annotations"], key=lambda entry: entry["image_id"])
    xyxy = np.array([entry["bbox"] for entry in entries])
    xyxy[:, 2:] += xyxy[:, :2]
    return {"class_id": np.array([entry["category_id"] - 1 for entry in entries]), "xyxy": xyxy}


@race(
    "Opening COCO, 20,000 pictures and 150,000 polygons, beside {peer}",
    peer=["pycocotools", "hotcoco"],
)
def test_opening(folder, peer):
    """We find every picture on disk too, and parse a polygon only when it is used."""
    paths = [str(coco_set(folder, PICTURES))]
    opener = quietly(COCO) if peer == "pycocotools" else hotcoco.COCO
    return Race(
        paths,
        bc.read_dataset,
        {peer: opener},
        parts={
            "reading JSON with msgspec": ".datasets.formats.coco.read.load",
            "finding each picture": ".datasets.formats.coco.read._add_pictures",
            "checking objects": REST,
        },
        read=as_arrays,
        tolerance={"xyxy": 1e-9},  # we hold fractions
    )


def test_memory(benchmark, annotations):
    def peak_megabytes(code):
        command = [sys.executable, "-c", f"import sys; {code}; {PRINT_PEAK}", annotations]
        return int(subprocess.check_output(command).split()[-1]) // 1024

    peaks = {name: peak_megabytes(code) for name, code in OPENERS.items()}
    benchmark.pedantic(peak_megabytes, [OPENERS["bbox_codec"]], rounds=3)
    note = "peak " + ", ".join(f"{name} {peak} MB" for name, peak in peaks.items())
    Result("The same in a new process", benchmark.stats.stats.median, note=note).record(benchmark)
    assert peaks["bbox_codec"] < peaks["pycocotools"]


@race("COCO to YOLO polygons, 20,000 pictures, which only we copy")
def test_converting(folder):
    source = coco_set(folder / "coco", PICTURES)
    out = folder / "out"

    def ours(path):
        shutil.rmtree(out, ignore_errors=True)  # only while checking: `between` has done it
        bc.convert(path, out, "yolo")
        return out

    def theirs(path):
        shutil.rmtree(out, ignore_errors=True)
        quietly(convert_coco)(path.parent, out, use_segments=True, cls91to80=False)
        return out

    def read(folder):
        texts = [path.read_text() for path in sorted(folder.glob("labels/*/*.txt"))]
        return {"values": np.array(" ".join(texts).split(), float)}

    def clear():
        shutil.rmtree(out, ignore_errors=True)

    return Race(
        [source],
        ours,
        {"Ultralytics": theirs},
        read=read,
        between=clear,
        tolerance={"values": 1e-6},
    )  # it writes six digits
