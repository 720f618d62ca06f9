/* advice.h - what a run or a check tells a spec's author about it, on stderr. */
#ifndef CLI_ADVICE_H
#define CLI_ADVICE_H

#include "base/map.h"
#include "engine/run.h"

#include <stdio.h>

/* Warns of the first winner that seems to do more work in its time than its card can. `reports`
 * has `count` for each backend. */
void advise_on_speeds(const backend *first, const size_report *reports, size_t count);

/* For a size where nothing was correct: each kind of failure, with its count and its first case. */
void explain_failures(const run_options *run, const size_report *report);
void explain_default(const run_options *run, const size_report *report); /* that did not compile */

#endif
