"""Times one job as bbox_codec and its peers do it, in one run, after checking that they agree."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

OURS = "bbox_codec"
COMMAND = str(Path(sys.executable).with_name("bbox-codec"))


def equal(ours, theirs):
    """Both are sequences of arrays, or of anything that converts to one."""
    for mine, other in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(np.ravel(mine), np.ravel(other))


def race(title, peers, *, floor=None, same=equal, rounds=None, per=1, **cases):
    """Makes benchmarks of a function that returns {contender: job} for one case.

    `cases` are lists of its arguments, which `title` may name. A `floor` does less than the job, so
    its result is not compared. `per` is how many times a call does the job that the title names.
    """

    def decorate(prepare):
        prepared = {}

        @pytest.mark.parametrize("contender", [OURS, *peers, *([floor] if floor else [])])
        @pytest.mark.parametrize(
            "case",
            [dict(zip(cases, values)) for values in itertools.product(*cases.values())],
            ids=lambda case: "-".join(map(str, case.values())),
        )
        def test(benchmark, tmp_path_factory, case, contender):
            benchmark.group = title.format(**case)
            if benchmark.group not in prepared:
                prepared.clear()
                prepared[benchmark.group] = prepare(tmp_path_factory.mktemp("case"), **case)
            jobs = prepared[benchmark.group]
            if contender not in jobs:
                pytest.skip(f"{contender} cannot do this case")
            result = jobs[contender]()
            if contender in peers:
                same(jobs[OURS](), result)
            del result
            benchmark.extra_info.update(contender=contender, floor=contender == floor, per=per)
            if rounds:
                benchmark.pedantic(jobs[contender], rounds=rounds)
            else:
                benchmark(jobs[contender])

        return test

    return decorate


def run(*command, cwd=None):
    """A job that runs a program and returns its output."""
    return lambda: subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=cwd).stdout


def peak_megabytes(code):
    """The peak resident memory of a new Python process that runs `code`."""
    report = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    return (
        int(run(sys.executable, "-c", f"import bbox_codec as bc\n{code}{report}")().split()[-1])
        * 1024
        / 1e6
    )


def measure_memory(benchmark, title, code, limit):
    benchmark.group = title
    peak = benchmark.pedantic(peak_megabytes, (code,), rounds=1)
    benchmark.extra_info.update(contender=OURS, floor=False, per=1, note=f"{peak:.0f} MB")
    assert peak < limit
