"""Tests a seeded sample of Cosmic Ray's mutants, each in a scratch copy of the project.

Cosmic Ray finds and makes the mutants. Its own runner is not used, because that tests every
mutant, edits sources in place and runs the same tests for all of them.
"""

import argparse
import ast
import difflib
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code

ROOT = Path(__file__).resolve().parents[2]
COPIED = ["bbox_codec", "tests", "docs", "examples", "pyproject.toml"]

AUGMENT_TESTS = [
    "tests/yolo/test_*steps.py",
    "tests/yolo/test_augment.py",
    "tests/yolo/test_tasks.py",
]
# Sources, and the tests that should notice a change in them, likeliest first.
AREAS = {
    "bbox_codec/geometry": [
        "tests/test_geometry.py",
        "tests/test_polygons.py",
        "tests/test_run_lengths.py",
        "tests/wire",
        "tests/boxdecode",
        "tests/test_detections.py",
        "tests/test_export.py",
        "tests/test_drawing.py",
        "tests/frames/test_preprocessor.py",
        *AUGMENT_TESTS,
    ],
    "bbox_codec/wire": ["tests/wire", "tests/test_detections.py", "tests/cli/test_decode.py"],
    "bbox_codec/boxdecode": ["tests/boxdecode", "tests/cli/test_heads.py"],
    "bbox_codec/yolo/steps": AUGMENT_TESTS,
    "bbox_codec/yolo/_augment": AUGMENT_TESTS[::-1],
    "bbox_codec/yolo/_moves": AUGMENT_TESTS,
    "bbox_codec/yolo/_pixels": AUGMENT_TESTS,
}

# A mutant may loop or allocate without end. Either counts as caught.
TIMEOUT_FACTOR = 3
MEMORY_LIMIT = 8 * 2**30
PYTEST_PASSED = 0


class Mutant(NamedTuple):
    area: str
    path: Path  # relative to the project
    operator: str
    occurrence: int


def sources_of(area):
    """An area is a module or a package."""
    module = ROOT / f"{area}.py"
    paths = [module] if module.exists() else sorted((ROOT / area).rglob("*.py"))
    if not paths:
        sys.exit(f"{area} has no sources: update AREAS")
    return [path.relative_to(ROOT) for path in paths]


def tests_of(area):
    paths = []
    for pattern in AREAS[area]:
        matches = sorted(ROOT.glob(pattern))
        if not matches:
            sys.exit(f"no tests match {pattern}: update AREAS")
        paths += [str(path.relative_to(ROOT)) for path in matches]
    return paths


def annotation_spans(source):
    """Where the type annotations are. Nothing at run time depends on them."""
    spans = []
    for node in ast.walk(ast.parse(source)):
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        if annotation is not None:
            start = annotation.lineno, annotation.col_offset
            end = annotation.end_lineno, annotation.end_col_offset
            spans.append((start, end))
    return spans


def mutants_by_place(area, path, operators):
    """A list of mutants for each place in a file that can be changed."""
    source = (ROOT / path).read_text()
    nodes = list(ast_nodes(get_ast(source)))
    annotations = annotation_spans(source)
    places = defaultdict(list)
    for name, operator in operators.items():
        spans = [span for node in nodes for span in operator.mutation_positions(node)]
        for occurrence, (start, end) in enumerate(spans):
            if not any(first <= start < last for first, last in annotations):
                places[start, end].append(Mutant(area, path, name, occurrence))
    return list(places.values())


def draw_sample(seed, count):
    """Places are drawn first, or the eleven replacements of each + would crowd out the rest."""
    classes = {name: plugins.get_operator(name) for name in sorted(plugins.operator_names())}
    operators = {name: made() for name, made in classes.items() if not made.arguments()}
    places = []
    for area in AREAS:
        for path in sources_of(area):
            places += mutants_by_place(area, path, operators)
    rng = random.Random(seed)
    chosen = rng.sample(places, min(count, len(places)))
    print(f"Mutating {len(chosen)} of {len(places)} places, with seed {seed}")
    return sorted(rng.choice(mutants) for mutants in chosen)


def copy_project(copy):
    """The compiled module lies among the sources, so it comes along."""
    for name in COPIED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, copy / name)


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))


def run_tests(copy, area, timeout=None):
    """Whether the area's tests pass in the copy, and what they printed."""
    command = [sys.executable, "-m", "pytest", "-x", "-q", "--tb=line", *tests_of(area)]
    # PYTHONPATH outranks the editable install, also in the commands that tests start.
    environment = os.environ | {"PYTHONPATH": str(copy), "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(
        command,
        cwd=copy,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        preexec_fn=limit_memory,
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            output = "timed out"
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode == PYTEST_PASSED, output


def write_source(path, text):
    """Cached bytecode would outlive an edit that keeps the length within the same second."""
    path.write_text(text)
    for cached in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
        cached.unlink()


def passes_with(copy, area, path, text, timeout):
    original = (copy / path).read_text()
    write_source(copy / path, text)
    try:
        passed, _ = run_tests(copy, area, timeout)
    finally:
        write_source(copy / path, original)
    return passed


def checked_timeout(copy, area):
    """The tests must pass on the copy as it is, and fail on a copy that cannot be imported."""
    started = time.monotonic()
    passed, output = run_tests(copy, area)
    timeout = TIMEOUT_FACTOR * (time.monotonic() - started) + 10
    if not passed:
        sys.exit(f"{output}\nthe tests of {area} fail without any mutant")
    if passes_with(copy, area, sources_of(area)[0], "raise ImportError", timeout):
        sys.exit(f"the tests of {area} do not use the copy")
    return timeout


def diff_of(path, original, mutated):
    before = original.splitlines(keepends=True)
    after = mutated.splitlines(keepends=True)
    return "".join(difflib.unified_diff(before, after, f"a/{path}", f"b/{path}", n=2))


def count_survivors(copy, mutants):
    areas = sorted({mutant.area for mutant in mutants})
    timeouts = {area: checked_timeout(copy, area) for area in areas}
    survivors = 0
    for number, mutant in enumerate(mutants, 1):
        original = (copy / mutant.path).read_text()
        operator = plugins.get_operator(mutant.operator)()
        mutated = mutate_code(original, operator, mutant.occurrence)
        survived = passes_with(copy, mutant.area, mutant.path, mutated, timeouts[mutant.area])
        verdict = "SURVIVED" if survived else "caught"
        print(f"{number:4} {verdict:8} {mutant.path} {mutant.operator}", flush=True)
        if survived:
            survivors += 1
            print(diff_of(mutant.path, original, mutated), flush=True)
    return survivors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=200)
    arguments = parser.parse_args()
    if arguments.count < 1:
        parser.error("--count must be 1 or more")

    mutants = draw_sample(arguments.seed, arguments.count)
    with tempfile.TemporaryDirectory(prefix="mutants-") as folder:
        copy_project(Path(folder))
        survivors = count_survivors(Path(folder), mutants)

    caught = len(mutants) - survivors
    print(f"\nCaught {caught} of {len(mutants)} mutants: {caught / len(mutants):.1%}")


if __name__ == "__main__":
    main()
