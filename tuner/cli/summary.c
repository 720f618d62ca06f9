#include "cli/summary.h"

#include "base/table.h"
#include "cli/commands.h"
#include "model/format.h"

#include <stdio.h>

typedef struct {
    int measured, verdicts[VERDICT_COUNT], rows, winners;
    const char *baseline;
    bool any_tie, any_unfinished, any_flagged, any_outsider, any_error, any_exact;
} tally;

static bool has_set_row(const run_summary *s, const size_report *r)
{
    return s->is_narrowed && r->searched.point != NO_POINT && r->searched.point != r->winner.point;
}

static tally tally_up(const run_summary *s)
{
    tally t = {.baseline = "baseline"};
    for (size_t i = 0; i < s->count; i++) {
        const size_report *r = &s->reports[i];
        t.measured += r->measured;
        for (int v = 0; v < VERDICT_COUNT; v++) {
            t.verdicts[v] += r->verdicts[v];
            t.rows += r->verdicts[v];
        }
        if (r->winner.point == NO_POINT)
            continue;
        t.winners++;
        t.any_outsider |= has_set_row(s, r);
        t.any_error |= r->winner_error > 0;
        t.any_exact |= r->winner_is_checked && r->winner_error == 0 && s->kernel->has_output &&
                       !s->kernel->has_checker;
        t.any_flagged |= r->winner.disturbances != 0;
        t.any_unfinished |= !r->stored.settled;
        t.any_tie |= r->stored.settled && r->stored.ties > 0;
        t.baseline = r->stored.baseline_us > 0 ? r->stored.baseline : t.baseline;
    }
    return t;
}

static tally tally_all(const run_summary *s)
{
    run_summary all = *s;
    all.count *= (size_t)backend_count(s->backend);
    return tally_up(&all);
}

static void next_model(run_summary *s)
{
    s->backend = s->backend->next;
    s->reports += s->count;
}

static void ratio_cell(table *t, double theirs_us, double ours_us)
{
    if (theirs_us > 0 && ours_us > 0)
        table_cell(t, "%.2fx", theirs_us / ours_us);
    else
        table_cell(t, "%s", "");
}

/* The cells after the first. */
static void add_standing(table *t, const run_summary *s, const size_report *r, const standing *c,
                         const char *remark)
{
    const bool ok = c->verdict == VERDICT_OK;
    table_cell(t, "%s", ok ? format_time(c->time_us).text : verdict_names[c->verdict]);
    table_cell(t, "%s", format_spread(c->spread, c->samples).text);
    table_cell(t, "%s", ok ? format_rate(r->stored.flops, r->stored.bytes, c->time_us).text : "");
    ratio_cell(t, r->default_config.time_us, c->time_us);
    ratio_cell(t, r->stored.settled ? r->stored.baseline_us : 0, c->time_us);
    ratio_cell(t, r->stored.settled ? r->stored.tuned_baseline_us : 0, c->time_us);
    if (c == &r->winner && r->winner_error > 0)
        table_cell(t, "%.1e", r->winner_error);
    else
        table_cell(t, "%s", "");
    point_write(&s->kernel->layout, c->point, &t->cells);
    table_cell(t, "%s%s", remark, format_flags(c->disturbances).text);
    table_end_row(t);
}

static void add_size(table *t, const run_summary *s, const size_report *r)
{
    table_cell(t, "%s", size_format(&r->size).text);
    add_standing(t, s, r, &r->winner,
                 !r->stored.settled ? " (so far)"
                 : r->stored.ties   ? " (tie)"
                                    : "");
    if (has_set_row(s, r)) {
        table_cell(t, "  --set");
        add_standing(t, s, r, &r->searched, "");
    }
    for (int i = 0; i < r->compared_count; i++)
        if (r->compared[i].point != NO_POINT) {
            table_cell(t, "  against");
            add_standing(t, s, r, &r->compared[i], "");
        }
}

static void print_title(const run_summary *s, bool names_gpus)
{
    const backend *backend = s->backend;
    printf("%s on %s", s->kernel->label, backend->device.name);
    for (int i = 0; names_gpus && i < backend->gpu_count; i++)
        printf("%s%d",
               i > 0                    ? ","
               : backend->gpu_count > 1 ? " (GPUs "
                                        : " (GPU ",
               backend->gpus[i].index);
    printf("%s, %s cache%s\n\n", names_gpus ? ")" : "", cache_mode_names[backend->cache],
           backend->origin == ORIGIN_REPLAYED ? ": replayed from a recording, not measured" : "");
}

static tune_status print_table(const run_summary *s, bool names_gpus, tune_error *err)
{
    const tally sums = tally_up(s);
    if (sums.winners == 0)
        return TUNE_OK;
    print_title(s, names_gpus);
    table t = {0};
    char headings[128];
    snprintf(headings, sizeof headings,
             "size|time|spread|speed|vs default|vs %s|vs tuned %s|error|winner", sums.baseline,
             sums.baseline);
    table_heading(&t, headings);
    for (size_t i = 0; i < s->count; i++)
        if (s->reports[i].winner.point != NO_POINT)
            add_size(&t, s, &s->reports[i]);
    TRY(table_print(&t, "lrrrrrrrl", err));
    putchar('\n');
    return TUNE_OK;
}

static void print_legend(const tally *sums)
{
    if (sums->any_error)
        puts("error: the most that an element is off, relative to its size; none if it is exact.");
    else if (sums->any_exact)
        puts("No error: each winner's output is exactly the right one.");
    if (sums->any_outsider)
        puts("--set: the best of what was asked for, under a winner that it did not beat.");
    if (sums->any_tie)
        puts("(tie): the finals could not tell it from another; `tune show` lists them.");
    if (sums->any_flagged)
        puts("(shared, throttled): the GPU was so while it was timed; --fresh measures again.");
    if (sums->any_unfinished)
        puts("(so far): the search did not finish; the same command takes it up again.");
}

tune_status summary_print(const run_summary *s, tune_error *err)
{
    for (run_summary model = *s; model.backend; next_model(&model))
        TRY(print_table(&model, s->backend->next || s->backend->gpu_count > 1, err));
    const tally sums = tally_all(s);
    print_legend(&sums);
    if (sums.rows == 0)
        return TUNE_OK;
    buffer line = {0};
    buffer_printf(&line, "%s %d configuration%s in %s",
                  s->backend->origin == ORIGIN_REPLAYED ? "Replayed" : "Measured", sums.measured,
                  sums.measured == 1 ? "" : "s", format_duration(s->seconds).text);
    if (sums.rows > sums.measured)
        buffer_printf(&line, "; %d were stored already", sums.rows - sums.measured);
    buffer_add_text(&line, sums.rows > sums.verdicts[VERDICT_OK] ? ". Failed: " : "");
    write_failure_counts(sums.verdicts, &line);
    printf("%s.\n", buffer_text(&line));
    const tune_status status = buffer_status(&line, err);
    buffer_free(&line);
    return status;
}

static json_t *json_standing(const layout *layout, const standing *c)
{
    if (c->point == NO_POINT)
        return json_null();
    json_t *spread = c->samples > 1 && c->spread == 0 ? json_real(0) : json_figure(c->spread);
    return json_pack("{so ss so so si ss?}", "config", json_config(layout, c->point), "status",
                     verdict_names[c->verdict], "time_us", json_figure(c->time_us), "spread",
                     spread, "samples", c->samples, "flags",
                     c->disturbances ? disturbance_names[c->disturbances] : NULL);
}

static json_t *json_winner(const layout *layout, const size_report *r)
{
    json_t *winner = json_standing(layout, &r->winner);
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
    const layout *layout = &s->kernel->layout;
    json_t *compared = json_array(), *statuses = json_object();
    int failed = 0;
    for (int i = 0; i < r->compared_count; i++)
        failed |= json_array_append_new(compared, json_standing(layout, &r->compared[i]));
    for (int v = 0; v < VERDICT_COUNT; v++)
        if (r->verdicts[v])
            failed |= json_object_set_new(statuses, verdict_names[v], json_integer(r->verdicts[v]));
    const stored_problem *p = &r->stored;
    const bool has_baseline = p->settled && p->baseline_us > 0;
    return json_pack("{so sb so so si so so ss? so so so so so si ss?}", "size",
                     failed ? NULL : json_numbers(r->size.extent, r->size.rank), "finished",
                     p->settled, "winner", json_winner(layout, r), "best_of_set",
                     s->is_narrowed ? json_standing(layout, &r->searched) : json_null(), "ties",
                     p->settled ? p->ties : 0, "default", json_standing(layout, &r->default_config),
                     "compared", compared, "baseline", has_baseline ? p->baseline : NULL,
                     "baseline_us", json_figure(has_baseline ? p->baseline_us : 0),
                     "tuned_baseline_us", json_figure(has_baseline ? p->tuned_baseline_us : 0),
                     "flops", json_amount(p->flops), "bytes", json_amount(p->bytes), "statuses",
                     statuses, "measured", r->measured, "error", r->problem);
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

static json_t *json_models(const run_summary *all)
{
    json_t *models = json_array();
    for (run_summary s = *all; s.backend; next_model(&s))
        models =
            json_append(models, json_pack("{ss so si}", "device", s.backend->device.name, "sizes",
                                          json_sizes(&s), "measured", tally_up(&s).measured));
    return models;
}

tune_status summary_print_json(const run_summary *s, tune_error *err)
{
    const backend *backend = s->backend;
    const pool_totals work = backend->compiles ? backend->compiles(backend) : (pool_totals){0};
    double gpu_busy_s = 0;
    json_t *gpus = json_gpus(backend, &gpu_busy_s);
    json_t *all = json_pack(
        "{ss ss ss ss so si so si si si so so so}", "kernel", s->kernel->label, "device",
        backend->device.name, "cache", cache_mode_names[backend->cache], "origin",
        origin_names[backend->origin], "sizes", json_sizes(s), "measured", tally_all(s).measured,
        "seconds", json_figure(s->seconds), "compiled", work.compiled, "from_cache",
        work.from_cache, "cores", backend->cores, "cores_busy_s", json_figure(work.busy_s),
        "gpu_busy_s", json_figure(gpu_busy_s), "gpus", gpus);
    if (backend->next && json_object_set_new(all, "models", json_models(s)) != 0) {
        json_decref(all);
        all = NULL;
    }
    return json_print(all, err);
}
