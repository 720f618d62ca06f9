/* json.c - a report's data as the JSON that the page's scripts draw. Times are in microseconds,
 * and a figure that is not known is null. */
#include "report/parts.h"

#include "base/printable.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum { CAUSES_PER_STATUS = 8 };

json_t *json_text(const char *text)
{
    char copy[MAX_SHOWN_TEXT];
    text_copy(copy, sizeof copy, text);
    make_printable(copy, strlen(copy));
    return json_sprintf("%s%s", copy, text[strlen(copy)] ? "…" : "");
}

json_t *json_printable(buffer *text)
{
    json_t *json = text->failed ? NULL : json_text(buffer_text(text));
    buffer_free(text);
    return json;
}

static json_t *json_point(const layout *layout, point point)
{
    buffer text = {0};
    point_write(layout, point, &text);
    return json_printable(&text);
}

json_t *json_plotted(const layout *layout, point point, const stored_row *row, const char *metric)
{
    const outcome *o = &row->result;
    const energy_reading energy =
        strcmp(metric, "energy") == 0 ? outcome_energy(o) : (energy_reading){0};
    double value;
    outcome_get_metric(o, metric, &value);
    return json_pack(
        "{so sf sf sf ss ss sb}", "config", json_point(layout, point), "us", o->time_us, "value",
        value, "spread", energy.joules_spread, "text", format_metric(o, metric).text, "watts",
        energy.joules > 0 ? format_metric(o, "watts").text : "", "winner", row->winner);
}

static json_t *json_known(double number)
{
    return number > 0 && isfinite(number) ? json_real(number) : json_null();
}

static json_t *size_json(const layout *layout, const size_result *e)
{
    const stored_problem *p = e->problem;
    return json_pack(
        "{so so so so ss ss so so so so so sb sO? sO* sO*}", "size",
        json_numbers(p->size.extent, p->size.rank), "work", json_known(problem_work(p)), "flops",
        json_known(p->flops), "bytes", json_known(p->bytes), "origin", origin_names[p->origin],
        "cache", cache_mode_names[p->cache], "config",
        e->winner_us > 0 ? json_point(layout, e->winner) : json_null(), "winner",
        json_known(e->winner_us), "default", json_known(e->default_us), "baseline",
        json_known(e->baseline_us), "tuned_baseline", json_known(e->tuned_baseline_us), "studied",
        e->studied, "study", e->study, "energies", e->energies, "values", e->values);
}

static json_t *sizes_json(const layout *layout, const gpu_section *c)
{
    json_t *list = json_array();
    for (const size_result *e = c->sizes; e < c->sizes + c->count; e++)
        if (e->listed)
            list = json_append(list, size_json(layout, e));
    return list;
}

static json_t *causes_json(const layout *layout, const cause_list *failures, verdict verdict)
{
    json_t *list = json_array();
    for (size_t i = 0; i < ITEM_COUNT(cause, &failures->causes); i++) {
        const cause *c = &ITEMS(cause, &failures->causes)[i];
        if (c->result.verdict != verdict || json_array_size(list) == CAUSES_PER_STATUS)
            continue;
        const size *size = &c->problem->size;
        list = json_append(list, json_pack("{sI so so so}", "count", (json_int_t)c->count,
                                           "message", json_text(c->result.message), "config",
                                           json_point(layout, c->point), "size",
                                           json_numbers(size->extent, size->rank)));
    }
    return list;
}

static json_t *failures_json(const layout *layout, const gpu_section *c)
{
    json_t *list = json_array();
    for (verdict v = VERDICT_OK + 1; v < VERDICT_COUNT; v++)
        if (c->verdicts[v])
            list = json_append(list, json_pack("{ss sI so}", "status", verdict_names[v], "count",
                                               (json_int_t)c->verdicts[v], "causes",
                                               causes_json(layout, &c->failures, v)));
    return list;
}

typedef struct {
    double log_sum;
    json_int_t count;
} speedup;

static void speedup_add(speedup *g, double theirs, double ours)
{
    if (theirs > 0 && ours > 0) {
        g->log_sum += log(theirs / ours);
        g->count++;
    }
}

static json_t *speedup_json(speedup g)
{
    if (g.count == 0)
        return json_null();
    return json_pack("{so sI}", "mean", json_known(exp(g.log_sum / (double)g.count)), "sizes",
                     g.count);
}

/* Over all sizes, listed or not. */
static json_t *totals_json(const gpu_section *c)
{
    speedup over_default = {0}, over_baseline = {0}, over_tuned = {0};
    double flops_per_us = 0, bytes_per_us = 0;
    for (const size_result *e = c->sizes; e < c->sizes + c->count; e++) {
        if (e->winner_us == 0)
            continue;
        speedup_add(&over_default, e->default_gain, 1);
        speedup_add(&over_baseline, e->baseline_us, e->winner_us);
        speedup_add(&over_tuned, e->tuned_baseline_us, e->winner_us);
        flops_per_us = fmax(flops_per_us, e->problem->flops / e->winner_us);
        bytes_per_us = fmax(bytes_per_us, e->problem->bytes / e->winner_us);
    }
    return json_pack("{sI sI so so so so so}", "sizes", (json_int_t)c->count, "correct",
                     (json_int_t)c->verdicts[VERDICT_OK], "over_default",
                     speedup_json(over_default), "over_baseline", speedup_json(over_baseline),
                     "over_tuned_baseline", speedup_json(over_tuned), "tflop_s",
                     json_known(flops_per_us / 1e6), "gb_s", json_known(bytes_per_us / 1e3));
}

static json_t *section_json(const layout *layout, const gpu_section *c)
{
    return json_pack("{so so so so so sO sI}", "name", json_text(c->sizes->problem->device.name),
                     "baseline", json_text(baseline_name(c)), "totals", totals_json(c), "entries",
                     sizes_json(layout, c), "failures", failures_json(layout, c), "ranges",
                     c->ranges, "range_count", (json_int_t)c->range_count);
}

json_t *report_data_json(const report_data *s)
{
    json_t *sections = json_array(), *dimensions = json_array();
    for (size_t i = 0; i < ITEM_COUNT(gpu_section, &s->sections); i++)
        sections = json_append(
            sections, section_json(&s->kernel->layout, &ITEMS(gpu_section, &s->sections)[i]));
    for (int i = 0; i < s->kernel->rank; i++)
        dimensions = json_append(dimensions, json_text(s->kernel->dimensions[i]));
    return json_pack("{so so so}", "objective",
                     objective_is_time(&s->objective) ? json_null()
                                                      : json_text(s->objective.metric),
                     "dimensions", dimensions, "cards", sections);
}
