/* described_values.c - reading the kinds of value that many keys of a description have. */
#include "author/described_parts.h"

#include "author/python_token.h"
#include "base/text.h"
#include "lua/spec/spec_metrics.h"

#include <string.h>

enum { MOST_KEYS = 32 };

tune_status within(const description_reader *d, const char *key, tune_status status)
{
    if (status != TUNE_OK)
        error_prefix(d->err, "%.80s", key);
    return status;
}

tune_status refuse_value(const description_reader *d, const json_t *json, const char *expected)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "a dict",  [JSON_ARRAY] = "a list", [JSON_STRING] = "a string",
        [JSON_INTEGER] = "an int", [JSON_REAL] = "a float", [JSON_TRUE] = "True",
        [JSON_FALSE] = "False",    [JSON_NULL] = "None"};
    return fail(d->err, TUNE_BAD_INPUT, "expected %s, not %s", expected, names[json_typeof(json)]);
}

tune_status refuse_unknown(const description_reader *d, const char *what, const char *name,
                           const char *const *known, size_t count)
{
    const char *nearest = text_nearest(name, known, count);
    if (nearest)
        return fail(d->err, TUNE_BAD_INPUT, "%.80s: no such %s; did you mean '%s'?", name, what,
                    nearest);
    SCOPED(buffer) all = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&all, "%s%s", i ? ", " : "; choose from ", known[i]);
    TRY(buffer_status(&all, d->err));
    return fail(d->err, TUNE_BAD_INPUT, "%.80s: no such %s%s", name, what, buffer_text(&all));
}

static tune_status check_keys(const description_reader *d, json_t *object,
                              const key_reader *readers, size_t count)
{
    const char *known[MOST_KEYS];
    size_t listed = 0;
    for (; listed < count && listed < MOST_KEYS; listed++)
        known[listed] = readers[listed].key;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (text_index(json_object_iter_key(at), known, listed) < 0)
            return refuse_unknown(d, "keyword", json_object_iter_key(at), known, listed);
    return TUNE_OK;
}

tune_status read_keys(description_reader *d, json_t *object, const key_reader *readers,
                      size_t count)
{
    if (!json_is_object(object))
        return refuse_value(d, object, "a dict");
    TRY(check_keys(d, object, readers, count));
    for (const key_reader *r = readers; r < readers + count; r++) {
        json_t *json = json_object_get(object, r->key);
        if (json && !json_is_null(json))
            TRY(within(d, r->key, r->read(d, json)));
        else if (r->need == KEY_REQUIRED)
            return fail(d->err, TUNE_BAD_INPUT, "%s: it is required", r->key);
    }
    return TUNE_OK;
}

tune_status read_entries(description_reader *d, json_t *object,
                         tune_status (*read)(description_reader *d, const char *name, json_t *json))
{
    if (!json_is_object(object))
        return refuse_value(d, object, "a dict");
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (!json_is_null(json_object_iter_value(at)))
            TRY(read(d, json_object_iter_key(at), json_object_iter_value(at)));
    return TUNE_OK;
}

tune_status check_input_name(const description_reader *d, const char *name)
{
    const token word = token_of(name);
    if (!text_is_identifier(name))
        return fail(d->err, TUNE_BAD_INPUT, "'%.80s' is not an identifier", name);
    if (draft_name_is_reserved(name) || python_token_is_keyword(&word) || token_is(&word, "_ENV"))
        return fail(d->err, TUNE_BAD_INPUT,
                    "'%s' is reserved, so it cannot name a dimension or a tunable", name);
    if (variant_find_tunable(&d->space, name) >= 0)
        return fail(d->err, TUNE_BAD_INPUT, "'%s' is already a tunable", name);
    return TUNE_OK;
}

size_t list_size(const json_t *json)
{
    return json_is_array(json) ? json_array_size(json) : 1;
}

json_t *list_item(json_t *json, size_t index)
{
    return json_is_array(json) ? json_array_get(json, index) : json;
}

tune_status read_text(const description_reader *d, const json_t *json, const char **out)
{
    if (!json_is_string(json))
        return refuse_value(d, json, "a string");
    *out = json_string_value(json);
    return TUNE_OK;
}

tune_status read_texts(const description_reader *d, json_t *json, buffer *items)
{
    for (size_t i = 0; i < list_size(json); i++) {
        const json_t *item = list_item(json, i);
        if (!json_is_string(item))
            return refuse_value(d, item,
                                item == json ? "a string or a list of strings" : "a string");
        buffer_add_item(items, json_string_value(item));
    }
    return buffer_status(items, d->err);
}

tune_status read_bool(const description_reader *d, const json_t *json, bool *out)
{
    *out = json_is_true(json);
    return json_is_boolean(json) ? TUNE_OK : refuse_value(d, json, "True or False");
}

const char *lua_of_value(description_reader *d, value v)
{
    SCOPED(buffer) lua = {0};
    draft_write_value(v, &lua);
    d->draft.failed |= lua.failed;
    return draft_keep(&d->draft, buffer_text(&lua));
}

tune_status read_number(description_reader *d, const json_t *json, allowed_names names,
                        const char **lua)
{
    value v;
    if (json_is_string(json))
        return translate_python(d, json_string_value(json), names, PYTHON_AS_NUMBER, 1, lua);
    if (!json_is_number(json) || !value_of_json(json, &v))
        return refuse_value(d, json, "a number or an expression in a string");
    *lua = lua_of_value(d, v);
    return TUNE_OK;
}

static tune_status read_abs(description_reader *d, json_t *json)
{
    return read_number(d, json, USES_SIZE, &d->tolerance->parts[0]);
}

static tune_status read_rel(description_reader *d, json_t *json)
{
    return read_number(d, json, USES_SIZE, &d->tolerance->parts[1]);
}

tune_status read_tolerance(description_reader *d, json_t *json, draft_amount *out)
{
    static const key_reader keys[] = {{"abs", read_abs, KEY_OPTIONAL},
                                      {"rel", read_rel, KEY_OPTIONAL}};
    if (json_is_number(json) || json_is_string(json))
        return read_number(d, json, USES_SIZE, &out->lua);
    if (!json_is_object(json))
        return refuse_value(d, json, "a number, or a dict of 'abs' and 'rel'");
    d->tolerance = out;
    TRY(read_keys(d, json, keys, COUNT(keys)));
    if (!out->parts[0] && !out->parts[1])
        return fail(d->err, TUNE_BAD_INPUT, "the dict needs 'abs', 'rel' or both");
    return TUNE_OK;
}

const char *tunable_used(const description_reader *d, const char *lua)
{
    for (int i = 0; i < d->space.count; i++)
        if (draft_lua_uses(lua, d->tunables[i].name))
            return d->tunables[i].name;
    return NULL;
}

typedef struct {
    const char *names[MAX_RANK + MAX_TUNABLES + MEASURED_COUNT];
    unsigned kinds[MAX_RANK + MAX_TUNABLES + MEASURED_COUNT];
    size_t count;
} known_names;

static void add_name(known_names *known, const char *name, unsigned kinds)
{
    known->names[known->count] = name;
    known->kinds[known->count++] = kinds;
}

/* Tunables are always among them, so that one which is not allowed is not called unknown. */
static known_names list_known(const description_reader *d, allowed_names names)
{
    known_names known = {0};
    for (int i = 0; i < d->draft.rank; i++)
        add_name(&known, d->draft.dimensions[i], PYTHON_INT);
    for (const tunable *t = d->tunables; t < d->tunables + d->space.count; t++)
        add_name(&known, t->name, python_kinds_of(t->values, t->count));
    if (names == USES_INDEX)
        add_name(&known, "i", PYTHON_INT);
    for (int i = 0; names == USES_MEASURED && i < MEASURED_COUNT; i++)
        add_name(&known, measured_names[i], PYTHON_REAL);
    return known;
}

tune_status translate_python(description_reader *d, const char *text, allowed_names names,
                             python_use use, int most, const char **lua)
{
    const known_names known = list_known(d, names);
    SCOPED(buffer) items = {0};
    TRY(python_to_lua(text, &(python_scope){known.names, known.kinds, .count = known.count}, use,
                      most, &items, d->err));
    FOR_EACH_ITEM (item, &items) {
        if (names < USES_ALL && tunable_used(d, item))
            return fail(d->err, TUNE_BAD_INPUT,
                        "%s: all configurations share this, so it cannot use the tunable '%s'",
                        python_excerpt_of(text, strlen(text)).text, tunable_used(d, item));
        *lua++ = draft_keep(&d->draft, item);
    }
    return TUNE_OK;
}
