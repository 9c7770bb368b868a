/* The loops over a field. fields.c includes this once for each type, having defined:
 *   NAME(name)      that name with the type's suffix
 *   STORED          the type in memory
 *   LANE            a type of the same width that orders as the values do
 *   FLAG            an unsigned integer of that width
 *   TO_LANE(x)      a stored value as a LANE. A NaN is neither above nor within any bounds
 *   LOWEST, HIGHEST the integer ranks of the smallest and the largest value
 *   OF_RANK(rank)   the stored value with that rank
 *   REAL(field, x)  the float that a stored value stands for
 */

INLINE void NAME(inline_read_run)(const view *field, const STORED *values, size_t count,
                                  float *out) {
    const view copy = *field; /* so that writing floats cannot change its scale */
    for (size_t i = 0; i < count; i++)
        out[i] = REAL(&copy, values[i]);
}
VECTORISED(void, NAME(read_run),
           (const view *field, const STORED *values, size_t count, float *out),
           (field, values, count, out))

static void NAME(read)(const view *field, size_t index, size_t stride, size_t count, float *out) {
    const STORED *values = (const STORED *)field->data + index;
    if (stride == 1 && count >= 8)
        NAME(read_run)(field, values, count, out);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = REAL(field, values[i * stride]);
}

/* Bounds are moved into the stored type, so that the values never have to leave it. */
static int64_t NAME(first_rank_above)(const view *field, float bound) {
    int64_t low = LOWEST, high = (int64_t)HIGHEST + 1;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (REAL(field, OF_RANK(middle)) > bound)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

INLINE bool NAME(any_within)(const STORED *values, size_t count, LANE low, LANE high) {
    FLAG found = 0;
    for (size_t i = 0; i < count; i++) {
        LANE value = TO_LANE(values[i]);
        found |= (FLAG)((value >= low ? -1 : 0) & (value <= high ? -1 : 0));
    }
    return found;
}

INLINE void NAME(inline_mark_rows)(const view *field, const STORED *values, size_t count, LANE low,
                                   mark *restrict marks) {
    size_t stride = field->cell_stride, channels = field->channels;
    LANE high = TO_LANE(OF_RANK(HIGHEST));
    if (channels == 1) {
        /* A small table is over before the processor's own prefetcher has started. */
        if (count * stride * sizeof(STORED) <= RUN_AHEAD)
            prefetch(values, 0, count * stride * sizeof(STORED));
        for (size_t i = 0; i < count; i++)
            marks[i] = TO_LANE(values[i * stride]) >= low;
        return;
    }
    /* Most cells have nothing, so adjacent ones are ruled out together. */
    size_t step = stride == channels ? 8 : 1;
    for (size_t first = 0; first < count; first += step) {
        size_t cells = MIN(count - first, step);
        prefetch(values + first * stride, RUN_AHEAD, cells * channels * sizeof(STORED));
        if (step == 1 || NAME(any_within)(values + first * stride, cells * channels, low, high))
            for (size_t i = first; i < first + cells; i++)
                marks[i] = NAME(any_within)(values + i * stride, channels, low, high);
    }
}
VECTORISED(void, NAME(mark_rows),
           (const view *field, const STORED *values, size_t count, LANE low, mark *marks),
           (field, values, count, low, marks))

/* Writes only where a chunk of cells has something. `gap` bytes lie before the next channel. */
INLINE void NAME(mark_channel)(const STORED *values, size_t count, size_t gap, LANE bound, mark bit,
                               mark *restrict marks) {
    enum { CHUNK = 128 };
    for (size_t start = 0; start < count; start += CHUNK) {
        size_t length = MIN(count - start, CHUNK);
        bool channel_ends = start + RUN_AHEAD / sizeof(STORED) >= count;
        prefetch(values + start, RUN_AHEAD + (channel_ends ? gap : 0), length * sizeof(STORED));
        FLAG any = length < CHUNK;
        if (!any) {
            KEEP_LOOP
            for (size_t i = 0; i < CHUNK; i++)
                any |= (FLAG) - (FLAG)(TO_LANE(values[start + i]) > bound);
        }
        if (any)
            for (size_t i = start; i < start + length; i++)
                marks[i] |= TO_LANE(values[i]) > bound ? bit : 0;
    }
}

/* One channel after another, as memory sends one stream faster than several. */
INLINE void NAME(inline_mark_columns)(const view *field, const STORED *values, size_t count,
                                      LANE bound, size_t run_length, mark *restrict marks) {
    size_t stride = field->channel_stride;
    size_t gap = (stride - count) * sizeof(STORED);
    mark bit = 1;
    for (size_t first = 0; first < field->channels; first += run_length, bit = (mark)(bit << 1))
        for (size_t channel = first; channel < MIN(first + run_length, field->channels); channel++)
            NAME(mark_channel)(values + channel * stride, count, gap, bound, bit, marks);
}
VECTORISED(void, NAME(mark_columns),
           (const view *field, const STORED *values, size_t count, LANE bound, size_t run_length,
            mark *marks),
           (field, values, count, bound, run_length, marks))

INLINE void NAME(inline_mark_above)(const view *field, const STORED *values, size_t count,
                                    const float *restrict bounds, mark *restrict marks) {
    const view copy = *field;
    if (copy.cell_stride == 1) {
        memset(marks, 0, count * sizeof *marks);
        for (size_t channel = 0; channel < copy.channels; channel++, values += copy.channel_stride)
            for (size_t i = 0; i < count; i++)
                marks[i] |= REAL(&copy, values[i]) > bounds[i];
        return;
    }
    for (size_t i = 0; i < count; i++, values += copy.cell_stride) {
        uint32_t any = 0;
        if (copy.channel_stride == 1)
            for (size_t channel = 0; channel < copy.channels; channel++)
                any |= REAL(&copy, values[channel]) > bounds[i];
        else
            for (size_t channel = 0; channel < copy.channels; channel++)
                any |= REAL(&copy, values[channel * copy.channel_stride]) > bounds[i];
        marks[i] = (mark)any;
    }
}
VECTORISED(void, NAME(mark_above),
           (const view *field, const STORED *values, size_t count, const float *bounds,
            mark *marks),
           (field, values, count, bounds, marks))

static void NAME(mark_each)(const view *field, size_t first, size_t count, const float *bounds,
                            mark *marks) {
    NAME(mark_above)(field, (const STORED *)field->data + first * field->cell_stride, count, bounds,
                     marks);
}

static void NAME(mark_cells)(const view *field, size_t first, size_t count, float bound,
                             mark *marks) {
    const STORED *values = (const STORED *)field->data + first * field->cell_stride;
    int64_t rank = NAME(first_rank_above)(field, bound);
    bool is_scattered = field->cell_stride != 1 && field->channel_stride != 1;
    bool marks_all = rank == LOWEST || is_scattered;
    memset(marks, marks_all ? 0xff : 0, count * sizeof *marks);
    if (marks_all || rank > HIGHEST)
        return;
    if (field->cell_stride != 1)
        NAME(mark_rows)(field, values, count, TO_LANE(OF_RANK(rank)), marks);
    else
        NAME(mark_columns)(field, values, count, TO_LANE(OF_RANK(rank - 1)), run_length_of(field),
                           marks);
}

static const value_kernels NAME(kernels) = {sizeof(STORED), NAME(read), NAME(mark_cells),
                                            NAME(mark_each)};

#undef NAME
#undef STORED
#undef LANE
#undef FLAG
#undef LOWEST
#undef HIGHEST
