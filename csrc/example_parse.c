/* Example and SequenceExample, read as protobuf reads them: runs of one kind are joined, another
 * kind replaces them, the last of two equal keys wins, and unknown fields are skipped. */
#include "protobuf.h"

enum {
    FIRST_MESSAGE = TAG(1, LENGTH),
    SECOND_MESSAGE = TAG(2, LENGTH),
    KINDS = BBC_INT64_LIST + 1
};

/* Values that do not fit are still counted. */
typedef struct {
    void *values;
    size_t count, capacity;
} pool;

/* The feature being read: its values are those of pools[kind] from `first` on. */
typedef struct {
    pool *pools;
    enum bbc_kind kind;
    size_t first;
} feature;

INLINE void add_words(pool *to, const int64_t *words, size_t length) {
    if (to->count < to->capacity)
        memcpy((int64_t *)to->values + to->count * length, words, length * sizeof *words);
    to->count++;
}

INLINE void add_floats(message_source *source, extent bytes, pool *to) {
    size_t size = bytes.end - bytes.at, room = to->capacity - MIN(to->count, to->capacity);
    if (size % sizeof(float))
        fail(source, BBC_CUT_SHORT, bytes.end);
    else if (size && room)
        memcpy((float *)to->values + to->count, source->data + bytes.at,
               MIN(size, room * sizeof(float)));
    to->count += size / sizeof(float);
}

INLINE void add_varints(message_source *source, extent bytes, pool *to) {
    pool local = *to; /* in registers, since the values that are written could alias it */
    const uint8_t *data = source->data;
    while (bytes.at < bytes.end) {
        uint64_t value;
        size_t size =
            bytes.end - bytes.at < 8 ? 0 : short_varint(load_u64(data + bytes.at), &value);
        bytes.at += size;
        if (!size && !read_varint(source, &bytes, &value))
            break;
        add_words(&local, &(int64_t){(int64_t)value}, 1);
    }
    to->count = local.count;
}

INLINE void read_list(message_source *source, extent list, enum bbc_kind kind, pool *to) {
    for (message_field field; next_field(source, &list, &field);) {
        bool has_length = field.tag == FIRST_MESSAGE;
        if (kind == BBC_BYTES_LIST && has_length)
            add_words(to, (int64_t[]){(int64_t)field.content.at, (int64_t)field.content.end}, 2);
        else if (kind == BBC_FLOAT_LIST && (has_length || field.tag == TAG(1, FIXED32)))
            add_floats(source, field.content, to);
        else if (kind == BBC_INT64_LIST && has_length)
            add_varints(source, field.content, to);
        else if (kind == BBC_INT64_LIST && field.tag == TAG(1, VARINT))
            add_words(to, &(int64_t){(int64_t)field.varint}, 1);
    }
}

INLINE void merge_feature(message_source *source, extent message, feature *into) {
    for (message_field field; next_field(source, &message, &field);) {
        if ((field.tag & 7) != LENGTH || field.tag >> 3 >= KINDS)
            continue;
        enum bbc_kind kind = field.tag >> 3;
        if (kind != into->kind) {
            into->pools[into->kind].count = into->first;
            into->kind = kind;
            into->first = into->pools[kind].count;
        }
        read_list(source, field.content, kind, into->pools + kind);
    }
}

/* The caller checks that the key is UTF-8. Any that it replaces are checked here. */
INLINE extent key_of(message_source *source, extent entry) {
    extent key = {0, 0};
    for (message_field field; next_field(source, &entry, &field);)
        if (field.tag == FIRST_MESSAGE && check_utf8(source, key))
            key = field.content;
    return key;
}

INLINE feature value_of(message_source *source, extent entry, pool *pools) {
    feature value = {pools, BBC_NO_KIND, 0};
    for (message_field field; next_field(source, &entry, &field);)
        if (field.tag == SECOND_MESSAGE)
            merge_feature(source, field.content, &value);
    return value;
}

/* The data of a framed record. Bad `starts` are a fault. */
static extent record_at(message_source *source, size_t size, const int64_t *starts, size_t index) {
    size_t start = offset_at(starts, index), end = offset_at(starts, index + 1);
    if (start <= end && end <= size &&
        end - start >= BBC_RECORD_HEADER_SIZE + BBC_RECORD_FOOTER_SIZE)
        return (extent){start + BBC_RECORD_HEADER_SIZE, end - BBC_RECORD_FOOTER_SIZE};
    fail(source, BBC_BAD_ARGUMENT, 0);
    return (extent){0, 0};
}

/* ---- Whole records ------------------------------------------------------------------------- */

typedef struct {
    pool pools[KINDS], entries, ends;
} tables;

static void add_entry(tables *out, int64_t key_start, int64_t key_end, feature value) {
    size_t end = value.kind != BBC_FEATURE_LIST ? out->pools[value.kind].count : 0;
    add_words(&out->entries,
              (int64_t[]){key_start, key_end, value.kind, (int64_t)value.first, (int64_t)end},
              BBC_ENTRY_WORDS);
}

static void add_steps(message_source *source, extent entry, tables *out) {
    for (message_field list; next_field(source, &entry, &list);)
        for (message_field step;
             list.tag == SECOND_MESSAGE && next_field(source, &list.content, &step);)
            if (step.tag == FIRST_MESSAGE) {
                feature value = {out->pools, BBC_NO_KIND, 0};
                merge_feature(source, step.content, &value);
                add_entry(out, -1, -1, value);
            }
}

static void add_record(message_source *source, extent record, bool sequence, tables *out) {
    for (message_field map; next_field(source, &record, &map);) {
        bool lists = sequence && map.tag == SECOND_MESSAGE;
        for (message_field entry;
             (lists || map.tag == FIRST_MESSAGE) && next_field(source, &map.content, &entry);) {
            if (entry.tag != FIRST_MESSAGE)
                continue;
            extent key = key_of(source, entry.content);
            check_utf8(source, key);
            add_entry(out, (int64_t)key.at, (int64_t)key.end,
                      lists ? (feature){NULL, BBC_FEATURE_LIST, 0}
                            : value_of(source, entry.content, out->pools));
            if (lists)
                add_steps(source, entry.content, out);
        }
    }
    add_words(&out->ends, &(int64_t){(int64_t)out->entries.count}, 1);
}

/* Leaves `out` as it was after the last good record. */
static bbc_result add_records(const uint8_t *data, size_t size, const int64_t *starts, size_t count,
                              bool sequence, tables *out) {
    message_source source = {data, 0};
    for (size_t i = 0; i < count && !source.failure; i++) {
        tables before = *out;
        add_record(&source, starts ? record_at(&source, size, starts, i) : (extent){0, size},
                   sequence, out);
        if (source.failure)
            *out = before;
    }
    return source.failure;
}

static int64_t *place(pool *counted, int64_t *at, size_t words) {
    *counted = (pool){at, 0, counted->count};
    return at + words;
}

bbc_result bbc_parse_examples(const uint8_t *data, size_t size, const int64_t *starts, size_t count,
                              bool sequence, int64_t *work, size_t capacity) {
    tables out = {0};
    bbc_result failure = add_records(data, size, starts, starts ? count : 1, sequence, &out);
    if (failure && !out.ends.count)
        return failure;
    size_t records = out.ends.count, entries = out.entries.count,
           bytes = out.pools[BBC_BYTES_LIST].count;
    size_t floats = out.pools[BBC_FLOAT_LIST].count, ints = out.pools[BBC_INT64_LIST].count;
    uint64_t needed = BBC_PARSED_HEADER_WORDS + records + (uint64_t)BBC_ENTRY_WORDS * entries +
                      (uint64_t)2 * bytes + ints + (floats + 1) / 2;
    if (needed > capacity)
        return (bbc_result)needed;
    memcpy(work, (uint64_t[]){records, entries, bytes, floats, ints},
           BBC_PARSED_HEADER_WORDS * sizeof *work);
    int64_t *next = place(&out.ends, work + BBC_PARSED_HEADER_WORDS, records);
    next = place(&out.entries, next, BBC_ENTRY_WORDS * entries);
    next = place(out.pools + BBC_BYTES_LIST, next, 2 * bytes);
    place(out.pools + BBC_FLOAT_LIST, place(out.pools + BBC_INT64_LIST, next, ints), 0);
    failure = add_records(data, size, starts, records, sequence, &out);
    /* The two passes differ only if another thread has changed the input. */
    bool same = out.entries.count == entries && out.pools[BBC_BYTES_LIST].count == bytes &&
                out.pools[BBC_FLOAT_LIST].count == floats &&
                out.pools[BBC_INT64_LIST].count == ints;
    return failure ? failure : same ? (bbc_result)needed : fault(BBC_BAD_FIELD, 0);
}

/* ---- Columns ------------------------------------------------------------------------------- */

/* Keys are short, so this is faster than a call to memcmp. */
INLINE int compare_keys(const uint8_t *key, const uint8_t *other, size_t size) {
    size_t same = 0;
    while (size - same >= 4 && load_u32(key + same) == load_u32(other + same))
        same += 4;
    while (same < size && key[same] == other[same])
        same++;
    return same == size ? 0 : key[same] - other[same];
}

INLINE bbc_column *column_named(const uint8_t *key, size_t size, bbc_column *columns,
                                size_t count) {
    while (count) {
        bbc_column *middle = columns + count / 2;
        int order = size != middle->key_size ? (size < middle->key_size ? -1 : 1)
                                             : compare_keys(key, middle->key, size);
        if (!order)
            return middle;
        columns = order > 0 ? middle + 1 : columns;
        count = order > 0 ? (count - 1) / 2 : count / 2;
    }
    return NULL;
}

static void find_entries(message_source *source, extent record, bbc_column *columns, size_t count) {
    for (size_t i = 0; i < count; i++)
        columns[i].entry_start = columns[i].entry_end = 0;
    for (message_field map; next_field(source, &record, &map);)
        for (message_field entry;
             map.tag == FIRST_MESSAGE && next_field(source, &map.content, &entry);) {
            if (entry.tag != FIRST_MESSAGE)
                continue;
            extent key = key_of(source, entry.content);
            bbc_column *column =
                column_named(source->data + key.at, key.end - key.at, columns, count);
            if (column) {
                column->entry_start = entry.content.at;
                column->entry_end = entry.content.end;
            } else
                check_utf8(source, key);
        }
}

/* Writes a row after the column's `used` values, and returns its length. */
static size_t read_row(message_source *source, const bbc_column *column, size_t index) {
    bool raw = column->raw_size >= 0;
    int64_t span[2] = {0, 0};
    pool pools[KINDS] = {0};
    pools[column->kind] =
        raw ? (pool){span, 0, 1} : (pool){column->values, column->used, column->capacity};
    feature value = value_of(source, (extent){column->entry_start, column->entry_end}, pools);
    if (source->failure || (value.kind == BBC_NO_KIND && column->optional))
        return 0;
    size_t length = pools[value.kind].count - value.first;
    if (value.kind != column->kind ||
        (column->row_length >= 0 && length != (uint64_t)column->row_length) ||
        (raw && (length != 1 || span[1] - span[0] != column->raw_size)))
        return fail(source, BBC_MISMATCH, index);
    if (length > column->capacity - column->used)
        return fail(source, BBC_TOO_LARGE, index);
    if (raw)
        memcpy((uint8_t *)column->values + column->used * (size_t)column->raw_size,
               source->data + span[0], (size_t)column->raw_size);
    return length;
}

bbc_result bbc_parse_columns(const uint8_t *data, size_t size, const int64_t *starts, size_t count,
                             bbc_column *columns, size_t column_count) {
    for (const bbc_column *column = columns; column < columns + column_count; column++)
        if (column->kind < BBC_BYTES_LIST || column->kind > BBC_INT64_LIST ||
            column->used > column->capacity ||
            (column->raw_size >= 0 && column->kind != BBC_BYTES_LIST))
            return fault(BBC_BAD_ARGUMENT, 0);
    message_source source = {data, 0};
    for (size_t row = 0; row < count; row++) {
        find_entries(&source, record_at(&source, size, starts, row), columns, column_count);
        /* No column advances until the whole row is good. */
        for (size_t i = 0; i < column_count && !source.failure; i++)
            columns[i].pending = read_row(&source, columns + i, i);
        if (source.failure)
            return row ? (bbc_result)row : source.failure;
        for (bbc_column *column = columns; column < columns + column_count; column++) {
            column->used += column->pending;
            if (column->ends)
                column->ends[row] = (int64_t)column->used;
        }
    }
    return (bbc_result)count;
}
