#include "lookup/scaling.h"

#include "base/hash.h"
#include "base/random.h"

#include <math.h>

enum { ROUND_EXTENT = 4096, LONG_EXTENT = 1000003 };

/* A configuration, and where it was measured. */
typedef struct {
    catalog *catalog;
    const gpu_model *card;
    const size *size;
    point point;
    int registers;
} probed_config;

double blocks_at(const catalog *c, const size *size, const device *device, point point)
{
    config config;
    double blocks;
    point_to_config(&spec_about(c->spec)->layout, point, &config);
    return spec_blocks(c->spec, (setting){size, device, &config}, &blocks, NULL) == TUNE_OK ? blocks
                                                                                            : 0;
}

/* The blocks where one dimension has an extent of `own`, and the others of `rest`. */
static double probe(const probed_config *of, int dimension, int64_t own, int64_t rest)
{
    size size = {.rank = of->size->rank};
    for (int i = 0; i < size.rank; i++)
        size.extent[i] = i == dimension ? own : rest;
    return blocks_at(of->catalog, &size, &of->card->device, of->point);
}

/* Tells apart the rules for splitting a dimension, which differ only where the rest is small. */
static void probe_sharing(const probed_config *of, int dimension, scaling *s)
{
    for (int64_t rest = ROUND_EXTENT / 4; rest >= 64; rest /= 4)
        s->grid_id = hash_real(s->grid_id, probe(of, dimension, LONG_EXTENT, rest));
}

/* At a large round size, rounding up to whole blocks does not blur the powers. At a long thin one,
 * the blocks tell a tile's length. */
static scaling probe_scaling(const probed_config *of)
{
    const int rank = of->size->rank;
    const double base = probe(of, 0, ROUND_EXTENT, ROUND_EXTENT);
    const double least = probe(of, 0, 1, 1);
    scaling found = {.known = base > 0, .grid_id = hash_real(0, base)};
    for (int i = 0; found.known && i < rank; i++) {
        const double doubled = probe(of, i, 2 * ROUND_EXTENT, ROUND_EXTENT);
        const double thin = probe(of, i, LONG_EXTENT, 1);
        found.known = doubled >= 0.75 * base;
        found.powers[i] = (int8_t)(found.known ? lround(log2(doubled / base)) : 0);
        found.grid_id =
            thin > 0 ? hash_real(found.grid_id, thin) : hash_int(found.grid_id, of->point);
        found.tile[i] = found.powers[i] == 1 && thin > 0 ? (int32_t)lround(LONG_EXTENT / thin) : 0;
        if (found.powers[i] == 0 && thin > least)
            found.split_dimensions |= 1U << i;
    }
    for (int i = 0; found.known && i < rank; i++)
        if (found.split_dimensions >> i & 1)
            probe_sharing(of, i, &found);
    return found;
}

static uint64_t on_card(const gpu_model *card, uint64_t key)
{
    return key ^ mix_bits((uint64_t)card->id);
}

static int resident_blocks(const probed_config *of, const config *config)
{
    const setting at = {of->size, &of->card->device, config};
    double threads;
    if (of->registers <= 0 || spec_threads(of->catalog->spec, at, &threads, NULL) != TUNE_OK ||
        threads < 1)
        return 0;
    return (int)(DEVICE_REGISTERS / (of->registers * threads));
}

/* Probing is much of a first lookup's time, and most leaders share their grid with another. */
static tune_status add_scaling(const probed_config *of, tune_error *err)
{
    catalog *c = of->catalog;
    config config;
    point_to_config(&spec_about(c->spec)->layout, of->point, &config);
    const uint64_t key = on_card(of->card, spec_blocks_key(c->spec, &config));
    const size_t position = ITEM_COUNT(scaling, &c->scalings);
    size_t alike;
    scaling s = map_find(&c->by_grid, key, &alike) ? ITEMS(scaling, &c->scalings)[alike]
                                                   : probe_scaling(of);
    s.resident = resident_blocks(of, &config);
    buffer_add(&c->scalings, &s, sizeof s);
    TRY(buffer_recover(&c->scalings, err));
    TRY(map_put(&c->by_grid, key, position, err));
    return map_put(&c->by_point, on_card(of->card, of->point), position, err);
}

tune_status scaling_of(catalog *c, const gpu_model *card, const tuned_size *t, const tuned_row *row,
                       const scaling **out, tune_error *err)
{
    size_t position = ITEM_COUNT(scaling, &c->scalings);
    if (!map_find(&c->by_point, on_card(card, row->point), &position))
        TRY(add_scaling(&(probed_config){c, card, &t->size, row->point, row->needs.registers},
                        err));
    *out = &ITEMS(scaling, &c->scalings)[position];
    return TUNE_OK;
}
