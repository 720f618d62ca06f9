#include "engine/summary_cover.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* With these counts, rows and columns fall on the powers of two of a range such as 256..4096. */
enum { ROWS = 5, HALF_WIDTH = 33, FULL_WIDTH = 65, LABEL_WIDTH = 8, LEGEND_MEMBERS = 4 };
enum { ADVISED_COVER_S = 30 };
#define TOLERABLE_LOSS 1.05

/* What a summary shows of one backend's selector. */
struct cover_picture {
    cover_picture *next;
    const backend *backend; /* NULL if there is nothing to show */
    coverage coverage;
    coverage_map maps[SIZE_KIND_COUNT];
};

static bool serves_run(const selector_entry *e, const backend *backend, const size_domain *range)
{
    return selector_matches(e, &backend->device, backend->cache, backend->origin) &&
           domain_contains(&e->range, &range->least) && domain_contains(&e->range, &range->most);
}

static tune_status fill_maps(cover_picture *p, tune_error *err)
{
    const coverage *c = &p->coverage;
    for (size_kind kind = 0; kind < SIZE_KIND_COUNT; kind++) {
        p->maps[kind] = (coverage_map){.kind = kind,
                                       .slice = coverage_middle(c, kind),
                                       .column_count = c->down < 0 ? FULL_WIDTH : HALF_WIDTH,
                                       .row_count = ROWS};
        TRY(coverage_fill_map(c, &p->maps[kind], err));
    }
    return TUNE_OK;
}

static tune_status add_picture(run_summary *s, const backend *backend, const selector_entry *e,
                               tune_error *err)
{
    cover_picture *p = calloc(1, sizeof *p);
    if (!p)
        return fail_no_memory(err);
    tune_status status = coverage_read(s->options->db, e, &p->coverage, err);
    if (status == TUNE_OK)
        status = fill_maps(p, err);
    p->backend = status == TUNE_OK && p->coverage.member_count > 0 ? backend : NULL;
    p->next = s->covers;
    s->covers = p;
    return status;
}

static tune_status read_cover(run_summary *s, const backend *backend, tune_error *err)
{
    SCOPED(buffer) entries = {0};
    TRY(coverage_list(s->options->db, s->options->spec, NULL, &entries, err));
    for (size_t i = 0; i < ITEM_COUNT(selector_entry, &entries); i++)
        if (serves_run(&ITEMS(selector_entry, &entries)[i], backend, &s->options->range))
            return add_picture(s, backend, &ITEMS(selector_entry, &entries)[i], err);
    return TUNE_OK;
}

void summary_read_covers(run_summary *s)
{
    const run_options *o = s->options;
    if (o->only_verifies || s->count == 0 || size_equal(&o->range.least, &o->range.most))
        return;
    for (const backend *b = s->backend; b; b = b->next) {
        tune_error why;
        if (db_begin(o->db, &why) != TUNE_OK ||
            db_end(o->db, read_cover(s, b, &why), &why) != TUNE_OK)
            notify_warning(&o->notices, "cannot show what the sizes in between get: %s",
                           why.message);
    }
}

void summary_free_covers(run_summary *s)
{
    while (s->covers) {
        cover_picture *p = s->covers;
        s->covers = p->next;
        coverage_free(&p->coverage);
        free(p);
    }
}

/* NULL if the summary's backend has none. */
static const cover_picture *own_picture(const run_summary *s)
{
    const cover_picture *p = s->covers;
    while (p && p->backend != s->backend)
        p = p->next;
    return p;
}

figure format_loss(double expected_loss)
{
    if (expected_loss == 0)
        return (figure){"at an unknown loss against tuning each size"};
    const double percent = fmin(100 * (expected_loss - 1), 1e6);
    figure f = {"within 0.1% of tuning each size"};
    if (percent >= 0.1)
        snprintf(f.text, sizeof f.text, "about %.*f%% slower than tuning each size", percent < 0.95,
                 percent);
    return f;
}

static figure format_share(double share)
{
    figure f = {"<1%"};
    if (share >= 0.01)
        snprintf(f.text, sizeof f.text, "%.0f%%", share < 1 ? fmin(round(100 * share), 99) : 100);
    return f;
}

static bool is_on_maps(const cover_picture *p, char mark)
{
    for (const coverage_map *m = p->maps; m < p->maps + SIZE_KIND_COUNT; m++)
        for (int row = 0; row < m->row_count; row++)
            if (strchr(m->marks[row], mark))
                return true;
    return false;
}

static bool is_used(const cover_picture *p, const coverage_item *item)
{
    return item->share > 0 || is_on_maps(p, item->mark);
}

static bool is_all_one_member(const cover_picture *p)
{
    for (int i = 1; i < coverage_item_count(&p->coverage); i++)
        if (is_used(p, &p->coverage.items[i]))
            return false;
    return true;
}

static void write_range(const cover_picture *p, const char *gpu, buffer *out)
{
    const coverage *c = &p->coverage;
    buffer_printf(out, "%s%s%s from %s to %s get ", gpu ? "On " : "", gpu ? gpu : "",
                  gpu ? ", sizes" : "Sizes", size_format(&c->entry.range.least).text,
                  size_format(&c->entry.range.most).text);
    if (is_all_one_member(p))
        coverage_write_item(c, c->items, out);
    else
        buffer_printf(out, "a portfolio of %d configuration%s", c->member_count,
                      c->member_count == 1 ? "" : "s");
    buffer_add_text(out, ",\n");
}

static void write_loss(const selector_entry *e, const cover_record *run, buffer *out)
{
    buffer_printf(out, "%s (%d %sprobe%s, ", format_loss(e->expected_loss).text, e->probe_count,
                  e->key.origin == ORIGIN_REPLAYED ? "replayed " : "",
                  e->probe_count == 1 ? "" : "s");
    if (run->probes == 0)
        buffer_add_text(out, "none new).");
    else if (run->probes < e->probe_count)
        buffer_printf(out, "%d new in %s).", run->probes, format_duration(run->seconds).text);
    else
        buffer_printf(out, "in %s).", format_duration(run->seconds).text);
}

/* As --sizes takes it. */
static figure format_extent(int64_t extent)
{
    int unit = 0;
    for (; unit < 3 && extent % 1024 == 0 && (unit > 0 || extent > 9999); unit++)
        extent /= 1024;
    figure f;
    snprintf(f.text, sizeof f.text, "%lld%s", (long long)extent,
             (const char *[]){"", "K", "M", "G"}[unit]);
    return f;
}

/* Centres the label on `column` as far as the line's ends allow, unless it would crowd another. */
static void put_label(char *line, int width, int64_t extent, int column)
{
    const figure label = format_extent(extent);
    const int length = (int)strlen(label.text);
    const int start = MAX(MIN(column - (length - 1) / 2, width - length), 0);
    for (int i = MAX(start - 2, 0); i < start + length + 2; i++)
        if (line[i] != ' ')
            return;
    memcpy(line + start, label.text, (size_t)length);
}

/* Labels the ends, and powers of two between them. It appends at least `width` characters. */
static void write_axis(const coverage *c, int width, buffer *out)
{
    const int64_t least = c->entry.range.least.extent[c->across],
                  most = c->entry.range.most.extent[c->across];
    char line[FULL_WIDTH + sizeof(figure)];
    memset(line, ' ', sizeof line);
    put_label(line, width, least, 0);
    put_label(line, width, most, width - 1);
    const double first = log2((double)least), octave = (width - 1) / (log2((double)most) - first);
    const int stride = (int)ceil(7 / octave);
    for (int power = (int)first + stride; power < log2((double)most); power += stride)
        put_label(line, width, INT64_C(1) << power, (int)lround((power - first) * octave));
    int length = sizeof line;
    while (length > width && line[length - 1] == ' ')
        length--;
    buffer_add(out, line, (size_t)length);
}

static void write_label(const char *text, buffer *out)
{
    buffer_printf(out, "%*.*s  ", LABEL_WIDTH, LABEL_WIDTH, text);
}

static const char *const kind_names[SIZE_KIND_COUNT] = {"aligned", "odd"};

static void write_strips(const cover_picture *p, buffer *out)
{
    const coverage *c = &p->coverage;
    for (size_kind kind = 0; kind < SIZE_KIND_COUNT; kind++) {
        write_label(kind_names[kind], out);
        buffer_printf(out, "%s\n", p->maps[kind].marks[0]);
    }
    write_label(c->kernel->dimensions[c->across], out);
    write_axis(c, p->maps->column_count, out);
    buffer_add_text(out, "\n");
}

/* "odd sizes, K = 1025" */
static void write_caption(const coverage *c, const coverage_map *m, buffer *out)
{
    buffer_printf(out, "%s sizes", kind_names[m->kind]);
    for (int i = 0; i < m->slice.rank; i++)
        if (i != c->across && i != c->down &&
            c->entry.range.least.extent[i] < c->entry.range.most.extent[i])
            buffer_printf(out, ", %s = %lld", c->kernel->dimensions[i],
                          (long long)m->slice.extent[i]);
}

/* Pads the line from the left map, which began at `start`, to the right one. If the left text is
 * too long, the right one goes on the next line. */
static void move_right(size_t start, buffer *out)
{
    const int used = (int)(out->length - start), gap = 3;
    if (used > HALF_WIDTH)
        buffer_printf(out, "\n%*s", LABEL_WIDTH + 2 + HALF_WIDTH + gap, "");
    else
        buffer_printf(out, "%*s", HALF_WIDTH + gap - used, "");
}

/* Row -1 is the axis, and the row above the last is the caption. */
static void write_map_line(const coverage *c, const coverage_map *m, int row, buffer *out)
{
    if (row < 0)
        write_axis(c, m->column_count, out);
    else if (row < m->row_count)
        buffer_add_text(out, m->marks[row]);
    else
        write_caption(c, m, out);
}

static void write_maps(const cover_picture *p, buffer *out)
{
    const coverage *c = &p->coverage;
    const coverage_map *left = &p->maps[SIZES_ALIGNED];
    for (int row = left->row_count; row >= -1; row--) {
        if (row >= 0 && row < left->row_count)
            write_label(format_extent(left->rows[row]).text, out);
        else
            write_label(c->kernel->dimensions[row < 0 ? c->across : c->down], out);
        const size_t start = out->length;
        write_map_line(c, left, row, out);
        move_right(start, out);
        write_map_line(c, &p->maps[SIZES_ODD], row, out);
        buffer_add_text(out, "\n");
    }
}

void write_coverage_item(const coverage *c, const coverage_item *item, buffer *out)
{
    buffer_printf(out, "  %c %4s  ", item->mark, format_share(item->share).text);
    coverage_write_item(c, item, out);
    buffer_add_text(out, "\n");
}

/* Lists the most used members, and sums up the rest. Marks for sizes that no member serves are
 * always listed, and each takes the line of one member. */
static void write_legend(const cover_picture *p, buffer *out)
{
    const coverage *c = &p->coverage;
    int listed = c->down < 0 ? LEGEND_MEMBERS + OTHER_MARKS : LEGEND_MEMBERS;
    for (int i = c->member_count; i < coverage_item_count(c); i++)
        listed -= is_used(p, &c->items[i]);
    while (listed > 1 && listed < c->member_count && !is_used(p, &c->items[listed - 1]))
        listed--;
    listed = c->member_count <= listed + 1 ? c->member_count : listed;
    double rest = 0;
    for (int i = 0; i < c->member_count; i++)
        if (i < listed)
            write_coverage_item(c, &c->items[i], out);
        else
            rest += c->items[i].share;
    if (listed < c->member_count)
        buffer_printf(out, "    %4s  the other %d, which `tune show` lists\n",
                      format_share(rest).text, c->member_count - listed);
    for (int i = c->member_count; i < coverage_item_count(c); i++)
        if (is_used(p, &c->items[i]))
            write_coverage_item(c, &c->items[i], out);
}

/* A replay can only probe the sizes that were recorded, however long it is given. */
static bool advises_more_cover(const run_summary *s, const selector_entry *e)
{
    return e->expected_loss > TOLERABLE_LOSS && s->backend->origin == ORIGIN_MEASURED &&
           fmax(s->options->cover_s, s->backend->cover.seconds) < ADVISED_COVER_S;
}

void summary_write_cover(const run_summary *s, bool names_gpu, buffer *out)
{
    const cover_picture *p = own_picture(s);
    if (!p)
        return;
    const coverage *c = &p->coverage;
    const bool is_brief = is_all_one_member(p);
    buffer_add_text(out, "\n");
    write_range(p, names_gpu ? s->backend->device.name : NULL, out);
    write_loss(&c->entry, &s->backend->cover, out);
    if (advises_more_cover(s, &c->entry))
        buffer_printf(out, "%s`--cover %ds` improves that.", is_brief ? " " : "\n",
                      ADVISED_COVER_S);
    buffer_add_text(out, "\n");
    if (is_brief)
        return;
    buffer_add_text(out,
                    "\nEach letter in this map stands for the configuration that the size gets:\n");
    (c->down < 0 ? write_strips : write_maps)(p, out);
    buffer_add_text(out, "\n" COVERAGE_HEADING);
    write_legend(p, out);
}

json_t *summary_json_cover(const run_summary *s)
{
    const cover_picture *p = own_picture(s);
    if (!p)
        return json_null();
    const coverage *c = &p->coverage;
    json_t *portfolio = json_array();
    for (const coverage_item *m = c->items; m < c->items + c->member_count; m++)
        portfolio = json_append(portfolio, json_pack("{so sf}", "config",
                                                     json_config(&c->kernel->layout, m->point),
                                                     "share", m->share));
    const size_domain *range = &c->entry.range;
    const cover_record *run = &s->backend->cover;
    return json_pack("{so so si si so so so}", "least",
                     json_numbers(range->least.extent, range->least.rank), "most",
                     json_numbers(range->most.extent, range->most.rank), "probes",
                     c->entry.probe_count, "new_probes", run->probes, "seconds",
                     run->seconds > 0 ? json_figure(run->seconds) : json_real(0), "expected_loss",
                     json_figure(c->entry.expected_loss), "portfolio", portfolio);
}
