/* BBOX payloads: a uint32 count, then records of int32 x, y, w, h, float32 score, int32 class. */
#include "internal.h"

enum { SCORE_FIELD = 4, CLASS_FIELD = 5, POINT_SIZE = 12 };
enum { PREFETCH_FRAMES = 4, PREFETCH_SIZE = 2560 };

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

bbc_result bbc_unpack_boxes(const uint8_t *payload, size_t size, size_t start, size_t count,
                            float *planes) {
    if (!unpack_records(payload, size, start, count, planes, count))
        return fault(BBC_CUT_SHORT, size);
    size_t finite = bbc_count_finite(planes + SCORE_FIELD * count, count);
    return finite < count ? score_fault(start, finite) : (bbc_result)count;
}

bbc_result bbc_unpack_payload(const uint8_t *payload, size_t size, float *tables, size_t capacity) {
    bbc_result result = count_boxes(payload, 0, size, BBC_BOX_SIZE);
    if (result < 0)
        return result;
    size_t count = (size_t)result;
    if (count > capacity)
        return fault(BBC_TOO_LARGE, 0);
    float *origins = tables + 4 * capacity, *scores = origins + 4 * capacity;
    float *classes = scores + capacity;
    const uint8_t *record = payload + BBC_COUNT_SIZE;
    prefetch(record, 0, count * BBC_BOX_SIZE);
    for (size_t i = 0; i < count; i++, record += BBC_BOX_SIZE) {
        int4 box = load_words(record, 0), zeros = {0};
        store_floats(tables + 4 * i, box);
        store_floats(origins + 4 * i, PICK(zeros, box, 0, 1, 4, 5));
        uint32_t score = load_u32(record + 4 * SCORE_FIELD);
        if (!bits_are_finite(score))
            return score_fault(BBC_COUNT_SIZE, i);
        memcpy(scores + i, &score, 4);
        memcpy(classes + i, record + 4 * CLASS_FIELD, 4);
    }
    return result;
}

bbc_result bbc_unpack_points(const uint8_t *payload, size_t size, size_t start, size_t count,
                             float *points) {
    if (start > size || count > (size - start) / POINT_SIZE)
        return fault(BBC_CUT_SHORT, size);
    const uint8_t *point = payload + start;
    for (size_t i = 0; i < count; i++, point += POINT_SIZE, points += 3) {
        uint32_t x = load_u32(point), y = load_u32(point + 4), visibility = load_u32(point + 8);
        points[0] = (float)x;
        points[1] = (float)y;
        memcpy(points + 2, &visibility, 4);
    }
    return (bbc_result)count;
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

typedef struct {
    const uint8_t *data;
    size_t size;
} span;

/* A frame whose bounds make no sense has no bytes, so that every read of it is cut short. */
INLINE span frame_at(const bbc_frames *frames, size_t index) {
    size_t start = offset_at(frames->starts, index), end = offset_at(frames->starts, index + 1);
    if (start > end || end > frames->size)
        return (span){NULL, 0};
    return (span){frames->pieces ? frames->pieces[index] : frames->data + start, end - start};
}

INLINE size_t start_of(const bbc_frames *frames, size_t index) {
    return MIN(offset_at(frames->starts, index), frames->size);
}

bbc_result bbc_count_frames(const bbc_frames *frames, uint32_t box_size, int64_t *offsets) {
    int64_t total = offsets[0] = 0;
    for (size_t i = 0; i < frames->count; i++) {
        span frame = frame_at(frames, i);
        bbc_result count = count_boxes(frame.data, 0, frame.size, box_size);
        if (count < 0)
            return count + fault(0, start_of(frames, i));
        offsets[i + 1] = total += count;
    }
    return total;
}

/* The padding between frames defeats the hardware's prefetcher. */
INLINE void prefetch_slots(const bbc_frames *frames, const int64_t *offsets, size_t index,
                           size_t start, size_t slot_size) {
    if (index >= frames->count)
        return;
    span frame = frame_at(frames, index);
    size_t count = offset_at(offsets, index + 1) - offset_at(offsets, index);
    size_t end = MIN(start + MIN(count * slot_size + CACHE_LINE, PREFETCH_SIZE), frame.size);
    if (start < end)
        prefetch(frame.data, start, end - start);
}

bbc_result bbc_unpack_frames(const bbc_frames *frames, const int64_t *offsets, size_t first,
                             size_t last, float *planes, size_t plane_length) {
    if (last > frames->count)
        return fault(BBC_BAD_ARGUMENT, 0);
    if (first >= last)
        return 0;
    for (size_t i = first; i < last; i++) {
        size_t column = offset_at(offsets, i), end = offset_at(offsets, i + 1);
        if (column > end || end > plane_length)
            return fault(BBC_BAD_ARGUMENT, 0);
        prefetch_slots(frames, offsets, i + PREFETCH_FRAMES, BBC_COUNT_SIZE, BBC_BOX_SIZE);
        span frame = frame_at(frames, i);
        if (!unpack_records(frame.data, frame.size, BBC_COUNT_SIZE, end - column, planes + column,
                            plane_length))
            return fault(BBC_CUT_SHORT, start_of(frames, i));
    }
    size_t column = offset_at(offsets, first), count = offset_at(offsets, last) - column;
    size_t finite = bbc_count_finite(planes + SCORE_FIELD * plane_length + column, count);
    if (finite == count)
        return (bbc_result)count;
    while (offset_at(offsets, first + 1) <= column + finite)
        first++;
    return score_fault(start_of(frames, first) + BBC_COUNT_SIZE,
                       column + finite - offset_at(offsets, first));
}

bbc_result bbc_copy_slots(const bbc_frames *frames, const int64_t *offsets, size_t start,
                          uint32_t slot_size, uint8_t *out, size_t capacity) {
    for (size_t i = 0; i < frames->count; i++) {
        size_t first = offset_at(offsets, i), end = offset_at(offsets, i + 1);
        if (first > end || end > capacity)
            return fault(BBC_BAD_ARGUMENT, 0);
        prefetch_slots(frames, offsets, i + PREFETCH_FRAMES, start, slot_size);
        span frame = frame_at(frames, i);
        size_t size = (end - first) * slot_size;
        if (start > frame.size || size > frame.size - start)
            return fault(BBC_CUT_SHORT, start_of(frames, i));
        if (size)
            memcpy(out + first * slot_size, frame.data + start, size);
    }
    return 0;
}

INLINE float corner_of(const float *corners, bool are_planes, size_t count, size_t box,
                       size_t field) {
    return corners[are_planes ? field * count + box : 4 * box + field];
}

/* The sum has no bits below the point, so it rounds half to even without a call to libm. */
INLINE double rounded(double value) {
    return value + 0x1.8p52 - 0x1.8p52;
}

bbc_result bbc_pack_boxes(const float *corners, bool are_planes, const float *scores,
                          const int32_t *classes, uint32_t count, uint8_t *payload) {
    memcpy(payload, &count, BBC_COUNT_SIZE);
    uint8_t *record = payload + BBC_COUNT_SIZE;
    for (size_t i = 0; i < count; i++, record += BBC_BOX_SIZE) {
        for (size_t axis = 0; axis < 2; axis++) {
            double near = rounded(corner_of(corners, are_planes, count, i, axis));
            double side = rounded(corner_of(corners, are_planes, count, i, axis + 2)) - near;
            if (!(near >= INT32_MIN && near <= INT32_MAX && side >= INT32_MIN && side <= INT32_MAX))
                return fault(BBC_TOO_LARGE, i);
            memcpy(record + 4 * axis, &(int32_t){(int32_t)near}, 4);
            memcpy(record + 4 * (axis + 2), &(int32_t){(int32_t)side}, 4);
        }
        if (!bits_are_finite(bits_of_float(scores[i])))
            return fault(BBC_NOT_FINITE, i);
        memcpy(record + 4 * SCORE_FIELD, scores + i, 4);
        memcpy(record + 4 * CLASS_FIELD, classes + i, 4);
    }
    return count;
}

INLINE bool mark_boxes(const float *corners, size_t count, size_t box_step, size_t field_step,
                       uint8_t *restrict marks) {
    uint8_t all_have_area = 1;
    for (size_t i = 0; i < count; i++) {
        const float *box = corners + i * box_step;
        marks[i] = (box[2 * field_step] > box[0]) & (box[3 * field_step] > box[field_step]);
        all_have_area &= marks[i];
    }
    return all_have_area;
}

bool bbc_mark_boxes_with_area(const float *corners, bool are_planes, size_t count, uint8_t *marks) {
    return are_planes ? mark_boxes(corners, count, 1, count, marks)
                      : mark_boxes(corners, count, 4, 1, marks);
}
