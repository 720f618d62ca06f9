#include "author/python_values.h"

#include "author/python_token.h"
#include "lua/spec/draft.h"

#include <string.h>

enum { LUA_SECONDS = 5, DEEPEST_NESTING = 16 };
/* Nested comprehensions could take for ever, even if they give few values. */
enum { MOST_WORK = 16 << 20, WORK_OF_A_STEP = 32 };

/* A part of the text: from a token up to the start of another. */
typedef struct {
    token first;
    const char *end;
} phrase;

typedef struct {
    python_constants *constants;
    int depth;
    tune_error *err;
} list_reader;

void python_constants_free(python_constants *c)
{
    sandbox_close(c->box);
    bundle_destroy(c->files);
    buffer_free(&c->aliases);
    arena_free(&c->memory);
}

tune_status python_define(python_constants *c, const char *python, value v, tune_error *err)
{
    const unsigned kinds = python_kinds_of(&v, 1);
    SCOPED(buffer) lua = {0};
    buffer_add_text(&lua, kinds & PYTHON_NEGATIVE ? "(" : "");
    draft_write_value(v, &lua);
    buffer_add_text(&lua, kinds & PYTHON_NEGATIVE ? ")" : "");
    const python_alias alias = {arena_text(&c->memory, python),
                                arena_text(&c->memory, buffer_text(&lua)), kinds};
    c->work += lua.length + strlen(python);
    if (lua.failed || !alias.python || !alias.lua)
        return fail_no_memory(err);
    buffer_add(&c->aliases, &alias, sizeof alias);
    return buffer_status(&c->aliases, err);
}

typedef struct {
    const char *lua;
    arena *memory;
    value *out;
} calculation;

static void calculate(lua_State *L, void *context)
{
    const calculation *c = context;
    if (luaL_loadstring(L, lua_pushfstring(L, "return %s", c->lua)) != LUA_OK ||
        lua_pcall(L, 0, 1, 0) != LUA_OK || !sandbox_to_value(L, -1, c->out))
        sandbox_fail(L, TUNE_BAD_INPUT, "it has no finite value");
    if (c->out->kind == VALUE_TEXT && !(c->out->text = arena_text(c->memory, c->out->text)))
        sandbox_fail(L, TUNE_NO_MEMORY, "out of memory");
}

tune_status python_value(python_constants *c, const char *text, python_use use, value *out,
                         tune_error *err)
{
    SCOPED(buffer) lua = {0};
    TRY(python_to_lua(text, &(python_scope){.aliases = &c->aliases}, use, 1, &lua, err));
    c->work += lua.length;
    if (!c->files)
        TRY(bundle_create("expression", NULL, &c->files, err));
    if (!c->box)
        TRY(sandbox_open(c->files, LUA_SECONDS, &c->box, err));
    const tune_status status =
        sandbox_call(c->box, calculate, &(calculation){lua.data, &c->memory, out}, err);
    if (status != TUNE_OK)
        error_prefix(err, "%s", python_excerpt_of(text, strlen(text)).text);
    return status;
}

static bool is_empty(phrase p)
{
    return p.first.text >= p.end;
}

static bool starts_with(phrase p, const char *words)
{
    return !is_empty(p) && token_among(&p.first, words);
}

static token take(phrase *p)
{
    const token taken = p->first;
    p->first = python_token_after(&taken);
    return taken;
}

/* Removes and returns what comes before the first of `words` that is outside all brackets. */
static phrase take_until(phrase *p, const char *words)
{
    const token first = p->first;
    for (int depth = 0; !is_empty(*p) && (depth > 0 || !token_among(&p->first, words)); take(p))
        depth += token_among(&p->first, "( [ {") - token_among(&p->first, ") ] }");
    return (phrase){first, p->first.text};
}

static size_t length_of(phrase p)
{
    return is_empty(p) ? 0 : (size_t)(p.end - p.first.text);
}

static tune_status spend(const list_reader *r, size_t characters)
{
    r->constants->work += WORK_OF_A_STEP + characters;
    return r->constants->work > MOST_WORK
               ? fail(r->err, TUNE_BAD_INPUT, "it takes too long to work out")
               : TUNE_OK;
}

static tune_status evaluate(const list_reader *r, phrase p, python_use use, value *out)
{
    TRY(spend(r, length_of(p)));
    SCOPED(buffer) text = {0};
    buffer_add(&text, p.first.text, length_of(p));
    TRY(buffer_status(&text, r->err));
    return python_value(r->constants, buffer_text(&text), use, out, r->err);
}

static tune_status add_value(const list_reader *r, value v, buffer *out)
{
    if (ITEM_COUNT(value, out) == MAX_VALUES)
        return fail(r->err, TUNE_BAD_INPUT, "it has over %d values", MAX_VALUES);
    buffer_add(out, &v, sizeof v);
    return buffer_status(out, r->err);
}

/* The translator would make True a 1. */
static tune_status add_element(const list_reader *r, phrase p, buffer *out)
{
    const bool is_bool = starts_with(p, "True False") && python_token_after(&p.first).text >= p.end;
    value v = {0};
    TRY(evaluate(r, p, is_bool ? PYTHON_AS_CONDITION : PYTHON_AS_NUMBER_OR_TEXT, &v));
    return add_value(r, v, out);
}

static tune_status add_elements(const list_reader *r, phrase p, buffer *out)
{
    for (; !is_empty(p); take(&p))
        TRY(add_element(r, take_until(&p, ","), out));
    return TUNE_OK;
}

static tune_status add_range(const list_reader *r, phrase arguments, buffer *out)
{
    SCOPED(buffer) given = {0};
    TRY(add_elements(r, arguments, &given));
    const value *v = ITEMS(value, &given);
    const size_t count = ITEM_COUNT(value, &given);
    bool are_integers = count >= 1 && count <= 3;
    for (size_t i = 0; i < count; i++)
        are_integers &= v[i].kind == VALUE_INT;
    if (!are_integers || (count == 3 && v[2].integer == 0))
        return fail(r->err, TUNE_BAD_INPUT,
                    "range() takes one to three integers, and no step of 0");
    const int64_t stop = v[count > 1].integer, step = count == 3 ? v[2].integer : 1;
    for (int64_t at = count > 1 ? v[0].integer : 0; step > 0 ? at < stop : at > stop;) {
        TRY(spend(r, 0));
        TRY(add_value(r, (value){VALUE_INT, .integer = at}, out));
        if (__builtin_add_overflow(at, step, &at))
            break;
    }
    return TUNE_OK;
}

static tune_status add_sum(list_reader r, phrase p, buffer *out);

/* `clauses` is what is left of a comprehension's `for`s and `if`s. */
static tune_status add_comprehension(list_reader r, phrase element, phrase clauses, buffer *out)
{
    if (is_empty(clauses))
        return add_element(&r, element, out);
    if (++r.depth > DEEPEST_NESTING)
        return fail(r.err, TUNE_BAD_INPUT, "it is nested more than %d deep", DEEPEST_NESTING);
    if (*take(&clauses).text == 'i') {
        value holds = {0};
        TRY(evaluate(&r, take_until(&clauses, "for if"), PYTHON_AS_CONDITION, &holds));
        return holds.integer ? add_comprehension(r, element, clauses, out) : TUNE_OK;
    }
    const token variable = take(&clauses);
    if (variable.kind != TOKEN_NAME || !starts_with(clauses, "in"))
        return fail(r.err, TUNE_BAD_INPUT, "expected one name and 'in' after 'for'");
    take(&clauses);
    SCOPED(buffer) values = {0}, name = {0};
    TRY(add_sum(r, take_until(&clauses, "for if"), &values));
    buffer_add(&name, variable.text, variable.length);
    TRY(buffer_status(&name, r.err));
    const size_t outer = r.constants->aliases.length;
    for (size_t i = 0; i < ITEM_COUNT(value, &values); i++) {
        TRY(python_define(r.constants, name.data, ITEMS(value, &values)[i], r.err));
        TRY(add_comprehension(r, element, clauses, out));
        buffer_truncate(&r.constants->aliases, outer);
    }
    return TUNE_OK;
}

static tune_status add_list(list_reader r, phrase p, buffer *out)
{
    const token function = starts_with(p, "range list tuple") ? take(&p) : token_of("");
    const bool is_square = !function.length && starts_with(p, "[");
    const bool opens = is_square || starts_with(p, "(");
    take(&p);
    const phrase inside = take_until(&p, is_square ? "]" : ")");
    if (!opens || is_empty(p) || python_token_after(&p.first).text < p.end)
        return fail(r.err, TUNE_BAD_INPUT,
                    "expected a list such as [1, 2], range(1, 9) or [2**i for i in range(6)], or "
                    "a sum of lists");
    if (token_is(&function, "range"))
        return add_range(&r, inside, out);
    phrase rest = inside;
    const phrase element = take_until(&rest, "for ,");
    if (starts_with(rest, "for"))
        return add_comprehension(r, element, rest, out);
    const bool holds_a_list = function.length || (!is_square && is_empty(rest));
    return holds_a_list ? add_sum(r, inside, out) : add_elements(&r, inside, out);
}

static tune_status add_sum(list_reader r, phrase p, buffer *out)
{
    if (++r.depth > DEEPEST_NESTING)
        return fail(r.err, TUNE_BAD_INPUT, "it is nested more than %d deep", DEEPEST_NESTING);
    TRY(spend(&r, length_of(p)));
    for (;; take(&p)) {
        TRY(add_list(r, take_until(&p, "+"), out));
        if (is_empty(p))
            return TUNE_OK;
    }
}

tune_status python_values(python_constants *c, const char *text, buffer *out, tune_error *err)
{
    const size_t length = strlen(text), defined = c->aliases.length;
    const list_reader reader = {c, 0, err};
    const phrase whole = {python_token(text), text + length};
    phrase rest = whole;
    take_until(&rest, ","); /* a tuple needs no parentheses */
    const tune_status status =
        is_empty(rest) ? add_sum(reader, whole, out) : add_elements(&reader, whole, out);
    buffer_truncate(&c->aliases, defined);
    if (status != TUNE_OK)
        error_prefix(err, "%s", python_excerpt_of(text, length).text);
    return status;
}
