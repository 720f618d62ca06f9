#include "lookup/coverage.h"

#include "base/random.h"
#include "lookup/choose.h"
#include "lua/spec/spec_set.h"

#include <sys/param.h>

enum { SAMPLED_SIZES = 400 };

/* There is no small L, which looks like a capital I. */
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijkmnopqrstuvw";

static bool has_shown_problem(const selector_entry *e, const buffer *problems)
{
    for (size_t i = 0; i < ITEM_COUNT(stored_problem, problems); i++) {
        const stored_problem *p = &ITEMS(stored_problem, problems)[i];
        if (p->shown && selector_matches(e, &p->device, p->cache, p->origin) &&
            domain_contains(&e->range, &p->size))
            return true;
    }
    return false;
}

tune_status coverage_list(db *d, spec *spec, const buffer *problems, buffer *out, tune_error *err)
{
    SCOPED(buffer) all = {0};
    int64_t kernel;
    TRY(db_find_kernel(d, spec_about(spec)->label, &kernel, err));
    TRY(db_list_selectors(d, kernel, spec_own_hash(spec_files(spec)), spec_about(spec)->rank, &all,
                          err));
    for (size_t i = 0; i < ITEM_COUNT(selector_entry, &all); i++) {
        const selector_entry *e = &ITEMS(selector_entry, &all)[i];
        if (!size_equal(&e->range.least, &e->range.most) &&
            (!problems || has_shown_problem(e, problems)))
            buffer_add(out, e, sizeof *e);
    }
    return buffer_status(out, err);
}

static double width_of(const coverage *c, int dimension)
{
    const size_domain *range = &c->entry.range;
    return (double)range->most.extent[dimension] / (double)range->least.extent[dimension];
}

static int64_t aligned_extent(const coverage *c, int dimension, double place, int64_t alignment)
{
    const int64_t exact = domain_extent_at(&c->entry.range, dimension, place);
    for (; alignment > 1; alignment /= 2) {
        const int64_t rounded = domain_round_extent(&c->entry.range, dimension, exact, alignment);
        if (alignment <= exact && rounded % alignment == 0)
            return rounded;
    }
    return exact;
}

int64_t coverage_extent(const coverage *c, int dimension, double place, size_kind kind)
{
    if (kind == SIZES_ALIGNED)
        return aligned_extent(c, dimension, place, MAP_ALIGNMENT);
    const int64_t exact = domain_extent_at(&c->entry.range, dimension, place);
    if (exact % 2 == 1 || width_of(c, dimension) == 1)
        return exact;
    return exact < c->entry.range.most.extent[dimension] ? exact + 1 : exact - 1;
}

size coverage_middle(const coverage *c, size_kind kind)
{
    size middle = {.rank = c->kernel->rank};
    for (int i = 0; i < middle.rank; i++)
        middle.extent[i] = coverage_extent(c, i, 0.5, kind);
    return middle;
}

static int position_of_choice(const coverage *c, const chosen_config *choice)
{
    const int nearer = c->member_count, fallback = nearer + 1;
    if (choice->selector != c->selector && choice->match != TUNE_MATCH_EXACT)
        return choice->selector && choice->match != TUNE_MATCH_BORROWED ? nearer : fallback;
    const point chosen = point_of_config(&c->kernel->layout, &choice->config);
    int position = 0;
    while (position < nearer && c->items[position].point != chosen)
        position++;
    return position;
}

/* Finds the position in `items` of what a lookup gives. An error in the spec counts as no answer at
 * that size. A timeout is an error, since waiting for one at every size would take too long. */
static tune_status look_up(const coverage *c, const size *size, int *position, tune_error *err)
{
    chosen_config choice;
    tune_error why;
    tune_status status = size_check_volume(size, &why);
    if (status == TUNE_OK)
        status = choose_config(c->catalog, &c->entry.key.device, size, &choice, &why);
    *position = status == TUNE_OK ? position_of_choice(c, &choice) : coverage_item_count(c) - 1;
    if (status == TUNE_OK || status == TUNE_NO_ANSWER ||
        spec_failed_only_here(c->catalog->spec, status))
        return TUNE_OK;
    return fail(err, status, "%s", why.message);
}

static tune_status count_shares(coverage *c, tune_error *err)
{
    static const int64_t alignments[] = {1, 8, 32, 128};
    int counts[MAX_MEMBERS + OTHER_MARKS] = {0};
    rng random = {1};
    for (int k = 0; k < SAMPLED_SIZES; k++) {
        size drawn = {.rank = c->kernel->rank};
        for (int i = 0; i < drawn.rank; i++) {
            const double place = rng_unit(&random);
            drawn.extent[i] = aligned_extent(c, i, place, alignments[rng_below(&random, 4)]);
        }
        int position;
        TRY(look_up(c, &drawn, &position, err));
        counts[position]++;
    }
    for (int i = 0; i < coverage_item_count(c); i++)
        c->items[i].share = (double)counts[i] / SAMPLED_SIZES;
    return TUNE_OK;
}

static void list_items(coverage *c)
{
    for (int i = 0; i < selector_member_count(c->selector); i++)
        if (selector_member_at(c->selector, i)->point != NO_POINT)
            c->items[c->member_count++].point = selector_member_at(c->selector, i)->point;
    static const char others[OTHER_MARKS] = {MARK_NEARER, MARK_FALLBACK, MARK_NOTHING};
    for (int i = 0; i < OTHER_MARKS; i++)
        c->items[c->member_count + i] = (coverage_item){.mark = others[i], .point = NO_POINT};
}

/* Members with equal shares keep the selector's order. */
static void letter_by_share(coverage *c)
{
    for (int i = 1; i < c->member_count; i++) {
        const coverage_item moved = c->items[i];
        int at = i;
        for (; at > 0 && c->items[at - 1].share < moved.share; at--)
            c->items[at] = c->items[at - 1];
        c->items[at] = moved;
    }
    for (int i = 0; i < c->member_count; i++)
        c->items[i].mark = (char)(i < (int)sizeof letters - 1 ? letters[i] : MARK_RARE);
}

/* -1 if no other dimension varies. */
static int widest_except(const coverage *c, int excepted)
{
    int widest = -1;
    for (int i = 0; i < c->kernel->rank; i++)
        if (i != excepted && width_of(c, i) > (widest < 0 ? 1 : width_of(c, widest)))
            widest = i;
    return widest;
}

tune_status coverage_read(db *d, const selector_entry *entry, coverage *out, tune_error *err)
{
    *out = (coverage){.entry = *entry};
    TRY(catalog_load(d, entry->key.kernel, entry->key.cache, NULL, &out->catalog, err));
    out->kernel = spec_about(out->catalog->spec);
    for (size_t i = 0; i < ITEM_COUNT(known_selector, &out->catalog->selectors); i++) {
        known_selector *known = &ITEMS(known_selector, &out->catalog->selectors)[i];
        if (known->entry.id == entry->id)
            TRY(catalog_read_selector(out->catalog, known, &out->selector, err));
    }
    if (!out->selector)
        return fail(err, TUNE_NOT_FOUND, "the stored %s is now another version of it",
                    out->kernel->label);
    const int first = widest_except(out, -1), second = widest_except(out, first);
    out->across = second < 0 ? first : MIN(first, second);
    out->down = second < 0 ? -1 : MAX(first, second);
    list_items(out);
    TRY(count_shares(out, err));
    letter_by_share(out);
    return TUNE_OK;
}

void coverage_free(coverage *c)
{
    catalog_destroy(c->catalog);
}

void coverage_write_item(const coverage *c, const coverage_item *item, buffer *out)
{
    if (item->point != NO_POINT)
        point_write(&c->kernel->layout, item->point, out);
    else if (item->mark == MARK_NEARER)
        buffer_add_text(out, "the choice of a tuned size or of a narrower range");
    else if (item->mark == MARK_FALLBACK)
        buffer_add_text(out, "a fallback, where none of the portfolio may be served");
    else
        buffer_add_text(out, "no answer");
}

/* Returns how many extents it has set. */
static int fill_axis(const coverage *c, int dimension, size_kind kind, int wanted, int64_t *extents)
{
    const size_domain *range = &c->entry.range;
    const int64_t steps = range->most.extent[dimension] - range->least.extent[dimension];
    const int count = (int)MIN(wanted, steps + 1);
    for (int i = 0; i < count; i++)
        extents[i] = coverage_extent(c, dimension, (double)i / (count - 1), kind);
    return count;
}

tune_status coverage_fill_map(const coverage *c, coverage_map *map, tune_error *err)
{
    map->column_count = fill_axis(c, c->across, map->kind, map->column_count, map->columns);
    map->row_count = c->down < 0 ? 1 : fill_axis(c, c->down, map->kind, map->row_count, map->rows);
    size at = map->slice;
    for (int row = 0; row < map->row_count; row++) {
        if (c->down >= 0)
            at.extent[c->down] = map->rows[row];
        for (int column = 0; column < map->column_count; column++) {
            int position;
            at.extent[c->across] = map->columns[column];
            TRY(look_up(c, &at, &position, err));
            map->marks[row][column] = c->items[position].mark;
        }
        map->marks[row][map->column_count] = '\0';
    }
    return TUNE_OK;
}
