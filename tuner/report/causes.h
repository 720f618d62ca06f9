/* causes.h - failures grouped by cause: the same status, and the same headline apart from its
 * numbers. All zero is an empty list. */
#ifndef REPORT_CAUSES_H
#define REPORT_CAUSES_H

#include "base/map.h"
#include "db/problems.h"
#include "model/config.h"

typedef struct {
    int64_t count;
    size_t arrival; /* settles the order of equal counts */
    /* The first case. The message is printable, and the problem borrowed. */
    const stored_problem *problem;
    point point;
    outcome result;
} cause;

typedef struct {
    buffer causes; /* of cause */
    map by_pattern;
} cause_list;

/* Counts a failed row. Past a thousand causes of all statuses, it drops the rows of new ones. */
tune_status causes_add(cause_list *list, const layout *layout, const stored_problem *problem,
                       const stored_row *row, tune_error *err);

/* Puts the commonest first. Add nothing afterwards. */
void causes_sort(cause_list *list);
void causes_free(cause_list *list);

/* The start of the most telling line: the first with "error" in it, or else the first. */
const char *message_headline(const char *message);

/* TUNE_DATABASE if the layout lacks the row's configuration. */
tune_status point_of_row(const layout *layout, const stored_row *row, point *out, tune_error *err);

#endif
