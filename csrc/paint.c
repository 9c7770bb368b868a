/* Boxes, lines, masks and captions, painted on only the pixels that they cover. */
#include "internal.h"

#include <math.h>

enum {
    CHANNELS = 3,
    OPAQUE = 255,
    STRIP = 256,  /* pixels whose opacity is worked out at a time */
    LONG_ROW = 16 /* from here on, copying a row is quicker than setting its pixels */
};

/* Pixels left to right - 1 of rows top to bottom - 1. */
typedef struct {
    int64_t left, top, right, bottom;
} area;

INLINE area area_of(const int32_t *corners) {
    return (area){corners[0], corners[1], corners[2], corners[3]};
}

INLINE area within(area wanted, int64_t width, int64_t height) {
    return (area){MAX(wanted.left, 0), MAX(wanted.top, 0), MIN(wanted.right, width),
                  MIN(wanted.bottom, height)};
}

INLINE uint8_t *pixel_at(const bbc_canvas *canvas, int64_t x, int64_t y) {
    return canvas->pixels + (ptrdiff_t)(y * canvas->row_stride + x * canvas->pixel_stride);
}

INLINE bool is_packed(const bbc_canvas *canvas) {
    return canvas->pixel_stride == CHANNELS && canvas->channel_stride == 1;
}

/* The shifts divide by 255 and round, within 16 bits. */
INLINE uint8_t mixed(uint8_t below, uint8_t above, uint8_t opacity) {
    uint16_t sum = (uint16_t)(below * (uint8_t)(OPAQUE - opacity) + above * opacity + 128);
    return (uint8_t)((uint16_t)(sum + (sum >> 8)) >> 8);
}

INLINE void inline_tint_packed(uint8_t *restrict pixels, const uint8_t *restrict opacity,
                               size_t count, const uint8_t *restrict colour) {
    for (size_t i = 0; i < count; i++)
        for (size_t channel = 0; channel < CHANNELS; channel++) {
            uint8_t *value = pixels + CHANNELS * i + channel;
            *value = mixed(*value, colour[channel], opacity[i]);
        }
}
VECTORISED(void, tint_packed,
           (uint8_t *restrict pixels, const uint8_t *restrict opacity, size_t count,
            const uint8_t *restrict colour),
           (pixels, opacity, count, colour))

INLINE void tint(const bbc_canvas *canvas, int64_t x, int64_t y, const uint8_t *opacity,
                 int64_t count, const uint8_t *colour) {
    if (is_packed(canvas) && count >= LONG_ROW) {
        tint_packed(pixel_at(canvas, x, y), opacity, (size_t)count, colour);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        for (int channel = 0; channel < CHANNELS; channel++) {
            uint8_t *value = pixel_at(canvas, x + i, y) + channel * canvas->channel_stride;
            *value = mixed(*value, colour[channel], opacity[i]);
        }
}

/* The canvas is a copy, so that the compiler knows that painting does not change it. */
static void fill(bbc_canvas canvas, area wanted, const uint8_t *restrict colour) {
    area shown = within(wanted, canvas.width, canvas.height);
    int64_t width = shown.right - shown.left;
    bool copies_rows = is_packed(&canvas) && width >= LONG_ROW;
    for (int64_t y = shown.top; y < shown.bottom; y++)
        if (copies_rows && y > shown.top)
            memmove(pixel_at(&canvas, shown.left, y), pixel_at(&canvas, shown.left, shown.top),
                    (size_t)width * CHANNELS);
        else
            for (int64_t x = shown.left; x < shown.right; x++)
                for (int channel = 0; channel < CHANNELS; channel++)
                    pixel_at(&canvas, x, y)[channel * canvas.channel_stride] = colour[channel];
}

void bbc_paint_boxes(const bbc_canvas *canvas, const int32_t *boxes, int32_t line_width,
                     const uint8_t *colours, size_t count) {
    for (size_t i = 0; i < count; i++) {
        area box = area_of(boxes + 4 * i), hole = box;
        hole.left = MIN(box.left + line_width, box.right);
        hole.top = MIN(box.top + line_width, box.bottom);
        hole.right = MAX(box.right - line_width, hole.left);
        hole.bottom = MAX(box.bottom - line_width, hole.top);
        const uint8_t *colour = colours + CHANNELS * i;
        fill(*canvas, (area){box.left, box.top, box.right, hole.top}, colour);
        fill(*canvas, (area){box.left, hole.top, hole.left, hole.bottom}, colour);
        fill(*canvas, (area){hole.right, hole.top, box.right, hole.bottom}, colour);
        fill(*canvas, (area){box.left, hole.bottom, box.right, box.bottom}, colour);
    }
}

/* A pixel's opacity falls from 1 to 0 as its centre passes half a pixel beyond the line's edge. */
static void paint_line(bbc_canvas canvas, const float *line, const uint8_t *colour) {
    double x = line[0] - 0.5, y = line[1] - 0.5, reach = line[4] + 0.5;
    double dx = (double)line[2] - line[0], dy = (double)line[3] - line[1];
    double per_square = dx != 0 || dy != 0 ? 1 / (dx * dx + dy * dy) : 0;
    double per_row = dy != 0 ? 1 / dy : 0;
    int64_t top = (int64_t)clamp(y + MIN(dy, 0) - reach + 1, 0, canvas.height);
    int64_t bottom = (int64_t)clamp(y + MAX(dy, 0) + reach + 1, 0, canvas.height);
    for (int64_t row = top; row < bottom; row++) {
        /* Only the part of the line that is within reach of this row can touch it. */
        double down = (double)row - y;
        double from = dy != 0 ? dx * clamp((down - reach) * per_row, 0, 1) : 0;
        double to = dy != 0 ? dx * clamp((down + reach) * per_row, 0, 1) : dx;
        int64_t left = (int64_t)clamp(x + MIN(from, to) - reach + 1, 0, canvas.width);
        int64_t right = (int64_t)clamp(x + MAX(from, to) + reach + 1, 0, canvas.width);
        for (int64_t column = left; column < right; column++) {
            double across = (double)column - x;
            double nearest = clamp((across * dx + down * dy) * per_square, 0, 1);
            double gap_x = across - nearest * dx, gap_y = down - nearest * dy;
            double share = clamp(reach - sqrt(gap_x * gap_x + gap_y * gap_y), 0, 1);
            tint(&canvas, column, row, &(uint8_t){(uint8_t)(share * OPAQUE + 0.5)}, 1, colour);
        }
    }
}

void bbc_paint_lines(const bbc_canvas *canvas, const float *lines, const uint8_t *colours,
                     size_t count) {
    for (size_t i = 0; i < count; i++)
        if (bbc_count_finite(lines + BBC_LINE_FIELDS * i, BBC_LINE_FIELDS) == BBC_LINE_FIELDS)
            paint_line(*canvas, lines + BBC_LINE_FIELDS * i, colours + CHANNELS * i);
}

/* Returns whether any of the pixels is in the mask. */
INLINE bool inline_shade_mask(const uint8_t *flags, size_t count, size_t beside, size_t below,
                              uint8_t inside, uint8_t *restrict opacity) {
    uint8_t any = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *flag = flags + i;
        uint8_t is_surrounded = *(flag - beside) & flag[beside] & *(flag - below) & flag[below];
        opacity[i] = *flag ? (is_surrounded ? inside : OPAQUE) : 0;
        any |= *flag;
    }
    return any;
}
VECTORISED(bool, shade_mask,
           (const uint8_t *flags, size_t count, size_t beside, size_t below, uint8_t inside,
            uint8_t *restrict opacity),
           (flags, count, beside, below, inside, opacity))

void bbc_paint_mask(const bbc_canvas *canvas, const uint8_t *flags, const int32_t *box,
                    uint16_t edge, uint8_t opacity, const uint8_t *colour) {
    area whole = area_of(box), shown = within(whole, canvas->width, canvas->height);
    int64_t stride = whole.right - whole.left + 2 * edge;
    for (int64_t y = shown.top; y < shown.bottom; y++)
        for (int64_t x = shown.left; x < shown.right; x += STRIP) {
            uint8_t shades[STRIP];
            int64_t count = MIN(shown.right - x, STRIP);
            const uint8_t *first = flags + (y - whole.top + edge) * stride + x - whole.left + edge;
            if (shade_mask(first, (size_t)count, edge, (size_t)(edge * stride), opacity, shades))
                tint(canvas, x, y, shades, count, colour);
        }
}

void bbc_paint_captions(const bbc_canvas *canvas, const uint8_t *text, size_t size,
                        const int32_t *boxes, const uint8_t *colours, const uint8_t *inks,
                        size_t count) {
    for (size_t i = 0; i < count; i++) {
        area whole = area_of(boxes + 4 * i), shown = within(whole, canvas->width, canvas->height);
        int64_t width = whole.right - whole.left, height = whole.bottom - whole.top;
        if (width < 0 || height <= 0 || (uint64_t)width > size / (uint64_t)height)
            return;
        fill(*canvas, whole, colours + CHANNELS * i);
        for (int64_t y = shown.top; y < shown.bottom; y++)
            for (int64_t x = shown.left; x < shown.right; x += STRIP) {
                uint8_t shades[STRIP];
                int64_t length = MIN(shown.right - x, STRIP);
                for (int64_t step = 0; step < length; step++)
                    shades[step] = text[(x + step - whole.left) * height + y - whole.top];
                tint(canvas, x, y, shades, length, inks + CHANNELS * i);
            }
        text += width * height;
        size -= (size_t)(width * height);
    }
}

/* ---- Room for captions ---- */

enum { OBJECT = 1, CAPTION = 2, NO_ROOM = INT32_MAX };

/* The cells whose centres are in an area. Areas that only touch have none in common. */
INLINE area cells_of(const bbc_room *room, area pixels) {
    int64_t half = (1 << room->cell_bits) / 2;
    area cells = {(pixels.left + half) >> room->cell_bits, (pixels.top + half) >> room->cell_bits,
                  (pixels.right + half) >> room->cell_bits,
                  (pixels.bottom + half) >> room->cell_bits};
    return within(cells, (room->width >> room->cell_bits) + 1,
                  (room->height >> room->cell_bits) + 1);
}

INLINE uint8_t *row_of(const bbc_room *room, int64_t y) {
    return room->cells + y * ((room->width >> room->cell_bits) + 1);
}

static void occupy(const bbc_room *room, area pixels, uint8_t what) {
    area cells = cells_of(room, pixels);
    for (int64_t y = cells.top; y < cells.bottom && cells.left < cells.right; y++)
        memset(row_of(room, y) + cells.left, what, (size_t)(cells.right - cells.left));
}

/* The pixels of small objects that a caption would hide here, or NO_ROOM. */
static int64_t hidden_by(const bbc_room *room, area pixels, int64_t most) {
    area cells = cells_of(room, pixels);
    int64_t hidden = 0;
    for (int64_t y = cells.top; y < cells.bottom; y++) {
        const uint8_t *row = row_of(room, y);
        uint8_t seen = 0;
        int64_t objects = 0;
        for (int64_t x = cells.left; x < cells.right; x++) {
            seen |= row[x];
            objects += row[x] & OBJECT;
        }
        hidden += objects << 2 * room->cell_bits;
        if (seen & CAPTION || hidden > most)
            return NO_ROOM;
    }
    return hidden;
}

/* Tries above, inside and below the box, first at its left side and then at its right. */
static bool find_place(const bbc_room *room, area box, int64_t width, int64_t most_hidden,
                       area *best) {
    int64_t height = room->caption_height, least = NO_ROOM;
    int64_t tops[] = {box.top - height, box.top, box.bottom};
    for (size_t i = 0; i < 6 && least; i++) {
        int64_t left = MAX(MIN(i % 2 ? box.right - width : box.left, room->width - width), 0);
        int64_t top = MAX(MIN(tops[i / 2], room->height - height), 0);
        area place = {left, top, left + width, top + height};
        int64_t hidden = hidden_by(room, place, MIN(most_hidden, least));
        if (hidden < least) {
            least = hidden;
            *best = place;
        }
    }
    return least != NO_ROOM;
}

void bbc_place_captions(const bbc_room *room, const int32_t *small_boxes, size_t small_count,
                        const int32_t *boxes, const int32_t *widths, const int32_t *most_hidden,
                        size_t count, int32_t *places) {
    for (size_t i = 0; i < small_count; i++)
        occupy(room, area_of(small_boxes + 4 * i), OBJECT);
    int64_t width_left = room->total_width;
    for (size_t i = 0; i < count; i++) {
        area place = {0, 0, 0, 0};
        for (size_t form = 0; form < 2; form++) {
            int64_t width = widths[2 * i + form];
            if (width > 0 && width <= width_left &&
                find_place(room, area_of(boxes + 4 * i), width, most_hidden[i], &place)) {
                occupy(room, place, CAPTION);
                width_left -= width;
                break;
            }
        }
        int32_t corners[] = {(int32_t)place.left, (int32_t)place.top, (int32_t)place.right,
                             (int32_t)place.bottom};
        memcpy(places + 4 * i, corners, sizeof corners);
    }
}
