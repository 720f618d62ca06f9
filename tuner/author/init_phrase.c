#include "author/init_phrase.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

phrase phrase_atom(const char *format, ...)
{
    phrase p = {.power = BINDS_ATOM};
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(p.text, sizeof p.text, format, args);
    va_end(args);
    return length >= 0 && (size_t)length < sizeof p.text ? p : (phrase){0};
}

phrase phrase_number(int64_t number)
{
    phrase p = phrase_atom("%" PRId64, number);
    p.is_number = true;
    p.number = number;
    return p;
}

phrase phrase_or(phrase first, phrase otherwise)
{
    return phrase_known(&first) ? first : otherwise;
}

static bool is(const phrase *p, int64_t number)
{
    return p->is_number && p->number == number;
}

static phrase fold(int64_t a, char sign, int64_t b)
{
    int64_t result = 0;
    bool bad;
    if (sign == '<' || sign == '>')
        return b < 0 || b > 62 ? (phrase){0} : fold(a, sign == '<' ? '*' : '/', INT64_C(1) << b);
    if (sign == '+')
        bad = __builtin_add_overflow(a, b, &result);
    else if (sign == '-')
        bad = __builtin_sub_overflow(a, b, &result);
    else if (sign == '*')
        bad = __builtin_mul_overflow(a, b, &result);
    else if (!(bad = b <= 0))
        result = sign == '/' ? a / b : a % b;
    return bad ? (phrase){0} : phrase_number(result);
}

phrase phrase_cdiv(phrase a, phrase b)
{
    if (!phrase_known(&a) || !phrase_known(&b))
        return (phrase){0};
    if (a.is_number && b.is_number)
        return phrase_join(phrase_join(a, '+', fold(b.number, '-', 1)), '/', b);
    return is(&b, 1) ? a : phrase_atom("tune.cdiv(%s, %s)", a.text, b.text);
}

/* For `n + b - 1`, what stands for n. */
static phrase before_rounding_up(phrase sum, const phrase *b)
{
    const phrase tail = b->is_number && b->number > 0 && !text_ends_with(sum.text, " - 1")
                            ? phrase_atom(" + %" PRId64, b->number - 1)
                            : phrase_atom(" + %s - 1", b->text);
    if (sum.power != BINDS_SUM || !phrase_known(&tail) || !text_ends_with(sum.text, tail.text))
        return (phrase){0};
    sum.text[strlen(sum.text) - strlen(tail.text)] = '\0';
    return sum;
}

static const char *spelling(char sign, bool is_real)
{
    static const char signs[] = "+-*/%<>";
    static const char *const spellings[] = {"+", "-", "*", "//", "%", "<<", ">>"};
    return sign == '/' && is_real ? "/" : spellings[strchr(signs, sign) - signs];
}

static phrase write_out(const phrase *a, char sign, const phrase *b)
{
    const binding_power power = strchr("<>", sign)   ? BINDS_SHIFT
                                : strchr("+-", sign) ? BINDS_SUM
                                                     : BINDS_PRODUCT;
    const bool regroups = sign == '+' || (sign == '*' && !strpbrk(b->text, "/%"));
    const bool wrap_a = a->power < power;
    const bool wrap_b = b->power < power || (b->power == power && !regroups);
    const bool is_real = a->is_real || b->is_real;
    phrase p = phrase_atom("%s%s%s %s %s%s%s", wrap_a ? "(" : "", a->text, wrap_a ? ")" : "",
                           spelling(sign, is_real), wrap_b ? "(" : "", b->text, wrap_b ? ")" : "");
    p.power = power;
    p.is_real = is_real;
    return p;
}

phrase phrase_join(phrase a, char sign, phrase b)
{
    if (!phrase_known(&a) || !phrase_known(&b))
        return (phrase){0};
    if (a.is_number && b.is_number)
        return fold(a.number, sign, b.number);
    if ((strchr("*/", sign) && is(&b, 1)) || (strchr("+-", sign) && is(&b, 0)))
        return a;
    if (sign == '*' && is(&a, 1))
        return b;
    const phrase rounded = sign == '/' ? phrase_cdiv(before_rounding_up(a, &b), b) : (phrase){0};
    return phrase_or(rounded, write_out(&a, sign, &b));
}

phrase phrase_divides_evenly(phrase p)
{
    char *sign = strstr(p.text, "//");
    if (!sign || strpbrk(p.text, "+-,<>"))
        return (phrase){0};
    if (!strstr(sign + 2, "//"))
        return phrase_atom("%.*s%%%s == 0", (int)(sign - p.text), p.text, sign + 2);
    for (; sign; sign = strstr(sign, "//"))
        memmove(sign, sign + 1, strlen(sign));
    return phrase_atom("%s %% 1 == 0", p.text);
}

static bool continues_name(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '.';
}

bool phrase_names(const phrase *p, const char *name)
{
    for (const char *at = p->text; (at = strstr(at, name)); at++)
        if ((at == p->text || !continues_name(at[-1])) && !continues_name(at[strlen(name)]))
            return true;
    return false;
}
