/* Filling against a ray from each pixel's centre, and clipping against the fill. */
#include "harness.h"

#include <math.h>

enum { RINGS = 2, SIDE = 40 };

static bool holds(const float *ring, size_t count, double x, double y) {
    bool inside = false;
    for (size_t i = 0; i < count; i++) {
        const float *a = ring + 2 * i, *b = ring + 2 * ((i + 1) % count);
        const float *left = a[0] < b[0] ? a : b, *right = a[0] < b[0] ? b : a;
        if (left[0] <= x && x < right[0]) {
            double slope = ((double)right[1] - left[1]) / ((double)right[0] - left[0]);
            inside ^= left[1] + (x - left[0]) * slope <= y;
        }
    }
    return inside;
}

static void check_clip(input *in, const bbc_rings *rings, bool are_tame) {
    bbc_half_plane side = {(float)take(in, 200) / 4, take(in, 2), take(in, 2)};
    size_t capacity = 2 * rings->point_count;
    float *points = NEW(float, 2 * capacity);
    int64_t *starts = NEW(int64_t, RINGS + 1);
    bbc_result count = bbc_clip_rings(rings, &side, points, capacity, starts);
    CHECK(count >= 0 && count == starts[RINGS]);
    if (!are_tame)
        return;
    OBSERVE(points, 2 * count);
    for (bbc_result i = 0; i < count; i++) {
        float value = points[2 * i + side.is_y];
        CHECK(side.keeps_lower ? value <= side.limit : value >= side.limit);
    }
    /* A point this awkward lies on no edge between quarters of a pixel. */
    double x = (double)take(in, SIDE) + 0.318309886, y = (double)take(in, SIDE) + 0.577215665;
    bool is_kept = ((side.is_y ? y : x) < side.limit) == side.keeps_lower;
    bool was_inside = holds(rings->points, (size_t)rings->starts[1], x, y);
    bool is_near_an_edge = false;
    for (int i = 0; i < 4; i++)
        is_near_an_edge |=
            was_inside != holds(rings->points, (size_t)rings->starts[1], x + (i & 1 ? 1e-3 : -1e-3),
                                y + (i & 2 ? 1e-3 : -1e-3));
    bool is_thin =
        holds(points, (size_t)starts[1], x + 1e-3, y) != holds(points, (size_t)starts[1], x, y);
    CHECK(is_near_an_edge || is_thin ||
          holds(points, (size_t)starts[1], x, y) == (was_inside && is_kept));
}

HARNESS {
    size_t width = take(in, SIDE), height = take(in, SIDE), damage = take(in, 16);
    int64_t *starts = NEW(int64_t, RINGS + 1);
    for (size_t i = 0; i < RINGS; i++)
        starts[i + 1] = starts[i] + (int64_t)take(in, 9);
    size_t count = (size_t)starts[RINGS];
    bool are_tame = damage != 1;
    float *points = NEW(float, 2 * count);
    for (size_t i = 0; i < 2 * count; i++)
        points[i] = are_tame ? (float)take(in, 240) / 4 - 10 : take_float(in);
    bbc_rings rings = {points, count, starts, RINGS};
    check_clip(in, &rings, are_tame);

    int32_t plane_of[RINGS] = {0, damage == 2};
    const uint8_t value_of[RINGS] = {3, 200};
    uint8_t *plane = allocate(width * height), *crossings = allocate(width * (height + 1));
    starts[RINGS] += damage == 3;
    bbc_result result =
        observed(bbc_fill_rings(&rings, plane_of, value_of, plane, 1, width, height, crossings));
    CHECK((result < 0) == (damage == 2 || damage == 3));
    for (size_t i = 0; i < width * (height + 1); i++)
        CHECK(!crossings[i]);
    for (size_t i = 0; are_tame && result >= 0 && i < width * height; i++) {
        uint8_t expected = 0;
        for (size_t ring = 0; ring < RINGS; ring++)
            if (holds(points + 2 * starts[ring], (size_t)(starts[ring + 1] - starts[ring]),
                      (double)(i % width) + 0.5, (double)(i / width) + 0.5))
                expected = value_of[ring];
        CHECK(plane[i] == expected);
    }
    OBSERVE(plane, width * height);
}
