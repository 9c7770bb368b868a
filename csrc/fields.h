/* Reading the values of a head in its own type. */
#ifndef BBC_FIELDS_H
#define BBC_FIELDS_H

#include "internal.h"

enum { TILE_CELLS = 8704, MARK_BITS = 16 };

/* Heads seldom lie in a near cache, and the processor's own prefetcher restarts at every page. */
enum { RUN_AHEAD = 8192 /* bytes, which memory takes about 200 ns to send */ };

typedef uint16_t mark;
typedef struct view view;

/* The loops that are compiled for each type. `first` is a cell, and `index` counts values. */
typedef struct {
    size_t value_size;
    void (*read)(const view *, size_t index, size_t stride, size_t count, float *out);
    /* Gives each cell a bit for every run of its channels that may have a value above `bound`. */
    void (*mark_cells)(const view *, size_t first, size_t count, float bound, mark *marks);
    /* Marks each cell that has a value above its own bound. */
    void (*mark_each)(const view *, size_t first, size_t count, const float *bounds, mark *marks);
} value_kernels;

/* A field that is known to lie within its head. */
struct view {
    const void *data;
    size_t cells, channels, cell_stride, channel_stride;
    float scale, zero_point;
    const value_kernels *kernels;
};

bool open_view(const bbc_head *heads, size_t head_count, const bbc_role *role, size_t index,
               view *out);

/* Every field of a role. */
typedef struct {
    view fields[BBC_MAX_FIELDS];
    size_t count, cells;
} role_view;

bool open_role(const bbc_head *heads, size_t head_count, const bbc_role *role, role_view *out);

/* The field that has this position, which becomes the cell there. NULL if there is none. */
INLINE const view *field_at(const role_view *role, size_t *position) {
    for (const view *field = role->fields; field < role->fields + role->count; field++) {
        if (*position < field->cells)
            return field;
        *position -= field->cells;
    }
    return NULL;
}

/* Where channels are adjacent, they are marked as one run. */
INLINE size_t run_length_of(const view *field) {
    return field->cell_stride != 1 ? field->channels : (field->channels - 1) / MARK_BITS + 1;
}

INLINE void read_channels(const view *field, size_t cell, size_t first, size_t count, float *out) {
    size_t index = cell * field->cell_stride + first * field->channel_stride;
    field->kernels->read(field, index, field->channel_stride, count, out);
}

INLINE float read_value(const view *field, size_t cell, size_t channel) {
    float value;
    read_channels(field, cell, channel, 1, &value);
    return value;
}

#endif
