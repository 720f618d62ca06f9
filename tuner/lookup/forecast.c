#include "lookup/forecast.h"

#include "lookup/scaling.h"

#include <math.h>
#include <string.h>

/* A forecast is rough, so another configuration must beat the nearest size's winner by this
 * factor. */
#define WINNER_ADVANTAGE 0.97
#define LAUNCH_US 1.5         /* what a launch costs however little it does */
#define LAST_ROUND_BLOCKS 0.5 /* what a round that does not fill an SM costs beyond its blocks */
#define UNALIGNED_COST 2.0    /* of an unaligned load, relative to one use of the element */
#define MAX_UNALIGNED_COST 0.2

typedef struct {
    point point;
    standing_row *rows[FORECAST_SIZES]; /* at each of the nearest sizes; NULL where it has none */
} forecast_leader;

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
    grid grids[MAX_FORECASTS];
    int grid_count;
} forecasting;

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
    if (!s->split_dimensions)
        return 1;
    size whole = *at.size;
    for (int i = 0; i < whole.rank; i++)
        whole.extent[i] = s->split_dimensions >> i & 1 ? 1 : whole.extent[i];
    const double unshared = blocks_at(f->catalog, &whole, at.device, point);
    return unshared > 0 && blocks > unshared ? blocks / unshared : 1;
}

/* The parts of split work must be reduced, which takes about as long as another launch. */
static double overhead_us(double parts)
{
    return parts > 1 ? 2 * LAUNCH_US : LAUNCH_US;
}

/* The number of blocks on the busiest SM. A last, partial wave counts for more, since it has too
 * few warps to hide latency. */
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

/* Unaligned rows rule out vector loads. That costs most for small tiles, which reuse each element
 * least. */
static double unaligned_slowdown(const scaling *s, const size *size)
{
    double loads = 0;
    int sides = 0;
    for (int i = 0; i < size->rank; i++) {
        loads += s->tile[i] ? 1.0 / s->tile[i] : 0;
        sides += s->tile[i] > 0;
    }
    return sides < 2 || is_aligned(size) ? 1 : 1 + fmin(UNALIGNED_COST * loads, MAX_UNALIGNED_COST);
}

/* More blocks on an SM hide more latency. So between two measured loads the cost is interpolated;
 * above them it is taken to stay, and below them to rise. */
static double cost_at(double load, work_cost below, work_cost above)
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
        const double blocks = blocks_at(f->catalog, f->asked.size, f->asked.device, point);
        f->grids[f->grid_count++] =
            (grid){s->grid_id, blocks, parts_at(f, s, f->asked, point, blocks)};
    }
    return &f->grids[i];
}

static const tuned_row *row_of(const tuned_size *t, const standing_row *row)
{
    return row_at(t, (size_t)(row - t->standings->rows));
}

static work_cost work_cost_of(const forecasting *f, const scaling *s, const tuned_size *t,
                              standing_row *row)
{
    if (row->work_cost.load > 0)
        return row->work_cost;
    const setting at = {&t->size, &f->near->card->device, NULL};
    const float parts = (float)parts_at(f, s, at, row->point, row->blocks);
    const float time_us = row_of(t, row)->time_us;
    const double load = load_of(s, row->blocks, at.device->sms);
    const double working_us = fmax(time_us - overhead_us(parts), time_us / 4);
    const double work = load * block_work(s, &t->size, t->standings->flops) / parts;
    row->work_cost = (work_cost){load, working_us / work / unaligned_slowdown(s, &t->size)};
    return row->work_cost;
}

/* Infinite where it cannot be told. Sets out->from and out->row to the nearest measurement. */
static double expected_time(forecasting *f, const forecast_leader *l, const scaling *s,
                            forecast *out)
{
    const grid *asked = grid_as_asked(f, s, l->point);
    const double load = load_of(s, asked->blocks, device_sms(f->asked.device));
    work_cost below = {0}, above = {0};
    for (int i = f->size_count - 1; i >= 0; i--) {
        const tuned_size *t = f->near->sizes[i];
        standing_row *row = l->rows[i];
        if (!row || standing_block_count(f->catalog, f->near->card, t, row) == 0)
            continue;
        const work_cost own = work_cost_of(f, s, t, row);
        if (own.load <= load && own.load >= below.load)
            below = own;
        if (own.load > load && (!above.load || own.load <= above.load))
            above = own;
        out->from = t;
        out->row = row_of(t, row);
    }
    const double work = load * block_work(s, f->asked.size, f->flops) / asked->parts;
    const double cost = cost_at(load, below, above) * unaligned_slowdown(s, f->asked.size);
    return load > 0 ? overhead_us(asked->parts) + work * cost : INFINITY;
}

static tune_status add_forecast(forecasting *f, const forecast_leader *l, forecasts *all,
                                tune_error *err)
{
    int nearest = 0;
    while (!l->rows[nearest])
        nearest++;
    const tuned_size *t = f->near->sizes[nearest];
    const scaling *s;
    TRY(scaling_of(f->catalog, f->near->card, t, row_of(t, l->rows[nearest]), &s, err));
    forecast added = {0};
    added.time_us = s->known ? expected_time(f, l, s, &added) : INFINITY;
    if (!isfinite(added.time_us))
        return TUNE_OK;
    if (l->rows[0] == f->near->sizes[0]->standings->rows)
        added.time_us *= WINNER_ADVANTAGE;
    all->items[all->count++] = added;
    return TUNE_OK;
}

/* Finds a leader of size `own` at the other sizes. False if it leads a nearer one too. */
static bool find_at_all_sizes(const forecasting *f, int own, standing_row *row,
                              forecast_leader *out)
{
    *out = (forecast_leader){.point = row->point};
    for (int i = 0; i < f->size_count; i++) {
        out->rows[i] = i == own ? row : standings_find(f->near->sizes[i]->standings, row->point);
        if (i < own && out->rows[i] && out->rows[i]->is_leader)
            return false;
    }
    return true;
}

/* Lists each size's leaders, once each. Returns how many. */
static int gather_leaders(const forecasting *f, forecast_leader out[MAX_FORECASTS])
{
    int count = 0;
    for (int i = 0; i < f->size_count; i++) {
        standings *s = f->near->sizes[i]->standings;
        for (int k = 0; k < s->leader_count; k++)
            count += find_at_all_sizes(f, i, &s->rows[s->leaders[k]], &out[count]);
    }
    return count;
}

tune_status forecast_leaders(catalog *c, const neighbourhood *near, setting asked, forecasts *out,
                             tune_error *err)
{
    out->count = 0;
    forecasting f = {.catalog = c, .near = near, .asked = asked};
    f.size_count = near->count < FORECAST_SIZES ? near->count : FORECAST_SIZES;
    if (!objective_is_time(&c->objective) || near->card->device.sms == 0 ||
        spec_flops(c->spec, asked, &f.flops, NULL) != TUNE_OK || f.flops == 0)
        return TUNE_OK;
    for (int i = 0; i < f.size_count; i++)
        TRY(standings_prepare(c, near->card, near->sizes[i], err));
    forecast_leader leaders[MAX_FORECASTS];
    for (int i = 0, count = gather_leaders(&f, leaders); i < count; i++)
        TRY(add_forecast(&f, &leaders[i], out, err));
    return TUNE_OK;
}

/* The fastest nearly always suits, so sorting them all would be wasted work. */
bool forecasts_take_fastest(forecasts *all, forecast *out)
{
    if (all->count == 0)
        return false;
    int fastest = 0;
    for (int i = 1; i < all->count; i++)
        fastest = all->items[i].time_us < all->items[fastest].time_us ? i : fastest;
    *out = all->items[fastest];
    all->count--;
    memmove(&all->items[fastest], &all->items[fastest + 1],
            (size_t)(all->count - fastest) * sizeof *out);
    return true;
}
