"""Whatever stops a writer, the old output survives and nothing partial passes for whole."""

import os
import signal
import stat
import subprocess
import sys

import numpy as np
import pytest

import bbox_codec as bc
from tests.yolo.files import make, pairs

# Past the size limit a write fails as on a full disk or, by default, kills the process at once.
RUNNER = """
import resource, signal, numpy as np, bbox_codec as bc
from bbox_codec.tfrecord import Writer
noise = np.random.default_rng(0).integers(0, 256, (40, 100, 3), np.uint8)
boxes = bc.Detections(noise.reshape(-1, 4), np.ones(3000), np.ones(3000))
signal.signal(signal.SIGXFSZ, signal.{})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
{}
"""
WRITERS = {
    "out.idx": "bc.idx.write('out.idx', noise)",
    "out.idx.gz": "bc.idx.write('out.idx.gz', noise)",
    "out.tfrecord": "with Writer('out.tfrecord') as w: [w.write(bytes(84)) for _ in range(9999)]",
    "out.tfrecord.gz": "with Writer('out.tfrecord.gz') as w: w.write_example({'a': noise})",
    "out.index": "bc.tfrecord.RecordFile('digits').write_index('out.index')",
    "out.csv": "bc.export.write(boxes, 'out.csv', 'csv')",
    "out.txt": "bc.yolo.write_labels('out.txt', np.ones((99, 5)))",
    "out.png": "bc.drawing.save('out.png', noise)",
    "out-00000-of-00002": "bc.convert('images', 'out', 'tfrecord', shards=2, force=True)",
    "out/images-idx3-ubyte": "bc.convert('digits', 'out', 'idx', force=True)",
    "out/images/a.png": "bc.convert('objects', 'out', 'yolo', force=True)",
}


def visible(root):
    return sorted(
        path for path in root.rglob("*") if "/." not in str(path.relative_to(root.parent))
    )


@pytest.mark.parametrize("output", WRITERS)
@pytest.mark.parametrize("killed", [False, True])
def test_the_old_output_survives(tmp_path, output, killed):
    bc.idx.write(tmp_path / "images", np.zeros((99, 4, 4), np.uint8))
    bc.idx.write(tmp_path / "labels", range(99))
    bc.convert(tmp_path / "images", tmp_path / "digits", "tfrecord")
    bc.convert(make(tmp_path / "set", pairs("a")), tmp_path / "objects", "tfrecord")
    before = visible(make(tmp_path, {output: "old"}))
    code = RUNNER.format("SIG_DFL" if killed else "SIG_IGN", WRITERS[output])
    done = subprocess.run(
        [sys.executable, "-B", "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert ((tmp_path / output).read_text(), visible(tmp_path)) == ("old", before)
    if killed:
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert "File too large: 'out" in done.stderr.splitlines()[-1]
        assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_swallowed_failure_still_fails_the_writer():
    with (
        pytest.raises(ValueError, match="failed"),
        bc.tfrecord.Writer("/dev/full") as writer,
        pytest.raises(OSError),
    ):
        writer.write(bytes(10**6))


def test_standard_output_is_added_to(tmp_path):
    with open(make(tmp_path, {"log": "old"}) / "log", "ab") as log:
        bc.yolo.write_labels(f"/dev/fd/{log.fileno()}", [[0, 1, 1, 1, 1]])
    assert (tmp_path / "log").read_text() == "old0 1.0 1.0 1.0 1.0\n"


def test_links_and_permissions_are_kept(tmp_path):
    (tmp_path / "a").touch(0o600)
    (tmp_path / "link").symlink_to("a")
    bc.idx.write(tmp_path / "link", [1])
    assert bc.idx.read(tmp_path / "a").tolist() == [1]
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o600
