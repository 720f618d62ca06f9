/* spec.c - opening and closing a spec. */
#include "lua/spec/spec_parts.h"

#include "base/builtin.h"
#include "base/file.h"
#include "base/text.h"
#include "lua/spec/bare_spec.h"
#include "lua/spec/spec_set.h"

#include <stdlib.h>
#include <string.h>

enum { SECONDS_A_CALL = 5 };

typedef struct {
    spec *spec;
    const char *options;
} loading;

static void load(lua_State *L, void *context)
{
    const loading *l = context;
    globals_watch(L, l->spec);
    sandbox_run_script(L);
    spec_read(L, l->spec, l->options);
}

static tune_status create(bundle *files, const char *options, bool only_launches, spec **out,
                          tune_error *err)
{
    *out = NULL;
    spec *s = calloc(1, sizeof *s);
    if (!s) {
        bundle_destroy(files);
        return fail_no_memory(err);
    }
    s->files = files;
    s->only_launches = only_launches;
    s->reference.variant = REFERENCE_VARIANT;
    s->checker.variant = CHECKER_VARIANT;
    tune_status status = sandbox_open(files, SECONDS_A_CALL, &s->box, err);
    if (status == TUNE_OK)
        status = globals_explain(sandbox_call(s->box, load, &(loading){s, options}, err), err);
    if (status == TUNE_OK)
        status = libraries_note(s, err);
    if (status == TUNE_OK)
        status = spec_is_bare(s) ? bare_read_values(s, err) : spec_adopt_values(s, files, err);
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

static tune_status open_script(const char *name, const char *text, bundle **out, tune_error *err)
{
    if (text && !script_is_path(name))
        return fail(err, TUNE_BAD_INPUT,
                    "a spec that is given as text needs a file's name, such as %.80s.lua", name);
    TRY(script_open(SCRIPT_KERNEL, name, out, err));
    if (!text)
        return TUNE_OK;
    buffer plain = {0};
    buffer_add_text(&plain, text);
    tune_status status = buffer_status(&plain, err);
    if (status == TUNE_OK)
        status = text_normalise(&plain, name, err);
    if (status == TUNE_OK)
        status = bundle_add(*out, bundle_script(*out), buffer_text(&plain), err);
    buffer_free(&plain);
    if (status != TUNE_OK)
        bundle_destroy(*out);
    return status;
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
    char *name = strndup(kernel, colon ? (size_t)(colon - kernel) : strlen(kernel));
    if (!name)
        return fail_no_memory(err);
    bundle *files;
    const tune_status status = open_script(name, text, &files, err);
    free(name);
    if (status != TUNE_OK)
        return status;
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

bundle *spec_files(const spec *spec)
{
    return spec->files;
}
