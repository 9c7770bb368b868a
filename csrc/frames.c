/* A camera frame to a model's input, in one pass over each: every output row is sampled, has its
 * colours mixed, and is stored while it is still in the cache. */
#include "frames.h"
#include "sampling.h"

#include <math.h>

/* ---- Colours ------------------------------------------------------------------------------- */

enum {
    MIX_ONE = 1 << 13,                  /* so that shares run from -4 to 4 */
    MIXED_LEVEL = LEVEL * MIX_ONE >> 16 /* which leaves room for colours far out of gamut */
};

typedef struct {
    size_t only_source; /* MAX_CHANNELS unless one of the frame's channels is taken as it is */
    int16_t shares[MAX_CHANNELS], offset;
} mixture;

static mixture mixture_of(const bbc_input_channel *channel, size_t source_count) {
    mixture mix = {.only_source = MAX_CHANNELS};
    size_t used = 0;
    for (size_t c = 0; c < source_count; c++) {
        mix.shares[c] = (int16_t)clamp(rint(channel->mix[c] * MIX_ONE), INT16_MIN, INT16_MAX);
        used += mix.shares[c] != 0;
        if (mix.shares[c] == MIX_ONE)
            mix.only_source = c;
    }
    if (used != 1 || channel->offset != 0)
        mix.only_source = MAX_CHANNELS;
    /* Each product is rounded down, which loses a half on average. */
    mix.offset = (int16_t)clamp(rint((double)channel->offset * MIXED_LEVEL + (double)used / 2),
                                INT16_MIN, INT16_MAX);
    return mix;
}

INLINE int16_t part_of(uint16_t level, int16_t share) {
    return (int16_t)((int16_t)level * share >> 16);
}

INLINE void inline_mix_lines(const line *const *sources, mixture mix, size_t count,
                             uint16_t *restrict out) {
    const uint16_t *a = sources[0]->at, *b = sources[1]->at, *c = sources[2]->at;
    for (size_t i = 0; i < count; i++) {
        int16_t sum = (int16_t)(mix.offset + part_of(a[i], mix.shares[0]) +
                                part_of(b[i], mix.shares[1]) + part_of(c[i], mix.shares[2]));
        int16_t raised = MAX(sum, 0);
        int16_t level = MIN(raised, 255 * MIXED_LEVEL);
        out[i] = (uint16_t)(level * (LEVEL / MIXED_LEVEL));
    }
}
VECTORISED(void, mix_lines, (const line *const *sources, mixture mix, size_t count, uint16_t *out),
           (sources, mix, count, out))

/* ---- The border ---------------------------------------------------------------------------- */

enum { PATTERN = 192 /* bytes: whole pixels of every size, and whole vectors */ };

INLINE void inline_fill(const uint8_t *restrict pattern, size_t size, uint8_t *restrict out) {
    typedef uint8_t vector __attribute__((vector_size(32), aligned(1), may_alias));
    size_t done = 0;
    for (; done + PATTERN <= size; done += PATTERN)
        for (size_t i = 0; i < PATTERN / sizeof(vector); i++)
            ((vector *)(out + done))[i] = ((const vector *)pattern)[i];
    memcpy(out + done, pattern, size - done);
}
VECTORISED(void, fill, (const uint8_t *pattern, size_t size, uint8_t *out), (pattern, size, out))

/* Fills what is outside the picture, in one plane that holds `count` channels from `first`. */
static void pad_plane(const bbc_model_input *input, size_t first, size_t count,
                      const bbc_sampling *x, const bbc_sampling *y, uint8_t *out) {
    size_t item_size = size_of_type(input->type), pixel_size = count * item_size;
    uint8_t pattern[PATTERN];
    for (size_t c = 0; c < count; c++) {
        const bbc_input_channel *channel = &input->channels[first + c];
        uint16_t level = (uint16_t)(clamp(channel->pad, 0, 255) * LEVEL + 0.5);
        stored_line stored;
        bbc_store_levels(&level, 1, channel, input->type, &stored);
        memcpy(pattern + c * item_size, &stored, item_size);
    }
    for (size_t i = pixel_size; i < PATTERN; i++)
        pattern[i] = pattern[i - pixel_size];
    /* The end of one row and the start of the next are one run. */
    size_t start = 0;
    for (size_t row = y->first; row < y->last; row++) {
        size_t end = row * input->width + x->first;
        if (end > start)
            fill(pattern, (end - start) * pixel_size, out + start * pixel_size);
        start = row * input->width + x->last;
    }
    fill(pattern, (input->width * input->height - start) * pixel_size, out + start * pixel_size);
}

/* ---- The picture --------------------------------------------------------------------------- */

static void store_row(const line *const *lines, size_t count, const bbc_model_input *input,
                      size_t first_pixel, uint8_t *out) {
    size_t item_size = size_of_type(input->type), plane_length = input->width * input->height;
    if (input->channels_last && input->channel_count == MAX_CHANNELS) {
        bbc_store_pixels(lines, count, input, out + first_pixel * MAX_CHANNELS * item_size);
        return;
    }
    for (size_t c = 0; c < input->channel_count; c++)
        bbc_store_levels(lines[c]->at, count, &input->channels[c], input->type,
                         out + (c * plane_length + first_pixel) * item_size);
}

static void prepare_strip(sampler *samplers, size_t plane_count, const mixture *mixtures,
                          const bbc_model_input *input, size_t first_column, uint8_t *out) {
    const bbc_sampling *y = &samplers[0].plane->y;
    size_t count = samplers[0].columns.count;
    line blended[MAX_CHANNELS], mixed[MAX_CHANNELS];
    for (size_t row = y->first; row < y->last; row++) {
        const line *sources[MAX_CHANNELS], *lines[MAX_CHANNELS];
        size_t source_count = 0;
        for (size_t i = 0; i < plane_count; i++) {
            const line *sampled = bbc_sample_row(&samplers[i], row, blended + source_count);
            for (size_t c = 0; c < samplers[i].columns.channels; c++)
                sources[source_count++] = &sampled[c];
        }
        while (source_count < MAX_CHANNELS)
            sources[source_count++] = sources[0]; /* whose share is zero */
        for (size_t c = 0; c < input->channel_count; c++) {
            bool is_mixed = mixtures[c].only_source == MAX_CHANNELS;
            if (is_mixed)
                mix_lines(sources, mixtures[c], count, mixed[c].at);
            lines[c] = is_mixed ? &mixed[c] : sources[mixtures[c].only_source];
        }
        store_row(lines, count, input, row * input->width + first_column, out);
    }
}

/* ---- Frames that already have the model's size and layout ---------------------------------- */

static bool is_one_to_one(const bbc_sampling *axis, size_t length) {
    return axis->gain == 1 && axis->pad == -(double)axis->first &&
           axis->last - axis->first == length;
}

/* As for a camera of 640x480 and a quantized model of 640, where lines would take most of the time.
 */
static bool needs_only_reordering(const bbc_frame_plane *plane, const mixture *mixtures,
                                  const bbc_model_input *input) {
    if (!bbc_takes_plain_pixels(input))
        return false;
    for (size_t c = 0; c < MAX_CHANNELS; c++)
        if (mixtures[c].only_source == MAX_CHANNELS)
            return false;
    bool is_packed = plane->channels == MAX_CHANNELS && plane->channel_step == 1 &&
                     plane->pixel_step == MAX_CHANNELS && plane->row_step >= 0;
    return is_packed && is_one_to_one(&plane->x, plane->width) &&
           is_one_to_one(&plane->y, plane->height);
}

static void reorder_rows(const uint8_t *data, const bbc_frame_plane *plane, const mixture *mixtures,
                         const bbc_model_input *input, uint8_t *out) {
    uint8_t order[MAX_CHANNELS];
    for (size_t c = 0; c < MAX_CHANNELS; c++)
        order[c] = (uint8_t)mixtures[c].only_source;
    for (size_t row = 0; row < plane->height; row++) {
        size_t first_pixel = (plane->y.first + row) * input->width + plane->x.first;
        bbc_reorder_bytes(data + row * (size_t)plane->row_step, plane->width, order, input->type,
                          out + first_pixel * MAX_CHANNELS);
    }
}

/* ---- Checks -------------------------------------------------------------------------------- */

/* Adds the bytes that an axis spans to `span`, unless that would pass `limit`. */
static bool add_span(size_t count, int64_t step, uint64_t limit, uint64_t *span) {
    uint64_t distance = step < 0 ? -(uint64_t)step : (uint64_t)step;
    if (!count || distance > INT32_MAX || (distance && count - 1 > (limit - *span) / distance))
        return false;
    *span += (count - 1) * distance;
    return true;
}

static bool plane_fits(const bbc_frame_plane *plane, const bbc_model_input *input) {
    uint64_t span = 1, row_limit = MIN(plane->size, INT32_MAX);
    return plane->size && plane->channels <= MAX_CHANNELS &&
           add_span(plane->channels, plane->channel_step, row_limit, &span) &&
           add_span(plane->width, plane->pixel_step, row_limit, &span) &&
           add_span(plane->height, plane->row_step, plane->size, &span) &&
           sampling_fits(plane->width, plane->height, input->width, input->height, &plane->x,
                         &plane->y);
}

static bool cover_the_same(const bbc_sampling *a, const bbc_sampling *b) {
    return a->first < a->last && a->first == b->first && a->last == b->last;
}

static bool input_fits(const bbc_model_input *input, size_t size) {
    if (input->channel_count != 1 && input->channel_count != MAX_CHANNELS)
        return false;
    for (size_t c = 0; c < input->channel_count; c++)
        if (!isfinite(input->channels[c].gain) || !isfinite(input->channels[c].bias))
            return false;
    size_t pixel_count = size / size_of_type(input->type) / input->channel_count;
    return input->type <= BBC_INPUT_UINT16 && input->width &&
           input->height <= pixel_count / input->width;
}

bbc_result bbc_prepare_frame(const uint8_t *const *data, const bbc_frame_plane *planes,
                             size_t plane_count, const bbc_model_input *input, uint8_t *out,
                             size_t out_size) {
    size_t source_count = 0;
    for (size_t i = 0; i < plane_count; i++) {
        if (!plane_fits(&planes[i], input) || !cover_the_same(&planes[i].x, &planes[0].x) ||
            !cover_the_same(&planes[i].y, &planes[0].y))
            return fault(BBC_BAD_ARGUMENT, i);
        source_count += planes[i].channels;
    }
    if (!plane_count || source_count > MAX_CHANNELS || !input_fits(input, out_size))
        return fault(BBC_BAD_ARGUMENT, 0);

    const bbc_sampling *x = &planes[0].x, *y = &planes[0].y;
    size_t channels_in_plane = input->channels_last ? input->channel_count : 1;
    size_t channel_size = input->width * input->height * size_of_type(input->type);
    for (size_t c = 0; c < input->channel_count; c += channels_in_plane)
        pad_plane(input, c, channels_in_plane, x, y, out + c * channel_size);

    mixture mixtures[MAX_CHANNELS];
    for (size_t c = 0; c < input->channel_count; c++)
        mixtures[c] = mixture_of(&input->channels[c], source_count);
    if (needs_only_reordering(planes, mixtures, input)) {
        reorder_rows(data[0], planes, mixtures, input, out);
        return 0;
    }
    sampler samplers[MAX_CHANNELS];
    for (size_t first = x->first; first < x->last; first += STRIP) {
        for (size_t i = 0; i < plane_count; i++)
            bbc_start_strip(&samplers[i], data[i], &planes[i], first, MIN(x->last - first, STRIP));
        prepare_strip(samplers, plane_count, mixtures, input, first, out);
    }
    return 0;
}
