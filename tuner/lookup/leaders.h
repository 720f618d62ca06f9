/* leaders.h - which of a tuned size's fastest rows a forecast chooses among. A run checks the same
 * ones for serving. */
#ifndef LOOKUP_LEADERS_H
#define LOOKUP_LEADERS_H

#include <stdbool.h>

enum { FORECAST_LEADERS = 16, LEADERS_PER_GRID = 4, ROWS_CONSULTED = 128 };
#define MAX_LEADER_SLOWDOWN 2 /* relative to the size's winner */

/* The leaders chosen so far. All zero is an empty set. */
typedef struct {
    float blocks[FORECAST_LEADERS];
    int count;
} leader_set;

/* Whether a row that takes `ratio` times the winner's time could still be a leader. */
static inline bool leaders_have_room(const leader_set *set, double ratio)
{
    return set->count < FORECAST_LEADERS && ratio <= MAX_LEADER_SLOWDOWN;
}

/* Adds the next fastest row, unless enough leaders have its number of blocks. The fastest rows of a
 * size mostly have the same tile, so at another size they would all leave the same SMs idle. */
static inline bool leaders_admit(leader_set *set, float blocks)
{
    int alike = 0;
    for (int i = 0; i < set->count; i++)
        alike += set->blocks[i] == blocks;
    if (alike < LEADERS_PER_GRID)
        set->blocks[set->count++] = blocks;
    return alike < LEADERS_PER_GRID;
}

#endif
