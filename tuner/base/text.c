#include "base/text.h"

#include "base/error.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void text_copy(char *to, size_t capacity, const char *from)
{
    size_t length = strnlen(from, capacity - 1);
    while (length > 0 && ((unsigned char)from[length] & 0xc0) == 0x80)
        length--;
    memmove(to, from, length);
    to[length] = '\0';
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_is_identifier(const char *text)
{
    static const char allowed[] = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    return *text && !isdigit((unsigned char)*text) && !text[strspn(text, allowed)];
}

/* The bytes in the UTF-8 character at `text`; 0 if it is not one. */
static size_t character_length(const char *text)
{
    const unsigned char lead = (unsigned char)text[0], second = lead ? (unsigned char)text[1] : 0;
    const size_t length = lead < 0x80 ? 1 : lead < 0xc2 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < length; i++)
        if (((unsigned char)text[i] & 0xc0) != 0x80)
            return 0;
    const bool overlong = (lead == 0xe0 && second < 0xa0) || (lead == 0xf0 && second < 0x90);
    const bool no_character =
        (lead == 0xed && second >= 0xa0) || (lead == 0xf4 && second >= 0x90) || lead > 0xf4;
    return overlong || no_character ? 0 : length;
}

bool text_is_one_line(const char *text)
{
    while ((unsigned char)*text >= ' ' && character_length(text))
        text += character_length(text);
    return !*text;
}

void text_make_utf8(char *text)
{
    for (; *text; text += character_length(text))
        if (!character_length(text))
            *text = '?';
}

bool text_to_int(const char *text, int64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return end != text && !*end && errno == 0;
}

/* A program that links the lookup library may have chosen decimal commas. */
static locale_t enter_c_locale(void)
{
    const locale_t c = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return c ? uselocale(c) : (locale_t)0;
}

static void leave_c_locale(locale_t previous)
{
    if (previous)
        freelocale(uselocale(previous));
}

static const char *read_real(const char *text, double *out)
{
    char *end;
    const locale_t previous = enter_c_locale();
    *out = strtod(text, &end);
    leave_c_locale(previous);
    return end != text && isfinite(*out) ? end : NULL;
}

bool text_to_real(const char *text, double *out)
{
    const char *end = read_real(text, out);
    return end && !*end;
}

bool text_to_seconds(const char *text, double *out)
{
    static const char *const units[] = {"ms", "s", "m", "min", "h"};
    static const double seconds[] = {1e-3, 1, 60, 60, 3600};
    const char *end = read_real(text, out);
    const int unit = end ? text_index(end, units, COUNT(units)) : -1;
    if (unit < 0)
        return false;
    *out *= seconds[unit];
    return *out > 0 && isfinite(*out);
}

real_text real_format(double number)
{
    real_text out;
    const locale_t previous = enter_c_locale();
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, number);
        if (strtod(out.text, NULL) == number)
            break;
    }
    leave_c_locale(previous);
    return out;
}

enum { LONGEST_COMPARED = 63 };

/* Edits that turn `a` into `b`, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            const size_t replace =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            const size_t gap = 1 + (row[j] < row[j + 1] ? row[j] : row[j + 1]);
            diagonal = row[j + 1];
            row[j + 1] = replace < gap ? replace : gap;
        }
    }
    return row[b_length];
}

const char *text_nearest(const char *typed, const char *const *names, size_t count)
{
    const char *nearest = NULL;
    size_t limit = 2 + strlen(typed) / 4;
    for (size_t i = 0; i < count; i++) {
        const size_t distance = edit_distance(typed, names[i]);
        if (distance < limit) {
            limit = distance;
            nearest = names[i];
        }
    }
    return nearest;
}

int text_index(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return (int)i;
    return -1;
}
