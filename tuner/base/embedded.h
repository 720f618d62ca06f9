/* embedded.h - the files that the build puts into the binary, by their path in the source tree. */
#ifndef BASE_EMBEDDED_H
#define BASE_EMBEDDED_H

#include <stddef.h>

typedef struct {
    const char *path;
    const char *text;
} embedded_file;

/* Sorted by path, and ended by an entry whose path is NULL. */
extern const embedded_file embedded_files[];

const char *embedded_text(const char *path); /* or NULL */

/* Contains a hash of the sources that this binary was built from. */
extern const char source_stamp[];

#endif
