/* recording_layout.c - the variants, tunables and values that a table of results shows. */
#include "db/recording.h"

#include "base/hash.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* A value of one variant's tunable, where it first appears. */
typedef struct {
    int variant;
    const char *tunable;
    result_cell cell;
    int line;
} found_value;

typedef struct {
    const result_table *table;
    bool for_spec;   /* take only the names and values that a spec can have */
    bool only_added; /* take only the values that the column added_by_set marks */
    const char *variants[MAX_VARIANTS];
    int variant_count;
    buffer found; /* of found_value */
    map seen;     /* the hashes of their variants, columns and texts */
} value_scan;

static void value_scan_free(value_scan *s)
{
    buffer_free(&s->found);
    map_free(&s->seen);
}

/* The reserved column of that meaning, or -1. */
static int find_reserved(const result_table *t, column_meaning meaning)
{
    for (int i = result_table_width(t) - 1; i >= 0; i--)
        if (result_table_column(t, i)->is_reserved && result_table_column(t, i)->meaning == meaning)
            return i;
    return -1;
}

/* The spec that is made of these names would refuse a bad one too, but with a message that points
 * at lines which the user has never seen. */
static tune_status check_variant_name(const value_scan *s, const char *name, int line,
                                      tune_error *err)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    if (*name != '-' && !name[strspn(name, allowed)])
        return TUNE_OK;
    return fail(err, TUNE_BAD_INPUT,
                "%s:%d: the variant is '%.60s'; expected letters, digits, '_', '.' and, after the "
                "first, '-'",
                s->table->name, line, text_is_one_line(name) ? name : "?");
}

static tune_status find_variant(value_scan *s, const char *name, int line, int *out,
                                tune_error *err)
{
    *out = text_index(name, s->variants, (size_t)s->variant_count);
    if (*out >= 0)
        return TUNE_OK;
    if (s->for_spec && !s->only_added)
        TRY(check_variant_name(s, name, line, err));
    if (s->variant_count == MAX_VARIANTS)
        return fail(err, TUNE_BAD_INPUT, "%s has over %d variants", s->table->name, MAX_VARIANTS);
    *out = s->variant_count++;
    s->variants[*out] = name;
    return TUNE_OK;
}

static bool lists_word(const char *words, const char *word)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

static tune_status add_value(value_scan *s, found_value v, int column, tune_error *err)
{
    const bool is_text = v.cell.value.kind == VALUE_TEXT && !v.cell.is_empty;
    const uint64_t place = (uint64_t)column * MAX_VARIANTS + (uint64_t)v.variant;
    const uint64_t key = hash_text(2 * place + is_text, v.cell.text);
    if (map_find(&s->seen, key, NULL) || (s->for_spec && why_no_tunable_name(v.tunable)))
        return TUNE_OK;
    if (s->for_spec && (!text_is_one_line(v.cell.text) || text_ends_with(v.cell.text, "\\")))
        return fail(err, TUNE_BAD_INPUT, "%s:%d: %.60s is not one line of UTF-8", s->table->name,
                    v.line, v.tunable);
    buffer_add(&s->found, &v, sizeof v);
    TRY(buffer_status(&s->found, err));
    return map_put(&s->seen, key, 0, err);
}

static tune_status scan_rows(value_scan *s, tune_error *err)
{
    const result_table *t = s->table;
    const int variant_column = find_reserved(t, COLUMN_VARIANT);
    const int added_column = find_reserved(t, COLUMN_ADDED_BY_SET);
    for (size_t r = 0; r < ITEM_COUNT(result_row, &t->rows); r++) {
        const result_row *row = &ITEMS(result_row, &t->rows)[r];
        const char *added = result_table_cell(t, row, added_column).text;
        int variant;
        TRY(find_variant(s, result_table_cell(t, row, variant_column).text, row->line, &variant,
                         err));
        for (int i = 0; i < result_table_width(t) && i < row->width; i++) {
            const result_column *c = result_table_column(t, i);
            if (*c->name && !c->is_reserved && (!s->only_added || lists_word(added, c->name)))
                TRY(add_value(
                    s, (found_value){variant, c->name, result_table_cell(t, row, i), row->line}, i,
                    err));
        }
    }
    return TUNE_OK;
}

static int compare_tunables(const found_value *a, const found_value *b)
{
    return a->variant != b->variant ? a->variant - b->variant : strcmp(a->tunable, b->tunable);
}

static int compare_found_values(const void *a, const void *b)
{
    const found_value *x = a, *y = b;
    const int order = compare_tunables(x, y);
    return order ? order : value_compare(x->cell.value, y->cell.value);
}

/* Whether it is like "1,024" or "1 024", or "1.024" from a spreadsheet with decimal commas. */
static bool has_thousands_marks(const char *text, char separator)
{
    static const char digits[] = "0123456789";
    const char *marks = separator == ';' ? ". '\xc2\xa0\xe2\x80\xaf" : ", '\xc2\xa0\xe2\x80\xaf";
    const size_t first = strspn(text, digits);
    if (first == 0 || first > 3 || *text == '0' || !text[first])
        return false;
    for (text += first; *text; text += 3) {
        const size_t gap = strspn(text, marks);
        text += gap;
        if (gap == 0 || strspn(text, digits) != 3)
            return false;
    }
    return true;
}

/* Among whole numbers, a CSV cell such as "1,024" is probably one too, and not text. */
static tune_status check_thousands(const result_table *t, const found_value *values, size_t count,
                                   tune_error *err)
{
    const found_value *marked = NULL;
    bool has_integer = false;
    for (const found_value *v = values; t->separator && v < values + count; v++) {
        if (has_thousands_marks(v->cell.text, t->separator))
            marked = v;
        else
            has_integer |= v->cell.value.kind == VALUE_INT;
        if (marked && has_integer)
            return fail(err, TUNE_BAD_INPUT,
                        "%s:%d: %.60s is '%.60s'; write numbers with nothing between the thousands",
                        t->name, marked->line, marked->tunable, marked->cell.text);
    }
    return TUNE_OK;
}

/* Adds to the variant the tunable that has these sorted values, unless its cells are all empty. */
static tune_status add_tunable(result_table *t, const found_value *found, size_t count,
                               variant *variant, tunable *tunables, tune_error *err)
{
    /* An empty cell stands for "" only among other texts, which would sort after it. */
    count -= found[count - 1].cell.is_empty;
    if (count == 0)
        return TUNE_OK;
    TRY(check_thousands(t, found, count, err));
    value *values = arena_array(&t->memory, count, sizeof *values);
    if (!values)
        return fail_no_memory(err);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || !value_equal(found[i - 1].cell.value, found[i].cell.value))
            values[distinct++] = found[i].cell.value;
    if (variant->count == MAX_TUNABLES || distinct > MAX_VALUES)
        return fail(err, TUNE_BAD_INPUT, "%s has over %d tunables, or %d values of one", t->name,
                    MAX_TUNABLES, MAX_VALUES);
    tunables[variant->count++] = (tunable){found->tunable, values, distinct};
    return TUNE_OK;
}

static tune_status make_layout(value_scan *s, result_table *t, layout *out, tune_error *err)
{
    const int variant_count = s->variant_count ? s->variant_count : 1;
    variant *variants = arena_array(&t->memory, (size_t)variant_count, sizeof *variants);
    tunable(*tunables)[MAX_TUNABLES] =
        arena_array(&t->memory, (size_t)variant_count, sizeof *tunables);
    if (!variants || !tunables)
        return fail_no_memory(err);
    for (int v = 0; v < s->variant_count; v++)
        variants[v] = (variant){*s->variants[v] ? s->variants[v] : NULL, tunables[v], 0};
    found_value *found = ITEMS(found_value, &s->found);
    const size_t count = ITEM_COUNT(found_value, &s->found);
    if (count)
        qsort(found, count, sizeof *found, compare_found_values);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_tunables(&found[first], &found[end]) == 0)
            end++;
        const int v = found[first].variant;
        TRY(add_tunable(t, &found[first], end - first, &variants[v], tunables[v], err));
    }
    *out = (layout){variants, variant_count};
    uint64_t combinations;
    if (!layout_combinations(out, &combinations))
        return fail(err, TUNE_BAD_INPUT,
                    "%s: the columns have over 2^63 combinations; is each of them a tunable?",
                    t->name);
    return TUNE_OK;
}

tune_status recording_layout(result_table *table, layout *out, buffer *left_out, tune_error *err)
{
    for (int i = 0; left_out && i < result_table_width(table); i++) {
        const result_column *c = result_table_column(table, i);
        if (*c->name && !c->is_reserved && why_no_tunable_name(c->name))
            buffer_printf(left_out, "%s'%.60s'", left_out->length ? ", " : "", c->name);
    }
    SCOPED(value_scan) s = {.table = table, .for_spec = left_out != NULL};
    TRY(scan_rows(&s, err));
    TRY(make_layout(&s, table, out, err));
    return left_out ? buffer_status(left_out, err) : TUNE_OK;
}

tune_status recording_added_values(const result_table *table, buffer *lines, tune_error *err)
{
    enum { MAX_ADDED = 4096 };
    if (find_reserved(table, COLUMN_ADDED_BY_SET) < 0)
        return TUNE_OK;
    SCOPED(value_scan) s = {.table = table, .for_spec = true, .only_added = true};
    TRY(scan_rows(&s, err));
    if (ITEM_COUNT(found_value, &s.found) > MAX_ADDED)
        return fail(err, TUNE_BAD_INPUT, "%s is over the limit of %d added values", table->name,
                    MAX_ADDED);
    for (size_t i = 0; i < ITEM_COUNT(found_value, &s.found); i++) {
        const found_value *v = &ITEMS(found_value, &s.found)[i];
        buffer_printf(lines, "%s:%s=", s.variants[v->variant], v->tunable);
        value_write(v->cell.value, lines);
        buffer_add_text(lines, "\n");
    }
    return buffer_status(lines, err);
}
