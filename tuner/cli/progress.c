#include "cli/progress.h"

#include "base/clock.h"
#include "base/hash.h"
#include "cli/commands.h"
#include "lua/spec/spec_set.h"
#include "model/format.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum { FAILURES_TOLD_A_KIND = 3 };
#define REDRAW_EVERY_S 0.1
#define LOG_EVERY_S 5.0

problem_text problem_format(const size_report *report, bool with_model)
{
    problem_text out;
    snprintf(out.text, sizeof out.text, "%s%s%s", size_format(&report->size).text,
             with_model ? " on " : "", with_model ? report->stored.device.name : "");
    return out;
}

static void clear_line(progress *p)
{
    if (p->line_is_drawn)
        fputs("\r\033[K", stderr);
    p->line_is_drawn = false;
}

static double seconds_left(const progress *p, const run_progress *now, double elapsed)
{
    const bool can_tell = now->left != UINT64_MAX && now->done >= 10;
    const double at_this_pace =
        can_tell ? elapsed * (double)now->left / (double)now->done : INFINITY;
    return p->budget_s > 0 ? fmin(at_this_pace, fmax(0, p->budget_s - elapsed)) : at_this_pace;
}

static void write_status(const progress *p, const run_progress *now, double elapsed, buffer *out)
{
    buffer_printf(out, "%llu done, %llu failed", (unsigned long long)now->done,
                  (unsigned long long)now->failed);
    if (now->leading_us > 0) {
        const figure rate = format_rate(now->leading_flops, now->leading_bytes, now->leading_us);
        buffer_printf(out, ", best %s at %s",
                      *rate.text ? rate.text : format_time(now->leading_us).text,
                      size_format(&now->leading_size).text);
    }
    const double left = seconds_left(p, now, elapsed);
    if (now->left == 0)
        buffer_add_text(out, ", finals");
    else if (isfinite(left))
        buffer_printf(out, ", about %s left", format_duration(ceil(left)).text);
    if (p->size_count > 1)
        buffer_printf(out, ", %zu/%zu sizes", now->sizes_done, p->size_count);
}

static int terminal_width(void)
{
    struct winsize window;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
}

static void on_progress(void *context, const run_progress *now)
{
    progress *p = context;
    const double time = clock_now();
    if (time - p->last_shown < (p->on_terminal ? REDRAW_EVERY_S : LOG_EVERY_S))
        return;
    p->last_shown = time;
    buffer line = {0};
    write_status(p, now, time - p->start, &line);
    if (p->on_terminal)
        fprintf(stderr, "\r%.*s\033[K", terminal_width() - 1, buffer_text(&line));
    else
        fprintf(stderr, "%s: %s\n", format_duration(time - p->start).text, buffer_text(&line));
    p->line_is_drawn = p->on_terminal;
    buffer_free(&line);
}

static void on_failure(void *context, const size_report *report, point point, const outcome *result)
{
    progress *p = context;
    const bool is_finding =
        p->run->only_verifies && spec_searches(p->run->spec, point) &&
        (verdict_is_fault(result->verdict) || result->verdict == VERDICT_TIMEOUT ||
         result->verdict == VERDICT_COMPILE_ERROR);
    p->fault_count += is_finding;
    const int told = is_finding ? 0 : p->failures_told[result->verdict]++;
    if (told > FAILURES_TOLD_A_KIND)
        return;
    clear_line(p);
    const char *kind = verdict_names[result->verdict];
    buffer config = {0};
    point_write(p->layout, point, &config);
    if (told == FAILURES_TOLD_A_KIND)
        fprintf(stderr, "%s: more follow%s\n", kind,
                p->run->only_verifies ? "" : "; `tune show` has them");
    else
        fprintf(stderr, "%s: %s at %s: %.*s\n", kind, buffer_text(&config),
                problem_format(report, p->names_models).text, first_line(result->message),
                result->message);
    buffer_free(&config);
}

static void on_size_ended(void *context, const size_report *report)
{
    const progress *p = context;
    if (!p->on_terminal && report->status == TUNE_OK && report->measured > 0 &&
        !p->run->only_verifies)
        fprintf(stderr, "%s: %s is done: %s, after %d configuration%s\n",
                format_duration(clock_now() - p->start).text,
                problem_format(report, p->names_models).text,
                format_time(report->winner.time_us).text, report->measured,
                report->measured == 1 ? "" : "s");
}

static void on_confined(void *context, const size_report *report, const confinement *found)
{
    progress *p = context;
    const outcome *failure = found->failure;
    p->confined_count += failure->verdict != VERDICT_OVER_LIMIT;
    buffer config = {0}, rule = {0};
    point_write(p->layout, found->point, &config);
    domain_write(&found->domain, spec_about(p->run->spec)->dimensions, &rule);
    clear_line(p);
    fprintf(stderr, "warning: %s is right at %s, but at %s has %s: %.*s\n", buffer_text(&config),
            problem_format(report, p->names_models).text, size_format(&found->failed_size).text,
            verdict_names[failure->verdict],
            MIN(first_line(failure->message), outcome_finding_length(failure)), failure->message);
    if (size_equal(&found->domain.least, &found->domain.most))
        fputs("  It is served at no other size. Mend it, or add a constraint that says where it is "
              "right.\n",
              stderr);
    else
        fprintf(stderr, "  It is served only where %s. Mend it, or make that a constraint on it.\n",
                buffer_text(&rule));
    buffer_free(&config);
    buffer_free(&rule);
}

void progress_tell(void *context, notice_kind kind, const char *text)
{
    clear_line(context);
    to_stderr.tell(NULL, kind, text);
}

void progress_end(progress *p)
{
    clear_line(p);
}

run_observer progress_start(progress *p, const run_options *run)
{
    const char *terminal = getenv("TERM");
    *p = (progress){.run = run,
                    .layout = &spec_about(run->spec)->layout,
                    .size_count = run->size_count * (size_t)backend_count(run->backend),
                    .names_models = run->backend->next != NULL,
                    .budget_s = run->budget_s,
                    .on_terminal =
                        isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0)};
    p->start = p->last_shown = clock_now();
    return (run_observer){on_progress, on_failure, on_size_ended, on_confined, p};
}
