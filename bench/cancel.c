/* How long a run takes to end after tune_run_cancel, at seeded moments. The target is a second.
 * Usage: cancel PROGRAM KERNEL SIZES SECONDS
 * PROGRAM is `tune`, or tests/tune_fake for the scripted GPU. Runs are cancelled within SECONDS,
 * and no time limit stops a kernel that hangs. It uses $TUNE_DB. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <tune_engine.h>
#include <unistd.h>

enum { RUNS = 10 };

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void *finish(void *run)
{
    return tune_run_finish(run, NULL) == TUNE_INTERRUPTED ? run : NULL;
}

/* Negative if the run was not there to be cancelled. */
static double time_cancel(const char *kernel, const tune_run_options *options, double after_s)
{
    tune_run *run;
    tune_error err;
    pthread_t thread;
    if (tune_run_create(kernel, options, &run, &err) != TUNE_OK) {
        fprintf(stderr, "%s\n", err.message);
        return -1;
    }
    void *was_cancelled = NULL;
    double start = 0;
    if (pthread_create(&thread, NULL, finish, run) == 0) {
        usleep((useconds_t)(1e6 * after_s));
        start = seconds();
        tune_run_cancel(run);
        pthread_join(thread, &was_cancelled);
    }
    tune_run_destroy(run);
    return was_cancelled ? seconds() - start : -1;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: cancel PROGRAM KERNEL SIZES SECONDS\n", stderr);
        return 2;
    }
    tune_run_options options = tune_run_defaults();
    options.program = argv[1];
    options.sizes = argv[3];
    options.fresh = 1;
    options.timeout_s = 3600;
    unsigned short seed[3] = {1, 2, 3};
    double longest = 0;
    int count = 0;
    for (int i = 0; i < RUNS; i++) {
        const double after_s = (i + erand48(seed)) / RUNS * strtod(argv[4], NULL);
        const double taken = time_cancel(argv[2], &options, after_s);
        if (taken >= 0)
            printf("cancelled after %.2f s, ended %.3f s later\n", after_s, taken);
        longest = fmax(longest, taken);
        count += taken >= 0;
    }
    printf("the longest of %d: %.3f s  <= 1\n", count, longest);
    return count == 0 || longest > 1;
}
