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

/* The bytes, taken as corners, must be refused or else come back to within half a pixel. */
static void pack_anything(const uint8_t *data, size_t size, bool are_planes) {
    uint32_t count = (uint32_t)(size / BBC_BOX_SIZE);
    input in = {data, size};
    float *corners = (float *)take_buffer(&in, 16 * count);
    float *scores = (float *)take_buffer(&in, 4 * count);
    int32_t *classes = (int32_t *)take_buffer(&in, 4 * count);
    uint8_t *marks = allocate(count), *payload = allocate(BBC_COUNT_SIZE + count * BBC_BOX_SIZE);
    bool all_have_area = bbc_mark_boxes_with_area(corners, are_planes, count, marks);
    CHECK(all_have_area == !(count && memchr(marks, 0, count)));
    OBSERVE(marks, count);
    bbc_result result =
        observed(bbc_pack_boxes(corners, are_planes, scores, classes, count, payload));
    CHECK(result >= 0 || fault_position(result) < count);
    for (size_t i = 0, step = are_planes ? count : 1; result >= 0 && i < count; i++) {
        const float *box = corners + (are_planes ? i : 4 * i);
        int32_t words[6];
        memcpy(words, payload + BBC_COUNT_SIZE + i * BBC_BOX_SIZE, sizeof words);
        CHECK(words[0] == rint(box[0]) && (double)words[1] + words[3] == rint(box[3 * step]));
        CHECK(words[5] == classes[i]);
        CHECK(marks[i] == (box[2 * step] > box[0] && box[3 * step] > box[step]));
    }
}

static void one_payload(const uint8_t *data, size_t size, size_t capacity) {
    float *tables = NEW(float, BBC_ROW_FLOATS *capacity);
    bbc_result result = observed(bbc_unpack_payload(data, size, tables, capacity));
    check_fault(result, data, size);
    if (result >= 0) {
        size_t count = (size_t)result;
        CHECK(result == bbc_count_boxes(data, size, BBC_BOX_SIZE));
        float *planes = NEW(float, BBC_BOX_PLANES *count);
        CHECK(bbc_unpack_boxes(data, size, BBC_COUNT_SIZE, count, planes) == result);
        check_planes(data + BBC_COUNT_SIZE, count, planes, count);
        for (size_t i = 0; i < 4 * count; i++) {
            CHECK(tables[i] == planes[i % 4 * count + i / 4]);
            CHECK(tables[4 * capacity + i] == (i % 4 < 2 ? 0 : tables[i - 2]));
        }
        CHECK(!count || !memcmp(tables + 8 * capacity, planes + 4 * count, 4 * count));
        CHECK(!count || !memcmp(tables + 9 * capacity, planes + 5 * count, 4 * count));
    }
    check_fault(observed(bbc_unpack_boxes(data, size, capacity, capacity, tables)), data, size);
    if (observed(bbc_unpack_points(data, size, capacity, capacity, tables)) >= 0)
        OBSERVE(tables, 3 * capacity);
}

static const uint8_t *const *pieces_of(const uint8_t *data, const int64_t *starts, size_t count) {
    const uint8_t **pieces = NEW(const uint8_t *, count);
    for (size_t i = 0; i < count; i++) {
        size_t size = (size_t)(starts[i + 1] - starts[i]);
        pieces[i] = take_buffer(&(input){data + starts[i], size}, size);
    }
    return pieces;
}

static void many_payloads(const uint8_t *data, size_t size, size_t frame_size, size_t damage) {
    size_t capacity = size / (frame_size ? frame_size : 4), count = capacity;
    int64_t *starts = NEW(int64_t, capacity + 1);
    for (size_t i = 0; i <= capacity; i++)
        starts[i] = (int64_t)(i * frame_size);
    if (!frame_size)
        count = (size_t)observed(bbc_split_packed(data, size, starts, capacity));
    bbc_frames frames = {data, NULL, size, starts, count};
    if (damage > 12 && count < 32)
        frames = (bbc_frames){NULL, pieces_of(data, starts, count), size, starts, count};
    int64_t *offsets = NEW(int64_t, count + 1);
    starts[count] += damage == 1;
    bbc_result total = observed(bbc_count_frames(&frames, BBC_BOX_SIZE, offsets));
    CHECK(total >= 0 || frame_size || damage == 1);
    if (total < 0)
        return;
    size_t length = (size_t)total;
    float *planes = NEW(float, BBC_BOX_PLANES *length);
    offsets[count] += damage == 2;
    starts[0] += damage == 3 ? (int64_t)size : 0;
    bbc_result result = observed(bbc_unpack_frames(&frames, offsets, 0, count, planes, length));
    check_fault(result, data, size);
    for (size_t i = 0; result >= 0 && i < count; i++)
        check_planes(data + starts[i] + BBC_COUNT_SIZE, (size_t)(offsets[i + 1] - offsets[i]),
                     planes + offsets[i], length);

    uint8_t *slots = allocate(length * BBC_BOX_SIZE);
    size_t start = BBC_COUNT_SIZE + (damage == 4 ? frame_size / 2 : 0);
    bbc_result copied =
        observed(bbc_copy_slots(&frames, offsets, start, BBC_BOX_SIZE, slots, length));
    if (result >= 0 && damage != 4) {
        CHECK(!copied);
        check_planes(slots, length, planes, length);
    }
}

HARNESS {
    size_t capacity = take(in, 128), frame_size = take(in, 200), damage = take(in, 16);
    size_t size = in->size;
    uint8_t *data = take_buffer(in, size);
    for (size_t at = 0; damage > 8 && at + 4 <= size; at += frame_size ? frame_size : size)
        memcpy(data + at, &(uint32_t){data[at] % 9u}, 4); /* counts that get past the check */
    one_payload(data, size, capacity);
    pack_anything(data, size, capacity % 2);
    many_payloads(data, size, frame_size, damage);
}
