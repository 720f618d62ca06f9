/* live_race.c - which job each idle card gets, and sending it there. */
#include "engine/live_parts.h"

#include <math.h>

/* Never empty while a card works. If none has room, the job goes to any, and fails there. */
static card_set cards_for(const live_backend *l, const job *j)
{
    const card_set with_room = l->working & ~j->work->full_cards,
                   wanted = with_room & ~j->avoided_cards;
    return wanted ? wanted : with_room ? with_room : l->working;
}

/* A tuned size that has no time yet counts as the slowest, since its reference is still to run. A
 * check or a probe with a workload of its own counts as 0, and so goes first. */
static double likely_launch_us(const job *j)
{
    return j->owns_work || j->work->best_us > 0 ? j->work->best_us : INFINITY;
}

/* Sizes with short launches go first, since each result lets a strategy ask for another compile.
 * Under a deadline that would starve the other sizes, so then all get an equal share of the GPU. */
static bool goes_before(const job *a, const job *b)
{
    return a->work->deadline > 0 ? a->work->gpu_s < b->work->gpu_s
                                 : likely_launch_us(a) < likely_launch_us(b);
}

static job *choose_job(const live_backend *l, int position)
{
    const card_state *c = &l->cards[position];
    job *chosen = NULL;
    bool same_size_waits = false;
    for (job *j = TAILQ_FIRST(&l->backend.waiting); j; j = TAILQ_NEXT(j, link)) {
        if (!(cards_for(l, j) & card_bit(position)))
            continue;
        /* Where sizes push each other out of memory, every switch reruns a reference. */
        const bool same_size = c->crowded && j->work == c->last_raced;
        if (same_size && !same_size_waits)
            chosen = NULL;
        same_size_waits |= same_size;
        if (j->is_ready && same_size == same_size_waits && (!chosen || goes_before(j, chosen)))
            chosen = j;
    }
    return chosen;
}

static void pack_entrant(const entrant *e, buffer *message)
{
    buffer_add(message, &e->plan, sizeof e->plan);
    program_pack(e->build ? build_program(e->build) : &(program){0}, message);
}

static tune_status send_race(live_backend *l, card_state *c, tune_error *err)
{
    const job *j = c->racing;
    const workload *work = j->work;
    const bool is_timed = c->sent_count > 0 && race_is_timed(j->kind);
    const baseline_call baseline = is_timed ? work->problem.plan.baseline.call : BASELINE_NONE;
    /* Loading cuBLASLt and timing its algorithms takes as long as a compile. Before the final, that
     * is done only when no search is waiting for the GPU. */
    const bool needs_algorithm =
        baseline == BASELINE_GEMM && (j->kind == RACE_FINAL || !has_ready_job(l));
    c->sent_algorithm = needs_algorithm ? work->algorithm_choice : NO_ALGORITHM_CHOICE;
    const double limit_s = l->options.launch_limit_s;
    race_request request = {
        .kind = j->kind,
        .cache = j->owns_work && j->kind != RACE_PROBE
                     ? CACHE_WARM
                     : l->backend.cache, /* warm needs the fewest copies */
        .problem_key = workload_key(work),
        .problem = work->problem.plan,
        .to_beat_us = work->drops_none ? 0 : work->best_us,
        .drops_none = work->drops_none,
        .limit_s = limit_s,
        .is_one_off = j->owns_work,
        .sanitizer = j->sanitizer,
        .with_baseline = j->kind == RACE_FINAL && !j->without_baseline && baseline != BASELINE_NONE,
        .algorithm_choice = c->sent_algorithm,
        .count = c->sent_count,
    };
    TRY(judge_ask_for_outputs(l, c, &request.read_back, err));
    buffer_truncate(&l->message, 0);
    buffer_add(&l->message, &request, sizeof request);
    pack_entrant(&j->reference, &l->message);
    pack_entrant(&j->checker, &l->message);
    pack_entrant(&j->baseline_kernel, &l->message);
    for (int i = 0; i < c->sent_count; i++)
        pack_entrant(c->sent[i], &l->message);
    TRY(buffer_status(&l->message, err));

    /* The spec's reference may be slow, so at a tuned size it gets much longer. Any reference may
     * be launched twice, and so is every kernel in a warm sample or a check. */
    const bool may_be_slow = work->reference.variant == REFERENCE_VARIANT && !j->owns_work;
    const bool launches_twice = l->backend.cache == CACHE_WARM || !is_timed;
    supervisor_start_race(
        c->supervisor, &l->message, is_timed,
        (launch_limits){(launches_twice ? 2 : 1) * limit_s, (may_be_slow ? 24 : 2) * limit_s});
    c->last_raced = work;
    return TUNE_OK;
}

static tune_status start_race(live_backend *l, int position, tune_error *err)
{
    card_state *c = &l->cards[position];
    job *j = choose_job(l, position);
    if (!j)
        return TUNE_OK;
    TAILQ_REMOVE(&l->backend.waiting, j, link);
    c->racing = j;
    c->sent_count = 0;
    for (int i = 0; i < j->count; i++)
        if (j->entrants[i].result.verdict == VERDICT_OK)
            c->sent[c->sent_count++] = &j->entrants[i];
    l->next_card = position + 1;
    return send_race(l, c, err);
}

tune_status start_races(live_backend *l, tune_error *err)
{
    /* Let the run collect a failure first, or more jobs of that size would fail the same way. */
    const job *uncollected = TAILQ_LAST(&l->backend.finished, job_queue);
    if (uncollected && (uncollected->error.status != TUNE_OK ||
                        uncollected->reference.result.verdict != VERDICT_OK))
        return TUNE_OK;
    for (int i = 0, first = l->next_card; i < l->backend.gpu_count; i++) {
        const int position = (first + i) % l->backend.gpu_count;
        card_state *c = &l->cards[position];
        if (c->supervisor && supervisor_is_idle(c->supervisor))
            TRY(c->suspect ? send_race(l, c, err) : start_race(l, position, err));
    }
    return TUNE_OK;
}
