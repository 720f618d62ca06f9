#include "engine/cover/members.h"

#include <math.h>

#define UNSERVED_LOSS 3.0F /* at a size where no member was timed */

/* By how much a member must lower the mean loss. A check takes time from the probes. */
#define LEAST_GAIN 1e-4
#define LEAST_GAIN_TO_CHECK 2e-4

typedef struct {
    const timings *timings;
    buffer losses; /* of float, for each timing; infinite where it does not count */
    buffer served; /* of float, for each size: the least loss of the members so far */
    buffer gains;  /* of float, for each candidate */
} choosing;

static void choosing_free(choosing *c)
{
    buffer_free(&c->losses);
    buffer_free(&c->served);
    buffer_free(&c->gains);
}

static tune_status start_choosing(choosing *c, const timings *t, tune_error *err)
{
    const size_t sizes = ITEM_COUNT(size_timings, &t->sizes);
    c->timings = t;
    float *served = buffer_extend(&c->served, sizes * sizeof(float));
    if (!served || !buffer_extend(&c->losses, ITEM_COUNT(timing, &t->times) * sizeof(float)) ||
        !buffer_extend(&c->gains, (size_t)candidate_count(t) * sizeof(float)))
        return fail_no_memory(err);
    for (size_t i = 0; i < sizes; i++)
        served[i] = UNSERVED_LOSS;
    return TUNE_OK;
}

typedef bool eligibility(const timings *t, const candidate *c, const size *size);

static bool may_be_served(const timings *t, const candidate *c, const size *size)
{
    return candidate_servability(t, c, size) > SERVED_NOT;
}

static bool is_checked_near(const timings *t, const candidate *c, const size *size)
{
    return candidate_servability(t, c, size) == SERVED_PROVEN ||
           candidate_servability(t, c, size) == SERVED_UNPROVEN;
}

static bool could_be_checked(const timings *t, const candidate *c, const size *size)
{
    return !c->was_checked && !c->is_barred &&
           (c->has_failed || candidate_servability(t, c, size) != SERVED_NOT);
}

static void set_losses(choosing *c, eligibility *is_eligible, int left_out)
{
    const timings *t = c->timings;
    FOR_EACH_SIZE (s, t) {
        const timing *times = times_at(t, s);
        for (size_t i = 0; i < s->count; i++) {
            const bool counts = !is_in_fold(s, left_out) &&
                                is_eligible(t, candidate_at(t, times[i].candidate), &s->size);
            ITEMS(float, &c->losses)
            [s->first + i] = counts ? times[i].time_us / times->time_us : INFINITY;
        }
    }
}

/* Takes `added` as a member, unless it is negative, and returns the most useful next one. */
static int add_and_find_next(choosing *c, int added)
{
    const timings *t = c->timings;
    float *served = ITEMS(float, &c->served), *gains = ITEMS(float, &c->gains);
    for (int i = 0; i < candidate_count(t); i++)
        gains[i] = 0;
    FOR_EACH_SIZE (s, t) {
        const timing *times = times_at(t, s);
        const float *losses = ITEMS(float, &c->losses) + s->first;
        for (size_t i = 0; i < s->count; i++)
            if (times[i].candidate == added)
                *served = fminf(*served, losses[i]);
        for (size_t i = 0; i < s->count; i++)
            gains[times[i].candidate] += losses[i] < *served ? *served - losses[i] : 0;
        served++;
    }
    int best = 0;
    for (int i = 1; i < candidate_count(t); i++)
        best = gains[i] > gains[best] ? i : best;
    return best;
}

static void add_members(choosing *c, double least_gain, member_list *out)
{
    const size_t sizes = ITEM_COUNT(size_timings, &c->timings->sizes);
    out->count = 0;
    for (int next = -1; sizes > 0;) {
        next = add_and_find_next(c, next);
        if (out->count == MAX_MEMBERS || ITEMS(float, &c->gains)[next] < least_gain * (double)sizes)
            return;
        out->positions[out->count++] = next;
    }
}

tune_status members_choose(const timings *t, int left_out, member_list *out, tune_error *err)
{
    SCOPED(choosing) c = {0};
    TRY(start_choosing(&c, t, err));
    set_losses(&c, may_be_served, left_out);
    add_members(&c, LEAST_GAIN, out);
    return TUNE_OK;
}

tune_status members_to_check(const timings *t, member_list *out, tune_error *err)
{
    SCOPED(choosing) c = {0};
    TRY(start_choosing(&c, t, err));
    set_losses(&c, is_checked_near, NO_FOLD);
    add_members(&c, LEAST_GAIN, out);
    set_losses(&c, could_be_checked, NO_FOLD);
    add_members(&c, LEAST_GAIN_TO_CHECK, out);
    return TUNE_OK;
}

size member_home(const timings *t, int position)
{
    double logs[MAX_RANK] = {0}, total = 0;
    FOR_EACH_SIZE (s, t) {
        const timing *own = timing_of(t, s, position);
        const double weight = own ? pow(times_at(t, s)->time_us / own->time_us, 16) : 0;
        total += weight;
        for (int i = 0; i < s->size.rank; i++)
            logs[i] += weight * log((double)s->size.extent[i]);
    }
    size middle = t->range.least, home = middle;
    for (int i = 0; total > 0 && i < middle.rank; i++)
        middle.extent[i] = llround(exp(logs[i] / total));
    double least = INFINITY;
    FOR_EACH_SIZE (s, t)
        if (timing_of(t, s, position) && size_distance(&s->size, &middle) < least) {
            home = s->size;
            least = size_distance(&home, &middle);
        }
    return home;
}
