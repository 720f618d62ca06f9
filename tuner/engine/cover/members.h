/* members.h - chooses configurations that complement each other. Each next one is that which most
 * lowers the mean loss, were the best member served at every size where it was timed. */
#ifndef ENGINE_COVER_MEMBERS_H
#define ENGINE_COVER_MEMBERS_H

#include "engine/cover/timings.h"

/* Positions among the candidates, the most useful first. */
typedef struct {
    int positions[MAX_MEMBERS];
    int count;
} member_list;

/* Of those that may be served, going by all sizes but those of the fold `left_out`. */
tune_status members_choose(const timings *t, int left_out, member_list *out, tune_error *err);

/* Those that are worth checking, since they would add to what may be served already. */
tune_status members_to_check(const timings *t, member_list *out, tune_error *err);

/* Of the sizes where the candidate was timed, that in the middle of those where it did well. */
size member_home(const timings *t, int position);

#endif
