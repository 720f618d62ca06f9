/* backend.h - where a run gets its times: compile and GPU workers, or a recording of their
 * results. Jobs go in and come back finished, in any order. */
#ifndef ENGINE_BACKEND_H
#define ENGINE_BACKEND_H

#include "base/hash.h"
#include "compile/pool.h"
#include "db/problems.h"
#include "gpu/protocol.h"
#include "lua/spec/spec.h"

#include <sys/queue.h>

/* Bit i stands for a backend's card i. */
typedef uint32_t card_set;
#define ANY_CARD UINT32_MAX

static inline card_set card_bit(int position)
{
    return (card_set)1 << position;
}

/* The problem at one size, as a backend needs to know it. */
typedef struct workload {
    size size;
    input_set inputs;
    problem problem;
    config reference; /* gives the right output: a configuration, or REFERENCE_VARIANT */
    double best_us;   /* so far, or 0 */
    bool drops_none;  /* a slower configuration may win, so its timing is not cut short */
    double deadline;  /* for its search, by clock_now; or 0 */
    void *owner;      /* of its jobs; the backend does not use it */
    int data_fd;      /* open while problem.plan.data_path is set */

    /* Kept by job_parts.h. */
    struct workload *whole;     /* of which it is a part; or NULL */
    struct workload *next_part; /* the list of a whole one's parts, which it owns */
    uint64_t work_key;          /* a part's: from spec_work_key */
    int failed_references;      /* likewise */

    /* Kept by the backend. */
    double gpu_s;                      /* spent on it */
    double reference_s;                /* the reference's shortest run, or 0 */
    bool reference_has_run;            /* without failing, in this run */
    algorithm_choice algorithm_choice; /* for its baseline */
    card_set full_cards;               /* those that had too little free memory for it */
} workload;

/* Puts the problem's data where GPU workers can read it, until workload_end. */
tune_status workload_share_data(workload *work, const buffer *data, tune_error *err);
void workload_end(workload *work);

/* Workloads with the same key can share their buffers on a GPU. */
static inline uint64_t workload_key(const workload *work)
{
    return size_hash(hash_int(work->problem.hash, work->inputs), &work->size);
}

/* A kernel in a job. */
typedef struct {
    point point;
    outcome result;

    /* Set by a backend that compiles. */
    int card; /* that timed it: a position in backend.gpus */
    launch_plan plan;
    build *build;
    double compile_s;   /* what its build took a worker; 0 if it came from the cache */
    buffer entries;     /* the unit's, until its program has been matched with the plan */
    uint64_t unit;      /* unit_hash(0, ...) */
    uint64_t cache_key; /* see result_cache.h; 0 until it is needed */
} entrant;

static inline bool is_untried(const entrant *e)
{
    return e->result.verdict == VERDICT_OK && e->result.sample_count == 0 && !e->result.is_checked;
}

typedef struct job {
    race_kind kind;
    workload *work;
    bool owns_work;           /* no other job uses `work`, so the GPU need not keep it */
    bool is_own_reference;    /* its one entrant is also the reference */
    sanitizer_tool sanitizer; /* for RACE_SANITIZE */
    bool urgent;              /* compile it ahead of the rest */
    card_set avoided_cards;   /* it goes to these only if there is no other */
    bool is_ready;            /* it has compiled; kept by the backend */
    bool cancelled;           /* it came back untried */
    tune_error error;         /* unless TUNE_OK, this size cannot be measured */
    entrant reference, checker, baseline_kernel;
    check_weakness weakness;
    outcome baseline;
    double tuned_baseline_us; /* or 0 */
    char baseline_name[32];
    bool without_baseline; /* the baseline has cost a worker, and is not run again */
    struct job *whole;     /* see job_parts.h; it is destroyed with the last of its parts */
    int parts_left;
    TAILQ_ENTRY(job) link;
    int count;
    entrant entrants[];
} job;

typedef TAILQ_HEAD(job_queue, job) job_queue;

/* Borrows `work`. If that is NULL, the job gets a workload of its own, which starts as zeros. */
tune_status job_create(race_kind kind, workload *work, const point *points, int count, job **out,
                       tune_error *err);
void job_destroy(job *j); /* accepts NULL; before its backend is destroyed */

/* What the summary reports of one card. */
typedef struct {
    int index; /* CUDA's */
    int races;
    double busy_s;
    bool is_lost;
} gpu_record;

/* What the summary reports of this run's cover stage. */
typedef struct {
    int probes; /* sizes */
    double seconds;
} cover_record;

/* There is one backend for each model of GPU. A job is never split between its cards. */
typedef struct backend backend;
struct backend {
    backend *next; /* that of another model, or NULL */
    device device;
    peak_rates peaks;
    gpu_record gpus[MAX_GPUS];
    cover_record cover;
    int gpu_count;   /* 0 for a recording */
    tune_error loss; /* unless TUNE_OK, why its last card was dropped */
    origin origin;
    cache_mode cache;
    pool *pool; /* of compilers, which the first backend owns; NULL for a recording */
    int cores;
    int width;         /* how many jobs of one size keep it busy */
    int driver, nvrtc; /* versions, or 0 */
    uint64_t hash;     /* of whatever else decides its answers */
    char note[512];    /* to tell the user when the run starts, or "" */
    job_queue waiting, finished;

    /* Takes out of `space` what the backend has no answer for. May be NULL. */
    tune_status (*narrow)(backend *backend, const size *size, space *space, tune_error *err);

    /* For a recording, its sizes and whether it has a row; both NULL for any other backend. */
    const buffer *recorded_sizes;
    bool (*has_answer)(const backend *backend, const size *size, point point);

    /* Whether measuring a stored row again could only give the same. */
    bool (*still_holds)(backend *backend, const size *size, point point, const stored_row *row);

    /* Whether a card is idle because every waiting job is still compiling. NULL for a recording. */
    bool (*is_idle)(backend *backend);

    /* Begins the job that was just added to `waiting`. */
    tune_status (*begin)(backend *backend, job *j, tune_error *err);

    /* Moves the jobs of all the backends along, and sleeps up to `seconds` if none has finished. It
     * is called only on the first, and may be NULL. */
    tune_status (*advance)(backend *backend, double seconds, tune_error *err);

    void (*destroy)(backend *backend);
};

void backend_init(backend *backend);
void backend_destroy(backend *first);     /* accepts NULL; ends all the backends and their jobs */
void backend_drop_jobs(backend *backend); /* those in its queues */
int backend_count(const backend *first);

/* Takes the job, even on failure. */
tune_status backend_submit(backend *backend, job *j, tune_error *err);

/* For a backend's own use: moves a job from `waiting` to `finished`. */
void backend_finish(backend *backend, job *j);

/* Sends back the size's waiting jobs as cancelled, the urgent ones only if asked. */
void backend_cancel(backend *backend, const workload *work, bool urgent_too);

void backend_cancel_kind(backend *backend, race_kind kind); /* those of any size */

/* A finished job, which the caller then owns, or NULL. */
job *backend_collect(backend *backend);

#endif
