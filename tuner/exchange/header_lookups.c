/* header_lookups.c - the code in a header that answers for a size, as lookup/choose.c does. */
#include "exchange/header.h"

#include "base/embedded.h"

#include <math.h>

static const char place_type[] =
    "/* Of what follows, only @_find and @_nearest are for callers. */\n"
    "typedef struct {\n"
    "    double logs[$_RANK]; /* of a winner's extents */\n"
    "    int first_selector, selector_end;\n"
    "} @_place;\n\n"
    "static $_CONSTEXPR const @_place @_places[$_COUNT] = {\n";

/* The distance and the tie rule are those of lookup/neighbours.c. */
static const char distance_functions[] =
    "static inline $_CONSTEXPR double @_log(long long extent)\n"
    "{\n"
    "    double rest = (double)(extent > 1 ? extent : 1), halvings = 0, series = 0;\n"
    "    for (; rest > 1.5; rest /= 2)\n"
    "        halvings++;\n"
    "    const double x = (rest - 1) / (rest + 1);\n"
    "    for (int odd = 23; odd > 0; odd -= 2)\n"
    "        series = series * x * x + 2.0 / odd;\n"
    "    return halvings * 0.6931471805599453 + series * x;\n"
    "}\n\n"
    "/* Above 0 if `a` is the larger in the first dimension where they differ. */\n"
    "static inline $_CONSTEXPR int @_compare(const long long *a, const long long *b)\n"
    "{\n"
    "    for (int dim = 0; dim < $_RANK; dim++)\n"
    "        if (a[dim] != b[dim])\n"
    "            return a[dim] > b[dim] ? 1 : -1;\n"
    "    return 0;\n"
    "}\n\n"
    "/* By the sum of the squared logs of the ratios. Of two that are as near, the larger. */\n"
    "static inline $_CONSTEXPR const @_winner *@_closest(const char *device, "
    "const long long *size, int skips_only_here)\n"
    "{\n"
    "    const double logs[] = {^@_log(size[~]), ^};\n"
    "    const @_winner *found = $_NULL;\n"
    "    double least = 0;\n"
    "    for (int row = 0; row < $_COUNT; row++) {\n"
    "        const @_winner *at = &@_winners[row];\n"
    "        int same = 0;\n"
    "        while (device && device[same] && device[same] == at->device[same])\n"
    "            same++;\n"
    "        if ((device && device[same] != at->device[same]) || "
    "(skips_only_here && at->only_here))\n"
    "            continue;\n"
    "        if (@_compare(at->size, size) == 0)\n"
    "            return at;\n"
    "        const double gaps[] = {^@_places[row].logs[~] - logs[~], ^};\n"
    "        const double apart = 0^ + gaps[~] * gaps[~]^;\n"
    "        if (!found || apart < least - 1e-11 ||\n"
    "            (apart < least + 1e-11 && @_compare(at->size, found->size) > 0)) {\n"
    "            found = at;\n"
    "            least = apart;\n"
    "        }\n"
    "    }\n"
    "    return found;\n"
    "}\n\n";

static const char selector_types[] =
    "\ntypedef struct {\n"
    "    long long multiple[$_RANK], least[$_RANK], most[$_RANK];\n"
    "} @_domain;\n\n"
    "/* Asks of a product of counts of tiles whether it is a multiple, or above a limit. */\n"
    "typedef struct {\n"
    "    long long tile[$_RANK];\n"
    "    int per;\n"
    "    unsigned long long modulus, limit;\n"
    "    int next[2]; /* 0 and 1 are the verdicts, and the rest are questions */\n"
    "} @_question;\n\n"
    "/* A member may be served at a size that is in its first domain, is in one of its other\n"
    " * domains, and passes its questions. */\n"
    "typedef struct {\n"
    "    int first_domain, domain_end, question;\n"
    "} @_term;\n\n"
    "/* Its first domain is its range. The others are tuned sizes that it must not answer. */\n"
    "typedef struct {\n"
    "    int first_domain, domain_end, first_member, member_count, first_tree, tree_count, sms;\n"
    "} @_selector;\n\n";

static const char *const table_names[SELECTOR_TABLES] = {
    [SELECTORS] = "@_selector @_selectors",
    [TREES] = "tune_rule1_tree @_trees",
    [MEMBERS] = "@_winner @_members",
    [SHAPES] = "tune_rule1_member @_shapes",
    [TERMS] = "@_term @_terms",
    [DOMAINS] = "@_domain @_domains",
    [QUESTIONS] = "@_question @_questions",
};

_Static_assert(MAX_MEMBERS == 128, "the code below has room for this many scores");

/* These follow size_rule_holds and selector_rank. */
static const char selector_functions[] =
    "static inline $_CONSTEXPR int @_is_within(int first, int end, const long long *size)\n"
    "{\n"
    "    for (; first < end; first++) {\n"
    "        const @_domain *at = &@_domains[first];\n"
    "        int dim = 0;\n"
    "        while (dim < $_RANK && size[dim] >= at->least[dim] && size[dim] <= at->most[dim] &&\n"
    "               size[dim] % at->multiple[dim] == 0)\n"
    "            dim++;\n"
    "        if (dim == $_RANK)\n"
    "            return 1;\n"
    "    }\n"
    "    return 0;\n"
    "}\n\n"
    "static inline $_CONSTEXPR int @_may_serve(const @_term *term, const long long *size)\n"
    "{\n"
    "    if (!@_is_within(term->first_domain, term->first_domain + 1, size) ||\n"
    "        !@_is_within(term->first_domain + 1, term->domain_end, size))\n"
    "        return 0;\n"
    "    int next = term->question;\n"
    "    while (next > 1) {\n"
    "        const @_question *at = &@_questions[next];\n"
    "        unsigned long long product = 1;\n"
    "        for (int dim = 0; dim < $_RANK; dim++)\n"
    "            if (at->tile[dim])\n"
    "                product *= (unsigned long long)((size[dim] - 1) / at->tile[dim] + 1);\n"
    "        if (at->per >= 0)\n"
    "            product = (product << 16) / (unsigned long long)size[at->per];\n"
    "        next = at->next[at->modulus ? product % at->modulus == 0 : product > at->limit];\n"
    "    }\n"
    "    return next;\n"
    "}\n\n"
    "static inline $_CONSTEXPR const @_winner *@_select(const @_selector *from, "
    "const long long *size)\n"
    "{\n"
    "    const tune_rule1_query query = {{^size[~], ^}, $_RANK, from->sms};\n"
    "    int scores[128] = {0}, best = -1;\n"
    "    tune_rule1_score(&query, @_trees + from->first_tree, from->tree_count,\n"
    "                     @_shapes + from->first_member, from->member_count, scores);\n"
    "    for (int row = 0; row < from->member_count; row++)\n"
    "        if ((best < 0 || scores[row] < scores[best]) &&\n"
    "            @_may_serve(&@_terms[from->first_member + row], size))\n"
    "            best = row;\n"
    "    return best < 0 ? $_NULL : &@_members[from->first_member + best];\n"
    "}\n\n";

static const char find_function[] =
    "/* The winner of just this size, or null. A null `device` means any card. */\n"
    "static inline $_CONSTEXPR const @_winner *@_find(const char *device^, long long size~^)\n"
    "{\n"
    "    const long long size[] = {^size~, ^};\n"
    "    const @_winner *found = @_closest(device, size, 0);\n"
    "    return found && @_compare(found->size, size) == 0 ? found : $_NULL;\n"
    "}\n\n"
    "/* What to launch at this size, or null if nothing here may be right.\n"
    " * - At a tuned size: its winner.\n";

static const char selector_promise[] =
    " * - In a selector's range: the first in its ranking that may be served, as in libtune.\n"
    " *   Its `size` and `time_us` are those of one measurement. It is never served where its\n"
    " *   checks rule it out. The spec's constraints were learnt from samples: a multiple or a\n"
    " *   bound of one extent is exact, but any other kind may be misjudged at a few sizes.\n";

static const char nearest_start[] =
    " * - Elsewhere: the nearest winner that is not `only_here`, which may break a constraint. */\n"
    "static inline $_CONSTEXPR const @_winner *@_nearest(const char *device^, long long size~^)\n"
    "{\n"
    "    const long long size[] = {^size~, ^};\n"
    "    const @_winner *found = @_closest(device, size, 0);\n"
    "    if (!found || @_compare(found->size, size) == 0)\n"
    "        return found;\n";

static const char nearest_selection[] =
    "    const @_place *place = &@_places[found - @_winners];\n"
    "    for (int row = place->first_selector; row < place->selector_end; row++) {\n"
    "        const @_selector *at = &@_selectors[row];\n"
    "        if (@_is_within(at->first_domain, at->first_domain + 1, size) &&\n"
    "            !@_is_within(at->first_domain + 1, at->domain_end, size))\n"
    "            return @_select(at, size);\n"
    "    }\n";

static const char nearest_end[] =
    "    return found->only_here ? @_closest(device, size, 1) : found;\n"
    "}\n";

static void write_places(const header *h, const row_span *spans)
{
    buffer *out = &h->exporter->out;
    write_code(h, place_type);
    for (size_t i = 0; i < winner_count(h); i++) {
        const size *tuned = &winner_at(h, i)->timed.size;
        for (int k = 0; k < tuned->rank; k++)
            buffer_printf(out, "%s%.17g", k ? ", " : "    {{", log((double)tuned->extent[k]));
        buffer_printf(out, "}, %d, %d},\n", spans[i].first, spans[i].end);
    }
    write_code(h, "};\n\n");
}

static void write_selectors(const header *h, const header_selectors *s)
{
    buffer *out = &h->exporter->out;
    buffer_add_text(out, embedded_text("tuner/model/selector_rule.h"));
    write_code(h, selector_types);
    for (int i = 0; i < SELECTOR_TABLES; i++) {
        write_code(h, "static $_CONSTEXPR const ");
        write_code(h, table_names[i]);
        buffer_printf(out, "[] = {\n%s};\n\n", buffer_text(&s->tables[i].text));
    }
    write_code(h, selector_functions);
}

void write_lookups(const header *h, const header_selectors *s)
{
    const bool has_selectors = s->tables[SELECTORS].count > 0;
    write_places(h, ITEMS(row_span, &s->spans));
    write_code(h, distance_functions);
    if (has_selectors)
        write_selectors(h, s);
    write_code(h, find_function);
    write_code(h, has_selectors ? selector_promise : "");
    write_code(h, nearest_start);
    write_code(h, has_selectors ? nearest_selection : "");
    write_code(h, nearest_end);
}
