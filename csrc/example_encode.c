/* Writes Examples as protobuf does, with numbers packed and features in the order given. */
#include "internal.h"

enum {
    WORD = 8,
    MAX_VARINT = 10,
    MAX_FIELD_HEADER = 1 + MAX_VARINT,
    MAX_EXAMPLE_OVERHEAD = BBC_RECORD_HEADER_SIZE + MAX_FIELD_HEADER + BBC_RECORD_FOOTER_SIZE
};

/* Its bytes are known to be there. A bytes value runs from one of `value_starts`, which are
 * unaligned int64s, to the next or, if that is NULL, has `value_size` bytes. */
typedef struct {
    const uint8_t *key, *values, *value_starts;
    size_t key_size, count, value_size, values_size;
    enum bbc_kind kind;
} feature;

/* Steps through the features of some Examples. Copies of it read the same features again. */
typedef struct {
    const bbc_source_column *columns; /* or NULL, for staged Examples */
    size_t column_count, row_count, row, left;
    const uint8_t *staged, *staged_end;
    bool failed;
} cursor;

/* ---- Reading features ---------------------------------------------------------------------- */

INLINE size_t value_start(const feature *item, size_t index) {
    return item->value_starts ? as_size(load_u64(item->value_starts + WORD * index))
                              : index * item->value_size;
}

/* Checks that `count` values lie within `available` bytes, and sets how many they take. */
INLINE bool fits(feature *item, size_t available) {
    if ((unsigned)item->kind > BBC_INT64_LIST || (item->kind == BBC_NO_KIND && item->count))
        return false;
    if (!item->value_starts)
        return !__builtin_mul_overflow(item->count, item->value_size, &item->values_size) &&
               item->values_size <= available;
    for (size_t i = 0; i < item->count; i++)
        if (value_start(item, i) > value_start(item, i + 1))
            return false;
    item->values_size = value_start(item, item->count) - value_start(item, 0);
    return value_start(item, item->count) <= available;
}

INLINE size_t number_size(enum bbc_kind kind) {
    return kind == BBC_FLOAT_LIST ? sizeof(float) : sizeof(int64_t);
}

INLINE bool column_feature(const bbc_source_column *column, size_t row, feature *item) {
    size_t first =
        column->row_starts ? offset_at(column->row_starts, row) : row * column->row_length;
    size_t end =
        column->row_starts ? offset_at(column->row_starts, row + 1) : first + column->row_length;
    bool is_bytes = column->kind == BBC_BYTES_LIST;
    *item = (feature){column->key, column->values,
                      NULL,        column->key_size,
                      end - first, is_bytes ? column->value_size : number_size(column->kind),
                      0,           column->kind};
    size_t skipped = 0;
    if (first > end || end > column->value_count)
        return false;
    if (is_bytes && column->value_starts)
        item->value_starts = (const uint8_t *)(column->value_starts + first);
    else if (__builtin_mul_overflow(first, item->value_size, &skipped) ||
             skipped > column->values_size)
        return false;
    item->values += skipped;
    return fits(item, column->values_size - skipped);
}

INLINE const uint8_t *take_staged(cursor *from, size_t count, size_t size) {
    const uint8_t *start = from->staged;
    from->failed |= count > (size_t)(from->staged_end - start) / size;
    from->staged += from->failed ? 0 : count * size;
    return start;
}

INLINE size_t staged_word(cursor *from) {
    const uint8_t *word = take_staged(from, 1, WORD);
    return from->failed ? 0 : as_size(load_u64(word));
}

INLINE bool staged_feature(cursor *from, feature *item) {
    *item = (feature){.key_size = staged_word(from)};
    item->key = take_staged(from, item->key_size, 1);
    size_t kind = staged_word(from);
    item->kind = (enum bbc_kind)MIN(kind, BBC_FEATURE_LIST); /* which `fits` refuses */
    item->count = staged_word(from);
    item->value_size = number_size(item->kind);
    if (item->kind == BBC_BYTES_LIST) {
        item->value_starts = take_staged(from, item->count, WORD);
        staged_word(from);
    }
    item->values = from->staged;
    if (from->failed || !fits(item, (size_t)(from->staged_end - from->staged)))
        return false;
    from->staged += value_start(item, item->count);
    return true;
}

INLINE bool next_example(cursor *from) {
    if (from->failed ||
        (from->columns ? from->row == from->row_count : from->staged == from->staged_end))
        return false;
    from->row++;
    from->left = from->columns ? from->column_count : staged_word(from);
    return true;
}

INLINE bool next_feature(cursor *from, feature *item) {
    if (from->failed || !from->left)
        return false;
    size_t index = from->column_count - from->left--;
    bool good = from->columns ? column_feature(from->columns + index, from->row - 1, item)
                              : staged_feature(from, item);
    from->failed |= !good;
    return good;
}

/* ---- Sizes --------------------------------------------------------------------------------- */

INLINE size_t varint_size(uint64_t value) {
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

INLINE size_t field_size(size_t content_size) {
    return 1 + varint_size(content_size) + content_size;
}

typedef struct {
    size_t packed, list, value, entry;
} entry_sizes;

INLINE entry_sizes sizes_of(const feature *item) {
    entry_sizes sizes = {item->kind == BBC_FLOAT_LIST ? item->values_size : 0, 0, 0, 0};
    for (size_t i = 0; item->kind == BBC_INT64_LIST && i < item->count; i++)
        sizes.packed += varint_size(load_u64(item->values + WORD * i));
    for (size_t i = 0; item->kind == BBC_BYTES_LIST && i < item->count; i++)
        sizes.list += field_size(value_start(item, i + 1) - value_start(item, i));
    sizes.list += sizes.packed ? field_size(sizes.packed) : 0;
    sizes.value = item->kind == BBC_NO_KIND ? 0 : field_size(sizes.list);
    sizes.entry = field_size(item->key_size) + field_size(sizes.value);
    return sizes;
}

/* This does not depend on the numbers, which another thread may change. */
INLINE uint64_t most_bytes_for(const feature *item) {
    uint64_t per_value = item->kind == BBC_BYTES_LIST   ? MAX_FIELD_HEADER
                         : item->kind == BBC_INT64_LIST ? MAX_VARINT - WORD
                                                        : 0;
    return 5 * MAX_FIELD_HEADER + item->key_size + item->values_size + item->count * per_value;
}

/* ---- Writing ------------------------------------------------------------------------------- */

INLINE uint8_t *put_varint(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out = (uint8_t)value;
    return out + 1;
}

INLINE uint8_t *put_header(uint8_t *out, unsigned number, size_t content_size) {
    *out = (uint8_t)(number << 3 | 2);
    return put_varint(out + 1, content_size);
}

INLINE uint8_t *put_bytes(uint8_t *out, const uint8_t *bytes, size_t size) {
    return (uint8_t *)memcpy(put_header(out, 1, size), bytes, size) + size;
}

INLINE uint8_t *put_entry(uint8_t *out, const feature *item) {
    entry_sizes sizes = sizes_of(item);
    out = put_bytes(put_header(out, 1, sizes.entry), item->key, item->key_size);
    out = put_header(out, 2, sizes.value);
    if (item->kind != BBC_NO_KIND)
        out = put_header(out, item->kind, sizes.list);
    if (item->kind == BBC_FLOAT_LIST && item->count)
        return put_bytes(out, item->values, item->values_size);
    if (item->kind == BBC_INT64_LIST && item->count)
        out = put_header(out, 1, sizes.packed);
    for (size_t i = 0; i < item->count; i++)
        out = item->kind == BBC_INT64_LIST
                  ? put_varint(out, load_u64(item->values + WORD * i))
                  : put_bytes(out, item->values + value_start(item, i),
                              value_start(item, i + 1) - value_start(item, i));
    return out;
}

/* The features follow their own size, which is known only once they are written. They are put where
 * the last Example had them, `header_size` bytes in, and moved in the rare case that this is wrong.
 */
INLINE uint8_t *put_example(uint8_t *record, cursor *from, size_t *header_size) {
    uint8_t *data = record + BBC_RECORD_HEADER_SIZE, *features = data + *header_size;
    uint8_t *out = features;
    for (feature item; next_feature(from, &item);)
        out = put_entry(out, &item);
    size_t features_size = (size_t)(out - features);
    *header_size = 1 + varint_size(features_size);
    if (features != data + *header_size)
        memmove(data + *header_size, features, features_size);
    out = put_header(data, 1, features_size) + features_size;
    memcpy(record, &(uint64_t){(uint64_t)(out - data)}, sizeof(uint64_t));
    return out + BBC_RECORD_FOOTER_SIZE;
}

INLINE bbc_result encode(cursor from, uint8_t *out, size_t capacity) {
    uint64_t needed = 0;
    cursor ahead = from;
    for (feature item; next_example(&ahead); needed += MAX_EXAMPLE_OVERHEAD)
        while (next_feature(&ahead, &item))
            needed += most_bytes_for(&item);
    if (ahead.failed)
        return fault(BBC_BAD_ARGUMENT, ahead.row - 1);
    if (needed > capacity)
        return (bbc_result)needed;
    uint8_t *next = out;
    size_t header_size = 4; /* right for 16 KiB to 2 MiB, as most pictures are */
    while (next_example(&from))
        next = put_example(next, &from, &header_size);
    return next - out;
}

bbc_result bbc_encode_columns(const bbc_source_column *columns, size_t column_count,
                              size_t row_count, uint8_t *out, size_t capacity) {
    return encode(
        (cursor){.columns = columns, .column_count = column_count, .row_count = row_count}, out,
        capacity);
}

bbc_result bbc_encode_staged(const uint8_t *staged, size_t size, uint8_t *out, size_t capacity) {
    return encode((cursor){.staged = staged, .staged_end = staged + size}, out, capacity);
}
