#include "db/csv.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *at;
    result_table *table;
    int line, next_line; /* where the current row began, and where the next one will */
    buffer cells;        /* the current row's texts, as items */
    int width;           /* how many those are */
} csv_reader;

static void csv_reader_free(csv_reader *r)
{
    buffer_free(&r->cells);
}

/* Whether a spreadsheet would take the text for a formula, unless an apostrophe comes first. */
static bool needs_apostrophe(const char *text)
{
    text += strspn(text, "' ");
    return *text && strchr("=+-@\t\r", *text);
}

static const char *without_apostrophe(const char *text)
{
    return text + (*text == '\'' && needs_apostrophe(text));
}

static char find_separator(csv_reader *r)
{
    const char *text = r->at;
    if (strncmp(text, "sep=", 4) == 0 && text[4] && text[5] == '\n') { /* Excel's own hint */
        r->at += 6;
        r->next_line++;
        return text[4];
    }
    text += strspn(text, " \n");
    const char found = text[strcspn(text, ",;\t\n")];
    return found == ';' || found == '\t' ? found : ',';
}

static tune_status read_quoted_cell(csv_reader *r, tune_error *err)
{
    const char *name = r->table->name;
    for (r->at++; *r->at != '"' || r->at[1] == '"'; r->at++) {
        if (!*r->at)
            return fail(err, TUNE_BAD_INPUT, "%s:%d: a quote is never closed", name, r->line);
        r->next_line += *r->at == '\n';
        r->at += *r->at == '"';
        buffer_add(&r->cells, r->at, 1);
    }
    r->at += 1 + strspn(r->at + 1, " ");
    if (*r->at && *r->at != r->table->separator && *r->at != '\n')
        return fail(err, TUNE_BAD_INPUT, "%s:%d: text follows a closing quote", name, r->line);
    return TUNE_OK;
}

static void read_plain_cell(csv_reader *r)
{
    const char *start = r->at;
    const char *end = r->at += strcspn(start, (char[]){r->table->separator, '\n', '\0'});
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    buffer_add(&r->cells, start, (size_t)(end - start));
}

static tune_status read_cells(csv_reader *r, tune_error *err)
{
    buffer_truncate(&r->cells, 0);
    r->line = r->next_line;
    r->width = 0;
    for (char ending = r->table->separator; ending == r->table->separator; r->width++) {
        r->at += strspn(r->at, " ");
        if (*r->at == '"')
            TRY(read_quoted_cell(r, err));
        else
            read_plain_cell(r);
        buffer_add_item(&r->cells, "");
        ending = *r->at;
        r->at += ending != '\0';
        r->next_line += ending == '\n';
    }
    return buffer_status(&r->cells, err);
}

/* If a tunable is named like a reserved column, an export has both headings, in different cases.
 * The reserved one comes first if it is from `device` to `variant`, and last otherwise. */
static bool is_tunable_beside_reserved(const result_table *t, int position)
{
    const result_column *own = result_table_column(t, position);
    const int step = own->meaning >= COLUMN_DEVICE && own->meaning <= COLUMN_VARIANT ? -1 : 1;
    for (int i = position; i >= 0 && i < result_table_width(t); i += step)
        if (result_table_column(t, i)->meaning == own->meaning &&
            strcmp(result_table_column(t, i)->name, own->name) != 0)
            return true;
    return false;
}

static tune_status add_header(const csv_reader *r, tune_error *err)
{
    result_table *t = r->table;
    t->header_line = r->line;
    FOR_EACH_ITEM (text, &r->cells) {
        result_column column = {.name = without_apostrophe(text)};
        while (column.meaning < COLUMN_OTHER &&
               strcasecmp(column.name, column_meaning_names[column.meaning]) != 0)
            column.meaning++;
        TRY(result_table_add_column(t, column, err));
    }
    for (int i = 0; i < r->width; i++) {
        result_column *column = result_table_column(t, i);
        column->is_reserved = column->meaning == COLUMN_OTHER ? result_column_metric(column) != NULL
                                                              : !is_tunable_beside_reserved(t, i);
    }
    return TUNE_OK;
}

/* Where commas do not separate the cells, a spreadsheet may have used one as the decimal point. */
static bool read_real(const char *text, char separator, double *out)
{
    char copy[64];
    if (separator == ',' || !strchr(text, ',') || strlen(text) >= sizeof copy)
        return text_to_real(text, out);
    text_copy(copy, sizeof copy, text);
    copy[strcspn(copy, ",")] = '.';
    return text_to_real(copy, out);
}

static value value_of_cell(const char *text, char separator)
{
    int64_t integer;
    double real;
    if (text_to_int(text, &integer))
        return (value){VALUE_INT, .integer = integer};
    if (read_real(text, separator, &real))
        return value_of_number(real);
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        return (value){VALUE_BOOL, .integer = strcasecmp(text, "true") == 0};
    return (value){VALUE_TEXT, .text = without_apostrophe(text)};
}

static bool is_summary_word(const char *text)
{
    static const char *const words[] = {"total", "totals",  "subtotal", "grand total",
                                        "sum",   "average", "mean"};
    const size_t length = strcspn(text, ":");
    for (size_t i = 0; i < COUNT(words); i++)
        if (strlen(words[i]) == length && strncasecmp(text, words[i], length) == 0)
            return true;
    return false;
}

/* A spreadsheet's row of totals would pass for a card or a configuration. But "sum" is a fine name
 * for a variant or a baseline, and for a tunable's value among other texts or in lower case. */
static tune_status check_is_no_summary(const csv_reader *r, tune_error *err)
{
    const result_table *t = r->table;
    int column = 0;
    while (!r->cells.data[column]) /* an empty cell is one zero byte, and the row is not blank */
        column++;
    const char *first = r->cells.data + column;
    if (column >= result_table_width(t) || !is_summary_word(first))
        return TUNE_OK;
    const result_column *c = result_table_column(t, column);
    const bool may_be_text =
        c->is_reserved ? c->meaning == COLUMN_VARIANT || c->meaning == COLUMN_BASELINE
                       : (islower((unsigned char)*first) && !strstr(first, "total")) ||
                             result_table_cell(t, ITEMS(result_row, &t->rows), column).value.kind ==
                                 VALUE_TEXT;
    if (may_be_text)
        return TUNE_OK;
    return fail(err, TUNE_BAD_INPUT,
                "%s:%d: '%.40s' begins a row that sums up others; delete that row", t->name,
                r->line, first);
}

static tune_status add_row(const csv_reader *r, tune_error *err)
{
    TRY(result_table_add_row(r->table, r->line, r->width, err));
    int column = 0;
    FOR_EACH_ITEM (text, &r->cells) {
        if (*text)
            TRY(result_table_set(r->table, column, value_of_cell(text, r->table->separator),
                                 without_apostrophe(text), err));
        column++;
    }
    return check_is_no_summary(r, err);
}

tune_status csv_read(csv_source source, result_table *out, tune_error *err)
{
    *out = (result_table){.name = source.name};
    SCOPED(csv_reader) r = {.at = source.text, .table = out, .next_line = 1};
    out->separator = find_separator(&r);
    while (*r.at) {
        TRY(read_cells(&r, err));
        const bool is_blank = r.cells.length == (size_t)r.width;
        if (!is_blank)
            TRY(out->columns.length ? add_row(&r, err) : add_header(&r, err));
    }
    return TUNE_OK;
}

void csv_write_text(const char *text, buffer *out)
{
    const bool quoted = strpbrk(text, ",;\t\"\n\r") || *text == ' ' || text_ends_with(text, " ");
    buffer_printf(out, "%s%s", quoted ? "\"" : "", needs_apostrophe(text) ? "'" : "");
    for (; *text; text++)
        buffer_add(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buffer_add_text(out, quoted ? "\"" : "");
}
