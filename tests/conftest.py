import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

# A run in the background, or under nohup, inherits these as ignored, and would pass that on.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# Importing OpenVINO sends usage statistics to its makers, unless this module is missing.
sys.modules["openvino_telemetry"] = None


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(tmp_path):
    """Runs the installed command in a scratch folder. It must succeed unless `fails` is given."""

    def run(*arguments, stdin=b"", fails=None):
        command = [Path(sys.executable).with_name("bbox-codec"), *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=tmp_path)
        if fails is None:
            assert (done.returncode, done.stderr) == (0, b"")
        else:
            (line,) = done.stderr.decode().splitlines()
            assert done.returncode > 0
            assert fails in line
        return done.stdout.decode()

    return run
