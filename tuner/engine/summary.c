#include "engine/summary.h"

#include "base/printable.h"
#include "base/table.h"
#include "engine/reporter.h"
#include "engine/summary_cover.h"
#include "model/metric_format.h"

typedef struct {
    int measured, verdicts[VERDICT_COUNT], rows, winners;
    const char *baseline;
    bool any_tie, any_unfinished, any_disturbed, any_set_row, any_error, any_exact, any_cut;
    bool any_energy;
} tally;

/* Whether the best of what --set asked for is not the winner, and so gets a row of its own. */
static bool has_set_row(const run_summary *s, const size_report *r)
{
    return s->is_narrowed && r->searched.point != NO_POINT && r->searched.point != r->winner.point;
}

static bool has_fastest_row(const size_report *r)
{
    return r->fastest.point != NO_POINT && r->fastest.point != r->winner.point;
}

static tally tally_up(const run_summary *s, size_t report_count)
{
    tally t = {.baseline = "baseline"};
    for (const size_report *r = s->reports; r < s->reports + report_count; r++) {
        t.measured += r->measured;
        for (int v = 0; v < VERDICT_COUNT; v++) {
            t.verdicts[v] += r->verdicts[v];
            t.rows += r->verdicts[v];
        }
        if (r->winner.point == NO_POINT)
            continue;
        t.winners++;
        t.any_set_row |= has_set_row(s, r);
        t.any_error |= r->winner_error > 0;
        t.any_exact |= r->winner_is_checked && r->winner_error == 0 && s->kernel->has_output &&
                       !s->kernel->has_checker;
        t.any_disturbed |= r->winner.disturbances != 0;
        t.any_unfinished |= !r->stored.settled;
        t.any_energy |= r->winner.energy.joules > 0;
        t.any_cut |= r->is_cut_short;
        t.any_tie |= r->stored.settled && r->stored.ties > 0;
        t.baseline = r->stored.baseline_us > 0 ? r->stored.baseline : t.baseline;
    }
    return t;
}

static void ratio_cell(table *t, double theirs, double ours)
{
    if (theirs > 0 && ours > 0)
        table_cell(t, "%.2fx", theirs / ours);
    else
        table_cell(t, "%s", "");
}

static metric_columns columns_of(const run_summary *s)
{
    metric_columns columns = {0};
    for (const size_report *r = s->reports; r < s->reports + s->count; r++)
        if (r->winner.point != NO_POINT) {
            const outcome winner = size_report_outcome(s->options, r, &r->winner);
            metric_columns_add_all(&columns, &winner);
        }
    return columns;
}

/* Ends a row that has its first cell. */
static void add_result(table *t, const metric_columns *columns, const run_summary *s,
                       const size_report *r, const config_result *c, const char *remark)
{
    const bool ok = c->verdict == VERDICT_OK;
    table_cell(t, "%s", ok ? format_time(c->time_us).text : verdict_names[c->verdict]);
    table_cell(t, "%s", format_spread(c->spread, c->samples).text);
    const outcome result = size_report_outcome(s->options, r, c);
    table_cell(t, "%s", ok ? format_speed(r->stored.flops, r->stored.bytes, &result).text : "");
    metric_columns_write(columns, &result, t);
    const outcome usual = size_report_outcome(s->options, r, &r->default_config);
    ratio_cell(t, objective_gain(&s->options->objective, &result, &usual), 1);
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

static void add_size(table *t, const metric_columns *columns, const run_summary *s,
                     const size_report *r)
{
    table_cell(t, "%s", size_format(&r->size).text);
    char remark[64];
    const int length = snprintf(remark, sizeof remark, "%s",
                                !r->stored.settled ? " (so far)"
                                : r->stored.ties   ? " (tie)"
                                                   : "");
    if (r->is_cut_short)
        snprintf(remark + length, sizeof remark - (size_t)length, " (cut at %d)", r->measured);
    add_result(t, columns, s, r, &r->winner, remark);
    if (has_fastest_row(r)) {
        table_cell(t, "  fastest");
        add_result(t, columns, s, r, &r->fastest, "");
    }
    if (has_set_row(s, r)) {
        table_cell(t, "  --set");
        add_result(t, columns, s, r, &r->searched, "");
    }
    for (int i = 0; i < r->compared_count; i++)
        if (r->compared[i].point != NO_POINT) {
            table_cell(t, "  against");
            add_result(t, columns, s, r, &r->compared[i], "");
        }
}

static void write_title(const run_summary *s, bool names_gpus, FILE *out)
{
    const backend *backend = s->backend;
    fprintf(out, "%s on %s", s->kernel->label, backend->device.name);
    const char *before_list = backend->gpu_count > 1 ? " (GPUs " : " (GPU ";
    for (int i = 0; names_gpus && i < backend->gpu_count; i++)
        fprintf(out, "%s%d", i == 0 ? before_list : ",", backend->gpus[i].index);
    fprintf(out, "%s, %s cache", names_gpus ? ")" : "", cache_mode_names[backend->cache]);
    if (!objective_is_time(&s->options->objective))
        fprintf(out, ", by the %s", objective_format(&s->options->objective).text);
    fprintf(out, "%s\n\n",
            backend->origin == ORIGIN_REPLAYED ? ": replayed from a recording, not measured" : "");
}

static tune_status write_table(const run_summary *s, bool names_gpus, FILE *out, tune_error *err)
{
    const tally sums = tally_up(s, s->count);
    if (sums.winners == 0)
        return TUNE_OK;
    write_title(s, names_gpus, out);
    table t = {0};
    const metric_columns columns = columns_of(s);
    table_cells(&t, "size|time|spread|speed");
    metric_columns_write(&columns, NULL, &t);
    char headings[128];
    snprintf(headings, sizeof headings, "vs default|vs %s|vs tuned %s|error|winner", sums.baseline,
             sums.baseline);
    table_heading(&t, headings);
    for (size_t i = 0; i < s->count; i++)
        if (s->reports[i].winner.point != NO_POINT)
            add_size(&t, &columns, s, &s->reports[i]);
    TRY(table_write(&t, "l*l", out, err));
    fputc('\n', out);
    return TUNE_OK;
}

static void write_legend(const tally *sums, FILE *out)
{
    if (sums->any_error)
        fputs(
            "error: the most that an element is off, relative to its size; none if it is exact.\n",
            out);
    else if (sums->any_exact)
        fputs("No error: each winner's output is exactly the right one.\n", out);
    if (sums->any_energy)
        fputs("energy: of one launch, for the whole GPU, from a loop of launches.\n", out);
    if (sums->any_set_row)
        fputs("--set: the best of what was asked for, under a winner that it did not beat.\n", out);
    if (sums->any_tie)
        fputs("(tie): the finals could not tell it from another; `tune show` lists them.\n", out);
    if (sums->any_cut)
        fputs("(cut at N): its share of the --budget ran out after N configurations.\n", out);
    if (sums->any_disturbed)
        fputs("(shared, throttled): the GPU was so while it was timed; --fresh measures again.\n",
              out);
    if (sums->any_unfinished)
        fputs("(so far): the search did not finish; the same command takes it up again.\n", out);
}

static tune_status write_winners(const run_summary *s, FILE *out, tune_error *err)
{
    for (run_summary model = *s; model.backend; summary_next_model(&model))
        TRY(write_table(&model, s->backend->next || s->backend->gpu_count > 1, out, err));
    const tally sums = tally_up(s, s->count * (size_t)backend_count(s->backend));
    write_legend(&sums, out);
    if (sums.rows == 0)
        return TUNE_OK;
    SCOPED(buffer) text = {0};
    buffer_printf(&text, "%s %d configuration%s in %s",
                  s->backend->origin == ORIGIN_REPLAYED ? "Replayed" : "Measured", sums.measured,
                  sums.measured == 1 ? "" : "s", format_duration(s->seconds).text);
    if (sums.rows > sums.measured)
        buffer_printf(&text, "; %d were stored already", sums.rows - sums.measured);
    buffer_add_text(&text, sums.rows > sums.verdicts[VERDICT_OK] ? ". Failed: " : "");
    write_failure_counts(sums.verdicts, &text);
    buffer_add_text(&text, ".\n");
    for (run_summary model = *s; model.backend; summary_next_model(&model))
        summary_write_cover(&model, s->backend->next != NULL, &text);
    TRY(buffer_status(&text, err));
    make_printable(text.data, text.length);
    fputs(text.data, out);
    return TUNE_OK;
}

static tune_status write_verified_size(const run_summary *s, const size_report *r, FILE *out,
                                       tune_error *err)
{
    const uint64_t budget = s->options->budget;
    SCOPED(buffer) failures = {0};
    write_failure_counts(r->verdicts, &failures);
    fprintf(out, "%s at %s: %d of %d configuration%s right%s%s%s\n", s->kernel->label,
            problem_format(s->options, r).text, r->verdicts[VERDICT_OK], r->measured,
            r->measured == 1 ? " is" : "s are", failures.length ? "; " : "", buffer_text(&failures),
            budget && (uint64_t)r->measured >= budget
                ? " (a sample: --budget takes more, and --set others)"
                : "");
    return buffer_status(&failures, err);
}

static tune_status write_verdict(const run_summary *s, FILE *out, tune_error *err)
{
    bool is_complete = true;
    for (size_t i = 0; i < s->count * (size_t)backend_count(s->backend); i++) {
        is_complete &= s->reports[i].status == TUNE_OK;
        if (s->reports[i].status == TUNE_OK)
            TRY(write_verified_size(s, &s->reports[i], out, err));
    }
    if (s->confined_count > 0)
        fprintf(out, "Failures at other sizes that the constraints allow: %d.\n",
                s->confined_count);
    if (is_complete)
        fputs(s->wrong_count + s->confined_count > 0 ? "Failed.\n" : "Passed.\n", out);
    return TUNE_OK;
}

tune_status summary_write(const run_summary *s, FILE *out, tune_error *err)
{
    return s->options->only_verifies ? write_verdict(s, out, err) : write_winners(s, out, err);
}
