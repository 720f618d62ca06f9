/* metric_format.h - metrics, as the commands print them. */
#ifndef MODEL_METRIC_FORMAT_H
#define MODEL_METRIC_FORMAT_H

#include "base/table.h"
#include "model/format.h"
#include "model/objective.h"

/* As format_rate. The result's own rate comes first, which it has where tunables change the work.
 */
figure format_speed(double flops, double bytes, const outcome *result);

/* "1.23e+06", or with a unit and a spread "41.2 mJ ±0.4%"; "" if the result lacks the metric. */
figure format_metric(const outcome *result, const char *name);

/* A table's columns for metrics. All zero is none. */
typedef struct {
    char names[MAX_METRICS][METRIC_NAME_BYTES];
    int count;
} metric_columns;

/* These add columns that are not there yet, as far as there is room. A spread is shown with its
 * metric, and "tflop_s" as the speed. */
void metric_columns_add(metric_columns *columns, const char *name);
void metric_columns_add_all(metric_columns *columns, const outcome *result);

/* Adds a cell for each column: the result's figure, or with NULL the heading. */
void metric_columns_write(const metric_columns *columns, const outcome *result, table *t);

/* These return a new reference, or NULL when memory is out. */
json_t *json_metrics(const outcome *result);
json_t *json_objective(const objective *o);

#endif
