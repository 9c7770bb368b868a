#include "harness.h"

enum { MOST_SHAPES = 6 };

static int32_t *take_boxes(input *in, size_t count, bool wild) {
    int32_t *boxes = NEW(int32_t, 4 * count);
    for (size_t i = 0; i < 4 * count; i++)
        if (wild)
            take_bytes(in, boxes + i, sizeof *boxes);
        else
            boxes[i] = i % 2 ? (int32_t)take(in, 30) - 4 : (int32_t)take(in, 330) - 10;
    return boxes;
}

/* Paints the same shapes on any canvas, since it takes a copy of the input. */
static void paint(input copy, const bbc_canvas *canvas) {
    input *in = &copy;
    size_t count = take(in, MOST_SHAPES);
    bool wild = take(in, 4) == 0;
    uint8_t *colours = take_buffer(in, 3 * count), *inks = take_buffer(in, 3 * count);
    int32_t line_width = (int32_t)take(in, 8);
    bbc_paint_boxes(canvas, take_boxes(in, count, wild), line_width, colours, count);

    float *lines = NEW(float, BBC_LINE_FIELDS *count);
    for (size_t i = 0; i < BBC_LINE_FIELDS * count; i++)
        lines[i] = wild ? take_float(in) : (float)take(in, 256) / 8 - 2;
    bbc_paint_lines(canvas, lines, colours, count);

    int32_t *boxes = take_boxes(in, count, wild);
    size_t width = take(in, 300), height = take(in, 12), edge = take(in, 4);
    int32_t left = (int32_t)take(in, 40) - 20, top = (int32_t)take(in, 16) - 8;
    int32_t box[] = {left, top, left + (int32_t)width, top + (int32_t)height};
    size_t size = (width + 2 * edge) * (height + 2 * edge);
    uint8_t opacity = (uint8_t)take(in, 256), *colour = take_buffer(in, 3);
    uint8_t *text = take_pattern(in, size), *flags = allocate(size);
    for (size_t i = 0; i < size; i++)
        flags[i] = text[i] > 40;
    bbc_paint_mask(canvas, flags, box, (uint16_t)edge, opacity, colour);
    bbc_paint_captions(canvas, text, size, boxes, colours, inks, count);
}

static void place(input copy, int32_t width, int32_t height) {
    input *in = &copy;
    size_t count = take(in, MOST_SHAPES), bits = take(in, 3);
    bool wild = take(in, 4) == 0;
    uint8_t *cells = allocate((size_t)(((width >> bits) + 1) * ((height >> bits) + 1)));
    int32_t caption_height = (int32_t)take(in, 9) + 1;
    bbc_room room = {cells, width, height, (uint8_t)bits, caption_height, (int64_t)take(in, 256)};
    int32_t *widths = NEW(int32_t, 2 * count), *most_hidden = NEW(int32_t, count);
    for (size_t i = 0; i < 2 * count; i++)
        widths[i] = (int32_t)take(in, 64);
    for (size_t i = 0; i < count; i++)
        most_hidden[i] = (int32_t)take(in, 64);
    int32_t *small = take_boxes(in, count, wild), *boxes = take_boxes(in, count, wild);
    int32_t *places = NEW(int32_t, 4 * count);
    bbc_place_captions(&room, small, count, boxes, widths, most_hidden, count, places);
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t *corners = places + 4 * i, length = corners[2] - corners[0];
        CHECK(!length || length == widths[2 * i] || length == widths[2 * i + 1]);
        CHECK(corners[0] >= 0 && corners[1] >= 0 && (corners[2] <= width || !corners[0]));
        total += length;
    }
    CHECK(total <= room.total_width);
    OBSERVE(places, 4 * count);
}

HARNESS {
    int32_t width = (int32_t)take(in, 300) + 1, height = (int32_t)take(in, 20) + 1;
    ptrdiff_t area = width * height;
    uint8_t *packed = allocate(3 * (size_t)area), *planes = allocate(3 * (size_t)area);
    paint(*in, &(bbc_canvas){packed, width, height, 3 * width, 3, 1});
    /* Three planes that are stored backwards take the general path, which must agree. */
    paint(*in, &(bbc_canvas){planes + area - 1, width, height, -width, -1, area});
    for (ptrdiff_t i = 0; i < 3 * area; i++)
        CHECK(packed[i] == planes[i % 3 * area + area - 1 - i / 3]);
    OBSERVE(packed, 3 * area);
    place(*in, width, height);
}
