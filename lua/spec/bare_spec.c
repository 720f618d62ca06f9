#include "lua/spec/bare_spec.h"

#include "base/text.h"
#include "lua/spec/spec_parts.h"
#include "lua/spec/spec_set.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SOURCE "no_source.cu"
#define DIMENSION "dimension_%d"

bool spec_is_bare(const spec *spec)
{
    return strcmp(bundle_script(spec_files(spec)), BARE_SCRIPT) == 0;
}

static const variant *variant_named(const layout *layout, const char *name)
{
    const int v = layout ? layout_find_variant(layout, name) : -1;
    return v < 0 ? NULL : &layout->variants[v];
}

bool layouts_agree(const layout *stored, const layout *added, bool lenient)
{
    if (!stored->variants[0].name != !added->variants[0].name)
        return false;
    for (const variant *own = added->variants; own < added->variants + added->count; own++) {
        const variant *known = variant_named(stored, own->name);
        int shared = 0;
        for (int i = 0; known && i < known->count; i++) {
            const bool has = variant_find_tunable(own, known->tunables[i].name) >= 0;
            if (!has && !(lenient && known->tunables[i].count == 1))
                return false;
            shared += has;
        }
        if (known && shared != own->count)
            return false;
    }
    return true;
}

/* A text follows an apostrophe. The value borrows it. */
static bool read_value(const char *text, value *out)
{
    *out = (value){VALUE_INT, .integer = 0};
    if (*text == '\'') {
        *out = (value){VALUE_TEXT, .text = text + 1};
        return text_is_one_line(text);
    }
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0) {
        *out = (value){VALUE_BOOL, .integer = *text == 't'};
        return true;
    }
    double real;
    if (text_to_int(text, &out->integer))
        return true;
    if (!text_to_real(text, &real))
        return false;
    *out = value_of_number(real);
    return true;
}

static tune_status read_tunable(spec *s, const char *variant, tunable *t, const buffer *lines,
                                tune_error *err)
{
    buffer key = {0}, all = {0};
    buffer_printf(&key, "%s:%s=", variant ? variant : "", t->name);
    FOR_EACH_ITEM (line, lines) {
        value v;
        if (strncmp(line, buffer_text(&key), key.length) == 0 && read_value(line + key.length, &v))
            buffer_add(&all, &v, sizeof v);
    }
    const size_t count = values_sort(&all);
    value *values =
        key.failed || all.failed ? NULL : arena_array(&s->memory, count + 1, sizeof(value));
    if (values && count)
        *t = (tunable){t->name, memcpy(values, all.data, count * sizeof(value)), count};
    buffer_free(&key);
    buffer_free(&all);
    if (!values)
        return fail_no_memory(err);
    if (count == 0 || count > MAX_VALUES)
        return fail(err, TUNE_BAD_INPUT, "%s must have 1 to %d values", t->name, MAX_VALUES);
    return TUNE_OK;
}

tune_status bare_read_values(spec *spec, tune_error *err)
{
    const layout *layout = &spec->info.layout;
    buffer lines = {.data = arena_text(&spec->memory, spec_added_values(spec))};
    if (!lines.data)
        return fail_no_memory(err);
    lines.length = strlen(lines.data);
    for (char *rest = lines.data; rest;)
        strsep(&rest, "\n");
    /* The layout is constant to everyone else, but lives in the spec's own memory. */
    for (const variant *v = layout->variants; v < layout->variants + layout->count; v++)
        for (int i = 0; i < v->count; i++)
            TRY(read_tunable(spec, v->name, (tunable *)&v->tunables[i], &lines, err));
    uint64_t combinations;
    if (!layout_combinations(layout, &combinations))
        return fail(err, TUNE_BAD_INPUT, "the tunables have over 2^63 combinations");
    return TUNE_OK;
}

typedef struct {
    const layout *first, *second;
    buffer script, values;
} writing;

static void write_string(const char *text, buffer *out)
{
    buffer_add_text(out, "\"");
    for (; *text; text++)
        buffer_printf(out, strchr("\"\\\n\r", *text) ? "\\%03d" : "%c", *text);
    buffer_add_text(out, "\"");
}

static void write_values(const char *variant_name, const tunable *t, const variant *twin,
                         buffer *out)
{
    const int i = twin ? variant_find_tunable(twin, t->name) : -1;
    buffer all = {0};
    buffer_add(&all, t->values, t->count * sizeof(value));
    if (i >= 0)
        buffer_add(&all, twin->tunables[i].values, twin->tunables[i].count * sizeof(value));
    for (size_t k = 0, count = values_sort(&all); k < count; k++) {
        const value v = ITEMS(value, &all)[k];
        buffer_printf(out, "%s:%s=%s", variant_name, t->name, v.kind == VALUE_TEXT ? "'" : "");
        value_write(v, out);
        buffer_add_text(out, "\n");
    }
    out->failed |= all.failed;
    buffer_free(&all);
}

static void write_params(writing *w, const char *name)
{
    const variant *own = variant_named(w->first, name), *twin = variant_named(w->second, name);
    if (!own || (twin && twin->count > own->count)) {
        const variant *fuller = twin;
        twin = own;
        own = fuller;
    }
    buffer_add_text(&w->script, "params = {");
    for (int i = 0; own && i < own->count; i++) {
        buffer_add_text(&w->script, " [");
        write_string(own->tunables[i].name, &w->script);
        buffer_add_text(&w->script, "] = 0,");
        write_values(name ? name : "", &own->tunables[i], twin, &w->values);
    }
    buffer_add_text(&w->script, " }");
}

/* The first name in the alphabet after `last`, or `best` if that is sooner. */
static const char *next_name(const layout *layout, const char *last, const char *best)
{
    for (int v = 0; layout && v < layout->count; v++) {
        const char *name = layout->variants[v].name;
        if (name && strcmp(name, last) > 0 && (!best || strcmp(name, best) < 0))
            best = name;
    }
    return best;
}

static void write_variants(writing *w)
{
    buffer_add_text(&w->script, "variants = {\n");
    for (const char *at = ""; (at = next_name(w->second, at, next_name(w->first, at, NULL)));) {
        buffer_add_text(&w->script, "    { name = ");
        write_string(at, &w->script);
        buffer_add_text(&w->script, ", ");
        write_params(w, at);
        buffer_add_text(&w->script, " },\n");
    }
    buffer_add_text(&w->script, "  }");
}

static tune_status write_files(writing *w, const char *name, int rank, bundle *files,
                               tune_error *err)
{
    buffer *out = &w->script;
    buffer_add_text(out, "-- The values are in " ADDED_FILE ".\nreturn tune.kernel {\n  name = ");
    write_string(name, out);
    buffer_add_text(out, ",\n  size = {");
    for (int i = 1; i <= rank; i++)
        buffer_printf(out, " \"" DIMENSION "\",", i);
    buffer_add_text(out,
                    " },\n  source = \"" SOURCE "\", entry = \"none\", block = 1, grid = 1,\n  ");
    if (w->first->variants[0].name)
        write_variants(w);
    else
        write_params(w, NULL);
    buffer_add_text(out, ",\n}\n");
    TRY(buffer_status(out, err));
    TRY(buffer_status(&w->values, err));
    TRY(bundle_add(files, BARE_SCRIPT, out->data, err));
    TRY(bundle_add(files, ADDED_FILE, buffer_text(&w->values), err));
    return bundle_add(files, SOURCE, "#error this kernel was imported without its source\n", err);
}

static tune_status check_dimensions_are_free(const layout *layout, int rank, tune_error *err)
{
    for (int i = 1; layout && i <= rank; i++) {
        char name[32];
        snprintf(name, sizeof name, DIMENSION, i);
        for (int v = 0; v < layout->count; v++)
            if (variant_find_tunable(&layout->variants[v], name) >= 0)
                return fail(err, TUNE_BAD_INPUT,
                            "without a spec, %s names a part of the size; rename that tunable",
                            name);
    }
    return TUNE_OK;
}

tune_status spec_make_bare(const char *name, int rank, const layout *first, const layout *second,
                           spec **out, tune_error *err)
{
    *out = NULL;
    TRY(check_dimensions_are_free(first, rank, err));
    bundle *files;
    TRY(bundle_create(BARE_SCRIPT, NULL, &files, err));
    writing w = {.first = first, .second = second};
    const tune_status status = write_files(&w, name, rank, files, err);
    buffer_free(&w.script);
    buffer_free(&w.values);
    if (status == TUNE_OK)
        return spec_load(files, "", out, err);
    bundle_destroy(files);
    return status;
}
