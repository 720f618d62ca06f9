/* servable.h - finding the compilation units whose CUBINs a lookup may ask for. The database keeps
 * a CUBIN under the hash of its unit alone, so only the spec can say whose it is. */
#ifndef EXCHANGE_SERVABLE_H
#define EXCHANGE_SERVABLE_H

#include "base/map.h"
#include "db/selectors.h"
#include "exchange/export.h"

/* The caller sets `kernel`, which is borrowed, and ends it with unit_search_free. */
typedef struct {
    const export_source *kernel;
    buffer units; /* of uint64_t: unit_hash(0, ...) of each that was found, perhaps repeatedly */
    map asked;    /* the settings that the spec was asked about, by a hash */
} unit_search;

void unit_search_free(unit_search *s);

tune_status servable_add_point(unit_search *s, point point, const size *size, const device *device,
                               tune_error *err);
tune_status servable_add_default(unit_search *s, const stored_problem *p, tune_error *err);
tune_status servable_add_members(unit_search *s, const selector_entry *entry, tune_error *err);

/* Adds those of every current time, default and selector that the kernel has. */
tune_status servable_add_all(unit_search *s, tune_error *err);

#endif
