/* merge_tables.c - where a merged file keeps what lost out. Only a merge reads these tables: with
 * them, merging a merged file is the same as merging all that went into it. */
#include "db/merge_parts.h"

#include "base/hash.h"

/* merged_rows: measurements that share their key with the one in `measurements`.
 * merged_files: every spec that was merged. `version` hashes its files but for the added values.
 * merged_finals: how a final ended, and the tally of the rows that were current then.
 * merged_baselines: every baseline. In these last two, '' and 0 stand for none. */
#define TABLES(schema)                                                                             \
    "CREATE TABLE IF NOT EXISTS " schema ".merged_rows (problem_id INTEGER NOT NULL,"              \
    " config TEXT NOT NULL, code INTEGER NOT NULL, status TEXT NOT NULL, time_us REAL,"            \
    " spread REAL, samples INTEGER NOT NULL, samples_us TEXT, flags TEXT, registers INTEGER,"      \
    " shared_bytes INTEGER, spill_bytes INTEGER, message TEXT, limit_s REAL, driver INTEGER,"      \
    " nvrtc INTEGER, finalist INTEGER NOT NULL, stored_at TEXT NOT NULL,"                          \
    " fingerprint INTEGER NOT NULL, UNIQUE (problem_id, config, code, fingerprint));"              \
    "CREATE TABLE IF NOT EXISTS " schema ".merged_files (kernel_id INTEGER NOT NULL,"              \
    " version INTEGER NOT NULL, path TEXT NOT NULL, content TEXT NOT NULL,"                        \
    " PRIMARY KEY (kernel_id, version, path));"                                                    \
    "CREATE TABLE IF NOT EXISTS " schema ".merged_finals (problem_id INTEGER, rows INTEGER,"       \
    " digest INTEGER, winner TEXT, ties INTEGER, baseline TEXT, baseline_us REAL,"                 \
    " tuned_baseline_us REAL, PRIMARY KEY (problem_id, rows, digest, winner, ties, baseline,"      \
    " baseline_us, tuned_baseline_us)) WITHOUT ROWID;"                                             \
    "CREATE TABLE IF NOT EXISTS " schema ".merged_baselines (problem_id INTEGER, baseline TEXT,"   \
    " baseline_us REAL, tuned_baseline_us REAL,"                                                   \
    " PRIMARY KEY (problem_id, baseline, baseline_us, tuned_baseline_us)) WITHOUT ROWID;"

static const char target_tables[] = TABLES(
    "main") "CREATE VIEW IF NOT EXISTS set_aside AS"
            " SELECT k.label AS kernel, d.name AS device, p.size, config, status, time_us,"
            " spread, samples, samples_us, flags, finalist, cache, origin, message, driver,"
            " nvrtc, stored_at, problem_id FROM merged_rows"
            " JOIN problems p ON p.id = problem_id JOIN kernels k ON k.id = kernel_id"
            " JOIN devices d ON d.id = device_id;"
            /* The spec of each input. The highest `claim` wins. `is_own`: it was the target's. */
            "CREATE TEMP TABLE offers (kernel_id INTEGER, files_hash INTEGER,"
            " version, claim, path,"
            " is_own, name, options, script, is_chosen, PRIMARY KEY (kernel_id, files_hash))";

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

static uint64_t hash_values(int count, sqlite3_value **values)
{
    uint64_t hash = 0;
    for (int i = 0; i < count; i++)
        hash = hash_value(hash, values[i]);
    return hash;
}

uint64_t merge_fingerprint(sqlite3_stmt *row, int first, int count)
{
    uint64_t hash = 0;
    for (int i = first; i < first + count; i++)
        hash = hash_value(hash, sqlite3_column_value(row, i));
    return hash;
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

tune_status merge_equip(db *d, tune_error *err)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY;
    if (sqlite3_create_function(d->sql, "fingerprint", -1, flags, NULL, fingerprint, NULL, NULL) !=
            SQLITE_OK ||
        sqlite3_create_function(d->sql, "digest", -1, flags, NULL, NULL, digest_row, digest_end) !=
            SQLITE_OK)
        return sql_fail(d, err);
    if (d->access == DB_WRITE)
        return sql_script(d, target_tables, err);
    int64_t was_merged;
    TRY(sql_integer(d,
                    (sql_query){.text = "SELECT 1 FROM sqlite_master WHERE name = 'merged_rows'"},
                    &was_merged, err));
    return was_merged ? TUNE_OK : sql_script(d, TABLES("temp"), err);
}
