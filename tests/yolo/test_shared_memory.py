"""Batches leave a worker in memory that is used again, but never while anybody holds it."""

import multiprocessing

import pytest

import bbox_codec as bc

torch = pytest.importorskip("torch")

SAMPLES = 200


class Numbered:
    """Each image is filled with its own number."""

    def __init__(self, dtype=torch.uint8):
        self.dtype = dtype

    def __len__(self):
        return SAMPLES

    def __getitem__(self, number):
        return torch.full((3, 5, 7), number, dtype=self.dtype), []


def with_address(samples):
    images, _ = bc.yolo.collate(samples)
    return images, images.data_ptr()


def loader(collate=with_address, dataset=None, **options):
    options = {"batch_size": 3, "num_workers": 1} | options
    return torch.utils.data.DataLoader(dataset or Numbered(), collate_fn=collate, **options)


def numbers_in(batches):
    images = torch.cat(list(batches)).flatten(1)
    assert (images == images[:, :1]).all()
    return images[:, 0].tolist()


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_batches_arrive_whole(start):
    dataset = [Numbered()[number] for number in range(SAMPLES)]  # a spawned worker can load these
    batches = loader(bc.yolo.collate, dataset, multiprocessing_context=start)
    assert numbers_in(images.clone() for images, _ in batches) == list(range(SAMPLES))


def test_memory_is_used_again():
    assert len({address for _, address in loader()}) <= 6


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.bfloat16])
def test_kept_batches_stay_as_they_were(dtype):
    batches = [images for images, _ in loader(dataset=Numbered(dtype))]
    assert {(type(images), images.dtype) for images in batches} == {(torch.Tensor, dtype)}
    assert numbers_in(batches) == list(range(SAMPLES))


def test_a_view_or_an_array_keeps_its_batch():
    arrays = [images[:1].numpy() for images, _ in loader()]
    assert numbers_in(map(torch.from_numpy, arrays)) == list(range(0, SAMPLES, 3))


@pytest.mark.parametrize(
    "change",
    [torch.Tensor.float, torch.Tensor.share_memory_, lambda x: x.transpose_(2, 3), lambda x: x[:]],
)
def test_a_users_own_collate_may_change_the_batch(change):
    batches = loader(lambda samples: change(bc.yolo.collate(samples)[0]))
    assert numbers_in(batches) == list(range(SAMPLES))


def test_a_worker_may_keep_a_batch():
    kept = []

    def with_the_first(samples):
        kept.append(bc.yolo.collate(samples)[0])
        del kept[1:-1]
        return kept[-1], kept[0].clone()

    assert {tuple(numbers_in([first])) for _, first in loader(with_the_first)} == {(0, 1, 2)}


def test_a_forked_process_keeps_its_batch():
    batches = iter(loader())
    held = [next(batches)[0]]
    context = multiprocessing.get_context("fork")
    is_over = context.Event()

    def check_later():
        is_over.wait()
        assert held[0][:, 0, 0, 0].tolist() == [0, 1, 2]

    child = context.Process(target=check_later)
    child.start()
    held.clear()
    assert sum(1 for _ in batches) == SAMPLES // 3
    is_over.set()
    child.join()
    assert child.exitcode == 0


def test_images_of_two_types_are_not_cut_to_one():
    images = [torch.full((3, 2, 2), 1, dtype=torch.uint8), torch.full((3, 2, 2), 0.5)]
    with pytest.raises((TypeError, RuntimeError), match="be cast"):
        list(loader(dataset=[(image, []) for image in images]))
