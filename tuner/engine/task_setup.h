/* task_setup.h - what the spec and the database say about one size, before anything is measured. */
#ifndef ENGINE_TASK_SETUP_H
#define ENGINE_TASK_SETUP_H

#include "engine/reference.h"
#include "engine/task.h"

typedef struct {
    task *task;
    space *searched;
    space *allowed; /* wider: the default and stored rows may compete even if not searched */
    reference_chooser reference;
    buffer stored;        /* of point: those that have rows at this size, the best first */
    buffer retries;       /* of point: stored, but worth measuring again */
    point settled_winner; /* of an earlier run's final, if that still holds; else NO_POINT */
} task_setup;

/* Gives `t` its problem and its stored trials, and moves it past the stages that an earlier run has
 * finished. The caller ends *out with task_setup_free, even on failure. */
tune_status task_set_up(task *t, task_setup *out, tune_error *err);
void task_setup_free(task_setup *s);

/* Makes the stored rows of its problem current, and any others at its size stale. */
tune_status task_review_rows(const task *t, tune_error *err);

#endif
