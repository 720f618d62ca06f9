/* printable.h - users' text, made harmless to a terminal and fit for JSON. */
#ifndef BASE_PRINTABLE_H
#define BASE_PRINTABLE_H

#include <stddef.h>

/* Puts '?' for each byte of invalid UTF-8, of a control character and of a mark that reorders
 * text, and a space for a tab. Newlines and zero bytes stay. `text[length]` must be zero. */
void make_printable(char *text, size_t length);

#endif
