/* run.h - one tuning run: every size searched, finals held, and all of it stored as it comes. */
#ifndef ENGINE_RUN_H
#define ENGINE_RUN_H

#include "base/cancel.h"
#include "base/notifier.h"
#include "engine/backend.h"
#include "engine/earlier_rows.h"
#include "engine/share.h"
#include "model/size_domain.h"

/* What a report needs of one configuration's outcome at one size. */
typedef struct {
    point point; /* NO_POINT if there is none */
    verdict verdict;
    double time_us, spread;
    int samples, disturbances;
    energy_reading energy;
} config_result;

typedef struct {
    size size;
    tune_status status;
    char *error; /* why the status is not TUNE_OK */
    config_result winner, default_config;
    config_result fastest;  /* the winner before a runoff, if there was one */
    point told_winner;      /* before the size was reopened; or NO_POINT */
    bool winner_is_checked; /* it has passed the deep check */
    float winner_error;     /* the max_error that the deep check found */
    bool is_cut_short;      /* time ran out in its search; with TUNE_NO_ANSWER, before it */
    config_result searched; /* the best of the values that were searched: see spec_searches */
    config_result compared[MAX_COMPARED];
    int compared_count;
    stored_problem stored;
    earlier_rows *earlier;       /* NULL unless the run is on the caller's data */
    int verdicts[VERDICT_COUNT]; /* of every current row */
    int measured;                /* configurations that this run tried */
    double setup_s, reference_s; /* that making its problem and running its reference took */
    uint64_t local_libraries;    /* as in problem */
} size_report;

typedef struct {
    uint64_t done, failed; /* configurations tried in this run */
    uint64_t left;         /* a guess; UINT64_MAX if there is no telling */
    size_t sizes_done;
    bool is_covering;
    double cover_left_s;
    bool is_last;      /* every size has ended */
    size leading_size; /* the last in the list that has a correct configuration so far */
    double leading_us; /* or 0 */
    double leading_flops, leading_bytes;
} run_progress;

/* A configuration that is right at a tuned size, but fails at another that it is allowed at. */
typedef struct {
    point point;
    size_domain domain; /* where it is served */
    size failed_size;   /* the first */
    const outcome *failure;
} confinement;

/* What a run tells while it works. Results are told only once they are in the database. */
typedef struct {
    void (*progress)(void *context, const run_progress *progress);
    void (*failure)(void *context, const size_report *report, point point, const outcome *result);
    void (*size_ended)(void *context, const size_report *report);
    /* Called for a winner or, if the run only verifies, for any configuration. */
    void (*confined)(void *context, const size_report *report, const confinement *found);
    void *context;
} run_observer;

typedef struct {
    spec *spec;
    bundle *strategy;
    backend *backend; /* the first; each has searches and results of its own */
    db *db;
    const size *sizes;
    size_t size_count;
    size_domain range; /* the box that the sizes span, those of other shards included */
    uint64_t budget;   /* configurations a size, or 0 */
    double budget_s;   /* for the searches of all sizes together, or 0 */
    double cover_s;    /* 0 for the default, and negative for no cover */
    buffer misses;     /* of size: those that programs have asked for */
    objective objective;
    uint64_t seed;
    point trusted; /* as in tune_run_options; or NO_POINT */
    struct {
        char name[sizeof(((stored_problem *)0)->baseline)];
        double time_us;
    } baseline;         /* the caller's, in place of the spec's; or all zero */
    share slice;        /* of each size's space, and of `budget` */
    bool fresh;         /* measure again whatever is stored */
    bool sanitizes;     /* also put the winners through compute-sanitizer */
    bool only_verifies; /* check all that was searched as a winner would be, and hold no finals */
    db *earlier; /* unless NULL, its winners are tried whatever the strategy; it is only read */
    const cancel_flag *cancel; /* may be NULL */
    run_observer observer;
    notifier notices;
} run_options;

/* The searches on all the backends. */
typedef struct run_group run_group;

/* Borrows all that `options` points to. `reports` has room for each size, backend after backend.
 * End *out with run_end, even on failure, and each report with size_report_free. */
tune_status run_begin(const run_options *options, size_report *reports, run_group **out,
                      tune_error *err);

/* Does what can be done now, and waits a twentieth of a second at most. Neither a size that fails
 * by itself nor a backend's `loss` is an error. */
tune_status run_step(run_group *group, bool *is_over, tune_error *err);

/* Saves what was measured, fills the reports, and frees `group`, which may be NULL. Returns the
 * last step's `status` unless saving fails. The backends cannot be used for another run. */
tune_status run_end(run_group *group, tune_status status, tune_error *err);

/* The result with all its metrics. One that the spec fails to work out is left out. */
outcome size_report_outcome(const run_options *o, const size_report *r, const config_result *c);

size_report size_report_blank(const run_options *o, const size *size);
void size_report_free(size_report *report);

#endif
