#include "db/prune.h"

#include "base/text.h"
#include "db/sql.h"

static tune_status list_kernel(sqlite3_stmt *row, void *out, tune_error *err)
{
    pruned_kernel k = {.id = sqlite3_column_int64(row, 0)};
    text_copy(k.label, sizeof k.label, column_text(row, 1));
    buffer_add(out, &k, sizeof k);
    return buffer_status(out, err);
}

tune_status prune_begin(db *d, buffer *kernels, tune_error *err)
{
    /* With foreign keys on, SQLite would search all the problems for each row that is deleted. The
     * cache's size is in KiB. */
    TRY(sql_script(d, "PRAGMA foreign_keys = OFF; PRAGMA cache_size = -262144", err));
    TRY(db_begin(d, err));
    return sql_each(d, PLAIN_QUERY("SELECT id, label FROM kernels ORDER BY label"), list_kernel,
                    kernels, err);
}

/* ?1 is the kernel, ?2 the hash of its spec, and ?3 whether all of it goes. `losing` has its
 * problems that are about to lose rows. */
#define STEP(text)                                                                                 \
    "WITH given AS (SELECT ?1, ?2, ?3), own AS (SELECT id FROM problems WHERE kernel_id = ?1),"    \
    " losing AS (SELECT id FROM own WHERE ?3 OR EXISTS"                                            \
    "   (SELECT 1 FROM measurements WHERE problem_id = own.id AND stale = 1)) " text
#define DELETE_IF_ROW_IS_GONE(table)                                                               \
    STEP("DELETE FROM " table " AS t WHERE problem_id IN own AND NOT EXISTS (SELECT 1 FROM"        \
         " measurements WHERE (problem_id, config, code) = (t.problem_id, t.config, t.code))")

/* Problems stay even without rows, since a run in another process may hold their ids. Devices
 * always stay, since a lookup learns a card's limits from them. */
static const struct {
    pruned_kind kind;
    const char *text;
} steps[] = {
    /* A search's hash does not tell its code. If it stayed, then after the edit was undone a run
     * would take that search for finished, and find none of its rows. */
    {PRUNED_OTHER, STEP("DELETE FROM searches WHERE problem_id IN losing")},
    /* The next merge takes the final and the baseline that hold now from `problems`. */
    {PRUNED_MERGE_RECORDS, STEP("DELETE FROM merged_finals WHERE problem_id IN losing")},
    {PRUNED_MERGE_RECORDS, STEP("DELETE FROM merged_baselines WHERE problem_id IN losing")},
    {PRUNED_ROWS, STEP("DELETE FROM measurements WHERE problem_id IN own AND (?3 OR stale)")},
    {PRUNED_OTHER, STEP("UPDATE problems SET winner_id = NULL, settled = 0, ties = 0 WHERE"
                        " id IN own AND winner_id > 0"
                        " AND NOT EXISTS (SELECT 1 FROM measurements WHERE id = winner_id)")},
    {PRUNED_CHECKS, DELETE_IF_ROW_IS_GONE("checks")},
    {PRUNED_OTHER, DELETE_IF_ROW_IS_GONE("winners")},
    {PRUNED_MERGE_RECORDS, DELETE_IF_ROW_IS_GONE("merged_rows")},
    /* Failures stay, so that every later version is tested at those sizes. */
    {PRUNED_CHECKS, STEP("DELETE FROM served_sizes WHERE problem_id IN own"
                         " AND (?3 OR spec <> ?2 AND failed_size = '')")},
    {PRUNED_PROBES, STEP("DELETE FROM probes WHERE kernel_id = ?1 AND (?3 OR spec <> ?2)")},
    {PRUNED_SELECTORS, STEP("DELETE FROM selectors WHERE kernel_id = ?1 AND (?3 OR spec <> ?2)")},
    {PRUNED_MERGE_RECORDS,
     STEP("DELETE FROM merged_files WHERE kernel_id = ?1 AND (?3 OR version <> ?2)")},
    {PRUNED_OTHER, STEP("DELETE FROM unchecked_problems WHERE ?3 AND problem_id IN own")},
    {PRUNED_OTHER, STEP("DELETE FROM problems WHERE ?3 AND kernel_id = ?1")},
    {PRUNED_OTHER, STEP("DELETE FROM files WHERE ?3 AND kernel_id = ?1")},
    {PRUNED_OTHER, STEP("DELETE FROM kernels WHERE ?3 AND id = ?1")},
};

static tune_status run_steps(db *d, pruned_kernel *k, uint64_t spec, bool is_whole, tune_error *err)
{
    for (size_t i = 0; i < COUNT(steps); i++) {
        TRY(sql_run(d,
                    QUERY(steps[i].text, sql_int(k->id), sql_int((int64_t)spec), sql_int(is_whole)),
                    err));
        k->removed[steps[i].kind] += sqlite3_changes(d->sql);
    }
    return TUNE_OK;
}

tune_status prune_stale(db *d, pruned_kernel *k, uint64_t spec, tune_error *err)
{
    return run_steps(d, k, spec, false, err);
}

tune_status prune_kernel(db *d, pruned_kernel *k, tune_error *err)
{
    return run_steps(d, k, 0, true, err);
}

static void is_used(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    const uint64_t unit = (uint64_t)sqlite3_value_int64(values[0]);
    sqlite3_result_int(call, map_find(sqlite3_user_data(call), unit, NULL));
}

tune_status prune_programs(db *d, const map *used, int64_t *removed, tune_error *err)
{
    if (sqlite3_create_function(d->sql, "is_used", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY, (void *)used,
                                is_used, NULL, NULL) != SQLITE_OK)
        return sql_fail(d, err);
    TRY(sql_run(d, PLAIN_QUERY("DELETE FROM programs WHERE NOT is_used(unit)"), err));
    *removed = sqlite3_changes(d->sql);
    return TUNE_OK;
}

tune_status db_shrink(db *d, tune_error *err)
{
    bool has_free_pages;
    TRY(sql_is_true(d, PLAIN_QUERY("PRAGMA freelist_count"), &has_free_pages, err));
    return has_free_pages ? sql_script(d, "VACUUM", err) : TUNE_OK;
}

tune_status db_file_bytes(db *d, int64_t *out, tune_error *err)
{
    return sql_integer(
        d, PLAIN_QUERY("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
        out, err);
}
