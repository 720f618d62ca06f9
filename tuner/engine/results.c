#include "engine/results.h"

#include "compile/log.h"
#include "model/format.h"

#include <string.h>

typedef struct {
    const layout *layout;
    verdict verdict;
    point wanted; /* or NO_POINT for the first */
    buffer *out;
    bool is_found;
} example_search;

static tune_status write_if_example(const stored_row *row, void *context, tune_error *err)
{
    example_search *s = context;
    if (s->is_found || row->result.verdict != s->verdict)
        return TUNE_OK;
    const point point = point_of_json(s->layout, row->config);
    if (point == NO_POINT || (s->wanted != NO_POINT && point != s->wanted))
        return TUNE_OK;
    s->is_found = true;
    buffer_add_text(s->out, s->wanted == NO_POINT ? "" : "the default, ");
    point_write(s->layout, point, s->out);
    buffer_add_text(s->out, ":");
    log_write_cause(row->result.message, s->out);
    return buffer_status(s->out, err);
}

/* Appends a configuration that has this verdict, the default if it can, and the cause. That comes
 * from the database, since an earlier run may have met the failure. */
static void write_example(const run_options *run, const size_report *r, verdict verdict,
                          buffer *out)
{
    const point usual = r->default_config.verdict == verdict ? r->default_config.point : NO_POINT;
    example_search s = {&spec_about(run->spec)->layout, verdict, usual, out, false};
    if (db_each_row(run->db, r->stored.id, ROWS_AS_STORED, write_if_example, &s, NULL) != TUNE_OK ||
        !s.is_found)
        buffer_add_text(out, "one that is not stored");
}

static void write_failure(const run_options *run, const size_report *r, bool with_examples,
                          buffer *out)
{
    buffer_printf(out, "size %s: ", problem_format(run, r).text);
    if (r->error) {
        buffer_add_text(out, r->error);
        return;
    }
    bool any_failed = false;
    for (int v = VERDICT_OK + 1; v < VERDICT_COUNT; v++)
        any_failed |= r->verdicts[v] > 0;
    buffer_add_text(out, r->winner.point != NO_POINT ? "nothing that --set asked for is correct: "
                         : any_failed                ? "no configuration is correct: "
                                                     : "the strategy tried nothing");
    write_failure_counts(r->verdicts, out);
    for (int v = VERDICT_OK + 1; with_examples && v < VERDICT_COUNT; v++)
        if (r->verdicts[v] > 0) {
            buffer_printf(out, "\n  %d %s, such as ", r->verdicts[v], verdict_names[v]);
            write_example(run, r, v, out);
        }
}

/* Where a size fails, its own message shows the compiler's error. */
static void warn_of_default(const run_summary *s, const run_results *results, const reporter *to)
{
    for (size_t i = 0; i < results->count; i++) {
        const size_report *r = &s->reports[i];
        if (results->items[i].status != TUNE_OK ||
            r->default_config.verdict != VERDICT_COMPILE_ERROR)
            continue;
        SCOPED(buffer) example = {0};
        write_example(s->options, r, VERDICT_COMPILE_ERROR, &example);
        reporter_tell(to, TUNE_MESSAGE_WARNING, "the compiler refused %s", buffer_text(&example));
        return;
    }
}

/* Writes may still be in L2 when a launch ends, and with a warm cache so is all the rest. */
static double most_bytes_a_second(const backend *b)
{
    return (b->cache == CACHE_COLD ? 1.5 : 8) * b->peaks.bytes;
}

static bool warn_if_past_peak(const backend *b, const size_report *r, const reporter *to)
{
    const double seconds = r->winner.time_us / 1e6;
    const bool too_many_flops = b->peaks.flops > 0 && r->stored.flops > b->peaks.flops * seconds;
    const bool too_many_bytes =
        b->peaks.bytes > 0 && r->stored.bytes > most_bytes_a_second(b) * seconds;
    if (r->winner.point == NO_POINT || !(too_many_flops || too_many_bytes))
        return false;
    reporter_tell(
        to, TUNE_MESSAGE_WARNING,
        "at %s the winner's %s is past the card's peak of %s: either it skips work that the check "
        "does not see, or the spec's `%s` is too large",
        size_format(&r->size).text,
        format_rate(too_many_flops ? r->stored.flops : 0, r->stored.bytes, r->winner.time_us).text,
        format_rate(too_many_flops ? b->peaks.flops : 0, b->peaks.bytes, 1e6).text,
        too_many_flops ? "flops" : "bytes");
    return true;
}

static void warn_of_speeds(const run_summary *s, const reporter *to)
{
    const size_report *r = s->reports;
    for (const backend *b = s->backend; b; b = b->next)
        for (size_t i = 0; i < s->count; i++)
            if (warn_if_past_peak(b, r++, to))
                return;
}

static tune_status status_of(const run_summary *s, const size_report *r, const reporter *to)
{
    /* The default or a stored winner may be correct where nothing that was asked for is. */
    const bool set_is_fruitless =
        s->is_narrowed && r->status == TUNE_OK && r->searched.point == NO_POINT;
    const tune_status status = set_is_fruitless ? TUNE_FAILED : r->status;
    /* A slice may have nothing correct, or nothing at all, and the whole job still go well. */
    if (s->options->slice.count < 2 || status != TUNE_FAILED || r->error)
        return status;
    reporter_tell(to, TUNE_MESSAGE_NOTE, "size %s: this slice has no correct configuration",
                  problem_format(s->options, r).text);
    return TUNE_OK;
}

static tune_status keep_text(run_results *results, const buffer *text, const char **out,
                             tune_error *err)
{
    *out = text->failed ? NULL : arena_text(&results->memory, buffer_text(text));
    return *out ? TUNE_OK : fail_no_memory(err);
}

static tune_status add_result(const run_summary *s, const reporter *to, run_results *results,
                              tune_error *err)
{
    const size_report *r = &s->reports[results->count];
    tune_result *out = &results->items[results->count++];
    *out = (tune_result){.size = r->size.extent,
                         .rank = r->size.rank,
                         .device = r->stored.device.name,
                         .status = status_of(s, r, to),
                         .settled = r->stored.settled,
                         .time_us = r->winner.time_us,
                         .default_us = r->default_config.time_us,
                         .baseline_us = r->stored.settled ? r->stored.baseline_us : 0,
                         .max_error = r->winner_is_checked ? r->winner_error : -1,
                         .tried = r->measured};
    if (r->winner.point == NO_POINT)
        return TUNE_OK;
    SCOPED(buffer) json = {0};
    point_write_json(&s->kernel->layout, r->winner.point, &json);
    return keep_text(results, &json, &out->config, err);
}

/* Tells of a failure, and keeps the first line of the first one. */
static void tell_error(const reporter *to, tune_status status, const char *text, tune_error *first)
{
    reporter_tell(to, TUNE_MESSAGE_ERROR, "%s", text);
    if (first->status == TUNE_OK)
        error_set(first, status, "%.*s", first_line(text), text);
}

/* A model that has lost its last card has left its sizes unfinished. */
static void tell_of_losses(const run_summary *s, const reporter *to, tune_error *first)
{
    const size_report *r = s->reports;
    for (const backend *b = s->backend; b; b = b->next) {
        bool unfinished = false;
        for (size_t i = 0; i < s->count; i++)
            unfinished |= r++->status == TUNE_INTERRUPTED;
        tune_error loss;
        error_set(&loss, b->loss.status, "no usable %s: %s",
                  s->backend->next ? b->device.name : "GPU", b->loss.message);
        if (loss.status != TUNE_OK && unfinished)
            tell_error(to, loss.status, loss.message, first);
    }
}

static void warn_of_skipped_sizes(const run_results *results, const reporter *to)
{
    size_t skipped = 0;
    for (size_t i = 0; i < results->count; i++)
        skipped += results->items[i].status == TUNE_NO_ANSWER;
    if (skipped)
        reporter_tell(to, TUNE_MESSAGE_WARNING,
                      "the --budget ran out before %zu of %zu sizes were reached; the same command "
                      "goes on with those",
                      skipped, results->count);
}

/* Only the first size without a winner gets examples, as the others mostly fail in the same way. */
static tune_status tell_of_failed_sizes(const run_summary *s, const reporter *to,
                                        run_results *results, tune_error *first, tune_error *err)
{
    bool has_examples = false;
    for (size_t i = 0; i < results->count; i++) {
        tune_result *result = &results->items[i];
        if (result->status == TUNE_OK || result->status == TUNE_INTERRUPTED ||
            result->status == TUNE_NO_ANSWER)
            continue;
        SCOPED(buffer) text = {0};
        write_failure(s->options, &s->reports[i], !has_examples, &text);
        has_examples |= !s->reports[i].error;
        TRY(keep_text(results, &text, &result->message, err));
        tell_error(to, result->status, result->message, first);
    }
    return TUNE_OK;
}

tune_status results_conclude(const run_summary *s, const reporter *to, run_results *out,
                             tune_error *err)
{
    const size_t count = s->count * (size_t)backend_count(s->backend);
    out->items = arena_array(&out->memory, count + 1, sizeof *out->items);
    if (!out->items)
        return fail_no_memory(err);
    if (!s->options->only_verifies)
        warn_of_speeds(s, to);
    while (out->count < count)
        TRY(add_result(s, to, out, err));
    warn_of_default(s, out, to);
    warn_of_skipped_sizes(out, to);
    tune_error first = {0};
    tell_of_losses(s, to, &first);
    TRY(tell_of_failed_sizes(s, to, out, &first, err));
    if (first.status != TUNE_OK)
        return fail(err, first.status, "%s", first.message);
    if (s->options->only_verifies && s->wrong_count + s->confined_count > 0)
        return fail(err, TUNE_FAILED, "a configuration of %s has failed its checks",
                    s->kernel->label);
    return TUNE_OK;
}

void results_free(run_results *results)
{
    arena_free(&results->memory);
}
