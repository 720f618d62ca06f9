/* reach.h - the names that some code leads to, directly or through the declarations that it names.
 * It goes by spelling alone, so things that share a name are reached together. */
#ifndef CXX_REACH_H
#define CXX_REACH_H

#include "cxx/outline.h"

/* The text of `d` that is reached once its name is. It may be empty. */
typedef span reach_rule(const outline *o, const declaration *d);

/* Set the first two to start. End with name_set_free on `names`, which also notes any failure. */
typedef struct {
    const outline *outline;
    reach_rule *rule;
    name_set names;
} reach;

/* Each adds the names in the text, and all that they lead to. */
void reach_add(reach *r, span text);
void reach_add_items(reach *r, const buffer *items);

/* Starts from all of the device code, and from the unit's entries and symbols. It errs towards
 * reaching too much, so that what it does not reach is surely host code. */
reach reach_of_device_code(const outline *o, const unit *u);
bool reach_needs(const reach *device, const declaration *d); /* false for all that has an owner */

/* Whether `d` is a free function that only host code can call. */
bool reach_omits_function(const reach *device, const declaration *d);

#endif
