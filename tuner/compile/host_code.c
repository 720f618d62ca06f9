#include "compile/host_code.h"

#include "compile/log.h"
#include "cxx/reach.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    bool left_out;
    size_t error; /* where in `logs` the error that it was left out for starts; or 0 */
} omission;

struct host_code {
    const outline *outline;
    reach device;
    buffer logs;          /* items: an empty one, then those of the failed compiles */
    omission omissions[]; /* one for each declaration */
};

#define OMISSION(h, d) ((h)->omissions[(d) - (h)->outline->first])

tune_status host_code_create(const unit *u, const outline *o, host_code **out, tune_error *err)
{
    const size_t count = ITEM_COUNT(declaration, &o->declarations);
    host_code *h = *out = calloc(1, sizeof *h + count * sizeof(omission));
    if (!h)
        return fail_no_memory(err);
    h->outline = o;
    h->device = reach_of_device_code(o, u);
    buffer_add_item(&h->logs, "");
    return h->device.names.failed ? fail_no_memory(err) : buffer_status(&h->logs, err);
}

void host_code_destroy(host_code *h)
{
    if (!h)
        return;
    name_set_free(&h->device.names);
    buffer_free(&h->logs);
    free(h);
}

/* Leaving out a virtual function, a specialisation or a type that device code needs could change
 * what a kernel computes, where anything else would only make it fail to compile. */
static bool may_be_left_out(const host_code *h, const declaration *d)
{
    if (d->is_device || d->kind == DECLARES_OTHER || d->defines == DEFINES_CONSTANT)
        return false; /* a constant goes with its owner */
    const bool needed = reach_needs(&h->device, d);
    for (const token *t = d->first; t < d->body; t++)
        if (token_is(t, "virtual") || (needed && token_is(t, "template") && token_is(t + 2, ">")))
            return false;
    return d->kind != DECLARES_TYPE || !needed;
}

static bool leave_out_for_error(host_code *h, const char *error)
{
    bool more = false;
    for (const declaration *d = h->outline->after_macros; d != h->outline->end; d++)
        if (!OMISSION(h, d).left_out && may_be_left_out(h, d) &&
            scan_message_is_about(&h->outline->scan, (span){d->first, d->end}, error)) {
            OMISSION(h, d) = (omission){true, (size_t)(error - h->logs.data)};
            more = true;
        }
    return more;
}

bool host_code_learn(host_code *h, const char *log)
{
    const size_t start = h->logs.length;
    buffer_add_item(&h->logs, log);
    if (h->logs.failed)
        return false;
    bool more = false;
    for (const declaration *d = h->outline->after_macros; d != h->outline->end; d++)
        if (!OMISSION(h, d).left_out && reach_omits_function(&h->device, d))
            more = OMISSION(h, d).left_out = true;
    for (const char *error = log_first_error(h->logs.data + start); error;
         error = log_next_error(error))
        if (!log_line_says(error, "static assertion"))
            more |= leave_out_for_error(h, error);
    return more;
}

bool host_code_covers(const host_code *h, const token *t)
{
    const declaration *d = h ? outline_around(h->outline, t) : NULL;
    return d && (OMISSION(h, d).left_out || (d->owner && OMISSION(h, d->owner).left_out));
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
        for (const declaration *d = h->outline->after_macros; d != h->outline->end; d++) {
            const size_t error = OMISSION(h, d).error;
            if (error && error < limit && d->name && quotes(cause, d->name)) {
                limit = error;
                cause = h->logs.data + limit;
            }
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
    for (const declaration *d = h->outline->after_macros; d != h->outline->end; d++)
        if (scan_message_is_about(&h->outline->scan, (span){d->first, d->end}, error)) {
            if (d->is_device)
                return false;
            suspected = true;
        }
    return suspected;
}
