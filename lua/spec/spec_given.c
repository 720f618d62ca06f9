#include "lua/spec/spec_parts.h"

#include "base/hash.h"
#include "base/text.h"

#include <string.h>

static tune_status check_role(const spec *s, int index, given_kind kind, size_t bytes,
                              tune_error *err)
{
    const spec_arg *arg = &s->recipes[0].args[index];
    if (kind == GIVEN_EXPECTED && arg->check == CHECK_NONE)
        return fail(err, TUNE_BAD_INPUT, "'%s' has check = \"none\", so it has no right contents",
                    arg->name);
    if (kind == GIVEN_EXPECTED)
        return role_is_output(arg->role)
                   ? TUNE_OK
                   : fail(err, TUNE_BAD_INPUT, "'%s' is not an out or inout buffer", arg->name);
    if (role_is_input(arg->role))
        return TUNE_OK;
    if (arg->role != ROLE_SCALAR)
        return fail(err, TUNE_BAD_INPUT, "'%s' is not a scalar, or an in or inout buffer",
                    arg->name);
    if (!arg->amount.ref)
        return fail(err, TUNE_BAD_INPUT, "'%s' is a dimension, so the size sets it", arg->name);
    for (int v = 0; v < s->info.layout.count; v++)
        if (s->recipes[v].args[index].amount.tunables)
            return fail(err, TUNE_BAD_INPUT, "'%s' depends on tunables, so the spec sets it",
                        arg->name);
    if (bytes != type_size(arg->type))
        return fail(err, TUNE_BAD_INPUT, "'%s' is of type %s, which has %zu bytes, not %zu",
                    arg->name, type_names[arg->type], type_size(arg->type), bytes);
    return TUNE_OK;
}

static tune_status fail_unknown(const spec_info *info, const char *name, tune_error *err)
{
    const char *meant = text_nearest(name, info->arg_names, (size_t)info->arg_count);
    if (meant)
        return fail(err, TUNE_NOT_FOUND, "%s has no argument '%.80s'; did you mean '%s'?",
                    info->label, name, meant);
    return fail(err, TUNE_NOT_FOUND, "%s has no argument '%.80s'", info->label, name);
}

tune_status spec_give(spec *spec, given_kind kind, const char *name, buffer data, tune_error *err)
{
    const int index = spec_find_argument(spec, name);
    const tune_status status = index < 0 ? fail_unknown(&spec->info, name, err)
                                         : check_role(spec, index, kind, data.length, err);
    if (status != TUNE_OK) {
        buffer_free(&data);
        return status;
    }
    given_data *given = &spec->given;
    given->args[kind] |= UINT64_C(1) << index;
    buffer_free(&given->bytes[kind][index]);
    given->bytes[kind][index] = data;
    return TUNE_OK;
}

bool spec_was_given_buffers(const spec *spec)
{
    uint64_t scalars = 0;
    for (int i = 0; i < spec->info.arg_count; i++)
        scalars |= (uint64_t)(spec->recipes[0].args[i].role == ROLE_SCALAR) << i;
    return (spec->given.args[GIVEN_INPUT] | spec->given.args[GIVEN_EXPECTED]) & ~scalars;
}

void spec_use_given(spec *spec, const size *size)
{
    spec->given.is_in_use = spec->given.args[GIVEN_INPUT] || spec->given.args[GIVEN_EXPECTED];
    if (spec_was_given_buffers(spec))
        spec->given.size = *size;
    spec->info.has_reference |= given_has_outputs(spec);
}

bool spec_uses_given(const spec *spec)
{
    return spec->given.is_in_use;
}

uint64_t spec_given_hash(const spec *spec)
{
    uint64_t hash = 0;
    for (int i = 0; i < spec->info.arg_count; i++) {
        const buffer *given = given_bytes(spec, GIVEN_INPUT, i);
        if (given && spec->recipes[0].args[i].role == ROLE_SCALAR)
            hash = hash_bytes(hash_int(hash, (uint64_t)i), given->data, given->length);
    }
    return hash;
}

const buffer *given_bytes(const spec *s, given_kind kind, int index)
{
    return spec_uses_given(s) && s->given.args[kind] >> index & 1 ? &s->given.bytes[kind][index]
                                                                  : NULL;
}

bool given_has_outputs(const spec *s)
{
    return spec_uses_given(s) && s->given.args[GIVEN_EXPECTED];
}

bool given_scalar(const spec *s, const spec_arg *arg, uint64_t *bits)
{
    const int index = spec_uses_given(s) ? spec_find_argument(s, arg->name) : -1;
    const buffer *given = index < 0 ? NULL : given_bytes(s, GIVEN_INPUT, index);
    *bits = 0;
    if (given)
        memcpy(bits, given->data, given->length);
    return given != NULL;
}

static tune_status check_length(const buffer *given, const plan_buffer *b, uint64_t length,
                                const size *size, tune_error *err)
{
    if (!given || given->length == length * type_size(b->type))
        return TUNE_OK;
    return fail(
        err, TUNE_BAD_INPUT,
        "'%s' was given %zu bytes, but at size %s it has %llu elements of type %s: %llu bytes",
        b->name, given->length, size_format(size).text, (unsigned long long)length,
        type_names[b->type], (unsigned long long)(length * type_size(b->type)));
}

static tune_status apply_to_buffer(const spec *s, const size *size, int index, plan_buffer *b,
                                   tune_error *err)
{
    const buffer *input = given_bytes(s, GIVEN_INPUT, index);
    const buffer *expected = given_bytes(s, GIVEN_EXPECTED, index);
    TRY(check_length(input, b, b->length, size, err));
    TRY(check_length(expected, b, b->shortest, size, err));
    if (input) {
        b->is_given = true;
        b->min = b->max = 0; /* or the default tolerance would go by the spec's random numbers */
    }
    if (!given_has_outputs(s))
        return TUNE_OK;
    if (buffer_is_compared(b) && !expected)
        return fail(
            err, TUNE_BAD_INPUT,
            "the right contents of '%s' are missing: give those of every output, or of none",
            b->name);
    if (buffer_is_random(b))
        return fail(err, TUNE_BAD_INPUT,
                    "'%s' would be random, so the right outputs that were given cannot follow from "
                    "it: give that input too",
                    b->name);
    return TUNE_OK;
}

tune_status given_apply(const spec *s, const size *size, problem_plan *plan, tune_error *err)
{
    if (!spec_uses_given(s))
        return TUNE_OK;
    if (s->given.size.rank && !size_equal(size, &s->given.size))
        return fail(err, TUNE_NOT_FOUND, "the data that was given is for another size");
    if (s->expected.ref && !s->expected.takes_buffers && !given_has_outputs(s))
        return fail(err, TUNE_BAD_INPUT,
                    "the files of the spec's reference cannot follow from the inputs that were "
                    "given: give the right outputs too");
    for (int i = 0; i < plan->buffer_count; i++)
        if (role_is_buffer(plan->buffers[i].role))
            TRY(apply_to_buffer(s, size, i, &plan->buffers[i], err));
    return TUNE_OK;
}

void given_free(given_data *given)
{
    for (int kind = 0; kind < GIVEN_KINDS; kind++)
        for (int i = 0; i < MAX_ARGS; i++)
            buffer_free(&given->bytes[kind][i]);
}
