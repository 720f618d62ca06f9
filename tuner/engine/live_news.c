/* live_news.c - what a card sends back: results, deaths, and whose fault those are. */
#include "engine/live_parts.h"

#include "base/text.h"

enum { MAX_OWN_DEATHS = 3 };

static int position_of(const live_backend *l, const card *c)
{
    return (int)(c - l->cards);
}

static card_set bit_of(const live_backend *l, const card *c)
{
    return card_bit(position_of(l, c));
}

/* The job waits again, to be run without whoever has a verdict by then. */
static void hand_back(live_backend *l, card *c)
{
    if (c->racing)
        TAILQ_INSERT_HEAD(&l->backend.waiting, c->racing, link);
    c->racing = NULL;
    c->accused = NULL;
}

static void lose_card(live_backend *l, card *c, const tune_error *why)
{
    hand_back(l, c);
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

static void count_own_death(live_backend *l, card *c, const outcome *failure)
{
    tune_error why;
    error_set(&why, TUNE_NO_GPU, "%s", failure->message);
    if (++c->own_deaths == MAX_OWN_DEATHS)
        lose_card(l, c, &why);
}

static card_set others_with_room(const live_backend *l, const card *c, const job *j)
{
    return l->working & ~j->work->too_small & ~bit_of(l, c);
}

static void convict(outcome *guilty, const outcome *failure)
{
    const resources needs = guilty->needs;
    *guilty = *failure;
    guilty->needs = needs;
}

static tune_status remember(live_backend *l, const job *j, const entrant *e, tune_error *err)
{
    if (e->result.verdict == VERDICT_OK && j->kind != RACE_SCREEN)
        return TUNE_OK;
    return is_untried(e) ? TUNE_OK
                         : twins_add(&l->twins, e->twin_key, &(twin){e->result, e->card}, err);
}

static tune_status convict_entrant(live_backend *l, const job *j, entrant *e,
                                   const outcome *failure, tune_error *err)
{
    convict(&e->result, failure);
    return remember(l, j, e, err);
}

/* Of the baselines, a cuBLASLt algorithm is the first to be suspected. */
static void blame_baseline(const card *c, job *j, const outcome *failure)
{
    if (c->sent_choice.found || !c->sent_choice.screened) {
        j->work->algorithm_choice = NO_ALGORITHM_CHOICE;
        return;
    }
    j->without_baseline = true;
    convict(&j->baseline, failure);
}

static void blame_reference(live_backend *l, card *c, job *j, const outcome *failure)
{
    const bool has_others = others_with_room(l, c, j) & ~j->shunned;
    if (has_others)
        j->shunned |= bit_of(l, c);
    if (j->work->reference_has_run || (has_others && j->work->best_us > 0))
        count_own_death(l, c, failure);
    else if (!has_others)
        convict(&j->reference.result, failure);
}

/* A card that fails takes a sound kernel with it. So an entrant is blamed only once the card has
 * run the reference again, in a race with no entrants. */
static void take_death(live_backend *l, card *c, const race_news *news)
{
    job *j = c->racing;
    const bool is_own = !j || c->accused || news->culprit == BUSY_WITH_ITSELF;
    if (!is_own && news->culprit >= 0) {
        j->work->reference_has_run = true;
        c->accused = c->sent[news->culprit];
        c->accusation = news->failure;
        c->sent_count = 0;
        return;
    }
    hand_back(l, c);
    if (is_own)
        count_own_death(l, c, &news->failure);
    else if (news->culprit == BUSY_WITH_BASELINE)
        blame_baseline(c, j, &news->failure);
    else
        blame_reference(l, c, j, &news->failure);
}

static void take_stock(live_backend *l, card *c, const race_result *result)
{
    gpu_record *record = &l->backend.gpus[position_of(l, c)];
    record->races++;
    record->busy_s += result->busy_s;
    c->own_deaths = 0;
    c->crowded |= result->crowded;
    if (c->waited_s < 1 && c->waited_s + result->waited_s >= 1)
        notify_note(l->options.notices, "another tune is using GPU %d, so the two take turns",
                    record->index);
    c->waited_s += result->waited_s;
}

static tune_status finish_job(live_backend *l, const card *c, job *j, const race_news *news,
                              tune_error *err)
{
    j->work->gpu_s += news->result.busy_s;
    if (news->result.reference_s > 0 &&
        (j->work->reference_s == 0 || news->result.reference_s < j->work->reference_s))
        j->work->reference_s = news->result.reference_s;
    j->weakness = news->result.weakness;
    j->error = news->result.error;
    j->reference.result = news->result.reference;
    j->work->reference_has_run |=
        j->error.status == TUNE_OK && j->reference.result.verdict == VERDICT_OK;
    if (!j->without_baseline)
        j->baseline = news->result.baseline;
    j->tuned_baseline_us = news->result.tuned_baseline.time_us;
    if (!j->work->algorithm_choice.screened && race_is_timed(j->kind))
        j->work->algorithm_choice = news->result.algorithm_choice;
    text_copy(j->baseline_name, sizeof j->baseline_name,
              j->work->problem.plan.baseline.call == BASELINE_GEMM ? "cuBLAS" : "copy");
    backend_finish(&l->backend, j);
    for (int i = 0; i < c->sent_count; i++) {
        c->sent[i]->result = news->outcomes[i];
        c->sent[i]->card = position_of(l, c);
        TRY(remember(l, j, c->sent[i], err));
    }
    return TUNE_OK;
}

static tune_status take_result(live_backend *l, card *c, const race_news *news, tune_error *err)
{
    job *j = c->racing;
    entrant *accused = c->accused;
    hand_back(l, c);
    take_stock(l, c, &news->result);
    if (accused)
        return convict_entrant(l, j, accused, &c->accusation, err);
    /* Cards of one model have the same memory, but something else may be using this one's. */
    if (news->result.error.status == TUNE_TOO_LARGE && others_with_room(l, c, j)) {
        j->work->too_small |= bit_of(l, c);
        return TUNE_OK;
    }
    return finish_job(l, c, j, news, err);
}

static tune_status hear_card(live_backend *l, card *c, tune_error *err)
{
    race_news news;
    const tune_status status =
        supervisor_listen(c->supervisor, c->racing ? c->sent_count : 0, &news, err);
    if (status == TUNE_NO_GPU) {
        lose_card(l, c, err);
        return TUNE_OK;
    }
    if (status != TUNE_OK || news.state == RACE_RUNNING)
        return status;
    if (news.state != RACE_ABORTED)
        return c->racing ? take_result(l, c, &news, err) : TUNE_OK;
    take_death(l, c, &news);
    return TUNE_OK;
}

tune_status hear_cards(live_backend *l, tune_error *err)
{
    for (card *c = l->cards; c < l->cards + l->backend.gpu_count; c++)
        if (c->supervisor)
            TRY(hear_card(l, c, err));
    return TUNE_OK;
}
