/* merge_parts.h - what the files of a merge share. A merge is one transaction on the target, `to`.
 * Its inputs are the sources, and the target as it was before. */
#ifndef DB_MERGE_PARTS_H
#define DB_MERGE_PARTS_H

#include "db/merge.h"
#include "db/sql.h"

typedef struct {
    db *to;
    const char *const *sources; /* their paths */
    size_t source_count;
    const merge_hooks *hooks;
    merge_report *report;
    int64_t last_target_file; /* the last rowid in merged_files before this merge */
} merge;

/* What was observed. Two rows that agree in these, and in their key, are one measurement. */
#define OBSERVED_COLUMNS                                                                           \
    "status, time_us, spread, samples, samples_us, flags, registers, shared_bytes, spill_bytes,"   \
    " message, limit_s, driver, nvrtc, metrics"

/* A problem's digest is the sum of the fingerprints of these columns in its current rows. It tells
 * that set of rows from any other, whatever their ids and order. */
#define DIGESTED_COLUMNS "config, code, " OBSERVED_COLUMNS
enum { OBSERVED_COUNT = 14, DIGESTED_COUNT = 16 };

/* Queries of an input, for `merged_baselines` and `merged_finals`. */
#define BASELINE_COLUMNS "baseline, baseline_us, tuned_baseline_us"
#define BASELINE_OR_ZEROS                                                                          \
    "ifnull(baseline, ''), ifnull(baseline_us, 0), ifnull(tuned_baseline_us, 0)"
#define SELECT_BASELINES "SELECT id, " BASELINE_OR_ZEROS " FROM problems WHERE baseline_us > 0"
#define SELECT_FINALS(rows, digest)                                                                \
    "SELECT p.id, " rows ", " digest ", w.config, ties, " BASELINE_OR_ZEROS                        \
    " FROM problems p JOIN measurements w ON w.id = winner_id WHERE settled"

/* A subquery: when the problem `p` was last measured. */
#define LAST_MEASURED                                                                              \
    "max(ifnull((SELECT max(stored_at) FROM measurements WHERE problem_id = p.id), ''),"           \
    " ifnull((SELECT max(stored_at) FROM merged_rows WHERE problem_id = p.id), ''))"

/* merge_tables.c: gives an input the SQL functions `fingerprint` and `digest`, and the temporary
 * tables that a merge needs of it. */
tune_status merge_prepare_input(db *d, tune_error *err);

/* What the SQL function `digest` adds up for a row whose DIGESTED_COLUMNS start at `first`. */
uint64_t merge_fingerprint(sqlite3_stmt *row, int first);

/* merge.c: the caller ends *out with db_close. */
tune_status merge_open_source(const char *path, db **out, tune_error *err);

/* merge_check.c */

tune_status merge_check(merge *m, db *input, tune_error *err); /* for damage */

/* As merge_copy_rows, and checks the source meanwhile. Damage outranks any other error. */
tune_status merge_copy_and_check(merge *m, db *from, tune_error *err);

/* merge_specs.c, in the order of use */

tune_status merge_gather_specs(merge *m, db *from, tune_error *err);      /* for every input */
tune_status merge_gather_priorities(merge *m, db *from, tune_error *err); /* likewise */
tune_status merge_choose_specs(merge *m, tune_error *err);

/* Finds a source's kernel in `to`. *is_chosen: its spec is the chosen one, added values aside. */
tune_status merge_find_kernel(merge *m, const db *from, const char *label, int64_t files_hash,
                              int64_t *kernel, bool *is_chosen, tune_error *err);

/* Makes current the rows from other versions of the spec that match the chosen version. */
tune_status merge_revive_rows(merge *m, int64_t kernel, tune_error *err);

/* Fills in the report's conflicts. Fails if rows went stale that no spec could bring back. */
tune_status merge_report_conflicts(merge *m, tune_error *err);

/* merge_rows.c */

tune_status merge_copy_rows(merge *m, db *from, tune_error *err); /* for every source */
tune_status merge_choose_rows(merge *m, tune_error *err);
tune_status merge_mark_superseded(merge *m, int64_t kernel, tune_error *err); /* after reviving */

/* merge_cover.c */

tune_status merge_copy_cover(merge *m, db *from, tune_error *err); /* after its problems */

/* merge_winners.c */

/* Records the finals and baselines that the target has before the merge changes it. */
tune_status merge_gather_target_finals(merge *m, tune_error *err);
tune_status merge_choose_winners(merge *m, int64_t kernel, tune_error *err); /* its spec loaded */

#endif
