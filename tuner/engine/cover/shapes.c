#include "engine/cover/shapes.h"

#include "base/hash.h"

#include <math.h>

enum { LONGEST_TILE = 1 << 24 };

/* Where every other extent is 1, even a persistent kernel has a block for each tile. 0 if the spec
 * has no grid there. */
static double blocks_along(const shape_finder *f, const config *c, int dimension, int64_t extent)
{
    size thin = domain_of_all(f->typical->rank).least;
    thin.extent[dimension] = extent;
    double blocks;
    return spec_blocks(f->spec, (setting){&thin, f->device, c}, &blocks, NULL) == TUNE_OK ? blocks
                                                                                          : 0;
}

/* The longest extent that needs no more blocks than 1 does, if blocks go on growing in such steps.
 * They do not in a dimension that is only split to fill the GPU, and then this gives 0. */
static int64_t find_tile(const shape_finder *f, const config *c, int dimension, double one_tile)
{
    int64_t fits = 0, too_long = 1;
    for (; blocks_along(f, c, dimension, too_long) <= one_tile; too_long *= 2) {
        if (too_long > LONGEST_TILE)
            return 0;
        fits = too_long;
    }
    while (too_long - fits > 1) {
        const int64_t middle = (fits + too_long) / 2;
        *(blocks_along(f, c, dimension, middle) <= one_tile ? &fits : &too_long) = middle;
    }
    const bool repeats = blocks_along(f, c, dimension, 2 * fits) == 2 * one_tile &&
                         blocks_along(f, c, dimension, 2 * fits + 1) == 3 * one_tile;
    return repeats ? fits : 0;
}

static member_shape find_tiling(const shape_finder *f, const config *c)
{
    member_shape shape = {.blocks = (float)fmax(1, blocks_along(f, c, 0, 1))};
    size tile = *f->typical;
    for (int i = 0; i < tile.rank; i++) {
        shape.tile[i] = find_tile(f, c, i, shape.blocks);
        tile.extent[i] = shape.tile[i] ? shape.tile[i] : 1;
    }
    /* A grid such as cdiv(rows * cols, 256) seems to have that tile in each dimension. It is more
     * nearly one of a single row. */
    double blocks;
    if (spec_blocks(f->spec, (setting){&tile, f->device, c}, &blocks, NULL) == TUNE_OK &&
        blocks <= shape.blocks)
        return shape;
    for (int i = tile.rank - 1, later = 0; i >= 0; i--)
        if (shape.tile[i] && later++)
            shape.tile[i] = 1;
    return shape;
}

/* Traits get their positions as they turn up. Any beyond the rule's limit are left out. */
static tune_status set_trait(shape_finder *f, const char *kind, const char *name, double value,
                             member_shape *shape, tune_error *err)
{
    const uint64_t key = hash_text(hash_text(0, kind), name);
    size_t position = f->traits.count;
    if (!map_find(&f->traits, key, &position))
        TRY(map_put(&f->traits, key, position, err));
    if (position < TUNE_RULE1_TRAITS)
        shape->traits[position] = (float)fmax(-1e30, fmin(value, 1e30));
    return TUNE_OK;
}

static tune_status set_traits(shape_finder *f, const config *c, member_shape *shape,
                              tune_error *err)
{
    const spec_info *info = spec_about(f->spec);
    const variant *variant = &info->layout.variants[c->variant];
    double volume = 1 / shape->blocks;
    for (int i = 0; i < info->rank; i++)
        if (shape->tile[i]) {
            volume *= (double)shape->tile[i];
            TRY(set_trait(f, "tile", info->dimensions[i], (double)shape->tile[i], shape, err));
        }
    TRY(set_trait(f, "block", "volume", volume, shape, err));
    TRY(set_trait(f, "block", "threads", shape->threads, shape, err));
    if (variant->name)
        TRY(set_trait(f, "variant", variant->name, 1, shape, err));
    for (int i = 0; i < variant->count; i++) {
        const tunable *t = &variant->tunables[i];
        const value v = c->values[i];
        const double number = v.kind == VALUE_TEXT   ? 1 + tunable_find_value(t, v)
                              : v.kind == VALUE_REAL ? v.real
                                                     : (double)v.integer;
        if (t->count > 1)
            TRY(set_trait(f, "tunable", t->name, number, shape, err));
    }
    return TUNE_OK;
}

tune_status shape_find(shape_finder *f, point point, member_shape *out, tune_error *err)
{
    config c;
    point_to_config(&spec_about(f->spec)->layout, point, &c);
    const uint64_t key = spec_blocks_key(f->spec, &c);
    size_t position = ITEM_COUNT(member_shape, &f->tilings);
    if (!map_find(&f->by_grid, key, &position)) {
        const member_shape tiling = find_tiling(f, &c);
        buffer_add(&f->tilings, &tiling, sizeof tiling);
        TRY(buffer_status(&f->tilings, err));
        TRY(map_put(&f->by_grid, key, position, err));
    }
    *out = ITEMS(member_shape, &f->tilings)[position];
    double threads;
    const bool has_block =
        spec_threads(f->spec, (setting){f->typical, f->device, &c}, &threads, NULL) == TUNE_OK;
    out->threads = has_block ? (float)fmax(threads, 1) : 1;
    return set_traits(f, &c, out, err);
}

void shape_finder_free(shape_finder *f)
{
    map_free(&f->traits);
    map_free(&f->by_grid);
    buffer_free(&f->tilings);
}
