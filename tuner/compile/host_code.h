/* host_code.h - finding what NVRTC cannot compile and no kernel needs.
 * Two things are left out: functions that no device code reaches by name, and unannotated
 * declarations in which the compiler found an error. Device code is never left out. */
#ifndef COMPILE_HOST_CODE_H
#define COMPILE_HOST_CODE_H

#include "cxx/outline.h"

typedef struct host_code host_code;

/* Borrows `o`, the outline of `u`. The caller ends *out with host_code_destroy, even on failure. */
tune_status host_code_create(const unit *u, const outline *o, host_code **out, tune_error *err);
void host_code_destroy(host_code *h); /* accepts NULL */

/* Leaves out what the log of a failed compile calls for, and says whether that is anything new. */
bool host_code_learn(host_code *h, const char *log);

/* Whether the token lies in something that is left out. `h` may be NULL. */
bool host_code_covers(const host_code *h, const token *t);

/* The error to show for the log of the last compile. If that only misses a name which was left out
 * for an earlier error, it is the earlier one. Valid until `h` is next used. */
const char *host_code_cause(const host_code *h, const char *log);

/* Whether the first error of the log lies in a declaration that may be host code. */
bool host_code_suspected(const host_code *h, const char *log);

#endif
