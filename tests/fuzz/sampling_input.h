#include "harness.h"

static bbc_sampling take_sampling(input *in, size_t length) {
    bool wild = take(in, 4) == 0;
    double gain = wild ? take_float(in) : (double)take(in, 256) / 64;
    double pad = wild ? take_float(in) : (double)take(in, 256) / 16 - 4;
    size_t first = take(in, length + 1);
    return (bbc_sampling){gain, pad, first, take(in, length + 2)};
}
