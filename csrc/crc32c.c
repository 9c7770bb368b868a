/* CRC-32C, with the processor's instruction where it has one. */
#include "internal.h"

/* A CRC is linear, so a byte's entry is the sum of those of its bits. */
#define BIT(i, bit, entry) ((i) >> (bit) & 1 ? entry##u : 0)
#define ENTRY(i)                                                                                   \
    (BIT(i, 0, 0xf26b8303) ^ BIT(i, 1, 0xe13b70f7) ^ BIT(i, 2, 0xc79a971f) ^                       \
     BIT(i, 3, 0x8ad958cf) ^ BIT(i, 4, 0x105ec76f) ^ BIT(i, 5, 0x20bd8ede) ^                       \
     BIT(i, 6, 0x417b1dbc) ^ BIT(i, 7, 0x82f63b78))
#define ENTRIES_4(i) ENTRY(i), ENTRY(i + 1), ENTRY(i + 2), ENTRY(i + 3)
#define ENTRIES_16(i) ENTRIES_4(i), ENTRIES_4(i + 4), ENTRIES_4(i + 8), ENTRIES_4(i + 12)
#define ENTRIES_64(i) ENTRIES_16(i), ENTRIES_16(i + 16), ENTRIES_16(i + 32), ENTRIES_16(i + 48)

static uint32_t portable_crc(uint32_t crc, const uint8_t *data, size_t size) {
    static const uint32_t table[256] = {ENTRIES_64(0), ENTRIES_64(64), ENTRIES_64(128),
                                        ENTRIES_64(192)};
    for (size_t i = 0; i < size; i++)
        crc = table[(crc ^ data[i]) & 0xff] ^ crc >> 8;
    return crc;
}

#if defined(BBC_X86)
#define HARDWARE __attribute__((target("sse4.2")))
#define HAS_HARDWARE() __builtin_cpu_supports("sse4.2")
#define CRC_WORD __builtin_ia32_crc32di
#define CRC_BYTE __builtin_ia32_crc32qi
#elif defined(BBC_ARM) && defined(__linux__)
#include <sys/auxv.h>
#define HAS_HARDWARE() (getauxval(AT_HWCAP) & HWCAP_CRC32)
#ifdef __clang__
#define HARDWARE __attribute__((target("crc")))
#define CRC_WORD(crc, word) __builtin_arm_crc32cd((uint32_t)(crc), word)
#define CRC_BYTE __builtin_arm_crc32cb
#else
#define HARDWARE __attribute__((target("+crc")))
#define CRC_WORD(crc, word) __builtin_aarch64_crc32cx((uint32_t)(crc), word)
#define CRC_BYTE __builtin_aarch64_crc32cb
#endif
#endif

#ifdef HARDWARE
enum { LONG_STRIPE = 2048, LONG_STRIPES = 6, SHORT_STRIPE = 256, SHORT_STRIPES = 3 };

/* The product of two polynomials. With x^(8n) as `factor`, it is the CRC after n zero bytes. */
INLINE uint32_t multiply(uint32_t crc, uint32_t factor) {
    uint32_t product = 0;
#pragma GCC unroll 32
    for (int bit = 31; bit >= 0; bit--) {
        product ^= factor & -(crc >> bit & 1);
        factor = factor >> 1 ^ (0x82f63b78 & -(factor & 1));
    }
    return product;
}

/* The instruction takes three cycles but several can run at once, so each gets its own stripe. */
INLINE HARDWARE uint32_t striped_crc(uint32_t crc, const uint8_t *data, size_t stripes,
                                     size_t stripe_size, uint32_t factor) {
    uint64_t parts[LONG_STRIPES] = {crc};
    for (size_t i = 0; i < stripe_size; i += 8)
        for (size_t stripe = 0; stripe < stripes; stripe++)
            parts[stripe] = CRC_WORD(parts[stripe], load_u64(data + stripe * stripe_size + i));
    crc = (uint32_t)parts[0];
    for (size_t stripe = 1; stripe < stripes; stripe++)
        crc = multiply(crc, factor) ^ (uint32_t)parts[stripe];
    return crc;
}

static HARDWARE uint32_t hardware_crc(uint32_t crc, const uint8_t *data, size_t size) {
    for (size_t step = LONG_STRIPES * LONG_STRIPE; size >= step; data += step, size -= step)
        crc = striped_crc(crc, data, LONG_STRIPES, LONG_STRIPE, 0x0d65762a);
    for (size_t step = SHORT_STRIPES * SHORT_STRIPE; size >= step; data += step, size -= step)
        crc = striped_crc(crc, data, SHORT_STRIPES, SHORT_STRIPE, 0x88e56f72);
    for (; size >= 8; data += 8, size -= 8)
        crc = (uint32_t)CRC_WORD(crc, load_u64(data));
    for (; size; data++, size--)
        crc = CRC_BYTE(crc, *data);
    return crc;
}
#endif

uint32_t bbc_crc32c(const uint8_t *data, size_t size) {
#ifdef HARDWARE
    if (HAS_HARDWARE())
        return ~hardware_crc(UINT32_MAX, data, size);
#endif
    return ~portable_crc(UINT32_MAX, data, size);
}
