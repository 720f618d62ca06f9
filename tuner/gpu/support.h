/* support.h - the tuner's own kernels, which are in support/, and their parameter types. They make
 * the data, check the output and steady the timer, so that nothing large is ever copied to the
 * host. `peek`, `block_stream` and `probe` take one thread, and the rest any grid of whole warps.
 * This file compiles both as C and as CUDA. */
#ifndef GPU_SUPPORT_H
#define GPU_SUPPORT_H

/* Each one's file, and its name. */
/* clang-format off */
#define SUPPORT_KERNELS(X) \
    X(buffers, fill) X(buffers, poison) X(buffers, poison_shared) X(buffers, write_guards) \
    X(buffers, check_guards) X(buffers, checksums) \
    X(profile, summarize) X(profile, find_scales) X(profile, sort_step) \
    X(compare, compare) \
    X(timing, peek) X(timing, flush_l2) X(timing, copy) X(timing, block_stream) X(timing, probe) \
    X(timing, background_load)
/* clang-format on */

enum { GUARD_BYTES = 64 << 10, MAX_REGIONS = 8 };

typedef struct {
    unsigned char *data;
    unsigned long long bytes;
    void *found;      /* the flagged_elements of its guard zones, or its checksum */
    unsigned pattern; /* of its guard zones */
} region;

/* One launch takes several, since for a small buffer the launch is most of the cost. */
typedef struct {
    region at[MAX_REGIONS];
    int count;
} region_list;

/* A buffer's elements: those at `given`, or else drawn from min to max. Both parts of a complex
 * number are drawn, but a constant has no imaginary part. */
typedef struct {
    const char *given;
    double min, max;
    unsigned long long seed;
    int type, in_runs;
} element_source;

/* Elements that a kernel flagged. `not_first` is ~index of the first, so all zero means none. */
typedef struct {
    unsigned long long count, not_first;
} flagged_elements;

/* What `summarize` adds up. */
typedef struct {
    flagged_elements unwritten, nans; /* NaNs that are the poison; other NaNs */
    double magnitude, sum;            /* of the finite elements; of all */
    double imaginary_sum;             /* `sum` has only the real parts */
    unsigned long long wrapping_sum;  /* of their bits */
    unsigned long long unordered_hash;
    unsigned long long changed; /* the elements that differ from what they were */
    double log_change;          /* the sum of the binary logarithms of those differences */
} totals;

#endif
