#include "lua/spec/spec_metrics.h"

#include "base/text.h"
#include "lua/spec/spec_parts.h"

#include <math.h>
#include <string.h>

enum { RATE_COUNT = 2 };
static const char *const rate_names[RATE_COUNT] = {"tflop_s", "gb_s"};
static const double rate_units[RATE_COUNT] = {1e6, 1e3}; /* in a microsecond */

static const field *work_of(const spec *s, int rate)
{
    return rate == 0 ? &s->flops : &s->bytes;
}

static bool work_varies(const spec *s, int rate)
{
    return field_needs(work_of(s, rate), FROM_ANY_TUNABLE);
}

static const field *find_metric(const spec *s, const char *name)
{
    const int index = text_index(name, s->info.metric_names, (size_t)s->info.metric_count);
    return index < 0 ? NULL : &s->metrics[index];
}

static bool needs_measured(const field *f, int which)
{
    for (int i = 0; f && i < f->input_count; i++)
        if (f->inputs[i].from == FROM_MEASURED && f->inputs[i].index == which)
            return true;
    return false;
}

static bool needs_energy(const field *f)
{
    return needs_measured(f, MEASURED_ENERGY) || needs_measured(f, MEASURED_WATTS);
}

bool spec_objective_needs_energy(const spec *spec, const objective *o)
{
    return strcmp(o->metric, "energy") == 0 || strcmp(o->metric, "watts") == 0 ||
           needs_energy(find_metric(spec, o->metric));
}

bool spec_objective_needs_time(const spec *spec, const objective *o)
{
    const field *f = find_metric(spec, o->metric);
    return !f || needs_measured(f, MEASURED_TIME);
}

tune_status spec_check_objective(const spec *spec, objective *o, tune_error *err)
{
    const char *known[3 + RATE_COUNT + MAX_SPEC_METRICS] = {"time", "energy", "watts"};
    size_t count = 3;
    for (int i = 0; i < RATE_COUNT; i++)
        if (work_of(spec, i)->ref)
            known[count++] = rate_names[i];
    for (int i = 0; i < spec->info.metric_count; i++)
        known[count++] = spec->info.metric_names[i];
    const int rate =
        find_metric(spec, o->metric) ? -1 : text_index(o->metric, rate_names, RATE_COUNT);
    if (rate >= 0 && !work_of(spec, rate)->ref)
        return fail(err, TUNE_BAD_INPUT, "the objective %s needs the spec to give `%s`", o->metric,
                    work_of(spec, rate)->name);
    if (rate >= 0 && !o->maximizes)
        return fail(err, TUNE_BAD_INPUT, "%s can only be maximized", o->metric);
    if (text_index(objective_name(o), known, count) < 0)
        return fail_unknown_name("objective", o->metric, known, count, err);
    if (rate >= 0 && !work_varies(spec, rate))
        *o = (objective){0};
    return TUNE_OK;
}

static void read_metric(lua_State *L, spec *s, int table, const char *name)
{
    static const char *const taken[] = {"time",  "time_us",       "energy",
                                        "watts", "energy_spread", "watts_spread"};
    if (!metric_name_is_valid(name) || strchr(name, ':'))
        spec_fail(L, s, "metrics", "a name is a line of 1 to %d bytes, with no ':'",
                  METRIC_NAME_BYTES - 1);
    if (text_index(name, taken, COUNT(taken)) >= 0)
        spec_fail(L, s, "metrics", "'%s' is what tune measures; choose another name", name);
    field *f = &s->metrics[s->info.metric_count];
    *f = field_read(L, s, table, spec_keep_text(L, s, name),
                    (scope){.problem = true, .measured = true});
    if (!f->is_function)
        spec_fail(L, s, "metrics", "'%s' must be a function, such as function(time_us, n)", name);
    for (int rate = 0; rate < RATE_COUNT; rate++)
        if (needs_measured(f, MEASURED_FLOPS + rate) && !work_of(s, rate)->ref)
            field_fail(L, &(question){.spec = s}, f, "the spec does not give `%s`",
                       work_of(s, rate)->name);
    s->info.metric_names[s->info.metric_count++] = f->name;
}

/* Turns the `objective` on top of the stack into the text that --objective takes. */
static const char *objective_as_text(lua_State *L, const spec *s)
{
    static const char *const keys[] = {"maximize", "minimize"};
    const char *way = "";
    if (lua_istable(L, -1)) {
        table_check_keys(L, s, -1, "objective", 0, keys, COUNT(keys));
        const bool maximizes = table_has(L, -1, keys[0]);
        way = maximizes ? "max:" : "min:";
        if (maximizes != table_has(L, -1, keys[1]))
            lua_getfield(L, -1, keys[!maximizes]);
    }
    if (lua_type(L, -1) != LUA_TSTRING)
        spec_fail(L, s, "objective", "expected a name, or { maximize = \"name\" }");
    return lua_pushfstring(L, "%s%s", way, lua_tostring(L, -1));
}

/* Times for different amounts of work cannot be compared, so there a rate takes their place. */
objective spec_speed_objective(const spec *spec)
{
    const int rate = spec->flops.ref ? 0 : 1;
    objective speed = {.maximizes = work_varies(spec, rate)};
    text_copy(speed.metric, sizeof speed.metric, speed.maximizes ? rate_names[rate] : "");
    return speed;
}

static void read_objective(lua_State *L, spec *s)
{
    s->info.objective = spec_speed_objective(s);
    if (field_push_fixed(L, s, SPEC_TABLE, "objective") == LUA_TNIL)
        return;
    const char *text = objective_as_text(L, s);
    tune_error *err = sandbox_error(L);
    if (objective_parse(text, 0, &(objective){0}, &s->info.objective, err) != TUNE_OK ||
        spec_check_objective(s, &s->info.objective, err) != TUNE_OK)
        spec_fail(L, s, "objective", "%s", err->message);
}

void metrics_read(lua_State *L, spec *s)
{
    const int base = lua_gettop(L), table = base + 1, names = base + 2;
    const bool any = field_push_fixed(L, s, SPEC_TABLE, "metrics") != LUA_TNIL;
    const int count = any ? table_push_keys(L, s, table, "metrics") : 0;
    if (count > MAX_SPEC_METRICS)
        spec_fail(L, s, "metrics", "over the limit of %d", MAX_SPEC_METRICS);
    for (int i = 1; i <= count; i++)
        read_metric(L, s, table, list_text(L, s, names, i, "metrics"));
    read_objective(L, s);
    lua_settop(L, base);
}

/* Of the value on top of the stack, which is no finite number. */
static const char *describe_non_number(lua_State *L)
{
    if (lua_type(L, -1) == LUA_TNUMBER)
        return isnan(lua_tonumber(L, -1)) ? "NaN" : "infinity";
    return lua_isnil(L, -1) ? "nil" : lua_pushfstring(L, "a %s", luaL_typename(L, -1));
}

static void ask_metrics(lua_State *L, const question *q)
{
    spec *s = q->spec;
    outcome *result = q->out;
    const energy_reading energy = outcome_energy(result);
    s->measured[MEASURED_TIME] = result->time_us;
    s->measured[MEASURED_ENERGY] = energy.joules;
    s->measured[MEASURED_WATTS] = energy.watts;
    for (int rate = 0; rate < RATE_COUNT; rate++) {
        const double work = s->measured[MEASURED_FLOPS + rate] = amount_of(L, q, work_of(s, rate));
        if (work_varies(s, rate))
            outcome_set_metric(result, rate_names[rate], work / result->time_us / rate_units[rate]);
    }
    for (const field *f = s->metrics; f < s->metrics + s->info.metric_count; f++) {
        if (needs_energy(f) && energy.joules == 0)
            continue;
        if (field_push(L, q, f) != LUA_TNUMBER || !isfinite(lua_tonumber(L, -1)))
            field_fail(L, q, f, "a metric must be a finite number, not %s", describe_non_number(L));
        outcome_set_metric(result, f->name, lua_tonumber(L, -1));
        lua_pop(L, 1);
    }
}

bool spec_has_metrics(const spec *spec)
{
    return spec->info.metric_count > 0 || work_varies(spec, 0) || work_varies(spec, 1);
}

tune_status spec_add_metrics(spec *spec, setting at, outcome *result, tune_error *err)
{
    const bool is_timed = result->verdict == VERDICT_OK && result->time_us > 0;
    return is_timed && spec_has_metrics(spec) ? spec_ask(spec, ask_metrics, at, result, err)
                                              : TUNE_OK;
}
