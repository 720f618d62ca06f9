#include "model/npy.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, MAX_HEADER = 4096 };

bool npy_has_magic(const char *bytes, size_t length)
{
    return length >= MAGIC_BYTES && memcmp(bytes, magic, MAGIC_BYTES) == 0;
}

/* The header is a Python dictionary. Returns where the key's value starts, or "". */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    if (!at)
        return "";
    at += strlen(key);
    return at + strspn(at, "'\": ");
}

static tune_status read_type(const char *descr, const char *name, data_type *out, tune_error *err)
{
    char code[8];
    text_copy(code, sizeof code, descr + (*descr && strchr("<>|=", *descr)));
    code[strcspn(code, "'\"")] = '\0';
    for (*out = 0; *out < TYPE_COUNT && strcmp(element_types[*out].numpy_code, code) != 0;)
        ++*out;
    if (*out == TYPE_COUNT)
        return fail(err, TUNE_BAD_INPUT, "%s does not hold plain integers or floats", name);
    if (*descr == '>' && type_size(*out) > 1)
        return fail(err, TUNE_BAD_INPUT, "%s is big-endian; save it little-endian", name);
    return TUNE_OK;
}

/* False if it is no tuple of counts. *axes counts those that are longer than 1. */
static bool read_shape(const char *at, uint64_t *count, int *axes)
{
    *count = 1;
    *axes = 0;
    if (*at++ != '(')
        return false;
    for (at += strspn(at, " "); isdigit((unsigned char)*at); at += strspn(at, "L, ")) {
        uint64_t extent = 0;
        for (; isdigit((unsigned char)*at); at++)
            if (__builtin_mul_overflow(extent, 10, &extent) ||
                __builtin_add_overflow(extent, *at - '0', &extent))
                return false;
        *axes += extent > 1;
        if (__builtin_mul_overflow(*count, extent, count))
            return false;
    }
    return *at == ')';
}

/* Copies the header's text, and returns where the elements start; 0 if it is not all there. */
static size_t read_header(const unsigned char *bytes, size_t length, char header[MAX_HEADER])
{
    const size_t length_at = MAGIC_BYTES + 2;
    if (length < length_at + 4 || bytes[MAGIC_BYTES] < 1 || bytes[MAGIC_BYTES] > 3)
        return 0;
    const size_t text_at = length_at + (bytes[MAGIC_BYTES] == 1 ? 2 : 4);
    size_t text_length = 0;
    for (size_t i = text_at; i-- > length_at;)
        text_length = text_length << 8 | bytes[i];
    if (text_length > length - text_at)
        return 0;
    const size_t kept = text_length < MAX_HEADER ? text_length : MAX_HEADER - 1; /* then padding */
    memcpy(header, bytes + text_at, kept);
    header[kept] = '\0';
    return text_at + text_length;
}

tune_status npy_parse(const char *bytes, size_t length, const char *name, npy_array *out,
                      tune_error *err)
{
    char header[MAX_HEADER];
    const size_t start = npy_has_magic(bytes, length)
                             ? read_header((const unsigned char *)bytes, length, header)
                             : 0;
    int axes;
    if (start == 0 || !read_shape(value_of(header, "shape"), &out->count, &axes))
        return fail(err, TUNE_BAD_INPUT, "%s is not a .npy file, or is damaged", name);
    TRY(read_type(value_of(header, "descr"), name, &out->type, err));
    if (axes > 1 && strncmp(value_of(header, "fortran_order"), "True", 4) == 0)
        return fail(err, TUNE_BAD_INPUT,
                    "%s is in Fortran order; save array.ravel(\"C\") or array.ravel(\"F\"), as the "
                    "kernel expects",
                    name);
    if (out->count > (length - start) / type_size(out->type))
        return fail(err, TUNE_BAD_INPUT, "%s is cut short", name);
    out->elements = bytes + start;
    return TUNE_OK;
}
