/* The kernels that fill and compare buffers, run on the CPU in the order of a real check. */
#include "unit/check.h"

#include "base/random.h"
#include "gpu/comparison.h"
#include "gpu/support.h"
#include "lua/spec/host_array.h"

#include <complex.h>

typedef unsigned long long u64;

unsigned nvidia_encode(double number, bool is_e4m3);
double nvidia_decode(unsigned bits, bool is_e4m3);

void fill(char *data, u64 count, element_source from, u64 stride, int copies);
void poison(char *data, const void *want, u64 count, int type, u64 stride, int copies);
void summarize(const void *data, u64 count, element_source before, int in_place, totals *out,
               u64 *binades);
void find_scales(const void *want, u64 count, int type, double mask, double *scales);
void compare(element_source got, u64 stride, int copies, const void *want, const double *scales,
             element_source before, u64 count, comparison rule, differences *out);
void peek(const void *data, u64 i, int type, complex_number *number);
void sort_step(void *data, u64 count, int type, u64 partner_bits);

enum { LENGTH = 4096, BYTES = 16 * LENGTH };

static const data_type fp8_types[] = {TYPE_E4M3, TYPE_E5M2},
                       complex_types[] = {TYPE_C64, TYPE_C128};

#define FOR_EACH_TYPE(type, list)                                                                  \
    for (const data_type *(type) = (list); (type) < (list) + COUNT(list); (type)++)

static _Alignas(16) char want[BYTES], got[BYTES], before[BYTES];
static problem_plan plan;
static plan_buffer *const output = plan.buffers;
static differences found;
static rng draws;

static double noise(void)
{
    return rng_unit(&draws) + rng_unit(&draws) + rng_unit(&draws) - 1.5;
}

static void put(char *data, size_t i, double complex z)
{
    const size_t width = type_size(type_part(output->type));
    for (size_t part = 0; part < element_types[output->type].lanes; part++) {
        uint64_t bits;
        type_encode_real(output->type, part ? cimag(z) : creal(z), &bits); /* or it saturates */
        memcpy(data + i * type_size(output->type) + part * width, &bits, width);
    }
}

static double complex at(const char *data, size_t i)
{
    complex_number z;
    peek(data, i, output->type, &z);
    return __builtin_complex(z.re, z.im);
}

/* The right output is `factor` times sums that may cancel, and the one under test equals it. */
static void start(data_type type, double factor)
{
    draws.state = 7;
    plan = (problem_plan){.buffer_count = 1};
    *output = (plan_buffer){.role = ROLE_OUT, .type = type, .length = LENGTH, .shortest = LENGTH};
    for (size_t i = 0; i < LENGTH; i++) {
        const double re = noise();
        put(want, i, factor * (re + I * noise()));
    }
    memcpy(got, want, BYTES);
    memcpy(before, want, BYTES);
}

static totals totals_of(const char *data, u64 *binades)
{
    totals sums = {0};
    summarize(data, LENGTH, (element_source){.given = before, .type = output->type},
              output->role == ROLE_INOUT, &sums, binades);
    return sums;
}

static mismatch_kind conclusion(void)
{
    output_profile right = {0};
    const totals sums = totals_of(want, right.binades);
    right.magnitude = sums.magnitude;
    right.typical_change = sums.changed ? exp2(sums.log_change / (double)sums.changed) : 0;
    const comparison rule = comparison_for(&plan, 0, &right);
    double scales[LENGTH / SCALE_WINDOW + 2] = {0}, amount;
    find_scales(want, LENGTH, output->type, rule.mask, scales);
    found = (differences){0};
    compare((element_source){.given = got, .type = output->type}, 0, 1, want, scales,
            (element_source){.given = before, .type = output->type}, LENGTH, rule, &found);
    return comparison_conclude(&rule, &found, 1, &amount);
}

static void assert_only_missing(size_t i)
{
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
    assert_true(found.wrong == 1 && found.missing == 1);
    assert_int_equal(~found.not_first, i);
}

static bool is_same(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

TEST(every_fp8_code_decodes_as_nvidia_has_it)
{
    FOR_EACH_TYPE(type, fp8_types)
    for (unsigned code = 0; code < 256; code++) {
        const double right = nvidia_decode(code, *type == TYPE_E4M3);
        output->type = *type;
        assert_true(is_same(type_decode_real(*type, code), right));
        assert_true(is_same(creal(at(&(char){(char)code}, 0)), right));
    }
}

static void check_encoding(data_type type, double number)
{
    uint64_t bits;
    const unsigned right = nvidia_encode(number, type == TYPE_E4M3);
    const bool fits = type_encode_real(type, number, &bits);
    assert_int_equal(bits, right);
    assert_int_equal(fits, type == TYPE_E4M3 ? fabs(number) <= 464 : fabs(number) < 61440);
    /* The GPU draws only numbers that fit. It may round twice, so it is held to the floats. */
    if (fits && number != 0 && number == (float)number) {
        fill(got, 1, (element_source){.min = number, .max = number, .type = type}, 0, 1);
        assert_int_equal((unsigned char)*got, right);
    }
}

/* The halves include every value of both types, and every point halfway between two. */
TEST(every_half_and_its_neighbours_encode_as_nvidia_has_it)
{
    FOR_EACH_TYPE(type, fp8_types)
    for (uint64_t half = 0; half < 1 << 16; half++) {
        const double number = type_decode_real(TYPE_F16, half);
        if (!isfinite(number))
            continue;
        check_encoding(*type, number);
        check_encoding(*type, number * 0x1p100);
        check_encoding(*type, number * 0x1p-100);
        for (int side = -1; side <= 1; side += 2) {
            check_encoding(*type, nextafter(number, side * 1e9));
            check_encoding(*type, nextafterf((float)number, (float)side * 1e9F));
        }
    }
}

TEST(only_e5m2_has_an_infinity)
{
    uint64_t bits;
    assert_true(type_encode_real(TYPE_E5M2, -INFINITY, &bits) && bits == 0xfc);
    assert_false(type_encode_real(TYPE_E4M3, -INFINITY, &bits));
    assert_int_equal(bits, nvidia_encode(-INFINITY, true));
    FOR_EACH_TYPE(type, fp8_types)
    assert_true(type_encode_real(*type, NAN, &bits) && bits != element_types[*type].poison &&
                isnan(nvidia_decode((unsigned)bits, *type == TYPE_E4M3)));
}

TEST(guards_around_floats_are_nan)
{
    for (data_type type = 0; type < TYPE_COUNT; type++)
        for (unsigned n = 0; type_is_real(type) && n < 2 * MAX_ARGS; n++) {
            const uint64_t pattern = type_guard_pattern(type, n / 2, n % 2) * 0x100000001U;
            const size_t width = 8 * type_size(type_part(type));
            for (size_t shift = 0; shift < 64; shift += width)
                assert_true(isnan(type_decode_real(type, pattern << shift >> (64 - width))));
        }
    /* A NaN that was read out of bounds, converted and written out of bounds must show. */
    assert_int_not_equal(type_guard_pattern(TYPE_E4M3, 1, false) & 0xff, nvidia_encode(NAN, true));
}

TEST(the_host_and_the_gpu_draw_alike)
{
    static const data_type types[] = {TYPE_BOOL, TYPE_E4M3, TYPE_E5M2, TYPE_C64,
                                      TYPE_C128, TYPE_I32,  TYPE_F32};
    FOR_EACH_TYPE(type, types)
    for (int min = 0; min <= 1; min++) {
        output->type = *type;
        host_array_fill_random(&(host_array){"x", *type, LENGTH, want, true}, min, 1, 5, false);
        fill(got, LENGTH, (element_source){NULL, min, 1, mix_bits(5 + 1), *type, 0}, 0, 1);
        assert_memory_equal(got, want, LENGTH * type_size(*type));
        const totals sums = totals_of(got, NULL);
        const double imaginary = type_is_complex(*type) && min == 0 ? 0.5 : 0;
        assert_true(fabs(sums.sum / LENGTH - (min + 1) / 2.0) < 0.03);
        assert_true(fabs(sums.imaginary_sum / LENGTH - imaginary) < 0.03);
    }
}

TEST(a_bool_is_exact_and_is_missed_if_it_is_not_written)
{
    start(TYPE_BOOL, 0);
    output->tolerance = (tolerance){.abs = 200, .is_stated = true};
    fill(want, LENGTH, (element_source){.max = 1, .type = TYPE_BOOL}, 0, 1);
    for (size_t i = 0; i < 8; i++) {
        poison(got, want, LENGTH, TYPE_BOOL, 0, 1);
        const char poisoned = got[i];
        memcpy(got, want, LENGTH);
        assert_true(want[i] == 0 || want[i] == 1);
        assert_int_equal(conclusion(), MISMATCH_NONE);
        got[i] = (char)!want[i];
        assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
        got[i] = poisoned;
        assert_only_missing(i);
    }
}

/* Moves a code away from zero or towards it, unless that leaves the finite numbers of its sign. */
static char moved(char code, int steps)
{
    const int magnitude = (code & 0x7f) + steps;
    const bool fits = magnitude >= 0 && magnitude < (output->type == TYPE_E4M3 ? 0x7f : 0x7c);
    return (char)(fits ? code + steps : code);
}

TEST(any_fp8_element_may_be_a_neighbour)
{
    static const double factors[] = {0.01, 1, 600};
    FOR_EACH_TYPE(type, fp8_types)
    for (size_t f = 0; f < COUNT(factors); f++) {
        start(*type, factors[f]);
        for (size_t i = 0; i < LENGTH; i++)
            got[i] = moved(want[i], (int)(rng_unit(&draws) * 3) - 1);
        assert_int_equal(conclusion(), MISMATCH_NONE);
    }
}

TEST(an_fp8_element_may_not_be_further_off)
{
    FOR_EACH_TYPE(type, fp8_types)
    for (int steps = -3; steps <= 3; steps += 6) {
        start(*type, 1);
        put(want, 9, 1.5);
        got[9] = moved(want[9], steps + (steps < 0 ? -1 : 0));
        assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
        put(want, 9, 0);
        put(got, 9, 0.03);
        assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
    }
}

/* Both outputs are rounded from wider results, of which the one under test has an error. */
static mismatch_kind conclusion_with_factor(data_type type, double factor)
{
    start(type, 0);
    for (size_t i = 0; i < LENGTH; i++) {
        const double exact = 100 * noise();
        put(want, i, exact);
        put(got, i, exact * factor + 0.1 * noise());
    }
    return conclusion();
}

TEST(an_fp8_bias_of_less_than_a_step_is_seen)
{
    FOR_EACH_TYPE(type, fp8_types)
    {
        const double step = ldexp(1, -element_types[*type].precision.fraction_bits);
        assert_int_equal(conclusion_with_factor(*type, 1 + 0x1p-7), MISMATCH_NONE);
        assert_int_equal(conclusion_with_factor(*type, 1 + step / 4), MISMATCH_BIAS);
        assert_int_equal(conclusion_with_factor(*type, 1 - step / 4), MISMATCH_BIAS);
    }
}

TEST(an_fp8_overflow_is_no_neighbour_of_the_largest_value)
{
    FOR_EACH_TYPE(type, fp8_types)
    {
        start(*type, 1e5);
        put(want, 3, 1e9);
        got[3] = (char)(want[3] + 1);
        assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
        got[3] = (char)element_types[*type].poison;
        assert_only_missing(3);
        output->equal_nan = true;
        put(want, 3, NAN);
        assert_int_equal(conclusion(), MISMATCH_NONE);
    }
}

TEST(fp8_sorts_by_value)
{
    output->type = TYPE_E4M3;
    put(got, 0, -0.5);
    put(got, 1, -448);
    sort_step(got, 2, TYPE_E4M3, 1);
    assert_true(at(got, 0) == -448 && at(got, 1) == -0.5);
}

static double roundoff(void)
{
    return ldexp(1, -element_types[output->type].precision.fraction_bits - 1);
}

/* As in the transform of an even signal, the imaginary parts are nothing but rounding. */
TEST(a_tiny_part_is_judged_by_the_modulus)
{
    FOR_EACH_TYPE(type, complex_types)
    for (int is_stated = 0; is_stated < 2; is_stated++) {
        start(*type, 0);
        output->tolerance = (tolerance){.rel = 100 * roundoff(), .is_stated = is_stated};
        for (size_t i = 0; i < LENGTH; i++) {
            const double re = 1000 * noise();
            put(want, i, re * (1 + 8 * I * roundoff() * noise()));
            put(got, i, re * (1 + 8 * I * roundoff() * noise()));
        }
        assert_int_equal(conclusion(), MISMATCH_NONE);
        put(got, LENGTH - 1, at(want, LENGTH - 1) + I);
        assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
        assert_int_equal(~found.not_first, LENGTH - 1);
    }
}

static mismatch_kind conclusion_times(double complex factor)
{
    for (size_t i = 0; i < LENGTH; i++)
        put(got, i, at(want, i) * factor);
    return conclusion();
}

TEST(a_wrong_phase_or_factor_is_seen)
{
    FOR_EACH_TYPE(type, complex_types)
    {
        start(*type, 1);
        const double limit = element_types[*type].precision.element_tolerance;
        assert_int_equal(conclusion_times(1 + 4 * roundoff() * (1 + I)), MISMATCH_NONE);
        assert_int_equal(conclusion_times(1 - limit / 5), MISMATCH_BIAS);
        assert_int_not_equal(conclusion_times(1 + 0.9 * limit * I), MISMATCH_NONE);
        assert_int_equal(conclusion_times(I), MISMATCH_ELEMENTS);
        assert_int_equal(conclusion_times(-1), MISMATCH_ELEMENTS);
    }
}

static mismatch_kind conclusion_of_update(double complex factor)
{
    start(TYPE_C64, 1);
    output->role = ROLE_INOUT;
    for (size_t i = 0; i < LENGTH; i++) {
        const double complex change = 1e-5 * cexp(10 * I * noise());
        put(want, i, at(before, i) + change);
        put(got, i, at(before, i) + factor * change);
    }
    return conclusion();
}

TEST(a_small_complex_update_is_checked)
{
    assert_int_equal(conclusion_of_update(1.001), MISMATCH_NONE);
    assert_int_equal(conclusion_of_update(0.9), MISMATCH_CHANGE);
    assert_int_equal(conclusion_of_update(I), MISMATCH_ELEMENTS);
}

TEST(either_part_is_missed_if_it_is_not_written)
{
    static const data_type types[] = {TYPE_C64, TYPE_C128, TYPE_F32, TYPE_BF16};
    FOR_EACH_TYPE(type, types)
    for (size_t part = 0; part < element_types[*type].lanes; part++) {
        const size_t width = type_size(type_part(*type));
        start(*type, 1);
        memset(got + 5 * type_size(*type) + part * width, element_types[*type].poison, width);
        assert_only_missing(5);
        assert_int_equal(~totals_of(got, NULL).unwritten.not_first, 5);
        output->equal_nan = true;
        put(want, 5, NAN);
        assert_only_missing(5);
        put(got, 5, NAN);
        assert_int_equal(conclusion(), MISMATCH_NONE);
    }
}

TEST(a_complex_infinity_keeps_its_direction)
{
    start(TYPE_C64, 1);
    put(want, 0, __builtin_complex(1.0, (double)INFINITY));
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
    put(got, 0, at(want, 0));
    assert_int_equal(conclusion(), MISMATCH_NONE);
    put(got, 0, conj(at(want, 0)));
    assert_int_equal(conclusion(), MISMATCH_ELEMENTS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_fp8_code_decodes_as_nvidia_has_it),
        cmocka_unit_test(every_half_and_its_neighbours_encode_as_nvidia_has_it),
        cmocka_unit_test(only_e5m2_has_an_infinity),
        cmocka_unit_test(guards_around_floats_are_nan),
        cmocka_unit_test(the_host_and_the_gpu_draw_alike),
        cmocka_unit_test(a_bool_is_exact_and_is_missed_if_it_is_not_written),
        cmocka_unit_test(any_fp8_element_may_be_a_neighbour),
        cmocka_unit_test(an_fp8_element_may_not_be_further_off),
        cmocka_unit_test(an_fp8_bias_of_less_than_a_step_is_seen),
        cmocka_unit_test(an_fp8_overflow_is_no_neighbour_of_the_largest_value),
        cmocka_unit_test(fp8_sorts_by_value),
        cmocka_unit_test(a_tiny_part_is_judged_by_the_modulus),
        cmocka_unit_test(a_wrong_phase_or_factor_is_seen),
        cmocka_unit_test(a_small_complex_update_is_checked),
        cmocka_unit_test(either_part_is_missed_if_it_is_not_written),
        cmocka_unit_test(a_complex_infinity_keeps_its_direction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
