#include "model/type.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define AS_ROW(id, number, tensor_map, ...) [id] = {__VA_ARGS__},
#define AS_NAME(id, number, tensor_map, name, ...) [id] = (name),
const element_type element_types[TYPE_COUNT] = {ELEMENT_TYPES(AS_ROW)};
const char *const type_names[TYPE_COUNT] = {ELEMENT_TYPES(AS_NAME)};

bool type_encode_int(data_type type, int64_t number, uint64_t *bits)
{
    if (type_is_real(type))
        return type_encode_real(type, (double)number, bits);
    const size_t width = 8 * type_size(type);
    const bool is_signed = element_types[type].kind == ELEMENT_SIGNED;
    if (width == 64) {
        *bits = (uint64_t)number;
        return is_signed || number >= 0;
    }
    const int64_t span = INT64_C(1) << width, lowest = is_signed ? -span / 2 : 0;
    *bits = (uint64_t)number & (uint64_t)(span - 1);
    return number >= lowest && number < lowest + span;
}

/* Rounds to the nearest 16-bit float that has `fraction_bits` bits of fraction. */
static bool encode_16_bit(double number, int fraction_bits, uint64_t *bits)
{
    const int infinite_exponent = (1 << (15 - fraction_bits)) - 1, bias = infinite_exponent / 2;
    const uint64_t infinity = (uint64_t)infinite_exponent << fraction_bits;
    uint64_t magnitude = isnan(number) ? infinity | 1 : infinity;
    if (isfinite(number)) {
        const int exponent = fabs(number) < ldexp(1, 1 - bias) ? 1 - bias : ilogb(number);
        /* The leading one lands in the exponent field, which also handles rounding up into it. */
        magnitude = ((uint64_t)(exponent + bias - 1) << fraction_bits) +
                    (uint64_t)nearbyint(ldexp(fabs(number), fraction_bits - exponent));
    }
    *bits = (signbit(number) ? 0x8000U : 0) | magnitude;
    return magnitude < infinity || !isfinite(number);
}

bool type_encode_real(data_type type, double number, uint64_t *bits)
{
    *bits = 0;
    if (!type_is_real(type))
        return number == floor(number) && number >= -0x1p63 && number < 0x1p63 &&
               type_encode_int(type, (int64_t)number, bits);
    if (type_size(type) == 2)
        return encode_16_bit(number, element_types[type].precision.fraction_bits, bits);
    if (type == TYPE_F64) {
        memcpy(bits, &number, sizeof number);
        return true;
    }
    if (isfinite(number) && fabs(number) >= 0x1.ffffffp127) /* would round up to infinity */
        return false;
    const float narrow = (float)number;
    memcpy(bits, &narrow, sizeof narrow);
    return true;
}

int64_t type_decode_int(data_type type, uint64_t bits)
{
    const uint64_t is_signed = element_types[type].kind == ELEMENT_SIGNED;
    const uint64_t sign = is_signed << (8 * type_size(type) - 1);
    return (int64_t)((bits ^ sign) - sign);
}

static double decode_16_bit(uint64_t bits, int fraction_bits)
{
    const int infinite_exponent = (1 << (15 - fraction_bits)) - 1, bias = infinite_exponent / 2;
    const int exponent = (int)(bits >> fraction_bits) & infinite_exponent;
    const double fraction = ldexp((double)(bits & ((1U << fraction_bits) - 1)), -fraction_bits);
    const double magnitude = exponent == infinite_exponent ? (fraction != 0 ? NAN : INFINITY)
                             : exponent == 0               ? ldexp(fraction, 1 - bias)
                                                           : ldexp(1 + fraction, exponent - bias);
    return bits & 0x8000 ? -magnitude : magnitude;
}

double type_decode_real(data_type type, uint64_t bits)
{
    double wide;
    float narrow;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &bits, sizeof narrow);
    if (!type_is_real(type))
        return type == TYPE_U64 ? (double)bits : (double)type_decode_int(type, bits);
    if (type_size(type) == 2)
        return decode_16_bit(bits, element_types[type].precision.fraction_bits);
    return type == TYPE_F64 ? wide : narrow;
}
