/* The trees predict the log of a time, less a constant for each size, since only the order at a
 * size matters. Errors near a size's best count the most. */
#include "engine/cover/boosting.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/thread.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    TREES = 200,
    /* The first trees see only the members' traits. What holds at every size is thus learnt before
     * the sizes are told apart, and also holds at a kind of size where a member was never timed. */
    TRAIT_TREES = 20,
    DEPTH = TUNE_RULE1_DEPTH,
    LEAVES = 1 << DEPTH,
    FEATURES = TUNE_RULE1_FEATURES,
    BINS = 64,
    VALUES_SORTED = 2048, /* to place a feature's thresholds */
};

#define FEATURE_SHARE 0.4 /* that each level chooses among */
#define LEAF_PRIOR 2.0F   /* the weight of a belief that a leaf is 0 */
#define LARGE_ERROR 0.2F  /* beyond it, an error counts in proportion and not by its square */
#define LOSS_EXPONENT 3   /* a time's weight falls as this power of its loss */

typedef struct {
    float pull, weight; /* the pull is the error times the weight */
} moment;

typedef struct {
    float error; /* what the trees so far leave of the log of its loss */
    float weight;
    bool ends_size;
} sample;

typedef struct {
    float thresholds[BINS - 1];
    int count;
    uint8_t *bins; /* for each sample, how many of the thresholds its value exceeds */
} binned_feature;

struct boosting {
    size_t count;
    sample *samples;
    float *values;   /* feature after feature */
    uint8_t *bins;   /* likewise */
    moment *moments; /* for each sample, like `leaves` */
    uint8_t *leaves;
    binned_feature features[FEATURES];
    moment histogram[LEAVES / 2][BINS];
    selector_tree trees[TREES];
    rng random;
    double seconds;

    pthread_t thread;
    bool has_thread;
    const cancel_flag *cancel;
    atomic_bool is_abandoned, is_done;
};

static int compare_floats(const void *a, const void *b)
{
    const float x = *(const float *)a, y = *(const float *)b;
    return (x > y) - (x < y);
}

/* Puts a threshold in every gap between values if there is room, and else at even quantiles. */
static void place_thresholds(const float *values, size_t count, binned_feature *out)
{
    float sorted[VALUES_SORTED];
    const size_t taken = MIN(count, VALUES_SORTED);
    for (size_t i = 0; i < taken; i++)
        sorted[i] = values[i * count / taken];
    qsort(sorted, taken, sizeof *sorted, compare_floats);
    size_t gaps = 0;
    for (size_t i = 1; i < taken; i++)
        gaps += sorted[i] > sorted[i - 1];
    for (size_t i = 1; i < taken; i++)
        if (sorted[i] > sorted[i - 1] &&
            (gaps < BINS || i * BINS >= (size_t)(out->count + 1) * taken))
            out->thresholds[out->count++] = sorted[i - 1] / 2 + sorted[i] / 2;
}

static void bin_feature(boosting *b, int feature)
{
    binned_feature *f = &b->features[feature];
    const float *values = b->values + (size_t)feature * b->count;
    f->bins = b->bins + (size_t)feature * b->count;
    place_thresholds(values, b->count, f);
    for (size_t i = 0; i < b->count; i++)
        for (int step = BINS / 2; step > 0; step /= 2)
            if (f->bins[i] + step <= f->count && values[i] > f->thresholds[f->bins[i] + step - 1])
                f->bins[i] += step;
}

static void set_moments(boosting *b)
{
    for (size_t first = 0, end = 0; first < b->count; first = end) {
        moment sum = {0};
        do {
            sum.pull += b->samples[end].weight * b->samples[end].error;
            sum.weight += b->samples[end].weight;
        } while (!b->samples[end++].ends_size);
        for (size_t i = first; i < end; i++) {
            const float error = b->samples[i].error - sum.pull / sum.weight;
            const float damping = fabsf(error) > LARGE_ERROR ? LARGE_ERROR / fabsf(error) : 1;
            const float weight = b->samples[i].weight * damping;
            b->moments[i] = (moment){weight * error, weight};
        }
    }
}

static float gain_of(float pull, float weight)
{
    return pull * pull / (weight + LEAF_PRIOR);
}

/* Sets how much each of the feature's thresholds would lower the error, over all `nodes`. */
static void weigh_thresholds(boosting *b, const binned_feature *f, int nodes, float gains[BINS])
{
    for (int node = 0; node < nodes; node++)
        memset(b->histogram[node], 0, (size_t)(f->count + 1) * sizeof(moment));
    for (size_t i = 0; i < b->count; i++) {
        moment *cell = &b->histogram[b->leaves[i]][f->bins[i]];
        *cell = (moment){cell->pull + b->moments[i].pull, cell->weight + b->moments[i].weight};
    }
    for (int node = 0; node < nodes; node++) {
        moment *below = b->histogram[node];
        for (int k = 1; k <= f->count; k++)
            below[k] =
                (moment){below[k].pull + below[k - 1].pull, below[k].weight + below[k - 1].weight};
        const moment all = below[f->count];
        for (int k = 0; all.weight > 0 && k < f->count; k++)
            gains[k] += gain_of(below[k].pull, below[k].weight) +
                        gain_of(all.pull - below[k].pull, all.weight - below[k].weight);
    }
}

/* Where no feature varies, the level is left to ask what nothing exceeds. */
static void grow_level(boosting *b, selector_tree *tree, int level)
{
    const binned_feature *chosen = NULL;
    int cut = 0;
    float best = -1;
    tree->threshold[level] = 1e38F;
    const int first = tree < b->trees + TRAIT_TREES ? TUNE_RULE1_TRAIT : 0;
    for (const binned_feature *f = b->features + first; f < b->features + FEATURES; f++) {
        if (f->count == 0 || rng_unit(&b->random) > FEATURE_SHARE)
            continue;
        float gains[BINS] = {0};
        weigh_thresholds(b, f, 1 << level, gains);
        for (int k = 0; k < f->count; k++)
            if (gains[k] > best) {
                best = gains[k];
                chosen = f;
                cut = k;
            }
    }
    if (!chosen)
        return;
    tree->feature[level] = (short)(chosen - b->features);
    tree->threshold[level] = chosen->thresholds[cut];
    for (size_t i = 0; i < b->count; i++)
        b->leaves[i] |= (uint8_t)((chosen->bins[i] > cut) << level);
}

/* The number of trees is fixed by a lookup's time, so each must learn more where there is more. */
static double learning_rate(size_t samples)
{
    return fmin(0.17 + (double)samples / 100e3, 0.35);
}

static void grow_tree(boosting *b, selector_tree *tree)
{
    set_moments(b);
    memset(b->leaves, 0, b->count);
    for (int level = 0; level < DEPTH; level++)
        grow_level(b, tree, level);
    moment sums[LEAVES] = {0};
    for (size_t i = 0; i < b->count; i++) {
        sums[b->leaves[i]].pull += b->moments[i].pull;
        sums[b->leaves[i]].weight += b->moments[i].weight;
    }
    for (int leaf = 0; leaf < LEAVES; leaf++)
        tree->leaf[leaf] = (short)lround(learning_rate(b->count) / SCORE_UNIT * sums[leaf].pull /
                                         (sums[leaf].weight + LEAF_PRIOR));
    for (size_t i = 0; i < b->count; i++)
        b->samples[i].error -= (float)SCORE_UNIT * tree->leaf[b->leaves[i]];
}

static void *fit(void *context)
{
    boosting *b = context;
    const double start = clock_now();
    for (int feature = 0; feature < FEATURES; feature++)
        bin_feature(b, feature);
    for (int i = 0; i < TREES && !b->is_abandoned && !(b->cancel && *b->cancel); i++)
        grow_tree(b, &b->trees[i]);
    b->seconds = clock_now() - start;
    b->is_done = true;
    return NULL;
}

static void copy_samples(boosting *b, const timings *t, int left_out)
{
    size_t next = 0;
    FOR_EACH_SIZE (s, t) {
        const tune_rule1_query query = selector_query(&s->size, &t->key.device);
        const timing *times = times_at(t, s);
        for (size_t i = 0; i < s->count && !is_in_fold(s, left_out); i++, next++) {
            const float loss = times[i].time_us / times->time_us;
            b->samples[next] = (sample){logf(loss), powf(loss, -LOSS_EXPONENT), i == s->count - 1};
            tune_rule1_features(&query, &ITEMS(member_shape, &t->shapes)[times[i].candidate],
                                b->values + next, (int)b->count);
        }
    }
}

tune_status boosting_start(const timings *t, int left_out, const cancel_flag *cancel,
                           boosting **out, tune_error *err)
{
    boosting *b = *out = calloc(1, sizeof *b);
    if (!b)
        return fail_no_memory(err);
    b->cancel = cancel;
    FOR_EACH_SIZE (s, t)
        b->count += is_in_fold(s, left_out) ? 0 : s->count;
    b->samples = calloc(b->count + 1, sizeof *b->samples);
    b->values = calloc(b->count + 1, FEATURES * sizeof *b->values);
    b->bins = calloc(b->count + 1, FEATURES);
    b->moments = calloc(b->count + 1, sizeof *b->moments);
    b->leaves = calloc(b->count + 1, 1);
    if (!b->samples || !b->values || !b->bins || !b->moments || !b->leaves)
        return fail_no_memory(err);
    copy_samples(b, t, left_out);
    b->has_thread = thread_start(&b->thread, fit, b);
    if (!b->has_thread)
        fit(b);
    return TUNE_OK;
}

bool boosting_is_done(const boosting *b)
{
    return b->is_done;
}

static void join(boosting *b)
{
    if (b->has_thread)
        pthread_join(b->thread, NULL);
    b->has_thread = false;
}

tune_status boosting_finish(boosting *b, buffer *trees, double *seconds, tune_error *err)
{
    join(b);
    TRY(cancel_check(b->cancel, err));
    if (seconds)
        *seconds = b->seconds;
    buffer_truncate(trees, 0);
    buffer_add(trees, b->trees, sizeof b->trees);
    return buffer_status(trees, err);
}

void boosting_destroy(boosting *b)
{
    if (!b)
        return;
    b->is_abandoned = true;
    join(b);
    free(b->samples);
    free(b->values);
    free(b->bins);
    free(b->moments);
    free(b->leaves);
    free(b);
}
