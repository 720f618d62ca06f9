/* pool.h - compiling on every core, in worker processes that are killed at a deadline.
 * A unit, or a part of one, is compiled once however often it is asked for, and not at all if the
 * cache has it. */
#ifndef COMPILE_POOL_H
#define COMPILE_POOL_H

#include "base/process.h"
#include "base/quota.h"
#include "model/program.h"
#include "model/unit.h"

enum { MAX_JOBS = 512 }; /* the most workers that a user may ask for */

typedef struct pool pool;
typedef struct build build;

/* One worker for each of `cores`, fewer if the limits or the machine's memory call for that. */
int pool_jobs_within(int64_t cores, quota limits);

/* The same, for the cores that this process may use and for its own cgroups. */
int pool_default_jobs(void);

/* Borrows `worker_program`, which is run as workers are needed. The caller ends *out with
 * pool_destroy. */
tune_status pool_create(const char *worker_program, int jobs, int arch, double limit_s, pool **out,
                        tune_error *err);
void pool_destroy(pool *p); /* accepts NULL; ends every build */

int pool_compiler_version(const pool *p);

/* Borrows `u` for the call. An urgent build goes ahead of the queue. Pair with build_release.
 * `arch` is the one given to pool_create, or another that pool_check_arch allows. */
tune_status pool_request(pool *p, int arch, const unit *u, bool urgent, build **out,
                         tune_error *err);
tune_status pool_check_arch(int arch, tune_error *err);
void build_release(build *b); /* accepts NULL */

/* NULL until the compile has ended; then valid until the build is released. */
const program *build_program(const build *b);

/* How long its latest compile took a worker; 0 if this pool has not compiled it.
 * Parts compile side by side, so the slowest counts. */
double build_seconds(const build *b);

/* Collects results, kills workers that are past their deadline, and starts queued builds.
 * It never blocks: use pool_watch to wait between calls. */
tune_status pool_service(pool *p, tune_error *err);
void pool_watch(const pool *p, watch *w);

typedef struct {
    int compiled, from_cache;
    double busy_s; /* summed over the workers */
} pool_totals;
pool_totals pool_work_done(const pool *p);

#endif
