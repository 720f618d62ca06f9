/* signature.h - a kernel's parameters and their types, read from its source without compiling. */
#ifndef CXX_SIGNATURE_H
#define CXX_SIGNATURE_H

#include "cxx/outline.h"
#include "model/plan.h"

/* Where the names of types are looked up. With all zero, only C++'s and CUDA's own are known. */
typedef struct {
    const outline *outline; /* for the source's aliases, macros and structs */
    struct {
        const token *name;
        span words;
    } template_args[MAX_ARGS];
    int template_arg_count;
} type_scope;

typedef struct {
    bool known; /* it is made of numbers of one type, or points to such */
    data_type type;
    int lanes, pointers; /* float4 has 4 lanes, and so has a struct of four floats */
    bool is_const, is_bool, is_texture;
    bool is_standard;          /* it is spelled as `int` or `half` is, and not as `uint` is */
    const declaration *record; /* the struct, if it is one */
} c_type;

c_type c_type_read(const type_scope *scope, span words);
int64_t c_type_bytes(const c_type *type); /* 0 if unknown */

/* A parameter, a member or a variable. */
typedef struct {
    span text;
    const token *name; /* NULL if it has none */
    c_type type;
    span extents; /* such as [3][3] */
} declarator;

declarator declarator_read(const type_scope *scope, span words);

/* Lists the data members of a struct as far as they fit, and returns how many it listed. */
int members_read(const type_scope *scope, const declaration *record, declarator out[MAX_ARGS]);

typedef struct {
    declarator parameters[MAX_ARGS];
    int count;
    bool is_certain; /* no macro, #if or pack may hide parameters, and all of them fit */
} signature;

void signature_read(const type_scope *scope, const declaration *function, signature *out);

/* The function that a spec's `entry`, such as "ns::add<float>", names. NULL if there is none, or if
 * several have that name. */
const declaration *signature_find(const outline *o, const char *entry);

#endif
