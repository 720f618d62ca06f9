/* The rule for floats, applied on the host as the GPU applies it, to seeded outputs. */
#include "unit/check.h"

#include "base/random.h"
#include "gpu/comparison.h"

enum { LENGTH = 64 * SCALE_WINDOW, WINDOWS = LENGTH / SCALE_WINDOW };

static double want[LENGTH], got[LENGTH], before[LENGTH];
static problem_plan plan;
static rng draws;

static double uniform(void)
{
    return 2 * rng_unit(&draws) - 1;
}

static double rounded(double number)
{
    uint64_t bits;
    assert_true(type_encode_real(plan.buffers[0].type, number, &bits));
    return type_decode_real(plan.buffers[0].type, bits);
}

/* The right output is sums that may cancel, and the one under test equals it. */
static plan_buffer *start(data_type type, arg_role role)
{
    draws.state = 12;
    plan = (problem_plan){.buffer_count = 1};
    plan.buffers[0] = (plan_buffer){.role = role, .type = type, .length = LENGTH};
    plan.buffers[0].shortest = LENGTH;
    for (int i = 0; i < LENGTH; i++)
        got[i] = want[i] = before[i] = rounded(uniform() + uniform() + uniform());
    return plan.buffers;
}

static output_profile profile(void)
{
    output_profile p = {0};
    double log_changes = 0, changes = 0;
    for (int i = 0; i < LENGTH; i++) {
        if (sets_scale(want[i], INFINITY)) {
            p.binades[binade_of(fabs(want[i]))]++;
            p.magnitude += fabs(want[i]);
        }
        if (plan.buffers[0].role == ROLE_INOUT && want[i] != before[i]) {
            log_changes += log(fabs(want[i] - before[i]));
            changes++;
        }
    }
    p.typical_change = changes > 0 ? exp(log_changes / changes) : 0;
    return p;
}

/* As if each of `copies` launches had written `got`. */
static mismatch_kind conclusion_from(int copies)
{
    const output_profile right = profile();
    const comparison rule = comparison_for(&plan, 0, &right);
    double sums[WINDOWS + 2] = {0}, terms[WINDOWS + 2] = {0}, amount;
    for (int i = 0; i < LENGTH; i++) {
        sums[i / SCALE_WINDOW + 1] += sets_scale(want[i], rule.mask) ? fabs(want[i]) : 0;
        terms[i / SCALE_WINDOW + 1] += sets_scale(want[i], rule.mask);
    }
    differences d = {0};
    for (int nth = 0; nth < LENGTH * copies; nth++) {
        const int i = nth % LENGTH;
        double scale = 0;
        for (int w = i / SCALE_WINDOW; w < i / SCALE_WINDOW + 3; w++)
            scale = fmax(scale, sums[w] / fmax(terms[w], 1));
        const bool is_close = is_real_close(&rule, got[i], want[i], before[i], scale, &d);
        d.wrong += !is_close;
        d.missing += !is_close && isnan(got[i]);
    }
    return comparison_conclude(&rule, &d, copies, &amount);
}

static mismatch_kind conclusion(void)
{
    return conclusion_from(1);
}

static const struct {
    data_type type;
    double roundoff;
} reals[] = {{TYPE_BF16, 0x1p-8}, {TYPE_F16, 0x1p-11}, {TYPE_F32, 0x1p-24}, {TYPE_F64, 0x1p-53}};

TEST(rounding_passes_even_where_a_sum_cancels)
{
    for (size_t t = 0; t < COUNT(reals); t++) {
        start(reals[t].type, ROLE_OUT);
        for (int i = 0; i < LENGTH; i++)
            got[i] = rounded(want[i] + 2 * reals[t].roundoff * uniform());
        assert_int_equal(conclusion(), MISMATCH_NONE);
    }
}

TEST(a_shared_error_of_a_few_roundings_is_a_bias)
{
    for (size_t t = 0; t < 2; t++) {
        start(reals[t].type, ROLE_OUT);
        for (int i = 0; i < LENGTH; i++)
            got[i] = rounded(want[i] * (1 + 2.75 * reals[t].roundoff));
        assert_int_equal(conclusion(), MISMATCH_BIAS);
    }
    start(TYPE_F32, ROLE_OUT);
    for (int i = 0; i < LENGTH; i++)
        got[i] = rounded(want[i] * (1 - 1e-5));
    assert_int_equal(conclusion(), MISMATCH_BIAS);
}

TEST(errors_that_are_all_near_the_limit_are_noise)
{
    start(TYPE_F32, ROLE_OUT);
    for (int i = 0; i < LENGTH; i++)
        got[i] = rounded(want[i] + 0.7e-4 * (fabs(want[i]) + 0.7) * uniform());
    assert_int_equal(conclusion(), MISMATCH_NOISE);
}

TEST(masks_of_any_share_and_size_hide_nothing)
{
    static const double masks[] = {-1e30, 1e9, -1e4, -INFINITY}, shares[] = {0.001, 0.5, 0.99};
    for (size_t m = 0; m < COUNT(masks); m++)
        for (size_t s = 0; s < COUNT(shares); s++) {
            start(TYPE_F32, ROLE_OUT);
            for (int i = 1; i < LENGTH; i++)
                if (rng_unit(&draws) < shares[s])
                    got[i] = want[i] = masks[m];
            assert_int_equal(conclusion(), MISMATCH_NONE);
            got[0] += 0.002;
            assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
        }
}

TEST(a_mask_sets_no_tolerance_for_zeros_or_tiny_values)
{
    static const double sizes[] = {0, 1e-6};
    for (size_t s = 0; s < COUNT(sizes); s++) {
        start(TYPE_F32, ROLE_OUT);
        for (int i = 0; i < LENGTH; i++)
            got[i] = want[i] = i % 2 ? -1e9 : sizes[s] * want[i];
        assert_int_equal(conclusion(), MISMATCH_NONE);
        got[0] += sizes[s] > 0 ? sizes[s] : 1;
        assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
    }
}

TEST(large_sums_beside_zeros_may_still_be_rounded_either_way)
{
    start(TYPE_BF16, ROLE_OUT);
    for (int i = 0; i < LENGTH; i++) {
        want[i] = i % 2 ? rounded(270 + 8 * uniform()) : 0;
        got[i] = want[i] + (i % 4 == 1 ? copysign(2, uniform()) : 0);
    }
    assert_int_equal(conclusion(), MISMATCH_NONE);
}

TEST(numbers_on_a_grid_are_no_masks)
{
    start(TYPE_F32, ROLE_OUT);
    for (int i = 0; i < LENGTH; i++) {
        const double tenths = round(200 * want[i]) / 10;
        want[i] = rounded(tenths + 4e-6 * uniform());
        got[i] = rounded(tenths + 4e-6 * uniform());
    }
    assert_int_equal(conclusion(), MISMATCH_NONE);
}

TEST(an_output_of_zeros_may_hold_rounding_but_no_more)
{
    start(TYPE_F32, ROLE_OUT);
    for (int i = 0; i < LENGTH; i++) {
        want[i] = 0;
        got[i] = 1e-7 * uniform();
    }
    assert_int_equal(conclusion(), MISMATCH_NONE);
    got[0] = 1e-4;
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
}

TEST(copies_of_a_few_elements_do_not_make_a_trend)
{
    start(TYPE_F32, ROLE_OUT);
    for (int i = 0; i < LENGTH; i++) {
        want[i] = i < 8 ? 1 : 0;
        got[i] = want[i] * (1 + 8e-5);
    }
    assert_int_equal(conclusion(), MISMATCH_NONE);
    assert_int_equal(conclusion_from(64), MISMATCH_NONE);
}

TEST(a_part_with_small_values_is_held_to_its_own_scale)
{
    start(TYPE_F32, ROLE_OUT);
    for (int i = 0; i < LENGTH / 2; i++)
        got[i] = want[i] *= 1e4;
    got[LENGTH - 1] += 0.002;
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
}

static void update_by(double right, double tried)
{
    start(TYPE_F32, ROLE_INOUT);
    for (int i = 0; i < LENGTH; i++) {
        const double gradient = uniform();
        want[i] = rounded(before[i] + right * gradient);
        got[i] = rounded(before[i] + tried * gradient);
    }
}

TEST(an_update_far_under_the_tolerance_is_checked)
{
    update_by(1e-5, 1.001e-5);
    assert_int_equal(conclusion(), MISMATCH_NONE);
    update_by(1e-5, 0);
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
    update_by(1e-5, 0.9e-5);
    assert_int_equal(conclusion(), MISMATCH_CHANGE);
}

TEST(a_16_bit_update_may_be_rounded_twice_but_not_skipped)
{
    for (size_t t = 0; t < 2; t++) {
        start(reals[t].type, ROLE_INOUT);
        for (int i = 0; i < LENGTH; i++) {
            const double step = 4 * reals[t].roundoff * uniform();
            want[i] = rounded(before[i] + step);
            got[i] = rounded(rounded(before[i] + step / 2) + rounded(step / 2));
        }
        assert_int_equal(conclusion(), MISMATCH_NONE);
        for (int i = 0; i < LENGTH; i += 8)
            got[i] = before[i];
        assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
    }
}

TEST(a_change_that_is_only_the_references_rounding_need_not_be_made)
{
    start(TYPE_F32, ROLE_INOUT);
    for (int i = 0; i < LENGTH; i++)
        want[i] = rounded(before[i] * (1 + 0x1p-22 * uniform()));
    assert_int_equal(conclusion(), MISMATCH_NONE);
}

TEST(a_stated_tolerance_is_all_that_is_asked)
{
    start(TYPE_BF16, ROLE_OUT)->tolerance = (tolerance){.rel = 0.05, .is_stated = true};
    for (int i = 0; i < LENGTH; i++)
        got[i] = want[i] * 1.049;
    assert_int_equal(conclusion(), MISMATCH_NONE);
    got[7] = want[7] * 1.051;
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
}

TEST(nan_matches_nan_only_if_the_spec_says_so)
{
    plan_buffer *b = start(TYPE_F32, ROLE_OUT);
    got[5] = want[5] = NAN;
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
    b->equal_nan = true;
    assert_int_equal(conclusion(), MISMATCH_NONE);
    got[5] = 0;
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
}

TEST(outliers_are_counted_but_never_missing)
{
    start(TYPE_F32, ROLE_OUT)->outliers = 2.5 / LENGTH;
    got[1] = got[2] = 100;
    assert_int_equal(conclusion(), MISMATCH_NONE);
    got[3] = 100;
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
    got[3] = want[3];
    got[2] = NAN;
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
}

TEST(an_outlier_hides_no_bias_and_makes_none)
{
    start(TYPE_F32, ROLE_OUT)->outliers = 1e-3;
    got[1] = 1e6;
    assert_int_equal(conclusion(), MISMATCH_NONE);
    for (int i = 2; i < LENGTH; i++)
        got[i] = rounded(want[i] * (1 - 1e-5));
    assert_int_equal(conclusion(), MISMATCH_BIAS);
}

TEST(at_other_sizes_a_rare_outlier_may_fall_in_a_short_output)
{
    plan_buffer *b = start(TYPE_F32, ROLE_OUT);
    plan.leniency = LENIENCY_DERIVED;
    got[1] = 100;
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
    b->outliers = 1e-6;
    assert_int_equal(conclusion(), MISMATCH_NONE);
    got[2] = 100;
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
}

TEST(at_other_sizes_only_an_unexpected_nan_or_an_overflow_is_excused)
{
    static const struct {
        leniency leniency;
        bool equal_nan;
        double want, got;
        bool passes;
    } cases[] = {
        {LENIENCY_DERIVED, false, NAN, 0, true},
        {LENIENCY_DERIVED, true, NAN, 0, false},
        {LENIENCY_DERIVED, false, -INFINITY, 0.5, false},
        {LENIENCY_DERIVED, false, -INFINITY, NAN, false},
        {LENIENCY_DERIVED, false, -INFINITY, INFINITY, false},
        {LENIENCY_DERIVED, false, -INFINITY, -65504, true},
        {LENIENCY_NONE, false, -INFINITY, -65504, false},
        {LENIENCY_WIDE, false, INFINITY, 12, true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        start(TYPE_F16, ROLE_OUT)->equal_nan = cases[i].equal_nan;
        plan.leniency = cases[i].leniency;
        want[5] = cases[i].want;
        got[5] = cases[i].got;
        assert_int_equal(conclusion(), cases[i].passes ? MISMATCH_NONE : MISMATCH_ELEMENTS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounding_passes_even_where_a_sum_cancels),
        cmocka_unit_test(a_shared_error_of_a_few_roundings_is_a_bias),
        cmocka_unit_test(errors_that_are_all_near_the_limit_are_noise),
        cmocka_unit_test(masks_of_any_share_and_size_hide_nothing),
        cmocka_unit_test(a_mask_sets_no_tolerance_for_zeros_or_tiny_values),
        cmocka_unit_test(large_sums_beside_zeros_may_still_be_rounded_either_way),
        cmocka_unit_test(numbers_on_a_grid_are_no_masks),
        cmocka_unit_test(an_output_of_zeros_may_hold_rounding_but_no_more),
        cmocka_unit_test(copies_of_a_few_elements_do_not_make_a_trend),
        cmocka_unit_test(a_part_with_small_values_is_held_to_its_own_scale),
        cmocka_unit_test(an_update_far_under_the_tolerance_is_checked),
        cmocka_unit_test(a_16_bit_update_may_be_rounded_twice_but_not_skipped),
        cmocka_unit_test(a_change_that_is_only_the_references_rounding_need_not_be_made),
        cmocka_unit_test(a_stated_tolerance_is_all_that_is_asked),
        cmocka_unit_test(nan_matches_nan_only_if_the_spec_says_so),
        cmocka_unit_test(outliers_are_counted_but_never_missing),
        cmocka_unit_test(an_outlier_hides_no_bias_and_makes_none),
        cmocka_unit_test(at_other_sizes_a_rare_outlier_may_fall_in_a_short_output),
        cmocka_unit_test(at_other_sizes_only_an_unexpected_nan_or_an_overflow_is_excused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
