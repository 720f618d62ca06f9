#include "compile/constants.h"

#define TYPE_MACRO "TUNE_TYPE_OF_"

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
            buffer_printf(out, " decltype(%.*s" OVERRIDDEN_SUFFIX ")", (int)name->length,
                          name->text);
        else if (!token_among(t, specifiers))
            buffer_printf(out, " %.*s", (int)t->length, t->text);
}

/* A bare number has that type already, and unlike a cast it also works in an #if. */
static bool is_int(const token *first)
{
    for (const token *t = first, *end = first_name(first); t < end; t++)
        if (!token_among(t, specifiers) && !token_is(t, "int"))
            return false;
    return true;
}

void constants_write_type(const scan *s, const token *first, const token *name, buffer *out)
{
    buffer_printf(out, "#undef " TYPE_MACRO "%.*s\n", (int)name->length, name->text);
    if (!is_int(first)) {
        buffer_printf(out, "#define " TYPE_MACRO "%.*s", (int)name->length, name->text);
        write_type(first, name, out);
        buffer_add_text(out, "\n");
    }
    constants_write_macro(scan_macro(s, name), out);
}

void constants_write_macro(const token *hash, buffer *out)
{
    const token *last = token_after_directive(hash) - 1;
    const char *name = hash[2].text, *value = name + hash[2].length;
    const int length = (int)hash[2].length, rest = (int)(last->text + last->length - value);
    buffer_printf(out, "#undef %.*s\n#ifdef " TYPE_MACRO "%.*s\n", length, name, length, name);
    buffer_printf(out, "#define %.*s ((" TYPE_MACRO "%.*s)(%.*s))\n", length, name, length, name,
                  rest, value);
    buffer_printf(out, "#else\n#define %.*s%.*s\n#endif\n", length, name, rest, value);
}
