#include "gpu/checks.h"

#include "gpu/race.h"
#include "gpu/stopping.h"
#include "model/images.h"

#include <math.h>
#include <sys/param.h>

/* A configuration whose first time is further behind the best than this cannot reach a final. */
#define CONTENDER_RATIO 1.25
/* A timed launch that takes this share of the checked one's time has done the same work. */
#define SAME_WORK_RATIO 0.95
/* Launches that are shorter than this are cheap enough to repeat in the quick check. */
#define QUICK_LAUNCH_US 20e3
/* Below this error, the order of atomics alone can change which elements fail. */
#define GROSS_ERROR 0.01
#define BATCH_US 200.0  /* of launches in a row, in a deep check */
#define MAX_LOAD_US 2e3 /* of background load at a time */

enum { RETESTS = 2, BATCHES_UNDER_LOAD = 9 };

/* A kernel that wrote outside its buffers may have damaged any cached problem. */
static void note_damage(harness *h, const measured_kernel *k, bool damaged)
{
    h->problems[0].state = damaged ? DATA_DAMAGED : DATA_USED;
    for (int i = 1; i < h->problem_count && k->result.verdict == VERDICT_OUT_OF_BOUNDS; i++)
        h->problems[i].state = DATA_DAMAGED;
}

/* A launch allocates too, for its graph and its local memory, so it may evict problems. */
static tune_status launch_and_compare(harness *h, measured_kernel *k, check_conditions c,
                                      check_report *report, tune_error *err)
{
    TRY(harness_restore_data(h, err));
    h->announce((gpu_activity){k->who, true});
    *report = (check_report){0};
    tune_status status;
    while ((status = gpu_check(k->kernel, c, &k->result, report, err)) == TUNE_TOO_LARGE &&
           h->problem_count > 1)
        TRY(harness_evict_oldest(h, err));
    return note_refusal(status, &k->result, err);
}

static tune_status check_on_intact_data(harness *h, measured_kernel *k, check_conditions c,
                                        check_report *report, tune_error *err)
{
    const outcome before = k->result;
    TRY(launch_and_compare(h, k, c, report, err));
    const bool is_doubtful = report->damaged && h->problems[0].state != DATA_FRESH;
    note_damage(h, k, report->damaged);
    if (!is_doubtful)
        return TUNE_OK;
    /* An earlier kernel may have done the damage. */
    h->saw_damage = true;
    k->result = before;
    TRY(launch_and_compare(h, k, c, report, err));
    note_damage(h, k, report->damaged);
    return TUNE_OK;
}

/* Launches a failed kernel again without load, to learn whether its failure varies. At an awkward
 * size a partial tile may read leftovers that differ from launch to launch, so there it counts as
 * flaky only if a launch is right. */
static tune_status retest(harness *h, const measured_kernel *k, check_conditions c,
                          const check_report *first, bool *is_flaky, tune_error *err)
{
    const bool may_vary = h->input->request.is_one_off || first->error < GROSS_ERROR;
    const int retests = k->launch_us < QUICK_LAUNCH_US ? RETESTS : c.load != 0;
    c.load = 0;
    *is_flaky = false;
    for (int i = 0; i < retests && !*is_flaky; i++) {
        measured_kernel again = {.kernel = k->kernel, .who = k->who};
        check_report report;
        TRY(check_on_intact_data(h, &again, c, &report, err));
        *is_flaky = again.result.verdict == VERDICT_OK ||
                    (!may_vary && report.wrong_count != first->wrong_count &&
                     report.first_wrong != first->first_wrong);
    }
    return TUNE_OK;
}

static void explain_flaky(const harness *h, measured_kernel *k, check_conditions c)
{
    SCOPED(buffer) variables = {0};
    if (k->who >= 0)
        program_write_variables(&h->input->entrants[k->who].code, &variables);
    if (variables.length && !c.load)
        outcome_fail(&k->result, VERDICT_WRONG_OUTPUT,
                     "wrong after an earlier launch; does it leave state in %.100s? A variable "
                     "that the host must set is an argument with `symbol` and a `fill`: %s",
                     buffer_text(&variables), k->result.message);
    else
        outcome_fail(&k->result, VERDICT_WRONG_OUTPUT, "wrong %s, as in a race: %s",
                     c.load ? "only beside other work" : "in some launches more than in others",
                     k->result.message);
    k->result.is_flaky = true;
}

static tune_status explain_wrong_output(harness *h, measured_kernel *k, check_conditions c,
                                        const check_report *report, tune_error *err)
{
    static const char *const poisons[POISON_COUNT] = {[POISON_HIGH] = "large numbers",
                                                      [POISON_LOW] = "negative numbers",
                                                      [POISON_ZERO] = "zeros"};
    const bool is_as_before = c.poison == POISON_USUAL && !c.poisons_each_step;
    bool is_flaky = is_as_before && (k->result_was_right || c.after_other_inputs);
    if (!is_flaky && k->who >= 0)
        TRY(retest(h, k, c, report, &is_flaky, err));
    if (is_flaky)
        explain_flaky(h, k, c);
    else if (c.poisons_each_step)
        outcome_prefix(&k->result, "a step reads shared memory that it has not set");
    else if (c.poison != POISON_USUAL)
        outcome_fail(&k->result, VERDICT_WRONG_OUTPUT,
                     "it reads past a buffer, or memory that it has not set: with %s there, %s",
                     poisons[c.poison], k->result.message);
    return TUNE_OK;
}

static tune_status check(harness *h, measured_kernel *k, check_conditions c, tune_error *err)
{
    if (!kernel_is_ok(k))
        return TUNE_OK;
    check_report report;
    TRY(check_on_intact_data(h, k, c, &report, err));
    if (!k->result_was_right) {
        k->launch_us = report.launch_us;
        k->stalled = report.stalled;
    }
    if (k->launch_us > 1e6 * h->input->request.limit_s && k->who >= 0) {
        outcome_fail(&k->result, VERDICT_TIMEOUT, "a launch took %.3g s; the limit is %g s",
                     1e-6 * k->launch_us, h->input->request.limit_s);
        k->result.limit_s = h->input->request.limit_s;
    }
    if (k->result.verdict == VERDICT_WRONG_OUTPUT && !report.damaged)
        return explain_wrong_output(h, k, c, &report, err);
    k->result_was_right = k->result.is_checked = k->result.verdict == VERDICT_OK;
    if (k->result.is_checked)
        k->result.max_error = fmaxf(k->result.max_error, report.error);
    return TUNE_OK;
}

tune_status check_first(harness *h, measured_kernel *k, tune_error *err)
{
    return check(h, k, (check_conditions){0}, err);
}

/* A kernel that ran alone started on intact data, so it did any damage that is there now. */
static tune_status look_for_damage(harness *h, measured_kernel *k, tune_error *err)
{
    if (!kernel_is_ok(k))
        return TUNE_OK;
    bool damaged;
    TRY(gpu_check_damage(k->kernel, &k->result, &damaged, err));
    note_damage(h, k, damaged);
    return TUNE_OK;
}

/* Alternating samples do not show which kernel did the damage, so each is timed again alone. */
static tune_status try_alone(harness *h, measured_kernel *k, tune_error *err)
{
    h->problems[0].state = DATA_DAMAGED;
    TRY(check_first(h, k, err));
    measured_kernel alone = *k;
    alone.result = (outcome){.verdict = k->result.verdict};
    TRY(race_run(h, RACE_FINAL, 0, &alone, 1, err));
    return look_for_damage(h, k, err);
}

static bool is_fastest(const measured_kernel *k, const measured_kernel *entrants, int count)
{
    for (const measured_kernel *other = entrants; other < entrants + count; other++)
        if (kernel_is_ok(other) && other->result.time_us < k->result.time_us)
            return false;
    return true;
}

/* This check catches a kernel that is fast only because an earlier launch left its work done. So
 * a slow kernel can skip it. So can one whose timed launches took as long as its checked launch,
 * provided that a launch is long enough for the overhead of launching not to matter. */
static bool needs_check_after_timing(const race_request *request, const measured_kernel *k,
                                     const measured_kernel *entrants)
{
    if (request->kind == RACE_PROBE)
        return is_fastest(k, entrants, request->count);
    if (request->kind != RACE_SCREEN)
        return request->kind == RACE_FINAL;
    if (k->launches == 1 && k->result.time_us > SAME_WORK_RATIO * k->launch_us)
        return false;
    const double slowest_us =
        request->to_beat_us ? CONTENDER_RATIO * request->to_beat_us : INFINITY;
    return k->result.time_us < fmin(slowest_us, QUICK_LAUNCH_US);
}

tune_status check_after_timing(harness *h, measured_kernel *entrants, bool was_alone,
                               tune_error *err)
{
    measured_kernel *const end = entrants + h->input->request.count;
    if (was_alone)
        TRY(look_for_damage(h, entrants, err));
    else
        h->problems[0].state = DATA_USED;
    h->saw_damage = false;
    for (measured_kernel *k = entrants; k < end; k++)
        if (needs_check_after_timing(&h->input->request, k, entrants))
            TRY(check(h, k, (check_conditions){.launches = k->launches}, err));
    for (measured_kernel *k = entrants; h->saw_damage && k < end; k++)
        if (kernel_is_ok(k))
            TRY(try_alone(h, k, err));
    return TUNE_OK;
}

static tune_status check_fenced(harness *h, measured_kernel *k, tune_error *err)
{
    if (!kernel_is_ok(k))
        return TUNE_OK;
    h->announce((gpu_activity){k->who, true});
    return note_refusal(gpu_launch_fenced(k->kernel, err), &k->result, err);
}

static check_conditions under_load(const measured_kernel *k, int load, check_conditions c)
{
    c.load = load;
    c.load_us = fmin(30 + 2 * k->launch_us * MAX(c.launches, 1), MAX_LOAD_US);
    return c;
}

/* Only a __device__ variable can carry state from one launch to the next. */
static bool has_variables(const harness *h, const measured_kernel *k)
{
    SCOPED(buffer) variables = {0};
    program_write_variables(&h->input->entrants[k->who].code, &variables);
    return variables.length > 0 || variables.failed;
}

/* In the other checks, a later step finds in shared memory what the step before it left. */
static tune_status check_later_steps(harness *h, measured_kernel *k, tune_error *err)
{
    for (poison_kind poison = 0;
         h->input->entrants[k->who].plan.step_count > 1 && poison < POISON_COUNT; poison++)
        TRY(check(h, k, (check_conditions){.poison = poison, .poisons_each_step = true}, err));
    return TUNE_OK;
}

/* A data race seldom shows in one brief launch, so a brief kernel runs in many batches under load.
 * That costs too much for a long one, which instead meets one kind of load with each poison. */
tune_status check_deeply(harness *h, measured_kernel *k, tune_error *err)
{
    TRY(check(h, k, (check_conditions){.after_other_inputs = has_variables(h, k)}, err));
    const bool is_brief = k->launch_us < BATCH_US;
    for (poison_kind poison = POISON_HIGH; poison < POISON_COUNT; poison++) {
        const check_conditions c = {.poison = poison};
        TRY(check(h, k, is_brief ? c : under_load(k, (int)poison, c), err));
    }
    const check_conditions batch = {.launches =
                                        launches_in_sample(k->launch_us, k->launch_us, BATCH_US)};
    TRY(check(h, k, batch, err));
    for (int load = 1; is_brief && load <= BATCHES_UNDER_LOAD; load++)
        TRY(check(h, k, under_load(k, load, batch), err));
    TRY(check_later_steps(h, k, err));
    return check_fenced(h, k, err);
}

tune_status check_at_awkward_size(harness *h, measured_kernel *k, tune_error *err)
{
    TRY(check_first(h, k, err));
    TRY(check(h, k, (check_conditions){.poison = POISON_HIGH}, err));
    const int load = 1 + (int)(h->input->request.problem_key % 2);
    TRY(check(h, k, under_load(k, load, (check_conditions){.poison = POISON_LOW}), err));
    return check_fenced(h, k, err);
}
