/* The mean of a softmax over bins. NumPy needs six passes for it, each slow to start. */
#include "internal.h"

enum { LANES = 8 };

/* e^x for x up to 0, to float32's precision. libm's exp does not vectorise. A NaN stays one. */
INLINE float small_exp(float x) {
    const float rounder = 0x1.8p23f; /* adding it leaves a whole number in the lowest bits */
    x = x < -80 ? -80 : x;
    float rounded = x * 1.44269504f + rounder;
    float twos = rounded - rounder;
    float rest = x - twos * 0.693359375f + twos * 2.12194440e-4f; /* ln 2, in two parts */
    float series = 1.f / 24 + rest * (1.f / 120 + rest * (1.f / 720));
    series = 1 + rest * (1 + rest * (1.f / 2 + rest * (1.f / 6 + rest * series)));
    return series * float_of_bits((bits_of_float(rounded) + 127) << 23);
}

INLINE void inline_mean_bins(const float *logits, size_t bins, size_t stride, float *restrict out) {
    float largest[LANES];
    float total[LANES] = {0};
    float moment[LANES] = {0};
    memcpy(largest, logits, sizeof largest);
    for (size_t bin = 1; bin < bins; bin++) {
        KEEP_LOOP
        for (size_t i = 0; i < LANES; i++)
            largest[i] = MAX(logits[bin * stride + i], largest[i]);
    }
    for (int bin = 0; bin < (int)bins; bin++, logits += stride) {
        KEEP_LOOP
        for (size_t i = 0; i < LANES; i++) {
            float weight = small_exp(logits[i] - largest[i]);
            total[i] += weight;
            moment[i] += weight * (float)bin;
        }
    }
    for (size_t i = 0; i < LANES; i++)
        out[i] = moment[i] / total[i];
}
VECTORISED(void, mean_bins, (const float *logits, size_t bins, size_t stride, float *out),
           (logits, bins, stride, out))

/* Fewer columns than lanes are copied, so that nothing is read beyond them. */
static void mean_of_few(const float *logits, size_t bins, size_t count, float *out) {
    float padded[BBC_MAX_BINS][LANES] = {{0}};
    float means[LANES];
    for (size_t bin = 0; bin < bins; bin++)
        for (size_t i = 0; i < count; i++)
            padded[bin][i] = logits[bin * count + i];
    mean_bins((const float *)padded, bins, LANES, means);
    memcpy(out, means, count * sizeof *out);
}

bbc_result bbc_mean_bins(const float *logits, size_t groups, size_t bins, size_t count,
                         float *out) {
    if (!bins || bins > BBC_MAX_BINS)
        return fault(BBC_BAD_ARGUMENT, 0);
    for (size_t group = 0; count && group < groups; group++, logits += bins * count, out += count) {
        if (count < LANES)
            mean_of_few(logits, bins, count, out);
        for (size_t done = 0; count >= LANES && done < count; done += LANES) {
            size_t first = MIN(done, count - LANES); /* the last step overlaps the one before */
            mean_bins(logits + first, bins, count, out + first);
        }
    }
    return (bbc_result)count;
}
