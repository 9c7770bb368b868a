#include "harness.h"

#include <math.h>

static void check_planes(const uint8_t *records, size_t count, const float *planes, size_t length) {
    for (size_t i = 0; i < count; i++) {
        int32_t words[6];
        memcpy(words, records + i * BBC_BOX_SIZE, sizeof words);
        for (size_t field = 0; field < 4; field++)
            CHECK(planes[field * length + i] == (float)words[field]);
        CHECK(isfinite(planes[4 * length + i]) && !memcmp(planes + 4 * length + i, words + 4, 4));
        CHECK(!memcmp(planes + 5 * length + i, words + 5, 4));
    }
}

static void check_fault(bbc_result result, const uint8_t *data, size_t size) {
    CHECK(fault_position(result) <= size);
    if (fault_code(result) == BBC_NOT_FINITE)
        CHECK(!isfinite(take_float(&(input){data + fault_position(result), 4})));
}

static void pack_again(const float *planes, size_t count, double shift) {
    double *boxes = NEW(double, 4 * count);
    float *scores = NEW(float, count);
    int32_t *classes = NEW(int32_t, count);
    for (size_t i = 0; i < 4 * count; i++)
        boxes[i] = planes[i];
    memcpy(scores, planes + 4 * count, 4 * count);
    memcpy(classes, planes + 5 * count, 4 * count);
    if (count && shift != 0)
        scores[count - 1] = (float)shift;
    uint8_t *records = allocate(count * BBC_BOX_SIZE);
    bbc_result result = observed(bbc_pack_boxes(boxes, scores, classes, count, records));
    if (result >= 0 && shift == 0)
        check_planes(records, count, planes, count);
    CHECK(result >= 0 || fault_position(result) < count);
}

static void one_payload(const uint8_t *data, size_t size, size_t capacity, float shift) {
    float *planes = NEW(float, BBC_BOX_PLANES *capacity);
    bbc_result count = observed(bbc_unpack_payload(data, size, planes, capacity));
    check_fault(count, data, size);
    if (count >= 0) {
        CHECK(count == bbc_count_boxes(data, size, BBC_BOX_SIZE));
        size_t length = ((size_t)count + BBC_PLANE_STEP - 1) / BBC_PLANE_STEP * BBC_PLANE_STEP;
        check_planes(data + BBC_COUNT_SIZE, (size_t)count, planes, length);
        OBSERVE(planes, BBC_BOX_PLANES * length);
        CHECK(bbc_unpack_boxes(data, size, BBC_COUNT_SIZE, (size_t)count, planes) == count);
        pack_again(planes, (size_t)count, shift);
    }
    check_fault(observed(bbc_unpack_boxes(data, size, capacity, capacity, planes)), data, size);
}

static void many_payloads(const uint8_t *data, size_t size, size_t frame_size, size_t damage) {
    size_t capacity = size / (frame_size ? frame_size : 4), frames = capacity;
    int64_t *starts = NEW(int64_t, capacity + 1);
    for (size_t i = 0; i <= capacity; i++)
        starts[i] = (int64_t)(i * frame_size);
    if (!frame_size)
        frames = (size_t)observed(bbc_split_packed(data, size, starts, capacity));
    int64_t *offsets = NEW(int64_t, frames + 1);
    starts[frames] += damage == 1;
    bbc_result total =
        observed(bbc_count_frames(data, size, starts, frames, BBC_BOX_SIZE, offsets));
    CHECK(total >= 0 || frame_size || damage == 1);
    if (total < 0)
        return;
    size_t length = (size_t)total;
    float *planes = NEW(float, BBC_BOX_PLANES *length);
    offsets[frames] += damage == 2;
    starts[0] += damage == 3 ? (int64_t)size : 0;
    bbc_result result =
        observed(bbc_unpack_frames(data, size, starts, offsets, 0, frames, planes, length));
    check_fault(result, data, size);
    for (size_t i = 0; result >= 0 && i < frames; i++)
        check_planes(data + starts[i] + BBC_COUNT_SIZE, (size_t)(offsets[i + 1] - offsets[i]),
                     planes + offsets[i], length);
}

HARNESS {
    size_t capacity = take(in, 128), frame_size = take(in, 200), damage = take(in, 16);
    float shift = damage == 4 ? take_float(in) : 0;
    size_t size = in->size;
    uint8_t *data = take_buffer(in, size);
    for (size_t at = 0; damage > 8 && at + 4 <= size; at += frame_size ? frame_size : size)
        memcpy(data + at, &(uint32_t){data[at] % 9u}, 4); /* counts that get past the check */
    one_payload(data, size, capacity, shift);
    many_payloads(data, size, frame_size, damage);
}
