/* bulk.h - statements for very many measurements at once. */
#ifndef DB_BULK_H
#define DB_BULK_H

#include "db/sql.h"

/* Runs a statement that has `id BETWEEN ? AND ?` for each run of consecutive numbers in `ids`, an
 * array of int64_t. That goes through the file from start to end. Sorts `ids`. */
tune_status sql_each_by_id(db *d, const char *text, buffer *ids, sql_visitor *visit, void *context,
                           tune_error *err);

/* Whether scanning the whole table reads a problem's rows faster than its index does. The index is
 * in order of time, so once the rows outgrow SQLite's cache, each one costs a read from disk. */
tune_status sql_is_worth_a_scan(db *d, int64_t problem, bool *out, tune_error *err);

/* Building the index `ranking` once is much quicker than updating it for each new row. The first
 * function drops it and appends its CREATE statement to `script`; the second runs that. */
tune_status sql_drop_ranking(db *d, buffer *script, tune_error *err);
tune_status sql_restore_ranking(db *d, const buffer *script, tune_error *err);

#endif
