/* html.c - the parts of the page that can be read without scripts. */
#include "report/parts.h"

#include <string.h>

enum { ROWS_WITHOUT_SCROLLING = 30 };

void html_text(const char *text, buffer *out)
{
    json_t *shown = json_text(text);
    out->failed |= !shown;
    for (const char *c = shown ? json_string_value(shown) : ""; *c; c++)
        if (strchr("&<>\"'", *c))
            buffer_printf(out, "&#%d;", *c);
        else
            buffer_add(out, c, 1);
    json_decref(shown);
}

typedef struct {
    size_t origins[ORIGIN_COUNT], caches[CACHE_MODE_COUNT], listed;
    bool has_speed, has_default, has_baseline, has_tuned_baseline;
    metric_columns columns;
} section_facts;

static section_facts facts_of(const gpu_section *c)
{
    section_facts n = {0};
    for (const size_result *e = c->sizes; e < c->sizes + c->count; e++) {
        n.origins[e->problem->origin]++;
        n.caches[e->problem->cache]++;
        n.listed += e->listed;
        n.has_speed |= e->problem->flops > 0 || e->problem->bytes > 0;
        n.has_default |= e->default_gain > 0;
        if (e->metrics) {
            n.has_speed |= *format_speed(0, 0, e->metrics).text != '\0';
            metric_columns_add_all(&n.columns, e->metrics);
        }
        n.has_baseline |= e->baseline_us > 0;
        n.has_tuned_baseline |= e->tuned_baseline_us > 0;
    }
    return n;
}

/* Nothing if `some` is 0. */
static void write_badge(const char *style, const char *text, size_t some, size_t all, buffer *out)
{
    if (some == 0)
        return;
    buffer_printf(out, " <span class=\"badge %s\">%s", style, text);
    if (some < all)
        buffer_printf(out, " (%zu of %zu sizes)", some, all);
    buffer_add_text(out, "</span>");
}

static void write_gpu_heading(const gpu_section *c, size_t index, buffer *out)
{
    const device *d = &c->sizes->problem->device;
    const section_facts n = facts_of(c);
    buffer_printf(out, "<p class=\"card\" data-card=\"%zu\"><b>", index);
    html_text(d->name, out);
    buffer_add_text(out, "</b>");
    write_badge("", arch_format(d->arch).text, d->arch != 0, 1, out);
    write_badge("", "cold cache", n.caches[CACHE_COLD], c->count, out);
    write_badge("", "warm cache", n.caches[CACHE_WARM], c->count, out);
    write_badge("", "measured", n.origins[ORIGIN_MEASURED], c->count, out);
    write_badge("caution", "imported, not measured here", n.origins[ORIGIN_IMPORTED], c->count,
                out);
    write_badge("caution", "replayed from a recording, not measured", n.origins[ORIGIN_REPLAYED],
                c->count, out);
    buffer_add_text(out, "</p>\n");
}

void html_gpu_headings(const report_data *s, buffer *out)
{
    for (size_t i = 0; i < ITEM_COUNT(gpu_section, &s->sections); i++)
        write_gpu_heading(&ITEMS(gpu_section, &s->sections)[i], i, out);
}

static void write_heading(const gpu_section *c, const section_facts *n, buffer *out)
{
    buffer_add_text(out, "<thead><tr><th>Size</th><th>Time</th>");
    buffer_add_text(out, n->has_speed ? "<th>Speed</th>" : "");
    for (int i = 0; i < n->columns.count; i++) {
        buffer_add_text(out, "<th>");
        html_text(n->columns.names[i], out);
        buffer_add_text(out, "</th>");
    }
    buffer_add_text(out, n->has_default ? "<th>vs default</th>" : "");
    for (int tuned = 0; tuned < 2; tuned++)
        if (tuned ? n->has_tuned_baseline : n->has_baseline) {
            buffer_add_text(out, tuned ? "<th>vs tuned " : "<th>vs ");
            html_text(baseline_name(c), out);
            buffer_add_text(out, "</th>");
        }
    buffer_add_text(out, "<th class=\"config\">Configuration</th></tr></thead>\n");
}

static void write_size(const size *s, buffer *out)
{
    for (int i = 0; i < s->rank; i++)
        buffer_printf(out, "%s%lld", i ? "×" : "", (long long)s->extent[i]);
}

static void write_time(double time_us, buffer *out)
{
    const figure time = format_time(time_us);
    const char *unit = strstr(time.text, "us");
    if (unit)
        buffer_printf(out, "%.*sµs", (int)(unit - time.text), time.text);
    else
        buffer_add_text(out, time.text);
}

static void write_speedup(double theirs, double ours, buffer *out)
{
    if (theirs > 0 && ours > 0)
        buffer_printf(out, "<td>%.2f×</td>", theirs / ours);
    else
        buffer_add_text(out, "<td>–</td>");
}

static void write_winner(const layout *layout, const size_result *e, buffer *out)
{
    const stored_problem *p = e->problem;
    SCOPED(buffer) text = {0};
    point_write(layout, e->winner, &text);
    buffer_add_text(out, "<code>");
    html_text(buffer_text(&text), out);
    buffer_add_text(out, "</code>");
    out->failed |= text.failed;
    write_badge("", "tie", p->settled && p->ties > 0, 1, out);
    write_badge("", "so far", !p->settled && p->origin != ORIGIN_IMPORTED, 1, out);
    write_badge("caution", disturbance_names[e->disturbances], e->disturbances != 0, 1, out);
}

static void write_row(const layout *layout, const gpu_section *c, const section_facts *n,
                      const size_result *e, buffer *out)
{
    const stored_problem *p = e->problem;
    const bool won = e->winner_us > 0;
    buffer_add_text(out, "<tr><th>");
    write_size(&p->size, out);
    buffer_add_text(out, won ? "</th><td>" : "</th><td>–");
    if (won)
        write_time(e->winner_us, out);
    buffer_add_text(out, "</td>");
    const outcome *result = e->metrics ? e->metrics : &(outcome){.time_us = e->winner_us};
    if (n->has_speed)
        buffer_printf(out, "<td>%s</td>",
                      won ? format_speed(p->flops, p->bytes, result).text : "–");
    for (int i = 0; i < n->columns.count; i++)
        buffer_printf(out, "<td>%s</td>", format_metric(result, n->columns.names[i]).text);
    if (n->has_default)
        write_speedup(e->default_gain, 1, out);
    if (n->has_baseline)
        write_speedup(e->baseline_us, e->winner_us, out);
    if (n->has_tuned_baseline)
        write_speedup(e->tuned_baseline_us, e->winner_us, out);
    buffer_add_text(out, won ? "<td class=\"config\">" : "<td class=\"config\">nothing correct");
    if (won)
        write_winner(layout, e, out);
    write_badge("caution", origin_names[p->origin],
                p->origin != ORIGIN_MEASURED && n->origins[p->origin] < c->count, 1, out);
    write_badge("", "warm cache", p->cache == CACHE_WARM && n->caches[CACHE_COLD], 1, out);
    buffer_add_text(out, "</td></tr>\n");
}

static void write_table(const layout *layout, const gpu_section *c, buffer *out)
{
    const section_facts n = facts_of(c);
    buffer_printf(out, "<div class=\"scroll%s\" tabindex=\"0\"><table class=\"winners\">\n",
                  n.listed > ROWS_WITHOUT_SCROLLING ? " long" : "");
    write_heading(c, &n, out);
    for (const size_result *e = c->sizes; e < c->sizes + c->count; e++)
        if (e->listed)
            write_row(layout, c, &n, e, out);
    buffer_add_text(out, "</table></div>\n");
    if (n.listed < c->count)
        buffer_printf(out,
                      "<p class=\"cut\">Cut to %zu of %zu sizes, evenly spread. "
                      "<code>tune export</code> has them all.</p>\n",
                      n.listed, c->count);
}

void html_objective(const report_data *s, buffer *out)
{
    if (objective_is_time(&s->objective)) {
        buffer_add_text(out, "The fastest correct configuration at each size. A ratio above 1 "
                             "means that the winner is faster.");
        return;
    }
    buffer_add_text(out, "The correct configuration with the ");
    html_text(objective_format(&s->objective).text, out);
    buffer_add_text(out, " at each size. A ratio above 1 means that the winner is better than the "
                         "default by that, or faster than a baseline.");
}

void html_winners(const report_data *s, buffer *out)
{
    for (size_t i = 0; i < ITEM_COUNT(gpu_section, &s->sections); i++) {
        const gpu_section *c = &ITEMS(gpu_section, &s->sections)[i];
        buffer_printf(out, "<div data-card=\"%zu\"><h3 class=\"unscripted\">", i);
        html_text(c->sizes->problem->device.name, out);
        buffer_add_text(out, "</h3>\n");
        write_table(&s->kernel->layout, c, out);
        buffer_add_text(out, "</div>\n");
    }
}
