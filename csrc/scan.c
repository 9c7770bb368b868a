/* Finds the scores above a threshold. Vector loops rule out most cells in the head's own type, and
 * only the rest get an exact score. */
#include "fields.h"
#include "ranking.h"

#include <math.h>

enum { STEP = 128, AT_ONCE = 16 };
static const float MAX_PROBABILITY = 1.05f; /* quantization overshoots 1 a little */

typedef struct {
    bbc_scan_options options;
    view classes, objectness;
    size_t first_position; /* of the current fields */
    float bound;           /* no raw value up to this can pass the threshold */
    candidate *found, *spare;
    size_t count, limit, capacity;
    bbc_result failure;
} scanner;

static double sigmoid(double logit) {
    return 1 / (1 + exp(-logit));
}

static void set_threshold(scanner *scan, float threshold) {
    scan->options.threshold = threshold;
    if (scan->options.activation == BBC_PROBABILITY) {
        scan->bound = scan->options.objectness ? threshold / (MAX_PROBABILITY + 1e-3f) : threshold;
    } else {
        double logit = log(threshold / (1 - MIN((double)threshold, 1 - 1e-9)));
        scan->bound = (float)(logit - 1e-5 * (1 + fabs(logit)));
    }
}

static void keep_best(scanner *scan) {
    rank_candidates(scan->found, scan->spare, scan->count);
    scan->count = MIN(scan->count, scan->limit);
}

static void offer(scanner *scan, size_t cell, size_t class_id, double factor, float value) {
    enum bbc_activation activation = scan->options.activation;
    float score = (float)(factor * (activation == BBC_SIGMOID ? sigmoid(value) : value));
    if (!(score > scan->options.threshold))
        return;
    size_t position = scan->first_position + cell;
    if (activation == BBC_PROBABILITY && MAX(factor, value) > MAX_PROBABILITY)
        scan->failure = fault(BBC_TOO_LARGE, position);
    scan->found[scan->count++] =
        (candidate){key_of_score(score), (int32_t)position, (int32_t)class_id};
    if (scan->count ==
        scan->capacity) { /* what comes later loses ties, so it must beat the worst */
        keep_best(scan);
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
    size_t x = cell % width, y = cell / width, height = field->cells / width;
    for (size_t row = y - (y > 0); row < MIN(y + 2, height); row++)
        for (size_t column = x - (x > 0); column < MIN(x + 2, width); column++)
            if (read_value(field, row * width + column, channel) > value)
                return false;
    return true;
}

static void offer_every_class(scanner *scan, size_t cell, size_t first, size_t end) {
    size_t width = scan->options.peak_width;
    for (; first < end; first += STEP) {
        float values[STEP];
        size_t count = MIN(end - first, STEP);
        read_channels(&scan->classes, cell, first, count, values);
        for (size_t i = 0; i < count; i++)
            if (values[i] > scan->bound &&
                (!width || is_peak(&scan->classes, width, cell, first + i, values[i])))
                offer(scan, cell, first + i, 1, values[i]);
    }
}

static void offer_runs(scanner *scan, size_t cell, unsigned marks, size_t run_length) {
    maximum best = NO_MAXIMUM;
    for (; marks; marks &= marks - 1) {
        size_t first = (size_t)__builtin_ctz(marks) * run_length;
        size_t end = MIN(first + run_length, scan->classes.channels);
        if (scan->options.every_class)
            offer_every_class(scan, cell, first, end);
        else
            best = first_maximum(&scan->classes, cell, first, end, best);
    }
    if (best.value > scan->bound)
        offer(scan, cell, best.channel, 1, best.value);
}

static void offer_with_objectness(scanner *scan, size_t cell) {
    double objectness = read_value(&scan->objectness, cell, 0);
    if (!(objectness > scan->bound)) /* it may have risen since the cell was marked */
        return;
    maximum best = first_maximum(&scan->classes, cell, 0, scan->classes.channels, NO_MAXIMUM);
    bool logits = scan->options.activation == BBC_SIGMOID;
    offer(scan, cell, best.channel, logits ? sigmoid(objectness) : objectness, best.value);
}

static void offer_softmax(scanner *scan, size_t cell) {
    const view *classes = &scan->classes;
    double background = read_value(&scan->objectness, cell, 0);
    maximum best = first_maximum(classes, cell, 0, classes->channels, NO_MAXIMUM);
    if (!(best.value - background > scan->bound)) /* the other classes can only lower the score */
        return;
    double sum = exp(background - best.value);
    for (size_t first = 0; first < classes->channels; first += STEP) {
        float values[STEP];
        size_t count = MIN(classes->channels - first, STEP);
        read_channels(classes, cell, first, count, values);
        for (size_t i = 0; i < count; i++)
            sum += exp((double)values[i] - best.value);
    }
    offer(scan, cell, best.channel, 1 / sum, 1);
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
    if (scan->options.activation == BBC_SOFTMAX) {
        for (size_t i = 0; i < count; i++)
            offer_softmax(scan, first + i);
        return;
    }
    const view *gate = scan->options.objectness ? &scan->objectness : &scan->classes;
    size_t run_length = run_length_of(gate);
    mark marks[TILE_CELLS + AT_ONCE];
    gate->kernels->mark_cells(gate, first, count, scan->bound, marks);
    uint16_t marked[TILE_CELLS + 1];
    size_t marked_count = list_marked(marks, count, marked);
    for (size_t i = 0; i < marked_count; i++)
        if (scan->options.objectness)
            offer_with_objectness(scan, first + marked[i]);
        else
            offer_runs(scan, first + marked[i], marks[marked[i]], run_length);
}

static bool open_fields(scanner *scan, const bbc_head *heads, size_t head_count, size_t index) {
    const bbc_scan_options *options = &scan->options;
    if (!open_view(heads, head_count, options->classes, index, &scan->classes) ||
        scan->first_position + scan->classes.cells > INT32_MAX)
        return false;
    if (!options->objectness)
        return options->activation != BBC_SOFTMAX;
    return open_view(heads, head_count, options->objectness, index, &scan->objectness) &&
           scan->objectness.cells == scan->classes.cells && !options->every_class;
}

bbc_result bbc_scan(const bbc_head *heads, size_t head_count, const bbc_scan_options *options,
                    size_t limit, int32_t *work, size_t capacity) {
    if (!limit || capacity <= limit || capacity > UINT32_MAX || !(options->threshold >= 0))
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
    for (size_t i = 0; i < scan.count; i++) {
        work[i] = scan.found[i].position;
        work[scan.count + i] = scan.found[i].class_id;
        work[2 * scan.count + i] = (int32_t)flip_key(scan.found[i].key);
    }
    return (bbc_result)scan.count;
}
