#include "db/formats/json_stream.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MAX_VALUE_MIB = 4 };

json_stream stream_open(input *in, size_t start, tune_error *err)
{
    return (json_stream){.in = in, .err = err, .line = 1, .at = start};
}

void stream_close(json_stream *s)
{
    buffer_free(&s->value);
    json_decref(s->key);
}

static bool refuse(json_stream *s, int line, const char *problem)
{
    if (s->status == TUNE_OK && !s->cut_short)
        s->status = fail(s->err, TUNE_BAD_INPUT, "%s:%d: %s", s->in->path, line, problem);
    return false;
}

static int peek(json_stream *s)
{
    input *in = s->in;
    if (s->at == in->bytes.length && !in->ended && s->status == TUNE_OK) {
        buffer_truncate(&in->bytes, s->at = 0);
        s->status = input_read(in, s->err);
    }
    if (s->status == TUNE_OK && s->at < in->bytes.length)
        return (unsigned char)in->bytes.data[s->at];
    s->cut_short = true;
    return EOF;
}

static void advance(json_stream *s)
{
    s->line += s->in->bytes.data[s->at++] == '\n' && s->line < INT_MAX / 2;
}

static bool is_space(int c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static int peek_past_space(json_stream *s)
{
    while (is_space(peek(s)))
        advance(s);
    return peek(s);
}

static bool accept(json_stream *s, char wanted)
{
    if (peek_past_space(s) != wanted)
        return false;
    advance(s);
    return true;
}

static void replace_with_null(buffer *text, const char *word)
{
    const size_t length = strlen(word);
    if (text->length < length || memcmp(text->data + text->length - length, word, length) != 0)
        return;
    buffer_truncate(text, text->length - length);
    buffer_add_text(text, "null");
}

static void keep_byte(json_stream *s, char c, bool in_string)
{
    buffer_add(&s->value, &c, 1);
    if (!in_string && (c == 'N' || c == 'y')) {
        replace_with_null(&s->value, "NaN");
        replace_with_null(&s->value, "-Infinity");
        replace_with_null(&s->value, "Infinity");
    }
    if (s->value.length > (size_t)MAX_VALUE_MIB << 20)
        refuse(s, s->value_line, "over the limit of 4 MiB for one result");
}

/* False unless the value is whole. A number is whole only once something follows it. */
static bool scan_value(json_stream *s, bool keep)
{
    peek_past_space(s);
    buffer_truncate(&s->value, 0);
    s->value_line = s->line;
    s->after_value = true;
    bool in_string = false, escaped = false;
    for (int64_t depth = 0;;) {
        const int c = peek(s);
        const bool closes = !in_string && (c == '}' || c == ']');
        if (c == EOF || (depth == 0 && !in_string && (closes || c == ',' || is_space(c))))
            return c != EOF;
        /* No string spans lines. Without this check, a missing quote would look like a cut file. */
        if (in_string && c == '\n' && (advance(s), peek_past_space(s) != EOF))
            return refuse(s, s->value_line, "a quote is never closed");
        if (s->cut_short)
            return false;
        advance(s);
        if (keep)
            keep_byte(s, (char)c, in_string);
        depth += (!in_string && (c == '{' || c == '[')) - closes;
        const bool is_quote = c == '"' && !escaped;
        escaped = in_string && !escaped && c == '\\';
        in_string ^= is_quote;
        if (depth == 0 && !in_string && (closes || is_quote))
            return true;
    }
}

/* A value reaches the end of the file if that is cut short, but also if a bracket is missing. Only
 * in the first case does Jansson find no mistake before the end. */
static bool is_valid_until_end(const buffer *text, const json_error_t *problem)
{
    enum { LONGEST_TOKEN = 16 }; /* it may stop this far back, at the start of a cut token */
    return (size_t)problem->position + LONGEST_TOKEN >= text->length;
}

json_t *stream_take(json_stream *s)
{
    const bool whole = scan_value(s, true);
    if (s->status == TUNE_OK)
        s->status = buffer_status(&s->value, s->err);
    if (s->status != TUNE_OK)
        return NULL;
    json_error_t problem;
    json_t *value = json_loadb(buffer_text(&s->value), s->value.length, JSON_DECODE_ANY, &problem);
    if (!value && (whole || !is_valid_until_end(&s->value, &problem))) {
        s->cut_short = false;
        refuse(s, s->value_line + (problem.line > 0 ? problem.line - 1 : 0), problem.text);
    }
    if (whole)
        return value;
    json_decref(value);
    return NULL;
}

void stream_skip(json_stream *s)
{
    scan_value(s, false);
}

bool stream_enter(json_stream *s, char bracket, const char *what)
{
    char problem[80];
    snprintf(problem, sizeof problem, "%s must begin with '%c'", what, bracket);
    s->after_value = false;
    return accept(s, bracket) || refuse(s, s->line, problem);
}

/* Kernel Tuner leaves a spare comma where it reopens a cache. */
static bool move_to_next(json_stream *s, char closing)
{
    const bool is_separated = accept(s, ',') || !s->after_value;
    s->after_value = true;
    if (accept(s, closing) || s->cut_short)
        return false;
    return is_separated || refuse(s, s->line, "expected a comma");
}

bool stream_next_item(json_stream *s)
{
    return move_to_next(s, ']');
}

const char *stream_next_key(json_stream *s)
{
    if (!move_to_next(s, '}'))
        return NULL;
    json_decref(s->key);
    s->key = stream_take(s);
    if (json_is_string(s->key) && accept(s, ':'))
        return json_string_value(s->key);
    refuse(s, s->line, "expected a name in quotes, and a colon");
    return NULL;
}

void stream_expect_end(json_stream *s)
{
    if (s->cut_short)
        return;
    if (peek_past_space(s) != EOF)
        refuse(s, s->line, "text follows the end of the JSON");
    s->cut_short = false;
}
