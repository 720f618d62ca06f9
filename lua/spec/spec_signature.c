/* spec_signature.c - holding a spec's arguments against the parameters that the source declares.
 * A launch sees only their bytes, so it cannot tell an int from a float. */
#include "lua/spec/spec_advice.h"

#include "cxx/signature.h"
#include "lua/spec/spec_parts.h"

static bool suits(const spec_arg *arg, const parameter *p)
{
    if (arg->group || arg->role == ROLE_MAP)
        return true;
    const bool is_buffer = role_is_buffer(arg->role), is_real = type_is_real(arg->type);
    if (p->is_pointer && !is_buffer)
        return !is_real && type_size(arg->type) == sizeof(void *); /* such as a null pointer */
    return !p->is_plain ||
           (p->is_pointer == is_buffer && p->type == (is_real ? arg->type : TYPE_I32));
}

/* One for each parameter: the first member stands for a struct. Returns how many. */
static int list_passed(const recipe *r, const spec_step *step, const spec_arg *out[MAX_ARGS])
{
    int count = 0;
    for (int i = 0; i < step->arg_count; i++)
        if (!(step->joined >> i & 1))
            out[count++] = &r->args[step->args[i]];
    return count;
}

static void write_both_lists(const signature *s, const spec_arg *const *passed, int count,
                             buffer *out)
{
    buffer_printf(out, "%s: the kernel takes (", s->place);
    for (int i = 0; i < s->count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", s->parameters[i].text);
    buffer_add_text(out, "), but the spec passes (");
    for (int i = 0; i < count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", outer_name(passed[i]));
    buffer_add_text(out, ")\n");
}

/* What is done with each step's declared parameters. */
typedef void signature_visitor(const recipe *r, const spec_step *step, const signature *s,
                               void *context);

static void write_unsuited(const recipe *r, const spec_step *step, const signature *s, void *out)
{
    const spec_arg *passed[MAX_ARGS];
    const int count = list_passed(r, step, passed);
    if (s->count >= 0 && s->count != count)
        write_both_lists(s, passed, count, out);
    for (int i = 0; s->count == count && i < count; i++)
        if (!suits(passed[i], &s->parameters[i]))
            buffer_printf(out, "%s: parameter %d is '%s', but the spec passes '%s', a %s of %s\n",
                          s->place, i + 1, s->parameters[i].text, passed[i]->name,
                          passed[i]->role == ROLE_SCALAR ? "scalar" : "buffer",
                          type_names[passed[i]->type]);
}

static void note_bools(const recipe *r, const spec_step *step, const signature *s, void *bits)
{
    const spec_arg *passed[MAX_ARGS];
    const int count = list_passed(r, step, passed);
    for (int i = 0; s->count == count && i < count; i++)
        if (s->parameters[i].is_bool && s->parameters[i].is_pointer)
            *(uint64_t *)bits |= UINT64_C(1) << (passed[i] - r->args);
}

/* A unit that cannot be worked out is left for the run to report, unless trying takes long. */
static tune_status visit_recipe(spec *s, setting at, signature_visitor *visit, void *context,
                                tune_error *err)
{
    const recipe *r = recipe_of(s, at.config->variant);
    unit u;
    tune_status status = spec_unit(s, at, &u, err);
    const int steps = status == TUNE_OK ? r->step_count : 0;
    status = spec_was_late(s) ? status : TUNE_OK;
    for (int i = 0; status == TUNE_OK && i < steps; i++) {
        signature declared;
        status = signature_read(&u, buffer_item(&u.entries, (size_t)i), &declared, err);
        if (status == TUNE_OK)
            visit(r, &r->steps[i], &declared, context);
    }
    unit_free(&u);
    return status;
}

/* A variant for another type or GPU need not suit these arguments. */
static tune_status is_in_play(spec *s, setting at, int v, bool *out, tune_error *err)
{
    *out = true;
    const point first = point_of_choice(&s->info.layout, &(choice){.variant = v});
    for (size_t i = 0; *out && i < ITEM_COUNT(rule, &s->rules); i++) {
        const rule *r = &ITEMS(rule, &s->rules)[i];
        if (r->variant != v || r->tunables)
            continue;
        space *space;
        TRY(space_of_rules(s, at, r, 1, &space, err));
        const tune_status status = space_contains(space, first, out, err);
        space_destroy(space);
        TRY(status);
    }
    return TUNE_OK;
}

static tune_status visit_signatures(spec *s, setting at, signature_visitor *visit, void *context,
                                    tune_error *err)
{
    const layout *layout = &s->info.layout;
    config c = {.variant = REFERENCE_VARIANT};
    const setting with_config = {at.size, at.device, &c};
    if (s->info.has_reference_kernel)
        TRY(visit_recipe(s, with_config, visit, context, err));
    c.variant = CHECKER_VARIANT;
    if (s->info.has_checker)
        TRY(visit_recipe(s, with_config, visit, context, err));
    for (int v = 0; v < layout->count; v++) {
        bool in_play;
        TRY(is_in_play(s, at, v, &in_play, err));
        point_to_config(layout, point_of_choice(layout, &(choice){.variant = v}), &c);
        if (in_play)
            TRY(visit_recipe(s, with_config, visit, context, err));
    }
    return TUNE_OK;
}

tune_status spec_unsuited_args(spec *spec, setting at, buffer *lines, tune_error *err)
{
    TRY(visit_signatures(spec, at, write_unsuited, lines, err));
    return buffer_status(lines, err);
}

tune_status spec_find_bool_buffers(spec *s, setting at, tune_error *err)
{
    bool matters = false;
    for (const spec_arg *arg = s->recipes[0].args; arg < s->recipes[0].args + s->info.arg_count;
         arg++)
        matters |= role_is_input(arg->role) && type_size(arg->type) == 1;
    if (!matters || s->knows_bool_buffers)
        return TUNE_OK;
    s->knows_bool_buffers = true;
    return visit_signatures(s, at, note_bools, &s->bool_buffers, err);
}
