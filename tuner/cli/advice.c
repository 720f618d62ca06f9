#include "cli/advice.h"

#include "base/builtin.h"
#include "base/hash.h"
#include "compile/log.h"
#include "lua/spec/spec_advice.h"
#include "model/format.h"

#include <string.h>

enum { MOST_WARNINGS = 20, MOST_LINES_OF_A_CAUSE = 12 };

/* A spec that fails at this size is left for the run to report. */
static const char *constraint_against_default(spec *s, const device *device, const size *size)
{
    config c;
    bool found = false;
    const char *place = NULL;
    if (spec_default(s, (setting){size, device, NULL}, &c, &found, NULL) == TUNE_OK && found)
        spec_broken_constraint(s, (setting){size, device, &c}, &place, NULL);
    return place;
}

static void note_broken_default(spec *s, const device *device, const size *sizes, size_t count)
{
    const char *first_place = NULL;
    size_t first = 0, others = 0;
    for (size_t i = 0; i < count; i++) {
        const char *place = constraint_against_default(s, device, &sizes[i]);
        others += place && first_place;
        if (place && !first_place) {
            first_place = place;
            first = i;
        }
    }
    if (!first_place)
        return;
    fprintf(stderr, "note: the default breaks the constraint at %s at size %s", first_place,
            size_format(&sizes[first]).text);
    if (others)
        fprintf(stderr, ", and one at %zu more size%s", others, others == 1 ? "" : "s");
    fputs(", so it is left out there\n", stderr);
}

static void warn_of_name(const spec *s)
{
    const char *name = spec_about(s)->name, *built_in = builtin_spec(name);
    if (built_in && strcmp(built_in, bundle_at(spec_files(s), 0).text) != 0)
        fprintf(stderr,
                "warning: a built-in kernel is named %s too, and tuning either makes the other's "
                "results stale: give the spec another name\n",
                name);
}

static tune_status warn_of_args(spec *s, setting at, tune_error *err)
{
    buffer lines = {0};
    map told = {0};
    const tune_status status = spec_unsuited_args(s, at, &lines, err);
    warn_once(&told, buffer_text(&lines));
    map_free(&told);
    buffer_free(&lines);
    return status;
}

tune_status advise_on_spec(spec *s, const device *device, const size *sizes, size_t count,
                           tune_error *err)
{
    if (count == 0)
        return TUNE_OK;
    warn_of_name(s);
    if (!spec_about(s)->has_output)
        fputs("note: no argument has the role out or inout, so there is no output to check\n",
              stderr);
    TRY(warn_of_args(s, (setting){sizes, device, NULL}, err));
    buffer warnings = {0};
    const tune_status status =
        spec_unused_tunables(s, (setting){sizes, device, NULL}, &warnings, err);
    FOR_EACH_ITEM (warning, &warnings)
        fprintf(stderr, "warning: %s\n", warning);
    buffer_free(&warnings);
    note_broken_default(s, device, sizes, count);
    return status;
}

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

static const char *next_line(const char *text)
{
    const char *end = strchrnul(text, '\n');
    return end + (*end == '\n');
}

void warn_once(map *told, const char *lines)
{
    for (; *lines && told->count < MOST_WARNINGS; lines = next_line(lines)) {
        const uint64_t key = hash_bytes(0, lines, (size_t)first_line(lines));
        if (!map_find(told, key, NULL) && map_put(told, key, 0, NULL) == TUNE_OK)
            fprintf(stderr, "warning: %.*s\n", first_line(lines), lines);
    }
}

void print_cause(FILE *to, const char *message)
{
    const char *second_error = log_next_error(message);
    for (int line = 0; line < MOST_LINES_OF_A_CAUSE && first_line(message) > 0 &&
                       (!second_error || message < second_error);
         line++, message = next_line(message))
        fprintf(to, "    %.*s\n", first_line(message), message);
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
    fprintf(stderr, "%s%s:\n", q->wanted == NO_POINT ? "" : "the default, ", buffer_text(&config));
    print_cause(stderr, row->result.message);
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
