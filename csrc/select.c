/* From candidates and their boxes to a frame's detections. */
#include "internal.h"

size_t bbc_select_work_length(size_t count) {
    return count + (bbc_nms_work_length(count) + 1) / 2;
}

static bbc_result best_boxes(const float *planes, size_t plane_count, const int32_t *candidates,
                             size_t count, const bbc_selection *selection, int64_t *kept) {
    size_t top_k = MIN(count, selection->top_k);
    if (!selection->suppresses)
        return (bbc_result)top_k;
    const int32_t *groups = selection->agnostic ? NULL : candidates + BBC_CLASSES * count;
    float threshold = selection->iou_threshold;
    int32_t *work = (int32_t *)(kept + count);
    if (plane_count == BBC_ROTATED_PLANES)
        return bbc_nms_rotated(planes, groups, count, threshold, top_k, work, kept);
    return bbc_nms(planes, true, NULL, groups, count, threshold, top_k, work, kept);
}

bbc_result bbc_select(const float *planes, size_t plane_count, const int32_t *candidates,
                      size_t count, const bbc_selection *selection, int64_t *work, int32_t *out) {
    if (plane_count != 4 && plane_count != BBC_ROTATED_PLANES)
        return fault(BBC_BAD_ARGUMENT, 0);
    bbc_result verdict = bbc_survey_boxes(planes, plane_count, candidates, count, selection->rules);
    if (verdict != BBC_PLAUSIBLE)
        return verdict < 0 ? verdict : fault(BBC_MISMATCH, (size_t)verdict);
    bbc_result result = best_boxes(planes, plane_count, candidates, count, selection, work);
    if (result < 0)
        return result;
    size_t kept = (size_t)result;
    for (size_t i = 0; i < kept; i++) {
        size_t index = selection->suppresses ? (size_t)work[i] : i;
        int32_t *box = out + BBC_CANDIDATE_PLANES * kept + i * plane_count;
        for (size_t plane = 0; plane < BBC_CANDIDATE_PLANES; plane++)
            out[plane * kept + i] = candidates[plane * count + index];
        for (size_t plane = 0; plane < plane_count; plane++)
            memcpy(box + plane, planes + plane * count + index, sizeof *box);
    }
    return result;
}
