/* spec_warnings.c - what a run or a check tells a spec's author before it starts. */
#include "lua/spec/spec_advice.h"

#include "base/builtin.h"
#include "lua/spec/spec_parts.h"

#include <stdio.h>
#include <string.h>

/* A spec that fails at this size is left for the run to report. */
static const char *constraint_against_default(spec *s, const device *device, const size *size)
{
    config c;
    bool found = false;
    const char *place = NULL;
    if (spec_default(s, (setting){size, device, NULL}, &c, &found, NULL) == TUNE_OK && found)
        spec_broken_constraint(s, (setting){size, device, &c}, &place, NULL);
    return place;
}

static void note_broken_default(spec *s, const device *device, const size *sizes, size_t count,
                                const notifier *to)
{
    const char *first_place = NULL;
    size_t first = 0, others = 0;
    for (size_t i = 0; i < count; i++) {
        const char *place = constraint_against_default(s, device, &sizes[i]);
        others += place && first_place;
        if (place && !first_place) {
            first_place = place;
            first = i;
        }
    }
    if (!first_place)
        return;
    char more[64] = "";
    if (others)
        snprintf(more, sizeof more, ", and one at %zu more size%s", others, others == 1 ? "" : "s");
    notify_note(to, "the default breaks the constraint at %s at size %s%s, so it is left out there",
                first_place, size_format(&sizes[first]).text, more);
}

static void warn_of_name(const spec *s, const notifier *to)
{
    const char *name = spec_about(s)->name, *built_in = builtin_spec(name);
    if (built_in && strcmp(built_in, bundle_at(spec_files(s), 0).text) != 0)
        notify_warning(to,
                       "a built-in kernel is named %s too, and tuning either makes the other's "
                       "results stale: give the spec another name",
                       name);
}

/* A check that cannot be set up is skipped, so a Lua reference that fails on nil is refused here.
 * What fails with no buffer null is left for the run to report. */
static tune_status try_null_sets(spec *s, setting at, tune_error *err)
{
    bool has_optional = false;
    for (int i = 0; i < s->info.arg_count; i++)
        has_optional |= s->recipes[0].args[i].is_optional;
    problem p;
    if (!has_optional || !s->expected.takes_buffers || spec_problem(s, at, &p, NULL) != TUNE_OK)
        return TUNE_OK;
    for (int set = 0; set < p.null_sets; set++) {
        tune_error why;
        if (spec_problem_with(s, at, INPUTS_NULL + set, &p, &why) == TUNE_OK)
            continue;
        SCOPED(buffer) names = {0};
        problem_write_nulls(&p, &names);
        return fail(err, why.status, "with the optional %s as nil: %s", buffer_text(&names),
                    why.message);
    }
    return TUNE_OK;
}

tune_status spec_advise(spec *s, const device *device, const size *sizes, size_t count,
                        const notifier *to, tune_error *err)
{
    if (count == 0)
        return TUNE_OK;
    warn_of_name(s, to);
    if (spec_about(s)->is_unchecked)
        notify_note(to, "every output has check = \"none\", so answers are marked as not checked");
    else if (!spec_about(s)->has_output)
        notify_note(to, "no argument has the role out or inout, so there is no output to check");
    TRY(spec_warn_of_args(s, (setting){sizes, device, NULL}, to, err));
    TRY(try_null_sets(s, (setting){sizes, device, NULL}, err));
    SCOPED(buffer) warnings = {0};
    const tune_status status =
        spec_unused_tunables(s, (setting){sizes, device, NULL}, &warnings, err);
    FOR_EACH_ITEM (warning, &warnings)
        notify_warning(to, "%s", warning);
    note_broken_default(s, device, sizes, count, to);
    if (*s->foreign_name)
        notify_warning(to, "%s", s->foreign_name);
    return status;
}
