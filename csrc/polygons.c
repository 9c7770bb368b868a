/* Filling and clipping polygons. A part is a ring of points, and its inside is where a ray crosses
 * it an odd number of times. */
#include "internal.h"

#include <math.h>

typedef struct {
    float x, y;
} point;

typedef struct {
    size_t left, top, right, bottom;
} region;

/* The first pixel whose centre is at or past `edge`, within 0 to `length`. */
INLINE size_t first_pixel_from(double edge, size_t length) {
    double before = clamp(edge - 0.5, 0, (double)length);
    size_t whole = (size_t)before;
    return whole + ((double)whole < before);
}

static bool ring_at(const bbc_rings *rings, size_t index, const point **first, size_t *count) {
    size_t start = offset_at(rings->starts, index);
    size_t end = offset_at(rings->starts, index + 1);
    if (start > end || end > rings->point_count)
        return false;
    *first = (const point *)rings->points + start;
    *count = end - start;
    return true;
}

/* Marks, in each column that the edge spans, the first pixel below it. */
static void toggle_edge(point from, point to, size_t width, size_t height, uint8_t *crossings,
                        region *touched) {
    if (from.x > to.x) { /* so that an edge and its return cancel exactly */
        point swapped = from;
        from = to;
        to = swapped;
    }
    size_t first = first_pixel_from(from.x, width);
    size_t end = first_pixel_from(to.x, width);
    if (first >= end)
        return;
    double slope = ((double)to.y - from.y) / ((double)to.x - from.x);
    for (size_t x = first; x < end; x++) {
        size_t y = first_pixel_from(from.y + ((double)x + 0.5 - from.x) * slope, height);
        crossings[y * width + x] ^= 1;
        touched->top = MIN(touched->top, y);
        touched->bottom = MAX(touched->bottom, y);
    }
    touched->left = MIN(touched->left, first);
    touched->right = MAX(touched->right, end);
}

/* Hands a row's parity down to the next, and leaves the row clear. */
INLINE void inline_paint_row(uint8_t *restrict inside, uint8_t *restrict below, size_t count,
                             uint8_t value, uint8_t *restrict out) {
    for (size_t x = 0; x < count; x++) {
        out[x] = (uint8_t)((out[x] & (inside[x] - 1)) | (value & -inside[x]));
        below[x] ^= inside[x];
        inside[x] = 0;
    }
}
VECTORISED(void, paint_row,
           (uint8_t *inside, uint8_t *below, size_t count, uint8_t value, uint8_t *out),
           (inside, below, count, value, out))

static void fill_ring(const point *ring, size_t count, uint8_t value, size_t width, size_t height,
                      uint8_t *crossings, uint8_t *out) {
    region touched = {width, height, 0, 0};
    for (size_t i = 0; i < count; i++)
        toggle_edge(ring[i ? i - 1 : count - 1], ring[i], width, height, crossings, &touched);
    if (touched.left >= touched.right)
        return;
    size_t span = touched.right - touched.left;
    for (size_t y = touched.top; y < touched.bottom; y++) {
        size_t at = y * width + touched.left;
        paint_row(crossings + at, crossings + at + width, span, value, out + at);
    }
    memset(crossings + touched.bottom * width + touched.left, 0, span);
}

bbc_result bbc_fill_rings(const bbc_rings *rings, const int32_t *plane_of, const uint8_t *value_of,
                          uint8_t *planes, size_t plane_count, size_t width, size_t height,
                          uint8_t *crossings) {
    for (size_t index = 0; index < rings->count; index++) {
        const point *ring;
        size_t count;
        size_t plane = (size_t)plane_of[index];
        if (!ring_at(rings, index, &ring, &count) || plane >= plane_count)
            return fault(BBC_BAD_ARGUMENT, index);
        uint8_t *out = planes + plane * width * height;
        fill_ring(ring, count, value_of[index], width, height, crossings, out);
    }
    return (bbc_result)rings->count;
}

INLINE double depth_inside(point at, const bbc_half_plane *side) {
    double past_the_limit = (double)(side->is_y ? at.y : at.x) - side->limit;
    return side->keeps_lower ? -past_the_limit : past_the_limit;
}

static point crossing_of(point inside, point outside, const bbc_half_plane *side) {
    double depth = depth_inside(inside, side);
    double share = depth / (depth - depth_inside(outside, side));
    if (side->is_y)
        return (point){(float)(inside.x + share * ((double)outside.x - inside.x)), side->limit};
    return (point){side->limit, (float)(inside.y + share * ((double)outside.y - inside.y))};
}

/* Whether a path turns straight back at `tip`, or stands still. */
static bool is_spike(point before, point tip, point after) {
    double in_x = (double)tip.x - before.x, in_y = (double)tip.y - before.y;
    double out_x = (double)after.x - tip.x, out_y = (double)after.y - tip.y;
    return in_x * out_y == in_y * out_x && in_x * out_x + in_y * out_y <= 0;
}

/* Cutting leaves lines without width where a ring went round a corner or over a bridge. They hold
 * no pixel, but would widen its bounds. Returns the number of points left. */
static size_t remove_spikes(point *ring, size_t count) {
    size_t first = 0, end = 0;
    for (size_t i = 0; i < count; i++) {
        while (end >= 2 && is_spike(ring[end - 2], ring[end - 1], ring[i]))
            end--;
        ring[end++] = ring[i];
    }
    while (end - first >= 3) { /* where the ring closes */
        if (is_spike(ring[end - 2], ring[end - 1], ring[first])) {
            end--;
        } else if (is_spike(ring[end - 1], ring[first], ring[first + 1])) {
            first++;
        } else {
            memmove(ring, ring + first, (end - first) * sizeof *ring);
            return end - first;
        }
    }
    return 0;
}

bbc_result bbc_clip_rings(const bbc_rings *rings, const bbc_half_plane *side, float *points,
                          size_t capacity, int64_t *starts) {
    point *out = (point *)points;
    size_t used = 0;
    starts[0] = 0;
    for (size_t index = 0; index < rings->count; index++) {
        const point *ring;
        size_t count;
        if (!ring_at(rings, index, &ring, &count) || count > (capacity - used) / 2)
            return fault(BBC_BAD_ARGUMENT, index);
        size_t first = used;
        bool is_cut = false;
        for (size_t i = 0; i < count; i++) {
            point before = ring[i ? i - 1 : count - 1];
            point here = ring[i];
            bool was_inside = depth_inside(before, side) >= 0;
            bool is_inside = depth_inside(here, side) >= 0;
            if (was_inside && !is_inside)
                out[used++] = crossing_of(before, here, side);
            if (is_inside && !was_inside)
                out[used++] = crossing_of(here, before, side);
            if (is_inside)
                out[used++] = here;
            is_cut |= !is_inside;
        }
        if (is_cut)
            used = first + remove_spikes(out + first, used - first);
        starts[index + 1] = (int64_t)used;
    }
    return (bbc_result)used;
}
