/* merge_parts.h - a merge from the inside. All of it is one transaction on `to`.
 * The inputs are `to` as it was, and the sources. */
#ifndef DB_MERGE_PARTS_H
#define DB_MERGE_PARTS_H

#include "db/merge.h"
#include "db/sql.h"

#include <pthread.h>

typedef struct {
    db *to;
    const merge_advisor *advisor;
    merge_report *report;
    map displaced; /* ids in `to` of rows that were current under a spec that was not chosen */
    int64_t last_own_file; /* the last rowid in merged_files before this merge */
} merge;

/* What was observed. Two rows that agree in these, and in their key, are one measurement. */
#define OBSERVED_COLUMNS                                                                           \
    "status, time_us, spread, samples, samples_us, flags, registers, shared_bytes, spill_bytes,"   \
    " message, limit_s, driver, nvrtc, metrics"

/* What tells a problem's current rows from any others, whatever their ids and order. */
typedef struct {
    int64_t rows;
    uint64_t digest; /* the sum of the fingerprints of their DIGESTED_COLUMNS */
} tally;
#define DIGESTED_COLUMNS "config, code, " OBSERVED_COLUMNS
enum { OBSERVED_COUNT = 14, DIGESTED_COUNT = 16 };

/* A subquery: when the problem `p` was last measured. */
#define LAST_MEASURED                                                                              \
    "max(ifnull((SELECT max(stored_at) FROM measurements WHERE problem_id = p.id), ''),"           \
    " ifnull((SELECT max(stored_at) FROM merged_rows WHERE problem_id = p.id), ''))"

/* merge_tables.c: gives an input the SQL functions fingerprint and digest. A source that lacks the
 * merged_ tables gets empty ones in memory. */
tune_status merge_equip(db *d, tune_error *err);

/* What the SQL function `digest` adds up for a row whose DIGESTED_COLUMNS start at `first`. */
uint64_t merge_fingerprint(sqlite3_stmt *row, int first);

/* merge.c: the caller ends *out with db_close. */
tune_status merge_open_source(const char *path, db **out, tune_error *err);

/* merge_check.c */

tune_status merge_check(db *d, tune_error *err);

typedef struct {
    const char *path;
    pthread_t thread;
    bool has_thread;
    tune_status status;
    tune_error error;
} side_check;

/* Every start needs its end, which waits. That returns any damage, and otherwise `status`. */
void merge_check_start(side_check *c, const char *path);
tune_status merge_check_end(side_check *c, tune_status status, tune_error *err);

/* merge_specs.c, in the order of use */

tune_status merge_gather_specs(merge *m, db *from, tune_error *err); /* for every input */
tune_status merge_specs_differ(merge *m, bool *differ, tune_error *err);
tune_status merge_gather_claims(merge *m, db *from, tune_error *err); /* then, for every input */
tune_status merge_choose_specs(merge *m, tune_error *err);

/* Finds a source's kernel in `to`. *is_chosen: its spec is the chosen one, added values aside. */
tune_status merge_find_kernel(merge *m, const db *from, const char *label, int64_t files_hash,
                              int64_t *kernel, bool *is_chosen, tune_error *err);

/* Makes current what the kernel's spec vouches for among other specs' rows. */
tune_status merge_judge_rows(merge *m, int64_t kernel, tune_error *err);

/* Fills in the report's clashes. Fails if rows went stale that no spec could bring back. */
tune_status merge_review_clashes(merge *m, tune_error *err);

/* merge_rows.c */

tune_status merge_copy_rows(merge *m, db *from, tune_error *err); /* for every source */
tune_status merge_choose_rows(merge *m, tune_error *err);
tune_status merge_retire_doubles(merge *m, int64_t kernel, tune_error *err); /* after judging */

/* merge_winners.c */

/* Notes the finals and baselines of an input's problem, whose id in `to` is `merged`. */
tune_status merge_gather_finals(merge *m, db *from, int64_t problem, tally current, int64_t merged,
                                tune_error *err);
tune_status merge_gather_own_finals(merge *m, tune_error *err);
tune_status merge_choose_winners(merge *m, int64_t kernel, tune_error *err); /* its spec loaded */

#endif
