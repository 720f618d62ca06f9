/* merge_cover.c - copying a source's probes and selectors. */
#include "db/merge_parts.h"

#include "db/columns.h"
#include "db/probes.h"

/* Both queries begin with what names a cover_key in any file. */
#define SELECT_WITH_KEY(columns, table)                                                            \
    "SELECT label, spec, cache, origin, d.name, arch, sms, " columns " FROM " table                \
    " JOIN kernels k ON k.id = kernel_id JOIN devices d ON d.id = device_id"

enum { MOST_COLUMNS = 16 };

typedef struct {
    db *to;
    const char *insert;
} copying;

static tune_status copy_row(sqlite3_stmt *row, void *context, tune_error *err)
{
    const copying *c = context;
    sql_value values[MOST_COLUMNS];
    const size_t count = (size_t)sqlite3_column_count(row);
    for (size_t i = 0; i < count; i++)
        values[i] = sql_column(row, (int)i);
    int64_t kernel;
    TRY(sql_integer(c->to, QUERY("SELECT id FROM kernels WHERE label = ?", values[0]), &kernel,
                    err));
    values[0] = sql_int(kernel);
    return sql_run(c->to, (sql_query){c->insert, values, count}, err);
}

/* Of two selectors for one range, that with more probes is kept until it is fitted again. */
tune_status merge_copy_cover(merge *m, db *from, tune_error *err)
{
    if (from->is_format_1)
        return TUNE_OK;
    TRY(db_check_probes(from, err));
    TRY(db_check_selectors(from, err));
    TRY(sql_each(from, PLAIN_QUERY(SELECT_WITH_KEY(PROBE_COLUMNS, "probes")), copy_row,
                 &(copying){m->to, INSERT_PROBE}, err));
    return sql_each(
        from,
        PLAIN_QUERY(SELECT_WITH_KEY("selectors.objective, least, most, " FIT_COLUMNS, "selectors")),
        copy_row,
        &(copying){m->to, INSERT_SELECTOR " WHERE (?14, ?11, ?13) > (version, probes, digest)"},
        err);
}
