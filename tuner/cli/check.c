/* check.c - `tune check`: whatever can be known about a spec with no GPU. */
#include "author/check.h"

#include "base/table.h"
#include "cli/commands.h"
#include "lua/spec/spec_advice.h"
#include "lua/spec/spec_set.h"
#include "model/format.h"

#include <math.h>
#include <stdio.h>

enum { PLANS_A_VARIANT = 256, COMPILES_A_VARIANT = 3, MOST_SIZES = 16 };

typedef struct {
    const arguments *args;
    spec *spec;
    const spec_info *info;
    device device;
    buffer sizes;               /* of size */
    buffer specimens;           /* of specimen */
    int compiled[MAX_VARIANTS]; /* how many of them each variant has */
    bool has_default, has_planned_judges;
    tune_status worst; /* of the sizes that cannot be tuned */
} checkup;

static tune_status choose_device(checkup *c, tune_error *err)
{
    int arch = 0;
    gpu_list gpus;
    TRY(flag_arch(c->args, &arch, err));
    const bool has_gpu = !arch && list_gpus(&gpus, err) == TUNE_OK;
    c->device = has_gpu ? gpus.devices[0] : device_named("", arch ? arch : FALLBACK_ARCH);
    printf("%s for %s", c->info->label, arch_format(c->device.arch).text);
    if (!arch)
        printf(" (%s%s; --arch names another)",
               has_gpu ? "this machine's " : "there is no GPU here", c->device.name);
    putchar('\n');
    return TUNE_OK;
}

/* Enough to fill a GPU, and little enough to fit any. */
static const char *usual_size(int rank)
{
    return rank == 1 ? "1M" : rank <= 3 ? "1024" : "32";
}

/* Of a long list, sizes at even steps from the first to the last. */
static void thin_out(buffer *sizes)
{
    const size_t count = ITEM_COUNT(size, sizes);
    if (count <= MOST_SIZES)
        return;
    for (size_t i = 0; i < MOST_SIZES; i++)
        ITEMS(size, sizes)[i] = ITEMS(size, sizes)[i * (count - 1) / (MOST_SIZES - 1)];
    buffer_truncate(sizes, MOST_SIZES * sizeof(size));
    fprintf(stderr, "note: checking %d of the %zu sizes\n", MOST_SIZES, count);
}

static const char *sizes_given(const checkup *c)
{
    const char *const *flags = c->args->values;
    return flags[FLAG_SIZE] ? flags[FLAG_SIZE] : flags[FLAG_SIZES];
}

static tune_status read_sizes(checkup *c, tune_error *err)
{
    if (c->args->values[FLAG_SIZE] && c->args->values[FLAG_SIZES])
        return fail(err, TUNE_BAD_INPUT, "give --size or --sizes, not both");
    const char *own = *c->info->sizes ? c->info->sizes : usual_size(c->info->rank);
    const tune_status status = size_list_parse_for(
        c->info->label, sizes_given(c) ? sizes_given(c) : own, c->info->rank, &c->sizes, err);
    thin_out(&c->sizes);
    return status == TUNE_NOT_FOUND ? fail(err, TUNE_BAD_INPUT, "%s", err->message) : status;
}

static void say_which_sizes(const checkup *c)
{
    if (!sizes_given(c) && *c->info->sizes)
        printf("at the spec's sizes, %s (--sizes names others)\n", c->info->sizes);
    else if (!sizes_given(c))
        printf("at size %s (the spec has no `sizes`; --size names another)\n",
               size_format(ITEMS(size, &c->sizes)).text);
}

static void count_cell(table *t, double count, bool is_estimate)
{
    table_cell(t, is_estimate ? "~%.3g" : "%.0f", count);
}

static void add_cut(const checkup *c, const cut *now, table *t)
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

static bool same_cuts(const buffer *a, const buffer *b)
{
    for (size_t i = 0; a->length == b->length && i < ITEM_COUNT(cut, a); i++)
        if (ITEMS(cut, a)[i].left != ITEMS(cut, b)[i].left ||
            ITEMS(cut, a)[i].place != ITEMS(cut, b)[i].place)
            return false;
    return a->length == b->length;
}

static tune_status print_cuts(const checkup *c, const size *size, const buffer *cuts,
                              tune_error *err)
{
    const size_t count = ITEM_COUNT(cut, cuts);
    double total = 0;
    bool is_estimate = false;
    table t = {0};
    table_heading(&t, "variant|constraint|removes|leaves");
    for (size_t i = 0; i < count; i++) {
        const cut *now = &ITEMS(cut, cuts)[i];
        if (i + 1 == count || !now[1].rules_out)
            add_cut(c, now, &t);
        const bool is_last = i + 1 == count || !now[1].place;
        total += is_last ? now->left : 0;
        is_estimate |= is_last && now->is_estimate;
    }
    printf(is_estimate ? "\nSize %s: about %.3g configuration%s\n\n"
                       : "\nSize %s: %.0f configuration%s\n\n",
           size_format(size).text, total, total == 1 ? "" : "s");
    return table_print(&t, "llrr", err);
}

/* `shown` holds the last table that was printed. */
static tune_status count_space(const checkup *c, const size *size, buffer *shown, tune_error *err)
{
    buffer cuts = {0};
    tune_status status = spec_cuts(c->spec, (setting){size, &c->device, NULL}, &cuts, err);
    if (status == TUNE_OK && same_cuts(&cuts, shown))
        printf("Size %s: the same\n", size_format(size).text);
    else if (status == TUNE_OK)
        status = print_cuts(c, size, &cuts, err);
    buffer_free(shown);
    *shown = cuts;
    return status;
}

static bool is_specimen(const checkup *c, point point)
{
    for (size_t i = 0; i < ITEM_COUNT(specimen, &c->specimens); i++)
        if (ITEMS(specimen, &c->specimens)[i].point == point)
            return true;
    return false;
}

/* Works out everything that a run would ask the spec about one configuration. */
static tune_status try_plan(const checkup *c, setting at, tune_error *why_not, tune_error *err)
{
    launch_plan plan;
    unit u;
    TRY(spec_launch(c->spec, at, &plan, err));
    why_not->status = launch_plan_fits(&plan, NULL, &c->device, why_not);
    const tune_status status = spec_unit(c->spec, at, &u, err);
    unit_free(&u);
    return status;
}

/* Plans the reference kernel or the checker. */
static tune_status plan_judge(checkup *c, const size *size, int variant, tune_error *err)
{
    const bool is_checker = variant == CHECKER_VARIANT;
    tune_error limit;
    TRY(try_plan(c, (setting){size, &c->device, &(config){.variant = variant}}, &limit, err));
    if (limit.status != TUNE_OK)
        return fail(err, TUNE_FAILED, "the %s cannot launch: %s",
                    is_checker ? "checker" : "reference", limit.message);
    if (!c->has_planned_judges)
        buffer_add(&c->specimens, &(specimen){size, NO_POINT, .is_checker = is_checker},
                   sizeof(specimen));
    return TUNE_OK;
}

static tune_status plan_named(checkup *c, const size *size, tune_error *err)
{
    const setting untuned = {size, &c->device, NULL};
    problem problem;
    config named[MAX_COMPARED];
    int count;
    bool found, allowed = false;
    tune_error limit;
    TRY(spec_problem(c->spec, untuned, &problem, err));
    TRY(spec_compared(c->spec, untuned, named, &count, err));
    TRY(spec_default(c->spec, untuned, named, &found, err));
    if (found)
        TRY(spec_allows(c->spec, (setting){size, &c->device, named}, &allowed, err));
    if (allowed)
        TRY(try_plan(c, (setting){size, &c->device, named}, &limit, err));
    if (allowed && !c->has_default) {
        const specimen usual = {size, point_of_config(&c->info->layout, named), .is_default = true};
        buffer_add(&c->specimens, &usual, sizeof usual);
        c->has_default = true;
    }
    if (c->info->has_reference_kernel)
        TRY(plan_judge(c, size, REFERENCE_VARIANT, err));
    if (c->info->has_checker)
        TRY(plan_judge(c, size, CHECKER_VARIANT, err));
    c->has_planned_judges = true;
    return TUNE_OK;
}

typedef struct {
    map seen; /* points */
    int over_limit;
    tune_error first_limit;
    point first_over;
} survey;

static tune_status plan_point(checkup *c, const size *size, point point, survey *s, tune_error *err)
{
    if (map_find(&s->seen, point, NULL))
        return TUNE_OK;
    TRY(map_put(&s->seen, point, 0, err));
    config chosen;
    tune_error limit;
    point_to_config(&c->info->layout, point, &chosen);
    TRY(try_plan(c, (setting){size, &c->device, &chosen}, &limit, err));
    if (limit.status != TUNE_OK && s->over_limit++ == 0) {
        s->first_limit = limit;
        s->first_over = point;
    }
    if (limit.status == TUNE_OK && c->compiled[chosen.variant] < COMPILES_A_VARIANT &&
        !is_specimen(c, point)) {
        buffer_add(&c->specimens, &(specimen){.size = size, .point = point}, sizeof(specimen));
        c->compiled[chosen.variant]++;
    }
    return TUNE_OK;
}

/* Some of each variant, and every one of a space that is small enough. */
static tune_status plan_sample(checkup *c, const size *size, space *space, survey *s,
                               tune_error *err)
{
    rng draws = {0};
    for (int v = 0; v < c->info->layout.count; v++) {
        point points[PLANS_A_VARIANT];
        size_t count = COUNT(points);
        TRY(space_sample(space, &draws, v, points, &count, err));
        for (size_t i = 0; i < count; i++)
            TRY(plan_point(c, size, points[i], s, err));
    }
    uint64_t listed;
    point at = NO_POINT;
    TRY(space_listed_count(space, &listed, err));
    for (uint64_t i = 0; listed <= 16 * (uint64_t)PLANS_A_VARIANT && i < listed; i++) {
        TRY(space_next(space, &at, err));
        TRY(plan_point(c, size, at, s, err));
    }
    return TUNE_OK;
}

static tune_status judge_survey(const checkup *c, const size *size, const survey *s,
                                tune_error *err)
{
    if (s->seen.count == 0)
        return spec_fail_empty(c->spec, (setting){size, &c->device, NULL}, err);
    if (s->over_limit == 0)
        return TUNE_OK;
    buffer config = {0};
    point_write(&c->info->layout, s->first_over, &config);
    printf("%d of the %zu that were looked at cannot launch, such as %s: %s\n", s->over_limit,
           s->seen.count, buffer_text(&config), s->first_limit.message);
    buffer_free(&config);
    return (size_t)s->over_limit < s->seen.count
               ? TUNE_OK
               : fail(err, TUNE_FAILED, "no configuration can launch");
}

static tune_status check_size(checkup *c, const size *size, buffer *shown, tune_error *err)
{
    space *space;
    TRY(count_space(c, size, shown, err));
    TRY(plan_named(c, size, err));
    TRY(spec_search_space(c->spec, (setting){size, &c->device, NULL}, &space, err));
    survey s = {0};
    tune_status status = plan_sample(c, size, space, &s, err);
    if (status == TUNE_OK)
        status = judge_survey(c, size, &s, err);
    map_free(&s.seen);
    space_destroy(space);
    return status;
}

/* As in a run, a size that cannot be tuned does not stop the others. */
static tune_status check_sizes(checkup *c, tune_error *err)
{
    buffer shown = {0};
    tune_status status = TUNE_OK;
    for (size_t i = 0; status == TUNE_OK && i < ITEM_COUNT(size, &c->sizes); i++) {
        const size *at = &ITEMS(size, &c->sizes)[i];
        status = check_size(c, at, &shown, err);
        fflush(stdout);
        if (status != TUNE_FAILED && status != TUNE_TOO_LARGE)
            continue;
        fprintf(stderr, "tune: size %s: %s\n", size_format(at).text, err->message);
        c->worst = c->worst == TUNE_OK ? status : c->worst;
        status = TUNE_OK;
    }
    buffer_free(&shown);
    return status == TUNE_OK ? buffer_status(&c->specimens, err) : status;
}

static tune_status check(checkup *c, const char *kernel, tune_error *err)
{
    TRY(spec_open(kernel, &c->spec, err));
    TRY(spec_set(c->spec, c->args->sets, c->args->set_count, err));
    c->info = spec_about(c->spec);
    TRY(read_sizes(c, err));
    TRY(choose_device(c, err));
    say_which_sizes(c);
    TRY(check_sizes(c, err));
    TRY(spec_advise(c->spec, &c->device, ITEMS(size, &c->sizes), ITEM_COUNT(size, &c->sizes),
                    &to_stderr, err));
    if (c->specimens.length)
        TRY(check_specimens(c->spec, &c->device, ITEMS(specimen, &c->specimens),
                            ITEM_COUNT(specimen, &c->specimens), err));
    return fail(err, c->worst, "%s", "");
}

tune_status command_check(const arguments *args, const char *subject, tune_error *err)
{
    checkup c = {.args = args};
    const tune_status status = check(&c, subject, err);
    buffer_free(&c.sizes);
    buffer_free(&c.specimens);
    spec_close(c.spec);
    return status;
}
