#include "author/check.h"

#include "author/check_compile.h"
#include "base/table.h"
#include "lua/spec/spec_advice.h"
#include "lua/spec/spec_metrics.h"
#include "lua/spec/spec_set.h"

#include <math.h>

enum { PLANS_PER_VARIANT = 256, COMPILES_PER_VARIANT = 3, MAX_CHECKED_SIZES = 16 };
enum { LARGEST_GPU_GIB = 288 }; /* a B300; a larger card that is present counts too */

typedef struct {
    const check_options *options;
    spec *spec;
    const spec_info *info;
    const device *device;
    buffer picked;                  /* of picked_config */
    int picked_count[MAX_VARIANTS]; /* by variant, not counting the default */
    bool picked_default, picked_reference;
    bool has_fitted;    /* the buffers fit a GPU at an earlier size */
    buffer last_counts; /* of constraint_count: those of the size before */
} check_state;

tune_status check_choose_sizes(const spec *s, const char *given, const notifier *to, buffer *sizes,
                               tune_error *err)
{
    const spec_info *info = spec_about(s);
    /* Enough to fill a GPU, and little enough to fit any. */
    const char *usual = info->rank == 1 ? "1M" : info->rank <= 3 ? "1024" : "32";
    const char *own = *info->sizes ? info->sizes : usual;
    const tune_status status =
        size_list_parse(info->label, given ? given : own, info->rank, sizes, err);
    const size_t count = ITEM_COUNT(size, sizes);
    if (count > MAX_CHECKED_SIZES) { /* keep sizes at even steps from the first to the last */
        for (size_t i = 0; i < MAX_CHECKED_SIZES; i++)
            ITEMS(size, sizes)[i] = ITEMS(size, sizes)[i * (count - 1) / (MAX_CHECKED_SIZES - 1)];
        buffer_truncate(sizes, MAX_CHECKED_SIZES * sizeof(size));
        notify_note(to, "checking %d of the %zu sizes", MAX_CHECKED_SIZES, count);
    }
    return status == TUNE_NOT_FOUND ? fail(err, TUNE_BAD_INPUT, "%s", err ? err->message : "")
                                    : status;
}

static void count_cell(table *t, double count, bool is_estimate)
{
    table_cell(t, is_estimate ? "~%.3g" : "%.0f", count);
}

static void add_count(const check_state *c, const constraint_count *now, table *t)
{
    const char *variant = c->info->layout.variants[now->variant].name;
    table_cell(t, "%s", variant && (!now->place || now->rules_out) ? variant : "");
    table_cell(t, "%s", now->place ? now->place : "(all combinations)");
    if (now->place)
        count_cell(t, fmax(0, now[-1].left - now->left), now->is_estimate || now[-1].is_estimate);
    else
        table_cell(t, "%s", "");
    count_cell(t, now->left, now->is_estimate);
    table_end_row(t);
}

static bool same_counts(const buffer *a, const buffer *b)
{
    for (size_t i = 0; a->length == b->length && i < ITEM_COUNT(constraint_count, a); i++)
        if (ITEMS(constraint_count, a)[i].left != ITEMS(constraint_count, b)[i].left ||
            ITEMS(constraint_count, a)[i].place != ITEMS(constraint_count, b)[i].place)
            return false;
    return a->length == b->length;
}

static tune_status report_counts(const check_state *c, const size *size, const buffer *counts,
                                 tune_error *err)
{
    const size_t count = ITEM_COUNT(constraint_count, counts);
    double total = 0;
    bool is_estimate = false;
    table t = {0};
    table_heading(&t, "variant|constraint|removes|leaves");
    for (size_t i = 0; i < count; i++) {
        const constraint_count *now = &ITEMS(constraint_count, counts)[i];
        if (i + 1 == count || !now[1].rules_out)
            add_count(c, now, &t);
        const bool is_last = i + 1 == count || !now[1].place;
        total += is_last ? now->left : 0;
        is_estimate |= is_last && now->is_estimate;
    }
    fprintf(c->options->report,
            is_estimate ? "\nSize %s: about %.3g configuration%s\n\n"
                        : "\nSize %s: %.0f configuration%s\n\n",
            size_format(size).text, total, total == 1 ? "" : "s");
    return table_write(&t, "llrr", c->options->report, err);
}

static tune_status count_space(check_state *c, const size *size, tune_error *err)
{
    SCOPED(buffer) before = c->last_counts;
    c->last_counts = (buffer){0};
    TRY(spec_count_constraints(c->spec, (setting){size, c->device, NULL}, &c->last_counts, err));
    if (!same_counts(&c->last_counts, &before))
        return report_counts(c, size, &c->last_counts, err);
    fprintf(c->options->report, "Size %s: the same\n", size_format(size).text);
    return TUNE_OK;
}

static bool is_picked(const check_state *c, point point)
{
    const picked_config *all = ITEMS(picked_config, &c->picked);
    for (size_t i = 0; i < ITEM_COUNT(picked_config, &c->picked); i++)
        if (all[i].config.variant >= 0 &&
            point_of_config(&c->info->layout, &all[i].config) == point)
            return true;
    return false;
}

/* Works out everything that a run would ask the spec about one configuration. */
static tune_status try_plan(const check_state *c, setting at, tune_error *why_not, tune_error *err)
{
    launch_plan plan;
    SCOPED(unit) u = {0};
    TRY(spec_launch(c->spec, at, &plan, err));
    outcome made_up = {.time_us = 12.3};
    outcome_set_energy(&made_up, (energy_reading){.joules = 3.69e-3, .watts = 300});
    if (at.config->variant >= 0)
        TRY(spec_add_metrics(c->spec, at, &made_up, err));
    why_not->status = launch_plan_fits(&plan, NULL, c->device, why_not);
    return spec_unit(c->spec, at, &u, err);
}

/* For the reference and the checker, without which no size can be tuned. */
static tune_status plan_required(check_state *c, picked_config p, tune_error *err)
{
    tune_error limit;
    TRY(try_plan(c, (setting){p.size, c->device, &p.config}, &limit, err));
    if (limit.status != TUNE_OK)
        return fail(err, TUNE_FAILED, "the %s cannot launch: %s", p.role, limit.message);
    if (!c->picked_reference)
        buffer_add(&c->picked, &p, sizeof p);
    return TUNE_OK;
}

/* Once a size has fitted, the fault is less likely in a `len` than in the list of sizes. */
static tune_status check_memory(check_state *c, const size *size, const problem_plan *plan,
                                tune_error *err)
{
    double gib = 0;
    for (const plan_buffer *b = plan->buffers; b < plan->buffers + plan->buffer_count; b++)
        gib += ldexp((double)b->length * (double)type_size(b->type), -30);
    if (gib <= fmax(LARGEST_GPU_GIB, ldexp((double)c->device->memory_bytes, -30)))
        c->has_fitted = true;
    else if (c->has_fitted)
        notify_warning(&c->options->notifier,
                       "size %s: the buffers take %.0f GiB, which no GPU holds",
                       size_format(size).text, gib);
    else
        return fail(err, TUNE_TOO_LARGE,
                    "the buffers take %.0f GiB, which no GPU holds; see each len", gib);
    return TUNE_OK;
}

/* Plans what the spec names itself: the problem, the default, the reference and the checker. */
static tune_status plan_named(check_state *c, const size *size, tune_error *err)
{
    const setting untuned = {size, c->device, NULL};
    problem problem;
    config named[MAX_COMPARED];
    int count;
    bool found, allowed = false;
    tune_error limit;
    TRY(spec_problem(c->spec, untuned, &problem, err));
    TRY(check_memory(c, size, &problem.plan, err));
    TRY(spec_compared(c->spec, untuned, named, &count, err));
    TRY(spec_default(c->spec, untuned, named, &found, err));
    if (found)
        TRY(spec_allows(c->spec, (setting){size, c->device, named}, &allowed, err));
    if (allowed)
        TRY(try_plan(c, (setting){size, c->device, named}, &limit, err));
    if (allowed && !c->picked_default) {
        buffer_add(&c->picked, &(picked_config){size, *named, "default"}, sizeof(picked_config));
        c->picked_default = true;
    }
    if (c->info->has_reference_kernel)
        TRY(plan_required(c, (picked_config){size, {.variant = REFERENCE_VARIANT}, "reference"},
                          err));
    if (c->info->has_checker)
        TRY(plan_required(c, (picked_config){size, {.variant = CHECKER_VARIANT}, "checker"}, err));
    if (c->info->baseline_name)
        TRY(plan_required(c, (picked_config){size, {.variant = BASELINE_VARIANT}, "baseline"},
                          err));
    c->picked_reference = true;
    return TUNE_OK;
}

typedef struct {
    map *seen;      /* the points that have been planned at this size */
    int over_limit; /* how many of them the device cannot launch */
    tune_error first_limit;
    point first_over;
} plan_tally;

static tune_status plan_point(check_state *c, const size *size, point point, plan_tally *s,
                              tune_error *err)
{
    if (map_find(s->seen, point, NULL))
        return TUNE_OK;
    TRY(map_put(s->seen, point, 0, err));
    config chosen;
    tune_error limit;
    point_to_config(&c->info->layout, point, &chosen);
    TRY(try_plan(c, (setting){size, c->device, &chosen}, &limit, err));
    if (limit.status != TUNE_OK && s->over_limit++ == 0) {
        s->first_limit = limit;
        s->first_over = point;
    }
    if (limit.status == TUNE_OK && c->picked_count[chosen.variant] < COMPILES_PER_VARIANT &&
        !is_picked(c, point)) {
        buffer_add(&c->picked, &(picked_config){size, chosen, NULL}, sizeof(picked_config));
        c->picked_count[chosen.variant]++;
    }
    return TUNE_OK;
}

/* Plans some configurations of each variant, and all of a space that is small enough. */
static tune_status plan_sample(check_state *c, const size *size, space *space, plan_tally *s,
                               tune_error *err)
{
    rng draws = {0};
    for (int v = 0; v < c->info->layout.count; v++) {
        point points[PLANS_PER_VARIANT];
        size_t count = COUNT(points);
        TRY(space_sample(space, &draws, v, points, &count, err));
        for (size_t i = 0; i < count; i++)
            TRY(plan_point(c, size, points[i], s, err));
    }
    uint64_t listed;
    point at = NO_POINT;
    TRY(space_listed_count(space, &listed, err));
    for (uint64_t i = 0; listed <= 16 * (uint64_t)PLANS_PER_VARIANT && i < listed; i++) {
        TRY(space_next(space, &at, err));
        TRY(plan_point(c, size, at, s, err));
    }
    return TUNE_OK;
}

static tune_status report_tally(const check_state *c, const size *size, const plan_tally *s,
                                tune_error *err)
{
    if (s->seen->count == 0)
        return spec_fail_empty(c->spec, (setting){size, c->device, NULL}, err);
    if (s->over_limit == 0)
        return TUNE_OK;
    SCOPED(buffer) config = {0};
    point_write(&c->info->layout, s->first_over, &config);
    fprintf(c->options->report, "%d of the %zu that were looked at cannot launch, such as %s: %s\n",
            s->over_limit, s->seen->count, buffer_text(&config), s->first_limit.message);
    return (size_t)s->over_limit < s->seen->count
               ? TUNE_OK
               : fail(err, TUNE_FAILED, "no configuration can launch");
}

static tune_status check_size(check_state *c, const size *size, tune_error *err)
{
    space *space;
    TRY(count_space(c, size, err));
    TRY(plan_named(c, size, err));
    TRY(spec_search_space(c->spec, (setting){size, c->device, NULL}, &space, err));
    SCOPED(map) seen = {0};
    plan_tally s = {.seen = &seen};
    const tune_status status = plan_sample(c, size, space, &s, err);
    space_destroy(space);
    return status == TUNE_OK ? report_tally(c, size, &s, err) : status;
}

static void check_state_free(check_state *c)
{
    buffer_free(&c->picked);
    buffer_free(&c->last_counts);
}

tune_status check_spec(spec *s, const check_options *o, tune_error *err)
{
    SCOPED(check_state) c = {o, s, spec_about(s), .device = o->device};
    tune_status first_failure = TUNE_OK;
    /* As in a run, a size that cannot be tuned does not stop the others. */
    for (const size *at = o->sizes; at < o->sizes + o->size_count; at++) {
        tune_error why;
        const tune_status status = check_size(&c, at, &why);
        fflush(o->report);
        if (status == TUNE_FAILED || status == TUNE_TOO_LARGE)
            fprintf(o->failures, "tune: size %s: %s\n", size_format(at).text, why.message);
        else if (status != TUNE_OK)
            return fail(err, status, "%s", why.message);
        first_failure = first_failure == TUNE_OK ? status : first_failure;
    }
    TRY(buffer_status(&c.picked, err));
    TRY(spec_advise(s, o->device, o->sizes, o->size_count, &o->notifier, err));
    if (c.picked.length)
        TRY(check_compile(s, o, &c.picked, err));
    return fail(err, first_failure, "%s", "");
}
