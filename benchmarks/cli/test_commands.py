"""Whole commands, each in a new process, against scripts that do that one job."""

import compileall
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import bbox_codec as bc
from benchmarks.checks import fields_of
from benchmarks.frames.models import write_model
from benchmarks.heads.inputs import yolov8_exported
from benchmarks.payloads.inputs import FRAME_BYTES, frames_of, mixed_frames, payload_of
from benchmarks.processes import COMMAND, ROOT, measure_memory, output_of
from benchmarks.race import Race, race
from benchmarks.tables import columns_in
from benchmarks.yolo.inputs import data_set

SIZE = "--size", "1280x720"
IMPORT_NUMPY = "`import numpy`", lambda _: output_of(sys.executable, "-c", "import numpy")


@pytest.fixture(autouse=True, scope="module")
def compiled():
    """As pip does when it installs, and for the scripts too."""
    for folder in bc.__path__[0], ROOT / "benchmarks":
        compileall.compile_dir(folder, quiet=1)


def script(module: str, *arguments) -> bytes:
    return output_of(sys.executable, "-m", f"benchmarks.{module}", *arguments)


def files(folder: Path, write, suffix: str = "") -> list[Path]:
    """A new process has nothing warm but the page cache, so two inputs are enough."""
    paths = [folder / f"{seed}{suffix}" for seed in range(2)]
    for seed, path in enumerate(paths):
        write(path, np.random.default_rng(seed))
    return paths


def write_idx_set(folder: Path, rng) -> None:
    folder.mkdir()
    bc.idx.write(folder / "images", rng.integers(0, 256, (60_000, 28, 28), np.uint8))
    bc.idx.write(folder / "labels", rng.integers(0, 10, 60_000, np.uint8))


@race("`decode`, one frame")
def test_one_frame(folder):
    return Race(
        files(folder, lambda path, rng: path.write_bytes(payload_of(rng, 10, 40))),
        lambda path: output_of(COMMAND, "decode", path, *SIZE, "--format", "csv"),
        {"struct script": lambda path: script("cli.decode_script", path)},
        floor=IMPORT_NUMPY,
        read=columns_in,
    )


@race("`decode`, a million boxes to {format}", format=["jsonl", "csv"])
def test_million_boxes(folder, format):
    options = *SIZE, "--frame-size", str(FRAME_BYTES), "--format", format
    return Race(
        files(folder, lambda path, rng: mixed_frames(rng, 20_000).tofile(path)),
        lambda path: output_of(COMMAND, "decode", path, *options),
        {"Polars script": lambda path: script("payloads.text", path, str(FRAME_BYTES), format)},
        floor=IMPORT_NUMPY,
        read=columns_in,
    )


@race("`postprocess`, `yolov8`")
def test_postprocess(folder):
    options = *SIZE, "--type", "yolov8", "--format", "csv"
    return Race(
        files(folder, lambda path, rng: np.save(path, yolov8_exported(rng)[0]), ".npy"),
        lambda path: output_of(COMMAND, "postprocess", path, *options),
        {"NumPy script": lambda path: script("cli.postprocess_script", path)},
        floor=IMPORT_NUMPY,
        read=columns_in,
    )


@race("`convert`, 60,000 images to TFRecord")
def test_convert_images(folder):
    out = folder / "out.tfrecord"

    def take_file(_):
        content = out.read_bytes()
        out.unlink()
        return fields_of(content)

    def with_numpy(source):
        script("records.by_hand", source / "images", source / "labels", out)

    return Race(
        files(folder, write_idx_set),
        lambda source: output_of(COMMAND, "convert", source / "images", out, "--to", "tfrecord"),
        {"NumPy script": with_numpy},
        floor=IMPORT_NUMPY,
        read=take_file,
        between=lambda: out.unlink(missing_ok=True),
    )


# No script gives the same output as these, so they are timed beside Python's start with NumPy.
WITHOUT_PEERS = {
    "`--help`": "--help",
    "`draw`": "draw frame set/images/000001.jpg -o out/a.png",
    "`show`, 12 pictures": "show set -o out/a.png",
    "`inspect`, 1,000 pictures": "inspect set",
    "`inspect`, 60,000 records": "inspect records",
    "`convert`, 1,000 pictures to TFRecord": "convert set out/a --to tfrecord",
    "`evaluate`, 1,000 pictures, with a model that takes no time": "evaluate model.onnx set",
}


@race("{job}", job=list(WITHOUT_PEERS))
def test_other_commands(folder, job):
    (folder / "frame").write_bytes(payload_of(np.random.default_rng(0), 10, 10))
    data_set(folder / "set", 1000)
    write_model(folder / "model.onnx", "detect")
    write_idx_set(folder / "idx", np.random.default_rng(0))
    bc.convert(folder / "idx/images", folder / "records", "tfrecord")

    def empty_the_output():
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "out").mkdir()

    return Race(
        [WITHOUT_PEERS[job].split()],
        lambda arguments: output_of(COMMAND, *arguments, cwd=folder),
        floor=IMPORT_NUMPY,
        between=empty_the_output,
    )


def test_text_memory(benchmark, tmp_path):
    path = tmp_path / "camera.bbox"
    path.write_bytes(frames_of(np.random.default_rng(0), [100] * 1000).tobytes() * 100)
    code = f"bc.export.write(bc.read_recording('{path}', frame_size={FRAME_BYTES}), '/dev/null')"
    measure_memory(benchmark, "Ten million boxes to jsonl, in a new process", code, 100)
    path.unlink()
