/* rewrite.h - one of the user's files as NVRTC is to see it. Every line keeps its number.
 * Host code is left out, the unit's macros override the file's own values of those names, and
 * library headers are reached through wrappers that hide the macros from them. */
#ifndef COMPILE_REWRITE_H
#define COMPILE_REWRITE_H

#include "compile/host_code.h"

/* The wrapper of the library header <name> is called this, followed by that name. */
#define WRAPPER_PREFIX "tune_wrapped/"

typedef struct {
    const scan *scan;
    const host_code *host; /* NULL leaves nothing out */
    const char *toolkit;   /* the toolkit's include folders, one a line */
    buffer *wrapped;       /* items: gains the name of each library header, once */
    buffer *warnings;      /* gains lines */
} rewrite_job;

void rewrite_file(const rewrite_job *r, size_t file, buffer *out);

#endif
