/* merge_rows.c - copying a source's problems, measurements, checks, searches and CUBINs. Any
 * failure undoes the whole merge, so the statements use OR FAIL, which spares SQLite a journal for
 * each one. */
#include "db/merge_parts.h"

#include "db/objective_parts.h"

#include <math.h>
#include <string.h>

#define VALUE_COLUMNS OBSERVED_COLUMNS ", finalist, stored_at"
#define ROW_COLUMNS "problem_id, " DIGESTED_COLUMNS ", finalist, stored_at"
#define OBSERVED_VALUES "?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17"
#define ROW_VALUES "?1, ?2, ?3, " OBSERVED_VALUES ", ?18, ?19"
#define WITH_KEY " WHERE problem_id = ?1 AND config = ?2 AND code = ?3"
enum {
    CONFIG_AT = 1,
    KEY_WIDTH = 3,
    STATUS_AT = 3,
    TIME_AT = 4,
    METRICS_AT = 16,
    FINALIST_AT = 17,
    STORED_AT = 18,
    ROW_WIDTH = 19
};

/* Combines two copies of the same measurement. */
#define COMBINE_DUPLICATES                                                                         \
    "finalist = max(finalist, excluded.finalist), stored_at = max(stored_at, excluded.stored_at)"

/* Of the measurements with one key, the one with the highest precedence counts, and the others are
 * set aside. A fault outranks any time, and a time outranks a failure that a limit or a compiler
 * may have caused. A row with its energy outranks a later one without. The last terms let a row
 * outrank its own copy from a `db` export, which has fewer columns filled in. */
/* clang-format off */
#define PRECEDENCE(t, then) \
    "CASE " t ".status WHEN 'wrong_output' THEN 4 WHEN 'out_of_bounds' THEN 3" \
    " WHEN 'crash' THEN 2 WHEN 'ok' THEN 1 ELSE 0 END" then \
    "ifnull(" t ".limit_s, 0)" then \
    "(" t ".flags IS NULL)" then \
    "(instr(ifnull(" t ".metrics, ''), '\"watts\":') > 0)" then \
    t ".stored_at" then \
    t ".finalist" then \
    "(coalesce(" t ".samples_us, " t ".message) IS NOT NULL)" then \
    "(" t ".metrics IS NOT NULL)"
/* clang-format on */
#define PRECEDENCE_VALUES                                                                          \
    "SELECT ?4 status, ?8 samples_us, ?9 flags, ?13 message, ?14 limit_s, ?17 metrics,"            \
    " ?18 finalist, ?19 stored_at"
#define COMPARE_PRECEDENCE(comparison)                                                             \
    "(" PRECEDENCE("r", ", ") ") " comparison " (" PRECEDENCE("m", ", ") ")"

typedef struct {
    int64_t id;      /* in the target */
    int64_t rows;    /* the number of the source's current rows, if the problem is settled there */
    uint64_t digest; /* of those rows */
    bool is_settled;
    bool is_chosen; /* the source's spec was kept, so its current rows stay current */
} copied_problem;

typedef struct {
    merge *merge;
    db *from;
    buffer problems;    /* of copied_problem */
    map by_id;          /* from the source's ids to positions in `problems` */
    const char *insert; /* for the rows of the current step */
    bool had_conflict;  /* the target already had the last row's key */
} source_copy;

static void source_copy_free(source_copy *c)
{
    buffer_free(&c->problems);
    map_free(&c->by_id);
}

/* Where the inputs disagree on a problem's flops or bytes, the one measured last decides. `p` is
 * the source's problem with its id in the target. */
static tune_status choose_work_counts(const source_copy *c, int64_t id_in_source,
                                      const stored_problem *p, tune_error *err)
{
    const sql_value id = sql_int(p->id), flops = sql_real_or_null(p->flops),
                    bytes = sql_real_or_null(p->bytes);
    bool differs;
    TRY(sql_is_true(c->merge->to,
                    QUERY("SELECT (flops, bytes) IS NOT (?2, ?3) FROM problems WHERE id = ?1", id,
                          flops, bytes),
                    &differs, err));
    if (!differs)
        return TUNE_OK;
    SCOPED(buffer) measured_at = {0};
    TRY(sql_each(
        c->from,
        QUERY("SELECT " LAST_MEASURED " FROM problems p WHERE id = ?", sql_int(id_in_source)),
        sql_append_text, &measured_at, err));
    return sql_run(c->merge->to,
                   QUERY("UPDATE problems AS p SET flops = ?2, bytes = ?3 WHERE id = ?1"
                         " AND (?4, ifnull(?2, 0), ifnull(?3, 0))"
                         "   > (" LAST_MEASURED ", ifnull(flops, 0), ifnull(bytes, 0))",
                         id, flops, bytes, sql_text(buffer_text(&measured_at))),
                   err);
}

/* An unknown figure is 0, so the larger one is kept. */
static tune_status complete_device(db *to, const device *d, tune_error *err)
{
    return sql_run(to,
                   QUERY("UPDATE devices SET max_shared = max(max_shared, ?),"
                         " l2_bytes = max(l2_bytes, ?), memory_bytes = max(memory_bytes, ?)"
                         " WHERE name = ? AND arch = ? AND sms = ?",
                         sql_int(d->max_shared), sql_int(d->l2_bytes), sql_int(d->memory_bytes),
                         sql_text(d->name), sql_int(d->arch), sql_int(d->sms)),
                   err);
}

static tune_status copy_problem(sqlite3_stmt *row, void *context, tune_error *err)
{
    source_copy *c = context;
    db *to = c->merge->to;
    const int64_t id = sqlite3_column_int64(row, 0);
    stored_problem p = {.flops = sqlite3_column_double(row, 6),
                        .bytes = sqlite3_column_double(row, 7),
                        .device = column_device(row, 9)};
    if (size_parse(column_text(row, 3), 0, &p.size, NULL) != TUNE_OK)
        return db_fail_damaged(c->from, err, "a problem has no size");
    TRY(column_modes(row, 4, &p.cache, &p.origin, err));
    copied_problem copied = {.is_settled = sqlite3_column_int(row, 8)};
    int64_t kernel;
    TRY(merge_find_kernel(c->merge, c->from, column_text(row, 1), sqlite3_column_int64(row, 2),
                          &kernel, &copied.is_chosen, err));
    TRY(db_find_problem(to, kernel, &p, err));
    TRY(p.id ? choose_work_counts(c, id, &p, err) : db_put_problem(to, kernel, &p, err));
    TRY(complete_device(to, &p.device, err));
    copied.id = p.id;
    TRY(map_put(&c->by_id, (uint64_t)id, ITEM_COUNT(copied_problem, &c->problems), err));
    buffer_add(&c->problems, &copied, sizeof copied);
    return buffer_status(&c->problems, err);
}

/* Finds the problem whose id in the source is the row's first column. */
static tune_status find_problem(const source_copy *c, sqlite3_stmt *row, copied_problem **out,
                                tune_error *err)
{
    size_t position;
    if (!map_find(&c->by_id, (uint64_t)sqlite3_column_int64(row, 0), &position))
        return db_fail_damaged(c->from, err, "a row has lost its kernel, device or size");
    *out = &ITEMS(copied_problem, &c->problems)[position];
    return TUNE_OK;
}

static tune_status read_row(const source_copy *c, sqlite3_stmt *row, sql_value values[ROW_WIDTH],
                            copied_problem **problem, tune_error *err)
{
    int verdict;
    TRY(cancel_check(c->merge->hooks->cancel, err));
    TRY(find_problem(c, row, problem, err));
    TRY(column_choice(row, STATUS_AT, verdict_names, VERDICT_COUNT, &verdict, err));
    const double time_us = sqlite3_column_double(row, TIME_AT);
    if (verdict == VERDICT_OK ? !(time_us > 0 && isfinite(time_us)) : time_us != 0)
        return db_fail_damaged(c->from, err, "a row's time does not fit its status");
    values[0] = sql_int((*problem)->id);
    for (int i = 1; i < ROW_WIDTH; i++)
        values[i] = sql_column(row, i);
    const bool has_metrics = values[METRICS_AT].kind != SQL_NULL;
    return has_metrics ? column_metrics(row, METRICS_AT, &(outcome){0}, err) : TUNE_OK;
}

#define SET_ASIDE "INSERT OR FAIL INTO merged_rows (" ROW_COLUMNS ", fingerprint)"
#define OR_COMBINE                                                                                 \
    " ON CONFLICT (problem_id, config, code, fingerprint) DO UPDATE SET " COMBINE_DUPLICATES

static tune_status set_aside(db *to, const sql_value values[ROW_WIDTH], tune_error *err)
{
    return sql_run(to,
                   (sql_query){SET_ASIDE " VALUES (" ROW_VALUES ", fingerprint(" OBSERVED_VALUES
                                         "))" OR_COMBINE,
                               values, ROW_WIDTH},
                   err);
}

/* A source's row, and how it compares with the target's row of the same key, if there is one. */
typedef struct {
    db *to;
    sql_value values[ROW_WIDTH + 1]; /* the last: whether it is stale */
    int64_t existing;
    bool is_duplicate, takes_precedence, changes_existing;
} incoming_row;

static tune_status compare_with_existing(sqlite3_stmt *row, void *context, tune_error *err)
{
    incoming_row *a = context;
    a->existing = sqlite3_column_int64(row, 0);
    a->is_duplicate = sqlite3_column_int(row, 1);
    a->takes_precedence = !a->is_duplicate && sqlite3_column_int(row, 2);
    a->changes_existing = sqlite3_column_int(row, 3);
    if (!a->takes_precedence)
        return TUNE_OK;
    sql_value replaced[ROW_WIDTH];
    memcpy(replaced, a->values, KEY_WIDTH * sizeof *replaced);
    for (int i = KEY_WIDTH; i < ROW_WIDTH; i++)
        replaced[i] = sql_column(row, 4 + i - KEY_WIDTH);
    return set_aside(a->to, replaced, err);
}

/* Keeps the row with the higher precedence, and sets the other aside. This only saves time:
 * merge_choose_rows would correct any choice, but slowly. Leaves `existing` 0 if there is no
 * conflict. */
static tune_status resolve_conflict(incoming_row *a, tune_error *err)
{
    /* clang-format off */
    static const char find_existing[] =
        "SELECT id, (" OBSERVED_COLUMNS ") IS (" OBSERVED_VALUES "),"
        " (SELECT " COMPARE_PRECEDENCE(">") " FROM (" PRECEDENCE_VALUES ") r),"
        " ?18 > finalist OR ?19 > stored_at OR ?20 < stale, " VALUE_COLUMNS
        " FROM measurements m" WITH_KEY;
    /* clang-format on */
    TRY(sql_each(a->to, (sql_query){find_existing, a->values, COUNT(a->values)},
                 compare_with_existing, a, err));
    if (!a->existing)
        return TUNE_OK;
    const sql_value existing = sql_int(a->existing), stale = a->values[ROW_WIDTH];
    if (a->takes_precedence) {
        a->values[0] = existing;
        return sql_run(a->to,
                       (sql_query){"UPDATE OR FAIL measurements SET (" VALUE_COLUMNS ", stale) ="
                                   " (" OBSERVED_VALUES ", ?18, ?19, stale AND ?20) WHERE id = ?1",
                                   a->values, COUNT(a->values)},
                       err);
    }
    if (!a->is_duplicate)
        TRY(set_aside(a->to, a->values, err));
    if (!a->changes_existing)
        return TUNE_OK;
    if (a->is_duplicate)
        TRY(sql_run(a->to,
                    QUERY("UPDATE OR FAIL measurements SET finalist = max(finalist, ?),"
                          " stored_at = max(stored_at, ?) WHERE id = ?",
                          a->values[FINALIST_AT], a->values[STORED_AT], existing),
                    err));
    return sql_run(a->to,
                   QUERY("UPDATE OR FAIL measurements SET stale = 0 WHERE id = ? AND stale > ?",
                         existing, stale),
                   err);
}

static tune_status insert_or_resolve(source_copy *c, incoming_row *a, tune_error *err)
{
    /* Conflicts come in long stretches, so try first what the last row needed. */
    if (c->had_conflict)
        TRY(resolve_conflict(a, err));
    if (a->existing)
        return TUNE_OK;
    TRY(sql_run(a->to,
                (sql_query){"INSERT OR FAIL INTO measurements (" ROW_COLUMNS ", stale)"
                            " VALUES (" ROW_VALUES ", ?20) ON CONFLICT DO NOTHING",
                            a->values, COUNT(a->values)},
                err));
    c->had_conflict = sqlite3_changes(a->to->sql) == 0;
    return c->had_conflict ? resolve_conflict(a, err) : TUNE_OK;
}

static tune_status copy_row(sqlite3_stmt *row, void *context, tune_error *err)
{
    source_copy *c = context;
    incoming_row a = {.to = c->merge->to};
    copied_problem *problem;
    TRY(read_row(c, row, a.values, &problem, err));
    const bool was_stale = sqlite3_column_int(row, ROW_WIDTH);
    if (problem->is_settled && !was_stale) {
        problem->rows++;
        problem->digest += merge_fingerprint(row, CONFIG_AT);
    }
    a.values[ROW_WIDTH] = sql_int(was_stale || !problem->is_chosen);
    TRY(insert_or_resolve(c, &a, err));
    if (was_stale || problem->is_chosen)
        return TUNE_OK;
    const int64_t id = a.existing ? a.existing : sqlite3_last_insert_rowid(a.to->sql);
    return sql_run(a.to, QUERY("INSERT OR IGNORE INTO displaced VALUES (?)", sql_int(id)), err);
}

static tune_status copy_row_set_aside(sqlite3_stmt *row, void *context, tune_error *err)
{
    const source_copy *c = context;
    sql_value values[ROW_WIDTH];
    copied_problem *problem;
    TRY(read_row(c, row, values, &problem, err));
    return set_aside(c->merge->to, values, err);
}

/* For a table whose rows need only their first column, the problem's id, changed. */
static tune_status copy_plain_row(sqlite3_stmt *row, void *context, tune_error *err)
{
    const source_copy *c = context;
    copied_problem *problem;
    TRY(find_problem(c, row, &problem, err));
    sql_value values[ROW_WIDTH] = {sql_int(problem->id)};
    const int count = sqlite3_column_count(row);
    for (int i = 1; i < count; i++)
        values[i] = sql_column(row, i);
    return sql_run(c->merge->to, (sql_query){c->insert, values, (size_t)count}, err);
}

#define INSERT_FINAL "INSERT OR IGNORE INTO merged_finals VALUES (?, ?, ?, ?, ?, ?, ?, ?)"

/* copy_row has worked out the count and the digest, which spares reading the rows again. */
static tune_status copy_final(sqlite3_stmt *row, void *context, tune_error *err)
{
    const source_copy *c = context;
    copied_problem *p;
    TRY(find_problem(c, row, &p, err));
    return sql_run(c->merge->to,
                   QUERY(INSERT_FINAL, sql_int(p->id), sql_int(p->rows),
                         sql_int((int64_t)p->digest), sql_column(row, 3), sql_column(row, 4),
                         sql_column(row, 5), sql_column(row, 6), sql_column(row, 7)),
                   err);
}

/* Two CUBINs of one unit are the same code from different compilers, so either will do. The higher
 * checksum is kept, so that the order of the files does not matter. */
static tune_status copy_program(sqlite3_stmt *row, void *context, tune_error *err)
{
    const source_copy *c = context;
    SCOPED(program) p = {0};
    TRY(column_program(row, &p, err));
    if (!p.image.data)
        return db_fail_damaged(c->from, err, "a CUBIN does not match its checksum");
    return sql_pass_row(row, &(row_target){c->merge->to, c->insert}, err);
}

tune_status merge_copy_rows(merge *m, db *from, tune_error *err)
{
    static const struct {
        const char *query;
        sql_visitor *copy;
        const char *insert;
    } steps[] = {
        {"SELECT p.id, label, files_hash, size, cache, origin, flops, bytes, settled, "
         "d." DEVICE_COLUMNS
         " FROM problems p JOIN kernels k ON k.id = kernel_id JOIN devices d ON d.id = device_id"
         " ORDER BY p.id",
         copy_problem, NULL},
        /* Keep the order of measuring: the next run's finals use it to find the rows that were
         * timed first, while the GPU was warming up. */
        {"SELECT " ROW_COLUMNS ", stale FROM measurements ORDER BY id", copy_row, NULL},
        {"SELECT " ROW_COLUMNS " FROM merged_rows", copy_row_set_aside, NULL},
        {"SELECT problem_id, hash FROM searches", copy_plain_row,
         "INSERT OR IGNORE INTO searches VALUES (?, ?)"},
        {"SELECT " CHECK_COLUMNS " FROM checks", copy_plain_row,
         "INSERT OR FAIL INTO checks VALUES (?, ?, ?, ?, ?, ?) " JOIN_CHECKS},
        {"SELECT " SERVED_COLUMNS " FROM served_sizes", copy_plain_row,
         "INSERT OR IGNORE INTO served_sizes (" SERVED_COLUMNS ")"
         " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"},
        /* If two inputs had different winners, those have not met in a final. */
        {"SELECT " WINNER_COLUMNS " FROM winners", copy_plain_row,
         "INSERT OR FAIL INTO winners VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
         " ON CONFLICT (problem_id, " OBJECTIVE_COLUMNS ") DO UPDATE SET"
         " settled = settled AND ?7 AND (config, code) = (?5, ?6), ties = max(ties, ?8),"
         " code = iif((?5, ?6) > (config, code), ?6, code), config = max(config, ?5)"},
        {"SELECT problem_id FROM unchecked_problems", copy_plain_row,
         "INSERT OR IGNORE INTO unchecked_problems VALUES (?)"},
        /* One that describes its structs (see model/members.h) must outrank one that does not. */
        {"SELECT " PROGRAM_COLUMNS ", unit, arch FROM programs", copy_program,
         "INSERT OR FAIL INTO programs (" PROGRAM_COLUMNS
         ", unit, arch) VALUES (?, ?, ?, ?, ?, ?, ?)"
         " ON CONFLICT (unit, arch) DO UPDATE SET (" PROGRAM_COLUMNS ") = (?1, ?2, ?3, ?4, ?5)"
         " WHERE (length(?2), ?4, -?5) > (length(symbols), checksum, -inflated_bytes)"},
        {"SELECT problem_id, rows, digest, winner, ties, " BASELINE_COLUMNS " FROM merged_finals",
         copy_plain_row, INSERT_FINAL},
        {SELECT_FINALS("NULL", "NULL"), copy_final, NULL},
        {"SELECT problem_id, " BASELINE_COLUMNS
         " FROM merged_baselines UNION ALL " SELECT_BASELINES,
         copy_plain_row, "INSERT OR IGNORE INTO merged_baselines VALUES (?, ?, ?, ?)"},
    };
    SCOPED(source_copy) c = {.merge = m, .from = from};
    for (size_t i = 0; i < COUNT(steps); i++) {
        c.insert = steps[i].insert;
        TRY(sql_each(from, PLAIN_QUERY(steps[i].query), steps[i].copy, &c, err));
    }
    return merge_copy_cover(m, from, err);
}

#define SAME_KEY "r.problem_id = m.problem_id AND r.config = m.config AND r.code = m.code"

/* Makes the final choice for each key where a row that is set aside may outrank or duplicate the
 * one that counts. That one is set aside too, and the row with the highest precedence is moved
 * back. */
tune_status merge_choose_rows(merge *m, tune_error *err)
{
    /* clang-format off */
    return sql_script(
        m->to,
        "CREATE TEMP TABLE conflicts (id INTEGER PRIMARY KEY, chosen INTEGER);"
        "INSERT OR IGNORE INTO conflicts (id)"
        "  SELECT m.id FROM merged_rows r CROSS JOIN measurements m ON " SAME_KEY
        "  WHERE " COMPARE_PRECEDENCE(">=") " OR r.time_us IS m.time_us;"
        SET_ASIDE " SELECT " ROW_COLUMNS ", fingerprint(" OBSERVED_COLUMNS ")"
        "  FROM conflicts CROSS JOIN measurements USING (id) WHERE true" OR_COMBINE ";"
        "UPDATE conflicts SET chosen = (SELECT (SELECT rowid FROM merged_rows r WHERE " SAME_KEY
        "  ORDER BY " PRECEDENCE("r", " DESC, ") " DESC, fingerprint LIMIT 1)"
        "  FROM measurements m WHERE m.id = conflicts.id);"
        "UPDATE OR FAIL measurements SET (" VALUE_COLUMNS ") = (SELECT " VALUE_COLUMNS
        "  FROM conflicts c JOIN merged_rows r ON r.rowid = chosen WHERE c.id = measurements.id)"
        "  WHERE id IN (SELECT id FROM conflicts);"
        "DELETE FROM merged_rows WHERE rowid IN (SELECT chosen FROM conflicts)",
        err);
    /* clang-format on */
}

/* A configuration has two current rows if the spec's data files changed between two runs. The older
 * one becomes stale. */
tune_status merge_mark_superseded(merge *m, int64_t kernel, tune_error *err)
{
    return sql_run(
        m->to,
        QUERY("UPDATE measurements AS m SET stale = 1 WHERE (problem_id, config) IN"
              " (SELECT problem_id, config FROM measurements WHERE problem_id IN"
              "   (SELECT id FROM problems WHERE kernel_id = ?) GROUP BY 1, 2 HAVING count(*) > 1)"
              " AND NOT stale AND EXISTS (SELECT 1 FROM measurements r"
              "   WHERE r.problem_id = m.problem_id AND r.config = m.config AND NOT r.stale"
              "   AND (r.stored_at, r.code) > (m.stored_at, m.code))",
              sql_int(kernel)),
        err);
}
