/* live_parts.h - what the files of the live backend share. */
#ifndef ENGINE_LIVE_PARTS_H
#define ENGINE_LIVE_PARTS_H

#include "engine/live_backend.h"
#include "engine/result_cache.h"
#include "engine/supervisor.h"

/* One GPU, and the race that is running on it. */
typedef struct {
    supervisor *supervisor;      /* NULL once the card is lost */
    job *racing;                 /* it is in neither of the backend's queues */
    entrant *sent[MAX_ENTRANTS]; /* those of its entrants that are in the race */
    int sent_count;
    algorithm_choice sent_algorithm;
    entrant *suspect; /* its launch ended the last worker, but the card may be to blame */
    outcome suspect_failure;
    const workload *last_raced; /* it may have been freed, so only compare it */
    bool crowded;               /* its memory does not hold all the sizes at once */
    bool awaited_memory;        /* the user has been told so */
    int card_failures;          /* workers lost in a row, with no kernel to blame */
    double waited_s;            /* for other processes to unlock it */
    bool has_outputs_fd;
    int outputs_fd; /* where its worker leaves outputs for the judge */
} card_state;

typedef struct live_backend {
    backend backend;
    spec *spec;
    live_options options;
    struct live_backend *first;
    build *support;             /* of the tuner's own kernels; NULL until the first job */
    bool opened;                /* the workers have been sent the support kernels */
    card_state cards[MAX_GPUS]; /* in the order of backend.gpus */
    card_set working;           /* those that are not lost */
    int next_card;              /* gets the first choice of jobs */
    result_cache cache;
    buffer message;
    map warnings_told; /* by the compiler; only the first backend has any */
} live_backend;

/* live_compile.c */

tune_status compile_job(live_backend *l, job *j, tune_error *err);
tune_status compile_support(live_backend *l, tune_error *err);

/* Finishes the waiting jobs that need no GPU, and marks those that are ready for one. */
void update_waiting_jobs(live_backend *l);
bool has_ready_job(const live_backend *l); /* as of that update */

/* live_judge.c. Both do nothing unless the run has a judge, and the race is a first look. */

tune_status judge_ask_for_outputs(const live_backend *l, card_state *c, read_back *out,
                                  tune_error *err);
tune_status judge_first_look(const live_backend *l, const card_state *c, const job *j, entrant *e,
                             tune_error *err);

/* live_race.c */

tune_status start_races(live_backend *l, tune_error *err);

/* live_results.c */

tune_status poll_workers(live_backend *l, tune_error *err);

#endif
