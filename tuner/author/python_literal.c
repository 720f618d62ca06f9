#include "author/python_literal.h"

#include "base/text.h"
#include "lua/spec/draft.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int base_of(const token *t)
{
    const int mark = t->length > 2 && *t->text == '0' ? tolower((unsigned char)t->text[1]) : 0;
    return mark == 'x' ? 16 : mark == 'o' ? 8 : mark == 'b' ? 2 : 10;
}

static bool is_digit(char c, int base)
{
    return base == 16 ? isxdigit((unsigned char)c) : c >= '0' && c < '0' + base;
}

/* Appends the number without its underscores. False if it holds anything out of place. */
static bool write_digits(const token *t, int base, buffer *out)
{
    const size_t prefix = base == 10 ? 0 : 2;
    buffer_add(out, t->text, prefix);
    for (const char *first = t->text + prefix, *at = first; at < t->text + t->length; at++) {
        if (is_digit(*at, base) || (base == 10 && strchr(".eE+-", *at)))
            buffer_add(out, at, 1);
        else if (*at != '_' || !is_digit(at[1], base) || (at > first && !is_digit(at[-1], base)))
            return false;
    }
    return true;
}

static python_term integer_of(term_pool *p, const char *text, int base)
{
    errno = 0;
    const long long number = strtoll(base == 10 ? text : text + 2, NULL, base);
    if (errno)
        return term_refuse(p, "%.40s is over the largest integer, 2**63 - 1", text);
    if (base == 10 && *text == '0' && number)
        return term_refuse(p, "an integer cannot start with 0, as %s does", text);
    SCOPED(buffer) decimal = {0};
    buffer_printf(&decimal, "%lld", number);
    return decimal.failed ? term_out_of_memory(p)
                          : term_atom(p, base == 16 ? text : buffer_text(&decimal), PYTHON_INT);
}

python_term term_of_number(term_pool *p, const token *t)
{
    const int base = base_of(t);
    SCOPED(buffer) digits = {0};
    const bool is_sound = write_digits(t, base, &digits);
    const char *text = buffer_text(&digits);
    if (digits.failed)
        return term_out_of_memory(p);
    if (is_sound && (base != 10 || !strpbrk(text, ".eE")))
        return integer_of(p, text, base);
    double real;
    if (is_sound && text_to_real(text, &real))
        return term_atom(p, text, PYTHON_REAL);
    return term_refuse(p, "'%.*s' is not a finite number in Python's syntax", TOKEN_TEXT(t));
}

python_term term_of_string(term_pool *p, const token *t)
{
    static const char escapes[] = "\\'\"nrt", meanings[] = "\\'\"\n\r\t";
    SCOPED(buffer) text = {0};
    for (const char *at = t->text + 1; at < t->text + t->length - 1; at++) {
        const char *escape = *at == '\\' ? strchr(escapes, at[1]) : NULL;
        if (*at == '\\' && !escape)
            return term_refuse(p, "a string's only escapes are \\\\, \\', \\\", \\n, \\r and \\t");
        buffer_add(&text, escape ? &meanings[escape - escapes] : at, 1);
        at += escape != NULL;
    }
    SCOPED(buffer) lua = {0};
    draft_write_value((value){VALUE_TEXT, .text = buffer_text(&text)}, &lua);
    return text.failed || lua.failed ? term_out_of_memory(p)
                                     : term_atom(p, buffer_text(&lua), PYTHON_TEXT);
}
