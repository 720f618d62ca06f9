#include "compile/host_code.h"

#include "base/hash.h"
#include "base/map.h"
#include "compile/log.h"
#include "cxx/outline.h"

#include <stdlib.h>
#include <string.h>

/* The last two can serve device code unannotated. */
static const char device_words[] =
    "__global__ __device__ __constant__ __shared__ __managed__ constexpr consteval";

/* Sets of names. */
typedef enum { DEVICE_MACROS, WHOLE_MACROS, REACHED, SET_COUNT } name_set;

typedef struct {
    declaration is;
    size_t file;
    bool device, reached, left_out;
    size_t error; /* where in `errors` the one that it was left out for starts; or 0 */
} part;

struct host_code {
    const scan *scan;
    buffer outlines;   /* of outline, one a file */
    buffer parts;      /* of part, in the order of files and lines */
    part *first, *end; /* of `parts`, once all are listed */
    buffer macros;     /* of const token *: the # of every #define */
    buffer errors;     /* items: an empty one, then the logs so far */
    map sets[SET_COUNT];
    bool failed;
};

static bool set_has(const host_code *h, name_set set, const token *name)
{
    return map_find(&h->sets[set], hash_bytes(0, name->text, name->length), NULL);
}

static void set_add(host_code *h, name_set set, const token *name)
{
    if (name->kind == TOKEN_NAME && !set_has(h, set, name))
        h->failed |=
            map_put(&h->sets[set], hash_bytes(0, name->text, name->length), 0, NULL) != TUNE_OK;
}

static void reach_all(host_code *h, const token *first, const token *end)
{
    for (const token *t = first; t < end; t++)
        set_add(h, REACHED, t);
}

static bool marks_device(const host_code *h, const token *first, const token *end)
{
    for (const token *t = first; t < end; t++)
        if (token_among(t, device_words) || set_has(h, DEVICE_MACROS, t))
            return true;
    return false;
}

static void list_macros(host_code *h, const buffer *tokens)
{
    for (const token *t = ITEMS(token, tokens); t->kind != TOKEN_END; t++)
        if (token_opens(t, "define") && token_after_directive(t) > t + 2)
            buffer_add(&h->macros, (const void *)&t, sizeof(const token *));
}

static void classify_macros(host_code *h)
{
    const map *device = &h->sets[DEVICE_MACROS], *whole = &h->sets[WHOLE_MACROS];
    for (size_t before = SIZE_MAX; before != device->count + whole->count;) {
        before = device->count + whole->count;
        for (size_t i = 0; i < ITEM_COUNT(const token *, &h->macros); i++) {
            const token *hash = ITEMS(const token *, &h->macros)[i];
            const token *name = hash + 2, *end = token_after_directive(hash);
            if (marks_device(h, name + 1, end))
                set_add(h, DEVICE_MACROS, name);
            if (token_among(end - 1, "; { }") || set_has(h, WHOLE_MACROS, end - 1))
                set_add(h, WHOLE_MACROS, name);
        }
    }
}

static bool is_whole_macro(const void *context, const token *name)
{
    return set_has(context, WHOLE_MACROS, name);
}

/* A missing brace can put a kernel inside a host function, and that error must be seen. */
static bool holds_kernel(const declaration *d)
{
    for (const token *t = d->body; t < d->end; t++)
        if (token_is(t, "__global__"))
            return true;
    return false;
}

static tune_status list_parts(host_code *h, size_t file, tune_error *err)
{
    outline *o = buffer_extend(&h->outlines, sizeof *o);
    if (!o)
        return fail_no_memory(err);
    TRY(outline_read(ITEMS(token, &scan_at(h->scan, file)->tokens), is_whole_macro, h, o, err));
    for (size_t i = 0; i < ITEM_COUNT(declaration, &o->declarations); i++) {
        const declaration d = ITEMS(declaration, &o->declarations)[i];
        const part p = {
            .is = d, .file = file, .device = marks_device(h, d.first, d.body) || holds_kernel(&d)};
        buffer_add(&h->parts, &p, sizeof p);
    }
    return buffer_status(&h->parts, err);
}

/* Device code can use these without writing their names, as with enumerators and traits. */
static bool is_always_needed(const part *p)
{
    const declaration *d = &p->is;
    if (p->device || !d->name || d->kind == DECLARES_OTHER)
        return true;
    return d->kind == DECLARES_TYPE && (token_is(d->first, "enum") || token_is(d->body - 1, ">"));
}

static void spread_reach(host_code *h)
{
    for (size_t before = SIZE_MAX; before != h->sets[REACHED].count;) {
        before = h->sets[REACHED].count;
        for (part *p = h->first; p != h->end; p++) {
            if (p->reached || p->is.member)
                continue;
            p->reached = is_always_needed(p) || set_has(h, REACHED, p->is.name);
            if (p->reached)
                reach_all(h, p->is.first, p->is.end);
        }
        for (size_t i = 0; i < ITEM_COUNT(const token *, &h->macros); i++) {
            const token *hash = ITEMS(const token *, &h->macros)[i];
            if (set_has(h, REACHED, hash + 2))
                reach_all(h, hash + 2, token_after_directive(hash));
        }
    }
}

static tune_status reach_items(host_code *h, const buffer *items, tune_error *err)
{
    buffer tokens = {0};
    const tune_status status = tokens_split_items(items, &tokens, err);
    for (size_t i = 0; i < ITEM_COUNT(token, &tokens); i++)
        set_add(h, REACHED, &ITEMS(token, &tokens)[i]);
    buffer_free(&tokens);
    return status;
}

tune_status host_code_keep(host_code *h, const buffer *items, tune_error *err)
{
    TRY(reach_items(h, items, err));
    spread_reach(h);
    return h->failed ? fail_no_memory(err) : TUNE_OK;
}

tune_status host_code_create(const unit *u, const scan *s, host_code **out, tune_error *err)
{
    host_code *h = *out = calloc(1, sizeof *h);
    if (!h)
        return fail_no_memory(err);
    h->scan = s;
    buffer_add_item(&h->errors, "");
    list_macros(h, &s->macros);
    for (size_t i = 0; i < scan_count(s); i++)
        list_macros(h, &scan_at(s, i)->tokens);
    classify_macros(h);
    for (size_t i = 0; i < scan_count(s); i++)
        TRY(list_parts(h, i, err));
    h->first = ITEMS(part, &h->parts);
    h->end = h->first ? h->first + ITEM_COUNT(part, &h->parts) : NULL;
    TRY(reach_items(h, &u->entries, err));
    TRY(host_code_keep(h, &u->symbols, err));
    return h->macros.failed || h->errors.failed ? fail_no_memory(err) : TUNE_OK;
}

void host_code_destroy(host_code *h)
{
    if (!h)
        return;
    for (size_t i = 0; i < ITEM_COUNT(outline, &h->outlines); i++)
        outline_free(&ITEMS(outline, &h->outlines)[i]);
    for (int set = 0; set < SET_COUNT; set++)
        map_free(&h->sets[set]);
    buffer_free(&h->outlines);
    buffer_free(&h->parts);
    buffer_free(&h->macros);
    buffer_free(&h->errors);
    free(h);
}

/* Whether an error such as "k.cu(12): error: ..." lies on one of the part's lines. */
static bool holds_error(const host_code *h, const part *p, const char *error)
{
    buffer place = {0};
    scan_write_place(scan_at(h->scan, p->file), p->is.first, &place);
    const char *open = place.failed ? NULL : strrchr(place.data, '(');
    bool holds = false;
    if (open && strncmp(error, place.data, (size_t)(open + 1 - place.data)) == 0) {
        const long below =
            strtol(error + (open + 1 - place.data), NULL, 10) - strtol(open + 1, NULL, 10);
        holds = below >= 0 && below <= p->is.end[-1].line - p->is.first->line;
    }
    buffer_free(&place);
    return holds;
}

/* Leaving out any of the others could change what a kernel means, and not just break it. */
static bool may_be_left_out(const part *p)
{
    if (p->device || p->is.kind == DECLARES_OTHER)
        return false;
    for (const token *t = p->is.first; t < p->is.body; t++)
        if (token_is(t, "virtual") ||
            (p->reached && token_is(t, "template") && token_is(t + 2, ">")))
            return false;
    return p->is.kind != DECLARES_TYPE || !p->reached;
}

static bool blame(host_code *h, const char *error)
{
    bool more = false;
    for (part *p = h->first; p != h->end; p++) {
        if (p->left_out || !may_be_left_out(p) || !holds_error(h, p, error))
            continue;
        more = p->left_out = true;
        p->error = (size_t)(error - h->errors.data);
    }
    return more;
}

bool host_code_leave_unreached(host_code *h)
{
    bool more = false;
    for (part *p = h->first; p != h->end; p++)
        if (p->is.kind == DECLARES_FUNCTION && !p->is.member && !p->reached && !p->left_out)
            more = p->left_out = true;
    return more;
}

bool host_code_learn(host_code *h, const char *log)
{
    const size_t start = h->errors.length;
    buffer_add_item(&h->errors, log);
    if (h->errors.failed)
        return false;
    bool more = host_code_leave_unreached(h);
    for (const char *error = log_first_error(h->errors.data + start); error;
         error = log_next_error(error))
        if (!log_line_says(error, "static assertion"))
            more |= blame(h, error);
    return more;
}

bool host_code_covers(const host_code *h, size_t file, const token *t)
{
    if (!h)
        return false;
    const part *parts = ITEMS(part, &h->parts);
    size_t low = 0, high = ITEM_COUNT(part, &h->parts);
    while (low < high) { /* counts the parts that start no later than `t` */
        const size_t middle = (low + high) / 2;
        const part *p = &parts[middle];
        if (p->file < file || (p->file == file && p->is.first->text <= t->text))
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- > 0 && parts[low].file == file) {
        if (parts[low].left_out && t->text <= parts[low].is.end[-1].text)
            return true;
        if (!parts[low].is.member)
            break;
    }
    return false;
}

static bool quotes(const char *line, const token *name)
{
    for (const char *c = line; *c && *c != '\n'; c++)
        if (*c == '"' && strncmp(c + 1, name->text, name->length) == 0 &&
            c[1 + name->length] == '"')
            return true;
    return false;
}

const char *host_code_cause(const host_code *h, const char *log)
{
    const char *cause = log_first_error(log);
    /* Each step goes to an earlier log, so the walk ends. */
    for (size_t limit = SIZE_MAX, before = 0; cause && limit != before;) {
        before = limit;
        for (part *p = h->first; p != h->end; p++)
            if (p->error && p->error < limit && p->is.name && quotes(cause, p->is.name)) {
                limit = p->error;
                cause = h->errors.data + limit;
            }
    }
    return cause ? cause : log;
}

bool host_code_suspected(const host_code *h, const char *log)
{
    const char *error = log_first_error(log);
    if (!error || log_line_says(error, "static assertion"))
        return false;
    bool suspected = false;
    for (part *p = h->first; p != h->end; p++)
        if (holds_error(h, p, error)) {
            if (p->device)
                return false;
            suspected = true;
        }
    return suspected;
}
