#include "exchange/exporter.h"

#include "base/json_text.h"
#include "base/text.h"
#include "cxx/token.h"
#include "db/checks.h"
#include "db/objectives.h"
#include "lua/spec/bare_spec.h"
#include "lua/spec/spec_set.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { FLUSH_BYTES = 1 << 16 };

static void gather_names(exporter *e)
{
    const layout *layout = &e->info->layout;
    for (const variant *v = layout->variants; v < layout->variants + layout->count; v++)
        for (const tunable *t = v->tunables; t < v->tunables + v->count; t++)
            if (text_index(t->name, ITEMS(const char *, &e->names), name_count(e)) < 0)
                buffer_add(&e->names, (const void *)&t->name, sizeof t->name);
    for (const variant *v = layout->variants; v < layout->variants + layout->count; v++)
        for (size_t i = 0; i < name_count(e); i++)
            buffer_add(&e->tunable_positions, &(int){variant_find_tunable(v, name_at(e, i))},
                       sizeof(int));
}

/* Counts the lines "variant:name=...". */
static size_t count_lines_of(const char *lines, const char *variant, const char *name)
{
    char start[512];
    snprintf(start, sizeof start, "%s:%s=", variant ? variant : "", name);
    size_t count = 0;
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        count += strncmp(lines, start, strlen(start)) == 0;
    return count;
}

static void count_own_values(exporter *e)
{
    const spec *s = e->kernel->spec;
    const char *added = spec_is_bare(s) ? "" : spec_added_values(s);
    e->has_added_values = *added;
    for (int v = 0; v < e->info->layout.count; v++) {
        const variant *variant = &e->info->layout.variants[v];
        for (int i = 0; i < variant->count; i++)
            e->own_values[v][i] = variant->tunables[i].count -
                                  count_lines_of(added, variant->name, variant->tunables[i].name);
    }
}

tune_status export_add_points(const exporter *e, const buffer *configs, map *points,
                              tune_error *err)
{
    FOR_EACH_ITEM (json, configs)
        TRY(map_put(points, point_of_json(&e->info->layout, json), 0, err));
    return TUNE_OK;
}

static tune_status gather_metrics(exporter *e, tune_error *err)
{
    const objective *ranking = db_ranking(e->kernel->db);
    FOR_EACH_PROBLEM (p, e) {
        SCOPED(buffer) own = {0};
        TRY(db_list_metrics(e->kernel->db, p->id, &own, err));
        FOR_EACH_ITEM (name, &own) {
            token_add_once(token_of(name), &e->metrics);
            if (strcmp(name, ranking->metric) == 0)
                e->objective = *ranking;
        }
    }
    return buffer_status(&e->metrics, err);
}

tune_status exporter_prepare(exporter *e, tune_error *err)
{
    const buffer *all = e->kernel->problems;
    e->info = spec_about(e->kernel->spec);
    for (size_t i = 0; i < ITEM_COUNT(stored_problem, all); i++)
        if (ITEMS(stored_problem, all)[i].shown)
            buffer_add(&e->problems, &ITEMS(stored_problem, all)[i], sizeof(stored_problem));
    gather_names(e);
    count_own_values(e);
    TRY(gather_metrics(e, err));
    TRY(db_list_flaky_configs(e->kernel->db, e->kernel->id, &e->flaky_configs, err));
    TRY(export_add_points(e, &e->flaky_configs, &e->flaky_points, err));
    const bool failed = e->problems.failed || e->names.failed || e->tunable_positions.failed;
    return failed ? fail_no_memory(err) : TUNE_OK;
}

void exporter_free(exporter *e)
{
    buffer_free(&e->problems);
    buffer_free(&e->names);
    buffer_free(&e->tunable_positions);
    buffer_free(&e->metrics);
    buffer_free(&e->flaky_configs);
    map_free(&e->flaky_points);
    buffer_free(&e->out);
}

tune_status export_flush(exporter *e, tune_error *err)
{
    TRY(buffer_status(&e->out, err));
    if (e->out.length && fwrite(e->out.data, e->out.length, 1, e->file) != 1)
        return fail(err, TUNE_SYSTEM, "cannot write the output: %s", strerror(errno));
    buffer_truncate(&e->out, 0);
    return TUNE_OK;
}

typedef struct {
    exporter *exporter;
    export_visitor *visit;
    void *context;
    const stored_problem *problem;
    size_t count;     /* of the rows so far */
    outcome measured; /* holds the metrics of the row */
} export_walk;

static full_row as_flaky(const full_row *timed)
{
    return (full_row){.config = timed->config,
                      .samples_us = "",
                      .flags = "",
                      .message = "it was wrong now and then at another size or on another device",
                      .verdict = VERDICT_WRONG_OUTPUT,
                      .needs = timed->needs,
                      .id = timed->id};
}

static tune_status visit_row(const full_row *stored, void *context, tune_error *err)
{
    export_walk *w = context;
    exporter *e = w->exporter;
    export_row row = {.problem = w->problem, .number = w->count++};
    row.point = point_of_json(&e->info->layout, stored->config);
    if (row.point == NO_POINT)
        return fail(err, TUNE_DATABASE, "the stored spec has no configuration %.200s",
                    stored->config);
    point_to_choice(&e->info->layout, row.point, &row.choice);
    row.variant = &e->info->layout.variants[row.choice.variant];
    const bool is_flaky = stored->verdict == VERDICT_OK && !stored->winner &&
                          map_find(&e->flaky_points, row.point, NULL);
    const full_row shown = is_flaky ? as_flaky(stored) : *stored;
    row.stored = &shown;
    if (e->metrics.length && shown.verdict == VERDICT_OK) {
        w->measured = (outcome){0};
        TRY(db_get_metrics(e->kernel->db, shown.id, &w->measured, err));
        row.metrics = w->measured.metrics;
        row.metric_count = outcome_metric_count(&w->measured);
    }
    TRY(w->visit(e, &row, w->context, err));
    return e->out.length < FLUSH_BYTES ? TUNE_OK : export_flush(e, err);
}

tune_status export_each_row(exporter *e, const stored_problem *p, row_kinds kinds,
                            export_visitor *visit, void *context, tune_error *err)
{
    export_walk w = {e, visit, context, .problem = p};
    return db_each_full_row(e->kernel->db, p->id, kinds, visit_row, &w, err);
}

const value *export_value(const exporter *e, const export_row *row, size_t position)
{
    const int i =
        ITEMS(int, &e->tunable_positions)[(size_t)row->choice.variant * name_count(e) + position];
    return i < 0 ? NULL : &row->variant->tunables[i].values[row->choice.at[i]];
}

void write_added_names(exporter *e, const export_row *row, const char *before, const char *after)
{
    bool any = false;
    for (int i = 0; e->has_added_values && i < row->variant->count; i++)
        if (row->choice.at[i] >= e->own_values[row->choice.variant][i]) {
            buffer_printf(&e->out, "%s%s", any ? " " : before, row->variant->tunables[i].name);
            any = true;
        }
    buffer_add_text(&e->out, any ? after : "");
}

void write_objective(exporter *e, const char *key)
{
    if (objective_is_time(&e->objective))
        return;
    char text[sizeof "max:" + METRIC_NAME_BYTES];
    snprintf(text, sizeof text, "%s%s", objective_prefix(&e->objective), e->objective.metric);
    buffer_add_text(&e->out, key);
    write_json_text(text, &e->out);
}

void write_ms(double time_us, buffer *out)
{
    char text[32];
    for (int digits = 7; digits <= 9; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, time_us / 1e3);
        if ((float)(1e3 * strtod(text, NULL)) == (float)time_us)
            break;
    }
    buffer_add_text(out, text);
    buffer_add_text(out, strpbrk(text, ".e") ? "" : ".0");
}
