/* init_launch.c - the entry, the tunables, the block, the grid and the shared memory. */
#include "author/init_draft.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum { SETTING_GRID, SETTING_BLOCK, SETTING_SHARED };
enum { USUAL_THREADS = 256, USUAL_SIDE = 16, USUAL_DEPTH = 4, USUAL_FACTOR = 4 };

static bool is_triple(const token *t, const char *sign)
{
    return token_is(t, sign) && token_is(t + 1, sign) && token_is(t + 2, sign);
}

void draft_find_launch(draft *d)
{
    FOR_EACH_TOKEN(t, source_code(&d->source))
    {
        if (!token_same(t, d->kernel->name) || !token_is(t + 1, "<"))
            continue;
        const token *open = is_triple(t + 1, "<") ? t + 1 : token_after_group(t + 1), *close = open;
        while (close->kind != TOKEN_END && !token_is(close, ";") &&
               !(is_triple(close, ">") && token_is(close + 3, "(")))
            close++;
        if (!is_triple(open, "<") || !is_triple(close, ">"))
            continue;
        d->launch.templates = open == t + 1 ? (span){0} : span_inside(t + 1);
        d->launch.settings = (span){open + 3, close};
        d->launch.args = span_inside(close + 3);
        return;
    }
}

/* A tunable becomes a macro, so one that is made up must not clash with any name in the file. */
static phrase invent_tunable(draft *d, const char *name, int64_t value)
{
    FOR_EACH_TOKEN(t, source_code(&d->source))
    if (token_is(t, name))
        return draft_add_tunable(d, phrase_atom("TUNED_%s", name).text, value);
    return draft_add_tunable(d, name, value);
}

static void read_type_parameter(draft *d, const token *name, span given)
{
    static const token usual[] = {{TOKEN_NAME, "float", 5, 0, false}, {TOKEN_END, "", 0, 0, false}};
    if (span_is_empty(given) || span_has(given, name)) {
        given = (span){usual, usual + 1};
        d->entry_doubt = "the file does not say which type to use";
    }
    FOR_EACH_TOKEN(t, given)
    {
        const bool apart = t != given.first && t->kind == TOKEN_NAME && t[-1].kind == TOKEN_NAME;
        buffer_printf(&d->entry, "%s%.*s", apart ? " " : "", (int)t->length, t->text);
    }
    if (d->type_count < DRAFT_ITEMS) {
        d->types[d->type_count].name = name;
        d->types[d->type_count++].words = given;
    }
}

static int usual_value(const draft *d, const token *name)
{
    if (!name_contains(name, "block tile thread") || name_contains(name, "_per_thread"))
        return USUAL_FACTOR;
    return body_uses(d, "threadIdx", 1) ? USUAL_SIDE : USUAL_THREADS;
}

static void read_value_parameter(draft *d, const token *name, span given, bool is_bool)
{
    phrase value =
        translate(d, given, (translation){.adopt = is_bool ? ADOPT_NOTHING : ADOPT_TUNABLES});
    if (!phrase_known(&value)) {
        value = phrase_number(is_bool ? 0 : usual_value(d, name));
        d->entry_doubt = "the file does not give all of the template's arguments";
    }
    if (value.is_number && !is_bool && !name_sounds_fixed(name)) {
        label upper = label_of(name);
        for (char *c = upper.text; *c; c++)
            *c = (char)toupper((unsigned char)*c);
        value =
            phrase_or(token_is(name, upper.text) ? draft_add_tunable(d, upper.text, value.number)
                                                 : invent_tunable(d, upper.text, value.number),
                      value);
    }
    draft_bind(d, label_of(name).text, 0, value);
    if (span_name(given))
        draft_bind(d, label_of(given.first).text, 0, value);
    for (const char *c = value.text; *c; c++) /* back to C++, in which // starts a comment */
        buffer_add(&d->entry, c, c[0] != '/' || c[1] != '/');
}

void draft_read_template(draft *d)
{
    source_write_name(&d->source, d->kernel->name, &d->entry);
    const token *keyword = span_find(d->kernel->head, "template");
    span rest = keyword && token_is(keyword + 1, "<") ? span_inside(keyword + 1) : (span){0};
    for (int i = 0; !span_is_empty(rest); i++) {
        span fallback = span_take(&rest, ","), given = span_item(d->launch.templates, i);
        const span words = span_take(&fallback, "=");
        buffer_add_text(&d->entry, i == 0 ? "<" : ", ");
        given = span_is_empty(given) ? fallback : given;
        if (span_find(words, "typename class"))
            read_type_parameter(d, words.end - 1, given);
        else if (!span_is_empty(words))
            read_value_parameter(d, words.end - 1, given, span_find(words, "bool") != NULL);
        buffer_add_text(&d->entry, span_is_empty(rest) ? ">" : "");
    }
}

static int axes_used(const draft *d)
{
    int axes = 1;
    for (int axis = 1; axis < AXES; axis++)
        if (body_uses(d, "threadIdx", axis))
            axes = axis + 1;
    return axes;
}

static phrase invent_block(draft *d, int axis, int64_t value)
{
    const phrase name =
        axes_used(d) == 1 && axis == 0 ? phrase_atom("BLOCK") : phrase_atom("BLOCK_%c", 'X' + axis);
    return phrase_or(invent_tunable(d, name.text, value), phrase_number(value));
}

/* A plain number of threads can be tuned if a template is told it, or if the kernel asks. */
static phrase free_block(draft *d, int axis, int64_t threads)
{
    for (int i = 0; i < d->tunable_count; i++)
        if (d->tunables[i].value == threads &&
            strstr(buffer_text(&d->entry), d->tunables[i].name.text))
            return phrase_atom("%s", d->tunables[i].name.text);
    return threads > 1 && body_uses(d, "blockDim", axis) ? invent_block(d, axis, threads)
                                                         : phrase_number(threads);
}

static void bind_shape(draft *d, span shape, int axis, phrase meaning)
{
    const token *part = span_name(shape_axis(d, shape, axis));
    if (span_name(shape))
        draft_bind(d, label_of(shape.first).text, axis, meaning);
    if (part && !source_find(&d->source, part))
        draft_bind(d, label_of(part).text, 0, meaning);
}

void draft_read_block(draft *d)
{
    const span shape = span_item(d->launch.settings, SETTING_BLOCK);
    for (int axis = 0; axis < AXES; axis++) {
        const span text = shape_axis(d, shape, axis);
        phrase *threads = &d->block[axis];
        *threads = translate(d, text, (translation){.adopt = ADOPT_TUNABLES});
        if (threads->is_number)
            *threads = free_block(d, axis, threads->number);
        if (!span_is_empty(text) && !phrase_known(threads))
            d->block_doubt = "the file's launch could not be followed";
        if (!d->block_doubt)
            bind_shape(d, shape, axis, *threads);
    }
    if (d->block_doubt)
        memset(d->block, 0, sizeof d->block);
}

static bool sizes_a_symbol(const draft *d, const token *name)
{
    FOR_EACH_DEFINITION(symbol, &d->source)
    if (symbol->kind == DEFINES_SYMBOL && span_has(symbol->value, name))
        return true;
    return false;
}

static void adopt_constants(draft *d)
{
    FOR_EACH_DEFINITION(c, &d->source)
    if (c->reached && c->kind == DEFINES_CONSTANT && !sizes_a_symbol(d, c->name) &&
        !token_among(c->name, "N M K NX NY NZ WIDTH HEIGHT ROWS COLS SIZE DIM"))
        translate(d, (span){c->name, c->name + 1}, (translation){.adopt = ADOPT_TUNABLES});
}

static bool looks_like_macro(const token *t)
{
    const label name = label_of(t);
    return t->kind == TOKEN_NAME && !token_is(t + 1, "(") && !token_is(t + 1, "::") &&
           (!strpbrk(name.text, "abcdefghijklmnopqrstuvwxyz") ||
            token_among(t, "block_size_x block_size_y block_size_z"));
}

static bool is_ever_set(const draft *d, const token *name)
{
    FOR_EACH_TOKEN(t, source_code(&d->source))
    if (token_same(t, name) && token_assigns(t + 1))
        return true;
    for (int i = 0; i < d->arg_count; i++)
        if (token_is(name, d->args[i].name.text))
            return true;
    return false;
}

/* A file that is built with -DBLOCK=256 uses a macro that it never defines. */
static void adopt_undefined(draft *d, span text)
{
    FOR_EACH_TOKEN(t, text)
    {
        const bool side = token_among(t, "BX BY BM BN BK");
        if (!looks_like_macro(t) || !(side || name_sounds_tunable(t)))
            continue;
        const phrase meaning = draft_meaning(d, t, 0);
        if (phrase_known(&meaning) || source_find(&d->source, t) || is_ever_set(d, t))
            continue;
        const label name = label_of(t);
        const int value = side ? USUAL_SIDE : usual_value(d, t);
        draft_bind(d, name.text, 0, draft_add_tunable(d, name.text, value));
        d->default_doubt = "the file gives no value for some of these";
    }
}

static phrase tunable_for_threads(const draft *d)
{
    for (int i = 0; i < d->tunable_count; i++) {
        const char *name = d->tunables[i].name.text;
        if (d->tunables[i].value >= 32 && (strcasestr(name, "block") || strcasestr(name, "thread")))
            return phrase_atom("%s", name);
    }
    return (phrase){0};
}

static void guess_block(draft *d)
{
    const int axes = axes_used(d);
    for (int axis = 0; axis < axes; axis++) {
        phrase threads = axes == 1 ? tunable_for_threads(d) : (phrase){0}, limit;
        if (!phrase_known(&threads) && !body_uses(d, "blockDim", axis))
            body_stride(d, axis, &threads, &limit);
        const int usual = axes == 1 ? USUAL_THREADS : axis < 2 ? USUAL_SIDE : USUAL_DEPTH;
        const bool fits = phrase_known(&threads) && !draft_needs_size(d, &threads);
        d->block[axis] = fits ? threads : invent_block(d, axis, usual);
    }
    if (!d->block_doubt)
        d->block_doubt = "guessed from the use of threadIdx";
}

static const variable *tunable_in_block(const draft *d, int axis)
{
    for (int i = 0; i < d->tunable_count; i++)
        if (strcmp(d->block[axis].text, d->tunables[i].name.text) == 0)
            return &d->tunables[i];
    return NULL;
}

/* Where the division is plain, a constraint will say which sizes the grid covers. */
static bool may_fall_short(const draft *d, const phrase *blocks)
{
    const phrase rule = phrase_divides_evenly(*blocks);
    return draft_needs_size(d, blocks) && !phrase_known(&rule) &&
           (strstr(blocks->text, "//") || strstr(blocks->text, ">>")) &&
           !text_ends_with(blocks->text, " + 1");
}

static bool read_grid(draft *d)
{
    const span shape = span_item(d->launch.settings, SETTING_GRID);
    bool follows_size = false;
    for (int axis = 0; axis < AXES; axis++) {
        const span text = shape_axis(d, shape, axis);
        phrase *blocks = &d->grid[axis];
        *blocks = translate(d, text, (translation){0});
        if (!blocks->is_number)
            *blocks = translate(d, text, (translation){.spelt = tunable_in_block(d, axis)});
        if (!span_is_empty(text) && (!phrase_known(blocks) || blocks->is_real))
            return false;
        follows_size |= draft_needs_size(d, blocks);
    }
    if (!phrase_known(&d->grid[0]) || !(follows_size || body_uses(d, "gridDim", 0)))
        return false;
    for (int axis = 0; axis < AXES; axis++) {
        bind_shape(d, shape, axis, d->grid[axis]);
        if (may_fall_short(d, &d->grid[axis]))
            d->grid_doubt = "this rounds down: if it covers only some sizes, add a constraint";
    }
    return true;
}

static void guess_grid(draft *d)
{
    const bool flat = !body_uses(d, "blockIdx", 1);
    memset(d->grid, 0, sizeof d->grid);
    for (int axis = 0; axis < AXES; axis++) {
        phrase stride, limit;
        body_stride(d, axis, &stride, &limit);
        /* With nothing to multiply blockIdx but a dimension, each block takes a row. */
        const bool by_rows = !phrase_known(&stride) || draft_needs_size(d, &stride);
        const int last = d->rank - 1 - axis, which = by_rows && flat ? 0 : last;
        const phrase usual =
            flat && !by_rows ? draft_volume(d)
                             : phrase_atom("%s", d->dimensions[which < 0 ? 0 : which].name.text);
        if (body_uses(d, "blockIdx", axis))
            d->grid[axis] = by_rows ? usual : phrase_cdiv(phrase_or(limit, usual), stride);
    }
    d->grid[0] = phrase_or(d->grid[0], phrase_number(1));
    d->grid_doubt = "guessed from the use of blockIdx";
}

static span dynamic_shared_declaration(const draft *d)
{
    const span code = source_code(&d->source);
    FOR_EACH_TOKEN(t, code)
    {
        if (!token_is(t, "extern") || !token_is(t + 1, "__shared__"))
            continue;
        const span words = span_take(&(span){t, code.end}, ";");
        const definition *function = source_function_around(&d->source, t);
        const token *name = declarator_read(d, words).name;
        if (function ? function->reached : name && span_has(d->kernel->value, name))
            return words;
    }
    return (span){0};
}

static void guess_shared(draft *d)
{
    const span declared = dynamic_shared_declaration(d);
    if (span_is_empty(declared))
        return;
    d->shared = translate(d, span_item(d->launch.settings, SETTING_SHARED),
                          (translation){.spelt = tunable_in_block(d, 0)});
    if (phrase_known(&d->shared))
        return;
    const c_type type = declarator_read(d, declared).type;
    d->shared = phrase_number(c_type_bytes(&type) > 1 ? c_type_bytes(&type) : 4);
    for (int axis = 0; axis < AXES; axis++)
        d->shared = phrase_or(phrase_join(d->shared, '*', d->block[axis]), d->shared);
    d->shared_doubt = "guessed as one element for each thread";
}

void draft_finish_launch(draft *d)
{
    adopt_constants(d);
    FOR_EACH_DEFINITION(used, &d->source)
    adopt_undefined(d, used->reached ? used->value : (span){0});
    if (!phrase_known(&d->block[0]))
        guess_block(d);
    if (!read_grid(d))
        guess_grid(d);
    guess_shared(d);
}
