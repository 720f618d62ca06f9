/* live_results.c - takes the GPU workers' results, and decides what to blame when one dies. */
#include "engine/live_parts.h"

#include "base/text.h"

enum { MAX_CARD_FAILURES = 3 };

static int position_of(const live_backend *l, const card_state *c)
{
    return (int)(c - l->cards);
}

static card_set bit_of(const live_backend *l, const card_state *c)
{
    return card_bit(position_of(l, c));
}

/* When the job is run again, the entrants that have failed by then are left out. */
static void requeue_job(live_backend *l, card_state *c)
{
    if (c->racing)
        TAILQ_INSERT_HEAD(&l->backend.waiting, c->racing, link);
    c->racing = NULL;
    c->suspect = NULL;
}

static void lose_card(live_backend *l, card_state *c, const tune_error *why)
{
    requeue_job(l, c);
    supervisor_destroy(c->supervisor);
    c->supervisor = NULL;
    l->working &= ~bit_of(l, c);
    gpu_record *record = &l->backend.gpus[position_of(l, c)];
    record->is_lost = true;
    if (l->working)
        notify_note(l->options.notices,
                    "GPU %d is dropped, and the others of its model do its work: %s", record->index,
                    why->message);
    else
        l->backend.loss = *why;
}

static void count_card_failure(live_backend *l, card_state *c, const outcome *failure)
{
    tune_error why;
    error_set(&why, TUNE_NO_GPU, "%s", failure->message);
    if (++c->card_failures == MAX_CARD_FAILURES)
        lose_card(l, c, &why);
}

static card_set others_with_room(const live_backend *l, const card_state *c, const job *j)
{
    return l->working & ~j->work->full_cards & ~bit_of(l, c);
}

static void set_failure(outcome *result, const outcome *failure)
{
    const resources needs = result->needs;
    *result = *failure;
    result->needs = needs;
}

/* A cuBLASLt algorithm is the likelier cause, so it is given up before the default call is. */
static void blame_baseline(const card_state *c, job *j, const outcome *failure)
{
    if (c->sent_algorithm.found || !c->sent_algorithm.screened) {
        j->work->algorithm_choice = NO_ALGORITHM_CHOICE;
        return;
    }
    j->without_baseline = true;
    set_failure(&j->baseline, failure);
}

/* A reference that has worked before shows that the card is at fault. Otherwise it is tried on the
 * other cards before it is blamed. */
static void blame_reference(live_backend *l, card_state *c, job *j, const outcome *failure)
{
    const bool has_others = others_with_room(l, c, j) & ~j->avoided_cards;
    if (has_others)
        j->avoided_cards |= bit_of(l, c);
    if (j->work->reference_has_run || (has_others && j->work->best_us > 0))
        count_card_failure(l, c, failure);
    else if (!has_others)
        set_failure(&j->reference.result, failure);
}

/* A failing card makes a correct kernel crash too. So an entrant is only a suspect until the card
 * has run the reference again, in a race with no entrants. */
static void take_worker_death(live_backend *l, card_state *c, const race_reply *reply)
{
    job *j = c->racing;
    const bool is_cards_fault = !j || c->suspect || reply->culprit == BUSY_WITH_ITSELF;
    if (!is_cards_fault && reply->culprit >= 0) {
        j->work->reference_has_run = true;
        c->suspect = c->sent[reply->culprit];
        c->suspect_failure = reply->failure;
        c->sent_count = 0;
        return;
    }
    requeue_job(l, c);
    if (is_cards_fault)
        count_card_failure(l, c, &reply->failure);
    else if (reply->culprit == BUSY_WITH_BASELINE)
        blame_baseline(c, j, &reply->failure);
    else
        blame_reference(l, c, j, &reply->failure);
}

static void update_card(live_backend *l, card_state *c, const race_result *result)
{
    gpu_record *record = &l->backend.gpus[position_of(l, c)];
    record->races++;
    record->busy_s += result->busy_s;
    c->card_failures = 0;
    c->crowded |= result->crowded;
    if (c->waited_s < 1 && c->waited_s + result->waited_s >= 1)
        notify_note(l->options.notices, "another tune is using GPU %d, so the two take turns",
                    record->index);
    c->waited_s += result->waited_s;
}

static tune_status finish_job(live_backend *l, const card_state *c, job *j, const race_reply *reply,
                              tune_error *err)
{
    const race_result *result = &reply->result;
    workload *work = j->work;
    work->gpu_s += result->busy_s;
    if (result->reference_s > 0 &&
        (work->reference_s == 0 || result->reference_s < work->reference_s))
        work->reference_s = result->reference_s;
    j->weakness = result->weakness;
    j->error = result->error;
    j->reference.result = result->reference;
    work->reference_has_run |=
        j->error.status == TUNE_OK && j->reference.result.verdict == VERDICT_OK;
    if (!j->without_baseline)
        j->baseline = result->baseline;
    j->tuned_baseline_us = result->tuned_baseline.time_us;
    if (!work->algorithm_choice.screened && !c->sent_algorithm.screened)
        work->algorithm_choice = result->algorithm_choice;
    const baseline_call call = work->problem.plan.baseline.call;
    text_copy(j->baseline_name, sizeof j->baseline_name,
              call == BASELINE_KERNEL                ? spec_about(l->spec)->baseline_name
              : work->problem.plan.baseline.has_bias ? "cuBLASLt"
              : call == BASELINE_GEMM                ? "cuBLAS"
                                                     : "copy");
    backend_finish(&l->backend, j);
    for (int i = 0; i < c->sent_count; i++) {
        c->sent[i]->result = reply->outcomes[i];
        c->sent[i]->card = position_of(l, c);
        TRY(judge_first_look(l, c, j, c->sent[i], err));
        TRY(result_cache_add(&l->cache, j, c->sent[i], err));
    }
    return TUNE_OK;
}

static tune_status take_result(live_backend *l, card_state *c, const race_reply *reply,
                               tune_error *err)
{
    job *j = c->racing;
    entrant *suspect = c->suspect;
    requeue_job(l, c);
    update_card(l, c, &reply->result);
    if (suspect) {
        set_failure(&suspect->result, &c->suspect_failure);
        return result_cache_add(&l->cache, j, suspect, err);
    }
    /* Cards of one model have the same memory, but something else may be using this one's. */
    if (reply->result.error.status == TUNE_TOO_LARGE && others_with_room(l, c, j)) {
        j->work->full_cards |= bit_of(l, c);
        return TUNE_OK;
    }
    if (!reply->result.awaits_memory)
        return finish_job(l, c, j, reply, err);
    if (!c->awaited_memory)
        notify_note(l->options.notices,
                    "another tune holds memory on GPU %d that this run needs, so this one waits",
                    l->backend.gpus[position_of(l, c)].index);
    c->awaited_memory = true;
    return TUNE_OK;
}

static tune_status poll_worker(live_backend *l, card_state *c, tune_error *err)
{
    race_reply reply;
    const tune_status status =
        supervisor_poll(c->supervisor, c->racing ? c->sent_count : 0, &reply, err);
    if (status == TUNE_NO_GPU) {
        lose_card(l, c, err);
        return TUNE_OK;
    }
    if (status != TUNE_OK || reply.state == RACE_RUNNING)
        return status;
    if (reply.state != RACE_ABORTED)
        return c->racing ? take_result(l, c, &reply, err) : TUNE_OK;
    take_worker_death(l, c, &reply);
    return TUNE_OK;
}

tune_status poll_workers(live_backend *l, tune_error *err)
{
    for (card_state *c = l->cards; c < l->cards + l->backend.gpu_count; c++)
        if (c->supervisor)
            TRY(poll_worker(l, c, err));
    return TUNE_OK;
}
