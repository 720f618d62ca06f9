/* advice.h - what a run or a check tells a spec's author about it, on stderr. */
#ifndef CLI_ADVICE_H
#define CLI_ADVICE_H

#include "base/map.h"
#include "engine/run.h"

#include <stdio.h>

/* Warns of a name that is taken, of arguments that do not suit the kernel and of tunables that
 * nothing uses. Notes where the default breaks a constraint. */
tune_status advise_on_spec(spec *s, const device *device, const size *sizes, size_t count,
                           tune_error *err);

/* Warns of the first winner that seems to do more work in its time than its card can. `reports`
 * has `count` for each backend. */
void advise_on_speeds(const backend *first, const size_report *reports, size_t count);

/* Prints each line of a program's warnings that is not in `told` yet. The caller frees `told`. */
void warn_once(map *told, const char *lines);

/* Prints a failure's message, indented: of a compiler's log, the first error with its source. */
void print_cause(FILE *to, const char *message);

/* For a size where nothing was correct: each kind of failure, with its count and its first case. */
void explain_failures(const run_options *run, const size_report *report);
void explain_default(const run_options *run, const size_report *report); /* that did not compile */

#endif
