/* Real NVRTC compiles of the built-in kernels and of the tuner's own GPU code. */
#include "unit/check.h"

#include "base/builtin.h"
#include "base/embedded.h"
#include "compile/compiler.h"
#include "gpu/support.h"
#include "gpu/support_unit.h"
#include "lua/spec/spec.h"

static compiler *nvrtc;
static const int archs[] = {90, 75};

/* The caller ends the result with program_free. */
static program compile(const unit *u, int arch, const char *what)
{
    program p;
    assert_ok(compiler_run(nvrtc, u, arch, &p, &err));
    if (p.verdict != VERDICT_OK)
        stop("%s for sm_%d:\n%s%s", what, arch, buffer_text(&u->macros), buffer_text(&p.log));
    assert_true(p.image.length > 0 && p.needs[0].registers > 0);
    return p;
}

static void check_config(spec *s, setting at, const config *c, bool must_fit)
{
    unit u;
    launch_plan plan;
    at.config = c;
    assert_ok(spec_unit(s, at, &u, &err));
    assert_ok(spec_launch(s, at, &plan, &err));
    program p = compile(&u, at.device->arch, spec_about(s)->label);
    if (must_fit)
        assert_ok(launch_plan_fits(&plan, p.needs, at.device, &err));
    program_free(&p);
    unit_free(&u);
}

/* Sets bit v of *seen for each variant v that suits the type and the card. */
static void check_sample(spec *s, setting at, rng *r, uint64_t *seen)
{
    space *allowed;
    assert_ok(spec_space(s, at, &allowed, &err));
    for (int v = 0; v < spec_about(s)->layout.count; v++) {
        point p;
        config c;
        assert_ok(space_draw(allowed, r, (draw_filter){v, NULL, NULL}, &p, &err));
        if (p == NO_POINT)
            continue;
        *seen |= UINT64_C(1) << v;
        point_to_config(&spec_about(s)->layout, p, &c);
        check_config(s, at, &c, false);
    }
    space_destroy(allowed);
}

static void check_kernel(const char *kernel, int arch, rng *r, uint64_t *seen)
{
    spec *s;
    assert_ok(spec_open(kernel, &s, &err));
    const device card = device_named("Card", arch);
    const size extents = {spec_about(s)->rank, {8, 32, 32}}; /* suits every variant */
    const setting at = {&extents, &card, NULL};
    config c;
    bool found;
    assert_ok(spec_default(s, at, &c, &found, &err));
    assert_true(found && spec_about(s)->has_reference);
    check_config(s, at, &c, true);
    check_config(s, at, &(config){.variant = REFERENCE_VARIANT}, true);
    check_sample(s, at, r, seen);
    spec_close(s);
}

/* Each value of the option `type`, read from the choices, which look like "type=f32|i32". */
static void check_each_type(const char *name, rng *r)
{
    spec *s;
    assert_ok(spec_open(name, &s, &err));
    uint64_t seen = 0;
    const char *choices = strstr(spec_about(s)->choices, "type=");
    for (const char *before = choices ? choices + 4 : "="; *before == '=' || *before == '|';) {
        const int length = (int)strcspn(before + 1, "| ");
        char kernel[128];
        snprintf(kernel, sizeof kernel, "%s%s%.*s", name, length ? ":type=" : "", length,
                 before + 1);
        for (size_t i = 0; i < COUNT(archs); i++)
            check_kernel(kernel, archs[i], r, &seen);
        before += 1 + length;
    }
    assert_int_equal(seen, (UINT64_C(1) << spec_about(s)->layout.count) - 1);
    spec_close(s);
}

TEST(defaults_references_and_a_sample_of_each_variant)
{
    buffer names = {0};
    rng r = {1};
    int count = 0;
    builtin_names(SCRIPT_KERNEL, &names);
    FOR_EACH_ITEM (name, &names) {
        check_each_type(name, &r);
        count++;
    }
    assert_true(count >= 5);
    buffer_free(&names);
}

TEST(support_kernels)
{
#define AS_ITEM(file, name) #name "\0"
    static const char entries[] = SUPPORT_KERNELS(AS_ITEM);
    support_unit own;
    assert_ok(support_unit_create(&own, &err));
    for (size_t i = 0; i < COUNT(archs); i++) {
        program p = compile(&own.whole, archs[i], "the support kernels");
        assert_int_equal(p.names.length, sizeof entries - 1);
        assert_memory_equal(p.names.data, entries, sizeof entries - 1);
        program_free(&p);
    }
    if (compiler_check_arch(nvrtc, 61, &err) == TUNE_OK) { /* only CUDA 12 knows it */
        program p = compile(&own.whole, 61, "the support kernels");
        program_free(&p);
    }
    support_unit_free(&own);
}

static int set_up(__attribute__((unused)) void **state)
{
    assert_ok(compiler_open(&nvrtc, &err));
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    compiler_close(nvrtc);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_references_and_a_sample_of_each_variant),
        cmocka_unit_test(support_kernels),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
