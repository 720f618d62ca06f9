/* recovery.c - files whose last write was cut short: rolling them back, or reading a copy that was
 * rolled back. */
#include "db/sql.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char text[PATH_MAX + sizeof "-journal"];
} journal_path;

/* SQLite follows symbolic links, and keeps the journal beside the real file. */
static journal_path journal_of(const char *path)
{
    char real[PATH_MAX];
    journal_path out;
    snprintf(out.text, sizeof out.text, "%.*s-journal", PATH_MAX,
             realpath(path, real) ? real : path);
    return out;
}

bool db_has_journal(const char *path)
{
    return access(journal_of(path).text, F_OK) == 0;
}

void db_recover(const char *path)
{
    db *d = NULL;
    if (db_has_journal(path) && access(path, W_OK) == 0)
        db_open(path, DB_WRITE, &d, NULL); /* on failure, the next open reports why */
    db_close(d);
}

void db_remove(const char *path)
{
    unlink(journal_of(path).text);
    unlink(path);
}

/* Sets errno if it fails. */
static bool copy_file(const char *from, const char *to)
{
    const int in = open(from, O_RDONLY | O_CLOEXEC);
    const int out = in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = out < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(out, in, NULL, INT_MAX);
    const bool is_closed = out < 0 || close(out) == 0;
    if (in >= 0)
        close(in);
    return sent == 0 && is_closed;
}

static bool is_unchanged(const char *path, const struct stat *before)
{
    struct stat now;
    return stat(path, &now) == 0 && now.st_ino == before->st_ino &&
           now.st_size == before->st_size && now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

/* Leaves *out NULL if another process has rolled the file back meanwhile. */
static tune_status open_copy(const char *path, const char *copy, db **out, tune_error *err)
{
    const journal_path journal = journal_of(path);
    struct stat before;
    if (stat(journal.text, &before) != 0)
        return TUNE_OK;
    const bool is_copied = copy_file(path, copy) && copy_file(journal.text, journal_of(copy).text);
    const int why = errno;
    if (!is_unchanged(journal.text, &before))
        return TUNE_OK;
    if (!is_copied)
        return fail(err, TUNE_DATABASE, "cannot make the copy %s: %s", copy, strerror(why));
    db_recover(copy);
    TRY(db_open(copy, DB_READ, out, err));
    char *name = strdup(path);
    if (!name)
        return fail_no_memory(err);
    free((*out)->path);
    (*out)->path = name;
    (*out)->was_cut_short = true;
    return TUNE_OK;
}

/* The copy is deleted as soon as it is open, so nothing is left behind. */
static tune_status open_recovered_copy(const char *path, db **out, tune_error *err)
{
    const char *chosen = getenv("TMPDIR"), *parent = chosen && *chosen ? chosen : "/tmp";
    char folder[PATH_MAX], copy[PATH_MAX + sizeof "/copy.db"];
    snprintf(folder, sizeof folder, "%s/tune-XXXXXX", parent);
    if (!mkdtemp(folder))
        return fail(err, TUNE_DATABASE, "cannot make a copy in %s: %s", parent, strerror(errno));
    snprintf(copy, sizeof copy, "%s/copy.db", folder);
    const tune_status status = open_copy(path, copy, out, err);
    db_remove(copy);
    rmdir(folder);
    return status;
}

tune_status db_open_as_committed(const char *path, db **out, tune_error *err)
{
    tune_status status = db_connect(path, DB_READ, out, err);
    const bool needs_recovery = status != TUNE_OK && *out && (*out)->was_cut_short;
    if (needs_recovery) {
        db_close(*out);
        *out = NULL;
        status = open_recovered_copy(path, out, err);
        if (status != TUNE_OK)
            error_prefix(err, "%s has a write that was cut short", path);
        else if (!*out)
            status = db_connect(path, DB_READ, out, err);
    }
    return db_close_if_failed(status, out);
}
