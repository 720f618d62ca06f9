#include "engine/reporter.h"

#include "base/clock.h"
#include "lua/spec/spec_set.h"
#include "model/format.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

enum { REJECTIONS_TOLD_A_KIND = 3, TRIES_BEFORE_A_GUESS = 10 };
#define PROGRESS_EVERY_S 0.05

void reporter_tell(const reporter *r, tune_message_kind kind, const char *format, ...)
{
    if (!r->on_message)
        return;
    buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    const locale_t ours = uselocale(r->callers_locale);
    r->on_message(r->context, kind, text.failed ? "out of memory" : buffer_text(&text));
    uselocale(ours);
    buffer_free(&text);
}

problem_text problem_format(const run_options *run, const size_report *report)
{
    problem_text out;
    const bool names_model = run->backend->next != NULL;
    snprintf(out.text, sizeof out.text, "%s%s%s", size_format(&report->size).text,
             names_model ? " on " : "", names_model ? report->stored.device.name : "");
    return out;
}

static double seconds_left(const run_progress *now, double elapsed, double budget_s)
{
    if (now->is_covering)
        return now->cover_left_s;
    const bool can_tell = now->left != UINT64_MAX && now->done >= TRIES_BEFORE_A_GUESS;
    const double at_this_pace =
        can_tell ? elapsed * (double)now->left / (double)now->done : INFINITY;
    const double left =
        budget_s > 0 ? fmin(at_this_pace, fmax(0, budget_s - elapsed)) : at_this_pace;
    return isfinite(left) ? left : -1;
}

static void write_progress(const run_progress *now, const tune_progress *p, buffer *out)
{
    buffer_printf(out, "%llu done, %llu failed", (unsigned long long)now->done,
                  (unsigned long long)now->failed);
    if (now->leading_us > 0) {
        const figure rate = format_rate(now->leading_flops, now->leading_bytes, now->leading_us);
        buffer_printf(out, ", best %s at %s",
                      *rate.text ? rate.text : format_time(now->leading_us).text,
                      size_format(&now->leading_size).text);
    }
    if (now->is_covering)
        buffer_printf(out, ", covering the range for up to %s",
                      format_duration(ceil(now->cover_left_s)).text);
    else if (now->left == 0)
        buffer_add_text(out, p->sizes_done < p->size_count ? ", finals" : "");
    else if (p->seconds_left >= 0)
        buffer_printf(out, ", about %s left", format_duration(ceil(p->seconds_left)).text);
    if (p->size_count > 1)
        buffer_printf(out, ", %zu/%zu sizes", p->sizes_done, p->size_count);
}

static void on_progress(void *context, const run_progress *now)
{
    reporter *r = context;
    const double time = clock_now(), elapsed = time - r->start;
    if (!r->on_progress || (!now->is_last && time - r->last_progress < PROGRESS_EVERY_S))
        return;
    r->last_progress = time;
    tune_progress p = {.tried = now->done,
                       .failed = now->failed,
                       .sizes_done = now->sizes_done,
                       .size_count = r->run->size_count * (size_t)backend_count(r->run->backend),
                       .seconds = elapsed,
                       .seconds_left =
                           now->is_last ? 0 : seconds_left(now, elapsed, r->run->budget_s)};
    buffer text = {0};
    write_progress(now, &p, &text);
    p.text = buffer_text(&text);
    const locale_t ours = uselocale(r->callers_locale);
    r->on_progress(r->context, &p);
    uselocale(ours);
    buffer_free(&text);
}

/* Verifying tells of every wrong configuration, and not only of the first few. */
static void on_failure(void *context, const size_report *report, point point, const outcome *result)
{
    reporter *r = context;
    const bool is_finding =
        r->run->only_verifies && spec_searches(r->run->spec, point) &&
        (verdict_is_fault(result->verdict) || result->verdict == VERDICT_TIMEOUT ||
         result->verdict == VERDICT_COMPILE_ERROR);
    r->wrong_count += is_finding;
    const int told = is_finding ? 0 : r->rejections_told[result->verdict]++;
    const char *kind = verdict_names[result->verdict];
    if (told == REJECTIONS_TOLD_A_KIND)
        reporter_tell(r, TUNE_MESSAGE_REJECTED, "%s: more follow%s", kind,
                      r->run->only_verifies ? "" : "; `tune show` has them");
    if (told >= REJECTIONS_TOLD_A_KIND)
        return;
    buffer config = {0};
    point_write(&spec_about(r->run->spec)->layout, point, &config);
    reporter_tell(r, TUNE_MESSAGE_REJECTED, "%s: %s at %s: %.*s", kind, buffer_text(&config),
                  problem_format(r->run, report).text, first_line(result->message),
                  result->message);
    buffer_free(&config);
}

static void on_size_ended(void *context, const size_report *report)
{
    const reporter *r = context;
    if (report->status == TUNE_OK && report->measured > 0 && !r->run->only_verifies)
        reporter_tell(r, TUNE_MESSAGE_SIZE_DONE, "%s is done: %s, after %d configuration%s",
                      problem_format(r->run, report).text, format_time(report->winner.time_us).text,
                      report->measured, report->measured == 1 ? "" : "s");
}

static void write_domain_advice(const spec_info *kernel, const size_domain *domain, buffer *out)
{
    if (size_equal(&domain->least, &domain->most)) {
        buffer_add_text(out,
                        "It is served at no other size. Mend it, or add a constraint that says "
                        "where it is right.");
        return;
    }
    buffer_add_text(out, "It is served only where ");
    domain_write(domain, kernel->dimensions, out);
    buffer_add_text(out, ". Mend it, or make that a constraint on it.");
}

static void on_confined(void *context, const size_report *report, const confinement *found)
{
    reporter *r = context;
    const spec_info *kernel = spec_about(r->run->spec);
    const outcome *failure = found->failure;
    r->confined_count += failure->verdict != VERDICT_OVER_LIMIT;
    buffer config = {0}, advice = {0};
    point_write(&kernel->layout, found->point, &config);
    write_domain_advice(kernel, &found->domain, &advice);
    reporter_tell(r, TUNE_MESSAGE_WARNING, "%s is right at %s, but at %s has %s: %.*s\n  %s",
                  buffer_text(&config), problem_format(r->run, report).text,
                  size_format(&found->failed_size).text, verdict_names[failure->verdict],
                  MIN(first_line(failure->message), outcome_finding_length(failure)),
                  failure->message, buffer_text(&advice));
    buffer_free(&config);
    buffer_free(&advice);
}

static void on_notice(void *context, notice_kind kind, const char *text)
{
    reporter_tell(context, kind == NOTICE_NOTE ? TUNE_MESSAGE_NOTE : TUNE_MESSAGE_WARNING, "%s",
                  text);
}

void reporter_attach(reporter *r, run_options *run)
{
    r->run = run;
    run->observer = (run_observer){on_progress, on_failure, on_size_ended, on_confined, r};
    run->notices = (notifier){on_notice, r};
}
