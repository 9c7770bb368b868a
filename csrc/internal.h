/* What the C files share: faults, unaligned loads, and the choice of instruction set. */
#ifndef BBC_INTERNAL_H
#define BBC_INTERNAL_H

#include "bbox_codec.h"

#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "bbox_codec needs a little-endian machine"
#endif

/* Without a vector unit, as on plain armhf, GCC 12 packs two 16-bit lanes into one register and
 * then multiplies them as one number, which is wrong. Older versions forget fp-contract at this
 * pragma. */
#if !defined(__clang__) && !defined(__SSE2__) && !defined(__ARM_NEON)
#pragma GCC optimize("no-tree-vectorize", "fp-contract=off")
#endif

#define INLINE static inline __attribute__((always_inline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* -DBBC_PORTABLE leaves out every path that depends on the processor, so tests can force it. */
#if defined(__x86_64__) && !defined(BBC_PORTABLE)
#define BBC_X86 1
#define AVX2 __attribute__((target("avx2")))
#define HAS_AVX2() __builtin_cpu_supports("avx2")
#elif defined(__aarch64__) && !defined(BBC_PORTABLE)
#define BBC_ARM 1
#endif

/* Defines `name` from the INLINE function `inline_name`, which the compiler vectorises once for the
 * baseline (SSE2 or NEON) and once for AVX2. target_clones would do this, but not on musl. */
#define VECTORISED(...) VECTORISED_EXPANDED(__VA_ARGS__)
#ifdef BBC_X86
#define VECTORISED_EXPANDED(type, name, parameters, arguments)                                     \
    static AVX2 type name##_avx2 parameters {                                                      \
        return inline_##name arguments;                                                            \
    }                                                                                              \
    static __attribute__((noinline)) type name##_baseline parameters {                             \
        return inline_##name arguments;                                                            \
    }                                                                                              \
    static type name parameters {                                                                  \
        return HAS_AVX2() ? name##_avx2 arguments : name##_baseline arguments;                     \
    }
#else
#define VECTORISED_EXPANDED(type, name, parameters, arguments)                                     \
    static __attribute__((noinline)) type name parameters {                                        \
        return inline_##name arguments;                                                            \
    }
#endif

/* GCC unrolls a short loop of fixed length before it tries to vectorise it, and then fails to. */
#ifdef __clang__
#define KEEP_LOOP
#else
#define KEEP_LOOP _Pragma("GCC unroll 1")
#endif

INLINE bbc_result fault(enum bbc_fault code, size_t position) {
    return -((int64_t)position * BBC_FAULT_LIMIT + code);
}

/* Where size_t has 32 bits, a larger number must stay too large, and not wrap to one that fits. */
INLINE size_t as_size(uint64_t value) {
    return (size_t)MIN(value, SIZE_MAX);
}

/* The same for an offset that the caller gave. A negative one is too large as well. */
INLINE size_t offset_at(const int64_t *offsets, size_t index) {
    return as_size((uint64_t)offsets[index]);
}

enum { CACHE_LINE = 64 };

/* Asks for `size` bytes from `offset` on, which may lie beyond the buffer. */
INLINE void prefetch(const void *start, size_t offset, size_t size) {
    for (size_t done = 0; done < size; done += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)start + offset + done));
}

INLINE uint32_t load_u32(const uint8_t *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

INLINE uint64_t load_u64(const uint8_t *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

INLINE float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE uint32_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE bool bits_are_finite(uint32_t bits) {
    return (bits & 0x7f800000) != 0x7f800000;
}

/* A NaN becomes `low`, so the result is always safe to convert to an integer. */
INLINE double clamp(double value, double low, double high) {
    return value > low ? MIN(value, high) : low;
}

#endif
