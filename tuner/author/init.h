/* init.h - a first spec for a kernel, guessed from its source. */
#ifndef AUTHOR_INIT_H
#define AUTHOR_INIT_H

#include "base/buffer.h"

/* What begins each comment on something that the user has to confirm. */
#define INIT_DOUBT "-- CONFIRM: "

typedef struct {
    const char *text;   /* the file, and then the headers that it includes */
    const char *path;   /* as the spec is to name it */
    const char *kernel; /* NULL for the first */
} init_request;

/* Appends the spec, and the names of the file's kernels (items) with the chosen one first. */
tune_status init_guess(const init_request *request, buffer *spec, buffer *kernels, tune_error *err);

#endif
