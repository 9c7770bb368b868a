/* IDX headers: two zero bytes, a type, a rank, and a big-endian uint32 for each dimension. */
#include "internal.h"

enum { MAGIC_SIZE = 4, DIMENSION_SIZE = 4 };

static int64_t value_size(uint8_t type) {
    static const uint8_t sizes[] = {[0x08] = 1, [0x09] = 1, [0x0b] = 2,
                                    [0x0c] = 4, [0x0d] = 4, [0x0e] = 8};
    return type < sizeof sizes ? sizes[type] : 0;
}

bbc_result bbc_parse_idx_header(const uint8_t *data, size_t size, bbc_idx_header *header) {
    if (size < MAGIC_SIZE)
        return fault(BBC_CUT_SHORT, size);
    if (data[0] || data[1])
        return fault(BBC_BAD_MAGIC, 0);
    header->type = data[2];
    header->rank = data[3];
    int64_t product = value_size(header->type);
    if (!product)
        return fault(BBC_BAD_TYPE, 2);
    if (header->rank > BBC_IDX_MAX_RANK)
        return fault(BBC_BAD_COUNT, 3);

    bool empty = false;
    size_t position = MAGIC_SIZE;
    for (size_t axis = 0; axis < header->rank; axis++, position += DIMENSION_SIZE) {
        if (size - position < DIMENSION_SIZE)
            return fault(BBC_CUT_SHORT, size);
        uint32_t length = __builtin_bswap32(load_u32(data + position));
        header->shape[axis] = length;
        empty |= length == 0;
        if (__builtin_mul_overflow(product, MAX(length, 1), &product) || product >> 62)
            return fault(BBC_TOO_LARGE, position);
    }
    header->values_size = empty ? 0 : product;
    return (bbc_result)position;
}
