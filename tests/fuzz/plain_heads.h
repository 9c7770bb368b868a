/* The heads of fuzz_heads.c, and a plain reading of their values. */
#include "harness.h"

#include <math.h>

enum { FIELDS = 2, VALUES = 0, LABELS, HEADS, BAD_LABEL = -1 };
static const size_t value_sizes[] = {4, 2, 2, 1, 1, 2, 2, 4, 8};
static bbc_head heads[HEADS];

static float half_value(unsigned bits, int fraction_bits) {
    int top = 0x7fff >> fraction_bits, exponent = (int)(bits & 0x7fff) >> fraction_bits;
    int fraction = (int)bits & ((1 << fraction_bits) - 1);
    float magnitude = exponent == top
                          ? (fraction ? NAN : INFINITY)
                          : (float)ldexp(fraction + (exponent ? 1 << fraction_bits : 0),
                                         (exponent ? exponent : 1) - top / 2 - fraction_bits);
    return bits >> 15 ? -magnitude : magnitude;
}

static float value_at(const bbc_field *field, size_t cell, size_t channel) {
    size_t i = field->start + cell * field->cell_stride + channel * field->channel_stride;
    const void *data = heads[field->head].data;
    float integer = 0;
    switch (field->dtype) {
    case BBC_FLOAT32:
        return ((const float *)data)[i];
    case BBC_FLOAT16:
        return half_value(((const uint16_t *)data)[i], 10);
    case BBC_BFLOAT16:
        return half_value(((const uint16_t *)data)[i], 7);
    case BBC_INT8:
        integer = ((const int8_t *)data)[i];
        break;
    case BBC_UINT8:
        integer = ((const uint8_t *)data)[i];
        break;
    case BBC_INT16:
        integer = ((const int16_t *)data)[i];
        break;
    case BBC_UINT16:
        integer = ((const uint16_t *)data)[i];
        break;
    case BBC_INT32:
        integer = (float)((const int32_t *)data)[i];
        break;
    case BBC_INT64:
        integer = (float)((const int64_t *)data)[i];
        break;
    }
    return (integer - field->zero_point) * field->scale;
}

static size_t cells_of(const bbc_field *field) {
    size_t most = heads[field->head].most_cells;
    return most && most < field->cells ? most : field->cells;
}

/* A role's fields are equally long here. */
static float value_in(const bbc_role *role, size_t position, size_t channel) {
    size_t cells = cells_of(role->fields);
    return value_at(role->fields + position / cells, position % cells, channel);
}

static bool is_peak(const bbc_field *field, size_t width, size_t cell, size_t channel) {
    for (size_t other = 0; width && other < cells_of(field) / width * width; other++)
        if (labs((long)(other % width - cell % width)) < 2 &&
            labs((long)(other / width - cell / width)) < 2 &&
            value_at(field, other, channel) > value_at(field, cell, channel))
            return false;
    return true;
}
