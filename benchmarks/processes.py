"""Jobs that run in a new process."""

import subprocess
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

from benchmarks.report import Result

ROOT = Path(__file__).parents[1]
COMMAND = Path(sys.executable).with_name("bbox-codec")
_PRINT_PEAK_KIB = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def output_of(*command: str | Path, cwd: Path = ROOT) -> bytes:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=cwd).stdout


def measure_memory(benchmark: Any, title: str, code: str, most_megabytes: int) -> None:
    """Records the time and the peak resident memory of a new Python process that runs `code`."""
    program = "\n".join(["import bbox_codec as bc", code, _PRINT_PEAK_KIB])
    start = perf_counter()
    printed = benchmark.pedantic(output_of, (sys.executable, "-c", program), rounds=1)
    seconds = perf_counter() - start
    megabytes = int(printed.split()[-1]) * 1024 / 1e6
    Result(title, seconds, note=f"{megabytes:.0f} MB").record(benchmark)
    assert megabytes < most_megabytes
