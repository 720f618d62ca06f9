#include "db/recording.h"

#include "base/hash.h"
#include "base/text.h"

#include <float.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Where the times first use one decimal mark, a point or a comma. A line of 0 means never. */
typedef struct {
    int line;
    int doubtful_line; /* the first where the mark could also be separating thousands */
} mark_use;

typedef struct {
    const result_table *table;
    const result_row *row; /* the current one */
    const layout *layout;
    int rank;
    int columns[COLUMN_OTHER];                /* the position of each meaning, or -1 */
    int tunables[MAX_VARIANTS][MAX_TUNABLES]; /* likewise, of each tunable */
    buffer unknown_columns; /* of int: those that are neither reserved nor in the layout */
    recording *out;
    map problems;   /* positions in out->problems */
    map first_rows; /* from a problem and a point to the first row that has them */
    mark_use points, commas;
} reading;

static void reading_free(reading *r)
{
    map_free(&r->problems);
    map_free(&r->first_rows);
    buffer_free(&r->unknown_columns);
}

static result_cell cell_at(const reading *r, int position)
{
    return result_table_cell(r->table, r->row, position);
}

static const char *cell(const reading *r, column_meaning c)
{
    return cell_at(r, r->columns[c]).text;
}

static tune_status fail_cell(const reading *r, column_meaning c, const char *wanted,
                             tune_error *err)
{
    const size_t length = strcspn(cell(r, c), "\n");
    return fail(err, TUNE_BAD_INPUT, "%s is '%.*s%s'; expected %s", column_meaning_names[c],
                length < 60 ? (int)length : 60, cell(r, c), cell(r, c)[length] ? "\\n..." : "",
                wanted);
}

/* The first column of exactly that name, or -1. */
static int find_column(const result_table *t, const char *name)
{
    for (int i = 0; i < result_table_width(t); i++)
        if (strcmp(result_table_column(t, i)->name, name) == 0)
            return i;
    return -1;
}

/* If no column has the tunable's exact name, one that differs only in case will do. */
static int find_tunable_column(const result_table *t, const variant *variant, const char *name)
{
    const int exact = find_column(t, name);
    for (int i = 0; exact < 0 && i < result_table_width(t); i++) {
        const result_column *column = result_table_column(t, i);
        if (strcasecmp(column->name, name) == 0 && !column->is_reserved &&
            variant_find_tunable(variant, column->name) < 0)
            return i;
    }
    return exact;
}

static bool is_tunable_column(const reading *r, int position)
{
    for (int v = 0; v < r->layout->count; v++)
        for (int i = 0; i < r->layout->variants[v].count; i++)
            if (r->tunables[v][i] == position)
                return true;
    return false;
}

static tune_status read_header(reading *r, tune_error *err)
{
    const variant *variants = r->layout->variants;
    for (int v = 0; v < r->layout->count; v++)
        for (int i = 0; i < variants[v].count; i++)
            r->tunables[v][i] =
                find_tunable_column(r->table, &variants[v], variants[v].tunables[i].name);
    memset(r->columns, -1, sizeof r->columns);
    for (int position = 0; position < result_table_width(r->table); position++) {
        const result_column *column = result_table_column(r->table, position);
        if (is_tunable_column(r, position))
            continue;
        if (*column->name && find_column(r->table, column->name) != position)
            return fail(err, TUNE_BAD_INPUT, "two columns are named '%.60s'", column->name);
        if (column->meaning != COLUMN_OTHER)
            r->columns[column->meaning] = position;
        if (*column->name && !column->is_reserved)
            buffer_add(&r->unknown_columns, &position, sizeof position);
    }
    if (r->columns[COLUMN_TIME_MS] < 0)
        return fail(err, TUNE_BAD_INPUT,
                    "a recording's first line names its columns, and this one has no time_ms");
    return buffer_status(&r->unknown_columns, err);
}

static tune_status fail_for_marks(const char *mark, int line, const char *other, int other_line,
                                  tune_error *err)
{
    return fail(err, TUNE_BAD_INPUT,
                "the time on line %d has a decimal %s, so the %s in the time on line %d may set "
                "thousands apart; write all times with one decimal mark, and nothing between the "
                "thousands",
                other_line, other, mark, line);
}

/* Beside "987,5", "1.234" may mean 1234, and would win by a factor of a thousand. */
static tune_status check_decimal_mark(reading *r, const char *time, tune_error *err)
{
    static const char digits[] = "0123456789";
    const size_t whole = strspn(time, digits);
    const char *mark = strpbrk(time, ".,");
    if (!mark)
        return TUNE_OK;
    mark_use *use = *mark == '.' ? &r->points : &r->commas;
    use->line = use->line ? use->line : r->row->line;
    if (!use->doubtful_line && whole >= 1 && whole <= 3 && *time != '0' && mark == time + whole &&
        strspn(mark + 1, digits) == 3 && !mark[4])
        use->doubtful_line = r->row->line;
    if (r->points.doubtful_line && r->commas.line)
        return fail_for_marks("point", r->points.doubtful_line, "comma", r->commas.line, err);
    if (r->commas.doubtful_line && r->points.line)
        return fail_for_marks("comma", r->commas.doubtful_line, "point", r->points.line, err);
    return TUNE_OK;
}

/* Gives 0 for an empty cell. A JSON file may have a number as a string. */
static tune_status read_time(reading *r, column_meaning c, double *time_us, tune_error *err)
{
    const result_cell time = cell_at(r, r->columns[c]);
    double ms = 0;
    if (time.value.kind == VALUE_INT || time.value.kind == VALUE_REAL)
        ms = time.value.kind == VALUE_INT ? (double)time.value.integer : time.value.real;
    else if (!text_to_real(time.text, &ms))
        ms = 0;
    if (*time.text && (ms < FLT_MIN || ms > FLT_MAX / 1e3))
        return fail_cell(r, c, "a number above 0, or nothing for a failure", err);
    *time_us = 1e3 * ms;
    const bool may_have_commas = r->table->separator && r->table->separator != ',';
    return may_have_commas ? check_decimal_mark(r, time.text, err) : TUNE_OK;
}

/* A device's name that was copied from a web page may have these, and would match no card. */
static void replace_no_break_spaces(char *name)
{
    for (char *at; (at = strstr(name, "\xc2\xa0"));) {
        *at = ' ';
        memmove(at + 1, at + 2, strlen(at + 2) + 1);
    }
}

typedef struct {
    char text[24];
} whole_text;

/* pandas writes 1024 as "1024.0" in a column that has a gap. Three zeros would be ambiguous, as
 * "1.000" may be a thousand. */
static const char *without_fraction(const char *text, whole_text *room)
{
    const size_t digits = strspn(text, "0123456789");
    const char *rest = text + digits;
    if (digits >= sizeof room->text || (*rest != '.' && *rest != ',') ||
        (strcmp(rest + 1, "0") != 0 && strcmp(rest + 1, "00") != 0))
        return text;
    text_copy(room->text, digits + 1, text);
    return room->text;
}

/* The position of the cell's text among `names`, in any case; or -1. */
static int find_name(const reading *r, column_meaning c, const char *const *names, int count)
{
    while (--count >= 0 && strcasecmp(cell(r, c), names[count]) != 0)
        continue;
    return count;
}

static tune_status read_problem(const reading *r, stored_problem *p, tune_error *err)
{
    int arch = 0;
    int64_t sms = 0;
    whole_text room;
    /* "90.0" is sm_90, and so is "9.0". */
    if (*cell(r, COLUMN_ARCH) &&
        !arch_parse(without_fraction(cell(r, COLUMN_ARCH), &room), &arch) &&
        !arch_parse(cell(r, COLUMN_ARCH), &arch))
        return fail_cell(r, COLUMN_ARCH, "a form like sm_90", err);
    if (*cell(r, COLUMN_SMS) && (!text_to_int(without_fraction(cell(r, COLUMN_SMS), &room), &sms) ||
                                 sms < 0 || sms > 1 << 20))
        return fail_cell(r, COLUMN_SMS, "a count", err);
    if (r->columns[COLUMN_DEVICE] >= 0 &&
        (!*cell(r, COLUMN_DEVICE) || !text_is_one_line(cell(r, COLUMN_DEVICE))))
        return fail_cell(r, COLUMN_DEVICE, "a name: one line of UTF-8", err);
    *p = (stored_problem){.device = device_named(cell(r, COLUMN_DEVICE), arch)};
    p->device.sms = (int)sms;
    replace_no_break_spaces(p->device.name);
    const int cache = find_name(r, COLUMN_CACHE, cache_mode_names, CACHE_MODE_COUNT);
    if (*cell(r, COLUMN_CACHE) && cache < 0)
        return fail_cell(r, COLUMN_CACHE, "cold or warm", err);
    p->cache = cache < 0 ? CACHE_COLD : cache;
    return r->columns[COLUMN_SIZE] < 0
               ? TUNE_OK
               : size_parse(without_fraction(cell(r, COLUMN_SIZE), &room), r->rank, &p->size, err);
}

static tune_status find_problem(reading *r, recorded_problem **out, tune_error *err)
{
    stored_problem key;
    TRY(read_problem(r, &key, err));
    const int numbers[] = {key.device.arch, key.device.sms, key.cache};
    const uint64_t hash =
        size_hash(hash_bytes(hash_text(0, key.device.name), numbers, sizeof numbers), &key.size);
    size_t position = r->problems.count;
    if (!map_find(&r->problems, hash, &position)) {
        buffer_add(&r->out->problems, &(recorded_problem){.problem = key}, sizeof **out);
        TRY(buffer_status(&r->out->problems, err));
        TRY(map_put(&r->problems, hash, position, err));
    }
    *out = &ITEMS(recorded_problem, &r->out->problems)[position];
    return TUNE_OK;
}

/* A cell of another type can still spell the value: the text "16" for 16, or 1 for true. */
static int find_value(const tunable *t, result_cell cell)
{
    for (size_t i = 0; i < t->count; i++)
        if (t->values[i].kind == cell.value.kind ? value_equal(t->values[i], cell.value)
                                                 : value_is_spelled(t->values[i], cell.text))
            return (int)i;
    return -1;
}

static tune_status skip_row(const reading *r, const char *column, const char *text)
{
    if (r->out->skipped++ > 0)
        return TUNE_OK;
    char *shown = r->out->first_skipped_cell;
    r->out->first_skipped_line = r->row->line;
    snprintf(shown, sizeof r->out->first_skipped_cell, "%.60s=%.60s", column, text);
    text_make_utf8(shown);
    return TUNE_OK;
}

/* Gives NO_POINT for a variant or a value that the layout does not have. */
static tune_status read_point(const reading *r, point *out, tune_error *err)
{
    *out = NO_POINT;
    const char *name = cell(r, COLUMN_VARIANT);
    if (!*name && r->layout->count > 1)
        return fail_cell(r, COLUMN_VARIANT, "the name of one of the kernel's variants", err);
    choice c = {.variant = *name ? layout_find_variant(r->layout, name) : 0};
    if (c.variant < 0)
        return skip_row(r, "variant", name);
    const variant *variant = &r->layout->variants[c.variant];
    for (int i = 0; i < variant->count; i++) {
        const tunable *t = &variant->tunables[i];
        const int position = r->tunables[c.variant][i];
        const result_cell given = cell_at(r, position);
        const int at = position < 0 && t->count == 1 ? 0 : find_value(t, given);
        if (at < 0 && !*given.text)
            return fail(err, TUNE_BAD_INPUT, "there is no %s for the tunable %s",
                        position < 0 ? "column" : "value", t->name);
        if (at < 0)
            return skip_row(r, t->name, given.text);
        c.at[i] = (uint16_t)at;
    }
    *out = point_of_choice(r->layout, &c);
    return TUNE_OK;
}

/* No result depends on this column, so what is not a time counts as unknown. */
static double read_compile_seconds(const reading *r)
{
    const value v = cell_at(r, r->columns[COLUMN_COMPILE_MS]).value;
    const double ms = v.kind == VALUE_INT ? (double)v.integer : v.kind == VALUE_REAL ? v.real : 0;
    return ms > 0 && ms < FLT_MAX ? ms / 1e3 : 0;
}

static tune_status read_result(reading *r, recorded_time *t, tune_error *err)
{
    t->compile_s = read_compile_seconds(r);
    TRY(read_time(r, COLUMN_TIME_MS, &t->time_us, err));
    const int stated = find_name(r, COLUMN_STATUS, verdict_names, VERDICT_COUNT);
    if (*cell(r, COLUMN_STATUS) && stated < 0)
        return fail_cell(r, COLUMN_STATUS, "ok, or a failure such as crash or compile_error", err);
    t->verdict = stated >= 0 ? stated : t->time_us > 0 ? VERDICT_OK : VERDICT_CRASH;
    if (t->verdict == VERDICT_OK && t->time_us == 0)
        return fail_cell(r, COLUMN_TIME_MS, "a time, as the status is ok", err);
    if (t->verdict != VERDICT_OK)
        t->time_us = 0;
    return TUNE_OK;
}

/* As in a merge: code that went wrong once is wrong, whatever it does another time. */
static int severity(verdict v)
{
    return v == VERDICT_WRONG_OUTPUT ? 2 : v == VERDICT_OUT_OF_BOUNDS;
}

static tune_status keep_time(recording *out, recorded_problem *p, const recorded_time *t,
                             tune_error *err)
{
    size_t position = p->by_point.count;
    if (!map_find(&p->by_point, t->point, &position)) {
        buffer_add(&p->times, t, sizeof *t);
        buffer_add(&p->points, &t->point, sizeof t->point);
        if (p->times.failed || p->points.failed)
            return fail_no_memory(err);
        return map_put(&p->by_point, t->point, position, err);
    }
    if (out->repeats++ == 0)
        out->first_repeat_line = t->line;
    recorded_time *earlier = &ITEMS(recorded_time, &p->times)[position];
    if (severity(t->verdict) >= severity(earlier->verdict))
        *earlier = *t;
    return TUNE_OK;
}

const char *why_no_tunable_name(const char *name)
{
    if (strcmp(name, "device") == 0 || strcmp(name, "variant") == 0)
        return "is reserved";
    return text_is_identifier(name) ? NULL : "is no C identifier";
}

static tune_status fail_for_unknown(const char *name, tune_error *err)
{
    const char *fault = why_no_tunable_name(name);
    if (fault)
        return fail(err, TUNE_BAD_INPUT,
                    "this row differs from an earlier one in '%.60s', which cannot be a tunable, "
                    "as the name %s; rename it, keep the rows of one value, or drop it",
                    name, fault);
    return fail(err, TUNE_BAD_INPUT,
                "an earlier row has the same configuration but another %.60s, which is not "
                "one of the kernel's tunables; keep the rows of one value, or drop the column",
                name);
}

/* A configuration may have several rows. But if they differ in an unknown column, that is probably
 * a tunable which the spec lacks, and they are times of different kernels. */
static tune_status check_unknown_cells(reading *r, const recorded_problem *p, point point,
                                       tune_error *err)
{
    const result_row *rows = ITEMS(result_row, &r->table->rows);
    const uint64_t facts[] = {(uint64_t)(p - ITEMS(recorded_problem, &r->out->problems)), point};
    const uint64_t key = hash_bytes(0, facts, sizeof facts);
    size_t first;
    if (!map_find(&r->first_rows, key, &first))
        return map_put(&r->first_rows, key, (size_t)(r->row - rows), err);
    for (size_t i = 0; i < ITEM_COUNT(int, &r->unknown_columns); i++) {
        const int column = ITEMS(int, &r->unknown_columns)[i];
        if (strcmp(cell_at(r, column).text, result_table_cell(r->table, &rows[first], column).text))
            return fail_for_unknown(result_table_column(r->table, column)->name, err);
    }
    return TUNE_OK;
}

static tune_status read_row(reading *r, tune_error *err)
{
    const int columns = result_table_width(r->table);
    int width = r->row->width;
    while (width > columns && cell_at(r, width - 1).is_empty)
        width--;
    /* A row that stops before its time may be cut off in the middle of a number. */
    if (width > columns || width <= r->columns[COLUMN_TIME_MS])
        return fail(err, TUNE_BAD_INPUT, "the row has %d cells, and the header %d", width, columns);
    recorded_time t = {.line = r->row->line,
                       .row = (size_t)(r->row - ITEMS(result_row, &r->table->rows))};
    TRY(read_result(r, &t, err));
    TRY(read_point(r, &t.point, err));
    if (t.point == NO_POINT)
        return TUNE_OK;
    recorded_problem *p;
    TRY(find_problem(r, &p, err));
    if (r->unknown_columns.length)
        TRY(check_unknown_cells(r, p, t.point, err));
    if (*cell(r, COLUMN_BASELINE_MS)) {
        TRY(read_time(r, COLUMN_BASELINE_MS, &p->problem.baseline_us, err));
        const bool named = *cell(r, COLUMN_BASELINE) && text_is_one_line(cell(r, COLUMN_BASELINE));
        text_copy(p->problem.baseline, sizeof p->problem.baseline,
                  named ? cell(r, COLUMN_BASELINE) : "baseline");
    }
    if (*cell(r, COLUMN_TUNED_BASELINE_MS))
        TRY(read_time(r, COLUMN_TUNED_BASELINE_MS, &p->problem.tuned_baseline_us, err));
    return keep_time(r->out, p, &t, err);
}

static tune_status at_line(const result_table *t, int line, tune_status status, tune_error *err)
{
    if (status != TUNE_OK)
        error_prefix(err, "%s:%d", t->name, line);
    return status;
}

tune_status recording_of_table(const result_table *table, const layout *layout, int rank,
                               recording *out, tune_error *err)
{
    *out = (recording){0};
    SCOPED(reading) r = {.table = table, .layout = layout, .rank = rank, .out = out};
    if (result_table_width(table))
        TRY(at_line(table, table->header_line, read_header(&r, err), err));
    for (size_t i = 0; i < ITEM_COUNT(result_row, &table->rows); i++) {
        r.row = &ITEMS(result_row, &table->rows)[i];
        TRY(at_line(table, r.row->line, read_row(&r, err), err));
    }
    if (r.problems.count == 0 && out->skipped)
        return fail(err, TUNE_BAD_INPUT,
                    "%s has no rows whose values are among the kernel's: line %d has %s",
                    table->name, out->first_skipped_line, out->first_skipped_cell);
    return r.problems.count ? TUNE_OK : fail(err, TUNE_BAD_INPUT, "%s has no rows", table->name);
}

void recording_free(recording *r)
{
    for (size_t i = 0; i < ITEM_COUNT(recorded_problem, &r->problems); i++) {
        buffer_free(&ITEMS(recorded_problem, &r->problems)[i].times);
        buffer_free(&ITEMS(recorded_problem, &r->problems)[i].points);
        map_free(&ITEMS(recorded_problem, &r->problems)[i].by_point);
    }
    buffer_free(&r->problems);
}

const recorded_time *recorded_time_of(const recorded_problem *p, point point)
{
    size_t i;
    return map_find(&p->by_point, point, &i) ? &ITEMS(recorded_time, &p->times)[i] : NULL;
}

static tune_status check_alike(const char *name, const stored_problem *a, const stored_problem *b,
                               bool one_problem, tune_error *err)
{
    if (one_problem && !size_equal(&a->size, &b->size))
        return fail(err, TUNE_BAD_INPUT,
                    "%s has several sizes, such as %s and %s: choose one with --size", name,
                    size_format(&a->size).text, size_format(&b->size).text);
    if (one_problem && a->cache != b->cache)
        return fail(err, TUNE_BAD_INPUT, "%s has cold and warm times: choose with --cache", name);
    if (one_problem || strcmp(a->device.name, b->device.name) != 0)
        return fail(err, TUNE_BAD_INPUT,
                    "%s has several cards, such as '%s' and '%s': choose one with --device", name,
                    a->device.name, b->device.name);
    return TUNE_OK;
}

tune_status recording_choose(const recording *r, const char *name, const recording_filter *filter,
                             bool one_problem, const recorded_problem **out, tune_error *err)
{
    *out = NULL;
    bool has_card = false;
    for (size_t i = 0; i < ITEM_COUNT(recorded_problem, &r->problems); i++) {
        const recorded_problem *candidate = &ITEMS(recorded_problem, &r->problems)[i];
        const stored_problem *p = &candidate->problem;
        size wanted = p->size;
        if (filter->size && p->size.rank)
            TRY(size_parse(filter->size, p->size.rank, &wanted, err));
        if (filter->device && *p->device.name && strcmp(p->device.name, filter->device) != 0)
            continue;
        has_card = true;
        if (!size_equal(&wanted, &p->size) || (p->cache != filter->cache && !filter->any_cache))
            continue;
        if (*out)
            TRY(check_alike(name, &(*out)->problem, p, one_problem, err));
        if (!*out || (p->cache == filter->cache && (*out)->problem.cache != filter->cache))
            *out = candidate;
    }
    if (*out)
        return TUNE_OK;
    if (one_problem)
        return fail(err, TUNE_BAD_INPUT, "%s has no rows for that size, card and cache mode", name);
    if (!has_card)
        return fail(err, TUNE_BAD_INPUT, "%s has no card named '%s'", name, filter->device);
    return fail(err, TUNE_BAD_INPUT, "%s has only %s times", name,
                cache_mode_names[filter->cache == CACHE_COLD ? CACHE_WARM : CACHE_COLD]);
}

recording_note recording_caveat(const recording *r, const char *name, const char *layout_source)
{
    recording_note note = {""};
    if (r->skipped)
        snprintf(note.text, sizeof note.text,
                 "%.250s:%d: skipped a row with %s, which the %.20s lacks (%zu in all)%s", name,
                 r->first_skipped_line, r->first_skipped_cell, layout_source, r->skipped,
                 r->repeats ? "; " : "");
    const size_t used = strlen(note.text);
    if (r->repeats)
        snprintf(note.text + used, sizeof note.text - used,
                 "%.250s:%d: a row repeats a configuration (%zu in all); the last counts, unless "
                 "an earlier one is wrong_output or out_of_bounds",
                 name, r->first_repeat_line, r->repeats);
    return note;
}
