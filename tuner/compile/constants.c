#include "compile/constants.h"

#include <string.h>

/* TUNE_TYPED_X holds the value of the macro X, with the type that the source gave X. */
#define TYPED "TUNE_TYPED_"

static const char specifiers[] =
    "const constexpr static inline extern volatile __device__ __constant__";

static bool is_initialised(const token *name)
{
    return name->kind == TOKEN_NAME && (token_assigns(name + 1) || token_among(name + 1, "{ ("));
}

/* The name in `const T NAME =`, or NULL. A function has its body after the parentheses. */
static const token *first_name(const token *t)
{
    bool constant = false;
    int words = 0;
    for (; !t->directive && (t->kind == TOKEN_NAME || token_is(t, "::")); t++, words++)
        constant |= token_among(t, "const constexpr");
    if (!constant || words < 3 || !is_initialised(t - 1))
        return NULL;
    return token_is(t, "=") || token_among(token_after_group(t), ", ;") ? t - 1 : NULL;
}

static const token *next_name(const token *t)
{
    while (t->kind != TOKEN_END && !t->directive && !token_among(t, "; }")) {
        if (token_is(t, ",") && is_initialised(t + 1))
            return t + 1;
        t = token_among(t, "( [ {") ? token_after_group(t) : t + 1;
    }
    return NULL;
}

static const token *macro_from(const scan *s, const token *name)
{
    while (name && !scan_macro(s, name))
        name = next_name(name);
    return name;
}

const token *constants_first(const scan *s, const token *first)
{
    return macro_from(s, first_name(first));
}

const token *constants_next(const scan *s, const token *name)
{
    return macro_from(s, next_name(name));
}

static void write_type(const token *first, const token *name, buffer *out)
{
    for (const token *t = first, *end = first_name(first); t < end; t++)
        if (token_is(t, "auto"))
            buffer_printf(out, " decltype(%.*s" OVERRIDDEN_SUFFIX ")", TOKEN_TEXT(name));
        else if (!token_among(t, specifiers))
            buffer_printf(out, " %.*s", TOKEN_TEXT(t));
}

/* A plain number is an int already, and unlike a cast it also works in an #if. */
static bool is_int(const token *first)
{
    for (const token *t = first, *end = first_name(first); t < end; t++)
        if (!token_among(t, specifiers) && !token_is(t, "int"))
            return false;
    return true;
}

/* All that follows the name in a #define. */
static token value_of(const token *hash)
{
    const token *last = token_after_directive(hash) - 1;
    const char *start = hash[2].text + hash[2].length;
    return (token){.text = start, .length = (size_t)(last->text + last->length - start)};
}

void constants_write_macro(const token *hash, buffer *out)
{
    const token value = value_of(hash);
    const token *name = hash + 2;
    buffer_printf(out, "#undef %.*s\n#ifdef " TYPED "%.*s\n", TOKEN_TEXT(name), TOKEN_TEXT(name));
    buffer_printf(out, "#define %.*s " TYPED "%.*s\n#else\n", TOKEN_TEXT(name), TOKEN_TEXT(name));
    buffer_printf(out, "#define %.*s%.*s\n#endif\n", TOKEN_TEXT(name), TOKEN_TEXT(&value));
}

void constants_write_type(const scan *s, const token *first, const token *name, buffer *out)
{
    const token *hash = scan_macro(s, name), value = value_of(hash);
    buffer_printf(out, "#undef " TYPED "%.*s\n", TOKEN_TEXT(name));
    if (!is_int(first)) {
        buffer_printf(out, "#define " TYPED "%.*s ((", TOKEN_TEXT(name));
        write_type(first, name, out);
        buffer_printf(out, ")(%.*s))\n", TOKEN_TEXT(&value));
    }
    constants_write_macro(hash, out);
}

static bool has_any(const token *t, const char *characters)
{
    for (size_t i = 0; i < t->length; i++)
        if (strchr(characters, t->text[i]))
            return true;
    return false;
}

static bool is_real(const token *number)
{
    return has_any(number, has_any(number, "xX") ? "pP" : ".eE");
}

static token suffix_of(const token *number)
{
    const char *end = number->text + number->length, *start = end;
    while (start > number->text && strchr(is_real(number) ? "fFlL" : "uUlL", start[-1]))
        start--;
    return (token){.text = start, .length = (size_t)(end - start)};
}

/* For a #define that is arithmetic on numbers alone: the number that gives it a type other than
 * int, such as 1.5f or 16ull. NULL if there is none. */
static const token *typed_number(const token *hash)
{
    const token *found = NULL;
    for (const token *t = hash + 3, *end = token_after_directive(hash); t < end; t++) {
        if (t->kind == TOKEN_NAME)
            return NULL;
        if (t->kind == TOKEN_NUMBER && (is_real(t) || (!found && suffix_of(t).length)))
            found = t;
    }
    return found;
}

bool constants_write_suffix(const token *own, const token *hash, buffer *out)
{
    const token *example = typed_number(own), *number = token_after_directive(hash) - 1;
    const bool is_lone = number == hash + 3 + token_is(hash + 3, "-");
    if (!example || !is_lone || number->kind != TOKEN_NUMBER || suffix_of(number).length ||
        has_any(number, "xX") || (is_real(number) && !is_real(example)))
        return false;
    const token value = value_of(hash), suffix = suffix_of(example);
    buffer_printf(out, "#undef " TYPED "%.*s\n", TOKEN_TEXT(hash + 2));
    buffer_printf(out, "#define " TYPED "%.*s %.*s%s%.*s\n", TOKEN_TEXT(hash + 2),
                  TOKEN_TEXT(&value), is_real(example) && !is_real(number) ? ".0" : "",
                  TOKEN_TEXT(&suffix));
    constants_write_macro(hash, out);
    return true;
}

static bool declares(const scan *s, const token *first, const token *name)
{
    const token *own = constants_first(s, first);
    while (own && !token_same(own, name))
        own = constants_next(s, own);
    return own != NULL;
}

bool constants_declare(const scan *s, const token *name, const token *before)
{
    for (size_t i = 0; i < scan_count(s); i++) {
        const token *first = ITEMS(token, &scan_at(s, i)->tokens);
        for (const token *t = first; t->kind != TOKEN_END; t++) {
            if (t == before)
                return false;
            if (token_starts_statement(first, t) && declares(s, t, name))
                return true;
        }
    }
    return false;
}
