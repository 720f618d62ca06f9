#include "db/sql.h"

#include <string.h>

enum { MOST_COLUMNS = 24 };

#define CUT_SHORT "a write that was cut short; `tune list --db` on it puts that right"

/* The errno of the last failure, or 0 if it is not known. After a failed commit, only SQLite's file
 * object still has it. */
static int last_errno(db *d)
{
    int number = sqlite3_system_errno(d->sql);
    if (!number && sqlite3_errcode(d->sql) == SQLITE_IOERR)
        sqlite3_file_control(d->sql, "main", SQLITE_FCNTL_LAST_ERRNO, &number);
    return number;
}

void sql_set_error(db *d, tune_error *err)
{
    const int code = sqlite3_errcode(d->sql) & 0xff, system_error = last_errno(d);
    d->was_cut_short |= sqlite3_extended_errcode(d->sql) == SQLITE_READONLY_ROLLBACK;
    if (code == SQLITE_NOTADB)
        error_set(err, TUNE_DATABASE, "%s is not a database", d->path);
    else if (code == SQLITE_CORRUPT)
        error_set(err, TUNE_DATABASE, "%s is damaged: %s", d->path, sqlite3_errmsg(d->sql));
    else if (sqlite3_extended_errcode(d->sql) == SQLITE_READONLY_ROLLBACK)
        error_set(err, TUNE_DATABASE, "%s has " CUT_SHORT, d->path);
    else if (sqlite3_extended_errcode(d->sql) == SQLITE_CONSTRAINT_FOREIGNKEY)
        error_set(err, TUNE_DATABASE, "%s: the kernel was removed from it meanwhile", d->path);
    else if (code == SQLITE_FULL)
        error_set(err, TUNE_DATABASE, "%s: the disk is full", d->path);
    else if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system_error)
        error_set(err, TUNE_DATABASE, "%s: %s: %s", d->path, sqlite3_errmsg(d->sql),
                  strerror(system_error));
    else
        error_set(err, TUNE_DATABASE, "%s: %s", d->path, sqlite3_errmsg(d->sql));
}

bool db_needs_recovery(tune_status status, const tune_error *err)
{
    return status == TUNE_DATABASE && strstr(err->message, CUT_SHORT);
}

static tune_status prepare(db *d, const char *text, sqlite3_stmt **out, tune_error *err)
{
    size_t position = ITEM_COUNT(sqlite3_stmt *, &d->statements);
    if (map_find(&d->by_text, (uintptr_t)text, &position)) {
        *out = ITEMS(sqlite3_stmt *, &d->statements)[position];
        return TUNE_OK;
    }
    if (sqlite3_prepare_v2(d->sql, text, -1, out, NULL) != SQLITE_OK)
        return sql_fail(d, err);
    buffer_add(&d->statements, (const void *)out, sizeof(sqlite3_stmt *));
    if (d->statements.failed) {
        sqlite3_finalize(*out);
        return fail_no_memory(err);
    }
    return map_put(&d->by_text, (uintptr_t)text, position, err);
}

static int bind(sqlite3_stmt *statement, int position, const sql_value *v)
{
    switch (v->kind) {
    case SQL_INT:
        return sqlite3_bind_int64(statement, position, v->integer);
    case SQL_REAL:
        return sqlite3_bind_double(statement, position, v->real);
    case SQL_TEXT:
        return sqlite3_bind_text(statement, position, v->bytes, -1, SQLITE_STATIC);
    case SQL_BLOB:
        return sqlite3_bind_blob64(statement, position, v->bytes, v->length, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, position);
    }
}

static tune_status step_through(db *d, sqlite3_stmt *statement, sql_query query, sql_visitor *visit,
                                void *context, tune_error *err)
{
    for (size_t i = 0; i < query.count; i++)
        if (bind(statement, (int)i + 1, &query.values[i]) != SQLITE_OK)
            return sql_fail(d, err);
    int result;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW)
        if (visit)
            TRY(visit(statement, context, err));
    return result == SQLITE_DONE ? TUNE_OK : sql_fail(d, err);
}

tune_status sql_each(db *d, sql_query query, sql_visitor *visit, void *context, tune_error *err)
{
    sqlite3_stmt *statement = NULL;
    TRY(prepare(d, query.text, &statement, err));
    const tune_status status = step_through(d, statement, query, visit, context, err);
    sqlite3_reset(statement); /* releases the lock; it returns only the last step's error */
    return status;
}

tune_status sql_run(db *d, sql_query query, tune_error *err)
{
    return sql_each(d, query, NULL, NULL, err);
}

static tune_status take_integer(sqlite3_stmt *row, void *out, tune_error *err)
{
    (void)err;
    *(int64_t *)out = sqlite3_column_int64(row, 0);
    return TUNE_OK;
}

tune_status sql_integer(db *d, sql_query query, int64_t *out, tune_error *err)
{
    *out = 0;
    return sql_each(d, query, take_integer, out, err);
}

tune_status sql_is_true(db *d, sql_query query, bool *out, tune_error *err)
{
    int64_t found;
    TRY(sql_integer(d, query, &found, err));
    *out = found;
    return TUNE_OK;
}

tune_status sql_pass_row(sqlite3_stmt *row, void *target, tune_error *err)
{
    const row_target *to = target;
    sql_value values[MOST_COLUMNS];
    size_t count = 0;
    for (; count < COUNT(values) && (int)count < sqlite3_column_count(row); count++)
        values[count] = sql_column(row, (int)count);
    return sql_run(to->db, (sql_query){to->text, values, count}, err);
}

tune_status sql_append_text(sqlite3_stmt *row, void *out, tune_error *err)
{
    buffer_add_text(out, column_text(row, 0));
    return buffer_status(out, err);
}

tune_status sql_append_item(sqlite3_stmt *row, void *out, tune_error *err)
{
    buffer_add_item(out, column_text(row, 0));
    return buffer_status(out, err);
}

tune_status sql_script(db *d, const char *statements, tune_error *err)
{
    return sqlite3_exec(d->sql, statements, NULL, NULL, NULL) == SQLITE_OK ? TUNE_OK
                                                                           : sql_fail(d, err);
}

const char *column_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

sql_value sql_column(sqlite3_stmt *row, int column)
{
    sqlite3_value *v = sqlite3_column_value(row, column);
    switch (sqlite3_value_type(v)) {
    case SQLITE_NULL:
        return (sql_value){0};
    case SQLITE_INTEGER:
        return sql_int(sqlite3_value_int64(v));
    case SQLITE_FLOAT:
        return sql_real(sqlite3_value_double(v));
    case SQLITE_BLOB: {
        const void *bytes = sqlite3_value_blob(v); /* NULL if it is empty */
        return (sql_value){SQL_BLOB, .bytes = bytes ? bytes : "",
                           .length = bytes ? (size_t)sqlite3_value_bytes(v) : 0};
    }
    default:
        return sql_text((const char *)sqlite3_value_text(v));
    }
}
