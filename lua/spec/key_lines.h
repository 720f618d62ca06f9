/* key_lines.h - Lua keeps no line for a table's key, so messages look for the key in the text. */
#ifndef LUA_SPEC_KEY_LINES_H
#define LUA_SPEC_KEY_LINES_H

#include <stddef.h>

enum { MAX_KEY_LINES = 4, MAX_TABLE_WORDS = 64 };

/* What is known of the table that holds the key: its keys, and the strings among its list items. */
typedef struct {
    const char *words[MAX_TABLE_WORDS];
    size_t count;
} table_words;

/* Finds the first lines that set `key`, and returns how many. With `near`, only those whose
 * surrounding braces look most like that table. */
int key_lines(const char *text, const char *key, const table_words *near, int lines[MAX_KEY_LINES]);

/* The line of the first list item that opens as `{ "name"`, or 0. */
int item_line(const char *text, const char *name);

/* Where `key` is first set in `text`, or NULL. */
const char *key_position(const char *text, const char *key);

#endif
