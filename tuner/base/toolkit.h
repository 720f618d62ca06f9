/* toolkit.h - finding the CUDA toolkit's libraries at run time. A binary may have been copied
 * from the machine that built it, and most commands need no toolkit at all. */
#ifndef BASE_TOOLKIT_H
#define BASE_TOOLKIT_H

#include "base/buffer.h"

#include <stddef.h>

typedef struct {
    const char *name;
    size_t offset; /* of its function pointer in the caller's struct */
} toolkit_symbol;

/* The major version of lib`name` to load: the build's own, except in the Python wheel. */
int toolkit_major(const char *name);

/* Loads lib`name`.so.`major` and fills `table` with its symbols; TUNE_NOT_FOUND if it is nowhere.
 * The library stays loaded for the life of the process. */
tune_status toolkit_load(const char *name, int major, const toolkit_symbol *symbols, size_t count,
                         void *table, tune_error *err);

/* Fills `table` from a library that is open already. `name` is for messages. */
tune_status toolkit_bind(void *library, const char *name, const toolkit_symbol *symbols,
                         size_t count, void *table, tune_error *err);

/* These find what belongs to the NVRTC of version `major` whose file is `nvrtc`, and fill an empty
 * buffer. The include folders come one a line, and there may be none. */
tune_status toolkit_find_headers(const char *nvrtc, int major, buffer *folders, tune_error *err);
tune_status toolkit_find_archive(const char *nvrtc, int major, const char *file, buffer *path,
                                 tune_error *err);

/* Sets `path` to that of the toolkit's program `name`; TUNE_NOT_FOUND if it is not installed. */
tune_status toolkit_find_program(const char *name, buffer *path, tune_error *err);

#endif
