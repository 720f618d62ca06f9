/* init.c - `tune init`. */
#include "author/init.h"

#include "base/file.h"
#include "cli/commands.h"
#include "compile/sources.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    buffer output, link; /* the spec's path, and the source's as seen from there */
    buffer text, spec, kernels;
} job;

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The main file comes first, so that its kernels do. Declarations are found in any order. */
static tune_status read_with_headers(const char *path, buffer *text, tune_error *err)
{
    bundle *files;
    sources all;
    TRY(bundle_create(path, file_read_text, &files, err));
    const tune_status status = sources_gather(files, file_name(path), &(buffer){0}, &all, err);
    bool is_text = false;
    FOR_EACH_ITEM (item, &all.items) {
        if (is_text)
            buffer_printf(text, "%s\n", item);
        is_text = !is_text;
    }
    sources_free(&all);
    bundle_destroy(files);
    return status == TUNE_NOT_FOUND ? TUNE_BAD_INPUT : status ? status : buffer_status(text, err);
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

static void write_way(const char *from, const char *to, buffer *out)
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

static tune_status choose_paths(const char *source, const char *output, job *j, tune_error *err)
{
    const char *dot = strrchr(file_name(source), '.');
    if (output)
        buffer_add_text(&j->output, output);
    else
        buffer_printf(&j->output, "%.*s.lua", (int)(dot ? (size_t)(dot - source) : strlen(source)),
                      source);
    TRY(buffer_status(&j->output, err));
    char *from = real_folder_of(buffer_text(&j->output));
    char *to = from ? real_folder_of(source) : NULL;
    const tune_status status =
        to ? TUNE_OK
           : fail(err, TUNE_BAD_INPUT, "%s: %s", buffer_text(&j->output), strerror(errno));
    if (to)
        write_way(from, to, &j->link);
    buffer_add_text(&j->link, file_name(source));
    free(from);
    free(to);
    return status ? status : buffer_status(&j->link, err);
}

static tune_status write_new(const char *path, const buffer *text, tune_error *err)
{
    FILE *file = fopen(path, "wx");
    if (!file && errno == EEXIST)
        return fail(err, TUNE_BAD_INPUT, "%s exists already; remove it, or name another with -o",
                    path);
    if (!file)
        return fail(err, TUNE_BAD_INPUT, "%s: %s", path, strerror(errno));
    const bool written = fputs(buffer_text(text), file) >= 0;
    if (fclose(file) == 0 && written)
        return TUNE_OK;
    error_set(err, TUNE_SYSTEM, "%s: %s", path, strerror(errno));
    remove(path);
    return TUNE_SYSTEM;
}

static void print_report(const job *j)
{
    const char *path = buffer_text(&j->output), *chosen = buffer_text(&j->kernels);
    printf("Wrote %s for the kernel %s.\n", path, chosen);
    FOR_EACH_ITEM (name, &j->kernels)
        if (name != chosen)
            printf("  For the file's other kernel: --kernel %s\n", name);
    puts("To confirm:");
    int number = 1;
    for (const char *line = buffer_text(&j->spec); *line; line += strcspn(line, "\n") + 1) {
        line += strspn(line, " ");
        if (strncmp(line, INIT_DOUBT, strlen(INIT_DOUBT)) == 0) {
            const char *doubt = line + strlen(INIT_DOUBT);
            printf("  %s:%d: %.*s\n", path, number, (int)strcspn(doubt, "\n"), doubt);
        }
        number++;
    }
    const char *quote = strchr(path, ' ') ? "'" : "";
    printf("Next: tune check %s%s%s\n", quote, path, quote);
}

static tune_status run_job(const arguments *args, const char *source, job *j, tune_error *err)
{
    TRY(read_with_headers(source, &j->text, err));
    TRY(choose_paths(source, args->values[FLAG_OUTPUT], j, err));
    const init_request request = {buffer_text(&j->text), buffer_text(&j->link),
                                  args->values[FLAG_KERNEL]};
    const tune_status status = init_guess(&request, &j->spec, &j->kernels, err);
    if (status != TUNE_OK) {
        error_prefix(err, "%s", source);
        return status;
    }
    TRY(write_new(buffer_text(&j->output), &j->spec, err));
    print_report(j);
    return TUNE_OK;
}

tune_status command_init(const arguments *args, const char *subject, tune_error *err)
{
    job j = {0};
    const tune_status status = run_job(args, subject, &j, err);
    buffer *const owned[] = {&j.output, &j.link, &j.text, &j.spec, &j.kernels};
    for (size_t i = 0; i < COUNT(owned); i++)
        buffer_free(owned[i]);
    return status;
}
