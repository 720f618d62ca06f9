/* A member's rule is learnt by asking the lookup. From a size where the member was timed, the
 * search finds the multiple and both bounds of each dimension, which is all that most constraints
 * amount to. Then random sizes test the rule, and the search starts again from those that it gets
 * wrong. */
#include "exchange/member_sizes.h"

#include "base/random.h"
#include "lookup/choose.h"
#include "lookup/neighbours.h"

#include <sys/param.h>

enum {
    OWN_SIZES = 128,   /* drawn for each member, however it ranks there */
    FIRST_ROUND = 256, /* sizes drawn for the portfolio; each later round has twice as many */
    LAST_ROUND = 8192,
    SEARCHES_A_ROUND = 32, /* for each member */
    MAX_BLOCKS_A_TILE = 16,
    MAX_MULTIPLE = 1 << 20,
};

typedef struct {
    const selector_member *member;
    member_sizes *out;
    config config;
    rule_hints hints;
    int mistakes; /* since its last fit */
} surveyed_member;

typedef struct {
    catalog *catalog;
    const gpu_model *card;
    const known_selector *known;
    const size_domain *range;
    rng random;
    map ranked; /* the hashes of the sizes that test_ranking has tested */
    surveyed_member members[MAX_MEMBERS];
    int count;
} survey;

static void survey_free(survey *s)
{
    map_free(&s->ranked);
    for (int i = 0; i < s->count; i++) {
        buffer_free(&s->members[i].hints.tiles);
        buffer_free(&s->members[i].hints.moduli);
    }
}

void portfolio_sizes_free(portfolio_sizes *p)
{
    for (int i = 0; i < MAX_MEMBERS; i++) {
        buffer_free(&p->of[i].domains);
        size_rule_free(&p->of[i].rule);
    }
}

static tune_status list_domains(const survey *s, const surveyed_member *m, tune_error *err)
{
    catalog *c = s->catalog;
    SCOPED(buffer) json = {0}, records = {0};
    point_write_json(&spec_about(c->spec)->layout, m->member->point, &json);
    TRY(buffer_status(&json, err));
    TRY(db_list_served(c->db, (served_key){c->kernel.id, c->own_hash, json.data},
                       s->card->device.name, &records, err));
    served_list_domains(ITEMS(served_sizes, &records), ITEM_COUNT(served_sizes, &records),
                        s->range->least.rank, &m->out->domains);
    return buffer_status(&m->out->domains, err);
}

static bool checks_allow(const member_sizes *m, const size *size)
{
    for (size_t i = 0; i < ITEM_COUNT(size_domain, &m->domains); i++)
        if (domain_contains(&ITEMS(size_domain, &m->domains)[i], size))
            return true;
    return false;
}

static tune_status spec_suits(const survey *s, const surveyed_member *m, const size *size,
                              bool *suits, tune_error *err)
{
    const setting at = {size, &s->card->device, &m->config};
    const resources unknown[MAX_STEPS] = {{0}};
    launch_plan plan;
    TRY(spec_allows(s->catalog->spec, at, suits, err));
    if (*suits)
        TRY(spec_launch(s->catalog->spec, at, &plan, err));
    *suits = *suits && launch_plan_fits(&plan, unknown, at.device, NULL) == TUNE_OK;
    return TUNE_OK;
}

/* Whether the member suits the size. A lookup would also refuse it at a tuned size, in a narrower
 * selector's range, and outside its domains. The header never consults the rule there, and learning
 * those gaps would only complicate it, so at such sizes only the spec is asked. */
static tune_status ask(const survey *s, const surveyed_member *m, const size *size, bool *holds,
                       tune_error *err)
{
    *holds = false;
    if (size_check_volume(size, NULL) != TUNE_OK)
        return TUNE_OK;
    neighbourhood near;
    TRY(find_neighbourhood(s->catalog, s->card, size, &near, err));
    const bool is_consulted = near.selector == s->known && checks_allow(m->out, size);
    tune_error why;
    const tune_status status = is_consulted ? choose_may_serve(s->catalog, &s->card->device, size,
                                                               m->member->point, holds, &why)
                                            : spec_suits(s, m, size, holds, &why);
    *holds &= status == TUNE_OK;
    m->out->is_served |= is_consulted && *holds;
    if (status == TUNE_OK || spec_failed_only_here(s->catalog->spec, status))
        return TUNE_OK;
    return fail(err, status, "%s", why.message);
}

static tune_status ask_and_keep(const survey *s, const surveyed_member *m, const size *size,
                                bool *holds, tune_error *err)
{
    TRY(ask(s, m, size, holds, err));
    return size_rule_add_example(&m->out->rule, size, *holds, err);
}

/* Tries ever larger steps from a size that suits, until one suits too. That example lowers the
 * hull's multiple, which ends the loop. */
static tune_status find_multiple(const survey *s, const surveyed_member *m, const size *from,
                                 int dimension, tune_error *err)
{
    const int64_t *multiple = &m->out->rule.hull.multiple.extent[dimension];
    for (int64_t step = 1; step < *multiple && step <= MAX_MULTIPLE; step++)
        for (int sign = -1; sign <= 1 && step < *multiple && *multiple % step == 0; sign += 2) {
            size beside = *from;
            beside.extent[dimension] += sign * step;
            if (domain_contains(s->range, &beside))
                TRY(ask_and_keep(s, m, &beside, &(bool){false}, err));
        }
    return TUNE_OK;
}

/* Walks towards `edge` in growing strides and, if the answer changes, bisects to where it does. */
static tune_status find_bound(const survey *s, const surveyed_member *m, size from, bool holds,
                              int dimension, int64_t edge, tune_error *err)
{
    const int64_t step = m->out->rule.hull.multiple.extent[dimension];
    size beyond = from;
    int64_t *near = &from.extent[dimension], *far = &beyond.extent[dimension];
    bool own = holds;
    for (int64_t stride = *near / step / 8 + 1; own == holds; stride *= 4) {
        *near = *far;
        const int64_t steps_left = (edge - *near) / step;
        if (steps_left == 0)
            return TUNE_OK;
        *far += MAX(-stride, MIN(stride, steps_left)) * step;
        TRY(ask_and_keep(s, m, &beyond, &own, err));
    }
    for (int64_t half; (half = (*far - *near) / step / 2 * step) != 0;) {
        size middle = from;
        middle.extent[dimension] += half;
        TRY(ask(s, m, &middle, &own, err));
        *(own == holds ? near : far) = middle.extent[dimension];
    }
    TRY(size_rule_add_example(&m->out->rule, &from, holds, err));
    return size_rule_add_example(&m->out->rule, &beyond, !holds, err);
}

/* Asks about a size, and searches from there if the rule was wrong about it. */
static tune_status test_rule(const survey *s, surveyed_member *m, const size *size, bool *holds,
                             tune_error *err)
{
    const bool expected = size_rule_holds(&m->out->rule, size);
    TRY(ask_and_keep(s, m, size, holds, err));
    if (*holds == expected || ++m->mistakes > SEARCHES_A_ROUND)
        return TUNE_OK;
    for (int i = 0; i < size->rank; i++) {
        if (*holds)
            TRY(find_multiple(s, m, size, i, err));
        TRY(find_bound(s, m, *size, *holds, i, s->range->least.extent[i], err));
        TRY(find_bound(s, m, *size, *holds, i, s->range->most.extent[i], err));
    }
    return TUNE_OK;
}

static tune_status correct_rule(surveyed_member *m, tune_error *err)
{
    const bool was_wrong = m->mistakes > 0;
    m->mistakes = 0;
    return was_wrong ? size_rule_fit(&m->out->rule, &m->hints, err) : TUNE_OK;
}

/* Most are log-uniform. A quarter are uniform, and an eighth are one of the range's ends. */
static int64_t draw_extent(survey *s, int dimension)
{
    const int64_t least = s->range->least.extent[dimension],
                  most = s->range->most.extent[dimension];
    const uint64_t kind = rng_below(&s->random, 16);
    if (kind < 2)
        return kind ? least : most;
    if (kind < 6)
        return least + (int64_t)rng_below(&s->random, (uint64_t)(most - least + 1));
    return domain_extent_at(s->range, dimension, rng_unit(&s->random));
}

static int64_t draw_alignment(rng *r, const buffer *moduli)
{
    return rng_below(r, 3) == 0 ? 1
                                : ITEMS(int64_t, moduli)[rng_below(r, ITEM_COUNT(int64_t, moduli))];
}

/* A size in the range, aligned in some way that could matter to this member. */
static size draw_size(survey *s, const surveyed_member *m)
{
    size drawn = s->range->least;
    int64_t alignment = 1;
    for (int i = 0; i < drawn.rank; i++) {
        const int64_t extent = draw_extent(s, i);
        if (i == 0 || rng_below(&s->random, 2))
            alignment = draw_alignment(&s->random, &m->hints.moduli);
        /* Most sizes also get the multiple that the member is known to need. */
        const int64_t needed = MAX(m->out->rule.hull.multiple.extent[i], 1);
        const int64_t step =
            alignment % needed == 0 || rng_below(&s->random, 4) == 0 ? alignment : needed;
        drawn.extent[i] = domain_round_extent(s->range, i, extent, step);
    }
    return drawn;
}

static void add_modulus(int64_t modulus, buffer *moduli)
{
    bool is_new = modulus >= 2 && modulus <= MAX_MULTIPLE;
    for (size_t i = 0; i < ITEM_COUNT(int64_t, moduli); i++)
        is_new &= ITEMS(int64_t, moduli)[i] != modulus;
    if (is_new)
        buffer_add(moduli, &modulus, sizeof modulus);
}

/* If several blocks share a tile, as a cluster does, a constraint may count the tiles of one block.
 * So this adds each way of dividing the tile among them in one or two dimensions. */
static void add_tiles(const member_shape *shape, int rank, buffer *tiles)
{
    size whole = {.rank = rank};
    for (int i = 0; i < rank; i++)
        whole.extent[i] = shape->tile[i];
    buffer_add(tiles, &whole, sizeof whole);
    const int blocks = shape->blocks <= MAX_BLOCKS_A_TILE ? (int)shape->blocks : 1;
    for (int parts = 2; parts <= blocks; parts++)
        for (int i = 0; i < rank && blocks % parts == 0; i++)
            for (int k = i; k < rank; k++) {
                size own = whole;
                own.extent[i] /= parts;
                own.extent[k] /= blocks / parts;
                if (own.extent[i] && own.extent[k] && (k == i) == (parts == blocks))
                    buffer_add(tiles, &own, sizeof own);
            }
}

static tune_status gather_hints(const survey *s, surveyed_member *m, const member_shape *shape,
                                tune_error *err)
{
    static const int64_t usual[] = {2, 3, 4, 8, 16, 32, 64, 128, 256};
    const layout *layout = &spec_about(s->catalog->spec)->layout;
    for (size_t i = 0; i < COUNT(usual); i++)
        add_modulus(usual[i], &m->hints.moduli);
    for (int i = 0; i < layout->variants[m->config.variant].count; i++)
        if (m->config.values[i].kind == VALUE_INT)
            add_modulus(m->config.values[i].integer, &m->hints.moduli);
    for (int i = 0; i < s->range->least.rank; i++)
        add_modulus(shape->tile[i], &m->hints.moduli);
    add_tiles(shape, s->range->least.rank, &m->hints.tiles);
    TRY(buffer_status(&m->hints.tiles, err));
    return buffer_status(&m->hints.moduli, err);
}

static tune_status start_member(survey *s, surveyed_member *m, const member_shape *shape,
                                tune_error *err)
{
    point_to_config(&spec_about(s->catalog->spec)->layout, m->member->point, &m->config);
    TRY(gather_hints(s, m, shape, err));
    TRY(list_domains(s, m, err));
    bool holds;
    for (int i = 0; i < m->member->time_count; i++)
        if (domain_contains(s->range, &m->member->times[i].size)) {
            TRY(test_rule(s, m, &m->member->times[i].size, &holds, err));
            TRY(correct_rule(m, err));
        }
    for (int i = 0; i < OWN_SIZES; i++) {
        const size drawn = draw_size(s, m);
        TRY(test_rule(s, m, &drawn, &holds, err));
    }
    return correct_rule(m, err);
}

/* A rule matters only where no better member may be served, so this goes down the ranking just as
 * far as a lookup does. */
static tune_status test_ranking(survey *s, const size *size, tune_error *err)
{
    if (map_find(&s->ranked, size_hash(0, size), NULL))
        return TUNE_OK;
    TRY(map_put(&s->ranked, size_hash(0, size), 0, err));
    int order[MAX_MEMBERS];
    selector_rank(&s->known->selector, size, &s->card->device, order);
    bool holds = false;
    for (int i = 0; i < s->count && !holds; i++) {
        surveyed_member *m = &s->members[order[i]];
        if (checks_allow(m->out, size))
            TRY(test_rule(s, m, size, &holds, err));
        holds &= m->out->is_served;
    }
    return TUNE_OK;
}

static tune_status run_round(survey *s, int size_count, tune_error *err)
{
    for (int i = 0; i < size_count; i++) {
        const surveyed_member *m = &s->members[i % s->count];
        if (m->member->point == NO_POINT)
            continue;
        const size drawn = draw_size(s, m);
        TRY(test_ranking(s, &drawn, err));
    }
    for (int i = 0; i < s->count; i++)
        TRY(correct_rule(&s->members[i], err));
    return TUNE_OK;
}

tune_status portfolio_sizes_find(catalog *c, const gpu_model *card, const known_selector *known,
                                 portfolio_sizes *out, tune_error *err)
{
    const selector *portfolio = &known->selector;
    SCOPED(survey)
    s = {c, card, known, &known->entry.range, .count = selector_member_count(portfolio)};
    for (int i = 0; i < s.count; i++) {
        s.members[i] = (surveyed_member){selector_member_at(portfolio, i), .out = &out->of[i]};
        if (s.members[i].member->point != NO_POINT)
            TRY(start_member(&s, &s.members[i], &ITEMS(member_shape, &portfolio->shapes)[i], err));
    }
    for (int sizes = FIRST_ROUND; s.count > 0 && sizes <= LAST_ROUND; sizes *= 2)
        TRY(run_round(&s, sizes, err));
    return TUNE_OK;
}
