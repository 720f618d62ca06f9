#include "db/recording.h"

#include "base/hash.h"
#include "base/text.h"
#include "db/csv.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum {
    TIME_MS,
    DEVICE,
    ARCH,
    SMS,
    SIZE,
    CACHE,
    VARIANT,
    STATUS,
    ADDED_BY_SET,
    BASELINE,
    BASELINE_MS,
    TUNED_BASELINE_MS,
    FIXED_COLUMNS
} column;

static const char *const column_names[FIXED_COLUMNS] = {
    "time_ms", "device", "arch",         "sms",      "size",        "cache",
    "variant", "status", "added_by_set", "baseline", "baseline_ms", "tuned_baseline_ms",
};

/* One that is neither fixed nor a tunable of the layout. */
typedef struct {
    const char *name;
    int position;
} spare_column;

/* The first lines whose times have a point, or a comma; 0 for none. */
typedef struct {
    int line;
    int doubtful_line; /* where it may as well set the thousands apart */
} mark_use;

typedef struct {
    csv_reader csv;
    const layout *layout;
    int rank;
    size_t width;
    int fixed[FIXED_COLUMNS];                 /* each one's position, or -1 */
    int tunables[MAX_VARIANTS][MAX_TUNABLES]; /* likewise */
    recording *out;
    map problems;       /* positions in out->problems */
    buffer spare;       /* of spare_column */
    buffer spare_cells; /* of const char *: a run of them for each row kept */
    map first_rows;     /* from a problem and a point to where its run starts */
    mark_use points, commas;
} reading;

static const char *cell_at(const reading *r, int position)
{
    const bool present = position >= 0 && (size_t)position < ITEM_COUNT(char *, &r->csv.cells);
    return present ? ITEMS(const char *, &r->csv.cells)[position] : "";
}

static const char *cell(const reading *r, column c)
{
    return cell_at(r, r->fixed[c]);
}

static tune_status fail_cell(const reading *r, column c, const char *wanted, tune_error *err)
{
    const size_t length = strcspn(cell(r, c), "\n");
    return fail(err, TUNE_BAD_INPUT, "%s is '%.*s%s'; expected %s", column_names[c],
                length < 60 ? (int)length : 60, cell(r, c), cell(r, c)[length] ? "\\n..." : "",
                wanted);
}

/* Another case will do, where no column has the very name. */
static bool is_column_of(const reading *r, int position, const char *tunable)
{
    if (strcmp(cell_at(r, position), tunable) == 0)
        return true;
    return strcasecmp(cell_at(r, position), tunable) == 0 &&
           text_index(tunable, ITEMS(const char *, &r->csv.cells), r->width) < 0 &&
           !recording_reserves_column(&r->csv, (size_t)position);
}

/* Returns how many tunables take the column, having had none before. */
static int claim_for_tunables(reading *r, int position)
{
    int claimed = 0;
    for (int v = 0; v < r->layout->count; v++) {
        const variant *variant = &r->layout->variants[v];
        const int exact = variant_find_tunable(variant, cell_at(r, position));
        for (int i = 0; i < variant->count; i++)
            if (r->tunables[v][i] < 0 && (exact < 0 || exact == i) &&
                is_column_of(r, position, variant->tunables[i].name)) {
                r->tunables[v][i] = position;
                claimed++;
            }
    }
    return claimed;
}

bool recording_column_is(const csv_reader *header, size_t position, const char *own)
{
    const char *name = ITEMS(const char *, &header->cells)[position];
    return header->lines ? *name == *OWN_COLUMN_MARK && strcmp(name + 1, own) == 0
                         : strcasecmp(name, own) == 0;
}

/* Where a tunable has such a name too, an export spells the two apart, and has those from DEVICE to
 * VARIANT before the tunables and the rest after them. */
static bool has_truer_twin(const csv_reader *header, size_t position, column c)
{
    const char *const *names = ITEMS(const char *, &header->cells);
    const bool leads = c >= DEVICE && c <= VARIANT;
    const size_t end = leads ? position : ITEM_COUNT(const char *, &header->cells);
    for (size_t i = leads ? 0 : position; i < end; i++)
        if (recording_column_is(header, i, column_names[c]) && strcmp(names[i], names[position]))
            return true;
    return false;
}

bool recording_reserves_column(const csv_reader *header, size_t position)
{
    for (int c = 0; c < FIXED_COLUMNS; c++)
        if (recording_column_is(header, position, column_names[c]))
            return !has_truer_twin(header, position, c);
    return false;
}

static tune_status read_header(reading *r, tune_error *err)
{
    memset(r->fixed, -1, sizeof r->fixed);
    memset(r->tunables, -1, sizeof r->tunables);
    for (int position = 0; (size_t)position < r->width; position++) {
        const char *name = cell_at(r, position);
        if (claim_for_tunables(r, position))
            continue;
        for (int before = 0; *name && before < position; before++)
            if (strcmp(cell_at(r, before), name) == 0)
                return fail(err, TUNE_BAD_INPUT, "two columns are named '%.60s'", name);
        for (int c = 0; c < FIXED_COLUMNS; c++)
            if (recording_column_is(&r->csv, (size_t)position, column_names[c]))
                r->fixed[c] = position;
        if (*name && !recording_reserves_column(&r->csv, (size_t)position))
            buffer_add(&r->spare, &(spare_column){name, position}, sizeof(spare_column));
    }
    TRY(buffer_status(&r->spare, err));
    if (r->fixed[TIME_MS] < 0)
        return fail(err, TUNE_BAD_INPUT,
                    "a recording's first line names its columns, and this "
                    "one has no time_ms");
    return TUNE_OK;
}

/* Where commas do not separate, a spreadsheet may have used one as the decimal point. */
static const char *with_decimal_point(const reading *r, const char *text, char copy[64])
{
    if (r->csv.separator == ',' || strlen(text) >= 64 || !strchr(text, ','))
        return text;
    text_copy(copy, 64, text);
    copy[strcspn(copy, ",")] = '.';
    return copy;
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
    use->line = use->line ? use->line : r->csv.line;
    if (!use->doubtful_line && whole >= 1 && whole <= 3 && *time != '0' && mark == time + whole &&
        strspn(mark + 1, digits) == 3 && !mark[4])
        use->doubtful_line = r->csv.line;
    if (r->points.doubtful_line && r->commas.line)
        return fail_for_marks("point", r->points.doubtful_line, "comma", r->commas.line, err);
    if (r->commas.doubtful_line && r->points.line)
        return fail_for_marks("comma", r->commas.doubtful_line, "point", r->points.line, err);
    return TUNE_OK;
}

/* 0 for an empty cell. */
static tune_status read_time(reading *r, column c, double *time_us, tune_error *err)
{
    char copy[64];
    double ms = 0;
    if (*cell(r, c) && (!text_to_real(with_decimal_point(r, cell(r, c), copy), &ms) ||
                        ms < FLT_MIN || ms > FLT_MAX / 1e3))
        return fail_cell(r, c, "a number above 0, or nothing for a failure", err);
    *time_us = 1e3 * ms;
    return r->csv.separator == ',' ? TUNE_OK : check_decimal_mark(r, cell(r, c), err);
}

/* A name that was copied from a web page would match no card. */
static void replace_no_break_spaces(char *name)
{
    for (char *at; (at = strstr(name, "\xc2\xa0"));) {
        *at = ' ';
        memmove(at + 1, at + 2, strlen(at + 2) + 1);
    }
}

static tune_status read_key(const reading *r, stored_problem *p, tune_error *err)
{
    int arch = 0;
    int64_t sms = 0;
    if (*cell(r, ARCH) && !arch_parse(cell(r, ARCH), &arch))
        return fail_cell(r, ARCH, "a form like sm_90", err);
    if (*cell(r, SMS) && (!text_to_int(cell(r, SMS), &sms) || sms < 0 || sms > 1 << 20))
        return fail_cell(r, SMS, "a count", err);
    if (r->fixed[DEVICE] >= 0 && (!*cell(r, DEVICE) || !text_is_one_line(cell(r, DEVICE))))
        return fail_cell(r, DEVICE, "a name: one line of UTF-8", err);
    *p = (stored_problem){.device = device_named(cell(r, DEVICE), arch)};
    p->device.sms = (int)sms;
    replace_no_break_spaces(p->device.name);
    const int cache = text_index(cell(r, CACHE), cache_mode_names, CACHE_MODE_COUNT);
    if (*cell(r, CACHE) && cache < 0)
        return fail_cell(r, CACHE, "cold or warm", err);
    p->cache = cache < 0 ? CACHE_COLD : cache;
    return r->fixed[SIZE] < 0 ? TUNE_OK : size_parse(cell(r, SIZE), r->rank, &p->size, err);
}

static tune_status find_problem(reading *r, recorded_problem **out, tune_error *err)
{
    stored_problem key;
    TRY(read_key(r, &key, err));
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

static int find_value(const reading *r, const tunable *t, const char *text)
{
    char copy[64];
    const char *number = with_decimal_point(r, text, copy);
    int64_t integer;
    const bool is_integer = text_to_int(number, &integer); /* read once: most cells are */
    for (size_t i = 0; i < t->count; i++)
        if (is_integer && t->values[i].kind == VALUE_INT
                ? t->values[i].integer == integer
                : value_is_spelled(t->values[i], t->values[i].kind == VALUE_TEXT ? text : number))
            return (int)i;
    return -1;
}

static tune_status skip_row(const reading *r, const char *column, const char *text)
{
    if (r->out->skipped++ > 0)
        return TUNE_OK;
    char *shown = r->out->first_skipped_cell;
    r->out->first_skipped_line = r->csv.line;
    snprintf(shown, sizeof r->out->first_skipped_cell, "%.60s=%.60s", column, text);
    text_make_utf8(shown);
    return TUNE_OK;
}

/* NO_POINT for a variant or a value that the layout does not have. */
static tune_status read_point(const reading *r, point *out, tune_error *err)
{
    *out = NO_POINT;
    if (!*cell(r, VARIANT) && r->layout->count > 1)
        return fail_cell(r, VARIANT, "the name of one of the kernel's variants", err);
    choice c = {.variant =
                    *cell(r, VARIANT) ? layout_find_variant(r->layout, cell(r, VARIANT)) : 0};
    if (c.variant < 0)
        return skip_row(r, "variant", cell(r, VARIANT));
    const variant *variant = &r->layout->variants[c.variant];
    for (int i = 0; i < variant->count; i++) {
        const tunable *t = &variant->tunables[i];
        const int position = r->tunables[c.variant][i];
        const int at = position < 0 && t->count == 1 ? 0 : find_value(r, t, cell_at(r, position));
        if (at < 0 && !*cell_at(r, position))
            return fail(err, TUNE_BAD_INPUT, "there is no %s for the tunable %s",
                        position < 0 ? "column" : "value", t->name);
        if (at < 0)
            return skip_row(r, t->name, cell_at(r, position));
        c.at[i] = (uint16_t)at;
    }
    *out = point_of_choice(r->layout, &c);
    return TUNE_OK;
}

static tune_status read_result(reading *r, recorded_time *t, tune_error *err)
{
    TRY(read_time(r, TIME_MS, &t->time_us, err));
    const int stated = text_index(cell(r, STATUS), verdict_names, VERDICT_COUNT);
    if (*cell(r, STATUS) && stated < 0)
        return fail_cell(r, STATUS, "ok, or a failure such as crash or compile_error", err);
    t->verdict = stated >= 0 ? stated : t->time_us > 0 ? VERDICT_OK : VERDICT_CRASH;
    if (t->verdict == VERDICT_OK && t->time_us == 0)
        return fail_cell(r, TIME_MS, "a time, as the status is ok", err);
    if (t->verdict != VERDICT_OK)
        t->time_us = 0;
    return TUNE_OK;
}

/* As in a merge: code that went wrong once is wrong, whatever it does another time. */
static int gravity(verdict v)
{
    return v == VERDICT_WRONG_OUTPUT ? 2 : v == VERDICT_OUT_OF_BOUNDS;
}

static tune_status keep_time(recording *out, recorded_problem *p, const recorded_time *t,
                             tune_error *err)
{
    size_t position = p->by_point.count;
    if (!map_find(&p->by_point, t->point, &position)) {
        buffer_add(&p->times, t, sizeof *t);
        TRY(buffer_status(&p->times, err));
        return map_put(&p->by_point, t->point, position, err);
    }
    if (out->repeats++ == 0)
        out->first_repeat_line = t->line;
    recorded_time *earlier = &ITEMS(recorded_time, &p->times)[position];
    if (gravity(t->verdict) >= gravity(earlier->verdict))
        *earlier = *t;
    return TUNE_OK;
}

const char *recording_name_fault(const char *name)
{
    if (strcmp(name, "device") == 0 || strcmp(name, "variant") == 0)
        return "is reserved";
    return text_is_identifier(name) ? NULL : "is no C identifier";
}

static tune_status fail_for_spare(const char *name, tune_error *err)
{
    const char *fault = recording_name_fault(name);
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

/* A configuration may have several rows. But if they differ in a spare column, that is probably a
 * tunable which the spec lacks, and they are times of different kernels. */
static tune_status check_spare_cells(reading *r, const recorded_problem *p, point point,
                                     tune_error *err)
{
    const spare_column *spare = ITEMS(spare_column, &r->spare);
    const uint64_t facts[] = {(uint64_t)(p - ITEMS(recorded_problem, &r->out->problems)), point};
    const uint64_t key = hash_bytes(0, facts, sizeof facts);
    size_t start = ITEM_COUNT(const char *, &r->spare_cells);
    const bool is_repeat = map_find(&r->first_rows, key, &start);
    for (size_t i = 0; i < ITEM_COUNT(spare_column, &r->spare); i++) {
        const char *text = cell_at(r, spare[i].position);
        if (!is_repeat)
            buffer_add(&r->spare_cells, (const void *)&text, sizeof text);
        else if (strcmp(text, ITEMS(const char *, &r->spare_cells)[start + i]) != 0)
            return fail_for_spare(spare[i].name, err);
    }
    TRY(buffer_status(&r->spare_cells, err));
    return map_put(&r->first_rows, key, start, err);
}

static tune_status read_row(reading *r, size_t width, tune_error *err)
{
    /* A short row may be a file cut off in the middle of a number. */
    while (width > r->width && !*cell_at(r, (int)width - 1))
        width--;
    if (width > r->width || (int)width <= r->fixed[TIME_MS])
        return fail(err, TUNE_BAD_INPUT, "the row has %zu cells, and the header %zu", width,
                    r->width);
    recorded_time t = {.line = r->csv.line};
    TRY(read_result(r, &t, err));
    TRY(read_point(r, &t.point, err));
    if (t.point == NO_POINT)
        return TUNE_OK;
    recorded_problem *p;
    TRY(find_problem(r, &p, err));
    if (r->spare.length)
        TRY(check_spare_cells(r, p, t.point, err));
    if (*cell(r, BASELINE_MS)) {
        TRY(read_time(r, BASELINE_MS, &p->problem.baseline_us, err));
        const bool named = *cell(r, BASELINE) && text_is_one_line(cell(r, BASELINE));
        text_copy(p->problem.baseline, sizeof p->problem.baseline,
                  named ? cell(r, BASELINE) : "baseline");
    }
    if (*cell(r, TUNED_BASELINE_MS))
        TRY(read_time(r, TUNED_BASELINE_MS, &p->problem.tuned_baseline_us, err));
    return keep_time(r->out, p, &t, err);
}

static tune_status read_rows(reading *r, tune_error *err)
{
    for (size_t width;;) {
        TRY(csv_next(&r->csv, &width, err));
        if (width == 0)
            break;
        const bool is_header = r->width == 0;
        r->width = is_header ? width : r->width;
        const tune_status status = is_header ? read_header(r, err) : read_row(r, width, err);
        if (status != TUNE_OK) {
            error_prefix(err, "%s:%d", r->csv.name, r->csv.line);
            return status;
        }
    }
    if (r->problems.count == 0 && r->out->skipped)
        return fail(err, TUNE_BAD_INPUT,
                    "%s has no rows whose values are among the kernel's: line %d has %s",
                    r->csv.name, r->out->first_skipped_line, r->out->first_skipped_cell);
    if (r->problems.count == 0)
        return fail(err, TUNE_BAD_INPUT, "%s has no rows", r->csv.name);
    return TUNE_OK;
}

tune_status recording_parse(csv_source source, const layout *layout, int rank, recording *out,
                            tune_error *err)
{
    *out = (recording){.hash = hash_text(0, source.text)};
    char *copy = strdup(source.text);
    if (!copy)
        return fail_no_memory(err);
    reading r = {.csv = csv_open(copy, source), .layout = layout, .rank = rank, .out = out};
    const tune_status status = read_rows(&r, err);
    csv_close(&r.csv);
    map_free(&r.problems);
    map_free(&r.first_rows);
    buffer_free(&r.spare);
    buffer_free(&r.spare_cells);
    free(copy);
    return status;
}

void recording_free(recording *r)
{
    for (size_t i = 0; i < ITEM_COUNT(recorded_problem, &r->problems); i++) {
        buffer_free(&ITEMS(recorded_problem, &r->problems)[i].times);
        map_free(&ITEMS(recorded_problem, &r->problems)[i].by_point);
    }
    buffer_free(&r->problems);
}

recording_note recording_caveat(const recording *r, const char *name, const char *judge)
{
    recording_note note = {""};
    if (r->skipped)
        snprintf(note.text, sizeof note.text,
                 "%.250s:%d: skipped a row with %s, which the %.20s lacks (%zu in all)%s", name,
                 r->first_skipped_line, r->first_skipped_cell, judge, r->skipped,
                 r->repeats ? "; " : "");
    const size_t used = strlen(note.text);
    if (r->repeats)
        snprintf(note.text + used, sizeof note.text - used,
                 "%.250s:%d: a row repeats a configuration (%zu in all); the last counts, unless "
                 "an earlier one is wrong_output or out_of_bounds",
                 name, r->first_repeat_line, r->repeats);
    return note;
}
