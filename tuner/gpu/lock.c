#include "gpu/lock.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int gpu_lock_open(const char *uuid)
{
    if (!*uuid)
        return -1;
    /* Not $TMPDIR, which a scheduler sets apart for each job. */
    char path[128];
    snprintf(path, sizeof path, "/tmp/tune-gpu-%s.lock", uuid);
    const int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    const int made = open(path, flags | O_CREAT | O_EXCL, 0644);
    if (made < 0)
        return open(path, flags);
    fchmod(made, 0644); /* override the umask, so that other users can open it */
    return made;
}

static void interrupt_wait(int number)
{
    (void)number;
}

double gpu_lock_acquire(int lock, void (*still_waiting)(void))
{
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) == 0)
        return 0;
    /* Block, since polling would keep missing the short gaps between another process's races. */
    const double start = clock_now();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt_wait}, NULL);
    for (alarm(1); flock(lock, LOCK_EX) != 0 && errno == EINTR; alarm(1))
        still_waiting();
    alarm(0);
    return clock_now() - start;
}

void gpu_lock_release(int lock)
{
    if (lock >= 0)
        flock(lock, LOCK_UN);
}

/* The mark is a record lock on the same file, which Linux keeps apart from flock's. Without it,
 * another run only fails where it might have waited. */
void gpu_lock_mark_memory(int lock, bool is_held)
{
    if (lock >= 0)
        fcntl(lock, F_SETLK, &(struct flock){.l_type = is_held ? F_RDLCK : F_UNLCK});
}

bool gpu_lock_others_hold_memory(int lock)
{
    struct flock other = {.l_type = F_WRLCK};
    return lock >= 0 && fcntl(lock, F_GETLK, &other) == 0 && other.l_type == F_RDLCK;
}
