#include "compile/rewrite.h"

#include "compile/constants.h"
#include "compile/includes.h"

typedef struct {
    const rewrite_job *job;
    const scanned_file *file;
    const char *copied; /* how far the text has been dealt with */
    buffer *out;
    int level;       /* how many #if lines are open */
    int guard_level; /* the level of the outermost that tests a macro of the unit; or 0 */
    const token *template_start, *template_end; /* of the template whose parameters are renamed */
    const token *constant; /* the next overridden one of this statement, or NULL */
    bool has_added_lines;
} rewriter;

static void copy_until(rewriter *w, const char *end)
{
    buffer_add(w->out, w->copied, (size_t)(end - w->copied));
    w->copied = end;
}

/* Drops the tokens from `first` to `last`, but not their line breaks. */
static void drop(rewriter *w, const token *first, const token *last)
{
    copy_until(w, first->text);
    buffer_add_text(w->out, " ");
    for (; w->copied < last->text + last->length; w->copied++)
        if (*w->copied == '\n')
            buffer_add_text(w->out, first->directive ? "\\\n" : "\n");
}

static void restore_line(rewriter *w, const token *t)
{
    copy_until(w, t->text);
    buffer_printf(w->out, "\n#line %d\n", scan_line(w->file, t));
}

static void warn(const rewriter *w, const token *name, const char *before, const char *after)
{
    scan_write_place(w->job->scan, name, w->job->warnings);
    buffer_printf(w->job->warnings, ": %s %.*s %s\n", before, TOKEN_TEXT(name), after);
}

static void warn_of_override(const rewriter *w, const token *name)
{
    if (w->guard_level == 0)
        warn(w, name, "the source defines", "itself; the spec's values are used instead");
}

static void override_define(rewriter *w, const token *hash, const token *override)
{
    const token text = span_text((span){override + 2, token_after_directive(override)});
    warn_of_override(w, hash + 2);
    copy_until(w, hash->text);
    if (constants_write_suffix(hash, override, w->out)) {
        restore_line(w, hash);
        w->has_added_lines = true;
        drop(w, hash + 1, token_after_directive(hash) - 1); /* a lone # does nothing */
        return;
    }
    drop(w, hash + 2, token_after_directive(hash) - 1);
    buffer_add(w->out, text.text, text.length);
}

/* The name goes in angle brackets. With quotes, NVRTC would look in the current folder, whose files
 * no hash covers. */
static void redirect_include(rewriter *w, const token *header)
{
    const token name = token_inside(header);
    const bool library = include_is_library(header, w->job->toolkit);
    drop(w, header, header);
    buffer_printf(w->out, "<%s%.*s>", library ? WRAPPER_PREFIX : "", TOKEN_TEXT(&name));
    if (library)
        token_add_once(name, w->job->wrapped);
}

/* Turns `#include MACRO` into an #error, because its file was not gathered and so no hash covers
 * it. Behind a false #if, the #error does nothing. */
static void refuse_computed_include(rewriter *w, const token *hash)
{
    drop(w, hash + 1, token_after_directive(hash) - 1);
    buffer_printf(w->out,
                  "error tune cannot follow an include of the macro %.*s: write out the name of "
                  "the file, or one for each branch of an #if",
                  TOKEN_TEXT(hash + 2));
}

/* In __has_include, a header that is not the user's goes in angle brackets, as in an #include. */
static void rewrite_has_include(rewriter *w, const token *hash, const token *end)
{
    for (const token *t = hash; t + 2 < end; t++) {
        const token *name = t + 2;
        if (!token_is(t, "__has_include") || !token_is(t + 1, "("))
            continue;
        if (name->kind == TOKEN_TESTED_HEADER && !scan_included(w->job->scan, name)) {
            drop(w, name, name);
            buffer_add_text(w->out, "<");
            token_write_inside(name, w->out);
            buffer_add_text(w->out, ">");
        } else if (name->kind == TOKEN_NAME && token_opens(hash, "if elif")) {
            warn(w, name, "__has_include of the macro",
                 "cannot find your own headers; write out the name of the file");
        }
    }
}

static void track_conditions(rewriter *w, const token *hash)
{
    if (token_opens(hash, "endif") && w->level-- <= w->guard_level)
        w->guard_level = 0;
    if (!token_opens(hash, "if ifdef ifndef"))
        return;
    w->level++;
    for (const token *t = hash + 2, *end = token_after_directive(hash); t < end; t++)
        if (w->guard_level == 0 && scan_macro(w->job->scan, t))
            w->guard_level = w->level;
}

static void rewrite_operands(rewriter *w, const token *hash, const token *end)
{
    const token *override = token_opens(hash, "define") ? scan_macro(w->job->scan, hash + 2) : NULL;
    if (override)
        override_define(w, hash, override);
    else if (hash[2].kind == TOKEN_HEADER && !scan_included(w->job->scan, hash + 2))
        redirect_include(w, hash + 2);
    else if (token_opens(hash, "include") && hash[2].kind == TOKEN_NAME)
        refuse_computed_include(w, hash);
    else
        rewrite_has_include(w, hash, end);
}

static const token *rewrite_directive(rewriter *w, const token *hash)
{
    const token *end = token_after_directive(hash);
    track_conditions(w, hash);
    if (end > hash + 2)
        rewrite_operands(w, hash, end);
    /* A #line in a branch that is skipped has no effect, so repeat it after the branch. */
    if (w->has_added_lines && token_opens(hash, "elif else endif") && end->kind != TOKEN_END)
        restore_line(w, end);
    return end;
}

static const token *end_of_template(const token *t)
{
    while (t->kind != TOKEN_END && (t->directive || !token_among(t, "; }"))) {
        const bool body = !t->directive && token_is(t, "{");
        t = !t->directive && token_among(t, "( {") ? token_after_group(t) : t + 1;
        if (body && !token_among(t, ", {"))
            break;
    }
    return t;
}

/* Whether `template <int NAME>`, or the like, stands at `start`. */
static bool has_template_parameter(const token *start, const token *name)
{
    for (const token *t = start + 3, *end = token_after_group(start + 1); t < end; t++)
        if (token_same(t, name) && t[-1].kind == TOKEN_NAME && token_among(t + 1, ", > ="))
            return true;
    return false;
}

/* A template parameter that shares its name with a macro of the unit would turn into a number,
 * so it is renamed. */
static void rename_parameter(rewriter *w, const token *t)
{
    const bool inside = w->template_start && t < w->template_end;
    if (!inside && token_is(t, "template") && token_is(t + 1, "<")) {
        w->template_start = t;
        w->template_end = end_of_template(t);
    } else if (inside && scan_macro(w->job->scan, t) &&
               has_template_parameter(w->template_start, t)) {
        copy_until(w, t->text + t->length);
        buffer_add_text(w->out, "_parameter");
    }
}

static void retype_macros(rewriter *w, const token *first)
{
    const scan *s = w->job->scan;
    w->constant = constants_first(s, first);
    if (!w->constant)
        return;
    copy_until(w, first->text);
    buffer_add_text(w->out, "\n");
    for (const token *name = w->constant; name; name = constants_next(s, name)) {
        constants_write_type(s, first, name, w->out);
        /* A macro ignores scopes, so it also replaces an unrelated constant of the same name. */
        if (constants_declare(s, name, first))
            warn(w, name, "the spec's values replace this second",
                 "too; if it means something else, rename it");
        else
            warn_of_override(w, name);
    }
    restore_line(w, first);
    w->has_added_lines = true;
}

/* Whether `t` is in the `a::b::` ahead of an overridden constant, which is now a bare value. */
static bool qualifies_macro(const scan *s, const token *t)
{
    const token *name = t + token_is(t, "::");
    while (name->kind == TOKEN_NAME && token_is(name + 1, "::"))
        name += 2;
    return name != t && !token_among(t, "return case else do sizeof") && scan_macro(s, name) &&
           constants_declare(s, name, NULL);
}

static void rewrite_code(rewriter *w, const token *t, bool starts_statement)
{
    if (starts_statement && !w->constant)
        retype_macros(w, t);
    if (t != w->constant) {
        rename_parameter(w, t);
        return;
    }
    copy_until(w, t->text + t->length);
    buffer_add_text(w->out, OVERRIDDEN_SUFFIX);
    w->constant = constants_next(w->job->scan, t);
}

void rewrite_file(const rewrite_job *r, size_t file, buffer *out)
{
    const scanned_file *f = scan_at(r->scan, file);
    rewriter w = {.job = r, .file = f, .copied = f->text, .out = out};
    const token *first = ITEMS(token, &f->tokens), *t = first;
    for (; t->kind != TOKEN_END; t++)
        if (t->kind == TOKEN_HASH)
            t = rewrite_directive(&w, t) - 1;
        else if (host_code_covers(r->host, t) || qualifies_macro(r->scan, t))
            drop(&w, t, t);
        else
            rewrite_code(&w, t, token_starts_statement(first, t));
    copy_until(&w, t->text);
}
