/* The two Example parsers must agree with each other, and read back what the two encoders write.
 * Parsing starts after the checksums, so no input is lost to them. */
#include "harness.h"

typedef struct {
    const uint8_t *data;
    const int64_t *entries, *spans, *ints;
    const uint8_t *floats;
    size_t count;
} parsed;

static bool parse(const uint8_t *data, size_t size, const int64_t *starts, bool sequence,
                  parsed *out) {
    bbc_result needed = observed(bbc_parse_examples(data, size, starts, 1, sequence, NULL, 0));
    CHECK(fault_position(needed) <= size);
    if (needed < 0)
        return false;
    int64_t *work = NEW(int64_t, (size_t)needed);
    CHECK(bbc_parse_examples(data, size, starts, 1, sequence, work, (size_t)needed) == needed);
    const int64_t *entries = work + BBC_PARSED_HEADER_WORDS + 1,
                  *spans = entries + BBC_ENTRY_WORDS * work[1];
    *out = (parsed){data,
                    entries,
                    spans,
                    spans + 2 * work[2],
                    (const uint8_t *)(spans + 2 * work[2] + work[4]),
                    (size_t)work[1]};
    for (const int64_t *entry = entries; entry < spans; entry += BBC_ENTRY_WORDS)
        CHECK(entry[0] <= entry[1] && entry[1] <= (int64_t)size && entry[3] <= entry[4] &&
              entry[4] <= (entry[2] % BBC_FEATURE_LIST ? work[1 + entry[2]] : 0));
    for (int64_t i = 0; i < work[2]; i++)
        CHECK(spans[2 * i] <= spans[2 * i + 1] && spans[2 * i + 1] <= (int64_t)size);
    OBSERVE(work, needed - 1);
    return true;
}

/* The last feature of a parsed record, with its bytes values joined. */
static bbc_source_column last_feature(const parsed *from, size_t record_size) {
    const int64_t *entry = from->entries + BBC_ENTRY_WORDS * (from->count - 1);
    size_t count = (size_t)(entry[4] - entry[3]);
    bbc_source_column column = {from->data + entry[0],
                                (size_t)(entry[1] - entry[0]),
                                (enum bbc_kind)entry[2],
                                from->data,
                                0,
                                NULL,
                                count,
                                NULL,
                                count,
                                0};
    if (column.kind == BBC_BYTES_LIST) {
        uint8_t *joined = allocate(record_size);
        int64_t *starts = NEW(int64_t, count + 1);
        const int64_t *span = from->spans + 2 * entry[3];
        for (size_t i = 0; i < count; i++, span += 2) {
            memcpy(joined + starts[i], from->data + span[0], (size_t)(span[1] - span[0]));
            starts[i + 1] = starts[i] + span[1] - span[0];
        }
        column.values = joined, column.value_starts = starts,
        column.values_size = (size_t)starts[count];
    } else if (column.kind != BBC_NO_KIND) {
        bool floats = column.kind == BBC_FLOAT_LIST;
        column.values =
            floats ? from->floats + 4 * entry[3] : (const uint8_t *)(from->ints + entry[3]);
        column.values_size = count * (floats ? 4 : 8);
    }
    return column;
}

static void check_column(input *options, const uint8_t *framed, const int64_t *starts,
                         const bbc_source_column *expected) {
    size_t count = expected ? expected->value_count : 1,
           capacity = count + 1 - take(options, count ? 3 : 1);
    bbc_column columns[2] = {{.key = (const uint8_t *)"",
                              .kind = BBC_INT64_LIST,
                              .row_length = -1,
                              .raw_size = -1,
                              .optional = true}};
    bbc_column *column = columns + 1;
    *column = (bbc_column){.key = expected ? expected->key : (const uint8_t *)"a",
                           .key_size = expected ? expected->key_size : 1,
                           .kind = expected && take(options, 8) ? expected->kind
                                                                : (enum bbc_kind)take(options, 4),
                           .row_length = (int64_t)take(options, 3) - 1,
                           .raw_size = -1,
                           .optional = take(options, 2),
                           .capacity = capacity,
                           .ends = NEW(int64_t, 1)};
    if (column->kind == BBC_BYTES_LIST && take(options, 2))
        column->raw_size = expected ? (int64_t)expected->values_size : 1;
    size_t value_size = column->raw_size >= 0            ? (size_t)column->raw_size
                        : column->kind == BBC_BYTES_LIST ? 16
                        : column->kind == BBC_FLOAT_LIST ? 4
                                                         : 8;
    column->values = allocate(capacity * value_size);
    size_t first = !column->key_size;
    bbc_result rows = observed(
        bbc_parse_columns(framed, (size_t)starts[1], starts, 1, columns + first, 2 - first));
    CHECK(column->used <= capacity && (rows == 1 || !column->used));
    if (rows == 1 && expected) {
        CHECK(column->used == count && column->ends[0] == (int64_t)count);
        CHECK((column->kind == BBC_BYTES_LIST && column->raw_size < 0) ||
              !memcmp(column->values, expected->values, expected->values_size));
    }
}

static uint8_t *stage(uint8_t *at, const void *bytes, size_t size) {
    return (uint8_t *)memcpy(at, bytes, size) + size;
}

static void check_encoders(bbc_source_column *feature, size_t damage) {
    size_t count = feature->value_count, ends = feature->value_starts ? 8 * count + 8 : 0;
    size_t staged_size = 32 + feature->key_size + ends + feature->values_size;
    uint8_t *staged = allocate(staged_size),
            *at = stage(staged, (uint64_t[]){1, feature->key_size}, 16);
    at = stage(stage(at, feature->key, feature->key_size), (uint64_t[]){feature->kind, count}, 16);
    stage(ends ? stage(at, feature->value_starts, ends) : at, feature->values,
          feature->values_size);
    if (damage % 2)
        feature->row_starts = (int64_t *)memcpy(allocate(16), (int64_t[]){0, (int64_t)count}, 16);

    size_t capacity = (size_t)bbc_encode_columns(feature, 1, 1, NULL, 0);
    uint8_t *out = allocate(capacity), *again = allocate(capacity);
    bbc_result size = observed(bbc_encode_columns(feature, 1, 1, out, capacity));
    CHECK(bbc_encode_staged(staged, staged_size, again, capacity) == size &&
          !memcmp(out, again, capacity));
    CHECK(bbc_seal_records(out, (size_t)size) == size);
    OBSERVE(out, size);
    parsed back;
    CHECK(parse(out, (size_t)size, (int64_t[]){0, size}, false, &back) && back.count == 1);
    bbc_source_column read = last_feature(&back, (size_t)size);
    CHECK(read.kind == feature->kind && read.value_count == count &&
          read.values_size == feature->values_size);
    CHECK(!memcmp(read.values, feature->values, read.values_size) &&
          !memcmp(read.key, feature->key, read.key_size));

    staged[damage % staged_size] ^= (uint8_t)(damage | 1);
    observed(bbc_encode_staged(staged, staged_size, again, capacity));
    feature->values_size -= feature->values_size && damage % 3;
    CHECK(bbc_encode_columns(feature, 1, 2 - damage % 2, out, capacity) < 0 || !count ||
          damage % 2);
}

/* Random bytes seldom nest four deep, so this wraps them in fields with right lengths. */
static size_t wrap(uint8_t *record, size_t size, uint8_t tag, const char *before) {
    size_t added = strlen(before) + 3;
    memmove(record + added, record, size);
    stage(stage(record, before, added - 3),
          (uint8_t[]){tag, (uint8_t)(size | 0x80), (uint8_t)(size >> 7)}, 3);
    return size + added;
}

HARNESS {
    size_t depth = take(in, 6), kind = 1 + take(in, 3), damage = take(in, 256);
    input options = {take_buffer(in, 6), 6};
    size_t size = in->size < 8000 ? in->size : 8000;
    uint8_t *record = allocate(size + 32);
    take_bytes(in, record, size);
    size = depth >= 5 ? wrap(record, size, 0x0a, "") : size;
    size = depth >= 4 ? wrap(record, size, (uint8_t)(kind << 3 | 2), "") : size;
    size = depth >= 3 ? wrap(record, size, 0x12, "\x0a\1a") : size;
    size = depth >= 2 ? wrap(record, size, 0x0a, "") : size;
    size = depth >= 1 ? wrap(record, size, damage < 240 ? 0x0a : 0x12, "") : size;
    uint8_t *bare = memcpy(allocate(size), record, size), *framed = allocate(size + 16);
    memcpy(framed + BBC_RECORD_HEADER_SIZE, record, size);
    int64_t starts[] = {0, (int64_t)size + 16};

    parsed found;
    parse(bare, size, NULL, true, &found);
    CHECK(!parse(framed, size + 15, starts, false, &found));
    if (!parse(framed, size + 16, starts, false, &found) || !found.count) {
        check_column(&options, framed, starts, NULL);
        return;
    }
    bbc_source_column feature = last_feature(&found, size);
    check_column(&options, framed, starts, &feature);
    check_encoders(&feature, damage);
}
