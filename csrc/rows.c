/* Numbers to text, for tables, CSV and JSON. printf is ten times slower and obeys the locale. */
#include "internal.h"

#include <math.h>

enum { MAX_DECIMALS = 15, EIGHT_DIGITS = 100000000, CELLS_AT_A_TIME = 512 };

static const double powers_of_ten[MAX_DECIMALS + 1] = {
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/* Each of these writes at `out` and returns where its text ends. It may also write up to eight
 * bytes past that, because a store of a fixed size is one instruction. */

#define ZEROS UINT64_C(0x3030303030303030)

/* The eight digits of a number under 10^8, one to a byte, with the first in the lowest. Each step
 * halves the numbers in all lanes at once, dividing by a product and a shift. */
INLINE uint64_t eight_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (twos - 10 * tens) << 8;
}

/* The last `count` of the eight, from 1 to 8. */
INLINE uint8_t *put_digits(uint8_t *out, uint64_t digits, int count) {
    uint64_t text = (digits | ZEROS) >> (64 - 8 * count);
    memcpy(out, &text, sizeof text);
    return out + count;
}

INLINE uint8_t *put_short(uint8_t *out, uint32_t number) {
    uint64_t digits = eight_digits(number);
    return put_digits(out, digits, 8 - __builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

static uint8_t *put_long(uint8_t *out, uint64_t number) {
    if (number < EIGHT_DIGITS)
        return put_short(out, (uint32_t)number);
    out = put_long(out, number / EIGHT_DIGITS);
    return put_digits(out, eight_digits((uint32_t)(number % EIGHT_DIGITS)), 8);
}

INLINE uint8_t *put_sign(uint8_t *out, bool negative) {
    if (negative)
        *out++ = '-';
    return out;
}

INLINE uint8_t *put_integer(uint8_t *out, int64_t value) {
    if (value >= 0 && value < EIGHT_DIGITS)
        return put_short(out, (uint32_t)value);
    return put_long(put_sign(out, value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* The point and 1 to 16 decimals. With `trim`, zeros at the end are left out, but for a first. */
INLINE uint8_t *put_fraction(uint8_t *out, uint64_t fraction, int decimals, bool trim) {
    *out++ = '.';
    if (decimals > 8) {
        uint64_t digits = eight_digits((uint32_t)(fraction / EIGHT_DIGITS));
        uint8_t *end = put_digits(out, digits, decimals - 8);
        end = put_digits(end, eight_digits((uint32_t)(fraction % EIGHT_DIGITS)), 8);
        while (trim && end > out + 1 && end[-1] == '0')
            end--;
        return end;
    }
    uint64_t digits = eight_digits((uint32_t)fraction);
    int zeros = trim ? MIN(__builtin_clzll(digits | 1) / 8, decimals - 1) : 0;
    return put_digits(out, digits, decimals) - zeros;
}

INLINE int64_t scaled(double magnitude, int decimals) {
    return (int64_t)(magnitude * powers_of_ten[decimals] + 0.5);
}

INLINE uint8_t *put_decimal(uint8_t *out, double magnitude, int decimals, bool trim) {
    int64_t whole = (int64_t)magnitude, unit = (int64_t)powers_of_ten[decimals];
    int64_t fraction = scaled(magnitude - (double)whole, decimals);
    if (fraction == unit) {
        whole++;
        fraction = 0;
    }
    if (whole)
        out = put_integer(out, whole);
    else
        *out++ = '0';
    return decimals ? put_fraction(out, (uint64_t)fraction, decimals, trim) : out;
}

/* Nine digits identify any float32. */
static uint8_t *put_scientific(uint8_t *out, double magnitude) {
    double exponent = floor(log10(magnitude));
    out = put_decimal(out, magnitude * pow(10, -exponent), 8, false);
    *out++ = 'e';
    return put_integer(out, (int64_t)exponent);
}

/* The division rounds as a reader of the text will. */
INLINE bool reads_back(float magnitude, int decimals) {
    return (float)((double)scaled(magnitude, decimals) / powers_of_ten[decimals]) == magnitude;
}

/* While decimals are further apart than floats, only one of them can read back, and any shorter
 * text is that one without its last zeros. So the search starts at the most such decimals. */
INLINE int decimals_for(float magnitude) {
    if (magnitude == 0)
        return 1;
    int fraction_bits = 150 - (int)(bits_of_float(magnitude) >> 23);
    int decimals = MAX(fraction_bits * 1233 / 4096, 1); /* 1233 / 4096 is just under log10(2) */
    while (decimals < MAX_DECIMALS && !reads_back(magnitude, decimals))
        decimals++;
    return decimals;
}

INLINE uint8_t *put_float(uint8_t *out, float value, int decimals) {
    if (!isfinite(value))
        return (uint8_t *)memcpy(out, "null", 4) + 4;
    out = put_sign(out, value < 0);
    float magnitude = fabsf(value);
    if (magnitude >= 1e9f || (decimals < 0 && magnitude != 0 && magnitude < 1e-6f))
        return put_scientific(out, magnitude);
    return put_decimal(out, magnitude, decimals < 0 ? decimals_for(magnitude) : decimals,
                       decimals < 0);
}

INLINE uint8_t *put_number(uint8_t *out, const bbc_text_column *column, size_t row) {
    uint8_t *end = column->kind == BBC_CELL_INT64
                       ? put_integer(out, ((const int64_t *)column->values)[row])
                       : put_float(out, ((const float *)column->values)[row], column->decimals);
    size_t size = (size_t)(end - out);
    if (size >= column->width)
        return end;
    memmove(out + column->width - size, out, size);
    memset(out, ' ', column->width - size);
    return out + column->width;
}

typedef struct {
    uint8_t text[BBC_NUMBER_MAX_SIZE];
    size_t size;
} cell;

/* Whole numbers under 10,000, as a payload's corners and classes are, many at a time. Returns false
 * if any value is something else. */
INLINE bool inline_format_small(const bbc_text_column *column, size_t first, size_t count,
                                cell *restrict cells, size_t step) {
    uint32_t numbers[CELLS_AT_A_TIME], sizes[CELLS_AT_A_TIME], misfits = 0;
    bool is_float = column->kind == BBC_CELL_FLOAT32;
    for (size_t i = 0; is_float && i < count; i++) {
        float value = ((const float *)column->values)[first + i];
        int32_t whole = (int32_t)(value >= 0 && value < 10000 ? value : 0);
        misfits |= (float)whole != value;
        numbers[i] = (uint32_t)whole;
    }
    for (size_t i = 0; !is_float && i < count; i++) {
        uint64_t value = ((const uint64_t *)column->values)[first + i];
        misfits |= value >= 10000;
        numbers[i] = (uint32_t)value;
    }
    if (misfits)
        return false;
    for (size_t i = 0; i < count; i++) { /* as eight_digits does */
        uint32_t number = numbers[i], hundreds = number * 10486 >> 20;
        uint32_t twos = hundreds | (number - 100 * hundreds) << 16;
        uint32_t tens = (twos * 103 >> 10) & 0x000f000f;
        sizes[i] = 1u + (number >= 10) + (number >= 100) + (number >= 1000);
        numbers[i] = (tens | (twos - 10 * tens) << 8 | (uint32_t)ZEROS) >> (32 - 8 * sizes[i]);
    }
    for (size_t i = 0; i < count; i++, cells += step) {
        memcpy(cells->text, numbers + i, sizeof *numbers);
        memcpy(cells->text + sizes[i], ".0", 2);
        cells->size = sizes[i] + (is_float ? 2 : 0);
    }
    return true;
}
VECTORISED(bool, format_small,
           (const bbc_text_column *column, size_t first, size_t count, cell *restrict cells,
            size_t step),
           (column, first, count, cells, step))

/* Numbers go to cells of their own first. So they are formatted a column at a time,
 * and none waits for the length of the one before. */
static void format_column(const bbc_text_column *shared, size_t first, size_t count,
                          cell *restrict cells, size_t step) {
    bbc_text_column column = *shared;
    bool is_plain = !column.width && column.decimals < 0;
    if (column.kind == BBC_CELL_TEXT ||
        (is_plain && format_small(shared, first, count, cells, step)))
        return;
    for (size_t i = 0; i < count; i++, cells += step)
        cells->size = (size_t)(put_number(cells->text, &column, first + i) - cells->text);
}

/* The prefix and any number. */
INLINE uint8_t *append(uint8_t *out, const bbc_text_column *column, const cell *number) {
    cell copy = *number;
    size_t prefix_size = column->prefix_size;
    size_t size = column->kind == BBC_CELL_TEXT ? 0 : copy.size;
    memcpy(out, column->prefix, BBC_PREFIX_MAX_SIZE);
    memcpy(out + prefix_size, copy.text, BBC_NUMBER_MAX_SIZE);
    return out + prefix_size + size;
}

bbc_result bbc_format_rows(const bbc_text_column *columns, size_t column_count, size_t row_count,
                           const uint8_t *texts, const int64_t *text_starts, size_t text_count,
                           uint8_t *out, size_t capacity) {
    for (size_t i = 0; i < column_count; i++)
        if (columns[i].width > BBC_NUMBER_MAX_SIZE || columns[i].decimals > 9 ||
            columns[i].prefix_size > BBC_PREFIX_MAX_SIZE)
            return fault(BBC_BAD_ARGUMENT, 0);
    /* A tile is some whole rows, or a part of one that is too long. */
    size_t most_columns = MAX(MIN(column_count, CELLS_AT_A_TIME), 1);
    size_t most_rows = CELLS_AT_A_TIME / most_columns;
    uint8_t *next = out;
    cell cells[CELLS_AT_A_TIME] = {0};
    for (size_t top = 0; top < row_count; top += most_rows)
        for (size_t left = 0; left < column_count; left += most_columns) {
            size_t height = MIN(row_count - top, most_rows);
            size_t width = MIN(column_count - left, most_columns);
            for (size_t i = 0; i < width; i++)
                format_column(columns + left + i, top, height, cells + i, width);
            const cell *number = cells;
            for (size_t row = top; row < top + height; row++)
                for (size_t i = left; i < left + width; i++, number++) {
                    size_t room = capacity - (size_t)(next - out);
                    if (room < BBC_PREFIX_MAX_SIZE + BBC_NUMBER_MAX_SIZE)
                        return fault(BBC_TOO_LARGE, row);
                    next = append(next, columns + i, number);
                    if (columns[i].kind != BBC_CELL_TEXT)
                        continue;
                    size_t text = offset_at(columns[i].values, row);
                    if (text >= text_count)
                        return fault(BBC_BAD_ARGUMENT, row);
                    size_t size = (size_t)(text_starts[text + 1] - text_starts[text]);
                    if (size > room - BBC_PREFIX_MAX_SIZE)
                        return fault(BBC_TOO_LARGE, row);
                    if (size)
                        next = (uint8_t *)memcpy(next, texts + text_starts[text], size) + size;
                }
        }
    return next - out;
}
