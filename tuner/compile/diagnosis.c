#include "compile/diagnosis.h"

#include "base/text.h"
#include "compile/log.h"

#include <string.h>

enum { MAX_KERNELS = 256, MAX_LISTED = 8 };

static void list_kernels(const outline *o, buffer *kernels)
{
    for (const declaration *d = o->after_macros; d != o->end; d++) {
        if (d->kind != DECLARES_FUNCTION || !d->name ||
            !span_find((span){d->first, d->body}, "__global__"))
            continue;
        SCOPED(buffer) name = {0};
        outline_write_name(o, d->name, &name);
        token_add_once(token_of(buffer_text(&name)), kernels);
    }
}

static const char *unqualified(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

static void write_choices(const char *wanted, const char *const *names, size_t count, buffer *out)
{
    const char *short_names[MAX_KERNELS];
    for (size_t i = 0; i < count; i++)
        short_names[i] = unqualified(names[i]);
    const char *nearest = text_nearest(unqualified(wanted), short_names, count);
    if (nearest)
        buffer_printf(out, "; did you mean '%s'?", names[text_index(nearest, short_names, count)]);
    else
        buffer_add_text(out, count ? "." : ", which has no __global__ function in sight");
    for (size_t i = 0; i < count && i < MAX_LISTED; i++)
        buffer_printf(out, "%s%s", i ? ", " : " The source has: ", names[i]);
    if (count > MAX_LISTED)
        buffer_add_text(out, ", ...");
}

static void explain_entry(const outline *o, const char *entry, const char *error, buffer *out)
{
    SCOPED(buffer) kernels = {0};
    list_kernels(o, &kernels);
    const char *names[MAX_KERNELS];
    size_t count = 0;
    FOR_EACH_ITEM (name, &kernels)
        if (count < MAX_KERNELS)
            names[count++] = name;
    char written[256];
    text_copy(written, sizeof written, entry + strspn(entry, " &:"));
    written[strcspn(written, "<")] = 0;
    const char *wanted = text_trim(written);
    if (text_index(wanted, names, count) < 0 && !log_line_says(error, "which instance")) {
        buffer_printf(out, "entry: error: '%s' is no kernel of the source", wanted);
        write_choices(wanted, names, count, out);
        return;
    }
    const char *words = log_line_says(error, "error") ? log_line_says(error, "error") : error;
    buffer_printf(out, "entry '%s': %.*s", entry, (int)strcspn(words, "\n"), words);
    if (log_line_says(error, "function template"))
        buffer_printf(out, "; give all its arguments, as in entry = \"%s<...>\"", wanted);
    else if (log_line_says(error, "overloaded"))
        buffer_add_text(out, "; give the kernel a name of its own");
    else if (!strchr(entry, '<'))
        buffer_add_text(out, "; is the kernel behind an #if?");
}

/* NVRTC writes a line for each name that it is asked about, and quotes it under the error. */
static const char *name_at_fault(const buffer *names, const char *error)
{
    static const char file[] = "__nv_name_map(", pragma[] = "#pragma nv_mangled_name ";
    const char *quoted = strncmp(error, file, strlen(file)) == 0 ? strstr(error, pragma) : NULL;
    if (!quoted)
        return NULL;
    quoted += strlen(pragma);
    quoted += strspn(quoted, "&");
    const token line = {.text = quoted, .length = strcspn(quoted, "\n")};
    FOR_EACH_ITEM (name, names)
        if (token_is(&line, name + strspn(name, "&")))
            return name;
    return NULL;
}

void diagnose_entry(const unit *u, const outline *o, const char *error, buffer *out)
{
    const char *entry = name_at_fault(&u->entries, error);
    const char *symbol = name_at_fault(&u->symbols, error);
    if (symbol)
        buffer_printf(out,
                      "symbol: error: '%s' is no __constant__ or __device__ variable of the source",
                      symbol);
    if (entry)
        explain_entry(o, entry, error, out);
}

/* Whether only a name can stand at `t`. */
static bool needs_name(const token *first, const token *t)
{
    static const char types[] = "void bool char short int long unsigned float double size_t half";
    static const char lead_to_values[] = "return case else do sizeof and or not xor";
    const token *before = t - 1;
    if (token_among(before, ". -> ::") || token_assigns(t + 1))
        return true;
    while (before > first && token_among(before, "* &"))
        before--;
    if (before != t - 1)
        return token_among(before, types);
    return before->kind == TOKEN_NAME && !before->directive && !token_among(before, lead_to_values);
}

/* Only a macro that is a number can collide. One that stands for a type, as in `const T x`, is
 * meant to follow other words. */
static bool collides(const scan *s, const token *first, const token *t)
{
    const token *macro = t->directive ? NULL : scan_macro(s, t);
    return macro && (macro[3].kind == TOKEN_NUMBER || token_is(macro + 3, "-")) &&
           needs_name(first, t);
}

static const token *find_collision(const scan *s, const char *error)
{
    for (size_t i = 0; i < scan_count(s); i++) {
        const token *first = ITEMS(token, &scan_at(s, i)->tokens);
        for (const token *t = first; t->kind != TOKEN_END; t++)
            if (token_is(t, "template") && token_is(t + 1, "<"))
                t = token_after_group(t + 1) - 1; /* its parameters are renamed */
            else if (t > first && collides(s, first, t) &&
                     scan_message_is_about(s, (span){t, t + 1}, error))
                return t;
    }
    return NULL;
}

void diagnose_collision(const scan *s, const char *error, buffer *out)
{
    const token *name =
        log_line_says(error, "expected|modifiable lvalue") ? find_collision(s, error) : NULL;
    if (name)
        buffer_printf(out,
                      "; the spec makes %.*s a macro, so nothing else can have that name: "
                      "rename one of the two",
                      TOKEN_TEXT(name));
}
