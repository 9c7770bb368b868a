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

/* Most quantized models do, though their scale of 1/255 has been rounded. */
bool bbc_takes_plain_bytes(const bbc_input_channel *channel, enum bbc_input_type type) {
    float error = fabsf(channel->gain - 1) * 255 + fabsf(channel->bias - (float)lowest_of(type));
    return size_of_type(type) == 1 && error < 1.0f / LEVEL;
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
    else if (bbc_takes_plain_bytes(channel, type))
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

void bbc_store_pixels(const line *const *lines, size_t count, const bbc_model_input *input,
                      void *out) {
    stored_line stored[MAX_CHANNELS];
    for (size_t c = 0; c < MAX_CHANNELS; c++)
        bbc_store_levels(lines[c]->at, count, &input->channels[c], input->type, &stored[c]);
    interleave(stored, count, size_of_type(input->type), out);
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
