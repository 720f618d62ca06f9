#include "compile/precompiled.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "headers.pch"

static void write_folder(const char *ending, buffer *out)
{
    const char *parent = getenv("TMPDIR");
    buffer_printf(out, "%s/tune-pch-%s", parent && *parent == '/' ? parent : "/tmp", ending);
}

/* -1 if it is another user's, or in use. */
static int lock_folder(const char *path)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat about;
    if (fd < 0 ||
        (fstat(fd, &about) == 0 && about.st_uid == geteuid() && flock(fd, LOCK_EX | LOCK_NB) == 0))
        return fd;
    close(fd);
    return -1;
}

static void remove_folder(const char *path, int fd)
{
    unlinkat(fd, FILE_NAME, 0);
    rmdir(path);
    close(fd);
}

void precompiled_sweep(void)
{
    SCOPED(buffer) pattern = {0};
    write_folder("??????", &pattern);
    glob_t found = {0};
    if (!pattern.failed && glob(pattern.data, GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const int fd = lock_folder(found.gl_pathv[i]);
            if (fd >= 0)
                remove_folder(found.gl_pathv[i], fd);
        }
    globfree(&found);
}

static bool make_folder(precompiled *p)
{
    write_folder("XXXXXX", &p->folder);
    if (!p->folder.failed && mkdtemp(p->folder.data)) {
        p->folder_fd = lock_folder(p->folder.data);
        if (p->folder_fd >= 0)
            return true;
        rmdir(p->folder.data);
    }
    buffer_free(&p->folder);
    return false;
}

static bool has_last(const precompiled *p)
{
    return p->last < p->count && p->files[p->last].fd >= 0;
}

void precompiled_begin(precompiled *p, uint64_t key, buffer *options)
{
    p->last = 0;
    while (p->last < p->count && p->files[p->last].key != key)
        p->last++;
    if (has_last(p)) {
        buffer_printf(options, "--use-pch=/proc/self/fd/%d%c", p->files[p->last].fd, 0);
        p->uses++;
    } else if (p->last == p->count && p->count < MAX_PRECOMPILED && make_folder(p)) {
        p->files[p->count].key = key;
        buffer_printf(options, "--create-pch=%s/" FILE_NAME "%c", p->folder.data, 0);
    }
}

void precompiled_end(precompiled *p)
{
    if (!p->folder.length)
        return;
    p->files[p->count++].fd = openat(p->folder_fd, FILE_NAME, O_RDONLY | O_CLOEXEC);
    remove_folder(p->folder.data, p->folder_fd);
    buffer_free(&p->folder);
}

void precompiled_discard(precompiled *p)
{
    if (!has_last(p))
        return;
    close(p->files[p->last].fd);
    p->files[p->last].fd = -1;
}

void precompiled_free(precompiled *p)
{
    for (int i = 0; i < p->count; i++)
        if (p->files[i].fd >= 0)
            close(p->files[i].fd);
    *p = (precompiled){0};
}
