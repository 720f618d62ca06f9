/* cache.h - compiled programs on disk, one file a key, under the user's cache folder.
 * A missing, damaged or unwritable entry costs a compile, and is never an error. */
#ifndef COMPILE_CACHE_H
#define COMPILE_CACHE_H

#include "model/program.h"

bool cache_load(uint64_t key, program *out); /* on a miss, *out is empty */
bool cache_store(uint64_t key, const program *p);

#endif
