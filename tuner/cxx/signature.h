/* signature.h - a kernel's parameters as its source spells them, read without compiling. */
#ifndef CXX_SIGNATURE_H
#define CXX_SIGNATURE_H

#include "model/plan.h"
#include "model/unit.h"

typedef struct {
    char text[2 * MAX_NAME]; /* "const float *x", cut if it is longer */
    bool is_pointer;         /* false also where a typedef may hide one */
    bool is_plain;           /* it is a number, or points to numbers, of a type known here */
    bool is_bool;            /* it is a bool, or points to bools */
    data_type type;          /* if it is plain; TYPE_I32 stands for every integer */
} parameter;

typedef struct {
    int count; /* -1 where the text does not tell, as with overloads, macros or an #if */
    parameter parameters[MAX_ARGS];
    char place[256]; /* "path(line)" */
} signature;

/* `entry` is as in a spec, such as "ns::add<float>". */
tune_status signature_read(const unit *u, const char *entry, signature *out, tune_error *err);

#endif
