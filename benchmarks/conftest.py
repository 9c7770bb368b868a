import os

# Before any library starts its pool: every contender gets one thread.
for variable in "OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON":
    os.environ[f"{variable}_NUM_THREADS"] = "1"
os.environ |= {"TF_CPP_MIN_LOG_LEVEL": "3", "YOLO_VERBOSE": "false", "YOLO_OFFLINE": "true"}
os.environ.pop("PYTHONUNBUFFERED", None)  # it would slow the peers' scripts
os.environ |= {"NO_ALBUMENTATIONS_UPDATE": "1", "TQDM_DISABLE": "1"}


def pytest_terminal_summary(terminalreporter, config):
    from benchmarks.report import results_in, table

    runs = config._benchmarksession.benchmarks
    results = results_in(run.as_dict(include_data=False) for run in runs if run)
    terminalreporter.write_line(table(results))
