/* Bilinear scaling of planes of bytes. Two rows are blended, and then each group of eight output
 * pixels picks its neighbours out of sixteen bytes with one shuffle. Every path gives equal bytes.
 */
#include "sampling.h"

#if defined(BBC_X86)
#include <immintrin.h>
#elif defined(BBC_ARM)
#include <arm_neon.h>
#endif

enum { PLANES = 3, STRIP = 1024, GROUP = 8, WINDOW = 2 * GROUP, SPAN = 2 * STRIP, ONE = 64 };
enum { LINE = 64, ROWS_AHEAD = 3 };

/* Output columns whose inputs lie within SPAN bytes from `first_input`. */
typedef struct {
    size_t count, first_input, input_count;
    bool fits_windows; /* false where the picture shrinks to under half */
    uint16_t inputs[STRIP + 4 * GROUP][2];
    uint8_t weights[STRIP + 4 * GROUP][2], picks[STRIP + 4 * GROUP][2];
} strip;

INLINE uint8_t weight_of(neighbours pair) {
    return (uint8_t)(pair.weight * ONE + 0.5f);
}

static void plan_strip(const bbc_sampling *x, size_t first, size_t width, strip *plan) {
    memset(plan, 0, sizeof *plan);
    plan->first_input = neighbours_of(x, first, width).before;
    plan->fits_windows = true;
    for (size_t i = 0; i < MIN(x->last - first, STRIP); i++) {
        neighbours pair = neighbours_of(x, first + i, width);
        size_t before = pair.before - plan->first_input, after = pair.after - plan->first_input;
        if (before >= SPAN || after >= SPAN)
            return;
        plan->inputs[i][0] = (uint16_t)before;
        plan->inputs[i][1] = (uint16_t)after;
        plan->weights[i][1] = weight_of(pair);
        plan->weights[i][0] = ONE - weight_of(pair);
        size_t window = plan->inputs[i - i % GROUP][0];
        plan->picks[i][0] = (uint8_t)(before - window);
        plan->picks[i][1] = (uint8_t)(after - window);
        plan->fits_windows &= before >= window && after - window < WINDOW;
        plan->count = i + 1;
        plan->input_count = MAX(plan->input_count, after + 1);
    }
}

INLINE uint8_t blend(uint8_t a, uint8_t b, uint8_t weight_of_b) {
    return (uint8_t)(a + ((int16_t)((b - a) * weight_of_b + ONE / 2) >> 6));
}

INLINE void blend_run(const uint8_t *restrict above, const uint8_t *restrict below, uint8_t weight,
                      size_t count, uint8_t *restrict out) {
    KEEP_LOOP
    for (size_t i = 0; i < count; i++)
        out[i] = blend(above[i], below[i], weight);
}

INLINE void inline_blend_rows(const uint8_t *above, const uint8_t *below, uint8_t weight,
                              size_t count, uint8_t *out) {
    size_t tail = count < LINE ? count : LINE, whole = (count - tail + LINE - 1) / LINE * LINE;
    blend_run(above, below, weight, whole, out);
    /* A whole last run overlaps the one before, which is cheaper than single bytes. */
    blend_run(above + count - tail, below + count - tail, weight, tail, out + count - tail);
}
VECTORISED(void, blend_rows,
           (const uint8_t *above, const uint8_t *below, uint8_t weight, size_t count, uint8_t *out),
           (above, below, weight, count, out))

/* These may write up to 4 * GROUP - 1 bytes past the count. */
#if defined(BBC_X86)
#define HAS_SHUFFLE() HAS_AVX2()

INLINE AVX2 __m256i two_groups(const uint8_t *row, const strip *plan, size_t i) {
    __m256i windows = _mm256_loadu2_m128i((const __m128i *)(row + plan->inputs[i + GROUP][0]),
                                          (const __m128i *)(row + plan->inputs[i][0]));
    __m256i pairs =
        _mm256_shuffle_epi8(windows, _mm256_loadu_si256((const __m256i *)plan->picks[i]));
    __m256i sums =
        _mm256_maddubs_epi16(pairs, _mm256_loadu_si256((const __m256i *)plan->weights[i]));
    return _mm256_mulhrs_epi16(sums, _mm256_set1_epi16(32768 / ONE));
}

static AVX2 void shuffle_columns(const uint8_t *row, const strip *plan, uint8_t *out) {
    for (size_t i = 0, count = plan->count; i < count; i += 4 * GROUP) {
        __m256i bytes =
            _mm256_packus_epi16(two_groups(row, plan, i), two_groups(row, plan, i + 2 * GROUP));
        _mm256_storeu_si256((__m256i *)(out + i), _mm256_permute4x64_epi64(bytes, 0xd8));
    }
}
#elif defined(BBC_ARM)
#define HAS_SHUFFLE() true

static void shuffle_columns(const uint8_t *row, const strip *plan, uint8_t *out) {
    for (size_t i = 0, count = plan->count; i < count; i += GROUP) {
        uint8x16_t pairs = vqtbl1q_u8(vld1q_u8(row + plan->inputs[i][0]),
                                      vld1q_u8((const uint8_t *)(plan->picks + i)));
        uint8x16_t weights = vld1q_u8((const uint8_t *)(plan->weights + i));
        uint16x8_t sums = vpaddq_u16(vmull_u8(vget_low_u8(pairs), vget_low_u8(weights)),
                                     vmull_high_u8(pairs, weights));
        vst1_u8(out + i, vrshrn_n_u16(sums, 6));
    }
}
#endif

static void blend_columns(const uint8_t *row, const strip *plan, uint8_t *out) {
#ifdef HAS_SHUFFLE
    if (plan->fits_windows && HAS_SHUFFLE()) {
        uint8_t padded[STRIP + 4 * GROUP];
        shuffle_columns(row, plan, padded);
        memcpy(out, padded, plan->count);
        return;
    }
#endif
    for (size_t i = 0, count = plan->count; i < count; i++)
        out[i] = blend(row[plan->inputs[i][0]], row[plan->inputs[i][1]], plan->weights[i][1]);
}

bbc_result bbc_scale_picture(const uint8_t *picture, size_t width, size_t height, uint8_t *out,
                             size_t out_width, size_t out_height, const bbc_sampling *x,
                             const bbc_sampling *y) {
    if (!sampling_fits(width, height, out_width, out_height, x, y))
        return fault(BBC_BAD_ARGUMENT, 0);
    strip plan;
    uint8_t blended[PLANES][SPAN + WINDOW] = {{0}};
    for (size_t first = x->first; first < x->last; first += plan.count) {
        plan_strip(x, first, width, &plan);
        for (size_t row = y->first; row < y->last; row++) {
            neighbours rows = neighbours_of(y, row, height);
            /* All planes first, so that the unaligned loads do not wait for the stores. */
            for (size_t plane = 0; plane < PLANES; plane++) {
                const uint8_t *start = picture + plane * width * height + plan.first_input;
                /* A cached picture is seldom in the processor's cache. */
                for (size_t i = 0; i < plan.input_count; i += LINE)
                    __builtin_prefetch(start + MIN(rows.after + ROWS_AHEAD, height - 1) * width +
                                       i);
                blend_rows(start + rows.before * width, start + rows.after * width, weight_of(rows),
                           plan.input_count, blended[plane]);
            }
            for (size_t plane = 0; plane < PLANES; plane++)
                blend_columns(blended[plane], &plan,
                              out + (plane * out_height + row) * out_width + first);
        }
    }
    return 0;
}
