#include "db/shared_locks.h"

#include <pthread.h>
#include <sqlite3.h>

sqlite3_vfs *db_file_system(void)
{
    return sqlite3_vfs_find(NULL);
}

tune_status db_share_locks(sqlite3_vfs *other, tune_error *err)
{
    /* Registering links a VFS into a list, so this copy of SQLite needs a struct of its own. */
    static sqlite3_vfs borrowed;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int result = other ? SQLITE_OK : SQLITE_NOMEM;
    pthread_mutex_lock(&lock);
    const sqlite3_vfs *own = db_file_system();
    if (other && own != other && own != &borrowed) {
        borrowed = *other;
        result = sqlite3_vfs_register(&borrowed, 1);
    }
    pthread_mutex_unlock(&lock);
    return result == SQLITE_OK
               ? TUNE_OK
               : fail(err, TUNE_SYSTEM, "cannot start SQLite: %s", sqlite3_errstr(result));
}
