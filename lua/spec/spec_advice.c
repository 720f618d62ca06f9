#include "lua/spec/spec_advice.h"

#include "cxx/uses.h"
#include "lua/spec/spec_parts.h"

enum { DRAWS_FOR_AN_ESTIMATE = 20000 };

static bool is_searched(const spec *s, int v)
{
    for (size_t k = 0; k < ITEM_COUNT(narrowing, &s->narrowings); k++) {
        const narrowing *n = &ITEMS(narrowing, &s->narrowings)[k];
        if (n->variant == v && n->tunable == WHOLE_VARIANT)
            return false;
    }
    return true;
}

/* One variant's rules, for counting with more and more of them. */
typedef struct {
    spec *spec;
    setting at;
    int variant;
    buffer *rules; /* of rule: those against other variants, its own from --set, its constraints */
    size_t first;  /* the position of its first constraint in `rules` */
    bool too_many; /* an earlier count was too large to finish */
} variant_counter;

static tune_status count_with(const variant_counter *c, size_t rule_count, uint64_t *count,
                              tune_error *err)
{
    space *space;
    TRY(space_of_rules(c->spec, c->at, ITEMS(rule, c->rules), rule_count, &space, err));
    const tune_status status = space_count_quickly(space, count, err);
    space_destroy(space);
    return status;
}

static tune_status estimate_with(const variant_counter *c, size_t rule_count, double *count,
                                 tune_error *err)
{
    const point first = point_of_choice(&c->spec->info.layout, &(choice){.variant = c->variant});
    space *space;
    TRY(space_of_rules(c->spec, c->at, ITEMS(rule, c->rules), rule_count, &space, err));
    const uint64_t combinations = space_variant_size(space, c->variant); /* it is not listed */
    rng draws = {0};
    int hits = 0;
    tune_status status = TUNE_OK;
    for (int i = 0; status == TUNE_OK && i < DRAWS_FOR_AN_ESTIMATE; i++) {
        bool contains;
        status = space_contains(space, first + rng_below(&draws, combinations), &contains, err);
        hits += contains;
    }
    space_destroy(space);
    *count = (double)combinations * hits / DRAWS_FOR_AN_ESTIMATE;
    return status;
}

/* Once a count has been too large, the later ones are estimated without trying. The last is tried
 * anyway, since all of the rules together may leave few enough. */
static tune_status add_count(variant_counter *c, size_t rule_count, buffer *out, tune_error *err)
{
    uint64_t count = SPACE_UNLISTED;
    if (!c->too_many || rule_count == ITEM_COUNT(rule, c->rules))
        TRY(count_with(c, rule_count, &count, err));
    constraint_count next = {c->variant, NULL, (double)count, count == SPACE_UNLISTED, false};
    c->too_many |= next.is_estimate;
    if (next.is_estimate)
        TRY(estimate_with(c, rule_count, &next.left, err));
    if (rule_count > c->first)
        next.place = ((const condition *)ITEMS(rule, c->rules)[rule_count - 1].data)->place;
    buffer_add(out, &next, sizeof next);
    return buffer_status(out, err);
}

static void swap_rules(variant_counter *c, size_t a, size_t b)
{
    rule *rules = ITEMS(rule, c->rules);
    const rule kept = rules[a];
    rules[a] = rules[b];
    rules[b] = kept;
}

/* If the constraint at `index` alone leaves nothing, it replaces the counts from `start` on. */
static tune_status try_alone(variant_counter *c, size_t index, size_t start, buffer *out,
                             tune_error *err)
{
    uint64_t count = 0;
    swap_rules(c, c->first, index);
    const tune_status status = count_with(c, c->first + 1, &count, err);
    swap_rules(c, c->first, index);
    if (status != TUNE_OK || count > 0)
        return status;
    const condition *culprit = ITEMS(rule, c->rules)[index].data;
    buffer_truncate(out, start);
    buffer_add(out, &(constraint_count){c->variant, culprit->place, .rules_out = true},
               sizeof(constraint_count));
    return buffer_status(out, err);
}

static const constraint_count *last_count(const buffer *counts)
{
    return &ITEMS(constraint_count, counts)[ITEM_COUNT(constraint_count, counts) - 1];
}

/* Stops when nothing is left. Constraints that use no tunable are tried first, since one of those
 * is the plainest reason why a variant is empty. */
static tune_status add_counts(variant_counter *c, buffer *out, tune_error *err)
{
    TRY(add_count(c, c->first, out, err));
    const size_t start = out->length, count = ITEM_COUNT(rule, c->rules);
    for (size_t i = c->first; i < count && out->length == start; i++)
        if (!ITEMS(rule, c->rules)[i].tunables)
            TRY(try_alone(c, i, start, out, err));
    for (size_t i = c->first;
         i < count && (last_count(out)->left > 0 || last_count(out)->is_estimate); i++) {
        TRY(add_count(c, i + 1, out, err));
        if (last_count(out)->left == 0)
            TRY(try_alone(c, i, start, out, err));
    }
    return TUNE_OK;
}

static tune_status count_variant(spec *s, setting at, int v, buffer *out, tune_error *err)
{
    static const condition never = {0};
    SCOPED(buffer) rules = {0};
    for (int other = 0; other < s->info.layout.count; other++)
        if (other != v)
            buffer_add(&rules, &(rule){other, 0, &never}, sizeof(rule));
    size_t constraints = 0;
    for (size_t i = 0; i < ITEM_COUNT(rule, &s->search_rules); i++) {
        const rule *r = &ITEMS(rule, &s->search_rules)[i];
        if (r->variant != v)
            continue;
        buffer_add(&rules, r, sizeof *r);
        constraints += ((const condition *)r->data)->place != NULL;
    }
    TRY(buffer_status(&rules, err));
    return add_counts(
        &(variant_counter){s, at, v, &rules, .first = ITEM_COUNT(rule, &rules) - constraints}, out,
        err);
}

tune_status spec_count_constraints(spec *spec, setting at, buffer *out, tune_error *err)
{
    TRY(gather_search_rules(spec, err));
    for (int v = 0; v < spec->info.layout.count; v++)
        if (is_searched(spec, v))
            TRY(count_variant(spec, at, v, out, err));
    return TUNE_OK;
}

static void write_culprits(const spec *s, const buffer *counts, buffer *out)
{
    for (size_t i = 1; i < ITEM_COUNT(constraint_count, counts); i++) {
        const constraint_count *c = &ITEMS(constraint_count, counts)[i];
        if (!c->place || c->left > 0 || c[-1].left == 0)
            continue;
        const char *variant = s->info.layout.variants[c->variant].name;
        buffer_printf(out, "%s the one at %s rejects %s %s%.0f%s%s", out->length ? ";" : ":",
                      c->place,
                      c->is_estimate ? "nearly all of"
                      : c->rules_out ? "all"
                                     : "the last",
                      c[-1].is_estimate ? "~" : "", c[-1].left, variant ? " of " : "",
                      variant ? variant : "");
    }
}

tune_status spec_fail_empty(spec *spec, setting at, tune_error *err)
{
    SCOPED(buffer) counts = {0}, culprits = {0};
    TRY(spec_count_constraints(spec, at, &counts, err));
    write_culprits(spec, &counts, &culprits);
    return fail(err, TUNE_FAILED, "no configuration%s satisfies the constraints%s",
                spec->set_hash ? " of --set" : "", buffer_text(&culprits));
}

static bool can_be_zero(const tunable *t)
{
    for (size_t k = 0; k < t->count; k++)
        if (value_is_spelled(t->values[k], "0"))
            return true;
    return false;
}

/* The tunables that may deserve a warning. One that the launch uses makes a difference anyway, and
 * is suspect only if it can be 0, which an #ifdef would take for "on". */
static uint64_t suspects_of(const spec *s, int v)
{
    const variant *variant = &s->info.layout.variants[v];
    uint64_t suspects = 0;
    for (int i = 0; i < variant->count; i++)
        if (variant->tunables[i].count > 1 &&
            (!(s->needed[v] >> i & 1) || can_be_zero(&variant->tunables[i])))
            suspects |= UINT64_C(1) << i;
    return suspects;
}

static void write_warning(const spec *s, int v, int i, const tunable_use *use, buffer *out)
{
    const variant *variant = &s->info.layout.variants[v];
    const char *name = variant->tunables[i].name;
    if (s->needed[v] >> i & 1 && use->level != USE_TESTED)
        return;
    if (variant->name)
        buffer_printf(out, "%s: ", variant->name);
    if (s->info.runtime[v] >> i & 1)
        buffer_printf(out,
                      "the runtime tunable %s is no macro, and the launch never uses it: its "
                      "values all do the same",
                      name);
    else if (use->level == USE_TESTED)
        buffer_printf(out,
                      "%s: the source asks only whether the tunable %s is defined, and it always "
                      "is: test its value with #if %s",
                      use->place, name, name);
    else if (use->level == USE_ON_HOST)
        buffer_printf(out,
                      "only host code, which tune does not run, uses the tunable %s: its values "
                      "all give the same kernel; should the spec's launch use it?",
                      name);
    else
        buffer_printf(out,
                      "the source never uses the tunable %s, and nor does the launch: its values "
                      "all give the same kernel",
                      name);
    buffer_add_item(out, "");
}

static tune_status advise_on_variant(spec *s, setting at, int v, buffer *warnings, tune_error *err)
{
    const variant *variant = &s->info.layout.variants[v];
    const uint64_t suspects = suspects_of(s, v), runtime = s->info.runtime[v];
    uint64_t unused = suspects & ~runtime;
    /* Only the names in its unit matter, so a configuration that no run would try will do. */
    const config first = first_config(s, v);
    SCOPED(unit) u = {0};
    if (spec_unit(s, (setting){at.size, at.device, &first}, &u, NULL) != TUNE_OK)
        unused = 0;
    tunable_use uses[MAX_TUNABLES] = {0};
    FOR_EACH_PART (part, &u) {
        const int step = part->entry_bits ? __builtin_ctzll(part->entry_bits) : 0;
        const source_set *set = s->recipes[v].steps[step].source;
        for (uint64_t k = 0; unused && k < set->count; k++) {
            part->sources = &set->choices[k];
            TRY(uses_find(part, variant, uses, err));
            for (int i = 0; i < variant->count; i++)
                unused &= ~((uint64_t)(uses[i].level == USE_REAL) << i);
        }
    }
    unused |= suspects & runtime; /* these are no macros, so the source cannot use them */
    for (int i = 0; i < variant->count; i++)
        if (unused >> i & 1)
            write_warning(s, v, i, &uses[i], warnings);
    return TUNE_OK;
}

tune_status spec_unused_tunables(spec *spec, setting at, buffer *warnings, tune_error *err)
{
    for (int v = 0; v < spec->info.layout.count; v++)
        if (is_searched(spec, v))
            TRY(advise_on_variant(spec, at, v, warnings, err));
    return buffer_status(warnings, err);
}
