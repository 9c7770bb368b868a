/* Finds the scores above a threshold. Vector loops rule out most cells in the head's own type, and
 * only the rest get an exact score. */
#include "fields.h"
#include "ranking.h"

#include <math.h>

enum { STEP = 128, AT_ONCE = 16, SOFTMAX_TILE = 1024 };
static const float MAX_PROBABILITY = 1.05f; /* quantization overshoots 1 a little */

typedef struct {
    bbc_scan_options options;
    view classes, objectness, labels;
    size_t slot_length;    /* in channels */
    size_t first_position; /* of the current fields */
    float bound;           /* no raw value up to this can pass the threshold */
    /* Until the end, a candidate's class_id is its channel, or else its label. */
    candidate *found, *spare;
    size_t count, limit, capacity;
    bbc_result failure;
} scanner;

/* What turns a cell's raw values into scores. */
typedef struct {
    size_t cell;
    double factor;  /* the objectness, or one over a softmax's sum */
    double largest; /* for a softmax, the logit that its sum is relative to */
    float bound;
} cell_scale;

static double sigmoid(double logit) {
    return 1 / (1 + exp(-logit));
}

/* A little under `value`, so that rounding cannot rule out what would pass. */
static float just_under(double value) {
    return (float)(value - 1e-5 * (1 + fabs(value)));
}

static void set_threshold(scanner *scan, float threshold) {
    scan->options.threshold = threshold;
    if (scan->options.activation != BBC_PROBABILITY)
        scan->bound = just_under(log(threshold / (1 - MIN((double)threshold, 1 - 1e-9))));
    else if (scan->options.objectness)
        scan->bound = threshold / (MAX_PROBABILITY + 1e-3f);
    else
        scan->bound = threshold;
}

static void keep_best(scanner *scan) {
    rank_candidates(scan->found, scan->spare, scan->count);
    scan->count = MIN(scan->count, scan->limit);
}

static float score_of(const scanner *scan, const cell_scale *scale, float value) {
    switch (scan->options.activation) {
    case BBC_SIGMOID:
        return (float)(scale->factor * sigmoid(value));
    case BBC_SOFTMAX:
        return (float)(scale->factor * exp(value - scale->largest));
    default:
        return (float)(scale->factor * value);
    }
}

static void fail(scanner *scan, enum bbc_fault code, size_t position) {
    if (!scan->failure) /* the first is the one to report */
        scan->failure = fault(code, position);
}

static size_t label_of(scanner *scan, size_t cell) {
    float label = read_value(&scan->labels, cell, 0);
    bool in_range = label > -0.5f && label + 0.5 < scan->options.label_limit;
    size_t whole = in_range ? (size_t)(label + 0.5) : 0;
    if (!in_range || fabs(label - (double)whole) > scan->options.label_tolerance)
        fail(scan, BBC_MISMATCH, scan->first_position + cell);
    return whole;
}

static size_t class_of(const scanner *scan, size_t channel_or_label) {
    if (scan->options.labels)
        return channel_or_label;
    size_t in_slot =
        scan->options.slots > 1 ? channel_or_label % scan->slot_length : channel_or_label;
    return scan->options.first_class + in_slot;
}

static bool is_wanted(const scanner *scan, size_t channel_or_label) {
    if (!scan->options.wanted)
        return true;
    size_t class_id = class_of(scan, channel_or_label);
    return class_id < scan->options.wanted_count && scan->options.wanted[class_id];
}

static void offer(scanner *scan, const cell_scale *scale, size_t channel, float value) {
    float score = score_of(scan, scale, value);
    if (!(score > scan->options.threshold))
        return;
    size_t position = scan->first_position + scale->cell;
    if (scan->options.activation == BBC_PROBABILITY && MAX(scale->factor, value) > MAX_PROBABILITY)
        fail(scan, BBC_TOO_LARGE, position);
    size_t channel_or_label = scan->options.labels ? label_of(scan, scale->cell) : channel;
    if (!is_wanted(scan, channel_or_label))
        return;
    scan->found[scan->count++] =
        (candidate){key_of_score(score), (int32_t)position, (int32_t)channel_or_label};
    if (scan->count == scan->capacity) {
        keep_best(scan);
        /* What comes later loses ties, so it must beat the worst. */
        set_threshold(scan, score_of_key(scan->found[scan->count - 1].key));
    }
}

typedef struct {
    size_t channel;
    float value;
} maximum;

/* With only NaNs, the maximum stays minus infinity, which passes no threshold. */
static const maximum NO_MAXIMUM = {0, -INFINITY};

static maximum first_maximum(const view *field, size_t cell, size_t first, size_t end,
                             maximum best) {
    for (; first < end; first += STEP) {
        float values[STEP];
        size_t count = MIN(end - first, STEP);
        read_channels(field, cell, first, count, values);
        for (size_t i = 0; i < count; i++) { /* without a branch, which would be mispredicted */
            best.channel += (first + i - best.channel) & -(size_t)(values[i] > best.value);
            best.value = MAX(values[i], best.value);
        }
    }
    return best;
}

static bool is_peak(const view *field, size_t width, size_t cell, size_t channel, float value) {
    size_t x = cell % width;
    size_t y = cell / width;
    size_t height = field->cells / width;
    for (size_t row = y - (y > 0); row < MIN(y + 2, height); row++)
        for (size_t column = x - (x > 0); column < MIN(x + 2, width); column++)
            if (read_value(field, row * width + column, channel) > value)
                return false;
    return true;
}

static void offer_best(scanner *scan, const cell_scale *scale, maximum best) {
    if (best.value > scale->bound)
        offer(scan, scale, best.channel, best.value);
}

/* Offers every class of a run, or else keeps the best of the current slot in `best`. */
static maximum offer_run(scanner *scan, const cell_scale *scale, size_t first, size_t end,
                         maximum best) {
    const bbc_scan_options *options = &scan->options;
    if (!options->every_class && options->slots == 1 && !options->peak_width)
        return first_maximum(&scan->classes, scale->cell, first, end, best);
    for (; first < end; first += STEP) {
        float values[STEP];
        size_t count = MIN(end - first, STEP);
        read_channels(&scan->classes, scale->cell, first, count, values);
        for (size_t i = 0; i < count; i++) {
            size_t channel = first + i;
            if (!(values[i] > scale->bound))
                continue;
            if (options->peak_width &&
                !is_peak(&scan->classes, options->peak_width, scale->cell, channel, values[i]))
                continue;
            if (options->every_class) {
                offer(scan, scale, channel, values[i]);
                continue;
            }
            if (channel / scan->slot_length != best.channel / scan->slot_length) {
                offer_best(scan, scale, best);
                best = NO_MAXIMUM;
            }
            if (values[i] > best.value)
                best = (maximum){channel, values[i]};
        }
    }
    return best;
}

static void offer_marked_runs(scanner *scan, size_t cell, unsigned marks, size_t run_length) {
    cell_scale scale = {.cell = cell, .factor = 1, .bound = scan->bound};
    maximum best = NO_MAXIMUM;
    for (; marks; marks &= marks - 1) {
        size_t first = (size_t)__builtin_ctz(marks) * run_length;
        if (first >= scan->classes.channels)
            break;
        best =
            offer_run(scan, &scale, first, MIN(first + run_length, scan->classes.channels), best);
    }
    offer_best(scan, &scale, best);
}

static void offer_cell(scanner *scan, const cell_scale *scale) {
    offer_best(scan, scale, offer_run(scan, scale, 0, scan->classes.channels, NO_MAXIMUM));
}

static void offer_with_objectness(scanner *scan, size_t cell) {
    double objectness = read_value(&scan->objectness, cell, 0);
    if (!(objectness > scan->bound)) /* it may have risen since the cell was marked */
        return;
    bool logits = scan->options.activation == BBC_SIGMOID;
    double factor = logits ? sigmoid(objectness) : objectness;
    offer_cell(scan, &(cell_scale){.cell = cell, .factor = factor, .bound = scan->bound});
}

static void offer_softmax(scanner *scan, size_t cell) {
    const view *classes = &scan->classes;
    double background = read_value(&scan->objectness, cell, 0);
    double largest = first_maximum(classes, cell, 0, classes->channels, NO_MAXIMUM).value;
    double sum = exp(background - largest);
    for (size_t first = 0; first < classes->channels; first += STEP) {
        float values[STEP];
        size_t count = MIN(classes->channels - first, STEP);
        read_channels(classes, cell, first, count, values);
        for (size_t i = 0; i < count; i++)
            sum += exp(values[i] - largest);
    }
    float bound = just_under(largest + log(scan->options.threshold * sum));
    offer_cell(scan, &(cell_scale){cell, 1 / sum, largest, bound});
}

/* A class must beat the background by the threshold's logit: the others only lower its score. */
static void mark_for_softmax(const scanner *scan, size_t first, size_t count, mark *marks) {
    const view *background = &scan->objectness;
    for (size_t done = 0; done < count; done += SOFTMAX_TILE) {
        float bounds[SOFTMAX_TILE];
        size_t cells = MIN(count - done, SOFTMAX_TILE);
        size_t index = (first + done) * background->cell_stride;
        background->kernels->read(background, index, background->cell_stride, cells, bounds);
        for (size_t i = 0; i < cells; i++)
            bounds[i] = just_under((double)bounds[i] + scan->bound);
        scan->classes.kernels->mark_each(&scan->classes, first + done, cells, bounds, marks + done);
    }
}

/* Without a branch for each cell, which would be mispredicted at every object. */
static size_t list_marked(mark *marks, size_t count, uint16_t *marked) {
    size_t found = 0;
    memset(marks + count, 0, AT_ONCE * sizeof *marks);
    for (size_t first = 0; first < count; first += AT_ONCE) {
        uint64_t words[4];
        memcpy(words, marks + first, sizeof words);
        if (words[0] | words[1] | words[2] | words[3])
            for (size_t i = first; i < first + AT_ONCE; i++) {
                marked[found] = (uint16_t)i;
                found += marks[i] != 0;
            }
    }
    return found;
}

static void scan_tile(scanner *scan, size_t first, size_t count) {
    bool is_softmax = scan->options.activation == BBC_SOFTMAX;
    const view *gate = scan->options.objectness ? &scan->objectness : &scan->classes;
    mark marks[TILE_CELLS + AT_ONCE];
    if (is_softmax)
        mark_for_softmax(scan, first, count, marks);
    else
        gate->kernels->mark_cells(gate, first, count, scan->bound, marks);
    uint16_t marked[TILE_CELLS + 1];
    size_t marked_count = list_marked(marks, count, marked);
    size_t run_length = run_length_of(gate);
    for (size_t i = 0; i < marked_count; i++)
        if (is_softmax)
            offer_softmax(scan, first + marked[i]);
        else if (scan->options.objectness)
            offer_with_objectness(scan, first + marked[i]);
        else
            offer_marked_runs(scan, first + marked[i], marks[marked[i]], run_length);
}

static bool open_beside(const scanner *scan, const bbc_head *heads, size_t head_count,
                        const bbc_role *role, size_t index, view *out) {
    return !role ||
           (open_view(heads, head_count, role, index, out) && out->cells == scan->classes.cells);
}

static bool open_fields(scanner *scan, const bbc_head *heads, size_t head_count, size_t index) {
    const bbc_scan_options *options = &scan->options;
    if (!open_view(heads, head_count, options->classes, index, &scan->classes) ||
        !open_beside(scan, heads, head_count, options->objectness, index, &scan->objectness) ||
        !open_beside(scan, heads, head_count, options->labels, index, &scan->labels))
        return false;
    scan->slot_length = scan->classes.channels / options->slots;
    bool can_be_scanned = scan->classes.kernels->mark_cells &&
                          (!options->objectness || scan->objectness.kernels->mark_cells);
    return can_be_scanned && scan->slot_length * options->slots == scan->classes.channels &&
           scan->first_position + scan->classes.cells <= INT32_MAX;
}

static bool are_consistent(const bbc_scan_options *options) {
    bool lacks_background = options->activation == BBC_SOFTMAX && !options->objectness;
    return options->threshold >= 0 && options->slots && !lacks_background &&
           options->label_limit <= INT32_MAX;
}

/* The planes grow from the start of `work`, more slowly than the candidates after them are read. */
static void write_planes(const scanner *scan, int32_t *work) {
    size_t count = scan->count;
    for (size_t i = 0; i < count; i++) {
        candidate best = scan->found[i];
        size_t channel = (size_t)best.class_id;
        work[BBC_POSITIONS * count + i] = best.position;
        work[BBC_CLASSES * count + i] = (int32_t)class_of(scan, channel);
        work[BBC_SCORES * count + i] = (int32_t)flip_key(best.key);
        work[BBC_SLOTS * count + i] =
            scan->options.slots > 1 ? (int32_t)(channel / scan->slot_length) : 0;
    }
}

bbc_result bbc_scan(const bbc_head *heads, size_t head_count, const bbc_scan_options *options,
                    size_t limit, int32_t *work, size_t capacity) {
    if (!limit || capacity <= limit || capacity > UINT32_MAX || !are_consistent(options))
        return fault(BBC_BAD_ARGUMENT, 0);
    scanner scan = {.options = *options, .limit = limit, .capacity = capacity};
    scan.spare = (candidate *)work;
    scan.found = scan.spare + capacity;
    set_threshold(&scan, options->threshold);
    for (size_t index = 0; index < options->classes->count; index++) {
        if (!open_fields(&scan, heads, head_count, index))
            return fault(BBC_BAD_ARGUMENT, 0);
        for (size_t first = 0; first < scan.classes.cells; first += TILE_CELLS)
            scan_tile(&scan, first, MIN(scan.classes.cells - first, TILE_CELLS));
        scan.first_position += scan.classes.cells;
    }
    if (scan.failure)
        return scan.failure;
    keep_best(&scan);
    write_planes(&scan, work);
    return (bbc_result)scan.count;
}
