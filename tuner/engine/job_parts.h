/* job_parts.h - jobs whose entrants do different work, as in spec_work.h. A race has one right
 * output, so such a job goes to the backend in parts, one for each amount of work, and comes back
 * whole. Each part has a workload of its own, with the reference for that work. */
#ifndef ENGINE_JOB_PARTS_H
#define ENGINE_JOB_PARTS_H

#include "engine/task.h"

/* As backend_submit, for any job. */
tune_status job_parts_submit(const run_context *run, job *j, tune_error *err);

/* Takes a job from the backend, even on failure. *out, which the caller owns, is that job; or for a
 * part, the whole once that is complete; or else NULL. */
tune_status job_parts_collect(const run_context *run, job *j, job **out, tune_error *err);

#endif
