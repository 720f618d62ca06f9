#include "db/bulk.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ROWS_IN_CACHE = 15000, ROWS_PER_SEEK = 4 /* a scan reads this many in one seek's time */ };

static int compare_ids(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

tune_status sql_each_by_id(db *d, const char *text, buffer *ids, sql_visitor *visit, void *context,
                           tune_error *err)
{
    int64_t *all = ITEMS(int64_t, ids);
    const size_t count = ITEM_COUNT(int64_t, ids);
    if (count)
        qsort(all, count, sizeof *all, compare_ids);
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first; last + 1 < count && (uint64_t)all[last + 1] - (uint64_t)all[last] <= 1;)
            last++;
        TRY(sql_each(d, QUERY(text, sql_int(all[first]), sql_int(all[last])), visit, context, err));
    }
    return TUNE_OK;
}

tune_status sql_is_worth_a_scan(db *d, int64_t problem, bool *out, tune_error *err)
{
    return sql_is_true(d,
                       QUERY("SELECT 1 FROM measurements WHERE problem_id = ? LIMIT 1 OFFSET"
                             " max(?, (SELECT ifnull(max(id), 0) / ? FROM measurements))",
                             sql_int(problem), sql_int(ROWS_IN_CACHE), sql_int(ROWS_PER_SEEK)),
                       out, err);
}

tune_status sql_drop_ranking(db *d, buffer *script, tune_error *err)
{
    TRY(sql_each(d, PLAIN_QUERY("SELECT sql FROM sqlite_master WHERE name = 'ranking'"),
                 sql_append_text, script, err));
    return sql_script(d, "DROP INDEX IF EXISTS ranking", err);
}

/* SQLite sorts in pieces as large as its page cache. Small pieces fit the processor's caches, and
 * other threads sort them while the next one is read. */
tune_status sql_restore_ranking(db *d, const buffer *script, tune_error *err)
{
    int64_t cache_size;
    TRY(sql_integer(d, PLAIN_QUERY("PRAGMA cache_size"), &cache_size, err));
    SCOPED(buffer) all = {0};
    buffer_printf(&all,
                  "PRAGMA cache_size = -2000; PRAGMA threads = 2; %s;"
                  " PRAGMA threads = 0; PRAGMA cache_size = %" PRId64,
                  buffer_text(script), cache_size);
    TRY(buffer_status(&all, err));
    return sql_script(d, all.data, err);
}
