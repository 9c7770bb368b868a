/* Lines of levels to the numbers that a model takes. Every path gives equal bytes. */
#include "frames.h"

#include <math.h>

INLINE void inline_to_float32(const uint16_t *restrict levels, size_t count, float gain, float bias,
                              float *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = (float)levels[i] * gain + bias;
}
VECTORISED(void, to_float32,
           (const uint16_t *levels, size_t count, float gain, float bias, float *out),
           (levels, count, gain, bias, out))

/* Rounds to the nearest, and to even on a tie, as the processors' own instructions do. */
INLINE uint16_t half_of(float value) {
    const uint32_t smallest_normal = 113u << 23, too_large = 143u << 23; /* 2^-14 and 2^16 */
    uint32_t sign = bits_of_float(value) >> 16 & 0x8000, bits = bits_of_float(fabsf(value));
    /* The last place of 0.5 is that of a subnormal half, so the addition does the rounding. */
    uint32_t subnormal = bits_of_float(fabsf(value) + 0.5f) - bits_of_float(0.5f);
    uint32_t normal = (bits - ((127u - 15u) << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    uint32_t finite = bits < smallest_normal ? subnormal : normal;
    return (uint16_t)(sign | (bits < too_large ? finite : 0x7c00));
}

/* These do whole vectors, and return how many levels that was. */
#if defined(BBC_X86)
#define HAS_HALVES() HAS_AVX2() /* F16C is older, and every processor with AVX2 has it */

static __attribute__((target("avx2,f16c")))
size_t convert_halves(const uint16_t *levels, size_t count, float gain, float bias, uint16_t *out) {
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        __m256i wide = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(levels + i)));
        __m256 scaled = _mm256_mul_ps(_mm256_cvtepi32_ps(wide), _mm256_set1_ps(gain));
        __m256 values = _mm256_add_ps(scaled, _mm256_set1_ps(bias));
        _mm_storeu_si128((__m128i *)(out + i), _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
    }
    return i;
}
#elif defined(BBC_ARM)
#define HAS_HALVES() true

static __attribute__((noinline)) size_t convert_halves(const uint16_t *levels, size_t count,
                                                       float gain, float bias, uint16_t *out) {
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        float32x4_t scaled = vmulq_n_f32(vcvtq_f32_u32(vmovl_u16(vld1_u16(levels + i))), gain);
        float32x4_t values = vaddq_f32(scaled, vdupq_n_f32(bias));
        vst1_u16(out + i, vreinterpret_u16_f16(vcvt_f16_f32(values)));
    }
    return i;
}
#endif

static void to_float16(const uint16_t *restrict levels, size_t count, float gain, float bias,
                       uint16_t *restrict out) {
    size_t done = 0;
#ifdef HAS_HALVES
    if (HAS_HALVES())
        done = convert_halves(levels, count, gain, bias, out);
#endif
    for (size_t i = done; i < count; i++)
        out[i] = half_of((float)levels[i] * gain + bias);
}

/* The last place of 1.5 * 2^23 is 1, so adding it leaves the rounded number in the low bits. */
INLINE uint32_t rounded_within(float value, float lowest, float highest) {
    float raised = value > lowest ? value : lowest;
    return bits_of_float((raised < highest ? raised : highest) + 0x1.8p23f);
}

INLINE void inline_to_8_bits(const uint16_t *restrict levels, size_t count, float gain, float bias,
                             float lowest, uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = (uint8_t)rounded_within((float)levels[i] * gain + bias, lowest, lowest + 255);
}
VECTORISED(void, to_8_bits,
           (const uint16_t *levels, size_t count, float gain, float bias, float lowest,
            uint8_t *out),
           (levels, count, gain, bias, lowest, out))

INLINE void inline_to_16_bits(const uint16_t *restrict levels, size_t count, float gain, float bias,
                              float lowest, uint16_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = (uint16_t)rounded_within((float)levels[i] * gain + bias, lowest, lowest + 65535);
}
VECTORISED(void, to_16_bits,
           (const uint16_t *levels, size_t count, float gain, float bias, float lowest,
            uint16_t *out),
           (levels, count, gain, bias, lowest, out))

/* The sum wraps around for int8, whose lowest value has the bits of 128. */
INLINE void inline_to_plain_bytes(const uint16_t *restrict levels, size_t count, uint8_t lowest,
                                  uint8_t *restrict out) {
    uint16_t addend = (uint16_t)(lowest * LEVEL + LEVEL / 2);
    for (size_t i = 0; i < count; i++)
        out[i] = (uint8_t)((uint16_t)(levels[i] + addend) / LEVEL);
}
VECTORISED(void, to_plain_bytes,
           (const uint16_t *levels, size_t count, uint8_t lowest, uint8_t *out),
           (levels, count, lowest, out))

INLINE int lowest_of(enum bbc_input_type type) {
    return type == BBC_INPUT_INT8 ? INT8_MIN : type == BBC_INPUT_INT16 ? INT16_MIN : 0;
}

/* Most quantized models take a level as it is, though their scale of 1/255 has been rounded. */
INLINE bool takes_plain_bytes(const bbc_input_channel *channel, enum bbc_input_type type) {
    float error = fabsf(channel->gain - 1) * 255 + fabsf(channel->bias - (float)lowest_of(type));
    return size_of_type(type) == 1 && error < 1.0f / LEVEL;
}

bool bbc_takes_plain_pixels(const bbc_model_input *input) {
    bool is_plain = input->channel_count == MAX_CHANNELS && input->channels_last;
    for (size_t c = 0; is_plain && c < MAX_CHANNELS; c++)
        is_plain = takes_plain_bytes(&input->channels[c], input->type);
    return is_plain;
}

void bbc_store_levels(const uint16_t *levels, size_t count, const bbc_input_channel *channel,
                      enum bbc_input_type type, void *out) {
    float gain = channel->gain / LEVEL, bias = channel->bias;
    int lowest = lowest_of(type);
    if (type == BBC_INPUT_FLOAT32)
        to_float32(levels, count, gain, bias, out);
    else if (type == BBC_INPUT_FLOAT16)
        to_float16(levels, count, gain, bias, out);
    else if (size_of_type(type) == 2)
        to_16_bits(levels, count, gain, bias, (float)lowest, out);
    else if (takes_plain_bytes(channel, type))
        to_plain_bytes(levels, count, (uint8_t)lowest, out);
    else
        to_8_bits(levels, count, gain, bias, (float)lowest, out);
}

#define INTERLEAVE(type, member)                                                                   \
    for (size_t i = 0; i < count; i++)                                                             \
        for (size_t c = 0; c < MAX_CHANNELS; c++)                                                  \
            ((type *)out)[MAX_CHANNELS * i + c] = lines[c].member[i];

INLINE void inline_interleave(const stored_line *restrict lines, size_t count, size_t item_size,
                              void *restrict out) {
    if (item_size == 1) {
        INTERLEAVE(uint8_t, bytes)
    } else if (item_size == 2) {
        INTERLEAVE(uint16_t, halves)
    } else {
        INTERLEAVE(float, floats)
    }
}
VECTORISED(void, interleave, (const stored_line *lines, size_t count, size_t item_size, void *out),
           (lines, count, item_size, out))

#ifdef BBC_X86
/* The compiler's interleaving of bytes takes twice as long. Returns how many pixels it did. */
static AVX2 size_t pack_plain_pixels(const line *const *lines, size_t count, uint8_t lowest,
                                     uint8_t *out) {
    enum { NONE = -1, HALF = BLOCK / 2 * MAX_CHANNELS };
    /* Eight pixels are 16 bytes and then 8, picked from eight of each channel. */
    static const int8_t PICKS[4][LANE] = {
        {0, 8, NONE, 1, 9, NONE, 2, 10, NONE, 3, 11, NONE, 4, 12, NONE, 5},
        {NONE, NONE, 0, NONE, NONE, 1, NONE, NONE, 2, NONE, NONE, 3, NONE, NONE, 4, NONE},
        {13, NONE, 6, 14, NONE, 7, 15, NONE},
        {NONE, 5, NONE, NONE, 6, NONE, NONE, 7}};
    __m256i picks[4], addend = _mm256_set1_epi8((char)lowest);
    for (size_t i = 0; i < 4; i++)
        picks[i] = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)PICKS[i]));
    const uint16_t *levels[] = {lines[0]->at, lines[1]->at, lines[2]->at};
    size_t i = 0;
    for (; i + BLOCK <= count; i += BLOCK, out += 2 * HALF) {
        __m256i whole[MAX_CHANNELS];
        for (size_t c = 0; c < MAX_CHANNELS; c++)
            whole[c] = _mm256_mulhrs_epi16(_mm256_load_si256((const __m256i *)(levels[c] + i)),
                                           _mm256_set1_epi16(32768 / LEVEL));
        __m256i two = _mm256_add_epi8(_mm256_packus_epi16(whole[0], whole[1]), addend);
        __m256i third = _mm256_add_epi8(_mm256_packus_epi16(whole[2], whole[2]), addend);
        __m256i head = _mm256_or_si256(_mm256_shuffle_epi8(two, picks[0]),
                                       _mm256_shuffle_epi8(third, picks[1]));
        __m256i tail = _mm256_or_si256(_mm256_shuffle_epi8(two, picks[2]),
                                       _mm256_shuffle_epi8(third, picks[3]));
        _mm256_storeu2_m128i((__m128i *)(out + HALF), (__m128i *)out, head);
        _mm_storel_epi64((__m128i *)(out + LANE), _mm256_castsi256_si128(tail));
        _mm_storel_epi64((__m128i *)(out + HALF + LANE), _mm256_extracti128_si256(tail, 1));
    }
    return i;
}
#endif

void bbc_store_pixels(const line *const *lines, size_t count, const bbc_model_input *input,
                      void *out) {
    size_t done = 0;
#ifdef BBC_X86
    if (bbc_takes_plain_pixels(input) && HAS_AVX2())
        done = pack_plain_pixels(lines, count, (uint8_t)lowest_of(input->type), out);
#endif
    stored_line stored[MAX_CHANNELS];
    for (size_t c = 0; c < MAX_CHANNELS; c++)
        bbc_store_levels(lines[c]->at + done, count - done, &input->channels[c], input->type,
                         &stored[c]);
    interleave(stored, count - done, size_of_type(input->type),
               (uint8_t *)out + done * MAX_CHANNELS);
}

/* A lane holds five pixels, and its last byte is overwritten by the next. These return how many
 * bytes they did. */
#if defined(BBC_X86)
#define HAS_SHUFFLE() HAS_AVX2()

static AVX2 size_t reorder_lanes(const uint8_t *bytes, size_t size, const uint8_t *table,
                                 uint8_t lowest, uint8_t *out) {
    __m128i picks = _mm_loadu_si128((const __m128i *)table), addend = _mm_set1_epi8((char)lowest);
    size_t i = 0;
    for (; i + LANE <= size; i += LANE - 1) {
        __m128i lane = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)(bytes + i)), picks);
        _mm_storeu_si128((__m128i *)(out + i), _mm_add_epi8(lane, addend));
    }
    return i;
}
#elif defined(BBC_ARM)
#define HAS_SHUFFLE() true

static size_t reorder_lanes(const uint8_t *bytes, size_t size, const uint8_t *table, uint8_t lowest,
                            uint8_t *out) {
    uint8x16_t picks = vld1q_u8(table), addend = vdupq_n_u8(lowest);
    size_t i = 0;
    for (; i + LANE <= size; i += LANE - 1)
        vst1q_u8(out + i, vaddq_u8(vqtbl1q_u8(vld1q_u8(bytes + i), picks), addend));
    return i;
}
#endif

void bbc_reorder_bytes(const uint8_t *pixels, size_t count, const uint8_t order[MAX_CHANNELS],
                       enum bbc_input_type type, uint8_t *out) {
    uint8_t lowest = (uint8_t)lowest_of(type);
    size_t size = count * MAX_CHANNELS, done = 0;
#ifdef HAS_SHUFFLE
    uint8_t table[LANE];
    for (size_t i = 0; i < LANE; i++)
        table[i] = (uint8_t)(i - i % MAX_CHANNELS + order[i % MAX_CHANNELS]);
    if (HAS_SHUFFLE())
        done = reorder_lanes(pixels, size, table, lowest, out);
#endif
    for (size_t i = done; i < size; i += MAX_CHANNELS)
        for (size_t c = 0; c < MAX_CHANNELS; c++)
            out[i + c] = (uint8_t)(pixels[i + order[c]] + lowest);
}
