/* Bilinear resampling of instance masks. */
#include "sampling.h"

enum { STRIP = 512 };

INLINE void stretch_row(const uint8_t *row, const neighbours *columns, size_t count, float *out) {
    for (size_t i = 0; i < count; i++) {
        int before = row[columns[i].before], after = row[columns[i].after];
        out[i] = (float)before + (float)(after - before) * columns[i].weight;
    }
}

INLINE void blend_rows(const float *restrict above, const float *restrict below, float weight,
                       size_t count, bool binary, uint8_t *restrict out) {
    if (binary)
        for (size_t i = 0; i < count; i++)
            out[i] = above[i] + (below[i] - above[i]) * weight > 127.5f;
    else
        for (size_t i = 0; i < count; i++)
            out[i] = (uint8_t)(int32_t)(above[i] + (below[i] - above[i]) * weight + 0.5f);
}

/* Masks are usually enlarged, so each input row is stretched once and serves many output rows. */
INLINE void inline_resample_strip(const uint8_t *mask, size_t width, size_t height,
                                  const neighbours *columns, size_t count, const bbc_sampling *y,
                                  bool binary, uint8_t *out, size_t out_width) {
    float stretched[2][STRIP];
    size_t held[2] = {SIZE_MAX, SIZE_MAX};
    for (size_t row = y->first; row < y->last; row++) {
        neighbours rows = neighbours_of(y, row, height);
        for (size_t needed = rows.before; needed <= rows.after; needed++)
            if (held[needed % 2] != needed) {
                held[needed % 2] = needed;
                stretch_row(mask + needed * width, columns, count, stretched[needed % 2]);
            }
        blend_rows(stretched[rows.before % 2], stretched[rows.after % 2], rows.weight, count,
                   binary, out + row * out_width);
    }
}
VECTORISED(void, resample_strip,
           (const uint8_t *mask, size_t width, size_t height, const neighbours *columns,
            size_t count, const bbc_sampling *y, bool binary, uint8_t *out, size_t out_width),
           (mask, width, height, columns, count, y, binary, out, out_width))

bbc_result bbc_resample_mask(const uint8_t *mask, size_t width, size_t height, uint8_t *out,
                             size_t out_width, size_t out_height, const bbc_sampling *x,
                             const bbc_sampling *y, bool binary) {
    if (!sampling_fits(width, height, out_width, out_height, x, y))
        return fault(BBC_BAD_ARGUMENT, 0);
    for (size_t first = x->first; first < x->last; first += STRIP) {
        neighbours columns[STRIP];
        size_t count = MIN(x->last - first, STRIP);
        for (size_t i = 0; i < count; i++)
            columns[i] = neighbours_of(x, first + i, width);
        resample_strip(mask, width, height, columns, count, y, binary, out + first, out_width);
    }
    return 0;
}
