/* shapes.h - describes configurations as a selector sees them. A spec's `grid` is code, so a tile's
 * extents are found by calling it. */
#ifndef ENGINE_COVER_SHAPES_H
#define ENGINE_COVER_SHAPES_H

#include "base/map.h"
#include "lua/spec/spec.h"
#include "model/selector.h"

/* The caller sets the first three, which are borrowed, and leaves the rest zero. Only shapes from
 * one finder can be compared. */
typedef struct {
    spec *spec;
    const device *device;
    const size *typical; /* where a block's threads are counted */
    map traits;          /* from what a trait stands for to its position */
    map by_grid;         /* from spec_blocks_key to a position in `tilings` */
    buffer tilings;      /* of member_shape */
} shape_finder;

tune_status shape_find(shape_finder *f, point point, member_shape *out, tune_error *err);
void shape_finder_free(shape_finder *f);

#endif
