/* file_system.h - what libtune lends to libtune_engine: see db/shared_locks.h. */
#ifndef LOOKUP_FILE_SYSTEM_H
#define LOOKUP_FILE_SYSTEM_H

#include "db/shared_locks.h"

struct sqlite3_vfs *tune_private_file_system(void);

#endif
