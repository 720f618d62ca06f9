#include "model/objective.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

bool objective_equal(const objective *a, const objective *b)
{
    return strcmp(a->metric, b->metric) == 0 && a->maximizes == b->maximizes &&
           a->within == b->within;
}

const char *objective_after_prefix(const char *text)
{
    const bool has_prefix = text_starts_with(text, "min:") || text_starts_with(text, "max:");
    return has_prefix ? text + strlen("max:") : NULL;
}

static tune_status read_name(const char *text, const objective *own, objective *out,
                             tune_error *err)
{
    const char *prefixed = objective_after_prefix(text), *name = prefixed ? prefixed : text;
    const bool says_max = text_starts_with(text, "max:");
    const bool is_time = strcmp(name, "time") == 0;
    if (!metric_name_is_valid(name))
        return fail(err, TUNE_BAD_INPUT, "an objective's name is a line of 1 to %d bytes",
                    METRIC_NAME_BYTES - 1);
    if (says_max && (is_time || strcmp(name, "energy") == 0))
        return fail(err, TUNE_BAD_INPUT, "%s can only be minimized", name);
    *out = (objective){.maximizes = prefixed ? says_max
                                    : strcmp(name, own->metric) == 0
                                        ? own->maximizes
                                        : !strcmp(name, "tflop_s") || !strcmp(name, "gb_s")};
    text_copy(out->metric, sizeof out->metric, is_time ? "" : name);
    return TUNE_OK;
}

tune_status objective_parse(const char *text, double within, const objective *own, objective *out,
                            tune_error *err)
{
    if (!isfinite(within) || within < 0)
        return fail(err, TUNE_BAD_INPUT, "`within` is a fraction such as 0.05, not %g", within);
    *out = *own;
    if (text)
        TRY(read_name(text, own, out, err));
    /* It is part of a key in the database, so 7 / 100.0 and 7 * 0.01 must come out the same. */
    if (within > 0 && !objective_is_time(out))
        out->within = fmax(round(fmin(within, 1e6) * 1e6), 1) / 1e6;
    return TUNE_OK;
}

objective_text objective_format(const objective *o)
{
    objective_text out;
    const int length = snprintf(out.text, sizeof out.text, "%s %s", o->maximizes ? "most" : "least",
                                objective_name(o));
    if (o->within > 0)
        snprintf(out.text + length, sizeof out.text - (size_t)length, " within %g%% of the fastest",
                 100 * o->within);
    return out;
}

double objective_cost(const objective *o, double value)
{
    const double size = fmin(fmax(fabs(value), 1e-30), 1e30);
    const double rising = value > 0 ? size : value == 0 ? 1e-40 : 1e-80 / size;
    return o->maximizes ? 1 / rising : rising;
}

bool objective_value(const objective *o, const outcome *result, double *value)
{
    *value = result->time_us;
    return result->verdict == VERDICT_OK &&
           (objective_is_time(o) || outcome_get_metric(result, o->metric, value));
}

double objective_gain(const objective *o, const outcome *ours, const outcome *theirs)
{
    double own, other;
    if (!objective_value(o, ours, &own) || !objective_value(o, theirs, &other) || own <= 0 ||
        other <= 0)
        return 0;
    return o->maximizes ? own / other : other / own;
}
