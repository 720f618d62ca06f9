#include "cli/progress.h"

#include "model/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define REDRAW_EVERY_S 0.1
#define LOG_EVERY_S 5.0

static void clear_line(progress *p)
{
    if (p->line_is_drawn)
        fputs("\r\033[K", stderr);
    p->line_is_drawn = false;
}

static int terminal_width(void)
{
    struct winsize window;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
}

static void on_progress(void *context, const tune_progress *now)
{
    progress *p = context;
    p->seconds = now->seconds;
    if (now->seconds - p->last_shown < (p->on_terminal ? REDRAW_EVERY_S : LOG_EVERY_S))
        return;
    p->last_shown = now->seconds;
    if (p->on_terminal)
        fprintf(stderr, "\r%.*s\033[K", terminal_width() - 1, now->text);
    else
        fprintf(stderr, "%s: %s\n", format_duration(now->seconds).text, now->text);
    p->line_is_drawn = p->on_terminal;
}

static void on_message(void *context, tune_message_kind kind, const char *text)
{
    progress *p = context;
    if (kind == TUNE_MESSAGE_ERROR) {
        buffer_printf(&p->errors, "tune: %s\n", text);
    } else if (kind != TUNE_MESSAGE_SIZE_DONE) {
        clear_line(p);
        const char *prefix = kind == TUNE_MESSAGE_NOTE      ? "note: "
                             : kind == TUNE_MESSAGE_WARNING ? "warning: "
                                                            : "";
        fprintf(stderr, "%s%s\n", prefix, text);
    } else if (!p->on_terminal) {
        fprintf(stderr, "%s: %s\n", format_duration(p->seconds).text, text);
    }
}

void progress_start(progress *p, tune_run_options *options)
{
    const char *terminal = getenv("TERM");
    *p = (progress){.on_terminal =
                        isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0)};
    options->on_progress = on_progress;
    options->on_message = on_message;
    options->context = p;
}

void progress_end(progress *p, const char *summary)
{
    clear_line(p);
    fputs(summary, stdout);
    fflush(stdout); /* main checks for errors */
    fputs(p->errors.failed ? "tune: out of memory\n" : buffer_text(&p->errors), stderr);
    buffer_free(&p->errors);
}
