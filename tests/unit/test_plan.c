/* Which launches a device can take. */
#include "unit/check.h"

#include "model/plan.h"

#define STEP(...) ((plan_step){.cluster = {1, 1, 1}, __VA_ARGS__})
#define ONE                                                                                        \
    {                                                                                              \
        1, 1, 1                                                                                    \
    }

/* The step comes second, to show that each is checked against its own needs. */
static tune_status fits(int arch, plan_step step, resources needs)
{
    step.entry = 1;
    const launch_plan plan = {.step_count = 2, .steps = {STEP(.grid = ONE, .block = ONE), step}};
    const device card = device_named("Card", arch);
    return launch_plan_fits(&plan, (resources[]){{0}, needs}, &card, &err);
}

static tune_status shape_fits(plan_step step)
{
    return fits(90, step, (resources){0});
}

TEST(blocks_and_grids)
{
    assert_ok(shape_fits(STEP(.grid = {INT32_MAX, 65535, 65535}, .block = {4, 4, 64})));
    assert_fails(shape_fits(STEP(.grid = ONE, .block = {32, 33, 1})), TUNE_LIMIT, "1056 threads");
    assert_fails(shape_fits(STEP(.grid = ONE, .block = {1, 1, 65})), TUNE_LIMIT, "block.z is 65");
    assert_fails(shape_fits(STEP(.grid = {0, 1, 1}, .block = ONE)), TUNE_LIMIT, "grid.x is 0");
    assert_fails(shape_fits(STEP(.grid = {1, 65536, 1}, .block = ONE)), TUNE_LIMIT, "grid.y");
    assert_fails(shape_fits(STEP(.grid = {INT64_C(1) << 31, 1, 1}, .block = ONE)), TUNE_LIMIT,
                 "grid.x");
}

TEST(static_and_dynamic_shared_memory_add_up)
{
    const plan_step step = STEP(.grid = ONE, .block = ONE, .shared = 226 * 1024);
    assert_ok(fits(90, step, (resources){.static_shared = 1024}));
    assert_fails(fits(90, step, (resources){.static_shared = 1025}), TUNE_LIMIT, "232449 bytes");
    assert_fails(fits(86, step, (resources){0}), TUNE_LIMIT, "the limit is 101376");
}

TEST(static_shared_memory_passes_48_kib_only_from_sm_90_on)
{
    const plan_step step = STEP(.grid = ONE, .block = ONE, .shared = 1024);
    const resources most = {.static_shared = 48 * 1024}, more = {.static_shared = 48 * 1024 + 1};
    assert_ok(fits(89, step, most));
    assert_fails(fits(80, step, more), TUNE_LIMIT, "49153 bytes of static shared memory");
    assert_fails(fits(89, step, more), TUNE_LIMIT, "the limit is 49152");
    assert_ok(fits(90, step, more));
    assert_ok(fits(120, step, more));
}

static tune_status registers_fit(int threads, int registers)
{
    return fits(90, STEP(.grid = ONE, .block = {threads, 1, 1}),
                (resources){.registers = registers});
}

TEST(registers_are_counted_as_the_hardware_does)
{
    assert_ok(registers_fit(1024, 64));
    assert_ok(registers_fit(256, 255));
    assert_ok(registers_fit(288, 168));
    assert_fails(registers_fit(1024, 65), TUNE_LIMIT, "1024 threads of 65 registers");
    assert_fails(registers_fit(288, 169), TUNE_LIMIT, "288 threads"); /* nine warps count as 12 */
}

static tune_status cluster_fits(int arch, int64_t x, int64_t y)
{
    return fits(arch, (plan_step){.grid = {64, 6, 1}, .block = ONE, .cluster = {x, y, 1}},
                (resources){0});
}

TEST(clusters)
{
    assert_ok(cluster_fits(90, 8, 2));
    assert_ok(cluster_fits(80, 1, 1));
    assert_fails(cluster_fits(90, 1, 4), TUNE_LIMIT, "cluster.y is 4");
    assert_fails(cluster_fits(90, 0, 1), TUNE_LIMIT, "cluster.x is 0");
    assert_fails(cluster_fits(90, (INT64_C(1) << 32) + 1, 1), TUNE_LIMIT, "cluster.x");
    assert_fails(cluster_fits(80, 2, 1), TUNE_LIMIT, "sm_90");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_and_grids),
        cmocka_unit_test(static_and_dynamic_shared_memory_add_up),
        cmocka_unit_test(static_shared_memory_passes_48_kib_only_from_sm_90_on),
        cmocka_unit_test(registers_are_counted_as_the_hardware_does),
        cmocka_unit_test(clusters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
