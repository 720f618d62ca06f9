#include "lua/spec/spec_set.h"

#include "base/hash.h"
#include "base/text.h"
#include "lua/spec/spec_parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *added_in(const bundle *files)
{
    const char *lines = bundle_held(files, ADDED_FILE);
    return lines ? lines : "";
}

uint64_t spec_own_hash(const bundle *files)
{
    return bundle_hash_without(files, ADDED_FILE);
}

uint64_t spec_set_hash(const spec *spec)
{
    return spec->set_hash;
}

/* The layout is constant to everyone else, but lives in the spec's own memory. */
static tunable *tunable_at(spec *s, int v, int i)
{
    return (tunable *)&s->info.layout.variants[v].tunables[i];
}

static bool has_kind(const tunable *t, value_kind kind)
{
    for (size_t i = 0; i < t->count; i++)
        if (t->values[i].kind == kind)
            return true;
    return false;
}

/* Reads text as a value of a kind that the tunable has. The value borrows the text. */
static tune_status read_value(const tunable *t, const char *text, value *out, tune_error *err)
{
    const bool takes_numbers = has_kind(t, VALUE_INT) || has_kind(t, VALUE_REAL);
    const value yes = {VALUE_BOOL, .integer = 1}, no = {VALUE_BOOL, .integer = 0};
    int64_t integer;
    double real;
    if (takes_numbers && text_to_int(text, &integer))
        *out = (value){VALUE_INT, .integer = integer};
    else if (takes_numbers && text_to_real(text, &real))
        *out = value_of_number(real);
    else if (has_kind(t, VALUE_BOOL) && (value_is_spelled(yes, text) || value_is_spelled(no, text)))
        *out = value_is_spelled(yes, text) ? yes : no;
    else if (has_kind(t, VALUE_TEXT) && text_is_one_line(text) && !text_ends_with(text, "\\"))
        *out = (value){VALUE_TEXT, .text = text};
    else
        return fail(err, TUNE_BAD_INPUT, "%s takes %s, not '%.80s'", t->name,
                    takes_numbers             ? "numbers"
                    : has_kind(t, VALUE_BOOL) ? "true or false"
                                              : "one line of text",
                    text);
    return TUNE_OK;
}

static size_t position_of(const value *values, size_t count, const char *text)
{
    size_t at = 0;
    while (at < count && !value_is_spelled(values[at], text))
        at++;
    return at;
}

/* Finds or creates the tunable's narrowing. A new one allows the values that it has now. */
static narrowing *narrowing_of(spec *s, int v, int i)
{
    for (size_t k = 0; k < ITEM_COUNT(narrowing, &s->narrowings); k++) {
        narrowing *n = &ITEMS(narrowing, &s->narrowings)[k];
        if (n->variant == v && n->tunable == i)
            return n;
    }
    const size_t count = i == WHOLE_VARIANT ? 0 : tunable_at(s, v, i)->count;
    bool *searched = arena_array(&s->memory, count + 1, sizeof *searched);
    narrowing *n = searched ? buffer_extend(&s->narrowings, sizeof *n) : NULL;
    if (n)
        *n = (narrowing){v, i, count, memset(searched, true, count)};
    return n;
}

/* Adds to the tunable what it lacks of `texts` (items), and notes that in `added`. */
static tune_status add_values(spec *s, int v, int i, const buffer *texts, buffer *added,
                              tune_error *err)
{
    tunable *t = tunable_at(s, v, i);
    size_t room = t->count;
    FOR_EACH_ITEM (text, texts)
        room++;
    value *values = arena_array(&s->memory, room, sizeof *values);
    if (!values || !narrowing_of(s, v, i))
        return fail_no_memory(err);
    t->values = memcpy(values, t->values, t->count * sizeof *values);
    const char *variant = s->info.layout.variants[v].name;
    FOR_EACH_ITEM (text, texts) {
        if (position_of(values, t->count, text) < t->count)
            continue;
        if (s->recipes[v].source_tunables >> i & 1)
            return fail(err, TUNE_BAD_INPUT,
                        "%s picks source files, so the value '%.80s' must be in the spec", t->name,
                        text);
        if (t->count == MAX_VALUES)
            return fail(err, TUNE_BAD_INPUT, "%s is over the limit of %d values", t->name,
                        MAX_VALUES);
        const char *kept = arena_text(&s->memory, text);
        TRY(kept ? read_value(t, kept, &values[t->count], err) : fail_no_memory(err));
        t->count++;
        buffer_printf(added, "%s:%s=%s\n", variant ? variant : "", t->name, text);
    }
    return TUNE_OK;
}

static tune_status add_line(spec *s, char *line, buffer *added, tune_error *err)
{
    const char *variant = strsep(&line, ":"), *name = strsep(&line, "=");
    const int v = line ? layout_find_variant(&s->info.layout, *variant ? variant : NULL) : -1;
    const int i = v < 0 ? -1 : variant_find_tunable(&s->info.layout.variants[v], name);
    if (i < 0)
        return fail(err, TUNE_BAD_INPUT, "a value was added to a tunable that the spec lacks");
    const buffer one_item = {.data = line, .length = strlen(line) + 1};
    return add_values(s, v, i, &one_item, added, err);
}

static tune_status note_added(spec *s, const buffer *added, tune_error *err)
{
    uint64_t combinations;
    TRY(buffer_status(added, err));
    if (!layout_combinations(&s->info.layout, &combinations))
        return fail(err, TUNE_BAD_INPUT, "the tunables have over 2^63 combinations");
    return added->length ? bundle_add(s->files, ADDED_FILE, added->data, err) : TUNE_OK;
}

static tune_status add_lines(spec *spec, const char *noted, const char *text, tune_error *err)
{
    SCOPED(buffer) lines = {0}, added = {0};
    buffer_add_text(&added, noted);
    buffer_add_text(&lines, text);
    TRY(buffer_status(&lines, err));
    for (char *rest = lines.data; rest && *rest;)
        TRY(add_line(spec, strsep(&rest, "\n"), &added, err));
    return note_added(spec, &added, err);
}

tune_status spec_adopt_values(spec *spec, const bundle *stored, tune_error *err)
{
    if (!*added_in(stored) || spec_own_hash(stored) != spec_own_hash(spec->files))
        return TUNE_OK;
    return add_lines(spec, "", added_in(stored), err);
}

tune_status spec_add_values(spec *spec, const char *lines, tune_error *err)
{
    return add_lines(spec, added_in(spec->files), lines, err);
}

const char *spec_added_values(const spec *spec)
{
    return added_in(spec->files);
}

/* One "NAME=V1,V2", taken apart. */
typedef struct {
    const char *name;
    buffer texts; /* items */
    size_t count;
} assignment;

/* Enough for any range that is worth typing, and few enough to compare each with each. */
enum { MAX_SET_VALUES = 1024 };

static tune_status add_text(assignment *a, const char *text, tune_error *err)
{
    if (a->count++ == MAX_SET_VALUES)
        return fail(err, TUNE_BAD_INPUT, "over the limit of %d values", MAX_SET_VALUES);
    buffer_add_item(&a->texts, text);
    return buffer_status(&a->texts, err);
}

/* As for sizes: 32..256 doubles, 0..96:32 steps, and both ends count. */
static tune_status add_range(assignment *a, int64_t first, char *rest, tune_error *err)
{
    int64_t last, step = 0;
    const char *last_text = strsep(&rest, ":");
    if (!text_to_int(last_text, &last) || (rest && (!text_to_int(rest, &step) || step < 1)))
        return fail(err, TUNE_BAD_INPUT, "expected a range like 32..256 or 1..8:1");
    if (last < first)
        return fail(err, TUNE_BAD_INPUT, "the range runs backwards");
    if (!step && first < 1)
        return fail(err, TUNE_BAD_INPUT,
                    "a range that doubles starts at 1 or more; add :1 to step");
    for (int64_t at = first;;) {
        char text[24];
        snprintf(text, sizeof text, "%" PRId64, at);
        TRY(add_text(a, text, err));
        if (at == last)
            return TUNE_OK;
        if (__builtin_add_overflow(at, step ? step : at, &at) || at > last)
            at = last;
    }
}

static tune_status add_item(assignment *a, char *item, tune_error *err)
{
    if (!*item)
        return fail(err, TUNE_BAD_INPUT, "a value is empty");
    char *dots = strstr(item, "..");
    if (!dots)
        return add_text(a, item, err);
    int64_t first;
    *dots = '\0';
    const bool is_range = text_to_int(item, &first);
    *dots = '.';
    return is_range ? add_range(a, first, dots + 2, err) : add_text(a, item, err);
}

static tune_status read_assignment(spec *s, const char *given, assignment *out, tune_error *err)
{
    char *rest = arena_text(&s->memory, given);
    if (!rest)
        return fail_no_memory(err);
    out->name = text_trim(strsep(&rest, "="));
    if (!rest)
        return fail(err, TUNE_BAD_INPUT, "expected NAME=VALUE, or NAME=V1,V2");
    while (rest)
        TRY(add_item(out, text_trim(strsep(&rest, ",")), err));
    return TUNE_OK;
}

/* What the settings so far have chosen. Bit v of a mask is for variant v. */
typedef struct {
    uint64_t named, with_tunable;
    buffer added;
    buffer names; /* items */
} set_progress;

static void set_progress_free(set_progress *c)
{
    buffer_free(&c->added);
    buffer_free(&c->names);
}

static tune_status fail_unknown_setting(const spec *s, bool of_variant, const char *name,
                                        tune_error *err)
{
    if (!of_variant && text_index(name, s->option_names, (size_t)s->option_count) >= 0)
        return fail(err, TUNE_BAD_INPUT, "%s is an option: write KERNEL:%s=VALUE", name, name);
    SCOPED(buffer) known = {0};
    for (int v = 0; v < s->info.layout.count; v++) {
        const variant *variant = &s->info.layout.variants[v];
        if (of_variant && variant->name)
            buffer_add(&known, (const void *)&variant->name, sizeof variant->name);
        for (int i = 0; !of_variant && i < variant->count; i++)
            buffer_add(&known, (const void *)&variant->tunables[i].name, sizeof variant->name);
    }
    return fail_unknown_name(of_variant ? "variant" : "tunable", name, ITEMS(const char *, &known),
                             ITEM_COUNT(const char *, &known), err);
}

static tune_status choose_variants(const spec *s, const assignment *a, set_progress *c,
                                   tune_error *err)
{
    FOR_EACH_ITEM (name, &a->texts) {
        const int v = layout_find_variant(&s->info.layout, name);
        if (v < 0)
            return fail_unknown_setting(s, true, name, err);
        c->named |= UINT64_C(1) << v;
    }
    return TUNE_OK;
}

static tune_status narrow_tunable(spec *s, int v, int i, const assignment *a, set_progress *c,
                                  tune_error *err)
{
    TRY(add_values(s, v, i, &a->texts, &c->added, err));
    const tunable *t = tunable_at(s, v, i);
    narrowing *n = narrowing_of(s, v, i);
    bool *searched = arena_array(&s->memory, t->count, sizeof *searched);
    if (!n || !searched)
        return fail_no_memory(err);
    FOR_EACH_ITEM (text, &a->texts)
        searched[position_of(t->values, t->count, text)] = true;
    *n = (narrowing){v, i, t->count, searched};
    c->with_tunable |= UINT64_C(1) << v;
    return TUNE_OK;
}

static tune_status choose_values(spec *s, const assignment *a, set_progress *c, tune_error *err)
{
    bool known = false, used = false;
    for (int v = 0; v < s->info.layout.count; v++) {
        const int i = variant_find_tunable(&s->info.layout.variants[v], a->name);
        known |= i >= 0;
        if (i < 0 || (c->named && !(c->named >> v & 1)))
            continue;
        used = true;
        TRY(narrow_tunable(s, v, i, a, c, err));
    }
    if (!known)
        return fail_unknown_setting(s, false, a->name, err);
    return used ? TUNE_OK
                : fail(err, TUNE_BAD_INPUT, "no chosen variant has the tunable %s", a->name);
}

static tune_status apply(spec *s, const assignment *a, set_progress *c, tune_error *err)
{
    FOR_EACH_ITEM (name, &c->names)
        if (strcmp(name, a->name) == 0)
            return fail(err, TUNE_BAD_INPUT, "%s is set twice; list its values with commas", name);
    buffer_add_item(&c->names, a->name);
    TRY(buffer_status(&c->names, err));
    /* A sum, so that the order of the settings does not matter. */
    s->set_hash += hash_bytes(hash_text(0, a->name), a->texts.data, a->texts.length);
    return strcmp(a->name, "variant") == 0 ? choose_variants(s, a, c, err)
                                           : choose_values(s, a, c, err);
}

static tune_status apply_all(spec *s, const char *const *settings, int count, bool of_variants,
                             set_progress *c, tune_error *err)
{
    tune_status status = TUNE_OK;
    for (int i = 0; status == TUNE_OK && i < count; i++) {
        assignment a = {0};
        status = read_assignment(s, settings[i], &a, err);
        if (status == TUNE_OK && of_variants == (strcmp(a.name, "variant") == 0))
            status = apply(s, &a, c, err);
        if (status != TUNE_OK)
            error_prefix(err, "--set %.80s", settings[i]);
        buffer_free(&a.texts);
    }
    return status;
}

tune_status spec_set(spec *spec, const char *const *settings, int count, tune_error *err)
{
    SCOPED(set_progress) c = {0};
    buffer_add_text(&c.added, added_in(spec->files));
    TRY(apply_all(spec, settings, count, true, &c, err));
    TRY(apply_all(spec, settings, count, false, &c, err));
    /* Setting a tunable excludes the variants that lack it, unless variants were named. */
    const uint64_t searched = c.named ? c.named : c.with_tunable;
    for (int v = 0; count > 0 && v < spec->info.layout.count; v++)
        if (!(searched >> v & 1) && !narrowing_of(spec, v, WHOLE_VARIANT))
            return fail_no_memory(err);
    return note_added(spec, &c.added, err);
}

bool spec_searches(const spec *spec, point point)
{
    choice c;
    point_to_choice(&spec->info.layout, point, &c);
    for (size_t k = 0; k < ITEM_COUNT(narrowing, &spec->narrowings); k++) {
        const narrowing *n = &ITEMS(narrowing, &spec->narrowings)[k];
        if (n->variant == c.variant &&
            (n->tunable == WHOLE_VARIANT || !narrowing_has(n, c.at[n->tunable])))
            return false;
    }
    return true;
}
