/* size_index.h - the sizes that one card was tuned at, in order of volume, read in chunks. Similar
 * sizes have similar volumes, so a lookup reads only the chunks around its own size, however many
 * sizes there are. */
#ifndef LOOKUP_SIZE_INDEX_H
#define LOOKUP_SIZE_INDEX_H

#include "lookup/tuned_size.h"

typedef struct size_index size_index;

typedef struct {
    db *db; /* borrowed */
    int64_t kernel;
    int rank; /* sizes of another rank are from before the spec changed, and are left out */
    cache_mode preferred;
} size_source;

/* Creates *index if it is NULL; the caller ends it with size_index_destroy. Call this before any
 * chunk is read. If two devices have the same problem, the first one's counts. */
tune_status size_index_add_device(size_index **index, size_source source, int64_t device,
                                  tune_error *err);
void size_index_destroy(size_index *index); /* accepts NULL */

/* log2 of one extent of several sizes, side by side so that the search for them vectorises. */
enum { LANES = 16 };
typedef struct {
    float logs[LANES];
} log_lanes;

/* Every size whose volume is in `volumes`, which may be none. The index owns the arrays, and never
 * moves them. */
typedef struct {
    volume_range volumes;
    size_t count;
    tuned_size *sizes;
    log_lanes *logs; /* for each LANES sizes, one a dimension */
} size_chunk;

/* Gives the chunk that holds `volume`. If that has to be read, it starts there and extends
 * `towards`. */
tune_status size_index_chunk_at(size_index *index, double volume, volume_direction towards,
                                size_chunk *out, tune_error *err);

/* The first volume beyond the chunk. False if the chunk reaches to the end. */
bool size_chunk_beyond(const size_chunk *chunk, volume_direction towards, double *volume);

#endif
