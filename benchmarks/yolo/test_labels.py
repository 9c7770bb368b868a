"""Opening a data set, and reading label files. We check every row, and the peers check none."""

import itertools

import numpy as np

import bbox_codec as bc
from benchmarks.parts import REST
from benchmarks.race import Race, pool, race
from benchmarks.yolo import peers
from benchmarks.yolo.inputs import data_set, label_rows

LABELS = ".datasets.formats.yolo._labels"
PARTS = {
    "reading files": f"{LABELS}.read_bytes",
    "parsing in C": f"{LABELS}.parse_labels",
    "checking rows": f"{LABELS}.Labels._parse",
}


@race("Opening 20,000 pictures")
def test_opening(folder):
    def as_arrays(opened):
        if isinstance(opened, bc.yolo.Dataset):
            labels = [opened.labels(i) for i in range(len(opened))]
            names = [path.name for path in opened.image_paths]
            opened = names, np.concatenate(labels), np.cumsum([0, *map(len, labels)])
        names, rows, starts = opened
        return {
            "names": np.frombuffer(" ".join(names).encode(), np.uint8),
            "rows": rows,
            "starts": starts,
        }

    folders = [data_set(folder / str(count), count) for count in (19_990, 20_010)]
    parts = PARTS | {"finding each picture and its labels": REST}
    return Race(folders, bc.yolo.Dataset, {"NumPy": peers.open_folder}, parts=parts, read=as_arrays)


@race("`read_labels`, 1 to {most:,} rows", most=[15, 4000])
def test_read_labels(folder, most):
    paths = (str(folder / f"{number}.txt") for number in itertools.count())

    def make(rng):
        path = next(paths)
        bc.yolo.write_labels(path, label_rows(rng, rng.integers(1, most + 1)))
        return path

    others = {
        "`np.fromstring`": peers.read_labels,
        "`np.loadtxt`": lambda path: np.loadtxt(path, np.float32, ndmin=2),
    }
    return Race(pool(make, megabytes_each=most / 4000), bc.yolo.read_labels, others, parts=PARTS)
