/* Reading the protobuf wire format. Each function returns false on a fault, which it records. */
#ifndef BBC_PROTOBUF_H
#define BBC_PROTOBUF_H

#include "internal.h"

enum { VARINT, FIXED64, LENGTH, GROUP_START, GROUP_END, FIXED32 };
#define TAG(number, type) ((number) << 3 | (type))

typedef struct {
    const uint8_t *data;
    bbc_result failure;
} message_source;

/* Bytes `at` to `end` - 1 of the source. */
typedef struct {
    size_t at, end;
} extent;

typedef struct {
    uint32_t tag;
    uint64_t varint;
    extent content; /* for a field that has a length or a fixed size */
} message_field;

INLINE bool fail(message_source *source, enum bbc_fault code, size_t position) {
    source->failure = fault(code, position);
    return false;
}

INLINE bool read_varint(message_source *source, extent *rest, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 70; shift += 7) {
        if (rest->at == rest->end)
            return fail(source, BBC_CUT_SHORT, rest->at);
        uint8_t byte = source->data[rest->at++];
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return fail(source, BBC_BAD_FIELD, rest->at - 10);
}

/* A varint of up to eight bytes without a branch, as lengths in a packed run are unpredictable.
 * Returns its size, or 0 if it is longer. */
INLINE size_t short_varint(uint64_t word, uint64_t *value) {
    uint64_t stops = ~word & 0x8080808080808080;
    word &= (stops ^ (stops - 1)) & 0x7f7f7f7f7f7f7f7f;
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    *value = (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
    return stops ? (size_t)__builtin_ctzll(stops) / 8 + 1 : 0;
}

/* Takes the start and the end of a group as fields with no content. */
INLINE bool read_token(message_source *source, extent *rest, message_field *field) {
    size_t start = rest->at;
    uint64_t tag, size = 0;
    if (!read_varint(source, rest, &tag))
        return false;
    unsigned type = tag & 7;
    if (tag < 8 || tag > UINT32_MAX || rest->at - start > 5 || type > FIXED32)
        return fail(source, BBC_BAD_FIELD, start);
    field->varint = 0;
    if ((type == LENGTH || type == VARINT) &&
        !read_varint(source, rest, type == LENGTH ? &size : &field->varint))
        return false;
    size = type == FIXED64 ? 8 : type == FIXED32 ? 4 : size;
    if (size > rest->end - rest->at)
        return fail(source, BBC_CUT_SHORT, start);
    field->tag = (uint32_t)tag;
    field->content = (extent){rest->at, rest->at + (size_t)size};
    rest->at = field->content.end;
    return true;
}

static bool skip_group(message_source *source, extent *rest, message_field token) {
    uint32_t open[BBC_MAX_GROUP_DEPTH];
    for (size_t depth = 0;;) {
        if ((token.tag & 7) == GROUP_START) {
            if (depth == BBC_MAX_GROUP_DEPTH)
                return fail(source, BBC_TOO_DEEP, rest->at - 1);
            open[depth++] = token.tag >> 3;
        } else if ((token.tag & 7) == GROUP_END) {
            if (!depth || open[--depth] != token.tag >> 3)
                return fail(source, BBC_BAD_FIELD, rest->at - 1);
            if (!depth)
                return true;
        }
        if (!read_token(source, rest, &token))
            return false;
    }
}

static __attribute__((noinline)) bool read_any_field(message_source *source, extent *rest,
                                                     message_field *field) {
    if (!read_token(source, rest, field))
        return false;
    unsigned type = field->tag & 7;
    return (type != GROUP_START && type != GROUP_END) || skip_group(source, rest, *field);
}

/* Also returns false at the end, and after any fault, so that nested loops unwind by themselves. */
INLINE bool next_field(message_source *source, extent *rest, message_field *field) {
    size_t left = rest->end - rest->at;
    if (!left || source->failure)
        return false;
    /* Nearly every field has a one-byte tag and a one-byte length. */
    const uint8_t *bytes = source->data + rest->at;
    size_t tag = bytes[0], size = left > 1 ? bytes[1] : SIZE_MAX;
    if (__builtin_expect((tag & 0x87) == LENGTH && tag > 8 && size < 0x80 && size + 2 <= left, 1)) {
        *field = (message_field){(uint32_t)tag, 0, {rest->at + 2, rest->at + 2 + size}};
        rest->at += 2 + size;
        return true;
    }
    /* Copies, so that the originals can stay in registers. */
    extent after = *rest;
    message_field found = {0};
    bool is_good = read_any_field(source, &after, &found);
    rest->at = after.at;
    *field = found;
    return is_good;
}

/* Protobuf refuses overlong forms, surrogates and code points past U+10FFFF, as Python does. */
INLINE bool check_utf8(message_source *source, extent text) {
    while (text.at < text.end) {
        size_t start = text.at;
        uint32_t lead = source->data[text.at++];
        if (lead < 0x80)
            continue;
        static const uint32_t least_points[] = {0, 0x80, 0x800, 0x10000};
        unsigned more = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
        uint32_t least = least_points[more];
        uint32_t point = lead & (0x7fu >> (more + 1));
        for (; more && text.at < text.end && (source->data[text.at] & 0xc0) == 0x80; more--)
            point = point << 6 | (source->data[text.at++] & 0x3fu);
        if (more || lead < 0xc0 || lead > 0xf4 || point < least || point > 0x10ffff ||
            point >> 11 == 0x1b)
            return fail(source, BBC_BAD_TEXT, start);
    }
    return true;
}

#endif
