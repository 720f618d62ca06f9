/* What the cover works out with no GPU: tiles from a spec's grid, and the sizes to probe. */
#include "check.h"

#include "engine/cover/probe_sizes.h"
#include "engine/cover/shapes.h"

static member_shape shape_in(spec *s, const char *json)
{
    device h100 = device_named("H100", 90);
    h100.sms = 132;
    size typical;
    member_shape shape;
    assert_ok(size_parse("4096", spec_about(s)->rank, &typical, &err));
    SCOPED(shape_finder) finder = {s, &h100, .typical = &typical};
    const point point = point_of_json(&spec_about(s)->layout, json);
    assert_true(point != NO_POINT);
    assert_ok(shape_find(&finder, point, &shape, &err));
    spec_close(s);
    return shape;
}

static member_shape shape_of(const char *kernel, const char *json)
{
    spec *s;
    assert_ok(spec_open(kernel, &s, &err));
    return shape_in(s, json);
}

TEST(a_persistent_grid_shows_its_tiles_and_a_split_is_no_tile)
{
    const member_shape s =
        shape_of("matmul:type=bf16", "{\"variant\":\"wgmma\",\"BM\":128,\"BN\":160,\"CLUSTER_M\":2,"
                                     "\"CLUSTER_N\":1,\"FILL\":1,\"WHOLE_TILE\":1}");
    assert_memory_equal(s.tile, ((long long[]){256, 160, 0}), 3 * sizeof *s.tile);
    assert_int_equal(s.blocks, 2);
    assert_int_equal(s.threads, 288);
}

static member_shape shape_of_grid(const char *grid)
{
    SCOPED(buffer) text = {0};
    buffer_printf(&text,
                  "return tune.kernel { name = 'k', size = { 'rows', 'cols' }, source = 'empty.cu',"
                  " entry = 'empty', args = {}, params = { B = { 256 } }, block = 256,"
                  " grid = function(rows, cols, B) return %s end }",
                  grid);
    spec *s;
    assert_ok(spec_open_with(TESTS_DIR "/cases/k.lua", buffer_text(&text), NULL, &s, &err));
    return shape_in(s, "{\"B\":256}");
}

TEST(other_grids_get_the_nearest_tiles)
{
    static const struct {
        const char *grid;
        long long tile[2];
    } cases[] = {
        {"rows", {1, 0}},
        {"tune.cdiv(rows * cols, B)", {1, 256}},
        {"math.min(tune.cdiv(cols, 3 * B), 132)", {0, 768}},
        {"132", {0, 0}},
        {"rows // B, cols // B", {0, 0}},
        {"assert(rows > 64) and rows", {0, 0}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const member_shape s = shape_of_grid(cases[i].grid);
        assert_memory_equal(s.tile, cases[i].tile, sizeof cases[i].tile);
        assert_true(s.blocks >= 1);
    }
}

static size random_size(rng *r, int rank)
{
    size s = {.rank = rank};
    for (int i = 0; i < rank; i++)
        s.extent[i] = 1 + (int64_t)rng_below(r, UINT64_C(1) << rng_below(r, 49));
    return s;
}

TEST(probes_stay_in_any_range)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        rng r = {seed};
        const int rank = 1 + (int)rng_below(&r, MAX_RANK);
        const size tuned[] = {random_size(&r, rank), random_size(&r, rank), random_size(&r, rank)};
        const size_domain range = domain_spanning(tuned, 2);
        SCOPED(buffer) misses = {0};
        buffer_add(&misses, tuned, seed % 2 ? sizeof tuned : 0);
        SCOPED(probe_sizes) sizes = {0};
        assert_ok(probe_sizes_start(&range, tuned, 2, &misses, seed, &sizes, &err));
        for (int unusable_draws = 0; unusable_draws < 64; unusable_draws++) {
            const size drawn = probe_sizes_next(&sizes, unusable_draws);
            assert_true(domain_contains(&range, &drawn));
        }
    }
}

TEST(probes_fill_every_part_of_the_range)
{
    const size tuned[] = {{3, {256, 256, 256}}, {3, {4096, 4096, 4096}}};
    const size_domain range = domain_spanning(tuned, 2);
    for (uint64_t seed = 0; seed < 20; seed++) {
        SCOPED(probe_sizes) sizes = {0};
        assert_ok(probe_sizes_start(&range, tuned, 2, &(buffer){0}, seed, &sizes, &err));
        int in_octant[8] = {0}, odd = 0;
        for (int i = 0; i < 160; i++) {
            const int64_t *e = (size[])
            {
                probe_sizes_next(&sizes, 0)
                } -> extent;
            in_octant[(e[0] > 1024) + 2 * (e[1] > 1024) + 4 * (e[2] > 1024)]++;
            odd += (int)((e[0] | e[1] | e[2]) & 1);
        }
        for (int i = 0; i < 8; i++)
            assert_in_range(in_octant[i], 12, 28);
        assert_in_range(odd, 30, 80);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_persistent_grid_shows_its_tiles_and_a_split_is_no_tile),
        cmocka_unit_test(other_grids_get_the_nearest_tiles),
        cmocka_unit_test(probes_stay_in_any_range),
        cmocka_unit_test(probes_fill_every_part_of_the_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
