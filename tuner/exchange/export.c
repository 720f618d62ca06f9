#include "exchange/export.h"

#include "base/file.h"
#include "exchange/formats.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

/* Going by the first bytes also protects a database that is locked, damaged or of a newer format.
 * An earlier export is protected too, since a run may have added results to it. */
static tune_status check_is_no_database(const char *path, tune_error *err)
{
    static const char mark[] = "SQLite format 3";
    char start[sizeof mark];
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail_file(path, err);
    const bool is_database =
        fread(start, sizeof start, 1, file) == 1 && memcmp(start, mark, sizeof mark) == 0;
    fclose(file);
    if (is_database)
        return fail(
            err, TUNE_BAD_INPUT,
            "--output %s is a database: to read it use --db; to replace it, delete it first", path);
    return TUNE_OK;
}

tune_status output_check(const char *path, const db *source, bool *is_stream, tune_error *err)
{
    struct stat output;
    *is_stream = false;
    if (stat(path, &output) != 0)
        return TUNE_OK;
    /* This comes first, as opening and closing that file would drop our lock on it. */
    if (file_is_same(path, db_path(source)))
        return fail(err, TUNE_BAD_INPUT, "--output %s is the database itself", path);
    *is_stream = !S_ISREG(output.st_mode);
    return *is_stream ? TUNE_OK : check_is_no_database(path, err);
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
    char *linked = realpath(path, NULL); /* replace what a symbolic link points to */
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
 * So the text goes to a temporary file first, if one can be made. */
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

static tune_status write_output(exporter *e, const format *f, tune_error *err)
{
    const char *path = e->options->path;
    TRY(exporter_prepare(e, err));
    if (!path)
        return write_stream(e, f, e->options->stream, err);
    bool is_stream;
    TRY(output_check(path, e->kernel->db, &is_stream, err));
    return is_stream ? write_device(e, f, path, err) : replace_file(e, f, path, err);
}

static tune_status find_format(const export_options *options, const format **out, tune_error *err)
{
    for (*out = formats; strcmp((*out)->name, options->format) != 0; ++*out)
        if (*out == &formats[COUNT(formats) - 1])
            return fail(err, TUNE_BAD_INPUT,
                        "--format %.80s: expected csv, json, t4, kernel-tuner, db or header",
                        options->format);
    if ((*out)->write == export_db && !options->path)
        return fail(err, TUNE_BAD_INPUT, "--format db needs --output FILE");
    return TUNE_OK;
}

tune_status export_check_options(const export_options *options, tune_error *err)
{
    return find_format(options, &(const format *){NULL}, err);
}

tune_status export_kernel(const export_source *kernel, const export_options *options,
                          tune_error *err)
{
    const format *f;
    TRY(find_format(options, &f, err));
    exporter e = {.options = options, .kernel = kernel};
    const tune_status status = write_output(&e, f, err);
    exporter_free(&e);
    return status;
}
