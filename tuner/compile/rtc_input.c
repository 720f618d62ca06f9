#include "compile/rtc_input.h"

#include "compile/constants.h"
#include "compile/includes.h"
#include "compile/rewrite.h"
#include "compile/stand_ins.h"

#include <string.h>
#include <strings.h>

/* The unit's lines for the macros that library headers are meant to see. */
static void write_library_macros(const scan *s, buffer *out)
{
    for (const token *t = ITEMS(token, &s->macros); t->kind != TOKEN_END; t++) {
        if (!token_opens(t, "define undef") || !macro_configures_library(t + 2))
            continue;
        const token line = span_text((span){t, token_after_directive(t)});
        buffer_printf(out, "%.*s\n", TOKEN_TEXT(&line));
    }
}

static bool defines_hidden_macro(const token *t)
{
    return token_opens(t, "define") && !macro_configures_library(t + 2);
}

/* Writes a header that includes a library's with the unit's macros undefined, because a tunable
 * called N or T would break it. They are then defined again, as NVRTC has no push_macro. */
static void write_wrapper(const scan *s, const char *header, buffer *headers)
{
    buffer_printf(headers, WRAPPER_PREFIX "%s%c", header, 0);
    for (const token *t = ITEMS(token, &s->macros); t->kind != TOKEN_END; t++)
        if (defines_hidden_macro(t))
            buffer_printf(headers, "#undef %.*s\n", TOKEN_TEXT(t + 2));
    const token name = token_of(header);
    include_write(&name, headers);
    for (const token *t = ITEMS(token, &s->macros); t->kind != TOKEN_END; t++)
        if (defines_hidden_macro(t))
            constants_write_macro(t, headers);
    buffer_add_item(headers, "");
}

static bool may_need_runtime(const token *t)
{
    static const char *const prefixes[] = {"cu", "__cu", "make_cu", "tex", "surf"};
    if (token_among(t, "__CUDA_ARCH__ __CUDACC__ __CUDACC_RTC__"))
        return false;
    for (size_t i = 0; t->kind == TOKEN_NAME && i < COUNT(prefixes); i++)
        if (strncasecmp(t->text, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return token_is(t, "<") && strncmp(t->text, "<<<", 3) == 0;
}

static void note_library_use(const scan *s, const buffer *tokens, rtc_input *out)
{
    for (const token *t = ITEMS(token, tokens); t->kind != TOKEN_END; t++) {
        out->uses_runtime |= may_need_runtime(t);
        if (t->kind == TOKEN_HEADER && !scan_included(s, t))
            out->uses_library = out->uses_runtime = true;
    }
}

static void write_preamble(const unit *u, const scan *s, rtc_input_options options, rtc_input *out)
{
    if (out->uses_library) {
        write_library_macros(s, &out->text);
        const bool heavy = includes_hoist(s, options.toolkit, &out->text);
        if (heavy) {
            buffer_add_text(&out->text, "#pragma nv_hdrstop\n");
            out->precompiled_length = out->text.length;
        }
    }
    if (options.basics)
        buffer_add_text(&out->text, "#include <" STAND_IN_BASICS ">\n");
    /* The macros go in as text, because -D would also apply to NVRTC's built-in header. */
    buffer_add_text(&out->text, buffer_text(&u->macros));
}

tune_status rtc_input_create(const unit *u, const scan *s, rtc_input_options options,
                             rtc_input *out, tune_error *err)
{
    *out = (rtc_input){.uses_library = options.basics, .uses_runtime = options.basics};
    note_library_use(s, &s->macros, out);
    for (size_t i = 0; i < scan_count(s); i++)
        note_library_use(s, &scan_at(s, i)->tokens, out);
    write_preamble(u, s, options, out);

    SCOPED(buffer) wrapped = {0};
    const rewrite_job job = {s, options.host, options.toolkit, &wrapped, &out->warnings};
    for (size_t i = 0; i < scan_count(s); i++) {
        buffer_add_item(&out->headers, scan_at(s, i)->name);
        const size_t start = out->headers.length;
        rewrite_file(&job, i, &out->headers);
        if (i == 0 && !out->headers.failed)
            buffer_add_text(&out->text, out->headers.data + start);
        buffer_add_item(&out->headers, "");
    }
    FOR_EACH_ITEM (header, &wrapped)
        write_wrapper(s, header, &out->headers);
    if (out->uses_library)
        stand_ins_list(&wrapped, &out->headers);
    const bool failed =
        wrapped.failed || out->text.failed || out->headers.failed || out->warnings.failed;
    return failed ? fail_no_memory(err) : TUNE_OK;
}

void rtc_input_free(rtc_input *a)
{
    buffer_free(&a->text);
    buffer_free(&a->headers);
    buffer_free(&a->warnings);
}
