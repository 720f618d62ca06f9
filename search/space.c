#include "search/space_parts.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_REMEMBERED = 1 << 20, /* answers kept for one rule */
    MAX_LISTED = 1 << 18,     /* points kept as a list */
};

enum { UNASKED, HOLDS, BROKEN }; /* a remembered answer */

/* The unbound tunables of the rule that has the fewest. Binding those next lets it prune early. */
static uint64_t next_to_bind(const rule_set *rules, int variant, uint64_t bound)
{
    uint64_t fewest = ~bound;
    for (size_t i = 0; i < rules->count; i++) {
        const uint64_t lacking = rules->rules[i].tunables & ~bound;
        if (rules->rules[i].variant == variant && lacking &&
            __builtin_popcountll(lacking) < __builtin_popcountll(fewest))
            fewest = lacking;
    }
    return fewest;
}

static bool add_check(space *s, binding_order *r, const rule *rule, int depth)
{
    const uint64_t cases = subset_count(&s->layout->variants[rule->variant], rule->tunables);
    rule_check *added = &r->checks[r->first_check[depth + 1]++];
    *added = (rule_check){rule, NULL};
    if (cases <= MAX_REMEMBERED)
        added->answers = arena_array(&s->memory, cases, 1);
    return added->answers || cases > MAX_REMEMBERED;
}

static bool plan_order(space *s, int v)
{
    binding_order *r = &s->orders[v];
    r->checks = arena_array(&s->memory, s->rules.count, sizeof *r->checks);
    uint64_t bound = 0, newest = 0;
    for (int depth = 0; r->checks; depth++) {
        r->first_check[depth + 1] = r->first_check[depth];
        for (size_t i = 0; i < s->rules.count; i++) {
            const rule *rule = &s->rules.rules[i];
            const bool ready = !(rule->tunables & ~bound) && (!depth || rule->tunables & newest);
            if (rule->variant == v && ready && !add_check(s, r, rule, depth))
                return false;
        }
        if (depth == s->layout->variants[v].count)
            return true;
        r->order[depth] = (uint8_t)__builtin_ctzll(next_to_bind(&s->rules, v, bound));
        newest = UINT64_C(1) << r->order[depth];
        bound |= newest;
    }
    return false;
}

static bool prepare(space *s, const rule_set *rules)
{
    s->rules = rules ? *rules : (rule_set){0};
    s->rules.context = arena_copy(&s->memory, s->rules.context, s->rules.context_size);
    s->orders = arena_array(&s->memory, (size_t)s->layout->count, sizeof *s->orders);
    bool ready = s->orders && s->rules.context;
    for (int v = 0; ready && v < s->layout->count; v++)
        ready = plan_order(s, v);
    return ready;
}

tune_status space_create(const layout *layout, const rule_set *rules, space **out, tune_error *err)
{
    *out = NULL;
    uint64_t combinations;
    if (!layout_combinations(layout, &combinations))
        return fail(err, TUNE_BAD_INPUT, "the tunables have over 2^63 combinations");
    space *s = calloc(1, sizeof *s);
    if (!s)
        return fail_no_memory(err);
    s->layout = layout;
    if (!prepare(s, rules)) {
        space_destroy(s);
        return fail_no_memory(err);
    }
    *out = s;
    return TUNE_OK;
}

void space_destroy(space *space)
{
    if (!space)
        return;
    arena_free(&space->memory);
    buffer_free(&space->list);
    free(space);
}

const layout *space_layout(const space *space)
{
    return space->layout;
}

static tune_status run_check(space *s, const rule_check *check, const choice *c, bool *holds,
                             tune_error *err)
{
    const tunable *tunables = s->layout->variants[c->variant].tunables;
    size_t slot = 0;
    for (uint64_t left = check->rule->tunables; left; left &= left - 1)
        slot = slot * tunables[__builtin_ctzll(left)].count + c->at[__builtin_ctzll(left)];
    if (check->answers && check->answers[slot] != UNASKED) {
        *holds = check->answers[slot] == HOLDS;
        return TUNE_OK;
    }
    config config = {.variant = c->variant};
    for (uint64_t left = check->rule->tunables; left; left &= left - 1) {
        const int i = __builtin_ctzll(left);
        config.values[i] = tunables[i].values[c->at[i]];
    }
    s->effort += EFFORT_OF_A_RULE;
    TRY(s->rules.holds((void *)s->rules.context, check->rule, &config, holds, err));
    if (check->answers)
        check->answers[slot] = *holds ? HOLDS : BROKEN;
    return TUNE_OK;
}

tune_status space_run_checks(space *s, const choice *c, int from, int to, bool *hold,
                             tune_error *err)
{
    const binding_order *r = &s->orders[c->variant];
    *hold = true;
    s->effort++;
    for (size_t i = r->first_check[from]; *hold && i < r->first_check[to + 1]; i++)
        TRY(run_check(s, &r->checks[i], c, hold, err));
    if (*hold && s->keeps && to == s->layout->variants[c->variant].count)
        *hold = s->keeps(s->keeps_context, point_of_choice(s->layout, c));
    return TUNE_OK;
}

typedef struct {
    choice at;
    bool found;
    uint64_t give_up_at; /* of the space's effort */
} walk;

/* Moves to the next choice of its variant whose first `end` tunables are valid, or with `stay` to
 * the first such that is not before it. */
static tune_status seek(space *s, walk *w, int end, bool stay, tune_error *err)
{
    choice *c = &w->at;
    const variant *variant = &s->layout->variants[c->variant];
    const uint8_t *order = s->orders[c->variant].order;
    int depth = stay ? 0 : end; /* how many tunables are bound */
    for (bool holds = stay;; holds = true) {
        while (holds) {
            TRY(space_run_checks(s, c, depth, depth, &holds, err));
            w->found = holds && depth == end;
            if (w->found)
                return TUNE_OK;
            depth += holds;
        }
        while (depth > 0 &&
               c->at[order[depth - 1]] + 1U == variant->tunables[order[depth - 1]].count)
            depth--;
        w->found = depth > 0 && s->effort < w->give_up_at;
        if (!w->found)
            return TUNE_OK;
        c->at[order[depth - 1]]++;
        for (int later = depth; later < variant->count; later++)
            c->at[order[later]] = 0;
    }
}

/* As seek, for all of the tunables, and going on into the later variants. */
static tune_status seek_any(space *s, walk *w, bool stay, tune_error *err)
{
    for (;; stay = true) {
        TRY(seek(s, w, s->layout->variants[w->at.variant].count, stay, err));
        if (w->found || w->at.variant + 1 == s->layout->count)
            return TUNE_OK;
        w->at = (choice){.variant = w->at.variant + 1};
    }
}

static int compare_points(const void *a, const void *b)
{
    const point x = *(const point *)a, y = *(const point *)b;
    return (x > y) - (x < y);
}

static void sort_list(buffer *list)
{
    point *points = ITEMS(point, list);
    const size_t count = ITEM_COUNT(point, list);
    size_t kept = 0;
    if (count)
        qsort(points, count, sizeof *points, compare_points);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || points[i] != points[kept - 1])
            points[kept++] = points[i];
    buffer_truncate(list, kept * sizeof *points);
}

size_t space_list_position(const space *s, point wanted)
{
    size_t low = 0, high = ITEM_COUNT(point, &s->list);
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (ITEMS(point, &s->list)[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static point list_at(const space *s, size_t position)
{
    return position < ITEM_COUNT(point, &s->list) ? ITEMS(point, &s->list)[position] : NO_POINT;
}

tune_status space_make_list(space *s, tune_error *err)
{
    if (s->listing != NOT_LISTED_YET)
        return TUNE_OK;
    walk w = {.give_up_at = s->effort + MOST_EFFORT};
    buffer_free(&s->list);
    TRY(seek_any(s, &w, true, err));
    for (size_t count = 0; w.found && count < MAX_LISTED; count++) {
        const point p = point_of_choice(s->layout, &w.at);
        buffer_add(&s->list, &p, sizeof p);
        TRY(seek_any(s, &w, false, err));
    }
    TRY(buffer_status(&s->list, err));
    s->listing = w.found || s->effort >= w.give_up_at ? TOO_LARGE_TO_LIST : LISTED;
    if (s->listing != LISTED)
        buffer_free(&s->list);
    sort_list(&s->list);
    return TUNE_OK;
}

tune_status space_contains(space *space, point point, bool *contains, tune_error *err)
{
    *contains = false;
    if (point == NO_POINT)
        return TUNE_OK;
    if (space->listing == LISTED) {
        *contains = list_at(space, space_list_position(space, point)) == point;
        return TUNE_OK;
    }
    choice c;
    point_to_choice(space->layout, point, &c);
    return space_run_checks(space, &c, 0, space->layout->variants[c.variant].count, contains, err);
}

tune_status space_restrict(space *space, const point *points, size_t count, tune_error *err)
{
    buffer kept = {0};
    tune_status status = TUNE_OK;
    for (size_t i = 0; status == TUNE_OK && i < count; i++) {
        bool contains;
        status = space_contains(space, points[i], &contains, err);
        if (contains)
            buffer_add(&kept, &points[i], sizeof points[i]);
    }
    sort_list(&kept);
    buffer_free(&space->list);
    space->list = kept;
    space->listing = LISTED;
    return status == TUNE_OK ? buffer_status(&kept, err) : status;
}

void space_filter(space *space, point_test *keeps, const void *context)
{
    space->keeps = keeps;
    space->keeps_context = context;
    if (space->listing != LISTED)
        space->listing = NOT_LISTED_YET; /* what is left may be few enough */
    point *points = ITEMS(point, &space->list);
    size_t kept = 0;
    for (size_t i = 0; i < ITEM_COUNT(point, &space->list); i++)
        if (keeps(context, points[i]))
            points[kept++] = points[i];
    buffer_truncate(&space->list, kept * sizeof *points);
}

/* The tunables that no rule reads are bound last, and need no walking. */
static tune_status count_variant(space *s, int v, uint64_t give_up_at, uint64_t *count,
                                 tune_error *err)
{
    const variant *variant = &s->layout->variants[v];
    const binding_order *r = &s->orders[v];
    uint64_t each = 1;
    int end = variant->count;
    while (end > 0 && !s->keeps && r->first_check[end] == r->first_check[end + 1])
        each *= variant->tunables[r->order[--end]].count;
    walk w = {.at.variant = v, .give_up_at = give_up_at};
    TRY(seek(s, &w, end, true, err));
    for (; w.found; *count += each)
        TRY(seek(s, &w, end, false, err));
    return TUNE_OK;
}

static tune_status count_until(space *s, uint64_t give_up_at, uint64_t *count, tune_error *err)
{
    *count = s->listing == LISTED ? ITEM_COUNT(point, &s->list) : 0;
    for (int v = 0; s->listing != LISTED && v < s->layout->count; v++)
        TRY(count_variant(s, v, give_up_at, count, err));
    if (s->effort >= give_up_at)
        *count = SPACE_UNLISTED;
    return TUNE_OK;
}

tune_status space_count(space *space, uint64_t *count, tune_error *err)
{
    return count_until(space, UINT64_MAX, count, err);
}

tune_status space_count_quickly(space *space, uint64_t *count, tune_error *err)
{
    return count_until(space, space->effort + MOST_EFFORT / 2, count, err);
}

tune_status space_listed_count(space *space, uint64_t *count, tune_error *err)
{
    TRY(space_make_list(space, err));
    *count = space->listing == LISTED ? ITEM_COUNT(point, &space->list) : SPACE_UNLISTED;
    return TUNE_OK;
}

tune_status space_next(space *space, point *at, tune_error *err)
{
    TRY(space_make_list(space, err));
    if (space->listing == LISTED) {
        *at = list_at(space, *at == NO_POINT ? 0 : space_list_position(space, *at + 1));
        return TUNE_OK;
    }
    walk w = {.give_up_at = space->effort + MOST_EFFORT};
    if (*at != NO_POINT)
        point_to_choice(space->layout, *at, &w.at);
    TRY(seek_any(space, &w, *at == NO_POINT, err));
    if (!w.found && space->effort >= w.give_up_at)
        return fail(err, TUNE_BAD_INPUT,
                    "the constraints reject millions of combinations in a row; split them, so "
                    "that each asks for fewer tunables and can prune sooner");
    *at = w.found ? point_of_choice(space->layout, &w.at) : NO_POINT;
    return TUNE_OK;
}

tune_status space_neighbours(space *space, point centre, buffer *out, tune_error *err)
{
    choice c;
    point_to_choice(space->layout, centre, &c);
    const variant *variant = &space->layout->variants[c.variant];
    for (int i = 0; i < variant->count; i++) {
        choice near = c;
        for (size_t k = 0; k < variant->tunables[i].count; k++) {
            near.at[i] = (uint16_t)k;
            const point p = point_of_choice(space->layout, &near);
            bool contains = false;
            if (p != centre)
                TRY(space_contains(space, p, &contains, err));
            if (contains)
                buffer_add(out, &p, sizeof p);
        }
    }
    return buffer_status(out, err);
}
