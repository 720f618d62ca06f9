/* catalog.h - what a database knows of one kernel, in memory. The spec and the cards are read at
 * once, and sizes and their rows as far as they are needed. One thread at a time, inside a
 * transaction. */
#ifndef LOOKUP_CATALOG_H
#define LOOKUP_CATALOG_H

#include "base/arena.h"
#include "base/map.h"
#include "db/checks.h"
#include "db/selectors.h"
#include "lookup/size_index.h"
#include "lua/spec/spec.h"

/* A GPU model, or "card". Stored devices that differ only in fields that are unknown for one of
 * them count as the same card. */
typedef struct {
    device device;
    int64_t id;        /* of its most fully described stored device */
    size_index *sizes; /* NULL if it has none */
} gpu_model;

typedef struct {
    selector_entry entry;
    bool is_read;
    selector selector;
} known_selector;

typedef struct {
    db *db; /* borrowed */
    kernel_ref kernel;
    uint64_t own_hash; /* see spec_own_hash */
    spec *spec;
    cache_mode preferred;
    objective objective; /* by which `db` must rank while the catalog is used */
    arena memory;
    buffer cards;        /* of gpu_model */
    buffer selectors;    /* of known_selector, the narrowest first */
    map faults;          /* caches catalog_has_fault */
    map served_by_point; /* from a configuration and a card to a position in `served` */
    buffer served;       /* of buffer, each of served_sizes */
    map by_point;        /* from a configuration and a card to a position in `scalings` */
    map by_grid;         /* likewise, by spec_blocks_key */
    buffer scalings;     /* kept for scaling.c */
    map configs_by_key;  /* to a position in `configs` */
    buffer configs;      /* kept for served_config.c */
} catalog;

/* As spec_choose_objective takes them. All zero asks for the kernel's own. */
typedef struct {
    char *name;
    double within;
} asked_objective;

/* With no `asked`, it is for the objective that `d` ranks by. The caller ends *out with
 * catalog_destroy. */
tune_status catalog_load(db *d, int64_t kernel, cache_mode preferred, const asked_objective *asked,
                         catalog **out, tune_error *err);
void catalog_destroy(catalog *c); /* accepts NULL */

/* Whether the two could be one model, going by what is known of both. */
bool devices_agree(const device *a, const device *b);

/* Whether the selector was fitted to times from this GPU model, cache mode and origin. */
bool selector_matches(const selector_entry *e, const device *device, cache_mode cache,
                      origin origin);

/* Makes sure that the first `count` rows are read, or all that there are. May move t->rows. */
#define ALL_ROWS ((size_t)INT32_MAX)
tune_status catalog_read_rows(catalog *c, tuned_size *t, size_t count, tune_error *err);

tune_status catalog_has_winner(catalog *c, tuned_size *t, bool *has, tune_error *err);

/* Whether any of the card's sizes has a winner. */
tune_status catalog_card_has_winner(catalog *c, const gpu_model *card, bool *has, tune_error *err);

/* The card's selector for `size`, or NULL. It must be of the same origin and cache mode as the rows
 * of `nearest`, which are read, so that it never outranks better evidence. */
known_selector *catalog_find_selector(catalog *c, const gpu_model *card, const tuned_size *nearest,
                                      const size *size);

/* *out lasts as long as the catalog. It has no members if the selector has since been replaced. */
tune_status catalog_read_selector(catalog *c, known_selector *known, const selector **out,
                                  tune_error *err);

/* Whether the configuration has shown that fault on `card` and at `size`, as in fault_filter.
 * Either may be NULL for any. */
tune_status catalog_has_fault(catalog *c, point point, const gpu_model *card, const size *size,
                              fault_kind kind, bool *has, tune_error *err);

/* What the configuration's checks at awkward sizes on `card`, which may be NULL, say of `size`. */
tune_status catalog_servability(catalog *c, point point, const gpu_model *card, const size *size,
                                servability *out, tune_error *err);

#endif
