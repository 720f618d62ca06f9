/* interrupt.h - Ctrl-C and SIGTERM as an error, so that work can be saved on the way out. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include "base/cancel.h"

/* A second signal of the same kind ends the process at once. */
tune_status interrupt_catch(tune_error *err);

/* Set once a signal has come. */
extern cancel_flag interrupted;

#endif
