/* size_rule.h - a set of sizes as plain data, fitted to examples of what is in it and what is not.
 * header_selectors.c writes code that evaluates one, and must agree with size_rule_holds. */
#ifndef EXCHANGE_SIZE_RULE_H
#define EXCHANGE_SIZE_RULE_H

#include "model/size_domain.h"

/* A number that follows from a size: the product of its counts of tiles. */
typedef struct {
    int64_t tile[MAX_RANK]; /* 0 leaves the dimension out */
    int per;                /* unless -1, 65536 times the product is divided by this extent */
} size_measure;

/* Where a question leads: to a verdict, or to the question at FIRST_QUESTION plus its position. */
enum { RULE_FAILS, RULE_HOLDS, FIRST_QUESTION };

typedef struct {
    size_measure measure;
    uint64_t modulus, limit; /* is it a multiple of `modulus` or, if that is 0, above `limit`? */
    int next[2];             /* after no, and after yes */
} size_question;

/* All zero holds nowhere. */
typedef struct {
    size_domain hull; /* the smallest domain with every example where the rule holds */
    int start;        /* a decision tree for the sizes within the hull */
    buffer questions; /* of size_question */
    buffer examples;
} size_rule;

void size_rule_free(size_rule *r);

/* The hull grows at once, and the tree changes at the next fit. */
tune_status size_rule_add_example(size_rule *r, const size *size, bool holds, tune_error *err);

/* What the questions may use, besides the extents. */
typedef struct {
    buffer tiles;  /* of size, with 0 in a dimension that has none; at least one */
    buffer moduli; /* of int64_t, each at least 2 */
} rule_hints;

/* Grows the tree anew until it agrees with every example. Where examples leave a limit open, or the
 * tree would grow too large, the rule does not hold. */
tune_status size_rule_fit(size_rule *r, const rule_hints *hints, tune_error *err);

bool size_rule_holds(const size_rule *r, const size *size);

#endif
