/* Changes hue, saturation and value in one pass over RGB planes, without leaving 16-bit lanes
 * except for one division. Hue is kept multiplied by chroma, so that it needs none of its own. */
#include "internal.h"

enum { BLOCK = 512, UNIT = 8 /* steps in one level of a byte */ };

/* In 65536ths of the circle, and in 16384ths. */
typedef struct {
    uint16_t turn, saturation, value;
} gains;

/* Each loop below does little, because compilers keep only simple ones in 16-bit lanes. */
typedef struct {
    uint16_t top[BLOCK], chroma[BLOCK], circle[BLOCK], product[BLOCK];
    uint16_t new_top[BLOCK], saturated[BLOCK], turn[BLOCK], chroma_gain[BLOCK];
    int16_t hue[BLOCK];
    uint16_t drops[3][BLOCK];
} pixels;

INLINE void scale_all(const uint16_t *restrict values, uint16_t gain, size_t count,
                      uint16_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = (uint16_t)((uint32_t)values[i] * gain >> 16);
}

INLINE int16_t distance(int16_t a, int16_t b) {
    int16_t ahead = (int16_t)(a - b), behind = (int16_t)(b - a);
    return MAX(ahead, behind);
}

INLINE uint16_t within_chroma(int16_t drop, int16_t chroma) {
    drop = MAX(drop, 0);
    drop = MIN(drop, chroma);
    return (uint16_t)(drop * 8);
}

INLINE void measure(const uint8_t *in, size_t plane_size, size_t count, pixels *restrict to) {
    for (size_t i = 0; i < count; i++) {
        int16_t r = in[i], g = in[plane_size + i], b = in[2 * plane_size + i];
        int16_t top = MAX(r, g), low = MIN(r, g);
        top = MAX(top, b);
        low = MIN(low, b);
        int16_t chroma = (int16_t)(top - low), sixths = (int16_t)(4 * chroma + r - g);
        sixths = top == g ? (int16_t)(2 * chroma + b - r) : sixths;
        sixths = top == r ? (int16_t)(g - b) : sixths;
        to->hue[i] = (int16_t)(UNIT * sixths);
        to->top[i] = (uint16_t)(4 * UNIT * top);
        to->chroma[i] = (uint16_t)(4 * UNIT * chroma);
        to->circle[i] = (uint16_t)(6 * UNIT * chroma);
        to->product[i] = (uint16_t)(top * chroma);
    }
}

/* Value and saturation both stop at their maximum. The gain is in 8192nds. */
INLINE void find_chroma_gains(pixels *block, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint16_t top = block->top[i] / 4;
        block->new_top[i] = MIN(block->new_top[i], 255 * UNIT);
        block->saturated[i] = MIN(block->saturated[i], top);
    }
    for (size_t i = 0; i < count; i++) {
        float new_product = (float)block->new_top[i] * (float)block->saturated[i];
        block->chroma_gain[i] =
            (uint16_t)(int32_t)(new_product /
                                (((float)block->product[i] + 1e-9f) * (UNIT * UNIT / 8192.f)));
    }
}

/* How far each channel lies below the largest one at the new hue. */
INLINE void find_drops(pixels *block, size_t count) {
    for (size_t i = 0; i < count; i++) {
        int16_t chroma = (int16_t)(block->chroma[i] / 4), circle = (int16_t)block->circle[i];
        int16_t hue = (int16_t)(block->hue[i] + block->turn[i]);
        hue = (int16_t)(hue + (hue < 0 ? circle : 0));
        hue = (int16_t)(hue - (hue >= circle ? circle : 0));
        block->drops[0][i] =
            within_chroma((int16_t)(2 * chroma - distance(hue, (int16_t)(3 * chroma))), chroma);
        block->drops[1][i] =
            within_chroma((int16_t)(distance(hue, (int16_t)(2 * chroma)) - chroma), chroma);
        block->drops[2][i] =
            within_chroma((int16_t)(distance(hue, (int16_t)(4 * chroma)) - chroma), chroma);
    }
}

INLINE void write_plane(const pixels *block, const uint16_t *drops, size_t count,
                        uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++) {
        uint16_t drop = (uint16_t)((uint32_t)drops[i] * block->chroma_gain[i] >> 16);
        out[i] = (uint8_t)((uint16_t)(block->new_top[i] + UNIT / 2 - drop) / UNIT);
    }
}

INLINE void inline_adjust(const uint8_t *in, size_t plane_size, size_t count, gains by,
                          uint8_t *out) {
    _Alignas(64) pixels block;
    measure(in, plane_size, count, &block);
    scale_all(block.top, by.value, count, block.new_top);
    scale_all(block.chroma, by.saturation, count, block.saturated);
    scale_all(block.circle, by.turn, count, block.turn);
    find_chroma_gains(&block, count);
    find_drops(&block, count);
    for (size_t plane = 0; plane < 3; plane++)
        write_plane(&block, block.drops[plane], count, out + plane * plane_size);
}
VECTORISED(void, adjust,
           (const uint8_t *in, size_t plane_size, size_t count, gains by, uint8_t *out),
           (in, plane_size, count, by, out))

bbc_result bbc_adjust_hsv(const uint8_t *picture, size_t pixel_count, float hue, float saturation,
                          float value, uint8_t *out) {
    if (!(hue >= 0 && hue <= 1 && saturation >= 0 && saturation <= 2 && value >= 0 && value <= 2))
        return fault(BBC_BAD_ARGUMENT, 0);
    gains by = {(uint16_t)(uint32_t)(hue * 65536), (uint16_t)(saturation * 16384),
                (uint16_t)(value * 16384)};
    for (size_t first = 0; first < pixel_count; first += BLOCK)
        adjust(picture + first, pixel_count, MIN(pixel_count - first, BLOCK), by, out + first);
    return 0;
}
