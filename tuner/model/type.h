/* type.h - the element types that a kernel's arguments can have. gpu/support.cu shares the table,
 * so the first half of this file compiles both as C and as CUDA. */
#ifndef MODEL_TYPE_H
#define MODEL_TYPE_H

typedef enum { ELEMENT_SIGNED, ELEMENT_UNSIGNED, ELEMENT_FLOAT } element_kind;

/* A row has the type's constant, its number, its CU_TENSOR_MAP_DATA_TYPE_, and then the members of
 * element_type. The numbers go into stored hashes, so a new row takes the next one. A new kind, or
 * a float format, also needs its conversions in type.c and in gpu/support.cu.
 * Tensor maps have no signed type under four bytes, and a copy does not need one. */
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
      {52, DBL_MIN, DBL_MAX, 0x1p-48, 1e-10,       1e-10})
/* clang-format on */

#define AS_TYPE_CONSTANT(id, number, ...) id = (number),
typedef enum { ELEMENT_TYPES(AS_TYPE_CONSTANT) TYPE_COUNT } data_type;

#ifndef __CUDACC_RTC__
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A 16-bit result may have been rounded a few times. The wider types hold long sums, so their
 * limits allow for another order of adding, and stay well under what a narrower type would lose.
 * Series and iterations in doubles often stop a few bits short. */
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

static inline bool type_is_real(data_type type)
{
    return element_types[type].kind == ELEMENT_FLOAT;
}

static inline size_t type_size(data_type type)
{
    return element_types[type].bytes;
}

/* Puts the bytes of a number as `type` in the low end of *bits. False if it does not fit. */
bool type_encode_int(data_type type, int64_t number, uint64_t *bits);
bool type_encode_real(data_type type, double number, uint64_t *bits);

/* The reverse. An integer type also decodes as a real; u64 wraps as an integer. */
int64_t type_decode_int(data_type type, uint64_t bits);
double type_decode_real(data_type type, uint64_t bits);

#endif
#endif
