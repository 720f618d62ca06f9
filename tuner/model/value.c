#include "model/value.h"

#include "base/text.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

value value_of_number(double number)
{
    if (number == floor(number) && fabs(number) < 0x1p63)
        return (value){VALUE_INT, .integer = (int64_t)number};
    return (value){VALUE_REAL, .real = number};
}

bool value_equal(value a, value b)
{
    if (a.kind != b.kind)
        return false;
    if (a.kind == VALUE_TEXT)
        return strcmp(a.text, b.text) == 0;
    return a.kind == VALUE_REAL ? a.real == b.real : a.integer == b.integer;
}

int value_compare(value a, value b)
{
    if ((a.kind > VALUE_REAL || b.kind > VALUE_REAL) && a.kind != b.kind)
        return (int)a.kind - (int)b.kind;
    if (a.kind == VALUE_TEXT)
        return strcmp(a.text, b.text);
    const long double x = a.kind == VALUE_REAL ? a.real : (long double)a.integer;
    const long double y = b.kind == VALUE_REAL ? b.real : (long double)b.integer;
    return (x > y) - (x < y);
}

bool value_is_spelled(value v, const char *text)
{
    int64_t integer;
    double real;
    if (v.kind == VALUE_TEXT)
        return strcmp(v.text, text) == 0;
    if (v.kind == VALUE_BOOL && strcasecmp(text, v.integer ? "true" : "false") == 0)
        return true;
    if (text_to_int(text, &integer))
        return v.kind != VALUE_REAL && v.integer == integer;
    return text_to_real(text, &real) && value_equal(v, value_of_number(real));
}

/* Exports write millions, and printf would be much of their time. */
static void write_integer(int64_t number, buffer *out)
{
    char digits[20];
    size_t start = sizeof digits;
    uint64_t left = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        digits[--start] = (char)('0' + left % 10);
    while (left /= 10);
    if (number < 0)
        digits[--start] = '-';
    buffer_add(out, digits + start, sizeof digits - start);
}

void value_write(value v, buffer *out)
{
    switch (v.kind) {
    case VALUE_INT:
        write_integer(v.integer, out);
        break;
    case VALUE_REAL:
        buffer_add_text(out, real_format(v.real).text);
        break;
    case VALUE_BOOL:
        buffer_add_text(out, v.integer ? "true" : "false");
        break;
    case VALUE_TEXT:
        buffer_add_text(out, v.text);
        break;
    }
}

void value_write_macro(value v, buffer *out)
{
    if (v.kind == VALUE_BOOL)
        v.kind = VALUE_INT;
    value_write(v, out);
}

void value_write_define(const char *name, value v, buffer *out)
{
    buffer_add_text(out, "#define ");
    buffer_add_text(out, name);
    buffer_add_text(out, " ");
    value_write_macro(v, out);
    buffer_add_text(out, "\n");
}

static int compare_values(const void *a, const void *b)
{
    return value_compare(*(const value *)a, *(const value *)b);
}

size_t values_sort(buffer *all)
{
    value *values = ITEMS(value, all);
    size_t kept = 0;
    if (all->length)
        qsort(values, ITEM_COUNT(value, all), sizeof *values, compare_values);
    for (size_t i = 0; i < ITEM_COUNT(value, all); i++)
        if (kept == 0 || !value_equal(values[kept - 1], values[i]))
            values[kept++] = values[i];
    return kept;
}

const value *values_find(const value *sorted, size_t count, value v)
{
    return bsearch(&v, sorted, count, sizeof v, compare_values);
}

bool value_of_json(const json_t *json, value *out)
{
    if (json_is_integer(json))
        *out = (value){VALUE_INT, .integer = json_integer_value(json)};
    else if (json_is_real(json))
        *out = value_of_number(json_real_value(json));
    else if (json_is_boolean(json))
        *out = (value){VALUE_BOOL, .integer = json_is_true(json)};
    else if (json_is_string(json))
        *out = (value){VALUE_TEXT, .text = json_string_value(json)};
    else
        return false;
    return true;
}
