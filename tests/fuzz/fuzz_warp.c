/* The affine warp against bilinear sampling in doubles. */
#include "harness.h"

#include <math.h>

static double bilinear(const uint8_t *plane, size_t width, size_t height, double x, double y) {
    x = fmin(fmax(x - 0.5, 0), (double)width - 1);
    y = fmin(fmax(y - 0.5, 0), (double)height - 1);
    const uint8_t *above = plane + (size_t)y * width;
    const uint8_t *below = plane + (size_t)ceil(y) * width;
    size_t left = (size_t)x;
    size_t right = (size_t)ceil(x);
    double across = x - floor(x);
    double down = y - floor(y);
    return (above[left] * (1 - across) + above[right] * across) * (1 - down) +
           (below[left] * (1 - across) + below[right] * across) * down;
}

static void take_map(input *in, bool is_wild, double *map) {
    for (size_t i = 0; i < 2; i++)
        map[i] = is_wild ? take_float(in) : ((double)take(in, 256) - 128) / 56;
    map[2] = is_wild ? take_float(in) : (double)take(in, 256) / 4 - 8;
}

/* How far a coordinate is inside both the picture and the canvas. */
static double depth(double at, double corner, size_t length, double canvas) {
    return fmin(at - fmax(corner, 0), fmin(corner + (double)length, canvas) - at);
}

HARNESS {
    size_t width = take(in, 48), height = take(in, 48);
    size_t out_width = take(in, 48), out_height = take(in, 8);
    bool is_wild = take(in, 8) == 1;
    bbc_warp warp;
    take_map(in, is_wild, warp.x);
    take_map(in, is_wild, warp.y);
    warp.left = (int32_t)take(in, 16) - 8;
    warp.top = (int32_t)take(in, 16) - 8;
    warp.canvas_width = 64 - (int32_t)take(in, 65);
    warp.canvas_height = 64 - (int32_t)take(in, 65);
    const uint8_t *picture = take_pattern(in, 3 * width * height);
    size_t out_size = out_width * out_height;
    uint8_t *out = allocate(3 * out_size);
    if (observed(bbc_warp_picture(picture, width, height, out, out_width, out_height, &warp)) < 0) {
        CHECK(is_wild);
        return;
    }
    for (size_t i = 0; i < 3 * out_size; i++) {
        double column = (double)(i % out_width) + 0.5;
        double row = (double)(i % out_size / out_width) + 0.5;
        double x = warp.x[0] * column + warp.x[1] * row + warp.x[2];
        double y = warp.y[0] * column + warp.y[1] * row + warp.y[2];
        double inside = fmin(depth(x, warp.left, width, warp.canvas_width),
                             depth(y, warp.top, height, warp.canvas_height));
        const uint8_t *plane = picture + i / out_size * width * height;
        if (inside < -1e-6)
            CHECK(!out[i]);
        if (inside > 1e-6) /* a position is off by up to 1/64 on each axis, or 4 levels */
            CHECK(fabs(out[i] - bilinear(plane, width, height, x - warp.left, y - warp.top)) <= 9);
    }
    OBSERVE(out, 3 * out_size);
}
