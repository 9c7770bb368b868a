/* The stages of bbc_prepare_frame. They hand one another lines: one channel of part of a row, as
 * 16-bit levels, which stay in the processor's first cache. */
#ifndef BBC_FRAMES_H
#define BBC_FRAMES_H

#include "internal.h"

#if defined(BBC_X86)
#include <immintrin.h>
#elif defined(BBC_ARM)
#include <arm_neon.h>
#endif

enum {
    MAX_CHANNELS = 3,
    STRIP = 640, /* the columns done at a time: a whole row of the usual model */
    LEVEL = 128, /* one grey level in a line */
    LANE = 16,   /* the bytes that one shuffle picks from */
    BLOCK = 16   /* the pixels of one turn of a vector loop: two lanes of 16-bit levels */
};

typedef struct {
    _Alignas(64) uint16_t at[STRIP];
} line;

/* ---- Sampling (frames_sample.c) ------------------------------------------------------------ */

/* Where a strip's columns fall in any row of a plane. */
typedef struct {
    size_t count, channels;
    uint32_t channel_offsets[MAX_CHANNELS];
    uint32_t before[STRIP], after[STRIP]; /* the offsets of the two pixels to blend */
    uint16_t weight[STRIP];               /* that of `after`, from 1 to 2047 of 2048 */
    bool only_picks;                      /* every column falls on one pixel, as from 1920 to 640 */
    /* The same for shuffles. A lane of byte pairs is picked from `windows` runs of LANE bytes. */
    size_t windows; /* 0 where shuffles cannot do it */
    size_t
        even_blocks; /* from the first, whose lanes all have the first lane's picks and weights */
    uint32_t starts[STRIP];
    _Alignas(32) uint16_t picks[STRIP][LANE / 2];
    _Alignas(32) uint16_t coarse[STRIP / 2][LANE / 2], fine[STRIP / 2][LANE / 2]; /* of weights */
} column_plan;

typedef struct {
    const uint8_t *data;
    const bbc_frame_plane *plane;
    column_plan columns;
    size_t held[2]; /* the rows of the plane that `sampled` holds */
    line sampled[2][MAX_CHANNELS];
} sampler;

void bbc_start_strip(sampler *self, const uint8_t *data, const bbc_frame_plane *plane, size_t first,
                     size_t count);

/* Returns a line for each channel of one output row. They are in `spare` or in the sampler. */
const line *bbc_sample_row(sampler *self, size_t row, line *spare);

/* ---- Storing (frames_store.c) -------------------------------------------------------------- */

/* A line in the model's type. */
typedef union {
    _Alignas(64) uint8_t bytes[STRIP];
    uint16_t halves[STRIP];
    float floats[STRIP];
} stored_line;

INLINE size_t size_of_type(enum bbc_input_type type) {
    if (type == BBC_INPUT_FLOAT32)
        return 4;
    return type == BBC_INPUT_INT8 || type == BBC_INPUT_UINT8 ? 1 : 2;
}

/* Normalizes levels to the model's type. */
void bbc_store_levels(const uint16_t *levels, size_t count, const bbc_input_channel *channel,
                      enum bbc_input_type type, void *out);

/* The same for three channels, which it interleaves. */
void bbc_store_pixels(const line *const *lines, size_t count, const bbc_model_input *input,
                      void *out);

/* Whether an input is pixels of three bytes, each a level counted from the type's lowest value. */
bool bbc_takes_plain_pixels(const bbc_model_input *input);

/* For such an input, from packed pixels of the same size. Channel c of each
 * pixel is its byte `order[c]`. */
void bbc_reorder_bytes(const uint8_t *pixels, size_t count, const uint8_t order[MAX_CHANNELS],
                       enum bbc_input_type type, uint8_t *out);

#endif
