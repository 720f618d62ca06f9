/* task_runner.h - takes one size through its stages: the search, the finals and the checks. No
 * stage blocks. Each has a function that submits its next jobs, and one that takes a finished job.
 * An error from here ends the run; one that ends only this size goes into its report. */
#ifndef ENGINE_TASK_RUNNER_H
#define ENGINE_TASK_RUNNER_H

#include "engine/task.h"

typedef struct task_runner task_runner;

/* Borrows `run` and `report`. `deadline` is as in workload. Unless *out is NULL, the
 * caller ends it with task_runner_end, even on failure; that fills the report. */
tune_status task_runner_start(run_context *run, size_report *report, double deadline, bool is_fresh,
                              task_runner **out, tune_error *err);
void task_runner_end(task_runner *r);

tune_status task_runner_advance(task_runner *r, tune_error *err);
tune_status task_runner_take(const job *finished, tune_error *err); /* by the one that sent it */

task *task_runner_task(task_runner *r);

/* As task_runner_start, but the runner does only what the next three ask. `nearest` is the ended
 * report of its size or, if that is not tuned, of the nearest that is. */
tune_status task_runner_start_for_checks(run_context *run, size_report *report,
                                         const size_report *nearest, task_runner **out,
                                         tune_error *err);

/* Gives it a trial for a configuration that has been right only at other sizes, unless it has one.
 * No row is stored for that. */
tune_status task_runner_adopt(task_runner *r, point point, tune_error *err);

/* Checks these for serving, which is over when advancing sets *is_done. */
tune_status task_runner_ask_checks(task_runner *r, const point_list *members, tune_error *err);
tune_status task_runner_advance_checks(task_runner *r, bool *is_done, tune_error *err);

/* How many more configurations its search will probably try; UINT64_MAX if there is no telling. */
uint64_t task_runner_guess_left(const task_runner *r);

#endif
