/* supervisor.h - the GPU worker, as the coordinator sees it: watched, killed at a deadline, and
 * replaced when a kernel has taken it down. */
#ifndef ENGINE_SUPERVISOR_H
#define ENGINE_SUPERVISOR_H

#include "base/cancel.h"
#include "base/process.h"
#include "gpu/protocol.h"

typedef struct supervisor supervisor;

/* Starts `program`, which it borrows, as a worker. End *out with supervisor_destroy either way. */
tune_status supervisor_create(const char *program, supervisor **out, tune_error *err);
void supervisor_kill(supervisor *s);    /* accepts NULL; kills its workers and does not wait */
void supervisor_destroy(supervisor *s); /* accepts NULL */

/* Waits for a new worker to say which GPUs there are; TUNE_NO_GPU if none. */
tune_status supervisor_list_gpus(supervisor *s, const cancel_flag *cancel, gpu_list *out,
                                 tune_error *err);

/* Says which GPU this worker, and each that follows it, is for. Call it before any below. */
void supervisor_assign(supervisor *s, const gpu_list *gpus, int index);

/* Lets the worker make its context while the support kernels compile. */
void supervisor_create_context(supervisor *s);

/* Has this worker, and each that follows it, open the GPU and load the support kernels. */
tune_status supervisor_open(supervisor *s, const program *support, tune_error *err);

/* Whether the GPU is open and has no race. Sending to a busy worker would block. */
bool supervisor_is_idle(const supervisor *s);

typedef struct {
    double entrant_s, reference_s; /* for one launch */
} launch_limits;

/* `request` is a GPU_RACE message. Only for an idle worker. If the race `is_timed`, an
 * entrant that comes back correct must have samples. */
void supervisor_start_race(supervisor *s, const buffer *request, bool is_timed,
                           launch_limits limits);

typedef struct {
    enum { RACE_RUNNING, RACE_ENDED, RACE_ABORTED } state;
    race_result result; /* if ended */
    outcome outcomes[MAX_ENTRANTS];
    int culprit;     /* if aborted: whose code was running, as in gpu_activity */
    outcome failure; /* and its crash or timeout */
} race_reply;

/* Blocks only to replace a dead worker. `count` is the race's number of entrants. After
 * TUNE_NO_GPU the card is of no more use. */
tune_status supervisor_poll(supervisor *s, int count, race_reply *reply, tune_error *err);
void supervisor_watch(const supervisor *s, watch *w);

#endif
