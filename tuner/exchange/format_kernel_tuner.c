/* format_kernel_tuner.c - Kernel Tuner's cache files, which hold one device and one size. */
#include "exchange/formats.h"

#include "base/json_text.h"
#include "base/text.h"
#include "db/formats/json_reader.h"

#include <inttypes.h>
#include <string.h>

/* A cache has one list of tunables. So "variant" is written as a tunable, and a tunable that a
 * variant lacks is None in its results. */
typedef struct {
    uint64_t variants; /* a bit for each variant that has rows */
    map seen;          /* the addresses of the values that rows have */
    buffer key;
} cache_writer;

static void cache_writer_free(cache_writer *c)
{
    map_free(&c->seen);
    buffer_free(&c->key);
}

static tune_status collect_values(exporter *e, const export_row *row, void *context,
                                  tune_error *err)
{
    (void)e;
    cache_writer *c = context;
    c->variants |= UINT64_C(1) << row->choice.variant;
    for (int i = 0; i < row->variant->count; i++) {
        const uintptr_t key = (uintptr_t)&row->variant->tunables[i].values[row->choice.at[i]];
        if (!map_find(&c->seen, key, NULL))
            TRY(map_put(&c->seen, key, 0, err));
    }
    return TUNE_OK;
}

static void write_json_value(const value *v, buffer *out)
{
    if (!v)
        buffer_add_text(out, "null");
    else if (v->kind == VALUE_TEXT)
        write_json_text(v->text, out);
    else
        value_write(*v, out);
}

static void write_values(exporter *e, const cache_writer *c, const char *name)
{
    SCOPED(buffer) all = {0};
    bool is_lacking = false;
    for (uint64_t left = c->variants; left; left &= left - 1) {
        const variant *variant = &e->info->layout.variants[__builtin_ctzll(left)];
        const int i = variant_find_tunable(variant, name);
        is_lacking |= i < 0;
        for (size_t k = 0; i >= 0 && k < variant->tunables[i].count; k++)
            if (map_find(&c->seen, (uintptr_t)&variant->tunables[i].values[k], NULL))
                buffer_add(&all, &variant->tunables[i].values[k], sizeof(value));
    }
    buffer_printf(&e->out, "\"%s\":[%s", name, is_lacking ? "null" : "");
    for (size_t k = 0, count = values_sort(&all); k < count; k++) {
        buffer_add_text(&e->out, k || is_lacking ? "," : "");
        write_json_value(&ITEMS(value, &all)[k], &e->out);
    }
    buffer_add_text(&e->out, "]");
    e->out.failed |= all.failed;
}

static void write_tunables(exporter *e, const cache_writer *c)
{
    buffer *out = &e->out;
    const variant *variants = e->info->layout.variants;
    buffer_printf(out, "\"tune_params_keys\":[%s", variants[0].name ? "\"variant\"" : "");
    for (size_t i = 0; i < name_count(e); i++)
        buffer_printf(out, "%s\"%s\"", i || variants[0].name ? "," : "", name_at(e, i));
    buffer_add_text(out, "],\n\"tune_params\":{");
    for (uint64_t left = variants[0].name ? c->variants : 0; left; left &= left - 1)
        buffer_printf(out, "%s\"%s\"%s", left == c->variants ? "\"variant\":[" : "",
                      variants[__builtin_ctzll(left)].name, left & (left - 1) ? "," : "]");
    for (size_t i = 0; i < name_count(e); i++) {
        buffer_add_text(out, i || variants[0].name ? "," : "");
        write_values(e, c, name_at(e, i));
    }
    buffer_add_text(out, "},\n");
}

/* A result's key is its values as Python prints them, with commas between. */
static void make_key(const exporter *e, const export_row *row, buffer *key)
{
    buffer_truncate(key, 0);
    buffer_add_text(key, row->variant->name ? row->variant->name : "");
    for (size_t i = 0; i < name_count(e); i++) {
        const value *v = export_value(e, row, i);
        buffer_add_text(key, i || row->variant->name ? "," : "");
        if (!v || v->kind == VALUE_BOOL)
            buffer_add_text(key, !v ? "None" : v->integer ? "True" : "False");
        else
            value_write(*v, key);
    }
}

static void write_cache_config(exporter *e, const export_row *row)
{
    buffer_add(&e->out, row->stored->config,
               (size_t)(strrchr(row->stored->config, '}') - row->stored->config));
    buffer_add_text(&e->out, row->variant->name || row->variant->count ? "," : "");
    for (size_t i = 0; i < name_count(e); i++)
        if (!export_value(e, row, i))
            buffer_printf(&e->out, "\"%s\":null,", name_at(e, i));
}

static tune_status write_cache_row(exporter *e, const export_row *row, void *context,
                                   tune_error *err)
{
    cache_writer *c = context;
    const full_row *r = row->stored;
    buffer *out = &e->out;
    make_key(e, row, &c->key);
    TRY(buffer_status(&c->key, err));
    buffer_add_text(out, row->number ? ",\n" : "\n");
    write_json_text(buffer_text(&c->key), out);
    buffer_add_text(out, ":");
    write_cache_config(e, row);
    if (r->verdict == VERDICT_OK) {
        buffer_add_text(out, "\"time\":");
        write_ms(r->time_us, out);
        buffer_add_text(out, ",\"times\":");
        write_samples_in_ms(r, out);
    } else { /* versions before 1.4 read "time", and later ones "__error__" */
        buffer_printf(out, "\"time\":\"%s\",\"__error__\":\"%s\"",
                      kernel_tuner_failures[r->verdict], kernel_tuner_failures[r->verdict]);
    }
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
    return TUNE_OK;
}

tune_status export_kernel_tuner(exporter *e, tune_error *err)
{
    TRY(check_fits_cache(e, err));
    const stored_problem *p = ITEMS(stored_problem, &e->problems);
    SCOPED(cache_writer) c = {0};
    buffer *out = &e->out;
    TRY(export_each_row(e, p, ALL_ROWS | IN_ANY_ORDER, collect_values, &c, err));
    buffer_add_text(out, "{\n\"device_name\":");
    write_json_text(p->device.name, out);
    buffer_add_text(out, ",\n\"kernel_name\":");
    write_json_text(e->info->label, out);
    for (int i = 0; i < p->size.rank; i++)
        buffer_printf(out, "%s%" PRId64, i ? "," : ",\n\"problem_size\":[", p->size.extent[i]);
    buffer_add_text(out, "],\n");
    write_tunables(e, &c);
    write_tune_problem(p, out);
    buffer_add_text(out, ",\n\"objective\":\"time\",\n\"cache\":{");
    TRY(export_each_row(e, p, ALL_ROWS, write_cache_row, &c, err));
    /* With any other ending, Kernel Tuner damages the file when it resumes from it. */
    buffer_add_text(out, "}\n}");
    return TUNE_OK;
}
