#include "gpu/checks.h"

#include "model/cubin.h"

#include <math.h>
#include <sys/param.h>

/* A configuration whose first time is further behind the best than this cannot reach a final. */
#define CONTENDER_RATIO 1.25
/* A timed launch that takes this share of the checked one's time has done the same work. */
#define SAME_WORK_RATIO 0.95
/* Launches that are shorter than this are cheap enough to repeat in the quick check. */
#define QUICK_LAUNCH_US 20e3
/* Where errors are smaller, the order of atomics alone can change which elements fail. */
#define GROSS_ERROR 0.01
#define BATCH_US 200.0   /* of launches in a row, in a deep check */
#define MOST_LOAD_US 2e3 /* of background load at a time */

enum { RETESTS = 2, BATCHES_UNDER_LOAD = 9 };

static bool is_in_play(const runner *r)
{
    return r->kernel && r->result.verdict == VERDICT_OK;
}

/* A kernel that wrote outside its buffers may have hit any problem's. */
static void note_damage(measurer *m, const runner *r, bool damaged)
{
    residents *all = &m->residents;
    all->all[0].state = damaged ? DIRTY : USED;
    for (int i = 1; i < all->count && r->result.verdict == VERDICT_OUT_OF_BOUNDS; i++)
        all->all[i].state = DIRTY;
}

/* A launch allocates too, for its graph and its local memory, so other sizes make room for it. */
static tune_status launch_and_compare(measurer *m, runner *r, check_conditions c,
                                      check_report *report, tune_error *err)
{
    TRY(measure_clean(m, err));
    m->track.announce((gpu_activity){r->who, true});
    *report = (check_report){0};
    tune_status status;
    while ((status = gpu_check(r->kernel, c, &r->result, report, err)) == TUNE_TOO_LARGE &&
           m->residents.count > 1)
        TRY(residents_evict_oldest(&m->residents, err));
    return note_refusal(status, &r->result, err);
}

static tune_status check_on_sound_data(measurer *m, runner *r, check_conditions c,
                                       check_report *report, tune_error *err)
{
    const outcome before = r->result;
    TRY(launch_and_compare(m, r, c, report, err));
    const bool is_doubtful = report->damaged && m->residents.all[0].state != PRISTINE;
    note_damage(m, r, report->damaged);
    if (!is_doubtful)
        return TUNE_OK;
    /* An earlier kernel may have done the damage. */
    m->met_damage = true;
    r->result = before;
    TRY(launch_and_compare(m, r, c, report, err));
    note_damage(m, r, report->damaged);
    return TUNE_OK;
}

/* Launches it again, alone. At an awkward size, a partial tile may take in leftovers that differ
 * from launch to launch, so there only a launch that is right shows that the fault is not the
 * size's. */
static tune_status retest(measurer *m, const runner *r, check_conditions c,
                          const check_report *first, bool *is_flaky, tune_error *err)
{
    const bool may_vary = m->request.is_one_off || first->error < GROSS_ERROR;
    const int retests = r->launch_us < QUICK_LAUNCH_US ? RETESTS : c.load != 0;
    c.load = 0;
    *is_flaky = false;
    for (int i = 0; i < retests && !*is_flaky; i++) {
        runner again = {.kernel = r->kernel, .who = r->who};
        check_report report;
        TRY(check_on_sound_data(m, &again, c, &report, err));
        *is_flaky = again.result.verdict == VERDICT_OK ||
                    (!may_vary && report.wrong_count != first->wrong_count &&
                     report.first_wrong != first->first_wrong);
    }
    return TUNE_OK;
}

static void write_variables(const measurer *m, const runner *r, buffer *out)
{
    if (r->who >= 0)
        cubin_write_variables(&m->entries[r->who].code.image, out);
}

static void explain_flaky(const measurer *m, runner *r, check_conditions c)
{
    buffer variables = {0};
    write_variables(m, r, &variables);
    if (variables.length && !c.load)
        outcome_fail(&r->result, VERDICT_WRONG_OUTPUT,
                     "wrong after an earlier launch; does it leave state in %.100s? A variable "
                     "that the host must set is an argument with `symbol` and a `fill`: %s",
                     buffer_text(&variables), r->result.message);
    else
        outcome_fail(&r->result, VERDICT_WRONG_OUTPUT, "wrong %s, as in a race: %s",
                     c.load ? "only beside other work" : "in some launches more than in others",
                     r->result.message);
    r->result.is_flaky = true;
    buffer_free(&variables);
}

static tune_status explain_wrong_output(measurer *m, runner *r, check_conditions c,
                                        const check_report *report, tune_error *err)
{
    static const char *const poisons[POISON_COUNT] = {[POISON_HIGH] = "large numbers",
                                                      [POISON_LOW] = "negative numbers",
                                                      [POISON_ZERO] = "zeros"};
    const bool is_as_before = c.poison == POISON_USUAL && !c.poisons_each_step;
    bool is_flaky = is_as_before && (r->result_was_right || c.after_other_inputs);
    if (!is_flaky && r->who >= 0)
        TRY(retest(m, r, c, report, &is_flaky, err));
    if (is_flaky)
        explain_flaky(m, r, c);
    else if (c.poisons_each_step)
        outcome_prefix(&r->result, "a step reads shared memory that it has not set");
    else if (c.poison != POISON_USUAL)
        outcome_fail(&r->result, VERDICT_WRONG_OUTPUT,
                     "it reads past a buffer, or memory that it has not set: with %s there, %s",
                     poisons[c.poison], r->result.message);
    return TUNE_OK;
}

static tune_status check(measurer *m, runner *r, check_conditions c, tune_error *err)
{
    if (!is_in_play(r))
        return TUNE_OK;
    check_report report;
    TRY(check_on_sound_data(m, r, c, &report, err));
    if (!r->result_was_right) {
        r->launch_us = report.launch_us;
        r->stalled = report.stalled;
    }
    if (r->launch_us > 1e6 * m->request.limit_s && r->who >= 0) {
        outcome_fail(&r->result, VERDICT_TIMEOUT, "a launch took %.3g s; the limit is %g s",
                     1e-6 * r->launch_us, m->request.limit_s);
        r->result.limit_s = m->request.limit_s;
    }
    if (r->result.verdict == VERDICT_WRONG_OUTPUT && !report.damaged)
        return explain_wrong_output(m, r, c, &report, err);
    r->result_was_right = r->result.is_checked = r->result.verdict == VERDICT_OK;
    if (r->result.is_checked)
        r->result.max_error = fmaxf(r->result.max_error, report.error);
    return TUNE_OK;
}

tune_status check_first(measurer *m, runner *r, tune_error *err)
{
    return check(m, r, (check_conditions){0}, err);
}

/* A lone runner was checked on sound data, so what is damaged after its samples is its doing. */
static tune_status look_for_damage(measurer *m, runner *r, tune_error *err)
{
    if (!is_in_play(r))
        return TUNE_OK;
    bool damaged;
    TRY(gpu_check_damage(r->kernel, &r->result, &damaged, err));
    note_damage(m, r, damaged);
    return TUNE_OK;
}

/* Samples taken in turns leave no trace of who did the damage, so it takes some more alone. */
static tune_status try_alone(measurer *m, runner *r, tune_error *err)
{
    m->residents.all[0].state = DIRTY;
    TRY(check_first(m, r, err));
    runner alone = *r;
    alone.result = (outcome){.verdict = r->result.verdict};
    TRY(race_run(&m->track, RACE_FINAL, 0, &alone, 1, err));
    return look_for_damage(m, r, err);
}

/* A launch that finds its work done by an earlier one is quick. So the slow need no second look,
 * nor does one whose timed launches took as long as the launch that was checked. That shows only in
 * a long launch, beside which the cost of launching is nothing. */
static bool needs_check_after_timing(const race_request *request, const runner *r)
{
    if (request->kind != RACE_SCREEN)
        return request->kind == RACE_FINAL;
    if (r->launches == 1 && r->result.time_us > SAME_WORK_RATIO * r->launch_us)
        return false;
    const double slowest_us =
        request->to_beat_us ? CONTENDER_RATIO * request->to_beat_us : INFINITY;
    return r->result.time_us < fmin(slowest_us, QUICK_LAUNCH_US);
}

tune_status check_after_timing(measurer *m, tune_error *err)
{
    runner *const end = m->runners + m->request.count;
    if (m->runner_count == 1)
        TRY(look_for_damage(m, m->runners, err));
    else
        m->residents.all[0].state = USED;
    m->met_damage = false;
    for (runner *r = m->runners; r < end; r++)
        if (needs_check_after_timing(&m->request, r))
            TRY(check(m, r, (check_conditions){.launches = r->launches}, err));
    for (runner *r = m->runners; m->met_damage && r < end; r++)
        if (is_in_play(r))
            TRY(try_alone(m, r, err));
    return TUNE_OK;
}

static tune_status check_fenced(measurer *m, runner *r, tune_error *err)
{
    if (!is_in_play(r))
        return TUNE_OK;
    m->track.announce((gpu_activity){r->who, true});
    return note_refusal(gpu_launch_fenced(r->kernel, err), &r->result, err);
}

static check_conditions under_load(const runner *r, int load, check_conditions c)
{
    c.load = load;
    c.load_us = fmin(30 + 2 * r->launch_us * MAX(c.launches, 1), MOST_LOAD_US);
    return c;
}

/* Only a variable can carry a result from one launch to the next. */
static bool has_variables(const measurer *m, const runner *r)
{
    buffer variables = {0};
    write_variables(m, r, &variables);
    const bool has = variables.length > 0 || variables.failed;
    buffer_free(&variables);
    return has;
}

/* In the other checks, a later step finds in shared memory what the step before it left. */
static tune_status check_later_steps(measurer *m, runner *r, tune_error *err)
{
    for (poison_kind poison = 0; m->entries[r->who].plan.step_count > 1 && poison < POISON_COUNT;
         poison++)
        TRY(check(m, r, (check_conditions){.poison = poison, .poisons_each_step = true}, err));
    return TUNE_OK;
}

/* A brief launch has few chances to lose a race, so it runs in many batches under background load.
 * A long one costs more, so the launches that try the poisons also try one kind of load each. */
tune_status check_deeply(measurer *m, runner *r, tune_error *err)
{
    TRY(check(m, r, (check_conditions){.after_other_inputs = has_variables(m, r)}, err));
    const bool is_brief = r->launch_us < BATCH_US;
    for (poison_kind poison = POISON_HIGH; poison < POISON_COUNT; poison++) {
        const check_conditions c = {.poison = poison};
        TRY(check(m, r, is_brief ? c : under_load(r, (int)poison, c), err));
    }
    const check_conditions batch = {.launches = launches_for(r->launch_us, BATCH_US)};
    TRY(check(m, r, batch, err));
    for (int load = 1; is_brief && load <= BATCHES_UNDER_LOAD; load++)
        TRY(check(m, r, under_load(r, load, batch), err));
    TRY(check_later_steps(m, r, err));
    return check_fenced(m, r, err);
}

tune_status check_at_awkward_size(measurer *m, runner *r, tune_error *err)
{
    TRY(check_first(m, r, err));
    TRY(check(m, r, (check_conditions){.poison = POISON_HIGH}, err));
    const int load = 1 + (int)(m->request.problem_key % 2);
    TRY(check(m, r, under_load(r, load, (check_conditions){.poison = POISON_LOW}), err));
    return check_fenced(m, r, err);
}
