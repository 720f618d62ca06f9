#include "author/arg_list.h"

#include "author/python_token.h"
#include "base/text.h"

#include <string.h>

typedef struct {
    token next;
    arena *memory;
    tune_error *err;
} reader;

static void advance(reader *r)
{
    r->next = python_token_after(&r->next);
}

static bool accept(reader *r, const char *sign)
{
    const bool found = token_is(&r->next, sign);
    if (found)
        advance(r);
    return found;
}

/* Moves to the comma or the closing bracket that ends an item, and returns the item's length. */
static size_t skip_item(reader *r)
{
    const char *start = r->next.text, *end = start;
    for (size_t depth = 0; r->next.kind != TOKEN_END; advance(r)) {
        if (depth == 0 && token_among(&r->next, ", ) ] }"))
            break;
        depth += token_among(&r->next, "( [ {");
        depth -= token_among(&r->next, ") ] }");
        end = r->next.text + r->next.length;
    }
    return (size_t)(end - start);
}

static tune_status keep(reader *r, const char *text, size_t length, const char **out)
{
    *out = arena_copy(r->memory, text, length);
    return *out ? TUNE_OK : fail_no_memory(r->err);
}

static tune_status refuse_next(const reader *r, const char *expected)
{
    if (r->next.kind == TOKEN_END)
        return fail(r->err, TUNE_BAD_INPUT, "it ends where %s is expected", expected);
    return fail(r->err, TUNE_BAD_INPUT, "expected %s, not %s", expected,
                python_excerpt_of(r->next.text, r->next.length).text);
}

static tune_status take_word(reader *r, const char *what, const char **out)
{
    const token word = r->next;
    if (word.kind != TOKEN_NAME)
        return refuse_next(r, what);
    advance(r);
    return keep(r, word.text, word.length, out);
}

static tune_status take_expression(reader *r, const char *what, const char **out)
{
    const char *start = r->next.text;
    const size_t length = skip_item(r);
    return length ? keep(r, start, length, out) : refuse_next(r, what);
}

/* Our name for a type that is spelled as in C, CUDA, NumPy or PyTorch, or NULL. */
static const char *type_meant(const char *name)
{
    static const char *const spellings[TYPE_COUNT] = {
        [TYPE_I8] = "char int8 int8_t",
        [TYPE_I16] = "short int16 int16_t",
        [TYPE_I32] = "int int32 int32_t",
        [TYPE_I64] = "long int64 int64_t ptrdiff_t",
        [TYPE_U8] = "uchar uint8 uint8_t",
        [TYPE_U16] = "ushort uint16 uint16_t",
        [TYPE_U32] = "unsigned uint uint32 uint32_t",
        [TYPE_U64] = "ulong uint64 uint64_t size_t",
        [TYPE_F16] = "half __half float16 fp16",
        [TYPE_BF16] = "bfloat16 nv_bfloat16 __nv_bfloat16",
        [TYPE_F32] = "float float32 fp32",
        [TYPE_F64] = "double float64 fp64",
        [TYPE_BOOL] = "bool_",
        [TYPE_E4M3] = "float8_e4m3fn __nv_fp8_e4m3",
        [TYPE_E5M2] = "float8_e5m2 __nv_fp8_e5m2",
        [TYPE_C64] = "complex64 cuComplex cuFloatComplex",
        [TYPE_C128] = "complex128 cuDoubleComplex",
    };
    const token word = token_of(name);
    for (int type = 0; type < TYPE_COUNT; type++)
        if (spellings[type] && token_among(&word, spellings[type]))
            return type_names[type];
    return NULL;
}

static tune_status refuse_type(const char *name, tune_error *err)
{
    if (type_meant(name))
        return fail(err, TUNE_BAD_INPUT, "write %s for %s", type_meant(name), name);
    SCOPED(buffer) all = {0};
    for (int type = 0; type < TYPE_COUNT; type++)
        buffer_printf(&all, "%s%s", type ? ", " : "", type_names[type]);
    TRY(buffer_status(&all, err));
    return fail(err, TUNE_BAD_INPUT,
                "'%.80s' is no role (in, out, inout, scratch) and no type (%s)", name,
                buffer_text(&all));
}

static tune_status read_type(reader *r, listed_arg *arg)
{
    const char *name = "";
    TRY(take_word(r, "a type", &name));
    if (accept(r, ".")) /* as in np.float32 */
        TRY(take_word(r, "a type", &name));
    const int type = text_index(name, type_names, TYPE_COUNT);
    if (type < 0)
        return refuse_type(name, r->err);
    arg->type = (data_type)type;
    if (token_is(&r->next, "*"))
        return fail(r->err, TUNE_BAD_INPUT, "give a pointer its shape instead, as in %s x[n]",
                    name);
    return TUNE_OK;
}

static tune_status read_extents(reader *r, listed_arg *arg)
{
    do {
        if (arg->rank == MAX_RANK)
            return fail(r->err, TUNE_BAD_INPUT, "a shape has at most %d extents", MAX_RANK);
        TRY(take_expression(r, "an extent, such as n or 1", &arg->extents[arg->rank++]));
    } while (accept(r, ",") && !token_is(&r->next, "]"));
    return accept(r, "]") ? TUNE_OK : refuse_next(r, "']'");
}

static tune_status read_arg(reader *r, listed_arg *arg)
{
    if (token_among(&r->next, "in out inout scratch"))
        TRY(take_word(r, "a role", &arg->role));
    TRY(read_type(r, arg));
    TRY(take_word(r, "a name", &arg->name));
    if (strlen(arg->name) >= MAX_NAME)
        return fail(r->err, TUNE_BAD_INPUT, "a name has at most %d letters", MAX_NAME - 1);
    if (accept(r, "["))
        TRY(read_extents(r, arg));
    else if (arg->role)
        return fail(r->err, TUNE_BAD_INPUT,
                    "only a buffer has a role; give it a shape, as in %s[1]", arg->name);
    else if (accept(r, "="))
        TRY(take_expression(r, "a value", &arg->value));
    return r->next.kind == TOKEN_END || accept(r, ",") ? TUNE_OK : refuse_next(r, "a comma");
}

static tune_status add_arg(reader *r, arg_list *list)
{
    if (list->count == MAX_ARGS)
        return fail(r->err, TUNE_BAD_INPUT, "a kernel has at most %d arguments", MAX_ARGS);
    listed_arg arg = {.name = ""};
    TRY(read_arg(r, &arg));
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->args[i].name, arg.name) == 0)
            return fail(r->err, TUNE_BAD_INPUT, "two arguments are named '%s'", arg.name);
    list->args[list->count++] = arg;
    return TUNE_OK;
}

tune_status arg_list_parse(const char *text, arg_list *out, tune_error *err)
{
    *out = (arg_list){0};
    reader r = {python_token(text), &out->memory, err};
    while (r.next.kind != TOKEN_END) {
        reader whole = r;
        const tune_status status = add_arg(&r, out);
        if (status == TUNE_OK)
            continue;
        const char *start = whole.next.text;
        const size_t length = skip_item(&whole);
        error_prefix(err, "%s", python_excerpt_of(start, length ? length : strlen(start)).text);
        return status;
    }
    return TUNE_OK;
}

void arg_list_free(arg_list *list)
{
    arena_free(&list->memory);
}
