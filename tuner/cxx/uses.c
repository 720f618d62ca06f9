#include "cxx/uses.h"

#include "base/text.h"
#include "cxx/reach.h"

typedef struct {
    outline outline;
    reach device;     /* tells the host's functions from the rest */
    reach real, host; /* the names in device code and in host code, with macros followed */
    name_set tested;  /* the unit's macros that device code asks about with #ifdef */
    buffer tests;     /* of const token *: each such question, in host code too */
} use_finder;

static span macro_text(const outline *o, const declaration *d)
{
    (void)o;
    return d->kind == DECLARES_MACRO ? d->value : (span){0};
}

/* Whether a name in a directive is only asked about, as in `#ifdef X` and `defined(X)`. */
static bool is_tested(const token *t)
{
    return token_among(t - 1, "ifdef ifndef elifdef elifndef defined") ||
           (token_is(t - 1, "(") && token_is(t - 2, "defined"));
}

static void read_directive(use_finder *f, const token *hash, reach *side)
{
    if (token_opens(hash, "define undef error warning"))
        return;
    /* A guard only supplies or demands a macro that the unit has anyway. */
    const token *end = token_after_directive(hash);
    const scan *s = &f->outline.scan;
    const bool is_guard =
        token_opens(end, "error") || (token_opens(end, "define undef") && scan_macro(s, end + 2));
    for (const token *t = hash + 2; t < end; t++) {
        const bool asks = is_tested(t);
        if (asks && (is_guard || !scan_macro(s, t)))
            continue;
        if (asks)
            buffer_add(&f->tests, (const void *)&t, sizeof(const token *));
        if (asks && side == &f->real)
            name_set_add(&f->tested, t);
        else
            reach_add(side, (span){t, t + 1});
    }
}

static void read_file(use_finder *f, const scanned_file *file)
{
    for (const token *t = ITEMS(token, &file->tokens); t->kind != TOKEN_END; t++) {
        const declaration *d = outline_around(&f->outline, t);
        reach *side = d && reach_omits_function(&f->device, d) ? &f->host : &f->real;
        if (t->kind == TOKEN_HASH)
            read_directive(f, t, side);
        else if (!t->directive && !token_assigns(t + 1)) /* `const int TILE = 16;` is no use */
            reach_add(side, (span){t, t + 1});
    }
}

/* A tunable's value may name a function or a macro, although this unit has another value. */
static void add_text_values(use_finder *f, const variant *v)
{
    SCOPED(buffer) texts = {0};
    for (const tunable *t = v->tunables; t < v->tunables + v->count; t++)
        for (size_t k = 0; k < t->count; k++)
            if (t->values[k].kind == VALUE_TEXT)
                buffer_add_item(&texts, t->values[k].text);
    reach_add_items(&f->device, &texts);
    reach_add_items(&f->real, &texts);
    f->real.names.failed |= texts.failed;
}

static tune_status read_unit(use_finder *f, const unit *u, const variant *v, tune_error *err)
{
    TRY(outline_read(u, &f->outline, err));
    f->device = reach_of_device_code(&f->outline, u);
    f->real = f->host = (reach){.outline = &f->outline, .rule = macro_text};
    add_text_values(f, v);
    for (size_t i = 0; i < scan_count(&f->outline.scan); i++)
        read_file(f, scan_at(&f->outline.scan, i));
    reach_add_items(&f->real, &u->entries);
    reach_add_items(&f->real, &u->flags);
    /* Pasting, or a library's header, can name a macro that nothing here names. */
    for (const declaration *d = f->outline.first; d != f->outline.after_macros; d++)
        if (!name_set_has(&f->host.names, d->name) || name_set_has(&f->tested, d->name))
            reach_add(&f->real, d->value);
    if (f->device.names.failed || f->real.names.failed || f->host.names.failed || f->tested.failed)
        return fail_no_memory(err);
    return buffer_status(&f->tests, err);
}

static tune_status raise_use(const use_finder *f, token name, tunable_use *use, tune_error *err)
{
    const use_level level = name_set_has(&f->real.names, &name)   ? USE_REAL
                            : name_set_has(&f->tested, &name)     ? USE_TESTED
                            : name_set_has(&f->host.names, &name) ? USE_ON_HOST
                                                                  : USE_NONE;
    if (level <= use->level)
        return TUNE_OK;
    use->level = level;
    SCOPED(buffer) place = {0};
    for (size_t i = 0; level == USE_TESTED && i < ITEM_COUNT(const token *, &f->tests); i++)
        if (!place.length && token_same(ITEMS(const token *, &f->tests)[i], &name))
            scan_write_place(&f->outline.scan, ITEMS(const token *, &f->tests)[i], &place);
    text_copy(use->place, sizeof use->place, buffer_text(&place));
    return buffer_status(&place, err);
}

tune_status uses_find(const unit *u, const variant *v, tunable_use *uses, tune_error *err)
{
    use_finder f = {0};
    tune_status status = read_unit(&f, u, v, err);
    for (int i = 0; status == TUNE_OK && i < v->count; i++)
        status = raise_use(&f, token_of(v->tunables[i].name), &uses[i], err);
    name_set_free(&f.device.names);
    name_set_free(&f.real.names);
    name_set_free(&f.host.names);
    name_set_free(&f.tested);
    buffer_free(&f.tests);
    outline_free(&f.outline);
    return status;
}
