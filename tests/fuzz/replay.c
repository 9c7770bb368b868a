/* Runs a harness on the files named and on seeded random inputs, and prints a digest of its
 * results. Each input runs twice: with every buffer ending at a guard page, and with it starting at
 * one. */
#define _DEFAULT_SOURCE
#include "harness.h"

#include <sys/mman.h>
#include <unistd.h>

enum { RANDOM_INPUTS = 1500, MAX_INPUT_SIZE = 1 << 16 };

static struct {
    void *start;
    size_t size;
} mappings[4096];
static size_t mapping_count;
static bool guard_the_end;
static uint64_t digest = 0xcbf29ce484222325;

void *allocate(size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = (size + page - 1) / page * page;
    uint8_t *start = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED && mapping_count < sizeof mappings / sizeof *mappings);
    CHECK(!usable || !mprotect(start + page, usable, PROT_READ | PROT_WRITE));
    mappings[mapping_count].start = start;
    mappings[mapping_count++].size = usable + 2 * page;
    return start + page + (guard_the_end ? usable - size : 0);
}

void release_all(void) {
    for (; mapping_count; mapping_count--)
        munmap(mappings[mapping_count - 1].start, mappings[mapping_count - 1].size);
}

void observe(const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
}

static void replay(const uint8_t *data, size_t size) {
    for (int side = 0; side < 2; side++) {
        guard_the_end = side;
        LLVMFuzzerTestOneInput(data, size);
    }
}

static uint32_t random_number(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(state >> 33);
}

int main(int count, char **paths) {
    static uint8_t data[MAX_INPUT_SIZE];
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(paths[i], "rb");
        CHECK(file);
        replay(data, fread(data, 1, sizeof data, file));
        fclose(file);
    }
    for (int i = 0; i < RANDOM_INPUTS; i++) {
        size_t size = random_number() % (16u << i % 9);
        for (size_t at = 0; at < size; at++) /* small values get further into most formats */
            data[at] = (uint8_t)(random_number() % (i % 3 ? 256 : 16));
        replay(data, size);
    }
    printf("%016llx\n", (unsigned long long)digest);
    return 0;
}
