/* Where bilinear samples fall, for masks and for pictures. */
#ifndef BBC_SAMPLING_H
#define BBC_SAMPLING_H

#include "internal.h"

/* The two input pixels around a sample, and the weight of the second. Edges repeat. */
typedef struct {
    uint32_t before, after;
    float weight;
} neighbours;

INLINE neighbours neighbours_of(const bbc_sampling *axis, size_t pixel, size_t length) {
    double last = (double)(length - 1);
    double at = clamp(((double)pixel + 0.5) * axis->gain + axis->pad - 0.5, 0, last);
    uint32_t before = (uint32_t)at;
    return (neighbours){before, before + (at < last), (float)(at - before)};
}

INLINE bool sampling_fits(size_t width, size_t height, size_t out_width, size_t out_height,
                          const bbc_sampling *x, const bbc_sampling *y) {
    return width && height && MAX(width, height) <= UINT32_MAX && x->last <= out_width &&
           y->last <= out_height;
}

#endif
