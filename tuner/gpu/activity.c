#include "gpu/activity.h"

#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* An announcement is one word, so that it is never seen in part: a count of them, then whether it
 * is a launch, and in the low byte whose. */
enum { LAUNCHING = 1 << 8, COUNT_SHIFT = 9 };
_Static_assert(MAX_ENTRANTS - (int)BUSY_WITH_BASELINE <= LAUNCHING, "whose must fit in a byte");

struct activity_board {
    int fd;
    _Atomic uint64_t *word;
    uint64_t seen;
};

static tune_status refuse(tune_error *err)
{
    return fail(err, TUNE_SYSTEM, "cannot share memory with a GPU worker: %s", strerror(errno));
}

static tune_status map_board(int fd, activity_board **out, tune_error *err)
{
    activity_board *b = *out = malloc(sizeof *b);
    if (!b) {
        close(fd);
        return fail_no_memory(err);
    }
    void *word = mmap(NULL, sizeof *b->word, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *b = (activity_board){fd, .word = word == MAP_FAILED ? NULL : word};
    return b->word ? TUNE_OK : refuse(err);
}

tune_status activity_board_create(activity_board **out, tune_error *err)
{
    *out = NULL;
    const int file = memfd_create("tune-activity", MFD_CLOEXEC);
    if (file < 0)
        return refuse(err);
    const int fd = ftruncate(file, sizeof(uint64_t)) == 0
                       ? fcntl(file, F_DUPFD_CLOEXEC, WORKER_SHARED_FD + 1)
                       : -1;
    const tune_status status = fd < 0 ? refuse(err) : map_board(fd, out, err);
    close(file);
    return status;
}

tune_status activity_board_open(activity_board **out, tune_error *err)
{
    return map_board(WORKER_SHARED_FD, out, err);
}

void activity_board_destroy(activity_board *b)
{
    if (!b)
        return;
    if (b->word)
        munmap((void *)b->word, sizeof *b->word);
    close(b->fd);
    free(b);
}

int activity_board_fd(const activity_board *b)
{
    return b->fd;
}

bool activity_board_read(activity_board *b, gpu_activity *out)
{
    const uint64_t before = b->seen;
    b->seen = *b->word;
    *out = (gpu_activity){(int)(b->seen & 0xff) + BUSY_WITH_BASELINE, b->seen & LAUNCHING};
    return b->seen != before;
}

void activity_board_announce(activity_board *b, gpu_activity activity)
{
    const uint64_t count = (*b->word >> COUNT_SHIFT) + 1;
    *b->word = count << COUNT_SHIFT | (activity.launching ? LAUNCHING : 0) |
               (uint64_t)(activity.who - BUSY_WITH_BASELINE);
}
