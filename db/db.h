/* db.h - measurements that outlive the process: one SQLite file. One thread per handle.
 * Every function names the file in its error. docs/database.md describes the format. */
#ifndef DB_DB_H
#define DB_DB_H

#include "base/buffer.h"

typedef struct db db;

/* Makes SQLite quicker for the whole process. Only a program's main function may call it, before
 * any database is opened. */
void db_start_up(void);

/* Appends `given`. If that is NULL: $TUNE_DB, or else tune.db in the user's data folder. */
tune_status db_choose_path(const char *given, buffer *out, tune_error *err);

typedef enum {
    DB_READ,  /* never changes the file; TUNE_NOT_FOUND if there is none */
    DB_WRITE, /* creates it, and its folder, or brings an older format up to date */
} db_access;

/* A newer or foreign file is refused and left untouched. The caller ends *out with db_close. */
tune_status db_open(const char *path, db_access access, db **out, tune_error *err);

/* An empty database for DB_WRITE that lasts only until it is closed. */
tune_status db_open_in_memory(db **out, tune_error *err);

/* Likewise, but a copy of `source`, in a temporary file. */
tune_status db_open_scratch_copy(db *source, db **out, tune_error *err);
void db_close(db *d); /* accepts NULL */

/* Returns `status`. Unless that is TUNE_OK, it first closes *d and sets it to NULL. */
tune_status db_close_if_failed(tune_status status, db **d);

/* Shrinks SQLite's page cache, for a reader that seldom reads a page twice. */
tune_status db_limit_cache(db *d, tune_error *err);

const char *db_path(const db *d);
#define db_fail_damaged(d, err, what)                                                              \
    fail(err, TUNE_DATABASE, "%s is damaged: %.200s", db_path(d), what)

/* A writer that was killed in mid-commit leaves a journal, and DB_READ cannot open the file until
 * that is rolled back. This does so, if there is one and the file may be written. */
void db_recover(const char *path);
bool db_has_journal(const char *path);
bool db_needs_recovery(tune_status status, const tune_error *err); /* is that why a read failed? */

/* As db_open with DB_READ. Where that needs db_recover, it opens a recovered copy instead, made in
 * $TMPDIR, and leaves the file and its journal as they are. */
tune_status db_open_as_committed(const char *path, db **out, tune_error *err);

/* Deletes a file that no other process knows of, and its journal. */
void db_remove(const char *path);

/* A transaction: for DB_WRITE the right to write, for DB_READ an unchanging view. db_begin waits
 * for other processes. db_end commits if `status` is TUNE_OK and rolls back if not. It returns
 * `status`, or the error of a failed commit. */
tune_status db_begin(db *d, tune_error *err);
tune_status db_end(db *d, tune_status status, tune_error *err);

#endif
