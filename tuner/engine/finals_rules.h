/* finals_rules.h - who enters a final or a heat, and who wins. The rules read only their arguments.
 *
 * First looks are brief and far apart, and clocks drift, so the leaders are timed again together in
 * a final, and only that result counts. A GPU that has been idle is also slow until it warms up,
 * which may keep a good configuration out of the final. So contenders are first timed again in
 * heats, from the earliest on, until a heat comes out as it did the first time. */
#ifndef ENGINE_FINALS_RULES_H
#define ENGINE_FINALS_RULES_H

#include "engine/trials.h"

enum { HEAT_SIZE = 16 };

/* `shown` are those that the report sets beside the winner, which enter from further behind. They
 * and `stored_winner` may be NO_POINT, or have no trial. */
point_list finals_choose_finalists(const trials *all, point stored_winner, const point_list *shown);

/* The finalists that are close enough to win, and so need the deep check first. */
point_list finals_contenders(const trials *all, const point_list *finalists);

/* The next heat, all of one warm-up; empty if the final can be held. */
point_list finals_choose_heat(const trials *all, const point_list *finalists);

/* Updates which times are trusted. Call it before the heat's `costs` replace the old ones. */
void finals_review_heat(trials *all, const point_list *heat, const double *costs,
                        bool has_several_cards);

/* The winner's position in `finalists`, whose trials are all correct and hold the final's results.
 * *ties is how many cannot be told apart from the best. Among those and the best, the stored winner
 * wins, or else the lowest point, so that noise does not change the winner from run to run. */
int finals_pick_winner(const trials *all, const point_list *finalists, point stored_winner,
                       int *ties);

#endif
