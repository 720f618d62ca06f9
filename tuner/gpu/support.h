/* support.h - the kernels in support.cu, in the order in which they are compiled and loaded, and
 * their parameter types. It compiles both as C and as CUDA. */
#ifndef GPU_SUPPORT_H
#define GPU_SUPPORT_H

/* clang-format off */
#define SUPPORT_KERNELS(X) \
    X(fill) X(poison) X(poison_shared) X(write_guard) X(check_guard) X(checksum) X(summarize) \
    X(find_scales) X(sort_step) X(compare) X(peek) X(flush_l2) X(copy) X(block_stream) X(probe) X(background_load)
/* clang-format on */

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
