/* value.h - what a tunable, an option or a macro can be set to. */
#ifndef MODEL_VALUE_H
#define MODEL_VALUE_H

#include "base/buffer.h"

#include <stdint.h>

typedef enum { VALUE_INT, VALUE_REAL, VALUE_BOOL, VALUE_TEXT } value_kind;

typedef struct {
    value_kind kind;
    union {
        int64_t integer;  /* also a boolean, as 0 or 1 */
        double real;      /* finite and never whole: 16.0 is the integer 16 */
        const char *text; /* borrowed */
    };
} value;

value value_of_number(double number);
bool value_equal(value a, value b);
int value_compare(value a, value b); /* as for qsort: numbers, then booleans, then texts */

/* Whether `text` is how a person would write `v`: "16.0" spells 16, and "1" spells true. */
bool value_is_spelled(value v, const char *text);

void value_write(value v, buffer *out);       /* for people and CSV */
void value_write_macro(value v, buffer *out); /* for the preprocessor: true is 1 */
void value_write_define(const char *name, value v, buffer *out); /* a whole #define line */

/* Sorts an array of value, with the distinct ones first, and returns how many those are. */
size_t values_sort(buffer *all);

/* Where `v` is among `count` values that are sorted so; NULL if it is not. */
const value *values_find(const value *sorted, size_t count, value v);

/* False for null, a list or an object. Text is borrowed from `json`. */
struct json_t;
bool value_of_json(const struct json_t *json, value *out);

#endif
