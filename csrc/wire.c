/* BBOX payloads: a uint32 count, then records of int32 x, y, w, h, float32 score, int32 class. */
#include "internal.h"

enum { SCORE_FIELD = 4, CLASS_FIELD = 5, PREFETCH_FRAMES = 4, PREFETCH_SIZE = 1024 };

static bbc_result count_boxes(const uint8_t *data, size_t start, size_t end, uint32_t box_size) {
    if (end - start < BBC_COUNT_SIZE)
        return fault(BBC_CUT_SHORT, end);
    uint64_t count = load_u32(data + start);
    return count * box_size > end - start - BBC_COUNT_SIZE ? fault(BBC_BAD_COUNT, start)
                                                           : (bbc_result)count;
}

bbc_result bbc_count_boxes(const uint8_t *payload, size_t size, uint32_t box_size) {
    return count_boxes(payload, 0, size, box_size);
}

/* Compilers do not vectorise a loop with a stride of six words, so the transpose is spelled out. */
typedef int32_t int4 __attribute__((vector_size(16)));
typedef float float4 __attribute__((vector_size(16)));

INLINE int4 load_words(const uint8_t *record, size_t first_field) {
    int4 words;
    memcpy(&words, record + 4 * first_field, sizeof words);
    return words;
}

#if defined(__clang__) || __GNUC__ >= 12
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define PICK(a, b, ...) __builtin_shuffle(a, b, (int4){__VA_ARGS__})
#endif

INLINE void store_floats(float *plane, int4 values) {
    float4 converted = __builtin_convertvector(values, float4);
    memcpy(plane, &converted, sizeof converted);
}

INLINE void unpack_four(const uint8_t *records, float *planes, size_t plane_length) {
    int4 boxes[4], tails[4];
    for (size_t i = 0; i < 4; i++) {
        boxes[i] = load_words(records + i * BBC_BOX_SIZE, 0);
        tails[i] = load_words(records + i * BBC_BOX_SIZE, 2);
    }
    int4 xy[2], wh[2], rest[2];
    for (size_t i = 0; i < 2; i++) {
        xy[i] = PICK(boxes[2 * i], boxes[2 * i + 1], 0, 4, 1, 5);
        wh[i] = PICK(boxes[2 * i], boxes[2 * i + 1], 2, 6, 3, 7);
        rest[i] = PICK(tails[2 * i], tails[2 * i + 1], 2, 6, 3, 7);
    }
    int4 scores = PICK(rest[0], rest[1], 0, 1, 4, 5), classes = PICK(rest[0], rest[1], 2, 3, 6, 7);
    store_floats(planes, PICK(xy[0], xy[1], 0, 1, 4, 5));
    store_floats(planes + plane_length, PICK(xy[0], xy[1], 2, 3, 6, 7));
    store_floats(planes + 2 * plane_length, PICK(wh[0], wh[1], 0, 1, 4, 5));
    store_floats(planes + 3 * plane_length, PICK(wh[0], wh[1], 2, 3, 6, 7));
    memcpy(planes + SCORE_FIELD * plane_length, &scores, sizeof scores);
    memcpy(planes + CLASS_FIELD * plane_length, &classes, sizeof classes);
}

INLINE void unpack_one(const uint8_t *record, float *planes, size_t plane_length) {
    for (size_t field = 0; field < SCORE_FIELD; field++)
        planes[field * plane_length] = (float)(int32_t)load_u32(record + 4 * field);
    for (size_t field = SCORE_FIELD; field < BBC_BOX_PLANES; field++)
        memcpy(planes + field * plane_length, record + 4 * field, 4);
}

INLINE bool unpack_records(const uint8_t *data, size_t size, size_t start, size_t count,
                           float *planes, size_t plane_length) {
    if (start > size || count > (size - start) / BBC_BOX_SIZE)
        return false;
    const uint8_t *records = data + start;
    if (count < 4) {
        for (size_t i = 0; i < count; i++)
            unpack_one(records + i * BBC_BOX_SIZE, planes + i, plane_length);
        return true;
    }
    for (size_t i = 0; i < count - 4; i += 4)
        unpack_four(records + i * BBC_BOX_SIZE, planes + i, plane_length);
    /* The last four overlap the group before them, which is cheaper than a tail loop. */
    unpack_four(records + (count - 4) * BBC_BOX_SIZE, planes + count - 4, plane_length);
    return true;
}

/* Scores are checked in the output, where the caller's buffer can no longer change them. */
static bbc_result score_fault(size_t start, size_t index) {
    return fault(BBC_NOT_FINITE, start + index * BBC_BOX_SIZE + 4 * SCORE_FIELD);
}

static bbc_result unpack_boxes(const uint8_t *payload, size_t size, size_t start, size_t count,
                               float *planes, size_t plane_length) {
    if (!unpack_records(payload, size, start, count, planes, plane_length))
        return fault(BBC_CUT_SHORT, size);
    size_t finite = bbc_count_finite(planes + SCORE_FIELD * plane_length, count);
    return finite < count ? score_fault(start, finite) : (bbc_result)count;
}

bbc_result bbc_unpack_boxes(const uint8_t *payload, size_t size, size_t start, size_t count,
                            float *planes) {
    return unpack_boxes(payload, size, start, count, planes, count);
}

bbc_result bbc_unpack_payload(const uint8_t *payload, size_t size, float *planes, size_t capacity) {
    bbc_result count = count_boxes(payload, 0, size, BBC_BOX_SIZE);
    if (count < 0)
        return count;
    size_t length = ((size_t)count + BBC_PLANE_STEP - 1) / BBC_PLANE_STEP * BBC_PLANE_STEP;
    if (length > capacity)
        return fault(BBC_TOO_LARGE, 0);
    for (size_t field = 0; length && field < SCORE_FIELD; field++)
        memset(planes + (field + 1) * length - BBC_PLANE_STEP, 0, BBC_PLANE_STEP * sizeof *planes);
    return unpack_boxes(payload, size, BBC_COUNT_SIZE, (size_t)count, planes, length);
}

bbc_result bbc_split_packed(const uint8_t *data, size_t size, int64_t *starts, size_t capacity) {
    size_t frames = 0, start = 0;
    starts[0] = 0;
    while (frames < capacity) {
        bbc_result count = count_boxes(data, start, size, BBC_BOX_SIZE);
        if (count < 0)
            break;
        start += BBC_COUNT_SIZE + (size_t)count * BBC_BOX_SIZE;
        starts[++frames] = (int64_t)start;
    }
    return (bbc_result)frames;
}

bbc_result bbc_count_frames(const uint8_t *data, size_t size, const int64_t *starts,
                            size_t frame_count, uint32_t box_size, int64_t *offsets) {
    offsets[0] = 0;
    for (size_t frame = 0; frame < frame_count; frame++) {
        size_t start = offset_at(starts, frame), end = offset_at(starts, frame + 1);
        if (start > end || end > size)
            return fault(BBC_BAD_ARGUMENT, 0);
        bbc_result count = count_boxes(data, start, end, box_size);
        if (count < 0)
            return count;
        offsets[frame + 1] = offsets[frame] + count;
    }
    return offsets[frame_count];
}

/* The padding between frames defeats the hardware's prefetcher. */
INLINE void prefetch_frame(const uint8_t *data, size_t size, size_t start, size_t count) {
    size_t end = MIN(start + MIN(count * BBC_BOX_SIZE, PREFETCH_SIZE), size);
    for (size_t line = start; line < end; line += 64)
        __builtin_prefetch(data + line);
}

bbc_result bbc_unpack_frames(const uint8_t *data, size_t size, const int64_t *starts,
                             const int64_t *offsets, size_t first, size_t last, float *planes,
                             size_t plane_length) {
    if (first >= last)
        return 0;
    for (size_t frame = first; frame < last; frame++) {
        size_t column = offset_at(offsets, frame), end = offset_at(offsets, frame + 1);
        if (column > end || end > plane_length)
            return fault(BBC_BAD_ARGUMENT, 0);
        size_t ahead = frame + PREFETCH_FRAMES;
        if (ahead < last)
            prefetch_frame(data, size, offset_at(starts, ahead),
                           offset_at(offsets, ahead + 1) - offset_at(offsets, ahead));
        size_t start = offset_at(starts, frame);
        if (start > size || !unpack_records(data, size, start + BBC_COUNT_SIZE, end - column,
                                            planes + column, plane_length))
            return fault(BBC_CUT_SHORT, size);
    }
    size_t column = offset_at(offsets, first), count = offset_at(offsets, last) - column;
    size_t finite = bbc_count_finite(planes + SCORE_FIELD * plane_length + column, count);
    if (finite == count)
        return (bbc_result)count;
    while (offset_at(offsets, first + 1) <= column + finite)
        first++;
    return score_fault(offset_at(starts, first) + BBC_COUNT_SIZE,
                       column + finite - offset_at(offsets, first));
}

bbc_result bbc_pack_boxes(const double *planes, const float *scores, const int32_t *classes,
                          size_t count, uint8_t *records) {
    for (size_t i = 0; i < count; i++, records += BBC_BOX_SIZE) {
        for (size_t field = 0; field < SCORE_FIELD; field++) {
            double value = planes[field * count + i];
            if (!(value >= INT32_MIN && value <= INT32_MAX))
                return fault(BBC_TOO_LARGE, i);
            memcpy(records + 4 * field, &(int32_t){(int32_t)value}, 4);
        }
        if (!bits_are_finite(bits_of_float(scores[i])))
            return fault(BBC_NOT_FINITE, i);
        memcpy(records + 4 * SCORE_FIELD, scores + i, 4);
        memcpy(records + 4 * CLASS_FIELD, classes + i, 4);
    }
    return (bbc_result)count;
}
