/* Numbers to text, for tables, CSV and JSON. printf is ten times slower and obeys the locale. */
#include "internal.h"

#include <math.h>

enum { MAX_DECIMALS = 15 };

static const double powers_of_ten[MAX_DECIMALS + 1] = {
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/* Each of these writes backwards from `end`, and returns where its text starts. */

INLINE uint8_t *put_decimal(uint8_t *end, uint64_t digits, int decimals, bool negative) {
    for (int place = 0; place < decimals; place++, digits /= 10)
        *--end = (uint8_t)('0' + digits % 10);
    if (decimals)
        *--end = '.';
    do
        *--end = (uint8_t)('0' + digits % 10);
    while (digits /= 10);
    if (negative)
        *--end = '-';
    return end;
}

INLINE uint8_t *put_integer(uint8_t *end, int64_t value) {
    return put_decimal(end, value < 0 ? -(uint64_t)value : (uint64_t)value, 0, value < 0);
}

/* Nine digits identify any float32. */
static uint8_t *put_scientific(uint8_t *end, float value) {
    double magnitude = fabs(value), exponent = floor(log10(magnitude));
    end = put_integer(end, (int64_t)exponent);
    *--end = 'e';
    return put_decimal(end, (uint64_t)(magnitude * pow(10, 8 - exponent) + 0.5), 8, value < 0);
}

INLINE int64_t scaled(double magnitude, int decimals) {
    return (int64_t)(magnitude * powers_of_ten[decimals] + 0.5);
}

INLINE uint8_t *put_float(uint8_t *end, float value, int decimals) {
    if (!isfinite(value))
        return memcpy(end - 4, "null", 4);
    float magnitude = fabsf(value);
    if (magnitude >= 1e9f || (decimals < 0 && magnitude != 0 && magnitude < 1e-6f))
        return put_scientific(end, value);
    if (decimals < 0) {
        /* The division rounds as a reader of the text will. */
        decimals = 1;
        while (decimals < MAX_DECIMALS &&
               (float)((double)scaled(magnitude, decimals) / powers_of_ten[decimals]) != magnitude)
            decimals++;
    }
    return put_decimal(end, (uint64_t)scaled(magnitude, decimals), decimals, value < 0);
}

INLINE uint8_t *append_number(uint8_t *out, const bbc_text_column *column, size_t row) {
    uint8_t buffer[2 * BBC_NUMBER_MAX_SIZE] = {0}, *end = buffer + BBC_NUMBER_MAX_SIZE;
    uint8_t *start = column->kind == BBC_CELL_INT64
                         ? put_integer(end, ((const int64_t *)column->values)[row])
                         : put_float(end, ((const float *)column->values)[row], column->decimals);
    while ((size_t)(end - start) < column->width)
        *--start = ' ';
    memcpy(out, start, BBC_NUMBER_MAX_SIZE); /* a fixed size is a move, not a call */
    return out + (end - start);
}

bbc_result bbc_format_rows(const bbc_text_column *columns, size_t column_count, size_t row_count,
                           const uint8_t *texts, const int64_t *text_starts, size_t text_count,
                           uint8_t *out, size_t capacity) {
    for (size_t i = 0; i < column_count; i++)
        if (columns[i].width > BBC_NUMBER_MAX_SIZE || columns[i].decimals > 9)
            return fault(BBC_BAD_ARGUMENT, 0);
    uint8_t *next = out;
    for (size_t row = 0; row < row_count; row++)
        for (const bbc_text_column *column = columns; column < columns + column_count; column++) {
            size_t size = BBC_NUMBER_MAX_SIZE, text = 0;
            if (column->kind == BBC_CELL_TEXT) {
                text = offset_at(column->values, row);
                if (text >= text_count)
                    return fault(BBC_BAD_ARGUMENT, row);
                size = (size_t)(text_starts[text + 1] - text_starts[text]);
            }
            if (column->prefix_size + size > capacity - (size_t)(next - out))
                return fault(BBC_TOO_LARGE, row);
            next =
                (uint8_t *)memcpy(next, column->prefix, column->prefix_size) + column->prefix_size;
            if (column->kind == BBC_CELL_TEXT)
                next = (uint8_t *)memcpy(next, texts + text_starts[text], size) + size;
            else
                next = append_number(next, column, row);
        }
    return next - out;
}
