#include "author/python_term.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

/* Some operations repeat an operand, so nesting them doubles the text at each level. */
enum { LONGEST_LUA = 16384 };
/* Lua's compiler has its own limits on nesting and on the arguments of a call. */
enum { DEEPEST_LUA = 64, MOST_ARGUMENTS = 64 };
enum { NUMERIC = PYTHON_INT | PYTHON_REAL };

static const python_term harmless = {
    .kinds = PYTHON_INT, .value.text = "", .truth.text = "", .falsity.text = ""};

python_term term_refuse(term_pool *p, const char *format, ...)
{
    char reason[sizeof p->err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    if (p->status == TUNE_OK)
        p->status = fail(p->err, TUNE_BAD_INPUT, "%s", reason);
    return harmless;
}

python_term term_out_of_memory(term_pool *p)
{
    if (p->status == TUNE_OK)
        p->status = fail_no_memory(p->err);
    return harmless;
}

static bool is_too_deep(const char *lua)
{
    int depth = 0;
    for (; *lua && depth <= DEEPEST_LUA; lua++)
        depth += (*lua == '(') - (*lua == ')');
    return depth > DEEPEST_LUA;
}

__attribute__((format(printf, 3, 4))) static lua_piece piece(term_pool *p, binding binds,
                                                             const char *format, ...)
{
    SCOPED(buffer) text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    if (text.length > LONGEST_LUA || is_too_deep(buffer_text(&text)))
        term_refuse(p, "it is too complex");
    if (p->status != TUNE_OK)
        return harmless.value;
    const char *kept = text.failed ? NULL : arena_text(&p->memory, buffer_text(&text));
    return kept ? (lua_piece){kept, binds} : term_out_of_memory(p).value;
}

static const char *text_of(term_pool *p, const token *t)
{
    return piece(p, BINDS_ATOM, "%.*s", TOKEN_TEXT(t)).text;
}

/* In parentheses, unless it binds at least as tightly as `least`. */
static const char *operand(term_pool *p, lua_piece a, binding least)
{
    return a.binds >= least ? a.text : piece(p, BINDS_ATOM, "(%s)", a.text).text;
}

static lua_piece infix(term_pool *p, lua_piece a, const char *sign, binding binds, lua_piece b)
{
    const binding right = binds <= BINDS_AND ? binds : binds + 1;
    return piece(p, binds, "%s %s %s", operand(p, a, binds), sign, operand(p, b, right));
}

static lua_piece atom(const char *text)
{
    return (lua_piece){text, BINDS_ATOM};
}

static lua_piece both(term_pool *p, lua_piece a, lua_piece b)
{
    return infix(p, a, "and", BINDS_AND, b);
}

static lua_piece either(term_pool *p, lua_piece a, lua_piece b)
{
    return infix(p, a, "or", BINDS_OR, b);
}

static lua_piece choose(term_pool *p, lua_piece condition, lua_piece a, lua_piece b)
{
    return either(p, both(p, condition, a), b);
}

static lua_piece compare(term_pool *p, lua_piece a, const char *sign, lua_piece b)
{
    return infix(p, a, sign, BINDS_COMPARISON, b);
}

static lua_piece negate(term_pool *p, lua_piece truth)
{
    return piece(p, BINDS_UNARY, "not %s", operand(p, truth, BINDS_UNARY));
}

static python_term of_value(term_pool *p, unsigned kinds, lua_piece value)
{
    const lua_piece empty = atom(kinds & NUMERIC ? "0" : "\"\"");
    python_term t = {.kinds = kinds,
                     .value = value,
                     .truth = compare(p, value, "~=", empty),
                     .falsity = compare(p, value, "==", empty)};
    if (kinds & NUMERIC && kinds & PYTHON_TEXT) {
        t.truth = both(p, t.truth, compare(p, value, "~=", atom("\"\"")));
        t.falsity = negate(p, t.truth);
    }
    return t;
}

static python_term of_opposites(term_pool *p, lua_piece truth, lua_piece falsity)
{
    return (python_term){.kinds = PYTHON_BOOL,
                         .value = choose(p, truth, atom("1"), atom("0")),
                         .truth = truth,
                         .falsity = falsity};
}

static python_term of_truth(term_pool *p, lua_piece truth)
{
    return of_opposites(p, truth, negate(p, truth));
}

static unsigned kinds_as_value(unsigned kinds)
{
    return kinds & PYTHON_BOOL ? (kinds & ~(unsigned)PYTHON_BOOL) | PYTHON_INT : kinds;
}

python_term term_atom(term_pool *p, const char *lua, unsigned kinds)
{
    const lua_piece own = piece(p, BINDS_ATOM, "%s", lua);
    if (!(kinds & PYTHON_BOOL))
        return of_value(p, kinds, own);
    if (kinds != PYTHON_BOOL)
        return of_value(p, kinds_as_value(kinds),
                        piece(p, BINDS_OR, "%s == true and 1 or %s or 0", lua, lua));
    python_term t = of_truth(p, own);
    if (strcmp(lua, "true") == 0 || strcmp(lua, "false") == 0)
        t.value = atom(*lua == 't' ? "1" : "0");
    return t;
}

python_term term_group(term_pool *p, term_form form, const buffer *terms)
{
    const size_t count = ITEM_COUNT(python_term, terms);
    python_term *items = terms->failed ? NULL : arena_array(&p->memory, count + 1, sizeof *items);
    if (!items)
        return term_out_of_memory(p);
    memcpy(items, buffer_text(terms), terms->length);
    python_term group = harmless;
    group.form = form;
    group.items = items;
    group.count = count;
    return group;
}

static python_term single(term_pool *p, python_term a)
{
    return a.form == TERM_SINGLE
               ? a
               : term_refuse(p, "a tuple, list, set or range stands where one value is needed");
}

/* For a message. Only a name reads the same in the Lua as in what the user wrote. */
static const char *subject(python_term a)
{
    return text_is_identifier(a.value.text) ? a.value.text : "a part of it";
}

static python_term number(term_pool *p, python_term a)
{
    if (a.kinds == PYTHON_TEXT)
        return term_refuse(p, "%s is a string, where a number is needed", subject(a));
    a.kinds = kinds_as_value(a.kinds) & ~(unsigned)PYTHON_TEXT;
    return single(p, a);
}

static python_term integer(term_pool *p, python_term a)
{
    a = number(p, a);
    if (!(a.kinds & PYTHON_INT))
        return term_refuse(p, "%s is a float, where an integer is needed", subject(a));
    a.kinds &= ~(unsigned)PYTHON_REAL;
    return a;
}

python_term term_unary(term_pool *p, char sign, python_term a)
{
    a = sign == '~' ? integer(p, a) : number(p, a);
    if (sign == '+')
        return of_value(p, a.kinds, a.value);
    /* Two minus signs in a row would start a comment. */
    const char *inner = operand(p, a.value, *a.value.text == '-' ? BINDS_ATOM : BINDS_UNARY);
    return of_value(p, a.kinds | PYTHON_NEGATIVE, piece(p, BINDS_UNARY, "%c%s", sign, inner));
}

binding term_binding(const token *sign)
{
    static const char *const signs[] = {
        [BINDS_BIT_OR] = "|",    [BINDS_BIT_XOR] = "^", [BINDS_BIT_AND] = "&",
        [BINDS_SHIFT] = "<< >>", [BINDS_SUM] = "+ -",   [BINDS_PRODUCT] = "* / // %",
        [BINDS_POWER] = "**"};
    for (size_t i = 0; i < COUNT(signs); i++)
        if (signs[i] && token_among(sign, signs[i]))
            return (binding)i;
    return BINDS_OR;
}

/* Lua's ^ always gives a float. */
static python_term power(term_pool *p, python_term a, python_term b)
{
    const lua_piece raised = piece(p, BINDS_POWER, "%s ^ %s", operand(p, a.value, BINDS_ATOM),
                                   operand(p, b.value, BINDS_UNARY));
    const unsigned kinds = (a.kinds & b.kinds & PYTHON_INT) | (a.kinds & PYTHON_NEGATIVE);
    if (a.kinds & PYTHON_REAL || b.kinds != PYTHON_INT)
        return of_value(p, kinds | PYTHON_REAL, raised);
    int64_t bits;
    if (strcmp(a.value.text, "2") == 0 && text_to_int(b.value.text, &bits) && bits < 63)
        return of_value(p, kinds, infix(p, atom("1"), "<<", BINDS_SHIFT, b.value));
    return of_value(p, kinds, piece(p, BINDS_ATOM, "math.floor(%s)", raised.text));
}

static python_term bitwise(term_pool *p, python_term a, const char *sign, binding binds,
                           python_term b)
{
    const unsigned kinds = binds == BINDS_SHIFT     ? a.kinds
                           : binds == BINDS_BIT_AND ? a.kinds & b.kinds
                                                    : a.kinds | b.kinds;
    if (*sign == '>' && a.kinds & PYTHON_NEGATIVE) { /* Lua's >> would shift in zeros */
        const lua_piece divisor = infix(p, atom("1"), "<<", BINDS_SHIFT, b.value);
        return of_value(p, kinds, infix(p, a.value, "//", BINDS_PRODUCT, divisor));
    }
    return of_value(p, kinds, infix(p, a.value, *sign == '^' ? "~" : sign, binds, b.value));
}

/* Lua floors the rounded quotient, so 1 // 0.1 is 10 there. Python takes off the remainder first,
 * and gets 9. With an integer divisor they agree. */
static lua_piece floor_divide_by_real(term_pool *p, lua_piece a, lua_piece b)
{
    const lua_piece multiple = infix(p, a, "-", BINDS_SUM, infix(p, a, "%", BINDS_PRODUCT, b));
    return piece(p, BINDS_PRODUCT, "(%s + 0.5) // 1",
                 infix(p, multiple, "/", BINDS_PRODUCT, b).text);
}

static python_term arithmetic(term_pool *p, python_term a, const char *sign, binding binds,
                              python_term b)
{
    const unsigned type = strcmp(sign, "/") == 0 ? PYTHON_REAL
                                                 : (a.kinds & b.kinds & PYTHON_INT) |
                                                       ((a.kinds | b.kinds) & PYTHON_REAL);
    const unsigned signs = *sign == '-'   ? PYTHON_NEGATIVE
                           : *sign == '%' ? b.kinds
                                          : a.kinds | b.kinds;
    return of_value(p, type | (signs & PYTHON_NEGATIVE),
                    strcmp(sign, "//") == 0 && b.kinds & PYTHON_REAL
                        ? floor_divide_by_real(p, a.value, b.value)
                        : infix(p, a.value, sign, binds, b.value));
}

python_term term_binary(term_pool *p, python_term a, const token *sign, python_term b)
{
    const binding binds = term_binding(sign);
    const char *text = text_of(p, sign);
    a = binds <= BINDS_SHIFT ? integer(p, a) : number(p, a);
    b = binds <= BINDS_SHIFT ? integer(p, b) : number(p, b);
    return binds <= BINDS_SHIFT   ? bitwise(p, a, text, binds, b)
           : binds == BINDS_POWER ? power(p, a, b)
                                  : arithmetic(p, a, text, binds, b);
}

static python_term equal(term_pool *p, python_term a, python_term b)
{
    const bool are_bools = (single(p, a).kinds & single(p, b).kinds) == PYTHON_BOOL;
    const lua_piece left = are_bools ? atom(operand(p, a.truth, BINDS_ATOM)) : a.value,
                    right = are_bools ? atom(operand(p, b.truth, BINDS_ATOM)) : b.value;
    return of_opposites(p, compare(p, left, "==", right), compare(p, left, "~=", right));
}

python_term term_compare(term_pool *p, python_term a, const token *sign, python_term b)
{
    if (token_is(sign, "=="))
        return equal(p, a, b);
    if (token_is(sign, "!="))
        return term_not(p, equal(p, a, b));
    a = number(p, a);
    return of_truth(p, compare(p, a.value, text_of(p, sign), number(p, b).value));
}

python_term term_not(term_pool *p, python_term a)
{
    a = single(p, a);
    return of_opposites(p, a.falsity, a.truth);
}

python_term term_if(term_pool *p, python_term condition, python_term a, python_term b)
{
    const unsigned kinds = single(p, a).kinds | single(p, b).kinds;
    const lua_piece test = single(p, condition).truth;
    if (kinds == PYTHON_BOOL)
        return of_truth(p, choose(p, test, a.truth, both(p, condition.falsity, b.truth)));
    return of_value(p, kinds_as_value(kinds), choose(p, test, a.value, b.value));
}

/* `and` and `or` give one of their operands, but their truth can be written more simply. */
static python_term with_truth(term_pool *p, python_term t, lua_piece truth)
{
    t.truth = truth;
    t.falsity = negate(p, truth);
    return t;
}

python_term term_and(term_pool *p, python_term a, python_term b)
{
    const lua_piece truth = both(p, single(p, a).truth, single(p, b).truth);
    if ((a.kinds | b.kinds) == PYTHON_BOOL)
        return of_truth(p, truth);
    const python_term if_false = a.kinds & PYTHON_TEXT ? a : term_atom(p, "0", PYTHON_INT);
    return with_truth(p, term_if(p, a, b, if_false), truth);
}

python_term term_or(term_pool *p, python_term a, python_term b)
{
    const lua_piece truth = either(p, single(p, a).truth, single(p, b).truth);
    if ((a.kinds | b.kinds) == PYTHON_BOOL)
        return of_truth(p, truth);
    const python_term if_true = a.kinds == PYTHON_BOOL ? term_atom(p, "1", PYTHON_INT) : a;
    return with_truth(p, term_if(p, a, if_true, b), truth);
}

static python_term in_range(term_pool *p, python_term a, python_term range)
{
    const bool has_start = range.count > 1, has_step = range.count > 2;
    const lua_piece x = number(p, a).value, stop = range.items[has_start].value,
                    start = has_start ? range.items[0].value : atom("0"),
                    step = has_step ? range.items[2].value : atom("1");
    lua_piece inside = both(p, compare(p, start, "<=", x), compare(p, x, "<", stop));
    if (has_step && range.items[2].kinds & PYTHON_NEGATIVE) {
        const lua_piece down = both(p, compare(p, stop, "<", x), compare(p, x, "<=", start));
        inside = choose(p, compare(p, step, ">", atom("0")), inside,
                        both(p, compare(p, step, "<", atom("0")), down));
    }
    if (a.kinds & PYTHON_TEXT) /* a string is in no range, and Lua cannot compare it with one */
        inside = both(p, piece(p, BINDS_COMPARISON, "math.type(%s) ~= nil", x.text), inside);
    if (!has_step && !(a.kinds & PYTHON_REAL))
        return of_truth(p, inside);
    /* Subtracting the start from a float could round its fraction away. */
    const lua_piece phase =
        strcmp(start.text, "0") == 0 ? start : infix(p, start, "%", BINDS_PRODUCT, step);
    return of_truth(
        p, both(p, inside, compare(p, infix(p, x, "%", BINDS_PRODUCT, step), "==", phase)));
}

static python_term in_items(term_pool *p, python_term a, python_term group)
{
    lua_piece any = atom("false"), none = atom("true");
    for (size_t i = 0; i < group.count; i++) {
        const python_term same = equal(p, a, group.items[i]);
        any = i ? either(p, any, same.truth) : same.truth;
        none = i ? both(p, none, same.falsity) : same.falsity;
    }
    return of_opposites(p, any, none);
}

python_term term_in(term_pool *p, python_term a, python_term group, bool is_negated)
{
    if (group.form == TERM_SINGLE)
        return term_refuse(p, "'in' needs a list, a tuple, a set or a range after it");
    const python_term found =
        group.form == TERM_RANGE ? in_range(p, a, group) : in_items(p, single(p, a), group);
    return is_negated ? term_not(p, found) : found;
}

static python_term call_extreme(term_pool *p, const char *name, python_term all)
{
    if (all.count == 1 && (all.items->form == TERM_SEQUENCE || all.items->form == TERM_SET))
        all = *all.items;
    else if (all.count == 1)
        all.count = 0;
    if (all.count == 0)
        return term_refuse(p, "%s() takes two or more numbers, or a list of numbers", name);
    if (all.count > MOST_ARGUMENTS)
        return term_refuse(p, "%s() takes at most %d numbers", name, MOST_ARGUMENTS);
    unsigned kinds = 0;
    const char *list = "";
    for (size_t i = 0; i < all.count; i++) {
        const python_term a = number(p, all.items[i]);
        kinds |= a.kinds;
        list = piece(p, BINDS_OR, "%s%s%s", list, i ? ", " : "", a.value.text).text;
    }
    return of_value(p, kinds, piece(p, BINDS_ATOM, "math.%s(%s)", name, list));
}

static python_term call_range(term_pool *p, python_term all)
{
    if (all.count < 1 || all.count > 3)
        return term_refuse(p, "range() takes one to three integers");
    for (size_t i = 0; i < all.count; i++)
        integer(p, all.items[i]);
    all.form = TERM_RANGE;
    return all;
}

static python_term call_cdiv(term_pool *p, python_term all)
{
    if (all.count != 2)
        return term_refuse(p, "cdiv() takes two numbers");
    const python_term a = number(p, all.items[0]), b = number(p, all.items[1]);
    return of_value(p, PYTHON_INT | (a.kinds & PYTHON_NEGATIVE),
                    piece(p, BINDS_ATOM, "tune.cdiv(%s, %s)", a.value.text, b.value.text));
}

/* `name` is ceil, floor, int (towards zero) or round (a half goes to the even neighbour). */
static lua_piece make_whole(term_pool *p, const char *name, python_term a)
{
    if (!(a.kinds & PYTHON_REAL))
        return a.value;
    const lua_piece down = piece(p, BINDS_ATOM, "math.floor(%s)", a.value.text),
                    up = piece(p, BINDS_ATOM, "math.ceil(%s)", a.value.text);
    const char *x = operand(p, a.value, BINDS_PRODUCT);
    if (strcmp(name, "round") == 0)
        return choose(p, piece(p, BINDS_OR, "%s %% 1 < 0.5 or %s %% 2 == 0.5", x, x), down, up);
    if (strcmp(name, "int") == 0 && a.kinds & PYTHON_NEGATIVE)
        return choose(p, compare(p, a.value, "<", atom("0")), up, down);
    return strcmp(name, "ceil") == 0 ? up : down;
}

static python_term call_on_number(term_pool *p, const char *name, python_term a)
{
    const char *x = a.value.text;
    if (strcmp(name, "abs") == 0)
        return of_value(p, a.kinds & NUMERIC, piece(p, BINDS_ATOM, "math.abs(%s)", x));
    if (strcmp(name, "sqrt") == 0)
        return of_value(p, PYTHON_REAL, piece(p, BINDS_ATOM, "math.sqrt(%s)", x));
    if (strcmp(name, "log2") == 0)
        return of_value(p, PYTHON_REAL | PYTHON_NEGATIVE,
                        piece(p, BINDS_ATOM, "math.log(%s, 2)", x));
    return of_value(p, PYTHON_INT | (a.kinds & PYTHON_NEGATIVE), make_whole(p, name, a));
}

python_term term_call(term_pool *p, const char *function, python_term arguments)
{
    static const char *const known[] = {
        "min",         "max",       "abs",        "int",       "round",    "range",
        "cdiv",        "ceil",      "floor",      "sqrt",      "log2",     "tune.cdiv",
        "triton.cdiv", "math.ceil", "math.floor", "math.sqrt", "math.log2"};
    if (text_index(function, known, COUNT(known)) < 0)
        return term_refuse(p,
                           "%s() is not supported; the functions are min, max, abs, int, round, "
                           "cdiv, ceil, floor, sqrt and log2",
                           function);
    const char *dot = strchr(function, '.'), *name = dot ? dot + 1 : function;
    if (strcmp(name, "min") == 0 || strcmp(name, "max") == 0)
        return call_extreme(p, name, arguments);
    if (strcmp(name, "range") == 0)
        return call_range(p, arguments);
    if (strcmp(name, "cdiv") == 0)
        return call_cdiv(p, arguments);
    if (arguments.count != 1)
        return term_refuse(p, "%s() takes one number", function);
    return call_on_number(p, name, number(p, *arguments.items));
}

const char *term_lua(term_pool *p, python_term a, python_use use)
{
    a = use == PYTHON_AS_NUMBER ? number(p, a) : single(p, a);
    return use == PYTHON_AS_CONDITION ? a.truth.text : a.value.text;
}
