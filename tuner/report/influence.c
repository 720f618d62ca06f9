/* influence.c - which of a variant's tunables matter, and the best times for pairs of them. */
#include "report/parts.h"

#include "base/arena.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_BANDS = 24, MAX_MAPPED = 8, ROOM_FOR_A_LABEL = 4 };

#define UNKNOWN_SHARE (-1.0)
#define ALL_FAILED (-1.0)

typedef struct {
    double count, sum; /* of the correct trials, and of their log times less the mean */
} log_time_sum;

typedef struct {
    int at; /* among the tunable's values */
    value value;
} level;

/* A tunable, as the trials used it. A band is one row or column of a heat map: one value, or
 * several neighbouring values if there are very many. */
typedef struct {
    const tunable *tunable;
    int index; /* in the variant */
    bool *tried;
    log_time_sum *sums;
    int *band_of;  /* these three have an item for each of the tunable's values */
    level *levels; /* those that were tried, in order */
    int level_count, band_count;
    double share;
} factor;

typedef struct {
    double best_us; /* 0 if nothing was tried */
    int64_t count;
} cell;

typedef struct {
    int across, down; /* positions among the factors */
    cell *cells;      /* row by row */
} heat_map;

typedef struct {
    const layout *layout;
    const timed_point *trials;
    size_t trial_count;
    double correct, squares; /* the correct trials, and their log times' sum of squares */
    factor factors[MAX_TUNABLES];
    int factor_count;
    heat_map maps[MAX_MAPPED * (MAX_MAPPED - 1) / 2];
    int map_count;
    arena memory;
} analysis;

static bool start_factors(analysis *a)
{
    choice first;
    point_to_choice(a->layout, a->trials[0].point, &first);
    const variant *variant = &a->layout->variants[first.variant];
    for (int i = 0; i < variant->count; i++) {
        const size_t count = variant->tunables[i].count;
        factor *f = &a->factors[a->factor_count++];
        *f = (factor){.tunable = &variant->tunables[i],
                      .index = i,
                      .tried = arena_array(&a->memory, count, sizeof(bool)),
                      .sums = arena_array(&a->memory, count, sizeof(log_time_sum)),
                      .band_of = arena_array(&a->memory, count, sizeof(int)),
                      .levels = arena_array(&a->memory, count, sizeof(level))};
        if (!f->tried || !f->sums || !f->band_of || !f->levels)
            return false;
    }
    return true;
}

static double mean_log_time(const analysis *a)
{
    double mean = 0, count = 0; /* a running mean is exact for equal times, and a sum is not */
    for (const timed_point *t = a->trials; t < a->trials + a->trial_count; t++)
        if (t->time_us > 0)
            mean += (log(t->time_us) - mean) / ++count;
    return mean;
}

static void sum_log_times(analysis *a)
{
    const double mean = mean_log_time(a);
    for (const timed_point *t = a->trials; t < a->trials + a->trial_count; t++) {
        const bool ok = t->time_us > 0;
        const double deviation = ok ? log(t->time_us) - mean : 0;
        a->correct += ok;
        a->squares += deviation * deviation;
        choice c;
        point_to_choice(a->layout, t->point, &c);
        for (factor *f = a->factors; f < a->factors + a->factor_count; f++) {
            f->tried[c.at[f->index]] = true;
            f->sums[c.at[f->index]].count += ok;
            f->sums[c.at[f->index]].sum += deviation;
        }
    }
}

static double number_of(value v)
{
    return v.kind == VALUE_TEXT ? INFINITY : v.kind == VALUE_REAL ? v.real : (double)v.integer;
}

/* Numbers come first, ascending, and then texts in the spec's order. */
static int compare_levels(const void *a, const void *b)
{
    const level *x = a, *y = b;
    const double p = number_of(x->value), q = number_of(y->value);
    return p != q ? (p > q) - (p < q) : x->at - y->at;
}

static void form_bands(factor *f)
{
    for (int at = 0; at < (int)f->tunable->count; at++)
        if (f->tried[at])
            f->levels[f->level_count++] = (level){at, f->tunable->values[at]};
    qsort(f->levels, (size_t)f->level_count, sizeof(level), compare_levels);
    f->band_count = MIN(f->level_count, MAX_BANDS);
    for (int i = 0; i < f->level_count; i++)
        f->band_of[f->levels[i].at] = i * f->band_count / f->level_count;
}

/* Epsilon squared of a one-way analysis of variance: the share between the groups, less what as
 * many groups would explain by chance. */
static double share_between(const analysis *a, const log_time_sum *groups, size_t count)
{
    double between = 0, used = 0;
    for (const log_time_sum *g = groups; g < groups + count; g++)
        if (g->count > 0) {
            between += g->sum * g->sum / g->count;
            used++;
        }
    if (used < 2 || used == a->correct)
        return UNKNOWN_SHARE;
    if (a->squares == 0)
        return 0;
    const double chance = (used - 1) * (a->squares - between) / (a->correct - used);
    return fmin(fmax((between - chance) / a->squares, 0), 1);
}

static double share_of(const analysis *a, const factor *f)
{
    if (a->factor_count == 1 && a->correct > 1)
        return a->squares > 0;
    if (a->correct >= 2.0 * f->level_count)
        return share_between(a, f->sums, f->tunable->count);
    log_time_sum bands[MAX_BANDS] = {0};
    for (const level *l = f->levels; l < f->levels + f->level_count; l++) {
        bands[f->band_of[l->at]].count += f->sums[l->at].count;
        bands[f->band_of[l->at]].sum += f->sums[l->at].sum;
    }
    return share_between(a, bands, MAX_BANDS);
}

static int compare_factors(const void *a, const void *b)
{
    const factor *x = a, *y = b;
    return x->share != y->share ? (x->share < y->share) - (x->share > y->share)
                                : x->index - y->index;
}

/* Keeps the factors that took several values, those that matter most first. */
static void rank_factors(analysis *a)
{
    int kept = 0;
    for (int i = 0; i < a->factor_count; i++) {
        form_bands(&a->factors[i]);
        if (a->factors[i].level_count > 1)
            a->factors[kept++] = a->factors[i];
    }
    a->factor_count = kept;
    for (int i = 0; i < kept; i++)
        a->factors[i].share = share_of(a, &a->factors[i]);
    qsort(a->factors, (size_t)kept, sizeof(factor), compare_factors);
}

/* A map of a factor against itself is a single row. */
static int cell_count(const analysis *a, const heat_map *m)
{
    return a->factors[m->across].band_count *
           (m->down == m->across ? 1 : a->factors[m->down].band_count);
}

static void plan_map(analysis *a, int across, int down, int64_t *room)
{
    heat_map *m = &a->maps[a->map_count++];
    *m = (heat_map){.across = across, .down = down};
    *room -= 2 * cell_count(a, m);
}

/* Plans a map for every pair of as many leading factors as there is room for; returns how many. */
static int plan_maps(analysis *a, int64_t *room)
{
    int mapped = 0;
    for (; mapped < MIN(a->factor_count, MAX_MAPPED) && (*room > 0 || mapped == 1); mapped++) {
        *room -= ROOM_FOR_A_LABEL * a->factors[mapped].band_count;
        for (int other = 0; other < mapped; other++)
            plan_map(a, other, mapped, room);
    }
    if (mapped == 1)
        plan_map(a, 0, 0, room);
    return mapped;
}

static void add_to_cell(cell *c, double time_us)
{
    c->count++;
    if (time_us > 0 && (c->best_us <= 0 || time_us < c->best_us))
        c->best_us = time_us;
    else if (c->best_us == 0)
        c->best_us = ALL_FAILED;
}

static bool fill_maps(analysis *a)
{
    for (heat_map *m = a->maps; m < a->maps + a->map_count; m++)
        if (!(m->cells = arena_array(&a->memory, (size_t)cell_count(a, m), sizeof(cell))))
            return false;
    for (const timed_point *t = a->trials; t < a->trials + a->trial_count; t++) {
        choice c;
        point_to_choice(a->layout, t->point, &c);
        for (heat_map *m = a->maps; m < a->maps + a->map_count; m++) {
            const factor *x = &a->factors[m->across], *y = &a->factors[m->down];
            const int row = x == y ? 0 : y->band_of[c.at[y->index]];
            add_to_cell(&m->cells[row * x->band_count + x->band_of[c.at[x->index]]], t->time_us);
        }
    }
    return true;
}

static json_t *labels_json(const factor *f)
{
    json_t *labels = json_array();
    for (int first = 0, last; first < f->level_count; first = last + 1) {
        const int band = f->band_of[f->levels[first].at];
        for (last = first; last + 1 < f->level_count && f->band_of[f->levels[last + 1].at] == band;)
            last++;
        buffer text = {0};
        value_write(f->levels[first].value, &text);
        if (last > first) {
            buffer_add_text(&text, "…");
            value_write(f->levels[last].value, &text);
        }
        labels = json_append(labels, json_printable(&text));
    }
    return labels;
}

static json_t *factors_json(const analysis *a, int mapped)
{
    json_t *list = json_array();
    for (int i = 0; i < a->factor_count; i++) {
        const factor *f = &a->factors[i];
        list = json_append(
            list, json_pack("{so so si so}", "name", json_text(f->tunable->name), "share",
                            f->share < 0 ? json_null() : json_real(f->share), "values",
                            f->level_count, "labels", i < mapped ? labels_json(f) : json_null()));
    }
    return list;
}

static json_t *maps_json(const analysis *a)
{
    json_t *list = json_array();
    for (const heat_map *m = a->maps; m < a->maps + a->map_count; m++) {
        json_t *best = json_array(), *counts = json_array();
        for (int i = 0; i < cell_count(a, m); i++) {
            best = json_append(best, json_real(m->cells[i].best_us));
            counts = json_append(counts, json_integer(m->cells[i].count));
        }
        list = json_append(list, json_pack("{si si so so}", "across", m->across, "down", m->down,
                                           "best", best, "counts", counts));
    }
    return list;
}

json_t *influence_json(const layout *layout, const timed_point *trials, size_t count, int64_t *room)
{
    analysis a = {.layout = layout, .trials = trials, .trial_count = count};
    json_t *json = NULL;
    if (start_factors(&a)) {
        sum_log_times(&a);
        rank_factors(&a);
        const int mapped = plan_maps(&a, room);
        if (fill_maps(&a))
            json =
                json_pack("{so so}", "tunables", factors_json(&a, mapped), "maps", maps_json(&a));
    }
    arena_free(&a.memory);
    return json;
}
