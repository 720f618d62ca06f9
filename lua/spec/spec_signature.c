/* spec_signature.c - checking a spec's arguments against the parameters that the source declares.
 * A launch sees only their bytes, so it cannot tell an int from a float. */
#include "lua/spec/spec_advice.h"

#include "base/text.h"
#include "cxx/signature.h"
#include "lua/spec/spec_parts.h"

#include <stdio.h>
#include <string.h>

/* One step's kernel, beside what the spec passes to it. */
typedef struct {
    const recipe *recipe;
    const char *place; /* of the kernel: "path(line)" */
    signature declared;
    const spec_arg *passed[MAX_ARGS]; /* the first member stands for a struct */
    int passed_count;
} kernel_call;

typedef void call_visitor(const kernel_call *call, void *context);

static int indirections(const declarator *p)
{
    int count = p->type.pointers;
    for (const token *t = p->extents.first; t != p->extents.end; t++)
        count += token_is(t, "[");
    return count;
}

/* All integers count as one type, and a pointer to bytes may stand for any memory. */
static bool suits(const spec_arg *arg, const declarator *p)
{
    if (arg->group || arg->role == ROLE_MAP)
        return true;
    const bool is_buffer = role_is_buffer(arg->role), is_real = type_is_real(arg->type);
    const int pointers = indirections(p);
    if (pointers && !is_buffer)
        return !is_real && type_size(arg->type) == sizeof(void *); /* such as a null pointer */
    if (!p->type.is_standard || type_size(p->type.type) == 1 || pointers > 1)
        return true;
    return pointers == is_buffer &&
           (is_real ? p->type.type == arg->type : !type_is_real(p->type.type));
}

/* Appends its first line, or the start of that, such as "const float *x". */
static void write_parameter(const declarator *p, buffer *out)
{
    const token whole = span_text(p->text);
    char text[2 * MAX_NAME];
    snprintf(text, sizeof text, "%.*s", (int)whole.length, whole.text);
    text[strcspn(text, "\n")] = '\0';
    text_make_utf8(text);
    buffer_add_text(out, text);
}

static void write_both_lists(const kernel_call *c, buffer *out)
{
    buffer_printf(out, "%s: the kernel takes (", c->place);
    for (int i = 0; i < c->declared.count; i++) {
        buffer_add_text(out, i ? ", " : "");
        write_parameter(&c->declared.parameters[i], out);
    }
    buffer_add_text(out, "), but the spec passes (");
    for (int i = 0; i < c->passed_count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", outer_name(c->passed[i]));
    buffer_add_text(out, ")\n");
}

static void write_unsuited(const kernel_call *c, void *out)
{
    if (c->declared.count != c->passed_count)
        write_both_lists(c, out);
    for (int i = 0; c->declared.count == c->passed_count && i < c->passed_count; i++) {
        const spec_arg *arg = c->passed[i];
        if (suits(arg, &c->declared.parameters[i]))
            continue;
        buffer_printf(out, "%s: parameter %d is '", c->place, i + 1);
        write_parameter(&c->declared.parameters[i], out);
        buffer_printf(out, "', but the spec passes '%s', a %s of %s\n", arg->name,
                      arg->role == ROLE_SCALAR ? "scalar" : "buffer", type_names[arg->type]);
    }
}

static void note_bools(const kernel_call *c, void *bits)
{
    for (int i = 0; c->declared.count == c->passed_count && i < c->passed_count; i++)
        if (c->declared.parameters[i].type.is_bool && indirections(&c->declared.parameters[i]))
            *(uint64_t *)bits |= UINT64_C(1) << (c->passed[i] - c->recipe->args);
}

/* The source's own names for types are not followed, since a tunable or an #if may change them. */
static tune_status visit_steps(const recipe *r, const unit *u, call_visitor *visit, void *context,
                               tune_error *err)
{
    scan s;
    outline o = {0};
    buffer place = {0};
    tune_status status = scan_unit(u, &s, err);
    if (status == TUNE_OK)
        status = outline_read(&s, &o, err);
    for (int i = 0; status == TUNE_OK && i < r->step_count; i++) {
        const declaration *kernel = signature_find(&o, buffer_item(&u->entries, i));
        if (!kernel)
            continue;
        buffer_truncate(&place, 0);
        scan_write_place(&s, kernel->name, &place);
        status = buffer_status(&place, err);
        kernel_call call = {.recipe = r, .place = buffer_text(&place)};
        signature_read(&(type_scope){0}, kernel, &call.declared);
        for (int k = 0; k < r->steps[i].arg_count; k++)
            if (!(r->steps[i].joined >> k & 1))
                call.passed[call.passed_count++] = &r->args[r->steps[i].args[k]];
        if (call.declared.is_certain)
            visit(&call, context);
    }
    buffer_free(&place);
    outline_free(&o);
    scan_free(&s);
    return status;
}

/* If the spec fails to give the unit, the run reports that later. Only a timeout is reported here,
 * so that nobody waits for it twice. */
static tune_status visit_recipe(spec *s, setting at, call_visitor *visit, void *context,
                                tune_error *err)
{
    unit u;
    tune_status status = spec_unit(s, at, &u, err);
    if (status == TUNE_OK)
        status = visit_steps(recipe_of(s, at.config->variant), &u, visit, context, err);
    else if (!spec_was_late(s))
        status = TUNE_OK;
    unit_free(&u);
    return status;
}

/* False if a constraint that uses no tunable rules the variant out. Such a variant is for another
 * type or GPU, and need not suit these arguments. */
static tune_status is_possible_here(spec *s, setting at, int v, bool *out, tune_error *err)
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

static tune_status visit_calls(spec *s, setting at, call_visitor *visit, void *context,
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
        bool possible;
        TRY(is_possible_here(s, at, v, &possible, err));
        point_to_config(layout, point_of_choice(layout, &(choice){.variant = v}), &c);
        if (possible)
            TRY(visit_recipe(s, with_config, visit, context, err));
    }
    return TUNE_OK;
}

tune_status spec_unsuited_args(spec *spec, setting at, buffer *lines, tune_error *err)
{
    TRY(visit_calls(spec, at, write_unsuited, lines, err));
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
    return visit_calls(s, at, note_bools, &s->bool_buffers, err);
}
