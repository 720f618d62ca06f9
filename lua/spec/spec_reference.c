/* spec_reference.c - reading `reference`: a kernel, a Lua function or files; and the spec's
 * other kernels that are not tuned. */
#include "lua/spec/spec_parts.h"

/* Whether the top of the stack is a reference function. A function that names no buffer takes
 * options instead, and returns the reference to use. */
static bool names_a_buffer(lua_State *L, const spec *s)
{
    const char *name;
    for (int i = 1; lua_isfunction(L, -1) && (name = lua_getlocal(L, NULL, i)); i++) {
        const int arg = spec_find_argument(s, name);
        if (arg >= 0 && s->recipes[0].args[arg].role != ROLE_SCALAR)
            return true;
    }
    return false;
}

static const scope inherited = {.problem = true, .lenient = true, .work = WORK_KNOWN};

static void read_function(lua_State *L, spec *s)
{
    args_read(L, s, SPEC_TABLE, true, inherited, &s->reference);
    s->expected = field_take(L, s, "reference",
                             (scope){.problem = true, .arguments = true, .work = WORK_ANY});
    s->expected.takes_buffers = true;
    uint64_t named = 0;
    for (int k = 0; k < s->expected.input_count; k++)
        if (s->expected.inputs[k].from == FROM_ARGUMENT)
            named |= UINT64_C(1) << s->expected.inputs[k].index;
    for (int i = 0; i < s->info.arg_count; i++)
        if (role_is_output(s->reference.args[i].role) && !(named >> i & 1))
            field_fail(L, &(question){.spec = s}, &s->expected,
                       "the function must name the output '%s' and write it", s->info.arg_names[i]);
}

/* "files" stands alone, "by_rows" is for a reference, and "name" is for a baseline. The other keys
 * describe a kernel. */
static const char *const keys[] = {"files", "by_rows", "source",  "entry",       "block",
                                   "grid",  "shared",  "steps",   "args",        "defines",
                                   "flags", "include", "cluster", "cooperative", "name"};

static void read_by_rows(lua_State *L, spec *s, int table, recipe *r)
{
    if (field_push_fixed(L, s, table, "by_rows") != LUA_TNIL) {
        const int count = list_length(L, s, -1, "by_rows", MAX_ARGS);
        bool is_valid = count > 1;
        for (int k = 1; k <= count; k++) {
            const int i =
                choose_name(L, s, "by_rows", "argument", list_text(L, s, -1, k, "by_rows"),
                            s->info.arg_names, (size_t)s->info.arg_count);
            const spec_arg *a = &r->args[i];
            is_valid &= k == 1 ? a->role == ROLE_SCALAR && !type_is_real(a->type)
                               : role_is_callers(a->role) && !a->pointers.ref && !a->texture.ref;
            is_valid &= !((r->symbols | r->symbol_members) >> i & 1);
            r->by_rows |= UINT64_C(1) << i;
        }
        if (!is_valid)
            spec_fail(L, s, "by_rows", "list the integer that counts the rows, then plain buffers");
    }
    lua_pop(L, 1);
}

static void read_table(lua_State *L, spec *s)
{
    const int table = lua_gettop(L);
    table_check_keys(L, s, table, "reference", 0, keys, COUNT(keys) - 1);
    s->expected = field_read(L, s, table, "files", (scope){.problem = true, .work = WORK_ANY});
    if (s->expected.ref) {
        table_check_keys(L, s, table, "reference", 0, keys, 1);
    } else {
        recipe_read(L, s, table, inherited, &s->reference);
        read_by_rows(L, s, table, &s->reference);
    }
    lua_pop(L, 1);
}

void reference_read(lua_State *L, spec *s)
{
    lua_getfield(L, SPEC_TABLE, "reference");
    if (!names_a_buffer(L, s))
        field_resolve(L, s, "reference");
    s->info.has_reference = !lua_isnil(L, -1);
    if (lua_isfunction(L, -1))
        read_function(L, s);
    else if (s->info.has_reference)
        read_table(L, s);
    else
        lua_pop(L, 1);
    s->info.has_reference_kernel = s->info.has_reference && !s->expected.ref;
}

void checker_read(lua_State *L, spec *s)
{
    const char *checked = NULL;
    for (int i = 0; i < s->info.arg_count; i++)
        checked = s->recipes[0].args[i].check == CHECK_KERNEL ? s->info.arg_names[i] : checked;
    s->info.has_checker = field_push_fixed(L, s, SPEC_TABLE, "checker") != LUA_TNIL;
    if (checked && !s->info.has_checker)
        spec_fail(L, s, "check", "'%s' is to be checked by a kernel, so the spec needs a checker",
                  checked);
    if (!checked && s->info.has_checker)
        spec_fail(L, s, "checker", "give the outputs that it is for check = \"kernel\"");
    for (int i = 0; checked && i < s->info.arg_count; i++)
        if (s->recipes[0].args[i].check == CHECK_UNORDERED)
            spec_fail(L, s, "check",
                      "\"unordered\" sorts '%s', so the checker would not see it as it was "
                      "written: give it check = \"kernel\" too",
                      s->info.arg_names[i]);
    if (checked) {
        const int table = lua_gettop(L);
        table_check_keys(L, s, table, "checker", 0, keys + 2, COUNT(keys) - 3);
        recipe_read(L, s, table, (scope){.problem = true, .lenient = true}, &s->checker);
    }
    lua_pop(L, 1);
}

void baseline_kernel_read(lua_State *L, spec *s)
{
    const int table = lua_gettop(L) + 1;
    if (lua_getfield(L, SPEC_TABLE, "baseline") == LUA_TTABLE &&
        (table_has(L, table, "entry") || table_has(L, table, "steps") ||
         table_has(L, table, "source"))) {
        table_check_keys(L, s, table, "baseline", 0, keys + 2, COUNT(keys) - 2);
        s->info.baseline_name =
            table_has(L, table, "name") ? name_read(L, s, table, "baseline") : "baseline";
        recipe_read(L, s, table, (scope){.problem = true, .lenient = true}, &s->baseline_kernel);
    }
    lua_settop(L, table - 1);
}
