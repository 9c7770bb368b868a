/* NMS for rotated boxes, each taken as a Gaussian. Overlap is 1 - sqrt(1 - exp(-distance)), so a
 * threshold on it is a limit on the Bhattacharyya distance. */
#include "internal.h"

#include <math.h>

enum { LANES = 32 };

typedef struct {
    float xx, yy, xy, root_determinant;
} covariance;

typedef struct {
    const float *x, *y;
    float
        *reach; /* squared: two boxes further apart than the sum of theirs cannot overlap enough */
    int32_t *groups;
    covariance *shapes;
    double limit;
} gaussians;

static covariance covariance_of(double width, double height, double angle) {
    double along = width * width / 12, across = height * height / 12, c = cos(angle),
           s = sin(angle);
    return (covariance){(float)(along * c * c + across * s * s),
                        (float)(along * s * s + across * c * c), (float)((along - across) * c * s),
                        (float)fabs(width * height / 12)};
}

static bool overlaps(const gaussians *boxes, size_t i, size_t j) {
    covariance a = boxes->shapes[i], b = boxes->shapes[j];
    double xx = (double)a.xx + b.xx, yy = (double)a.yy + b.yy, xy = (double)a.xy + b.xy;
    double dx = (double)boxes->x[i] - boxes->x[j], dy = (double)boxes->y[i] - boxes->y[j];
    double determinant = xx * yy - xy * xy;
    double distance = (xx * dy * dy + yy * dx * dx - 2 * xy * dx * dy) / (4 * determinant);
    if (!(distance < boxes->limit))
        return false;
    distance += log(determinant / (4.0 * a.root_determinant * b.root_determinant)) / 2;
    return distance < boxes->limit && boxes->limit > 0;
}

INLINE int32_t is_near(const gaussians *boxes, size_t i, size_t j) {
    float dx = boxes->x[i] - boxes->x[j], dy = boxes->y[i] - boxes->y[j];
    return (dx * dx + dy * dy <= boxes->reach[i] + boxes->reach[j]) &
           (boxes->groups[i] == boxes->groups[j]);
}

INLINE bool inline_is_suppressed(const gaussians *boxes, size_t box) {
    for (size_t first = 0; first < box; first += LANES) {
        size_t end = MIN(first + LANES, box);
        int32_t any_near = 0;
        for (size_t better = first; better < end; better++)
            any_near |= is_near(boxes, box, better);
        for (size_t better = first; any_near && better < end; better++)
            if (is_near(boxes, box, better) && overlaps(boxes, box, better))
                return true;
    }
    return false;
}
VECTORISED(bool, is_suppressed, (const gaussians *boxes, size_t box), (boxes, box))

bbc_result bbc_nms_rotated(const float *planes, const int32_t *groups, size_t count,
                           float threshold, size_t top_k, int32_t *work, int64_t *kept) {
    if (count > BBC_MAX_NMS_BOXES || !(threshold >= 0 && threshold <= 1))
        return fault(BBC_BAD_ARGUMENT, 0);
    double gap = 1 - (double)threshold;
    gaussians boxes = {planes,
                       planes + count,
                       (float *)work,
                       work + count,
                       (covariance *)(work + 2 * count),
                       -log(1 - gap * gap)};
    size_t kept_count = 0;
    for (size_t i = 0; i < count && kept_count < top_k; i++) {
        double width = planes[2 * count + i], height = planes[3 * count + i],
               angle = planes[4 * count + i];
        if (!isfinite(width + height + angle + boxes.x[i] + boxes.y[i]))
            return fault(BBC_NOT_FINITE, i);
        boxes.shapes[i] = covariance_of(width, height, angle);
        boxes.reach[i] = (float)(4.01 * boxes.limit * MAX(width * width, height * height) / 12);
        boxes.groups[i] = groups ? groups[i] : 0;
        if (!is_suppressed(&boxes, i))
            kept[kept_count++] = (int64_t)i;
    }
    return (bbc_result)kept_count;
}
