/* init_translate.c - C++ arithmetic as Lua, with variables replaced by what they were set to. */
#include "author/init_guess.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPERANDS = 200 }; /* also ends a cycle of definitions */
enum { LEAST_DIMENSION = 64, MAX_DIM3_COPIES = 8 };

typedef struct {
    guess *guess;
    translate_options how;
    int operands;
    bool rounds_up; /* inside ceil() */
    bool saw_sizeof;
} translator;

static formula read_all(translator *tr, span text);
static formula read_operand(translator *tr, span *rest);

const char *axis_name(int axis)
{
    return axis == 0 ? "x" : axis == 1 ? "y" : "z";
}

/* True for dim3(a, b), (a, b) and {a, b}, but not for the parentheses around a macro's value. */
static bool is_list(span s)
{
    if (span_is_empty(s) || (s.first->directive && token_is(s.first, "(")))
        return false;
    const token *open = s.first + token_is(s.first, "dim3");
    return token_among(open, "( {") && token_after_group(open) == s.end;
}

span dim3_axis(const guess *g, span shape, int axis)
{
    span at = shape;
    for (int step = 0; step < MAX_DIM3_COPIES && span_name(at); step++) {
        const span member = variable_value(g, at.first, axis_name(axis));
        if (!span_is_empty(member))
            return member;
        at = variable_value(g, at.first, NULL);
    }
    if (is_list(at))
        return span_item(span_inside(at.first + token_is(at.first, "dim3")), axis);
    return axis == 0 ? shape : (span){0};
}

static formula read_number(const translator *tr, const token *t)
{
    char digits[64] = "";
    for (size_t i = 0, n = 0; i < t->length && n + 1 < sizeof digits; i++)
        if (t->text[i] != '\'')
            digits[n++] = t->text[i];
    const double real = strtod(digits, NULL);
    const bool is_real = !strpbrk(digits, "xX") && strpbrk(digits, ".eE");
    if (!(real < 0x1p62))
        return (formula){0};
    if (is_real && !(tr->rounds_up && real == floor(real))) {
        formula p = formula_atom("%s", real_format(real).text);
        p.is_real = true;
        return p;
    }
    const int64_t number = is_real ? (int64_t)real : strtoll(digits, NULL, 0);
    const named_number *spelled_out = tr->how.spelled_out;
    if (spelled_out && number > 2 &&
        (number == spelled_out->value || number == spelled_out->value - 1))
        return formula_join(formula_atom("%s", spelled_out->name.text), '-',
                            formula_number(spelled_out->value - number));
    return formula_number(number);
}

static bool has_names(span s)
{
    for (const token *t = s.first; t != s.end; t++)
        if (t->kind == TOKEN_NAME)
            return true;
    return false;
}

static formula promote(translator *tr, const token *name, int64_t value)
{
    lua_name l = lua_name_of(name);
    formula made = {0};
    if (tr->how.promote == PROMOTE_TO_TUNABLES && outline_definition(&tr->guess->outline, name) &&
        !name_sounds_fixed(name) && !name_sounds_like_size(name))
        made = guess_add_tunable(tr->guess, l.text, value);
    if (tr->how.promote == PROMOTE_TO_DIMENSIONS && value >= LEAST_DIMENSION &&
        !name_sounds_tunable(name) && !name_sounds_fixed(name)) {
        for (char *c = l.text; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        made = guess_add_dimension(tr->guess, l.text, value);
    }
    guess_bind(tr->guess, lua_name_of(name).text, 0, made);
    return made;
}

/* `p` after a conversion to that type. Inside ceil() it stays an integer, since a division there
 * is translated as one that rounds up. */
static formula converted(const translator *tr, span type_words, formula p)
{
    const c_type type = c_type_read(&tr->guess->types, type_words);
    if (!type.known || !type_is_real(type.type) || tr->rounds_up || !formula_known(&p))
        return p;
    p.is_real = true;
    p.is_number = false;
    return p;
}

/* The words that open the statement in which a variable is given `value`. */
static span type_before(const translator *tr, span value)
{
    if (span_is_empty(value) || value.first->directive)
        return (span){0};
    const token *first = value.first, *start = tr->guess->outline.code.first;
    while (first > start && first[-1].kind != TOKEN_END && !token_among(first - 1, "; { }"))
        first--;
    const token *end = first;
    while (end[0].kind == TOKEN_NAME && end[1].kind == TOKEN_NAME)
        end++;
    return (span){first, end};
}

static formula read_variable(translator *tr, const token *name)
{
    const formula meaning = guess_meaning(tr->guess, name, 0);
    if (formula_known(&meaning))
        return meaning;
    const span value = variable_value(tr->guess, name, NULL);
    const formula p = converted(tr, type_before(tr, value), read_all(tr, value));
    return p.is_number && !has_names(value) ? formula_or(promote(tr, name, p.number), p) : p;
}

static formula read_axis(translator *tr, const token *name)
{
    const int axis = name[2].text[0] - 'x';
    const formula meaning = guess_meaning(tr->guess, name, axis);
    if (formula_known(&meaning))
        return meaning;
    return read_all(tr, dim3_axis(tr->guess, (span){name, name + 1}, axis));
}

static formula read_sizeof(translator *tr, span inside)
{
    const c_type type = c_type_read(&tr->guess->types, inside);
    if (type.known && span_find(inside, "["))
        return (formula){0};
    const bool is_pointee = !span_is_empty(inside) && token_is(inside.first, "*");
    const int64_t bytes = is_pointee ? 0 : c_type_bytes(&type),
                  unit = tr->how.unit ? tr->how.unit : 1;
    tr->saw_sizeof = true;
    if (bytes == 0) /* as in sizeof(*p): take it for the size of one element */
        return tr->how.unit ? formula_number(1) : (formula){0};
    return bytes % unit == 0 ? formula_number(bytes / unit) : (formula){0};
}

/* `type` is what a cast would convert to. */
static formula read_call(translator *tr, const token *name, span type, span inside)
{
    if (token_is(name, "sizeof"))
        return read_sizeof(tr, inside);
    if (span_is_empty(span_item(inside, 1))) {
        const bool before = tr->rounds_up, is_ceil = token_among(name, "ceil ceilf");
        tr->rounds_up |= is_ceil;
        const bool converts = is_ceil ||
                              c_type_read(&tr->guess->types, (span){name, name + 1}).known ||
                              token_is(name, "static_cast");
        const formula p = converts ? read_all(tr, inside) : (formula){0};
        tr->rounds_up = before;
        return converted(tr, type, p);
    }
    const formula a = read_all(tr, span_item(inside, 0)), b = read_all(tr, span_item(inside, 1));
    if (token_among(name, "ceil Ceil CEIL") ||
        name_contains(name, "ceildiv ceil_div divceil div_ceil divup div_up cdiv"))
        return formula_cdiv(a, b);
    if (!token_among(name, "min max MIN MAX") || !formula_known(&a) || !formula_known(&b))
        return (formula){0};
    return formula_atom("math.%s(%s, %s)", name_contains(name, "min") ? "min" : "max", a.text,
                        b.text);
}

/* Moves `rest` past the brackets that it starts with, and gives what they hold. */
static span take_group(span *rest)
{
    const token *open = rest->first, *after = token_after_group(open);
    rest->first = after < rest->end ? after : rest->end;
    return after <= rest->end ? span_inside(open) : (span){0};
}

static formula read_name(translator *tr, span *rest)
{
    while (rest->end - rest->first > 2 && token_is(rest->first + 1, "::"))
        rest->first += 2;
    const token *name = rest->first++;
    span type = {name, name + 1};
    if (token_is(name, "static_cast") && !span_is_empty(*rest) && token_is(rest->first, "<"))
        type = take_group(rest);
    if (!span_is_empty(*rest) && token_is(rest->first, "("))
        return read_call(tr, name, type, take_group(rest));
    if (rest->end - rest->first >= 2 && token_is(name + 1, ".") && token_among(name + 2, "x y z")) {
        rest->first += 2;
        return read_axis(tr, name);
    }
    return token_among(name, "true false") ? formula_number(token_is(name, "true"))
                                           : read_variable(tr, name);
}

static formula read_operand(translator *tr, span *rest)
{
    if (span_is_empty(*rest) || ++tr->operands > MAX_OPERANDS)
        return (formula){0};
    if (rest->first->kind == TOKEN_NAME)
        return read_name(tr, rest);
    if (token_is(rest->first, "(")) {
        const span inside = take_group(rest);
        const bool is_cast = !span_is_empty(*rest) && !span_find(inside, "( * + - /") &&
                             c_type_read(&tr->guess->types, inside).known;
        return is_cast ? converted(tr, inside, read_operand(tr, rest)) : read_all(tr, inside);
    }
    const token *t = rest->first++;
    if (token_is(t, "-"))
        return formula_join(formula_number(-1), '*', read_operand(tr, rest));
    return t->kind == TOKEN_NUMBER ? read_number(tr, t) : (formula){0};
}

static formula read_chain(translator *tr, span *rest, precedence level)
{
    static const char *const signs[] = {"< >", "+ -", "* / %"};
    if (level == PRECEDENCE_ATOM)
        return read_operand(tr, rest);
    formula left = read_chain(tr, rest, level + 1);
    while (formula_known(&left) && rest->end - rest->first > 1 &&
           token_among(rest->first, signs[level])) {
        const token *sign = rest->first++;
        if (level == PRECEDENCE_SHIFT && !token_same(sign, rest->first++))
            return (formula){0};
        const formula right = read_chain(tr, rest, level + 1);
        left = tr->rounds_up && token_is(sign, "/") ? formula_cdiv(left, right)
                                                    : formula_join(left, sign->text[0], right);
    }
    return left;
}

static formula read_all(translator *tr, span text)
{
    const formula p = read_chain(tr, &text, PRECEDENCE_SHIFT);
    return span_is_empty(text) ? p : (formula){0};
}

formula translate(guess *g, span text, translate_options how)
{
    translator tr = {.guess = g, .how = how};
    const int tunables = g->tunable_count, bindings = g->binding_count;
    const formula p = read_all(&tr, text);
    if (!formula_known(&p) && how.promote == PROMOTE_TO_TUNABLES) { /* nothing would use them */
        g->tunable_count = tunables;
        g->binding_count = bindings;
    }
    return how.unit && !tr.saw_sizeof ? formula_join(p, '/', formula_number(how.unit)) : p;
}
