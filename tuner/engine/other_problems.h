/* other_problems.h - jobs on another problem than the task's own: another size, or other inputs. */
#ifndef ENGINE_OTHER_PROBLEMS_H
#define ENGINE_OTHER_PROBLEMS_H

#include "engine/task.h"

typedef struct {
    race_kind kind;
    size size;
    input_set inputs;
    sanitizer_tool sanitizer;
    const config *reference; /* NULL to go by the task's */
} other_problem;

/* Unless *is_made, the spec has no such problem, and nothing was submitted. */
tune_status other_problem_submit(task *t, other_problem wanted, const point_list *entrants,
                                 bool *is_made, tune_error *err);

typedef struct {
    enum {
        OTHER_PASSED,
        OTHER_PASSED_WITHOUT_REFERENCE,
        OTHER_FAILED,
        OTHER_UNCHECKED, /* through no fault of its own */
        OTHER_PENDING,   /* the reference failed, so it has been submitted again without one */
    } state;
    outcome outcome;
} other_result;

/* When such a job comes back, call the first once, and then the second for each entrant. */
void other_problem_count_failures(task *t, const job *j);
tune_status other_problem_read(task *t, const job *j, const entrant *e, other_result *out,
                               tune_error *err);

#endif
