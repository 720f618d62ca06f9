/* format_kernel_tuner.c - Kernel Tuner's cache files, which hold one device and one size.
 * A script takes a cache only if it has the script's kernel, size and order of tunables, and finds
 * a row only by its values as Python prints them. Where a cache was imported, those come from its
 * heading. Otherwise they come from the spec. */
#include "exchange/formats.h"

#include "base/json_text.h"
#include "base/text.h"
#include "db/formats/json_reader.h"
#include "exchange/import.h"
#include "lua/spec/bare_spec.h"
#include "lua/spec/key_lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { VARIANT_POSITION = -1 };

/* A cache has one list of tunables. So "variant" is written as a tunable, and a tunable that a
 * variant lacks is None in its results. */
typedef struct {
    const char *name;
    int position;                  /* among the exporter's names, or VARIANT_POSITION */
    size_t rank;                   /* where it comes in the cache */
    const json_t *imported_values; /* NULL unless one of them is a float such as 1.0 */
} cache_column;

typedef struct {
    json_t *imported;  /* the heading, or NULL */
    buffer columns;    /* of cache_column */
    uint64_t variants; /* a bit for each variant that has rows */
    map seen;          /* the addresses of the values that rows have */
    point first;       /* the first row's */
    buffer key;
} cache_writer;

#define FOR_EACH_COLUMN(column, c)                                                                 \
    for (cache_column * (column) = ITEMS(cache_column, &(c)->columns);                             \
         (column) &&                                                                               \
         (column) < ITEMS(cache_column, &(c)->columns) + ITEM_COUNT(cache_column, &(c)->columns);  \
         (column)++)

static void cache_writer_free(cache_writer *c)
{
    json_decref(c->imported);
    buffer_free(&c->columns);
    map_free(&c->seen);
    buffer_free(&c->key);
}

static tune_status collect_values(exporter *e, const export_row *row, void *context,
                                  tune_error *err)
{
    (void)e;
    cache_writer *c = context;
    c->first = row->number ? c->first : row->point;
    c->variants |= UINT64_C(1) << row->choice.variant;
    for (int i = 0; i < row->variant->count; i++) {
        const uintptr_t key = (uintptr_t)&row->variant->tunables[i].values[row->choice.at[i]];
        if (!map_find(&c->seen, key, NULL))
            TRY(map_put(&c->seen, key, 0, err));
    }
    return TUNE_OK;
}

/* A Lua table has no order, so a spec's is that of its text, from `params` on. */
static size_t rank_of(const exporter *e, const cache_writer *c, const cache_column *column)
{
    const json_t *keys = json_object_get(c->imported, "tune_params_keys");
    for (size_t i = 0; i < json_array_size(keys); i++)
        if (json_is_string(json_array_get(keys, i)) &&
            strcmp(json_string_value(json_array_get(keys, i)), column->name) == 0)
            return i;
    const bundle *files = spec_files(e->kernel->spec);
    const char *script = bundle_held(files, bundle_script(files));
    if (!script || column->position == VARIANT_POSITION)
        return json_array_size(keys);
    const char *params = key_position(script, "params"),
               *at = key_position(params ? params : script, column->name);
    at = at ? at : key_position(script, column->name);
    return json_array_size(keys) + (at ? (size_t)(at - script) : strlen(script));
}

static int compare_columns(const void *a, const void *b)
{
    const cache_column *x = a, *y = b;
    return x->rank != y->rank ? (x->rank > y->rank) - (x->rank < y->rank)
                              : x->position - y->position;
}

static bool has_whole_floats(const json_t *values)
{
    value v;
    for (size_t i = 0; i < json_array_size(values); i++)
        if (json_is_real(json_array_get(values, i)) &&
            value_of_json(json_array_get(values, i), &v) && v.kind == VALUE_INT)
            return true;
    return false;
}

static tune_status list_columns(const exporter *e, cache_writer *c, tune_error *err)
{
    SCOPED(buffer) heading = {0};
    TRY(db_get_cache_heading(e->kernel->db, e->kernel->id, &heading, err));
    c->imported = json_loads(buffer_text(&heading), 0, NULL);
    for (int i = e->info->layout.variants->name ? VARIANT_POSITION : 0; i < (int)name_count(e);
         i++) {
        cache_column column = {i < 0 ? "variant" : name_at(e, (size_t)i), .position = i};
        const json_t *values =
            json_object_get(json_object_get(c->imported, "tune_params"), column.name);
        column.imported_values = has_whole_floats(values) ? values : NULL;
        column.rank = rank_of(e, c, &column);
        buffer_add(&c->columns, &column, sizeof column);
    }
    if (c->columns.length)
        qsort(c->columns.data, ITEM_COUNT(cache_column, &c->columns), sizeof(cache_column),
              compare_columns);
    return buffer_status(&c->columns, err);
}

/* To us 1.0 is 1, but not to Python. */
static bool was_float(const cache_column *column, value v)
{
    for (size_t i = 0; v.kind == VALUE_INT && i < json_array_size(column->imported_values); i++) {
        const json_t *json = json_array_get(column->imported_values, i);
        if (json_is_number(json) && json_number_value(json) == (double)v.integer)
            return json_is_real(json);
    }
    return false;
}

static void write_json_value(const cache_column *column, const value *v, buffer *out)
{
    if (!v)
        buffer_add_text(out, "null");
    else if (v->kind == VALUE_TEXT)
        write_json_text(v->text, out);
    else
        value_write(*v, out);
    buffer_add_text(out, v && was_float(column, *v) ? ".0" : "");
}

static void write_values(exporter *e, const cache_writer *c, const cache_column *column)
{
    SCOPED(buffer) all = {0};
    bool is_lacking = false;
    for (uint64_t left = c->variants; left; left &= left - 1) {
        const variant *variant = &e->info->layout.variants[__builtin_ctzll(left)];
        if (column->position == VARIANT_POSITION) {
            buffer_add(&all, &(value){VALUE_TEXT, .text = variant->name}, sizeof(value));
            continue;
        }
        const int i = variant_find_tunable(variant, column->name);
        is_lacking |= i < 0;
        for (size_t k = 0; i >= 0 && k < variant->tunables[i].count; k++)
            if (map_find(&c->seen, (uintptr_t)&variant->tunables[i].values[k], NULL))
                buffer_add(&all, &variant->tunables[i].values[k], sizeof(value));
    }
    buffer_printf(&e->out, "\"%s\":[%s", column->name, is_lacking ? "null" : "");
    for (size_t k = 0, count = values_sort(&all); k < count; k++) {
        buffer_add_text(&e->out, k || is_lacking ? "," : "");
        write_json_value(column, &ITEMS(value, &all)[k], &e->out);
    }
    buffer_add_text(&e->out, "]");
    e->out.failed |= all.failed;
}

static void write_tunables(exporter *e, const cache_writer *c)
{
    const cache_column *first = ITEMS(cache_column, &c->columns);
    buffer_add_text(&e->out, "\"tune_params_keys\":[");
    FOR_EACH_COLUMN (column, c)
        buffer_printf(&e->out, "%s\"%s\"", column == first ? "" : ",", column->name);
    buffer_add_text(&e->out, "],\n\"tune_params\":{");
    FOR_EACH_COLUMN (column, c) {
        buffer_add_text(&e->out, column == first ? "" : ",");
        write_values(e, c, column);
    }
    buffer_add_text(&e->out, "},\n");
}

/* That of the best row's first step. A spec that cannot say, as its libraries are not on this
 * machine, gives its own name. */
static void write_entry(exporter *e, const cache_writer *c, const stored_problem *p)
{
    const char *name = text_member(c->imported, "kernel_name");
    SCOPED(unit) compiled = {0};
    config best;
    if (!*name && c->variants && !spec_is_bare(e->kernel->spec)) {
        point_to_config(&e->info->layout, c->first, &best);
        tune_error why;
        if (spec_unit(e->kernel->spec, (setting){&p->size, &p->device, &best}, &compiled, &why) ==
            TUNE_OK)
            name = buffer_text(&compiled.entries);
    }
    write_json_text(*name ? name : e->info->name, &e->out);
}

/* The script may have given expressions, or one number that a spec took for every dimension. */
static void write_size(exporter *e, const cache_writer *c, size own)
{
    const json_t *imported = json_object_get(c->imported, "problem_size");
    size theirs;
    if (imported && !kernel_tuner_size(imported, &theirs)) {
        char *text = json_dumps(imported, JSON_ENCODE_ANY | JSON_COMPACT);
        buffer_add_text(&e->out, text ? text : "");
        e->out.failed |= !text;
        free(text);
        return;
    }
    bool is_lone = imported && theirs.rank == 1;
    for (int i = 1; i < own.rank; i++)
        is_lone &= own.extent[i] == own.extent[0];
    for (int i = 0; i < (is_lone ? 1 : own.rank); i++)
        buffer_printf(&e->out, "%s%" PRId64, i ? "," : "[", own.extent[i]);
    buffer_add_text(&e->out, "]");
}

static const value *value_in(const exporter *e, const export_row *row, const cache_column *column,
                             value *room)
{
    *room = (value){VALUE_TEXT, .text = row->variant->name};
    return column->position == VARIANT_POSITION ? room
                                                : export_value(e, row, (size_t)column->position);
}

/* A result's key is its values as Python prints them, with commas between. */
static void make_key(const exporter *e, const export_row *row, cache_writer *c)
{
    buffer_truncate(&c->key, 0);
    FOR_EACH_COLUMN (column, c) {
        const value *v = value_in(e, row, column, &(value){0});
        buffer_add_text(&c->key, column == ITEMS(cache_column, &c->columns) ? "" : ",");
        if (!v || v->kind == VALUE_BOOL)
            buffer_add_text(&c->key, !v ? "None" : v->integer ? "True" : "False");
        else
            value_write(*v, &c->key);
        buffer_add_text(&c->key, v && was_float(column, *v) ? ".0" : "");
    }
}

static void write_cache_config(exporter *e, const cache_writer *c, const export_row *row)
{
    buffer_add_text(&e->out, ":{");
    FOR_EACH_COLUMN (column, c) {
        buffer_add_text(&e->out, "\"");
        buffer_add_text(&e->out, column->name);
        buffer_add_text(&e->out, "\":");
        write_json_value(column, value_in(e, row, column, &(value){0}), &e->out);
        buffer_add_text(&e->out, ",");
    }
}

/* A row's tunables and metrics share its keys. */
static bool fits_in_row(const exporter *e, const char *metric)
{
    return !kernel_tuner_reserves(metric) && strcmp(metric, "variant") != 0 &&
           text_index(metric, ITEMS(const char *, &e->names), name_count(e)) < 0;
}

static void write_metrics(exporter *e, const export_row *row)
{
    for (const metric *m = row->metrics; m && m < row->metrics + row->metric_count; m++)
        if (fits_in_row(e, m->name)) {
            buffer_add_text(&e->out, ",");
            write_json_text(m->name, &e->out);
            buffer_printf(&e->out, ":%s", real_format(m->value).text);
        }
}

static tune_status write_cache_row(exporter *e, const export_row *row, void *context,
                                   tune_error *err)
{
    cache_writer *c = context;
    const full_row *r = row->stored;
    buffer *out = &e->out;
    make_key(e, row, c);
    TRY(buffer_status(&c->key, err));
    buffer_add_text(out, row->number ? ",\n" : "\n");
    write_json_text(buffer_text(&c->key), out);
    write_cache_config(e, c, row);
    if (r->verdict == VERDICT_OK) {
        buffer_add_text(out, "\"time\":");
        write_ms(r->time_us, out);
        buffer_add_text(out, ",\"times\":");
        write_samples_in_ms(r, out);
    } else { /* versions before 1.4 read "time", and later ones "__error__" */
        buffer_printf(out, "\"time\":\"%s\",\"__error__\":\"%s\"",
                      kernel_tuner_failures[r->verdict], kernel_tuner_failures[r->verdict]);
    }
    write_metrics(e, row);
    buffer_add_text(out, ",\"compile_time\":0,\"verification_time\":0,\"benchmark_time\":0");
    write_result_end(e, row);
    return TUNE_OK;
}

static tune_status check_fits_cache(const exporter *e, tune_error *err)
{
    const stored_problem *first = ITEMS(stored_problem, &e->problems);
    FOR_EACH_PROBLEM (p, e)
        if (strcmp(p->device.name, first->device.name) != 0)
            return fail(err, TUNE_BAD_INPUT,
                        "a Kernel Tuner cache holds one device: choose with --device, such as "
                        "'%s' or '%s'",
                        first->device.name, p->device.name);
    if (ITEM_COUNT(stored_problem, &e->problems) > 1)
        return fail(err, TUNE_BAD_INPUT,
                    "a Kernel Tuner cache holds one size: choose with --size, such as %s or %s",
                    size_format(&first[0].size).text, size_format(&first[1].size).text);
    for (size_t i = 0; i < name_count(e); i++)
        if (kernel_tuner_reserves(name_at(e, i)))
            return fail(err, TUNE_BAD_INPUT,
                        "a Kernel Tuner cache cannot have a tunable named %s; try --format t4",
                        name_at(e, i));
    FOR_EACH_ITEM (name, &e->metrics)
        if (!fits_in_row(e, name))
            notify_note(&e->options->notes,
                        "left out the metric %s, as a cache's rows have that key for another use",
                        name);
    return TUNE_OK;
}

tune_status export_kernel_tuner(exporter *e, tune_error *err)
{
    TRY(check_fits_cache(e, err));
    const stored_problem *p = ITEMS(stored_problem, &e->problems);
    SCOPED(cache_writer) c = {0};
    buffer *out = &e->out;
    TRY(export_each_row(e, p, ALL_ROWS | IN_ANY_ORDER, collect_values, &c, err));
    TRY(list_columns(e, &c, err));
    buffer_add_text(out, "{\n\"device_name\":");
    write_json_text(strcmp(p->device.name, UNKNOWN_DEVICE) == 0 ? "" : p->device.name, out);
    buffer_add_text(out, ",\n\"kernel_name\":");
    write_entry(e, &c, p);
    buffer_add_text(out, ",\n\"problem_size\":");
    write_size(e, &c, p->size);
    buffer_add_text(out, ",\n");
    write_tunables(e, &c);
    write_tune_problem(p, out);
    buffer_add_text(out, ",\n\"tune_kernel\":");
    write_json_text(e->info->label, out);
    const bool has_objective = fits_in_row(e, e->objective.metric);
    if (has_objective)
        write_objective(e, ",\n\"tune_objective\":");
    buffer_add_text(out, ",\n\"objective\":");
    write_json_text(has_objective ? objective_name(&e->objective) : "time", out);
    buffer_add_text(out, ",\n\"cache\":{");
    TRY(export_each_row(e, p, ALL_ROWS, write_cache_row, &c, err));
    /* With any other ending, Kernel Tuner damages the file when it resumes from it. */
    buffer_add_text(out, "}\n}");
    return TUNE_OK;
}
