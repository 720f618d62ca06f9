/* missing_shards.h - noticing that a merge lacks some of a job's shards. */
#ifndef CLI_MISSING_SHARDS_H
#define CLI_MISSING_SHARDS_H

#include "base/notifier.h"

#include <stddef.h>

/* Gives a note for each job of which `paths` has some shards but not all. It goes by the names that
 * --shard gives its files, in whatever folders they lie. */
void note_missing_shards(const char *const *paths, size_t count, const notifier *notes);

#endif
