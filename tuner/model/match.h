/* match.h - whether a plan gives a compiled kernel what it needs, found with no GPU. */
#ifndef MODEL_MATCH_H
#define MODEL_MATCH_H

#include "base/notifier.h"
#include "model/program.h"

/* TUNE_BAD_INPUT, naming the kernel and the cause, if not. `entries` is the unit's. */
tune_status program_match(const program *p, const buffer *entries, const launch_plan *plan,
                          tune_error *err);

/* Warns of what may or may not work, if `told` does not have it yet. */
void program_warn(const program *p, const buffer *entries, const launch_plan *plan,
                  const notifier *to, map *told);

#endif
