/* Enumeration, on seeded layouts and rules, against brute force. */
#include "unit/check.h"

#include "search/space.h"

enum { VARIANTS = 3, TUNABLES = 4, VALUES = 4, RULES = 5, POINTS = VARIANTS * 256, ROUNDS = 300 };

static value numbers[128]; /* numbers[i] is i */

typedef struct {
    tunable tunables[VARIANTS][TUNABLES];
    variant variants[VARIANTS];
    layout layout;
    rule rules[RULES];
    uint64_t salts[RULES];
    size_t rule_count, total;
    config configs[POINTS]; /* every combination, in the order of points */
    bool valid[POINTS];
} model;

/* An arbitrary function of the rule's own tunables that holds three times in four. */
static bool passes_rule(const rule *rule, const config *c)
{
    uint64_t mixed = *(const uint64_t *)rule->data;
    for (int i = 0; i < TUNABLES; i++)
        if (rule->tunables >> i & 1)
            mixed = mix_bits(mixed + (uint64_t)c->values[i].integer);
    return mixed % 4 != 0;
}

static tune_status ask_rule(void *context, const rule *rule, const config *c, bool *holds,
                            tune_error *error)
{
    (void)context, (void)error;
    *holds = passes_rule(rule, c);
    return TUNE_OK;
}

static void list_combinations(model *m, config c, int bound)
{
    const variant *v = &m->variants[c.variant];
    if (bound < v->count) {
        for (size_t i = 0; i < v->tunables[bound].count; i++) {
            c.values[bound] = numbers[i];
            list_combinations(m, c, bound + 1);
        }
        return;
    }
    m->configs[m->total] = c;
    m->valid[m->total] = true;
    for (size_t i = 0; i < m->rule_count; i++)
        m->valid[m->total] &= m->rules[i].variant != c.variant || passes_rule(&m->rules[i], &c);
    m->total++;
}

static space *invent(uint64_t seed, model *m)
{
    rng r = {seed};
    m->layout = (layout){m->variants, 1 + (int)rng_below(&r, VARIANTS)};
    for (int v = 0; v < m->layout.count; v++) {
        m->variants[v] = (variant){"v", m->tunables[v], (int)rng_below(&r, TUNABLES + 1)};
        for (int i = 0; i < TUNABLES; i++)
            m->tunables[v][i] = (tunable){"T", numbers, 1 + rng_below(&r, VALUES)};
    }
    m->rule_count = rng_below(&r, RULES + 1);
    for (size_t i = 0; i < m->rule_count; i++) {
        const int v = (int)rng_below(&r, (uint64_t)m->layout.count);
        m->salts[i] = rng_next(&r);
        m->rules[i] = (rule){v, rng_below(&r, 1U << m->variants[v].count), &m->salts[i]};
    }
    m->total = 0;
    for (int v = 0; v < m->layout.count; v++)
        list_combinations(m, (config){.variant = v}, 0);
    space *s;
    assert_ok(space_create(&m->layout, &(rule_set){m->rules, m->rule_count, ask_rule, NULL, 0}, &s,
                           &err));
    return s;
}

static void check_count_and_members(space *s, const model *m)
{
    uint64_t count, expected = 0;
    for (point p = 0; p < m->total; p++) {
        bool contains;
        assert_int_equal(point_of_config(&m->layout, &m->configs[p]), p);
        assert_ok(space_contains(s, p, &contains, &err));
        assert_int_equal(contains, m->valid[p]);
        expected += m->valid[p];
    }
    assert_ok(space_count(s, &count, &err));
    assert_int_equal(count, expected);
}

static void check_walk(space *s, const model *m)
{
    point at = NO_POINT;
    for (point p = 0; p <= m->total; p++)
        if (p == m->total || m->valid[p]) {
            assert_ok(space_next(s, &at, &err));
            assert_int_equal(at, p == m->total ? NO_POINT : p);
        }
}

static bool is_marked(void *marks, point p)
{
    return ((bool *)marks)[p];
}

static void check_draws(space *s, const model *m, int variant, rng *r)
{
    bool drawn[POINTS] = {false};
    for (point p;; drawn[p] = true) {
        assert_ok(space_draw(s, r, (draw_filter){variant, is_marked, drawn}, &p, &err));
        if (p == NO_POINT)
            break;
        assert_true(p < m->total && !drawn[p]);
    }
    for (point p = 0; p < m->total; p++)
        assert_int_equal(
            drawn[p], m->valid[p] && (variant == ANY_VARIANT || variant == m->configs[p].variant));
}

static bool are_neighbours(const config *a, const config *b)
{
    int differences = 0;
    for (int i = 0; i < TUNABLES; i++)
        differences += a->values[i].integer != b->values[i].integer;
    return a->variant == b->variant && differences == 1;
}

static void check_neighbours(space *s, const model *m, point centre)
{
    bool seen[POINTS] = {false};
    SCOPED(buffer) near = {0};
    assert_ok(space_neighbours(s, centre, &near, &err));
    for (size_t i = 0; i < ITEM_COUNT(point, &near); i++) {
        const point p = ITEMS(point, &near)[i];
        assert_true(p < m->total && !seen[p]);
        seen[p] = true;
    }
    for (point p = 0; p < m->total; p++)
        assert_int_equal(seen[p],
                         m->valid[p] && are_neighbours(&m->configs[p], &m->configs[centre]));
}

/* A space answers from its rules until a walk makes it keep a list, so ask before and after. */
static void check_all(space *s, const model *m, rng *r)
{
    check_count_and_members(s, m);
    check_neighbours(s, m, rng_below(r, m->total));
    check_walk(s, m);
    check_count_and_members(s, m);
    check_neighbours(s, m, rng_below(r, m->total));
    for (int v = ANY_VARIANT; v < m->layout.count; v++)
        check_draws(s, m, v, r);
}

TEST(spaces_agree_with_brute_force)
{
    static model m;
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        space *s = invent(seed, &m);
        check_all(s, &m, &(rng){seed});
        space_destroy(s);
    }
}

TEST(restricted_spaces_agree_with_brute_force)
{
    static model m;
    for (uint64_t seed = ROUNDS; seed < 2 * ROUNDS; seed++) {
        space *s = invent(seed, &m);
        rng r = {seed};
        point kept[POINTS];
        bool is_kept[POINTS] = {false};
        for (size_t i = 0; i < m.total; i++)
            is_kept[kept[i] = rng_below(&r, m.total)] = true;
        assert_ok(space_restrict(s, kept, m.total, &err));
        for (point p = 0; p < m.total; p++)
            m.valid[p] &= is_kept[p];
        check_all(s, &m, &r);
        space_destroy(s);
    }
}

/* Each rule wants its two tunables to differ, or with `data` to be equal. */
static tune_status ask_pair(void *context, const rule *rule, const config *c, bool *holds,
                            tune_error *error)
{
    (void)context, (void)error;
    const int a = __builtin_ctzll(rule->tunables), b = 63 - __builtin_clzll(rule->tunables);
    *holds = value_equal(c->values[a], c->values[b]) == (rule->data != NULL);
    return TUNE_OK;
}

enum { SIDE = 70, CUBE = SIDE * SIDE * SIDE };

/* The first variant has one point, the second three digits, of which the last two must differ. */
static bool is_in_cube(point p)
{
    return p == 0 || (p <= CUBE && (p - 1) % SIDE != (p - 1) / SIDE % SIDE);
}

TEST(a_space_too_large_to_list_is_walked_and_drawn_from)
{
    const tunable t = {"T", numbers, SIDE}, tunables[] = {t, t, t};
    const layout l = {(variant[]){{"lone", NULL, 0}, {"cube", tunables, 3}}, 2};
    const rule differ = {1, 6, NULL};
    space *s;
    uint64_t count, walked = 0;
    assert_ok(space_create(&l, &(rule_set){&differ, 1, ask_pair, NULL, 0}, &s, &err));
    assert_ok(space_listed_count(s, &count, &err));
    assert_int_equal(count, SPACE_UNLISTED);
    assert_ok(space_count(s, &count, &err));
    assert_int_equal(count, 1 + SIDE * SIDE * (SIDE - 1));

    static bool seen[CUBE + 1];
    for (point p = NO_POINT;; seen[p] = true, walked++) {
        assert_ok(space_next(s, &p, &err));
        if (p == NO_POINT)
            break;
        assert_true(is_in_cube(p) && !seen[p]);
    }
    assert_int_equal(walked, count);

    rng r = {3};
    point p;
    for (int i = 0; i < 1000; i++) {
        assert_ok(space_draw(s, &r, (draw_filter){1, NULL, NULL}, &p, &err));
        assert_true(p > 0 && is_in_cube(p));
    }
    seen[2] = false;
    assert_ok(space_draw(s, &r, (draw_filter){ANY_VARIANT, is_marked, seen}, &p, &err));
    assert_int_equal(p, 2);
    seen[2] = true;
    assert_ok(space_draw(s, &r, (draw_filter){ANY_VARIANT, is_marked, seen}, &p, &err));
    assert_int_equal(p, NO_POINT);
    space_destroy(s);
}

TEST(rules_prune_a_space_that_brute_force_could_not_count)
{
    tunable tunables[9];
    rule equal[7];
    for (size_t i = 0; i < COUNT(tunables); i++)
        tunables[i] = (tunable){"T", numbers, 128};
    for (size_t i = 0; i < COUNT(equal); i++)
        equal[i] = (rule){0, UINT64_C(3) << i, numbers};
    variant v = {NULL, tunables, 8};
    space *s;
    uint64_t count;
    const layout l = {&v, 1};
    assert_ok(space_create(&l, &(rule_set){equal, 7, ask_pair, NULL, 0}, &s, &err));
    assert_ok(space_count(s, &count, &err));
    assert_int_equal(count, 128);
    space_destroy(s);
    v.count = 9;
    assert_fails(space_create(&l, NULL, &s, &err), TUNE_BAD_INPUT, "2^63");
}

static int set_up(__attribute__((unused)) void **state)
{
    for (size_t i = 0; i < COUNT(numbers); i++)
        numbers[i] = (value){VALUE_INT, .integer = (int64_t)i};
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spaces_agree_with_brute_force),
        cmocka_unit_test(restricted_spaces_agree_with_brute_force),
        cmocka_unit_test(a_space_too_large_to_list_is_walked_and_drawn_from),
        cmocka_unit_test(rules_prune_a_space_that_brute_force_could_not_count),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
