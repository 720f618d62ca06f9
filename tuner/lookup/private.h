/* private.h - what libtune does for the other libraries and `tune best` beyond tune.h. It changes
 * freely, so the libraries must be of one version. */
#ifndef LOOKUP_PRIVATE_H
#define LOOKUP_PRIVATE_H

#include "db/shared_locks.h"
#include "lookup/answer.h"

/* How to get an answer's kernel. All zero is empty. */
typedef struct {
    program stored; /* its image is empty if the database has none for the answer's device */
    sources sources[MAX_STEPS];
    unit unit; /* the sources of its parts are the above */
} answer_code;

static inline void answer_code_free(answer_code *code)
{
    program_free(&code->stored);
    for (int i = 0; i < MAX_STEPS; i++)
        sources_free(&code->sources[i]);
    unit_free(&code->unit);
}

/* As tune_lookup, for a device whose limits are known. */
tune_status tune_private_lookup(tune_db *db, const char *kernel, const device *device,
                                const int64_t *size, int rank, const tune_answer **out,
                                tune_error *err);

/* How many dimensions the kernel has, and the spec_own_hash of the spec that the handle serves. */
tune_status tune_private_about(tune_db *db, const char *kernel, int *rank, uint64_t *own_hash,
                               tune_error *err);

/* Fills an empty *out; TUNE_NOT_FOUND if the handle was reloaded since it gave the answer.
 * The caller ends *out with answer_code_free either way. */
tune_status tune_private_code(tune_db *db, const tune_answer *answer, answer_code *out,
                              tune_error *err);

/* For libtune_engine: see db/shared_locks.h. */
struct sqlite3_vfs *tune_private_file_system(void);

#endif
