#include "harness.h"

HARNESS {
    size_t size = in->size;
    uint8_t *data = take_buffer(in, size);
    bbc_idx_header *header = NEW(bbc_idx_header, 1);
    bbc_result result = observed(bbc_parse_idx_header(data, size, header));
    CHECK(fault_position(result) <= size);
    if (result < 0)
        return;
    CHECK(result == 4 + 4 * data[3] && (size_t)result <= size && header->type == data[2]);
    uint64_t expected = data[2] < 0x0b ? 1 : data[2] == 0x0b ? 2 : data[2] < 0x0e ? 4 : 8;
    for (size_t axis = 0; axis < header->rank; axis++) {
        const uint8_t *bytes = data + 4 + 4 * axis;
        CHECK(header->shape[axis] ==
              ((bytes[0] * 256u + bytes[1]) * 256 + bytes[2]) * 256 + bytes[3]);
        CHECK(!__builtin_mul_overflow(expected, header->shape[axis], &expected));
    }
    CHECK(header->values_size >= 0 && expected == (uint64_t)header->values_size);
    observed(header->values_size);
}
