#include "sampling_input.h"

HARNESS {
    size_t width = take(in, 24), height = take(in, 24);
    size_t out_width = take(in, 700), out_height = take(in, 12), out_size = out_width * out_height;
    bbc_sampling x = take_sampling(in, out_width), y = take_sampling(in, out_height);
    uint8_t *mask = take_pattern(in, width * height);
    uint8_t *values = allocate(out_size), *flags = allocate(out_size);
    if (observed(bbc_resample_mask(mask, width, height, values, out_width, out_height, &x, &y,
                                   false)) < 0)
        return;
    CHECK(!bbc_resample_mask(mask, width, height, flags, out_width, out_height, &x, &y, true));
    uint8_t lowest = 255, highest = 0;
    for (size_t i = 0; i < width * height; i++) {
        lowest = mask[i] < lowest ? mask[i] : lowest;
        highest = mask[i] > highest ? mask[i] : highest;
    }
    for (size_t i = 0; i < out_size; i++) {
        size_t column = i % out_width, row = i / out_width;
        if (column >= x.first && column < x.last && row >= y.first && row < y.last)
            CHECK(values[i] >= lowest && values[i] <= highest &&
                  (values[i] == 128 || flags[i] == (values[i] > 127)));
        else
            CHECK(!values[i] && !flags[i]);
    }
    OBSERVE(values, out_size);
    OBSERVE(flags, out_size);
}
