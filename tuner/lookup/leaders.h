/* leaders.h - which of a tuned size's fastest rows a forecast chooses among. A run checks the same
 * ones for serving. */
#ifndef LOOKUP_LEADERS_H
#define LOOKUP_LEADERS_H

#include <stdbool.h>

enum { FORECAST_LEADERS = 16, LEADERS_PER_GRID = 4, ROWS_CONSULTED = 128 };
#define MAX_LEADER_SLOWDOWN 2 /* over the size's winner */

/* All zero is none yet. */
typedef struct {
    float blocks[FORECAST_LEADERS];
    int count;
} leader_set;

/* Whether a further row could be one, going by its time over the winner's. */
static inline bool leaders_have_room(const leader_set *set, double ratio)
{
    return set->count < FORECAST_LEADERS && ratio <= MAX_LEADER_SLOWDOWN;
}

/* Offers the next fastest row. The fastest of a size mostly have the same tile, and would all leave
 * the same SMs idle. So only a few with each number of blocks are taken. */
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
