#include "db/sql.h"

#include "base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { WAIT_FOR_LOCK_MS = 60000 };

void db_start_up(void)
{
    /* SQLite's memory statistics take a lock at every allocation. If SQLite is already in use this
     * call fails, and they just stay on. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

tune_status db_choose_path(const char *given, buffer *out, tune_error *err)
{
    const char *chosen = given ? given : getenv("TUNE_DB");
    if (!given && (!chosen || !*chosen)) {
        TRY(path_of_user_folder(FOLDER_DATA, out, err));
        chosen = "tune.db";
    }
    buffer_add_text(out, chosen);
    return buffer_status(out, err);
}

static tune_status check_file(const char *path, const struct stat *about, tune_error *err)
{
    if (!S_ISREG(about->st_mode))
        return fail(err, TUNE_DATABASE, "%s is not a database: it is not a plain file", path);
    /* SQLite would take a file of one byte for an empty one, and write over it. */
    return about->st_size == 1 ? fail(err, TUNE_DATABASE, "%s is not a database", path) : TUNE_OK;
}

static tune_status check_path(const char *path, db_access access, tune_error *err)
{
    struct stat about;
    if (stat(path, &about) == 0)
        return check_file(path, &about, err);
    if (errno != ENOENT || !*path)
        return fail(err, TUNE_DATABASE, "cannot open the database '%s': %s", path, strerror(errno));
    if (access == DB_READ)
        return fail(err, TUNE_NOT_FOUND, "there is no database at %s", path);
    return file_make_parents(path, err);
}

static tune_status create_handle(const char *path, db_access access, db **out, tune_error *err)
{
    *out = malloc(sizeof **out);
    if (*out)
        **out = (db){.access = access, .path = strdup(path)};
    return *out && (*out)->path ? TUNE_OK : fail_no_memory(err);
}

tune_status db_connect(const char *path, db_access access, db **out, tune_error *err)
{
    TRY(create_handle(path, access, out, err));
    TRY(check_path(path, access, err));
    db *d = *out;
    /* With "./" before it, no name is taken for ":memory:" or a URI. */
    SCOPED(buffer) name = {0};
    buffer_printf(&name, "%s%s", path[0] == '/' ? "" : "./", path);
    TRY(buffer_status(&name, err));
    const int flags =
        access == DB_READ ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    if (sqlite3_open_v2(name.data, &d->sql, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK ||
        sqlite3_busy_timeout(d->sql, WAIT_FOR_LOCK_MS) != SQLITE_OK)
        return sql_fail(d, err);
    if (access == DB_WRITE && sqlite3_db_readonly(d->sql, "main") == 1)
        return fail(err, TUNE_DATABASE, "%s is read-only", path);
    if (access == DB_WRITE)
        TRY(sql_script(d, "PRAGMA foreign_keys = ON", err));
    return schema_prepare(d, err);
}

tune_status db_close_if_failed(tune_status status, db **d)
{
    if (status != TUNE_OK) {
        db_close(*d);
        *d = NULL;
    }
    return status;
}

tune_status db_open(const char *path, db_access access, db **out, tune_error *err)
{
    return db_close_if_failed(db_connect(path, access, out, err), out);
}

static tune_status connect_in_memory(db **out, tune_error *err)
{
    TRY(create_handle("the database in memory", DB_WRITE, out, err));
    db *d = *out;
    return sqlite3_open(":memory:", &d->sql) == SQLITE_OK ? schema_prepare(d, err)
                                                          : sql_fail(d, err);
}

tune_status db_open_in_memory(db **out, tune_error *err)
{
    return db_close_if_failed(connect_in_memory(out, err), out);
}

static tune_status connect_to_copy(db *source, db **out, tune_error *err)
{
    SCOPED(buffer) name = {0};
    buffer_printf(&name, "the temporary copy of %s", source->path);
    TRY(buffer_status(&name, err));
    TRY(create_handle(name.data, DB_WRITE, out, err));
    db *d = *out;
    if (sqlite3_open("", &d->sql) != SQLITE_OK)
        return sql_fail(d, err);
    sqlite3_backup *copying = sqlite3_backup_init(d->sql, "main", source->sql, "main");
    if (!copying)
        return sql_fail(d, err);
    const int result = sqlite3_backup_step(copying, -1);
    if (sqlite3_backup_finish(copying) != SQLITE_OK || result != SQLITE_DONE)
        return fail(err, TUNE_DATABASE, "cannot make %s: %s", d->path, sqlite3_errstr(result));
    return schema_prepare(d, err);
}

tune_status db_open_scratch_copy(db *source, db **out, tune_error *err)
{
    *out = NULL;
    return db_close_if_failed(connect_to_copy(source, out, err), out);
}

tune_status db_limit_cache(db *d, tune_error *err)
{
    return sql_script(d, "PRAGMA cache_size = 24", err);
}

void db_close(db *d)
{
    if (!d)
        return;
    for (size_t i = 0; i < ITEM_COUNT(sqlite3_stmt *, &d->statements); i++)
        sqlite3_finalize(ITEMS(sqlite3_stmt *, &d->statements)[i]);
    sqlite3_close(d->sql); /* cannot be busy, with every statement finalized */
    buffer_free(&d->statements);
    map_free(&d->by_text);
    free(d->path);
    free(d);
}

const char *db_path(const db *d)
{
    return d->path;
}

tune_status db_begin(db *d, tune_error *err)
{
    /* A transaction that starts as a reader and then writes would fail rather than wait. */
    return sql_run(d, PLAIN_QUERY(d->access == DB_WRITE ? "BEGIN IMMEDIATE" : "BEGIN"), err);
}

tune_status db_end(db *d, tune_status status, tune_error *err)
{
    if (status == TUNE_OK)
        status = sql_run(d, PLAIN_QUERY("COMMIT"), err);
    /* If this fails too, the journal stays, and whoever opens the file next rolls back. */
    if (!sqlite3_get_autocommit(d->sql))
        sql_script(d, "ROLLBACK", NULL);
    return status;
}
