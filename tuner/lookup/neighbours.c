#include "lookup/neighbours.h"

#include <math.h>

#define LOG_ROUNDING 2e-5 /* bounds the error of two float logs, up to MAX_EXTENT */

static bool is_known_to_lack_winner(const tuned_size *t)
{
    return row_count(t) > 0 ? row_at(t, 0)->verdict != VERDICT_OK : t->complete;
}

typedef struct {
    const size *asked;
    float logs[MAX_RANK];
    bool skips_winnerless; /* skip the sizes that are known to have no winner */
    neighbourhood *near;
    float distances[NEIGHBOURS]; /* squared, of near->sizes; infinite past the last */
} nearest_search;

static double exact_distance(const size *a, const size *b)
{
    double sum = 0;
    for (int i = 0; i < a->rank; i++)
        sum += pow(log2((double)a->extent[i] / (double)b->extent[i]), 2);
    return sum;
}

/* Of two that are as near, the larger goes first, so that the order of reading does not matter. */
static bool goes_before(const nearest_search *s, const tuned_size *t, float distance, int place)
{
    /* The float logs are too rough to tell a near tie from an exact one. */
    const float rival = s->distances[place];
    if (distance < 0 || rival < 0 ||
        !(fabsf(sqrtf(distance) - sqrtf(rival)) < MAX_RANK * LOG_ROUNDING))
        return distance < rival;
    const size *other = &s->near->sizes[place]->size;
    const double own = exact_distance(&t->size, s->asked), others = exact_distance(other, s->asked);
    if (fabs(own - others) > 1e-9 * others)
        return own < others;
    int i = 0;
    while (i + 1 < other->rank && t->size.extent[i] == other->extent[i])
        i++;
    return t->size.extent[i] > other->extent[i];
}

static void consider(nearest_search *s, tuned_size *t, float distance)
{
    neighbourhood *near = s->near;
    if (distance == 0 && size_equal(&t->size, s->asked)) {
        near->here = t;
        distance = -1; /* at large sizes, a neighbour's distance also rounds to 0 */
    }
    if (!goes_before(s, t, distance, NEIGHBOURS - 1) ||
        (s->skips_winnerless && is_known_to_lack_winner(t)))
        return;
    int at = near->count < NEIGHBOURS ? near->count++ : NEIGHBOURS - 1;
    for (; at > 0 && goes_before(s, t, distance, at - 1); at--) {
        s->distances[at] = s->distances[at - 1];
        near->sizes[at] = near->sizes[at - 1];
    }
    s->distances[at] = distance;
    near->sizes[at] = t;
}

/* The squared distances of LANES sizes. Returns whether any is within `limit`. */
static bool measure_lanes(const log_lanes *lanes, const float *own, int rank, float limit,
                          float *restrict out)
{
    for (int k = 0; k < LANES; k++)
        out[k] = 0;
    for (int i = 0; i < rank; i++)
        for (int k = 0; k < LANES; k++)
            out[k] += (lanes[i].logs[k] - own[i]) * (lanes[i].logs[k] - own[i]);
    int within = 0;
    for (int k = 0; k < LANES; k++)
        within += out[k] <= limit;
    return within > 0;
}

static void scan_chunk(nearest_search *s, const size_chunk *chunk)
{
    const int rank = s->asked->rank;
    const float *limit = &s->distances[NEIGHBOURS - 1];
    const log_lanes *lanes = chunk->logs;
    for (size_t first = 0; first < chunk->count; first += LANES, lanes += rank) {
        float found[LANES];
        if (!measure_lanes(lanes, s->logs, rank, *limit, found))
            continue;
        for (size_t k = 0; k < LANES && first + k < chunk->count; k++)
            if (found[k] <= *limit)
                consider(s, &chunk->sizes[first + k], found[k]);
    }
}

/* How many times larger or smaller in volume a size can be, and still be among the nearest. It is
 * furthest in volume if it differs alike in every dimension. */
static double max_volume_ratio(const nearest_search *s)
{
    const double rank = s->asked->rank;
    return exp2(sqrt(rank * s->distances[NEIGHBOURS - 1]) + rank * LOG_ROUNDING);
}

/* Scans the chunks on both sides of the volume asked, always the nearer one next. */
static tune_status scan_outwards(nearest_search *s, size_index *index, tune_error *err)
{
    const double own = size_volume(s->asked);
    size_chunk chunk;
    double below, above;
    TRY(size_index_chunk_at(index, own, UPWARDS, &chunk, err));
    bool has_below = size_chunk_beyond(&chunk, DOWNWARDS, &below);
    bool has_above = size_chunk_beyond(&chunk, UPWARDS, &above);
    for (;;) {
        scan_chunk(s, &chunk);
        const double down = has_below ? own / below : INFINITY;
        const double up = has_above ? above / own : INFINITY;
        if (!(fmin(down, up) < max_volume_ratio(s)))
            return TUNE_OK;
        if (up < down) {
            TRY(size_index_chunk_at(index, above, UPWARDS, &chunk, err));
            has_above = size_chunk_beyond(&chunk, UPWARDS, &above);
        } else {
            TRY(size_index_chunk_at(index, below, DOWNWARDS, &chunk, err));
            has_below = size_chunk_beyond(&chunk, DOWNWARDS, &below);
        }
    }
}

static tune_status scan(const gpu_model *card, const size *size, bool skips_winnerless,
                        neighbourhood *near, tune_error *err)
{
    nearest_search s = {.asked = size, .skips_winnerless = skips_winnerless, .near = near};
    for (int i = 0; i < size->rank; i++)
        s.logs[i] = log2f((float)size->extent[i]);
    for (int i = 0; i < NEIGHBOURS; i++)
        s.distances[i] = INFINITY;
    *near = (neighbourhood){.card = card};
    return card->sizes ? scan_outwards(&s, card->sizes, err) : TUNE_OK;
}

/* Nearly every size has a winner, and checking that of each size during the scan causes cache
 * misses. So scan without checking, and scan again only if a size without a winner was found. */
static tune_status find_nearest(const gpu_model *card, const size *size, neighbourhood *near,
                                tune_error *err)
{
    TRY(scan(card, size, false, near, err));
    bool any_lacks = false;
    for (int i = 0; i < near->count; i++)
        any_lacks |= is_known_to_lack_winner(near->sizes[i]);
    return any_lacks ? scan(card, size, true, near, err) : TUNE_OK;
}

tune_status find_neighbourhood(catalog *c, const gpu_model *card, const size *size,
                               neighbourhood *out, tune_error *err)
{
    /* Only reading a size shows whether it has a winner, so search again until the nearest has
     * one. */
    for (bool usable = false; !usable;) {
        TRY(find_nearest(card, size, out, err));
        usable = true;
        if (out->count > 0)
            TRY(catalog_has_winner(c, out->sizes[0], &usable, err));
    }
    if (out->count > 0 && !out->here)
        out->selector = catalog_find_selector(c, card, out->sizes[0], size);
    bool in_reach = out->selector != NULL;
    for (int i = 0; !in_reach && i < out->count; i++)
        if (size_within_ratio(&out->sizes[i]->size, size, NEAR_RATIO))
            TRY(catalog_has_winner(c, out->sizes[i], &in_reach, err));
    out->is_far = !in_reach;
    return TUNE_OK;
}
