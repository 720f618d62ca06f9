/* host_code.h - finding what NVRTC cannot compile and no kernel needs.
 * Two things are left out: functions that no device code reaches by name, and unannotated
 * declarations in which the compiler found an error. Device code is never left out. */
#ifndef COMPILE_HOST_CODE_H
#define COMPILE_HOST_CODE_H

#include "cxx/scan.h"

typedef struct host_code host_code;

/* Borrows `s`. The caller ends *out with host_code_destroy, even on failure. */
tune_status host_code_create(const unit *u, const scan *s, host_code **out, tune_error *err);
void host_code_destroy(host_code *h); /* accepts NULL */

/* Takes the names in `items` as reached by device code. */
tune_status host_code_keep(host_code *h, const buffer *items, tune_error *err);

/* Leaves out the functions that no device code reaches, and says whether there were more. */
bool host_code_leave_unreached(host_code *h);

/* Takes in the log of a failed compile, and says whether more is left out for it. */
bool host_code_learn(host_code *h, const char *log);

/* Whether the token lies in something that is left out. `h` may be NULL. */
bool host_code_covers(const host_code *h, size_t file, const token *t);

/* What to show for the log of the last compile. Where that only misses a declaration that was
 * left out for an error, it is that error. Valid until `h` is next used. */
const char *host_code_cause(const host_code *h, const char *log);

/* Whether the first error of the log lies in a user's file and yet outside any device function. */
bool host_code_suspected(const host_code *h, const char *log);

#endif
