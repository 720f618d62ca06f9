/* live_parts.h - a live backend from the inside. */
#ifndef ENGINE_LIVE_PARTS_H
#define ENGINE_LIVE_PARTS_H

#include "base/hash.h"
#include "engine/live_backend.h"
#include "engine/result_cache.h"
#include "engine/supervisor.h"

/* One GPU, and the race that it has in hand. */
typedef struct {
    supervisor *supervisor;      /* NULL once the card is lost */
    job *racing;                 /* in neither queue */
    entrant *sent[MAX_ENTRANTS]; /* those of its entrants that are in the race */
    int sent_count;
    algorithm_choice sent_algorithm;
    entrant *suspect; /* of the last worker's death, until the card has shown itself sound */
    outcome suspect_failure;
    const workload *last_raced; /* only ever compared */
    bool crowded;               /* the sizes do not all fit it at once */
    int card_failures;          /* in a row, with no kernel to blame */
    double waited_s;
} card_state;

typedef struct live_backend {
    backend backend;
    spec *spec;
    live_options options;
    struct live_backend *first; /* it owns the pool */
    pool *pool;
    build *support; /* NULL until the first job */
    bool opened;
    card_state cards[MAX_GPUS]; /* in the order of backend.gpus */
    card_set working;           /* those that are not lost */
    int next_card;              /* gets the first choice of jobs */
    twins twins;
    buffer message;
    map warnings_told; /* by the compiler; only the first backend has any */
} live_backend;

static inline uint64_t problem_key(const workload *work)
{
    return size_hash(hash_int(work->problem.hash, work->inputs), &work->size);
}

static inline bool is_untried(const entrant *e)
{
    return e->result.verdict == VERDICT_OK && e->result.sample_count == 0 && !e->result.is_checked;
}

/* live_compile.c: a job's way to the GPU. */

tune_status compile_job(live_backend *l, job *j, tune_error *err);
tune_status compile_support(live_backend *l, tune_error *err);

/* Finishes the waiting jobs that need no GPU, and marks those that are ready for one. */
void update_waiting_jobs(live_backend *l);

/* live_race.c */

tune_status start_races(live_backend *l, tune_error *err);

/* live_results.c */

tune_status poll_workers(live_backend *l, tune_error *err);

#endif
