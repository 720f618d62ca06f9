/* schema.c - the file's format. A released step is never edited: a change is one more step. */
#include "db/objective_parts.h"

#include "base/embedded.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

enum { APPLICATION_ID = 0x74756e65 /* "tune" */ };

/* Step i turns format i into format i + 1. Format 0 is an empty file. */
static const char *const migrations[] = {"db/migrations/1.sql", "db/migrations/2.sql"};
enum { FORMAT = COUNT(migrations) };

/* A reader leaves a file of format 1 as it is, and these temporary tables take the place of those
 * that an upgrade would add. `temp_store` is set first because changing it later, as a merge would,
 * drops them. */
static const char format_1_as_2[] =
    "PRAGMA temp_store = MEMORY;"
    "CREATE TEMP TABLE checks (" CHECK_COLUMNS ");"
    "CREATE TEMP TABLE winners (" WINNER_COLUMNS ");"
    "CREATE TEMP TABLE flaky_configs (kernel_id, config, size);"
    "CREATE TEMP TABLE served_sizes (" SERVED_COLUMNS ");"
    "CREATE TEMP VIEW programs AS SELECT *, 0 AS inflated_bytes FROM main.programs;"
    "CREATE TEMP VIEW unchecked_problems (problem_id) AS"
    " SELECT id FROM problems WHERE origin = 'measured'";

static tune_status fail_foreign(const db *d, tune_error *err)
{
    return fail(err, TUNE_DATABASE, "%s is another program's database", d->path);
}

/* Looks at the raw header first, because SQLite's first read would apply another program's journal
 * or log to that program's file. It reads through SQLite's descriptor, because closing one of our
 * own would drop this process's locks on the file. */
static tune_status check_header(db *d, tune_error *err)
{
    enum { WRITE_VERSION_AT = 18, WAL = 2, PAGES_AT = 28, APPLICATION_AT = 68 };
    sqlite3_file *file = NULL;
    char header[100];
    sqlite3_file_control(d->sql, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (!file || !file->pMethods ||
        file->pMethods->xRead(file, header, sizeof header, 0) != SQLITE_OK ||
        memcmp(header, "SQLite format 3", sizeof "SQLite format 3") != 0)
        return TUNE_OK;
    uint32_t pages, application;
    memcpy(&pages, header + PAGES_AT, sizeof pages);
    memcpy(&application, header + APPLICATION_AT, sizeof application);
    const bool is_used = ntohl(pages) > 1 || header[WRITE_VERSION_AT] == WAL;
    return is_used && ntohl(application) != APPLICATION_ID ? fail_foreign(d, err) : TUNE_OK;
}

static tune_status read_format(db *d, int64_t *format, tune_error *err)
{
    int64_t application, objects;
    TRY(sql_integer(d, PLAIN_QUERY("PRAGMA application_id"), &application, err));
    TRY(sql_integer(d, PLAIN_QUERY("PRAGMA user_version"), format, err));
    if (application == APPLICATION_ID && *format > FORMAT)
        return fail(
            err, TUNE_DATABASE,
            "%s was written by a newer tune: its format is %lld, and this one reads up to %d",
            d->path, (long long)*format, FORMAT);
    if (application == APPLICATION_ID && *format > 0)
        return TUNE_OK;
    TRY(sql_integer(d, PLAIN_QUERY("SELECT count(*) FROM sqlite_master"), &objects, err));
    return application != 0 || *format != 0 || objects != 0 ? fail_foreign(d, err) : TUNE_OK;
}

static tune_status migrate(db *d, tune_error *err)
{
    int64_t format;
    TRY(read_format(d, &format, err)); /* another process may have got here first */
    for (; format < FORMAT; format++)
        TRY(sql_script(d, embedded_text(migrations[format]), err));
    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
             APPLICATION_ID, FORMAT);
    return sql_script(d, stamp, err);
}

tune_status schema_prepare(db *d, tune_error *err)
{
    int64_t format = 0;
    TRY(check_header(d, err));
    TRY(sql_script(d, "BEGIN", err)); /* so that a file being created is not seen half made */
    TRY(db_end(d, read_format(d, &format, err), err));
    if (format == FORMAT)
        return TUNE_OK;
    d->is_format_1 = d->access == DB_READ && format == 1;
    if (d->is_format_1)
        return sql_script(d, format_1_as_2, err);
    if (d->access == DB_READ)
        return fail(err, TUNE_NOT_FOUND, "%s is empty", d->path);
    TRY(db_begin(d, err));
    return db_end(d, migrate(d, err), err);
}
