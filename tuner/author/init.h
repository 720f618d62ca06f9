/* init.h - a first spec for a kernel, guessed from its source or drafted from a T1 file. */
#ifndef AUTHOR_INIT_H
#define AUTHOR_INIT_H

#include "base/bundle.h"
#include "model/unit.h"

typedef struct {
    const char *source; /* the path of a .cu file, or of a T1 file */
    const char *output; /* where the spec is going to lie; NULL for beside the source */
    const char *kernel; /* NULL for the first, or the one that a T1 file names */
} init_options;

typedef struct {
    buffer path, text;            /* of the spec */
    buffer kernel, other_kernels; /* the name of the chosen one, and items for the rest */
} init_result;

/* Reads the source and its headers, and writes no file. The caller ends *out with
 * init_result_free, even on failure. */
tune_status init_spec(const init_options *o, init_result *out, tune_error *err);
void init_result_free(init_result *result);

/* Appends to all of the result but its path. The spec names the source as `source_path`. */
tune_status init_guess(const sources *files, const char *source_path, const char *kernel,
                       init_result *out, tune_error *err);

/* Likewise for a T1 file, which is the script of `files`. `folder` leads from the spec to that
 * file's folder, as "" or "../src/" do. `err` may not be NULL. */
tune_status init_from_t1(bundle *files, const char *folder, const char *kernel, init_result *out,
                         tune_error *err);

#endif
