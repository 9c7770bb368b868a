"""The order and the draws that Ultralytics' trainers get, from a stand-in for their loader."""

import pytest

import bbox_codec as bc
from bbox_codec.yolo._trainer_data import TrainerData
from tests.yolo.files import make, pairs

data = pytest.importorskip("torch.utils.data")

from bbox_codec.yolo._trainer_loader import TrainerLoader  # noqa: E402  # it imports torch

STEMS = "abcdefghijklmnopqrstu"


class Run:
    def __init__(self, folder, workers=0, rank=None):
        options = {"task": "detect", "image_size": 32, "augment": bc.yolo.Augment(), "seed": 0}
        self.data = TrainerData(bc.yolo.Dataset(make(folder, pairs(*STEMS)), **options))
        sampler = None if rank is None else data.DistributedSampler(self.data, 3, rank)
        settings = {"sampler": sampler, "num_workers": workers, "collate_fn": self.data.collate_fn}
        self.loader = TrainerLoader(data.DataLoader(self.data, 3, **settings), 0, lambda: self.now)

    def epoch(self, number):
        self.now = number
        iter(self.loader)  # the trainer asks twice, and uses the second
        return [(batch["im_file"], batch["img"].numpy().tobytes()) for batch in self.loader]


def files_in(epoch):
    return [file for files, _ in epoch for file in files]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_resumed_run_draws_what_it_would_have(tmp_path, workers):
    whole = Run(tmp_path, workers)
    first, second = whole.epoch(0), whole.epoch(1)
    assert Run(tmp_path, workers).epoch(1) == second
    assert files_in(first) != files_in(second)
    assert sorted(files_in(second)) == sorted(whole.data.im_files)


def test_closing_the_mosaic_reaches_running_workers(tmp_path):
    running, resumed = Run(tmp_path, 2), Run(tmp_path, 2)
    with_mosaic = running.epoch(1)
    for run in running, resumed:
        run.data.close_mosaic()
        run.loader.reset()
    assert running.epoch(1) == resumed.epoch(1) != with_mosaic


def test_ranks_share_out_the_pictures(tmp_path):
    runs = [Run(tmp_path, rank=rank) for rank in range(3)]
    files = [file for run in runs for file in files_in(run.epoch(0))]
    assert sorted(files) == sorted(runs[0].data.im_files)
