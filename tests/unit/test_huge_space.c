/* Spaces of 10^12 combinations: drawn from, counted and searched without being listed. */
#include "unit/check.h"

#include "base/builtin.h"
#include "base/map.h"
#include "search/search.h"

#include <math.h>

enum { TUNABLES = 12, VALUES = 10 };

static value digits[VALUES];
static tunable tunables[TUNABLES];
static const variant only = {NULL, tunables, TUNABLES};
static const layout huge = {&only, 1};

/* Each rule wants the sum of its tunables to leave its `data` when divided by 10. */
static tune_status ask_sum(void *context, const rule *rule, const config *c, bool *holds,
                           tune_error *error)
{
    (void)context, (void)error;
    int64_t sum = 0;
    for (int i = 0; i < TUNABLES; i++)
        sum += rule->tunables >> i & 1 ? c->values[i].integer : 0;
    *holds = sum % 10 == *(const int *)rule->data;
    return TUNE_OK;
}

/* One combination in a million holds, and no tunable can change alone. */
static space *open_pairs(void)
{
    static const int nine = 9;
    static rule pairs[TUNABLES / 2];
    for (size_t i = 0; i < COUNT(pairs); i++)
        pairs[i] = (rule){0, UINT64_C(3) << 2 * i, &nine};
    space *s;
    assert_ok(space_create(&huge, &(rule_set){pairs, COUNT(pairs), ask_sum, NULL, 0}, &s, &err));
    return s;
}

static choice checked_choice(point p)
{
    choice c;
    assert_true(p != NO_POINT);
    point_to_choice(&huge, p, &c);
    for (int i = 0; i < TUNABLES; i += 2)
        assert_int_equal(c.at[i] + c.at[i + 1], 9);
    return c;
}

TEST(draws_under_tight_rules_are_valid_and_spread)
{
    space *s = open_pairs();
    int seen[TUNABLES][VALUES] = {{0}};
    rng r = {1};
    for (int draw = 0; draw < 1000; draw++) {
        point p;
        assert_ok(space_draw(s, &r, (draw_filter){.variant = ANY_VARIANT}, &p, &err));
        const choice c = checked_choice(p);
        for (int i = 0; i < TUNABLES; i++)
            seen[i][c.at[i]]++;
    }
    for (int i = 0; i < TUNABLES * VALUES; i++)
        assert_in_range(seen[i / VALUES][i % VALUES], 60, 140);
    space_destroy(s);
}

TEST(tunables_that_no_rule_reads_are_counted_without_a_walk)
{
    space *s;
    uint64_t count;
    const rule first_two = {0, 3, &(int){4}};
    assert_ok(space_create(&huge, &(rule_set){&first_two, 1, ask_sum, NULL, 0}, &s, &err));
    assert_ok(space_count(s, &count, &err));
    assert_int_equal(count, 100000000000);
    space_destroy(s);
}

TEST(a_rule_that_prunes_nothing_and_never_holds_is_given_up_on)
{
    space *s;
    point p;
    const rule all = {0, (1U << TUNABLES) - 1, &(int){10}};
    assert_ok(space_create(&huge, &(rule_set){&all, 1, ask_sum, NULL, 0}, &s, &err));
    assert_ok(space_draw(s, &(rng){1}, (draw_filter){.variant = ANY_VARIANT}, &p, &err));
    assert_int_equal(p, NO_POINT);
    space_destroy(s);
}

static double seconds_of(point p)
{
    const choice c = checked_choice(p);
    double seconds = 1;
    for (int i = 0; i < TUNABLES; i += 2)
        seconds += pow(c.at[i] - (i / 2.0 + 2), 2);
    return seconds;
}

/* Returns the best time found. */
static double search_with(const char *name, space *space, uint64_t budget)
{
    bundle *strategy;
    search *s;
    map tried = {0};
    double best = INFINITY;
    assert_ok(script_open(SCRIPT_STRATEGY, name, &strategy, &err));
    assert_ok(
        search_create(strategy, space, &(search_options){.budget = budget, .width = 4}, &s, &err));
    for (size_t before = SIZE_MAX; tried.count != before;) {
        before = tried.count;
        assert_ok(search_step(s, &err));
        for (point p; (p = search_take_request(s)) != NO_POINT;) {
            assert_ok(map_put(&tried, p, 0, &err));
            assert_ok(search_answer(s, p, seconds_of(p), &err));
            best = fmin(best, seconds_of(p));
        }
    }
    assert_int_equal(tried.count, budget);
    map_free(&tried);
    search_destroy(s);
    bundle_destroy(strategy);
    return best;
}

TEST(every_strategy_spends_its_budget_on_valid_points_and_auto_gets_close)
{
    static const char *const others[] = {"exhaustive", "random", "climb", "anneal", "genetic"};
    space *s = open_pairs();
    for (size_t i = 0; i < COUNT(others); i++)
        search_with(others[i], s, 50);
    assert_true(search_with("auto", s, 300) <= 2); /* as 13 in a million are */
    space_destroy(s);
}

static int set_up(__attribute__((unused)) void **state)
{
    static const char names[TUNABLES][2] = {"A", "B", "C", "D", "E", "F",
                                            "G", "H", "I", "J", "K", "L"};
    for (int i = 0; i < VALUES; i++)
        digits[i] = (value){VALUE_INT, .integer = i};
    for (int i = 0; i < TUNABLES; i++)
        tunables[i] = (tunable){names[i], digits, VALUES};
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_under_tight_rules_are_valid_and_spread),
        cmocka_unit_test(tunables_that_no_rule_reads_are_counted_without_a_walk),
        cmocka_unit_test(a_rule_that_prunes_nothing_and_never_holds_is_given_up_on),
        cmocka_unit_test(every_strategy_spends_its_budget_on_valid_points_and_auto_gets_close),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
