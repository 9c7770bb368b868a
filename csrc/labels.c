/* YOLO label text, as people and their tools save it. The Python layer judges the numbers. */
#include "internal.h"

#include <float.h>
#include <math.h>

typedef struct {
    const uint8_t *at, *end;
} span;

INLINE bool is_digit(span text, size_t ahead) {
    return (size_t)(text.end - text.at) > ahead && (unsigned)(text.at[ahead] - '0') < 10;
}

INLINE bool skip(span *text, const char *bytes, size_t size) {
    bool found = (size_t)(text->end - text->at) >= size && !memcmp(text->at, bytes, size);
    text->at += found ? size : 0;
    return found;
}

/* Returns whether there were any. The last two are a no-break space and a byte order mark. */
INLINE bool skip_spaces(span *text) {
    const uint8_t *start = text->at;
    while (skip(text, " ", 1) || skip(text, "\t", 1) || skip(text, "\xc2\xa0", 2) ||
           skip(text, "\xef\xbb\xbf", 3))
        continue;
    return text->at != start;
}

/* Commas are decimal if some two numbers have only spaces or a semicolon between them. */
static bool has_decimal_commas(span line) {
    if (!memchr(line.at, ',', (size_t)(line.end - line.at)))
        return false;
    bool after_digit = false;
    while (line.at < line.end) {
        if ((skip_spaces(&line) && after_digit && line.at < line.end && *line.at != ',') ||
            skip(&line, ";", 1))
            return true;
        after_digit = is_digit(line, 0);
        line.at += line.at < line.end;
    }
    return false;
}

static double scaled_by_ten(double value, int64_t exponent) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    for (exponent = MAX(exponent, -400); exponent < -22; exponent += 22)
        value /= 1e22;
    for (exponent = MIN(exponent, 400); exponent > 22; exponent -= 22)
        value *= 1e22;
    return exponent < 0 ? value / powers[-exponent] : value * powers[exponent];
}

INLINE bool read_sign(span *text) {
    return !skip(text, "+", 1) && skip(text, "-", 1);
}

/* A number as digits times a power of ten. */
typedef struct {
    uint64_t digits;
    int64_t exponent;
    bool has_digits;
} decimal;

/* Digits past the seventeenth cannot change a double, so they only move the decimal point. */
INLINE void read_digits(span *text, bool after_point, decimal *number) {
    for (; is_digit(*text, 0); text->at++) {
        number->has_digits = true;
        if (number->digits < UINT64_MAX / 100) {
            number->digits = 10 * number->digits + (uint8_t)(*text->at - '0');
            if (after_point)
                number->exponent--;
        } else if (!after_point) {
            number->exponent++;
        }
    }
}

INLINE bool skip_point(span *text, bool decimal_commas) {
    return skip(text, ".", 1) || (decimal_commas && is_digit(*text, 1) && skip(text, ",", 1));
}

INLINE int64_t read_power(span *text) {
    int64_t power = 0;
    for (; is_digit(*text, 0); text->at++)
        power = MIN(10 * power + *text->at - '0', INT32_MAX);
    return power;
}

/* NaN if there is no number here. strtod would obey the locale, and need a terminator. */
INLINE double read_number(span *text, bool decimal_commas) {
    bool negative = read_sign(text);
    decimal number = {0};
    read_digits(text, false, &number);
    if (skip_point(text, decimal_commas))
        read_digits(text, true, &number);
    if (!number.has_digits)
        return NAN;
    if (skip(text, "e", 1) || skip(text, "E", 1)) {
        bool shrinks = read_sign(text);
        if (!is_digit(*text, 0))
            return NAN;
        number.exponent += shrinks ? -read_power(text) : read_power(text);
    }
    double magnitude = scaled_by_ten((double)number.digits, number.exponent);
    return negative ? 0 - magnitude : magnitude; /* which never gives -0 */
}

/* Spreadsheets pad rows with empty cells, so any number of separators may end a line. */
INLINE bool is_finished(span line) {
    while (skip_spaces(&line) || skip(&line, ",", 1) || skip(&line, ";", 1))
        continue;
    return line.at == line.end;
}

INLINE bool skip_separator(span *line, bool decimal_commas) {
    bool spaced = skip_spaces(line);
    bool marked =
        skip(line, ";", 1) || (!(decimal_commas && is_digit(*line, 1)) && skip(line, ",", 1));
    skip_spaces(line);
    return spaced || marked;
}

/* Where the numbers after each class go. */
typedef struct {
    float *values;
    size_t used, capacity;
} store;

enum { FEWEST_POINT_COLUMNS = 7 /* a class and three points, or a box and one */ };

static void read_row(span line, int32_t pose_columns, bbc_label_row *row, store *kept) {
    bool decimal_commas = has_decimal_commas(line);
    double bounds[4] = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (bool finished = false; !finished; row->columns++) {
        double value = read_number(&line, decimal_commas);
        finished = is_finished(line);
        if (!isfinite(value) || row->columns == INT32_MAX ||
            (!finished && !skip_separator(&line, decimal_commas)))
            return;
        row->hash = (row->hash ^ load_u64((const uint8_t *)&value)) * 0x9e3779b97f4a7c15;
        row->hash ^= row->hash >> 29;
        if (row->columns == 0) {
            row->class_id = value;
            continue;
        }
        size_t at = kept->used + (size_t)row->columns - 1;
        if (at < kept->capacity)
            kept->values[at] = (float)clamp(value, -FLT_MAX, FLT_MAX);
        if (row->columns <= 4)
            row->box[row->columns - 1] = value;
        size_t axis = !(row->columns % 2);
        bounds[axis] = MIN(bounds[axis], value), bounds[axis + 2] = MAX(bounds[axis + 2], value);
    }
    row->is_readable = true;
    row->first_value = (int64_t)kept->used;
    if (row->columns >= FEWEST_POINT_COLUMNS)
        kept->used += (size_t)row->columns - 1;
    row->is_polygon =
        row->columns >= FEWEST_POINT_COLUMNS && row->columns % 2 && row->columns != pose_columns;
    if (row->is_polygon)
        memcpy(row->box, bounds, sizeof bounds);
}

/* The next line, without its comment, its leading spaces or its end. */
static span take_line(span *file) {
    span line = {file->at, file->at};
    while (line.end < file->end && *line.end != '\n' && *line.end != '\r' && *line.end != '#')
        line.end++;
    for (file->at = line.end; file->at < file->end;)
        if (skip(file, "\r\n", 2) || skip(file, "\n", 1) || skip(file, "\r", 1))
            break;
        else
            file->at++;
    skip_spaces(&line);
    return line;
}

bbc_result bbc_parse_labels(const uint8_t *text, size_t size, const int64_t *starts,
                            size_t file_count, int32_t pose_columns, bbc_label_row *rows,
                            size_t capacity, float *values) {
    store kept = {values, 0, size / 2 + file_count};
    size_t count = 0;
    for (size_t index = 0; index < file_count; index++) {
        size_t start = offset_at(starts, index), end = offset_at(starts, index + 1);
        if (start > end || end > size || end - start >= INT32_MAX)
            return fault(BBC_BAD_ARGUMENT, 0);
        span file = {text + start, text + end};
        for (int32_t number = 1; file.at < file.end; number++) {
            span line = take_line(&file);
            if (is_finished(line) || count++ >= capacity)
                continue;
            rows[count - 1] =
                (bbc_label_row){.hash = index + 1, .file = (int32_t)index, .line = number};
            read_row(line, pose_columns, rows + count - 1, &kept);
        }
    }
    return (bbc_result)count;
}
