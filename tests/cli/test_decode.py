import fcntl
import json
import os
import pty
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import numpy as np
import pytest

import bbox_codec as bc
from tests.wire.oracle import ROWS, payload

COMMAND = [Path(sys.executable).with_name("bbox-codec"), "decode", "-", "--frame-size", "packed"]


def test_a_recording_from_standard_input(cli, tmp_path):
    (tmp_path / "names").write_text("a\nb\nc\n")
    options = [
        "--size",
        "25x32",
        "--frame-size",
        "packed",
        "--min-score",
        "0.3",
        "--labels",
        "names",
    ]
    lines = cli("decode", "-", *options, "--format", "jsonl", stdin=payload([]) + payload(ROWS))
    assert json.loads(lines) == {
        "frame": 1,
        "x1": 10,
        "y1": 5,
        "x2": 25,
        "y2": 15,
        "score": 0.5,
        "class_id": 2,
        "class_name": "c",
    }


def test_the_suffix_chooses_the_format(cli, tmp_path):
    assert cli("decode", "-", "-o", "a.csv", stdin=payload(ROWS[:1])) == ""
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "0,10.0,5.0,30.0,15.0,0.5,2"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a"], "--frame-size"),
        (["missing"], "missing"),
        (["a", "--size", "640"], "WxH"),
        (["a", "--size", "0x9"], "width"),
        (["a", "--frame-size", "50"], "a: frame 0, byte 0"),
        (["a", "--frame-size", "60"], "frame 1, byte 60"),
        (["a", "--min-score", "nan"], "number"),
        (["a", "--frame-size", "52", "--labels", "no\x1bne"], r"no\x1bne"),
    ],
)
def test_an_error_is_one_line_and_keeps_the_old_output(cli, tmp_path, arguments, cause):
    (tmp_path / "a").write_bytes(payload(ROWS) * 2)
    (tmp_path / "out").write_text("old")
    cli("decode", *arguments, "-o", "out", fails=cause)
    assert sorted(os.listdir(tmp_path)) == ["a", "out"]
    assert (tmp_path / "out").read_text() == "old"


def test_the_input_is_never_the_output(cli, tmp_path):
    (tmp_path / "a").write_bytes(payload(ROWS))
    cli("decode", "a", "-o", "./a", fails="also an input")
    assert (tmp_path / "a").read_bytes() == payload(ROWS)


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(COMMAND, input=payload(ROWS), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_long_work_shows_progress_on_a_terminal():
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*COMMAND, "--format", "jsonl"], stdin=pipe, stdout=pipe, stderr=terminal
    ) as child:
        for _ in range(3):
            child.stdin.write(payload(ROWS[:1]))
            child.stdin.flush()
            assert b"class_id" in child.stdout.readline()
            time.sleep(0.4)
    os.write(terminal, b"end")
    assert b"frames" in os.read(screen, 4096)


def test_help_does_not_load_numpy():
    code = "import sys, bbox_codec.cli; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("a.csv", b"bbox-codec: warning: masks are left out: --format coco keeps them\n"),
        ("a.json", b""),
    ],
)
def test_a_file_without_the_masks_gets_one_line_of_warning(tmp_path, name, warning):
    found = bc.Detections([[1, 2, 4, 8]], [1], [0], masks=np.ones((1, 160, 160), bool))
    command = [Path(sys.executable).with_name("bbox-codec"), "decode", "-", "-o", tmp_path / name]
    command += "--kind", "segmentation", "--size", "16x16"
    done = subprocess.run(command, input=bc.encode(found), capture_output=True, check=True)
    assert done.stderr == warning
