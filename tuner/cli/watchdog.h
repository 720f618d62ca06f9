/* watchdog.h - ends the program when a script is out of time inside a call that never returns.
 * It installs a signal handler and calls _exit, so the libraries cannot use it. */
#ifndef CLI_WATCHDOG_H
#define CLI_WATCHDOG_H

#include "base/error.h"

/* For a process that runs all its scripts on one thread. */
tune_status watchdog_start(tune_error *err);

#endif
