/* Sorting by falling score, for the scan and for NMS. */
#ifndef BBC_RANKING_H
#define BBC_RANKING_H

#include "internal.h"

typedef struct {
    uint32_t key; /* from key_of_score, so that rising keys are falling scores */
    int32_t position, class_id;
} candidate;

INLINE uint32_t flip_key(uint32_t bits) {
    return bits >> 31 ? bits : bits ^ 0x7fffffff;
}

INLINE uint32_t key_of_score(float score) {
    return flip_key(bits_of_float(score == 0 ? 0 : score)); /* -0 ties with 0 */
}

INLINE float score_of_key(uint32_t key) {
    return float_of_bits(flip_key(key));
}

/* A stable sort by key. `spare` has room for `count` more. */
void rank_candidates(candidate *items, candidate *spare, size_t count);

#endif
