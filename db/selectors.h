/* selectors.h - the stored selectors. Write only inside a transaction. */
#ifndef DB_SELECTORS_H
#define DB_SELECTORS_H

#include "db/problems.h"
#include "model/selector.h"

/* The times that may be compared with each other: those of one version of a kernel, on one stored
 * device, in one cache mode and of one origin. */
typedef struct {
    int64_t kernel;
    uint64_t spec; /* from spec_own_hash */
    device device;
    cache_mode cache;
    origin origin;
} cover_key;

/* A selector without its members and trees, which cost more to read. */
typedef struct {
    int64_t id;
    cover_key key;
    size_domain range;
    int probe_count;
    double expected_loss; /* as in selector */
    uint64_t digest;      /* of all that it was fitted to */
} selector_entry;

/* Appends to an array of selector_entry those of this version of the kernel, which has `rank`
 * dimensions. Where several have a size in their range, the first counts: it is the narrowest. */
tune_status db_list_selectors(db *d, int64_t kernel, uint64_t spec, int rank, buffer *out,
                              tune_error *err);

/* Fills an empty *out, which the caller ends with selector_free even on failure. It stays empty if
 * the selector has been replaced since it was listed. */
tune_status db_get_selector(db *d, const selector_entry *entry, const layout *layout, selector *out,
                            tune_error *err);

/* TUNE_DATABASE if any selector of any kernel cannot be read. */
tune_status db_check_selectors(db *d, tune_error *err);

/* Replaces any of the same key and range. The device must be stored. */
tune_status db_put_selector(db *d, const cover_key *key, const selector *s, const layout *layout,
                            uint64_t digest, tune_error *err);

#endif
