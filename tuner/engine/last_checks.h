/* last_checks.h - what only a winner goes through, or whatever `tune verify` was asked about:
 * inputs far outside the spec's ranges, which can only warn, and compute-sanitizer on request. */
#ifndef ENGINE_LAST_CHECKS_H
#define ENGINE_LAST_CHECKS_H

#include "engine/task.h"

typedef enum { LAST_WIDE_INPUTS, LAST_MEMCHECK, LAST_RACECHECK, LAST_CHECK_COUNT } last_check;

/* What a task has sent to each check so far. All zero is nothing. */
typedef struct {
    map points[LAST_CHECK_COUNT];
} last_checks;

/* They are over if this leaves no job out. */
tune_status last_checks_advance(task *t, last_checks *sent, tune_error *err);
void last_checks_take_wide(task *t, const job *j);
tune_status last_checks_take_sanitized(task *t, const job *j, tune_error *err);
void last_checks_free(last_checks *sent);

#endif
