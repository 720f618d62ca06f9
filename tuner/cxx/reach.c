#include "cxx/reach.h"

#include <string.h>

void reach_add(reach *r, span text)
{
    SCOPED(buffer) queue = {0};
    buffer_add(&queue, &text, sizeof text);
    for (size_t i = 0; i < ITEM_COUNT(span, &queue); i++) {
        const span next = ITEMS(span, &queue)[i];
        for (const token *t = next.first; t != next.end; t++) {
            if (!name_set_add(&r->names, t))
                continue;
            for (const declaration *d = outline_declaration(r->outline, t); d; d = d->namesake) {
                const span more = r->rule(r->outline, d);
                buffer_add(&queue, &more, sizeof more);
            }
        }
    }
    r->names.failed |= queue.failed;
}

void reach_add_items(reach *r, const buffer *items)
{
    SCOPED(buffer) tokens = {0};
    FOR_EACH_ITEM (item, items)
        r->names.failed |= tokens_split(item, &tokens, NULL) != TUNE_OK;
    reach_add(r, span_of_tokens(&tokens));
}

/* A member is reached with its owner's text, and not by its own name. */
static span whole_text(const outline *o, const declaration *d)
{
    (void)o;
    return d->kind == DECLARES_MACRO ? d->value : d->owner ? (span){0} : (span){d->first, d->end};
}

/* Device code can use enumerators and specialised traits without naming their declarations. */
static bool is_always_needed(const declaration *d)
{
    if (d->is_device || !d->name || d->kind == DECLARES_OTHER)
        return true;
    return d->kind == DECLARES_TYPE && (token_is(d->first, "enum") || token_is(d->body - 1, ">"));
}

reach reach_of_device_code(const outline *o, const unit *u)
{
    reach r = {.outline = o, .rule = whole_text};
    for (const declaration *d = o->after_macros; d != o->end; d++)
        if (is_always_needed(d))
            reach_add(&r, whole_text(o, d));
    reach_add_items(&r, &u->entries);
    reach_add_items(&r, &u->symbols);
    return r;
}

bool reach_needs(const reach *device, const declaration *d)
{
    return !d->owner && (is_always_needed(d) || name_set_has(&device->names, d->name));
}

bool reach_omits_function(const reach *device, const declaration *d)
{
    return d->kind == DECLARES_FUNCTION && !d->owner && !reach_needs(device, d);
}
