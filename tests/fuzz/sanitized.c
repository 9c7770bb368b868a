/* The harnesses' memory under libFuzzer, where AddressSanitizer watches it. */
#include "harness.h"

static void *blocks[4096];
static size_t block_count;

void *allocate(size_t size) {
    CHECK(block_count < sizeof blocks / sizeof *blocks);
    return blocks[block_count++] = calloc(size, 1);
}

void release_all(void) {
    while (block_count)
        free(blocks[--block_count]);
}

void observe(const void *data, size_t size) {
    (void)data, (void)size;
}
