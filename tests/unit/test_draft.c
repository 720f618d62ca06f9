/* Writing a draft as Lua, and the bare spec's text, which databases hold. */
#include "unit/check.h"

#include "lua/spec/bare_spec.h"
#include "lua/spec/draft.h"

#include <lauxlib.h>
#include <lualib.h>

#define AWKWARD "a\"b\\c\n1]]\r--\t2\xc3\xa9"

TEST(the_users_text_comes_back_as_it_was)
{
    const value values[] = {{VALUE_TEXT, .text = AWKWARD}, {VALUE_REAL, .real = 0.1}};
    spec_draft d = {
        .heading = "first\nerror('heading')",
        .name = AWKWARD,
        .source = AWKWARD,
        .entry = AWKWARD,
        .dimensions = {"n"},
        .args = {{AWKWARD, DRAFT_SYMBOL, .lua = "2 * n", .symbol = "ns::" AWKWARD}},
        .rank = 1,
        .arg_count = 1,
        .tunables = {&(variant){NULL, &(tunable){"end", values, COUNT(values)}, 1}, 1},
        .default_config = {.values = {values[0]}},
        .block = {{"32", NULL, "2"}, "first\rerror('doubt'),"},
    };
    buffer_add(&d.defines, &(draft_item){AWKWARD, "1"}, sizeof(draft_item));
    buffer_add(&d.constraints, &(draft_item){"first\nerror('reason'),", "n > 1"},
               sizeof(draft_item));
    buffer text = {0};
    buffer_add_text(&text, "tune = { kernel = function(t) return t end }\nlocal s = (function()\n");
    assert_ok(draft_write(&d, &text, &err));
    buffer_add_text(&text,
                    "end)()\n"
                    "assert(s.name == awkward and s.source == awkward and s.entry == awkward)\n"
                    "assert(s.args[1][1] == awkward and s.args[1].symbol == 'ns::' .. awkward)\n"
                    "assert(s.params['end'][1] == awkward and s.params['end'][2] == 0.1)\n"
                    "assert(s.default['end'] == awkward and s.defines[awkward] == 1)\n"
                    "assert(s.args[1].len(3) == 6 and s.constraints[1](2) and not s.sizes)\n"
                    "assert(table.concat(s.block, ' ') == '32 1 2' and s.grid == 1)\n");
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_pushstring(L, AWKWARD);
    lua_setglobal(L, "awkward");
    if (luaL_dostring(L, buffer_text(&text)))
        stop("%s%s", buffer_text(&text), lua_tostring(L, -1));
    lua_close(L);
    buffer_free(&text);
    draft_free(&d);
}

static void assert_bare(int rank, layout first, const layout *second, const char *middle,
                        const char *values)
{
    spec *s;
    buffer script = {0};
    assert_ok(spec_make_bare("k", rank, &first, second, &s, &err));
    buffer_printf(&script,
                  "-- The values are in <set>.\nreturn tune.kernel {\n  name = \"k\",\n%s}\n",
                  middle);
    assert_string_equal(bundle_held(spec_files(s), BARE_SCRIPT), buffer_text(&script));
    assert_string_equal(bundle_held(spec_files(s), "<set>"), values);
    buffer_free(&script);
    spec_close(s);
}

#define NO_SOURCE "  source = \"no_source.cu\", entry = \"none\", block = 1, grid = 1,\n"

/* These texts are the first release's. With any other, its files could not be merged with new ones.
 */
TEST(a_bare_spec_keeps_its_released_text)
{
    const value values[] = {{VALUE_INT, .integer = 8}, {VALUE_TEXT, .text = "x"}};
    const tunable both[] = {{"A", values, 1}, {"B", values, 2}};
    assert_bare(2, (layout){&(variant){NULL, both, 2}, 1}, NULL,
                "  size = { \"dimension_1\", \"dimension_2\", },\n" NO_SOURCE
                "  params = { [\"A\"] = 0, [\"B\"] = 0, },\n",
                ":A=8\n:B=8\n:B='x\n");
    const variant first[] = {{"b", both, 1}}, second[] = {{"c", NULL, 0}, {"a", both, 1}};
    assert_bare(1, (layout){first, 1}, &(layout){second, 2},
                "  size = { \"dimension_1\", },\n" NO_SOURCE "  variants = {\n"
                "    { name = \"a\", params = { [\"A\"] = 0, } },\n"
                "    { name = \"b\", params = { [\"A\"] = 0, } },\n"
                "    { name = \"c\", params = { } },\n  },\n",
                "a:A=8\nb:A=8\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_users_text_comes_back_as_it_was),
        cmocka_unit_test(a_bare_spec_keeps_its_released_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
