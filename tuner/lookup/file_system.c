#include "lookup/file_system.h"

struct sqlite3_vfs *tune_private_file_system(void)
{
    return db_file_system();
}
