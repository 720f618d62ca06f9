#include "exchange/last_line.h"

#include "base/text.h"
#include "db/csv.h"
#include "model/outcome.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { ROWS_THAT_SHOW_A_FORMAT = 4 };

/* The last column, which is the only one that a row with all its cells can have lost part of. */
typedef struct {
    const char *heading, *last_cell; /* the cell is NULL if the last row lacks it */
    size_t decimals, numbers;        /* how many cells there are, if all have as many decimals */
    bool irregular;
} last_column;

/* 0 unless it is digits, a point or a comma, and digits. */
static size_t decimals_of(const char *text)
{
    static const char digits[] = "0123456789";
    text += strspn(text, digits);
    if (*text != '.' && *text != ',')
        return 0;
    const size_t count = strspn(text + 1, digits);
    return text[1 + count] ? 0 : count;
}

static tune_status survey(csv_reader *r, last_column *c)
{
    size_t width, count;
    TRY(csv_next(r, &width, NULL));
    c->heading = width ? ITEMS(const char *, &r->cells)[width - 1] : "";
    for (;;) {
        TRY(csv_next(r, &count, NULL));
        if (count == 0)
            return TUNE_OK;
        c->last_cell = count >= width ? ITEMS(const char *, &r->cells)[width - 1] : NULL;
        if (!c->last_cell || !*c->last_cell)
            continue;
        const size_t decimals = decimals_of(c->last_cell);
        c->irregular |= decimals == 0 || (c->numbers++ && decimals != c->decimals);
        c->decimals = decimals;
    }
}

static bool looks_whole(const last_column *c, char last_byte)
{
    if (!c->last_cell)
        return false;
    if (last_byte == '"' || text_index(c->last_cell, verdict_names, VERDICT_COUNT) >= 0)
        return true;
    if (!*c->last_cell)
        return !*c->heading || strcasestr(c->heading, "baseline");
    return !c->irregular && c->numbers >= ROWS_THAT_SHOW_A_FORMAT;
}

static tune_status is_whole(const buffer *text, bool *whole, tune_error *err)
{
    char *copy = strdup(text->data);
    if (!copy)
        return fail_no_memory(err);
    csv_reader r = csv_open(copy, (csv_source){.name = ""});
    last_column c = {0};
    const tune_status status =
        survey(&r, &c); /* a mistake further up is told by the real reading */
    *whole = status == TUNE_OK && looks_whole(&c, text->data[text->length - 1]);
    csv_close(&r);
    free(copy);
    return status == TUNE_NO_MEMORY ? fail_no_memory(err) : TUNE_OK;
}

tune_status drop_cut_line(buffer *text, bool is_cut, int *line, tune_error *err)
{
    *line = 0;
    const char *end = strrchr(buffer_text(text), '\n');
    bool whole = !end || !end[strspn(end, "\n \t,;")];
    if (!whole && !is_cut)
        TRY(is_whole(text, &whole, err));
    if (whole)
        return TUNE_OK;
    buffer_truncate(text, (size_t)(end + 1 - text->data));
    *line = 1;
    for (const char *c = text->data; *c; c++)
        *line += *c == '\n';
    return TUNE_OK;
}
