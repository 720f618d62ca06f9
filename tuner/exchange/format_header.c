/* format_header.c - the winners as a header for C99 and C++. A user's text gets into it only as an
 * escaped string, or in letters that are checked, and never into a comment. */
#include "exchange/formats.h"

#include "base/hash.h"
#include "db/checks.h"
#include "db/ranking.h"
#include "lua/spec/spec_set.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

typedef struct {
    export_row row; /* without `stored` */
    double time_us;
    bool is_checked;   /* it has passed the deep check */
    bool is_only_here; /* it has failed at another size */
} header_entry;

typedef struct {
    exporter *exporter;
    buffer lower, upper;           /* what its names begin with */
    buffer kinds;                  /* of value_kind: the type of each tunable's field */
    buffer winners;                /* of header_entry */
    map cards;                     /* from a card's macro prefix to the hash of its name */
    uint64_t hash;                 /* tells this header from another of the same kernel */
    uint64_t files_hash, own_hash; /* of the stored spec */
} header;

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

/* Three octal digits cannot run on into the next character, and "\?" starts no trigraph. */
static void write_string(const char *text, buffer *out)
{
    buffer_add_text(out, "\"");
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        buffer_printf(out, strchr("\"\\?", *c) ? "\\%c" : isprint(*c) ? "%c" : "\\%03o", *c);
    buffer_add_text(out, "\"");
}

static void write_number(value v, buffer *out)
{
    if (v.kind == VALUE_INT && v.integer == INT64_MIN)
        buffer_add_text(out, "(-9223372036854775807 - 1)");
    else
        value_write_macro(v, out);
}

/* Writes a template. '@' and '$' stand for the prefixes of the header's names, in lower and upper
 * case. What is between two '^' is written once for each dimension, with '~' for its number. */
static void write_code(const header *h, const char *code)
{
    buffer *out = &h->exporter->out;
    const char *repeated = NULL;
    for (int dimension = 0; *code; code++)
        if (*code == '@' || *code == '$') {
            buffer_add_text(out, buffer_text(*code == '@' ? &h->lower : &h->upper));
        } else if (*code == '~') {
            buffer_printf(out, "%d", dimension);
        } else if (*code != '^') {
            buffer_add(out, code, 1);
        } else if (!repeated) {
            repeated = code;
            dimension = 0;
        } else if (++dimension < h->exporter->info->rank) {
            code = repeated;
        } else {
            repeated = NULL;
        }
}

static const header_entry *winner_at(const header *h, size_t position)
{
    return &ITEMS(header_entry, &h->winners)[position];
}

static size_t winner_count(const header *h)
{
    return ITEM_COUNT(header_entry, &h->winners);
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
    header_entry kept = {.row = *row, .time_us = row->stored->time_us};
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

static void write_field(const value *v, value_kind kind, buffer *out)
{
    buffer_add_text(out, ", ");
    if (kind == VALUE_TEXT) {
        SCOPED(buffer) text = {0};
        if (v)
            value_write_macro(*v, &text);
        write_string(buffer_text(&text), out);
        out->failed |= text.failed;
    } else {
        buffer_add_text(out, v && kind == VALUE_REAL && v->kind != kind ? "(double)" : "");
        write_number(v ? *v : (value){VALUE_INT, .integer = 0}, out);
    }
}

static void write_entry(const header *h, const header_entry *w)
{
    const export_row *row = &w->row;
    const stored_problem *p = row->problem;
    buffer *out = &h->exporter->out;
    buffer_add_text(out, "    {");
    write_string(p->device.name, out);
    buffer_printf(out, ", %d, ", p->device.arch);
    for (int i = 0; i < p->size.rank; i++)
        buffer_printf(out, "%s%" PRId64, i ? ", " : "{", p->size.extent[i]);
    buffer_printf(out, "}, %.7g, ", w->time_us);
    write_string(row->variant->name ? row->variant->name : "", out);
    for (size_t i = 0; i < name_count(h->exporter); i++)
        write_field(export_value(h->exporter, row, i), ITEMS(value_kind, &h->kinds)[i], out);
    buffer_printf(out, ", %d, %d, %d},\n", p->settled, w->is_only_here, w->is_checked);
}

static void write_table(const header *h)
{
    write_type(h);
    write_code(h, "static $_CONSTEXPR const @_winner @_winners[$_COUNT] = {\n");
    for (size_t i = 0; i < winner_count(h); i++)
        write_entry(h, winner_at(h, i));
    write_code(h, "};\n\n");
}

static const char lookup_functions[] =
    "/* The winner of the nearest size by ratio, which may not suit the size asked. "
    "A null `device`\n"
    " * means any card. Null if that card has no winner that may be right there. */\n"
    "static inline $_CONSTEXPR const @_winner *@_nearest(const char *device^, long long size~^)\n"
    "{\n"
    "    const long long size[] = {^size~, ^};\n"
    "    const @_winner *found = $_NULL;\n"
    "    double least = 0;\n"
    "    for (const @_winner *at = @_winners; at != @_winners + $_COUNT; at++) {\n"
    "        int same = 0;\n"
    "        while (device && device[same] && device[same] == at->device[same])\n"
    "            same++;\n"
    "        if (device && device[same] != at->device[same])\n"
    "            continue;\n"
    "        double apart = 1;\n"
    "        for (int dim = 0; dim < $_RANK; dim++) {\n"
    "            const double ratio = (double)(size[dim] > 1 ? size[dim] : 1) / "
    "(double)at->size[dim];\n"
    "            apart *= ratio < 1 ? 1 / ratio : ratio;\n"
    "        }\n"
    "        if ((apart == 1 || !at->only_here) && (!found || apart < least)) {\n"
    "            found = at;\n"
    "            least = apart;\n"
    "        }\n"
    "    }\n"
    "    return found;\n"
    "}\n\n"
    "/* The winner of just this size, or null. */\n"
    "static inline $_CONSTEXPR const @_winner *@_find(const char *device^, long long size~^)\n"
    "{\n"
    "    const @_winner *found = @_nearest(device^, size~^);\n"
    "    return found^ && found->size[~] == size~^ ? found : $_NULL;\n"
    "}\n";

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
    write_start(&h);
    write_table(&h);
    write_code(&h, lookup_functions);
    write_code(&h, "\n/* For the preprocessor: each winner's values, by card and size. */");
    for (size_t i = 0; i < winner_count(&h); i++)
        TRY(write_macros(&h, &winner_at(&h, i)->row, err));
    write_code(&h, "\n#endif\n");
    return TUNE_OK;
}
