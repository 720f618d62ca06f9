/* python_expression.c - Python's grammar, one function a rule, from the loosest to the tightest. */
#include "author/python_expression.h"

#include "author/python_literal.h"
#include "author/python_token.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_EXPRESSION = 2000, DEEPEST_NESTING = 32 };

typedef struct {
    term_pool pool;
    const python_scope *scope;
    token next;
    int depth;
} parser;

static python_term parse_expression(parser *p);

/* After a failure nothing matches, so every rule returns without reading on. */
static bool sees(const parser *p, const char *words)
{
    return p->pool.status == TUNE_OK && token_among(&p->next, words);
}

static token take(parser *p)
{
    const token taken = p->next;
    p->next = python_token_after(&taken);
    return taken;
}

static bool accept(parser *p, const char *word)
{
    const bool found = sees(p, word);
    if (found)
        take(p);
    return found;
}

static python_term refuse_next(parser *p, const char *expected)
{
    static const char *const advice[][2] = {
        {"&&", "write 'and'"},
        {"||", "write 'or'"},
        {"!", "write 'not'"},
        {"=", "write == to compare"},
        {"is", "write == or !="},
        {"?", "write 'a if condition else b'"},
        {"for", "write the values out"},
        {"lambda", "write the expression alone"},
    };
    if (p->next.kind == TOKEN_END)
        return term_refuse(&p->pool, "it ends where %s is expected", expected);
    if (sees(p, "' \""))
        return term_refuse(&p->pool, "a string is not closed");
    for (size_t i = 0; i < COUNT(advice); i++)
        if (token_is(&p->next, advice[i][0]))
            return term_refuse(&p->pool, "'%s' is not supported: %s", advice[i][0], advice[i][1]);
    return term_refuse(&p->pool, "expected %s, not '%.*s'", expected, TOKEN_TEXT(&p->next));
}

static void expect(parser *p, const char *word)
{
    char quoted[sizeof "'else'"];
    snprintf(quoted, sizeof quoted, "'%s'", word);
    if (!accept(p, word))
        refuse_next(p, quoted);
}

static python_term parse_nested(parser *p, python_term (*rule)(parser *))
{
    if (p->depth == DEEPEST_NESTING)
        return term_refuse(&p->pool, "it is nested more than %d deep", DEEPEST_NESTING);
    p->depth++;
    const python_term t = rule(p);
    p->depth--;
    return t;
}

/* Expressions with commas between them. In parentheses it takes a comma to make a tuple. */
static python_term parse_items(parser *p, term_form form, bool needs_comma)
{
    SCOPED(buffer) terms = {0};
    while (p->next.kind != TOKEN_END && !sees(p, ") ] }")) {
        const python_term item = parse_nested(p, parse_expression);
        if (needs_comma && !terms.length && !sees(p, ","))
            return item;
        buffer_add(&terms, &item, sizeof item);
        if (!accept(p, ","))
            break;
    }
    return term_group(&p->pool, form, &terms);
}

static python_term parse_brackets(parser *p)
{
    const char open = *take(p).text;
    const python_term t = parse_items(p, open == '{' ? TERM_SET : TERM_SEQUENCE, open == '(');
    expect(p, open == '(' ? ")" : open == '[' ? "]" : "}");
    return t;
}

static python_term refuse_name(parser *p, const char *name, const python_scope *among)
{
    static const char *const bools[] = {"True", "False"};
    const char *nearest = text_nearest(name, among->names, among->count);
    nearest = nearest ? nearest : text_nearest(name, bools, COUNT(bools));
    if (nearest)
        return term_refuse(&p->pool, "unknown name '%s'; did you mean '%s'?", name, nearest);
    SCOPED(buffer) known = {0};
    for (size_t i = 0; i < among->count; i++)
        buffer_printf(&known, "%s%s", i ? ", " : "; it can use ", among->names[i]);
    return known.failed ? term_out_of_memory(&p->pool)
                        : term_refuse(&p->pool, "unknown name '%s'%s", name, buffer_text(&known));
}

static python_term look_up(parser *p, const char *name)
{
    static const char *const facts[] = {
        "device.name",       "device.arch",        "device.cc",
        "device.sms",        "device.max_threads", "device.max_registers",
        "device.max_shared", "device.l2_bytes",    "device.memory_bytes"};
    static const unsigned kinds[COUNT(facts)] = {PYTHON_TEXT, PYTHON_TEXT, PYTHON_INT,
                                                 PYTHON_INT,  PYTHON_INT,  PYTHON_INT,
                                                 PYTHON_INT,  PYTHON_INT,  PYTHON_INT};
    static const python_scope device = {facts, kinds, .count = COUNT(facts)};
    const python_scope *among = text_starts_with(name, "device.") ? &device : p->scope;
    const int index = text_index(name, among->names, among->count);
    return index < 0 ? refuse_name(p, name, among) : term_atom(&p->pool, name, among->kinds[index]);
}

/* A name, perhaps with dots, and perhaps called. */
static python_term parse_name(parser *p)
{
    SCOPED(buffer) name = {0};
    do {
        if (p->next.kind != TOKEN_NAME)
            return refuse_next(p, "a name");
        const token part = take(p);
        buffer_printf(&name, "%s%.*s", name.length ? "." : "", TOKEN_TEXT(&part));
    } while (accept(p, "."));
    if (name.failed)
        return term_out_of_memory(&p->pool);
    if (!accept(p, "("))
        return look_up(p, buffer_text(&name));
    const python_term arguments = parse_items(p, TERM_SEQUENCE, false);
    expect(p, ")");
    return term_call(&p->pool, buffer_text(&name), arguments);
}

/* Takes the next tokens if they are those of `text`. */
static bool accept_tokens(parser *p, const char *text)
{
    token at = p->next;
    for (token t = python_token(text); t.kind != TOKEN_END; t = python_token_after(&t)) {
        if (!token_same(&t, &at))
            return false;
        at = python_token_after(&at);
    }
    p->next = at;
    return true;
}

static python_term parse_atom(parser *p)
{
    const buffer *aliases = p->scope->aliases;
    for (size_t i = aliases ? ITEM_COUNT(python_alias, aliases) : 0; i-- > 0;) {
        const python_alias *alias = &ITEMS(python_alias, aliases)[i];
        if (accept_tokens(p, alias->python))
            return term_atom(&p->pool, alias->lua, alias->kinds);
    }
    if (sees(p, "( [ {"))
        return parse_brackets(p);
    if (sees(p, "True False"))
        return term_atom(&p->pool, *take(p).text == 'T' ? "true" : "false", PYTHON_BOOL);
    if (p->next.kind == TOKEN_NAME && !python_token_is_keyword(&p->next))
        return parse_name(p);
    if (p->next.kind != TOKEN_NUMBER && p->next.kind != TOKEN_LITERAL)
        return refuse_next(p, "a value");
    const token t = take(p);
    return t.kind == TOKEN_NUMBER ? term_of_number(&p->pool, &t) : term_of_string(&p->pool, &t);
}

static python_term parse_unary(parser *p)
{
    if (sees(p, "- + ~")) {
        const char sign = *take(p).text;
        return term_unary(&p->pool, sign, parse_nested(p, parse_unary));
    }
    const python_term base = parse_atom(p);
    if (!sees(p, "**"))
        return base;
    const token sign = take(p);
    return term_binary(&p->pool, base, &sign, parse_nested(p, parse_unary));
}

static python_term parse_binary(parser *p, binding least)
{
    python_term t = parse_unary(p);
    while (p->pool.status == TUNE_OK && term_binding(&p->next) >= least) {
        const token sign = take(p);
        t = term_binary(&p->pool, t, &sign, parse_binary(p, term_binding(&sign) + 1));
    }
    return t;
}

#define COMPARISONS "< <= > >= == != in not"

/* One link of a chain such as a < b <= c. Its right operand replaces *left. */
static python_term parse_link(parser *p, python_term *left)
{
    const python_term a = *left;
    const token sign = take(p);
    if (token_is(&sign, "not"))
        expect(p, "in");
    *left = parse_binary(p, BINDS_BIT_OR);
    if (sign.kind == TOKEN_NAME)
        return term_in(&p->pool, a, *left, token_is(&sign, "not"));
    return term_compare(&p->pool, a, &sign, *left);
}

static python_term parse_comparison(parser *p)
{
    python_term left = parse_binary(p, BINDS_BIT_OR);
    if (!sees(p, COMPARISONS))
        return left;
    python_term all = parse_link(p, &left);
    while (sees(p, COMPARISONS))
        all = term_and(&p->pool, all, parse_link(p, &left));
    return all;
}

static python_term parse_not(parser *p)
{
    return accept(p, "not") ? term_not(&p->pool, parse_nested(p, parse_not)) : parse_comparison(p);
}

static python_term parse_and(parser *p)
{
    python_term t = parse_not(p);
    while (accept(p, "and"))
        t = term_and(&p->pool, t, parse_not(p));
    return t;
}

/* Grouping from the right means the same, and gives shorter Lua. */
static python_term parse_or(parser *p)
{
    const python_term t = parse_and(p);
    return accept(p, "or") ? term_or(&p->pool, t, parse_or(p)) : t;
}

static python_term parse_expression(parser *p)
{
    const python_term t = parse_or(p);
    if (!accept(p, "if"))
        return t;
    const python_term condition = parse_or(p);
    expect(p, "else");
    return term_if(&p->pool, condition, t, parse_nested(p, parse_expression));
}

static python_term parse_whole(parser *p)
{
    if (p->next.kind == TOKEN_END || sees(p, ") ] }"))
        return refuse_next(p, "a value");
    const python_term t = parse_items(p, TERM_SEQUENCE, true);
    return p->next.kind == TOKEN_END ? t : refuse_next(p, "an operator");
}

static void write_results(term_pool *pool, python_term t, python_use use, int most, buffer *items)
{
    if (t.form != TERM_SEQUENCE || most == 1)
        buffer_add_item(items, term_lua(pool, t, use));
    else if (t.count == 0 || t.count > (size_t)most)
        term_refuse(pool, "expected 1 to %d values, not %zu", most, t.count);
    else
        for (size_t i = 0; i < t.count; i++)
            buffer_add_item(items, term_lua(pool, t.items[i], use));
}

tune_status python_to_lua(const char *text, const python_scope *scope, python_use use, int most,
                          buffer *items, tune_error *err)
{
    const size_t length = strnlen(text, LONGEST_EXPRESSION + 1), before = items->length;
    parser p = {.pool.err = err, .scope = scope, .next = python_token(text)};
    if (length > LONGEST_EXPRESSION)
        term_refuse(&p.pool, "it is longer than %d characters", LONGEST_EXPRESSION);
    else
        write_results(&p.pool, parse_whole(&p), use, most, items);
    arena_free(&p.pool.memory);
    if (p.pool.status == TUNE_OK)
        return buffer_status(items, err);
    buffer_truncate(items, before);
    error_prefix(err, "%s", python_excerpt_of(text, length).text);
    return p.pool.status;
}

void python_list_names(const char *text, buffer *items)
{
    bool follows_dot = false;
    for (token t = python_token(text); t.kind != TOKEN_END;) {
        const token after = python_token_after(&t);
        if (t.kind == TOKEN_NAME && !python_token_is_keyword(&t) && !follows_dot &&
            !token_among(&after, "( ."))
            buffer_printf(items, "%.*s%c", TOKEN_TEXT(&t), 0);
        follows_dot = token_is(&t, ".");
        t = after;
    }
}

unsigned python_kinds_of(const value *values, size_t count)
{
    unsigned kinds = 0;
    for (const value *v = values; v < values + count; v++) {
        if (v->kind == VALUE_INT)
            kinds |= PYTHON_INT | (v->integer < 0 ? PYTHON_NEGATIVE : 0);
        else if (v->kind == VALUE_REAL)
            kinds |= PYTHON_REAL | (v->real < 0 ? PYTHON_NEGATIVE : 0);
        else
            kinds |= v->kind == VALUE_BOOL ? PYTHON_BOOL : PYTHON_TEXT;
    }
    return kinds;
}
