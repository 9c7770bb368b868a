"""Pixels' memory is used again, but never while anybody holds it."""

import tracemalloc

import numpy as np

from bbox_codec.pictures import recycling


def address_of(pixels):
    return pixels.__array_interface__["data"][0]


def test_a_dropped_array_serves_the_next_of_a_similar_size():
    first = address_of(recycling.empty((3, 480, 640)))
    assert address_of(recycling.empty((479, 640, 3))) == first


def test_a_view_or_a_buffer_keeps_its_memory():
    holders = [lambda pixels: pixels[1:].T[::2], lambda pixels: memoryview(pixels.ravel())]
    for hold in holders:
        pixels = recycling.empty((3, 50, 60))
        pixels.fill(7)
        held = hold(pixels)
        del pixels
        recycling.empty((3, 50, 60)).fill(9)
        assert (np.asarray(held) == 7).all()


def test_idle_memory_is_bounded():
    tracemalloc.start()
    for megabytes in range(20, 60, 4):
        recycling.empty((megabytes, 2**20))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 130 * 2**20
