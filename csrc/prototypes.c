/* Instance masks from prototypes. Only the tiles that a box touches are read, each of them once. */
#include "fields.h"

enum { TILE = 32 };

typedef struct {
    float values[BBC_MAX_PROTOTYPES * TILE]; /* by channel and then cell, unless they are one run */
} tile;

/* Within 0.05 of 255 * sigmoid, and on the right side of 127.5. libm's exp does not vectorise. */
INLINE uint8_t probability_byte(float logit) {
    float magnitude = __builtin_fabsf(logit);
    float x = (magnitude < 8 ? magnitude : 8) / 8;
    float power = 1 + x * (1 + x * (1.f / 2 + x * (1.f / 6 + x * (1.f / 24 + x * (1.f / 120)))));
    power *= power;
    power *= power;
    power *= power;
    int32_t lesser = (int32_t)(255 / (1 + power) + 0.5f);
    lesser = MIN(lesser, 127);
    return (uint8_t)(logit > 0 ? 255 - lesser : lesser);
}

INLINE void inline_combine_tile(const tile *prototypes, size_t channels, const float *coefficients,
                                size_t plane_length, uint8_t *restrict out) {
    float sums[TILE] = {0};
    for (size_t channel = 0; channel < channels; channel++)
        for (size_t i = 0; i < TILE; i++)
            sums[i] +=
                coefficients[channel * plane_length] * prototypes->values[channel * TILE + i];
    for (size_t i = 0; i < TILE; i++)
        out[i] = probability_byte(sums[i]);
}
VECTORISED(void, combine_tile,
           (const tile *prototypes, size_t channels, const float *coefficients, size_t plane_length,
            uint8_t *out),
           (prototypes, channels, coefficients, plane_length, out))

/* The same for a tile whose channels come last. Turning it would take longer than the sums. */
INLINE void inline_combine_cells(const tile *prototypes, const float *coefficients,
                                 size_t plane_length, uint8_t *restrict out) {
    enum { PARTS = 8 };
    float weights[BBC_MAX_PROTOTYPES];
    for (size_t channel = 0; channel < BBC_MAX_PROTOTYPES; channel++)
        weights[channel] = coefficients[channel * plane_length];
    float parts[TILE * PARTS];
    for (size_t i = 0; i < TILE; i++) {
        const float *cell = prototypes->values + i * BBC_MAX_PROTOTYPES;
        KEEP_LOOP
        for (size_t k = 0; k < PARTS; k++)
            parts[i * PARTS + k] = weights[k] * cell[k] + weights[k + 8] * cell[k + 8] +
                                   weights[k + 16] * cell[k + 16] + weights[k + 24] * cell[k + 24];
    }
    for (size_t i = 0; i < TILE; i++) {
        const float *part = parts + i * PARTS;
        float sum = part[0] + part[1] + part[2] + part[3] + part[4] + part[5] + part[6] + part[7];
        out[i] = probability_byte(sum);
    }
}
VECTORISED(void, combine_cells,
           (const tile *prototypes, const float *coefficients, size_t plane_length, uint8_t *out),
           (prototypes, coefficients, plane_length, out))

static bool is_one_run(const view *field) {
    return field->channels == BBC_MAX_PROTOTYPES && field->channel_stride == 1 &&
           field->cell_stride == BBC_MAX_PROTOTYPES;
}

/* A box that needs this tile will probably need the one below it too. */
static void load_tile(const view *field, size_t width, size_t cell, size_t count, tile *out) {
    size_t size = field->kernels->value_size;
    size_t first = cell * field->cell_stride;
    size_t to_next_row = width * field->cell_stride;
    if (is_one_run(field)) {
        prefetch(field->data, (first + to_next_row) * size, count * BBC_MAX_PROTOTYPES * size);
        field->kernels->read(field, first, 1, count * BBC_MAX_PROTOTYPES, out->values);
        return;
    }
    for (size_t channel = 0; channel < field->channels; channel++) {
        size_t index = first + channel * field->channel_stride;
        prefetch(field->data, (index + to_next_row) * size, TILE * size);
        field->kernels->read(field, index, field->cell_stride, count, out->values + channel * TILE);
    }
}

bbc_result bbc_combine_prototypes(const bbc_head *heads, size_t head_count,
                                  const bbc_role *prototypes, size_t width,
                                  const float *coefficients, const int32_t *regions, size_t count,
                                  uint8_t *masks) {
    view field;
    if (!open_view(heads, head_count, prototypes, 0, &field) || !width ||
        field.channels > BBC_MAX_PROTOTYPES)
        return fault(BBC_BAD_ARGUMENT, 0);
    const int32_t *x1 = regions, *y1 = x1 + count, *x2 = y1 + count, *y2 = x2 + count;
    tile loaded = {{0}};
    for (int64_t y = 0; y < (int64_t)(field.cells / width); y++)
        for (int64_t x = 0; x < (int64_t)width; x += TILE) {
            int64_t tile_end = MIN(x + TILE, (int64_t)width);
            size_t row = (size_t)y * width;
            bool is_loaded = false;
            for (size_t i = 0; i < count; i++) {
                int64_t first = MAX(x1[i], x), end = MIN(x2[i], tile_end);
                if (!((y >= y1[i]) & (y < y2[i]) & (first < end)))
                    continue;
                if (!is_loaded)
                    load_tile(&field, width, row + (size_t)x, (size_t)(tile_end - x), &loaded);
                is_loaded = true;
                uint8_t bytes[TILE];
                if (is_one_run(&field))
                    combine_cells(&loaded, coefficients + i, count, bytes);
                else
                    combine_tile(&loaded, field.channels, coefficients + i, count, bytes);
                memcpy(masks + i * field.cells + row + first, bytes + (first - x),
                       (size_t)(end - first));
            }
        }
    return (bbc_result)count;
}
