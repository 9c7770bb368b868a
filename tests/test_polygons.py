"""Outlines against plain Python, where a ray from inside crosses an odd number of sides."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import bbox_codec as bc
from bbox_codec.geometry import rings
from bbox_codec.geometry.polygons import Polygons

WIDTH, HEIGHT = SIZE = 13, 9
seeds = st.integers(0, 2**32 - 1)


def random_objects(seed):
    """Parts that cross themselves and the picture's edges. Some objects have none."""
    rng = np.random.default_rng(seed)
    return [
        [rng.uniform(-3, 16, (rng.integers(3, 8), 2)) for _ in range(rng.integers(0, 4))]
        for _ in range(rng.integers(1, 5))
    ]


def sides(part):
    return zip(part.tolist(), np.roll(part, -1, axis=0).tolist())


def is_inside(part, x, y):
    crossing = [(a, b) for a, b in sides(part) if (a[1] <= y) != (b[1] <= y)]
    return sum(a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0]) < x for a, b in crossing) % 2


def masks_of(objects):
    return [
        [
            [any(is_inside(part, x + 0.5, y + 0.5) for part in parts) for x in range(WIDTH)]
            for y in range(HEIGHT)
        ]
        for parts in objects
    ]


@given(seeds)
def test_masks_hold_the_pixels_whose_centres_are_inside(seed):
    objects = random_objects(seed)
    polygons = Polygons.of(objects)
    clipped = polygons.clipped(SIZE)
    assert polygons.masks(SIZE).tolist() == clipped.masks(SIZE).tolist() == masks_of(objects)
    assert ((clipped.points >= 0) & (clipped.points <= SIZE)).all()


@pytest.mark.parametrize("shift", [(-1.25, 0), (0, -1.25), (11.25, 0), (0, 7.25)])
def test_a_small_overhang_is_clipped_at_each_edge(shift):
    box = np.array([[1.0, 1, 2, 2]]) + np.tile(shift, 2)
    assert Polygons.of_boxes(box).clipped(SIZE).bounds().tolist() == box.clip(0, SIZE * 2).tolist()


@given(seeds)
def test_bounds_and_areas(seed):
    objects = random_objects(seed)
    polygons = Polygons.of(objects)
    points = [np.concatenate(parts or [np.zeros((1, 2))]) for parts in objects]
    assert polygons.bounds().tolist() == [[*each.min(axis=0), *each.max(axis=0)] for each in points]
    areas = [
        sum(abs(sum(a[0] * b[1] - a[1] * b[0] for a, b in sides(part))) / 2 for part in parts)
        for parts in objects
    ]
    np.testing.assert_allclose(polygons.areas(), areas, atol=1e-9)


def listed(objects):
    return [[part.tolist() for part in objects[row]] for row in range(len(objects))]


@given(seeds)
def test_selecting_joining_and_replacing(seed):
    objects = random_objects(seed)
    polygons = Polygons.of(objects)
    assert listed(polygons.take(np.array([len(objects) - 1, 0]))) == listed(
        [objects[-1], objects[0]]
    )
    assert listed(Polygons.join([Polygons.none_for(2), polygons])) == listed([[], [], *objects])
    square = Polygons.of_boxes(np.array([[1.0, 2, 3, 4]]))
    corners = [[[1, 2], [3, 2], [3, 4], [1, 4]]]
    assert listed(polygons.with_others(np.array([0]), square)) == [corners, *listed(objects[1:])]


@given(arrays(bool, (HEIGHT, WIDTH)))
def test_one_traced_ring_fills_to_its_mask_with_holes_and_islands(mask):
    np.testing.assert_array_equal(Polygons.of([[rings.traced(mask)]]).masks(SIZE)[0], mask)


@pytest.mark.parametrize("points", [4, 500])
def test_parts_are_bridged_where_they_are_nearest(points):
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    circle = np.column_stack([np.sin(angles), np.cos(angles)])
    parts = Polygons.of([[circle, np.add(circle, [5, 0]), np.add(circle, [5, 6])], [circle]])
    joined = rings.as_single_rings(parts)
    lengths = [
        sum(np.hypot(b[0] - a[0], b[1] - a[1]) for a, b in sides(each))
        for (each,) in (joined[0], joined[1])
    ]
    assert lengths[0] == pytest.approx(3 * lengths[1] + 2 * 3 + 2 * 4, abs=0.05)
    np.testing.assert_allclose(joined.areas(), parts.areas())


@given(seeds)
def test_a_rotated_box_comes_back_from_its_corners(seed):
    obb = np.random.default_rng(seed).uniform([0, 0, 1, 1, -3], [99, 99, 50, 50, 3], (3, 5))
    np.testing.assert_allclose(
        rings.enclosing_rectangles(bc.geometry.obb_corners(obb)), obb, atol=1e-4
    )


def test_annotations_select_and_draw_at_any_size():
    triangle = [0, 0, 8, 0, 0, 8]
    objects = bc.Annotations(
        [[0, 0, 8, 8], [4, 2, 8, 4]], [3, 1], (8, 8), crowd=[0, 1], polygons=[[triangle], []]
    )
    assert objects.has_outline().tolist() == [True, False]
    assert objects[objects.crowd].masks((4, 4))[0].tolist() == [
        [0] * 4,
        [0, 0, 1, 1],
        [0] * 4,
        [0] * 4,
    ]
    assert objects[0].masks((2, 8))[0].sum(axis=0).tolist() == [6, 2]
    with pytest.raises(ValueError, match="class_id"):
        bc.Annotations([[0, 0, 1, 1]], [1, 2], (8, 8))


@pytest.mark.parametrize("start", range(10))
@pytest.mark.parametrize(
    "ring",
    [
        [
            2,
            0,
            2,
            3,
            4,
            3,
            4,
            -1,
            15,
            -1,
            15,
            6,
            16,
            6,
            16,
            -2,
            2,
            -2,
            2,
            -1,
        ],  # a hook round a corner
        [2, 0, 4, 0, 4, 3, 20, 7, 22, 7, 22, 8, 20, 7, 4, 3, 2, 3, 2, 1],  # a bridge to a lost part
    ],
)
def test_what_is_cut_off_leaves_no_trace_in_the_bounds(ring, start):
    points = np.roll(np.reshape(ring, (-1, 2)), start, axis=0)
    assert Polygons.of([[points]]).clipped(SIZE).bounds().tolist() == [[2, 0, 4, 3]]


@pytest.mark.parametrize("count", [0, 1, 255, 256, 511])
def test_a_number_map_has_the_last_object_on_top(count):
    boxes = np.array([[first, 0, first + 2, 1] for first in range(count)], float).reshape(-1, 4)
    numbers = Polygons.of_boxes(boxes).number_map((count + 2, 2))
    assert numbers.dtype == (np.uint8 if count <= 255 else np.int32)
    assert numbers.tolist() == [[*range(1, count + 1), count, 0], [0] * (count + 2)]


@given(seeds, st.integers(0, 4), st.integers(0, 4))
def test_a_run_of_objects(seed, first, length):
    objects = random_objects(seed) * 8
    run = Polygons.of(objects).between(first, first + length)
    assert listed(run) == listed(objects[first : first + length])
    assert len(run.points) == run.part_starts[-1]


def test_a_part_without_points_has_no_area():
    triangle = [1, 1, 4, 1, 1, 5]
    assert Polygons.of([[[], triangle, []], [[7, 7]], [triangle]]).areas().tolist() == [6, 0, 6]


def test_clipping_from_a_corner():
    clipped = Polygons.of_boxes(np.array([[1.0, 2, 9, 9]])).clipped((7, 8), (3, 4))
    assert clipped.bounds().tolist() == [[3, 4, 7, 8]]


def test_objects_without_outlines():
    nothing = Polygons.none_for(2)
    assert (nothing.points.shape, nothing.part_starts.tolist()) == ((0, 2), [0])
    assert rings.bridged([]).shape == (0, 2)


def test_a_bridged_ring_passes_only_its_bridges_ends_twice():
    left, right = np.array([[0, 0], [2, 1], [0, 2]]), np.array([[7, 0], [7, 2], [5, 1]])
    expected = [[0, 0], [2, 1], [5, 1], [7, 0], [7, 2], [5, 1], [2, 1], [0, 2]]
    assert rings.bridged([left, right]).tolist() == expected
    assert rings.bridged([left]).tolist() == left.tolist()


def test_two_parts_become_one_ring():
    triangle = [0, 0, 2, 1, 0, 2]
    joined = rings.as_single_rings(Polygons.of([[], [triangle, triangle], [triangle]]))
    assert joined.part_counts().tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("ring", "expected"),
    [
        ([1, 2, 4, 2, 4, 5, 9, 8, 4, 5, 1, 5, 1, 2], [1, 2, 4, 5]),
        ([1, 2, 4, 2, 4, 5, 9, 8, 4, 5, 1, 5], [1, 2, 9, 8]),  # a spike is no bridge
        ([3, 3, 8, 8, 3, 3, 8, 8], [0, 0, 0, 0]),
    ],
)
def test_a_bridge_is_trimmed_from_the_bounds(ring, expected):
    polygons = Polygons.of([[[0, 0, 5, 0, 0, 5]], [ring]])
    xyxy = polygons.bounds()
    rings.trim_bridges(xyxy, polygons, np.array([0, 1]), SIZE)
    assert xyxy.tolist() == [[0, 0, 5, 5], expected]


@given(seeds)
def test_the_rectangle_in_a_direction(seed):
    obb = np.random.default_rng(seed).uniform([0, 0, 1, 1, -3], [99, 99, 50, 50, 3], (3, 5))
    corners = bc.geometry.obb_corners(obb)
    side_middles = (corners + np.roll(corners, 1, axis=1)) / 2
    directions = corners[:, 1] - corners[:, 0]
    around = rings.rectangles_around(Polygons.of_corners(side_middles), directions)
    np.testing.assert_allclose(around.points.reshape(3, 4, 2), corners, atol=1e-4)
