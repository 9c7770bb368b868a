/* Bilinear sampling of three planes through an affine map. Eight neighbouring output pixels read a
 * patch of sixteen columns and a few rows. One shuffle picks their pairs out of each of those rows,
 * and a row that a pixel does not touch has no weight, so nothing is gathered. Every path gives
 * equal bytes. */
#include "internal.h"

#include <math.h>

#if defined(BBC_X86)
#include <immintrin.h>
#elif defined(BBC_ARM)
#include <arm_neon.h>
#endif

enum { PLANES = 3, GROUP = 8, PATCH = 2 * GROUP, ROWS_AHEAD = 6 };
enum { ONE_BITS = 6, ONE = 1 << ONE_BITS };     /* positions are in 64ths of a pixel */
enum { FINE_BITS = 16, FINE = 1 << FINE_BITS }; /* and advance in 65536ths of those */
/* With these, a fine position stays under 2^62. */
enum { MAX_SIDE = 1 << 24, MAX_GAIN = 1 << 14, MAX_SHIFT = 1 << 30 };

/* How one coordinate of the picture changes along an output row. */
typedef struct {
    int64_t length, fine_step;
    int64_t offsets[GROUP]; /* of each pixel of a group, from its first */
    int64_t lowest;         /* of those */
    int64_t reach;          /* the pixels that a group's patch has */
} axis;

typedef struct {
    const uint8_t *pixels;
    size_t width, plane_size, out_plane_size;
    axis x, y;
    int64_t ahead; /* bytes from a patch to what an output row a little further down will read */
} job;

/* The part of an output row that is still to draw, and where its first pixel samples. */
typedef struct {
    int64_t fine_x, fine_y;
    size_t count;
    uint8_t *out;
} run;

static axis axis_of(double gain, size_t length) {
    axis made = {.length = (int64_t)length, .fine_step = llround(gain * ONE * FINE)};
    for (int i = 0; i < GROUP; i++)
        made.offsets[i] = (i * made.fine_step + FINE / 2) >> FINE_BITS;
    int64_t last = made.offsets[GROUP - 1];
    made.lowest = MIN(last, 0);
    made.reach = (MAX(last, -last) + ONE - 1) / ONE + 2;
    return made;
}

INLINE int64_t within(int64_t value, int64_t high) {
    return MIN(MAX(value, 0), high);
}

INLINE void advance(const job *work, run *rest, size_t pixels) {
    rest->fine_x += (int64_t)pixels * work->x.fine_step;
    rest->fine_y += (int64_t)pixels * work->y.fine_step;
    rest->out += MIN(pixels, rest->count);
    rest->count -= MIN(pixels, rest->count);
}

/* A row's share of a pixel in 32nds of a level, rounded as the vector instructions round it. */
INLINE int share_of_row(const uint8_t *pair, int across, int row_weight) {
    int blended = pair[0] * (ONE - across) + pair[across > 0] * across;
    return (blended * row_weight + ONE) >> (ONE_BITS + 1);
}

static void draw_singly(const job *work, run rest) {
    for (; rest.count; advance(work, &rest, GROUP)) {
        for (size_t i = 0; i < MIN(rest.count, GROUP); i++) {
            int64_t x = (rest.fine_x >> FINE_BITS) + work->x.offsets[i];
            int64_t y = (rest.fine_y >> FINE_BITS) + work->y.offsets[i];
            x = within(x, (work->x.length - 1) * ONE);
            y = within(y, (work->y.length - 1) * ONE);
            int across = (int)(x % ONE);
            int down = (int)(y % ONE);
            size_t at = (size_t)(y / ONE) * work->width + (size_t)(x / ONE);
            for (size_t plane = 0; plane < PLANES; plane++) {
                const uint8_t *above = work->pixels + plane * work->plane_size + at;
                const uint8_t *below = down ? above + work->width : above;
                int sum = share_of_row(above, across, ONE - down);
                sum += share_of_row(below, across, down);
                rest.out[plane * work->out_plane_size + i] = (uint8_t)((sum + 16) >> 5);
            }
        }
    }
}

#if defined(BBC_X86) || defined(BBC_ARM)
/* It lies inside the picture, so that to clamp a position to it is to repeat the picture's edge. */
typedef struct {
    const uint8_t *corner;
    int16_t x, y; /* of the group's first pixel, from that corner */
} patch;

INLINE patch patch_at(const job *work, const run *rest) {
    int64_t x = rest->fine_x >> FINE_BITS;
    int64_t y = rest->fine_y >> FINE_BITS;
    int64_t left = within((x + work->x.lowest) >> ONE_BITS, work->x.length - PATCH);
    int64_t top = within((y + work->y.lowest) >> ONE_BITS, work->y.length - work->y.reach);
    const uint8_t *corner = work->pixels + (size_t)top * work->width + (size_t)left;
    return (patch){corner, (int16_t)(x - left * ONE), (int16_t)(y - top * ONE)};
}

/* A cached picture is seldom in the processor's cache. The address may lie outside it. */
INLINE void prefetch_past(const job *work, patch source) {
    uintptr_t address = (uintptr_t)source.corner + (uintptr_t)work->ahead;
    for (size_t plane = 0; plane < PLANES; plane++)
        __builtin_prefetch((const void *)(address + plane * work->plane_size));
}

/* Not so for a tiny picture, or one that shrinks to under half. */
static bool fits_patches(const job *work) {
    return MAX(work->x.reach, work->y.reach) <= PATCH &&
           MIN(work->x.length, work->y.length) >= PATCH;
}

INLINE void narrow_offsets(const axis *along, int16_t *offsets) {
    for (size_t i = 0; i < GROUP; i++)
        offsets[i] = (int16_t)along->offsets[i];
}

INLINE void store(uint8_t *out, const void *bytes, size_t size, size_t room) {
    if (room >= size)
        memcpy(out, bytes, size); /* of a fixed size, which is one instruction */
    else
        memcpy(out, bytes, room);
}
#endif

#if defined(BBC_X86)
#define HAS_SHUFFLE() HAS_AVX2()

INLINE AVX2 __m256i offsets_of(const axis *along) {
    int16_t offsets[GROUP];
    narrow_offsets(along, offsets);
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)offsets));
}

INLINE AVX2 __m256i positions(int16_t first, int16_t second, __m256i offsets, int64_t reach) {
    __m256i starts = _mm256_set_m128i(_mm_set1_epi16(second), _mm_set1_epi16(first));
    __m256i at = _mm256_max_epi16(_mm256_add_epi16(starts, offsets), _mm256_setzero_si256());
    return _mm256_min_epi16(at, _mm256_set1_epi16((int16_t)((reach - 1) * ONE)));
}

static AVX2 void draw_patches(const job *shared, run rest) {
    const job work = *shared; /* which the stores cannot change, so it stays in registers */
    const __m256i x_offsets = offsets_of(&work.x);
    const __m256i y_offsets = offsets_of(&work.y);
    const __m256i one = _mm256_set1_epi16(ONE);
    for (; rest.count; advance(&work, &rest, 2 * GROUP)) {
        run ahead = rest;
        advance(&work, &ahead, GROUP);
        patch first = patch_at(&work, &rest);
        patch second = patch_at(&work, &ahead);
        prefetch_past(&work, first);
        __m256i x = positions(first.x, second.x, x_offsets, PATCH);
        __m256i y = positions(first.y, second.y, y_offsets, work.y.reach);
        /* Each 16-bit lane becomes two bytes: (column, column + 1) and (ONE - across, across). */
        __m256i picks = _mm256_mullo_epi16(_mm256_srli_epi16(x, ONE_BITS), _mm256_set1_epi16(257));
        picks = _mm256_add_epi16(picks, _mm256_set1_epi16(256));
        __m256i across = _mm256_and_si256(x, _mm256_set1_epi16(ONE - 1));
        __m256i weights = _mm256_add_epi16(_mm256_mullo_epi16(across, _mm256_set1_epi16(255)), one);

        __m256i sums[PLANES] = {0};
        for (size_t row = 0; row < (size_t)work.y.reach; row++) {
            __m256i row_weights = _mm256_slli_epi16(_mm256_subs_epu16(one, _mm256_abs_epi16(y)), 8);
            for (size_t plane = 0; plane < PLANES; plane++) {
                size_t at = plane * work.plane_size + row * work.width;
                __m256i bytes = _mm256_loadu2_m128i((const __m128i *)(second.corner + at),
                                                    (const __m128i *)(first.corner + at));
                __m256i blended = _mm256_maddubs_epi16(_mm256_shuffle_epi8(bytes, picks), weights);
                __m256i share = _mm256_mulhrs_epi16(blended, row_weights);
                sums[plane] = _mm256_add_epi16(sums[plane], share);
            }
            y = _mm256_sub_epi16(y, one);
        }
        for (size_t plane = 0; plane < PLANES; plane++) {
            __m256i levels = _mm256_mulhrs_epi16(sums[plane], _mm256_set1_epi16(32768 / 32));
            __m128i bytes = _mm_packus_epi16(_mm256_castsi256_si128(levels),
                                             _mm256_extracti128_si256(levels, 1));
            store(rest.out + plane * work.out_plane_size, &bytes, sizeof bytes, rest.count);
        }
    }
}
#elif defined(BBC_ARM)
#define HAS_SHUFFLE() true

INLINE int16x8_t offsets_of(const axis *along) {
    int16_t offsets[GROUP];
    narrow_offsets(along, offsets);
    return vld1q_s16(offsets);
}

INLINE uint16x8_t positions(int16_t first, int16x8_t offsets, int64_t reach) {
    int16x8_t at = vmaxq_s16(vaddq_s16(vdupq_n_s16(first), offsets), vdupq_n_s16(0));
    return vminq_u16(vreinterpretq_u16_s16(at), vdupq_n_u16((uint16_t)((reach - 1) * ONE)));
}

static void draw_patches(const job *shared, run rest) {
    const job work = *shared; /* which the stores cannot change, so it stays in registers */
    const int16x8_t x_offsets = offsets_of(&work.x);
    const int16x8_t y_offsets = offsets_of(&work.y);
    const uint16x8_t one = vdupq_n_u16(ONE);
    for (; rest.count; advance(&work, &rest, GROUP)) {
        patch source = patch_at(&work, &rest);
        prefetch_past(&work, source);
        uint16x8_t x = positions(source.x, x_offsets, PATCH);
        uint16x8_t y = positions(source.y, y_offsets, work.y.reach);
        uint8x8_t lefts = vshrn_n_u16(x, ONE_BITS);
        uint8x8_t rights = vadd_u8(lefts, vdup_n_u8(1));
        uint8x8_t right_weights = vand_u8(vmovn_u16(x), vdup_n_u8(ONE - 1));
        uint8x8_t left_weights = vsub_u8(vdup_n_u8(ONE), right_weights);

        int16x8_t sums[PLANES] = {0};
        for (size_t row = 0; row < (size_t)work.y.reach; row++) {
            uint16x8_t distance = vabdq_u16(y, vdupq_n_u16((uint16_t)(row * ONE)));
            int16x8_t row_weights =
                vreinterpretq_s16_u16(vshlq_n_u16(vqsubq_u16(one, distance), 8));
            for (size_t plane = 0; plane < PLANES; plane++) {
                size_t at = plane * work.plane_size + row * work.width;
                uint8x16_t bytes = vld1q_u8(source.corner + at);
                uint16x8_t blended = vmull_u8(vqtbl1_u8(bytes, lefts), left_weights);
                blended = vmlal_u8(blended, vqtbl1_u8(bytes, rights), right_weights);
                int16x8_t share = vqrdmulhq_s16(vreinterpretq_s16_u16(blended), row_weights);
                sums[plane] = vaddq_s16(sums[plane], share);
            }
        }
        for (size_t plane = 0; plane < PLANES; plane++) {
            uint8x8_t bytes = vqrshrun_n_s16(sums[plane], 5);
            store(rest.out + plane * work.out_plane_size, &bytes, sizeof bytes, rest.count);
        }
    }
}
#endif

static void draw(const job *work, run pixels) {
#ifdef HAS_SHUFFLE
    if (fits_patches(work) && HAS_SHUFFLE()) {
        draw_patches(work, pixels);
        return;
    }
#endif
    draw_singly(work, pixels);
}

typedef struct {
    double first, end;
} columns;

/* Keeps the columns i for which start + gain * i is from `low` to `high`. Two windows that share an
 * edge work out the same column for it, and so leave no gap. */
static columns narrowed(columns kept, double start, double gain, double low, double high) {
    if (gain == 0)
        return start >= low && start < high ? kept : (columns){0, 0};
    double first = ceil(((gain > 0 ? low : high) - start) / gain);
    double end = ceil(((gain > 0 ? high : low) - start) / gain);
    return (columns){MAX(kept.first, first), MIN(kept.end, end)};
}

/* From a coordinate in the picture, whose first pixel has its centre at a half. */
INLINE int64_t fine_position(double at) {
    return llround(((at - 0.5) * ONE + 0.5) * FINE);
}

static bool is_in_range(const double *map) {
    return fabs(map[0]) <= MAX_GAIN && fabs(map[1]) <= MAX_GAIN && fabs(map[2]) <= MAX_SHIFT;
}

bbc_result bbc_warp_picture(const uint8_t *picture, size_t width, size_t height, uint8_t *out,
                            size_t out_width, size_t out_height, const bbc_warp *warp) {
    bool sizes_fit = MAX(MAX(width, height), MAX(out_width, out_height)) <= MAX_SIDE;
    if (!sizes_fit || !is_in_range(warp->x) || !is_in_range(warp->y))
        return fault(BBC_BAD_ARGUMENT, 0);
    double left = MAX(warp->left, 0);
    double top = MAX(warp->top, 0);
    double right = MIN(warp->left + (double)width, warp->canvas_width);
    double bottom = MIN(warp->top + (double)height, warp->canvas_height);
    if (left >= right || top >= bottom)
        return 0;
    job work = {picture,
                width,
                width * height,
                out_width * out_height,
                axis_of(warp->x[0], width),
                axis_of(warp->y[0], height),
                0};
    int64_t rows_ahead = llround(warp->y[1] * ROWS_AHEAD) + work.y.reach / 2;
    work.ahead = rows_ahead * (int64_t)width + llround(warp->x[1] * ROWS_AHEAD);
    for (size_t row = 0; row < out_height; row++) {
        double x = warp->x[0] * 0.5 + warp->x[1] * ((double)row + 0.5) + warp->x[2];
        double y = warp->y[0] * 0.5 + warp->y[1] * ((double)row + 0.5) + warp->y[2];
        columns kept = {0, (double)out_width};
        kept = narrowed(kept, x, warp->x[0], left, right);
        kept = narrowed(kept, y, warp->y[0], top, bottom);
        if (kept.first >= kept.end)
            continue;
        run pixels = {fine_position(x + warp->x[0] * kept.first - warp->left),
                      fine_position(y + warp->y[0] * kept.first - warp->top),
                      (size_t)(kept.end - kept.first), out + row * out_width + (size_t)kept.first};
        draw(&work, pixels);
    }
    return 0;
}
