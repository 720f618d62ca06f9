/* What a script can and cannot do, and the `tune` module. */
#include "unit/check.h"

#include "lua/sandbox/sandbox.h"

static void run_script(lua_State *L, void *unused)
{
    (void)unused;
    sandbox_run_script(L);
}

/* With 0 seconds, a script is stopped at the second look at the clock. */
static tune_status run_for(int seconds, const char *script)
{
    bundle *files = BUNDLE("s.lua", script, "lib/util.lua", "runs = (runs or 0) + 1 return { 7 }",
                           "../outside.lua", "", "/outside.lua", "", "loop.lua", "require 'loop'");
    sandbox *box;
    assert_ok(sandbox_open(files, seconds, &box, &err));
    const tune_status status = sandbox_call(box, run_script, NULL, &err);
    sandbox_close(box);
    bundle_destroy(files);
    return status;
}

static tune_status run(const char *script)
{
    return run_for(60, script);
}

TEST(nothing_reaches_outside)
{
    assert_ok(run("for name in ('io os debug package coroutine load loadfile dofile "
                  "collectgarbage xpcall'):gmatch '%a+' do "
                  "  assert(_G[name] == nil and not pcall(require, name), name) end"));
    assert_fails(run("\x1bLua"), TUNE_BAD_INPUT, "binary chunk");
    assert_fails(run("setmetatable({}, { __gc = print })"), TUNE_BAD_INPUT, "__gc is not allowed");
}

TEST(require_finds_only_files_beside_the_script)
{
    assert_ok(run("assert(require('lib.util')[1] == 7 and require('lib.util') and runs == 1)"));
    assert_fails(run("require '../outside'"), TUNE_BAD_INPUT, "s.lua:1: require finds only");
    assert_fails(run("require '/outside'"), TUNE_BAD_INPUT, "s.lua:1: require finds only");
    assert_fails(run("require 'loop'"), TUNE_BAD_INPUT, "overflow");
}

TEST(memory_is_capped)
{
    assert_ok(run("local s = ('x'):rep(1 << 20)"));
    assert_fails(run("local s = ('x'):rep(300 << 20)"), TUNE_BAD_INPUT,
                 "s.lua: the script needs over 256 MiB");
}

TEST(endless_loops_end)
{
    static const char *const scripts[] = {
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "local function f() return f() end f()",
        "local x <close> = setmetatable({}, { __close = function() while true do end end })",
    };
    for (size_t i = 0; i < COUNT(scripts); i++)
        assert_fails(run_for(0, scripts[i]), TUNE_BAD_INPUT, "s.lua:1: the script ran for over");
}

TEST(errors_name_the_script)
{
    assert_fails(run("\nerror('no')"), TUNE_BAD_INPUT, "s.lua:2: no");
    assert_fails(run("error({})"), TUNE_BAD_INPUT, "s.lua: the script raised a table");
}

static void assert_values(const char *list, const char *expected)
{
    char script[512];
    snprintf(script, sizeof script,
             "local got, want = %s, { %s } assert(#got == #want, #got .. ' values') "
             "for i, v in ipairs(want) do "
             "  assert(got[i] == v and math.type(got[i]) == math.type(v), 'item ' .. i) end",
             list, expected);
    if (run(script) != TUNE_OK)
        stop("%s: %s", list, err.message);
}

TEST(helpers)
{
    assert_values("tune.range(1, 4)", "1, 2, 3, 4");
    assert_values("tune.range(8, 1, -3)", "8, 5, 2");
    assert_values("tune.range(2, 1)", "");
    assert_values("tune.pow2(3, 32)", "4, 8, 16, 32");
    assert_values("tune.pow2(1 << 62, math.maxinteger)", "1 << 62");
    assert_values("{ tune.cdiv(0, 4), tune.cdiv(257, 256), tune.cdiv(8.0, 4), tune.cdiv(-5, 2) }",
                  "0, 2, 2, -2");
    assert_fails(run("tune.range(1, 2, 0)"), TUNE_BAD_INPUT, "the step is 0");
    assert_fails(run("tune.range(0, 65536)"), TUNE_BAD_INPUT, "65536 values");
    assert_fails(run("tune.cdiv(1, 0)"), TUNE_BAD_INPUT, "at least 1");
}

TEST(a_range_gives_the_numbers_that_a_person_would_type)
{
    assert_values("tune.range(0.1, 0.3, 0.1)", "0.1, 0.2, 0.3");
    assert_values("tune.range(-0.3, 0.1, 0.1)", "-0.3, -0.2, -0.1, 0, 0.1");
    assert_values("tune.range(0.7, 1.3, 0.3)", "0.7, 1, 1.3");
    assert_values("tune.range(0, 1 / 3, 1 / 3)", "0, 1 / 3");
    assert_values("tune.range(1, 1 << 32, 1 << 32)", "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_reaches_outside),
        cmocka_unit_test(require_finds_only_files_beside_the_script),
        cmocka_unit_test(memory_is_capped),
        cmocka_unit_test(endless_loops_end),
        cmocka_unit_test(errors_name_the_script),
        cmocka_unit_test(helpers),
        cmocka_unit_test(a_range_gives_the_numbers_that_a_person_would_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
