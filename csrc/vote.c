/* What most cells of a head say, so that no stray one can decide how it is read. */
#include "fields.h"

#include <math.h>

enum {
    /* If one cell in five gives the wrong answer, it wins by this lead once in 17 million. */
    CLEAR_LEAD = 12,
    ENOUGH_CELLS = 64, /* after which a lead of two decides, as most cells then have no vote */
    ENOUGH_ROWS = 16   /* after which any lead does, where the cells with a vote come first */
};

enum { NO = -1, ABSTAINS, YES };

static int answer_of(const view *field, size_t cell, const bbc_question *question) {
    float values[BBC_CHANNELS_ASKED];
    size_t count = MIN(field->channels, BBC_CHANNELS_ASKED);
    read_channels(field, cell, 0, count, values);
    bool is_within = true;
    bool is_zero = true;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            return ABSTAINS;
        is_within &= values[i] >= question->low && values[i] <= question->high;
        is_zero &= values[i] == 0;
    }
    if (is_zero && question->zeros_abstain)
        return ABSTAINS;
    return is_within ? YES : NO;
}

static size_t common_factor(size_t a, size_t b) {
    return b ? common_factor(b, a % b) : a;
}

/* Steps of the golden ratio spread evenly from the start, and visit every cell in the end. */
static size_t spreading_step(size_t cells) {
    size_t step = (size_t)(0.618 * (double)cells) | 1;
    while (common_factor(cells, step) != 1)
        step += 2;
    return step;
}

static size_t next_position(const role_view *role, size_t position, size_t step) {
    position += step;
    return position < role->cells ? position : position - role->cells;
}

/* The cells lie far apart, so this waits for memory once, and not for each in turn. */
static void prefetch_first_cells(const role_view *role, size_t step) {
    size_t position = 0;
    for (size_t asked = 0; asked < CLEAR_LEAD; asked++) {
        size_t cell = position;
        const view *field = field_at(role, &cell);
        for (size_t channel = 0; channel < MIN(field->channels, 4); channel++) {
            size_t index = cell * field->cell_stride + channel * field->channel_stride;
            prefetch(field->data, index * field->kernels->value_size, 1);
        }
        position = next_position(role, position, step);
    }
}

static bool has_vote(const role_view *gate, size_t position) {
    const view *field = field_at(gate, &position);
    return field && read_value(field, position, 0) > 0;
}

bbc_result bbc_vote(const bbc_head *heads, size_t head_count, const bbc_question *question) {
    role_view role, gate;
    if (!open_role(heads, head_count, question->role, &role) ||
        (question->gate && !open_role(heads, head_count, question->gate, &gate)))
        return fault(BBC_BAD_ARGUMENT, 0);
    size_t step = question->gate ? 1 : spreading_step(role.cells) % role.cells;
    if (!question->gate)
        prefetch_first_cells(&role, step);
    size_t enough = question->gate ? ENOUGH_ROWS : ENOUGH_CELLS;
    int least_lead = question->gate ? 1 : 2;
    size_t position = 0;
    int lead = 0;
    for (size_t asked = 0; asked < role.cells; asked++) {
        int margin = MAX(lead, -lead);
        if (margin >= (asked < enough ? CLEAR_LEAD : least_lead))
            break;
        size_t cell = position;
        const view *field = field_at(&role, &cell);
        if (!question->gate || has_vote(&gate, position))
            lead += answer_of(field, cell, question);
        position = next_position(&role, position, step);
    }
    return lead > 0;
}
