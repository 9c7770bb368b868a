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
