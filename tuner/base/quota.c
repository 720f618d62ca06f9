#include "base/quota.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool read_in(const char *folder, const char *name, buffer *text)
{
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s/%s", folder, name);
    return !path.failed && file_read(path.data, text, NULL) == TUNE_OK;
}

/* The file's first or second number. It is not positive for "max", "-1" or a missing file. */
static int64_t read_number(const char *folder, const char *name, bool second)
{
    SCOPED(buffer) text = {0};
    if (!read_in(folder, name, &text))
        return 0;
    const char *start = buffer_text(&text);
    return strtoll(second ? strchrnul(start, ' ') : start, NULL, 10);
}

static void limit_cores(quota *q, int64_t time, int64_t period)
{
    if (time > 0 && period > 0)
        q->cores = MIN(q->cores, (time - 1) / period + 1);
}

static void read_group(const char *folder, quota *q)
{
    static const char *const memory_files[] = {"memory.max", "memory.high",
                                               "memory.limit_in_bytes"};
    limit_cores(q, read_number(folder, "cpu.max", false), read_number(folder, "cpu.max", true));
    limit_cores(q, read_number(folder, "cpu.cfs_quota_us", false),
                read_number(folder, "cpu.cfs_period_us", false));
    for (size_t i = 0; i < COUNT(memory_files); i++) {
        const int64_t bytes = read_number(folder, memory_files[i], false);
        if (bytes > 0)
            q->memory_bytes = MIN(q->memory_bytes, bytes);
    }
}

/* `root` is the group that is seen at `mount`. In a container that is often the process's own. */
static void read_with_ancestors(const char *root, const char *mount, const char *group, quota *q)
{
    const size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    const bool below = strncmp(group, root, hidden) == 0 && group[hidden] == '/';
    SCOPED(buffer) folder = {0};
    buffer_printf(&folder, "%s%s/", mount, below ? group + hidden : "");
    while (!folder.failed && folder.length > strlen(mount)) {
        buffer_truncate(&folder, (size_t)(strrchr(folder.data, '/') - folder.data));
        read_group(folder.data, q);
    }
}

/* A line of mountinfo is "ID PARENT DEVICE ROOT MOUNT ... - TYPE SOURCE OPTIONS", and each item of
 * `groups` is "ID:CONTROLLERS:GROUP". Version 2 names no controllers. */
static void read_mount(char *line, const buffer *groups, quota *q)
{
    const char *type = strstr(line, " - cgroup"), *root = NULL;
    for (int i = 0; i < 4; i++)
        root = strsep(&line, " ");
    const char *mount = strsep(&line, " ");
    if (!type || !line || type < line)
        return;
    FOR_EACH_ITEM (entry, groups) {
        const char *first = strchr(entry, ':'), *second = first ? strchr(first + 1, ':') : NULL;
        const size_t length = second ? (size_t)(second - first - 1) : 0;
        const char *options = strrchr(type, ' ');
        if (second && (length ? memmem(options, strlen(options), first + 1, length) != NULL
                              : strstr(type, " - cgroup2 ") != NULL))
            read_with_ancestors(root, mount, second + 1, q);
    }
}

quota quota_read(const char *process_folder)
{
    quota q = {INT64_MAX, INT64_MAX};
    SCOPED(buffer) groups = {0}, mounts = {0};
    if (!read_in(process_folder, "cgroup", &groups) ||
        !read_in(process_folder, "mountinfo", &mounts))
        return q;
    for (size_t i = 0; i < groups.length; i++)
        if (groups.data[i] == '\n')
            groups.data[i] = '\0';
    for (char *rest = mounts.data; rest;)
        read_mount(strsep(&rest, "\n"), &groups, &q);
    return q;
}
