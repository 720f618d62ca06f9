/* init_args.c - the arguments: which are dimensions, and each buffer's length and role. */
#include "author/init_draft.h"

#include <stdio.h>
#include <string.h>

enum { MAX_NESTING = 4, USUAL_BINS = 256 };

static bool is_taken(const draft *d, const draft_arg *arg)
{
    for (const draft_arg *other = d->args; other < arg; other++)
        if (other->parent == arg->parent && strcmp(other->name.text, arg->name.text) == 0)
            return true;
    return false;
}

/* NULL if there is no room. */
static draft_arg *add_arg(draft *d, passing how, declarator declared, const draft_arg *parent)
{
    if (d->arg_count == DRAFT_ITEMS)
        return NULL;
    draft_arg *arg = &d->args[d->arg_count++];
    const label name = declared.name ? label_of(declared.name) : (label){"unnamed"};
    *arg = (draft_arg){.name = name, .how = how, .declared = declared, .parent = parent};
    for (int number = 2; is_taken(d, arg); number++)
        snprintf(arg->name.text, sizeof arg->name.text, "%.48s%d", name.text, number);
    return arg;
}

static phrase element_count(draft *d, const declarator *declared)
{
    phrase count = phrase_number(declared->type.lanes);
    FOR_EACH_TOKEN(t, declared->extents)
    if (token_is(t, "["))
        count = phrase_join(count, '*', translate(d, span_inside(t), (translation){0}));
    return count;
}

static void add_members(draft *d, const draft_arg *parent, const declarator *of, int nesting)
{
    if (of->type.pointers > 0) {
        add_arg(d, PASS_BUFFER, *of, parent);
    } else if (of->type.record && nesting < MAX_NESTING) {
        declarator members[DRAFT_ITEMS];
        const int count = c_members_read(d, of->type.record, members);
        for (int i = 0; i < count && d->arg_count < DRAFT_ITEMS; i++)
            add_members(d, parent, &members[i], nesting + 1);
    } else {
        const phrase count = element_count(d, of);
        for (int64_t i = 0; i < (count.is_number ? count.number : 1); i++)
            if (!add_arg(d, PASS_VALUE, *of, parent))
                break;
    }
}

static void add_parameter(draft *d, span words, span passed)
{
    declarator declared = declarator_read(d, words);
    declared.type.pointers += !span_is_empty(declared.extents);
    const bool whole = declared.type.record || declared.type.lanes > 1;
    const passing how = declared.type.pointers ? PASS_BUFFER : whole ? PASS_STRUCT : PASS_VALUE;
    if (how == PASS_STRUCT && d->arg_count + 1 >= DRAFT_ITEMS)
        return;
    draft_arg *arg = add_arg(d, how, declared, NULL);
    if (!arg)
        return;
    arg->passed = passed;
    if (how == PASS_STRUCT)
        add_members(d, arg, &declared, 0);
    if (how == PASS_STRUCT && arg == &d->args[d->arg_count - 1])
        arg->how = PASS_VALUE;
    if (arg->how == PASS_VALUE && !declared.type.known)
        arg->declared.type.type = TYPE_I32; /* most likely an enum */
}

static bool is_leading_dimension(const token *name)
{
    return name_contains(name, "stride pitch") || strncmp(name->text, "ld", 2) == 0;
}

static bool may_be_dimension(const draft_arg *arg)
{
    const declarator *p = &arg->declared;
    return arg->how == PASS_VALUE && p->name && p->type.known && p->type.lanes == 1 &&
           !type_is_real(p->type.type) && type_size(p->type.type) > 1 &&
           span_is_empty(p->extents) && !name_sounds_fixed(p->name) &&
           !is_leading_dimension(p->name);
}

/* A launch that passes one variable twice, or something worked out from it, has one dimension. */
static void read_dimension(draft *d, draft_arg *arg)
{
    const token *own = arg->declared.name, *passed = span_name(arg->passed);
    arg->amount =
        arg->parent ? draft_meaning(d, own, 0)
                    : translate(d, arg->passed,
                                (translation){.adopt = passed ? ADOPT_NOTHING : ADOPT_DIMENSIONS});
    if (!draft_needs_size(d, &arg->amount) && !draft_needs_tunable(d, &arg->amount)) {
        arg->amount = draft_add_dimension(d, label_of(own).text, arg->amount.number);
        d->host_knows_size &= passed != NULL;
        if (passed)
            draft_bind(d, label_of(passed).text, 0, arg->amount);
    }
    if (arg->parent)
        draft_bind(d, label_of(own).text, 0, arg->amount);
}

void draft_read_args(draft *d)
{
    const token *open = d->kernel->name + 1;
    open = token_is(open, "<") ? token_after_group(open) : open;
    span rest = token_is(open, "(") ? span_inside(open) : (span){0}, passed = d->launch.args;
    while (!span_is_empty(rest) && !(span_name(rest) && token_is(rest.first, "void")))
        add_parameter(d, span_take(&rest, ","), span_take(&passed, ","));
    FOR_EACH_DEFINITION(symbol, &d->source)
    if (symbol->kind == DEFINES_SYMBOL && symbol->reached)
        add_arg(d, PASS_SYMBOL, declarator_read(d, symbol->head), NULL);

    d->host_knows_size = !span_is_empty(d->launch.args);
    for (int i = 0; i < d->arg_count; i++)
        if (may_be_dimension(&d->args[i]))
            read_dimension(d, &d->args[i]);
}

/* The bytes that cudaMalloc, or one of its kin, is asked for. */
static span allocation_of(const draft *d, const draft_arg *arg)
{
    const token *pointer = arg->how == PASS_BUFFER ? span_name(arg->passed) : NULL;
    span found = {0};
    FOR_EACH_TOKEN(t, pointer ? source_code(&d->source) : (span){0})
    {
        if (!token_among(t, "cudaMalloc cudaMallocManaged cudaMallocAsync") ||
            !token_is(t + 1, "("))
            continue;
        const bool nearer = span_is_empty(found) || (!pointer->directive && t < pointer);
        if (nearer && span_has(span_item(span_inside(t + 1), 0), pointer))
            found = span_item(span_inside(t + 1), 1);
    }
    return found;
}

/* Where no parameter gives the size, a named number does. */
void draft_find_dimensions(draft *d)
{
    const translation adopting = {.adopt = ADOPT_DIMENSIONS, .unit = 1};
    const bool none = d->rank == 0;
    for (int i = 0; none && i < d->arg_count; i++)
        translate(d, allocation_of(d, &d->args[i]), adopting);
    FOR_EACH_DEFINITION(c, &d->source)
    if (none && c->reached && c->kind == DEFINES_CONSTANT &&
        token_among(c->name, "N M K NX NY NZ WIDTH HEIGHT ROWS COLS SIZE"))
        translate(d, (span){c->name, c->name + 1}, adopting);
    if (d->rank == 0) {
        draft_add_dimension(d, "n", 0);
        d->host_knows_size = false;
    }
}

static void guess_value(draft *d, draft_arg *arg)
{
    const token *name = arg->declared.name;
    if (!phrase_known(&arg->amount))
        arg->amount = translate(d, arg->passed, (translation){0});
    if (phrase_known(&arg->amount))
        return;
    const bool leading = name && is_leading_dimension(name);
    const bool real = type_is_real(arg->declared.type.type);
    arg->amount = leading && !real ? phrase_atom("%s", d->dimensions[d->rank - 1].name.text)
                                   : phrase_atom(real ? "0.5" : "1");
    arg->amount_doubt = "the value is made up";
}

static void guess_length(draft *d, draft_arg *arg, const usage *u)
{
    const c_type *type = &arg->declared.type;
    const span bytes = allocation_of(d, arg);
    arg->amount = translate(d, bytes, (translation){.unit = (int64_t)type_size(type->type)});
    if (phrase_known(&arg->amount) && !arg->amount.is_real &&
        (draft_needs_size(d, &arg->amount) ||
         (d->host_knows_size && source_function_around(&d->source, bytes.first) ==
                                    source_function_around(&d->source, arg->passed.first))))
        return;
    const bool indexed = (u->read || u->written) && !u->escapes;
    const phrase extent = indexed ? body_extent(d, u->index) : (phrase){0};
    const bool counts = u->atomic && span_find(u->index, "[");
    const phrase elements = phrase_or(extent, counts ? phrase_number(USUAL_BINS) : draft_volume(d));
    arg->amount = phrase_join(elements, '*', phrase_number(type->lanes));
    arg->amount = phrase_or(arg->amount, draft_volume(d));
    arg->amount_doubt =
        phrase_known(&extent) ? "len is guessed from how it is indexed" : "len is a guess";
}

static void guess_role(const draft *d, draft_arg *arg, const usage *u)
{
    if (arg->declared.type.constant || !(u->written || u->escapes)) {
        if (u->indexes && !type_is_real(arg->declared.type.type))
            arg->role_doubt = "it holds indices: give it a fill that keeps them in range";
    } else if (u->atomic) {
        arg->role = "inout";
        arg->zeroed = true;
    } else if (!u->written) {
        arg->role = u->read ? NULL : "inout";
        arg->role_doubt = "the pointer is passed on: is its role in, out or inout?";
    } else if (u->read) {
        arg->role = "inout";
    } else if (body_skips_edges(d)) {
        arg->role = "inout";
        arg->zeroed = true;
        arg->role_doubt = "edges seem to be skipped; if every element is written, make it an out";
    } else {
        arg->role = "out";
        arg->summed = draft_needs_tunable(d, &arg->amount);
        arg->role_doubt =
            arg->summed ? "taken for partial sums, of which the total is checked" : NULL;
    }
}

static void guess_buffer(draft *d, draft_arg *arg)
{
    const usage u = body_usage(d, arg);
    if (arg->how == PASS_SYMBOL)
        arg->amount = element_count(d, &arg->declared);
    if (!phrase_known(&arg->amount))
        guess_length(d, arg, &u);
    if (arg->how == PASS_BUFFER)
        guess_role(d, arg, &u);
}

void draft_finish_args(draft *d)
{
    for (int i = 0; i < d->arg_count; i++)
        if (d->args[i].how == PASS_VALUE)
            guess_value(d, &d->args[i]);
    for (int i = 0; i < d->arg_count; i++)
        if (d->args[i].how == PASS_BUFFER || d->args[i].how == PASS_SYMBOL)
            guess_buffer(d, &d->args[i]);
}
