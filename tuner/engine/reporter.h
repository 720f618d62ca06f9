/* reporter.h - puts what happens in a run into words, and passes them to the caller's callbacks. */
#ifndef ENGINE_REPORTER_H
#define ENGINE_REPORTER_H

#include "engine/run.h"
#include "tune_engine.h"

#include <locale.h>

typedef struct {
    void (*on_progress)(void *context, const tune_progress *progress); /* either may be NULL */
    void (*on_message)(void *context, tune_message_kind kind, const char *text);
    void *context;
    locale_t callers_locale; /* which the callbacks run in */
    const run_options *run;
    double start, last_progress; /* by clock_now */
    int rejections_told[VERDICT_COUNT];
    /* What makes verifying fail: configurations that are wrong at a size that was asked for, and
     * those that are wrong at another. */
    int wrong_count, confined_count;
} reporter;

/* Makes the run's observer and notices lead to `r`. Each borrows the other. */
void reporter_attach(reporter *r, run_options *run);

void reporter_tell(const reporter *r, tune_message_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* "1024", or "1024 on NVIDIA H200" where the run has several models of GPU. */
typedef struct {
    char text[sizeof(size_text) + sizeof(device)];
} problem_text;
problem_text problem_format(const run_options *run, const size_report *report);

#endif
