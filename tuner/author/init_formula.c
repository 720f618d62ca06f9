#include "author/init_formula.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

formula formula_atom(const char *format, ...)
{
    formula p = {.level = PRECEDENCE_ATOM};
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(p.text, sizeof p.text, format, args);
    va_end(args);
    return length >= 0 && (size_t)length < sizeof p.text ? p : (formula){0};
}

formula formula_number(int64_t number)
{
    formula p = formula_atom("%" PRId64, number);
    p.is_number = true;
    p.number = number;
    return p;
}

formula formula_or(formula first, formula otherwise)
{
    return formula_known(&first) ? first : otherwise;
}

static bool is_number(const formula *p, int64_t number)
{
    return p->is_number && p->number == number;
}

static formula fold(int64_t a, char sign, int64_t b)
{
    int64_t result = 0;
    bool bad;
    if (sign == '<' || sign == '>')
        return b < 0 || b > 62 ? (formula){0} : fold(a, sign == '<' ? '*' : '/', INT64_C(1) << b);
    if (sign == '+')
        bad = __builtin_add_overflow(a, b, &result);
    else if (sign == '-')
        bad = __builtin_sub_overflow(a, b, &result);
    else if (sign == '*')
        bad = __builtin_mul_overflow(a, b, &result);
    else if (!(bad = b <= 0))
        result = sign == '/' ? a / b : a % b;
    return bad ? (formula){0} : formula_number(result);
}

formula formula_cdiv(formula a, formula b)
{
    if (!formula_known(&a) || !formula_known(&b))
        return (formula){0};
    if (a.is_number && b.is_number)
        return formula_join(formula_join(a, '+', fold(b.number, '-', 1)), '/', b);
    return is_number(&b, 1) ? a : formula_atom("tune.cdiv(%s, %s)", a.text, b.text);
}

/* If `sum` is `n + b - 1`, gives n. Otherwise the result is unknown. */
static formula before_rounding_up(formula sum, const formula *b)
{
    const formula tail = b->is_number && b->number > 0 && !text_ends_with(sum.text, " - 1")
                             ? formula_atom(" + %" PRId64, b->number - 1)
                             : formula_atom(" + %s - 1", b->text);
    if (sum.level != PRECEDENCE_SUM || !formula_known(&tail) ||
        !text_ends_with(sum.text, tail.text))
        return (formula){0};
    sum.text[strlen(sum.text) - strlen(tail.text)] = '\0';
    return sum;
}

static const char *spelling(char sign, bool is_real)
{
    static const char signs[] = "+-*/%<>";
    static const char *const spellings[] = {"+", "-", "*", "//", "%", "<<", ">>"};
    return sign == '/' && is_real ? "/" : spellings[strchr(signs, sign) - signs];
}

static formula join_texts(const formula *a, char sign, const formula *b)
{
    const precedence level = strchr("<>", sign)   ? PRECEDENCE_SHIFT
                             : strchr("+-", sign) ? PRECEDENCE_SUM
                                                  : PRECEDENCE_PRODUCT;
    const bool regroups = sign == '+' || (sign == '*' && !strpbrk(b->text, "/%"));
    const bool wrap_a = a->level < level;
    const bool wrap_b = b->level < level || (b->level == level && !regroups);
    const bool is_real = a->is_real || b->is_real;
    formula p =
        formula_atom("%s%s%s %s %s%s%s", wrap_a ? "(" : "", a->text, wrap_a ? ")" : "",
                     spelling(sign, is_real), wrap_b ? "(" : "", b->text, wrap_b ? ")" : "");
    p.level = level;
    p.is_real = is_real;
    return p;
}

formula formula_join(formula a, char sign, formula b)
{
    if (!formula_known(&a) || !formula_known(&b))
        return (formula){0};
    if (a.is_number && b.is_number)
        return fold(a.number, sign, b.number);
    if ((strchr("*/", sign) && is_number(&b, 1)) || (strchr("+-", sign) && is_number(&b, 0)))
        return a;
    if (sign == '*' && is_number(&a, 1))
        return b;
    const formula rounded = sign == '/' ? formula_cdiv(before_rounding_up(a, &b), b) : (formula){0};
    return formula_or(rounded, join_texts(&a, sign, &b));
}

formula formula_divides_evenly(formula p)
{
    char *sign = strstr(p.text, "//");
    if (!sign || strpbrk(p.text, "+-,<>"))
        return (formula){0};
    if (!strstr(sign + 2, "//"))
        return formula_atom("%.*s%%%s == 0", (int)(sign - p.text), p.text, sign + 2);
    for (; sign; sign = strstr(sign, "//"))
        memmove(sign, sign + 1, strlen(sign));
    return formula_atom("%s %% 1 == 0", p.text);
}
