import dataclasses
import pickle
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc
from tests.frames import oracle

RESIZES = st.sampled_from(["letterbox", "letterbox-top-left", "stretch"])
SIZES = st.tuples(st.integers(1, 300), st.integers(1, 60))
MODEL_SIZES = st.tuples(st.integers(1, 70) | st.integers(630, 700), st.integers(1, 40))
LEVELS = {"scale": 1, "channels": "last"}
VIEWS = {
    "crop": lambda pixels: np.pad(pixels, [(1, 2)] * 2 + [(0, 0)] * (pixels.ndim - 2))[1:-2, 1:-2],
    "mirrored": lambda pixels: pixels[:, ::-1].copy()[:, ::-1],
    "all reversed": lambda pixels: np.flip(np.flip(pixels).copy()),
    "column order": np.asfortranarray,
    "every other": lambda pixels: pixels.repeat(2, axis=1)[:, ::2],
    "spare channel": lambda pixels: np.concatenate([pixels] * 2, -1)[..., : pixels.shape[-1]],
}


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def yuv_planes(width, height):
    return noise(height, width), *noise(2, (height + 1) // 2, (width + 1) // 2)


@given(SIZES, MODEL_SIZES, RESIZES, st.sampled_from(["bgr", "rgb", "gray"]))
def test_levels_are_bilinear_and_placed_exactly(size, model_size, resize, color):
    planes = noise(1 if color == "gray" else 3, *size[::-1])
    prepare = bc.Preprocessor(model_size, resize=resize, pad_value=(1, 2, 3), **LEVELS)
    pixels, placement = prepare(np.dstack(planes), color)
    expected = oracle.levels(planes, color, model_size, resize)
    assert np.abs(pixels[0] - np.where(np.isnan(expected), (1, 2, 3), expected)).max() < 1
    left, top, width, height = oracle.region(size, model_size, resize)
    assert placement == bc.Placement((width / size[0], height / size[1]), (left, top))


@pytest.mark.parametrize("size", [(1920, 1080), (1280, 720), (3840, 2160), (641, 479), (640, 360)])
def test_shrinking_gives_the_bytes_that_opencv_gives(size):
    frame = noise(*size[::-1], 3)
    pixels, _ = bc.Preprocessor((640, 360), resize="stretch", **LEVELS)(frame, "rgb")
    # Its builds for Arm round in another way.
    assert np.abs(pixels[0] - cv2.resize(frame, (640, 360))).max() <= (
        platform.machine() != "x86_64"
    )


@given(
    SIZES,
    MODEL_SIZES,
    st.sampled_from(["nv12", "i420"]),
    st.sampled_from(list(oracle.YUV_TO_RGB)),
    st.sampled_from(["limited", "full"]),
)
def test_yuv_follows_its_matrix_and_range(size, model_size, color, matrix, yuv_range):
    y, u, v = yuv_planes(*size)
    prepare = bc.Preprocessor(model_size, yuv_matrix=matrix, yuv_range=yuv_range, **LEVELS)
    pixels, _ = prepare((y, u, v) if color == "i420" else (y, np.dstack([u, v])), color)
    expected = oracle.levels((y, u, v), color, model_size, "letterbox", matrix, yuv_range)
    # Each plane is within a level, and blue takes 1.2 of the luma and 2.1 of the chroma.
    assert np.abs(pixels[0] - np.nan_to_num(expected, nan=114)).max() < 3


@pytest.mark.parametrize("matrix", oracle.YUV_TO_RGB)
@pytest.mark.parametrize("yuv_range", ["limited", "full"])
def test_flat_colours_are_exact_to_a_fifth_of_a_level(matrix, yuv_range):
    prepare = bc.Preprocessor((2, 2), **LEVELS)
    for y, u, v in noise(50, 3):
        planes = np.full((2, 2), y), np.full((1, 1), u), np.full((1, 1), v)
        pixels, _ = prepare(planes, "i420", yuv_matrix=matrix, yuv_range=yuv_range)
        expected = oracle.levels(planes, "i420", (2, 2), "stretch", matrix, yuv_range)
        assert np.abs(pixels[0] - expected).max() < 0.2


def test_one_array_holds_the_planes_as_opencv_has_them():
    y, u, v = yuv_planes(52, 30)  # each chroma plane ends in the middle of a row
    prepare = bc.Preprocessor((40, 40))
    expected, placement = prepare((y, u, v), "i420")
    interleaved = np.dstack([u, v]).reshape(15, 52)
    i420 = np.concatenate([y, u, v], axis=None).reshape(45, 52)
    nv12 = np.vstack([y, interleaved])
    for frame, color in (i420, "i420"), (nv12, "nv12"):
        for view in frame, VIEWS["crop"](frame):
            assert np.array_equal(prepare(view, color)[0], expected)
            assert prepare(view, color)[1] == placement
    assert np.array_equal(prepare([y, interleaved], "nv12")[0], expected)


@given(SIZES, MODEL_SIZES, st.sampled_from(list(VIEWS)), st.sampled_from(["bgr", "nv12"]))
def test_strides_change_nothing(size, model_size, view, color):
    y, u, v = yuv_planes(*size)
    planes = [y, np.dstack([u, v])] if color == "nv12" else [noise(*size[::-1], 3)]
    views = list(map(VIEWS[view], planes))
    for plane in views:
        plane.flags.writeable = False
    prepare = bc.Preprocessor(model_size, resize="stretch")
    expected, found = (prepare(p if color == "nv12" else p[0], color)[0] for p in (planes, views))
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("channels", ["first", "last"])
@pytest.mark.parametrize(
    "dtype, quantization",
    [
        ("f4", None),
        ("f2", None),
        ("i1", (0.01, -3)),
        ("u1", (0.02, 99)),
        ("i2", (5e-5, 7)),
        ("u2", (1e-4, 9)),
    ],
)
def test_values_are_normalized_and_then_quantized(channels, dtype, quantization):
    frame, mean, std = noise(20, 45, 3), (0.4, 0.5, 0.6), (0.2, 0.25, 0.3)
    options = {"dtype": dtype, "quantization": quantization, "channels": channels}
    prepare = bc.Preprocessor((45, 22), model_color="bgr", mean=mean, std=std, **options)
    pixels = prepare(frame, "rgb")[0][0]
    padded = np.pad(frame[..., ::-1], [(1, 1), (0, 0), (0, 0)], constant_values=114)
    expected = (padded / 255 - mean) / std
    tolerance = 1e-3 if dtype == "f2" else 1e-6
    if quantization:
        limits = np.iinfo(dtype)
        expected = (expected / quantization[0] + quantization[1]).clip(limits.min, limits.max)
        tolerance = 0.51
    assert pixels.dtype == dtype
    pixels = pixels if channels == "last" else pixels.transpose(1, 2, 0)
    assert np.abs(pixels - expected).max() < tolerance


@given(
    SIZES,
    MODEL_SIZES,
    st.booleans(),
    st.sampled_from(["first", "last"]),
    st.sampled_from(["bgr", "rgb"]),
)
def test_the_usual_quantization_keeps_every_byte(size, model_size, is_same_size, channels, color):
    frame = noise(*(model_size if is_same_size else size)[::-1], 3)
    levels, _ = bc.Preprocessor(model_size, scale=1, channels=channels)(frame, color)
    for dtype, zero_point in (np.int8, -128), (np.uint8, 0):
        options = {"dtype": dtype, "quantization": (np.float32(1 / 255), zero_point)}
        pixels, _ = bc.Preprocessor(model_size, channels=channels, **options)(frame, color)
        assert np.array_equal(pixels, levels + zero_point)


def test_a_grey_model_takes_luma():
    prepare = bc.Preprocessor((30, 20), model_color="gray", scale=1)
    frame = noise(20, 30, 3)
    pixels, _ = prepare(frame, "bgr")
    assert pixels.shape == (1, 1, 20, 30)
    assert np.abs(pixels - frame @ (0.114, 0.587, 0.299)).max() < 0.2
    y, u, v = yuv_planes(30, 20)
    assert np.abs(prepare((y, u, v), "i420")[0] - ((y - 16.0) * 255 / 219).clip(0, 255)).max() < 0.2
    assert np.array_equal(prepare(y, "gray")[0][0, 0], y)


def test_out_is_filled_whole_or_refused():
    prepare, frame = bc.Preprocessor((32, 32)), noise(10, 40, 3)
    out = np.full(prepare.shape, np.nan, np.float32)
    assert prepare(frame, "bgr", out)[0] is out
    assert np.array_equal(out, prepare(frame, "bgr")[0])
    read_only = np.frombuffer(out.tobytes(), np.float32).reshape(out.shape)
    for bad in out[0], out[..., ::-1], read_only, out.astype(np.float16), []:
        with pytest.raises((TypeError, ValueError), match="`out`"):
            prepare(frame, "bgr", bad)
    with pytest.raises(ValueError, match="overlap"):
        prepare(out.view(np.uint8)[0, 0], "gray", out)


@pytest.mark.parametrize(
    "frame, color, error, message",
    [
        (None, "bgr", TypeError, "when a read fails"),
        (np.zeros((4, 4, 3)), "bgr", TypeError, "found float64"),
        (noise(4, 4, 4), "bgr", ValueError, "leave out alpha"),
        (noise(3, 4, 5), "rgb", ValueError, r"found \(3, 4, 5\)"),
        (noise(0, 4, 3), "rgb", ValueError, r"found \(0, 4, 3\)"),
        (noise(6, 4, 3), "gray", ValueError, "gray pixels"),
        (noise(7, 4), "nv12", ValueError, "even height"),
        (noise(6, 5), "i420", ValueError, "even height"),
        (yuv_planes(4, 4), "nv12", ValueError, r"\(2, 2, 2\)"),
        ((), "i420", ValueError, "planes"),
        (noise(4, 4, 3), "BGR", ValueError, "`color`"),
    ],
)
def test_bad_frames_are_named(frame, color, error, message):
    with pytest.raises(error, match=message):
        bc.Preprocessor((8, 8))(frame, color)


@pytest.mark.parametrize(
    "name, value",
    [
        ("resize", "crop"), ("pad_value", 256), ("std", (1, 0, 1)), ("mean", (1, 2)),
        ("mean", np.nan), ("scale", "1"), ("scale", 1e300), ("dtype", np.float64),
        ("quantization", (0.1, 0)), ("quantization", (0.1, 0.5)), ("yuv_matrix", "709"),
    ],
)  # fmt: skip
def test_bad_options_are_named(name, value):
    with pytest.raises((TypeError, ValueError), match=f"`{name}`"):
        bc.Preprocessor((8, 8), **{name: value})


def test_integers_that_would_lose_the_picture_are_refused():
    with pytest.raises(ValueError, match="needs its `quantization`"):
        bc.Preprocessor((8, 8), dtype=np.uint8)


def test_threads_and_copies_agree():
    prepare = bc.Preprocessor((96, 64), mean=(0.1, 0.2, 0.3))
    frames = [noise(50 + i, 200 - i, 3) for i in range(40)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda frame: prepare(frame, "bgr")[0], frames))
    for copy in pickle.loads(pickle.dumps(prepare)), dataclasses.replace(prepare):
        assert np.array_equal(results, [copy(frame, "bgr")[0] for frame in frames])


def test_it_needs_no_picture_library():
    code = "import sys, bbox_codec as bc; bc.Preprocessor, bc.Detector\n"
    code += "assert not {'cv2', 'PIL', 'av', 'onnxruntime', 'ai_edge_litert'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
