/* spec.c - opening, asking and closing a spec. */
#include "lua/spec/spec_parts.h"

#include "base/builtin.h"
#include "base/file.h"
#include "base/text.h"
#include "lua/sandbox/module.h"
#include "lua/spec/bare_spec.h"
#include "lua/spec/spec_set.h"

#include <stdlib.h>
#include <string.h>

enum { SECONDS_PER_CALL = 5 };

typedef struct {
    question_body *body;
    question question;
} pending_question;

static void run_question(lua_State *L, void *context)
{
    const pending_question *pending = context;
    pending->body(L, &pending->question);
}

tune_status spec_ask(spec *s, question_body *body, setting at, void *out, tune_error *err)
{
    const tune_status status =
        sandbox_call(s->box, run_question, &(pending_question){body, {s, at, out}}, err);
    if (status == TUNE_BAD_INPUT && *s->foreign_name && err)
        return fail(err, status, "%s; %s", err->message, s->foreign_name);
    return status;
}

static void run_script(lua_State *L, const question *q)
{
    globals_watch(L, q->spec);
    sandbox_run_script(L);
    module_builtin_finish(L, q->spec->files);
    spec_read(L, q->spec, q->out);
}

static tune_status load(spec *s, const char *options, tune_error *err)
{
    TRY(sandbox_open(s->files, SECONDS_PER_CALL, &s->box, err));
    TRY(globals_explain(spec_ask(s, run_script, (setting){0}, (void *)options, err), err));
    TRY(libraries_note(s, err));
    return spec_is_bare(s) ? bare_read_values(s, err) : spec_adopt_values(s, s->files, err);
}

static tune_status create(bundle *files, const char *options, bool launches_only, spec **out,
                          tune_error *err)
{
    *out = NULL;
    spec *s = calloc(1, sizeof *s);
    if (!s) {
        bundle_destroy(files);
        return fail_no_memory(err);
    }
    s->files = files;
    s->launches_only = launches_only;
    s->reference.variant = REFERENCE_VARIANT;
    s->checker.variant = CHECKER_VARIANT;
    s->baseline_kernel.variant = BASELINE_VARIANT;
    const tune_status status = load(s, options, err);
    if (status == TUNE_OK)
        *out = s;
    else
        spec_close(s);
    return status;
}

tune_status spec_load(bundle *files, const char *options, spec **out, tune_error *err)
{
    return create(files, options, false, out, err);
}

tune_status spec_load_for_launches(bundle *files, const char *options, spec **out, tune_error *err)
{
    return create(files, options, true, out, err);
}

static tune_status replace_script(bundle *files, const char *name, const char *text,
                                  tune_error *err)
{
    SCOPED(buffer) plain = {0};
    buffer_add_text(&plain, text);
    TRY(buffer_status(&plain, err));
    TRY(text_normalise(&plain, name, err));
    return bundle_add(files, bundle_script(files), buffer_text(&plain), err);
}

tune_status spec_open(const char *kernel, spec **out, tune_error *err)
{
    return spec_open_with(kernel, NULL, NULL, out, err);
}

tune_status spec_open_with(const char *kernel, const char *text, const script_host *host,
                           spec **out, tune_error *err)
{
    *out = NULL;
    /* A path may hold colons too, but options hold no slash and do not end in ".lua". */
    const char *colon = strrchr(kernel, ':');
    if (colon && script_is_path(colon))
        colon = NULL;
    SCOPED(buffer) name = {0};
    buffer_add(&name, kernel, colon ? (size_t)(colon - kernel) : strlen(kernel));
    TRY(buffer_status(&name, err));
    if (text && !script_is_path(buffer_text(&name)))
        return fail(err, TUNE_BAD_INPUT,
                    "a spec that is given as text needs a file's name, such as %.80s.lua",
                    buffer_text(&name));
    bundle *files;
    TRY(script_open(SCRIPT_KERNEL, buffer_text(&name), &files, err));
    const tune_status status =
        text ? replace_script(files, buffer_text(&name), text, err) : TUNE_OK;
    if (status != TUNE_OK) {
        bundle_destroy(files);
        return status;
    }
    bundle_set_host(files, host);
    return spec_load(files, colon ? colon + 1 : "", out, err);
}

void spec_close(spec *spec)
{
    if (!spec)
        return;
    for (int v = 0; v < spec->info.layout.count; v++)
        recipe_free(&spec->recipes[v]);
    recipe_free(&spec->reference);
    recipe_free(&spec->checker);
    recipe_free(&spec->baseline_kernel);
    buffer_free(&spec->rules);
    buffer_free(&spec->narrowings);
    buffer_free(&spec->search_rules);
    buffer_free(&spec->scratch);
    buffer_free(&spec->local_libraries);
    buffer_free(&spec->data);
    given_free(&spec->given);
    sandbox_close(spec->box);
    arena_free(&spec->memory);
    bundle_destroy(spec->files);
    free(spec);
}

const spec_info *spec_about(const spec *spec)
{
    return &spec->info;
}

bool spec_was_late(const spec *spec)
{
    return sandbox_was_late(spec->box);
}

bool spec_failed_only_here(const spec *spec, tune_status status)
{
    return status == TUNE_TOO_LARGE || (status == TUNE_BAD_INPUT && !spec_was_late(spec));
}

bundle *spec_files(const spec *spec)
{
    return spec->files;
}
