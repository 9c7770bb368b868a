/* Fields of any type and shape, against a plain reading of every value. */
#include "harness.h"

#include <math.h>

enum { FIELDS = 2 };
static const size_t value_sizes[] = {4, 2, 2, 1, 1, 2, 2, 4};
static bbc_head heads[1];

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
    const void *data = heads[0].data;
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
    }
    return (integer - field->zero_point) * field->scale;
}

static bool is_peak(const bbc_field *field, size_t width, size_t cell, size_t channel) {
    for (size_t other = 0; width && other < field->cells / width * width; other++)
        if (labs((long)(other % width - cell % width)) < 2 &&
            labs((long)(other / width - cell / width)) < 2 &&
            value_at(field, other, channel) > value_at(field, cell, channel))
            return false;
    return true;
}

/* NaN where the pair is not a candidate. */
static float score_at(const bbc_scan_options *options, size_t index, size_t cell, size_t channel,
                      size_t best) {
    const bbc_field *field = options->classes->fields + index;
    if (options->every_class ? !is_peak(field, options->peak_width, cell, channel)
                             : channel != best)
        return NAN;
    double value = value_at(field, cell, channel);
    double other =
        options->objectness ? value_at(options->objectness->fields + index, cell, 0) : INFINITY;
    if (options->activation == BBC_SIGMOID)
        return (float)(1 / (1 + exp(-other)) * (1 / (1 + exp(-value))));
    if (options->activation == BBC_PROBABILITY)
        return (float)(!options->objectness                  ? value
                       : other > options->threshold / 1.051f ? other * value
                                                             : NAN);
    double sum = exp(other - value);
    for (size_t i = 0; i < field->channels; i++)
        sum += exp(value_at(field, cell, i) - value);
    return (float)(1 / sum);
}

static void check_scan(const bbc_scan_options *options, size_t limit, const int32_t *found,
                       size_t count) {
    const int32_t *classes = found + count, *bits = classes + count;
    for (size_t i = 1; i < count; i++)
        CHECK(bits[i - 1] > bits[i] || (bits[i - 1] == bits[i] && (found[i - 1] < found[i] ||
                                                                   (found[i - 1] == found[i] &&
                                                                    classes[i - 1] < classes[i]))));
    float worst = count == limit ? take_float(&(input){(const uint8_t *)(bits + count - 1), 4})
                                 : options->threshold;
    size_t position = 0, matched = 0;
    for (size_t index = 0; index < FIELDS; index++) {
        const bbc_field *field = options->classes->fields + index;
        for (size_t cell = 0; cell < field->cells; cell++, position++) {
            size_t best = 0;
            for (size_t i = 0; i < field->channels; i++)
                if (isnan(value_at(field, cell, best)) ||
                    value_at(field, cell, i) > value_at(field, cell, best))
                    best = i;
            for (size_t channel = 0; channel < field->channels; channel++) {
                float score = score_at(options, index, cell, channel, best);
                if (!(score >= worst && score > options->threshold))
                    continue;
                size_t i = 0;
                while (i < count &&
                       (found[i] != (int32_t)position || classes[i] != (int32_t)channel))
                    i++;
                CHECK(i < count ? !memcmp(bits + i, &score, 4)
                                : score == worst && found[count - 1] <= (int32_t)position);
                matched += i < count;
            }
        }
    }
    CHECK(matched == count);
}

static void check_reads(const bbc_role *role, float limit, bool above, const int32_t *positions,
                        size_t count, size_t slots) {
    bool expected = false;
    for (const bbc_field *field = role->fields; field < role->fields + FIELDS; field++)
        for (size_t i = 0; i < (size_t)field->cells * field->channels; i++) {
            float value = value_at(field, i % field->cells, i / field->cells);
            expected |= above ? value > limit : value < limit;
        }
    CHECK(observed(bbc_any_beyond(heads, 1, role, limit, above)) == expected);

    size_t channels = role->fields->channels / slots, cells = role->fields->cells;
    float *planes = NEW(float, channels *count);
    int32_t *slot_of = NEW(int32_t, count);
    for (size_t i = 0; i < count; i++)
        slot_of[i] = (int32_t)(i % slots);
    CHECK(bbc_gather(heads, 1, role, positions, slot_of, slots, count, planes) ==
          (bbc_result)count);
    for (size_t i = 0; i < channels * count; i++) {
        size_t position = (size_t)positions[i % count];
        float value = value_at(role->fields + position / cells, position % cells,
                               i % count % slots * channels + i / count);
        CHECK(planes[i] == value || (isnan(planes[i]) && isnan(value)));
    }
    CHECK(bbc_gather(heads, 1, role, &(int32_t){(int32_t)(FIELDS * cells)}, NULL, 1, 1, planes) <
          0);
}

static void check_masks(input *in, const bbc_role *role, size_t width) {
    const bbc_field *field = role->fields;
    int32_t *region = NEW(int32_t, 4);
    for (size_t i = 0; i < 4; i++)
        region[i] = (int32_t)take(in, i < 2 ? 8 : 80) - 3;
    float *coefficients = NEW(float, field->channels);
    for (size_t i = 0; i < field->channels; i++)
        coefficients[i] = (float)((i * 7 + width) % 9) / 4 - 1;
    uint8_t *mask = allocate(field->cells);
    if (observed(bbc_combine_prototypes(heads, 1, role, width, coefficients, region, 1, mask)) < 0)
        return;
    for (size_t cell = 0; cell < field->cells / width * width; cell++) {
        float sum = 0;
        for (size_t i = 0; i < field->channels; i++)
            sum += coefficients[i] * value_at(field, cell, i);
        int32_t x = (int32_t)(cell % width), y = (int32_t)(cell / width);
        bool inside = x >= region[0] && y >= region[1] && x < region[2] && y < region[3];
        double expected = inside && !isnan(sum) ? 255 / (1 + exp(-(double)sum)) : 0;
        CHECK(fabs(mask[cell] - expected) < 0.6 && (mask[cell] > 127) == (inside && sum > 0));
    }
    OBSERVE(mask, field->cells);
}

HARNESS {
    enum bbc_dtype dtype = (enum bbc_dtype)take(in, 8);
    size_t shape = take(in, 32), gap = take(in, 3), damage = take(in, 64);
    uint32_t cells = (uint32_t)(1 + take(in, shape == 1 ? 9000 : shape == 2 ? 4 : 70));
    uint32_t channels = (uint32_t)(1 + take(in, shape == 1 ? 2 : shape == 2 ? 600 : 36));
    bool first = take(in, 2);
    uint32_t line = (first ? cells : channels) + (uint32_t)gap,
             span = line * (first ? channels : cells);
    float scale = 1.f / (float)(1 + take(in, 256)) / (dtype >= BBC_INT16 ? 256 : 1),
          zero = (float)take(in, 256) - 128;
    bbc_field classes[FIELDS], objectness[FIELDS];
    for (uint32_t i = 0; i < FIELDS; i++) {
        classes[i] = (bbc_field){
            0, i * span, cells, channels, first ? 1 : line, first ? line : 1, dtype, scale, zero};
        objectness[i] = classes[i];
        objectness[i].channels = 1, objectness[i].start = (1 - i) * span;
    }
    bbc_role role = {classes, FIELDS}, gate = {objectness, FIELDS};
    size_t mode = take(in, 5), limit = 1 + take(in, 60), capacity = limit + take(in, 100),
           width = take(in, 40);
    bbc_scan_options options = {&role,
                                mode < 2 ? &gate : NULL,
                                (enum bbc_activation)take(in, mode < 2 ? 3 : 2),
                                (float)take(in, 65) / 64,
                                mode > 2,
                                mode == 4 && cells < 99 ? (uint32_t)width : 0};
    input settings = {take_buffer(in, 6), 6};
    size_t size = (FIELDS * span - gap) * value_sizes[dtype] - (damage == 1);
    uint8_t *data = take_pattern(in, size);
    /* The scan tells apart large int32 values that the floats of this check would not. */
    for (size_t i = 0; dtype == BBC_INT32 && i < size / 4; i++)
        ((int32_t *)data)[i] /= 4096;
    heads[0] = (bbc_head){data, size};
    classes[1].head += damage == 2;
    classes[1].channels += damage == 3;

    int32_t *work = NEW(int32_t, BBC_SCAN_WORDS *capacity);
    bbc_result count = observed(bbc_scan(heads, 1, &options, limit, work, capacity));
    if (damage >= 1 && damage <= 3) {
        CHECK(fault_code(count) == BBC_BAD_ARGUMENT);
        CHECK(bbc_any_beyond(heads, 1, &role, INFINITY, true) < 0);
        CHECK(bbc_gather(heads, 1, &role, NULL, NULL, 1, 0, NULL) < 0);
        return;
    }
    CHECK(count >= 0 || capacity == limit ||
          (fault_code(count) == BBC_TOO_LARGE && options.activation == BBC_PROBABILITY));
    if (count >= 0)
        check_scan(&options, limit, work, (size_t)count);
    count = count < 0 ? 0 : count;
    OBSERVE(work, 3 * count);
    float edge = (float)take(&settings, 256) / 4 - 32;
    check_reads(&role, edge * edge * edge, mode % 2, work, (size_t)count, 1 + take(&settings, 3));
    check_masks(&settings, &role, width);
}
