/* NVML's energy counter moves only ten times a second, and single steps of it scatter by a fifth.
 * Its instant power is as rare, but steady to 1% under a steady load. So a turn loops a kernel
 * until the sensor has caught up, and then averages a few readings of the power. */
#include "gpu/energy.h"

#include "gpu/checks.h"
#include "gpu/stopping.h"

#include <math.h>

#define ROUND_US 5e3
#define STRETCH_S 0.05 /* between readings */
#define WINDOW_S 0.2   /* in which they count */
#define WARM_UP_S 0.5  /* for the clocks and the power limiter, before the first turn */
#define STEADY_SPREAD 0.02

enum { TURNS = 2, MOST_TURNS = 3, MOST_SHARED_TURNS = 3, PROBES = 5 };

typedef struct {
    double joules, seconds; /* of one launch */
} launch_energy;

typedef struct {
    double joules[MOST_TURNS], watts[MOST_TURNS];
    int count;
} turns;

typedef struct {
    harness *harness;
    double lag_s;
    int shared_turns;
    launch_energy restoring; /* the inout buffers; all zero if there are none */
    turns taken[MAX_ENTRANTS];
} energy_meter;

static tune_status loop(harness *h, const measured_kernel *k, bool only_restores, double settle_s,
                        launch_energy *out, tune_error *err)
{
    loop_plan plan = {launches_in_sample(k->launch_us, k->launch_us, ROUND_US), 1, only_restores};
    double launches = 0, seconds = 0, joules = 0;
    for (double elapsed_s = 0; seconds < WINDOW_S - STRETCH_S / 2;) {
        loop_result stretch;
        h->announce((gpu_activity){k->who, true});
        TRY(gpu_loop(k->kernel, plan, &stretch, err));
        stretch.seconds = fmax(stretch.seconds, 1e-6);
        if (elapsed_s >= settle_s) {
            launches += stretch.launches;
            seconds += stretch.seconds;
            joules += stretch.seconds * stretch.watts;
        }
        elapsed_s += stretch.seconds;
        plan.rounds = (int)fmin(fmax(round(plan.rounds * STRETCH_S / stretch.seconds), 1), 1e5);
    }
    *out = (launch_energy){joules / launches, seconds / launches};
    return TUNE_OK;
}

/* One probe alone may be held up by the host. */
static tune_status is_shared(harness *h, bool *shared, tune_error *err)
{
    int count = 0;
    for (int i = 0, disturbances; i < PROBES; i++) {
        TRY(gpu_probe(h->gpu, &disturbances, err));
        count += (disturbances & GPU_SHARED) != 0;
    }
    *shared = count > 1;
    return TUNE_OK;
}

static tune_status loop_unshared(energy_meter *m, const measured_kernel *k, bool only_restores,
                                 launch_energy *out, tune_error *err)
{
    for (bool shared = true; shared; m->shared_turns += shared) {
        if (m->shared_turns == MOST_SHARED_TURNS)
            return fail(err, TUNE_SYSTEM,
                        "the GPU is shared with another process, whose power would count too");
        TRY(loop(m->harness, k, only_restores, m->lag_s, out, err));
        TRY(is_shared(m->harness, &shared, err));
    }
    return TUNE_OK;
}

/* A kernel that is far quicker than restoring its buffers is lost in the noise of that. */
static double less(double both, double restoring)
{
    return fmax(both - restoring, both / 100);
}

static tune_status take_turn(energy_meter *m, measured_kernel *k, tune_error *err)
{
    launch_energy both = {0};
    TRY(note_refusal(loop_unshared(m, k, false, &both, err), &k->result, err));
    if (!kernel_is_ok(k))
        return TUNE_OK;
    turns *own = &m->taken[k->who];
    own->joules[own->count] = less(both.joules, m->restoring.joules);
    own->watts[own->count] = own->joules[own->count] / less(both.seconds, m->restoring.seconds);
    own->count++;
    return TUNE_OK;
}

static energy_reading reading_of(turns all)
{
    const size_t count = (size_t)all.count;
    const double joules = quantile(all.joules, count, 0.5), watts = quantile(all.watts, count, 0.5);
    return (energy_reading){joules, watts, (all.joules[count - 1] - all.joules[0]) / joules,
                            (all.watts[count - 1] - all.watts[0]) / watts};
}

static bool has_inout(const problem_plan *plan)
{
    bool has = false;
    for (const plan_buffer *b = plan->buffers; b < plan->buffers + plan->buffer_count; b++)
        has |= b->role == ROLE_INOUT;
    return has;
}

/* A kernel that updates a buffer must not loop on its own output, which is no real data. So its
 * loop restores the buffer, and what that takes is measured alone and subtracted. */
static tune_status prepare(energy_meter *m, measured_kernel *first, tune_error *err)
{
    TRY(note_refusal(loop(m->harness, first, false, WARM_UP_S - WINDOW_S, &(launch_energy){0}, err),
                     &first->result, err));
    if (!has_inout(&m->harness->input->request.problem) || !kernel_is_ok(first))
        return TUNE_OK;
    return loop_unshared(m, first, true, &m->restoring, err);
}

/* The card warms up as it goes, so the second round runs backwards. The third is only for those
 * whose first two disagree. */
static tune_status take_turns(energy_meter *m, measured_kernel *entrants, int count,
                              tune_error *err)
{
    bool is_prepared = false;
    for (measured_kernel *k = entrants; k < entrants + count && !is_prepared; k++)
        if (kernel_is_ok(k)) {
            TRY(prepare(m, k, err));
            is_prepared = kernel_is_ok(k);
        }
    for (int turn = 0; turn < MOST_TURNS; turn++)
        for (int n = 0; n < count; n++) {
            measured_kernel *k = &entrants[turn % 2 ? count - 1 - n : n];
            if (kernel_is_ok(k) &&
                (turn < TURNS || reading_of(m->taken[k->who]).joules_spread > STEADY_SPREAD))
                TRY(take_turn(m, k, err));
        }
    return TUNE_OK;
}

static tune_status measure(harness *h, measured_kernel *entrants, tune_error *err)
{
    const int count = h->input->request.count;
    energy_meter m = {.harness = h};
    TRY(gpu_open_power_meter(h->gpu, &m.lag_s, err));
    for (int i = 0; i < count; i++)
        TRY(check_first(h, &entrants[i], err));
    TRY(harness_restore_data(h, err));
    h->problems[0].state = DATA_USED;
    TRY(take_turns(&m, entrants, count, err));
    for (measured_kernel *k = entrants; k < entrants + count; k++) {
        TRY(check_first(h, k, err));
        if (kernel_is_ok(k))
            outcome_set_energy(&k->result, reading_of(m.taken[k->who]));
    }
    return TUNE_OK;
}

tune_status energy_race(harness *h, measured_kernel *entrants, tune_error *err)
{
    const tune_status status = measure(h, entrants, err);
    if (status != TUNE_SYSTEM)
        return status;
    return fail(err, status, "cannot measure energy: %s. The winners by speed are stored",
                err->message);
}
