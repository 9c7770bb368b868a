/* Checks that a frame's boxes could have come from a real model. */
#include "internal.h"

static bool is_inside_out(const float *corners, size_t count, const bbc_box_rules *rules) {
    float width = corners[2 * count] - corners[0];
    float height = corners[3 * count] - corners[count];
    return MIN(width, height) < rules->least_side;
}

static bool is_far_outside(const float *corners, size_t count, const bbc_box_rules *rules) {
    for (size_t axis = 0; axis < 2; axis++) {
        float centre = (corners[axis * count] + corners[(axis + 2) * count]) / 2;
        if (centre < rules->centre_low[axis] || centre > rules->centre_high[axis])
            return true;
    }
    return false;
}

bbc_result bbc_survey_boxes(const float *planes, size_t plane_count, const int32_t *candidates,
                            size_t count, const bbc_box_rules *rules) {
    size_t finite = bbc_count_finite(planes, plane_count * count);
    if (finite < plane_count * count)
        return fault(BBC_NOT_FINITE, (size_t)candidates[BBC_POSITIONS * count + finite % count]);
    if (!rules)
        return BBC_PLAUSIBLE;
    if (plane_count < 4)
        return fault(BBC_BAD_ARGUMENT, 0);
    size_t confident = 0;
    size_t inside_out = 0;
    size_t far_outside = 0;
    for (; confident < count; confident++) { /* the best come first */
        uint32_t score_bits = (uint32_t)candidates[BBC_SCORES * count + confident];
        if (!(float_of_bits(score_bits) > rules->confident))
            break;
        inside_out += is_inside_out(planes + confident, count, rules);
        far_outside += is_far_outside(planes + confident, count, rules);
    }
    if (2 * inside_out > confident)
        return BBC_INSIDE_OUT;
    return 2 * far_outside > confident ? BBC_FAR_OUTSIDE : BBC_PLAUSIBLE;
}
