#include "sampling_input.h"

#include <math.h>

static double position(const bbc_sampling *axis, size_t pixel, size_t length) {
    return fmin(fmax(((double)pixel + 0.5) * axis->gain + axis->pad - 0.5, 0), (double)length - 1);
}

static double bilinear(const uint8_t *plane, size_t width, double x, double y) {
    const uint8_t *above = plane + (size_t)y * width, *below = plane + (size_t)ceil(y) * width;
    size_t left = (size_t)x, right = (size_t)ceil(x);
    x -= floor(x), y -= floor(y);
    return (above[left] * (1 - x) + above[right] * x) * (1 - y) +
           (below[left] * (1 - x) + below[right] * x) * y;
}

static void check_hsv(const uint8_t *picture, size_t count, const float *gains) {
    uint8_t *out = allocate(3 * count);
    if (observed(bbc_adjust_hsv(picture, count, gains[0], gains[1], gains[2], out)) < 0)
        return;
    for (size_t i = 0; i < count; i++) {
        double value = fmax(picture[i], fmax(picture[count + i], picture[2 * count + i]));
        double changed = fmax(out[i], fmax(out[count + i], out[2 * count + i]));
        CHECK(fabs(changed - fmin(value * gains[2], 255)) < 1);
    }
    OBSERVE(out, 3 * count);
}

HARNESS {
    bool wide = take(in, 16) == 1;
    size_t width = take(in, wide ? 2600 : 90), height = take(in, 4);
    size_t out_width = take(in, wide ? 1300 : 70), out_height = take(in, 4);
    bbc_sampling x = take_sampling(in, out_width), y = take_sampling(in, out_height);
    float gains[] = {(float)take(in, 256) / 250, (float)take(in, 256) / 125,
                     (float)take(in, 256) / 125};
    uint8_t *picture = take_pattern(in, 3 * width * height),
            *out = allocate(3 * out_width * out_height);
    check_hsv(picture, width * height, gains);
    if (observed(bbc_scale_picture(picture, width, height, out, out_width, out_height, &x, &y)) < 0)
        return;
    for (size_t i = 0; i < 3 * out_width * out_height; i++) {
        size_t column = i % out_width, row = i / out_width % out_height,
               plane = i / out_width / out_height;
        if (column < x.first || column >= x.last || row < y.first || row >= y.last)
            CHECK(!out[i]);
        else
            CHECK(fabs(out[i] - bilinear(picture + plane * width * height, width,
                                         position(&x, column, width), position(&y, row, height))) <=
                  5);
    }
    OBSERVE(out, 3 * out_width * out_height);
}
