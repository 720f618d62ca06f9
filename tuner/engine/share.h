/* share.h - dividing sizes or a space among shards. They never talk, so each computes the same. */
#ifndef ENGINE_SHARE_H
#define ENGINE_SHARE_H

#include "lua/spec/spec.h"

enum { MAX_SHARES = 10000 };

/* One of `count`, from 0. A count of 0 or 1 is the whole. */
typedef struct {
    int index, count;
} share;

/* Keeps only this share's `sizes`, in their order. They lie close together, and cost about as much
 * as any other share's. `sizes` is an array of size, with at least one for each share. */
tune_status share_sizes(share own, buffer *sizes, tune_error *err);

/* Which of `count` slices of a kernel's space has the point. It is the same at every size, and for
 * all points that differ only in `runtime` tunables, unless that would leave a slice with none. */
int slice_of(const spec_info *kernel, point point, int count);

#endif
