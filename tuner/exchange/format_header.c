/* format_header.c - a header for C99 and C++: its winners, as a table and as macros. */
#include "exchange/formats.h"
#include "exchange/header.h"

#include "base/hash.h"
#include "db/checks.h"
#include "db/ranking.h"
#include "lua/spec/spec_set.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static void header_free(header *h)
{
    buffer_free(&h->lower);
    buffer_free(&h->upper);
    buffer_free(&h->kinds);
    buffer_free(&h->winners);
    map_free(&h->cards);
}

static void write_identifier(const char *text, int (*change_case)(int), buffer *out)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (isalnum(*c))
            buffer_printf(out, "%c", change_case(*c));
        else
            buffer_printf(out, strchr("_ -.:=,", *c) ? "_" : "x%02x", *c);
}

static tune_status has_failed_elsewhere(const header *h, const export_row *row, bool *has,
                                        tune_error *err)
{
    const export_source *k = h->exporter->kernel;
    const char *config = row->stored->config, *device = row->problem->device.name;
    TRY(db_has_fault(k->db, (kernel_ref){k->id, h->files_hash}, config,
                     (fault_filter){FAULT_WRONG, device, NULL}, has, err));
    SCOPED(buffer) served = {0};
    TRY(db_list_served(k->db, (served_key){k->id, h->own_hash, config}, device, &served, err));
    *has |= served_has_failed(ITEMS(served_sizes, &served), ITEM_COUNT(served_sizes, &served));
    return TUNE_OK;
}

static tune_status copy_is_checked(const ranked_row *row, void *kept, tune_error *err)
{
    (void)err;
    ((header_entry *)kept)->is_checked = row->is_checked;
    return TUNE_OK;
}

static tune_status keep_winner(exporter *e, const export_row *row, void *context, tune_error *err)
{
    header *h = context;
    const kernel_ref kernel = {e->kernel->id, h->files_hash};
    const fault_filter here = {FAULT_WRONG, row->problem->device.name, &row->problem->size};
    bool has_failed_here; /* in the other cache mode */
    TRY(db_has_fault(e->kernel->db, kernel, row->stored->config, here, &has_failed_here, err));
    if (has_failed_here)
        return TUNE_OK;
    header_entry kept = {.row = *row,
                         .timed = {row->problem->size, row->stored->time_us},
                         .is_settled = row->problem->settled};
    kept.row.stored = NULL;
    TRY(db_each_ranked(e->kernel->db, kernel, row->problem->id, 1, copy_is_checked, &kept, err));
    TRY(has_failed_elsewhere(h, row, &kept.is_only_here, err));
    buffer_add(&h->winners, &kept, sizeof kept);
    h->hash = hash_text(hash_text(h->hash, row->stored->config), row->problem->device.name);
    h->hash = size_hash(h->hash, &row->problem->size);
    return buffer_status(&h->winners, err);
}

/* The type that holds every value of the tunable, and so stays the same from export to export. */
static value_kind kind_of(const exporter *e, const char *name)
{
    value_kind widest = VALUE_INT;
    for (int v = 0; v < e->info->layout.count; v++) {
        const variant *variant = &e->info->layout.variants[v];
        const int i = variant_find_tunable(variant, name);
        for (size_t k = 0; i >= 0 && k < variant->tunables[i].count; k++) {
            const value_kind own = variant->tunables[i].values[k].kind;
            widest = own != VALUE_BOOL && own > widest ? own : widest;
        }
    }
    return widest;
}

static void write_type(const header *h)
{
    static const char *const types[] = {
        [VALUE_INT] = "long long ", [VALUE_REAL] = "double ", [VALUE_TEXT] = "const char *"};
    exporter *e = h->exporter;
    write_code(h, "typedef struct {\n"
                  "    const char *device;\n"
                  "    int arch; /* 90 for sm_90; 0 if unknown */\n"
                  "    long long size[$_RANK];\n"
                  "    double time_us;\n"
                  "    const char *variant; /* \"\" if the kernel has none */\n"
                  "    /* The tunables. One that the variant lacks is 0 or \"\". */\n");
    for (size_t i = 0; i < name_count(e); i++)
        buffer_printf(&e->out, "    %sp_%s;\n", types[ITEMS(value_kind, &h->kinds)[i]],
                      name_at(e, i));
    write_code(h, "    int settled;   /* 0: no final chose it, as after an interrupted run */\n"
                  "    int only_here; /* 1: it has failed at another size */\n"
                  "    int checked;   /* 1: it has passed the deep check at this size */\n"
                  "} @_winner;\n\n");
}

static void write_table(const header *h)
{
    buffer *out = &h->exporter->out;
    write_type(h);
    write_code(h, "static $_CONSTEXPR const @_winner @_winners[$_COUNT] = {\n");
    for (size_t i = 0; i < winner_count(h); i++)
        write_entry(h, winner_at(h, i), out);
    write_code(h, "};\n\n");
}

/* Writes a card's part of the macros' names. If two cards would get the same, the later has _2. */
static tune_status name_card(header *h, const char *name, buffer *out, tune_error *err)
{
    buffer_printf(out, "%s_", buffer_text(&h->upper));
    write_identifier(name, toupper, out);
    const size_t plain = out->length, own = (size_t)hash_text(0, name);
    for (size_t number = 2, holder;; number++) {
        TRY(buffer_status(out, err));
        if (!map_find(&h->cards, hash_text(0, out->data), &holder) || holder == own)
            return map_put(&h->cards, hash_text(0, out->data), own, err);
        buffer_truncate(out, plain);
        buffer_printf(out, "_%zu", number);
    }
}

/* Whether text is safe as a macro's body: these characters cannot form a quote, a comment, a
 * trigraph, a digraph of '#' or a line's end. */
static bool can_be_pasted(const char *text)
{
    while (isalnum((unsigned char)*text) || (*text && strchr("_ +-*.,:<>()[]&|!=^~", *text)))
        text++;
    return !*text;
}

static tune_status write_macros(header *h, const export_row *row, tune_error *err)
{
    buffer *out = &h->exporter->out;
    SCOPED(buffer) prefix = {0};
    TRY(name_card(h, row->problem->device.name, &prefix, err));
    buffer_printf(&prefix, "_%s", size_format(&row->problem->size).text);
    TRY(buffer_status(&prefix, err));
    buffer_add_text(out, "\n");
    if (!row->problem->settled && row->problem->origin != ORIGIN_IMPORTED)
        buffer_add_text(out, "/* Unsettled: no final has chosen these. */\n");
    if (row->variant->name) {
        buffer_printf(out, "#define %s_variant_", prefix.data);
        write_identifier(row->variant->name, tolower, out);
        buffer_add_text(out, " 1\n");
    }
    for (int i = 0; i < row->variant->count; i++) {
        const tunable *t = &row->variant->tunables[i];
        const value v = t->values[row->choice.at[i]];
        if (v.kind == VALUE_TEXT && (!can_be_pasted(v.text) || strstr(v.text, "__VA_")))
            continue;
        buffer_printf(out, "#define %s_%s ", prefix.data, t->name);
        write_number(v, out);
        buffer_add_text(out, "\n");
    }
    return export_flush(h->exporter, err);
}

static void write_start(const header *h)
{
    buffer *out = &h->exporter->out;
    write_code(h,
               "/* The winners of @, from `tune export`. For C99 and C++; in C++14 and later the\n"
               " * table and the lookups work at compile time. */\n");
    for (int i = 0; i < 2; i++)
        buffer_printf(out, "#%s %s_H_%016" PRIX64 "\n", i ? "define" : "ifndef", h->upper.data,
                      h->hash);
    write_code(
        h,
        "\n#ifdef $_COUNT\n"
        "#error \"another export of @ is included already; export its cards and sizes together\"\n"
        "#endif\n");
    buffer_printf(out, "#define %s_COUNT %zu\n#define %s_RANK %d\n\n", h->upper.data,
                  winner_count(h), h->upper.data, h->exporter->info->rank);
    write_code(h, "#if defined(__cplusplus) && __cplusplus >= 201402L\n"
                  "#define $_CONSTEXPR constexpr\n"
                  "#define $_NULL nullptr\n"
                  "#else\n"
                  "#define $_CONSTEXPR\n"
                  "#define $_NULL 0\n"
                  "#endif\n\n");
}

tune_status export_header(exporter *e, tune_error *err)
{
    const bundle *files = spec_files(e->kernel->spec);
    SCOPED(header)
    h = {.exporter = e,
         .hash = hash_text(0, e->info->label),
         .files_hash = bundle_hash(files),
         .own_hash = spec_own_hash(files)};
    buffer_add_text(&h.lower, "tune_");
    buffer_add_text(&h.upper, "TUNE_");
    write_identifier(e->info->label, tolower, &h.lower);
    write_identifier(e->info->label, toupper, &h.upper);
    for (size_t i = 0; i < name_count(e); i++)
        buffer_add(&h.kinds, &(value_kind){kind_of(e, name_at(e, i))}, sizeof(value_kind));
    if (h.lower.failed || h.upper.failed || h.kinds.failed)
        return fail_no_memory(err);
    FOR_EACH_PROBLEM (p, e)
        TRY(export_each_row(e, p, WINNER_ROW, keep_winner, &h, err));
    if (winner_count(&h) == 0)
        return fail(err, TUNE_NOT_FOUND, "%s has no winner to export", e->info->label);
    SCOPED(header_selectors) selectors = {0};
    TRY(header_selectors_gather(&h, &selectors, err));
    write_start(&h);
    write_table(&h);
    write_lookups(&h, &selectors);
    write_code(&h, "\n/* For the preprocessor: each winner's values, by card and size. */");
    for (size_t i = 0; i < winner_count(&h); i++)
        TRY(write_macros(&h, &winner_at(&h, i)->row, err));
    write_code(&h, "\n#endif\n");
    return TUNE_OK;
}
