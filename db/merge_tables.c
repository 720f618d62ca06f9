/* merge_tables.c - the temporary tables and the SQL functions that a merge works with. */
#include "db/merge_parts.h"

#include "base/hash.h"

/* `input_specs` has the spec of each input, and the one with the highest `priority` is chosen.
 * `displaced` has the ids of the rows that were current under a spec that was not. */
static const char target_tables[] =
    "CREATE TEMP TABLE input_specs (kernel_id INTEGER, files_hash INTEGER, version, priority, path,"
    " is_target, name, options, script, is_chosen, PRIMARY KEY (kernel_id, files_hash));"
    "CREATE TEMP TABLE input_objectives (kernel_id, files_hash, is_target, objective, maximizes,"
    " within);"
    "CREATE TEMP TABLE displaced (id INTEGER PRIMARY KEY)";

/* These give a source of format 1 what it lacks, which may be all of the merged_* tables. */
#define WITH_METRICS(table)                                                                        \
    "CREATE TEMP VIEW " table " AS SELECT *, NULL AS metrics FROM main." table
static const char empty_merged_tables[] =
    "CREATE TEMP TABLE merged_rows (problem_id, " DIGESTED_COLUMNS ", finalist, stored_at);"
    "CREATE TEMP TABLE merged_files (kernel_id, version, path, content);"
    "CREATE TEMP TABLE merged_finals (problem_id, rows, digest, winner, ties, " BASELINE_COLUMNS
    ");"
    "CREATE TEMP TABLE merged_baselines (problem_id, " BASELINE_COLUMNS ")";

static uint64_t hash_value(uint64_t seed, sqlite3_value *v)
{
    switch (sqlite3_value_type(v)) {
    case SQLITE_NULL:
        return hash_bytes(seed, "", 0);
    case SQLITE_INTEGER:
        return hash_int(seed, (uint64_t)sqlite3_value_int64(v));
    case SQLITE_FLOAT:
        return hash_real(seed, sqlite3_value_double(v));
    default: {
        const void *bytes = sqlite3_value_blob(v);
        return bytes ? hash_bytes(seed, bytes, (size_t)sqlite3_value_bytes(v)) : ~seed;
    }
    }
}

/* The last value is the metrics. Format 1 stored fingerprints without that column, and they must
 * still match, so it counts only where there are some. */
static uint64_t hash_values(int count, sqlite3_value **values)
{
    uint64_t hash = 0;
    for (int i = 0; i < count - 1; i++)
        hash = hash_value(hash, values[i]);
    const bool has_metrics = sqlite3_value_type(values[count - 1]) != SQLITE_NULL;
    return has_metrics ? hash_value(hash, values[count - 1]) : hash;
}

uint64_t merge_fingerprint(sqlite3_stmt *row, int first)
{
    sqlite3_value *values[DIGESTED_COUNT];
    for (int i = 0; i < DIGESTED_COUNT; i++)
        values[i] = sqlite3_column_value(row, first + i);
    return hash_values(DIGESTED_COUNT, values);
}

static void fingerprint(sqlite3_context *call, int count, sqlite3_value **values)
{
    sqlite3_result_int64(call, (int64_t)hash_values(count, values));
}

static void digest_row(sqlite3_context *call, int count, sqlite3_value **values)
{
    uint64_t *sum = sqlite3_aggregate_context(call, sizeof *sum);
    if (sum)
        *sum += hash_values(count, values);
    else
        sqlite3_result_error_nomem(call);
}

static void digest_end(sqlite3_context *call)
{
    const uint64_t *sum = sqlite3_aggregate_context(call, 0);
    sqlite3_result_int64(call, sum ? (int64_t)*sum : 0);
}

tune_status merge_prepare_input(db *d, tune_error *err)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY;
    if (sqlite3_create_function(d->sql, "fingerprint", OBSERVED_COUNT, flags, NULL, fingerprint,
                                NULL, NULL) != SQLITE_OK ||
        sqlite3_create_function(d->sql, "digest", DIGESTED_COUNT, flags, NULL, NULL, digest_row,
                                digest_end) != SQLITE_OK)
        return sql_fail(d, err);
    if (d->access == DB_WRITE)
        return sql_script(d, target_tables, err);
    if (!d->is_format_1)
        return TUNE_OK;
    TRY(sql_script(d, WITH_METRICS("measurements"), err));
    bool was_merged;
    TRY(sql_is_true(d, PLAIN_QUERY("SELECT 1 FROM sqlite_master WHERE name = 'merged_rows'"),
                    &was_merged, err));
    return sql_script(d, was_merged ? WITH_METRICS("merged_rows") : empty_merged_tables, err);
}
