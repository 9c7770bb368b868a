/* Fields of any type and shape, against a plain reading of every value. */
#include "plain_heads.h"

/* ---- bbc_scan ---- */

typedef struct {
    float score;
    int32_t position, channel, class_id;
} pair;

typedef struct {
    pair *pairs;
    size_t count;
    int *faults;     /* for each position, a bit for each fault that it may cause */
    bool must_fault; /* whatever the other cells hold */
} expectation;

static int best_first(const void *first, const void *second) {
    const pair *a = first;
    const pair *b = second;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return a->position != b->position ? a->position - b->position : a->channel - b->channel;
}

static float score_at(const bbc_scan_options *options, size_t position, size_t channel) {
    double value = value_in(options->classes, position, channel);
    double other = options->objectness ? value_in(options->objectness, position, 0) : INFINITY;
    if (options->activation == BBC_SIGMOID)
        return (float)(1 / (1 + exp(-other)) * (1 / (1 + exp(-value))));
    if (options->activation == BBC_PROBABILITY)
        return (float)(!options->objectness ? value : other > 0 ? other * value : NAN);
    double sum = exp(other - value);
    for (size_t i = 0; i < options->classes->fields->channels; i++)
        sum += exp(value_in(options->classes, position, i) - value);
    return (float)(1 / sum);
}

static int32_t class_at(const bbc_scan_options *options, size_t position, size_t in_slot) {
    if (!options->labels)
        return (int32_t)(options->first_class + in_slot);
    double label = value_in(options->labels, position, 0);
    double whole = floor(label + 0.5);
    bool is_good = label > -0.5 && whole < options->label_limit &&
                   fabs(label - whole) <= options->label_tolerance;
    return is_good ? (int32_t)whole : BAD_LABEL;
}

static bool is_too_large(const bbc_scan_options *options, size_t position, size_t channel) {
    bool has_large_factor =
        options->objectness && value_in(options->objectness, position, 0) > 1.05f;
    return options->activation == BBC_PROBABILITY &&
           (has_large_factor || value_in(options->classes, position, channel) > 1.05f);
}

static void expect_pair(expectation *expected, const bbc_scan_options *options, size_t position,
                        size_t channel) {
    float score = score_at(options, position, channel);
    if (!(score > options->threshold))
        return;
    size_t slot_length = options->classes->fields->channels / options->slots;
    int32_t class_id = class_at(options, position, channel % slot_length);
    expected->faults[position] |= (class_id == BAD_LABEL) << BBC_MISMATCH;
    if (is_too_large(options, position, channel)) {
        expected->faults[position] |= 1 << BBC_TOO_LARGE;
        expected->must_fault |= !options->objectness; /* a low one can rule the cell out unread */
        return;
    }
    bool is_wanted = !options->wanted || class_id == BAD_LABEL ||
                     ((size_t)class_id < options->wanted_count && options->wanted[class_id]);
    if (is_wanted)
        expected->pairs[expected->count++] =
            (pair){score, (int32_t)position, (int32_t)channel, class_id};
}

static void expect_slot(expectation *expected, const bbc_scan_options *options, size_t position,
                        size_t first, size_t end) {
    size_t cells = cells_of(options->classes->fields);
    const bbc_field *field = options->classes->fields + position / cells;
    size_t best = end;
    for (size_t channel = first; channel < end; channel++) {
        float value = value_in(options->classes, position, channel);
        if (isnan(value) || !is_peak(field, options->peak_width, position % cells, channel))
            continue;
        if (options->every_class)
            expect_pair(expected, options, position, channel);
        else if (best == end || value > value_in(options->classes, position, best))
            best = channel;
    }
    if (best != end)
        expect_pair(expected, options, position, best);
}

static void check_scan(const bbc_scan_options *options, size_t limit, const int32_t *found,
                       bbc_result result) {
    size_t positions = FIELDS * cells_of(options->classes->fields);
    size_t channels = options->classes->fields->channels;
    size_t slot_length = channels / options->slots;
    expectation expected = {NEW(pair, positions * channels), 0, NEW(int, positions), false};
    for (size_t position = 0; position < positions; position++)
        for (size_t first = 0; first < channels; first += slot_length)
            expect_slot(&expected, options, position, first, first + slot_length);
    if (result < 0) {
        CHECK(fault_position(result) < positions);
        CHECK(expected.faults[fault_position(result)] >> fault_code(result) & 1);
        return;
    }
    qsort(expected.pairs, expected.count, sizeof(pair), best_first);
    size_t count = (size_t)result;
    CHECK(!expected.must_fault && count == (expected.count < limit ? expected.count : limit));
    for (size_t i = 0; i < count; i++) {
        pair next = expected.pairs[i];
        CHECK(found[BBC_POSITIONS * count + i] == next.position);
        CHECK(found[BBC_CLASSES * count + i] == next.class_id);
        CHECK(!memcmp(found + BBC_SCORES * count + i, &next.score, sizeof next.score));
        CHECK(found[BBC_SLOTS * count + i] == next.channel / (int32_t)slot_length);
    }
}

/* ---- The other readers ---- */

static void check_gather(const bbc_role *role, const int32_t *found, size_t count, size_t slots) {
    size_t channels = role->fields->channels / slots;
    float *planes = NEW(float, (channels * count));
    CHECK(bbc_gather(heads, HEADS, role, found, count, slots, planes) == (bbc_result)count);
    for (size_t i = 0; i < channels * count; i++) {
        size_t position = (size_t)found[BBC_POSITIONS * count + i % count];
        size_t slot = slots > 1 ? (size_t)found[BBC_SLOTS * count + i % count] : 0;
        float value = value_in(role, position, slot * channels + i / count);
        CHECK(planes[i] == value || (isnan(planes[i]) && isnan(value)));
    }
    int32_t beyond[BBC_CANDIDATE_PLANES] = {(int32_t)(FIELDS * cells_of(role->fields))};
    CHECK(bbc_gather(heads, HEADS, role, beyond, 1, 1, planes) < 0);
}

/* Which cells are asked is the vote's own affair, so this checks what any choice must give. */
static void check_vote(input *in, const bbc_role *role, const bbc_role *gate) {
    float low = (float)take(in, 256) / 4 - 48;
    float reach = (float)take(in, 256) / 8;
    bbc_question question = {role, take(in, 2) ? gate : NULL, low, low + reach * reach,
                             take(in, 2)};
    size_t positions = FIELDS * cells_of(role->fields);
    size_t yes = 0;
    size_t no = 0;
    for (size_t position = 0; position < positions; position++) {
        bool has_vote = !question.gate || value_in(gate, position, 0) > 0;
        bool is_within = true;
        bool is_zero = true;
        for (size_t i = 0; i < role->fields->channels && i < BBC_CHANNELS_ASKED; i++) {
            float value = value_in(role, position, i);
            has_vote &= !isnan(value);
            is_within &= question.low <= value && value <= question.high;
            is_zero &= value == 0;
        }
        has_vote &= !(is_zero && question.zeros_abstain);
        yes += has_vote && is_within;
        no += has_vote && !is_within;
    }
    bbc_result answer = observed(bbc_vote(heads, HEADS, &question));
    bool has_one_dissenter = (yes == 1 || no == 1) && !question.gate;
    if (!yes || !no || positions <= 12 || has_one_dissenter)
        CHECK(answer == (yes > no));
    CHECK(answer == 0 || answer == 1);
}

/* NMS itself has a harness of its own, so here it is the plain reading. */
static void check_select(input *in, const float *planes, size_t plane_count, const int32_t *found,
                         size_t count, const bbc_box_rules *rules, bbc_result verdict) {
    bbc_selection selection = {.rules = rules, .iou_threshold = 0.1f};
    selection.suppresses = take(in, 2);
    selection.agnostic = take(in, 2);
    selection.top_k = 1 + take(in, 70);
    size_t room = count < selection.top_k ? count : selection.top_k;
    int64_t *work = selection.suppresses ? NEW(int64_t, bbc_select_work_length(count)) : NULL;
    int32_t *out = NEW(int32_t, ((BBC_CANDIDATE_PLANES + plane_count) * room));
    bbc_result result =
        observed(bbc_select(planes, plane_count, found, count, &selection, work, out));
    if (verdict != BBC_PLAUSIBLE) {
        bool names_it =
            fault_code(result) == BBC_MISMATCH && fault_position(result) == (size_t)verdict;
        CHECK(verdict < 0 ? result == verdict : names_it);
        return;
    }
    int64_t *kept = NEW(int64_t, room);
    int32_t *scratch = NEW(int32_t, bbc_nms_work_length(count));
    float *scores = NEW(float, count);
    memcpy(scores, found + BBC_SCORES * count, count * sizeof *scores);
    const int32_t *groups = selection.agnostic ? NULL : found + BBC_CLASSES * count;
    bbc_result expected = (bbc_result)room;
    for (size_t i = 0; i < room; i++)
        kept[i] = (int64_t)i;
    if (selection.suppresses && plane_count == BBC_ROTATED_PLANES)
        expected = bbc_nms_rotated(planes, groups, count, 0.1f, room, scratch, kept);
    else if (selection.suppresses)
        expected = bbc_nms(planes, true, scores, groups, count, 0.1f, room, scratch, kept);
    CHECK(result == expected);
    for (bbc_result i = 0; i < result; i++) {
        const int32_t *box = out + BBC_CANDIDATE_PLANES * result + i * (bbc_result)plane_count;
        for (int plane = 0; plane < BBC_CANDIDATE_PLANES; plane++)
            CHECK(out[plane * result + i] == found[plane * (int64_t)count + kept[i]]);
        for (size_t plane = 0; plane < plane_count; plane++)
            CHECK(!memcmp(box + plane, planes + plane * count + kept[i], sizeof *box));
    }
}

static void check_bins(input *in) {
    size_t groups = 1 + take(in, 2);
    size_t bins = 1 + take(in, BBC_MAX_BINS);
    size_t count = take(in, 20);
    float step = (float)(1 + take(in, 64)) / 32;
    const int8_t *pattern = (const int8_t *)take_pattern(in, groups * bins * count);
    float *logits = NEW(float, (groups * bins * count));
    for (size_t i = 0; i < groups * bins * count; i++)
        logits[i] = pattern[i] == 1 ? NAN : pattern[i] == 2 ? -INFINITY : pattern[i] * step;
    float *means = NEW(float, (groups * count));
    CHECK(bbc_mean_bins(logits, groups, bins, count, means) == (bbc_result)count);
    for (size_t i = 0; i < groups * count; i++) {
        double total = 0;
        double moment = 0;
        for (size_t bin = 0; bin < bins; bin++) {
            double weight = exp(logits[(i / count * bins + bin) * count + i % count]);
            total += weight;
            moment += weight * (double)bin;
        }
        CHECK(isnan(moment / total) ? isnan(means[i]) : fabs(means[i] - moment / total) < 1e-5);
        if (!isnan(means[i]))
            OBSERVE(means + i, 1);
    }
}

static void check_survey(input *in, const int32_t *found, size_t count) {
    size_t plane_count = 4 + take(in, 2);
    input choices = {take_buffer(in, 3), 3};
    bbc_box_rules rules = {(float)take(in, 65) / 64, -(float)take(in, 200), {-9, -60}, {99, 70}};
    float *planes = NEW(float, (plane_count * count));
    const int8_t *pattern = (const int8_t *)take_pattern(in, plane_count * count);
    bool is_finite = true;
    for (size_t i = 0; i < plane_count * count; i++) {
        planes[i] = pattern[i] == INT8_MIN && count % 2 ? INFINITY : pattern[i];
        is_finite &= isfinite(planes[i]);
    }
    size_t confident = 0;
    size_t inside_out = 0;
    size_t far_outside = 0;
    for (size_t i = 0; is_finite && i < count; i++) {
        float score;
        memcpy(&score, found + BBC_SCORES * count + i, sizeof score);
        if (score <= rules.confident)
            continue;
        float x1 = planes[i], y1 = planes[count + i];
        float x2 = planes[2 * count + i], y2 = planes[3 * count + i];
        confident++;
        inside_out += x2 - x1 < rules.least_side || y2 - y1 < rules.least_side;
        far_outside += x1 + x2 < -18 || x1 + x2 > 198 || y1 + y2 < -120 || y1 + y2 > 140;
    }
    bbc_result verdict = observed(bbc_survey_boxes(planes, plane_count, found, count, &rules));
    bbc_result without_rules = bbc_survey_boxes(planes, plane_count, found, count, NULL);
    if (!is_finite)
        CHECK(fault_code(verdict) == BBC_NOT_FINITE && without_rules == verdict);
    else if (2 * inside_out > confident)
        CHECK(verdict == BBC_INSIDE_OUT && without_rules == BBC_PLAUSIBLE);
    else
        CHECK(verdict == (2 * far_outside > confident ? BBC_FAR_OUTSIDE : BBC_PLAUSIBLE));
    check_select(&choices, planes, plane_count, found, count, &rules, verdict);
}

static void check_masks(input *in, const bbc_role *role, size_t width) {
    const bbc_field *field = role->fields;
    int32_t *region = NEW(int32_t, 4);
    for (size_t i = 0; i < 4; i++)
        region[i] = (int32_t)take(in, i < 2 ? 8 : 80) - 3;
    float *coefficients = NEW(float, field->channels);
    for (size_t i = 0; i < field->channels; i++)
        coefficients[i] = (float)((i * 7 + width) % 9) / 4 - 1;
    uint8_t *mask = allocate(field->cells);
    if (observed(bbc_combine_prototypes(heads, HEADS, role, width, coefficients, region, 1, mask)) <
        0)
        return;
    for (size_t cell = 0; cell < cells_of(field) / width * width; cell++) {
        double sum = 0;
        double rounding = 0; /* the order of a sum in floats is free */
        for (size_t i = 0; i < field->channels; i++) {
            sum += coefficients[i] * value_at(field, cell, i);
            rounding += 2e-6 * fabs(coefficients[i] * value_at(field, cell, i));
        }
        int32_t x = (int32_t)(cell % width), y = (int32_t)(cell / width);
        bool inside = x >= region[0] && y >= region[1] && x < region[2] && y < region[3];
        if (!inside || isnan(sum))
            CHECK(mask[cell] == 0);
        else if (rounding < 1e30)
            CHECK(fabs(mask[cell] - 255 / (1 + exp(-sum))) < 0.6 + 64 * rounding &&
                  (fabs(sum) < rounding || (mask[cell] > 127) == (sum > 0)));
    }
    OBSERVE(mask, field->cells);
}

/* ---- Inputs ---- */

/* Many cells, many channels, or some of each; either axis first, with gaps after or within it. */
static bbc_field take_field(input *in, uint32_t slots) {
    bbc_field field = {.head = VALUES, .dtype = (enum bbc_dtype)take(in, BBC_INT64)};
    size_t shape = take(in, 32);
    field.cells = (uint32_t)(1 + take(in, shape == 1 ? 9000 : shape == 2 ? 4 : 70));
    field.channels = slots * (uint32_t)(1 + take(in, shape == 1 ? 2 : shape == 2 ? 300 : 36));
    if (shape == 3 || shape == 4)
        field.channels = slots * BBC_MAX_PROTOTYPES;
    uint32_t gap = (uint32_t)take(in, 3);
    uint32_t step = take(in, 8) == 1 ? 2 : 1;
    bool channels_first = take(in, 2);
    field.cell_stride = channels_first ? step : step * field.channels + gap;
    field.channel_stride = channels_first ? step * field.cells + gap : step;
    field.scale = 1.f / (float)(1 + take(in, 256)) / (field.dtype >= BBC_INT16 ? 256 : 1);
    field.zero_point = (float)take(in, 256) - 128;
    return field;
}

static uint32_t span_of(bbc_field field) {
    return (field.cells - 1) * field.cell_stride + (field.channels - 1) * field.channel_stride + 1;
}

/* Mostly class numbers, as int64 or as floats that are a little off. */
static bbc_field take_labels(input *in, uint32_t cells) {
    bbc_field field = {LABELS, 0, cells, 1, 1, 1, take(in, 2) ? BBC_INT64 : BBC_FLOAT32, 1, 0};
    size_t offset = take(in, 256);
    size_t size = FIELDS * cells * value_sizes[field.dtype];
    void *data = allocate(size);
    for (size_t i = 0; i < FIELDS * cells; i++) {
        int label = i == offset ? -1 : (int)((i + offset) % 7);
        if (field.dtype == BBC_INT64)
            ((int64_t *)data)[i] = label;
        else
            ((float *)data)[i] = (float)label + (float)(i % 3) / 100;
    }
    heads[LABELS] = (bbc_head){data, size, 0};
    return field;
}

static bbc_scan_options take_options(input *in, const bbc_role *classes, const bbc_role *gate,
                                     const bbc_role *labels, uint32_t slots) {
    bbc_scan_options options = {.classes = classes, .slots = slots};
    options.objectness = take(in, 2) ? gate : NULL;
    options.labels = slots == 1 && take(in, 4) == 1 ? labels : NULL;
    options.activation = (enum bbc_activation)take(in, options.objectness ? 3 : 2);
    options.threshold = (float)take(in, 65) / 64;
    options.every_class = take(in, 2);
    options.first_class = (uint32_t)take(in, 2);
    if (take(in, 5) == 1 && classes->fields->cells < 99)
        options.peak_width = (uint32_t)take(in, 40);
    options.label_limit = 9 - (uint32_t)take(in, 4);
    options.label_tolerance = take(in, 4) == 1 ? 0.015f : 0.03f;
    options.wanted_count = take(in, 12);
    uint8_t *wanted = take_buffer(in, options.wanted_count);
    for (size_t i = 0; i < options.wanted_count; i++)
        wanted[i] %= 2;
    options.wanted = take(in, 3) == 1 ? wanted : NULL;
    return options;
}

static void take_values(input *in, bbc_field field, size_t missing_bytes) {
    size_t size = FIELDS * span_of(field) * value_sizes[field.dtype] - missing_bytes;
    uint8_t *data = take_pattern(in, size);
    /* The scan tells apart large int32 values that the floats of this check would not. */
    for (size_t i = 0; field.dtype == BBC_INT32 && i < size / 4; i++)
        ((int32_t *)data)[i] /= 4096;
    heads[VALUES] = (bbc_head){data, size, 0};
}

enum damage { SOUND, CUT_SHORT, NO_SUCH_HEAD, UNEQUAL_DEPTHS, DAMAGES };

HARNESS {
    size_t damage = take(in, 64);
    uint32_t slots = take(in, 3) ? 1 : 1 + (uint32_t)take(in, 3);
    bbc_field field = take_field(in, slots);
    bbc_field label_field = take_labels(in, field.cells);
    bbc_field class_fields[FIELDS], gate_fields[FIELDS], label_fields[FIELDS];
    for (uint32_t i = 0; i < FIELDS; i++) {
        class_fields[i] = gate_fields[i] = field;
        class_fields[i].start = i * span_of(field);
        gate_fields[i].start = (1 - i) * span_of(field);
        gate_fields[i].channels = 1;
        label_fields[i] = label_field;
        label_fields[i].start = i * field.cells;
    }
    bbc_role classes = {class_fields, FIELDS};
    bbc_role gate = {gate_fields, FIELDS};
    bbc_role labels = {label_fields, FIELDS};
    bbc_scan_options options = take_options(in, &classes, &gate, &labels, slots);
    size_t limit = 1 + take(in, 60);
    size_t capacity = limit + take(in, 100);
    size_t most_cells = take(in, 4) == 1 && damage != CUT_SHORT ? take(in, 80) : 0;
    input settings = {take_buffer(in, 40), 40};
    check_bins(&(input){in->data, in->size});
    take_values(in, field, damage == CUT_SHORT);
    heads[VALUES].most_cells = heads[LABELS].most_cells = (uint32_t)most_cells;
    class_fields[1].head += HEADS * (damage == NO_SUCH_HEAD);
    class_fields[1].channels += damage == UNEQUAL_DEPTHS;

    int32_t *work = NEW(int32_t, (BBC_SCAN_WORDS * capacity));
    bbc_result result = observed(bbc_scan(heads, HEADS, &options, limit, work, capacity));
    if (damage != SOUND && damage < DAMAGES) {
        CHECK(fault_code(result) == BBC_BAD_ARGUMENT);
        CHECK(bbc_vote(heads, HEADS, &(bbc_question){.role = &classes}) < 0);
        CHECK(bbc_gather(heads, HEADS, &classes, NULL, 0, 1, NULL) < 0);
        return;
    }
    if (capacity == limit)
        CHECK(fault_code(result) == BBC_BAD_ARGUMENT);
    else
        check_scan(&options, limit, work, result);
    size_t count = result < 0 ? 0 : (size_t)result;
    OBSERVE(work, BBC_CANDIDATE_PLANES * count);
    check_gather(&classes, work, count, slots);
    check_gather(&labels, work, count, 1);
    check_vote(&settings, &classes, &gate);
    heads[VALUES].most_cells = 0; /* prototypes have no rows */
    check_masks(&settings, &classes, take(&settings, 40));
    check_survey(&settings, work, count);
}
