#include "cli/missing_shards.h"

#include "base/buffer.h"
#include "engine/share.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name; /* without its folder */
    int stem_length;
    long index, count;
    const char *extension;
} shard_file;

/* Reads a name that shard_path made. */
static bool read_name(const char *path, shard_file *out)
{
    static const char mark[] = ".shard-", of[] = "-of-";
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *found = strstr(name, mark);
    if (!found)
        return false;
    char *end;
    *out = (shard_file){name, (int)(found - name), .index = strtol(found + strlen(mark), &end, 10)};
    if (strncmp(end, of, strlen(of)) != 0)
        return false;
    out->count = strtol(end + strlen(of), &end, 10);
    out->extension = end;
    return out->index >= 0 && out->index < out->count && out->count <= MAX_SHARES;
}

static bool is_same_job(const shard_file *a, const shard_file *b)
{
    return a->count == b->count && a->stem_length == b->stem_length &&
           strncmp(a->name, b->name, (size_t)a->stem_length) == 0;
}

static void note_gaps(const shard_file *job, const bool *is_given, const notifier *notes)
{
    enum { MOST_NAMED = 20 };
    SCOPED(buffer) list = {0};
    long missing = 0, first = 0;
    for (long i = 0; i < job->count; i++) {
        if (is_given[i])
            continue;
        first = missing ? first : i;
        if (++missing <= MOST_NAMED)
            buffer_printf(&list, "%s%ld", missing > 1 ? ", " : "", i);
    }
    if (missing > MOST_NAMED)
        buffer_printf(&list, " and %ld more", missing - MOST_NAMED);
    if (missing)
        notify_note(notes,
                    "these files lack shard%s %s of %ld (%.*s.shard-%ld-of-%ld%s%s); unless that "
                    "was merged before, its share of the work is missing",
                    missing > 1 ? "s" : "", buffer_text(&list), job->count, job->stem_length,
                    job->name, first, job->count, job->extension, missing > 1 ? ", ..." : "");
}

void note_missing_shards(const char *const *paths, size_t count, const notifier *notes)
{
    bool *is_counted = calloc(count, sizeof *is_counted);
    for (size_t i = 0; is_counted && i < count; i++) {
        shard_file job, other;
        if (is_counted[i] || !read_name(paths[i], &job))
            continue;
        bool is_given[MAX_SHARES] = {false};
        for (size_t k = i; k < count; k++)
            if (read_name(paths[k], &other) && is_same_job(&job, &other))
                is_counted[k] = is_given[other.index] = true;
        note_gaps(&job, is_given, notes);
    }
    free(is_counted);
}
