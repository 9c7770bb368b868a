"""Frames from a pipe cannot be read again, so they are kept however the command ends."""

import fcntl
import gzip
import json
import os
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

from tests.wire.oracle import ROWS, payload

COMMAND = Path(sys.executable).with_name("bbox-codec")
FRAME = payload(ROWS[:1])
pytestmark = pytest.mark.usefixtures("here")


def stop_after(data, output, number):
    reader, writer = os.pipe()
    command = [COMMAND, "decode", "-", "--frame-size", "packed", "-o", output]
    with subprocess.Popen(command, stdin=reader) as child:
        os.write(writer, data)
        while any(fcntl.ioctl(reader, termios.FIONREAD, bytes(4))):
            time.sleep(0.01)
        child.send_signal(number)
        assert child.wait() == 128 + number
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stop_keeps_the_whole_frames_in_a_finished_file(number):
    stop_after(FRAME * 3 + FRAME[:9], "a.json.gz", number)
    rows = json.loads(gzip.decompress(Path("a.json.gz").read_bytes()))
    assert ([row["image_id"] for row in rows], os.listdir()) == ([0, 1, 2], ["a.json.gz"])


def test_a_stop_before_any_frame_keeps_the_old_file():
    Path("a.csv").write_text("old")
    stop_after(FRAME[:9], "a.csv", signal.SIGTERM)
    assert (Path("a.csv").read_text(), os.listdir()) == ("old", ["a.csv"])


def test_a_failure_keeps_both_the_old_file_and_the_frames(cli):
    Path("a.jsonl").write_text("old")
    for kept in "partial-a.jsonl", "partial1-a.jsonl":
        arguments = "decode", "-", "--frame-size", "packed", "-o", "a.jsonl"
        cli(*arguments, stdin=FRAME * 2 + FRAME[:9], fails=f"are in {kept}")
        assert len(Path(kept).read_text().splitlines()) == 2
    assert Path("a.jsonl").read_text() == "old"


@pytest.mark.parametrize("line", ["decode - <&-", "decode a >&-", "inspect a >&-", "--help >&-"])
def test_a_closed_stream_is_one_line(line):
    Path("a").write_bytes(FRAME)
    done = subprocess.run(f"{COMMAND} {line}", shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "bbox-codec: standard input or output is closed\n")


def test_closed_streams_do_not_matter_if_they_are_not_used():
    Path("a").write_bytes(FRAME)
    subprocess.run(f"{COMMAND} decode a -o a.jsonl <&- >&- 2>&-", shell=True, check=True)
    assert json.loads(Path("a.jsonl").read_text())["class_id"] == 2
