/* Where a row has only spaces between its numbers, strtod must read the same. */
#include "harness.h"

#include <math.h>

enum { POSE_COLUMNS = 9 };

static void compare_with_strtod(char *line, const bbc_label_row *row, const float *values) {
    if (line[strspn(line, "0123456789.+-eE ")])
        return;
    int32_t columns = 0;
    bool readable = true;
    bool has_points = row->is_readable && (row->is_polygon || row->columns == POSE_COLUMNS);
    for (char *word = strtok(line, " "); word && readable; word = strtok(NULL, " "), columns++) {
        char *end;
        double value = strtod(word, &end);
        if (fabs(value) > 1e300 && isfinite(value))
            return; /* too near the edge of overflow to call */
        readable = !*end && isfinite(value);
        if (readable && has_points && columns && fabs(value) < 1e30)
            CHECK(fabs(values[row->first_value + columns - 1] - value) <=
                  1e-7 * fabs(value) + 1e-37);
        if (readable && row->is_readable && columns < (row->is_polygon ? 1 : 5)) {
            double found = columns ? row->box[columns - 1] : row->class_id;
            CHECK(fabs(found - value) <= 1e-14 * fabs(value) + 1e-300);
        }
    }
    CHECK(readable == row->is_readable && (!readable || columns == row->columns));
}

HARNESS {
    size_t middle = take(in, 64), capacity = take(in, 40), size = in->size;
    bool plain = take(in, 2);
    uint8_t *text = take_buffer(in, size);
    for (size_t i = 0; plain && i < size; i++)
        text[i] = (uint8_t)"0123456789   .,\n-e;# "[text[i] % 21];
    int64_t starts[] = {0, (int64_t)middle, (int64_t)size};
    bbc_label_row *rows = NEW(bbc_label_row, capacity);
    float *values = NEW(float, size / 2 + 2);
    bbc_result count =
        observed(bbc_parse_labels(text, size, starts, 2, POSE_COLUMNS, rows, capacity, values));
    CHECK((count >= 0) == (middle <= size) && count <= (bbc_result)size);
    for (const bbc_label_row *row = rows; count > 0 && row < rows + capacity && row < rows + count;
         row++) {
        CHECK(row == rows || row[-1].file < row->file || row[-1].line < row->line);
        CHECK(!row->is_polygon || (row->box[0] <= row->box[2] && row->box[1] <= row->box[3]));
        observe(row, sizeof *row);
        size_t length = (size_t)(starts[row->file + 1] - starts[row->file]);
        char *line = memcpy(allocate(length + 1), text + starts[row->file], length);
        if (strlen(line) < length || strchr(line, '\r'))
            continue;
        for (int32_t number = 1; number < row->line; number++)
            line = strchr(line, '\n') + 1;
        line[strcspn(line, "\n#")] = 0;
        compare_with_strtod(line, row, values);
    }
}
