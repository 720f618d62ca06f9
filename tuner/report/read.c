/* read.c - reads a kernel's rows, and chooses the sizes that the page has room for. */
#include "report/parts.h"

#include "base/hash.h"
#include "db/objectives.h"
#include "lookup/coverage.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* These limits are for the whole page; its GPUs share them equally. */
enum { MAX_LISTED = 2000, MAX_STUDIED = 64, MAX_RANGES = 16, HEAT_MAP_ROOM = 300000 };
enum { MAX_PLOTTED = 200 }; /* points in one plot, besides the winner */

typedef struct {
    db *db;
    spec *spec;
    const layout *layout;
    int64_t room; /* for each study */
    gpu_section *section;
    size_result *current;
    buffer default_json;
    outcome winner, usual; /* of the current size: its winner's result, and its default's */
    buffer trials;
    map points; /* by the hash of their JSON: sizes share configurations, and parsing is slow */
} row_reader;

static void row_reader_free(row_reader *r)
{
    buffer_free(&r->default_json);
    buffer_free(&r->trials);
    map_free(&r->points);
}

double problem_work(const stored_problem *p)
{
    return p->flops > 0 ? p->flops : p->bytes > 0 ? p->bytes : size_volume(&p->size);
}

const char *baseline_name(const gpu_section *c)
{
    for (size_t i = 0; i < c->count; i++)
        if (c->sizes[i].baseline_us > 0)
            return c->sizes[i].problem->baseline;
    return "";
}

static int compare_sizes(const void *a, const void *b)
{
    const stored_problem *x = ((const size_result *)a)->problem,
                         *y = ((const size_result *)b)->problem;
    const double x_work = problem_work(x), y_work = problem_work(y);
    return x_work != y_work ? (x_work > y_work) - (x_work < y_work) : (x > y) - (x < y);
}

static tune_status group_by_gpu(const buffer *problems, report_data *s, tune_error *err)
{
    for (size_t i = 0; i < ITEM_COUNT(stored_problem, problems); i++) {
        const stored_problem *p = &ITEMS(stored_problem, problems)[i];
        const bool fair = problem_has_fair_baseline(p);
        const size_result e = {.problem = p,
                               .baseline_us = fair ? p->baseline_us : 0,
                               .tuned_baseline_us = fair ? p->tuned_baseline_us : 0};
        if (p->shown)
            buffer_add(&s->sizes, &e, sizeof e);
    }
    TRY(buffer_status(&s->sizes, err));
    const size_t total = ITEM_COUNT(size_result, &s->sizes);
    for (size_t first = 0; first < total;) {
        gpu_section c = {.sizes = &ITEMS(size_result, &s->sizes)[first]};
        while (first + c.count < total &&
               strcmp(c.sizes[c.count].problem->device.name, c.sizes->problem->device.name) == 0)
            c.count++;
        qsort(c.sizes, c.count, sizeof(size_result), compare_sizes);
        buffer_add(&s->sections, &c, sizeof c);
        first += c.count;
    }
    return buffer_status(&s->sections, err);
}

/* Of `wanted` positions spread evenly over `count`, the i-th. The last is always among them. */
static size_t evenly_spaced(size_t i, size_t wanted, size_t count)
{
    return wanted <= 1 ? count - 1 : i * (count - 1) / (wanted - 1);
}

static size_t share_of(size_t limit, size_t sections, size_t count)
{
    return MIN(count, MAX(limit / sections, 1));
}

/* Returns how many are studied. */
static size_t choose_sizes(gpu_section *c, size_t sections)
{
    const size_t listed = share_of(MAX_LISTED, sections, c->count);
    const size_t studied = share_of(MAX_STUDIED, sections, listed);
    for (size_t i = 0; i < listed; i++)
        c->sizes[evenly_spaced(i, listed, c->count)].listed = true;
    for (size_t i = 0; i < studied; i++)
        c->sizes[evenly_spaced(evenly_spaced(i, studied, listed), listed, c->count)].studied = true;
    return studied;
}

static tune_status find_point(row_reader *r, const stored_row *row, point *out, tune_error *err)
{
    const uint64_t key = hash_text(0, row->config);
    size_t known;
    if (map_find(&r->points, key, &known)) {
        *out = known;
        return TUNE_OK;
    }
    TRY(point_of_row(r->layout, row, out, err));
    return map_put(&r->points, key, *out, err);
}

/* A log scale has no place for a value that is not above 0. */
static tune_status plot_row(row_reader *r, const stored_row *row, const char *metric,
                            json_t **points, tune_error *err)
{
    double value;
    if (!outcome_get_metric(&row->result, metric, &value) || value <= 0 ||
        (json_array_size(*points) >= MAX_PLOTTED && !row->winner))
        return TUNE_OK;
    point point;
    TRY(find_point(r, row, &point, err));
    *points =
        json_append(*points ? *points : json_array(), json_plotted(r->layout, point, row, metric));
    return *points ? TUNE_OK : fail_no_memory(err);
}

static tune_status read_time(row_reader *r, const stored_row *row, tune_error *err)
{
    size_result *e = r->current;
    const double time_us = row->result.time_us;
    if (!isfinite((float)time_us) || (float)time_us <= 0)
        return fail(err, TUNE_DATABASE, "%s is damaged: %g us is not a time", db_path(r->db),
                    time_us);
    if (strcmp(row->config, buffer_text(&r->default_json)) == 0)
        r->usual = row->result;
    const char *metric = db_ranking(r->db)->metric;
    if (e->studied)
        TRY(plot_row(r, row, "energy", &e->energies, err));
    if (e->studied && strcmp(metric, "energy") != 0)
        TRY(plot_row(r, row, metric, &e->values, err));
    if (!row->winner)
        return TUNE_OK;
    r->winner = row->result;
    e->winner_us = time_us;
    e->disturbances = row->result.disturbances;
    return e->listed ? find_point(r, row, &e->winner, err) : TUNE_OK;
}

static tune_status read_row(const stored_row *row, void *context, tune_error *err)
{
    row_reader *r = context;
    const bool ok = row->result.verdict == VERDICT_OK;
    r->section->verdicts[row->result.verdict]++;
    TRY(ok ? read_time(r, row, err)
           : causes_add(&r->section->failures, r->layout, r->current->problem, row, err));
    if (!r->current->studied)
        return TUNE_OK;
    timed_point t = {.time_us = ok ? row->result.time_us : 0};
    TRY(find_point(r, row, &t.point, err));
    buffer_add(&r->trials, &t, sizeof t);
    return buffer_status(&r->trials, err);
}

static tune_status find_default(row_reader *r, tune_error *err)
{
    const stored_problem *p = r->current->problem;
    config c;
    bool found;
    TRY(spec_default(r->spec, (setting){&p->size, &p->device, NULL}, &c, &found, err));
    buffer_truncate(&r->default_json, 0);
    if (found)
        config_write_json(r->layout, &c, &r->default_json);
    return buffer_status(&r->default_json, err);
}

static tune_status read_size(row_reader *r, tune_error *err)
{
    size_result *e = r->current;
    buffer_truncate(&r->trials, 0);
    TRY(find_default(r, err));
    r->winner = r->usual = (outcome){0};
    TRY(db_each_row(r->db, e->problem->id, ROWS_AS_STORED, read_row, r, err));
    e->default_us = r->usual.time_us;
    e->default_gain = objective_gain(db_ranking(r->db), &r->winner, &r->usual);
    if (e->listed && outcome_metric_count(&r->winner) > 0) {
        if (!(e->metrics = malloc(sizeof *e->metrics)))
            return fail_no_memory(err);
        *e->metrics = r->winner;
    }
    if (!e->studied || e->winner_us == 0)
        return TUNE_OK;
    e->study = study_json(r->layout, ITEMS(timed_point, &r->trials),
                          ITEM_COUNT(timed_point, &r->trials), r->room);
    return e->study ? TUNE_OK : fail_no_memory(err);
}

tune_status report_data_read(db *d, spec *spec, const buffer *problems, report_data *out,
                             tune_error *err)
{
    *out = (report_data){.kernel = spec_about(spec), .objective = *db_ranking(d)};
    TRY(group_by_gpu(problems, out, err));
    SCOPED(buffer) selectors = {0};
    TRY(coverage_list(d, spec, problems, &selectors, err));
    SCOPED(row_reader) r = {.db = d, .spec = spec, .layout = &out->kernel->layout};
    const size_t count = ITEM_COUNT(gpu_section, &out->sections);
    size_t studied = 0;
    for (size_t i = 0; i < count; i++)
        studied += choose_sizes(&ITEMS(gpu_section, &out->sections)[i], count);
    r.room = HEAT_MAP_ROOM / (int64_t)MAX(studied, 1);
    for (size_t i = 0; i < count; i++) {
        r.section = &ITEMS(gpu_section, &out->sections)[i];
        for (r.current = r.section->sizes; r.current < r.section->sizes + r.section->count;
             r.current++)
            TRY(read_size(&r, err));
        causes_sort(&r.section->failures);
        TRY(ranges_read(d, &selectors, MAX(MAX_RANGES / count, 2), r.section, err));
    }
    return TUNE_OK;
}

void report_data_free(report_data *s)
{
    for (size_t i = 0; i < ITEM_COUNT(size_result, &s->sizes); i++) {
        const size_result *e = &ITEMS(size_result, &s->sizes)[i];
        json_decref(e->study);
        json_decref(e->energies);
        json_decref(e->values);
        free(e->metrics);
    }
    for (size_t i = 0; i < ITEM_COUNT(gpu_section, &s->sections); i++) {
        causes_free(&ITEMS(gpu_section, &s->sections)[i].failures);
        json_decref(ITEMS(gpu_section, &s->sections)[i].ranges);
    }
    buffer_free(&s->sizes);
    buffer_free(&s->sections);
}
