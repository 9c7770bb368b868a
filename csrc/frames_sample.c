/* Bilinear sampling of a frame's plane, whatever its steps. Columns are blended first, straight
 * from the frame, so only the bytes that count are read. Every path gives equal lines.
 *
 * Weights and sums are rounded as cv2.resize rounds them. Models are trained, calibrated and scored
 * on its bytes, and a difference of one grey level can move a quantized model's boxes. */
#include "frames.h"
#include "sampling.h"

enum { PAIRS = LANE / 2, HALVES = BLOCK / PAIRS, ROWS_AHEAD = 2 };
/* A whole weight. For byte products it is split into a coarse part of 7 bits and a fine one. */
enum { ONE = 2048, FINE_BITS = 4, FINE_MASK = (1 << FINE_BITS) - 1 };

INLINE uint16_t weight_of(neighbours pair) {
    float position = (float)pair.before + pair.weight;
    float weight = (position - (float)pair.before) * ONE;
    return (uint16_t)(weight + 0x1p23f - 0x1p23f); /* which rounds it, to even on a tie */
}

/* The offset of an item from the lowest of `count`. */
INLINE size_t offset_of(size_t index, size_t count, int64_t step) {
    return step < 0 ? (count - 1 - index) * (size_t)-step : index * (size_t)step;
}

INLINE size_t in_whole_blocks(size_t count) {
    return (count + BLOCK - 1) / BLOCK * BLOCK;
}

static void plan_columns(const bbc_frame_plane *plane, size_t first, size_t count,
                         column_plan *plan) {
    plan->count = count;
    plan->channels = plane->channels;
    plan->windows = 0;
    plan->only_picks = true;
    for (size_t c = 0; c < plane->channels; c++)
        plan->channel_offsets[c] = (uint32_t)offset_of(c, plane->channels, plane->channel_step);
    for (size_t i = 0; i < in_whole_blocks(count); i++) {
        neighbours pair = neighbours_of(&plane->x, first + MIN(i, count - 1), plane->width);
        uint16_t weight = weight_of(pair);
        /* Seven bits cannot hold a whole weight, so a lone pixel is taken as two halves of itself.
         */
        size_t before = weight == ONE ? pair.after : pair.before;
        size_t after = weight == 0 ? pair.before : pair.after;
        plan->before[i] = (uint32_t)offset_of(before, plane->width, plane->pixel_step);
        plan->after[i] = (uint32_t)offset_of(after, plane->width, plane->pixel_step);
        plan->weight[i] = weight % ONE ? weight : ONE / 2;
        plan->only_picks &= before == after;
    }
}

static void blend_columns(const uint8_t *row, const column_plan *plan, line *out) {
    for (size_t c = 0; c < plan->channels; c++) {
        const uint8_t *bytes = row + plan->channel_offsets[c];
        for (size_t i = 0, count = in_whole_blocks(plan->count); i < count; i++) {
            int before = bytes[plan->before[i]], after = bytes[plan->after[i]];
            out[c].at[i] =
                (uint16_t)((before * ONE + (after - before) * plan->weight[i]) >> FINE_BITS);
        }
    }
}

#if defined(BBC_X86) || defined(BBC_ARM)

/* At a simple ratio, as from 960, 1280, 1920 or 3840 to 640, every lane is like the first. Its
 * tables then stay in registers, and its weights have no fine part. */
enum blending { ANY, COARSE, PICKED };

/* A lane holds each channel of this many pixels, one channel after another. */
INLINE size_t pixels_in_lane(size_t channels) {
    return channels == 1 ? PAIRS : channels == 2 ? PAIRS / 2 : PAIRS / 4;
}

/* Columns run one way, so the lowest and highest offsets of a run are at its ends. */
INLINE uint32_t lowest_of(const column_plan *plan, size_t first, size_t last) {
    return MIN(plan->before[first], plan->after[last]);
}

INLINE uint32_t highest_of(const column_plan *plan, size_t first, size_t last) {
    return MAX(plan->before[first], plan->after[last]);
}

INLINE bool runs_fit_a_window(const column_plan *plan, size_t run, size_t pixel_size) {
    for (size_t i = 0; i < plan->count; i += run)
        if (highest_of(plan, i, i + run - 1) - lowest_of(plan, i, i + run - 1) + pixel_size > LANE)
            return false;
    return true;
}

/* The tables are in the order of use: by block, lane of a half block, window and half. */
INLINE void plan_windows(column_plan *plan, size_t row_size, size_t channels, size_t windows) {
    size_t pixels = pixels_in_lane(channels), lanes = PAIRS / pixels, run = pixels / windows;
    size_t count = in_whole_blocks(plan->count);
    uint32_t channel_offsets[MAX_CHANNELS];
    memcpy(channel_offsets, plan->channel_offsets, channels * sizeof *channel_offsets);
    plan->windows = windows;
    memset(plan->picks, 0x80, count / run * LANE); /* which picks a zero */
    memset(plan->coarse, 0, count / pixels * LANE);
    memset(plan->fine, 0, count / pixels * LANE);
    for (size_t first = 0; first < count; first += run) {
        size_t lane = first / BLOCK * lanes + first % PAIRS / pixels, half = first / PAIRS % HALVES;
        size_t window = (lane * windows + first % pixels / run) * HALVES + half;
        uint32_t start = (uint32_t)MIN(lowest_of(plan, first, first + run - 1), row_size - LANE);
        plan->starts[window] = start;
        for (size_t i = first; i < first + run; i++) {
            uint32_t picks = (plan->before[i] - start) | (plan->after[i] - start) << 8;
            int right = plan->weight[i], left = ONE - right;
            int coarse = left >> FINE_BITS | right >> FINE_BITS << 8;
            int fine = (left & FINE_MASK) | (right & FINE_MASK) << 8;
            for (size_t c = 0; c < channels; c++) {
                size_t pair = c * pixels + i % pixels;
                plan->picks[window][pair] = (uint16_t)(picks + channel_offsets[c] * 0x0101);
                plan->coarse[lane * HALVES + half][pair] = (uint16_t)coarse;
                plan->fine[lane * HALVES + half][pair] = (uint16_t)fine;
            }
        }
    }
}

static size_t count_even_blocks(const column_plan *plan) {
    static const uint16_t no_fine_part[PAIRS];
    size_t lanes_in_block = BLOCK / pixels_in_lane(plan->channels), windows = plan->windows;
    size_t blocks = in_whole_blocks(plan->count) / BLOCK;
    for (size_t lane = 0; lane < blocks * lanes_in_block; lane++) {
        bool is_alike = !memcmp(plan->coarse[lane], plan->coarse[0], LANE) &&
                        !memcmp(plan->fine[lane], no_fine_part, LANE);
        size_t first_window = lane / HALVES * windows * HALVES + lane % HALVES;
        for (size_t i = 0; i < windows * HALVES; i += HALVES)
            is_alike &= !memcmp(plan->picks[first_window + i], plan->picks[i], LANE);
        if (!is_alike)
            return lane / lanes_in_block;
    }
    return blocks;
}

/* Runs `call` with each pair of constants that can occur, so that the compiler unrolls for them. */
#define FOR_LAYOUT(channels, windows, call, ...)                                                   \
    switch ((channels) * 10 + (windows)) {                                                         \
    case 11:                                                                                       \
        call(__VA_ARGS__, 1, 1);                                                                   \
        break;                                                                                     \
    case 12:                                                                                       \
        call(__VA_ARGS__, 1, 2);                                                                   \
        break;                                                                                     \
    case 14:                                                                                       \
        call(__VA_ARGS__, 1, 4);                                                                   \
        break;                                                                                     \
    case 18:                                                                                       \
        call(__VA_ARGS__, 1, 8);                                                                   \
        break;                                                                                     \
    case 21:                                                                                       \
        call(__VA_ARGS__, 2, 1);                                                                   \
        break;                                                                                     \
    case 22:                                                                                       \
        call(__VA_ARGS__, 2, 2);                                                                   \
        break;                                                                                     \
    case 24:                                                                                       \
        call(__VA_ARGS__, 2, 4);                                                                   \
        break;                                                                                     \
    case 31:                                                                                       \
        call(__VA_ARGS__, 3, 1);                                                                   \
        break;                                                                                     \
    case 32:                                                                                       \
        call(__VA_ARGS__, 3, 2);                                                                   \
        break;                                                                                     \
    }

/* Takes the fewest windows that will do: more are needed as the picture shrinks more. */
static void plan_shuffles(const bbc_frame_plane *plane, column_plan *plan) {
    size_t pixel_size =
        MAX(plan->channel_offsets[0], plan->channel_offsets[plan->channels - 1]) + 1;
    size_t last_pixel = plane->pixel_step < 0 ? 0 : plane->width - 1;
    size_t row_size = offset_of(last_pixel, plane->width, plane->pixel_step) + pixel_size;
    size_t pixels = pixels_in_lane(plan->channels);
    if (row_size < LANE || !(plane->x.gain >= 0))
        return;
    for (size_t windows = 1; windows <= pixels; windows *= 2)
        if (runs_fit_a_window(plan, pixels / windows, pixel_size)) {
            FOR_LAYOUT(plan->channels, windows, plan_windows, plan, row_size)
            plan->even_blocks = count_even_blocks(plan);
            return;
        }
}
#endif

#if defined(BBC_X86)
#define HAS_SHUFFLE() HAS_AVX2()

INLINE AVX2 __m256i blend_lanes(const uint8_t *row, const column_plan *plan, size_t lane,
                                size_t windows, enum blending blending) {
    size_t model = blending == ANY ? lane : 0;
    __m256i pairs = _mm256_setzero_si256();
    for (size_t i = 0; i < windows; i++) {
        size_t window = (lane * windows + i) * HALVES;
        __m256i bytes = _mm256_loadu2_m128i((const __m128i *)(row + plan->starts[window + 1]),
                                            (const __m128i *)(row + plan->starts[window]));
        __m256i picks =
            _mm256_load_si256((const __m256i *)plan->picks[(model * windows + i) * HALVES]);
        pairs = _mm256_or_si256(pairs, _mm256_shuffle_epi8(bytes, picks));
    }
    if (blending == PICKED)
        return _mm256_maddubs_epi16(pairs, _mm256_set1_epi8(LEVEL / 2));
    __m256i coarse = _mm256_load_si256((const __m256i *)plan->coarse[model * HALVES]);
    if (blending == COARSE)
        return _mm256_maddubs_epi16(pairs, coarse);
    __m256i fine = _mm256_load_si256((const __m256i *)plan->fine[model * HALVES]);
    return _mm256_add_epi16(_mm256_maddubs_epi16(pairs, coarse),
                            _mm256_srli_epi16(_mm256_maddubs_epi16(pairs, fine), FINE_BITS));
}

INLINE AVX2 void put(line *out, size_t block, __m256i levels) {
    _mm256_store_si256((__m256i *)(out->at + block * BLOCK), levels);
}

INLINE AVX2 void shuffle_block(const uint8_t *row, const column_plan *plan, size_t block, line *out,
                               size_t channels, size_t windows, enum blending blending) {
    size_t lane = block * (PAIRS / pixels_in_lane(channels));
    __m256i a = blend_lanes(row, plan, lane, windows, blending);
    if (channels == 1) {
        put(out, block, a);
        return;
    }
    __m256i b = blend_lanes(row, plan, lane + 1, windows, blending);
    if (channels == 2) {
        put(out, block, _mm256_unpacklo_epi64(a, b));
        put(out + 1, block, _mm256_unpackhi_epi64(a, b));
        return;
    }
    __m256i c = blend_lanes(row, plan, lane + 2, windows, blending);
    __m256i d = blend_lanes(row, plan, lane + 3, windows, blending);
    __m256i left = _mm256_unpacklo_epi32(a, b), right = _mm256_unpacklo_epi32(c, d);
    put(out, block, _mm256_unpacklo_epi64(left, right));
    put(out + 1, block, _mm256_unpackhi_epi64(left, right));
    put(out + 2, block,
        _mm256_unpacklo_epi64(_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d)));
}
#define SHUFFLING AVX2

#elif defined(BBC_ARM)
#define HAS_SHUFFLE() true

INLINE uint16x8_t weighted(uint8x16_t pairs, const uint16_t *table) {
    uint8x16_t weights = vreinterpretq_u8_u16(vld1q_u16(table));
    return vpaddq_u16(vmull_u8(vget_low_u8(pairs), vget_low_u8(weights)),
                      vmull_high_u8(pairs, weights));
}

INLINE uint16x8_t blend_lane(const uint8_t *row, const column_plan *plan, size_t lane, size_t half,
                             size_t windows, enum blending blending) {
    size_t model = blending == ANY ? lane * HALVES + half : 0;
    uint8x16_t pairs = vdupq_n_u8(0);
    for (size_t i = 0; i < windows; i++) {
        size_t window = (lane * windows + i) * HALVES + half;
        uint8x16_t picks =
            vreinterpretq_u8_u16(vld1q_u16(plan->picks[blending == ANY ? window : i * HALVES]));
        pairs = vorrq_u8(pairs, vqtbl1q_u8(vld1q_u8(row + plan->starts[window]), picks));
    }
    if (blending == PICKED)
        return vshlq_n_u16(vpaddlq_u8(pairs), 6); /* twice the pixel, times LEVEL / 2 */
    uint16x8_t coarse = weighted(pairs, plan->coarse[model]);
    if (blending == COARSE)
        return coarse;
    return vsraq_n_u16(coarse, weighted(pairs, plan->fine[model]), FINE_BITS);
}

/* Stores the low halves of two vectors side by side, or else their high halves. */
INLINE void put_halves(uint16_t *out, uint32x4_t left, uint32x4_t right, bool high) {
    uint64x2_t a = vreinterpretq_u64_u32(left), b = vreinterpretq_u64_u32(right);
    vst1q_u16(out, vreinterpretq_u16_u64(high ? vzip2q_u64(a, b) : vzip1q_u64(a, b)));
}

INLINE void shuffle_block(const uint8_t *row, const column_plan *plan, size_t block, line *out,
                          size_t channels, size_t windows, enum blending blending) {
    size_t lanes = PAIRS / pixels_in_lane(channels);
    for (size_t half = 0; half < HALVES; half++) {
        size_t at = block * BLOCK + half * PAIRS;
        uint32x4_t sums[4];
        for (size_t i = 0; i < lanes; i++)
            sums[i] = vreinterpretq_u32_u16(
                blend_lane(row, plan, block * lanes + i, half, windows, blending));
        if (channels == 1) {
            vst1q_u16(out[0].at + at, vreinterpretq_u16_u32(sums[0]));
            continue;
        }
        uint32x4_t left = channels == 2 ? sums[0] : vzip1q_u32(sums[0], sums[1]);
        uint32x4_t right = channels == 2 ? sums[1] : vzip1q_u32(sums[2], sums[3]);
        put_halves(out[0].at + at, left, right, false);
        put_halves(out[1].at + at, left, right, true);
        if (channels == 3)
            put_halves(out[2].at + at, vzip2q_u32(sums[0], sums[1]), vzip2q_u32(sums[2], sums[3]),
                       false);
    }
}
#define SHUFFLING
#endif

#ifdef HAS_SHUFFLE
/* A new frame is seldom in the cache, and the processor cannot foresee which rows are skipped. */
INLINE SHUFFLING void shuffle_blocks(const uint8_t *row, const uint8_t *ahead,
                                     const column_plan *restrict plan, size_t first, size_t last,
                                     line *restrict out, size_t channels, size_t windows,
                                     enum blending blending) {
    size_t windows_in_block = BLOCK / pixels_in_lane(channels) * windows;
    for (size_t block = first; block < last; block++) {
        /* Four windows in a row seldom pass a cache line. */
        for (size_t i = 0; i < BLOCK; i += 4 * BLOCK / windows_in_block)
            __builtin_prefetch(ahead + plan->before[block * BLOCK + i]);
        shuffle_block(row, plan, block, out, channels, windows, blending);
    }
}

INLINE SHUFFLING void shuffle_all_blocks(const uint8_t *row, const uint8_t *ahead,
                                         const column_plan *plan, line *out, size_t channels,
                                         size_t windows) {
    size_t even = plan->even_blocks, count = in_whole_blocks(plan->count) / BLOCK;
    if (plan->only_picks)
        shuffle_blocks(row, ahead, plan, 0, even, out, channels, windows, PICKED);
    else
        shuffle_blocks(row, ahead, plan, 0, even, out, channels, windows, COARSE);
    shuffle_blocks(row, ahead, plan, even, count, out, channels, windows, ANY);
}

static SHUFFLING void shuffle_row(const uint8_t *row, const uint8_t *ahead, const column_plan *plan,
                                  line *out){
    FOR_LAYOUT(plan -> channels, plan->windows, shuffle_all_blocks, row, ahead, plan, out)}
#endif

INLINE uint16_t share_of(uint16_t level, uint16_t weight) {
    return (uint16_t)((uint32_t)level * weight >> 16);
}

/* Gives whole grey levels, from shares that are in quarters of one. */
INLINE void inline_blend_lines(const uint16_t *restrict above, const uint16_t *restrict below,
                               uint16_t weight_above, uint16_t weight_below, size_t count,
                               uint16_t *restrict out) {
    for (size_t i = 0; i < in_whole_blocks(count); i++) {
        uint16_t quarters =
            (uint16_t)(share_of(above[i], weight_above) + share_of(below[i], weight_below) + 2);
        out[i] = (uint16_t)(quarters / 4 * LEVEL);
    }
}
VECTORISED(void, blend_lines,
           (const uint16_t *above, const uint16_t *below, uint16_t weight_above,
            uint16_t weight_below, size_t count, uint16_t *out),
           (above, below, weight_above, weight_below, count, out))

void bbc_start_strip(sampler *self, const uint8_t *data, const bbc_frame_plane *plane, size_t first,
                     size_t count) {
    self->data = data;
    self->plane = plane;
    self->held[0] = self->held[1] = SIZE_MAX;
    plan_columns(plane, first, count, &self->columns);
#ifdef HAS_SHUFFLE
    if (HAS_SHUFFLE())
        plan_shuffles(plane, &self->columns);
#endif
}

INLINE const uint8_t *start_of_row(const sampler *self, size_t row) {
    return self->data + offset_of(row, self->plane->height, self->plane->row_step);
}

/* Neighbouring rows get different slots, and a picture that grows uses each several times. */
static const line *lines_of(sampler *self, size_t row, size_t row_ahead) {
    line *out = self->sampled[row % 2];
    if (self->held[row % 2] == row)
        return out;
    self->held[row % 2] = row;
#ifdef HAS_SHUFFLE
    if (self->columns.windows) {
        shuffle_row(start_of_row(self, row), start_of_row(self, row_ahead), &self->columns, out);
        return out;
    }
#endif
    (void)row_ahead;
    blend_columns(start_of_row(self, row), &self->columns, out);
    return out;
}

const line *bbc_sample_row(sampler *self, size_t row, line *spare) {
    const bbc_frame_plane *plane = self->plane;
    neighbours rows = neighbours_of(&plane->y, row, plane->height);
    neighbours ahead = neighbours_of(&plane->y, row + ROWS_AHEAD, plane->height);
    uint16_t weight = weight_of(rows);
    const line *above = lines_of(self, rows.before, ahead.before);
    if (!weight && self->columns.only_picks)
        return above;
    const line *below = weight ? lines_of(self, rows.after, ahead.after) : above;
    for (size_t c = 0; c < plane->channels; c++)
        blend_lines(above[c].at, below[c].at, (uint16_t)(ONE - weight), weight, self->columns.count,
                    spare[c].at);
    return spare;
}
