/* ranges.c - what a program gets across each selector's range, as the JSON that range.js draws. */
#include "report/parts.h"

#include "lookup/coverage.h"

#include <string.h>

enum { COLUMNS = 33 };

static json_t *json_extents(const size *s)
{
    return json_numbers(s->extent, s->rank);
}

/* Appends the map to *maps, which becomes NULL when memory is out. */
static tune_status add_map(const coverage *c, size_kind kind, size slice, json_t **maps,
                           tune_error *err)
{
    coverage_map m = {.kind = kind,
                      .slice = slice,
                      .column_count = c->down < 0 ? MAX_MAP_COLUMNS : COLUMNS,
                      .row_count = MAX_MAP_ROWS};
    TRY(coverage_fill_map(c, &m, err));
    json_t *marks = json_array();
    for (int row = 0; row < m.row_count; row++)
        marks = json_append(marks, json_string(m.marks[row]));
    *maps = json_append(*maps, json_pack("{so so so so}", "slice", json_extents(&slice), "columns",
                                         json_numbers(m.columns, m.column_count), "rows",
                                         json_numbers(m.rows, c->down < 0 ? 0 : m.row_count),
                                         "marks", marks));
    return TUNE_OK;
}

/* The middle slice, and then those in which one of the other dimensions is moved from the middle.
 * Both kinds of sizes get the same number of slices, so that the reader can switch between them. */
static tune_status add_slices(const coverage *c, size_kind kind, json_t **maps, tune_error *err)
{
    static const double places[] = {0, 0.25, 0.75, 1};
    const size middle = coverage_middle(c, kind);
    TRY(add_map(c, kind, middle, maps, err));
    for (int i = 0; i < middle.rank; i++) {
        int64_t last = 0;
        for (int k = 0; k < 4 && i != c->across && i != c->down; k++) {
            const int64_t aligned = coverage_extent(c, i, places[k], SIZES_ALIGNED);
            if (aligned == last || aligned == coverage_extent(c, i, 0.5, SIZES_ALIGNED))
                continue;
            last = aligned;
            size slice = middle;
            slice.extent[i] = coverage_extent(c, i, places[k], kind);
            TRY(add_map(c, kind, slice, maps, err));
        }
    }
    return TUNE_OK;
}

static json_t *items_json(const coverage *c)
{
    json_t *list = json_array();
    for (const coverage_item *item = c->items; item < c->items + coverage_item_count(c); item++) {
        buffer text = {0};
        coverage_write_item(c, item, &text);
        list = json_append(list, json_pack("{ss# so sf sb}", "mark", &item->mark, 1, "text",
                                           json_printable(&text), "share", item->share, "member",
                                           item->point != NO_POINT));
    }
    return list;
}

static tune_status add_range(db *d, const selector_entry *e, json_t **ranges, tune_error *err)
{
    SCOPED(coverage) c = {0};
    TRY(coverage_read(d, e, &c, err));
    json_t *aligned = json_array(), *odd = json_array();
    tune_status status = add_slices(&c, SIZES_ALIGNED, &aligned, err);
    if (status == TUNE_OK)
        status = add_slices(&c, SIZES_ODD, &odd, err);
    *ranges = json_append(
        *ranges,
        json_pack("{so so ss ss si so so si si si s[oo]}", "least", json_extents(&e->range.least),
                  "most", json_extents(&e->range.most), "origin", origin_names[e->key.origin],
                  "cache", cache_mode_names[e->key.cache], "probes", e->probe_count, "loss",
                  json_figure(e->expected_loss), "items", items_json(&c), "across", c.across,
                  "down", c.down, "alignment", MAP_ALIGNMENT, "maps", aligned, odd));
    return status == TUNE_OK && !*ranges ? fail_no_memory(err) : status;
}

tune_status ranges_read(db *d, const buffer *selectors, size_t limit, gpu_section *section,
                        tune_error *err)
{
    section->ranges = json_array();
    for (size_t i = ITEM_COUNT(selector_entry, selectors); i-- > 0;) {
        const selector_entry *e = &ITEMS(selector_entry, selectors)[i];
        if (strcmp(e->key.device.name, section->sizes->problem->device.name) == 0 &&
            section->range_count++ < limit)
            TRY(add_range(d, e, &section->ranges, err));
    }
    return section->ranges ? TUNE_OK : fail_no_memory(err);
}
