/* cache_cap.h - keeps the CUBIN cache under its cap, the folders of earlier versions included.
 * Processes need no lock: removing an entry that another wants only costs that one a compile. */
#ifndef COMPILE_CACHE_CAP_H
#define COMPILE_CACHE_CAP_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

#define CACHE_PREFIX "cubins" /* of the name of each version's folder */

/* The cap in bytes, which TUNE_CACHE_MIB can set. It fails if that is no size. */
tune_status cache_cap(int64_t *out, tune_error *err);

/* Counts a new entry. Each time an eighth of the cap has been added, it removes the entries with
 * the oldest modification times until there is room for the next eighth. */
void cache_count_entry(size_t bytes);

#endif
