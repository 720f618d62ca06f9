/* show.c - `tune show`. */
#include "base/printable.h"
#include "base/table.h"
#include "cli/commands.h"
#include "db/objectives.h"
#include "engine/summary_cover.h"
#include "model/metric_format.h"
#include "report/causes.h"
#include "report/occupancy.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

typedef struct {
    spec *spec;
    const layout *layout;
    const stored_problem *problem;
    int64_t top;
    point compared[MAX_COMPARED + 1]; /* always shown; the last is the default */
    int compared_count;
    int verdicts[VERDICT_COUNT];
    const objective *objective;
    outcome winner;
    metric_columns columns;
    table table;
    cause_list failures;
} problem_view;

static const char *remark_if_compared(const problem_view *s, point point)
{
    for (int i = s->compared_count - 1; i >= 0; i--)
        if (s->compared[i] == point)
            return i == s->compared_count - 1 ? " (default)" : "";
    return NULL;
}

/* The compiler's counts are stored as the most of any step, so it is not known which step of
 * several they belong to, and the occupancy is the range over all of them. */
static tune_status add_launch_cells(problem_view *s, point point, resources needs, tune_error *err)
{
    launch_plan plan = {0};
    config c;
    point_to_config(s->layout, point, &c);
    const setting at = {&s->problem->size, &s->problem->device, &c};
    if (needs.registers > 0)
        TRY(spec_launch(s->spec, at, &plan, err));
    double shared = 0, least = INFINITY, most = 0;
    for (const plan_step *step = plan.steps; step < plan.steps + plan.step_count; step++) {
        const double percent = round(100 * step_occupancy(step, needs, at.device));
        shared = MAX(shared, (double)step->shared + needs.static_shared);
        least = percent > 0 ? MIN(least, percent) : least;
        most = MAX(most, percent);
    }
    if (shared > 0)
        table_cell(&s->table, "%.1f KiB", MAX(shared / 1024, 0.1));
    else
        table_cell(&s->table, "%s", "");
    if (least < most)
        table_cell(&s->table, "%.0f-%.0f%%", least, most);
    else
        table_cell(&s->table, "%.0d%s", (int)most, most > 0 ? "%" : "");
    return TUNE_OK;
}

static tune_status add_time(problem_view *s, const stored_row *row, int place, tune_error *err)
{
    const outcome *o = &row->result;
    point point;
    TRY(point_of_row(s->layout, row, &point, err));
    const char *remark = remark_if_compared(s, point);
    if (place == 1)
        s->winner = *o;
    if (place > s->top && !remark)
        return TUNE_OK;
    table *t = &s->table;
    table_cell(t, "%d", place);
    table_cell(t, "%s", format_time(o->time_us).text);
    table_cell(t, "%s", format_spread(o->spread, o->sample_count).text);
    table_cell(t, "%d", o->sample_count);
    table_cell(t, "%s", format_speed(s->problem->flops, s->problem->bytes, o).text);
    metric_columns_write(&s->columns, o, t);
    const double lead = objective_gain(s->objective, &s->winner, o);
    if (lead > 0)
        table_cell(t, "%+.1f%%", 100 * (lead - 1));
    else
        table_cell(t, "%s", "");
    table_cell(t, "%.0d", o->needs.registers); /* ".0" prints nothing for 0 */
    table_cell(t, "%.0d", o->needs.spill_bytes);
    TRY(add_launch_cells(s, point, o->needs, err));
    point_write(s->layout, point, &t->cells);
    table_cell(t, "%s%s", remark ? remark : "", format_flags(o->disturbances).text);
    table_end_row(t);
    return TUNE_OK;
}

static tune_status add_row(const stored_row *row, void *context, tune_error *err)
{
    problem_view *s = context;
    const int place = ++s->verdicts[row->result.verdict];
    if (row->result.verdict == VERDICT_OK)
        return add_time(s, row, place, err);
    return causes_add(&s->failures, s->layout, s->problem, row, err);
}

static tune_status find_compared(problem_view *s, tune_error *err)
{
    const setting at = {&s->problem->size, &s->problem->device, NULL};
    config named[MAX_COMPARED];
    TRY(spec_compared(s->spec, at, named, &s->compared_count, err));
    for (int i = 0; i < s->compared_count; i++)
        s->compared[i] = point_of_config(s->layout, &named[i]);
    bool has_default;
    TRY(spec_default(s->spec, at, named, &has_default, err));
    s->compared[s->compared_count++] = has_default ? point_of_config(s->layout, named) : NO_POINT;
    return TUNE_OK;
}

static tune_status print_text(buffer *text, tune_error *err)
{
    TRY(buffer_status(text, err));
    make_printable(text->data, text->length);
    fputs(buffer_text(text), stdout);
    buffer_truncate(text, 0);
    return TUNE_OK;
}

static void write_heading(const problem_view *s, buffer *out)
{
    const stored_problem *p = s->problem;
    buffer_printf(out, "%s at %s on %s (%s, %s cache): %d ok", spec_about(s->spec)->label,
                  size_format(&p->size).text, p->device.name, origin_names[p->origin],
                  cache_mode_names[p->cache], s->verdicts[VERDICT_OK]);
    buffer_add_text(out, s->failures.causes.length ? ", " : "");
    write_failure_counts(s->verdicts, out);
    buffer_add_text(out, "\n");
    if (!objective_is_time(s->objective))
        buffer_printf(out, "By the %s%s.\n", objective_format(s->objective).text,
                      p->settled ? "" : ", with no final");
    if (problem_has_fair_baseline(p) && p->baseline_us > 0)
        buffer_printf(out, "%s takes %s.\n", p->baseline, format_time(p->baseline_us).text);
    if (problem_has_fair_baseline(p) && p->tuned_baseline_us > 0)
        buffer_printf(out, "Tuned, it takes %s.\n", format_time(p->tuned_baseline_us).text);
    if (p->settled && p->ties > 0)
        buffer_printf(out, "The winner ties with %d more.\n", p->ties);
}

static void write_causes(const problem_view *s, verdict verdict, buffer *out)
{
    int64_t shown = 0, rest = s->verdicts[verdict];
    for (size_t i = 0; i < ITEM_COUNT(cause, &s->failures.causes) && shown < s->top; i++) {
        const cause *c = &ITEMS(cause, &s->failures.causes)[i];
        if (c->result.verdict != verdict)
            continue;
        const char *headline = message_headline(c->result.message);
        buffer_printf(out, "%s: ", verdict_names[verdict]);
        point_write(s->layout, c->point, out);
        if (c->count > 1)
            buffer_printf(out, " and %lld more", (long long)c->count - 1);
        buffer_printf(out, "%s%.*s\n", *headline ? ": " : "", first_line(headline), headline);
        shown++;
        rest -= c->count;
    }
    if (rest > 0)
        buffer_printf(out, "%s: %lld more, of other causes\n", verdict_names[verdict],
                      (long long)rest);
}

static tune_status show_problem(db *d, problem_view *s, tune_error *err)
{
    SCOPED(buffer) metrics = {0};
    TRY(db_list_metrics(d, s->problem->id, &metrics, err));
    FOR_EACH_ITEM (name, &metrics)
        metric_columns_add(&s->columns, name);
    table_cells(&s->table, "#|time|spread|samples|speed");
    metric_columns_write(&s->columns, NULL, &s->table);
    table_heading(&s->table, "behind|registers|spilled|shared|occupancy|configuration");
    TRY(find_compared(s, err));
    TRY(db_each_row(d, s->problem->id, ROWS_RANKED, add_row, s, err));
    SCOPED(buffer) text = {0};
    write_heading(s, &text);
    TRY(print_text(&text, err));
    make_printable(s->table.cells.data, s->table.cells.length);
    if (s->verdicts[VERDICT_OK])
        TRY(table_write(&s->table, "*l", stdout, err));
    causes_sort(&s->failures);
    for (verdict v = VERDICT_OK + 1; v < VERDICT_COUNT; v++)
        write_causes(s, v, &text);
    return print_text(&text, err);
}

static void write_range_heading(const coverage *c, buffer *out)
{
    const selector_entry *e = &c->entry;
    buffer_printf(out, "\n%s from %s to %s on %s (%s, %s cache): %d probe%s\n", c->kernel->label,
                  size_format(&e->range.least).text, size_format(&e->range.most).text,
                  e->key.device.name, origin_names[e->key.origin], cache_mode_names[e->key.cache],
                  e->probe_count, e->probe_count == 1 ? "" : "s");
    buffer_printf(out, "A portfolio of %d, %s.\n", c->member_count,
                  format_loss(e->expected_loss).text);
}

static tune_status show_range(db *d, const selector_entry *entry, tune_error *err)
{
    SCOPED(coverage) c = {0};
    TRY(coverage_read(d, entry, &c, err));
    SCOPED(buffer) text = {0};
    write_range_heading(&c, &text);
    buffer_add_text(&text, COVERAGE_HEADING);
    for (const coverage_item *item = c.items; item < c.items + coverage_item_count(&c); item++)
        if (item->point != NO_POINT || item->share > 0)
            write_coverage_item(&c, item, &text);
    return print_text(&text, err);
}

static tune_status show_ranges(const stored_kernel *k, tune_error *err)
{
    SCOPED(buffer) entries = {0};
    TRY(coverage_list(k->db, k->spec, &k->problems, &entries, err));
    for (size_t i = 0; i < ITEM_COUNT(selector_entry, &entries); i++)
        TRY(show_range(k->db, &ITEMS(selector_entry, &entries)[i], err));
    return TUNE_OK;
}

static tune_status show(const arguments *args, const stored_kernel *k, tune_error *err)
{
    int64_t top = 5;
    TRY(flag_integer(args, FLAG_TOP, 1, INT32_MAX, &top, err));
    bool any = false;
    for (size_t i = 0; i < ITEM_COUNT(stored_problem, &k->problems); i++) {
        problem_view s = {.spec = k->spec,
                          .layout = &spec_about(k->spec)->layout,
                          .problem = &ITEMS(stored_problem, &k->problems)[i],
                          .top = top,
                          .objective = db_ranking(k->db)};
        if (!s.problem->shown)
            continue;
        fputs(any ? "\n" : "", stdout);
        any = true;
        const tune_status status = show_problem(k->db, &s, err);
        buffer_free(&s.table.cells);
        causes_free(&s.failures);
        TRY(status);
    }
    return args->values[FLAG_SIZE] ? TUNE_OK : show_ranges(k, err);
}

tune_status command_show(const arguments *args, const char *subject, tune_error *err)
{
    SCOPED(stored_kernel) k = {0};
    TRY(stored_kernel_open(args, subject, &k, err));
    return show(args, &k, err);
}
