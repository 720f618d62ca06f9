#include "db/selectors.h"

#include "db/columns.h"

#include <stdlib.h>

typedef struct {
    cover_key key;
    int rank;
    buffer *out;
} listing;

static tune_status list_entry(sqlite3_stmt *row, void *context, tune_error *err)
{
    const listing *l = context;
    selector_entry e = {.id = sqlite3_column_int64(row, 0),
                        .key = l->key,
                        .range = domain_of_all(l->rank),
                        .probe_count = sqlite3_column_int(row, 5),
                        .expected_loss = sqlite3_column_double(row, 6),
                        .digest = (uint64_t)sqlite3_column_int64(row, 7)};
    e.key.device = column_device(row, 8);
    TRY(column_size(row, 1, &e.range.least, err));
    TRY(column_size(row, 2, &e.range.most, err));
    TRY(column_modes(row, 3, &e.key.cache, &e.key.origin, err));
    if (e.range.least.rank == l->rank && e.range.most.rank == l->rank)
        buffer_add(l->out, &e, sizeof e);
    return buffer_status(l->out, err);
}

/* Equally wide ones are ordered by their content, so that the order of storing does not matter. */
static int compare_widths(const void *a, const void *b)
{
    const size_domain *x = &((const selector_entry *)a)->range,
                      *y = &((const selector_entry *)b)->range;
    const double own = size_volume(&x->most) / size_volume(&x->least),
                 other = size_volume(&y->most) / size_volume(&y->least);
    int order = (own > other) - (own < other);
    for (int i = 0; order == 0 && i < x->least.rank; i++)
        order =
            (x->least.extent[i] < y->least.extent[i]) - (x->least.extent[i] > y->least.extent[i]);
    for (int i = 0; order == 0 && i < x->most.rank; i++)
        order = (x->most.extent[i] > y->most.extent[i]) - (x->most.extent[i] < y->most.extent[i]);
    return order;
}

tune_status db_list_selectors(db *d, int64_t kernel, uint64_t spec, int rank, buffer *out,
                              tune_error *err)
{
    if (d->is_format_1 || !objective_is_time(&d->ranking))
        return TUNE_OK;
    TRY(sql_each(d,
                 QUERY("SELECT s.rowid, least, most, cache, origin, probes,"
                       " CASE WHEN expected_loss BETWEEN 1 AND 1e30 THEN expected_loss END, digest,"
                       " " DEVICE_COLUMNS " FROM selectors s JOIN devices d ON d.id = device_id"
                       " WHERE kernel_id = ? AND spec = ? AND objective = 'time' AND version = ?",
                       sql_int(kernel), sql_int((int64_t)spec), sql_int(SELECTOR_VERSION)),
                 list_entry, &(listing){{kernel, spec, .origin = ORIGIN_MEASURED}, rank, out},
                 err));
    if (out->length)
        qsort(out->data, ITEM_COUNT(selector_entry, out), sizeof(selector_entry), compare_widths);
    return TUNE_OK;
}

typedef struct {
    db *db;
    const layout *layout;
    selector *out;
} reading;

static tune_status read_selector(sqlite3_stmt *row, void *context, tune_error *err)
{
    const reading *r = context;
    const void *model = sqlite3_column_blob(row, 1);
    tune_error why;
    const tune_status status = selector_unpack(r->out, r->layout, column_text(row, 0), model,
                                               (size_t)sqlite3_column_bytes(row, 1), &why);
    return status == TUNE_BAD_INPUT ? db_fail_damaged(r->db, err, why.message)
           : status != TUNE_OK      ? fail_no_memory(err)
                                    : TUNE_OK;
}

tune_status db_get_selector(db *d, const selector_entry *entry, const layout *layout, selector *out,
                            tune_error *err)
{
    *out = (selector){.range = entry->range,
                      .probe_count = entry->probe_count,
                      .expected_loss = entry->expected_loss};
    /* Its rowid may have changed, if the file was pruned since it was listed. */
    const size_text least = size_format(&entry->range.least),
                    most = size_format(&entry->range.most);
    return sql_each(d,
                    QUERY("SELECT portfolio, model FROM selectors WHERE (" COVER_COLUMNS
                          ") = (" COVER_PLACES ")"
                          " AND (objective, least, most, digest) = ('time', ?8, ?9, ?10)",
                          COVER_VALUES(&entry->key), sql_text(least.text), sql_text(most.text),
                          sql_int((int64_t)entry->digest)),
                    read_selector, &(reading){d, layout, out}, err);
}

static tune_status check_selector(sqlite3_stmt *row, void *d, tune_error *err)
{
    static const variant no_tunables;
    SCOPED(selector) s = {0};
    TRY(column_size(row, 2, &s.range.least, err));
    TRY(column_size(row, 3, &s.range.most, err));
    return read_selector(row, &(reading){d, &(layout){&no_tunables, 1}, &s}, err);
}

tune_status db_check_selectors(db *d, tune_error *err)
{
    return sql_each(d,
                    QUERY("SELECT portfolio, model, least, most FROM selectors WHERE version = ?",
                          sql_int(SELECTOR_VERSION)),
                    check_selector, d, err);
}

tune_status db_put_selector(db *d, const cover_key *key, const selector *s, const layout *layout,
                            uint64_t digest, tune_error *err)
{
    SCOPED(buffer) portfolio = {0}, model = {0};
    selector_pack(s, layout, &portfolio, &model);
    TRY(buffer_status(&portfolio, err));
    TRY(buffer_status(&model, err));
    const size_text least = size_format(&s->range.least), most = size_format(&s->range.most);
    return sql_run(d,
                   QUERY(INSERT_SELECTOR, COVER_VALUES(key), sql_text("time"), sql_text(least.text),
                         sql_text(most.text), sql_int(s->probe_count),
                         sql_real_or_null(s->expected_loss), sql_int((int64_t)digest),
                         sql_int(SELECTOR_VERSION), sql_text(portfolio.data), sql_blob(&model)),
                   err);
}
