/* TFRecord framing: a uint64 length and its checksum, then the data and its checksum. */
#include "internal.h"

enum { LENGTH_SIZE = 8, FRAMING_SIZE = BBC_RECORD_HEADER_SIZE + BBC_RECORD_FOOTER_SIZE };

static uint32_t masked_crc(const uint8_t *data, size_t size) {
    uint32_t crc = bbc_crc32c(data, size);
    return (crc >> 15 | crc << 17) + 0xa282ead8;
}

bbc_result bbc_record_size(const uint8_t *data, size_t size) {
    if (size < BBC_RECORD_HEADER_SIZE)
        return fault(BBC_CUT_SHORT, size);
    uint64_t length = load_u64(data);
    if (masked_crc((const uint8_t *)&length, LENGTH_SIZE) != load_u32(data + LENGTH_SIZE))
        return fault(BBC_BAD_CHECKSUM, 0);
    return length >> 48 ? fault(BBC_TOO_LARGE, 0) : (bbc_result)length + FRAMING_SIZE;
}

bbc_result bbc_verify_record(const uint8_t *data, size_t size) {
    bbc_result total = bbc_record_size(data, size);
    if (total < 0)
        return total;
    if ((uint64_t)total > size)
        return fault(BBC_CUT_SHORT, size);
    size_t length = (size_t)total - FRAMING_SIZE;
    const uint8_t *record = data + BBC_RECORD_HEADER_SIZE;
    return masked_crc(record, length) == load_u32(record + length)
               ? total
               : fault(BBC_BAD_CHECKSUM, BBC_RECORD_HEADER_SIZE);
}

bbc_result bbc_split_records(const uint8_t *data, size_t size, bool headers_only, int64_t *starts,
                             size_t capacity) {
    size_t count = 0;
    uint64_t end = 0; /* a header can claim more than a 32-bit size_t holds */
    starts[0] = 0;
    while (count < capacity && end <= size) {
        size_t start = (size_t)end;
        bbc_result total = headers_only ? bbc_record_size(data + start, size - start)
                                        : bbc_verify_record(data + start, size - start);
        if (total < 0)
            return count ? (bbc_result)count : total;
        end += (uint64_t)total;
        starts[++count] = (int64_t)end;
    }
    return (bbc_result)count;
}

bbc_result bbc_seal_records(uint8_t *data, size_t size) {
    for (size_t start = 0; start < size;) {
        size_t left = size - start;
        if (left < FRAMING_SIZE)
            return fault(BBC_CUT_SHORT, start);
        size_t length = as_size(load_u64(data + start));
        if (length > left - FRAMING_SIZE)
            return fault(BBC_CUT_SHORT, start);
        uint8_t *record = data + start + BBC_RECORD_HEADER_SIZE;
        memcpy(data + start + LENGTH_SIZE, &(uint32_t){masked_crc(data + start, LENGTH_SIZE)}, 4);
        memcpy(record + length, &(uint32_t){masked_crc(record, length)}, 4);
        start += length + FRAMING_SIZE;
    }
    return (bbc_result)size;
}

bbc_result bbc_gather_records(const uint8_t *data, size_t size, const int64_t *starts,
                              const int64_t *ends, size_t count, uint8_t *out, size_t capacity) {
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        size_t start = offset_at(starts, i), end = offset_at(ends, i);
        if (start > end || end > size)
            return fault(BBC_BAD_ARGUMENT, i);
        if (end - start > capacity - used)
            return fault(BBC_TOO_LARGE, i);
        memcpy(out + used, data + start, end - start);
        used += end - start;
    }
    return (bbc_result)used;
}
