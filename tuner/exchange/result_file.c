#include "exchange/result_file.h"

#include "base/text.h"
#include "exchange/json_stream.h"
#include "exchange/last_line.h"
#include "exchange/peers.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    json_stream stream;
    overrides given;
    json_t *heading;
    sheet sheet;
    enum { UNKNOWN, KERNEL_TUNER, T4 } format;
    bool rows_skipped; /* they came before the names of the tunables */
    bool heading_grew; /* after the rows, by something that changes them */
    bool by_tune;
} translation;

static void take_row(translation *t)
{
    json_stream *s = &t->stream;
    json_t *row = stream_take(s);
    if (!row)
        return;
    t->by_tune |= json_object_get(row, "tune_problem") != NULL;
    s->status = (t->format == T4 ? t4_row : kernel_tuner_row)(&t->sheet, t->heading, row,
                                                              s->value_line, s->err);
    if (s->status != TUNE_OK)
        error_prefix(s->err, "%s:%d", s->in->path, s->value_line);
    json_decref(row);
}

static void read_cache(translation *t)
{
    json_stream *s = &t->stream;
    bool ready;
    t->format = KERNEL_TUNER;
    s->status = kernel_tuner_prepare(t->heading, !t->given.device, !t->given.size, &ready, s->err);
    t->rows_skipped = !ready;
    if (stream_enter(s, '{', "the cache"))
        while (stream_next_key(s))
            ready ? take_row(t) : stream_skip(s);
}

static void read_results(translation *t)
{
    t->format = T4;
    if (stream_enter(&t->stream, '[', "T4's results"))
        while (stream_next_item(&t->stream))
            take_row(t);
}

static void read_member(translation *t, const char *key)
{
    static const char *const wanted[] = {"device_name",      "kernel_name", "problem_size",
                                         "tune_params_keys", "tune_params", "objective",
                                         "tune_problem",     "metadata"};
    json_stream *s = &t->stream;
    if (text_index(key, wanted, COUNT(wanted)) < 0) {
        stream_skip(s);
        return;
    }
    t->by_tune |= strcmp(key, "tune_problem") == 0;
    json_t *value = stream_take(s);
    if (value && json_object_set_new(t->heading, key, value) != 0)
        s->status = fail_no_memory(s->err);
    t->heading_grew |= t->format == KERNEL_TUNER || (t->format == T4 && !t4_is_in_ms(t->heading));
}

/* Whether the keys so far are those of `export --format json`. *count is of those that were. */
static bool completes_own_json(const char *key, size_t *count)
{
    static const char *const keys[] = {"kernel", "dimensions", "problems"};
    *count = strcmp(key, keys[*count]) == 0 ? *count + 1 : 0;
    return *count == COUNT(keys);
}

static tune_status read_json(translation *t, input *in, tune_error *err)
{
    json_stream *s = &t->stream;
    stream_close(s);
    *s = stream_open(in, strncmp(buffer_text(&in->bytes), "\xef\xbb\xbf", 3) == 0 ? 3 : 0, err);
    stream_enter(s, '{', "a Kernel Tuner cache or T4");
    size_t own_keys = 0;
    for (const char *key; (key = stream_next_key(s));)
        if (completes_own_json(key, &own_keys))
            return fail(err, TUNE_BAD_INPUT,
                        "%s is in tune's json format, which cannot be imported; export with "
                        "--format csv, t4 or kernel-tuner",
                        in->path);
        else if (strcmp(key, "cache") == 0)
            read_cache(t);
        else if (strcmp(key, "results") == 0)
            read_results(t);
        else
            read_member(t, key);
    stream_expect_end(s);
    return s->status;
}

static bool is_utf16(const input *in)
{
    const char *start = buffer_text(&in->bytes);
    return strncmp(start, "\xff\xfe", 2) == 0 || strncmp(start, "\xfe\xff", 2) == 0;
}

static tune_status read_start(input *in, tune_error *err)
{
    if (is_utf16(in))
        return input_read_text(in, err);
    if (strlen(buffer_text(&in->bytes)) < in->bytes.length)
        return fail(
            err, TUNE_BAD_INPUT, "%s is not a recording, a Kernel Tuner cache or T4%s", in->path,
            strcmp(in->bytes.data, "SQLite format 3") == 0 ? "; `tune merge` reads databases"
                                                           : ": it is not a text file");
    return TUNE_OK;
}

/* A program that sorts the keys puts the rows before what they depend on. */
static tune_status read_again(translation *t, input *in, tune_error *err)
{
    sheet_free(&t->sheet);
    if (!input_rewind(in))
        return fail(err, TUNE_BAD_INPUT,
                    "%s has its rows before its heading, so it must be a file, not a pipe",
                    in->path);
    TRY(input_read(in, err));
    TRY(read_start(in, err));
    return read_json(t, in, err);
}

static tune_status translate(translation *t, input *in, result_file *out, tune_error *err)
{
    TRY(t->heading ? read_json(t, in, err) : fail_no_memory(err));
    if (t->heading_grew)
        TRY(read_again(t, in, err));
    const bool is_cut = t->stream.cut_short || in->cut_short;
    if (is_cut && t->sheet.rows.length == 0)
        return fail(err, TUNE_BAD_INPUT, "%s is cut short, and has no whole row", in->path);
    if (t->format == UNKNOWN || t->rows_skipped)
        return fail(err, TUNE_BAD_INPUT,
                    "%s is JSON, but has neither T4's results nor a Kernel Tuner cache with its "
                    "tune_params_keys",
                    in->path);
    if (is_cut)
        snprintf(out->note, sizeof out->note,
                 "%.300s:%d: the file is cut short; its whole rows were taken", in->path,
                 t->stream.line);
    const json_t *names = t->format == T4 ? json_object_get(t->heading, "metadata") : t->heading;
    const char *kernel = json_string_value(json_object_get(names, "kernel_name"));
    text_copy(out->kernel, sizeof out->kernel, kernel ? kernel : "");
    out->by_tune = t->by_tune;
    return sheet_finish(&t->sheet, &out->text, &out->lines, err);
}

static tune_status read_recording(input *in, result_file *out, tune_error *err)
{
    TRY(input_read_text(in, err));
    out->text = in->bytes;
    in->bytes = (buffer){0};
    int line;
    TRY(drop_cut_line(&out->text, in->cut_short, &line, err));
    if (in->cut_short)
        snprintf(out->note, sizeof out->note,
                 "%.300s: the file is cut short; its whole rows were taken", in->path);
    else if (line)
        snprintf(out->note, sizeof out->note,
                 "%.300s:%d: left out the last line, which may be cut short; if it is whole, end "
                 "it with a newline",
                 in->path, line);
    return TUNE_OK;
}

static tune_status read_any(input *in, overrides given, result_file *out, tune_error *err)
{
    TRY(read_start(in, err));
    if (!input_is_json(in))
        return read_recording(in, out, err);
    translation t = {.given = given, .heading = json_object()};
    const tune_status status = translate(&t, in, out, err);
    stream_close(&t.stream);
    sheet_free(&t.sheet);
    json_decref(t.heading);
    return status;
}

tune_status result_file_read(const char *path, overrides given, result_file *out, tune_error *err)
{
    *out = (result_file){0};
    input in;
    tune_status status = input_open(path, &in, err);
    if (status == TUNE_OK)
        status = read_any(&in, given, out, err);
    input_close(&in);
    out->source = (csv_source){buffer_text(&out->text), path, ITEMS(int, &out->lines)};
    return status;
}

void result_file_free(result_file *f)
{
    buffer_free(&f->text);
    buffer_free(&f->lines);
}
