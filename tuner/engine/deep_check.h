/* deep_check.h - what a configuration passes at a tuned size before it can win or be served: the
 * GPU worker's deep check, and then a check on a second set of inputs. */
#ifndef ENGINE_DEEP_CHECK_H
#define ENGINE_DEEP_CHECK_H

#include "engine/task.h"

bool deep_check_is_due(const task *t, point point); /* which has a trial */

/* Takes these a step further. They have all passed or failed if this leaves no check out. */
tune_status deep_check_advance(task *t, const point *points, size_t count, tune_error *err);
tune_status deep_check_take(task *t, const job *j, tune_error *err);
tune_status deep_check_take_second(task *t, const job *j, tune_error *err);

/* For a fresh task: checks what has a stored fault yet has passed its first look, and then measures
 * it again to replace that fault. It is done when it leaves no job out. */
tune_status deep_check_clear_stored_faults(task *t, tune_error *err);

/* Disqualifies what the database now says is wrong at this size, or flaky at any. */
tune_status deep_check_apply_stored_faults(task *t, tune_error *err);

/* Warns, once for each kind, that passing a check shows less than it seems to. */
void deep_check_tell_weakness(task *t, const check_weakness *w);

#endif
