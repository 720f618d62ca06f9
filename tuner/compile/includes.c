#include "compile/includes.h"

#include "compile/stand_ins.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

static bool exists(const char *toolkit, const char *folder, const token *name)
{
    for (const char *at = toolkit; *at; at += *at == '\n') {
        const int length = (int)strcspn(at, "\n");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s%.*s", length, at, folder, TOKEN_TEXT(name));
        if (access(path, R_OK) == 0)
            return true;
        at += length;
    }
    return false;
}

bool include_is_library(const token *header, const char *toolkit)
{
    const token name = token_inside(header);
    return stand_in_for(&name) != STAND_IN_NONE || exists(toolkit, "", &name) ||
           exists(toolkit, "cccl/", &name);
}

void include_write(const token *name, buffer *out)
{
    if (strncmp(name->text, "cub/", 4) == 0)
        buffer_add_text(out, "#include <tune/before_cub.cuh>\n");
    buffer_printf(out, "#include <%.*s>\n#include <tune/after_library.cuh>\n", TOKEN_TEXT(name));
}

bool macro_configures_library(const token *name)
{
    static const char *const prefixes[] = {"_",       "NDEBUG",     "CCCL_", "CUB_",
                                           "CUDA_",   "CURAND_",    "NV_",   "LIBCUDACXX_",
                                           "THRUST_", "QUALIFIERS", NULL};
    return starts_with_any(name->text, prefixes);
}

static bool is_slow_to_compile(const token *name)
{
    static const char *const prefixes[] = {
        "cooperative_groups", "cub/", "cuda/", "curand_kernel", "thrust/", "mma.h", NULL};
    const stand_in_weight weight = stand_in_for(name);
    return weight == STAND_IN_NONE ? starts_with_any(name->text, prefixes)
                                   : weight == STAND_IN_HEAVY;
}

typedef struct {
    const scan *scan;
    const char *toolkit;
    bool *seen; /* one for each file */
    bool stopped, heavy;
    buffer *out;
} include_hoister;

/* Past the `#ifndef X`, `#define X` that guard a file, if they do. */
static const token *after_guard(const token *t)
{
    if (token_opens(t, "line"))
        t = token_after_directive(t);
    if (!token_opens(t, "ifndef"))
        return t;
    const token *next = token_after_directive(t);
    const bool guard = token_opens(next, "define") && token_same(t + 2, next + 2) &&
                       token_after_directive(next) == next + 3;
    const token *end = token_end_of_branch(t, "endif");
    const bool covers_file =
        end->kind != TOKEN_END && token_after_directive(end)->kind == TOKEN_END;
    return guard && covers_file ? next + 3 : t;
}

static void hoist_from(include_hoister *h, const scanned_file *f, bool conditional);

static void hoist_header(include_hoister *h, const token *header, bool conditional)
{
    const token name = token_inside(header);
    const scanned_file *local = scan_included(h->scan, header);
    if (local) {
        hoist_from(h, local, conditional);
    } else if (!include_is_library(header, h->toolkit)) {
        h->stopped = true; /* it may define anything */
    } else if (!conditional) {
        include_write(&name, h->out);
        h->heavy |= is_slow_to_compile(&name);
    }
}

static void hoist_from(include_hoister *h, const scanned_file *f, bool conditional)
{
    bool *seen = &h->seen[f - scan_at(h->scan, 0)];
    if (*seen)
        return;
    *seen = true;
    int level = 0;
    for (const token *t = after_guard(ITEMS(token, &f->tokens));
         t->kind != TOKEN_END && !h->stopped; t++) {
        level += token_opens(t, "if ifdef ifndef") - token_opens(t, "endif");
        if (t->kind == TOKEN_HEADER)
            hoist_header(h, t, conditional || level > 0);
        else if (token_opens(t, "define undef"))
            h->stopped = macro_configures_library(t + 2);
    }
}

bool includes_hoist(const scan *s, const char *toolkit, buffer *out)
{
    SCOPED(buffer) seen = {0};
    include_hoister h = {s, toolkit, buffer_extend(&seen, scan_count(s) * sizeof(bool)),
                         .out = out};
    if (h.seen)
        hoist_from(&h, scan_at(s, 0), false);
    out->failed |= seen.failed;
    return h.heavy;
}
