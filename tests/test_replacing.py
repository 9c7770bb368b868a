"""Many files take the place of old ones together, and only files that may be replaced."""

import os
import signal
import stat
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import bbox_codec as bc
from tests.wire.oracle import ROWS, payload
from tests.yolo.files import make, pairs

pytestmark = pytest.mark.usefixtures("here")
SHARDS = 3
RENAMES = 2 * SHARDS  # each old shard leaves, and each new one arrives


def convert(label, destination="out", shards=SHARDS):
    bc.idx.write("images", np.zeros((6, 2, 2), np.uint8))
    bc.idx.write("labels", [label] * 6)
    bc.convert("images", destination, "tfrecord", shards=shards, force=True)


def labels_in(source):
    return [example["label"].item() for example in bc.tfrecord.read_examples(source)]


def hidden_files():
    return list(Path().rglob(".bbox-codec-*"))


def at_rename(monkeypatch, number, action):
    """Calls `action` with the real rename, in place of that rename of a shard."""
    real, calls = os.replace, []

    def replace(source, target):
        is_shard = "out-0" in source + target
        calls.extend([target] * is_shard)
        if is_shard and len(calls) == number:
            action(lambda: real(source, target))
        else:
            real(source, target)

    monkeypatch.setattr(os, "replace", replace)


@pytest.mark.parametrize("number", range(1, RENAMES + 1))
@pytest.mark.parametrize("takes_effect", [False, True])
def test_a_failed_rename_puts_every_old_shard_back(monkeypatch, number, takes_effect):
    def fail(rename):
        if takes_effect:
            rename()
        raise PermissionError(1, "not permitted")

    convert(1)
    at_rename(monkeypatch, number, fail)
    with pytest.raises(PermissionError):
        convert(2)
    assert (labels_in("out-*"), hidden_files()) == ([1] * 6, [])


SIGNALLED = """
import os, pytest
from tests.test_replacing import at_rename, convert
at_rename(pytest.MonkeyPatch(), {}, lambda rename: (os.kill(os.getpid(), {}), rename()))
convert(2)
"""


def convert_and_signal(rename, number):
    code = SIGNALLED.format(rename, int(number))
    root = str(Path(__file__).parents[1])
    environment = os.environ | {"PYTHONPATH": root}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert done.returncode == -number


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_waits_until_every_shard_is_in_place(number):
    convert(1)
    convert_and_signal(SHARDS + 1, number)
    assert (labels_in("out-*"), hidden_files()) == ([2] * 6, [])


@pytest.mark.parametrize("rename", [2, SHARDS + 2])
def test_a_kill_leaves_a_gap_and_never_a_mixture(rename):
    convert(1)
    convert_and_signal(rename, signal.SIGKILL)
    with pytest.raises(FileNotFoundError, match="shard of 3 is missing"):
        labels_in("out-*")


@pytest.mark.parametrize("shards", [None, SHARDS])
def test_new_files_are_synced_before_they_replace_old_ones(monkeypatch, shards):
    convert(1, shards=shards)
    synced, real_replace = set(), os.replace

    def replace(source, target):
        if source.endswith(".partial"):
            assert os.stat(source).st_ino in synced
        real_replace(source, target)

    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(os, "replace", replace)
    convert(2, shards=shards)
    assert labels_in("out*") == [2] * 6


def test_a_shard_keeps_its_link_and_its_mode():
    convert(1)
    os.renames("out-00001-of-00003", "elsewhere/real")
    os.chmod("elsewhere/real", 0o640)
    os.symlink("elsewhere/real", "out-00001-of-00003")
    convert(2)
    assert labels_in("elsewhere/real") == [2, 2]
    assert stat.S_IMODE(os.stat("elsewhere/real").st_mode) == 0o640


def test_a_fifo_is_written_to_and_stays():
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.extend(labels_in("pipe")), daemon=True)
    reader.start()
    convert(7, "pipe", None)
    reader.join()
    assert received == [7] * 6
    assert stat.S_ISFIFO(os.stat("pipe").st_mode)


def test_a_folder_that_another_program_makes_meanwhile_is_shared(monkeypatch):
    real_mkdir = os.mkdir

    def mkdir(path, *arguments):
        real_mkdir(path, *arguments)
        if ".bbox-codec-" in os.path.basename(path):
            real_mkdir("new")
            Path("new/theirs").touch()

    monkeypatch.setattr(os, "mkdir", mkdir)
    convert(1, "new/deep/out", None)
    assert (sorted(os.listdir("new")), labels_in("new/deep/out")) == (["deep", "theirs"], [1] * 6)


@pytest.mark.parametrize(
    ("victim", "command"),
    [
        ("set/data.yaml", "convert set {} --to tfrecord --force"),
        ("set/train.txt", "convert set {} --to tfrecord --split train --force"),
        ("set/labels/b.txt", "convert set {} --to tfrecord --force"),
        ("set/images/b.png", "show set --count 1 -o {}"),
        ("set/images/a.png", "draw frame set/images/a.png -o {}"),
        ("ids", "decode frame --category-ids ids -o {}"),
        ("obj.names", "decode frame --labels obj.data -o {}"),
        ("link", "decode frame -o {}"),
        ("heads.npz", "postprocess heads.npz --type yolov8 --size 9x9 -o {}"),
        ("model/boxdecoder.json", "postprocess heads.npz --archive model --size 9x9 -o {}"),
    ],
)
def test_no_command_replaces_its_input(cli, here, victim, command):
    make(here / "set", pairs("{}/a", "{}/b") | {"train.txt": "images/a.png"})
    make(here / "set", {"data.yaml": "train: train.txt\nnames: [a]"})
    make(here, {"frame": payload(ROWS), "ids": "1 2 3", "obj.data": "names = obj.names"})
    settings = '{"decode_type": "yolov8", "model_width": 640, "model_height": 640}'
    make(here, {"obj.names": "a", "model/boxdecoder.json": settings})
    np.savez("heads.npz", np.zeros((1, 5, 8400), np.float32))
    os.symlink("frame", "link")
    before = Path(victim).read_bytes()
    cli(*command.format(victim).split(), fails="also an input")
    assert (Path(victim).read_bytes(), hidden_files()) == (before, [])


def test_a_recording_is_not_replaced_by_its_own_text():
    Path("a").write_bytes(payload(ROWS))
    with pytest.raises(ValueError, match="also an input"):
        bc.export.write(bc.read_recording("a", frame_size="packed"), "a")
    assert Path("a").read_bytes() == payload(ROWS)
