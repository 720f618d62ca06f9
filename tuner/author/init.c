#include "author/init.h"

#include "base/file.h"
#include "base/text.h"
#include "compile/sources.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* False, with errno, if the folder that would hold `path` does not exist. */
static bool find_real_folder(const char *path, char out[PATH_MAX])
{
    SCOPED(buffer) folder = {0};
    buffer_printf(&folder, "%.*s.", (int)(basename(path) - path), path);
    return !folder.failed && realpath(folder.data, out);
}

/* Appends the relative path between two absolute folders, such as "../src/". */
static void write_relative_folder(const char *from, const char *to, buffer *out)
{
    for (size_t length; *from && *to; from += length, to += length) {
        length = 1 + strcspn(from + 1, "/");
        if (length != 1 + strcspn(to + 1, "/") || strncmp(from, to, length) != 0)
            break;
    }
    for (; *from; from++)
        buffer_add_text(out, from[0] == '/' && from[1] ? "../" : "");
    if (*to && to[1])
        buffer_printf(out, "%s/", to + 1);
}

/* Appends the folder of `source` as seen from the folder of `spec`. */
static tune_status write_folder_of(const char *spec, const char *source, buffer *out,
                                   tune_error *err)
{
    char from[PATH_MAX], to[PATH_MAX];
    if (!find_real_folder(spec, from) || !find_real_folder(source, to))
        return fail(err, TUNE_BAD_INPUT, "%s: %s", spec, strerror(errno));
    write_relative_folder(from, to, out);
    return buffer_status(out, err);
}

/* No CUDA source begins with a brace. */
static bool is_t1(const char *path, const char *text)
{
    return text_ends_with(path, ".json") || text[strspn(text, " \t\n")] == '{';
}

static tune_status draft_from(bundle *files, const init_options *o, init_result *out,
                              tune_error *err)
{
    bundle_file given;
    SCOPED(buffer) relative = {0};
    TRY(bundle_get(files, "", basename(o->source), &given, err));
    TRY(write_folder_of(buffer_text(&out->path), o->source, &relative, err));
    tune_status status;
    if (is_t1(o->source, given.text)) {
        status = init_from_t1(files, buffer_text(&relative), o->kernel, out, err);
    } else {
        SCOPED(sources) all = {0};
        TRY(sources_gather(files, basename(o->source), &(buffer){0}, &all, err));
        buffer_add_text(&relative, basename(o->source));
        TRY(buffer_status(&relative, err));
        status = init_guess(&all, buffer_text(&relative), o->kernel, out, err);
    }
    if (status != TUNE_OK)
        error_prefix(err, "%s", o->source);
    return status;
}

tune_status init_spec(const init_options *o, init_result *out, tune_error *err)
{
    *out = (init_result){0};
    const char *stem_end = strrchr(basename(o->source), '.');
    if (o->output)
        buffer_add_text(&out->path, o->output);
    else
        buffer_printf(&out->path, "%.*s.lua",
                      (int)(stem_end ? (size_t)(stem_end - o->source) : strlen(o->source)),
                      o->source);
    TRY(buffer_status(&out->path, err));
    bundle *files;
    TRY(bundle_create(o->source, file_read_text, &files, err));
    const tune_status status = draft_from(files, o, out, err);
    bundle_destroy(files);
    return status == TUNE_NOT_FOUND ? TUNE_BAD_INPUT : status;
}

void init_result_free(init_result *result)
{
    buffer_free(&result->path);
    buffer_free(&result->text);
    buffer_free(&result->kernel);
    buffer_free(&result->other_kernels);
}
