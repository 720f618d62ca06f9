/* export_peers.c - T4 and Kernel Tuner caches. What they have no place for goes under keys that
 * begin with "tune_", which other readers pass over and db/exchange/peers.c reads back. */
#include "exchange/exporter.h"

#include "base/json_text.h"
#include "base/map.h"
#include "base/text.h"
#include "exchange/peers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Moves the point in the text, which is exact, and many times quicker than printing anew. */
static void write_sample_in_ms(const char *us, size_t length, buffer *out)
{
    const size_t whole = strspn(us, "0123456789");
    if (whole == 0 || strspn(us, "0123456789.") != length) {
        const double number = strtod(us, NULL);
        write_ms(number < 1e38 && number > -1e38 ? number : 0, out);
        return;
    }
    const size_t before = whole > 3 ? whole - 3 : 0, moved = whole - before;
    char text[64] = "0.000";
    if (length > sizeof text - 8)
        return;
    if (before)
        *(char *)mempcpy(text, us, before) = '.';
    char *end = mempcpy(text + (before ? before + 1 : 5 - moved), us + before, moved);
    if (whole < length)
        end = mempcpy(end, us + whole + 1, length - whole - 1);
    buffer_add(out, text, (size_t)(end - text));
}

static void write_samples(const full_row *row, buffer *out)
{
    buffer_add_text(out, "[");
    for (const char *at = row->samples_us; *at && *at != ']';) {
        const size_t length = strcspn(++at, ",]");
        write_sample_in_ms(at, length, out);
        at += length;
        buffer_add(out, at, *at == ',');
    }
    buffer_add_text(out, "]");
}

static void write_problem(const stored_problem *p, buffer *out)
{
    buffer_add_text(out, "\"tune_problem\":{\"device\":");
    write_json_text(p->device.name, out);
    buffer_printf(out, ",\"arch\":\"%s\",\"sms\":%d,\"size\":\"%s\",\"cache\":\"%s\"",
                  arch_format(p->device.arch).text, p->device.sms, size_format(&p->size).text,
                  cache_mode_names[p->cache]);
    if (p->baseline_us > 0) {
        buffer_add_text(out, ",\"baseline\":");
        write_json_text(p->baseline, out);
        buffer_add_text(out, ",\"baseline_ms\":");
        write_ms(p->baseline_us, out);
    }
    if (p->baseline_us > 0 && p->tuned_baseline_us > 0) {
        buffer_add_text(out, ",\"tuned_baseline_ms\":");
        write_ms(p->tuned_baseline_us, out);
    }
    buffer_add_text(out, "}");
}

static void end_row(exporter *e, const export_row *row)
{
    if (row->stored->verdict != VERDICT_OK)
        buffer_printf(&e->out, ",\"tune_status\":\"%s\"", verdict_names[row->stored->verdict]);
    write_added_names(e, row, ",\"tune_added_by_set\":\"", "\"");
    buffer_add_text(&e->out, "}");
}

static tune_status write_t4_row(exporter *e, const export_row *row, void *problem, tune_error *err)
{
    const full_row *r = row->stored;
    buffer *out = &e->out;
    TRY(buffer_status(problem, err));
    const bool is_first = row->number == 0 && row->problem == ITEMS(stored_problem, &e->problems);
    buffer_add_text(out, is_first ? "\n{\"configuration\":" : ",\n{\"configuration\":");
    buffer_add_text(out, r->config);
    buffer_add_text(out, ",\"times\":{\"runtimes\":");
    write_samples(r, out);
    buffer_add_text(out, "},\"invalidity\":\"");
    buffer_add_text(out, t4_invalidities[r->verdict]);
    if (r->verdict == VERDICT_OK) {
        buffer_add_text(out,
                        "\",\"correctness\":1,\"measurements\":[{\"name\":\"time\",\"value\":");
        write_ms(r->time_us, out);
        buffer_add_text(out, ",\"unit\":\"ms\"}");
    } else {
        buffer_add_text(out, "\",\"correctness\":0,\"measurements\":[");
    }
    buffer_add_text(out, "],\"objectives\":[\"time\"],");
    buffer_add_text(out, buffer_text(problem));
    end_row(e, row);
    return TUNE_OK;
}

tune_status export_t4(exporter *e, tune_error *err)
{
    if (ITEM_COUNT(stored_problem, &e->problems) > 1)
        fputs("note: other programs take T4 for one device and size; --device and --size choose "
              "them\n",
              stderr);
    buffer_add_text(&e->out, "{\"schema_version\":\"1.0.0\","
                             "\"metadata\":{\"timeunit\":\"milliseconds\",\"kernel_name\":");
    write_json_text(e->info->label, &e->out);
    buffer_add_text(&e->out, "},\"results\":[");
    FOR_EACH_PROBLEM (p, e) {
        buffer problem = {0};
        write_problem(p, &problem);
        const tune_status status = export_each_row(e, p, THE_LOT, write_t4_row, &problem, err);
        buffer_free(&problem);
        TRY(status);
    }
    buffer_add_text(&e->out, "\n]}\n");
    return TUNE_OK;
}

/* A cache has one list of tunables. So the variant is one of them, and one that a variant lacks is
 * None there. */
typedef struct {
    uint64_t variants; /* that have rows, a bit each */
    map seen;          /* the addresses of the values that rows have */
    buffer key;
} cache;

static tune_status note_values(exporter *e, const export_row *row, void *context, tune_error *err)
{
    (void)e;
    cache *c = context;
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

static void write_values(exporter *e, const cache *c, const char *name)
{
    buffer all = {0};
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
    buffer_free(&all);
}

static void write_tunables(exporter *e, const cache *c)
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

/* The values as Python prints them. */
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
        if (!export_value(e, row, i)) {
            buffer_add_text(&e->out, "\"");
            buffer_add_text(&e->out, name_at(e, i));
            buffer_add_text(&e->out, "\":null,");
        }
}

static tune_status write_cache_row(exporter *e, const export_row *row, void *context,
                                   tune_error *err)
{
    cache *c = context;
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
        write_samples(r, out);
    } else { /* for versions before 1.4, and since */
        buffer_printf(out, "\"time\":\"%s\",\"__error__\":\"%s\"",
                      kernel_tuner_failures[r->verdict], kernel_tuner_failures[r->verdict]);
    }
    buffer_add_text(out, ",\"compile_time\":0,\"verification_time\":0,\"benchmark_time\":0");
    end_row(e, row);
    return TUNE_OK;
}

static tune_status write_cache(exporter *e, const stored_problem *p, cache *c, tune_error *err)
{
    buffer *out = &e->out;
    TRY(export_each_row(e, p, THE_LOT | IN_ANY_ORDER, note_values, c, err));
    buffer_add_text(out, "{\n\"device_name\":");
    write_json_text(p->device.name, out);
    buffer_add_text(out, ",\n\"kernel_name\":");
    write_json_text(e->info->label, out);
    for (int i = 0; i < p->size.rank; i++)
        buffer_printf(out, "%s%" PRId64, i ? "," : ",\n\"problem_size\":[", p->size.extent[i]);
    buffer_add_text(out, "],\n");
    write_tunables(e, c);
    write_problem(p, out);
    buffer_add_text(out, ",\n\"objective\":\"time\",\n\"cache\":{");
    TRY(export_each_row(e, p, THE_LOT, write_cache_row, c, err));
    buffer_add_text(out, "}\n}"); /* any other ending, and Kernel Tuner damages it on resuming */
    return TUNE_OK;
}

static tune_status check_fits_cache(const exporter *e, tune_error *err)
{
    static const char *const taken[] = {
        "time",           "times",     "compile_time", "verification_time",
        "benchmark_time", "__error__", "tune_status",  "tune_added_by_set"};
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
        if (text_index(name_at(e, i), taken, COUNT(taken)) >= 0)
            return fail(err, TUNE_BAD_INPUT,
                        "a Kernel Tuner cache cannot have a tunable named %s; try --format t4",
                        name_at(e, i));
    return TUNE_OK;
}

tune_status export_kernel_tuner(exporter *e, tune_error *err)
{
    TRY(check_fits_cache(e, err));
    cache c = {0};
    const tune_status status = write_cache(e, ITEMS(stored_problem, &e->problems), &c, err);
    map_free(&c.seen);
    buffer_free(&c.key);
    return status;
}
