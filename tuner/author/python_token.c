#include "author/python_token.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n\f");
        if (*at == '#')
            at += strcspn(at, "\r\n");
        else if (at[0] == '\\' && at[1] == '\n')
            at++;
        else
            return at;
    }
}

static bool continues_name(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static size_t name_length(const char *text)
{
    size_t n = 1;
    while (continues_name(text[n]))
        n++;
    return n;
}

static size_t number_length(const char *text)
{
    const bool is_hex = text[1] == 'x' || text[1] == 'X';
    size_t n = 1;
    while (continues_name(text[n]) || text[n] == '.' ||
           (!is_hex && (text[n] == '+' || text[n] == '-') && strchr("eE", text[n - 1])))
        n++;
    return n;
}

/* 0 if the string is not closed on its line. */
static size_t string_length(const char *text)
{
    size_t n = 1;
    while (text[n] && text[n] != '\n' && text[n] != *text)
        n += text[n] == '\\' && text[n + 1] ? 2 : 1;
    return text[n] == *text ? n + 1 : 0;
}

static size_t sign_length(const char *text)
{
    const token pair = {TOKEN_SIGN, text, .length = 2};
    if (text[1] && token_among(&pair, "** // << >> <= >= == != && ||"))
        return 2;
    size_t n = 1;
    while (((unsigned char)text[n] & 0xc0) == 0x80) /* the rest of a UTF-8 character */
        n++;
    return n;
}

token python_token(const char *text)
{
    const char *at = skip_blanks(text);
    if (!*at)
        return (token){TOKEN_END, at, .length = 0};
    if (isdigit((unsigned char)at[*at == '.']))
        return (token){TOKEN_NUMBER, at, .length = number_length(at)};
    if (continues_name(*at))
        return (token){TOKEN_NAME, at, .length = name_length(at)};
    if ((*at == '"' || *at == '\'') && string_length(at))
        return (token){TOKEN_LITERAL, at, .length = string_length(at)};
    return (token){TOKEN_SIGN, at, .length = sign_length(at)};
}

bool python_token_is_keyword(const token *t)
{
    return token_among(t, "True False None and or not in is if else for lambda");
}

python_excerpt python_excerpt_of(const char *text, size_t length)
{
    python_excerpt out;
    char start[sizeof out.text - sizeof "\"...\""];
    text_copy(start, length < sizeof start ? length + 1 : sizeof start, text);
    for (char *at = start; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    snprintf(out.text, sizeof out.text, "\"%s%s\"", start, strlen(start) < length ? "..." : "");
    return out;
}
