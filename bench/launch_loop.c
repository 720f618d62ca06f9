/* launch_loop.c - for python.py: launches from C, inside the Python process that loads this. */
#include <time.h>
#include <tune_cuda.h>

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

/* The seconds that `count` launches of rms_norm take on the host, or -1. */
double time_launches(const int64_t size[2], void *const buffers[3], int count)
{
    static tune_db *db;
    static tune_cuda *cuda;
    if (!cuda &&
        (tune_open(NULL, 0, &db, NULL) != TUNE_OK || tune_cuda_open(db, &cuda, NULL) != TUNE_OK))
        return -1;
    const float eps = 1e-6F;
    const tune_scalar scalar = {"eps", &eps, sizeof eps};
    const double start = now();
    for (int i = 0; i < count; i++)
        if (tune_cuda_launch_with(cuda, "rms_norm", size, 2, buffers, 3, &scalar, 1, NULL, NULL) !=
            TUNE_OK)
            return -1;
    return now() - start;
}
