#include "exchange/export.h"

#include "base/file.h"
#include "exchange/formats.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static tune_status write_file(const char *path, const char *shown, output_writer *write,
                              void *context, tune_error *err)
{
    FILE *to = fopen(path, "we");
    if (!to)
        return fail_file(shown, err);
    tune_status status = write(to, path, context, err);
    if (status == TUNE_OK &&
        (ferror(to) || fflush(to) != 0 || (fsync(fileno(to)) != 0 && errno != EINVAL)))
        status = fail_file(shown, err);
    return fclose(to) != 0 && status == TUNE_OK ? fail_file(shown, err) : status;
}

tune_status output_write(const char *path, bool is_stream, output_writer *write, void *context,
                         tune_error *err)
{
    if (is_stream)
        return write_file(path, path, write, context, err);
    char linked[PATH_MAX]; /* replace what a symbolic link points to */
    const char *target = realpath(path, linked) ? linked : path;
    SCOPED(buffer) draft = {0};
    path_of_temporary(target, &draft);
    TRY(buffer_status(&draft, err));
    tune_status status = write_file(draft.data, path, write, context, err);
    if (status == TUNE_OK && rename(draft.data, target) != 0)
        status = fail_file(path, err);
    if (status != TUNE_OK)
        unlink(draft.data);
    return status;
}

/* An empty file is an empty database, so the format db can start from it too. */
static tune_status write_format(FILE *to, const char *opened, void *context, tune_error *err)
{
    exporter *e = context;
    e->file = to;
    e->path = opened;
    TRY(e->write(e, err));
    TRY(export_flush(e, err));
    return fflush(to) == 0 ? TUNE_OK : fail_file("cannot write the output", err);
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
static tune_status write_spooled(FILE *to, const char *opened, void *context, tune_error *err)
{
    exporter *e = context;
    FILE *spool = tmpfile();
    tune_status status =
        db_end(e->kernel->db, write_format(spool ? spool : to, opened, e, err), err);
    if (spool && status == TUNE_OK)
        status = copy_stream(spool, to, err);
    if (spool)
        fclose(spool);
    return status;
}

static tune_status find_format(const export_options *options, format_writer **out, tune_error *err)
{
    static const struct {
        const char *name;
        format_writer *write;
    } formats[] = {
        {"csv", export_csv}, {"json", export_json},     {"t4", export_t4},
        {"db", export_db},   {"header", export_header}, {"kernel-tuner", export_kernel_tuner},
    };
    *out = NULL;
    for (size_t i = 0; i < COUNT(formats); i++)
        if (strcmp(formats[i].name, options->format) == 0)
            *out = formats[i].write;
    if (!*out)
        return fail(err, TUNE_BAD_INPUT,
                    "--format %.80s: expected csv, json, t4, kernel-tuner, db or header",
                    options->format);
    if (*out == export_db && !options->path)
        return fail(err, TUNE_BAD_INPUT, "--format db needs --output FILE");
    return TUNE_OK;
}

tune_status export_check_options(const export_options *options, tune_error *err)
{
    return find_format(options, &(format_writer *){NULL}, err);
}

tune_status export_kernel(const export_source *kernel, const export_options *options,
                          tune_error *err)
{
    const char *path = options->path;
    SCOPED(exporter) e = {.options = options, .kernel = kernel};
    TRY(find_format(options, &e.write, err));
    TRY(exporter_prepare(&e, err));
    if (!path)
        return write_spooled(options->stream, NULL, &e, err);
    bool is_stream;
    TRY(output_check(path, kernel->db, &is_stream, err));
    if (is_stream && e.write == export_db)
        return fail(err, TUNE_BAD_INPUT, "--output %s: a database must be a plain file", path);
    return output_write(path, is_stream, is_stream ? write_spooled : write_format, &e, err);
}
