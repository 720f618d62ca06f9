#include "lookup/choose.h"

#include "lookup/forecast.h"

#include <math.h>

enum { FIRST_RUNNERS_UP = 32, OLDEST_ARCH = 50 };

typedef struct {
    catalog *catalog;
    setting asked;
    neighbourhood own; /* all zero for a device that the database does not know */
    chosen_config *out;
    bool found;
    bool withheld;           /* an allowed configuration was passed over as unproven */
    tune_error launch_error; /* the first failure to plan a launch, unless TUNE_OK */
} config_search;

/* If several cards match the device, this prefers one that the kernel was tuned on. */
static const gpu_model *card_of(const catalog *c, const device *device)
{
    const gpu_model *found = NULL;
    for (size_t i = 0; i < ITEM_COUNT(gpu_model, &c->cards); i++) {
        const gpu_model *own = &ITEMS(gpu_model, &c->cards)[i];
        if (devices_agree(&own->device, device) && (!found || (own->sizes && !found->sizes)))
            found = own;
    }
    return found;
}

/* NULL if no card has a winner. */
static tune_status only_card(catalog *c, const gpu_model **out, tune_error *err)
{
    *out = NULL;
    for (size_t i = 0; i < ITEM_COUNT(gpu_model, &c->cards); i++) {
        const gpu_model *own = &ITEMS(gpu_model, &c->cards)[i];
        bool tuned;
        TRY(catalog_card_has_winner(c, own, &tuned, err));
        if (tuned && *out)
            return fail(err, TUNE_BAD_INPUT,
                        "%s is tuned for several GPUs, such as '%s' and '%s': name the device",
                        spec_about(c->spec)->label, (*out)->device.name, own->device.name);
        *out = tuned ? own : *out;
    }
    return TUNE_OK;
}

tune_status choose_device(catalog *c, const device *named, device *out, tune_error *err)
{
    const gpu_model *found = named->sms ? NULL : card_of(c, named);
    if (!*named->name && !named->arch)
        TRY(only_card(c, &found, err));
    *out = found && (found->device.arch || !named->arch) ? found->device : *named;
    return TUNE_OK;
}

/* If the device's architecture is unknown, assume only the limits that it is known to have run
 * within. */
static tune_status find_limits(const config_search *q, device *limits, tune_error *err)
{
    *limits = *q->asked.device;
    const chosen_config *c = q->out;
    if (limits->arch)
        return TUNE_OK;
    if (!c->from || c->card != q->own.card) {
        limits->arch = OLDEST_ARCH;
        return TUNE_OK;
    }
    launch_plan ran;
    TRY(spec_launch(q->catalog->spec, (setting){&c->timed.size, limits, &c->config}, &ran, err));
    for (int s = 0; s < ran.step_count; s++)
        if (ran.steps[s].shared > limits->max_shared && ran.steps[s].shared < INT32_MAX)
            limits->max_shared = (int)ran.steps[s].shared;
    return TUNE_OK;
}

/* `most` is the most that any step needed where it was measured. */
static tune_status check_limits(config_search *q, resources most, tune_error *err)
{
    const chosen_config *c = q->out;
    const bool one_step = c->plan.step_count + c->plan.skipped_count == 1;
    /* Registers are allotted anew for another architecture. */
    if (!one_step || (c->card && c->card->device.arch != q->asked.device->arch))
        most.registers = 0;
    /* The figure is the largest of any step. Applying it to every step could reject a launch that
     * this very card has run. */
    if (!one_step && c->card == q->own.card)
        most.static_shared = 0;
    resources needs[MAX_STEPS];
    for (int s = 0; s < MAX_STEPS; s++)
        needs[s] = most;
    device limits;
    TRY(find_limits(q, &limits, err));
    q->found = launch_plan_fits(&c->plan, needs, &limits, NULL) == TUNE_OK;
    return TUNE_OK;
}

/* Whether the configuration failed at the size asked. If nothing was correct there, a fault of any
 * configuration of its variant counts too, since the run may have given up on that size before
 * trying this one. */
static bool has_failed_here(const config_search *q, point point)
{
    const tuned_size *here = q->own.here;
    for (size_t i = 0; here && i < row_count(here); i++)
        if (row_at(here, i)->point == point)
            return row_at(here, i)->verdict != VERDICT_OK;
    if (!here || here->origin != ORIGIN_MEASURED)
        return false;
    bool code_has_failed = false;
    for (size_t i = 0; i < row_count(here) && row_at(here, 0)->verdict != VERDICT_OK; i++) {
        choice failed;
        point_to_choice(&spec_about(q->catalog->spec)->layout, row_at(here, i)->point, &failed);
        code_has_failed |=
            verdict_is_fault(row_at(here, i)->verdict) && failed.variant == q->out->config.variant;
    }
    return code_has_failed;
}

/* Wrong results at one size make a configuration suspect at every size where it was not checked.
 * For the spec's default, which was never measured, any crash or compile error counts as well. */
static tune_status is_suspect(const config_search *q, point point, bool *suspect, tune_error *err)
{
    catalog *c = q->catalog;
    const chosen_config *choice = q->out;
    const gpu_model *own = q->own.card && q->own.card->sizes ? q->own.card : NULL;
    if (choice->from && choice->from == q->own.here) {
        /* It may have failed here in the other cache mode. Ask about any size first, since that
         * result is cached for all sizes. */
        TRY(catalog_has_fault(c, point, own, NULL, FAULT_WRONG, suspect, err));
        return *suspect ? catalog_has_fault(c, point, own, q->asked.size, FAULT_WRONG, suspect, err)
                        : TUNE_OK;
    }
    *suspect = has_failed_here(q, point);
    if (!*suspect)
        TRY(catalog_has_fault(c, point, choice->card, NULL, FAULT_WRONG, suspect, err));
    if (!*suspect && (own || !choice->from))
        TRY(catalog_has_fault(c, point, own, NULL,
                              choice->from ? FAULT_WRONG : FAULT_WRONG_OR_BROKEN, suspect, err));
    return TUNE_OK;
}

/* Decides whether the checks allow serving the configuration, and sets `checked`. As a rule it must
 * have been checked at or around the size. Three kinds are served unchecked, and marked so: the
 * default, rows that cannot be checked, and the rows of an unfinished search at their own size. */
static tune_status may_be_served(const config_search *q, point point, bool *is_servable,
                                 tune_error *err)
{
    chosen_config *c = q->out;
    const tuned_size *from = c->from;
    c->is_winner = from && row_at(from, 0)->point == point;
    const bool is_own_size = from && size_equal(&from->size, q->asked.size);
    const bool is_own_card = q->own.card && (!from || c->card == q->own.card);
    c->is_settled = from && from->is_settled;
    c->checked = TUNE_CHECKED_NO;
    *is_servable = is_own_size && c->is_winner && from->is_checked;
    if (*is_servable) {
        c->checked = is_own_card ? TUNE_CHECKED_HERE : TUNE_CHECKED_NO;
        return TUNE_OK;
    }
    servability known;
    TRY(catalog_servability(q->catalog, point, from ? c->card : q->own.card, q->asked.size, &known,
                            err));
    const bool needs_no_check =
        !from || from->cannot_be_checked || (is_own_size && !from->is_checked);
    *is_servable = known == SERVED_UNKNOWN ? needs_no_check : known != SERVED_NOT;
    /* A selector's member was also checked at each probe where it was timed. */
    const bool is_proven_near =
        c->selector ? known >= SERVED_PROVEN_AFAR &&
                          size_within_ratio(&c->timed.size, q->asked.size, NEAR_RATIO)
                    : known == SERVED_PROVEN && !q->own.is_far;
    if (is_proven_near && is_own_card)
        c->checked = TUNE_CHECKED_AROUND;
    return TUNE_OK;
}

/* Every answer passes through here, so this is what makes sure that an answer is valid at its
 * size. */
static tune_status try_config(config_search *q, point point, resources needs, tune_error *err)
{
    spec *spec = q->catalog->spec;
    point_to_config(&spec_about(spec)->layout, point, &q->out->config);
    const setting at = {q->asked.size, q->asked.device, &q->out->config};
    bool allowed, suspect, is_servable = false;
    TRY(spec_allows(spec, at, &allowed, err));
    if (!allowed)
        return TUNE_OK;
    TRY(is_suspect(q, point, &suspect, err));
    if (!suspect)
        TRY(may_be_served(q, point, &is_servable, err));
    q->withheld |= !is_servable;
    if (!is_servable)
        return TUNE_OK;
    tune_error why;
    const tune_status status = spec_launch(spec, at, &q->out->plan, &why);
    if (status == TUNE_OK)
        return check_limits(q, needs, err);
    if (!spec_failed_only_here(spec, status))
        return fail(err, status, "%s", why.message);
    /* Go on: another configuration may fit this size, or may not need the argument that
     * overflows. */
    if (q->launch_error.status == TUNE_OK)
        error_set(&q->launch_error, status, "%s", why.message);
    return TUNE_OK;
}

static tune_status try_row(config_search *q, const gpu_model *card, const tuned_size *t,
                           const tuned_row *row, tune_error *err)
{
    q->out->card = card;
    q->out->from = t;
    q->out->timed = (timed_size){t->size, row->time_us};
    q->out->metrics = row->metrics;
    q->out->selector = NULL;
    return row->verdict == VERDICT_OK ? try_config(q, row->point, row->needs, err) : TUNE_OK;
}

static tune_status try_default(config_search *q, tune_error *err)
{
    spec *spec = q->catalog->spec;
    bool has_default;
    TRY(spec_default(spec, q->asked, &q->out->config, &has_default, err));
    if (!has_default)
        return TUNE_OK;
    q->out->card = NULL;
    q->out->from = NULL;
    q->out->timed = (timed_size){0};
    q->out->metrics = NULL;
    q->out->selector = NULL;
    return try_config(q, point_of_config(&spec_about(spec)->layout, &q->out->config),
                      (resources){0}, err);
}

/* Tries the winner, then its runners-up. More rows are read only when those already read do not
 * suit. */
static tune_status try_size(config_search *q, const gpu_model *card, tuned_size *t, tune_error *err)
{
    for (size_t i = 0; !q->found; i++) {
        const size_t batch = i == 0 ? 1 : i < FIRST_RUNNERS_UP ? FIRST_RUNNERS_UP : ALL_ROWS;
        if (i >= row_count(t))
            TRY(catalog_read_rows(q->catalog, t, batch, err));
        if (i >= row_count(t))
            break;
        TRY(try_row(q, card, t, row_at(t, i), err));
    }
    return TUNE_OK;
}

static tune_status try_member(config_search *q, const neighbourhood *near, const selector *s,
                              int position, tune_error *err)
{
    const selector_member *m = selector_member_at(s, position);
    q->out->card = near->card;
    q->out->from = near->sizes[0];
    q->out->timed = *member_nearest_time(m, q->asked.size);
    q->out->metrics = NULL;
    q->out->selector = s;
    return m->point == NO_POINT ? TUNE_OK : try_config(q, m->point, m->needs, err);
}

static tune_status try_selector(config_search *q, const neighbourhood *near, tune_error *err)
{
    const selector *s;
    int order[MAX_MEMBERS];
    TRY(catalog_read_selector(q->catalog, near->selector, &s, err));
    selector_rank(s, q->asked.size, q->asked.device, order);
    for (int i = 0; i < selector_member_count(s) && !q->found; i++)
        TRY(try_member(q, near, s, order[i], err));
    return TUNE_OK;
}

static tune_status try_card(config_search *q, const neighbourhood *near, tune_error *err)
{
    if (near->here)
        TRY(try_size(q, near->card, near->here, err));
    else if (near->selector)
        TRY(try_selector(q, near, err));
    if (q->found)
        return TUNE_OK;
    forecasts expected;
    TRY(forecast_leaders(q->catalog, near, q->asked, &expected, err));
    for (forecast next; !q->found && forecasts_take_fastest(&expected, &next);)
        TRY(try_row(q, near->card, next.from, next.row, err));
    for (int i = 0; i < near->count && !q->found; i++)
        TRY(try_size(q, near->card, near->sizes[i], err));
    return TUNE_OK;
}

/* A tuned size that is far from the one asked is trusted only if its winner filled most SMs. One
 * that left them idle says little about other sizes. */
static tune_status is_trusted(const config_search *q, const neighbourhood *near, bool *trusted,
                              tune_error *err)
{
    *trusted = !near->is_far;
    if (*trusted)
        return TUNE_OK;
    spec *spec = q->catalog->spec;
    config winner;
    double blocks;
    point_to_config(&spec_about(spec)->layout, row_at(near->sizes[0], 0)->point, &winner);
    TRY(spec_blocks(spec, (setting){&near->sizes[0]->size, &near->card->device, &winner}, &blocks,
                    err));
    *trusted = blocks >= 0.75 * device_sms(&near->card->device);
    return TUNE_OK;
}

/* Tries the cards that are trusted at this size, then the default, then the other cards. */
static tune_status try_in_turn(config_search *q, const neighbourhood *cards, size_t count,
                               bool with_default, tune_error *err)
{
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < count && !q->found; i++) {
            bool trusted;
            TRY(is_trusted(q, &cards[i], &trusted, err));
            if (trusted == (round == 0))
                TRY(try_card(q, &cards[i], err));
        }
        if (round == 0 && with_default && !q->found)
            TRY(try_default(q, err));
    }
    return TUNE_OK;
}

static tune_status try_own_card(config_search *q, const gpu_model *own, tune_error *err)
{
    TRY(find_neighbourhood(q->catalog, own, q->asked.size, &q->own, err));
    if (q->own.here && q->own.here != q->own.sizes[0]) /* is_suspect needs its failures */
        TRY(catalog_read_rows(q->catalog, q->own.here, ALL_ROWS, err));
    if (q->own.count > 0)
        TRY(try_in_turn(q, &q->own, 1, q->own.is_far, err));
    const bool exact = q->own.here && q->out->from == q->own.here;
    q->out->match = exact ? TUNE_MATCH_EXACT : q->own.is_far ? TUNE_MATCH_FAR : TUNE_MATCH_NEAR;
    return TUNE_OK;
}

/* Ranks the cards to borrow from, lowest first: by architecture, then by the distance in size and
 * in SM count. */
static double dissimilarity(const config_search *q, const neighbourhood *near)
{
    const device *own = q->asked.device, *other = &near->card->device;
    return (own->arch ? 1e8 * arch_distance(own->arch, other->arch) : 0) +
           size_distance(&near->sizes[0]->size, q->asked.size) +
           fabs(log2((double)device_sms(own) / device_sms(other)));
}

static tune_status try_other_cards(config_search *q, tune_error *err)
{
    SCOPED(buffer) sorted = {0};
    neighbourhood *others =
        buffer_extend(&sorted, ITEM_COUNT(gpu_model, &q->catalog->cards) * sizeof *others);
    TRY(buffer_status(&sorted, err));
    size_t count = 0;
    for (size_t i = 0; i < ITEM_COUNT(gpu_model, &q->catalog->cards); i++) {
        const gpu_model *other = &ITEMS(gpu_model, &q->catalog->cards)[i];
        neighbourhood found = {0};
        if (other != q->own.card)
            TRY(find_neighbourhood(q->catalog, other, q->asked.size, &found, err));
        if (found.count == 0)
            continue;
        size_t at = count++;
        for (; at > 0 && dissimilarity(q, &others[at - 1]) > dissimilarity(q, &found); at--)
            others[at] = others[at - 1];
        others[at] = found;
    }
    TRY(try_in_turn(q, others, count, true, err));
    q->out->match = q->out->from ? TUNE_MATCH_BORROWED : TUNE_MATCH_DEFAULT;
    return TUNE_OK;
}

tune_status choose_may_serve(catalog *c, const device *device, const size *size, point member,
                             bool *may, tune_error *err)
{
    chosen_config choice;
    config_search q = {.catalog = c, .asked = {size, device, NULL}, .out = &choice};
    const gpu_model *own = card_of(c, device);
    const selector *s = NULL;
    if (own)
        TRY(find_neighbourhood(c, own, size, &q.own, err));
    if (q.own.selector)
        TRY(catalog_read_selector(c, q.own.selector, &s, err));
    for (int i = 0; s && i < selector_member_count(s); i++)
        if (selector_member_at(s, i)->point == member)
            TRY(try_member(&q, &q.own, s, i, err));
    *may = q.found;
    return TUNE_OK;
}

tune_status choose_config(catalog *c, const device *device, const size *size, chosen_config *out,
                          tune_error *err)
{
    config_search q = {.catalog = c, .asked = {size, device, NULL}, .out = out};
    out->from = NULL;
    const gpu_model *own = card_of(c, device);
    if (own)
        TRY(try_own_card(&q, own, err));
    if (!q.found)
        TRY(try_other_cards(&q, err));
    if (q.found)
        return TUNE_OK;
    if (q.launch_error.status != TUNE_OK)
        return fail(err, q.launch_error.status, "%s", q.launch_error.message);
    return fail(err, TUNE_NO_ANSWER,
                "no measured configuration of %s suits size %s, and no default does%s",
                spec_about(c->spec)->label, size_format(size).text,
                q.withheld ? ": those that the constraints allow have failed, or were not checked, "
                             "at sizes like it. Tune this size"
                           : "");
}
