#include "engine/cover/fit.h"

#include "engine/cover/boosting.h"
#include "engine/cover/members.h"
#include "lua/spec/spec_set.h"

#include <math.h>

/* One fit without each fold, and then one to everything. They run side by side. */
typedef struct {
    boosting *fits[FOLDS + 1];
    buffer trees;
} all_fits;

static void all_fits_free(all_fits *all)
{
    for (int i = 0; i <= FOLDS; i++)
        boosting_destroy(all->fits[i]);
    buffer_free(&all->trees);
}

static tune_status copy_shapes(const timings *t, const member_list *members, buffer *out,
                               tune_error *err)
{
    for (int i = 0; i < members->count; i++)
        buffer_add(out, &ITEMS(member_shape, &t->shapes)[members->positions[i]],
                   sizeof(member_shape));
    return buffer_status(out, err);
}

/* A probe times only the likely winners, so a member that it lacks is passed over. */
static double loss_at(const timings *t, const size_timings *s, const member_list *members,
                      const int *scores)
{
    const timing *times = times_at(t, s), *served = &times[s->count - 1];
    int least = INT32_MAX;
    for (int m = 0; m < members->count; m++) {
        const timing *own = scores[m] < least ? timing_of(t, s, members->positions[m]) : NULL;
        if (own &&
            candidate_servability(t, candidate_at(t, own->candidate), &s->size) > SERVED_NOT) {
            served = own;
            least = scores[m];
        }
    }
    while (times < served &&
           candidate_servability(t, candidate_at(t, times->candidate), &s->size) == SERVED_NOT)
        times++; /* what is known to be wrong sets no standard */
    return served->time_us / times->time_us;
}

static tune_status add_losses(const timings *t, int fold, const buffer *trees, double *sum,
                              tune_error *err)
{
    member_list members;
    SCOPED(buffer) shapes = {0};
    TRY(members_choose(t, fold, &members, err));
    TRY(copy_shapes(t, &members, &shapes, err));
    FOR_EACH_SIZE (s, t) {
        if (!is_in_fold(s, fold))
            continue;
        int scores[MAX_MEMBERS];
        selector_score(trees, &shapes, &s->size, &t->key.device, scores);
        *sum += loss_at(t, s, &members, scores);
    }
    return TUNE_OK;
}

/* The first is where it did best, and each next one is the furthest from those before it. */
static void spread_times(const timings *t, int position, selector_member *m)
{
    while (m->time_count < MAX_MEMBER_TIMES) {
        timed_size next = {0};
        double most = 0;
        FOR_EACH_SIZE (s, t) {
            const timing *own = timing_of(t, s, position);
            if (!own)
                continue;
            const double merit =
                m->time_count ? size_distance(&member_nearest_time(m, &s->size)->size, &s->size)
                              : times_at(t, s)->time_us / own->time_us;
            next = merit > most ? (timed_size){s->size, own->time_us} : next;
            most = fmax(most, merit);
        }
        if (most == 0)
            return;
        m->times[m->time_count++] = next;
    }
}

static tune_status add_members(const timings *t, const member_list *members, selector *out,
                               tune_error *err)
{
    for (int i = 0; i < members->count; i++) {
        const candidate *c = candidate_at(t, members->positions[i]);
        selector_member m = {.point = c->point, .needs = c->needs};
        spread_times(t, members->positions[i], &m);
        buffer_add(&out->members, &m, sizeof m);
    }
    TRY(buffer_status(&out->members, err));
    return copy_shapes(t, members, &out->shapes, err);
}

tune_status selector_fit(const timings *t, const cancel_flag *cancel, selector *out,
                         tune_error *err)
{
    *out = (selector){.range = t->range, .probe_count = t->probe_count};
    member_list members;
    TRY(members_choose(t, NO_FOLD, &members, err));
    if (t->probe_count < LEAST_PROBES || members.count == 0)
        return TUNE_OK;
    SCOPED(all_fits) all = {0};
    for (int i = 0; members.count > 1 && i <= FOLDS; i++)
        TRY(boosting_start(t, i < FOLDS ? i : NO_FOLD, cancel, &all.fits[i], err));
    TRY(add_members(t, &members, out, err));
    double losses = 0;
    for (int i = 0; i < FOLDS; i++) {
        if (all.fits[i])
            TRY(boosting_finish(all.fits[i], &all.trees, NULL, err));
        TRY(add_losses(t, i, &all.trees, &losses, err));
    }
    out->expected_loss = losses / t->probe_count;
    return all.fits[FOLDS] ? boosting_finish(all.fits[FOLDS], &out->trees, NULL, err) : TUNE_OK;
}

static tune_status refit(db *d, spec *spec, const selector_entry *entry, const cancel_flag *cancel,
                         tune_error *err)
{
    SCOPED(timings) t = {0};
    TRY(timings_read(d, spec, &entry->key, &entry->range, &t, err));
    const uint64_t digest = timings_digest(&t);
    /* A selector from a `db` export has left its probes behind, and is better than their lack. */
    if (digest == entry->digest || t.probe_count < entry->probe_count)
        return TUNE_OK;
    SCOPED(selector) s = {0};
    TRY(selector_fit(&t, cancel, &s, err));
    return s.members.length
               ? db_put_selector(d, &entry->key, &s, &spec_about(spec)->layout, digest, err)
               : TUNE_OK;
}

tune_status selectors_refit(db *d, spec *spec, int64_t kernel, const cancel_flag *cancel,
                            tune_error *err)
{
    SCOPED(buffer) entries = {0};
    TRY(db_list_selectors(d, kernel, spec_own_hash(spec_files(spec)), spec_about(spec)->rank,
                          &entries, err));
    for (size_t i = 0; i < ITEM_COUNT(selector_entry, &entries); i++)
        TRY(refit(d, spec, &ITEMS(selector_entry, &entries)[i], cancel, err));
    return TUNE_OK;
}
