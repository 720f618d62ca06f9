/* The table of element types, and numbers as the bytes of each type. */
#include "unit/check.h"

#include "model/type.h"

#include <math.h>

static uint64_t bits_of(data_type type, double number)
{
    uint64_t bits;
    assert_true(type_encode_real(type, number, &bits));
    return bits;
}

static bool fits(data_type type, double number)
{
    return type_encode_real(type, number, &(uint64_t){0});
}

TEST(types_keep_the_numbers_that_stored_hashes_cover)
{
    static const char *const released[] = {"i8",  "i16", "i32", "i64",  "u8",  "u16",
                                           "u32", "u64", "f16", "bf16", "f32", "f64"};
    for (size_t number = 0; number < COUNT(released); number++) {
        const element_type *type = &element_types[number];
        const char *name = released[number];
        assert_string_equal(type->name, name);
        assert_string_equal(type_names[number], name);
        assert_int_equal(8 * type->bytes, strtol(name + strcspn(name, "1368"), NULL, 10));
        assert_int_equal(type->kind, *name == 'i'   ? ELEMENT_SIGNED
                                     : *name == 'u' ? ELEMENT_UNSIGNED
                                                    : ELEMENT_FLOAT);
    }
}

TEST(rows_are_whole_and_distinct)
{
    for (const element_type *a = element_types; a < element_types + TYPE_COUNT; a++) {
        assert_int_equal(__builtin_popcount(a->bytes), 1);
        assert_true(a->lanes > 0 && a->bytes % a->lanes == 0);
        assert_int_equal(a->kind == ELEMENT_FLOAT, a->precision.element_tolerance > 0);
        for (const element_type *b = element_types; b < a; b++) {
            assert_string_not_equal(a->name, b->name);
            assert_string_not_equal(a->numpy_code, b->numpy_code);
            assert_false(a->dlpack_code == b->dlpack_code && a->bytes == b->bytes);
        }
    }
}

TEST(floats_are_as_their_rows_say)
{
    for (data_type type = 0; type < TYPE_COUNT; type++) {
        if (!type_is_real(type) || type_is_complex(type))
            continue;
        const float_precision *p = &element_types[type].precision;
        assert_int_equal(bits_of(type, 1 + ldexp(1, -p->fraction_bits)), bits_of(type, 1) + 1);
        assert_true(fits(type, p->largest * (1 - ldexp(1, -p->fraction_bits))));
        assert_true(isinf(2 * p->largest) ||
                    !fits(type, (type_is_fp8(type) ? 1.08 : 1.01) * p->largest));
        /* poison_for in elements.cuh recognises an unwritten float by its being all ones. */
        assert_int_equal(element_types[type].poison, 0xff);
        assert_true(isnan(type_decode_real(type, UINT64_MAX >> (64 - 8 * type_size(type)))));
    }
}

TEST(integers_fit_their_range_exactly)
{
    for (data_type type = TYPE_I8; type <= TYPE_U64; type++) {
        const double span = ldexp(1, 8 * (int)type_size(type));
        const double lowest = type <= TYPE_I64 ? -span / 2 : 0, unit = fmax(1, span * 0x1p-53);
        const double end = fmin(lowest + span, 0x1p63); /* Lua's integers end there */
        assert_true(fits(type, lowest) && fits(type, end - unit));
        assert_false(fits(type, lowest - unit) || fits(type, end));
        assert_false(fits(type, 0.5) || fits(type, NAN) || fits(type, INFINITY));
    }
    assert_int_equal(bits_of(TYPE_I8, -1), 0xff);
    assert_int_equal(bits_of(TYPE_I32, -2), 0xfffffffe);
}

TEST(known_floats)
{
    assert_int_equal(bits_of(TYPE_F16, 1), 0x3c00);
    assert_int_equal(bits_of(TYPE_F16, 0.1), 0x2e66);
    assert_int_equal(bits_of(TYPE_F16, -0.0), 0x8000);
    assert_int_equal(bits_of(TYPE_F16, 65519), 0x7bff);
    assert_int_equal(bits_of(TYPE_F16, -INFINITY), 0xfc00);
    assert_true((bits_of(TYPE_F16, NAN) & 0x7fff) > 0x7c00);
    assert_int_equal(bits_of(TYPE_BF16, 3.14159), 0x4049);
    assert_int_equal(bits_of(TYPE_F32, 0.1), 0x3dcccccd);
    assert_int_equal(bits_of(TYPE_F32, -3.4028235e38), 0xff7fffff); /* FLT_MAX as it is printed */
    assert_int_equal(bits_of(TYPE_F64, -2), UINT64_C(0xc000000000000000));
    assert_false(fits(TYPE_F16, 65520) || fits(TYPE_BF16, 3.4e38) || fits(TYPE_F32, 3.4028236e38));
}

static double decode(uint64_t bits, int fraction_bits, int bias)
{
    const int exponent = (int)(bits >> fraction_bits);
    const double fraction = ldexp((double)(bits % (1U << fraction_bits)), -fraction_bits);
    return exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);
}

static void check_rounding(data_type type, int fraction_bits, int bias, uint64_t largest)
{
    for (uint64_t bits = 0; bits < largest; bits++) {
        const double exact = decode(bits, fraction_bits, bias);
        const double halfway = (exact + decode(bits + 1, fraction_bits, bias)) / 2;
        assert_int_equal(bits_of(type, exact), bits);
        assert_int_equal(bits_of(type, -exact), bits | 0x8000);
        assert_int_equal(bits_of(type, nextafter(halfway, 0)), bits);
        assert_int_equal(bits_of(type, halfway), bits + bits % 2);
        assert_int_equal(bits_of(type, nextafter(halfway, INFINITY)), bits + 1);
    }
}

TEST(every_16_bit_float_rounds_to_nearest_even)
{
    check_rounding(TYPE_F16, 10, 15, 0x7bff);
    check_rounding(TYPE_BF16, 7, 127, 0x7f7f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_keep_the_numbers_that_stored_hashes_cover),
        cmocka_unit_test(rows_are_whole_and_distinct),
        cmocka_unit_test(floats_are_as_their_rows_say),
        cmocka_unit_test(integers_fit_their_range_exactly),
        cmocka_unit_test(known_floats),
        cmocka_unit_test(every_16_bit_float_rounds_to_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
