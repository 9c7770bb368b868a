"""Heads from np.save and np.savez, and what their shapes alone tell."""

import io
import zipfile

import numpy as np
import pytest

import bbox_codec as bc
from bbox_codec.boxdecode import _files, infer_model_size, is_batch, read_heads

ARRAY = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def read(tmp_path, data):
    (tmp_path / "heads").write_bytes(data)
    return read_heads(tmp_path / "heads")


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, array in members.items():
            archive.writestr(name, saved(array))
    return file.getvalue()


@pytest.mark.parametrize("version", [(1, 0), (2, 0)])
@pytest.mark.parametrize("array", [ARRAY, np.asfortranarray(ARRAY), np.arange(2**19), ARRAY[:0]])
def test_one_array(tmp_path, array, version):
    np.testing.assert_equal(read(tmp_path, saved(array, version)), [array])


def test_numbered_heads_go_by_number_and_leave_the_rest_out(tmp_path):
    members = {"head10.npy": ARRAY[0], "picture.npy": ARRAY, "head2.npy": ARRAY[1]}
    np.testing.assert_equal(read(tmp_path, zipped(members)), [ARRAY[1], ARRAY[0]])


def test_other_names_keep_their_order(tmp_path):
    np.testing.assert_equal(read(tmp_path, zipped({"b": ARRAY[1], "a": ARRAY})), [ARRAY[1], ARRAY])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (saved(ARRAY)[:-1], "needs 96 bytes, and has 95"),
        (saved(ARRAY) + b"x", "needs 96 bytes, and has 97"),
        (saved(np.zeros(2**20, "u1")) + b"x", f"and has {2**20 + 1}"),
        (b"", "np.save"),
        (b"PK", "zip"),
    ],
    ids=range(5),
)
def test_damage(tmp_path, data, cause):
    with pytest.raises(bc.FormatError, match=cause):
        read(tmp_path, data)


@pytest.mark.parametrize(
    ("data", "size"), [(saved(ARRAY), 96), (zipped({"a": ARRAY}), 128 + 96)], ids=range(2)
)
def test_the_limit_on_size(tmp_path, monkeypatch, data, size):
    monkeypatch.setattr(_files, "MAX_ITEM_SIZE", size)
    assert len(read(tmp_path, data)) == 1
    monkeypatch.setattr(_files, "MAX_ITEM_SIZE", size - 1)
    with pytest.raises(bc.FormatError, match=f"more than {size - 1} bytes"):
        read(tmp_path, data)


def zeros(*shapes):
    return [np.zeros(shape, np.float32) for shape in shapes]


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([(2, 9, 84)], True),
        ([(1, 9, 84)], False),
        ([(300, 6)], False),
        ([(2, 9, 4), (2, 9)], True),
        ([(2, 9, 4), (3, 9, 4)], False),
        ([(3, 64, 9), (3, 16, 9)], True),
        ([(3, 64, 9), (3, 16, 9), (3, 4, 9)], False),
        ([(3, 64, 9, 9), (3, 16, 9, 9), (3, 4, 9, 9)], True),
        ([(3, 64, 9), (3, 16, 9), (3, 4)], True),
    ],
)
def test_which_shapes_are_a_batch(shapes, expected):
    assert is_batch(zeros(*shapes)) is expected


@pytest.mark.parametrize("count", [1, 2])
def test_a_list_of_mappings_is_a_batch_from_two(count):
    assert is_batch([{"boxes": ARRAY}] * count) == (count == 2)


@pytest.mark.parametrize("shapes", [[(2, 6)], [(2, 9, 4), (3, 9, 4)]])
def test_a_batch_needs_one_batch_axis(shapes):
    with pytest.raises(bc.FormatError, match="one batch axis"):
        bc.BoxDecoder("yolov8", (64, 64)).batch(zeros(*shapes), 64, 64)


def levels(*grids):
    return [(1, 69, height, width) for width, height in grids]


@pytest.mark.parametrize(
    ("decode_type", "shapes", "options", "size"),
    [
        ("yolov8", [(1, 84, 8400)], {}, (640, 640)),  # though 84 cells are those of 64 x 64
        ("yolov8", [(1, 189, 8400)], {}, (640, 640)),
        ("yolov8", [(4, 9, 2100)], {}, (320, 320)),
        ("yolov8", [(1, 9, 8500)], {"strides": [8, 16, 32, 64]}, (640, 640)),
        ("yolov8", levels((40, 24), (20, 12), (10, 6)), {}, (320, 192)),
        ("yolov8", levels((40, 24), (20, 12)), {"strides": [16, 32]}, (640, 384)),
        ("yolov8-seg", [(1, 300, 38), (1, 32, 50, 70)], {}, (280, 200)),
        ("centernet", [(1, n, 30, 50) for n in (7, 2, 2)], {}, (200, 120)),
        ("detr", [(1, 100, 92), (1, 100, 4)], {}, (640, 640)),
    ],
)
def test_the_size_that_shapes_show(decode_type, shapes, options, size):
    assert infer_model_size(zeros(*shapes), decode_type, **options) == size


@pytest.mark.parametrize(
    ("decode_type", "shapes", "options"),
    [
        ("yolov8", [(1, 9, 8500)], {}),
        ("yolov8", [(1, 9, 34000)], {}),
        ("yolov8", [(1, 8, 69, 69)], {"channels": "first", "strides": [8, 16]}),
        ("yolov8", [(1, 70, 80, 90), (1, 35, 40, 45)], {}),
        ("yolov6", [(1, 20, 30, 40)], {"strides": [8, 16]}),
        ("yolo26", [(1, 300, 6)], {"resize": "stretch"}),
        ("detr", [(1, 100, 92), (1, 100, 4)], {"resize": "letterbox"}),
        ("detr", [(1, 100, 92), (1, 100, 4)], {"coords": "pixels"}),
        ("yolov8-seg", [(1, 300, 38), (1, 32, 50, 32)], {}),
    ],
)
def test_shapes_that_do_not_show_a_size(decode_type, shapes, options):
    with pytest.raises(ValueError, match="give its `model_size`"):
        infer_model_size(zeros(*shapes), decode_type, **options)
