#include "compile/unread.h"

#include "base/hash.h"
#include "compile/includes.h"

#include <ctype.h>
#include <string.h>

/* The words of the sources, each hashed with `seed`, and those of the rest of the unit. */
typedef struct {
    const map *of_sources;
    uint64_t seed;
    map others;
} vocabulary;

static void vocabulary_free(vocabulary *v)
{
    map_free(&v->others);
}

static size_t word_length(const char *at, const char *end)
{
    const char *past = at;
    while (past < end && (isalnum((unsigned char)*past) || *past == '_'))
        past++;
    return (size_t)(past - at);
}

/* This stands among the words if they can be pasted together. */
#define PASTING "##"

/* The macros by which the toolkit's headers paste two arguments all have CAT in their names. */
static bool may_paste(const char *text, size_t length)
{
    return memchr(text, '#', length) || memmem(text, length, "%:", 2) ||
           memmem(text, length, "CAT", 3);
}

static tune_status add_words(map *words, uint64_t seed, const char *text, size_t length,
                             tune_error *err)
{
    if (may_paste(text, length))
        TRY(map_put(words, hash_bytes(seed, PASTING, strlen(PASTING)), 0, err));
    for (size_t at = 0; at < length; at++) {
        const size_t own = word_length(text + at, text + length);
        if (own)
            TRY(map_put(words, hash_bytes(seed, text + at, own), 0, err));
        at += own;
    }
    return TUNE_OK;
}

/* Comments do not count. Strings do, since _Pragma expands macros in them. */
static tune_status learn_sources(const sources *s, map *known, tune_error *err)
{
    if (map_find(known, s->hash, NULL))
        return TUNE_OK;
    int position = 0;
    FOR_EACH_ITEM (item, &s->items) {
        if (position++ % 2 == 0)
            continue;
        /* Tokens hide these: another spelling of #, and a name that goes on in the next line. */
        if (strstr(item, "%:") || strstr(item, "\\\n") || strstr(item, "\\\r"))
            TRY(add_words(known, s->hash, PASTING, strlen(PASTING), err));
        SCOPED(buffer) tokens = {0};
        TRY(tokens_split(item, &tokens, err));
        for (const token *t = ITEMS(token, &tokens); t->kind != TOKEN_END; t++)
            if (t->kind != TOKEN_HASH)
                TRY(add_words(known, s->hash, t->text, t->length, err));
    }
    return map_put(known, s->hash, 0, err);
}

typedef struct {
    const char *start, *end; /* with its newline */
    token name;
} macro_line;

/* Each line is "#define NAME VALUE" or "#undef NAME". */
static macro_line line_at(const char *start)
{
    const char *end = strchrnul(start, '\n'), *name = start + strcspn(start, " \n");
    name += *name == ' ';
    return (macro_line){start,
                        end + (*end != '\0'),
                        {.kind = TOKEN_NAME, .text = name, .length = word_length(name, end)}};
}

#define FOR_EACH_LINE(line, u)                                                                     \
    for (macro_line line = line_at(buffer_text(&(u)->macros)); *(line).start;                      \
         (line) = line_at((line).end))

static tune_status learn_others(const unit *u, map *words, tune_error *err)
{
    const buffer *const texts[] = {&u->flags, &u->entries, &u->symbols};
    for (size_t i = 0; i < COUNT(texts); i++)
        TRY(add_words(words, 0, buffer_text(texts[i]), texts[i]->length, err));
    FOR_EACH_LINE (line, u) {
        const char *value = line.name.text + line.name.length;
        TRY(add_words(words, 0, value, (size_t)(line.end - value), err));
    }
    return TUNE_OK;
}

static bool has_word(const vocabulary *v, const char *text, size_t length)
{
    return map_find(v->of_sources, hash_bytes(v->seed, text, length), NULL) ||
           map_find(&v->others, hash_bytes(0, text, length), NULL);
}

/* The operator ## could put a name together from a word that begins it and one that ends it. */
static bool may_be_read(const vocabulary *v, const token *name)
{
    bool has_start = false, has_end = false;
    for (size_t length = 1; length <= name->length; length++) {
        has_start |= has_word(v, name->text, length);
        has_end |= has_word(v, name->text + name->length - length, length);
    }
    return has_word(v, name->text, name->length) ||
           (has_start && has_end && has_word(v, PASTING, strlen(PASTING))) ||
           macro_configures_library(name);
}

/* As in -DNAME, where it is not a word of its own. */
static bool is_in_flags(const unit *u, const token *name)
{
    return memmem(buffer_text(&u->flags), u->flags.length, name->text, name->length) != NULL;
}

tune_status macros_without_unread(const unit *u, map *known, buffer *out, tune_error *err)
{
    SCOPED(vocabulary) v = {.of_sources = known, .seed = u->sources->hash};
    TRY(learn_sources(u->sources, known, err));
    TRY(learn_others(u, &v.others, err));
    /* The headers of an installed library are not at hand, so they may read anything. */
    FOR_EACH_LINE (line, u)
        if (u->libraries || may_be_read(&v, &line.name) || is_in_flags(u, &line.name))
            buffer_add(out, line.start, (size_t)(line.end - line.start));
    return buffer_status(out, err);
}
