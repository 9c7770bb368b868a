import io
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import bbox_codec as bc
from tests.yolo.files import BOX, ROW, make, pairs, picture
from tests.yolo.test_steps import assert_boxes_follow_pixels


def saved(image, format, **options):
    image.save(out := io.BytesIO(), format, **options)
    return out.getvalue()


@pytest.mark.parametrize("cache", [None, "ram", "disk"])
@pytest.mark.parametrize(
    "form", ["sideways JPEG", "sideways PNG", "large JPEG", "odd JPEG", "palette", "alpha"]
)
def test_pictures_load_upright_in_rgb(tmp_path, cache, form):
    size = {"large JPEG": (1600, 800), "odd JPEG": (1601, 803)}.get(form, (200, 100))
    image, exif = Image.open(io.BytesIO(picture(size=size))), Image.Exif()
    if "sideways" in form:
        image, exif[0x0112] = image.transpose(Image.Transpose.ROTATE_90), 6
    image = image.convert({"palette": "P", "alpha": "RGBA"}.get(form, "RGB"))
    data = saved(image, "JPEG" if "JPEG" in form else "PNG", exif=exif, subsampling=0)
    root = make(tmp_path / "set", {"a.jpg": data, "a.txt": ROW})
    dataset = bc.yolo.Dataset(root, image_size=128, cache=cache, cache_dir=tmp_path / "cache")
    for image, labels in dataset[0], pickle.loads(pickle.dumps(dataset))[-1]:
        assert_boxes_follow_pixels((image, labels))
        corners = bc.geometry.convert(labels[:, 1:] * 128, "cxcywh", "xyxy")
        box = bc.geometry.convert(dataset.placement(0).to_source(corners), "xyxy", "cxcywh")
        np.testing.assert_allclose(bc.geometry.normalize(box, *size), [BOX[1:]], atol=1e-5)
    assert sorted(os.listdir(root)) == ["a.jpg", "a.txt"]


@pytest.mark.parametrize(
    "data",
    [b"", b"<html>", picture(".jpg")[:-300], picture()[:-30]],
    ids=["empty", "html", "cut JPEG", "cut PNG"],
)
def test_an_unreadable_picture_names_itself(tmp_path, data):
    make(tmp_path, pairs("a", "b") | {"a.png": data})
    for read in (
        lambda: bc.yolo.Dataset(tmp_path)[0],
        lambda: bc.yolo.Dataset(tmp_path, cache="ram"),
    ):
        with pytest.raises(bc.FormatError, match=r"a\.png"):
            read()
    for cache in None, "ram":
        dataset = bc.yolo.Dataset(tmp_path, cache=cache, on_error="skip")
        assert ([path.name for path in dataset.image_paths], len(list(dataset))) == (["b.png"], 1)
        assert "a.png: skipped" in str(dataset.problems[0])


def test_the_ram_cache_needs_no_files_and_cannot_be_spoiled(tmp_path):
    dataset = bc.yolo.Dataset(
        make(tmp_path, {"a.png": picture(size=(64, 64)), "a.txt": ROW}), image_size=64, cache="ram"
    )
    (tmp_path / "a.png").unlink()
    for part in *dataset[0], dataset.labels(0):
        part[:] = 0
    assert_boxes_follow_pixels(dataset[0])
    assert dataset[0][1][0, 3] > 0


def test_the_disk_cache_follows_its_pictures(tmp_path):
    root = make(
        tmp_path / "set",
        {"a.bmp": picture(".bmp", grey=10), "a.png": picture(grey=20), "a.txt": ROW},
    )
    dataset = bc.yolo.Dataset(root, image_size=32, cache="disk", cache_dir=tmp_path / "cache")
    assert [image[0, 16, 0] for image, _ in dataset] == [10, 20]
    (root / "new").write_bytes(picture(".bmp", grey=30))
    (root / "new").replace(root / "a.bmp")
    assert [image[0, 16, 0] for image, _ in dataset] == [30, 20]
    for entry in (tmp_path / "cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:-1])
    assert [image[0, 16, 0] for image, _ in dataset] == [30, 20]


def test_transforms_and_collate(tmp_path):
    make(tmp_path, pairs("a", "c") | {"b.png": None})
    images, labels = bc.yolo.collate(
        list(
            bc.yolo.Dataset(
                tmp_path, image_size=32, transform=np.float32, target_transform=np.negative
            )
        )
    )
    assert (images.shape, images.dtype, labels[:, 0].tolist(), labels[0, 2]) == (
        (3, 3, 32, 32),
        np.float32,
        [0, 2],
        -0.5,
    )
    assert bc.yolo.Dataset(tmp_path, transforms=lambda image, labels: (len(image), len(labels)))[
        0
    ] == (3, 1)
    with pytest.raises(ValueError, match="either"):
        bc.yolo.Dataset(tmp_path, transforms=max, transform=max)
    with pytest.raises(ValueError, match="fliplr"):
        bc.yolo.Augment(fliplr=50)


def test_forked_workers_draw_differently(tmp_path):
    dataset = bc.yolo.Dataset(
        make(tmp_path, pairs("a")), image_size=64, augment=bc.yolo.Augment(), seed=0
    )
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        samples = pool.map(dataset.__getitem__, [0] * 4, chunksize=1)
    assert len({image.tobytes() for image, _ in samples}) == 4


def test_torch_is_not_imported(tmp_path):
    code = (
        "import sys; from bbox_codec.yolo import *; collate([Dataset('.', augment=Augment())[0]]);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=make(tmp_path, pairs("a")))


def cached_set(tmp_path, count=1, **options):
    root = make(tmp_path / "set", pairs(*map(str, range(count))))
    options |= {"image_size": 64, "cache": "disk", "cache_dir": tmp_path / "cache"}
    return bc.yolo.Dataset(root, **options)


def test_a_disk_cache_that_fails_costs_only_time(tmp_path):
    dataset = cached_set(tmp_path)
    expected, _ = dataset[0]
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-500] + b"\x55" * 500)
    assert np.array_equal(dataset[0][0], expected)
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert np.array_equal(dataset[0][0], expected)


def test_the_disk_cache_stays_within_its_size(tmp_path):
    make(tmp_path / "cache", {"mine": bytes(99_999)})
    assert len(list(cached_set(tmp_path, 30, cache_size=50_000))) == 30
    sizes = [entry.stat().st_size for entry in (tmp_path / "cache").glob("*.rgb")]
    assert 25_000 < sum(sizes) <= 50_000
    assert (tmp_path / "cache/mine").exists()


def test_no_loading_thread_is_left_for_a_fork_to_catch(tmp_path):
    root = make(tmp_path, pairs("a", "b", "c"))
    bc.yolo.Dataset(root, image_size=8, cache="ram")  # starts any lasting threads of OpenCV's
    before = set(os.listdir("/proc/self/task"))
    for _ in range(200):
        bc.yolo.Dataset(root, image_size=8, cache="ram")
        assert set(os.listdir("/proc/self/task")) <= before
