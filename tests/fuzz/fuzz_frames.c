#include "sampling_input.h"

#include <math.h>

static const size_t ITEM_SIZES[] = {4, 2, 1, 1, 2, 2};
static const double LOWEST[] = {-INFINITY, -INFINITY, -128, 0, -32768, 0};
static const double HIGHEST[] = {INFINITY, INFINITY, 127, 255, 32767, 65535};

static int64_t take_step(input *in, size_t usual) {
    int64_t step = (int64_t)(take(in, 4) == 1 ? take(in, 24) : usual);
    return take(in, 4) == 1 ? -step : step;
}

static size_t span_of(size_t count, int64_t step) {
    return count ? (count - 1) * (size_t)llabs(step) : 0;
}

static bbc_frame_plane take_plane(input *in, size_t channels, bool wide) {
    bbc_frame_plane plane = {.channels = channels};
    plane.width = take(in, wide ? 2600 : 256);
    plane.height = take(in, 5);
    plane.channel_step = take_step(in, 1);
    plane.pixel_step = take_step(in, channels);
    plane.row_step = take_step(in, plane.width * channels);
    plane.size = 1 + span_of(channels, plane.channel_step) +
                 span_of(plane.width, plane.pixel_step) + span_of(plane.height, plane.row_step) -
                 (take(in, 32) == 1);
    return plane;
}

/* Now and then it is any float at all, and then the values are not checked. */
static float take_number(input *in, float lowest, float highest, bool *is_tame) {
    if (take(in, 64) != 1)
        return lowest + (highest - lowest) * (float)take(in, 256) / 256;
    *is_tame = false;
    return take_float(in);
}

static bbc_input_channel take_channel(input *in, bool *is_tame) {
    bbc_input_channel channel = {.gain = 1, .bias = take(in, 2) ? -128 : 0};
    channel.pad = take_number(in, 0, 255, is_tame);
    if (take(in, 2)) {
        channel.gain = take_number(in, -2, 2, is_tame);
        channel.bias = take_number(in, -200, 200, is_tame);
    }
    size_t source = take(in, 4);
    if (source < 3) {
        channel.mix[source] = 1;
        return channel;
    }
    for (size_t c = 0; c < 3; c++)
        channel.mix[c] = take_number(in, -1, 1, is_tame);
    channel.offset = take_number(in, -128, 128, is_tame);
    return channel;
}

static double position(const bbc_sampling *axis, size_t pixel, size_t length) {
    return fmin(fmax(((double)pixel + 0.5) * axis->gain + axis->pad - 0.5, 0), (double)length - 1);
}

static size_t offset(double index, size_t count, int64_t step) {
    return (step < 0 ? count - 1 - (size_t)index : (size_t)index) * (size_t)llabs(step);
}

static double bilinear(const uint8_t *data, const bbc_frame_plane *plane, size_t channel,
                       size_t column, size_t row) {
    double x = position(&plane->x, column, plane->width),
           y = position(&plane->y, row, plane->height);
    double sum = 0;
    for (int right = 0; right < 2; right++)
        for (int below = 0; below < 2; below++) {
            size_t at = offset((double)channel, plane->channels, plane->channel_step) +
                        offset(right ? ceil(x) : floor(x), plane->width, plane->pixel_step) +
                        offset(below ? ceil(y) : floor(y), plane->height, plane->row_step);
            sum += data[at] * fabs(!right - (x - floor(x))) * fabs(!below - (y - floor(y)));
        }
    return sum;
}

static double value_at(const void *out, size_t i, enum bbc_input_type type) {
    switch (type) {
    case BBC_INPUT_FLOAT32:
        return ((const float *)out)[i];
    case BBC_INPUT_INT8:
        return ((const int8_t *)out)[i];
    case BBC_INPUT_UINT8:
        return ((const uint8_t *)out)[i];
    case BBC_INPUT_INT16:
        return ((const int16_t *)out)[i];
    case BBC_INPUT_UINT16:
        return ((const uint16_t *)out)[i];
    default:
        break;
    }
    int half = ((const uint16_t *)out)[i], exponent = half >> 10 & 31, fraction = half & 1023;
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return half >> 15 ? -size : size;
}

static void check_values(const uint8_t *const *data, const bbc_frame_plane *planes, size_t count,
                         const bbc_model_input *model, const void *out) {
    size_t pixels = model->width * model->height;
    for (size_t i = 0; i < pixels * model->channel_count; i++) {
        size_t pixel = model->channels_last ? i / model->channel_count : i % pixels;
        size_t column = pixel % model->width, row = pixel / model->width;
        const bbc_input_channel *channel =
            &model->channels[model->channels_last ? i % model->channel_count : i / pixels];
        double level = channel->offset, error = 0.2;
        for (size_t p = 0, source = 0; p < count; p++)
            for (size_t c = 0; c < planes[p].channels; c++, source++) {
                level += channel->mix[source] * bilinear(data[p], &planes[p], c, column, row);
                error += fabs(channel->mix[source]);
            }
        if (column < planes->x.first || column >= planes->x.last || row < planes->y.first ||
            row >= planes->y.last)
            level = channel->pad;
        double value = fmin(fmax(level, 0), 255) * channel->gain + channel->bias;
        value = fmin(fmax(value, LOWEST[model->type]), HIGHEST[model->type]);
        CHECK(fabs(value_at(out, i, model->type) - value) <= error * fabs(channel->gain) + 0.501);
    }
}

HARNESS {
    static const size_t LAYOUTS[][3] = {{3}, {1}, {1, 2}, {1, 1, 1}, {2}, {3, 1}, {4}};
    const size_t *layout = LAYOUTS[take(in, 7)];
    bool wide = take(in, 16) == 1, is_tame = true;
    bbc_model_input model = {.width = take(in, wide ? 1400 : 70)};
    model.height = take(in, 5);
    model.channel_count = take(in, 4) ? 3 : 1;
    model.channels_last = take(in, 2);
    model.type = (enum bbc_input_type)take(in, 6);
    for (size_t c = 0; c < 3; c++)
        model.channels[c] = take_channel(in, &is_tame);

    bbc_frame_plane planes[3];
    bbc_sampling x = take_sampling(in, model.width), y = take_sampling(in, model.height);
    x.gain *= (double)(1 + take(in, 5));
    size_t count = 0;
    for (; count < 3 && layout[count]; count++) {
        planes[count] = take_plane(in, layout[count], wide);
        planes[count].x = x;
        planes[count].y = y;
        planes[count].x.gain /= count ? 2 : 1;
    }
    if (take(in, 8) == 1) { /* one to one, which has its own path */
        planes->x = (bbc_sampling){1, -(double)x.first, x.first, x.first + planes->width};
        planes->y = (bbc_sampling){1, -(double)y.first, y.first, y.first + planes->height};
    }
    size_t size = model.width * model.height * model.channel_count * ITEM_SIZES[model.type];
    size -= size && take(in, 32) == 1 ? ITEM_SIZES[model.type] : 0;
    const uint8_t *data[3];
    for (size_t i = 0; i < count; i++) {
        input rest = *in;
        data[i] = take_pattern(&rest, planes[i].size);
        take(in, 256);
    }
    uint8_t *out = allocate(size);
    if (observed(bbc_prepare_frame(data, planes, count, &model, out, size)) < 0)
        return;
    if (is_tame)
        check_values(data, planes, count, &model, out);
    OBSERVE(out, size);
}
