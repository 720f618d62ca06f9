/* spec_problem.c - the buffers, their data, the amount of work and the baseline at one size. */
#include "lua/spec/spec_parts.h"

#include "base/hash.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* Pops a finite number. */
static double take_number(lua_State *L, const question *q, const field *f, const char *what)
{
    const double number = lua_tonumber(L, -1);
    if (lua_type(L, -1) != LUA_TNUMBER || !isfinite(number))
        field_fail(L, q, f, "%s must be a finite number, not %s", what,
                   luaL_tolstring(L, -1, NULL));
    lua_pop(L, 1);
    return number;
}

static double take_amount(lua_State *L, const question *q, const field *f, const char *what)
{
    if (lua_isnil(L, -1)) {
        lua_pop(L, 1);
        return 0;
    }
    const double number = take_number(L, q, f, what);
    if (number < 0)
        field_fail(L, q, f, "%s is negative", what);
    return number;
}

double amount_of(lua_State *L, const question *q, const field *f)
{
    field_push(L, q, f);
    return take_amount(L, q, f, "it");
}

static void read_fill(lua_State *L, const question *q, const spec_arg *arg, bool is_bool,
                      plan_buffer *out)
{
    static const char *const keys[] = {"file", "min", "max"};
    const int type = arg->fill.per_element ? LUA_TFUNCTION : field_push(L, q, &arg->fill);
    out->is_given = arg->fill.per_element;
    if (type == LUA_TTABLE) {
        out->is_given = lua_getfield(L, -1, "file") != LUA_TNIL;
        lua_pop(L, 1);
        table_check_keys(L, q->spec, -1, "fill", 0, keys, out->is_given ? 1 : COUNT(keys));
    }
    if (out->is_given)
        return;
    if (type == LUA_TNIL) {
        is_bool |= arg->type == TYPE_BOOL;
        out->min = is_bool ? 0 : type_is_real(arg->type) ? -1 : 1;
        out->max = is_bool || type_is_real(arg->type) ? 1 : 100;
    } else if (type == LUA_TTABLE) {
        lua_getfield(L, -1, "min");
        out->min = take_number(L, q, &arg->fill, "min");
        lua_getfield(L, -1, "max");
        out->max = take_number(L, q, &arg->fill, "max");
    } else {
        out->min = out->max = take_number(L, q, &arg->fill, "it");
    }
    uint64_t bits;
    if (out->min > out->max || !type_encode_real(arg->type, out->min, &bits) ||
        !type_encode_real(arg->type, out->max, &bits))
        field_fail(L, q, &arg->fill, "'%s': %g to %g is not a range of %s values", arg->name,
                   out->min, out->max, type_names[arg->type]);
}

static tolerance tolerance_of(lua_State *L, const question *q, const spec_arg *arg)
{
    static const char *const keys[] = {"abs", "rel"};
    const field *f = arg->tolerance.ref ? &arg->tolerance : &q->spec->tolerance;
    const int type = field_push(L, q, f);
    if (type == LUA_TTABLE) {
        table_check_keys(L, q->spec, -1, "tolerance", 0, keys, COUNT(keys));
        lua_getfield(L, -1, "abs");
        const double absolute = take_amount(L, q, f, "abs");
        lua_getfield(L, -1, "rel");
        return (tolerance){.abs = absolute, .rel = take_amount(L, q, f, "rel"), .is_stated = true};
    }
    if (type == LUA_TNIL)
        return tolerance_by_default(arg->type);
    /* A sum can cancel to nearly 0, so a single number is also relative to the mean magnitude. */
    const double relative = take_amount(L, q, f, "it");
    return (tolerance){.rel = relative, .typical = relative, .is_stated = true};
}

static double outliers_of(lua_State *L, const question *q, const spec_arg *arg)
{
    const double share = amount_of(L, q, &arg->outliers);
    if (share >= 1)
        field_fail(L, q, &arg->outliers,
                   "it is a share of the elements, such as 1e-6, and must be under 1");
    return share;
}

/* All configurations share a buffer, so it gets the greatest length that any of them needs. */
void find_lengths(lua_State *L, const question *q, int index, plan_buffer *out)
{
    const layout *layout = &q->spec->info.layout;
    out->shortest = UINT64_MAX;
    for (config c = {0}; c.variant < layout->count; c.variant++) {
        const spec_arg *arg = &q->spec->recipes[c.variant].args[index];
        const uint64_t count = subset_count(&layout->variants[c.variant], arg->amount.tunables);
        if (count > MAX_VALUES)
            field_fail(L, &(question){.spec = q->spec}, &arg->amount,
                       "it can depend on at most %d combinations of values", MAX_VALUES);
        for (uint64_t n = 0; n < count; n++) {
            subset_set(&layout->variants[c.variant], arg->amount.tunables, n, &c);
            const uint64_t length =
                length_of(L, &(question){q->spec, {q->at.size, q->at.device, &c}, NULL}, arg);
            out->length = length > out->length ? length : out->length;
            out->shortest = length < out->shortest ? length : out->shortest;
        }
    }
    if (out->shortest == 0 && out->length > 0 && role_is_output(out->role))
        spec_fail(L, q->spec, "len",
                  "'%s' is empty for some values of the tunables at size %s, so "
                  "nothing of it could be compared",
                  out->name, size_format(q->at.size).text);
}

static void plan_buffer_of(lua_State *L, const question *q, int index, plan_buffer *out)
{
    const spec_arg *arg = &q->spec->recipes[0].args[index];
    const int base = lua_gettop(L);
    text_copy(out->name, sizeof out->name, arg->name);
    out->role = arg->role;
    out->type = arg->type;
    out->check = arg->check;
    out->equal_nan = arg->equal_nan;
    out->align = arg->align;
    out->is_optional = arg->is_optional;
    if (role_is_input(arg->role) || role_is_output(arg->role))
        find_lengths(L, q, index, out);
    if (role_is_input(arg->role))
        read_fill(L, q, arg, q->spec->bool_buffers >> index & 1 && type_size(arg->type) == 1, out);
    if (role_is_output(arg->role)) {
        out->tolerance = tolerance_of(L, q, arg);
        out->outliers = outliers_of(L, q, arg);
    }
    handle_plan(L, q, arg, out);
    lua_settop(L, base);
}

static void push_gemm_field(lua_State *L, const question *q, const char *key)
{
    if (lua_getfield(L, -1, key) == LUA_TNIL)
        field_fail(L, q, &q->spec->baseline, "a gemm needs the field %s", key);
}

static int64_t gemm_extent(lua_State *L, const question *q, const char *key)
{
    push_gemm_field(L, q, key);
    const int64_t count = count_at(L, q, &q->spec->baseline, -1, INT32_MAX);
    lua_pop(L, 1);
    return count;
}

static int gemm_operand(lua_State *L, const question *q, const char *key, int64_t length)
{
    const problem *p = q->out;
    const spec_info *info = &q->spec->info;
    push_gemm_field(L, q, key);
    const int index = choose_name(L, q->spec, "baseline", "argument", luaL_tolstring(L, -1, NULL),
                                  info->arg_names, (size_t)info->arg_count);
    lua_pop(L, 2);
    const plan_buffer *b = &p->plan.buffers[index];
    if (!(*key == 'c' ? role_is_output(b->role) : b->role == ROLE_IN) ||
        b->length < (uint64_t)length)
        field_fail(L, q, &q->spec->baseline, "'%s' must be an %s buffer of %lld elements", b->name,
                   *key == 'c' ? "out or inout" : "in", (long long)length);
    return index;
}

static bool gemm_flag(lua_State *L, const question *q, const char *key)
{
    if (lua_getfield(L, -1, key) != LUA_TNIL && !lua_isboolean(L, -1))
        field_fail(L, q, &q->spec->baseline, "%s must be true or false", key);
    const bool is_set = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return is_set;
}

static void read_gemm_precision(lua_State *L, const question *q, plan_baseline *out)
{
    const field *f = &q->spec->baseline;
    const plan_buffer *buffers = ((const problem *)q->out)->plan.buffers;
    const data_type type = buffers[out->c].type;
    if (buffers[out->a].type != type || buffers[out->b].type != type ||
        (out->has_bias && buffers[out->bias].type != type) ||
        (type != TYPE_F32 && type != TYPE_BF16 && type != TYPE_F16))
        field_fail(L, q, f, "a gemm's buffers must be all f32, all bf16 or all f16");
    out->tf32 = gemm_flag(L, q, "tf32");
    if (out->tf32 && type != TYPE_F32)
        field_fail(L, q, f, "tf32 needs f32 buffers");
}

/* The baseline's own key, or else the spec's scalar of that name. */
static float gemm_factor(lua_State *L, const question *q, const char *key, float otherwise)
{
    if (lua_getfield(L, -1, key) != LUA_TNIL)
        return (float)take_number(L, q, &q->spec->baseline, key);
    lua_pop(L, 1);
    const int index = spec_find_argument(q->spec, key);
    const spec_arg *arg = index < 0 ? NULL : &q->spec->recipes[0].args[index];
    if (!arg || arg->role != ROLE_SCALAR || arg->amount.tunables)
        return otherwise;
    return (float)type_decode_real(arg->type, scalar_of(L, q, arg));
}

static void read_baseline(lua_State *L, const question *q, plan_baseline *out)
{
    static const char *const calls[] = {"gemm", "copy"};
    static const char *const keys[] = {"call", "a",     "b",     "c",    "m",    "n",           "k",
                                       "tf32", "bytes", "alpha", "beta", "bias", "transposed_b"};
    const problem *p = q->out;
    const int type = field_push(L, q, &q->spec->baseline);
    if (!lua_toboolean(L, -1))
        return;
    if (type == LUA_TSTRING) {
        lua_newtable(L);
        lua_insert(L, -2);
        lua_setfield(L, -2, "call");
    }
    table_check_keys(L, q->spec, -1, "baseline", 0, keys, COUNT(keys));
    lua_getfield(L, -1, "call");
    out->call = BASELINE_GEMM + choose_name(L, q->spec, "baseline", "call",
                                            luaL_tolstring(L, -1, NULL), calls, COUNT(calls));
    lua_pop(L, 2);
    if (out->call == BASELINE_COPY) {
        const double bytes = lua_getfield(L, -1, "bytes") == LUA_TNIL
                                 ? p->bytes
                                 : take_amount(L, q, &q->spec->baseline, "bytes");
        if (bytes < 1)
            spec_fail(L, q->spec, "baseline", "a copy needs the field bytes");
        out->bytes = (int64_t)fmin(bytes, 0x1p60);
        return;
    }
    out->m = gemm_extent(L, q, "m");
    out->n = gemm_extent(L, q, "n");
    out->k = gemm_extent(L, q, "k");
    out->a = gemm_operand(L, q, "a", out->m * out->k);
    out->b = gemm_operand(L, q, "b", out->k * out->n);
    out->c = gemm_operand(L, q, "c", out->m * out->n);
    out->transposed_b = gemm_flag(L, q, "transposed_b");
    out->has_bias = table_has(L, -1, "bias");
    out->bias = out->has_bias ? gemm_operand(L, q, "bias", out->n) : 0;
    read_gemm_precision(L, q, out);
    const bool is_updated = p->plan.buffers[out->c].role == ROLE_INOUT;
    out->alpha = gemm_factor(L, q, "alpha", 1);
    /* Where C is only written, a scalar that is named beta must mean something else. */
    out->beta = is_updated || table_has(L, -1, "beta") ? gemm_factor(L, q, "beta", is_updated) : 0;
    if (out->beta != 0 && !is_updated)
        field_fail(L, q, &q->spec->baseline, "beta is not 0, so '%s' must have the role inout",
                   p->plan.buffers[out->c].name);
}

static double fixed_work(lua_State *L, const question *q, const field *f)
{
    return field_needs(f, FROM_ANY_TUNABLE) ? 0 : amount_of(L, q, f);
}

static void ask_flops(lua_State *L, const question *q)
{
    *(double *)q->out = fixed_work(L, q, &q->spec->flops);
}

tune_status spec_flops(spec *spec, setting at, double *out, tune_error *err)
{
    return spec_ask(spec, ask_flops, at, out, err);
}

static void ask_problem(lua_State *L, const question *q)
{
    const spec *s = q->spec;
    problem *p = q->out;
    memset(p, 0, sizeof *p);
    p->plan.buffer_count = s->info.arg_count;
    p->plan.has_checker = s->info.has_checker;
    for (int i = 0; i < s->info.arg_count; i++)
        plan_buffer_of(L, q, i, &p->plan.buffers[i]);
    p->flops = fixed_work(L, q, &s->flops);
    p->bytes = fixed_work(L, q, &s->bytes);
    if (s->info.baseline_name)
        p->plan.baseline.call = BASELINE_KERNEL;
    else
        read_baseline(L, q, &p->plan.baseline);
}

/* With no reference and no default, the configuration that gives the right outputs is chosen on the
 * GPU, and may come from any source. A single source is already in every row's own hash. */
static uint64_t hash_all_sources(const spec *s, uint64_t seed)
{
    uint64_t hash = seed;
    bool several = false;
    for (const recipe *r = s->recipes; r < s->recipes + s->info.layout.count; r++)
        for (const source_set *set = r->sets; set < r->sets + r->set_count; set++)
            for (uint64_t i = 0; i < set->count; i++) {
                hash = hash_int(hash, set->choices[i].hash);
                several |= set->choices[i].hash != s->recipes->sets->choices->hash;
            }
    if (libraries_noted(s))
        return hash_text(hash, libraries_noted(s));
    return several ? hash : seed;
}

static bool can_be_widened(const plan_buffer *b)
{
    uint64_t bits;
    const double largest = WIDE_FACTOR * fmax(-b->min, b->max);
    return buffer_is_random(b) && type_is_real(b->type) && isfinite(2 * largest) &&
           type_encode_real(b->type, largest, &bits);
}

/* A spec's own limits assume evenly spread inputs, whose sums stay small, so they may not hold for
 * inputs in runs (see draw_bits). */
static bool has_own_error_limits(const problem_plan *plan)
{
    bool allows = plan->has_checker;
    for (const plan_buffer *b = plan->buffers; b < plan->buffers + plan->buffer_count; b++)
        allows |=
            b->outliers > 0 || (b->tolerance.is_stated && b->tolerance.abs + b->tolerance.rel > 0);
    return allows;
}

static void widen(plan_buffer *b)
{
    if (can_be_widened(b)) {
        b->min *= WIDE_FACTOR;
        b->max *= WIDE_FACTOR;
    }
    if (role_is_output(b->role) && type_is_real(b->type)) {
        const double loose = fmax(0.125, b->tolerance.rel);
        b->tolerance = (tolerance){b->tolerance.abs, loose, loose, .is_stated = true};
    }
}

static void choose_inputs(const spec *s, input_set inputs, problem *p)
{
    /* Right outputs that come from files suit only the usual inputs. */
    const bool inputs_may_vary = !s->expected.ref || s->expected.takes_buffers;
    const bool in_runs = inputs == INPUTS_SECOND && !has_own_error_limits(&p->plan);
    for (int i = 0; i < p->plan.buffer_count; i++) {
        plan_buffer *b = &p->plan.buffers[i];
        p->has_second_inputs |= inputs_may_vary && buffer_is_random(b);
        p->has_wide_inputs |= inputs_may_vary && can_be_widened(b);
        b->seed = (uint64_t)i + (inputs_may_vary ? (uint64_t)inputs * MAX_ARGS : 0);
        b->in_runs = in_runs && inputs_may_vary;
        if (inputs == INPUTS_WIDE)
            widen(b);
    }
}

/* An odd multiple of the stated alignment has no more than that. Neighbours get different ones, so
 * that a kernel cannot count on two buffers being misaligned alike. The second inputs are fully
 * aligned, because a kernel may have a faster path for that. */
static void choose_offsets(input_set inputs, problem *p)
{
    for (int i = 0, odd = 1; i < p->plan.buffer_count; i++) {
        plan_buffer *b = &p->plan.buffers[i];
        if (b->align % BUFFER_ALIGNMENT == 0)
            continue;
        p->has_second_inputs = true;
        b->offset = inputs == INPUTS_SECOND ? 0 : (uint16_t)(b->align * odd % BUFFER_ALIGNMENT);
        odd += 2;
    }
}

/* Each optional buffer is null in a set of its own. If there are several, all are in a last one. */
static tune_status choose_nulls(const spec *s, input_set inputs, problem *p, tune_error *err)
{
    int count = 0;
    for (int i = 0; i < p->plan.buffer_count; i++)
        count += p->plan.buffers[i].is_optional;
    if (count && ((s->expected.ref && !s->expected.takes_buffers) || given_has_outputs(s)))
        return fail(err, TUNE_BAD_INPUT,
                    "a buffer is `optional`, but right outputs that are given or come from files "
                    "do not say what is right without it");
    p->null_sets = count + (count > 1);
    const int set = (int)inputs - INPUTS_NULL;
    for (int i = 0, nth = 0; i < p->plan.buffer_count; i++) {
        plan_buffer *b = &p->plan.buffers[i];
        if (!b->is_optional || (set != nth++ && set != count))
            continue;
        *b = (plan_buffer){.role = ROLE_SCALAR, .type = b->type, .is_null = true};
        text_copy(b->name, sizeof b->name, s->info.arg_names[i]);
    }
    return TUNE_OK;
}

void problem_write_nulls(const problem *p, buffer *out)
{
    for (int i = 0, count = 0; i < p->plan.buffer_count; i++)
        if (p->plan.buffers[i].is_null)
            buffer_printf(out, "%s'%s'", count++ ? ", " : "", p->plan.buffers[i].name);
}

tune_status spec_problem_with(spec *spec, setting at, input_set inputs, problem *out,
                              tune_error *err)
{
    TRY(size_check_volume(at.size, err));
    TRY(spec_find_bool_buffers(spec, at, err));
    TRY(spec_ask(spec, ask_problem, at, out, err));
    TRY(given_apply(spec, at.size, &out->plan, err));
    choose_inputs(spec, inputs, out);
    choose_offsets(inputs, out);
    TRY(choose_nulls(spec, inputs, out, err));
    TRY(data_make(spec, at, out, err));
    out->hash = work_hash(spec, out->hash);
    if (spec->info.has_checker) {
        const config checker = {.variant = CHECKER_VARIANT};
        TRY(spec_code_hash(spec, (setting){at.size, at.device, &checker}, out, &out->hash, err));
    }
    TRY(libraries_add_to_problem(spec, at, out, err));
    if (out->plan.outputs_given)
        return TUNE_OK;

    /* Hash the kernel that gives the right outputs, so that a change to it makes results stale. */
    config reference = {.variant = REFERENCE_VARIANT};
    bool has_reference = spec->info.has_reference_kernel;
    at.config = &reference;
    if (!has_reference) {
        TRY(spec_default(spec, at, &reference, &has_reference, err));
        if (has_reference)
            TRY(spec_allows(spec, at, &has_reference, err));
    }
    if (has_reference)
        return spec_code_hash(spec, at, out, &out->hash, err);
    out->hash = hash_all_sources(spec, out->hash);
    return TUNE_OK;
}

tune_status spec_problem(spec *spec, setting at, problem *out, tune_error *err)
{
    return spec_problem_with(spec, at, INPUTS_USUAL, out, err);
}
