/* precompiled.h - a process's precompiled headers. All zero holds none. One thread at a time.
 * NVRTC writes one into a private folder. It is then opened and unlinked, so it goes when the
 * process does, however that ends. A failure only slows compiles down, so none is reported. */
#ifndef COMPILE_PRECOMPILED_H
#define COMPILE_PRECOMPILED_H

#include "base/buffer.h"

#include <stdint.h>

enum { MAX_PRECOMPILED = 4 }; /* each takes 100 to 300 MB */

typedef struct {
    struct {
        uint64_t key;
        int fd; /* -1 if it could not be made */
    } files[MAX_PRECOMPILED];
    int count;
    int last;      /* the file that the latest compile asked for; `count` if it got none */
    int uses;      /* how many compiles were given a finished file */
    buffer folder; /* while one is being written */
    int folder_fd; /* holds the lock that keeps precompiled_sweep away */
} precompiled;

/* Appends to `options` (items) the one that uses or makes the file for `key`, if any.
 * Call precompiled_end after the compile. */
void precompiled_begin(precompiled *p, uint64_t key, buffer *options);
void precompiled_end(precompiled *p);

/* Closes the file that the latest compile used or made, which may be cut short or be what fills the
 * disk. It is not made again. */
void precompiled_discard(precompiled *p);

void precompiled_free(precompiled *p); /* leaves it empty */

/* Removes the folders of this user's processes that were killed while NVRTC wrote. */
void precompiled_sweep(void);

#endif
