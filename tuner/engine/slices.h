/* slices.h - a search whose space several shards divide among them, and the marks in the database
 * by which a later run knows that a search was finished, whole or in slices. */
#ifndef ENGINE_SLICES_H
#define ENGINE_SLICES_H

#include "engine/run.h"

bool slice_searches(const run_options *o, point point); /* spec_searches, within o->slice */
void slice_narrow(const run_options *o, space *space);  /* `space` then borrows `o` */
uint64_t slice_budget(const run_options *o);

/* `search` is a hash of all that decides the search, other than the slice. */
tune_status slice_mark_finished(const run_options *o, int64_t problem, uint64_t search,
                                tune_error *err);

/* In how many slices it was finished before: 0 if it was not, 1 if by a run like this one. */
tune_status slices_count_finished(const run_options *o, int64_t problem, uint64_t search,
                                  int *count, tune_error *err);

#endif
