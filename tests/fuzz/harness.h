/* What the harnesses share. Each runs under libFuzzer, and also under replay.c, which puts guard
 * pages around its buffers and compares results across instruction sets. */
#ifndef HARNESS_H
#define HARNESS_H

#include "bbox_codec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns exactly `size` zeroed bytes, which last until the end of this input. */
void *allocate(size_t size);
void release_all(void);
/* Adds a result to the digest that replay.c prints. */
void observe(const void *data, size_t size);

#define NEW(type, count) ((type *)allocate(sizeof(type) * (count)))
#define OBSERVE(array, count) observe(array, sizeof *(array) * (size_t)(count))
#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

typedef struct {
    const uint8_t *data;
    size_t size;
} input;

/* Defines the entry point around a body that takes an `input *in`. */
#define HARNESS                                                                                    \
    static void run(input *in);                                                                    \
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {                                 \
        run(&(input){data, size});                                                                 \
        release_all();                                                                             \
        return 0;                                                                                  \
    }                                                                                              \
    static void run(input *in)

/* An exhausted input gives zeros. */
static inline void take_bytes(input *in, void *out, size_t size) {
    size_t available = size < in->size ? size : in->size;
    memset(out, 0, size);
    if (available)
        memcpy(out, in->data, available);
    in->data += available;
    in->size -= available;
}

/* A number below `limit`, which is at most 65536. */
static inline size_t take(input *in, size_t limit) {
    uint16_t value;
    memset(&value, 0, sizeof value);
    take_bytes(in, &value, limit > 256 ? 2 : 1);
    return value % limit;
}

static inline float take_float(input *in) {
    float value;
    take_bytes(in, &value, sizeof value);
    return value;
}

static inline uint8_t *take_buffer(input *in, size_t size) {
    uint8_t *buffer = allocate(size);
    take_bytes(in, buffer, size);
    return buffer;
}

/* As take_buffer, but repeats the input with a twist where it runs out. */
static inline uint8_t *take_pattern(input *in, size_t size) {
    size_t period = in->size;
    uint8_t *buffer = take_buffer(in, size);
    for (size_t i = period; period && i < size; i++)
        buffer[i] = (uint8_t)(buffer[i - period] + i / 7);
    return buffer;
}

static inline bbc_result observed(bbc_result result) {
    OBSERVE(&result, 1);
    return result;
}

static inline int fault_code(bbc_result result) {
    return result < 0 ? (int)(-result % BBC_FAULT_LIMIT) : 0;
}

static inline size_t fault_position(bbc_result result) {
    return result < 0 ? (size_t)(-result / BBC_FAULT_LIMIT) : 0;
}

#endif
