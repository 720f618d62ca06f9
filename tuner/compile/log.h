/* log.h - reading what NVRTC and ptxas print. */
#ifndef COMPILE_LOG_H
#define COMPILE_LOG_H

#include "base/buffer.h"
#include "model/outcome.h"

/* The file name under which NVRTC sees a unit's macros. */
#define MACROS_FILE "tunables"

/* What `ptxas -v` reports for the kernel with this lowered name; all 0 if it does not. */
resources log_resources(const char *log, const char *name);

/* Updates `needs` with what nvJitLink's -verbose reports for that kernel, if it does. */
void log_linked_resources(const char *log, const char *name, resources *needs);

/* The lines that report errors, in turn; NULL after the last. */
const char *log_first_error(const char *log);
const char *log_next_error(const char *error);

/* Finds any of `phrases` (separated by |) in this line. NULL if absent, or in quoted source. */
const char *log_line_says(const char *line, const char *phrases);

/* Whether the log tells of a fault of the machine, such as a full disk or a lack of memory. */
bool log_blames_machine(const char *log);

/* The verdict for a failed compile. Appends the log from its first error on to `reason`,
 * with `advice`, which may be empty, at the end of the first line. */
verdict log_failure(const char *log, const char *advice, buffer *reason);

/* Appends a failure's message, each line indented and after a newline. Of a compiler's log, that is
 * the first error with its source. */
void log_write_cause(const char *message, buffer *out);

#endif
