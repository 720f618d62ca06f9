/* finals.h - takes a task from its first looks to a stored winner, by finals_rules.h. */
#ifndef ENGINE_FINALS_H
#define ENGINE_FINALS_H

#include "engine/task.h"

/* With no job out: submits the next first looks, heat, deep check or final. If none is needed, or
 * nothing is correct, the task leaves this stage. */
tune_status finals_advance(task *t, tune_error *err);
tune_status finals_take_heat(task *t, const job *heat, tune_error *err);
tune_status finals_take_final(task *t, const job *final, tune_error *err);

/* Those that would need the deep check if the final were held now. */
point_list finals_contenders_now(const task *t);

#endif
