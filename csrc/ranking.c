#include "ranking.h"

enum { DIGITS = 4, FEW = 40 };

static void insertion_sort(candidate *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        candidate item = items[i];
        size_t at = i;
        for (; at && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

INLINE size_t digit_of(uint32_t key, size_t digit) {
    return key >> (8 * digit) & 0xff;
}

static void radix_sort(candidate *items, candidate *spare, size_t count) {
    uint32_t starts[DIGITS][256] = {{0}}, totals[DIGITS] = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t digit = 0; digit < DIGITS; digit++)
            starts[digit][digit_of(items[i].key, digit)]++;
    for (size_t value = 0; value < 256; value++)
        for (size_t digit = 0; digit < DIGITS; digit++) {
            uint32_t size = starts[digit][value];
            starts[digit][value] = totals[digit];
            totals[digit] += size;
        }
    for (size_t digit = 0; digit < DIGITS; digit++) {
        candidate *from = digit % 2 ? spare : items, *to = digit % 2 ? items : spare;
        for (size_t i = 0; i < count; i++)
            to[starts[digit][digit_of(from[i].key, digit)]++] = from[i];
    }
}

void rank_candidates(candidate *items, candidate *spare, size_t count) {
    size_t sorted = 1;
    while (sorted < count && items[sorted - 1].key <= items[sorted].key)
        sorted++;
    if (count <= FEW)
        insertion_sort(items, count);
    else if (sorted < count)
        radix_sort(items, spare, count);
}
