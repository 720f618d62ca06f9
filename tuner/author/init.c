#include "author/init.h"

#include "base/file.h"
#include "compile/sources.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static tune_status read_with_headers(const char *path, sources *out, tune_error *err)
{
    bundle *files;
    TRY(bundle_create(path, file_read_text, &files, err));
    const tune_status status = sources_gather(files, file_name(path), &(buffer){0}, out, err);
    bundle_destroy(files);
    return status == TUNE_NOT_FOUND ? TUNE_BAD_INPUT : status;
}

/* The caller frees it. NULL, with errno, if there is no such folder. */
static char *real_folder_of(const char *path)
{
    buffer folder = {0};
    buffer_printf(&folder, "%.*s.", (int)(file_name(path) - path), path);
    char *real = folder.failed ? NULL : realpath(folder.data, NULL);
    buffer_free(&folder);
    return real;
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

/* Appends the path of `source` as seen from the folder of `spec`. */
static tune_status write_relative_path(const char *spec, const char *source, buffer *out,
                                       tune_error *err)
{
    char *from = real_folder_of(spec), *to = from ? real_folder_of(source) : NULL;
    const tune_status status =
        to ? TUNE_OK : fail(err, TUNE_BAD_INPUT, "%s: %s", spec, strerror(errno));
    if (to)
        write_relative_folder(from, to, out);
    buffer_add_text(out, file_name(source));
    free(from);
    free(to);
    return status ? status : buffer_status(out, err);
}

static tune_status read_and_guess(const init_options *o, sources *files, buffer *relative,
                                  init_result *out, tune_error *err)
{
    const char *stem_end = strrchr(file_name(o->source), '.');
    if (o->output)
        buffer_add_text(&out->path, o->output);
    else
        buffer_printf(&out->path, "%.*s.lua",
                      (int)(stem_end ? (size_t)(stem_end - o->source) : strlen(o->source)),
                      o->source);
    TRY(buffer_status(&out->path, err));
    TRY(read_with_headers(o->source, files, err));
    TRY(write_relative_path(buffer_text(&out->path), o->source, relative, err));
    const tune_status status = init_guess(files, buffer_text(relative), o->kernel, out, err);
    if (status != TUNE_OK)
        error_prefix(err, "%s", o->source);
    return status;
}

tune_status init_spec(const init_options *options, init_result *out, tune_error *err)
{
    *out = (init_result){0};
    sources files = {0};
    buffer relative = {0};
    const tune_status status = read_and_guess(options, &files, &relative, out, err);
    sources_free(&files);
    buffer_free(&relative);
    return status;
}

void init_result_free(init_result *result)
{
    buffer_free(&result->path);
    buffer_free(&result->text);
    buffer_free(&result->kernel);
    buffer_free(&result->other_kernels);
}
