/* type.h - the element types that a kernel's arguments can have. gpu/support/ shares the table,
 * so the first half of this file compiles both as C and as CUDA. */
#ifndef MODEL_TYPE_H
#define MODEL_TYPE_H

#ifndef __CUDACC_RTC__
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

typedef enum { ELEMENT_SIGNED, ELEMENT_UNSIGNED, ELEMENT_FLOAT } element_kind;

/* A row has the type's constant, its number, its CU_TENSOR_MAP_DATA_TYPE_, and then the members of
 * element_type. The numbers go into stored hashes, so a new row takes the next one. A new kind, or
 * a float format, also needs its conversions in type.c and in gpu/support/elements.cuh.
 * Tensor maps have no signed type under four bytes, and a copy does not need one. They have none of
 * 16 bytes, so a map of c128 is refused. A complex type is a float with two lanes. */
/* clang-format off */
#define ELEMENT_TYPES(X) \
    X(TYPE_I8,    0, UINT8,    "i8",   1, ELEMENT_SIGNED,   1, 0x5a, "i1", 0, {0}) \
    X(TYPE_I16,   1, UINT16,   "i16",  2, ELEMENT_SIGNED,   1, 0x5a, "i2", 0, {0}) \
    X(TYPE_I32,   2, INT32,    "i32",  4, ELEMENT_SIGNED,   1, 0x5a, "i4", 0, {0}) \
    X(TYPE_I64,   3, INT64,    "i64",  8, ELEMENT_SIGNED,   1, 0x5a, "i8", 0, {0}) \
    X(TYPE_U8,    4, UINT8,    "u8",   1, ELEMENT_UNSIGNED, 1, 0x5a, "u1", 1, {0}) \
    X(TYPE_U16,   5, UINT16,   "u16",  2, ELEMENT_UNSIGNED, 1, 0x5a, "u2", 1, {0}) \
    X(TYPE_U32,   6, UINT32,   "u32",  4, ELEMENT_UNSIGNED, 1, 0x5a, "u4", 1, {0}) \
    X(TYPE_U64,   7, UINT64,   "u64",  8, ELEMENT_UNSIGNED, 1, 0x5a, "u8", 1, {0}) \
    X(TYPE_F16,   8, FLOAT16,  "f16",  2, ELEMENT_FLOAT,    1, 0xff, "f2", 2, \
      {10, 0x1p-23, 65504,   0x1p-24, 6 * 0x1p-11, 5e-3}) \
    X(TYPE_BF16,  9, BFLOAT16, "bf16", 2, ELEMENT_FLOAT,    1, 0xff, "V2", 4, \
      {7,  FLT_MIN, FLT_MAX, 0x1p-24, 6 * 0x1p-8,  3e-2}) \
    X(TYPE_F32,  10, FLOAT32,  "f32",  4, ELEMENT_FLOAT,    1, 0xff, "f4", 2, \
      {23, FLT_MIN, FLT_MAX, 0x1p-24, 1e-4,        1e-4}) \
    X(TYPE_F64,  11, FLOAT64,  "f64",  8, ELEMENT_FLOAT,    1, 0xff, "f8", 2, \
      {52, DBL_MIN, DBL_MAX, 0x1p-48, 1e-10,       1e-10}) \
    X(TYPE_BOOL, 12, UINT8,    "bool", 1, ELEMENT_UNSIGNED, 1, 0x5a, "b1", 6, {0}) \
    X(TYPE_E4M3, 13, UINT8,    "e4m3", 1, ELEMENT_FLOAT,    1, 0xff, "V1", 10, \
      {3,  0x1p-9,  448,     0x1p-24, 0x1p-3,      0x1p-3}) \
    X(TYPE_E5M2, 14, UINT8,    "e5m2", 1, ELEMENT_FLOAT,    1, 0xff, "f1", 12, \
      {2,  0x1p-16, 57344,   0x1p-24, 0x1p-2,      0x1p-2}) \
    X(TYPE_C64,  15, UINT64,   "c64",  8, ELEMENT_FLOAT,    2, 0xff, "c8", 5, \
      {23, FLT_MIN, FLT_MAX, 0x1p-24, 1e-4,        1e-4}) \
    X(TYPE_C128, 16, UINT64,  "c128", 16, ELEMENT_FLOAT,    2, 0xff, "c16", 5, \
      {52, DBL_MIN, DBL_MAX, 0x1p-48, 1e-10,       1e-10})
/* clang-format on */

#define AS_TYPE_CONSTANT(id, number, ...) id = (number),
typedef enum { ELEMENT_TYPES(AS_TYPE_CONSTANT) TYPE_COUNT } data_type;

/* The type of a complex number's two parts. Any other type is its own only part. */
static inline data_type type_part(int type)
{
    return type == TYPE_C64 ? TYPE_F32 : type == TYPE_C128 ? TYPE_F64 : (data_type)type;
}

static inline bool type_is_complex(int type)
{
    return type == TYPE_C64 || type == TYPE_C128;
}

#ifndef __CUDACC_RTC__

/* An 8-bit result is rounded once, and a 16-bit one perhaps a few times. The wider types hold long
 * sums, so their limits allow for another order of adding, and stay well under what a narrower type
 * would lose. Series and iterations in doubles often stop a few bits short. */
typedef struct {
    int fraction_bits;
    double underflow, largest; /* the magnitude that underflow may lose; the largest finite one */
    double sum_roundoff;       /* of the type in which kernels add these up */
    double element_tolerance, sum_tolerance; /* the relative errors that pass by default */
} float_precision;

typedef struct {
    const char *name;
    uint8_t bytes; /* a power of two */
    element_kind kind;
    uint8_t lanes;  /* the numbers in one element */
    uint8_t poison; /* the byte that fills an output before a check; in a float it makes a NaN */
    const char *numpy_code;    /* as in a .npy file, without the byte order */
    uint8_t dlpack_code;       /* a DLDataTypeCode */
    float_precision precision; /* all zero for an integer */
} element_type;

extern const element_type element_types[TYPE_COUNT];
extern const char *const type_names[TYPE_COUNT]; /* the table's names, as a list to choose from */

/* Whether it is made of floats, as the complex types also are. */
static inline bool type_is_real(data_type type)
{
    return element_types[type].kind == ELEMENT_FLOAT;
}

static inline size_t type_size(data_type type)
{
    return element_types[type].bytes;
}

static inline bool type_is_fp8(data_type type)
{
    return type_is_real(type) && type_size(type) == 1;
}

/* Four bytes to repeat around argument `index`, a buffer. Around floats they are NaN. */
uint32_t type_guard_pattern(data_type type, unsigned index, bool is_read_only);

/* Puts the bytes of a number as `type` in the low end of *bits. False if it does not fit; an 8-bit
 * float is then saturated. Of a complex type, these encode and decode the real part. */
bool type_encode_int(data_type type, int64_t number, uint64_t *bits);
bool type_encode_real(data_type type, double number, uint64_t *bits);

/* The reverse. An integer type also decodes as a real; u64 wraps as an integer. */
int64_t type_decode_int(data_type type, uint64_t bits);
double type_decode_real(data_type type, uint64_t bits);

#endif
#endif
