#include "db/recording_layout.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "db/csv.h"
#include "db/recording.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* One value of one variant's tunable. */
typedef struct {
    int variant;
    const char *tunable;
    value value;
    int line;
    const char *grouped; /* the cell, if it looks like a number with its thousands set apart */
    bool is_gap;         /* an empty cell, which is the text "" only among other texts */
} sighting;

typedef struct {
    csv_reader csv;
    arena *memory;
    const char **names;                         /* of each column; NULL where it is no tunable */
    size_t width, variant_column, added_column; /* which are `width` if there is none */
    buffer *left_out;
    bool only_added;
    const char *variants[MAX_VARIANTS];
    int variant_count;
    buffer sightings;
    map seen; /* the variants, columns and spellings behind those */
} survey;

static const char *cell_at(const survey *s, size_t position)
{
    const bool present = position < s->width && position < ITEM_COUNT(char *, &s->csv.cells);
    return present ? ITEMS(const char *, &s->csv.cells)[position] : "";
}

static tune_status read_header(survey *s, tune_error *err)
{
    TRY(csv_next(&s->csv, &s->width, err));
    s->names = (const char **)arena_array(s->memory, s->width + 1, sizeof *s->names);
    if (!s->names)
        return fail_no_memory(err);
    s->variant_column = s->added_column = s->width;
    for (size_t i = 0; i < s->width; i++) {
        const char *name = cell_at(s, i);
        if (recording_reserves_column(&s->csv, i)) {
            s->variant_column = recording_column_is(&s->csv, i, "variant") ? i : s->variant_column;
            s->added_column = recording_column_is(&s->csv, i, "added_by_set") ? i : s->added_column;
        } else if (*name && s->left_out && recording_name_fault(name)) {
            buffer_printf(s->left_out, "%s'%.60s'", s->left_out->length ? ", " : "", name);
        } else if (*name) {
            s->names[i] = name;
        }
    }
    return TUNE_OK;
}

static value value_of_cell(const survey *s, const char *text)
{
    char number[64];
    text_copy(number, sizeof number, text);
    char *comma = strchr(number, ',');
    if (comma && s->csv.separator != ',')
        *comma = '.';
    int64_t integer;
    double real;
    if (text_to_int(text, &integer))
        return (value){VALUE_INT, .integer = integer};
    if (strlen(text) < sizeof number && text_to_real(number, &real))
        return value_of_number(real);
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        return (value){VALUE_BOOL, .integer = strcasecmp(text, "true") == 0};
    return (value){VALUE_TEXT, .text = text};
}

/* A kernel without a spec gets one made of these names, and that spec's complaint would point at
 * lines that the user has never seen. */
static tune_status check_variant_name(const survey *s, const char *name, tune_error *err)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    if (*name != '-' && !name[strspn(name, allowed)])
        return TUNE_OK;
    return fail(err, TUNE_BAD_INPUT,
                "%s:%d: the variant is '%.60s'; expected letters, digits, '_', '.' and, after the "
                "first, '-'",
                s->csv.name, s->csv.line, text_is_one_line(name) ? name : "?");
}

static tune_status find_variant(survey *s, int *out, tune_error *err)
{
    const char *name = cell_at(s, s->variant_column);
    *out = text_index(name, s->variants, (size_t)s->variant_count);
    if (*out >= 0)
        return TUNE_OK;
    if (s->left_out && !s->only_added)
        TRY(check_variant_name(s, name, err));
    if (s->variant_count == MAX_VARIANTS)
        return fail(err, TUNE_BAD_INPUT, "%s has over %d variants", s->csv.name, MAX_VARIANTS);
    s->variants[ *out = s->variant_count++] = name;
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

/* "1,024" or "1 024", or "1.024" from a spreadsheet with decimal commas. */
static bool is_grouped(const survey *s, const char *text)
{
    static const char digits[] = "0123456789";
    const char *marks =
        s->csv.separator == ';' ? ". '\xc2\xa0\xe2\x80\xaf" : ", '\xc2\xa0\xe2\x80\xaf";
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

static tune_status read_row(survey *s, tune_error *err)
{
    int variant;
    TRY(find_variant(s, &variant, err));
    for (size_t i = 0; i < s->width && i < ITEM_COUNT(bool, &s->csv.marks); i++) {
        if (!s->names[i] ||
            (s->only_added && !lists_word(cell_at(s, s->added_column), s->names[i])))
            continue;
        const char *text = cell_at(s, i);
        const bool marked = ITEMS(bool, &s->csv.marks)[i];
        const uint64_t key = hash_text(2 * (i * MAX_VARIANTS + (uint64_t)variant) + marked, text);
        if (map_find(&s->seen, key, NULL))
            continue;
        if (s->left_out && (!text_is_one_line(text) || text_ends_with(text, "\\")))
            return fail(err, TUNE_BAD_INPUT, "%s:%d: %.60s is not one line of UTF-8", s->csv.name,
                        s->csv.line, s->names[i]);
        TRY(map_put(&s->seen, key, 0, err));
        const value v = marked ? (value){VALUE_TEXT, .text = text} : value_of_cell(s, text);
        buffer_add(&s->sightings,
                   &(sighting){variant, s->names[i], v, s->csv.line,
                               !marked && is_grouped(s, text) ? text : NULL, !*text && !marked},
                   sizeof(sighting));
    }
    return buffer_status(&s->sightings, err);
}

static tune_status read_rows(survey *s, tune_error *err)
{
    for (size_t width;;) {
        TRY(csv_next(&s->csv, &width, err));
        if (width == 0)
            return TUNE_OK;
        TRY(read_row(s, err));
    }
}

static int compare_tunables(const sighting *a, const sighting *b)
{
    return a->variant != b->variant ? a->variant - b->variant : strcmp(a->tunable, b->tunable);
}

static int compare_sightings(const void *a, const void *b)
{
    const sighting *x = a, *y = b;
    const int order = compare_tunables(x, y);
    return order ? order : value_compare(x->value, y->value);
}

/* Texts sort last, and "" first among them. Returns how many sightings are left. */
static size_t drop_gaps(sighting *all, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!all[i].is_gap || (i + 1 < count && compare_tunables(&all[i], &all[i + 1]) == 0))
            all[kept++] = all[i];
    return kept;
}

/* Among whole numbers, such a cell is too likely one of them to be taken for anything else. */
static tune_status check_grouping(const survey *s, const sighting *all, size_t count,
                                  tune_error *err)
{
    const sighting *grouped = NULL;
    bool has_integer = false;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_tunables(&all[i - 1], &all[i]) != 0) {
            grouped = NULL;
            has_integer = false;
        }
        grouped = all[i].grouped ? &all[i] : grouped;
        has_integer |= !all[i].grouped && all[i].value.kind == VALUE_INT;
        if (grouped && has_integer)
            return fail(err, TUNE_BAD_INPUT,
                        "%s:%d: %.60s is '%.60s'; write numbers with nothing between the thousands",
                        s->csv.name, grouped->line, grouped->tunable, grouped->grouped);
    }
    return TUNE_OK;
}

/* Sorted sightings hold each variant's tunables, and each tunable's values, side by side. */
static tune_status gather(survey *s, variant *variants, tune_error *err)
{
    sighting *all = ITEMS(sighting, &s->sightings);
    size_t count = ITEM_COUNT(sighting, &s->sightings);
    value *values = arena_array(s->memory, count + 1, sizeof *values);
    tunable *t = arena_array(s->memory, count + 1, sizeof *t);
    if (!values || !t)
        return fail_no_memory(err);
    if (count)
        qsort(all, count, sizeof *all, compare_sightings);
    count = drop_gaps(all, count);
    TRY(check_grouping(s, all, count, err));
    for (size_t i = 0; i < count; i++) {
        variant *v = &variants[all[i].variant];
        if (i == 0 || compare_tunables(&all[i - 1], &all[i]) != 0) {
            *++t = (tunable){all[i].tunable, &values[i], 0};
            v->tunables = v->count++ ? v->tunables : t;
        }
        if (t->count == 0 || !value_equal(all[i - 1].value, all[i].value))
            values[(size_t)(t->values - values) + t->count++] = all[i].value;
        if (v->count > MAX_TUNABLES || t->count > MAX_VALUES)
            return fail(err, TUNE_BAD_INPUT, "%s has over %d tunables, or %d values of one",
                        s->csv.name, MAX_TUNABLES, MAX_VALUES);
    }
    return TUNE_OK;
}

static tune_status read_layout(survey *s, layout *out, tune_error *err)
{
    TRY(read_rows(s, err));
    variant *variants = arena_array(s->memory, MAX_VARIANTS, sizeof *variants);
    if (!variants)
        return fail_no_memory(err);
    for (int v = 0; v < s->variant_count; v++)
        variants[v].name = *s->variants[v] ? s->variants[v] : NULL;
    *out = (layout){variants, s->variant_count ? s->variant_count : 1};
    TRY(gather(s, variants, err));
    uint64_t combinations;
    if (!layout_combinations(out, &combinations))
        return fail(err, TUNE_BAD_INPUT,
                    "%s: the columns have over 2^63 combinations; is each of them a tunable?",
                    s->csv.name);
    return TUNE_OK;
}

static tune_status survey_open(survey *s, csv_source source, tune_error *err)
{
    char *copy = arena_text(s->memory, source.text); /* names and values point into it */
    if (!copy)
        return fail_no_memory(err);
    s->csv = csv_open(copy, source);
    return read_header(s, err);
}

static void survey_close(survey *s)
{
    csv_close(&s->csv);
    buffer_free(&s->sightings);
    map_free(&s->seen);
}

tune_status recording_layout(csv_source source, arena *memory, layout *out, buffer *left_out,
                             tune_error *err)
{
    survey s = {.memory = memory, .left_out = left_out};
    tune_status status = survey_open(&s, source, err);
    if (status == TUNE_OK)
        status = read_layout(&s, out, err);
    survey_close(&s);
    return status == TUNE_OK && left_out ? buffer_status(left_out, err) : status;
}

static tune_status write_added(const survey *s, buffer *lines, tune_error *err)
{
    enum { MAX_ADDED = 4096 };
    if (ITEM_COUNT(sighting, &s->sightings) > MAX_ADDED)
        return fail(err, TUNE_BAD_INPUT, "%s is over the limit of %d added values", s->csv.name,
                    MAX_ADDED);
    for (size_t i = 0; i < ITEM_COUNT(sighting, &s->sightings); i++) {
        const sighting *seen = &ITEMS(sighting, &s->sightings)[i];
        buffer_printf(lines, "%s:%s=", s->variants[seen->variant], seen->tunable);
        value_write(seen->value, lines);
        buffer_add_text(lines, "\n");
    }
    return buffer_status(lines, err);
}

tune_status recording_added_values(csv_source source, buffer *lines, tune_error *err)
{
    arena memory = {0};
    buffer left_out = {0};
    survey s = {.memory = &memory, .left_out = &left_out, .only_added = true};
    tune_status status = survey_open(&s, source, err);
    if (status == TUNE_OK && s.added_column < s.width)
        status = read_rows(&s, err);
    if (status == TUNE_OK)
        status = write_added(&s, lines, err);
    survey_close(&s);
    buffer_free(&left_out);
    arena_free(&memory);
    return status;
}
