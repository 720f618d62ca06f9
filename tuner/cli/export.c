/* export.c - `tune export`: which format, and how it gets to its place whole or not at all. */
#include "base/file.h"
#include "cli/output.h"
#include "exchange/exporter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *name;
    format_writer *write;
} format;

static const format formats[] = {
    {"csv", export_csv}, {"json", export_json},     {"t4", export_t4},
    {"db", export_db},   {"header", export_header}, {"kernel-tuner", export_kernel_tuner},
};

static tune_status fail_file(const char *path, tune_error *err)
{
    return fail(err, TUNE_SYSTEM, "%s: %s", path, strerror(errno));
}

static tune_status write_text(exporter *e, const format *f, tune_error *err)
{
    TRY(f->write(e, err));
    TRY(export_flush(e, err));
    return fflush(e->file) == 0 ? TUNE_OK : fail_file("cannot write the output", err);
}

/* An empty file is an empty database, so either kind of writer can start from it. */
static tune_status write_draft(exporter *e, const format *f, const char *shown, tune_error *err)
{
    e->file = fopen(e->path, "we");
    if (!e->file)
        return fail_file(shown, err);
    tune_status status = f->write == export_db ? export_db(e, err) : write_text(e, f, err);
    if (status == TUNE_OK && fsync(fileno(e->file)) != 0 && errno != EINVAL)
        status = fail_file(shown, err);
    if (fclose(e->file) != 0 && status == TUNE_OK)
        status = fail_file(shown, err);
    return status;
}

static tune_status replace_file(exporter *e, const format *f, const char *path, tune_error *err)
{
    char *linked = realpath(path, NULL); /* so that a link stays one */
    const char *target = linked ? linked : path;
    buffer draft = {0};
    path_of_draft(target, &draft);
    e->path = buffer_text(&draft);
    tune_status status = buffer_status(&draft, err);
    if (status == TUNE_OK)
        status = write_draft(e, f, path, err);
    if (status == TUNE_OK && rename(e->path, target) != 0)
        status = fail_file(path, err);
    if (status != TUNE_OK)
        unlink(e->path);
    buffer_free(&draft);
    free(linked);
    return status;
}

static tune_status copy_stream(FILE *from, FILE *to, tune_error *err)
{
    char piece[1 << 16];
    rewind(from);
    for (size_t length; (length = fread(piece, 1, sizeof piece, from)) > 0;)
        if (fwrite(piece, length, 1, to) != 1)
            break;
    return ferror(from) || ferror(to) || fflush(to) != 0 ? fail_file("cannot write the output", err)
                                                         : TUNE_OK;
}

/* A reader such as `less` may take hours, and the database must not stay locked for that long.
 * So the text waits in a temporary file, where there can be one. */
static tune_status write_stream(exporter *e, const format *f, FILE *to, tune_error *err)
{
    FILE *spool = tmpfile();
    e->file = spool ? spool : to;
    tune_status status = db_end(e->kernel->db, write_text(e, f, err), err);
    if (spool && status == TUNE_OK)
        status = copy_stream(spool, to, err);
    if (spool)
        fclose(spool);
    return status;
}

static tune_status write_device(exporter *e, const format *f, const char *path, tune_error *err)
{
    if (f->write == export_db)
        return fail(err, TUNE_BAD_INPUT, "--output %s: a database must be a plain file", path);
    FILE *to = fopen(path, "we");
    if (!to)
        return fail_file(path, err);
    const tune_status status = write_stream(e, f, to, err);
    return fclose(to) != 0 && status == TUNE_OK ? fail_file(path, err) : status;
}

static tune_status export(exporter *e, const format *f, tune_error *err)
{
    const char *path = output_path(e->args);
    TRY(exporter_prepare(e, err));
    if (!path)
        return write_stream(e, f, stdout, err);
    bool is_stream;
    TRY(output_check(path, e->kernel->db, &is_stream, err));
    return is_stream ? write_device(e, f, path, err) : replace_file(e, f, path, err);
}

static tune_status choose_format(const arguments *args, const format **out, tune_error *err)
{
    for (*out = formats; strcmp((*out)->name, args->values[FLAG_FORMAT]) != 0; ++*out)
        if (*out == &formats[COUNT(formats) - 1])
            return fail(err, TUNE_BAD_INPUT,
                        "--format %.80s: expected csv, json, t4, kernel-tuner, db or header",
                        args->values[FLAG_FORMAT]);
    if ((*out)->write == export_db && !output_path(args))
        return fail(err, TUNE_BAD_INPUT, "--format db needs --output FILE");
    return TUNE_OK;
}

tune_status command_export(const arguments *args, const char *subject, tune_error *err)
{
    const format *f;
    TRY(choose_format(args, &f, err));
    stored_kernel k;
    exporter e = {.args = args, .kernel = &k};
    tune_status status = stored_kernel_open(args, subject, &k, err);
    if (status == TUNE_OK)
        status = export(&e, f, err);
    exporter_free(&e);
    stored_kernel_close(&k);
    return status;
}
