/* summary_json.c - what --json prints. docs/command-line.md lists the keys. */
#include "engine/summary.h"

#include "base/json_text.h"
#include "engine/summary_cover.h"
#include "model/metric_format.h"

static json_t *json_result(const run_summary *s, const size_report *r, const config_result *c)
{
    if (c->point == NO_POINT)
        return json_null();
    json_t *spread = c->samples > 1 && c->spread == 0 ? json_real(0) : json_figure(c->spread);
    const outcome result = size_report_outcome(s->options, r, c);
    return json_pack("{so ss so so si ss? so}", "config", json_config(&s->kernel->layout, c->point),
                     "status", verdict_names[c->verdict], "time_us", json_figure(c->time_us),
                     "spread", spread, "samples", c->samples, "flags",
                     c->disturbances ? disturbance_names[c->disturbances] : NULL, "metrics",
                     json_metrics(&result));
}

static json_t *json_winner(const run_summary *s, const size_report *r)
{
    json_t *winner = json_result(s, r, &r->winner);
    if (!json_is_object(winner))
        return winner;
    json_t *error = !r->winner_is_checked ? json_null()
                    : r->winner_error > 0 ? json_figure(r->winner_error)
                                          : json_real(0);
    if (json_object_set_new(winner, "max_error", error) == 0)
        return winner;
    json_decref(winner);
    return NULL;
}

static json_t *json_amount(double amount)
{
    return amount > 0 ? json_real(amount) : json_null();
}

static json_t *json_size(const run_summary *s, const size_report *r)
{
    json_t *compared = json_array(), *statuses = json_object();
    int failed = 0;
    for (int i = 0; i < r->compared_count; i++)
        failed |= json_array_append_new(compared, json_result(s, r, &r->compared[i]));
    for (int v = 0; v < VERDICT_COUNT; v++)
        if (r->verdicts[v])
            failed |= json_object_set_new(statuses, verdict_names[v], json_integer(r->verdicts[v]));
    const stored_problem *p = &r->stored;
    const bool has_baseline = p->settled && p->baseline_us > 0;
    return json_pack("{so sb so so si so so ss? so so so so so si ss? sb so}", "size",
                     failed ? NULL : json_numbers(r->size.extent, r->size.rank), "finished",
                     p->settled, "winner", json_winner(s, r), "best_of_set",
                     s->is_narrowed ? json_result(s, r, &r->searched) : json_null(), "ties",
                     p->settled ? p->ties : 0, "default", json_result(s, r, &r->default_config),
                     "compared", compared, "baseline", has_baseline ? p->baseline : NULL,
                     "baseline_us", json_figure(has_baseline ? p->baseline_us : 0),
                     "tuned_baseline_us", json_figure(has_baseline ? p->tuned_baseline_us : 0),
                     "flops", json_amount(p->flops), "bytes", json_amount(p->bytes), "statuses",
                     statuses, "measured", r->measured, "error", r->error, "cut_short",
                     r->is_cut_short, "fastest", json_result(s, r, &r->fastest));
}

static json_t *json_sizes(const run_summary *s)
{
    json_t *sizes = json_array();
    for (size_t i = 0; sizes && i < s->count; i++)
        sizes = json_append(sizes, json_size(s, &s->reports[i]));
    return sizes;
}

static json_t *json_gpus(const backend *first, double *busy_s)
{
    json_t *gpus = json_array();
    for (const backend *backend = first; backend; backend = backend->next)
        for (const gpu_record *g = backend->gpus; g < backend->gpus + backend->gpu_count; g++) {
            *busy_s += g->busy_s;
            gpus = json_append(gpus, json_pack("{si ss si so sb}", "index", g->index, "device",
                                               backend->device.name, "races", g->races, "busy_s",
                                               json_figure(g->busy_s), "lost", g->is_lost));
        }
    return gpus;
}

static int measured_at(const size_report *reports, size_t count)
{
    int sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += reports[i].measured;
    return sum;
}

static json_t *json_models(const run_summary *all)
{
    json_t *models = json_array();
    for (run_summary s = *all; s.backend; summary_next_model(&s))
        models = json_append(models,
                             json_pack("{ss so si so}", "device", s.backend->device.name, "sizes",
                                       json_sizes(&s), "measured", measured_at(s.reports, s.count),
                                       "cover", summary_json_cover(&s)));
    return models;
}

tune_status summary_write_json(const run_summary *s, FILE *out, tune_error *err)
{
    const backend *backend = s->backend;
    const pool_totals work = backend->pool ? pool_work_done(backend->pool) : (pool_totals){0};
    double gpu_busy_s = 0;
    json_t *gpus = json_gpus(backend, &gpu_busy_s);
    json_t *all =
        json_pack("{ss ss ss ss so si so si si si so so so so so}", "kernel", s->kernel->label,
                  "device", backend->device.name, "cache", cache_mode_names[backend->cache],
                  "origin", origin_names[backend->origin], "sizes", json_sizes(s), "measured",
                  measured_at(s->reports, s->count * (size_t)backend_count(backend)), "seconds",
                  json_figure(s->seconds), "compiled", work.compiled, "from_cache", work.from_cache,
                  "cores", backend->cores, "cores_busy_s", json_figure(work.busy_s), "gpu_busy_s",
                  json_figure(gpu_busy_s), "gpus", gpus, "cover", summary_json_cover(s),
                  "objective", json_objective(&s->options->objective));
    if (backend->next && json_object_set_new(all, "models", json_models(s)) != 0) {
        json_decref(all);
        all = NULL;
    }
    return json_write_line(all, out, err);
}
