/* edited_spec.h - a small spec that each test edits, and what follows from it. */
#ifndef UNIT_EDITED_SPEC_H
#define UNIT_EDITED_SPEC_H

#include "unit/check.h"

#include "lua/spec/spec.h"

/* A test edits this spec through `k`, from line 6 on. */
static const char base[] =
    "local function n_of(n) return n end\n"
    "local k = tune.kernel { name = 'k', size = { 'n' }, source = 'k.cu', entry = 'go',\n"
    "  args = { { 'x', 'f32', len = n_of }, { 'y', 'f32', len = n_of, role = 'out' }, {'n','i32'} "
    "},\n"
    "  params = { BX = { 32, 64 }, U = { 1, 2 } }, block = function(BX) return BX end,\n"
    "  grid = function(n, BX) return tune.cdiv(n, BX) end, default = { BX = 64 } }\n";

#define REFERENCE "k.reference = { source = 'ref.cu', entry = 'ref', block = 8, grid = n_of } "
#define VARIANTS                                                                                   \
    "k.variants = { { name = 'a' }, { name = 'b', entry = 'other', params = { U = 4, V = 'int' }," \
    "  constraints = function(BX) return BX > 32 end, block = { 2, 3 } } } "

static const size thousand = {1, {1000}};
static const device card = {"Card", 90, 132, 232448, 50 << 20, 0};
static const setting untuned = {&thousand, &card, NULL};

static inline tune_status try_load(const char *edit, const char *options, const char *header,
                                   spec **out)
{
    char script[2048];
    snprintf(script, sizeof script, "%s%s\nreturn k", base, edit);
    bundle *files =
        BUNDLE("k.lua", script, "k.cu", "#include \"k.h\"\n", "k.h", header, "ref.cu", "// ref\n");
    return spec_load(files, options, out, &err);
}

static inline spec *load(const char *edit)
{
    spec *s;
    assert_ok(try_load(edit, "", "", &s));
    return s;
}

static inline config config_of(const spec *s, const char *json)
{
    config c = {.variant = REFERENCE_VARIANT};
    if (!json)
        return c;
    const point p = point_of_json(&spec_about(s)->layout, json);
    if (p == NO_POINT)
        stop("the spec has no %s", json);
    point_to_config(&spec_about(s)->layout, p, &c);
    return c;
}

#define FIRST "{\"BX\":32,\"U\":1}"
#define OF_REFERENCE NULL

static inline launch_plan plan_of(const char *edit, const char *json)
{
    spec *s = load(edit);
    const config c = config_of(s, json);
    launch_plan plan;
    assert_ok(spec_launch(s, (setting){&thousand, &card, &c}, &plan, &err));
    spec_close(s);
    return plan;
}

static inline uint64_t plan_hash_of(const char *edit)
{
    const launch_plan plan = plan_of(edit, FIRST);
    return launch_plan_hash(0, &plan);
}

static inline problem problem_of(const char *edit)
{
    spec *s = load(edit);
    problem p;
    assert_ok(spec_problem(s, untuned, &p, &err));
    spec_close(s);
    return p;
}

/* `expected` is the macros, then each flag and each entry in brackets. */
static inline void assert_unit(const char *edit, const char *json, const char *expected)
{
    spec *s = load(edit);
    const config c = config_of(s, json);
    unit u;
    assert_ok(spec_unit(s, (setting){&thousand, &card, &c}, &u, &err));
    FOR_EACH_ITEM (flag, &u.flags)
        buffer_printf(&u.macros, "[%s]", flag);
    FOR_EACH_ITEM (entry, &u.entries)
        buffer_printf(&u.macros, "[%s]", entry);
    assert_string_equal(buffer_text(&u.macros), expected);
    unit_free(&u);
    spec_close(s);
}

static inline void assert_shape(const int64_t shape[3], int64_t x, int64_t y, int64_t z)
{
    assert_int_equal(shape[0], x);
    assert_int_equal(shape[1], y);
    assert_int_equal(shape[2], z);
}

typedef struct {
    const char *edit, *message;
} mistake;

/* Found when the spec loads, or else when its default is planned. */
static inline void assert_mistake(mistake m)
{
    spec *s;
    problem p;
    tune_status status = try_load(m.edit, "", "", &s);
    if (status == TUNE_OK)
        status = spec_problem(s, untuned, &p, &err);
    spec_close(s);
    assert_fails(status, TUNE_BAD_INPUT, m.message);
}

#endif
