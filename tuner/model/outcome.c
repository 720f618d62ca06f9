#include "model/outcome.h"

#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const verdict_names[VERDICT_COUNT] = {
    "ok",    "compile_error", "compile_timeout", "over_limit",
    "crash", "timeout",       "wrong_output",    "out_of_bounds",
};

const char *const cache_mode_names[CACHE_MODE_COUNT] = {"cold", "warm"};

const char *const disturbance_names[DISTURBANCE_SETS] = {"", "shared", "throttled",
                                                         "shared,throttled"};

void outcome_fail(outcome *o, verdict verdict, const char *format, ...)
{
    char message[2 * sizeof o->message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    *o = (outcome){.verdict = verdict, .needs = o->needs};
    text_copy(o->message, sizeof o->message, message);
    text_make_utf8(o->message); /* a compiler quotes the source, in whatever encoding that has */
}

void outcome_prefix(outcome *o, const char *context)
{
    const bool is_flaky = o->is_flaky;
    const double limit_s = o->limit_s;
    outcome_fail(o, o->verdict, "%s: %s", context, o->message);
    o->is_flaky = is_flaky;
    o->limit_s = limit_s;
}

void outcome_prefix_size(outcome *o, const size *size)
{
    char context[sizeof(size_text) + 3];
    snprintf(context, sizeof context, "at %s", size_format(size).text);
    outcome_prefix(o, context);
}

int outcome_finding_length(const outcome *o)
{
    const char *advice = strstr(o->message, ". ");
    return (int)(advice ? (size_t)(advice - o->message) : strlen(o->message));
}

static int compare_reals(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double quantile(double *numbers, size_t count, double fraction)
{
    qsort(numbers, count, sizeof *numbers, compare_reals);
    const double position = fraction * (double)(count - 1);
    const size_t below = (size_t)position, above = below + 1 < count ? below + 1 : below;
    return numbers[below] + (position - (double)below) * (numbers[above] - numbers[below]);
}

void outcome_add_sample(outcome *o, double time_us)
{
    if (o->verdict != VERDICT_OK || o->sample_count == MAX_SAMPLES)
        return;
    if (!isfinite((float)time_us) || (float)time_us <= 0) {
        outcome_fail(o, VERDICT_CRASH, "the timer read %g us, which is not a time", time_us);
        return;
    }
    o->samples_us[o->sample_count++] = (float)time_us;
    const size_t count = (size_t)o->sample_count;
    double sorted[MAX_SAMPLES] = {0};
    for (size_t i = 0; i < count; i++)
        sorted[i] = o->samples_us[i];
    o->time_us = quantile(sorted, count, 0.5);
    o->spread = (quantile(sorted, count, 0.75) - quantile(sorted, count, 0.25)) / o->time_us;
}

int outcome_metric_count(const outcome *o)
{
    int count = 0;
    while (count < MAX_METRICS && *o->metrics[count].name)
        count++;
    return count;
}

/* The slot that has the name, else the first unused one, else MAX_METRICS. */
static int metric_slot(const outcome *o, const char *name)
{
    int i = 0;
    while (i < MAX_METRICS && *o->metrics[i].name && strcmp(o->metrics[i].name, name) != 0)
        i++;
    return i;
}

bool metric_name_is_valid(const char *name)
{
    return *name && strnlen(name, METRIC_NAME_BYTES) < METRIC_NAME_BYTES && text_is_one_line(name);
}

static bool is_valid_metric(const char *name, double value)
{
    return metric_name_is_valid(name) && isfinite(value);
}

bool outcome_set_metric(outcome *o, const char *name, double value)
{
    const int slot = metric_slot(o, name);
    if (slot == MAX_METRICS || !is_valid_metric(name, value))
        return false;
    metric added = {.value = value};
    text_copy(added.name, sizeof added.name, name);
    o->metrics[slot] = added;
    return true;
}

bool outcome_get_metric(const outcome *o, const char *name, double *value)
{
    const int slot = metric_slot(o, name);
    const bool found = slot < outcome_metric_count(o);
    *value = found ? o->metrics[slot].value : 0;
    return found;
}

energy_reading outcome_energy(const outcome *o)
{
    energy_reading e;
    outcome_get_metric(o, "energy", &e.joules);
    outcome_get_metric(o, "watts", &e.watts);
    outcome_get_metric(o, "energy_spread", &e.joules_spread);
    outcome_get_metric(o, "watts_spread", &e.watts_spread);
    return e.joules > 0 && e.watts > 0 ? e : (energy_reading){0};
}

void outcome_set_energy(outcome *o, energy_reading e)
{
    if (o->verdict != VERDICT_OK || e.joules == 0)
        return;
    outcome_set_metric(o, "energy", e.joules);
    outcome_set_metric(o, "energy_spread", e.joules_spread);
    outcome_set_metric(o, "watts", e.watts);
    outcome_set_metric(o, "watts_spread", e.watts_spread);
}

bool outcome_validate(outcome *o)
{
    o->message[sizeof o->message - 1] = '\0';
    const int count = outcome_metric_count(o);
    for (int i = 0; i < MAX_METRICS; i++) {
        const metric *m = &o->metrics[i];
        if (*m->name &&
            (i >= count || !is_valid_metric(m->name, m->value) || metric_slot(o, m->name) != i))
            return false;
    }
    return (unsigned)o->verdict < VERDICT_COUNT && (unsigned)o->sample_count <= MAX_SAMPLES &&
           (unsigned)o->disturbances < DISTURBANCE_SETS && isfinite(o->max_error) &&
           (o->sample_count == 0 || (isfinite(o->time_us) && o->time_us > 0));
}

outcome outcome_of_record(verdict verdict, double time_us)
{
    outcome o = {0};
    if (verdict == VERDICT_OK)
        outcome_add_sample(&o, time_us);
    else
        outcome_fail(&o, verdict, "it failed when it was recorded");
    return o;
}
