#include "cli/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static void (*volatile cancel_work)(void *work);
static void *volatile work_in_hand;

static void note_signal(int number)
{
    (void)number;
    if (cancel_work)
        cancel_work(work_in_hand);
}

tune_status interrupt_catch(void (*cancel)(void *work), void *work, tune_error *err)
{
    work_in_hand = work;
    cancel_work = cancel;
    const struct sigaction action = {.sa_handler = note_signal,
                                     .sa_flags = SA_RESETHAND | SA_RESTART};
    if (sigaction(SIGINT, &action, NULL) != 0 || sigaction(SIGTERM, &action, NULL) != 0)
        return fail(err, TUNE_SYSTEM, "cannot catch signals: %s", strerror(errno));
    return TUNE_OK;
}

void interrupt_forget(void)
{
    cancel_work = NULL;
}
