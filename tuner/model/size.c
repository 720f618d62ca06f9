#include "model/size.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

size_text size_format(const size *s)
{
    size_text out = {""};
    size_t used = 0;
    for (int i = 0; i < s->rank; i++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64,
                                 i ? "x" : "", s->extent[i]);
    return out;
}

bool size_equal(const size *a, const size *b)
{
    return a->rank == b->rank &&
           memcmp(a->extent, b->extent, (size_t)a->rank * sizeof a->extent[0]) == 0;
}

uint64_t size_hash(uint64_t seed, const size *s)
{
    return hash_bytes(seed, s->extent, (size_t)s->rank * sizeof s->extent[0]);
}

bool size_within_ratio(const size *a, const size *b, double ratio)
{
    for (int i = 0; i < a->rank; i++) {
        const double x = (double)a->extent[i], y = (double)b->extent[i];
        if (x > ratio * y || y > ratio * x)
            return false;
    }
    return true;
}

double size_distance(const size *a, const size *b)
{
    double sum = 0;
    for (int i = 0; i < a->rank; i++)
        sum += fabs(log2((double)a->extent[i] / (double)b->extent[i]));
    return sum;
}

tune_status size_check_volume(const size *s, tune_error *err)
{
    if (size_volume(s) >= 0x1p62)
        return fail(err, TUNE_TOO_LARGE, "too large: its dimensions multiply to over 2^62");
    return TUNE_OK;
}

/* One dimension as written: a number is a range that ends where it starts. */
typedef struct {
    int64_t first, last, step; /* a step of 0 doubles */
} extent_range;

typedef struct {
    int count;
    extent_range ranges[MAX_RANK];
} pattern;

static bool skip(const char **at, const char *token)
{
    *at += strspn(*at, " \t");
    const bool found = strncmp(*at, token, strlen(token)) == 0;
    if (found)
        *at += strlen(token);
    return found;
}

static tune_status read_number(const char **at, int64_t *out, tune_error *err)
{
    static const char suffixes[] = "KMG";
    if (skip(at, "-"))
        return fail(err, TUNE_BAD_INPUT, "a size cannot be negative");
    if (!isdigit((unsigned char)**at))
        return fail(err, TUNE_BAD_INPUT, "expected a form like 1024, 64K, 16x4096 or 256..4096");
    for (*out = 0; isdigit((unsigned char)**at); ++*at)
        if (*out <= MAX_EXTENT)
            *out = *out * 10 + (**at - '0');
    const char *suffix = **at ? strchr(suffixes, toupper((unsigned char)**at)) : NULL;
    const int shift = suffix ? 10 * (int)(suffix - suffixes + 1) : 0;
    *at += suffix != NULL;
    if (*out > MAX_EXTENT >> shift)
        return fail(err, TUNE_BAD_INPUT, "a number is over the limit of 2^48");
    *out <<= shift;
    return *out ? TUNE_OK : fail(err, TUNE_BAD_INPUT, "every number must be at least 1");
}

static tune_status read_range(const char **at, extent_range *out, tune_error *err)
{
    *out = (extent_range){0};
    TRY(read_number(at, &out->first, err));
    out->last = out->first;
    if (!skip(at, ".."))
        return TUNE_OK;
    TRY(read_number(at, &out->last, err));
    if (out->last < out->first)
        return fail(err, TUNE_BAD_INPUT, "the range runs backwards; write %" PRId64 "..%" PRId64,
                    out->last, out->first);
    return skip(at, ":") ? read_number(at, &out->step, err) : TUNE_OK;
}

static tune_status read_pattern(const char *at, int rank, pattern *out, tune_error *err)
{
    out->count = 0;
    do {
        if (out->count == MAX_RANK)
            return fail(err, TUNE_BAD_INPUT, "over the limit of %d dimensions", MAX_RANK);
        TRY(read_range(&at, &out->ranges[out->count++], err));
    } while (skip(&at, "x") || skip(&at, "X") || skip(&at, "\xc3\x97" /* a times sign */));
    if (*at)
        return fail(err, TUNE_BAD_INPUT, "unexpected '%.40s'", at);
    if (rank && out->count != 1 && out->count != rank)
        return fail(err, TUNE_BAD_INPUT, "it has %d dimensions, and the kernel has %d", out->count,
                    rank);
    return TUNE_OK;
}

static size first_of(const pattern *p, int rank)
{
    size s = {.rank = rank ? rank : p->count};
    for (int i = 0; i < s.rank; i++)
        s.extent[i] = p->ranges[p->count == 1 ? 0 : i].first;
    return s;
}

/* Moves to the pattern's next size, the last dimension fastest. Both ends of a range count. */
static bool advance(const pattern *p, size *s)
{
    for (int i = p->count - 1; i >= 0; i--) {
        const extent_range *r = &p->ranges[i];
        const bool wraps = s->extent[i] == r->last;
        const int64_t next = s->extent[i] + (r->step ? r->step : s->extent[i]);
        s->extent[i] = wraps ? r->first : next < r->last ? next : r->last;
        for (int same = 1; p->count == 1 && same < s->rank; same++)
            s->extent[same] = s->extent[0];
        if (!wraps)
            return true;
    }
    return false;
}

static tune_status prefix_with_size(tune_status status, const char *text, tune_error *err)
{
    if (status != TUNE_OK)
        error_prefix(err, "size '%.80s'", text);
    return status;
}

tune_status size_parse(const char *text, int rank, size *out, tune_error *err)
{
    pattern p;
    TRY(prefix_with_size(read_pattern(text, rank, &p, err), text, err));
    *out = first_of(&p, rank);
    size next = *out;
    if (advance(&p, &next))
        return fail(err, TUNE_BAD_INPUT, "size '%.80s': one size is needed, not a range", text);
    return TUNE_OK;
}

typedef struct {
    int rank;
    buffer *sizes;
    map *seen;
    const char *label; /* may be NULL */
} size_list;

static tune_status add_pattern(size_list *list, const char *text, tune_error *err)
{
    pattern p;
    TRY(read_pattern(text, list->rank, &p, err));
    size s = first_of(&p, list->rank);
    do {
        const uint64_t key = size_hash(0, &s);
        if (map_find(list->seen, key, NULL))
            continue;
        if (list->seen->count == MAX_SIZES)
            return fail(err, TUNE_BAD_INPUT, "the list is over the limit of %d sizes", MAX_SIZES);
        TRY(map_put(list->seen, key, 0, err));
        buffer_add(list->sizes, &s, sizeof s);
    } while (advance(&p, &s));
    return buffer_status(list->sizes, err);
}

/* The line without its kernel's label; empty if that is another kernel's. */
static char *strip_label(const size_list *list, char *line)
{
    char *colon = strrchr(line, ':');
    pattern whole;
    if (!list->label || !colon || colon[1] != ' ' || strstr(line, "..") ||
        read_pattern(colon + 1, 0, &whole, NULL) != TUNE_OK)
        return line;
    *colon = '\0';
    return strcmp(line, list->label) == 0 ? text_trim(colon + 1) : colon;
}

/* Takes the quotes from "16" and the fraction from 16.0, in place. */
static void simplify_cells(char *line)
{
    static const char ends[] = "\",; \t"; /* strchr also finds the end of the line in it */
    for (char *at = line; *at; at++) {
        const size_t length = *at == '"' ? strcspn(at + 1, ends) : 0;
        if (length && at[length + 1] == '"') {
            memmove(at + length + 1, at + length + 2, strlen(at + length + 2) + 1);
            memmove(at, at + 1, strlen(at));
        }
        if (isdigit((unsigned char)*at) && strncmp(at + 1, ".0", 2) == 0 && strchr(ends, at[3]))
            memmove(at + 1, at + 3, strlen(at + 3) + 1);
    }
}

/* A spreadsheet's error that fills a cell is no comment: without it, "16,#N/A,8" would be read
 * as 16. */
static void cut_comment(char *line)
{
    static const char *const errors[] = {"#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!"};
    char *mark = strchrnul(line, '#');
    const size_t length = strcspn(mark, "\",;\t\r");
    const bool follows_size = mark > line + 1 && mark[-1] == ' ' && !strchr(",;", mark[-2]);
    for (size_t i = 0; !follows_size && i < COUNT(errors); i++)
        if (length == strlen(errors[i]) && strncmp(mark, errors[i], length) == 0)
            return;
    *mark = '\0';
}

/* Rewrites a line whose dimensions are in columns, such as "16,4096,4096", with an x between them.
 * Spaces or tabs between numbers count as one separator. */
static void join_columns(const char *line, buffer *out)
{
    static const char separators[] = ",; \t";
    while (*line) {
        const size_t gap = strspn(line, separators);
        const char before = out->length ? out->data[out->length - 1] : '\0';
        int marks = 0;
        for (size_t i = 0; i < gap; i++)
            marks += line[i] == ',' || line[i] == ';';
        const bool ends_number =
            isdigit((unsigned char)before) || (before && strchr("KMGkmg", before));
        if (marks <= 1 && gap && ends_number && isdigit((unsigned char)line[gap]))
            buffer_add_text(out, "x");
        else if (line[gap]) /* a spreadsheet may end a line with empty cells */
            buffer_add(out, line, gap ? gap : 1);
        line += gap ? gap : 1;
    }
}

/* Whether it could also be one number with its thousands set apart, such as "16,384". */
static bool may_be_one_number(const char *line)
{
    static const char digits[] = "0123456789";
    const size_t first = strspn(line, digits);
    const char *at = line + first;
    while ((*at == ',' || *at == ' ') && strspn(at + 1, digits) == 3)
        at += 4;
    return first >= 1 && first <= 3 && at > line + first && !*at;
}

/* What a file's lines have shown of its commas. */
typedef struct {
    bool has_columns;  /* a line can only be read as columns */
    int doubtful_line; /* the first that may be one number, or 0 */
    const char *doubtful_text;
} comma_use;

static tune_status add_line(size_list *list, const char *line, int number, comma_use *use,
                            tune_error *err)
{
    SCOPED(buffer) joined = {0};
    join_columns(line, &joined);
    TRY(buffer_status(&joined, err));
    if (joined.length == 0)
        return TUNE_OK;
    const bool is_doubtful = may_be_one_number(line);
    const bool has_columns = strncmp(line, joined.data, joined.length) != 0;
    if ((is_doubtful && list->rank == 1) || (has_columns && strstr(joined.data, "x0")))
        return fail(err, TUNE_BAD_INPUT, "write one size on a line, with no thousands separator");
    if (is_doubtful && !use->doubtful_line)
        *use = (comma_use){use->has_columns, number, line};
    use->has_columns |= has_columns && !is_doubtful;
    const tune_status status = add_pattern(list, joined.data, err);
    if (status == TUNE_BAD_INPUT && has_columns && err)
        return fail(err, status, "%s; a line holds one size, with a column for each dimension",
                    err->message);
    if (status == TUNE_BAD_INPUT && isalpha((unsigned char)*line) && err)
        return fail(err, status, "%s; put a # before a heading", err->message);
    return status;
}

static tune_status add_file(size_list *list, const char *path, tune_error *err)
{
    SCOPED(buffer) text = {0};
    TRY(file_read_text(path, &text, err));
    char *rest = text.data, *line;
    comma_use use = {0};
    for (int number = 1; (line = strsep(&rest, "\n")); number++) {
        cut_comment(line);
        line = strip_label(list, text_trim(line));
        simplify_cells(line);
        const tune_status status = add_line(list, line, number, &use, err);
        if (status != TUNE_OK) {
            error_prefix(err, "%s:%d: size '%.80s'", path, number, line);
            return status;
        }
    }
    if (use.doubtful_line && !use.has_columns)
        return fail(err, TUNE_BAD_INPUT,
                    "%s:%d: '%.80s' may be one number or several; write an x between dimensions, "
                    "and no thousands separator",
                    path, use.doubtful_line, use.doubtful_text);
    return TUNE_OK;
}

/* Without this check, "4,096" would pass for the sizes 4 and 96. */
static tune_status check_commas(const char *text, tune_error *err)
{
    for (const char *at = text; (at = strstr(at, ",0")); at++)
        if (at > text && isdigit((unsigned char)at[-1]) && isdigit((unsigned char)at[2]))
            return fail(err, TUNE_BAD_INPUT,
                        "'%.80s': a comma starts another size, so write no thousands separator",
                        text);
    return TUNE_OK;
}

tune_status size_list_read(const char *label, const char *path, int rank, buffer *sizes,
                           tune_error *err)
{
    SCOPED(map) seen = {0};
    return add_file(&(size_list){rank, sizes, &seen, label}, path, err);
}

tune_status size_list_parse(const char *label, const char *text, int rank, buffer *sizes,
                            tune_error *err)
{
    TRY(check_commas(text, err));
    SCOPED(map) seen = {0};
    SCOPED(buffer) copy = {0};
    size_list list = {rank, sizes, &seen, label};
    buffer_add_text(&copy, text);
    TRY(buffer_status(&copy, err));
    for (char *rest = copy.data, *item; (item = strsep(&rest, ","));) {
        item = text_trim(item);
        if (*item == '@')
            TRY(add_file(&list, item + 1, err));
        else if (*item)
            TRY(prefix_with_size(add_pattern(&list, item, err), item, err));
    }
    if (seen.count == 0)
        return fail(err, TUNE_BAD_INPUT, "'%.80s' names no size%s%s", text, label ? " for " : "",
                    label ? label : "");
    return TUNE_OK;
}

double size_volume(const size *s)
{
    double volume = 1;
    for (int d = 0; d < s->rank; d++)
        volume *= (double)s->extent[d];
    return volume;
}

int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}
