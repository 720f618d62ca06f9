/* live_results.c - what a card sends back: results, deaths, and whose fault those are. */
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

/* The job waits again, to be run without whoever has a verdict by then. */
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

static tune_status remember(live_backend *l, const job *j, const entrant *e, tune_error *err)
{
    if (e->result.verdict == VERDICT_OK && j->kind != RACE_SCREEN)
        return TUNE_OK;
    return is_untried(e) ? TUNE_OK
                         : twins_add(&l->twins, e->cache_key, &(twin){e->result, e->card}, err);
}

static tune_status blame_entrant(live_backend *l, const job *j, entrant *e, const outcome *failure,
                                 tune_error *err)
{
    set_failure(&e->result, failure);
    return remember(l, j, e, err);
}

/* Of the baselines, a cuBLASLt algorithm is the first to be suspected. */
static void blame_baseline(const card_state *c, job *j, const outcome *failure)
{
    if (c->sent_algorithm.found || !c->sent_algorithm.screened) {
        j->work->algorithm_choice = NO_ALGORITHM_CHOICE;
        return;
    }
    j->without_baseline = true;
    set_failure(&j->baseline, failure);
}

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

/* A card that fails takes a sound kernel with it. So an entrant is blamed only once the card has
 * run the reference again, in a race with no entrants. */
static void take_death(live_backend *l, card_state *c, const race_reply *reply)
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
    j->work->gpu_s += reply->result.busy_s;
    if (reply->result.reference_s > 0 &&
        (j->work->reference_s == 0 || reply->result.reference_s < j->work->reference_s))
        j->work->reference_s = reply->result.reference_s;
    j->weakness = reply->result.weakness;
    j->error = reply->result.error;
    j->reference.result = reply->result.reference;
    j->work->reference_has_run |=
        j->error.status == TUNE_OK && j->reference.result.verdict == VERDICT_OK;
    if (!j->without_baseline)
        j->baseline = reply->result.baseline;
    j->tuned_baseline_us = reply->result.tuned_baseline.time_us;
    if (!j->work->algorithm_choice.screened && race_is_timed(j->kind))
        j->work->algorithm_choice = reply->result.algorithm_choice;
    text_copy(j->baseline_name, sizeof j->baseline_name,
              j->work->problem.plan.baseline.call == BASELINE_GEMM ? "cuBLAS" : "copy");
    backend_finish(&l->backend, j);
    for (int i = 0; i < c->sent_count; i++) {
        c->sent[i]->result = reply->outcomes[i];
        c->sent[i]->card = position_of(l, c);
        TRY(remember(l, j, c->sent[i], err));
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
    if (suspect)
        return blame_entrant(l, j, suspect, &c->suspect_failure, err);
    /* Cards of one model have the same memory, but something else may be using this one's. */
    if (reply->result.error.status == TUNE_TOO_LARGE && others_with_room(l, c, j)) {
        j->work->full_cards |= bit_of(l, c);
        return TUNE_OK;
    }
    return finish_job(l, c, j, reply, err);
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
    take_death(l, c, &reply);
    return TUNE_OK;
}

tune_status poll_workers(live_backend *l, tune_error *err)
{
    for (card_state *c = l->cards; c < l->cards + l->backend.gpu_count; c++)
        if (c->supervisor)
            TRY(poll_worker(l, c, err));
    return TUNE_OK;
}
