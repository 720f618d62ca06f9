/* init_tunables.c - which of a file's macros and constants become tunables. */
#include "author/init_guess.h"

#include <string.h>
#include <strings.h>

enum { USUAL_FACTOR = 4, USUAL_TILES = 2, OFF_AND_ON = 3 };

int guess_usual_value(const guess *g, const token *name)
{
    /* Beside Kernel Tuner's block_size_x, a tile size is the work of one thread. */
    if (name_contains(name, "tile_size") && span_find(g->outline.code, "block_size_x"))
        return USUAL_TILES;
    if (!name_contains(name, "block tile thread") || name_contains(name, "_per_thread unroll"))
        return USUAL_FACTOR;
    if (name_contains(name, "_z"))
        return USUAL_DEPTH;
    return body_uses(g, "threadIdx", 1) ? USUAL_SIDE : USUAL_THREADS;
}

static bool has_lower_case(const token *t)
{
    return strpbrk(lua_name_of(t).text, "abcdefghijklmnopqrstuvwxyz") != NULL;
}

static bool has_meaning(const guess *g, const token *name)
{
    const formula meaning = guess_meaning(g, name, 0);
    return formula_known(&meaning);
}

/* A macro that is defined under an #ifndef is meant to be set from outside. */
static bool is_guarded(const guess *g, const token *name)
{
    const scan *s = &g->outline.scan;
    for (size_t i = 0; i < scan_count(s); i++)
        for (const token *t = ITEMS(token, &scan_at(s, i)->tokens); t->kind != TOKEN_END; t++)
            if (token_opens(t, "if ifndef") &&
                span_has((span){t, token_after_directive(t)}, name) &&
                token_opens(token_after_directive(t), "define") &&
                token_same(token_after_directive(t) + 2, name))
                return true;
    return false;
}

static bool sizes_a_symbol(const guess *g, const token *name)
{
    for (const declaration *symbol = g->outline.first; symbol != g->outline.end; symbol++)
        if (symbol->defines == DEFINES_SYMBOL && span_has(symbol->value, name))
            return true;
    return false;
}

/* Whether it sizes shared memory, or stands beside blockDim where a block finds its work. */
static bool shapes_a_tile(const guess *g, const token *name)
{
    for (const token *t = g->outline.code.first; t != g->outline.code.end; t++) {
        if (!token_among(t, "__shared__ blockIdx"))
            continue;
        const span rest = span_take(&(span){t, g->outline.code.end}, ";");
        if (span_has(rest, name) && span_find(rest, "__shared__ blockDim"))
            return true;
    }
    return false;
}

/* As in BM, TN or WPT. */
static bool is_tile_initials(const token *name)
{
    return name->length >= 2 && name->length <= 3 && !has_lower_case(name) &&
           strchr("BTW", name->text[0]);
}

/* Another value of a constant usually changes the result, so a tunable needs some evidence. */
static bool may_be_tuned(const guess *g, const declaration *c)
{
    if (sizes_a_symbol(g, c->name) ||
        token_among(c->name, "N M K NX NY NZ WIDTH HEIGHT ROWS COLS SIZE DIM"))
        return false;
    return name_sounds_tunable(c->name) || is_tile_initials(c->name) ||
           name_contains(c->name, "warps stages items split grain prefetch wpt") ||
           is_guarded(g, c->name) || shapes_a_tile(g, c->name);
}

static void promote_constants(guess *g)
{
    for (const declaration *c = g->outline.first; c != g->outline.end; c++)
        if (kernel_reaches(g, c) && c->defines == DEFINES_CONSTANT && may_be_tuned(g, c))
            translate(g, (span){c->name, c->name + 1},
                      (translate_options){.promote = PROMOTE_TO_TUNABLES});
}

static bool is_declared(const guess *g, const token *name)
{
    for (const token *t = g->outline.code.first; t != g->outline.code.end; t++)
        if (token_same(t, name) &&
            (token_assigns(t + 1) || (t != g->outline.code.first && has_lower_case(t) &&
                                      t[-1].kind == TOKEN_NAME && !token_is(t - 1, "return"))))
            return true;
    for (int i = 0; i < g->arg_count; i++)
        if (token_is(name, g->args[i].name.text))
            return true;
    return outline_definition(&g->outline, name) != NULL;
}

static bool looks_like_tunable(const token *t)
{
    if (t->kind != TOKEN_NAME || token_among(t + 1, "( ::"))
        return false;
    return has_lower_case(t) ? name_contains(t, "block_size tile_size unroll_factor _per_thread")
                             : name_sounds_tunable(t);
}

/* A file that is built with -DBLOCK=256 uses a macro that it never defines. */
static void promote_undefined(guess *g, span text)
{
    for (const token *t = text.first; t != text.end; t++) {
        const bool side = token_among(t, "BX BY BM BN BK");
        const bool is_member = t != text.first && token_among(t - 1, ". -> ::");
        if (is_member || !(side || looks_like_tunable(t)) || has_meaning(g, t) || is_declared(g, t))
            continue;
        const lua_name name = lua_name_of(t);
        const int value = side ? USUAL_SIDE : guess_usual_value(g, t);
        guess_bind(g, name.text, 0, guess_add_tunable(g, name.text, value));
        g->draft.default_doubt = "the file gives no value for some of these";
    }
}

static unsigned choice_bit(const formula *p)
{
    return p->is_number && p->number >= 0 && p->number < MAX_CHOICES ? 1U << p->number : 0;
}

/* A switch is a macro that chooses between branches. An undefined one counts only in Kernel Tuner's
 * lower case, since the others, such as USE_ROCM, describe the platform. */
static void add_switch(guess *g, const token *name, unsigned choices)
{
    const declaration *d = outline_definition(&g->outline, name);
    const lua_name l = lua_name_of(name);
    const bool says_so = strncasecmp(l.text, "use_", 4) == 0;
    const bool is_open = d ? says_so || is_guarded(g, name)
                           : has_lower_case(name) && l.text[0] != '_' && !is_declared(g, name);
    if (!is_open || name_sounds_fixed(name) || name_sounds_like_size(name) ||
        name_contains(name, "debug verbose version double precision defined true false"))
        return;
    const formula own = d ? translate(g, d->value, (translate_options){0}) : formula_number(0);
    if (choice_bit(&own) && !has_meaning(g, name)) {
        const formula made = guess_add_tunable(g, l.text, 1);
        if (formula_known(&made))
            g->tunables[g->tunable_count - 1] = (named_number){
                g->tunables[g->tunable_count - 1].name, own.number, choice_bit(&own)};
        guess_bind(g, l.text, 0, made);
    }
    for (named_number *v = g->tunables; v < g->tunables + g->tunable_count; v++)
        if (v->choices && token_is(name, v->name.text))
            v->choices |= choices;
}

/* Reads the forms `X`, `!X`, `X == 2` and `X != 2`. */
static void read_condition(guess *g, span condition)
{
    for (const token *t = condition.first; t != condition.end; t++) {
        if (t->kind != TOKEN_NAME || name_sounds_tunable(t) || token_among(t, "and or not") ||
            token_is(t - 1, "defined") ||
            (token_is(t - 1, "(") && t[-2].kind == TOKEN_NAME && !token_among(t - 2, "if elif")))
            continue;
        if (t + 1 == condition.end || token_among(t + 1, ") & |")) {
            add_switch(g, t, OFF_AND_ON);
        } else if (condition.end - t > 3 && token_among(t + 1, "= !") && token_is(t + 2, "=")) {
            const formula other = translate(g, (span){t + 3, t + 4}, (translate_options){0});
            add_switch(g, t, choice_bit(&other) | (choice_bit(&other) == 1 ? OFF_AND_ON : 0));
        }
    }
}

static void read_directives(guess *g, const scanned_file *file)
{
    for (const token *t = ITEMS(token, &file->tokens); t->kind != TOKEN_END; t++) {
        const bool unrolls = token_opens(t, "pragma") && token_is(t + 2, "unroll");
        if (!unrolls && !token_opens(t, "if elif"))
            continue;
        const declaration *around = outline_around(&g->outline, t);
        const span rest = {t + 2 + unrolls, token_after_directive(t)};
        if (rest.first >= rest.end || (around && around->defines && !kernel_reaches(g, around)))
            continue;
        if (!unrolls) {
            read_condition(g, rest);
            continue;
        }
        promote_undefined(g, rest);
        if (span_name(rest) && name_sounds_tunable(rest.first))
            translate(g, rest, (translate_options){.promote = PROMOTE_TO_TUNABLES});
    }
}

void guess_find_tunables(guess *g)
{
    for (size_t i = 0; i < scan_count(&g->outline.scan); i++)
        read_directives(g, scan_at(&g->outline.scan, i));
    for (const declaration *c = g->outline.first; c != g->outline.end; c++)
        if (kernel_reaches(g, c) && c->defines == DEFINES_CONSTANT &&
            name_contains(c->name, "use_"))
            add_switch(g, c->name, OFF_AND_ON);
    promote_constants(g);
    for (const declaration *used = g->outline.first; used != g->outline.end; used++)
        promote_undefined(g, kernel_reaches(g, used) ? used->value : (span){0});
}
