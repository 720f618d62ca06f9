#include "cli/watchdog.h"

#include "lua/sandbox/sandbox.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { TICK_US = 100000, EXIT_BAD_INPUT = 2 };

static sandbox_frame *volatile innermost;

static void write_stderr(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        _exit(EXIT_BAD_INPUT);
}

static void on_tick(int signal)
{
    (void)signal;
    const char *script = sandbox_nudge(innermost);
    if (!script)
        return;
    write_stderr("tune: ");
    write_stderr(script);
    write_stderr(": the script is out of time, inside a call that does not return\n");
    _exit(EXIT_BAD_INPUT);
}

tune_status watchdog_start(tune_error *err)
{
    /* This timer runs only while the process computes, so it does not cut waits short. */
    const struct itimerval ticks = {{0, TICK_US}, {0, TICK_US}};
    const struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_RESTART};
    if (sigaction(SIGVTALRM, &action, NULL) != 0 || setitimer(ITIMER_VIRTUAL, &ticks, NULL) != 0)
        return fail(err, TUNE_SYSTEM, "cannot start a timer: %s", strerror(errno));
    sandbox_keep_frames(&innermost);
    return TUNE_OK;
}
