/* The C core of bbox_codec. This header is also what cffi reads, so it holds plain declarations.
 *
 * No function allocates, does I/O or keeps state. Each is given the size of what it reads and the
 * capacity of what it writes, and stays within both even if another thread changes the bytes that
 * it is parsing. A `size` counts bytes; a `count`, `length` or `capacity` counts elements. Byte
 * buffers may have any alignment.
 */
#ifndef BBOX_CODEC_H
#define BBOX_CODEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- Results ------------------------------------------------------------------------------- */

/* Zero or more is success, usually a count. A fault is -(position * BBC_FAULT_LIMIT + fault), where
 * the position is a byte of the input unless the function says otherwise. */
typedef int64_t bbc_result;

enum bbc_fault {
    BBC_BAD_ARGUMENT = 1, /* the arguments contradict each other: a bug in the caller */
    BBC_CUT_SHORT,        /* the input ends inside a field */
    BBC_BAD_COUNT,        /* a count that the input cannot hold */
    BBC_NOT_FINITE,       /* NaN or infinity where a number must be */
    BBC_BAD_MAGIC,        /* the input does not start as its format does */
    BBC_BAD_TYPE,         /* a code for an element type that the format does not have */
    BBC_TOO_LARGE,        /* a value is past its limit, or an output has no room left */
    BBC_BAD_CHECKSUM,     /* the bytes do not match the checksum stored with them */
    BBC_BAD_FIELD,        /* a protobuf tag, varint or group that is not valid */
    BBC_TOO_DEEP,         /* protobuf groups nest past BBC_MAX_GROUP_DEPTH */
    BBC_BAD_TEXT,         /* bytes that must be UTF-8 are not */
    BBC_MISMATCH,         /* valid data that is not of the kind that the caller asked for */
    BBC_FAULT_LIMIT = 256 /* above every code; it leaves 55 bits for the position */
};

/* How many values come before the first NaN or infinity (finite.c). */
size_t bbc_count_finite(const float *values, size_t count);

/* ---- BBOX payloads (wire.c) ---------------------------------------------------------------- */

enum {
    BBC_COUNT_SIZE = 4, /* the uint32 that starts a payload */
    BBC_BOX_PLANES = 6, /* a record's fields: x, y, w, h, score and class */
    BBC_BOX_SIZE = 24,  /* four bytes for each of those */
    BBC_ROW_FLOATS = 10 /* that bbc_unpack_payload writes for each box: 4 + 4 + 1 + 1 */
};

/* Returns the number of boxes in a payload, which needs `box_size` bytes for each. Faults:
 * CUT_SHORT, BAD_COUNT. */
bbc_result bbc_count_boxes(const uint8_t *payload, size_t size, uint32_t box_size);

/* Unpacks `count` RawBox records, found from byte `start`, into six planes of `count` floats: x, y,
 * w, h, score, and the bits of the int32 class. Faults: CUT_SHORT, NOT_FINITE (a score). */
bbc_result bbc_unpack_boxes(const uint8_t *payload, size_t size, size_t start, size_t count,
                            float *planes);

/* Counts and unpacks a payload into four tables, each with room for `capacity` rows, that follow
 * each other in `tables`: x, y, w and h; the same x and y after two zeros, so that they line up
 * with w and h; the score; and the bits of the class. Faults: those above, and TOO_LARGE. */
bbc_result bbc_unpack_payload(const uint8_t *payload, size_t size, float *tables, size_t capacity);

/* Unpacks `count` keypoints of uint32 x, uint32 y and float32 visibility, found from byte `start`,
 * into three floats each. Those may take the very place of the input. Faults: CUT_SHORT. */
bbc_result bbc_unpack_points(const uint8_t *payload, size_t size, size_t start, size_t count,
                             float *points);

/* Finds payloads that follow each other without padding. Returns how many are whole, at most
 * `capacity`, and writes one more entry than that to `starts`: the last is where they end. */
bbc_result bbc_split_packed(const uint8_t *data, size_t size, int64_t *starts, size_t capacity);

/* Frame i is bytes starts[i] to starts[i + 1] of `data`. If there are `pieces`, it is that many
 * bytes at pieces[i] instead, and `size` and positions count as if those were joined. */
typedef struct {
    const uint8_t *data;
    const uint8_t *const *pieces;
    size_t size;
    const int64_t *starts;
    size_t count;
} bbc_frames;

/* Each frame needs `box_size` bytes for each box. Writes count + 1 running totals of boxes, from 0,
 * and returns the last. Faults as for one payload. */
bbc_result bbc_count_frames(const bbc_frames *frames, uint32_t box_size, int64_t *offsets);

/* Unpacks frames first to last - 1 into columns offsets[first] to offsets[last] - 1 of six planes
 * of `plane_length` floats. Faults as for one payload. */
bbc_result bbc_unpack_frames(const bbc_frames *frames, const int64_t *offsets, size_t first,
                             size_t last, float *planes, size_t plane_length);

/* Fills slots offsets[i] to offsets[i + 1] - 1 of `out` from byte `start` of each frame i. Faults:
 * CUT_SHORT. */
bbc_result bbc_copy_slots(const bbc_frames *frames, const int64_t *offsets, size_t start,
                          uint32_t slot_size, uint8_t *out, size_t capacity);

/* Boxes as x1, y1, x2 and y2, in four planes of `count` floats or else in `count` rows of four. */

/* Writes a count and that many RawBox records, with corners rounded to whole pixels. Faults, at the
 * index of the box: TOO_LARGE (for int32), NOT_FINITE (a score). */
bbc_result bbc_pack_boxes(const float *corners, bool are_planes, const float *scores,
                          const int32_t *classes, uint32_t count, uint8_t *payload);

/* Writes for each box whether x2 > x1 and y2 > y1, as 1 or 0. Returns whether all do. */
bool bbc_mark_boxes_with_area(const float *corners, bool are_planes, size_t count, uint8_t *marks);

/* ---- Raw heads (fields.c, vote.c, scan.c, bins.c, survey.c, select.c, prototypes.c) -------- */

enum bbc_dtype {
    BBC_FLOAT32,
    BBC_FLOAT16,
    BBC_BFLOAT16,
    BBC_INT8,
    BBC_UINT8,
    BBC_INT16,
    BBC_UINT16,
    BBC_INT32,
    BBC_INT64 /* for labels and counts: it can be read, but not scanned */
};

/* A head's memory, aligned for its type. */
typedef struct {
    const uint8_t *data;
    size_t size;
    uint32_t most_cells; /* if not 0, its fields end there: a frame can have any number of rows */
} bbc_head;

/* Some channels of some cells in a head. `start` and the strides count values; scanning is fast if
 * one stride is 1. An integer q stands for (q - zero_point) * scale. */
typedef struct {
    uint32_t head, start, cells, channels, cell_stride, channel_stride;
    enum bbc_dtype dtype;
    float scale, zero_point;
} bbc_field;

enum { BBC_MAX_FIELDS = 64 /* in a role: raw SSD needs 36, one for each level and prior */ };

/* Fields with one meaning and one number of channels, such as each level's class scores. A
 * position counts cells through all of them. */
typedef struct {
    const bbc_field *fields;
    size_t count;
} bbc_role;

enum { BBC_CHANNELS_ASKED = 64 /* a vote reads no more of a cell: these are a box's bins */ };

/* Whether most cells have every channel from `low` to `high`. A cell with a NaN has no vote. */
typedef struct {
    const bbc_role *role;
    /* One channel, or NULL. A cell has a vote only where this is above 0. Such cells are expected
     * to come first, as a table's used rows do. */
    const bbc_role *gate;
    float low, high;
    bool zeros_abstain; /* a cell of only zeros has no vote */
} bbc_question;

/* Returns 1 for yes, and 0 for no or a tie. It asks cells all over the role until one answer has a
 * lead that no few cells could make up, which is after a dozen if they agree. */
bbc_result bbc_vote(const bbc_head *heads, size_t head_count, const bbc_question *question);

/* Candidates are four planes of int32, each as long as their count. */
enum bbc_candidate_plane {
    BBC_POSITIONS,
    BBC_CLASSES,
    BBC_SCORES, /* the bits of floats */
    BBC_SLOTS,  /* which of a cell's equal runs of channels, such as an anchor's */
    BBC_CANDIDATE_PLANES
};

/* Reads the candidates' cells into one plane of floats for each channel of a slot. */
bbc_result bbc_gather(const bbc_head *heads, size_t head_count, const bbc_role *role,
                      const int32_t *candidates, size_t count, size_t slots, float *planes);

enum bbc_activation { BBC_PROBABILITY, BBC_SIGMOID, BBC_SOFTMAX };
enum { BBC_SCAN_WORDS = 6 /* three for a candidate while it is ranked, and a copy for sorting */ };

typedef struct {
    const bbc_role *classes;
    /* One channel, or NULL. It multiplies each score; for a softmax it is the background logit. */
    const bbc_role *objectness;
    /* One channel, or NULL. It holds each cell's class, and then `classes` holds just its score. */
    const bbc_role *labels;
    enum bbc_activation activation;
    float threshold;
    bool every_class;      /* otherwise only the best of each slot */
    uint32_t slots;        /* 1 or more */
    uint32_t first_class;  /* the number of a slot's first channel */
    uint32_t peak_width;   /* if not 0, the grid's width, and only 3 x 3 maxima count */
    uint32_t label_limit;  /* labels are below this, */
    float label_tolerance; /* and within this of a whole number */
    const uint8_t *wanted; /* NULL, or whether to keep each of the first `wanted_count` classes */
    size_t wanted_count;
} bbc_scan_options;

/* Finds the best `limit` scores above the threshold, ties going to the lowest position and then the
 * lowest channel. Returns their number, and leaves them as candidates at the start of `work`, best
 * first. `work` has BBC_SCAN_WORDS for each of `capacity` candidates, which must exceed `limit`.
 * Faults, at the position: TOO_LARGE for a probability above 1.05, MISMATCH for a bad label. */
bbc_result bbc_scan(const bbc_head *heads, size_t head_count, const bbc_scan_options *options,
                    size_t limit, int32_t *work, size_t capacity);

enum { BBC_MAX_BINS = 16 /* of a distance in YOLOv8 and its successors */ };

/* `logits` has `groups` runs of `bins` planes of `count`. For each run, writes a plane of the mean
 * bin under their softmax. */
bbc_result bbc_mean_bins(const float *logits, size_t groups, size_t bins, size_t count, float *out);

/* What a real model's confident boxes keep to. */
typedef struct {
    float confident;     /* the score above which a box counts */
    float least_side;    /* a little below 0 */
    float centre_low[2]; /* of x and y */
    float centre_high[2];
} bbc_box_rules;

enum bbc_verdict { BBC_PLAUSIBLE, BBC_INSIDE_OUT, BBC_FAR_OUTSIDE };

/* Checks `plane_count` planes of the candidates' boxes, and returns which rule most confident ones
 * break. With `rules`, which may be NULL, the first four planes are corners. Faults, at the
 * candidate's position: NOT_FINITE. */
bbc_result bbc_survey_boxes(const float *planes, size_t plane_count, const int32_t *candidates,
                            size_t count, const bbc_box_rules *rules);

enum { BBC_ROTATED_PLANES = 5 /* cx, cy, w, h and radians, where other boxes have four corners */ };

typedef struct {
    const bbc_box_rules *rules; /* or NULL */
    bool suppresses;            /* otherwise there is no NMS */
    bool agnostic;              /* classes suppress each other */
    float iou_threshold;
    size_t top_k;
} bbc_selection;

/* Surveys the candidates' boxes, and returns how many of the best NMS leaves. `out` gets those as
 * candidates, and then each one's box as a row of floats' bits; it has room for `top_k` or `count`,
 * whichever is less. Only NMS needs `work`. Faults: the survey's, and MISMATCH at its verdict. */
size_t bbc_select_work_length(size_t count);
bbc_result bbc_select(const float *planes, size_t plane_count, const int32_t *candidates,
                      size_t count, const bbc_selection *selection, int64_t *work, int32_t *out);

enum { BBC_MAX_PROTOTYPES = 32 /* what every YOLO uses; a tile of them fits in 4 KiB */ };

/* For each of `count` detections, writes 255 * sigmoid(coefficients . prototypes) within a region
 * of its mask, which has the prototypes' cells in rows of `width`. `coefficients` has a plane for
 * each prototype, and `regions` planes of x1, y1, x2 and y2. */
bbc_result bbc_combine_prototypes(const bbc_head *heads, size_t head_count,
                                  const bbc_role *prototypes, size_t width,
                                  const float *coefficients, const int32_t *regions, size_t count,
                                  uint8_t *masks);

/* ---- Non-maximum suppression (nms.c, nms_rotated.c) ---------------------------------------- */

enum { BBC_MAX_NMS_BOXES = 16777216 /* 2^24, whose work still fits a 32-bit machine */ };

/* Both functions keep at most `top_k` boxes, write their indices to `kept`, best first, and return
 * how many there are. Only boxes of one group suppress each other; `groups` may be NULL. `work` has
 * bbc_nms_work_length(count) words. Faults, at the index of the box: NOT_FINITE. */
size_t bbc_nms_work_length(size_t count);

/* Greedy NMS on x1, y1, x2, y2, given as rows or as `planar` planes. Without `scores`, they are
 * sorted best first already. */
bbc_result bbc_nms(const float *boxes, bool planar, const float *scores, const int32_t *groups,
                   size_t count, float threshold, size_t top_k, int32_t *work, int64_t *kept);

/* ProbIoU NMS on planes of cx, cy, w, h and radians, which are sorted best first. A suppressed box
 * still suppresses others. */
bbc_result bbc_nms_rotated(const float *planes, const int32_t *groups, size_t count,
                           float threshold, size_t top_k, int32_t *work, int64_t *kept);

/* ---- Masks (masks.c) ----------------------------------------------------------------------- */

/* Output pixel i samples the input at (i + 0.5) * gain + pad, in input pixels. Only pixels from
 * `first` to `last` - 1 are written. */
typedef struct {
    double gain, pad;
    size_t first, last;
} bbc_sampling;

/* Resamples one mask bilinearly. With `binary` it writes whether a value is above 127.5, and
 * otherwise the rounded value. */
bbc_result bbc_resample_mask(const uint8_t *mask, size_t width, size_t height, uint8_t *out,
                             size_t out_width, size_t out_height, const bbc_sampling *x,
                             const bbc_sampling *y, bool binary);

/* ---- Painting (paint.c) -------------------------------------------------------------------- */

/* A picture of three bytes to a pixel. Strides count bytes from the top left pixel's first channel,
 * and may be negative. Whatever falls outside the picture is left out.
 *
 * Below, a box is four numbers: pixels x1 to x2 - 1 of rows y1 to y2 - 1. A colour is three bytes,
 * in the picture's own order. Later shapes cover earlier ones. */
typedef struct {
    uint8_t *pixels;
    int32_t width, height;
    ptrdiff_t row_stride, pixel_stride, channel_stride;
} bbc_canvas;

/* Paints outlines that lie just inside the boxes. */
void bbc_paint_boxes(const bbc_canvas *canvas, const int32_t *boxes, int32_t line_width,
                     const uint8_t *colours, size_t count);

enum { BBC_LINE_FIELDS = 5 /* x1, y1, x2, y2 and radius */ };

/* Paints smooth lines with round ends, but none that has a value that is not finite. */
void bbc_paint_lines(const bbc_canvas *canvas, const float *lines, const uint8_t *colours,
                     size_t count);

/* Tints a mask with an `opacity` of 0 to 255, and paints its outer `edge` pixels solid. `flags` has
 * a 0 or 1 for each pixel of the box and of a margin of `edge` pixels around it. */
void bbc_paint_mask(const bbc_canvas *canvas, const uint8_t *flags, const int32_t *box,
                    uint16_t edge, uint8_t opacity, const uint8_t *colour);

/* Fills boxes with their colours and writes on them with their inks. `text` has the ink's opacity
 * for each box in turn, column by column. It stops at a box that `text` is too short for. */
void bbc_paint_captions(const bbc_canvas *canvas, const uint8_t *text, size_t size,
                        const int32_t *boxes, const uint8_t *colours, const uint8_t *inks,
                        size_t count);

/* Which parts of a picture are taken, in squares with a side of 2^cell_bits pixels. */
typedef struct {
    uint8_t *cells; /* ((width >> cell_bits) + 1) * ((height >> cell_bits) + 1) zeros */
    int32_t width, height;
    uint8_t cell_bits; /* at most 8 */
    int32_t caption_height;
    int64_t total_width; /* the most that all captions may have together */
} bbc_room;

/* Writes a place for each caption in turn: a box that touches its own, overlaps no caption by a
 * whole cell, and covers at most `most_hidden` pixels of the small boxes. Each has two `widths`,
 * which are tried in turn unless 0. A caption with no room gets four zeros. */
void bbc_place_captions(const bbc_room *room, const int32_t *small_boxes, size_t small_count,
                        const int32_t *boxes, const int32_t *widths, const int32_t *most_hidden,
                        size_t count, int32_t *places);

/* ---- Polygons (polygons.c) ----------------------------------------------------------------- */

/* Ring i is points starts[i] to starts[i + 1] - 1. A point is an x and a y. */
typedef struct {
    const float *points;
    size_t point_count;
    const int64_t *starts;
    size_t count;
} bbc_rings;

/* For each ring in turn, sets the pixels of plane plane_of[i] whose centres are inside it to
 * value_of[i]. `crossings` is scratch of width * (height + 1) zeros, and is left so. */
bbc_result bbc_fill_rings(const bbc_rings *rings, const int32_t *plane_of, const uint8_t *value_of,
                          uint8_t *planes, size_t plane_count, size_t width, size_t height,
                          uint8_t *crossings);

/* The points whose x or y is at least `limit`, or at most that. */
typedef struct {
    float limit;
    bool is_y, keeps_lower;
} bbc_half_plane;

/* Cuts each ring to one side of a line, into room for twice as many points. Writes one more entry
 * to `starts` than there are rings, and returns the last. A ring can be left empty. */
bbc_result bbc_clip_rings(const bbc_rings *rings, const bbc_half_plane *side, float *points,
                          size_t capacity, int64_t *starts);

/* ---- IDX headers (idx.c) ------------------------------------------------------------------- */

enum { BBC_IDX_MAX_RANK = 32 /* the most dimensions that NumPy 1 allows */ };

typedef struct {
    uint8_t type, rank;
    uint32_t shape[BBC_IDX_MAX_RANK];
    int64_t values_size;
} bbc_idx_header;

/* Returns the header's size. Faults: CUT_SHORT, BAD_MAGIC, BAD_TYPE, BAD_COUNT (the rank), and
 * TOO_LARGE when the dimensions that are not zero multiply to 2^62 bytes or more. */
bbc_result bbc_parse_idx_header(const uint8_t *data, size_t size, bbc_idx_header *header);

/* ---- TFRecord framing (records.c, crc32c.c) ------------------------------------------------ */

enum {
    BBC_RECORD_HEADER_SIZE = 12, /* a uint64 length and its uint32 checksum */
    BBC_RECORD_FOOTER_SIZE = 4   /* the data's checksum */
};

/* The Castagnoli CRC, as yet unmasked. */
uint32_t bbc_crc32c(const uint8_t *data, size_t size);

/* Returns the size, with its framing, of the record whose header starts `data`. Faults: CUT_SHORT,
 * BAD_CHECKSUM, TOO_LARGE (2^48 bytes or more). */
bbc_result bbc_record_size(const uint8_t *data, size_t size);

/* The same, but the whole record must be there. BAD_CHECKSUM is at 12 if it is the data's. */
bbc_result bbc_verify_record(const uint8_t *data, size_t size);

/* Finds up to `capacity` whole records with good checksums. Returns how many, and writes one more
 * entry than that to `starts`. With `headers_only` the data is not checked, and the last record may
 * end past `size`. Like every function here that takes many records, it stops before a bad one, and
 * reports the fault only if that is the first. */
bbc_result bbc_split_records(const uint8_t *data, size_t size, bool headers_only, int64_t *starts,
                             size_t capacity);

/* Fills in both checksums of records that have only their lengths and data. Faults: CUT_SHORT. */
bbc_result bbc_seal_records(uint8_t *data, size_t size);

/* Copies bytes starts[i] to ends[i] - 1 of `data`, for each i in turn, to `out`, which must not
 * overlap it. Returns their total size. Faults, at i: BAD_ARGUMENT if they are not all in `data`,
 * TOO_LARGE if they do not fit. */
bbc_result bbc_gather_records(const uint8_t *data, size_t size, const int64_t *starts,
                              const int64_t *ends, size_t count, uint8_t *out, size_t capacity);

/* ---- Examples (example_parse.c, example_encode.c) ------------------------------------------ */

/* The three lists have the numbers of their fields in protobuf's Feature message. */
enum bbc_kind { BBC_NO_KIND, BBC_BYTES_LIST, BBC_FLOAT_LIST, BBC_INT64_LIST, BBC_FEATURE_LIST };
enum {
    BBC_MAX_GROUP_DEPTH = 100,   /* protobuf's own default limit on nesting */
    BBC_PARSED_HEADER_WORDS = 5, /* the five numbers that start the result of bbc_parse_examples */
    BBC_ENTRY_WORDS = 5          /* the five that describe each entry there */
};

/* Parses the framed records at `starts` or, if that is NULL, all of `data` as one bare record.
 * Returns the length of `work` that this needs, and fills it only if it has that `capacity`:
 *   - the number of records parsed, then of entries, bytes values, floats and int64s;
 *   - for each record, the number of entries up to its end;
 *   - each entry: its key's start and end in `data`, its kind, and its values' first and end index;
 *   - each bytes value's start and end in `data`, then the int64s, then the floats.
 * With `sequence`, an entry of kind FEATURE_LIST is followed by its steps, whose keys start at -1.
 * Faults: CUT_SHORT, BAD_FIELD, TOO_DEEP, BAD_TEXT (a key that is not UTF-8). */
bbc_result bbc_parse_examples(const uint8_t *data, size_t size, const int64_t *starts, size_t count,
                              bool sequence, int64_t *work, size_t capacity);

typedef struct {
    const uint8_t *key;
    size_t key_size;
    enum bbc_kind kind;
    int64_t row_length; /* the number of values that a row must have, or -1 */
    int64_t raw_size;   /* if not -1, a row is one bytes value of this size, which is copied */
    bool optional;      /* a feature that is absent or has no kind is an empty row */
    void *values;       /* floats, int64s, raw rows, or a start and an end in the input for each */
    size_t used, capacity;
    int64_t *ends;                          /* receives `used` after each row, unless it is NULL */
    size_t entry_start, entry_end, pending; /* scratch */
} bbc_column;

/* Appends one row to each column for each framed record, and returns the number of rows. Columns
 * are sorted by key size and then key. Faults as above and, at the index of the column, MISMATCH
 * and TOO_LARGE (it is full). The values of other features are skipped unread. */
bbc_result bbc_parse_columns(const uint8_t *data, size_t size, const int64_t *starts, size_t count,
                             bbc_column *columns, size_t column_count);

/* Values run from index row_starts[row] to row_starts[row + 1] or, if that is NULL, are
 * `row_length` to a row. Bytes values are divided likewise, by `value_starts` or `value_size`. */
typedef struct {
    const uint8_t *key;
    size_t key_size;
    enum bbc_kind kind;
    const uint8_t *values;
    size_t values_size;
    const int64_t *row_starts;
    size_t row_length;
    const int64_t *value_starts;
    size_t value_count, value_size;
} bbc_source_column;

/* Both functions write framed Examples that are not yet sealed, and return their size. They need
 * some slack, and so return more than `capacity`, having written nothing, to ask for that much.
 * Starts and staged Examples must not change during the call; a column's values may. */
bbc_result bbc_encode_columns(const bbc_source_column *columns, size_t column_count,
                              size_t row_count, uint8_t *out, size_t capacity);

/* A staged Example is a count of features. Each is the size of its key, the key, its kind, a count
 * of values, for bytes that many starts and an end, and the values. Every number is an int64. */
bbc_result bbc_encode_staged(const uint8_t *staged, size_t size, uint8_t *out, size_t capacity);

/* ---- YOLO labels (labels.c) ---------------------------------------------------------------- */

typedef struct {
    double class_id;
    double box[4];       /* the next four numbers or, for a polygon, its bounds as x1, y1, x2, y2 */
    uint64_t hash;       /* of the file's index and every number */
    int64_t first_value; /* of a row with seven or more columns: where those after the class are */
    int32_t file, line, columns;
    int16_t is_polygon;
    int16_t is_readable; /* otherwise column `columns`, counted from 0, is not a finite number */
} bbc_label_row;

/* File i is bytes starts[i] to starts[i + 1]. Returns the number of lines that are neither blank
 * nor comments, and writes as many as fit. An odd number of columns from 7 is a polygon, unless it
 * is `pose_columns`. `values` has room for size / 2 + file_count numbers, as each needs a
 * separator.
 */
bbc_result bbc_parse_labels(const uint8_t *text, size_t size, const int64_t *starts,
                            size_t file_count, int32_t pose_columns, bbc_label_row *rows,
                            size_t capacity, float *values);

/* ---- Pictures as three planes of bytes (scale.c, hsv.c) ------------------------------------ */

/* Resamples a picture bilinearly into part of another, in steps of 1/64 pixel. */
bbc_result bbc_scale_picture(const uint8_t *picture, size_t width, size_t height, uint8_t *out,
                             size_t out_width, size_t out_height, const bbc_sampling *x,
                             const bbc_sampling *y);

/* Turns the hue of RGB pixels by 0 to 1 of the circle, and scales saturation and value by 0 to 2.
 */
bbc_result bbc_adjust_hsv(const uint8_t *picture, size_t pixel_count, float hue, float saturation,
                          float value, uint8_t *out);

/* ---- Camera frames to a model's input (frames.c) ------------------------------------------- */

/* Pixels of one to three bytes, and where to sample them. Steps are in bytes. Along an axis with a
 * negative step, the first pixel is the one at the highest address. */
typedef struct {
    size_t size; /* from the lowest byte to past the highest */
    size_t height, width, channels;
    int64_t row_step, pixel_step, channel_step;
    bbc_sampling x, y;
} bbc_frame_plane;

enum bbc_input_type {
    BBC_INPUT_FLOAT32,
    BBC_INPUT_FLOAT16,
    BBC_INPUT_INT8,
    BBC_INPUT_UINT8,
    BBC_INPUT_INT16,
    BBC_INPUT_UINT16
};

/* One channel of a model's input holds level * gain + bias, where a level is from 0 to 255.
 * Integers are rounded, and saturate. */
typedef struct {
    float mix[3]; /* the level's share of each of the frame's channels, each between -4 and 4 */
    float offset; /* added to that sum, which is then clamped */
    float pad;    /* the level around the picture */
    float gain, bias;
} bbc_input_channel;

typedef struct {
    size_t width, height, channel_count; /* one channel or three */
    bool channels_last;
    enum bbc_input_type type;
    bbc_input_channel channels[3];
} bbc_model_input;

/* Resamples bilinearly to whole levels, mixes colours, normalizes and pads, writing all of
 * `out`, which is aligned for its type. `data` has each plane's lowest byte. The planes hold at
 * most three channels between them, and their samplings cover the same part of the output.
 * Its tables and lines take about 130 kB of stack. */
bbc_result bbc_prepare_frame(const uint8_t *const *data, const bbc_frame_plane *planes,
                             size_t plane_count, const bbc_model_input *input, uint8_t *out,
                             size_t out_size);

/* ---- Turned pictures (warp.c) -------------------------------------------------------------- */

/* Output point (u, v) shows the canvas at x[0] * u + x[1] * v + x[2], and likewise for y. Pixel i
 * covers i to i + 1. The picture's corner is at (left, top) of the canvas, which cuts it off. */
typedef struct {
    double x[3], y[3];
    int32_t left, top, canvas_width, canvas_height;
} bbc_warp;

/* Samples three planes bilinearly, in steps of 1/64 pixel, into the output pixels whose centres
 * show the picture. Sides are at most 2^24, gains 2^14 and shifts 2^30. */
bbc_result bbc_warp_picture(const uint8_t *picture, size_t width, size_t height, uint8_t *out,
                            size_t out_width, size_t out_height, const bbc_warp *warp);

/* ---- Rows of text (rows.c) ----------------------------------------------------------------- */

enum bbc_cell_kind { BBC_CELL_INT64, BBC_CELL_FLOAT32, BBC_CELL_TEXT };
enum {
    BBC_NUMBER_MAX_SIZE = 32, /* an int64 needs 20 bytes, and digits are stored eight at a time */
    BBC_PREFIX_MAX_SIZE = 32  /* this many bytes are copied in one move */
};

typedef struct {
    uint8_t prefix[BBC_PREFIX_MAX_SIZE]; /* written before each cell */
    size_t prefix_size;
    enum bbc_cell_kind kind;
    const void *values; /* one for each row; for text, an int64 index into the texts */
    size_t width;       /* numbers are padded on the left to this many bytes */
    int decimals;       /* for floats; -1 writes the fewest digits that read back the same */
} bbc_text_column;

/* Writes rows of cells and returns their size. Text i is bytes text_starts[i] to text_starts[i + 1]
 * of `texts`. Floats that are not finite are written as null. Faults: TOO_LARGE, at the row that
 * may not fit. */
bbc_result bbc_format_rows(const bbc_text_column *columns, size_t column_count, size_t row_count,
                           const uint8_t *texts, const int64_t *text_starts, size_t text_count,
                           uint8_t *out, size_t capacity);

#endif
