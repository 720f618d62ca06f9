/* lookup.c - times libtune for lookup.py. Prints one JSON object.
 *
 *   bench_lookup DATABASE KERNEL RANK NEW_SIZES TOKENS
 *
 * Times are the thread's CPU time, so that a busy machine does not count against the library. */
#include "base/random.h"
#include "tune.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_RANK = 8, REPEATS = 2000000, EARLY_SIZES = 1000, SHAPES = 4 };

typedef struct {
    tune_db *db;
    const char *kernel;
    int rank;
    rng random;
} bench;

static void require(tune_status status, const tune_error *err)
{
    if (status == TUNE_OK)
        return;
    fprintf(stderr, "bench_lookup: %s\n", err->message);
    exit(1);
}

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

/* The most that the process has had resident. */
static double peak_mb(void)
{
    static const char label[] = "VmHWM:";
    FILE *file = fopen("/proc/self/status", "re");
    double kib = NAN;
    for (char line[256]; file && fgets(line, sizeof line, file);)
        if (strncmp(line, label, strlen(label)) == 0)
            kib = strtod(line + strlen(label), NULL);
    if (file)
        fclose(file);
    return kib * 1024 / 1e6;
}

static void ask(const bench *b, const int64_t *size)
{
    const tune_answer *answer;
    tune_error err;
    require(tune_lookup(b->db, b->kernel, "Made-up Card", 90, size, b->rank, &answer, &err), &err);
    tune_answer_release(answer);
}

/* Extents from 256 to 16384, even in their logarithms. Returns the mean time. */
static double ask_new_sizes(bench *b, long count)
{
    const double start = now_us();
    for (long n = 0; n < count; n++) {
        int64_t size[MOST_RANK];
        for (int i = 0; i < b->rank; i++)
            size[i] = (int64_t)exp2(8 + 6 * rng_unit(&b->random));
        ask(b, size);
    }
    return (now_us() - start) / (double)count;
}

static double ask_again(const bench *b)
{
    const int64_t size[MOST_RANK] = {1000, 1000, 1000, 1000, 1000, 1000, 1000, 1000};
    ask(b, size);
    const double start = now_us();
    for (int n = 0; n < REPEATS; n++)
        ask(b, size);
    return (now_us() - start) / REPEATS;
}

/* As an inference server does: every token count up to `tokens`, in a scattered order, for each of
 * a few shapes. Returns the mean time once all have been seen. */
static double ask_in_cycles(const bench *b, int64_t tokens)
{
    double start = 0;
    for (int64_t n = 0; n < SHAPES * tokens + REPEATS; n++) {
        int64_t size[MOST_RANK] = {1 + n / SHAPES * 7919 % tokens};
        for (int i = 1; i < b->rank; i++)
            size[i] = 1024 << n % SHAPES;
        if (n == SHAPES * tokens)
            start = now_us();
        ask(b, size);
    }
    return (now_us() - start) / REPEATS;
}

int main(int argc, char **argv)
{
    const long rank = argc == 6 ? strtol(argv[3], NULL, 10) : 0;
    const long count = argc == 6 ? strtol(argv[4], NULL, 10) : 0;
    const long tokens = argc == 6 ? strtol(argv[5], NULL, 10) : 0;
    if (rank < 1 || rank > MOST_RANK || count < 0 || tokens < 0) {
        fputs("usage: bench_lookup DATABASE KERNEL RANK NEW_SIZES TOKENS\n", stderr);
        return 2;
    }
    bench b = {.kernel = argv[2], .rank = (int)rank};
    tune_error err;
    const double before_mb = peak_mb(), start = now_us();
    require(tune_open(argv[1], 0, &b.db, &err), &err);
    ask_new_sizes(&b, 1);
    const double open_us = now_us() - start;
    printf("{\"open_ms\": %g, \"open_mb\": %g", open_us / 1e3, peak_mb() - before_mb);
    if (count > 4 * EARLY_SIZES) {
        const long half = count / 2;
        const double early = ask_new_sizes(&b, EARLY_SIZES);
        const double middle = ask_new_sizes(&b, half - EARLY_SIZES);
        const double half_mb = peak_mb() - before_mb, late = ask_new_sizes(&b, half);
        const double total_us =
            early * EARLY_SIZES + middle * (double)(half - EARLY_SIZES) + late * (double)half;
        printf(", \"early_us\": %g, \"new_us\": %g, \"half_mb\": %g, \"end_mb\": %g", early,
               total_us / (double)(2 * half), half_mb, peak_mb() - before_mb);
        printf(", \"repeat_ns\": %g", 1e3 * ask_again(&b));
    }
    if (tokens > 0) {
        printf(", \"cycle_ns\": %g", 1e3 * ask_in_cycles(&b, tokens));
        printf(", \"cycle_mb\": %g", peak_mb() - before_mb);
    }
    puts("}");
    tune_close(b.db);
    return 0;
}
