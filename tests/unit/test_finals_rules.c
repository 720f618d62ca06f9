/* Who enters a final or a heat, and who wins: cases, and properties of seeded random tables. */
#include "unit/check.h"

#include "base/random.h"
#include "engine/finals_rules.h"

#include <math.h>

enum { SEEDS = 500 };

static const point_list nobody;

static trial *put_timed(trials *all, point point, double time_us, double spread, int samples)
{
    const outcome o = {.verdict = time_us > 0 ? VERDICT_OK : VERDICT_WRONG_OUTPUT,
                       .time_us = time_us,
                       .spread = spread,
                       .sample_count = samples};
    trial *c;
    assert_ok(trials_put(all, point, &o, &c, &err));
    return c;
}

/* Point i takes times[i], or fails if that is 0. */
static trials table_of(const double *times, size_t count, bool is_trusted)
{
    trials all = {0};
    for (point i = 0; i < count; i++)
        put_timed(&all, i, times[i], 0, 5)->is_time_trusted = is_trusted;
    return all;
}

#define TABLE(is_trusted, ...)                                                                     \
    table_of((double[]){__VA_ARGS__}, COUNT(((double[]){__VA_ARGS__})), is_trusted)
#define LIST(...) ((point_list){{__VA_ARGS__}, COUNT(((point[]){__VA_ARGS__}))})

static void assert_list(point_list found, point_list expected)
{
    assert_int_equal(found.count, expected.count);
    for (int i = 0; i < found.count; i++)
        assert_int_equal(found.points[i], expected.points[i]);
}

static point winner_of(const trials *all, point_list finalists, point stored_winner, int *ties)
{
    return finalists.points[finals_pick_winner(all, &finalists, stored_winner, ties)];
}

TEST(a_failure_costs_more_than_any_time)
{
    trials all = TABLE(false, 0, 1e30);
    assert_true(isinf(trials_find(&all, 0)->cost));
    assert_int_equal(trials_best(&all, NULL)->result.point, 1);
    trials_free(&all);
}

TEST(a_time_from_a_warm_up_may_be_further_behind_than_a_trusted_one)
{
    trials all = TABLE(true, 109, 100, 0, 111, 149, 151);
    assert_list(finals_choose_finalists(&all, NO_POINT, &nobody), LIST(1, 0));
    FOR_EACH_TRIAL (c, &all)
        c->is_time_trusted = false;
    assert_list(finals_choose_finalists(&all, NO_POINT, &nobody), LIST(1, 0, 3, 4));
    trials_free(&all);
}

TEST(the_stored_winner_and_the_shown_enter_from_further_behind)
{
    trials all = TABLE(true, 100, 149, 151, 299, 301, 0);
    const point_list shown = LIST(3, 4, 5, 99, NO_POINT);
    const point_list finalists = finals_choose_finalists(&all, 1, &shown);
    assert_list(finalists, LIST(0, 1, 3));
    assert_list(finals_contenders(&all, &finalists), LIST(0, 1));
    assert_list(finals_choose_finalists(&all, 2, &nobody), LIST(0));
    trials_free(&all);
}

TEST(a_slower_card_sends_its_own_leaders)
{
    trials all = TABLE(true, 100, 125, 121, 122, 123, 124, 131);
    FOR_EACH_TRIAL (c, &all)
        c->timing_group = c->result.point == 0 ? 1 : c->result.point < 6 ? 2 : 3;
    assert_list(finals_choose_finalists(&all, NO_POINT, &nobody), LIST(0, 2, 3, 4, 5));
    trials_free(&all);
}

TEST(one_short_heat_shows_that_the_gpu_was_warm)
{
    trials all = TABLE(false, 110, 109, 108, 107, 106, 105, 104, 103, 102, 101);
    const point_list finalists = finals_choose_finalists(&all, NO_POINT, &nobody);
    const point_list heat = finals_choose_heat(&all, &finalists);
    assert_list(heat, LIST(0, 1, 2, 3));
    finals_review_heat(&all, &heat, (double[]){110, 109, 108, INFINITY}, false);
    assert_list(finals_choose_heat(&all, &finalists), nobody);
    trials_free(&all);
}

TEST(after_a_warm_up_the_rest_are_timed_again)
{
    trials all = TABLE(false, 110, 109, 108, 107, 106, 105, 104, 103, 102, 101);
    const point_list finalists = finals_choose_finalists(&all, NO_POINT, &nobody);
    finals_review_heat(&all, &LIST(0, 1, 2, 3), (double[]){100, 109, 108, 107}, false);
    assert_list(finals_choose_heat(&all, &finalists), LIST(1, 2, 3, 4, 5, 6, 7, 8, 9));
    trials_free(&all);
}

TEST(with_several_cards_one_stored_row_says_nothing_of_another)
{
    for (int has_several_cards = 0; has_several_cards < 2; has_several_cards++) {
        trials all = TABLE(false, 100, 129, 131);
        FOR_EACH_TRIAL (c, &all)
            c->is_inherited = true;
        finals_review_heat(&all, &LIST(0), (double[]){100}, has_several_cards);
        assert_int_equal(trials_find(&all, 1)->is_time_trusted, !has_several_cards);
        assert_true(trials_find(&all, 0)->is_time_trusted && trials_find(&all, 2)->is_time_trusted);
        trials_free(&all);
    }
}

TEST(a_tie_is_half_a_percent_plus_noise_up_to_a_limit)
{
    static const struct {
        double time_us, spread;
        int samples;
        bool is_tied;
    } cases[] = {{100.4, 0, 30, true}, {100.6, 0, 30, false}, {101, 0.02, 30, true},
                 {105.4, 1, 30, true}, {105.6, 1, 30, false}, {100.1, 0, 1, false},
                 {100, 0, 1, true}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        trials all = {0};
        put_timed(&all, 0, cases[i].time_us, cases[i].spread, cases[i].samples);
        put_timed(&all, 1, 100, cases[i].spread, cases[i].samples);
        int ties;
        assert_int_equal(winner_of(&all, LIST(1, 0), NO_POINT, &ties), !cases[i].is_tied);
        assert_int_equal(ties, cases[i].is_tied);
        trials_free(&all);
    }
}

TEST(one_that_was_dropped_early_neither_wins_nor_ties)
{
    trials all = {0};
    put_timed(&all, 0, 90, 0.5, 8);
    put_timed(&all, 1, 100, 0, 30);
    int ties;
    assert_int_equal(winner_of(&all, LIST(0, 1), 0, &ties), 1);
    assert_int_equal(ties, 0);
    trials_free(&all);
}

/* Close results, so that many tie. In half of the finals they are recorded, and some are equal. */
static point_list random_final(rng *r, trials *all)
{
    point_list finalists = {0};
    const bool is_recorded = rng_below(r, 2);
    for (uint64_t left = 1 + rng_below(r, MAX_ENTRANTS); left > 0; left--) {
        const point p = rng_below(r, 1000);
        if (is_recorded)
            put_timed(all, p, 100 + (double)rng_below(r, 4), 0, 1);
        else
            put_timed(all, p, 100 + 4 * rng_unit(r), 0.03 * rng_unit(r), rng_below(r, 4) ? 30 : 8);
        point_list_add(&finalists, p);
    }
    return finalists;
}

static point_list shuffled(rng *r, point_list list)
{
    for (int i = list.count - 1; i > 0; i--) {
        const uint64_t other = rng_below(r, (uint64_t)i + 1);
        const point kept = list.points[i];
        list.points[i] = list.points[other];
        list.points[other] = kept;
    }
    return list;
}

TEST(the_winner_does_not_depend_on_the_order_of_the_finalists)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rng r = {seed};
        trials all = {0};
        const point_list finalists = random_final(&r, &all);
        const point stored = seed % 2 ? finalists.points[0] : NO_POINT;
        int ties, ties_again;
        assert_int_equal(winner_of(&all, finalists, stored, &ties),
                         winner_of(&all, shuffled(&r, finalists), stored, &ties_again));
        assert_int_equal(ties, ties_again);
        trials_free(&all);
    }
}

TEST(a_stored_winner_keeps_a_tie_and_otherwise_changes_nothing)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        trials all = {0};
        const point_list finalists = random_final(&(rng){seed}, &all);
        int ties, keepers = 0;
        const point usual = winner_of(&all, finalists, NO_POINT, &ties);
        for (const point *p = finalists.points; p < finalists.points + finalists.count; p++) {
            const point winner = winner_of(&all, finalists, *p, &(int){0});
            assert_true(winner == *p ? *p >= usual : winner == usual);
            keepers += winner == *p;
        }
        assert_int_equal(keepers, ties + 1);
        trials_free(&all);
    }
}

static trials random_first_looks(rng *r)
{
    trials all = {0};
    const uint64_t count = 1 + rng_below(r, 120), groups = 1 + rng_below(r, 12);
    for (point p = 0; p < count; p++) {
        trial *c = put_timed(&all, p, p == 0 || rng_below(r, 8) ? 100 + 80 * rng_unit(r) : 0, 0, 5);
        c->is_inherited = rng_below(r, 4) == 0;
        c->timing_group = c->is_inherited ? 0 : (int)rng_below(r, groups);
    }
    return all;
}

TEST(the_best_always_enters_and_a_failure_never_does)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        trials all = random_first_looks(&(rng){seed});
        const point_list finalists = finals_choose_finalists(&all, 1, &LIST(2, 3, 4));
        assert_int_equal(finalists.points[0], trials_best(&all, NULL)->result.point);
        for (int i = 0; i < finalists.count; i++)
            assert_true(trial_is_correct(trials_find(&all, finalists.points[i])));
        trials_free(&all);
    }
}

/* Holds the next heat, if one is due, with times that may have fallen or risen. */
static bool hold_heat(rng *r, trials *all, bool has_several_cards)
{
    const point_list finalists = finals_choose_finalists(all, NO_POINT, &nobody);
    const point_list heat = finals_choose_heat(all, &finalists);
    assert_in_range(heat.count, 0, HEAT_SIZE);
    double costs[HEAT_SIZE] = {0};
    for (int i = 0; i < heat.count; i++) {
        const trial *c = trials_find(all, heat.points[i]),
                    *first = trials_find(all, heat.points[0]);
        assert_false(c->is_time_trusted);
        assert_true(c->is_inherited == first->is_inherited &&
                    c->timing_group == first->timing_group);
        costs[i] = c->cost * (0.85 + 0.2 * rng_unit(r));
    }
    finals_review_heat(all, &heat, costs, has_several_cards);
    for (int i = 0; i < heat.count; i++)
        put_timed(all, heat.points[i], costs[i], 0, 5);
    return heat.count > 0;
}

TEST(heats_come_to_an_end_and_each_is_of_one_card)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rng r = {seed};
        trials all = random_first_looks(&r);
        for (size_t heats = 1; hold_heat(&r, &all, seed % 2); heats++)
            assert_in_range(heats, 1, all.positions.count);
        trials_free(&all);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failure_costs_more_than_any_time),
        cmocka_unit_test(a_time_from_a_warm_up_may_be_further_behind_than_a_trusted_one),
        cmocka_unit_test(the_stored_winner_and_the_shown_enter_from_further_behind),
        cmocka_unit_test(a_slower_card_sends_its_own_leaders),
        cmocka_unit_test(one_short_heat_shows_that_the_gpu_was_warm),
        cmocka_unit_test(after_a_warm_up_the_rest_are_timed_again),
        cmocka_unit_test(with_several_cards_one_stored_row_says_nothing_of_another),
        cmocka_unit_test(a_tie_is_half_a_percent_plus_noise_up_to_a_limit),
        cmocka_unit_test(one_that_was_dropped_early_neither_wins_nor_ties),
        cmocka_unit_test(the_winner_does_not_depend_on_the_order_of_the_finalists),
        cmocka_unit_test(a_stored_winner_keeps_a_tie_and_otherwise_changes_nothing),
        cmocka_unit_test(the_best_always_enters_and_a_failure_never_does),
        cmocka_unit_test(heats_come_to_an_end_and_each_is_of_one_card),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
