/* awkward.h - which sizes one configuration is checked at, around a tuned size, and where it may
 * then be served. It knows nothing of GPUs or specs: it names a size, and is told what happened.
 *
 * The sizes are odd, one off a power of two, aligned to only 2, 4, 8 and 64, larger, tiny, thin,
 * long, and odd in one dimension alone. After a failure it finds the dimension to blame, and the
 * multiple or the bound that this must keep to. It then starts over within the narrower domain. */
#ifndef ENGINE_AWKWARD_H
#define ENGINE_AWKWARD_H

#include "model/size_domain.h"

typedef struct {
    size tuned;    /* where the configuration is right */
    double growth; /* of the largest size to try; under 1 if larger ones cost too much */
    bool (*allows)(void *context, const size *size); /* the constraints, and the device's limits */
    void *context;
    const size *retests; /* borrowed: sizes where it has failed before, which are tried last */
    int retest_count;
    bool is_square_side; /* the size is n, and the data is n x n, so it is checked as a matrix is */
} awkward_setting;

enum { MOST_AWKWARD_FAILURES = 6, MOST_AWKWARD_SIZES = 120 };

typedef struct {
    awkward_setting setting;
    size_domain domain;                   /* the result, once awkward_next has returned false */
    size failures[MOST_AWKWARD_FAILURES]; /* all that the domain was narrowed for */
    int failure_count;
    int pass_count;

    int shape; /* the kind of size to try next */
    size at;   /* the size that was last named */
    size least_passed, most_passed;
    uint64_t tried[MOST_AWKWARD_SIZES]; /* hashes */
    int tried_count;
    bool is_over;

    /* While it looks for what to blame: */
    int blamed; /* the suspected dimension, or -1 */
    size base;  /* it passes there; earlier dimensions are as near the failure as they may be */
    int64_t multiple; /* being tried for that dimension; 0 while it is as in the failure */
} awkward_walk;

void awkward_start(awkward_walk *w, awkward_setting setting);

/* Sets w->at, or returns false at the end. Call one of the next three before calling it again. */
bool awkward_next(awkward_walk *w);

void awkward_passed(awkward_walk *w);
void awkward_skipped(awkward_walk *w); /* it could not be run there */

/* Returns whether this is a new one of w->failures. Unless `may_look_further`, it narrows
 * the domain to what is known to be safe, and does not risk more failures to find the cause. */
bool awkward_failed(awkward_walk *w, bool may_look_further);

/* A size in the domain that the constraints allow, with extents of about `extent`; else the tuned
 * one. */
size awkward_size_near(const awkward_walk *w, int64_t extent);

/* The sizes that a configuration with no constraints would meet, from index 0. False past the
 * last. */
bool awkward_plain_size(const awkward_setting *s, int index, size *out);

/* Sizes near the tuned one that keep ever more of its divisors, since a constraint may ask for any
 * of those. Start with *divisor at 1. False past the last. */
bool awkward_next_aligned_size(const size *tuned, int64_t *divisor, size *out);

#endif
