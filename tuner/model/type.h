/* type.h - the types that a kernel's arguments can have. */
#ifndef MODEL_TYPE_H
#define MODEL_TYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The numbers go into stored hashes and into gpu/support.cu: add at the end. */
typedef enum {
    TYPE_I8,
    TYPE_I16,
    TYPE_I32,
    TYPE_I64,
    TYPE_U8,
    TYPE_U16,
    TYPE_U32,
    TYPE_U64,
    TYPE_F16,
    TYPE_BF16,
    TYPE_F32,
    TYPE_F64,
    TYPE_COUNT
} data_type;

extern const char *const type_names[TYPE_COUNT];

static inline bool type_is_real(data_type type)
{
    return type >= TYPE_F16;
}

size_t type_size(data_type type);

/* The bytes of a number as `type`, in the low end of *bits. False if it does not fit. */
bool type_encode_int(data_type type, int64_t number, uint64_t *bits);
bool type_encode_real(data_type type, double number, uint64_t *bits);

/* The reverse. An integer type also decodes as a real; u64 wraps as an integer. */
int64_t type_decode_int(data_type type, uint64_t bits);
double type_decode_real(data_type type, uint64_t bits);

#endif
