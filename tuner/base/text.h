/* text.h - reading and writing small pieces of text, the same way in every locale. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Copies as much as fits, never half a UTF-8 character. */
void text_copy(char *to, size_t capacity, const char *from);

/* Cuts the white space off both ends, in place. */
char *text_trim(char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
bool text_is_identifier(const char *text);
bool text_is_one_line(const char *text); /* valid UTF-8, with no control character */

/* Replaces each byte that keeps the text from being valid UTF-8 with '?'. */
void text_make_utf8(char *text);

/* Each fails unless it can parse the whole text. A real must be finite. */
bool text_to_int(const char *text, int64_t *out);
bool text_to_real(const char *text, double *out);
bool text_to_seconds(const char *text, double *out); /* "500ms", "30s", "1.5m", "2h" */

/* The shortest text that reads back as `number`. */
typedef struct {
    char text[32];
} real_text;
real_text real_format(double number);

/* The name that `typed` is probably a misspelling of, or NULL. */
const char *text_nearest(const char *typed, const char *const *names, size_t count);

/* The position of `name`, or -1. */
int text_index(const char *name, const char *const *names, size_t count);

#endif
