/* Records are given good checksums, and then perhaps damaged in one byte. */
#include "harness.h"

static uint32_t bitwise_crc(const uint8_t *data, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < 8 * size; i++)
        crc = crc >> 1 ^ ((crc ^ data[i / 8] >> i % 8) & 1 ? 0x82f63b78 : 0);
    return ~crc;
}

static void check_claimed_length(uint64_t length) {
    enum { SIZE = 64 };
    uint8_t *data = memcpy(allocate(SIZE), &length, 8);
    uint32_t crc = bitwise_crc(data, 8);
    memcpy(data + 8, &(uint32_t){(crc >> 15 | crc << 17) + 0xa282ead8}, 4);
    bbc_result size = observed(bbc_record_size(data, BBC_RECORD_HEADER_SIZE));
    CHECK(length >> 48 ? fault_code(size) == BBC_TOO_LARGE : size == (bbc_result)length + 16);
    CHECK(bbc_verify_record(data, BBC_RECORD_HEADER_SIZE) < 0);
    if (size <= SIZE)
        return;
    CHECK(fault_code(bbc_verify_record(data, SIZE)) == BBC_CUT_SHORT);
    CHECK(fault_code(bbc_seal_records(data, SIZE)) == BBC_CUT_SHORT);
    int64_t *starts = NEW(int64_t, 3);
    CHECK(bbc_split_records(data, SIZE, true, starts, 2) == 1 && starts[1] == size);
}

static void check_gather(input *in) {
    size_t size = take(in, 60), count = take(in, 4), capacity = take(in, 120);
    uint8_t *data = take_pattern(in, size), *out = allocate(capacity);
    int64_t *starts = NEW(int64_t, count), *ends = NEW(int64_t, count);
    int64_t total = 0;
    bool are_inside = true;
    for (size_t i = 0; i < count; i++) {
        starts[i] = (int64_t)take(in, 40) - 1;
        ends[i] = starts[i] + (int64_t)take(in, 40) - 1;
        if (take(in, 16) == 1)
            ends[i] += 1ll << 32; /* where a 32-bit size would wrap */
        are_inside &= 0 <= starts[i] && starts[i] <= ends[i] && ends[i] <= (int64_t)size;
        total += ends[i] - starts[i];
    }
    bbc_result used = observed(bbc_gather_records(data, size, starts, ends, count, out, capacity));
    CHECK(are_inside && total <= (int64_t)capacity ? used == total : used < 0);
    for (size_t i = 0; used > 0 && i < count; i++)
        for (int64_t at = starts[i]; at < ends[i]; at++)
            CHECK(*out++ == data[at]);
}

HARNESS {
    uint64_t claimed;
    take_bytes(in, &claimed, sizeof claimed);
    check_claimed_length(claimed);
    check_claimed_length((1ull << 32) - 32 + claimed % 64); /* where a 32-bit size would wrap */
    size_t count = take(in, 5), capacity = take(in, 7), flip = take(in, 400), cut = take(in, 4);
    size_t expected[6] = {0};
    for (size_t i = 0; i < count; i++)
        expected[i + 1] = expected[i] + 16 + take(in, take(in, 32) == 1 ? 14000 : 40);
    size_t size = expected[count];
    uint8_t *data = take_pattern(in, size);
    CHECK(observed(bbc_crc32c(data, size)) == bitwise_crc(data, size));
    observed(bbc_seal_records(data, size));
    for (size_t i = 0; i < count; i++)
        memcpy(data + expected[i], &(uint64_t){expected[i + 1] - expected[i] - 16}, 8);
    CHECK(bbc_seal_records(data, size) == (bbc_result)size);
    OBSERVE(data, size);

    size_t good_size = cut == 1 && flip < size ? flip : size, whole = 0;
    if (cut == 2 && flip < size)
        data[flip] ^= 1 << flip % 8;
    while (whole < count && whole < capacity &&
           expected[whole + 1] <= (cut == 1 || cut == 2 ? flip : size))
        whole++;
    uint8_t *damaged = memcpy(allocate(good_size), data, good_size);
    int64_t *starts = NEW(int64_t, capacity + 1);
    bbc_result found = observed(bbc_split_records(damaged, good_size, false, starts, capacity));
    CHECK(whole || !capacity ? found == (bbc_result)whole : found < 0);
    found = observed(bbc_split_records(damaged, good_size, true, starts, capacity));
    CHECK(found >= (bbc_result)whole || !whole);
    for (bbc_result i = 0; i <= found; i++)
        CHECK(starts[i] == (int64_t)expected[i]);
    check_gather(in);
}
