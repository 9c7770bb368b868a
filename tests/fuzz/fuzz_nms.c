/* Both kinds of NMS against plain quadratic loops. */
#include "harness.h"

#include <math.h>

static size_t count;
static float *planes, *scores;
static int32_t *groups;

static float at(size_t box, size_t plane) {
    return planes[plane * count + box];
}

static float iou(size_t a, size_t b) {
    float width = fminf(at(a, 2), at(b, 2)) - fmaxf(at(a, 0), at(b, 0));
    float height = fminf(at(a, 3), at(b, 3)) - fmaxf(at(a, 1), at(b, 1));
    float common = fmaxf(width, 0) * fmaxf(height, 0);
    return common / ((at(a, 2) - at(a, 0)) * (at(a, 3) - at(a, 1)) +
                     (at(b, 2) - at(b, 0)) * (at(b, 3) - at(b, 1)) - common);
}

static int by_falling_score(const void *a, const void *b) {
    size_t i = *(const size_t *)a, j = *(const size_t *)b;
    return scores[i] != scores[j] ? (scores[i] > scores[j] ? -1 : 1) : (i < j ? -1 : 1);
}

static void check_upright(const int64_t *kept, size_t kept_count, float threshold, size_t top_k) {
    size_t *order = NEW(size_t, count), expected = 0;
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort(order, count, sizeof *order, by_falling_score);
    for (size_t i = 0; i < count && expected < top_k; i++) {
        bool suppressed = false;
        for (size_t j = 0; j < expected && !suppressed; j++)
            suppressed = (!groups || groups[kept[j]] == groups[order[i]]) &&
                         iou((size_t)kept[j], order[i]) > threshold;
        if (!suppressed)
            CHECK(expected < kept_count && kept[expected++] == (int64_t)order[i]);
    }
    CHECK(expected == kept_count);
}

static double prob_iou(size_t first, size_t second) {
    double xx = 0, yy = 0, xy = 0, areas = 1, dx = at(first, 0) - at(second, 0),
           dy = at(first, 1) - at(second, 1);
    for (size_t i = 0; i < 2; i++) {
        size_t box = i ? second : first;
        double w = at(box, 2), h = at(box, 3), c = cos(at(box, 4)), s = sin(at(box, 4));
        xx += (w * w * c * c + h * h * s * s) / 24, yy += (w * w * s * s + h * h * c * c) / 24;
        xy += (w * w - h * h) * c * s / 24, areas *= fabs(w * h) / 12;
    }
    double determinant = xx * yy - xy * xy;
    double distance = (yy * dx * dx + xx * dy * dy - 2 * xy * dx * dy) / determinant / 8 +
                      log(determinant / areas) / 2;
    return areas > 0 ? 1 - sqrt(1 - exp(-fmax(distance, 0))) : 0;
}

static void check_rotated(const int64_t *kept, size_t kept_count, float threshold, size_t top_k) {
    size_t seen = 0;
    for (size_t i = 0; i < count && seen < top_k; i++) {
        double most = -1;
        for (size_t j = 0; j < i; j++)
            most = !groups || groups[i] == groups[j] ? fmax(most, prob_iou(i, j)) : most;
        bool is_kept = seen < kept_count && kept[seen] == (int64_t)i;
        CHECK(is_kept ? most < threshold + 0.02 : most > threshold - 0.02);
        seen += is_kept;
    }
    CHECK(seen == kept_count);
}

HARNESS {
    size_t mode = take(in, 16), spread = 1 + take(in, 16);
    bool wild = mode == 0 || mode == 1, rotated = mode % 4 == 1, planar = take(in, 2) || rotated;
    count = take(in, mode == 14 ? 900 : 60);
    float threshold = (float)take(in, 66) / 64 - (mode == 15 ? 0.1f : 0);
    size_t top_k = take(in, 4) ? count : take(in, count + 1), classes = take(in, 4);
    input values = {take_pattern(in, 25 * count), 25 * count};
    planes = NEW(float, 5 * count), scores = NEW(float, count);
    groups = classes ? NEW(int32_t, count) : NULL;
    float *rows = NEW(float, 4 * count);
    for (size_t i = 0; i < count; i++) {
        for (size_t plane = 0; plane < 5; plane++) {
            float value = wild ? take_float(&values) : (float)take(&values, 256) / 4 - 2;
            value *= plane < 2 && !wild ? (float)spread : 1;
            value += (plane == 2 || plane == 3) && !rotated ? at(i, plane - 2) : 0;
            planes[plane * count + i] = value;
            if (plane < 4)
                rows[4 * i + plane] = value;
        }
        scores[i] = wild ? take_float(&values) : (float)take(&values, 256) - 9;
        if (groups)
            groups[i] = (int32_t)take(&values, classes) - 1;
    }
    int32_t *work = NEW(int32_t, bbc_nms_work_length(count));
    int64_t *kept = NEW(int64_t, top_k);
    bbc_result result =
        observed(rotated ? bbc_nms_rotated(planes, groups, count, threshold, top_k, work, kept)
                         : bbc_nms(planar ? planes : rows, planar, scores, groups, count, threshold,
                                   top_k, work, kept));
    CHECK(result >= 0 || wild || threshold < 0 || threshold > 1);
    if (result < 0)
        return;
    OBSERVE(kept, result);
    if (!rotated)
        check_upright(kept, (size_t)result, threshold, top_k);
    else if (!wild)
        check_rotated(kept, (size_t)result, threshold, top_k);
}
