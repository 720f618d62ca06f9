/* field.c - the one rule of a spec: a field is a value or a function, and a function's parameter
 * names say what it needs. */
#include "lua/spec/spec_parts.h"

#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define IF_IT_CHANGES_WORK "; if that changes the work, have `flops` or `bytes` name it"

const char *const measured_names[MEASURED_COUNT] = {"time_us", "energy", "watts", "flops", "bytes"};

bool is_any_tunable(const spec *s, const char *name)
{
    for (int v = 0; v < s->info.layout.count; v++)
        if (variant_find_tunable(&s->info.layout.variants[v], name) >= 0)
            return true;
    return false;
}

static const char *nearest_in_scope(const spec *s, scope scope, const char *name)
{
    const char *known[MAX_TUNABLES + MAX_RANK + MAX_OPTIONS + MEASURED_COUNT + 1] = {"device"};
    size_t count = 1;
    for (int i = 0; scope.measured && i < MEASURED_COUNT; i++)
        known[count++] = measured_names[i];
    for (int i = 0; scope.variant && i < scope.variant->count; i++)
        known[count++] = scope.variant->tunables[i].name;
    for (int i = 0; i < s->info.rank; i++)
        known[count++] = s->info.dimensions[i];
    for (int i = 0; i < s->option_count; i++)
        known[count++] = s->option_names[i];
    return text_nearest(name, known, count);
}

static bool find_input(const spec *s, scope scope, const char *name, field_input *out)
{
    const int tunable = scope.variant ? variant_find_tunable(scope.variant, name) : -1;
    const int dimension = text_index(name, s->info.dimensions, (size_t)s->info.rank);
    const int option = text_index(name, s->option_names, (size_t)s->option_count);
    *out = tunable >= 0     ? (field_input){FROM_TUNABLE, tunable}
           : dimension >= 0 ? (field_input){FROM_DIMENSION, dimension}
           : option >= 0    ? (field_input){FROM_OPTION, option}
                            : (field_input){FROM_DEVICE, 0};
    if (out->from == FROM_DEVICE && scope.arguments && spec_find_argument(s, name) >= 0)
        *out = (field_input){FROM_ARGUMENT, spec_find_argument(s, name)};
    if (out->from == FROM_DEVICE && scope.index && strcmp(name, "i") == 0)
        *out = (field_input){FROM_INDEX, 0};
    const int measured = scope.measured ? text_index(name, measured_names, MEASURED_COUNT) : -1;
    if (out->from == FROM_DEVICE && measured >= 0 && !is_any_tunable(s, name))
        *out = (field_input){FROM_MEASURED, measured};
    return out->from != FROM_DEVICE || strcmp(name, "device") == 0;
}

/* A field that belongs to no variant finds a tunable by its name, in whichever variant it meets. */
static bool bind_any_tunable(lua_State *L, spec *s, scope scope, const char *name, field_input *out)
{
    int index = text_index(name, s->any_tunables, (size_t)s->any_tunable_count);
    const bool is_work = index >= 0 && s->work_tunables >> index & 1;
    const bool may_name = scope.measured || scope.work == WORK_ANY || (scope.work && is_work);
    if (!scope.problem || !may_name || !is_any_tunable(s, name))
        return false;
    if (index < 0 && s->any_tunable_count == MAX_TUNABLES)
        spec_fail(L, s, "metrics", "they name over %d tunables", MAX_TUNABLES);
    if (index < 0)
        s->any_tunables[index = s->any_tunable_count++] = spec_keep_text(L, s, name);
    s->work_tunables |= (uint64_t)(scope.work != WORK_NONE) << index;
    s->reference_names_work |= scope.work && s->info.has_reference;
    *out = (field_input){FROM_ANY_TUNABLE, index};
    return true;
}

/* Pushes nil if the configuration's variant lacks it. */
static void push_any_tunable(lua_State *L, const question *q, const char *name)
{
    const config c = work_config(q);
    const int index = variant_find_tunable(&q->spec->info.layout.variants[c.variant], name);
    if (index < 0)
        lua_pushnil(L);
    else
        sandbox_push_value(L, c.values[index]);
}

static _Noreturn void refuse_name(lua_State *L, spec *s, const field *f, scope scope,
                                  const char *name)
{
    const question *q = &(question){.spec = s};
    if (!scope.problem)
        field_fail(L, q, f, "this field can depend on %soptions only, and '%s' is not one",
                   scope.variant ? "tunables and " : "", name);
    if (is_any_tunable(s, name) && scope.variant)
        field_fail(L, q, f, "'%s' is not a tunable of the variant '%s'", name, scope.variant->name);
    if (is_any_tunable(s, name))
        field_fail(L, q, f, "this field cannot depend on the tunable '%s'%s", name,
                   scope.work ? IF_IT_CHANGES_WORK : "");
    const char *nearest = nearest_in_scope(s, scope, name);
    if (nearest)
        field_fail(L, q, f, "unknown name '%s'; did you mean '%s'?", name, nearest);
    field_fail(L, q, f, "unknown name '%s': it is no tunable, dimension or option%s", name,
               scope.measured ? ", nor time_us, energy, watts, flops or bytes" : "");
}

/* The function is on top of the stack. */
static void bind_inputs(lua_State *L, spec *s, field *f, scope scope)
{
    lua_Debug about;
    lua_pushvalue(L, -1);
    if (!lua_getinfo(L, ">u", &about) || about.isvararg)
        field_fail(L, &(question){.spec = s}, f, "the function must name its parameters");
    f->input_count = about.nparams;
    f->inputs = spec_allocate(L, s, about.nparams, sizeof *f->inputs);
    for (int i = 0; i < f->input_count; i++) {
        const char *name = lua_getlocal(L, NULL, i + 1);
        field_input *in = &f->inputs[i];
        if (find_input(s, scope, name, in) &&
            (scope.problem || in->from == FROM_OPTION || in->from == FROM_TUNABLE))
            f->tunables |= in->from == FROM_TUNABLE ? UINT64_C(1) << in->index : 0;
        else if (bind_any_tunable(L, s, scope, name, in))
            continue;
        else if (scope.lenient && is_any_tunable(s, name))
            f->missing_tunable = spec_keep_text(L, s, name);
        else
            refuse_name(L, s, f, scope, name);
        f->per_element |= in->from == FROM_INDEX;
    }
}

field field_take(lua_State *L, spec *s, const char *name, scope scope)
{
    field f = {.name = name, .is_function = lua_isfunction(L, -1)};
    if (!lua_isnil(L, -1)) {
        lua_pushvalue(L, -1);
        f.ref = luaL_ref(L, LUA_REGISTRYINDEX);
    }
    if (f.is_function)
        bind_inputs(L, s, &f, scope);
    if (scope.variant)
        s->needed[scope.variant - s->info.layout.variants] |= f.tunables;
    lua_pop(L, 1);
    return f;
}

field field_read(lua_State *L, spec *s, int table, const char *name, scope scope)
{
    lua_getfield(L, table, name);
    return field_take(L, s, name, scope);
}

/* bind_inputs has made sure that q->at holds whatever an input names. */
void field_push_input(lua_State *L, const question *q, field_input in)
{
    if (in.from == FROM_TUNABLE && q->at.config)
        sandbox_push_value(L, q->at.config->values[in.index]);
    else if (in.from == FROM_DIMENSION && q->at.size)
        lua_pushinteger(L, q->at.size->extent[in.index]);
    else if (in.from == FROM_DEVICE && q->at.device)
        device_table_push(L, q->at.device);
    else if (in.from == FROM_ANY_TUNABLE)
        push_any_tunable(L, q, q->spec->any_tunables[in.index]);
    else if (in.from == FROM_MEASURED)
        lua_pushnumber(L, q->spec->measured[in.index]);
    else
        sandbox_push_value(L, q->spec->option_values[in.index]);
}

int field_push_all(lua_State *L, const question *q, const field *f)
{
    const int base = lua_gettop(L);
    if (f->missing_tunable)
        field_fail(L, &(question){.spec = q->spec}, f,
                   "the reference cannot depend on the tunable '%s'" IF_IT_CHANGES_WORK,
                   f->missing_tunable);
    if (f->ref)
        lua_rawgeti(L, LUA_REGISTRYINDEX, f->ref);
    if (f->is_function) {
        luaL_checkstack(L, f->input_count, NULL);
        for (int i = 0; i < f->input_count; i++)
            field_push_input(L, q, f->inputs[i]);
        lua_call(L, f->input_count, LUA_MULTRET);
        luaL_checkstack(L, LUA_MINSTACK, NULL);
    }
    if (lua_gettop(L) == base)
        lua_pushnil(L);
    return lua_gettop(L) - base;
}

int field_push(lua_State *L, const question *q, const field *f)
{
    lua_pop(L, field_push_all(L, q, f) - 1);
    return lua_type(L, -1);
}

void field_add_texts(lua_State *L, const question *q, const field *f, buffer *out)
{
    enum { MAX_TEXTS = 256 };
    if (f->missing_tunable)
        return;
    const int type = field_push(L, q, f);
    if (type == LUA_TSTRING)
        buffer_add_item(out, lua_tostring(L, -1));
    else if (type != LUA_TNIL)
        for (int i = 1, count = list_length(L, q->spec, -1, f->name, MAX_TEXTS); i <= count; i++)
            buffer_add_item(out, list_text(L, q->spec, -1, i, f->name));
    lua_pop(L, 1);
}

bool field_needs(const field *f, enum input_source from)
{
    for (int i = 0; i < f->input_count; i++)
        if (f->inputs[i].from == from)
            return true;
    return false;
}

double field_estimate(lua_State *L, const question *q, const field *f)
{
    if (!f->is_function || f->missing_tunable)
        return 0;
    luaL_checkstack(L, f->input_count + 1, NULL);
    lua_rawgeti(L, LUA_REGISTRYINDEX, f->ref);
    for (int i = 0; i < f->input_count; i++)
        if (f->inputs[i].from == FROM_DIMENSION)
            lua_pushnumber(L, (double)q->at.size->extent[f->inputs[i].index]);
        else
            field_push_input(L, q, f->inputs[i]);
    const double estimate = lua_pcall(L, f->input_count, 1, 0) == LUA_OK ? lua_tonumber(L, -1) : 0;
    lua_pop(L, 1);
    return isfinite(estimate) ? estimate : 0;
}

int field_resolve(lua_State *L, spec *s, const char *name)
{
    if (!lua_isfunction(L, -1))
        return lua_type(L, -1);
    const field f = field_take(L, s, name, (scope){0});
    return field_push(L, &(question){.spec = s}, &f);
}

int field_push_fixed(lua_State *L, spec *s, int table, const char *key)
{
    lua_getfield(L, table, key);
    return field_resolve(L, s, key);
}

/* A bit for each of the configuration's tunables that the field's function names. */
static uint64_t tunables_named(const question *q, const field *f)
{
    const config *c = q->at.config;
    uint64_t named = c ? f->tunables : 0;
    for (const field_input *in = f->inputs; in < f->inputs + f->input_count; in++)
        if (c && c->variant >= 0 && in->from == FROM_ANY_TUNABLE) {
            const int i = variant_find_tunable(&q->spec->info.layout.variants[c->variant],
                                               q->spec->any_tunables[in->index]);
            named |= i < 0 ? 0 : UINT64_C(1) << i;
        }
    return named;
}

/* Pushes " (at size 64 with BX=8)", naming what the field's function was given. */
static const char *push_inputs_note(lua_State *L, const question *q, const field *f)
{
    if (!q->at.size)
        return lua_pushliteral(L, "");
    lua_pushfstring(L, " (at size %s", size_format(q->at.size).text);
    const uint64_t named = tunables_named(q, f);
    for (uint64_t left = named; left; left &= left - 1) {
        const int i = __builtin_ctzll(left);
        lua_pushfstring(L, "%s%s=", left == named ? " with " : " ",
                        q->spec->info.layout.variants[q->at.config->variant].tunables[i].name);
        sandbox_push_value(L, q->at.config->values[i]);
        luaL_tolstring(L, -1, NULL);
        lua_remove(L, -2);
        lua_concat(L, 3);
    }
    lua_pushliteral(L, ")");
    lua_concat(L, 2);
    return lua_tostring(L, -1);
}

void field_fail(lua_State *L, const question *q, const field *f, const char *format, ...)
{
    char problem[512];
    va_list args;
    va_start(args, format);
    vsnprintf(problem, sizeof problem, format, args);
    va_end(args);
    if (!f->is_function)
        spec_fail(L, q->spec, f->name, "%s", problem);
    lua_Debug about = {0};
    lua_rawgeti(L, LUA_REGISTRYINDEX, f->ref);
    lua_getinfo(L, ">S", &about);
    sandbox_fail(L, TUNE_BAD_INPUT, "%s:%d: %s: %s%s", about.short_src, about.linedefined, f->name,
                 problem, push_inputs_note(L, q, f));
}
