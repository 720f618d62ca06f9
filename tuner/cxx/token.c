#include "cxx/token.h"

#include "base/hash.h"

#include <ctype.h>
#include <string.h>

enum { MAX_RAW_DELIMITER = 16 };

typedef struct {
    const char *at;
    int line;
    bool line_is_empty, directive;
    bool condition;       /* the directive is an #if or an #elif */
    token last;           /* the one before `at` */
    token_kind expected;  /* the kind of a header's name here; TOKEN_END if none can follow */
    bool may_test_header; /* `last` may be __has_include, or a macro that leads to it */
} lexer;

static bool is_name_part(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

static void move_to(lexer *l, const char *end)
{
    int lines = 0;
    for (const char *at = l->at; at < end; at++)
        lines += *at == '\n';
    l->line += lines;
    l->at = end;
}

static const char *end_of_comment(const char *at)
{
    if (at[1] == '*') {
        const char *close = strstr(at + 2, "*/");
        return close ? close + 2 : at + strlen(at);
    }
    while (*at && (*at != '\n' || at[-1] == '\\'))
        at++;
    return at;
}

static void skip_blanks(lexer *l)
{
    for (;;) {
        const char *at = l->at;
        if (*at == '\n') {
            l->line_is_empty = true;
            l->directive = false;
        }
        if (at[0] == '\\' && at[1] == '\n')
            move_to(l, at + 2);
        else if (at[0] == '/' && (at[1] == '/' || at[1] == '*'))
            move_to(l, end_of_comment(at));
        else if (isspace((unsigned char)*at))
            move_to(l, at + 1);
        else
            return;
    }
}

static const char *end_of_quoted(const char *at)
{
    const char quote = *at++;
    while (*at && *at != quote && *at != '\n')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at + (*at == quote);
}

static const char *end_of_raw_string(const char *quote)
{
    size_t length = 0;
    while (length < MAX_RAW_DELIMITER && !strchr("()\\ \n", quote[1 + length]))
        length++;
    if (quote[1 + length] != '(')
        return end_of_quoted(quote);
    for (const char *close = quote + 1 + length; (close = strchr(close + 1, ')'));)
        if (strncmp(close + 1, quote + 1, length) == 0 && close[1 + length] == '"')
            return close + length + 2;
    return quote + strlen(quote);
}

static const char *end_of_number(const char *at)
{
    while (is_name_part(*at) || *at == '.' || (*at == '\'' && is_name_part(at[1])) ||
           ((*at == '+' || *at == '-') && strchr("eEpP", at[-1])))
        at++;
    return at;
}

static token token_to(token_kind kind, const char *start, const char *end)
{
    return (token){.kind = kind, .text = start, .length = (size_t)(end - start)};
}

static token read_word(const char *at)
{
    const char *end = at;
    while (is_name_part(*end))
        end++;
    const token word = token_to(TOKEN_NAME, at, end);
    if (*end == '"' && token_among(&word, "R LR uR UR u8R"))
        return token_to(TOKEN_LITERAL, at, end_of_raw_string(end));
    if ((*end == '"' || *end == '\'') && token_among(&word, "L u U u8"))
        return token_to(TOKEN_LITERAL, at, end_of_quoted(end));
    return word;
}

/* Past any backslashes that continue the line. */
static const char *after_splices(const char *at)
{
    while (at[0] == '\\' && at[1] == '\n')
        at += 2;
    return at;
}

/* The end of the word at `at` if it is `word`, even where lines are continued in it; or NULL. */
static const char *end_of_word(const char *at, const char *word)
{
    for (; *word; word++) {
        at = after_splices(at);
        if (*at++ != *word)
            return NULL;
    }
    return is_name_part(*after_splices(at)) ? NULL : at;
}

/* NULL if it is not closed on its line. */
static const char *end_of_header(const char *at)
{
    const char closer = *at == '<' ? '>' : '"';
    do
        at = after_splices(at + 1);
    while (*at && *at != closer && *at != '\n');
    return *at == closer ? at + 1 : NULL;
}

static token read_token(const lexer *l)
{
    const char *at = l->at;
    if (!*at)
        return token_to(TOKEN_END, at, at);
    if (l->directive && l->expected != TOKEN_END && (*at == '<' || *at == '"') && end_of_header(at))
        return token_to(l->expected, at, end_of_header(at));
    if (l->directive && l->last.kind == TOKEN_HASH && end_of_word(at, "include"))
        return token_to(TOKEN_NAME, at, end_of_word(at, "include"));
    if (*at == '"' || *at == '\'')
        return token_to(TOKEN_LITERAL, at, end_of_quoted(at));
    if (isdigit((unsigned char)at[*at == '.']))
        return token_to(TOKEN_NUMBER, at, end_of_number(at));
    if (is_name_part(*at))
        return read_word(at);
    if (l->line_is_empty && (*at == '#' || (at[0] == '%' && at[1] == ':')))
        return token_to(TOKEN_HASH, at, at + 1 + (*at == '%'));
    const bool pair = (at[0] == ':' && at[1] == ':') || (at[0] == '-' && at[1] == '>');
    return token_to(TOKEN_SIGN, at, at + 1 + pair);
}

/* Works out whether a header's name can follow `t`, a token of a directive. An #if has no other use
 * for a string, so there a macro that wraps __has_include is understood too. */
static void expect_after(lexer *l, const token *t)
{
    const bool is_keyword = l->last.kind == TOKEN_HASH;
    if (is_keyword)
        l->condition = token_among(t, "if elif");
    l->expected = is_keyword && end_of_word(t->text, "include") ? TOKEN_HEADER
                  : l->may_test_header && token_is(t, "(")      ? TOKEN_TESTED_HEADER
                                                                : TOKEN_END;
    l->may_test_header =
        !is_keyword && t->kind == TOKEN_NAME &&
        (l->condition ? !token_is(t, "__has_include_next") : token_is(t, "__has_include"));
}

static token next_token(lexer *l)
{
    skip_blanks(l);
    token t = read_token(l);
    l->directive = t.kind == TOKEN_HASH || (l->directive && t.kind != TOKEN_END);
    l->line_is_empty = false;
    t.line = l->line;
    t.directive = l->directive;
    move_to(l, t.text + t.length);
    if (t.directive)
        expect_after(l, &t);
    l->last = t;
    return t;
}

tune_status tokens_split(const char *text, buffer *tokens, tune_error *err)
{
    lexer l = {.at = text, .line = 1, .line_is_empty = true};
    do {
        const token t = next_token(&l);
        buffer_add(tokens, &t, sizeof t);
    } while (l.last.kind != TOKEN_END);
    return buffer_status(tokens, err);
}

/* Passes over the code ahead of the next character that could open a directive, a comment or a
 * literal. The word and the blanks before that character are left, as they decide what it means. */
static void skip_plain_code(lexer *l)
{
    const char *stop = l->at + strcspn(l->at, "#%/\"'\\");
    while (stop > l->at && is_name_part(stop[-1]))
        stop--;
    while (stop > l->at && isspace((unsigned char)stop[-1]))
        stop--;
    move_to(l, stop);
}

tune_status tokens_split_directives(const char *text, buffer *tokens, tune_error *err)
{
    lexer l = {.at = text, .line = 1, .line_is_empty = true};
    do {
        const token t = next_token(&l);
        if (t.directive || t.kind == TOKEN_END)
            buffer_add(tokens, &t, sizeof t);
        else
            skip_plain_code(&l);
    } while (l.last.kind != TOKEN_END);
    return buffer_status(tokens, err);
}

void token_write_inside(const token *t, buffer *out)
{
    const char *end = t->text + t->length - 1;
    for (const char *at = after_splices(t->text + 1); at < end; at = after_splices(at + 1))
        buffer_add(out, at, 1);
}

void token_add_once(token t, buffer *items)
{
    FOR_EACH_ITEM (known, items)
        if (token_is(&t, known))
            return;
    buffer_printf(items, "%.*s%c", (int)t.length, t.text, 0);
}

token token_of(const char *text)
{
    return token_to(TOKEN_NAME, text, text + strlen(text));
}

token token_inside(const token *t)
{
    return token_to(t->kind, t->text + 1, t->text + t->length - 1);
}

bool token_is(const token *t, const char *text)
{
    return t->text[0] == text[0] && strncmp(t->text, text, t->length) == 0 && !text[t->length];
}

bool token_among(const token *t, const char *words)
{
    while (*words) {
        const size_t length = strcspn(words, " ");
        if (length == t->length && memcmp(words, t->text, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

bool token_same(const token *a, const token *b)
{
    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

bool token_opens(const token *t, const char *words)
{
    return t->kind == TOKEN_HASH && t[1].directive && token_among(t + 1, words);
}

const token *token_after_directive(const token *hash)
{
    const token *t = hash + 1;
    while (t->directive && t->kind != TOKEN_HASH)
        t++;
    return t;
}

const token *token_end_of_branch(const token *hash, const char *ends)
{
    int level = 0;
    const token *t = hash + 1;
    for (; t->kind != TOKEN_END && !(level == 0 && token_opens(t, ends)); t++)
        level += token_opens(t, "if ifdef ifndef") - token_opens(t, "endif");
    return t;
}

/* A < may be a comparison, so the search gives up at what template arguments cannot hold. */
static const token *after_angles(const token *open)
{
    int depth = 0;
    for (const token *t = open; t->kind != TOKEN_END && !token_among(t, "; { } ) ]");) {
        depth += token_is(t, "<") - token_is(t, ">");
        if (depth == 0)
            return t + 1;
        t = token_among(t, "( [") ? token_after_group(t) : t + 1;
    }
    return open + 1;
}

const token *token_after_group(const token *open)
{
    if (token_is(open, "<"))
        return after_angles(open);
    const char *opener = token_is(open, "(") ? "(" : token_is(open, "[") ? "[" : "{";
    const char *closer = *opener == '(' ? ")" : *opener == '[' ? "]" : "}";
    const token *t = open;
    for (int depth = 0; t->kind != TOKEN_END; t++) {
        if (t->directive == open->directive)
            depth += token_is(t, opener) - token_is(t, closer);
        if (depth == 0)
            return t + 1;
    }
    return t;
}

bool token_steps(const token *t)
{
    return token_among(t, "+ -") && token_same(t, t + 1);
}

bool token_updates(const token *t)
{
    const bool shifts = token_among(t, "< >") && token_same(t, t + 1);
    return token_steps(t) ||
           ((shifts || token_among(t, "+ - * / % & | ^")) && token_is(t + 1 + shifts, "="));
}

bool name_set_has(const name_set *set, const token *t)
{
    return map_find(&set->hashes, hash_bytes(0, t->text, t->length), NULL);
}

bool name_set_add(name_set *set, const token *t)
{
    if (set->failed || t->kind != TOKEN_NAME || name_set_has(set, t))
        return false;
    set->failed = map_put(&set->hashes, hash_bytes(0, t->text, t->length), 0, NULL) != TUNE_OK;
    return !set->failed;
}

void name_set_free(name_set *set)
{
    map_free(&set->hashes);
}
