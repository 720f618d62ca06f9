/* quota.h - what a container or a batch system lets this process use: its cgroups' limits. */
#ifndef BASE_QUOTA_H
#define BASE_QUOTA_H

#include <stdint.h>

#define QUOTA_OF_SELF "/proc/self"

/* INT64_MAX, or near it, where there is no limit or it cannot be read. */
typedef struct {
    int64_t cores; /* rounded up */
    int64_t memory_bytes;
} quota;

/* The tightest limits of a process's cgroups, v1 and v2, and of their ancestors. `process_folder`
 * holds the files `cgroup` and `mountinfo`. */
quota quota_read(const char *process_folder);

#endif
