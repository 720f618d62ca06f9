#include "db/probes.h"

#include "db/columns.h"

#define SELECT_PROBES "SELECT size, config, status, time_us, " RESOURCE_COLUMNS " FROM probes"
#define OF_KEY " WHERE (" COVER_COLUMNS ") = (" COVER_PLACES ")"

tune_status db_put_probe(db *d, const cover_key *key, uint64_t context, const size *size,
                         const stored_row *row, tune_error *err)
{
    const size_text text = size_format(size);
    const outcome *o = &row->result;
    return sql_run(d,
                   QUERY(INSERT_PROBE, COVER_VALUES(key), sql_text(text.text),
                         sql_text(row->config), sql_int((int64_t)context),
                         sql_text(verdict_names[o->verdict]), sql_real_or_null(o->time_us),
                         sql_int(o->needs.registers), sql_int(o->needs.static_shared),
                         sql_int(o->needs.spill_bytes),
                         sql_text(o->verdict == VERDICT_OK ? NULL : o->message)),
                   err);
}

typedef struct {
    db *db;
    probe_visitor *visit;
    void *context;
} probe_walk;

static tune_status visit_probe(sqlite3_stmt *row, void *context, tune_error *err)
{
    const probe_walk *w = context;
    size size;
    int verdict;
    TRY(column_size(row, 0, &size, err));
    TRY(column_choice(row, 2, verdict_names, VERDICT_COUNT, &verdict, err));
    const stored_row r = {.config = column_text(row, 1),
                          .result = {.verdict = verdict,
                                     .time_us = sqlite3_column_double(row, 3),
                                     .needs = column_resources(row, 4)}};
    if ((verdict == VERDICT_OK) != (r.result.time_us > 0 && r.result.time_us < 1e30))
        return db_fail_damaged(w->db, err, "a probe's time does not fit its status");
    return w->visit ? w->visit(&size, &r, w->context, err) : TUNE_OK;
}

tune_status db_each_probe(db *d, const cover_key *key, probe_visitor *visit, void *context,
                          tune_error *err)
{
    return sql_each(d, QUERY(SELECT_PROBES OF_KEY " ORDER BY size, config", COVER_VALUES(key)),
                    visit_probe, &(probe_walk){d, visit, context}, err);
}

tune_status db_has_foreign_probes(db *d, const cover_key *key, uint64_t context, bool *has,
                                  tune_error *err)
{
    return sql_is_true(d,
                       QUERY("SELECT 1 FROM probes" OF_KEY " AND context <> ?8 LIMIT 1",
                             COVER_VALUES(key), sql_int((int64_t)context)),
                       has, err);
}

tune_status db_forget_foreign_probes(db *d, const cover_key *key, uint64_t context, tune_error *err)
{
    TRY(sql_run(d,
                QUERY("DELETE FROM probes" OF_KEY " AND context <> ?8", COVER_VALUES(key),
                      sql_int((int64_t)context)),
                err));
    return sql_run(d, QUERY("DELETE FROM selectors" OF_KEY, COVER_VALUES(key)), err);
}

tune_status db_was_probed(db *d, const cover_key *key, const char *config, bool *was,
                          tune_error *err)
{
    return sql_is_true(d,
                       QUERY("SELECT 1 FROM probes" OF_KEY " AND config = ?8 LIMIT 1",
                             COVER_VALUES(key), sql_text(config)),
                       was, err);
}

tune_status db_check_probes(db *d, tune_error *err)
{
    return sql_each(d, PLAIN_QUERY(SELECT_PROBES), visit_probe, &(probe_walk){.db = d}, err);
}

/* What is no size at all counts as in range, so that starting again gets rid of it. */
static void is_in_range(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    const char *text = (const char *)sqlite3_value_text(values[0]);
    size size;
    sqlite3_result_int(call, !text || size_parse(text, 0, &size, NULL) != TUNE_OK ||
                                 domain_contains(sqlite3_user_data(call), &size));
}

tune_status db_forget_cover(db *d, const cover_key *key, const size_domain *range, tune_error *err)
{
    if (sqlite3_create_function(d->sql, "in_range", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                (void *)range, is_in_range, NULL, NULL) != SQLITE_OK)
        return sql_fail(d, err);
    TRY(sql_run(d, QUERY("DELETE FROM probes" OF_KEY " AND in_range(size)", COVER_VALUES(key)),
                err));
    return sql_run(d,
                   QUERY("DELETE FROM selectors" OF_KEY " AND in_range(least) AND in_range(most)",
                         COVER_VALUES(key)),
                   err);
}
