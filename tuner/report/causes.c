#include "report/causes.h"

#include "base/hash.h"
#include "base/printable.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CAUSES = 1000 };

tune_status point_of_row(const layout *layout, const stored_row *row, point *out, tune_error *err)
{
    *out = point_of_json(layout, row->config);
    if (*out == NO_POINT)
        return fail(err, TUNE_DATABASE, "the stored spec has no configuration %.200s", row->config);
    return TUNE_OK;
}

const char *message_headline(const char *message)
{
    const char *line = strstr(message, "error");
    while (line && line > message && line[-1] != '\n')
        line--;
    return line ? line : message;
}

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Hashes the headline without its numbers. The digits of a name, as in "float4", are kept. */
static uint64_t pattern_of(const outcome *o)
{
    char pattern[sizeof o->message];
    size_t length = 0;
    for (const char *c = message_headline(o->message); *c && *c != '\n';) {
        const bool follows_name = length > 0 && is_in_name(pattern[length - 1]);
        if (!follows_name && isdigit((unsigned char)c[*c == '-']))
            c += strspn(c, "0123456789abcdefx.+-");
        else
            pattern[length++] = *c++;
    }
    return hash_bytes(o->verdict, pattern, length);
}

tune_status causes_add(cause_list *list, const layout *layout, const stored_problem *problem,
                       const stored_row *row, tune_error *err)
{
    const uint64_t pattern = pattern_of(&row->result);
    size_t at = ITEM_COUNT(cause, &list->causes);
    if (map_find(&list->by_pattern, pattern, &at)) {
        ITEMS(cause, &list->causes)[at].count++;
        return TUNE_OK;
    }
    if (at == MAX_CAUSES)
        return TUNE_OK;
    cause first = {.count = 1, .arrival = at, .problem = problem, .result = row->result};
    make_printable(first.result.message, strlen(first.result.message));
    TRY(point_of_row(layout, row, &first.point, err));
    buffer_add(&list->causes, &first, sizeof first);
    TRY(buffer_status(&list->causes, err));
    return map_put(&list->by_pattern, pattern, at, err);
}

static int compare_causes(const void *a, const void *b)
{
    const cause *x = a, *y = b;
    if (x->count != y->count)
        return x->count > y->count ? -1 : 1;
    return (x->arrival > y->arrival) - (x->arrival < y->arrival);
}

void causes_sort(cause_list *list)
{
    if (list->causes.length)
        qsort(list->causes.data, ITEM_COUNT(cause, &list->causes), sizeof(cause), compare_causes);
}

void causes_free(cause_list *list)
{
    buffer_free(&list->causes);
    map_free(&list->by_pattern);
}
