#include "exchange/size_rule.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAX_QUESTIONS = 256 };

typedef struct {
    size size;
    bool holds;
} example;

void size_rule_free(size_rule *r)
{
    buffer_free(&r->questions);
    buffer_free(&r->examples);
}

tune_status size_rule_add_example(size_rule *r, const size *size, bool holds, tune_error *err)
{
    size_domain *hull = &r->hull;
    if (holds && hull->multiple.rank == 0)
        *hull = (size_domain){*size, *size, *size};
    for (int i = 0; holds && i < size->rank; i++) {
        hull->multiple.extent[i] = common_divisor(size->extent[i], hull->multiple.extent[i]);
        hull->least.extent[i] = MIN(hull->least.extent[i], size->extent[i]);
        hull->most.extent[i] = MAX(hull->most.extent[i], size->extent[i]);
    }
    buffer_add(&r->examples, &(example){*size, holds}, sizeof(example));
    return buffer_status(&r->examples, err);
}

static uint64_t measure_of(const size_measure *m, const size *size)
{
    uint64_t product = 1;
    for (int i = 0; i < size->rank; i++)
        if (m->tile[i])
            product *= (uint64_t)((size->extent[i] - 1) / m->tile[i] + 1);
    return m->per < 0 ? product : (product << 16) / (uint64_t)size->extent[m->per];
}

static bool is_yes(const size_question *q, uint64_t measured)
{
    return q->modulus ? measured % q->modulus == 0 : measured > q->limit;
}

bool size_rule_holds(const size_rule *r, const size *size)
{
    int at = domain_contains(&r->hull, size) ? r->start : RULE_FAILS;
    while (at >= FIRST_QUESTION) {
        const size_question *q = &ITEMS(size_question, &r->questions)[at - FIRST_QUESTION];
        at = q->next[is_yes(q, measure_of(&q->measure, size))];
    }
    return at == RULE_HOLDS;
}

typedef struct {
    const example *example;
    uint64_t measured;
} entry;

/* The entries that reach one place in the tree. */
typedef struct {
    entry *entries;
    size_t count, holding;
} branch;

typedef struct {
    buffer measures;      /* of size_measure, the simplest first */
    const buffer *moduli; /* NULL to ask only about limits */
    buffer entries;       /* of entry: the examples within the hull */
    buffer branches;      /* of branch: one for each question */
    buffer questions;
    int start;
    size_t misfits; /* examples that the tree gets wrong */
} tree_fit;

static void tree_fit_free(tree_fit *f)
{
    buffer_free(&f->measures);
    buffer_free(&f->entries);
    buffer_free(&f->branches);
    buffer_free(&f->questions);
}

static void add_measure(tree_fit *f, unsigned dimensions, const int64_t *tile, int per)
{
    size_measure m = {.per = per};
    for (int i = 0; i < MAX_RANK; i++)
        m.tile[i] = !(dimensions >> i & 1) ? 0 : tile ? tile[i] : 1;
    buffer_add(&f->measures, &m, sizeof m);
}

/* The counts of tiles, and the extents: all of them, or only those that are not tiled. */
static void add_plain_measures(tree_fit *f, const buffer *tiles, bool with_tiled_extents)
{
    const size *first = ITEMS(size, tiles);
    for (int i = 0; i < first->rank; i++)
        if (with_tiled_extents || !first->extent[i])
            add_measure(f, 1U << i, NULL, -1);
    for (const size *tile = first; tile < first + ITEM_COUNT(size, tiles); tile++)
        add_measure(f, ~0U, tile->extent, -1);
}

/* The volume, and the product and the ratios of each pair of extents. */
static void add_compound_measures(tree_fit *f, int rank)
{
    if (rank > 2)
        add_measure(f, (1U << rank) - 1, NULL, -1);
    for (int i = 0; i < rank; i++)
        for (int k = 0; k < rank; k++) {
            if (k < i)
                add_measure(f, 1U << i | 1U << k, NULL, -1);
            if (k != i)
                add_measure(f, 1U << i, NULL, k);
        }
}

typedef struct {
    size_question question;
    double impurity;
} split;

static double entropy(size_t count, size_t holding)
{
    const double all = (double)count, yes = (double)holding, no = all - yes;
    return holding == 0 || holding == count ? 0 : yes * log(all / yes) + no * log(all / no);
}

/* `part` counts the entries on one side of the question. Of equally good ones the first stays. */
static void consider(const branch *whole, const branch *part, size_question question, split *best)
{
    const double impurity = entropy(part->count, part->holding) +
                            entropy(whole->count - part->count, whole->holding - part->holding);
    if (part->count > 0 && part->count < whole->count && impurity < best->impurity - 1e-9)
        *best = (split){question, impurity};
}

static int compare_entries(const void *a, const void *b)
{
    const uint64_t x = ((const entry *)a)->measured, y = ((const entry *)b)->measured;
    return (x > y) - (x < y);
}

static void consider_limits(const branch *b, const size_measure *m, split *best)
{
    qsort(b->entries, b->count, sizeof *b->entries, compare_entries);
    branch below = {0};
    for (const entry *e = b->entries; e + 1 < b->entries + b->count; e++) {
        below.count++;
        below.holding += e->example->holds;
        if (e[0].measured == e[1].measured)
            continue;
        /* The gap between two examples goes to the side where the rule holds less often. */
        const bool holds_below = below.holding * b->count > b->holding * below.count;
        const uint64_t limit = holds_below ? e[0].measured : e[1].measured - 1;
        consider(b, &below, (size_question){*m, .limit = limit}, best);
    }
}

static void consider_modulus(const branch *b, const size_measure *m, int64_t modulus, split *best)
{
    const size_question question = {*m, .modulus = (uint64_t)modulus};
    branch multiples = {0};
    for (const entry *e = b->entries; e < b->entries + b->count; e++)
        if (is_yes(&question, e->measured)) {
            multiples.count++;
            multiples.holding += e->example->holds;
        }
    consider(b, &multiples, question, best);
}

static split best_split(const tree_fit *f, const branch *b)
{
    split best = {.impurity = INFINITY};
    for (size_t i = 0; i < ITEM_COUNT(size_measure, &f->measures); i++) {
        const size_measure *m = &ITEMS(size_measure, &f->measures)[i];
        for (entry *e = b->entries; e < b->entries + b->count; e++)
            e->measured = measure_of(m, &e->example->size);
        consider_limits(b, m, &best);
        for (size_t k = 0; f->moduli && m->per < 0 && k < ITEM_COUNT(int64_t, f->moduli); k++)
            consider_modulus(b, m, ITEMS(int64_t, f->moduli)[k], &best);
    }
    return best;
}

/* Returns the entries' verdict or, if they disagree, a new question whose `next` the caller sets.
 */
static int add_branch(tree_fit *f, entry *entries, size_t count)
{
    branch b = {entries, count, 0};
    for (size_t i = 0; i < count; i++)
        b.holding += entries[i].example->holds;
    const size_t position = ITEM_COUNT(branch, &f->branches);
    if (b.holding == 0 || b.holding == count)
        return b.holding ? RULE_HOLDS : RULE_FAILS;
    const split best = position < MAX_QUESTIONS ? best_split(f, &b) : (split){.impurity = INFINITY};
    if (isinf(best.impurity)) {
        f->misfits += b.holding;
        return RULE_FAILS;
    }
    buffer_add(&f->branches, &b, sizeof b);
    buffer_add(&f->questions, &best.question, sizeof best.question);
    return FIRST_QUESTION + (int)position;
}

/* Moves the entries that answer no to the front, and returns how many they are. */
static size_t partition(const branch *b, const size_question *q)
{
    size_t count = 0;
    for (entry *e = b->entries; e < b->entries + b->count; e++)
        if (!is_yes(q, measure_of(&q->measure, &e->example->size))) {
            const entry moved = *e;
            *e = b->entries[count];
            b->entries[count++] = moved;
        }
    return count;
}

static tune_status grow_tree(tree_fit *f, const size_rule *r, tune_error *err)
{
    for (size_t i = 0; i < ITEM_COUNT(example, &r->examples); i++) {
        const example *own = &ITEMS(example, &r->examples)[i];
        if (domain_contains(&r->hull, &own->size))
            buffer_add(&f->entries, &(entry){.example = own}, sizeof(entry));
    }
    f->start = add_branch(f, ITEMS(entry, &f->entries), ITEM_COUNT(entry, &f->entries));
    for (size_t i = 0; i < ITEM_COUNT(branch, &f->branches) && !f->questions.failed; i++) {
        const branch b = ITEMS(branch, &f->branches)[i];
        const size_t noes = partition(&b, &ITEMS(size_question, &f->questions)[i]);
        const int after_no = add_branch(f, b.entries, noes);
        const int after_yes = add_branch(f, b.entries + noes, b.count - noes);
        ITEMS(size_question, &f->questions)[i].next[0] = after_no;
        ITEMS(size_question, &f->questions)[i].next[1] = after_yes;
    }
    const bool failed =
        f->measures.failed || f->entries.failed || f->branches.failed || f->questions.failed;
    return failed ? fail_no_memory(err) : TUNE_OK;
}

/* Given every kind of question, a tree often starts with one that is only nearly right, such as the
 * volume for a count of tiles, and then has to patch it. So a second tree asks only about
 * counts of tiles and untiled extents, and the smaller one stays. */
tune_status size_rule_fit(size_rule *r, const rule_hints *hints, tune_error *err)
{
    SCOPED(tree_fit) wide = {.moduli = &hints->moduli}, narrow = {0};
    add_plain_measures(&wide, &hints->tiles, true);
    add_compound_measures(&wide, r->hull.multiple.rank);
    add_plain_measures(&narrow, &hints->tiles, false);
    TRY(grow_tree(&wide, r, err));
    TRY(grow_tree(&narrow, r, err));
    const bool is_narrow_better = narrow.misfits != wide.misfits
                                      ? narrow.misfits < wide.misfits
                                      : narrow.questions.length < wide.questions.length;
    tree_fit *best = is_narrow_better ? &narrow : &wide;
    buffer_free(&r->questions);
    r->questions = best->questions;
    r->start = best->start;
    best->questions = (buffer){0};
    return TUNE_OK;
}
