/* Instance masks from prototypes. Only the tiles that a box touches are read, each of them once. */
#include "fields.h"

enum { TILE = 32 };

typedef struct {
    float values[BBC_MAX_PROTOTYPES][TILE];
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
            sums[i] += coefficients[channel * plane_length] * prototypes->values[channel][i];
    for (size_t i = 0; i < TILE; i++)
        out[i] = probability_byte(sums[i]);
}
VECTORISED(void, combine_tile,
           (const tile *prototypes, size_t channels, const float *coefficients, size_t plane_length,
            uint8_t *out),
           (prototypes, channels, coefficients, plane_length, out))

/* Where channels come last, one run is converted and then turned, as only runs are vectorised. */
static void load_cells(const view *field, size_t cell, size_t count, tile *out) {
    float cells[TILE * BBC_MAX_PROTOTYPES];
    field->kernels->read(field, cell * BBC_MAX_PROTOTYPES, 1, count * BBC_MAX_PROTOTYPES, cells);
    for (size_t i = 0; i < count; i++)
        for (size_t channel = 0; channel < BBC_MAX_PROTOTYPES; channel++)
            out->values[channel][i] = cells[i * BBC_MAX_PROTOTYPES + channel];
}

static void load_tile(const view *field, size_t cell, size_t count, tile *out) {
    bool is_one_run = field->channels == BBC_MAX_PROTOTYPES && field->channel_stride == 1 &&
                      field->cell_stride == BBC_MAX_PROTOTYPES;
    if (is_one_run) {
        load_cells(field, cell, count, out);
        return;
    }
    for (size_t channel = 0; channel < field->channels; channel++)
        field->kernels->read(field, cell * field->cell_stride + channel * field->channel_stride,
                             field->cell_stride, count, out->values[channel]);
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
    tile loaded = {{{0}}};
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
                    load_tile(&field, row + (size_t)x, (size_t)(tile_end - x), &loaded);
                is_loaded = true;
                uint8_t bytes[TILE];
                combine_tile(&loaded, field.channels, coefficients + i, count, bytes);
                memcpy(masks + i * field.cells + row + first, bytes + (first - x),
                       (size_t)(end - first));
            }
        }
    return (bbc_result)count;
}
