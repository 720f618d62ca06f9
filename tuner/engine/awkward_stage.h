/* awkward_stage.h - finds and stores where around a tuned size each member of its portfolio may be
 * served. In a round, the members pass the deep check and then walk their awkward sizes. The tasks
 * of a backend take turns, so that each knows what the others have checked. */
#ifndef ENGINE_AWKWARD_STAGE_H
#define ENGINE_AWKWARD_STAGE_H

#include "engine/portfolio.h"

/* Private to awkward_stage.c. All zero is no round. */
typedef struct {
    bool is_idle_round;
    buffer points; /* of point: the members, and then any that get only the deep check */
    size_t member_count;
    struct awkward_member *members; /* NULL until the deep check is over */
    const struct awkward_member *first_to_crash;
    int step; /* of the walks, which use the two sets of inputs by turns */
} check_round;

typedef struct {
    portfolio portfolio;
    check_round round;
} awkward_stage;

/* Returns whether the turn is, or now becomes, this task's. */
bool awkward_stage_take_turn(task *t);
void awkward_stage_end_turn(awkward_stage *s); /* if it has it; frees the round */

/* Prepares a round of just these, which have trials, whatever they have passed before. */
tune_status awkward_stage_start_round(awkward_stage *s, const point_list *members, tune_error *err);

/* The rest are for the task whose turn it is. */

/* Starts a round of idle checks, during the search. It stores only the members that pass at every
 * size. `also` get only the deep check. */
tune_status awkward_stage_start_idle_round(awkward_stage *s, const point_list *also,
                                           tune_error *err);

/* These leave no check out only when the round is over, or when no member is left to check. */
tune_status awkward_stage_advance_round(awkward_stage *s, tune_error *err);
tune_status awkward_stage_advance(awkward_stage *s, tune_error *err); /* or a new final is due */

tune_status awkward_stage_take(awkward_stage *s, const job *j, tune_error *err);

#endif
