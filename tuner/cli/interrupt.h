/* interrupt.h - Ctrl-C and SIGTERM as a request to stop, so that work is saved on the way out. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include "base/error.h"

/* A signal calls `cancel`, inside its handler, until interrupt_forget. A second signal of the same
 * kind ends the process at once. */
tune_status interrupt_catch(void (*cancel)(void *work), void *work, tune_error *err);
void interrupt_forget(void);

#endif
