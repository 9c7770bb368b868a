#include "ranking.h"

enum { DIGITS = 4, FEW = 128, LANES = 8 };

/* Counts the items that go before each one. That has no branch to mispredict, and no set-up. */
INLINE void inline_rank_few(candidate *items, candidate *spare, int count) {
    int32_t keys[FEW]; /* signed, as those compare in one instruction */
    int32_t ranks[FEW];
    int padded = (count + LANES - 1) / LANES * LANES;
    for (int i = 0; i < padded; i++)
        keys[i] = i < count ? (int32_t)(items[i].key ^ 0x80000000) : 0;
    for (int first = 0; first < padded; first += LANES) {
        int32_t before[LANES] = {0};
        for (int other = 0; other < count; other++) {
            /* An earlier item wins a tie. Only a NaN could have the lowest key and overflow. */
            KEEP_LOOP
            for (int i = 0; i < LANES; i++)
                before[i] += keys[other] - (other < first + i) < keys[first + i];
        }
        memcpy(ranks + first, before, sizeof before);
    }
    for (int i = 0; i < count; i++)
        spare[ranks[i]] = items[i];
    memcpy(items, spare, (size_t)count * sizeof *items);
}
VECTORISED(void, rank_few, (candidate * items, candidate *spare, int count), (items, spare, count))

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
    if (sorted >= count)
        return;
    if (count <= FEW)
        rank_few(items, spare, (int)count);
    else
        radix_sort(items, spare, count);
}
