/* The walk over awkward sizes, against kernels whose faults are known rules. */
#include "unit/check.h"

#include "base/random.h"
#include "db/checks.h"
#include "engine/awkward.h"

/* A kernel is right, and its constraints hold, within a domain each. */
typedef struct {
    size_domain right, allowed;
    int tries;
} model;

static bool allows(void *context, const size *s)
{
    return domain_contains(&((const model *)context)->allowed, s);
}

static model all_is_well(int rank)
{
    return (model){domain_of_all(rank), domain_of_all(rank), 0};
}

static awkward_walk walk(model *m, size tuned, bool may_look_further)
{
    awkward_walk w;
    awkward_start(&w, (awkward_setting){tuned, 8, allows, .context = m});
    for (; awkward_next(&w); m->tries++) {
        assert_true(allows(m, &w.at));
        if (domain_contains(&m->right, &w.at))
            awkward_passed(&w);
        else
            awkward_failed(&w, may_look_further);
    }
    return w;
}

static void assert_domain(model m, size tuned, const char *expected)
{
    static const char *const names[] = {"m", "n", "k"};
    const awkward_walk w = walk(&m, tuned, true);
    buffer text = {0};
    domain_write(&w.domain, names, &text);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

TEST(a_right_kernel_is_served_everywhere_after_a_few_sizes)
{
    model m = all_is_well(3);
    const awkward_walk w = walk(&m, (size){3, {1024, 1024, 1024}}, true);
    assert_int_equal(w.failure_count, 0);
    assert_in_range(m.tries, 10, 18);
    assert_domain(m, (size){3, {1024, 1024, 1024}}, "");
}

TEST(the_dimension_to_blame_and_its_multiple_are_found)
{
    model m = all_is_well(3);
    m.right.multiple.extent[2] = 32;
    assert_domain(m, (size){3, {1024, 1024, 1024}}, "k % 32 == 0");
    m.right.multiple.extent[1] = 4;
    assert_domain(m, (size){3, {512, 2048, 4096}}, "n % 4 == 0 and k % 32 == 0");
    m = all_is_well(2);
    m.right.multiple.extent[1] = 96;
    assert_domain(m, (size){2, {100, 768}}, "n % 96 == 0");
}

TEST(what_the_constraints_forbid_is_not_held_against_it)
{
    model m = all_is_well(2);
    m.right.multiple.extent[1] = m.allowed.multiple.extent[1] = 128;
    m.right.most.extent[0] = m.allowed.most.extent[0] = 1024;
    assert_domain(m, (size){2, {1024, 4096}}, "");
}

TEST(each_dimension_is_once_long_while_the_others_are_short_and_odd)
{
    const size tuned = {3, {512, 512, 512}};
    for (int d = 0; d < tuned.rank; d++) {
        int found = 0;
        size s;
        for (int i = 0; awkward_plain_size(&(awkward_setting){tuned, .growth = 1}, i, &s); i++) {
            const int64_t a = s.extent[(d + 1) % 3], b = s.extent[(d + 2) % 3];
            found += s.extent[d] > 500 && a > 1 && a < 100 && b > 1 && b < 100 && a * b % 2 == 1;
        }
        assert_int_equal(found, 1);
    }
}

/* How many of the sizes around 4096 are over 1100, and how many have each power of two up to 64 as
 * their alignment. */
static int count_large_sizes(bool is_square_side, int alignments[7])
{
    const awkward_setting setting = {{1, {4096}}, 2, .is_square_side = is_square_side};
    int large = 0;
    size s;
    for (int i = 0; awkward_plain_size(&setting, i, &s); i++) {
        large += s.extent[0] > 1100;
        alignments[__builtin_ctzll((uint64_t)s.extent[0] | 64)]++;
    }
    return large;
}

TEST(the_side_of_a_square_meets_the_same_remainders_at_smaller_sizes)
{
    int of_length[7] = {0}, of_side[7] = {0};
    assert_int_equal(count_large_sizes(false, of_length), 7);
    assert_int_equal(count_large_sizes(true, of_side), 1); /* the one that is grown */
    assert_memory_equal(of_side, of_length, sizeof of_side);
}

TEST(testing_the_alignment_of_the_wrong_dimension_is_found)
{
    for (int rank = 2; rank <= 4; rank++)
        for (int pair = 0; pair < rank * rank; pair++) {
            const int tested = pair / rank, meant = pair % rank;
            model m = all_is_well(rank);
            awkward_walk w;
            awkward_start(
                &w, (awkward_setting){{rank, {512, 512, 512, 512}}, 8, allows, .context = &m});
            while (awkward_next(&w))
                if (w.at.extent[tested] % 4 == 0 && w.at.extent[meant] % 4 != 0)
                    awkward_failed(&w, true);
                else
                    awkward_passed(&w);
            for (int i = 0; i < rank; i++)
                assert_int_equal(w.domain.multiple.extent[i], i == meant && i != tested ? 4 : 1);
        }
}

static int64_t pick(rng *r, int64_t most)
{
    return (int64_t)rng_below(r, (uint64_t)most + 1);
}

TEST(no_size_with_a_remainder_that_it_fails_on_is_served)
{
    rng r = {20261229};
    for (int round = 0; round < 3000; round++) {
        size tuned = {.rank = 1 + (int)pick(&r, 3)};
        model m = all_is_well(tuned.rank);
        for (int i = 0; i < tuned.rank; i++) {
            const int64_t multiple = pick(&r, 1) ? 1 : INT64_C(1) << pick(&r, 8);
            m.right.multiple.extent[i] = multiple;
            m.allowed.multiple.extent[i] = pick(&r, 3) ? 1 : INT64_C(1) << pick(&r, 3);
            tuned.extent[i] = multiple * m.allowed.multiple.extent[i] * (1 + pick(&r, 40));
        }
        const awkward_walk w = walk(&m, tuned, pick(&r, 3) > 0);
        assert_true(domain_contains(&w.domain, &tuned));
        for (int i = 0; i < w.failure_count; i++)
            assert_false(domain_contains(&w.domain, &w.failures[i]));
        for (int probe = 0; probe < 200; probe++) {
            size s = tuned;
            const int i = (int)pick(&r, tuned.rank - 1);
            s.extent[i] = w.domain.multiple.extent[i] *
                          (1 + pick(&r, 2 * tuned.extent[i] / w.domain.multiple.extent[i]));
            if (domain_contains(&w.domain, &s) && allows(&m, &s) && !domain_contains(&m.right, &s))
                stop("round %d: tuned at %s, it is served at %s", round, size_format(&tuned).text,
                     size_format(&s).text);
        }
    }
}

static served_sizes multiples_of(int64_t multiple, int64_t failed, bool is_on_device)
{
    served_sizes s = {domain_of_all(1), true, {failed > 0, {failed}}, {1, {4096}}, is_on_device};
    s.domain.multiple.extent[0] = multiple;
    return s;
}

TEST(a_failure_anywhere_outweighs_a_pass)
{
    const size odd = {1, {1001}}, even = {1, {1004}};
    const served_sizes here = multiples_of(1, 0, true), elsewhere = multiples_of(4, 33, false);
    assert_int_equal(served_at(NULL, 0, &odd), SERVED_UNKNOWN);
    assert_int_equal(served_at(&here, 1, &odd), SERVED_PROVEN);
    assert_int_equal(served_at(&elsewhere, 1, &odd), SERVED_NOT);
    assert_int_equal(served_at(&elsewhere, 1, &even), SERVED_UNKNOWN);
    const served_sizes both[] = {here, multiples_of(4, 33, true)};
    assert_int_equal(served_at(both, 2, &odd), SERVED_NOT);
    assert_int_equal(served_at(both, 2, &even), SERVED_PROVEN);
}

TEST(a_pass_speaks_only_for_sizes_near_it)
{
    const served_sizes here = multiples_of(1, 0, true);
    assert_int_equal(served_at(&here, 1, &(size){1, {512}}), SERVED_PROVEN);
    assert_int_equal(served_at(&here, 1, &(size){1, {511}}), SERVED_PROVEN_AFAR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_right_kernel_is_served_everywhere_after_a_few_sizes),
        cmocka_unit_test(the_dimension_to_blame_and_its_multiple_are_found),
        cmocka_unit_test(what_the_constraints_forbid_is_not_held_against_it),
        cmocka_unit_test(each_dimension_is_once_long_while_the_others_are_short_and_odd),
        cmocka_unit_test(the_side_of_a_square_meets_the_same_remainders_at_smaller_sizes),
        cmocka_unit_test(testing_the_alignment_of_the_wrong_dimension_is_found),
        cmocka_unit_test(no_size_with_a_remainder_that_it_fails_on_is_served),
        cmocka_unit_test(a_failure_anywhere_outweighs_a_pass),
        cmocka_unit_test(a_pass_speaks_only_for_sizes_near_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
