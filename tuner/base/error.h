/* error.h - a status for the caller and one message for the user. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "tune.h"

/* `err` may be NULL in all of these. The format's arguments may point into err->message. */
void error_set(tune_error *err, tune_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "context: " before the message that `err` holds. */
void error_prefix(tune_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fills `err` and yields `status`. It is a macro so that static analysis sees the value. */
#define fail(err, status, ...) (error_set((err), (status), __VA_ARGS__), (status))
#define fail_no_memory(err) fail((err), TUNE_NO_MEMORY, "out of memory")

/* Returns a failed call's status. Whatever the function holds at that point must be SCOPED. */
#define TRY(call)                                                                                  \
    for (tune_status tried_ = (call); tried_ != TUNE_OK;)                                          \
    return tried_

/* `SCOPED(buffer) text = {0};` calls buffer_free(&text) when the scope is left, even through TRY.
 * A Lua error would skip that call, so never use it in a function that can raise one. */
#define SCOPED(type) __attribute__((cleanup(type##_free))) type

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#endif
