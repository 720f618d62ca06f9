#include "lua/spec/bare_spec.h"

#include "base/text.h"
#include "lua/spec/draft.h"
#include "lua/spec/spec_parts.h"
#include "lua/spec/spec_set.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* In the file of values, a leading apostrophe marks a text. The value borrows it. */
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
    SCOPED(buffer) key = {0}, all = {0};
    buffer_printf(&key, "%s:%s=", variant ? variant : "", t->name);
    FOR_EACH_ITEM (line, lines) {
        value v;
        if (strncmp(line, buffer_text(&key), key.length) == 0 && read_value(line + key.length, &v))
            buffer_add(&all, &v, sizeof v);
    }
    TRY(buffer_status(&key, err));
    TRY(buffer_status(&all, err));
    t->count = values_sort(&all);
    if (t->count == 0 || t->count > MAX_VALUES)
        return fail(err, TUNE_BAD_INPUT, "%s must have 1 to %d values", t->name, MAX_VALUES);
    t->values = (const value *)arena_copy(&s->memory, all.data, t->count * sizeof(value));
    return t->values ? TUNE_OK : fail_no_memory(err);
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

static void write_values(const char *variant_name, const tunable *t, const variant *other,
                         buffer *out)
{
    const int i = other ? variant_find_tunable(other, t->name) : -1;
    SCOPED(buffer) all = {0};
    buffer_add(&all, t->values, t->count * sizeof(value));
    if (i >= 0)
        buffer_add(&all, other->tunables[i].values, other->tunables[i].count * sizeof(value));
    for (size_t k = 0, count = values_sort(&all); k < count; k++) {
        const value v = ITEMS(value, &all)[k];
        buffer_printf(out, "%s:%s=%s", variant_name, t->name, v.kind == VALUE_TEXT ? "'" : "");
        value_write(v, out);
        buffer_add_text(out, "\n");
    }
    out->failed |= all.failed;
}

/* Appends the values that either layout has for the variant, and gives the fuller of the two. */
static variant join_variant(const layout *first, const layout *second, const char *name,
                            buffer *values)
{
    const variant *a = variant_named(first, name), *b = variant_named(second, name);
    const variant *fuller = !a || (b && b->count > a->count) ? b : a;
    for (int i = 0; fuller && i < fuller->count; i++)
        write_values(name ? name : "", &fuller->tunables[i], fuller == a ? b : a, values);
    return fuller ? *fuller : (variant){0};
}

/* Of `best` and the variants' names that sort after `last`, the one that sorts first; or NULL. */
static const char *next_name(const layout *layout, const char *last, const char *best)
{
    for (int v = 0; layout && v < layout->count; v++) {
        const char *name = layout->variants[v].name;
        if (name && strcmp(name, last) > 0 && (!best || strcmp(name, best) < 0))
            best = name;
    }
    return best;
}

/* Fills an array of variant, in the order of their names. */
static void join_layouts(const layout *first, const layout *second, buffer *variants,
                         buffer *values)
{
    const bool has_names = first->variants[0].name;
    const char *at = has_names ? next_name(second, "", next_name(first, "", NULL)) : NULL;
    do {
        const variant joined = join_variant(first, second, at, values);
        buffer_add(variants, &joined, sizeof joined);
    } while (at && (at = next_name(second, at, next_name(first, at, NULL))));
}

static tune_status name_dimensions(spec_draft *d, const layout *layout, tune_error *err)
{
    for (int i = 0; i < d->rank; i++) {
        char name[32];
        snprintf(name, sizeof name, "dimension_%d", i + 1);
        d->dimensions[i] = draft_keep(d, name);
        for (int v = 0; v < layout->count; v++)
            if (variant_find_tunable(&layout->variants[v], name) >= 0)
                return fail(err, TUNE_BAD_INPUT,
                            "without a spec, %s names a part of the size; rename that tunable",
                            name);
    }
    return TUNE_OK;
}

static tune_status add_files(spec_draft *d, const layout *first, const buffer *values,
                             bundle *files, tune_error *err)
{
    SCOPED(buffer) script = {0};
    TRY(name_dimensions(d, first, err));
    TRY(draft_write(d, &script, err));
    TRY(bundle_add(files, BARE_SCRIPT, script.data, err));
    TRY(bundle_add(files, ADDED_FILE, buffer_text(values), err));
    return bundle_add(files, BARE_SOURCE, "#error this kernel was imported without its source\n",
                      err);
}

tune_status spec_make_bare(const char *name, int rank, const layout *first, const layout *second,
                           spec **out, tune_error *err)
{
    *out = NULL;
    if (rank < 1 || rank > MAX_RANK)
        return fail(err, TUNE_BAD_INPUT, "a size has 1 to %d dimensions", MAX_RANK);
    bundle *files;
    TRY(bundle_create(BARE_SCRIPT, NULL, &files, err));
    SCOPED(buffer) variants = {0}, values = {0};
    join_layouts(first, second, &variants, &values);
    spec_draft d = {.heading = "The values are in " ADDED_FILE ".",
                    .name = name,
                    .rank = rank,
                    .tunables = {ITEMS(variant, &variants), (int)ITEM_COUNT(variant, &variants)},
                    .is_bare = true,
                    .failed = variants.failed || values.failed};
    const tune_status status = add_files(&d, first, &values, files, err);
    draft_free(&d);
    if (status == TUNE_OK)
        return spec_load(files, "", out, err);
    bundle_destroy(files);
    return status;
}
