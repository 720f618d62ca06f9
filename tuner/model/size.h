/* size.h - problem sizes, and the lists of them that people type. */
#ifndef MODEL_SIZE_H
#define MODEL_SIZE_H

#include "base/buffer.h"

#include <stdint.h>

enum { MAX_RANK = 8, MAX_SIZES = 100000 };
#define MAX_EXTENT (INT64_C(1) << 48)

typedef struct {
    int rank;
    int64_t extent[MAX_RANK]; /* 1 to MAX_EXTENT */
} size;

typedef struct {
    char text[MAX_RANK * 21];
} size_text;

size_text size_format(const size *s); /* "16x4096x4096" */
bool size_equal(const size *a, const size *b);
uint64_t size_hash(uint64_t seed, const size *s);

/* How far apart two sizes of one rank are: the sum of |log2(a / b)| over the dimensions. */
double size_distance(const size *a, const size *b);

/* Whether no extent of either size is more than `ratio` times the other's. */
bool size_within_ratio(const size *a, const size *b, double ratio);

enum { NEAR_RATIO = 8 }; /* a result counts as evidence for sizes within this ratio */

/* Lua's integers wrap silently, so a size whose extents multiply to 2^62 is TUNE_TOO_LARGE. */
tune_status size_check_volume(const size *s, tune_error *err);

/* Reads one size. A single number sets every dimension. A `rank` of 0 accepts any rank. */
tune_status size_parse(const char *text, int rank, size *out, tune_error *err);

/* Appends the distinct sizes of a list such as "256..4096,16x64Kx8,@file" to `sizes`, an array of
 * `size`, in the order written. Unless `label` is NULL, of the lines of a file in the form
 * "KERNEL: SIZE", as a miss log has them, it takes only those that begin with `label`. */
tune_status size_list_parse(const char *label, const char *text, int rank, buffer *sizes,
                            tune_error *err);

/* As size_list_parse for "@" and the path, but the file need not name any size. */
tune_status size_list_read(const char *label, const char *path, int rank, buffer *sizes,
                           tune_error *err);

int64_t common_divisor(int64_t a, int64_t b); /* the greatest */

/* The product of its extents. */
double size_volume(const size *s);

#endif
