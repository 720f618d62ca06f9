#include "compile/cache_cap.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_MIB = 1024, BLOCK = 4096, ENTRY_LEVEL = 3 };

typedef struct {
    double used; /* in seconds */
    int64_t bytes;
    size_t path; /* where it starts in the list of paths */
} entry;

tune_status cache_cap(int64_t *out, tune_error *err)
{
    const char *text = secure_getenv("TUNE_CACHE_MIB");
    int64_t mib = DEFAULT_MIB;
    if (text && *text && (!text_to_int(text, &mib) || mib < 1 || mib > INT64_MAX >> 20))
        return fail(err, TUNE_BAD_INPUT,
                    "TUNE_CACHE_MIB must be a whole number of MiB, 1 or more; not '%.80s'", text);
    *out = mib << 20;
    return TUNE_OK;
}

/* Only names like cubins-7/0a/0a1b2c3d4e5f6789 are the cache's. Anything else is the user's. */
static bool is_own(const FTSENT *f)
{
    if (f->fts_level == 1)
        return fnmatch(CACHE_PREFIX "-+([0-9])", f->fts_name, FNM_EXTMATCH) == 0;
    const size_t digits = f->fts_level == ENTRY_LEVEL ? 16 : 2;
    return f->fts_level == 0 ||
           (strspn(f->fts_name, "0123456789abcdef") == digits && !f->fts_name[digits]);
}

/* It follows no link below `folder`, so it cannot leave the cache. */
static void list_entries(char *folder, buffer *entries, buffer *paths)
{
    FTS *walk =
        fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return;
    for (FTSENT *f; (f = fts_read(walk));) {
        if (!is_own(f))
            fts_set(walk, f, FTS_SKIP);
        if (!is_own(f) || f->fts_level != ENTRY_LEVEL || f->fts_info != FTS_F)
            continue;
        const struct timespec used = f->fts_statp->st_mtim;
        const entry e = {(double)used.tv_sec + 1e-9 * (double)used.tv_nsec,
                         roundup(f->fts_statp->st_size, BLOCK), paths->length};
        buffer_add(entries, &e, sizeof e);
        buffer_add_item(paths, f->fts_path);
    }
    fts_close(walk);
}

static int newest_first(const void *a, const void *b)
{
    const entry *x = a, *y = b;
    return (x->used < y->used) - (x->used > y->used);
}

static void trim(char *folder, int64_t room)
{
    SCOPED(buffer) entries = {0}, paths = {0};
    list_entries(folder, &entries, &paths);
    if (!entries.length || entries.failed || paths.failed)
        return;
    qsort(entries.data, ITEM_COUNT(entry, &entries), sizeof(entry), newest_first);
    for (size_t i = 0; i < ITEM_COUNT(entry, &entries); i++) {
        room -= ITEMS(entry, &entries)[i].bytes;
        if (room < 0)
            unlink(paths.data + ITEMS(entry, &entries)[i].path); /* another may have been first */
    }
}

/* The tally is a file that gains a byte for each block that any process stores. Without one, the
 * cache has never been measured. */
static bool is_time_to_trim(const char *tally, size_t bytes, int64_t period)
{
    const bool is_new = access(tally, F_OK) != 0;
    const int fd = open(tally, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (fd < 0)
        return false;
    SCOPED(buffer) marks = {0};
    const bool counted = buffer_extend(&marks, howmany(bytes, BLOCK)) &&
                         write(fd, marks.data, marks.length) == (ssize_t)marks.length;
    const bool is_due = is_new || !counted || lseek(fd, 0, SEEK_CUR) >= period / BLOCK;
    const bool is_reset = is_due && ftruncate(fd, 0) == 0;
    close(fd);
    return is_reset;
}

void cache_count_entry(size_t bytes)
{
    SCOPED(buffer) folder = {0}, tally = {0};
    int64_t cap = 0;
    if (cache_cap(&cap, NULL) != TUNE_OK ||
        path_of_user_folder(FOLDER_CACHE, &folder, NULL) != TUNE_OK)
        return;
    buffer_printf(&tally, "%s" CACHE_PREFIX ".tally", folder.data);
    if (!tally.failed && is_time_to_trim(tally.data, bytes, cap / 8))
        trim(folder.data, cap - cap / 8);
}
