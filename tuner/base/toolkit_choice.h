/* toolkit_choice.h - which CUDA the Python wheel uses. Unlike other builds it has no toolkit of its
 * own, and takes either major version, from NVIDIA's wheels or from an installed toolkit. */
#ifndef BASE_TOOLKIT_CHOICE_H
#define BASE_TOOLKIT_CHOICE_H

#include "base/buffer.h"

#include <limits.h>

enum { OLDEST_CUDA = 12, NEWEST_CUDA = 13 };

typedef struct {
    int major;
    buffer roots; /* folders that hold lib/ or include/: an installed toolkit's one, or wheels' */
} toolkit;

void toolkit_free(toolkit *t);

/* The newest major version whose code the driver can load. Without a driver, NEWEST_CUDA. */
int toolkit_newest_usable(void);

/* The best toolkit that has lib`name`, among those of version `major`, or with 0 among all usable
 * ones. A complete one comes first, then wheels before an installed one, then the newer version.
 * If there is none, it has no roots and its version is 0. The caller frees it. */
toolkit toolkit_choose(const char *name, int major);

/* Sets `path` to that of `file` in one of the toolkit's folders of libraries or headers. */
bool toolkit_has(const toolkit *t, const char *file, char path[PATH_MAX]);
bool toolkit_has_library(const toolkit *t, const char *name, char path[PATH_MAX]);

#endif
