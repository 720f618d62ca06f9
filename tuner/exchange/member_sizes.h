/* member_sizes.h - where each member of a selector may be served, as data for a reader that cannot
 * run the spec. */
#ifndef EXCHANGE_MEMBER_SIZES_H
#define EXCHANGE_MEMBER_SIZES_H

#include "exchange/size_rule.h"
#include "lookup/catalog.h"

/* It may be served at a size that is in one of `domains`, and where `rule` holds. */
typedef struct {
    bool is_served; /* anywhere at all */
    buffer domains; /* of size_domain: just what its checks allow */
    size_rule rule; /* what the spec and the card allow, learnt from lookups at many sizes */
} member_sizes;

/* All zero is empty. */
typedef struct {
    member_sizes of[MAX_MEMBERS];
} portfolio_sizes;

void portfolio_sizes_free(portfolio_sizes *p);

/* Fills an empty *out for a selector of `card` that has been read. The result is the same every
 * time. The caller ends *out with portfolio_sizes_free, even on failure. */
tune_status portfolio_sizes_find(catalog *c, const gpu_model *card, const known_selector *known,
                                 portfolio_sizes *out, tune_error *err);

#endif
