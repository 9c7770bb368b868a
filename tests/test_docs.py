"""Runs every example in the README and the docs, in a folder with the files that they name."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode.test_archive import CONFIG, tar
from tests.frames import models, videos
from tests.yolo.files import make, pairs, picture

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# What a page's prose leaves to the reader.
PREAMBLES = {
    "heads.md": """
import numpy as np, onnx
pixels, head = np.zeros((1, 3, 640, 640), np.float32), np.load("heads.npz")["arr_0"]
node = onnx.helper.make_node("Constant", [], ["head"], value=onnx.numpy_helper.from_array(head))
ports = ([onnx.helper.make_tensor_value_info(name, 1, None)] for name in ("images", "head"))
graph, versions = onnx.helper.make_graph([node], "g", *ports), [onnx.helper.make_opsetid("", 17)]
onnx.save(onnx.helper.make_model(graph, ir_version=8, opset_imports=versions), "yolov8n.onnx")
""",
}
TOO_LARGE = r"(?m)^(from|import) (ultralytics|torchvision)"  # to install for the tests
OPTIONAL = (
    "dask",
    "fsspec",
    "onnx",
    "onnxruntime",
    "pandas",
    "pyarrow",
    "supervision",
    "torch",
    "trackers",
)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    bc.idx.write(tmp_path / "train-images-idx3-ubyte.gz", np.ones((300, 28, 28), np.uint8))
    bc.idx.write(tmp_path / "train-labels-idx1-ubyte.gz", np.arange(300) % 10)
    bc.convert(tmp_path / "train-images-idx3-ubyte.gz", tmp_path / "mnist.tfrecord", "tfrecord")
    make(
        tmp_path / "pets",
        pairs("train/{}/a", "val/{}/b") | {"data.yaml": "train: train\nval: val\nnames: [cat]"},
    )
    head = np.zeros((1, 84, 8400), np.float32)
    head[0, :5, 0] = 300, 300, 50, 50, 0.9
    np.savez(tmp_path / "heads.npz", head)
    heads = {"output0": head[:, :7]}
    models.write_onnx(tmp_path / "yolo11n.onnx", shape=(1, 3, 640, 640), heads=heads)
    videos.write(tmp_path / "street.mp4", videos.reds(3))
    archive = tar({"0_boxdecoder.json": CONFIG | {"model_width": 640, "model_height": 640}})
    recording = (ROOT / "examples/street.bbox").read_bytes() * 100
    return make(
        tmp_path,
        {
            "model.tar.gz": gzip.compress(archive),
            "camera.bbox": recording,
            "street.jpg": picture(".jpg", (1280, 720)),
        },
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples(page, folder):
    runnable = [block for block in blocks(page, "python") if not re.search(TOO_LARGE, block)]
    code = PREAMBLES.get(page.name, "") + "\n".join(runnable)
    for module in OPTIONAL:
        if module in code:
            pytest.importorskip(module)
    (folder / "example.py").write_text(code, encoding="utf-8")
    subprocess.run([sys.executable, "example.py"], check=True, cwd=folder)


@pytest.mark.parametrize(
    "page",
    [
        ROOT / "README.md",
        ROOT / "docs/cli.md",
        ROOT / "docs/guides/convert-a-data-set.md",
        ROOT / "docs/guides/read-payloads.md",
        ROOT / "docs/guides/run-a-model.md",
    ],
    ids=lambda page: page.name,
)
def test_commands(page, folder):
    lines = [
        line for block in blocks(page, "sh") for line in block.splitlines() if "bbox-codec " in line
    ]
    assert lines
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(
        ["sh", "-ec", "\n".join(lines)], check=True, cwd=folder, env=os.environ | {"PATH": path}
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
