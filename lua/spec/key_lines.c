#include "lua/spec/key_lines.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_DEPTH = 256 }; /* more than Lua's parser takes */

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* The end of `[[...]]` or `[==[...]==]`, or NULL if none starts here. */
static const char *skip_long_brackets(const char *at)
{
    const size_t level = *at == '[' ? strspn(at + 1, "=") : 0;
    if (*at != '[' || at[level + 1] != '[')
        return NULL;
    for (; *at; at++)
        if (*at == ']' && strspn(at + 1, "=") == level && at[level + 1] == ']')
            return at + level + 2;
    return at;
}

/* The end of the comment, string, word or lone character that starts here. */
static const char *skip_token(const char *at)
{
    const bool is_comment = at[0] == '-' && at[1] == '-';
    const char *end = skip_long_brackets(is_comment ? at + 2 : at);
    if (end || is_comment)
        return end ? end : strchrnul(at, '\n');
    end = at + 1;
    if (*at == '"' || *at == '\'') {
        while (*end && *end != *at)
            end += end[0] == '\\' && end[1] ? 2 : 1;
        return end + (*end != '\0');
    }
    while (is_in_word(*at) && is_in_word(*end))
        end++;
    return end;
}

static bool token_is(const char *from, const char *to, const char *word)
{
    return strlen(word) == (size_t)(to - from) && memcmp(from, word, strlen(word)) == 0;
}

static bool is_assigned(const char *from, const char *to)
{
    const char *next = to + strspn(to, " \t");
    return is_in_word(*from) && next[0] == '=' && next[1] != '=';
}

/* 1 for a key or a string that the table has, -1 for a key that it lacks, else 0. */
static int similarity_of(const char *from, const char *to, const table_words *near)
{
    const bool is_key = is_assigned(from, to), is_string = *from == '"' || *from == '\'';
    for (size_t i = 0; near && (is_key || is_string) && i < near->count; i++)
        if (token_is(from + is_string, to - is_string, near->words[i]))
            return 1;
    return near && is_key ? -1 : 0;
}

typedef struct {
    int similarity, key_line;
} table_match;

typedef struct {
    int *lines;
    int count, similarity;
} best_matches;

static void consider(best_matches *found, table_match b)
{
    if (!b.key_line || b.similarity < found->similarity)
        return;
    if (b.similarity > found->similarity)
        *found = (best_matches){found->lines, 0, b.similarity};
    for (int i = 0; i < found->count; i++)
        if (found->lines[i] == b.key_line)
            return;
    if (found->count < MAX_KEY_LINES)
        found->lines[found->count++] = b.key_line;
}

int key_lines(const char *text, const char *key, const table_words *near, int lines[MAX_KEY_LINES])
{
    best_matches found = {.similarity = INT_MIN};
    found.lines = lines;
    table_match open[MAX_DEPTH] = {{0}};
    int depth = 0, line = 1;
    for (const char *at = text; *at;) {
        const char *end = skip_token(at);
        const bool is_wanted = is_assigned(at, end) && token_is(at, end, key);
        if (*at == '{' && depth + 1 < MAX_DEPTH)
            open[++depth] = (table_match){0};
        else if (*at == '}' && depth > 0)
            consider(&found, open[depth--]);
        else if (is_wanted && (depth == 0 || (at > text && at[-1] == '.')))
            consider(&found, (table_match){0, line});
        else if (is_wanted)
            open[depth].key_line = line;
        open[depth].similarity += similarity_of(at, end, near);
        for (; at < end; at++)
            line += *at == '\n';
    }
    return found.count;
}

int item_line(const char *text, const char *name)
{
    char last = 0, before = 0; /* the first characters of the two tokens before this one */
    int line = 1;
    for (const char *at = text; *at;) {
        const char *end = skip_token(at);
        const bool opens_item = last == '{' && (before == '{' || before == ',');
        if (opens_item && (*at == '"' || *at == '\'') && token_is(at + 1, end - 1, name))
            return line;
        if (!isspace((unsigned char)*at) && strncmp(at, "--", 2) != 0) {
            before = last;
            last = *at;
        }
        for (; at < end; at++)
            line += *at == '\n';
    }
    return 0;
}

const char *key_position(const char *text, const char *key)
{
    for (const char *at = text, *end; *at; at = end) {
        end = skip_token(at);
        if (is_assigned(at, end) && token_is(at, end, key))
            return at;
    }
    return NULL;
}
