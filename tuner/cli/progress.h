/* progress.h - a run's progress and messages on stderr: one line that is redrawn on a terminal, or
 * plain lines in a log. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "base/buffer.h"
#include "tune_engine.h"

typedef struct {
    bool on_terminal, line_is_drawn;
    double seconds, last_shown; /* since the search began */
    buffer errors;              /* held back until the end */
} progress;

/* Sets the callbacks of `options`, which borrow `p`. */
void progress_start(progress *p, tune_run_options *options);

/* Prints the summary on stdout, and then the errors, so that they are the last thing on screen. */
void progress_end(progress *p, const char *summary);

#endif
