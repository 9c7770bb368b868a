/* The types that a head can have, and the reads that need no threshold. */
#include "fields.h"

#include <math.h>

/* Floats of any width rank as their sign and magnitude do. */
INLINE uint32_t bits_of_rank(int64_t rank, uint32_t sign) {
    return rank < 0 ? sign | (uint32_t)-rank : (uint32_t)rank;
}

INLINE int16_t rank_of_half(uint16_t bits, int16_t infinity) {
    int16_t magnitude = (int16_t)(bits & 0x7fff);
    /* A NaN counts as negative, which puts it below minus infinity. */
    int16_t sign = (int16_t)((int16_t)(bits | (uint16_t)(infinity - magnitude)) >> 15);
    return (int16_t)((magnitude ^ sign) - sign);
}

INLINE float float_of_half(uint16_t half) {
    uint32_t exponent = half & 0x7c00u, bits = ((half & 0x7fffu) << 13) + (112u << 23);
    bits += exponent == 0x7c00 ? 112u << 23 : 0;
    /* A subnormal is read with a leading one, which is then taken away. */
    bits += exponent == 0 ? 1u << 23 : 0;
    float magnitude = float_of_bits(bits) - (exponent == 0 ? 0x1p-14f : 0);
    return float_of_bits(bits_of_float(magnitude) | (half & 0x8000u) << 16);
}

#define NAME(name) name##_float32
#define STORED float
#define LANE float
#define FLAG uint32_t
#define HIGHEST 0x7f800000
#define LOWEST -HIGHEST
#define TO_LANE(x) (x)
#define OF_RANK(rank) float_of_bits(bits_of_rank(rank, 0x80000000))
#define REAL(field, x) ((void)(field), (x))
#include "field_kernels.h"
#undef TO_LANE
#undef OF_RANK
#undef REAL

#define TO_LANE(x) rank_of_half(x, HIGHEST)
#define OF_RANK(rank) (uint16_t)bits_of_rank(rank, 0x8000)

#define NAME(name) name##_float16
#define STORED uint16_t
#define LANE int16_t
#define FLAG uint16_t
#define HIGHEST 0x7c00
#define LOWEST -HIGHEST
#define REAL(field, x) ((void)(field), float_of_half(x))
#include "field_kernels.h"
#undef REAL

#define NAME(name) name##_bfloat16
#define STORED uint16_t
#define LANE int16_t
#define FLAG uint16_t
#define HIGHEST 0x7f80
#define LOWEST -HIGHEST
#define REAL(field, x) ((void)(field), float_of_bits((uint32_t)(x) << 16))
#include "field_kernels.h"
#undef TO_LANE
#undef OF_RANK
#undef REAL

#define TO_LANE(x) (x)
#define OF_RANK(rank) (STORED)(rank)
#define REAL(field, x) (((float)(x) - (field)->zero_point) * (field)->scale)

#define NAME(name) name##_int8
#define STORED int8_t
#define LANE int8_t
#define FLAG uint8_t
#define LOWEST INT8_MIN
#define HIGHEST INT8_MAX
#include "field_kernels.h"

#define NAME(name) name##_uint8
#define STORED uint8_t
#define LANE uint8_t
#define FLAG uint8_t
#define LOWEST 0
#define HIGHEST UINT8_MAX
#include "field_kernels.h"

#define NAME(name) name##_int16
#define STORED int16_t
#define LANE int16_t
#define FLAG uint16_t
#define LOWEST INT16_MIN
#define HIGHEST INT16_MAX
#include "field_kernels.h"

#define NAME(name) name##_uint16
#define STORED uint16_t
#define LANE uint16_t
#define FLAG uint16_t
#define LOWEST 0
#define HIGHEST UINT16_MAX
#include "field_kernels.h"

#define NAME(name) name##_int32
#define STORED int32_t
#define LANE int32_t
#define FLAG uint32_t
#define LOWEST INT32_MIN
#define HIGHEST INT32_MAX
#include "field_kernels.h"

static void read_int64(const view *field, size_t index, size_t stride, size_t count, float *out) {
    for (size_t i = 0; i < count; i++) {
        const uint8_t *bytes = (const uint8_t *)field->data + 8 * (index + i * stride);
        out[i] = REAL(field, (int64_t)load_u64(bytes));
    }
}

static const value_kernels kernels_int64 = {sizeof(int64_t), read_int64, NULL, NULL};

bool open_view(const bbc_head *heads, size_t head_count, const bbc_role *role, size_t index,
               view *out) {
    static const value_kernels *const by_dtype[] = {
        &kernels_float32, &kernels_float16, &kernels_bfloat16, &kernels_int8, &kernels_uint8,
        &kernels_int16,   &kernels_uint16,  &kernels_int32,    &kernels_int64};
    if (index >= role->count)
        return false;
    bbc_field field = role->fields[index];
    uint32_t all_bits = field.cells | field.channels | field.cell_stride | field.channel_stride;
    if (field.head >= head_count || (unsigned)field.dtype > BBC_INT64 || all_bits > INT32_MAX)
        return false;
    if (!field.cells || !field.channels || field.channels != role->fields[0].channels)
        return false;
    const value_kernels *kernels = by_dtype[field.dtype];
    bbc_head head = heads[field.head];
    if (head.most_cells)
        field.cells = MIN(field.cells, head.most_cells);
    uint64_t last = field.start + (uint64_t)(field.cells - 1) * field.cell_stride +
                    (uint64_t)(field.channels - 1) * field.channel_stride;
    size_t alignment = field.dtype == BBC_INT64 ? 1 : kernels->value_size; /* it is read by bytes */
    if (last >= head.size / kernels->value_size || (uintptr_t)head.data % alignment)
        return false;
    *out = (view){.data = head.data + field.start * kernels->value_size,
                  .cells = field.cells,
                  .channels = field.channels,
                  .cell_stride = field.cell_stride,
                  .channel_stride = field.channel_stride,
                  .scale = field.scale,
                  .zero_point = field.zero_point,
                  .kernels = kernels};
    return true;
}

bool open_role(const bbc_head *heads, size_t head_count, const bbc_role *role, role_view *out) {
    if (!role->count || role->count > BBC_MAX_FIELDS)
        return false;
    out->count = role->count;
    out->cells = 0;
    for (size_t index = 0; index < role->count; index++) {
        if (!open_view(heads, head_count, role, index, out->fields + index))
            return false;
        out->cells += out->fields[index].cells;
        if (out->cells > INT32_MAX)
            return false;
    }
    return true;
}

static void gather_cell(const view *field, size_t cell, size_t first, size_t channels, float *out,
                        size_t plane_length) {
    enum { STEP = 64 };
    for (size_t done = 0; done < channels; done += STEP) {
        float values[STEP];
        size_t count = MIN(channels - done, STEP);
        read_channels(field, cell, first + done, count, values);
        for (size_t i = 0; i < count; i++)
            out[(done + i) * plane_length] = values[i];
    }
}

/* Where channels come first, each lies on a page of its own, and waiting for them is the work. */
static void prefetch_cell(const role_view *role, size_t position) {
    const view *field = field_at(role, &position);
    if (!field || field->channel_stride == 1)
        return;
    for (size_t channel = 0; channel < field->channels; channel++) {
        size_t index = position * field->cell_stride + channel * field->channel_stride;
        prefetch(field->data, index * field->kernels->value_size, 1);
    }
}

bbc_result bbc_gather(const bbc_head *heads, size_t head_count, const bbc_role *role,
                      const int32_t *candidates, size_t count, size_t slots, float *planes) {
    enum { CELLS_AHEAD = 2 };
    role_view opened;
    if (!slots || !open_role(heads, head_count, role, &opened))
        return fault(BBC_BAD_ARGUMENT, 0);
    size_t channels = opened.fields[0].channels / slots;
    for (size_t i = 0; i < count; i++) {
        if (slots == 1 && i + CELLS_AHEAD < count)
            prefetch_cell(&opened, (size_t)candidates[BBC_POSITIONS * count + i + CELLS_AHEAD]);
        size_t cell = (size_t)candidates[BBC_POSITIONS * count + i];
        size_t slot = slots > 1 ? (size_t)candidates[BBC_SLOTS * count + i] : 0;
        const view *field = field_at(&opened, &cell);
        if (!field || slot >= slots)
            return fault(BBC_BAD_ARGUMENT, i);
        gather_cell(field, cell, slot * channels, channels, planes + i, count);
    }
    return (bbc_result)count;
}
