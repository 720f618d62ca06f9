/* init_indirect.c - buffers that a kernel reaches through a table of pointers or a texture. */
#include "author/init_guess.h"

enum { USUAL_ROWS = 2 };

static formula extent_without_tunables(guess *g, span index)
{
    const formula p =
        span_is_empty(index) ? (formula){0} : body_extent(g, &(buffer_access){.index = index});
    return guess_needs_tunable(g, &p) ? (formula){0} : p;
}

void guess_table(guess *g, guessed_arg *arg, const buffer_access *u)
{
    formula rows = extent_without_tunables(g, u->index);
    if (rows.is_number && rows.number < u->rows_seen)
        rows = formula_number(u->rows_seen);
    formula each = extent_without_tunables(g, u->inner_index);
    arg->draft->amount_doubt =
        formula_known(&rows) && formula_known(&each)
            ? "len, of all rows together, and pointers are guessed from the indices"
            : "fill this in: pointers counts the rows, and len all their elements";
    rows = formula_or(rows, formula_number(u->rows_seen > USUAL_ROWS ? u->rows_seen : USUAL_ROWS));
    each = formula_join(formula_or(each, guess_volume(g)), '*',
                        formula_number(arg->declared.type.lanes));
    arg->amount = formula_or(formula_join(rows, '*', each), rows);
    arg->draft->pointers = draft_keep(&g->draft, rows.text);
}

/* The name of the first call such as tex2D<float>(image, x, y) that reads it, or NULL. */
static const token *find_fetch(const guess *g, const token *name)
{
    for (const token *t = g->outline.code.first; name && t != g->outline.code.end; t++) {
        if (!token_among(t, "tex1Dfetch tex1D tex2D tex3D") || !token_is(t + 1, "<"))
            continue;
        const token *open = token_after_group(t + 1);
        const declaration *function = function_around(g, t);
        if (function && kernel_reaches(g, function) && token_is(open, "(") &&
            span_has(span_item(span_inside(open), 0), name))
            return t;
    }
    return NULL;
}

/* Appends the sides of a texture, width first, and gives their product. */
static formula write_sides(const guess *g, int count, buffer *out)
{
    const token first = token_of(g->dimensions[0].name.text);
    const bool ends_with_width =
        name_contains(&first, "height rows depth") || token_among(&first, "h H M m");
    formula texels = formula_number(1);
    for (int axis = 0; axis < count; axis++) {
        const int which = axis < g->rank ? axis : g->rank - 1;
        const char *side = g->dimensions[ends_with_width ? g->rank - 1 - which : which].name.text;
        buffer_printf(out, "%s%s", axis ? ", " : "", side);
        texels = formula_or(formula_join(texels, '*', formula_atom("%s", side)), texels);
    }
    return texels;
}

void guess_texture(guess *g, guessed_arg *arg)
{
    const token *fetch = find_fetch(g, arg->declared.name);
    const int sides = !fetch || token_is(fetch, "tex1Dfetch") ? 0 : fetch->text[3] - '0';
    const c_type texel = c_type_read(&g->types, fetch ? span_inside(fetch + 1) : (span){0});
    arg->declared.type = texel;
    SCOPED(buffer) keys = {0};
    buffer_add_text(&keys, sides ? "shape = { " : "");
    const formula texels = sides ? write_sides(g, sides, &keys) : guess_volume(g);
    buffer_add_text(&keys, !sides ? "" : texel.lanes > 1 ? " }, " : " }");
    if (texel.lanes > 1)
        buffer_printf(&keys, "channels = %d", texel.lanes);
    g->draft.failed |= keys.failed;
    const formula table = keys.length ? formula_atom("{ %s }", keys.data) : (formula){0};
    arg->draft->texture = draft_keep(&g->draft, formula_or(table, formula_atom("true")).text);
    arg->amount = formula_or(formula_join(texels, '*', formula_number(texel.lanes)), texels);
    arg->draft->amount_doubt =
        fetch && !sides ? "fill this in: len is only a placeholder"
                        : "fill this in: len, and the texture's shape, filter and address";
}
