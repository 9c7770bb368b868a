#include "harness.h"

#include <math.h>

HARNESS {
    size_t rows = take(in, 8), capacity = take(in, 2000), width = take(in, 34);
    int decimals = (int)take(in, 12) - 1;
    float *floats = (float *)take_buffer(in, rows * sizeof(float));
    int64_t *integers = (int64_t *)take_buffer(in, rows * sizeof(int64_t));
    for (size_t row = 0; capacity % 2 && row < rows; row++) { /* as in a payload */
        integers[row] = (uint16_t)integers[row] % 10010;
        floats[row] = (float)integers[row];
    }
    int64_t *choices = NEW(int64_t, rows), starts[] = {0, 1, 4};
    for (size_t row = 0; row < rows; row++)
        choices[row] = (int64_t)take(in, 41) / 20;
    bbc_text_column columns[] = {{" ", 1, BBC_CELL_FLOAT32, floats, width, decimals},
                                 {" ", 1, BBC_CELL_INT64, integers, width, -1},
                                 {" ", 1, BBC_CELL_TEXT, choices, 0, 0}};
    uint8_t *out = allocate(capacity);
    bbc_result size = observed(
        bbc_format_rows(columns, 3, rows, (const uint8_t *)"abcd", starts, 2, out, capacity));
    if (size < 0)
        return;
    CHECK((size_t)size <= capacity);
    OBSERVE(out, size);
    char *next = memcpy(allocate((size_t)size + 1), out, (size_t)size);
    for (size_t row = 0; row < rows; row++) {
        next += strspn(next, " ");
        if (!isfinite(floats[row])) {
            CHECK(!strncmp(next, "null", 4));
            next += 4;
        } else {
            double value = strtod(next, &next);
            CHECK((float)value == floats[row] ||
                  (decimals >= 0 && fabs(value - floats[row]) <= 0.51 * pow(10, -decimals)));
        }
        CHECK(strtoll(next, &next, 10) == integers[row]);
        CHECK(!strncmp(next, choices[row] ? " bcd" : " a", choices[row] ? 4 : 2));
        next += choices[row] ? 4 : 2;
    }
    CHECK(!*next);
}
