/* header_selectors.c - a header's selectors, as the rows of the types in header_lookups.c. */
#include "exchange/header.h"

#include "base/hash.h"
#include "exchange/member_sizes.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const header *header;
    catalog *catalog;
    header_table *tables;
    map groups; /* from a card, origin and cache mode to the position of its first winner */
} selector_writer;

static void selector_writer_free(selector_writer *w)
{
    catalog_destroy(w->catalog);
    map_free(&w->groups);
}

void header_selectors_free(header_selectors *s)
{
    for (int i = 0; i < SELECTOR_TABLES; i++)
        buffer_free(&s->tables[i].text);
    buffer_free(&s->spans);
}

/* Returns where to write the rest of the row. */
static buffer *start_row(header_table *t)
{
    t->count++;
    buffer_add_text(&t->text, "    {");
    return &t->text;
}

/* Nine digits give the same float back, and C++14 has no hexadecimal form. */
static void write_floats(const float *numbers, int count, buffer *out)
{
    for (int i = 0; i < count; i++) {
        char text[32];
        snprintf(text, sizeof text, "%.9g", (double)numbers[i]);
        buffer_printf(out, "%s%s%sf", i ? ", " : "", text, strpbrk(text, ".e") ? "" : ".");
    }
}

static void write_shorts(const short *numbers, int count, buffer *out)
{
    for (int i = 0; i < count; i++)
        buffer_printf(out, "%s%d", i ? "," : "{", numbers[i]);
    buffer_add_text(out, "}");
}

static void add_tree(const selector_writer *w, const selector_tree *tree)
{
    buffer *out = start_row(&w->tables[TREES]);
    buffer_add_text(out, "{");
    write_floats(tree->threshold, TUNE_RULE1_DEPTH, out);
    buffer_add_text(out, "}, ");
    write_shorts(tree->feature, TUNE_RULE1_DEPTH, out);
    buffer_add_text(out, ", ");
    write_shorts(tree->leaf, 1 << TUNE_RULE1_DEPTH, out);
    buffer_add_text(out, "},\n");
}

static void add_shape(const selector_writer *w, const member_shape *shape)
{
    buffer *out = start_row(&w->tables[SHAPES]);
    for (int i = 0; i < w->header->exporter->info->rank; i++)
        buffer_printf(out, "%s%lld", i ? ", " : "{", shape->tile[i]);
    buffer_add_text(out, "}, ");
    write_floats((float[]){shape->blocks, shape->threads}, 2, out);
    buffer_add_text(out, ", {");
    write_floats(shape->traits, TUNE_RULE1_TRAITS, out);
    buffer_add_text(out, "}},\n");
}

static int add_domain(const selector_writer *w, const size_domain *domain)
{
    buffer *out = start_row(&w->tables[DOMAINS]);
    const size *const parts[] = {&domain->multiple, &domain->least, &domain->most};
    for (size_t i = 0; i < COUNT(parts); i++) {
        write_integers(parts[i]->extent, parts[i]->rank, out);
        buffer_add_text(out, i + 1 < COUNT(parts) ? ", " : "},\n");
    }
    return w->tables[DOMAINS].count - 1;
}

/* Renumbers a place in a rule's own tree, which starts at row `first`. */
static int place_in_table(int place, int first)
{
    return place < FIRST_QUESTION ? place : place - FIRST_QUESTION + first;
}

static void add_question(const selector_writer *w, const size_question *q, int first)
{
    buffer *out = start_row(&w->tables[QUESTIONS]);
    write_integers(q->measure.tile, w->header->exporter->info->rank, out);
    buffer_printf(out, ", %d, %" PRIu64 "u, %" PRIu64 "u, {%d, %d}},\n", q->measure.per, q->modulus,
                  q->limit, place_in_table(q->next[0], first), place_in_table(q->next[1], first));
}

static void add_terms(const selector_writer *w, const member_sizes *sizes)
{
    /* The verdicts take up the first rows, which also keeps the table from being empty. */
    while (w->tables[QUESTIONS].count < FIRST_QUESTION)
        add_question(w, &(size_question){0}, 0);
    const int first = w->tables[QUESTIONS].count, hull = add_domain(w, &sizes->rule.hull);
    for (size_t i = 0; i < ITEM_COUNT(size_question, &sizes->rule.questions); i++)
        add_question(w, &ITEMS(size_question, &sizes->rule.questions)[i], first);
    for (size_t i = 0; i < ITEM_COUNT(size_domain, &sizes->domains); i++)
        add_domain(w, &ITEMS(size_domain, &sizes->domains)[i]);
    buffer_printf(start_row(&w->tables[TERMS]), "%d, %d, %d},\n", hull, w->tables[DOMAINS].count,
                  place_in_table(sizes->rule.start, first));
}

static void add_member(const selector_writer *w, const stored_problem *p, const selector_member *m)
{
    const layout *layout = &w->header->exporter->info->layout;
    header_entry entry = {.row = {.problem = p, .point = m->point}, .timed = m->times[0]};
    point_to_choice(layout, m->point, &entry.row.choice);
    entry.row.variant = &layout->variants[entry.row.choice.variant];
    write_entry(w->header, &entry, &w->tables[MEMBERS].text);
    w->tables[MEMBERS].count++;
}

static bool has_winner(const header *h, const stored_problem *p)
{
    for (size_t i = 0; i < winner_count(h); i++)
        if (winner_at(h, i)->row.problem == p)
            return true;
    return false;
}

/* No selector answers at a tuned size, even if that has no winner. */
static void add_sizes_without_winner(const selector_writer *w, const gpu_model *card,
                                     const size_domain *range)
{
    FOR_EACH_PROBLEM (p, w->header->exporter)
        if (devices_agree(&p->device, &card->device) && domain_contains(range, &p->size) &&
            !has_winner(w->header, p)) {
            const size_domain only = domain_of_one(&p->size);
            add_domain(w, &only);
        }
}

/* A member's score does not depend on the others, so those that are never served are left out. */
static tune_status add_selector(const selector_writer *w, const stored_problem *p,
                                const gpu_model *card, known_selector *known, tune_error *err)
{
    const selector *s;
    SCOPED(portfolio_sizes) sizes = {0};
    TRY(catalog_read_selector(w->catalog, known, &s, err));
    TRY(portfolio_sizes_find(w->catalog, card, known, &sizes, err));
    const int first_member = w->tables[MEMBERS].count, first_tree = w->tables[TREES].count;
    for (int i = 0; i < selector_member_count(s); i++)
        if (sizes.of[i].is_served) {
            add_member(w, p, selector_member_at(s, i));
            add_shape(w, &ITEMS(member_shape, &s->shapes)[i]);
            add_terms(w, &sizes.of[i]);
        }
    if (w->tables[MEMBERS].count == first_member)
        return TUNE_OK;
    for (size_t i = 0; i < ITEM_COUNT(selector_tree, &s->trees); i++)
        add_tree(w, &ITEMS(selector_tree, &s->trees)[i]);
    if (s->trees.length == 0) /* C has no empty arrays, and this adds nothing to a score */
        add_tree(w, &(selector_tree){0});
    const int range = add_domain(w, &known->entry.range);
    add_sizes_without_winner(w, card, &known->entry.range);
    buffer_printf(start_row(&w->tables[SELECTORS]), "%d, %d, %d, %d, %d, %d, %d},\n", range,
                  w->tables[DOMAINS].count, first_member, w->tables[MEMBERS].count - first_member,
                  first_tree, w->tables[TREES].count - first_tree, device_sms(&card->device));
    return TUNE_OK;
}

static void note_forecast(const exporter *e, const stored_problem *p, const gpu_model *card)
{
    double flops = 0;
    if (card->device.sms &&
        spec_flops(e->kernel->spec, (setting){&p->size, &card->device, NULL}, &flops, NULL) ==
            TUNE_OK &&
        flops > 0)
        notify_note(&e->options->notes,
                    "%s has no selector on %s, so between the tuned sizes the header and libtune "
                    "may differ; a run with --cover makes them agree",
                    e->info->label, card->device.name);
}

/* Adds the selectors that catalog_find_selector chooses among when `p` is the nearest problem. */
static tune_status add_group(const selector_writer *w, const stored_problem *p,
                             const gpu_model *card, row_span *out, tune_error *err)
{
    out->first = w->tables[SELECTORS].count;
    for (size_t i = 0; i < ITEM_COUNT(known_selector, &w->catalog->selectors); i++) {
        known_selector *known = &ITEMS(known_selector, &w->catalog->selectors)[i];
        if (selector_matches(&known->entry, &card->device, p->cache, p->origin))
            TRY(add_selector(w, p, card, known, err));
    }
    out->end = w->tables[SELECTORS].count;
    if (out->first == out->end)
        note_forecast(w->header->exporter, p, card);
    return TUNE_OK;
}

static tune_status find_span(selector_writer *w, row_span *spans, size_t winner, tune_error *err)
{
    const stored_problem *p = winner_at(w->header, winner)->row.problem;
    for (size_t i = 0; i < ITEM_COUNT(gpu_model, &w->catalog->cards); i++) {
        const gpu_model *card = &ITEMS(gpu_model, &w->catalog->cards)[i];
        if (!card->sizes || !devices_agree(&card->device, &p->device))
            continue;
        const uint64_t group = hash_int(hash_int(i, p->origin), p->cache);
        size_t first;
        if (map_find(&w->groups, group, &first)) {
            spans[winner] = spans[first];
            return TUNE_OK;
        }
        TRY(map_put(&w->groups, group, winner, err));
        return add_group(w, p, card, &spans[winner], err);
    }
    return TUNE_OK;
}

tune_status header_selectors_gather(header *h, header_selectors *out, tune_error *err)
{
    const exporter *e = h->exporter;
    row_span *spans = buffer_extend(&out->spans, winner_count(h) * sizeof *spans);
    TRY(buffer_status(&out->spans, err));
    if (e->options->one_size)
        return TUNE_OK;
    SCOPED(selector_writer) w = {.header = h, .tables = out->tables};
    const cache_mode preferred =
        e->options->one_cache ? winner_at(h, 0)->row.problem->cache : CACHE_COLD;
    TRY(catalog_load(e->kernel->db, e->kernel->id, preferred, NULL, &w.catalog, err));
    for (size_t i = 0; i < winner_count(h); i++)
        TRY(find_span(&w, spans, i, err));
    for (const header_table *t = out->tables; t < out->tables + SELECTOR_TABLES; t++) {
        TRY(buffer_status(&t->text, err));
        h->hash = hash_text(h->hash, buffer_text(&t->text));
    }
    return TUNE_OK;
}
