"""Run-length masks against pycocotools."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import bbox_codec as bc
from bbox_codec.geometry import run_lengths


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2)), st.sampled_from([0, 1, 700]))
def test_agrees_with_pycocotools(part, margin):
    oracle = pytest.importorskip("pycocotools.mask")
    mask = np.pad(part, [(margin, 0), (2 * margin, margin)])
    size = mask.shape[::-1]
    expected = oracle.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    assert run_lengths.pack(run_lengths.of_mask(mask)) == expected
    assert run_lengths.pack(run_lengths.of_mask(part, size, (2 * margin, margin))) == expected
    assert np.array_equal(run_lengths.to_mask(run_lengths.unpack(expected), size), mask)


@pytest.mark.parametrize("text", ["5", "o", "1 1", "é", "o" * 20 + "0", "4O"])
def test_bad_text_is_refused(text):
    with pytest.raises(bc.FormatError, match="run lengths"):
        run_lengths.to_mask(run_lengths.unpack(text), (2, 2))


@pytest.mark.parametrize(
    ("counts", "text"),
    [
        ([], ""),
        ([0], "0"),
        ([15], "?"),
        ([16], "`0"),
        ([1, 20, 3, 4], "1d03@"),
        ([1, 20, 3, 3], "1d03_O"),
        ([2**59 - 1], "o" * 11 + "?"),
    ],
)
def test_where_a_number_needs_another_character(counts, text):
    assert run_lengths.pack(np.array(counts, np.int64)) == text
    assert run_lengths.unpack(text).tolist() == counts


@pytest.mark.parametrize("text", ["/", "p0", "0P", "o" * 12 + "0"])
def test_text_just_outside_the_format(text):
    with pytest.raises(bc.FormatError, match="packed run lengths"):
        run_lengths.unpack(text)


@pytest.mark.parametrize("counts", [[5], [7], [1, 6], [-1, 1, 6], [2**62] * 4 + [6]])
def test_runs_must_add_up_to_the_picture(counts):
    run_lengths.check(np.array([0, 6, 0]), (2, 3))
    with pytest.raises(bc.FormatError, match="add up to 2x3"):
        run_lengths.check(np.array(counts), (2, 3))


def test_a_mask_starts_at_the_top_left_unless_told():
    assert run_lengths.of_mask(np.ones((1, 1), bool), (2, 3)).tolist() == [0, 1, 5]
    assert run_lengths.of_mask(np.ones((0, 0), bool)).tolist() == [0]


def test_one_run_goes_on_from_the_bottom_of_a_column_to_the_top_of_the_next():
    mask = np.array([[0, 1], [0, 0], [1, 0]], bool)
    assert run_lengths.of_mask(mask).tolist() == [2, 2, 2]
