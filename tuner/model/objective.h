/* objective.h - what makes one correct configuration better than another. */
#ifndef MODEL_OBJECTIVE_H
#define MODEL_OBJECTIVE_H

#include "model/outcome.h"

/* All zero is the shortest time. */
typedef struct {
    char metric[METRIC_NAME_BYTES]; /* "" for the time, and then the rest are zero too */
    bool maximizes;
    double within; /* unless 0, only what is at most this fraction slower than the fastest counts */
} objective;

static inline bool objective_is_time(const objective *o)
{
    return !*o->metric;
}

static inline const char *objective_name(const objective *o)
{
    return objective_is_time(o) ? "time" : o->metric;
}

static inline const char *objective_prefix(const objective *o)
{
    return o->maximizes ? "max:" : "min:";
}

/* What follows the "min:" or "max:" that `text` begins with; NULL if it has neither. */
const char *objective_after_prefix(const char *text);

bool objective_equal(const objective *a, const objective *b);

/* Reads "NAME", "min:NAME" or "max:NAME"; NULL stands for `own`, the kernel's own objective. A bare
 * name goes the way that `own` does if it is the same metric. Otherwise only "tflop_s" and "gb_s"
 * are maximized. Whether the kernel has such a metric is not checked. */
tune_status objective_parse(const char *text, double within, const objective *own, objective *out,
                            tune_error *err);

/* "least energy within 5% of the fastest" */
typedef struct {
    char text[96];
} objective_text;
objective_text objective_format(const objective *o);

/* What a search minimises, for a value of the objective. It is above 0 whatever the value's sign,
 * and two costs are in the ratio of their values or of the inverses. */
double objective_cost(const objective *o, double value);

/* False if the outcome has no such metric, or has failed. */
bool objective_value(const objective *o, const outcome *result, double *value);

/* How many times better `ours` is than `theirs`; 0 unless both have a value above 0. */
double objective_gain(const objective *o, const outcome *ours, const outcome *theirs);

#endif
