/* sql.h - running statements, for the files of this folder. Values are bound, never pasted. */
#ifndef DB_SQL_H
#define DB_SQL_H

#include "base/map.h"
#include "db/db.h"
#include "model/objective.h"

#include <sqlite3.h>

struct db {
    sqlite3 *sql;
    db_access access;
    char *path;
    bool is_format_1;   /* opened for reading, and so not upgraded */
    bool was_cut_short; /* it had a journal that a reader cannot roll back */
    objective ranking;  /* see db_rank_by */
    buffer statements;  /* of sqlite3_stmt *, prepared once each */
    map by_text;        /* from the address of a statement's text to its position */
};

typedef struct {
    enum { SQL_NULL, SQL_INT, SQL_REAL, SQL_TEXT, SQL_BLOB } kind;
    int64_t integer;
    double real;
    const void *bytes;
    size_t length;
} sql_value;

static inline sql_value sql_int(int64_t number)
{
    return (sql_value){SQL_INT, .integer = number};
}

static inline sql_value sql_real(double number)
{
    return (sql_value){SQL_REAL, .real = number};
}

/* These three turn 0 or a null pointer into NULL. */
static inline sql_value sql_int_or_null(int64_t number)
{
    return (sql_value){number ? SQL_INT : SQL_NULL, .integer = number};
}

static inline sql_value sql_real_or_null(double number)
{
    return (sql_value){number != 0 ? SQL_REAL : SQL_NULL, .real = number};
}

static inline sql_value sql_text(const char *text)
{
    return (sql_value){text ? SQL_TEXT : SQL_NULL, .bytes = text};
}

static inline sql_value sql_blob(const buffer *bytes)
{
    return (sql_value){SQL_BLOB, .bytes = buffer_text(bytes), .length = bytes->length};
}

/* Whatever the column holds. Valid while the statement is on that row. */
sql_value sql_column(sqlite3_stmt *row, int column);

typedef struct {
    const char *text; /* a string literal */
    const sql_value *values;
    size_t count;
} sql_query;

#define QUERY(text, ...)                                                                           \
    ((sql_query){text, (sql_value[]){__VA_ARGS__}, COUNT(((sql_value[]){__VA_ARGS__}))})
#define PLAIN_QUERY(text) ((sql_query){text, NULL, 0})

/* Calls `visit` (which may be NULL) for each row, until it fails. */
typedef tune_status sql_visitor(sqlite3_stmt *row, void *context, tune_error *err);
tune_status sql_each(db *d, sql_query query, sql_visitor *visit, void *context, tune_error *err);
tune_status sql_run(db *d, sql_query query, tune_error *err);
sql_visitor sql_append_text; /* the first column, to the buffer that is its context */
sql_visitor sql_append_item; /* likewise, as an item of that buffer */

/* Runs a statement with the row's columns as its values. Its context is a row_target. */
typedef struct {
    db *db;
    const char *text;
} row_target;
sql_visitor sql_pass_row;

/* The first column of the last row; 0 if there is none. */
tune_status sql_integer(db *d, sql_query query, int64_t *out, tune_error *err);
tune_status sql_is_true(db *d, sql_query query, bool *out, tune_error *err); /* that is not 0 */
tune_status sql_script(db *d, const char *statements, tune_error *err);

const char *column_text(sqlite3_stmt *row, int column); /* "" for NULL */

/* Describes the connection's last error. */
void sql_set_error(db *d, tune_error *err);
#define sql_fail(d, err) (sql_set_error((d), (err)), TUNE_DATABASE)

/* db.c: as db_open, but the caller ends *out with db_close even if it fails. */
tune_status db_connect(const char *path, db_access access, db **out, tune_error *err);

/* schema.c: checks that the file is ours, and for DB_WRITE creates or migrates it. */
tune_status schema_prepare(db *d, tune_error *err);

#endif
