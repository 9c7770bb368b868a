#include "internal.h"

INLINE size_t inline_find_not_finite(const float *values, size_t count) {
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, bits_of_float(values[i]) & 0x7fffffff);
    if (bits_are_finite(largest))
        return count;
    size_t finite = 0;
    while (finite < count && bits_are_finite(bits_of_float(values[finite])))
        finite++;
    return finite;
}
VECTORISED(size_t, find_not_finite, (const float *values, size_t count), (values, count))

size_t bbc_count_finite(const float *values, size_t count) {
    return find_not_finite(values, count);
}
