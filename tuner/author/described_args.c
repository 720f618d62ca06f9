/* described_args.c - a description's dimensions, its arguments, and what it says of each buffer. */
#include "author/described_parts.h"

#include "base/text.h"

#include <string.h>

static bool is_dimension(const description_reader *d, const char *name)
{
    return text_index(name, d->draft.dimensions, (size_t)d->draft.rank) >= 0;
}

static tune_status add_dimension(description_reader *d, const char *name)
{
    TRY(check_input_name(d, name));
    if (is_dimension(d, name))
        return fail(d->err, TUNE_BAD_INPUT, "two dimensions are named '%s'", name);
    if (d->draft.rank == MAX_RANK)
        return fail(d->err, TUNE_BAD_INPUT,
                    "a kernel has at most %d dimensions, and '%s' is one more", MAX_RANK, name);
    d->draft.dimensions[d->draft.rank++] = draft_keep(&d->draft, name);
    return TUNE_OK;
}

tune_status read_size(description_reader *d, json_t *json)
{
    SCOPED(buffer) names = {0};
    TRY(read_texts(d, json, &names));
    FOR_EACH_ITEM (name, &names)
        TRY(add_dimension(d, name));
    return names.length ? TUNE_OK : fail(d->err, TUNE_BAD_INPUT, "the list is empty");
}

static tune_status find_dimensions(description_reader *d, const listed_arg *arg)
{
    SCOPED(buffer) names = {0};
    for (int i = 0; i < arg->rank; i++)
        python_list_names(arg->extents[i], &names);
    TRY(buffer_status(&names, d->err));
    FOR_EACH_ITEM (name, &names)
        if (!is_dimension(d, name) && variant_find_tunable(&d->space, name) < 0)
            TRY(add_dimension(d, name));
    return TUNE_OK;
}

static tune_status draft_length(description_reader *d, const listed_arg *arg, draft_arg *out)
{
    SCOPED(buffer) product = {0};
    for (int i = 0; i < arg->rank; i++)
        buffer_printf(&product, "%s(%s)", i ? " * " : "", arg->extents[i]);
    TRY(buffer_status(&product, d->err));
    memset(out->shape, 0, sizeof out->shape);
    return translate_python(d, buffer_text(&product), USES_ALL, PYTHON_AS_NUMBER, 1, &out->lua);
}

/* A shape is for matching a caller's array, which cannot change with the configuration. */
static tune_status draft_buffer(description_reader *d, const listed_arg *arg, draft_arg *out)
{
    out->kind = DRAFT_BUFFER;
    out->role = arg->role && strcmp(arg->role, "in") != 0 ? arg->role : NULL;
    bool has_shape = !arg->role || strcmp(arg->role, "scratch") != 0;
    for (int i = 0; i < arg->rank; i++) {
        TRY(translate_python(d, arg->extents[i], USES_ALL, PYTHON_AS_NUMBER, 1, &out->shape[i]));
        has_shape &= !tunable_used(d, out->shape[i]);
    }
    return has_shape ? TUNE_OK : draft_length(d, arg, out);
}

static tune_status draft_scalar(description_reader *d, const listed_arg *arg, draft_arg *out)
{
    out->kind = DRAFT_SCALAR;
    if (arg->value || variant_find_tunable(&d->space, arg->name) >= 0)
        return translate_python(d, arg->value ? arg->value : arg->name, USES_ALL, PYTHON_AS_NUMBER,
                                1, &out->lua);
    out->is_required = !is_dimension(d, arg->name);
    out->lua = out->is_required ? "1" : NULL;
    return TUNE_OK;
}

tune_status read_args(description_reader *d, json_t *json)
{
    const char *text = "";
    TRY(read_text(d, json, &text));
    TRY(arg_list_parse(text, &d->listed, d->err));
    const listed_arg *first = d->listed.args, *end = first + d->listed.count;
    const bool has_size = d->draft.rank > 0;
    for (const listed_arg *arg = first; !has_size && arg < end; arg++)
        TRY(within(d, arg->name, find_dimensions(d, arg)));
    if (d->draft.rank == 0)
        return fail(d->err, TUNE_BAD_INPUT,
                    "no shape names a dimension: write one as in x[n], or pass size=[\"n\"]");
    for (const listed_arg *arg = first; arg < end; arg++) {
        draft_arg *out = &d->draft.args[d->draft.arg_count++];
        out->name = arg->name;
        out->type = arg->type;
        TRY(within(d, arg->name,
                   arg->rank ? draft_buffer(d, arg, out) : draft_scalar(d, arg, out)));
    }
    return TUNE_OK;
}

static tune_status read_fill(description_reader *d, json_t *json)
{
    draft_amount *fill = &d->arg->fill;
    if (!json_is_array(json))
        return read_number(d, json, USES_INDEX, &fill->lua);
    if (json_array_size(json) != COUNT(fill->parts))
        return fail(d->err, TUNE_BAD_INPUT, "a range has two values, as in (0, 1)");
    for (size_t i = 0; i < COUNT(fill->parts); i++)
        TRY(read_number(d, json_array_get(json, i), USES_SIZE, &fill->parts[i]));
    return TUNE_OK;
}

static tune_status read_align(description_reader *d, json_t *json)
{
    return json_is_integer(json) ? read_number(d, json, USES_SIZE, &d->arg->align)
                                 : refuse_value(d, json, "an int");
}

static tune_status read_optional(description_reader *d, json_t *json)
{
    return read_bool(d, json, &d->arg->is_optional);
}

static tune_status read_symbol(description_reader *d, json_t *json)
{
    if (!json_is_boolean(json) && !json_is_string(json))
        return refuse_value(d, json, "True or the variable's name");
    d->arg->symbol = json_is_true(json) ? d->arg->name : json_string_value(json);
    return TUNE_OK;
}

static tune_status read_check(description_reader *d, json_t *json)
{
    return read_text(d, json, &d->arg->check);
}

static tune_status read_equal_nan(description_reader *d, json_t *json)
{
    return read_bool(d, json, &d->arg->equal_nan);
}

static tune_status read_outliers(description_reader *d, json_t *json)
{
    return read_number(d, json, USES_SIZE, &d->arg->outliers);
}

static tune_status read_own_tolerance(description_reader *d, json_t *json)
{
    return read_tolerance(d, json, &d->arg->tolerance);
}

static tune_status read_buffer(description_reader *d, const char *name, json_t *json)
{
    static const key_reader keys[] = {
        {"fill", read_fill, KEY_OPTIONAL},         {"align", read_align, KEY_OPTIONAL},
        {"optional", read_optional, KEY_OPTIONAL}, {"symbol", read_symbol, KEY_OPTIONAL},
        {"check", read_check, KEY_OPTIONAL},       {"equal_nan", read_equal_nan, KEY_OPTIONAL},
        {"outliers", read_outliers, KEY_OPTIONAL}, {"tolerance", read_own_tolerance, KEY_OPTIONAL},
    };
    const char *others[MAX_ARGS];
    size_t count = 0;
    for (draft_arg *arg = d->draft.args; arg < d->draft.args + d->draft.arg_count; arg++) {
        if (arg->kind != DRAFT_BUFFER)
            continue;
        d->arg = arg;
        if (strcmp(arg->name, name) == 0)
            return within(d, name, read_keys(d, json, keys, COUNT(keys)));
        others[count++] = arg->name;
    }
    return refuse_unknown(d, "buffer in args", name, others, count);
}

tune_status read_buffers(description_reader *d, json_t *json)
{
    return read_entries(d, json, read_buffer);
}
