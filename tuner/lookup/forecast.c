#include "lookup/forecast.h"

#include "base/hash.h"
#include "base/random.h"

#include <math.h>
#include <sys/param.h>

enum { LEADERS_ALIKE = 4, ROUND_EXTENT = 4096, LONG_EXTENT = 1000003, SLOTS = 512 };

/* A forecast is rough, so it must promise this much to unseat the nearest size's winner. */
#define WINNERS_EDGE 0.97
#define HOPELESS_RATIO 2      /* over a size's winner */
#define LAUNCH_US 1.5         /* what a launch costs however little it does */
#define LAST_ROUND_BLOCKS 0.5 /* what a round that does not fill an SM costs beyond its blocks */
#define UNALIGNED_COST 2.0    /* of loading an operand's element, in uses of it */
#define MOST_UNALIGNED_COST 0.2

/* How a configuration's number of blocks grows: as each extent to this power. */
typedef struct {
    bool known;
    int8_t powers[MAX_RANK];
    uint8_t shared_out; /* bit i: dimension i adds blocks only while there are few, as in split-K */
    int32_t tile[MAX_RANK]; /* 0 in a dimension that adds no blocks */
    bool is_tiled;          /* unless work is shared out, there is just a block for each tile */
    int resident;           /* blocks that an SM has registers for; 0 if unknown */
    uint64_t grid_id;       /* equal for those that had as many blocks at every size probed */
} scaling;

typedef struct {
    point point;
    candidate *rows[FORECAST_SIZES]; /* at each of the nearest sizes; NULL where it has none */
} leader;

typedef struct {
    uint64_t id;
    double blocks, parts; /* at the size asked */
} grid;

typedef struct {
    catalog *catalog;
    const neighbourhood *near;
    int size_count;
    setting asked;
    double flops; /* at the size asked */
    grid grids[MOST_FORECASTS];
    int grid_count;
} forecasting;

/* 0 where the spec cannot launch it at that size. */
static double blocks_at(const catalog *c, const size *size, const device *device, point point)
{
    config config;
    double blocks;
    point_to_config(&spec_about(c->spec)->layout, point, &config);
    return spec_blocks(c->spec, (setting){size, device, &config}, &blocks, NULL) == TUNE_OK ? blocks
                                                                                            : 0;
}

/* The blocks where one dimension has an extent of `own`, and the others of `rest`. */
static double probe(const forecasting *f, point point, int dimension, int64_t own, int64_t rest)
{
    size size = {.rank = f->asked.size->rank};
    for (int i = 0; i < size.rank; i++)
        size.extent[i] = i == dimension ? own : rest;
    return blocks_at(f->catalog, &size, &f->near->card->device, point);
}

static double tiles_at(const scaling *s, const size *size)
{
    double tiles = 1;
    for (int i = 0; i < size->rank; i++)
        tiles *= s->tile[i] ? (double)howmany(size->extent[i], s->tile[i]) : 1;
    return tiles;
}

/* At a large round size, rounding up to whole blocks does not blur the powers. At a long thin one,
 * the blocks tell a tile's length. */
static scaling probe_scaling(const forecasting *f, point point)
{
    const double base = probe(f, point, 0, ROUND_EXTENT, ROUND_EXTENT);
    const double least = probe(f, point, 0, 1, 1);
    scaling found = {.known = base > 0, .is_tiled = least == 1, .grid_id = hash_real(0, base)};
    size round = {.rank = f->asked.size->rank};
    for (int i = 0; found.known && i < f->asked.size->rank; i++) {
        const double doubled = probe(f, point, i, 2 * ROUND_EXTENT, ROUND_EXTENT);
        const double thin = probe(f, point, i, LONG_EXTENT, 1);
        found.known = doubled >= 0.75 * base;
        found.powers[i] = (int8_t)(found.known ? lround(log2(doubled / base)) : 0);
        found.grid_id = thin > 0 ? hash_real(found.grid_id, thin) : hash_int(found.grid_id, point);
        round.extent[i] = ROUND_EXTENT;
        found.tile[i] = found.powers[i] == 1 && thin > 0 ? (int32_t)lround(LONG_EXTENT / thin) : 0;
        found.is_tiled &=
            found.tile[i] ? howmany(LONG_EXTENT, found.tile[i]) == (int64_t)thin : doubled == base;
        if (found.powers[i] > 0 || thin <= least)
            continue;
        found.shared_out |= 1U << i;
        for (int64_t rest = 64; rest < ROUND_EXTENT; rest *= 4)
            found.grid_id = hash_real(found.grid_id, probe(f, point, i, LONG_EXTENT, rest));
    }
    found.is_tiled &= found.known && tiles_at(&found, &round) == base;
    return found;
}

static int resident_blocks(const forecasting *f, const leader *l, const config *config)
{
    int nearest = 0;
    while (!l->rows[nearest])
        nearest++;
    const int registers = l->rows[nearest]->needs.registers;
    const setting at = {&f->near->sizes[nearest]->size, &f->near->card->device, config};
    double threads;
    if (registers <= 0 || spec_threads(f->catalog->spec, at, &threads, NULL) != TUNE_OK ||
        threads < 1)
        return 0;
    return (int)(DEVICE_REGISTERS / (registers * threads));
}

/* Probing is much of a first lookup's time, and most leaders share their grid with another. */
static tune_status add_scaling(const forecasting *f, const leader *l, tune_error *err)
{
    catalog *c = f->catalog;
    config config;
    point_to_config(&spec_about(c->spec)->layout, l->point, &config);
    const uint64_t key = spec_blocks_key(c->spec, &config);
    const size_t position = ITEM_COUNT(scaling, &c->scalings);
    size_t alike;
    scaling s = map_find(&c->by_grid, key, &alike) ? ITEMS(scaling, &c->scalings)[alike]
                                                   : probe_scaling(f, l->point);
    s.resident = resident_blocks(f, l, &config);
    buffer_add(&c->scalings, &s, sizeof s);
    TRY(buffer_recover(&c->scalings, err));
    TRY(map_put(&c->by_grid, key, position, err));
    return map_put(&c->by_point, l->point, position, err);
}

static tune_status scaling_of(const forecasting *f, const leader *l, scaling *out, tune_error *err)
{
    catalog *c = f->catalog;
    size_t position = ITEM_COUNT(scaling, &c->scalings);
    if (!map_find(&c->by_point, l->point, &position))
        TRY(add_scaling(f, l, err));
    *out = ITEMS(scaling, &c->scalings)[position];
    return TUNE_OK;
}

/* In proportion to the work of one whole block. A block at the edge takes as long. */
static double block_work(const scaling *s, const size *size, double flops)
{
    for (int i = 0; i < size->rank; i++)
        for (int k = 0; k < s->powers[i]; k++)
            flops /= (double)size->extent[i];
    return flops;
}

/* How many blocks share the work that block_work gives one. */
static double parts_at(const forecasting *f, const scaling *s, setting at, point point,
                       double blocks)
{
    if (!s->shared_out)
        return 1;
    size whole = *at.size;
    for (int i = 0; i < whole.rank; i++)
        whole.extent[i] = s->shared_out >> i & 1 ? 1 : whole.extent[i];
    const double unshared =
        s->is_tiled ? tiles_at(s, &whole) : blocks_at(f->catalog, &whole, at.device, point);
    return unshared > 0 && blocks > unshared ? blocks / unshared : 1;
}

/* Parts have to be brought together, which takes about as long as another launch. */
static double overhead_us(double parts)
{
    return parts > 1 ? 2 * LAUNCH_US : LAUNCH_US;
}

/* The busiest SM's blocks. Those left over from its full rounds run with too few warps beside them
 * to hide their latency. */
static double load_of(const scaling *s, double blocks, int sms)
{
    const double load = ceil(blocks / sms);
    const bool has_leftovers = s->resident > 0 && load > s->resident && fmod(load, s->resident) > 0;
    return load + (has_leftovers ? LAST_ROUND_BLOCKS : 0);
}

static bool is_aligned(const size *size)
{
    int64_t bits = 0;
    for (int i = 0; i < size->rank; i++)
        bits |= size->extent[i];
    return bits % 4 == 0;
}

/* Rows that vectors cannot load cost most where a tile uses each element least often. */
static double unaligned_slowdown(const scaling *s, const size *size)
{
    double loads = 0;
    int sides = 0;
    for (int i = 0; i < size->rank; i++) {
        loads += s->tile[i] ? 1.0 / s->tile[i] : 0;
        sides += s->tile[i] > 0;
    }
    return sides < 2 || is_aligned(size) ? 1
                                         : 1 + fmin(UNALIGNED_COST * loads, MOST_UNALIGNED_COST);
}

/* What a unit of a block's work cost, with this many blocks on the busiest SM. */
typedef struct {
    double load, cost;
} pace;

/* More blocks on an SM hide more latency. So between two measured loads the cost is interpolated;
 * above them it is taken to stay, and below them to rise. */
static double cost_at(double load, pace below, pace above)
{
    if (below.load && above.load)
        return below.cost *
               pow(above.cost / below.cost, log(load / below.load) / log(above.load / below.load));
    return below.load ? below.cost : above.load ? above.cost * sqrt(above.load / load) : INFINITY;
}

/* Calling the spec is most of a forecast's cost, and many leaders share a grid. */
static const grid *grid_as_asked(forecasting *f, const scaling *s, point point)
{
    int i = 0;
    while (i < f->grid_count && f->grids[i].id != s->grid_id)
        i++;
    if (i == f->grid_count) {
        const double blocks = s->is_tiled && !s->shared_out
                                  ? tiles_at(s, f->asked.size)
                                  : blocks_at(f->catalog, f->asked.size, f->asked.device, point);
        f->grids[f->grid_count++] =
            (grid){s->grid_id, blocks, parts_at(f, s, f->asked, point, blocks)};
    }
    return &f->grids[i];
}

static float blocks_as_measured(const forecasting *f, const tuned_size *t, candidate *row)
{
    if (row->blocks == 0)
        row->blocks = (float)blocks_at(f->catalog, &t->size, &f->near->card->device, row->point);
    return row->blocks;
}

static pace pace_of(const forecasting *f, const scaling *s, const tuned_size *t, candidate *row)
{
    const setting at = {&t->size, &f->near->card->device, NULL};
    if (row->parts == 0)
        row->parts = (float)parts_at(f, s, at, row->point, row->blocks);
    const double load = load_of(s, row->blocks, at.device->sms);
    const double working_us = fmax(row->time_us - overhead_us(row->parts), row->time_us / 4);
    const double work = load * block_work(s, &t->size, t->flops) / row->parts;
    return (pace){load, working_us / work / unaligned_slowdown(s, &t->size)};
}

/* Infinite where it cannot be told. Sets out->from and out->row to the nearest measurement. */
static double expected_time(forecasting *f, const leader *l, const scaling *s, forecast *out)
{
    const grid *asked = grid_as_asked(f, s, l->point);
    const double load = load_of(s, asked->blocks, device_sms(f->asked.device));
    pace below = {0}, above = {0};
    for (int i = f->size_count - 1; i >= 0; i--) {
        const tuned_size *t = f->near->sizes[i];
        candidate *row = l->rows[i];
        if (!row || blocks_as_measured(f, t, row) == 0)
            continue;
        const pace own = pace_of(f, s, t, row);
        if (own.load <= load && own.load >= below.load)
            below = own;
        if (own.load > load && (!above.load || own.load <= above.load))
            above = own;
        out->from = t;
        out->row = *row;
    }
    const double work = load * block_work(s, f->asked.size, f->flops) / asked->parts;
    const double cost = cost_at(load, below, above) * unaligned_slowdown(s, f->asked.size);
    return load > 0 ? overhead_us(asked->parts) + work * cost : INFINITY;
}

/* Inserts it in its place, after those that are as fast. */
static tune_status add_forecast(forecasting *f, const leader *l, forecasts *all, tune_error *err)
{
    scaling s;
    TRY(scaling_of(f, l, &s, err));
    forecast added = {0};
    added.time_us = s.known ? expected_time(f, l, &s, &added) : INFINITY;
    if (!isfinite(added.time_us))
        return TUNE_OK;
    if (l->rows[0] == row_at(f->near->sizes[0], 0))
        added.time_us *= WINNERS_EDGE;
    int at = all->count++;
    for (; at > 0 && all->items[at - 1].time_us > added.time_us; at--)
        all->items[at] = all->items[at - 1];
    all->items[at] = added;
    return TUNE_OK;
}

/* The point's slot, which is empty if it is no leader. */
static leader **slot_of(leader **slots, point point)
{
    size_t i = mix_bits(point) % SLOTS;
    while (slots[i] && slots[i]->point != point)
        i = (i + 1) % SLOTS;
    return &slots[i];
}

/* How many of the first `most` rows are correct. They come before the failures. */
static size_t correct_rows(const tuned_size *t, size_t most)
{
    size_t count = row_count(t) < most ? row_count(t) : most;
    while (count > 0 && row_at(t, count - 1)->verdict != VERDICT_OK)
        count--;
    return count;
}

/* The fastest of a size mostly have the same tile, and would all leave the same SMs idle. So only a
 * few with each number of blocks are taken. Returns how many. */
static int choose_leaders(const forecasting *f, const tuned_size *t, candidate **out)
{
    int count = 0;
    for (size_t k = 0, end = correct_rows(t, ROWS_CONSULTED); k < end && count < FORECAST_LEADERS;
         k++) {
        candidate *row = row_at(t, k);
        if (row->time_us > HOPELESS_RATIO * row_at(t, 0)->time_us)
            break;
        const float blocks = blocks_as_measured(f, t, row);
        int alike = 0;
        for (int i = 0; i < count; i++)
            alike += out[i]->blocks == blocks;
        if (alike < LEADERS_ALIKE)
            out[count++] = row;
    }
    return count;
}

/* Lists each size's leaders, once each, with their rows at all the sizes. Returns how many. */
static int gather_leaders(const forecasting *f, leader out[MOST_FORECASTS])
{
    leader *slots[SLOTS] = {0};
    tuned_size *const *sizes = f->near->sizes;
    int count = 0;
    for (int i = 0; i < f->size_count; i++) {
        candidate *own[FORECAST_LEADERS];
        for (int k = 0, end = choose_leaders(f, sizes[i], own); k < end; k++) {
            leader **slot = slot_of(slots, own[k]->point);
            if (*slot)
                continue;
            out[count] = (leader){.point = own[k]->point};
            *slot = &out[count++];
        }
    }
    for (int i = 0; i < f->size_count; i++)
        for (size_t k = 0, end = correct_rows(sizes[i], ROWS_CONSULTED); k < end; k++) {
            leader *l = *slot_of(slots, row_at(sizes[i], k)->point);
            if (l)
                l->rows[i] = row_at(sizes[i], k);
        }
    return count;
}

tune_status forecast_leaders(catalog *c, const neighbourhood *near, setting asked, forecasts *out,
                             tune_error *err)
{
    out->count = 0;
    forecasting f = {.catalog = c, .near = near, .asked = asked};
    f.size_count = near->count < FORECAST_SIZES ? near->count : FORECAST_SIZES;
    if (near->card->device.sms == 0 || spec_flops(c->spec, asked, &f.flops, NULL) != TUNE_OK ||
        f.flops == 0)
        return TUNE_OK;
    for (int i = 0; i < f.size_count; i++) {
        tuned_size *t = near->sizes[i];
        if (t->flops == 0)
            TRY(spec_flops(c->spec, (setting){&t->size, &near->card->device, NULL}, &t->flops,
                           err));
        TRY(catalog_read_rows(c, t, ROWS_CONSULTED, err));
        for (size_t k = 0; k < MIN(row_count(t), (size_t)ROWS_CONSULTED); k += 2)
            __builtin_prefetch(row_at(t, k));
    }
    leader leaders[MOST_FORECASTS];
    for (int i = 0, count = gather_leaders(&f, leaders); i < count; i++)
        TRY(add_forecast(&f, &leaders[i], out, err));
    return TUNE_OK;
}
