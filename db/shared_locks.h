/* shared_locks.h - two copies of SQLite in one process, as libtune and libtune_engine each hold
 * one. POSIX locks belong to the process, so each copy would take the other's locks for its own and
 * drop them, which can corrupt a database. SQLite keeps track of its locks in its VFS, so they
 * share one. */
#ifndef DB_SHARED_LOCKS_H
#define DB_SHARED_LOCKS_H

#include "base/error.h"

struct sqlite3_vfs;

/* The VFS through which this copy opens files; NULL if SQLite cannot start. */
struct sqlite3_vfs *db_file_system(void);

/* From now on, this copy opens files through `other`, which must be the same at every call. */
tune_status db_share_locks(struct sqlite3_vfs *other, tune_error *err);

#endif
