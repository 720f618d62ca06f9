/* bulk.h - statements for very many measurements at once. */
#ifndef DB_BULK_H
#define DB_BULK_H

#include "db/sql.h"

/* Runs a statement that has `id BETWEEN ? AND ?` for each run of consecutive numbers in `ids`, an
 * array of int64_t. That goes through the file from start to end. Sorts `ids`. */
tune_status sql_each_by_id(db *d, const char *text, buffer *ids, sql_visitor *visit, void *context,
                           tune_error *err);

/* A problem's index has its rows in order of time, so once they outgrow SQLite's cache each costs a
 * read. This tells whether they are so much of the file that reading all of it is quicker. */
tune_status sql_is_worth_a_scan(db *d, int64_t problem, bool *out, tune_error *err);

/* Sorting the index of times once is much quicker than keeping it as rows arrive. Dropping it
 * appends what makes it to `script`. */
tune_status sql_drop_ranking(db *d, buffer *script, tune_error *err);
tune_status sql_restore_ranking(db *d, const buffer *script, tune_error *err);

#endif
