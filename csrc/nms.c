/* Greedy NMS. Each candidate is compared with kept boxes only, a block of them at a time. Blocks
 * are chained by a hash of the group and, once many are kept, of a grid cell, so few are read. */
#include "ranking.h"

#include <math.h>

/* No value is NaN, so each processor gets the form that is one instruction for it. */
#ifdef __aarch64__
#define LOWER fminf
#define HIGHER fmaxf
#else
#define LOWER MIN
#define HIGHER MAX
#endif

enum { LANES = 16, BOXES_PER_CHAIN = 8, FEW_KEPT = 128 };
enum { MANY_KEPT = 8192 /* whose blocks fill a near cache */, AHEAD = 6 };

typedef struct {
    float x1, y1, x2, y2, area;
    int32_t group;
} box;

/* Unused lanes are zero, and so overlap nothing. */
typedef struct {
    float x1[LANES], y1[LANES], x2[LANES], y2[LANES], area[LANES];
    int32_t group[LANES];
    uint32_t used, next;
} block;

typedef struct {
    double cells_per_pixel, largest_side;
} axis;

typedef struct {
    block *blocks; /* counted from 1, since 0 ends a chain */
    uint32_t *chains;
    uint32_t block_count, chain_count;
    bool has_grid;
    axis x, y;
    float threshold;
    double reach; /* how many of its own sides a box's centre can be from one that suppresses it */
} kept_boxes;

typedef struct {
    const float *values;
    size_t box_step, corner_step;
    const int32_t *groups;
} input_boxes;

static size_t chain_count_for(size_t count) {
    return count / BOXES_PER_CHAIN + 1;
}

size_t bbc_nms_work_length(size_t count) {
    size_t chains = chain_count_for(count), blocks = count / LANES + chains + 2;
    return (2 * count * sizeof(candidate) + blocks * sizeof(block)) / sizeof(int32_t) + chains;
}

INLINE box box_at(const input_boxes *boxes, size_t index) {
    const float *at = boxes->values + index * boxes->box_step;
    size_t step = boxes->corner_step;
    box read = {at[0],        at[step], at[2 * step],
                at[3 * step], 0,        boxes->groups ? boxes->groups[index] : 0};
    read.area = (read.x2 - read.x1) * (read.y2 - read.y1);
    return read;
}

INLINE bool block_suppresses(const block *kept, box next, float threshold) {
    int32_t suppressed = 0;
    KEEP_LOOP
    for (size_t i = 0; i < LANES; i++) {
        float width = LOWER(kept->x2[i], next.x2) - HIGHER(kept->x1[i], next.x1);
        float height = LOWER(kept->y2[i], next.y2) - HIGHER(kept->y1[i], next.y1);
        float overlap = HIGHER(width, 0) * HIGHER(height, 0);
        suppressed |= (overlap / (kept->area[i] + next.area - overlap) > threshold) &
                      (kept->group[i] == next.group);
    }
    return suppressed;
}

/* Cells are made positive, so that the conversion rounds down. */
INLINE uint32_t cell_of(axis along, double position) {
    return (uint32_t)clamp(position * along.cells_per_pixel + 0x1p30, 0, 0x1p31);
}

INLINE uint32_t *chain_of(const kept_boxes *kept, uint32_t x, uint32_t y, int32_t group) {
    uint32_t hash = x * 0x9e3779b1 + y * 0x6c8e9cf5 + (uint32_t)group * 0xc2b2ae35;
    return kept->chains + ((uint64_t)hash * kept->chain_count >> 32);
}

INLINE bool chain_suppresses(const kept_boxes *kept, const uint32_t *chain, box next) {
    for (uint32_t index = *chain; index; index = kept->blocks[index].next)
        if (block_suppresses(kept->blocks + index, next, kept->threshold))
            return true;
    return false;
}

typedef struct {
    uint32_t first, last;
} cell_range;

INLINE cell_range cells_in_reach(const kept_boxes *kept, axis along, double low, double high) {
    double side = high - low, centre = (low + high) / 2;
    double reach = MIN(side * kept->reach, (side + along.largest_side) * 0.501);
    return (cell_range){cell_of(along, centre - reach), cell_of(along, centre + reach)};
}

INLINE bool neighbours_suppress(const kept_boxes *kept, const uint32_t *home, box next) {
    cell_range x = cells_in_reach(kept, kept->x, next.x1, next.x2);
    cell_range y = cells_in_reach(kept, kept->y, next.y1, next.y2);
    if ((uint64_t)(x.last - x.first + 1) * (y.last - y.first + 1) > kept->block_count) {
        for (uint32_t index = 1; index <= kept->block_count; index++)
            if (block_suppresses(kept->blocks + index, next, kept->threshold))
                return true;
        return false;
    }
    for (uint32_t row = y.first; row <= y.last; row++)
        for (uint32_t column = x.first; column <= x.last; column++) {
            const uint32_t *chain = chain_of(kept, column, row, next.group);
            if (chain != home && chain_suppresses(kept, chain, next))
                return true;
        }
    return false;
}

INLINE void insert(kept_boxes *kept, uint32_t *chain, box next) {
    if (!*chain || kept->blocks[*chain].used == LANES) {
        kept->blocks[++kept->block_count] = (block){.next = *chain};
        *chain = kept->block_count;
    }
    block *last = kept->blocks + *chain;
    uint32_t lane = last->used++;
    last->x1[lane] = next.x1;
    last->y1[lane] = next.y1;
    last->x2[lane] = next.x2;
    last->y2[lane] = next.y2;
    last->area[lane] = next.area;
    last->group[lane] = next.group;
    kept->x.largest_side = MAX(kept->x.largest_side, (double)next.x2 - next.x1);
    kept->y.largest_side = MAX(kept->y.largest_side, (double)next.y2 - next.y1);
}

INLINE uint32_t *home_of(const kept_boxes *kept, box next) {
    if (!kept->has_grid)
        return chain_of(kept, 0, 0, next.group);
    return chain_of(kept, cell_of(kept->x, ((double)next.x1 + next.x2) / 2),
                    cell_of(kept->y, ((double)next.y1 + next.y2) / 2), next.group);
}

INLINE bool has_area(box next) {
    return next.x2 > next.x1 && next.y2 > next.y1;
}

/* The mean of floats' bits is close to their geometric mean, which outliers barely move. */
static axis axis_for(uint64_t side_bits, size_t sides) {
    return (axis){0.5 / float_of_bits((uint32_t)(side_bits / MAX(sides, 1)) | 1), 0};
}

/* Files the boxes kept so far again, on a grid that suits their number and their size. */
static kept_boxes regridded(kept_boxes kept, const input_boxes *boxes, const int64_t *indices,
                            size_t count, size_t most_chains) {
    uint64_t width_bits = 0, height_bits = 0;
    size_t sides = 0;
    for (size_t i = 0; i < count; i++) {
        box next = box_at(boxes, (size_t)indices[i]);
        if (has_area(next)) {
            width_bits += bits_of_float(next.x2 - next.x1);
            height_bits += bits_of_float(next.y2 - next.y1);
            sides++;
        }
    }
    kept.x = axis_for(width_bits, sides);
    kept.y = axis_for(height_bits, sides);
    kept.has_grid = true;
    kept.block_count = 0;
    kept.chain_count = (uint32_t)MIN(count + 1, most_chains);
    memset(kept.chains, 0, kept.chain_count * sizeof *kept.chains);
    for (size_t i = 0; i < count; i++) {
        box next = box_at(boxes, (size_t)indices[i]);
        if (has_area(next))
            insert(&kept, home_of(&kept, next), next);
    }
    return kept;
}

/* With many boxes, both a box and its chain's block lie far from the last ones, and in no cache. */
INLINE void prefetch_ahead(const kept_boxes *kept, const input_boxes *boxes,
                           const candidate *next) {
    size_t index = (size_t)next[2 * AHEAD].position;
    __builtin_prefetch(boxes->values + index * boxes->box_step);
    const block *home = kept->blocks + *home_of(kept, box_at(boxes, (size_t)next[AHEAD].position));
    prefetch(home, 0, sizeof *home);
}

INLINE size_t inline_suppress(kept_boxes kept, const input_boxes *boxes, const candidate *order,
                              size_t count, size_t top_k, int64_t *indices) {
    size_t kept_count = 0, regrid_at = FEW_KEPT;
    for (size_t i = 0; i < count && kept_count < top_k; i++) {
        if (kept_count > MANY_KEPT && i + 2 * AHEAD < count)
            prefetch_ahead(&kept, boxes, order + i);
        box next = box_at(boxes, (size_t)order[i].position);
        if (has_area(next)) {
            uint32_t *home = home_of(&kept, next);
            if (chain_suppresses(&kept, home, next) ||
                (kept.has_grid && neighbours_suppress(&kept, home, next)))
                continue;
            insert(&kept, home, next);
        }
        indices[kept_count++] = order[i].position;
        if (kept_count == regrid_at) {
            if (top_k > 3 * FEW_KEPT)
                kept = regridded(kept, boxes, indices, kept_count, chain_count_for(count));
            regrid_at *= 4;
        }
    }
    return kept_count;
}
VECTORISED(size_t, suppress,
           (kept_boxes kept, const input_boxes *boxes, const candidate *order, size_t count,
            size_t top_k, int64_t *indices),
           (kept, boxes, order, count, top_k, indices))

bbc_result bbc_nms(const float *values, bool planar, const float *scores, const int32_t *groups,
                   size_t count, float threshold, size_t top_k, int32_t *work, int64_t *indices) {
    if (count > BBC_MAX_NMS_BOXES || !(threshold >= 0))
        return fault(BBC_BAD_ARGUMENT, 0);
    size_t finite = bbc_count_finite(values, 4 * count);
    if (finite < 4 * count)
        return fault(BBC_NOT_FINITE, planar ? finite % count : finite / 4);
    candidate *order = (candidate *)work;
    for (size_t i = 0; i < count; i++) {
        float score = scores ? scores[i] : 0;
        if (isnan(score))
            return fault(BBC_NOT_FINITE, i);
        order[i] = (candidate){key_of_score(score), (int32_t)i, 0};
    }
    rank_candidates(order, order + count, count);

    /* An IoU above t needs a common width above t times the wider box's. The margin is for
     * rounding. */
    double t = threshold * 0.999;
    kept_boxes kept = {.chains = (uint32_t *)(order + 2 * count),
                       .chain_count = (uint32_t)MIN(chain_count_for(count), FEW_KEPT),
                       .threshold = threshold,
                       .reach = MAX(1 - t, 0) * MAX(1, 0.5 / MAX(t, 1e-30))};
    memset(kept.chains, 0, kept.chain_count * sizeof *kept.chains);
    kept.blocks = (block *)(kept.chains + chain_count_for(count));
    input_boxes boxes = {values, planar ? 1 : 4, planar ? count : 1, groups};
    return (bbc_result)suppress(kept, &boxes, order, count, top_k, indices);
}
