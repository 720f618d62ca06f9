#include "exchange/result_file.h"

#include "base/text.h"
#include "exchange/formats.h"

#include <string.h>

typedef struct {
    const import_options *options;
    json_reader reader;
    enum { UNKNOWN, KERNEL_TUNER, T4 } format;
    bool rows_skipped;    /* they came before the names of the tunables */
    bool heading_is_late; /* a member that changes the rows came after them */
} json_file;

static void json_file_free(json_file *f)
{
    stream_close(&f->reader.stream);
    json_decref(f->reader.heading);
    map_free(&f->reader.columns);
    buffer_free(&f->reader.spelling);
}

static void read_heading_member(json_file *f, const char *key)
{
    static const char *const wanted[] = {"device_name",      "kernel_name", "problem_size",
                                         "tune_params_keys", "tune_params", "objective",
                                         "tune_problem",     "metadata"};
    json_stream *s = &f->reader.stream;
    if (text_index(key, wanted, COUNT(wanted)) < 0) {
        stream_skip(s);
        return;
    }
    f->reader.is_own_export |= strcmp(key, "tune_problem") == 0;
    json_t *value = stream_take(s);
    if (value && json_object_set_new(f->reader.heading, key, value) != 0)
        s->status = fail_no_memory(s->err);
    f->heading_is_late |=
        f->format == KERNEL_TUNER || (f->format == T4 && !t4_is_in_ms(f->reader.heading));
}

/* Whether this key completes those of our own json format. *count is how many have matched. */
static bool completes_own_json(const char *key, size_t *count)
{
    static const char *const keys[] = {"kernel", "dimensions", "problems"};
    *count = strcmp(key, keys[*count]) == 0 ? *count + 1 : 0;
    return *count == COUNT(keys);
}

static tune_status read_json(json_file *f, input *in, tune_error *err)
{
    json_stream *s = &f->reader.stream;
    TRY(start_results(&f->reader, err));
    stream_close(s);
    *s = stream_open(in, strncmp(buffer_text(&in->bytes), "\xef\xbb\xbf", 3) == 0 ? 3 : 0, err);
    stream_enter(s, '{', "a Kernel Tuner cache or T4");
    size_t own_keys = 0;
    for (const char *key; (key = stream_next_key(s));) {
        if (completes_own_json(key, &own_keys))
            return fail(err, TUNE_BAD_INPUT,
                        "%s is in tune's json format, which cannot be imported; export with "
                        "--format csv, t4 or kernel-tuner",
                        in->path);
        if (strcmp(key, "cache") == 0) {
            f->format = KERNEL_TUNER;
            f->rows_skipped =
                !kernel_tuner_read_cache(&f->reader, !f->options->device, !f->options->size);
        } else if (strcmp(key, "results") == 0) {
            f->format = T4;
            t4_read_results(&f->reader);
        } else {
            read_heading_member(f, key);
        }
    }
    stream_expect_end(s);
    return s->status;
}

/* UTF-16 is read whole, to be converted. */
static tune_status check_encoding(input *in, tune_error *err)
{
    const char *start = buffer_text(&in->bytes);
    if (strncmp(start, "\xff\xfe", 2) == 0 || strncmp(start, "\xfe\xff", 2) == 0)
        return input_read_text(in, err);
    if (strlen(start) < in->bytes.length)
        return fail(err, TUNE_BAD_INPUT, "%s is not a recording, a Kernel Tuner cache or T4%s",
                    in->path,
                    strcmp(start, "SQLite format 3") == 0 ? "; `tune merge` reads databases"
                                                          : ": it is not a text file");
    return TUNE_OK;
}

/* A program that sorts the keys puts the rows before the heading that they depend on. */
static tune_status read_again(json_file *f, input *in, tune_error *err)
{
    if (!input_rewind(in))
        return fail(err, TUNE_BAD_INPUT,
                    "%s has its rows before its heading, so it must be a file, not a pipe",
                    in->path);
    TRY(input_read(in, err));
    TRY(check_encoding(in, err));
    return read_json(f, in, err);
}

static tune_status read_json_file(json_file *f, input *in, result_file *out, tune_error *err)
{
    TRY(f->reader.heading ? read_json(f, in, err) : fail_no_memory(err));
    if (f->heading_is_late)
        TRY(read_again(f, in, err));
    const bool is_cut = f->reader.stream.cut_short || in->cut_short;
    if (is_cut && out->table.rows.length == 0)
        return fail(err, TUNE_BAD_INPUT, "%s is cut short, and has no whole row", in->path);
    if (f->format == UNKNOWN || f->rows_skipped)
        return fail(err, TUNE_BAD_INPUT,
                    "%s is JSON, but has neither T4's results nor a Kernel Tuner cache with its "
                    "tune_params_keys",
                    in->path);
    if (is_cut)
        notify_note(&f->options->notes,
                    "%.300s:%d: the file is cut short; its whole rows were taken", in->path,
                    f->reader.stream.line);
    const json_t *names =
        f->format == T4 ? json_object_get(f->reader.heading, "metadata") : f->reader.heading;
    text_copy(out->kernel, sizeof out->kernel, text_member(names, "kernel_name"));
    out->is_own_export = f->reader.is_own_export;
    return TUNE_OK;
}

static tune_status read_csv_file(input *in, const notifier *notes, result_table *out,
                                 tune_error *err)
{
    int line;
    TRY(csv_read_whole_rows(in, out, &line, err));
    if (in->cut_short)
        notify_note(notes, "%.300s: the file is cut short; its whole rows were taken", in->path);
    else if (line)
        notify_note(
            notes,
            "%.300s:%d: left out the last line, which may be cut short; if it is whole, end "
            "it with a newline",
            in->path, line);
    return TUNE_OK;
}

static tune_status read_any(input *in, const import_options *options, result_file *out,
                            tune_error *err)
{
    TRY(check_encoding(in, err));
    if (!input_is_json(in))
        return read_csv_file(in, &options->notes, &out->table, err);
    SCOPED(json_file)
    f = {.options = options, .reader = {.heading = json_object(), .table = &out->table}};
    return read_json_file(&f, in, out, err);
}

tune_status result_file_read(const import_options *options, result_file *out, tune_error *err)
{
    *out = (result_file){.table.name = options->path};
    SCOPED(input) in = {0};
    TRY(input_open(options->path, &in, err));
    return read_any(&in, options, out, err);
}
