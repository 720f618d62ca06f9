#include "author/described.h"

#include "author/described_parts.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

static tune_status read_value(const description_reader *d, const json_t *json, value *out)
{
    return value_of_json(json, out) ? TUNE_OK
                                    : refuse_value(d, json, "a number, a bool or a string");
}

static tune_status add_tunable(description_reader *d, const char *name, json_t *json)
{
    TRY(check_input_name(d, name));
    if (d->space.count == MAX_TUNABLES)
        return fail(d->err, TUNE_BAD_INPUT, "a kernel has at most %d tunables", MAX_TUNABLES);
    const size_t count = list_size(json);
    if (count == 0 || count > MAX_VALUES)
        return fail(d->err, TUNE_BAD_INPUT, "%s: expected 1 to %d values, not %zu", name,
                    MAX_VALUES, count);
    value *values = arena_array(&d->draft.memory, count, sizeof *values);
    if (!values)
        return fail_no_memory(d->err);
    for (size_t i = 0; i < count; i++)
        TRY(within(d, name, read_value(d, list_item(json, i), &values[i])));
    d->draft.default_config.values[d->space.count] = values[0];
    d->tunables[d->space.count++] = (tunable){name, values, count};
    return TUNE_OK;
}

static tune_status read_params(description_reader *d, json_t *json)
{
    return read_entries(d, json, add_tunable);
}

static tune_status find_tunable(const description_reader *d, const char *name, int *index)
{
    const char *names[MAX_TUNABLES];
    for (int i = 0; i < d->space.count; i++)
        names[i] = d->tunables[i].name;
    *index = variant_find_tunable(&d->space, name);
    return *index >= 0
               ? TUNE_OK
               : refuse_unknown(d, "tunable in params", name, names, (size_t)d->space.count);
}

static tune_status read_runtime(description_reader *d, json_t *json)
{
    int index;
    TRY(read_texts(d, json, &d->draft.runtime));
    FOR_EACH_ITEM (name, &d->draft.runtime)
        TRY(find_tunable(d, name, &index));
    return TUNE_OK;
}

static tune_status set_default(description_reader *d, const char *name, json_t *json)
{
    int index;
    TRY(find_tunable(d, name, &index));
    value *v = &d->draft.default_config.values[index];
    TRY(within(d, name, read_value(d, json, v)));
    if (tunable_find_value(&d->tunables[index], *v) < 0)
        return fail(d->err, TUNE_BAD_INPUT, "%s: it is not among the values in params", name);
    return TUNE_OK;
}

static tune_status read_default(description_reader *d, json_t *json)
{
    d->draft.has_no_default = false;
    return read_entries(d, json, set_default);
}

static tune_status read_constraints(description_reader *d, json_t *json)
{
    SCOPED(buffer) texts = {0};
    TRY(read_texts(d, json, &texts));
    FOR_EACH_ITEM (text, &texts) {
        draft_item constraint = {0};
        TRY(translate_python(d, text, USES_ALL, PYTHON_AS_CONDITION, 1, &constraint.lua));
        buffer_add(&d->draft.constraints, &constraint, sizeof constraint);
    }
    return TUNE_OK;
}

static tune_status read_sides(description_reader *d, json_t *json, draft_shape *out)
{
    if (json_is_string(json))
        return translate_python(d, json_string_value(json), USES_ALL, PYTHON_AS_NUMBER,
                                COUNT(out->lua), out->lua);
    if (list_size(json) == 0 || list_size(json) > COUNT(out->lua))
        return fail(d->err, TUNE_BAD_INPUT, "expected 1 to 3 values, not %zu", list_size(json));
    for (size_t i = 0; i < list_size(json); i++)
        TRY(read_number(d, list_item(json, i), USES_ALL, &out->lua[i]));
    return TUNE_OK;
}

static tune_status read_block(description_reader *d, json_t *json)
{
    return read_sides(d, json, &d->draft.block);
}

static tune_status read_grid(description_reader *d, json_t *json)
{
    return read_sides(d, json, &d->draft.grid);
}

static tune_status read_cluster(description_reader *d, json_t *json)
{
    return read_sides(d, json, &d->draft.cluster);
}

static tune_status read_shared(description_reader *d, json_t *json)
{
    return read_number(d, json, USES_ALL, d->draft.shared.lua);
}

static tune_status read_cooperative(description_reader *d, json_t *json)
{
    d->draft.is_not_cooperative = json_is_false(json);
    return read_bool(d, json, &d->draft.is_cooperative);
}

static tune_status read_flops(description_reader *d, json_t *json)
{
    return read_number(d, json, USES_ALL, &d->draft.flops);
}

static tune_status read_bytes(description_reader *d, json_t *json)
{
    return read_number(d, json, USES_ALL, &d->draft.bytes);
}

static tune_status add_metric(description_reader *d, const char *name, json_t *json)
{
    draft_item metric = {name, NULL};
    TRY(within(d, name, read_number(d, json, USES_MEASURED, &metric.lua)));
    buffer_add(&d->draft.metrics, &metric, sizeof metric);
    return TUNE_OK;
}

static tune_status read_metrics(description_reader *d, json_t *json)
{
    return read_entries(d, json, add_metric);
}

static tune_status read_objective(description_reader *d, json_t *json)
{
    return read_text(d, json, &d->draft.objective);
}

static tune_status read_common_tolerance(description_reader *d, json_t *json)
{
    return read_tolerance(d, json, &d->draft.tolerance);
}

static bool names_an_input(const description_reader *d, const char *text)
{
    bool names = tunable_used(d, text) || draft_lua_uses(text, "device.");
    for (int i = 0; i < d->draft.rank; i++)
        names |= draft_lua_uses(text, d->draft.dimensions[i]);
    return names;
}

/* Leaves *lua alone if the text is to be pasted. A text with // that fails to translate is a
 * mistake, since C would take the rest of it for a comment. */
static tune_status translate_define(description_reader *d, const char *text, const char **lua)
{
    if (!names_an_input(d, text))
        return TUNE_OK;
    const char *translated = "";
    const tune_status status =
        translate_python(d, text, USES_ALL, PYTHON_AS_NUMBER_OR_TEXT, 1, &translated);
    if (status == TUNE_OK && names_an_input(d, translated))
        *lua = translated;
    return status == TUNE_BAD_INPUT && !strstr(text, "//") ? TUNE_OK : status;
}

static tune_status add_define(description_reader *d, const char *name, json_t *json)
{
    if (!text_is_identifier(name))
        return fail(d->err, TUNE_BAD_INPUT, "'%.80s' is not an identifier", name);
    if (variant_find_tunable(&d->space, name) >= 0)
        return fail(d->err, TUNE_BAD_INPUT, "'%s' is already a tunable", name);
    value v = {0};
    TRY(within(d, name, read_value(d, json, &v)));
    draft_item define = {name, lua_of_value(d, v)};
    if (v.kind == VALUE_TEXT)
        TRY(within(d, name, translate_define(d, v.text, &define.lua)));
    buffer_add(&d->draft.defines, &define, sizeof define);
    return TUNE_OK;
}

static tune_status read_defines(description_reader *d, json_t *json)
{
    return read_entries(d, json, add_define);
}

static tune_status read_flags(description_reader *d, json_t *json)
{
    return read_texts(d, json, &d->draft.flags);
}

static tune_status read_include(description_reader *d, json_t *json)
{
    return read_texts(d, json, &d->draft.include);
}

static tune_status read_source(description_reader *d, json_t *json)
{
    return read_text(d, json, &d->draft.source);
}

static tune_status read_sizes(description_reader *d, json_t *json)
{
    return read_text(d, json, &d->draft.sizes);
}

static tune_status read_name(description_reader *d, json_t *json)
{
    return read_text(d, json, &d->draft.name);
}

/* It also gives the default name: the entry's words, joined by underscores. */
static tune_status read_entry(description_reader *d, json_t *json)
{
    TRY(read_text(d, json, &d->draft.entry));
    SCOPED(buffer) name = {0};
    bool is_in_word = false;
    for (const char *at = d->draft.entry; *at; at++) {
        const bool continues = is_in_word;
        is_in_word = isalnum((unsigned char)*at) || *at == '_';
        if (is_in_word)
            buffer_printf(&name, "%s%c", name.length && !continues ? "_" : "", *at);
    }
    TRY(buffer_status(&name, d->err));
    d->draft.name = draft_keep(&d->draft, buffer_text(&name));
    return name.length ? TUNE_OK : fail(d->err, TUNE_BAD_INPUT, "expected a kernel's name");
}

static tune_status write_spec(description_reader *d, buffer *out)
{
    /* Expressions need the names that params, size and args give, so those come first. */
    static const key_reader keys[] = {
        {"source", read_source, KEY_REQUIRED},
        {"entry", read_entry, KEY_REQUIRED},
        {"name", read_name, KEY_OPTIONAL},
        {"sizes", read_sizes, KEY_OPTIONAL},
        {"params", read_params, KEY_OPTIONAL},
        {"size", read_size, KEY_OPTIONAL},
        {"args", read_args, KEY_REQUIRED},
        {"buffers", read_buffers, KEY_OPTIONAL},
        {"runtime", read_runtime, KEY_OPTIONAL},
        {"default", read_default, KEY_OPTIONAL},
        {"constraints", read_constraints, KEY_OPTIONAL},
        {"block", read_block, KEY_REQUIRED},
        {"grid", read_grid, KEY_REQUIRED},
        {"cluster", read_cluster, KEY_OPTIONAL},
        {"shared", read_shared, KEY_OPTIONAL},
        {"cooperative", read_cooperative, KEY_OPTIONAL},
        {"defines", read_defines, KEY_OPTIONAL},
        {"flags", read_flags, KEY_OPTIONAL},
        {"include", read_include, KEY_OPTIONAL},
        {"tolerance", read_common_tolerance, KEY_OPTIONAL},
        {"flops", read_flops, KEY_OPTIONAL},
        {"bytes", read_bytes, KEY_OPTIONAL},
        {"metrics", read_metrics, KEY_OPTIONAL},
        {"objective", read_objective, KEY_OPTIONAL},
    };
    d->space.tunables = d->tunables;
    d->draft.tunables = (layout){&d->space, 1};
    d->draft.heading = "Written from a kernel's description in Python.";
    d->draft.is_final = d->draft.has_no_default = true;
    TRY(read_keys(d, d->json, keys, COUNT(keys)));
    return draft_write(&d->draft, out, d->err);
}

tune_status described_write_spec(const char *description, buffer *out, tune_error *err)
{
    json_error_t why;
    description_reader d = {.json = json_loads(description, JSON_REJECT_DUPLICATES, &why),
                            .err = err};
    if (!d.json && json_error_code(&why) == json_error_out_of_memory)
        return fail_no_memory(err);
    if (!d.json)
        return fail(err, TUNE_BAD_INPUT, "the description cannot be read as JSON: %s", why.text);
    const tune_status status = write_spec(&d, out);
    draft_free(&d.draft);
    arg_list_free(&d.listed);
    json_decref(d.json);
    return status;
}
