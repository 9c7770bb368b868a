import hashlib
import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

import bbox_codec as bc
from bbox_codec.idx import _sets

NAMES = "t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that a loopback server offers as the second of MNIST's two mirrors."""
    folder = tmp_path / "served"
    folder.mkdir()
    bc.idx.write(folder / NAMES[0], np.ones((2, 28, 28), np.uint8))
    bc.idx.write(folder / NAMES[1], [3, 4])
    md5 = [hashlib.md5((folder / name).read_bytes()).hexdigest() for name in NAMES]
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setitem(_sets._SETS, "mnist", _sets._Set((url + "gone/", url), ("", "", *md5)))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_downloads_once_into_the_cache(served, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert bc.idx.load("mnist", "test")[1].tolist() == [3, 4]
    assert sorted(os.listdir(tmp_path / "bbox_codec/mnist")) == list(NAMES)
    (served / NAMES[0]).unlink()
    assert bc.idx.load("mnist", "test")[0].shape == (2, 28, 28)


def test_a_bad_download_is_not_kept(served, tmp_path):
    (served / NAMES[0]).write_text("<html>")
    with pytest.raises(bc.FormatError, match="MD5"):
        bc.idx.load("mnist", "test", tmp_path / "root", mirror=_sets._SETS["mnist"].mirrors[1])
    assert not (tmp_path / "root").exists()
    with pytest.raises(OSError, match="train-images-idx3-ubyte.gz is not in"):
        bc.idx.load("mnist", "train", tmp_path / "root")


def test_counts_must_agree(served):
    bc.idx.write(served / NAMES[1], [3, 4, 5])
    with pytest.raises(bc.FormatError, match="one image for each label"):
        bc.idx.load("mnist", "test", served)
    with pytest.raises(ValueError, match="kmnist"):
        bc.idx.load("cifar", "test", served)
