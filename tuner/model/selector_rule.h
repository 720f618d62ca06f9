/* How a selector scores its portfolio at a size: a sum of small decision trees over features of
 * the size and of each member's launch. The lowest score should be the fastest.
 *
 * libtune includes this text, and exported headers contain it, so the two cannot disagree. It must
 * therefore stay valid as C99 and as constexpr C++14, and add no floating-point numbers, which a
 * compiler could fuse with a product and round otherwise. The number in its names must rise with
 * any change to a type or a result. */
#ifndef TUNE_RULE1
#define TUNE_RULE1

#if defined(__cplusplus) && __cplusplus >= 201402L
#define TUNE_RULE1_FUNCTION static inline constexpr
#else
#define TUNE_RULE1_FUNCTION static inline
#endif

enum {
    TUNE_RULE1_RANK = 8,
    TUNE_RULE1_TRAITS = 32,
    TUNE_RULE1_DEPTH = 6,
    TUNE_RULE1_LANES = 16 /* members that are scored together, so that compilers vectorise */
};

enum {
    TUNE_RULE1_VOLUME,
    TUNE_RULE1_LEAST_ALIGNMENT,
    TUNE_RULE1_BLOCKS,
    TUNE_RULE1_THREADS,
    TUNE_RULE1_PADDING,     /* the volume of whole tiles over that of the size */
    TUNE_RULE1_WAVES,       /* blocks on the busiest SM */
    TUNE_RULE1_WASTE,       /* to padding and to the SMs that the last wave leaves idle */
    TUNE_RULE1_SPLIT_WASTE, /* the same, if too few tiles are each split among several SMs */
    TUNE_RULE1_SM_WORK,     /* the volume that the busiest SM covers */
    TUNE_RULE1_THREAD_WORK,
    TUNE_RULE1_THREAD_DEPTH, /* the extents that are not tiled, for each thread of a block */
    TUNE_RULE1_EXTENT,       /* one for each dimension */
    TUNE_RULE1_ALIGNMENT = TUNE_RULE1_EXTENT + TUNE_RULE1_RANK, /* likewise */
    TUNE_RULE1_TRAIT = TUNE_RULE1_ALIGNMENT + TUNE_RULE1_RANK,
    TUNE_RULE1_FEATURES = TUNE_RULE1_TRAIT + TUNE_RULE1_TRAITS
};

typedef struct {
    long long tile[TUNE_RULE1_RANK]; /* 0 in a dimension that adds no blocks */
    float blocks, threads;           /* for one tile, and in one block */
    float traits[TUNE_RULE1_TRAITS]; /* what is the same at every size, such as its tunables */
} tune_rule1_member;

/* Every level asks one question, whatever the answers above. Level i gives bit i of the leaf. */
typedef struct {
    float threshold[TUNE_RULE1_DEPTH];
    short feature[TUNE_RULE1_DEPTH];
    short leaf[1 << TUNE_RULE1_DEPTH];
} tune_rule1_tree;

/* Extents are at least 1, and so is `sms`. */
typedef struct {
    long long extent[TUNE_RULE1_RANK];
    int rank, sms;
} tune_rule1_query;

/* Sets out[f * stride] for every feature f. */
TUNE_RULE1_FUNCTION void tune_rule1_features(const tune_rule1_query *q, const tune_rule1_member *m,
                                             float *out, int stride)
{
    double volume = 1, padded = 1, depth = 1, blocks = (double)m->blocks;
    long long bits = 128;
    for (int i = 0; i < q->rank; i++) {
        const long long extent = q->extent[i], tile = m->tile[i] ? m->tile[i] : extent;
        const long long tiles = (extent - 1) / tile + 1, own_bits = extent | 128;
        volume *= (double)extent;
        padded *= (double)tiles * (double)tile;
        depth *= m->tile[i] ? 1 : (double)extent;
        blocks *= (double)tiles;
        bits |= extent;
        out[(TUNE_RULE1_EXTENT + i) * stride] = (float)extent;
        out[(TUNE_RULE1_ALIGNMENT + i) * stride] = (float)(own_bits & -own_bits);
    }
    const long long count = blocks < 1e18 ? (long long)blocks : 1000000000000000000LL;
    const long long waves = (count - 1) / q->sms + 1, parts = count < q->sms ? q->sms / count : 1;
    const double sm_work = (double)waves * padded / blocks, threads = (double)m->threads;
    out[TUNE_RULE1_VOLUME * stride] = (float)volume;
    out[TUNE_RULE1_LEAST_ALIGNMENT * stride] = (float)(bits & -bits);
    out[TUNE_RULE1_BLOCKS * stride] = (float)blocks;
    out[TUNE_RULE1_THREADS * stride] = (float)(blocks * threads);
    out[TUNE_RULE1_PADDING * stride] = (float)(padded / volume);
    out[TUNE_RULE1_WAVES * stride] = (float)waves;
    out[TUNE_RULE1_WASTE * stride] = (float)(sm_work * q->sms / volume);
    out[TUNE_RULE1_SPLIT_WASTE * stride] = (float)(sm_work * q->sms / volume / (double)parts);
    out[TUNE_RULE1_SM_WORK * stride] = (float)sm_work;
    out[TUNE_RULE1_THREAD_WORK * stride] = (float)(padded / blocks / threads);
    out[TUNE_RULE1_THREAD_DEPTH * stride] = (float)(depth / threads);
    for (int i = 0; i < TUNE_RULE1_TRAITS; i++)
        out[(TUNE_RULE1_TRAIT + i) * stride] = m->traits[i];
}

/* Adds a tree's leaves to the scores. Feature f of lane k is at f * TUNE_RULE1_LANES + k. */
TUNE_RULE1_FUNCTION void tune_rule1_add_tree(const tune_rule1_tree *tree, const float *features,
                                             int *scores)
{
    const float *asked[TUNE_RULE1_DEPTH] = {features}, *t = tree->threshold;
    int leaves[TUNE_RULE1_LANES] = {0};
    for (int level = 0; level < TUNE_RULE1_DEPTH; level++)
        asked[level] = features + tree->feature[level] * TUNE_RULE1_LANES;
    for (int k = 0; k < TUNE_RULE1_LANES; k++) /* a loop over the levels would not be vectorised */
        leaves[k] = (asked[0][k] > t[0]) + 2 * (asked[1][k] > t[1]) + 4 * (asked[2][k] > t[2]) +
                    8 * (asked[3][k] > t[3]) + 16 * (asked[4][k] > t[4]) +
                    32 * (asked[5][k] > t[5]);
    for (int k = 0; k < TUNE_RULE1_LANES; k++)
        scores[k] += tree->leaf[leaves[k]];
}

/* Sets a score for each member. */
TUNE_RULE1_FUNCTION void tune_rule1_score(const tune_rule1_query *q, const tune_rule1_tree *trees,
                                          int tree_count, const tune_rule1_member *members,
                                          int member_count, int *scores)
{
    float features[TUNE_RULE1_FEATURES * TUNE_RULE1_LANES] = {0};
    for (int first = 0; first < member_count; first += TUNE_RULE1_LANES) {
        int sums[TUNE_RULE1_LANES] = {0};
        for (int k = 0; k < TUNE_RULE1_LANES && first + k < member_count; k++)
            tune_rule1_features(q, &members[first + k], features + k, TUNE_RULE1_LANES);
        for (int t = 0; t < tree_count; t++)
            tune_rule1_add_tree(&trees[t], features, sums);
        for (int k = 0; k < TUNE_RULE1_LANES && first + k < member_count; k++)
            scores[first + k] = sums[k];
    }
}

#endif
