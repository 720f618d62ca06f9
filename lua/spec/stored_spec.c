#include "lua/spec/stored_spec.h"

#include "base/hash.h"
#include "db/objectives.h"
#include "lua/spec/bare_spec.h"
#include "lua/spec/spec_metrics.h"
#include "lua/spec/spec_set.h"

#include <string.h>

typedef struct {
    spec *spec;
    size size; /* the problem below is for this size and device */
    device device;
    tune_status problem_status;
    problem problem;
    const map *kept;
} staleness_check;

static tune_status compare_code(staleness_check *check, const char *json, uint64_t code,
                                bool *current, tune_error *err)
{
    const layout *layout = &spec_about(check->spec)->layout;
    const point point = point_of_json(layout, json);
    if (point == NO_POINT)
        return TUNE_OK;
    config c;
    point_to_config(layout, point, &c);
    const setting at = {&check->size, &check->device, &c};
    bool allowed;
    TRY(spec_allows(check->spec, at, &allowed, err));
    uint64_t now = 0;
    if (allowed)
        TRY(spec_code_hash(check->spec, at, &check->problem, &now, err));
    *current = allowed && now == code;
    return TUNE_OK;
}

/* A row is also stale if the spec fails on it, as when the spec now has other dimensions. */
static tune_status is_current(void *context, const device *device, const size *size,
                              const char *json, uint64_t code, bool *current, tune_error *err)
{
    staleness_check *check = context;
    size_t kept_code = 0;
    const bool is_decided = check->kept && map_find(check->kept, hash_text(0, json), &kept_code);
    *current = is_decided && kept_code == code;
    if (is_decided || size->rank != spec_about(check->spec)->rank)
        return TUNE_OK;
    if (!size_equal(size, &check->size) || !device_equal(device, &check->device)) {
        check->size = *size;
        check->device = *device;
        check->problem_status =
            spec_problem(check->spec, (setting){size, device, NULL}, &check->problem, err);
    }
    const tune_status status = check->problem_status == TUNE_OK
                                   ? compare_code(check, json, code, current, err)
                                   : check->problem_status;
    return status == TUNE_NO_MEMORY || status == TUNE_INTERRUPTED ? status : TUNE_OK;
}

/* An imported row keeps the metrics that it came with. A metric that fails is left out here, and
 * the run that meets it says why. */
static tune_status derive_metrics(void *context, const stored_problem *p, const char *json,
                                  outcome *result, tune_error *err)
{
    spec *s = ((staleness_check *)context)->spec;
    const point point = point_of_json(&spec_about(s)->layout, json);
    if (p->origin != ORIGIN_IMPORTED) {
        const energy_reading energy = outcome_energy(result);
        *result = (outcome){.time_us = result->time_us};
        outcome_set_energy(result, energy);
    }
    if (point == NO_POINT)
        return TUNE_OK;
    config c;
    point_to_config(&spec_about(s)->layout, point, &c);
    const tune_status status =
        spec_add_metrics(s, (setting){&p->size, &p->device, &c}, result, err);
    return spec_failed_only_here(s, status) ? TUNE_OK : status;
}

static kernel_code code_of(staleness_check *check)
{
    const spec_info *info = spec_about(check->spec);
    return (kernel_code){info->label,
                         info->name,
                         info->options,
                         spec_files(check->spec),
                         is_current,
                         derive_metrics,
                         spec_has_metrics(check->spec),
                         check};
}

tune_status spec_store(db *d, spec *s, kernel_ref *out, int64_t *newly_stale, tune_error *err)
{
    staleness_check check = {.spec = s};
    const kernel_code code = code_of(&check);
    TRY(db_put_kernel(d, &code, out, newly_stale, err));
    return spec_is_bare(s) ? TUNE_OK : db_put_objective(d, out->id, &spec_about(s)->objective, err);
}

tune_status spec_review(db *d, spec *s, const stored_problem *stored, const problem *now,
                        const map *kept, tune_error *err)
{
    staleness_check check = {s, stored->size, stored->device, TUNE_OK, *now, kept};
    const kernel_code code = {.is_current = is_current, .context = &check};
    TRY(db_begin(d, err));
    return db_end(d, db_update_staleness(d, &code, stored, err), err);
}

tune_status spec_revive(db *d, spec *s, int64_t kernel, tune_error *err)
{
    staleness_check check = {.spec = s};
    const kernel_code code = code_of(&check);
    return db_revive_rows(d, &code, kernel, err);
}

tune_status spec_choose_objective(db *d, int64_t kernel, const spec *s, const char *text,
                                  double within, objective *out, tune_error *err)
{
    objective own;
    TRY(db_get_objective(d, kernel, &own, err));
    TRY(objective_parse(text, within, &own, out, err));
    if (!text || strcmp(out->metric, own.metric) == 0)
        return TUNE_OK;
    tune_error unknown;
    const tune_status known = spec_check_objective(s, out, &unknown);
    bool is_stored = objective_is_time(out);
    if (!is_stored)
        TRY(db_has_metric(d, kernel, out->metric, &is_stored, err));
    if (is_stored)
        return TUNE_OK;
    if (known != TUNE_OK)
        return fail(err, known, "%s", unknown.message);
    return fail(err, TUNE_NO_ANSWER, "no result of %s has its %s; tune it with --objective %s",
                spec_about(s)->label, out->metric, text);
}

typedef tune_status loader(bundle *files, const char *options, spec **out, tune_error *err);

static tune_status fetch(db *d, int64_t kernel, loader *load, spec **out, tune_error *err)
{
    *out = NULL;
    bundle *files;
    SCOPED(buffer) options = {0};
    tune_status status = db_get_kernel(d, kernel, &files, &options, err);
    if (status == TUNE_OK)
        status = load(files, buffer_text(&options), out, err);
    if (status == TUNE_BAD_INPUT)
        return fail(err, TUNE_DATABASE, "%s: its copy of the spec does not load: %s", db_path(d),
                    err ? err->message : "");
    return status;
}

tune_status spec_fetch(db *d, int64_t kernel, spec **out, tune_error *err)
{
    return fetch(d, kernel, spec_load, out, err);
}

tune_status spec_fetch_for_launches(db *d, int64_t kernel, spec **out, tune_error *err)
{
    return fetch(d, kernel, spec_load_for_launches, out, err);
}

/* The caller ends *d with db_close either way. */
static tune_status open_at_kernel(const char *path, const char *kernel, db **d, int64_t *id,
                                  tune_error *err)
{
    db_recover(path);
    TRY(db_open(path, DB_READ, d, err));
    return db_find_kernel(*d, kernel, id, err);
}

tune_status spec_adopt_stored_values(spec *s, const char *path, tune_error *err)
{
    db *d;
    int64_t id;
    bundle *stored = NULL;
    /* Ignore errors here: opening the database for writing reports them later. */
    if (open_at_kernel(path, spec_about(s)->label, &d, &id, err) == TUNE_OK)
        db_get_kernel(d, id, &stored, NULL, err);
    const tune_status status = stored ? spec_adopt_values(s, stored, err) : TUNE_OK;
    bundle_destroy(stored);
    db_close(d);
    return status;
}

tune_status spec_fetch_from_file(const char *path, const char *kernel, spec **out, tune_error *err)
{
    *out = NULL;
    db *d;
    int64_t id;
    tune_status status = open_at_kernel(path, kernel, &d, &id, err);
    if (status == TUNE_OK)
        status = spec_fetch(d, id, out, err);
    db_close(d);
    return status;
}
