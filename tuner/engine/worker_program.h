/* worker_program.h - finding the `tune` binary for a library's workers. Messages between the two
 * are plain structs, so it must have been built from the same sources. */
#ifndef ENGINE_WORKER_PROGRAM_H
#define ENGINE_WORKER_PROGRAM_H

#include "base/buffer.h"

/* Fills an empty `path` with that of `wanted`, or if that is NULL of the first binary that suits.
 */
tune_status worker_program_find(const char *wanted, buffer *path, tune_error *err);

#endif
