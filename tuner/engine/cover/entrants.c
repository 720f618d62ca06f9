#include "engine/cover/entrants.h"

#include "engine/cover/members.h"
#include "lua/spec/spec_set.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    ENTRANTS = 24,
    FAVOURITES = 6,   /* of those, chosen by the model alone */
    MOST_ASKED = 400, /* whether they may run at a size */
    MOST_CANDIDATES = 2048,
    DRAWS_A_VARIANT = 256,
    MOST_SIBLINGS = 16,
    MOST_VAIN_PROBES = 3, /* of one that has never run, such as for a limit of the device */
};

#define PROMISING_LOSS 1.3F /* for its siblings to be tried */
#define HOPELESS_LOSS 3     /* if it came no nearer to the best at any size */

/* How far the model may be out, in the log of a time: for any candidate, and in addition for one
 * that no probe has timed. */
#define LEAST_DOUBT 0.03
#define FIRST_DOUBT 0.08

typedef struct {
    int position;
    double score;
} ranked_candidate;

static int compare_ranked(const void *a, const void *b)
{
    const ranked_candidate *x = a, *y = b;
    return x->score != y->score ? (x->score > y->score) - (x->score < y->score)
                                : x->position - y->position;
}

static bool is_new(const candidate *c)
{
    return !isfinite(c->least_loss);
}

static bool needs_compile(const candidate *c)
{
    return is_new(c) && !c->is_sibling;
}

static bool is_hopeless(const candidate *c)
{
    return !is_new(c) && c->least_loss > HOPELESS_LOSS;
}

static bool is_in_play(const timings *t, const entrant_rules *rules, const candidate *c,
                       const size *size)
{
    if (c->is_compiling || (needs_compile(c) && rules->most_new == 0) ||
        (is_new(c) && c->probe_count >= MOST_VAIN_PROBES))
        return false;
    const servability known = candidate_servability(t, c, size);
    return known > SERVED_NOT || (known == SERVED_UNKNOWN && !rules->only_checked);
}

static bool can_run(const task *t, point point, const size *size)
{
    const backend *backend = t->run->options.backend;
    config c;
    point_to_config(t->run->layout, point, &c);
    if (task_is_measured(t))
        return run_can_launch(t->run, &c, size);
    bool is_allowed = false;
    spec_allows(t->run->options.spec, (setting){size, &backend->device, &c}, &is_allowed, NULL);
    return is_allowed && backend->has_answer(backend, size, point);
}

typedef struct {
    timings *timings;
    const entrant_rules *rules;
    const size *size;
    ranked_candidate *ranked;
    size_t count;
    int new_left;
    point_list *out;
} choosing;

static void take_best(choosing *c, int wanted)
{
    qsort(c->ranked, c->count, sizeof *c->ranked, compare_ranked);
    for (size_t i = 0, asked = 0; i < c->count && c->out->count < wanted; i++) {
        candidate *next = candidate_at(c->timings, c->ranked[i].position);
        if ((needs_compile(next) && c->new_left == 0) || point_list_has(c->out, next->point))
            continue;
        if (asked++ >= MOST_ASKED && c->out->count > 0)
            return;
        if (!can_run(c->rules->task, next->point, c->size))
            continue;
        next->is_compiling = needs_compile(next);
        c->new_left -= next->is_compiling;
        point_list_add(c->out, next->point);
    }
}

static void add_doubt(choosing *c)
{
    for (ranked_candidate *r = c->ranked; r < c->ranked + c->count; r++) {
        const double doubt =
            LEAST_DOUBT +
            FIRST_DOUBT / sqrt(1 + candidate_at(c->timings, r->position)->probe_count);
        r->score += doubt * log1p(-rng_unit(c->rules->random));
    }
}

tune_status entrants_choose(timings *t, const entrant_rules *rules, const size *size,
                            point_list *out, tune_error *err)
{
    SCOPED(buffer) scores = {0}, ranked = {0};
    *out = (point_list){0};
    if (!buffer_extend(&scores, (size_t)candidate_count(t) * sizeof(int)))
        return fail_no_memory(err);
    selector_score(rules->trees, &t->shapes, size, &t->key.device, ITEMS(int, &scores));
    for (int i = 0; i < candidate_count(t); i++) {
        const candidate *c = candidate_at(t, i);
        /* A hopeless one comes last, since there may be sizes where nothing else is allowed. */
        const ranked_candidate r = {i, SCORE_UNIT * ITEMS(int, &scores)[i] + 100 * is_hopeless(c)};
        if (is_in_play(t, rules, c, size))
            buffer_add(&ranked, &r, sizeof r);
    }
    if (ranked.length == 0)
        return buffer_status(&ranked, err);
    choosing c = {t,
                  rules,
                  size,
                  ITEMS(ranked_candidate, &ranked),
                  ITEM_COUNT(ranked_candidate, &ranked),
                  .out = out};
    take_best(&c, 1);
    while (c.count > 0 && is_hopeless(candidate_at(t, c.ranked[c.count - 1].position)))
        c.count--;
    take_best(&c, FAVOURITES);
    c.new_left = out->count > 0 ? rules->most_new : 0;
    add_doubt(&c);
    take_best(&c, ENTRANTS);
    return buffer_status(&ranked, err);
}

static tune_status add_siblings_of(timings *t, point own, tune_error *err)
{
    const spec_info *info = spec_about(t->spec);
    config c;
    point_to_config(&info->layout, own, &c);
    const variant *variant = &info->layout.variants[c.variant];
    const uint64_t runtime = info->runtime[c.variant], count = subset_count(variant, runtime);
    const uint64_t taken = MIN(count, MOST_SIBLINGS);
    for (uint64_t i = 0; i < taken && candidate_count(t) < MOST_CANDIDATES; i++) {
        subset_set(variant, runtime, i * (count / taken), &c);
        const point sibling = point_of_config(&info->layout, &c);
        int position;
        if (!spec_searches(t->spec, sibling))
            continue;
        TRY(timings_find_candidate(t, sibling, &position, err));
        candidate_at(t, position)->is_sibling = true;
    }
    return TUNE_OK;
}

tune_status entrants_add_siblings(timings *t, tune_error *err)
{
    for (int i = 0, count = candidate_count(t); i < count; i++)
        if (candidate_at(t, i)->least_loss < PROMISING_LOSS)
            TRY(add_siblings_of(t, candidate_at(t, i)->point, err));
    return TUNE_OK;
}

static tune_status draw_relatives(const timings *t, space *searched, rng *random, buffer *points,
                                  tune_error *err)
{
    member_list members;
    TRY(members_choose(t, NO_FOLD, &members, err));
    uint64_t variants = 0;
    for (int i = 0; i < members.count; i++) {
        const point member = candidate_at(t, members.positions[i])->point;
        choice values;
        point_to_choice(space_layout(searched), member, &values);
        variants |= UINT64_C(1) << values.variant;
        TRY(space_neighbours(searched, member, points, err));
    }
    for (; variants; variants &= variants - 1) {
        point drawn[DRAWS_A_VARIANT];
        size_t count = DRAWS_A_VARIANT;
        TRY(space_sample(searched, random, __builtin_ctzll(variants), drawn, &count, err));
        buffer_add(points, drawn, count * sizeof *drawn);
    }
    return buffer_status(points, err);
}

tune_status entrants_add_sample(timings *t, const size *size, rng *random, tune_error *err)
{
    space *searched;
    SCOPED(buffer) points = {0};
    TRY(spec_search_space(t->spec, (setting){size, &t->key.device, NULL}, &searched, err));
    const tune_status status = draw_relatives(t, searched, random, &points, err);
    space_destroy(searched);
    TRY(status);
    int position;
    for (size_t i = 0; i < ITEM_COUNT(point, &points) && candidate_count(t) < MOST_CANDIDATES; i++)
        TRY(timings_find_candidate(t, ITEMS(point, &points)[i], &position, err));
    return TUNE_OK;
}
