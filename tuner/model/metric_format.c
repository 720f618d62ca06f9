#include "model/metric_format.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

figure format_speed(double flops, double bytes, const outcome *result)
{
    double rate;
    if (outcome_get_metric(result, "tflop_s", &rate))
        return format_rate(rate * 1e6, 0, 1);
    if (flops == 0 && outcome_get_metric(result, "gb_s", &rate))
        return format_rate(0, rate * 1e3, 1);
    return format_rate(flops, bytes, result->time_us);
}

static figure with_spread(double number, const char *unit, double spread)
{
    const int thousands = number >= 1 ? 0 : number >= 1e-3 ? 1 : 2;
    figure out;
    snprintf(out.text, sizeof out.text, "%.4g %s%s ±%.1f%%", number * pow(1e3, thousands),
             (const char *[]){"", "m", "u"}[thousands], unit, 100 * spread / 2);
    return out;
}

figure format_metric(const outcome *result, const char *name)
{
    const energy_reading e = outcome_energy(result);
    if (e.joules > 0 && strcmp(name, "energy") == 0)
        return with_spread(e.joules, "J", e.joules_spread);
    if (e.joules > 0 && strcmp(name, "watts") == 0)
        return with_spread(e.watts, "W", e.watts_spread);
    figure out = {""};
    double value;
    if (outcome_get_metric(result, name, &value))
        snprintf(out.text, sizeof out.text,
                 fabs(value) >= 1e3 && fabs(value) < 1e9 ? "%.0f" : "%.4g", value);
    return out;
}

void metric_columns_add(metric_columns *columns, const char *name)
{
    static const char *const shown_elsewhere[] = {"energy_spread", "watts_spread", "tflop_s"};
    bool is_shown = text_index(name, shown_elsewhere, COUNT(shown_elsewhere)) >= 0;
    for (int i = 0; i < columns->count; i++)
        is_shown |= strcmp(columns->names[i], name) == 0;
    if (!is_shown && columns->count < MAX_METRICS && metric_name_is_valid(name))
        text_copy(columns->names[columns->count++], METRIC_NAME_BYTES, name);
}

void metric_columns_add_all(metric_columns *columns, const outcome *result)
{
    for (int i = 0; i < outcome_metric_count(result); i++)
        metric_columns_add(columns, result->metrics[i].name);
}

void metric_columns_write(const metric_columns *columns, const outcome *result, table *t)
{
    for (int i = 0; i < columns->count; i++)
        table_cell(t, "%s",
                   result ? format_metric(result, columns->names[i]).text : columns->names[i]);
}

json_t *json_metrics(const outcome *result)
{
    json_t *all = json_object();
    int failed = 0;
    for (int i = 0; i < outcome_metric_count(result); i++)
        failed |=
            json_object_set_new(all, result->metrics[i].name, json_real(result->metrics[i].value));
    if (!failed)
        return all;
    json_decref(all);
    return NULL;
}

json_t *json_objective(const objective *o)
{
    return json_pack("{ss sb so}", "name", objective_name(o), "maximize", o->maximizes, "within",
                     json_figure(o->within));
}
