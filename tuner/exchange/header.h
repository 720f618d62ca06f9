/* header.h - what the parts of the format `header` share. A user's text gets into a header only as
 * an escaped string, or in letters that are checked, and never into a comment. */
#ifndef EXCHANGE_HEADER_H
#define EXCHANGE_HEADER_H

#include "exchange/exporter.h"
#include "model/selector.h"

/* A winner, or a member of a selector. */
typedef struct {
    export_row row; /* without `stored`; a member has any problem of its card */
    timed_size timed;
    bool is_settled;
    bool is_checked;   /* it has passed the deep check */
    bool is_only_here; /* it has failed at another size */
} header_entry;

typedef struct {
    exporter *exporter;
    buffer lower, upper;           /* what its names begin with */
    buffer kinds;                  /* of value_kind: the type of each tunable's field */
    buffer winners;                /* of header_entry */
    map cards;                     /* from a card's macro prefix to the hash of its name */
    uint64_t hash;                 /* tells this header from another of the same kernel */
    uint64_t files_hash, own_hash; /* of the stored spec */
} header;

static inline const header_entry *winner_at(const header *h, size_t position)
{
    return &ITEMS(header_entry, &h->winners)[position];
}

static inline size_t winner_count(const header *h)
{
    return ITEM_COUNT(header_entry, &h->winners);
}

/* Writes a template. '@' and '$' stand for the prefixes of the header's names, in lower and upper
 * case. What is between two '^' is written once for each dimension, with '~' for its number. */
void write_code(const header *h, const char *code);

void write_number(value v, buffer *out);
void write_integers(const int64_t *numbers, int count, buffer *out); /* in braces */
void write_entry(const header *h, const header_entry *w, buffer *out);

/* The rows of one of the header's arrays. */
typedef struct {
    buffer text;
    int count;
} header_table;

/* Some consecutive rows. */
typedef struct {
    int first, end;
} row_span;

enum { SELECTORS, TREES, MEMBERS, SHAPES, TERMS, DOMAINS, QUESTIONS, SELECTOR_TABLES };

/* All zero is empty. */
typedef struct {
    header_table tables[SELECTOR_TABLES];
    buffer spans; /* of row_span: for each winner, the selectors that may answer near it */
} header_selectors;

void header_selectors_free(header_selectors *s);

/* Fills an empty *out for h's winners, and adds it to h->hash. The caller ends *out with
 * header_selectors_free, even on failure. */
tune_status header_selectors_gather(header *h, header_selectors *out, tune_error *err);

/* Writes the functions _find and _nearest, and all that they need but the winners. */
void write_lookups(const header *h, const header_selectors *s);

#endif
