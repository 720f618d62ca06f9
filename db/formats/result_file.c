#include "db/formats/result_file.h"

#include "base/hash.h"
#include "base/text.h"
#include "db/csv.h"
#include "db/formats/json_reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const result_source *source;
    json_reader reader;
    enum { UNKNOWN, KERNEL_TUNER, T4, KTT } format;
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
                                         "tune_problem",     "tune_kernel", "tune_objective",
                                         "metadata",         "Metadata"};
    json_stream *s = &f->reader.stream;
    if (text_index(key, wanted, COUNT(wanted)) < 0) {
        stream_skip(s);
        return;
    }
    f->reader.is_own_export |= strcmp(key, "tune_problem") == 0;
    json_t *value = stream_take(s);
    if (value && json_object_set_new(f->reader.heading, key, value) != 0)
        s->status = fail_no_memory(s->err);
    f->heading_is_late |= f->format == KERNEL_TUNER || f->format == KTT ||
                          (f->format == T4 && !t4_is_in_ms(f->reader.heading));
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
    stream_enter(s, '{', "a file of results");
    size_t own_keys = 0;
    for (const char *key; (key = stream_next_key(s));) {
        if (completes_own_json(key, &own_keys))
            return fail(
                err, TUNE_BAD_INPUT,
                "%s is in tune's json format, which cannot be imported or replayed; export with "
                "--format csv, t4 or kernel-tuner",
                in->path);
        if (strcmp(key, "cache") == 0) {
            f->format = KERNEL_TUNER;
            f->rows_skipped = !kernel_tuner_read_cache(&f->reader);
        } else if (strcmp(key, "results") == 0) {
            f->format = T4;
            t4_read_results(&f->reader);
        } else if (strcmp(key, "Results") == 0) {
            f->format = KTT;
            ktt_read_results(&f->reader);
        } else if (strcmp(key, "ConfigurationSpace") == 0) {
            return fail(err, TUNE_BAD_INPUT, "%s is T1, which has no results; `tune init` reads it",
                        in->path);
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
        return fail(err, TUNE_BAD_INPUT,
                    "%s is not a recording, a Kernel Tuner cache, T4 or KTT's JSON%s", in->path,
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

/* Of a list or a string. */
static void list_objectives(const json_t *given, buffer *items)
{
    for (size_t i = 0; i < (json_is_array(given) ? json_array_size(given) : 1); i++) {
        const char *name =
            json_string_value(json_is_array(given) ? json_array_get(given, i) : given);
        if (name && *name && text_is_one_line(name))
            buffer_add_item(items, strcasecmp(name, "time") == 0 ? "time" : name);
    }
}

static void write_cache_heading(const json_t *heading, buffer *out)
{
    json_t *kept =
        json_pack("{sO*sO*sO*sO*}", "kernel_name", json_object_get(heading, "kernel_name"),
                  "problem_size", json_object_get(heading, "problem_size"), "tune_params_keys",
                  json_object_get(heading, "tune_params_keys"), "tune_params",
                  json_object_get(heading, "tune_params"));
    char *text = json_dumps(kept, JSON_COMPACT);
    buffer_add_text(out, text ? text : "");
    out->failed |= !text;
    free(text);
    json_decref(kept);
}

static tune_status describe(const json_file *f, result_file *out, tune_error *err)
{
    const json_t *heading = f->reader.heading,
                 *names = f->format == T4 ? json_object_get(heading, "metadata") : heading,
                 *own_objective = json_object_get(names, "tune_objective");
    const char *label = text_member(names, "tune_kernel");
    text_copy(out->kernel, sizeof out->kernel, *label ? label : text_member(names, "kernel_name"));
    out->is_own_export = f->reader.is_own_export;
    out->hash = f->reader.hash;
    list_objectives(own_objective ? own_objective : json_object_get(heading, "objective"),
                    &out->objectives);
    if (f->format == KERNEL_TUNER)
        write_cache_heading(heading, &out->cache_heading);
    return buffer_status(&out->cache_heading, err);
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
                    "tune_params_keys, nor KTT's Results",
                    in->path);
    if (is_cut)
        notify_note(&f->source->notes,
                    "%.300s:%d: the file is cut short; its whole rows were taken", in->path,
                    f->reader.stream.line);
    return describe(f, out, err);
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

static tune_status read_trusted_csv(input *in, result_file *out, tune_error *err)
{
    TRY(input_read_text(in, err));
    if (in->cut_short)
        return fail(err, TUNE_BAD_INPUT, "%s is cut short", in->path);
    out->hash = hash_text(0, buffer_text(&in->bytes));
    return csv_read((csv_source){buffer_text(&in->bytes), in->path}, &out->table, err);
}

static tune_status read_any(input *in, const result_source *source, result_file *out,
                            tune_error *err)
{
    TRY(check_encoding(in, err));
    if (!input_is_json(in))
        return source->trusts_last_line ? read_trusted_csv(in, out, err)
                                        : read_csv_file(in, &source->notes, &out->table, err);
    SCOPED(json_file)
    f = {.source = source,
         .reader = {.heading = json_object(),
                    .table = &out->table,
                    .ignores_device = source->ignores_device,
                    .ignores_size = source->ignores_size}};
    return read_json_file(&f, in, out, err);
}

tune_status result_file_read(const result_source *source, result_file *out, tune_error *err)
{
    *out = (result_file){.table.name = source->path};
    SCOPED(input) in = {0};
    TRY(input_open(source->path, &in, err));
    TRY(read_any(&in, source, out, err));
    for (int i = 0; i < result_table_width(&out->table); i++) {
        const result_column *column = result_table_column(&out->table, i);
        if (result_column_metric(column) && !text_starts_with(column->name, METRIC_HEADING))
            buffer_add_item(&out->objectives, column->name);
    }
    return buffer_status(&out->objectives, err);
}

void result_file_free(result_file *file)
{
    result_table_free(&file->table);
    buffer_free(&file->objectives);
    buffer_free(&file->cache_heading);
}

void result_file_note_objective(const result_file *file, const notifier *notes)
{
    const char *objective = buffer_item(&file->objectives, 0);
    if (objective && strcmp(objective, "time") != 0)
        notify_note(notes, "%.250s has the objective %.60s, but only its times are replayed",
                    file->table.name, objective);
}
