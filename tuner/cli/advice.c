#include "cli/advice.h"

#include "base/builtin.h"
#include "base/hash.h"
#include "compile/log.h"
#include "lua/spec/spec_advice.h"
#include "model/format.h"

#include <string.h>

/* Writes may still be in L2 when a launch ends, and with a warm cache so is all the rest. */
static double most_bytes_a_second(const backend *backend)
{
    return (backend->cache == CACHE_COLD ? 1.5 : 8) * backend->peaks.bytes;
}

static bool warn_of_speed(const backend *backend, const size_report *r)
{
    const double seconds = r->winner.time_us / 1e6;
    const bool too_many_flops =
        backend->peaks.flops > 0 && r->stored.flops > backend->peaks.flops * seconds;
    const bool too_many_bytes =
        backend->peaks.bytes > 0 && r->stored.bytes > most_bytes_a_second(backend) * seconds;
    if (r->winner.point == NO_POINT || !(too_many_flops || too_many_bytes))
        return false;
    fprintf(
        stderr,
        "warning: at %s the winner's %s is past the card's peak of %s: either it skips work "
        "that the check does not see, or the spec's `%s` is too large\n",
        size_format(&r->size).text,
        format_rate(too_many_flops ? r->stored.flops : 0, r->stored.bytes, r->winner.time_us).text,
        format_rate(too_many_flops ? backend->peaks.flops : 0, backend->peaks.bytes, 1e6).text,
        too_many_flops ? "flops" : "bytes");
    return true;
}

void advise_on_speeds(const backend *first, const size_report *reports, size_t count)
{
    for (const backend *backend = first; backend; backend = backend->next)
        for (size_t i = 0; i < count; i++)
            if (warn_of_speed(backend, reports++))
                return;
}

typedef struct {
    const run_options *run;
    const size_report *report;
    verdict verdict;
    point wanted; /* or NO_POINT for the first */
    bool told;
} inquiry;

static tune_status tell_of_row(const stored_row *row, void *context, tune_error *err)
{
    inquiry *q = context;
    if (q->told || row->result.verdict != q->verdict)
        return TUNE_OK;
    const layout *layout = &spec_about(q->run->spec)->layout;
    const point point = point_of_json(layout, row->config);
    if (point == NO_POINT || (q->wanted != NO_POINT && point != q->wanted))
        return TUNE_OK;
    buffer config = {0};
    point_write(layout, point, &config);
    buffer_add_text(&config, ":");
    log_write_cause(row->result.message, &config);
    fprintf(stderr, "%s%s\n", q->wanted == NO_POINT ? "" : "the default, ", buffer_text(&config));
    q->told = true;
    const tune_status status = buffer_status(&config, err);
    buffer_free(&config);
    return status;
}

/* The database has the messages, whether this run or an earlier one met the failure. */
static void finish_with_case(const run_options *run, const size_report *report, verdict verdict)
{
    const standing *usual = &report->default_config;
    inquiry q = {run, report, verdict, usual->verdict == verdict ? usual->point : NO_POINT, false};
    db_each_row(run->db, report->stored.id, ROWS_AS_STORED, tell_of_row, &q, NULL);
    if (!q.told)
        fputs("one that is not stored\n", stderr);
}

void explain_failures(const run_options *run, const size_report *report)
{
    for (int v = VERDICT_OK + 1; v < VERDICT_COUNT; v++) {
        if (report->verdicts[v] == 0)
            continue;
        fprintf(stderr, "  %d %s, such as ", report->verdicts[v], verdict_names[v]);
        finish_with_case(run, report, v);
    }
}

void explain_default(const run_options *run, const size_report *report)
{
    fputs("warning: the compiler refused ", stderr);
    finish_with_case(run, report, VERDICT_COMPILE_ERROR);
}
