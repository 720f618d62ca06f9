/* npy.h - NumPy's .npy files, versions 1 to 3. */
#ifndef MODEL_NPY_H
#define MODEL_NPY_H

#include "base/error.h"
#include "model/type.h"

typedef struct {
    data_type type;       /* opaque elements, as ml_dtypes saves them, are bf16 or e4m3 */
    uint64_t count;       /* of elements, whatever the shape */
    const char *elements; /* in the bytes given, in C order, perhaps not aligned */
} npy_array;

bool npy_has_magic(const char *bytes, size_t length);

/* `name` is for messages. */
tune_status npy_parse(const char *bytes, size_t length, const char *name, npy_array *out,
                      tune_error *err);

#endif
