/* cancel.h - asking long work to stop, from another thread or from a signal handler. */
#ifndef BASE_CANCEL_H
#define BASE_CANCEL_H

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_bool cancel_flag;

/* TUNE_INTERRUPTED once the flag is set. A NULL flag never is. */
static inline tune_status cancel_check(const cancel_flag *flag, tune_error *err)
{
    return flag && *flag ? fail(err, TUNE_INTERRUPTED, "interrupted") : TUNE_OK;
}

#endif
