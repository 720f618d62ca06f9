#include "engine/awkward.h"

#include <math.h>
#include <sys/param.h>

typedef enum {
    /* Of middling size, with each kind of remainder. */
    ONE_OVER,
    ONE_UNDER,
    ALIGNED_2,
    ALIGNED_4,
    ALIGNED_8,
    ALIGNED_64,
    /* Those have passed by now, so a failure beyond the sizes that passed sets a bound. */
    GROWN,
    SMALL,
    TINY,
    /* Then for each dimension one in which it is 1, and then one in which it alone is long.
     * Launches often take another path there, such as splitting a sum over blocks. Last, for
     * each dimension one in which it alone is odd, for code that tests the wrong one's alignment.
     */
    THIN,
} shape;

enum { SMALL_EXTENT = 37, SHORT_EXTENT = 67, LARGEST_ODD_DIVISOR = 4096 };

static int shape_count(int rank)
{
    return THIN + (rank > 1 ? 3 * rank : 1);
}

/* Negative unless the shape is one of those in which a single dimension is odd. */
static int lone_odd_dimension(int shape, int rank)
{
    return shape - (THIN + 2 * rank);
}

/* The shape whose kind of remainder this dimension has. */
static int remainder_of(int shape, int rank, int dimension)
{
    const int odd = lone_odd_dimension(shape, rank);
    return odd >= 0 && odd != dimension ? ALIGNED_64 : shape;
}

/* Large enough for several tiles in each dimension, and small enough to cost next to nothing. */
static int64_t middling_extent(const awkward_setting *s)
{
    const int rank = s->is_square_side ? 2 : s->tuned.rank;
    return rank == 1 ? 40000 : rank == 2 ? 1100 : rank == 3 ? 700 : 1 << MAX(20 / rank, 3);
}

/* Dimensions get different extents, so that mixing them up shows. */
static int64_t target_of(const awkward_setting *s, int shape, int dimension)
{
    const size *tuned = &s->tuned;
    const double own = (double)tuned->extent[dimension];
    const double middling = fmin(own, (double)middling_extent(s));
    const double share = 1 - 0.125 * ((shape + dimension) % 4) - 0.01 * dimension;
    if (shape == GROWN)
        return (int64_t)fmin(own * s->growth + 2 * dimension + 1, (double)MAX_EXTENT / 2);
    if (shape == SMALL)
        return (int64_t)fmin(own, SMALL_EXTENT + 6 * dimension);
    if (shape == TINY)
        return (int64_t)fmin(own, 7 - 2 * (dimension % 3));
    if (lone_odd_dimension(shape, tuned->rank) >= 0)
        return (int64_t)(middling * share / 2);
    if (shape == THIN + tuned->rank + dimension)
        return (int64_t)fmin(own * fmax(s->growth, 1), 2 * (double)middling_extent(s));
    if (shape >= THIN + tuned->rank)
        return (int64_t)fmin(middling, SHORT_EXTENT + 8 * dimension);
    return shape == THIN + dimension ? 1 : (int64_t)(middling * share);
}

/* A number near `target` with the shape's kind of remainder. */
static int64_t with_remainder(int shape, int64_t target)
{
    target = MAX(target, 1);
    const int64_t power = INT64_C(1) << (63 - __builtin_clzll((uint64_t)target));
    const int64_t tile = MAX(power / 2, 2), whole_tiles = target / tile * tile;
    if (shape == ONE_OVER)
        return whole_tiles + 1 - (whole_tiles == target && target > tile ? tile : 0);
    if (shape == ONE_UNDER)
        return MAX(whole_tiles - 1, 1);
    const int64_t wanted = shape == ALIGNED_64 ? 64 : shape > ALIGNED_64 ? 1 : 1 << (shape - 1);
    const int64_t alignment = MIN(wanted, power), count = target / alignment;
    return alignment * (count - (count % 2 == 0));
}

bool awkward_plain_size(const awkward_setting *s, int index, size *out)
{
    *out = s->tuned;
    for (int i = 0; i < out->rank; i++)
        out->extent[i] = with_remainder(remainder_of(index, out->rank, i), target_of(s, index, i));
    return index < shape_count(out->rank);
}

/* The next larger multiple of `unit` that divides `extent`, or 0. */
static int64_t next_divisor(int64_t extent, int64_t unit, int64_t after)
{
    for (int64_t m = after + unit; m <= MIN(extent, LARGEST_ODD_DIVISOR); m += unit)
        if (extent % m == 0)
            return m;
    for (int64_t m = unit; m <= extent; m *= 2)
        if (m > after && extent % m == 0)
            return m;
    return 0;
}

/* A multiple of `unit` near `target` that has no other factor in common with the tuned extent, and
 * is no power of two. */
static int64_t plain_multiple(int64_t unit, int64_t target, int64_t tuned)
{
    int64_t count = MAX(target / unit, 3) | 1;
    while (common_divisor(count, tuned) > 1)
        count += 2;
    return count * unit;
}

bool awkward_next_aligned_size(const size *tuned, int64_t *divisor, size *out)
{
    int64_t least = 0;
    for (int i = 0; i < tuned->rank; i++) {
        const int64_t own = next_divisor(tuned->extent[i], 1, *divisor);
        least = own && (!least || own < least) ? own : least;
    }
    *divisor = least;
    *out = *tuned;
    for (int i = 0; least && i < tuned->rank; i++) {
        const int64_t own = tuned->extent[i], unit = common_divisor(own, least);
        out->extent[i] = unit == own ? own : MIN(plain_multiple(unit, own, own), MAX_EXTENT);
    }
    return least > 0;
}

static bool is_allowed(const awkward_walk *w, const size *s)
{
    return domain_contains(&w->domain, s) && w->setting.allows(w->setting.context, s);
}

/* Moves one extent of *s towards `target`, as the constraints allow. They hold at the tuned size,
 * so any multiple that they ask for divides the tuned extent, and any range contains it. With
 * `together`, the dimensions that are equal in the tuned size move as one. */
static void move_towards(const awkward_walk *w, int shape, int64_t target, int dimension,
                         bool together, size *s)
{
    static const double shares[] = {1, 0.5, 0.125, -0.125}; /* of the way to the target */
    const size *tuned = &w->setting.tuned;
    const int64_t own = tuned->extent[dimension], least_unit = w->domain.multiple.extent[dimension];
    for (int64_t unit = least_unit; unit; unit = next_divisor(own, least_unit, unit))
        for (size_t step = 0; step < COUNT(shares); step++) {
            const int64_t near = own + (int64_t)(shares[step] * (double)(target - own));
            size moved = *s;
            for (int i = 0; i < s->rank; i++)
                if (i == dimension || (together && tuned->extent[i] == own))
                    moved.extent[i] =
                        unit * with_remainder(remainder_of(shape, s->rank, dimension), near / unit);
            if (is_allowed(w, &moved)) {
                *s = moved;
                return;
            }
        }
}

/* The tuned size, if the constraints allow no other. */
static size allowed_size_near(const awkward_walk *w, int shape, const size *targets)
{
    const size *tuned = &w->setting.tuned;
    size s = *targets;
    for (int i = 0; i < s.rank; i++)
        s.extent[i] = with_remainder(remainder_of(shape, s.rank, i), targets->extent[i]);
    if (is_allowed(w, &s))
        return s;
    s = *tuned;
    for (int i = 0; i < s.rank; i++)
        move_towards(w, shape, targets->extent[i], i, false, &s);
    for (int i = 0; i < s.rank; i++)
        if (s.extent[i] == tuned->extent[i])
            move_towards(w, shape, targets->extent[i], i, true, &s);
    return s;
}

size awkward_size_near(const awkward_walk *w, int64_t extent)
{
    size targets = w->setting.tuned;
    for (int i = 0; i < targets.rank; i++)
        targets.extent[i] = MIN(targets.extent[i], extent);
    return allowed_size_near(w, SMALL, &targets);
}

void awkward_start(awkward_walk *w, awkward_setting setting)
{
    *w = (awkward_walk){.setting = setting,
                        .domain = domain_of_all(setting.tuned.rank),
                        .least_passed = setting.tuned,
                        .most_passed = setting.tuned,
                        .blamed = -1};
}

static bool was_tried(const awkward_walk *w, const size *s)
{
    const uint64_t hash = size_hash(0, s);
    for (int i = 0; i < w->tried_count; i++)
        if (w->tried[i] == hash)
            return true;
    return size_equal(s, &w->setting.tuned);
}

static bool next_shape(awkward_walk *w)
{
    const awkward_setting *s = &w->setting;
    for (; w->shape < shape_count(s->tuned.rank); w->shape++) {
        size targets = s->tuned;
        for (int i = 0; i < targets.rank; i++)
            targets.extent[i] = target_of(s, w->shape, i);
        w->at = allowed_size_near(w, w->shape, &targets);
        if (!was_tried(w, &w->at))
            return true;
    }
    for (int i = 0; i < s->retest_count; i++) {
        w->at = s->retests[i];
        if (!was_tried(w, &w->at) && is_allowed(w, &w->at))
            return true;
    }
    return false;
}

static const size *last_failure(const awkward_walk *w)
{
    return &w->failures[w->failure_count - 1];
}

static void give_up(awkward_walk *w)
{
    w->domain = domain_of_one(&w->setting.tuned);
    w->is_over = true;
}

static void blame_next_dimension(awkward_walk *w)
{
    w->multiple = 0;
    if (++w->blamed < w->base.rank)
        return;
    w->blamed = -1;
    /* After a new multiple, every kind of remainder is tried again. After a new bound, none is. */
    w->shape = w->shape < GROWN ? 0 : w->shape;
    if (domain_contains(&w->domain, last_failure(w)))
        give_up(w);
}

static void pin_to_tuned_extent(awkward_walk *w)
{
    const int i = w->blamed;
    w->domain.least.extent[i] = w->domain.most.extent[i] = w->setting.tuned.extent[i];
    blame_next_dimension(w);
}

/* Bounds dimension i, and returns true, if the failure lies beyond all that passed in it. */
static bool bound_dimension(awkward_walk *w, int i)
{
    const int64_t failed = last_failure(w)->extent[i];
    const bool is_under = failed < w->least_passed.extent[i];
    if (w->shape < GROWN || (!is_under && failed <= w->most_passed.extent[i]))
        return false;
    if (is_under)
        w->domain.least.extent[i] = w->least_passed.extent[i];
    else
        w->domain.most.extent[i] = w->most_passed.extent[i];
    return true;
}

/* The suspected dimension has failed its last try, so it needs a bound or a larger multiple. */
static void try_larger_multiple(awkward_walk *w)
{
    const int i = w->blamed;
    if (w->multiple == 0 && bound_dimension(w, i)) {
        blame_next_dimension(w);
        return;
    }
    const int64_t unit = w->domain.multiple.extent[i];
    do
        w->multiple = next_divisor(w->setting.tuned.extent[i], unit, MAX(w->multiple, unit));
    while (w->multiple && last_failure(w)->extent[i] % w->multiple == 0);
    if (!w->multiple)
        pin_to_tuned_extent(w);
}

/* One dimension after another is moved from the tuned size to the failure, until that fails. */
static bool next_to_blame(awkward_walk *w)
{
    while (w->blamed >= 0 && !w->is_over) {
        const int i = w->blamed;
        const int64_t own = w->setting.tuned.extent[i], failed = last_failure(w)->extent[i];
        w->at = w->base;
        w->at.extent[i] = w->multiple ? plain_multiple(w->multiple, failed, own) : failed;
        const bool costs_too_much = w->multiple && w->at.extent[i] > own && w->setting.growth < 2;
        if (failed == own)
            blame_next_dimension(w);
        else if (size_equal(&w->at, last_failure(w)) || costs_too_much || !is_allowed(w, &w->at))
            try_larger_multiple(w);
        else
            return true;
    }
    return false;
}

bool awkward_next(awkward_walk *w)
{
    if (w->tried_count == MOST_AWKWARD_SIZES)
        give_up(w);
    w->is_over = w->is_over || !(next_to_blame(w) || (!w->is_over && next_shape(w)));
    if (!w->is_over)
        w->tried[w->tried_count++] = size_hash(0, &w->at);
    return !w->is_over;
}

void awkward_passed(awkward_walk *w)
{
    w->pass_count++;
    for (int i = 0; i < w->at.rank; i++) {
        w->least_passed.extent[i] = MIN(w->least_passed.extent[i], w->at.extent[i]);
        w->most_passed.extent[i] = MAX(w->most_passed.extent[i], w->at.extent[i]);
    }
    if (w->blamed < 0)
        return;
    w->base = w->at;
    if (w->multiple) {
        w->domain.multiple.extent[w->blamed] = w->multiple;
        w->shape = 0;
    }
    blame_next_dimension(w);
}

void awkward_skipped(awkward_walk *w)
{
    if (w->blamed >= 0)
        try_larger_multiple(w);
}

/* Narrows the domain with no more tries. A failure beyond all the sizes that passed sets a bound,
 * and any other leaves only the tuned size. */
static void narrow_at_once(awkward_walk *w)
{
    bool is_bounded = false;
    for (int i = 0; i < w->at.rank; i++)
        is_bounded |= bound_dimension(w, i);
    if (!is_bounded)
        give_up(w);
}

bool awkward_failed(awkward_walk *w, bool may_look_further)
{
    if (w->blamed >= 0) {
        if (may_look_further || (w->multiple == 0 && w->shape >= GROWN))
            try_larger_multiple(w);
        else
            pin_to_tuned_extent(w);
        return false;
    }
    w->failures[w->failure_count++] = w->at;
    if (w->failure_count == MOST_AWKWARD_FAILURES) {
        give_up(w);
    } else if (may_look_further) {
        w->blamed = 0;
        w->base = w->setting.tuned;
    } else {
        narrow_at_once(w);
    }
    return true;
}
