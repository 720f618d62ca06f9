/* progress.h - a run's news on stderr: one line that is redrawn on a terminal, plain lines in a
 * log. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "base/map.h"
#include "engine/run.h"

typedef struct {
    const run_options *run;
    const layout *layout;
    size_t size_count; /* once for each model */
    bool names_models;
    double budget_s;
    bool on_terminal, line_is_drawn;
    double start, last_shown;
    int failures_told[VERDICT_COUNT];
    int fault_count, confined_count; /* where the run only verifies: of what it was asked about */
} progress;

/* The observer borrows `p`, until progress_end. */
run_observer progress_start(progress *p, const run_options *run);
void progress_end(progress *p);

/* "1024", or "1024 on NVIDIA H200" */
typedef struct {
    char text[sizeof(size_text) + sizeof(device)];
} problem_text;
problem_text problem_format(const size_report *report, bool with_model);

/* For a notifier. */
void progress_tell(void *context, notice_kind kind, const char *text);

#endif
