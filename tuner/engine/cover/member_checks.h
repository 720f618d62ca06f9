/* member_checks.h - puts the configurations that a portfolio would gain most from through the
 * checks that anything must pass to be served, and finds where those that have failed at a probe
 * are still right. */
#ifndef ENGINE_COVER_MEMBER_CHECKS_H
#define ENGINE_COVER_MEMBER_CHECKS_H

#include "engine/cover/members.h"
#include "engine/cover/sites.h"

/* The caller sets the first two, which are borrowed, and leaves the rest zero. */
typedef struct {
    timings *timings;
    sites *sites;
    task_runner *busy; /* that of the batch which is being checked, or NULL */
    double batch_start, batch_s;
} member_checks;

/* Sets *is_over once nothing is left that could be checked by `deadline`, a time by clock_now. */
tune_status member_checks_advance(member_checks *m, double deadline, bool *is_over,
                                  tune_error *err);

#endif
