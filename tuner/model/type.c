#include "model/type.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define AS_ROW(id, number, tensor_map, ...) [id] = {__VA_ARGS__},
#define AS_NAME(id, number, tensor_map, name, ...) [id] = (name),
const element_type element_types[TYPE_COUNT] = {ELEMENT_TYPES(AS_ROW)};
const char *const type_names[TYPE_COUNT] = {ELEMENT_TYPES(AS_NAME)};

/* Patterns differ between buffers, so that copying one guard zone into another shows. The 8-bit
 * floats share only two NaNs. A conversion gives 0x7f, so a zone that may be written has 0xff. */
uint32_t type_guard_pattern(data_type type, unsigned index, bool is_read_only)
{
    if (type_is_fp8(type))
        return is_read_only ? 0x7f7f7f7fU : 0xffffffffU;
    const uint32_t nan = 0x7ff0U | index % 15 | (index / 15 % 2) << 15; /* at every wider width */
    return type_is_real(type) ? nan * 0x10001U : (0x81U + index) * 0x1010101U;
}

bool type_encode_int(data_type type, int64_t number, uint64_t *bits)
{
    if (type_is_real(type))
        return type_encode_real(type, (double)number, bits);
    const size_t width = type == TYPE_BOOL ? 1 : 8 * type_size(type);
    const bool is_signed = element_types[type].kind == ELEMENT_SIGNED;
    if (width == 64) {
        *bits = (uint64_t)number;
        return is_signed || number >= 0;
    }
    const int64_t span = INT64_C(1) << width, lowest = is_signed ? -span / 2 : 0;
    *bits = (uint64_t)number & (uint64_t)(span - 1);
    return number >= lowest && number < lowest + span;
}

/* A float of 8 or 16 bits. */
typedef struct {
    int fraction_bits, bias;
    uint64_t sign, overflow; /* the sign bit; the lowest code that is not finite */
    bool has_infinity;
} short_format;

/* e4m3 has numbers in its highest binade too, but for the last code, which is NaN. */
static short_format format_of(data_type type)
{
    const int fraction_bits = element_types[type].precision.fraction_bits;
    const uint64_t sign = UINT64_C(1) << (8 * type_size(type) - 1);
    const bool has_infinity = type != TYPE_E4M3;
    return (short_format){fraction_bits, (int)(sign >> fraction_bits) / 2 - 1, sign,
                          sign - (has_infinity ? 1U << fraction_bits : 1), has_infinity};
}

/* Rounds to the nearest value, and ties to even. */
static bool encode_short(data_type type, double number, uint64_t *bits)
{
    const short_format f = format_of(type);
    uint64_t magnitude = isnan(number) ? f.overflow | (type_is_fp8(type) ? 3 : 1) : f.overflow;
    if (isfinite(number)) {
        const int exponent = fabs(number) < ldexp(1, 1 - f.bias) ? 1 - f.bias : ilogb(number);
        /* The leading one lands in the exponent field, which also handles rounding up into it. */
        magnitude = ((uint64_t)(exponent + f.bias - 1) << f.fraction_bits) +
                    (uint64_t)nearbyint(ldexp(fabs(number), f.fraction_bits - exponent));
    }
    const bool fits = magnitude < f.overflow || isnan(number) || (isinf(number) && f.has_infinity);
    *bits = (signbit(number) ? f.sign : 0) | (fits ? magnitude : f.overflow - 1);
    return fits;
}

bool type_encode_real(data_type type, double number, uint64_t *bits)
{
    *bits = 0;
    if (!type_is_real(type))
        return number == floor(number) && number >= -0x1p63 && number < 0x1p63 &&
               type_encode_int(type, (int64_t)number, bits);
    if (type_size(type) <= 2)
        return encode_short(type, number, bits);
    if (type_part(type) == TYPE_F64) {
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

static double decode_short(data_type type, uint64_t bits)
{
    const short_format f = format_of(type);
    const uint64_t code = bits & (f.sign - 1);
    const int exponent = (int)(code >> f.fraction_bits);
    const double fraction = ldexp((double)(code % (1U << f.fraction_bits)), -f.fraction_bits);
    const double magnitude = code == f.overflow && f.has_infinity ? INFINITY
                             : code >= f.overflow                 ? NAN
                             : exponent == 0                      ? ldexp(fraction, 1 - f.bias)
                                             : ldexp(1 + fraction, exponent - f.bias);
    return bits & f.sign ? -magnitude : magnitude;
}

double type_decode_real(data_type type, uint64_t bits)
{
    double wide;
    float narrow;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &bits, sizeof narrow);
    if (!type_is_real(type))
        return type == TYPE_U64 ? (double)bits : (double)type_decode_int(type, bits);
    if (type_size(type) <= 2)
        return decode_short(type, bits);
    return type_part(type) == TYPE_F64 ? wide : narrow;
}
