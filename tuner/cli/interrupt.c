#include "cli/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

cancel_flag interrupted;

static void note_signal(int number)
{
    (void)number;
    interrupted = true;
}

tune_status interrupt_catch(tune_error *err)
{
    const struct sigaction action = {.sa_handler = note_signal,
                                     .sa_flags = SA_RESETHAND | SA_RESTART};
    if (sigaction(SIGINT, &action, NULL) != 0 || sigaction(SIGTERM, &action, NULL) != 0)
        return fail(err, TUNE_SYSTEM, "cannot catch signals: %s", strerror(errno));
    return TUNE_OK;
}
