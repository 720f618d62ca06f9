/* init_write.c - a draft as a commented spec. */
#include "author/init.h"
#include "author/init_guess.h"

#include "base/builtin.h"

#include <inttypes.h>
#include <string.h>

enum { WARP = 32, MAX_THREADS = 1024 };

static void write_string(const char *text, buffer *out)
{
    buffer_add_text(out, "\"");
    for (; *text; text++) {
        if ((unsigned char)*text < ' ')
            buffer_printf(out, "\\%03d", *text);
        else
            buffer_printf(out, "%s%c", strchr("\"\\", *text) ? "\\" : "", *text);
    }
    buffer_add_text(out, "\"");
}

static void write_doubt(const char *indent, const char *doubt, buffer *out)
{
    if (doubt)
        buffer_printf(out, "%s" INIT_DOUBT "%s.\n", indent, doubt);
}

/* Writes `function(n, BLOCK`, with the names that any of the formulas needs. False if none does. */
static bool write_parameters(const guess *g, const formula *formulas, int count, buffer *out)
{
    bool any = false;
    for (int i = 0; i < g->rank + g->tunable_count; i++) {
        const char *name = (i < g->rank ? g->dimensions[i] : g->tunables[i - g->rank]).name.text;
        int user = 0;
        while (user < count && !formula_uses(&formulas[user], name))
            user++;
        if (user < count)
            buffer_printf(out, "%s%s", any ? ", " : "function(", name);
        any |= user < count;
    }
    return any;
}

/* What is not known before the last one that is counts as 1. */
static void write_values(const guess *g, const formula *formulas, int count, buffer *out)
{
    while (count > 1 && (!formula_known(&formulas[count - 1]) || formulas[count - 1].number == 1))
        count--;
    const bool is_function = write_parameters(g, formulas, count, out);
    buffer_add_text(out, is_function ? ") return " : count > 1 ? "{ " : "");
    for (int i = 0; i < count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "",
                      formula_known(&formulas[i]) ? formulas[i].text : "1");
    buffer_add_text(out, is_function ? " end" : count > 1 ? " }" : "");
}

static void write_field(const guess *g, const char *name, const formula *formulas, int count,
                        const char *doubt, buffer *out)
{
    write_doubt("  ", doubt, out);
    buffer_printf(out, "  %s = ", name);
    write_values(g, formulas, count, out);
    buffer_add_text(out, ",\n");
}

static void write_size(const guess *g, buffer *out)
{
    static const int64_t usual[MAX_RANK] = {1 << 20, 1024, 256, 32, 16, 8, 8, 8};
    buffer_add_text(out, "  size = {");
    for (int i = 0; i < g->rank; i++)
        buffer_printf(out, "%s \"%s\"", i ? "," : "", g->dimensions[i].name.text);
    buffer_add_text(out, " },\n  sizes = \"");
    const formula squared =
        formula_atom("%s * %s", g->dimensions[0].name.text, g->dimensions[0].name.text);
    bool is_side = formula_known(&g->grid[1]);
    for (int i = 0; i < g->arg_count; i++)
        is_side |= strstr(g->args[i].amount.text, squared.text) != NULL;
    for (int i = 0; i < g->rank; i++) {
        const int64_t value = g->dimensions[i].value;
        buffer_printf(out, "%s%" PRId64, i ? "x" : "",
                      value ? value : usual[g->rank == 1 && is_side ? 1 : g->rank - 1]);
    }
    buffer_add_text(out, "\", -- what to tune without --sizes\n");
}

static const char *type_doubt(const guessed_arg *arg)
{
    if (arg->declared.type.pointers > 1)
        return "a spec cannot fill a pointer to pointers: pass one flat buffer";
    return arg->declared.type.known ? NULL : "its type is none of a spec's, so this one stands in";
}

static void write_symbol(const guess *g, const guessed_arg *arg, buffer *out)
{
    buffer name = {0};
    if (arg->declared.name)
        outline_write_name(&g->outline, arg->declared.name, &name);
    buffer_add_text(out, ", symbol = ");
    if (strcmp(buffer_text(&name), arg->name.text) == 0)
        buffer_add_text(out, "true");
    else
        write_string(buffer_text(&name), out);
    out->failed |= name.failed;
    buffer_free(&name);
}

static void write_arg(const guess *g, const guessed_arg *arg, buffer *out)
{
    const char *indent = arg->parent ? "      " : "    ";
    write_doubt(indent, type_doubt(arg), out);
    write_doubt(indent, arg->amount_doubt, out);
    write_doubt(indent, arg->role_doubt, out);
    buffer_printf(out, "%s{ \"%s\", \"%s\"", indent, arg->name.text,
                  type_names[arg->declared.type.type]);
    if (arg->how != PASS_VALUE || strcmp(arg->amount.text, arg->name.text) != 0) {
        buffer_add_text(out, arg->how == PASS_VALUE ? ", value = " : ", len = ");
        write_values(g, &arg->amount, 1, out);
    }
    if (arg->role)
        buffer_printf(out, ", role = \"%s\"", arg->role);
    buffer_add_text(out, arg->zeroed ? ", fill = 0" : arg->summed ? ", check = \"sum\"" : "");
    if (arg->how == PASS_SYMBOL)
        write_symbol(g, arg, out);
    buffer_add_text(out, " },\n");
}

static void write_args(const guess *g, buffer *out)
{
    bool has_output = false;
    for (int i = 0; i < g->arg_count; i++)
        has_output |= g->args[i].role != NULL;
    buffer_add_text(out, "\n  -- In the kernel's order. A buffer holds random numbers, unless it "
                         "has a `fill` or is an \"out\".\n");
    write_doubt("  ", has_output ? NULL : "no output was found: give one role = \"out\"", out);
    buffer_add_text(out, "  args = {\n");
    for (int i = 0; i < g->arg_count; i++) {
        const guessed_arg *arg = &g->args[i];
        if (arg->how == PASS_STRUCT)
            buffer_printf(out, "    { \"%s\", \"struct\", members = {\n", arg->name.text);
        else
            write_arg(g, arg, out);
        if (arg->parent && (i + 1 == g->arg_count || !arg[1].parent))
            buffer_add_text(out, "    } },\n");
    }
    buffer_add_text(out, "  },\n");
}

/* A dimension that the kernel knows as a macro has to stay one. */
static void write_defines(const guess *g, buffer *out)
{
    bool any = false;
    for (const declaration *c = g->outline.first; c != g->outline.end; c++) {
        const formula meaning = c->defines ? guess_meaning(g, c->name, 0) : (formula){0};
        if (c->defines != DEFINES_CONSTANT || !kernel_reaches(g, c) ||
            !guess_needs_size(g, &meaning))
            continue;
        buffer_add_text(out, any ? ", " : "  defines = { ");
        buffer_printf(
            out, name_is_reserved(c->name) ? "[\"%s\"] = " : "%s = ", identifier_of(c->name).text);
        write_values(g, &meaning, 1, out);
        any = true;
    }
    buffer_add_text(out, any ? " },\n" : "");
}

static bool is_flat(const guess *g)
{
    return !guess_needs_tunable(g, &g->block[1]) && g->block[1].number <= 1;
}

/* Halvings and doublings of the file's value. */
static void write_choices(const guess *g, const variable *tunable, buffer *out)
{
    const int64_t value = tunable->value;
    const bool threads = is_flat(g) && strcmp(g->block[0].text, tunable->name.text) == 0;
    const int64_t least = threads ? WARP : value / 4, most = threads ? MAX_THREADS : value * 4;
    int64_t at = value;
    while (at % 2 == 0 && at / 2 >= least)
        at /= 2;
    buffer_printf(out, "    %s = { %" PRId64, tunable->name.text, at);
    while ((at *= 2) <= most || at <= value)
        buffer_printf(out, ", %" PRId64, at);
    buffer_add_text(out, " },\n");
}

static formula thread_limit(const guess *g)
{
    formula threads = g->block[0];
    for (int axis = 1; axis < AXES; axis++)
        threads = formula_or(formula_join(threads, '*', g->block[axis]), threads);
    return threads.level == PRECEDENCE_ATOM || !guess_needs_tunable(g, &threads)
               ? (formula){0}
               : formula_atom("%s <= %d", threads.text, MAX_THREADS);
}

/* A grid that rounds down would leave the end of the data out, at a size that a lookup asks for. */
static void write_constraints(const guess *g, buffer *out)
{
    formula rules[1 + AXES] = {thread_limit(g)};
    for (int axis = 0; axis < AXES; axis++)
        if (guess_needs_size(g, &g->grid[axis]))
            rules[1 + axis] = formula_divides_evenly(g->grid[axis]);
    bool any = false;
    for (size_t i = 0; i < COUNT(rules); i++) {
        if (!formula_known(&rules[i]) || (i > 0 && strcmp(rules[i].text, rules[i - 1].text) == 0))
            continue;
        buffer_add_text(out, any ? "    " : "  constraints = {\n    ");
        write_values(g, &rules[i], 1, out);
        buffer_add_text(out, i > 0 ? ", -- the file's grid rounds down\n" : ",\n");
        any = true;
    }
    buffer_add_text(out, any ? "  },\n" : "");
}

static void write_space(const guess *g, buffer *out)
{
    buffer_add_text(out, "\n  -- Each tunable becomes a macro, in place of any that the source "
                         "defines.\n");
    write_doubt("  ",
                g->tunable_count ? "these change the speed and not the result"
                                 : "nothing to tune was found: add macros that change the speed",
                out);
    buffer_add_text(out, "  params = {\n");
    for (int i = 0; i < g->tunable_count; i++)
        write_choices(g, &g->tunables[i], out);
    buffer_add_text(out, "  },\n");
    write_constraints(g, out);
    buffer_add_text(out, "  -- With no `reference`, what this configuration computes counts as "
                         "right.\n");
    write_doubt("  ", g->default_doubt, out);
    buffer_add_text(out, "  default = {");
    for (int i = 0; i < g->tunable_count; i++)
        buffer_printf(out, "%s %s = %" PRId64, i ? "," : "", g->tunables[i].name.text,
                      g->tunables[i].value);
    buffer_add_text(out, " },\n");
}

static void write_redefined(const guess *g, buffer *out)
{
    for (const declaration *c = g->outline.first; c != g->outline.end; c++)
        if (kernel_reaches(g, c) &&
            (c->defines == DEFINES_CONSTANT || c->defines == DEFINES_ALIAS) &&
            first_definition_from(c->namesake))
            buffer_printf(out,
                          "  " INIT_DOUBT "%s has several definitions, and the first was taken.\n",
                          identifier_of(c->name).text);
}

void guess_write(const guess *g, const char *source_path, buffer *out)
{
    const identifier name = identifier_of(g->kernel->name);
    buffer_printf(
        out,
        "-- Written by `tune init`. A function's parameters name the dimensions and "
        "tunables that it needs.\n\nreturn tune.kernel {\n  name = \"%s%s\",\n  source = ",
        builtin_spec(name.text) ? "my_" : "", name.text);
    write_string(source_path, out);
    buffer_add_text(out, ",\n");
    write_doubt("  ", g->entry_doubt, out);
    buffer_add_text(out, "  entry = ");
    write_string(buffer_text(&g->entry), out);
    buffer_add_text(out, ",\n");
    write_redefined(g, out);
    write_size(g, out);
    write_defines(g, out);
    write_args(g, out);
    write_space(g, out);
    buffer_add_text(out, "\n");
    write_field(g, "block", g->block, AXES, g->block_doubt, out);
    write_field(g, "grid", g->grid, AXES, g->grid_doubt, out);
    if (formula_known(&g->shared))
        write_field(g, "shared", &g->shared, 1, g->shared_doubt, out);
    buffer_add_text(out, "\n  -- To see GB/s or TFLOP/s, say how much one launch does.\n"
                         "  -- bytes = ...,\n  -- flops = ...,\n}\n");
}
