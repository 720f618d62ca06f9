/* import_objective.h - what a file's rows are to be ranked by, and the metrics that they have. */
#ifndef EXCHANGE_IMPORT_OBJECTIVE_H
#define EXCHANGE_IMPORT_OBJECTIVE_H

#include "db/formats/result_file.h"
#include "model/objective.h"

/* The objective that --objective, which is `given` or NULL, or else the file names. Neither format
 * of other tuners says which way is better, so that comes from `own`, the kernel's objective, or
 * from the name. If it cannot, the message asks. */
tune_status import_objective(const result_file *file, const char *given, const objective *own,
                             objective *out, tune_error *err);

/* Has the CSV column that `given` names hold a metric, and not a tunable. */
tune_status import_mark_metric(result_table *table, const char *given, tune_error *err);

bool import_has_metrics(const result_table *table);

/* Adds a row's metrics to *out, that of `first` before the rest. *left_out is set to one for which
 * there is no room, if any; it lasts as long as the table. */
tune_status import_metrics(const result_table *table, size_t row, const objective *first,
                           outcome *out, const char **left_out, tune_error *err);

#endif
