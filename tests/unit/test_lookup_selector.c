/* Lookups in the range of a selector. The selectors are built by hand, and times are made up. */
#include "unit/test_lookup.h"

#include "db/selectors.h"

#define TUNED HEADER "A,sm_90,64x64,32,1,1,\nA,sm_90,4096x4096,32,1,1,\n"

typedef struct {
    int block, width;
} member;

/* A selector over square bounds. It ranks its members in the order given, and in reverse above
 * `turns_at` rows. Each member was timed at 100x100 and at 200x200. */
typedef struct {
    const char *script; /* SCALE("") by default */
    int64_t least, most, turns_at;
    origin origin;
    cache_mode cache;
    member members[4];
} sketch;

static size square(int64_t extent)
{
    return (size){2, {extent, extent}};
}

static point point_of(const layout *layout, member m)
{
    char json[64];
    snprintf(json, sizeof json, "{\"BLOCK\":%d,\"WIDTH\":%d}", m.block, m.width);
    return point_of_json(layout, json);
}

/* A member's only trait is its position, which the tree's first three levels read. */
static selector_tree tree_turning_at(int64_t rows)
{
    selector_tree tree = {
        .threshold = {0.5F, 1.5F, 2.5F, rows ? (float)rows : 1e9F},
        .feature = {TUNE_RULE1_TRAIT, TUNE_RULE1_TRAIT, TUNE_RULE1_TRAIT, TUNE_RULE1_EXTENT}};
    for (int leaf = 0; leaf < (int)COUNT(tree.leaf); leaf++)
        tree.leaf[leaf] = (short)((leaf & 8 ? -1 : 1) * __builtin_popcount(leaf & 7));
    return tree;
}

static selector selector_of(const sketch *k, const layout *layout)
{
    selector s = {.range = domain_of_all(2), .probe_count = 2, .expected_loss = 1.25};
    s.range.least = square(k->least ? k->least : 64);
    s.range.most = square(k->most ? k->most : 4096);
    for (size_t i = 0; i < COUNT(k->members) && k->members[i].block; i++) {
        const selector_member m = {.point = point_of(layout, k->members[i]),
                                   .time_count = 2,
                                   .times = {{square(100), 7}, {square(200), 9}}};
        const member_shape shape = {.blocks = 1, .threads = 32, .traits = {(float)i}};
        buffer_add(&s.members, &m, sizeof m);
        buffer_add(&s.shapes, &shape, sizeof shape);
    }
    const selector_tree tree = tree_turning_at(k->turns_at);
    buffer_add(&s.trees, &tree, sizeof tree);
    return s;
}

/* For card A, which must be stored. */
static void store_selector(sketch k)
{
    spec *s = spec_of(k.script ? k.script : SCALE(""));
    const layout *layout = &spec_about(s)->layout;
    SCOPED(selector) built = selector_of(&k, layout);
    cover_key key = {0, spec_own_hash(spec_files(s)), device_named("A", 90), k.cache, k.origin};
    db *d;
    assert_ok(db_open(DB, DB_WRITE, &d, &err));
    assert_ok(db_begin(d, &err));
    assert_ok(db_find_kernel(d, "scale", &key.kernel, &err));
    assert_ok(db_put_selector(d, &key, &built, layout, 1, &err));
    assert_ok(db_end(d, TUNE_OK, &err));
    db_close(d);
    spec_close(s);
    close_handle();
}

static void store_measured(const char *csv)
{
    store_as(DB, ORIGIN_MEASURED, spec_of(SCALE("")), csv);
    close_handle();
}

/* The members are checked around 64x64, where all are slower than the winner. */
static void store_tuned(void)
{
    store_measured(TUNED "A,sm_90,64x64,256,4,2,\nA,sm_90,64x64,128,1,3,\nA,sm_90,64x64,64,1,4,\n");
}

static void store_three_members(void)
{
    store_tuned();
    store_selector((sketch){.turns_at = 1000, .members = {{256, 4}, {128, 1}, {64, 1}}});
}

/* "CHECKED LOSS TIME at ROWS". Valid until the next call. */
static const char *evidence(const char *device, int64_t rows, int64_t cols)
{
    static char text[64];
    const tune_answer *a;
    assert_ok(ask(device, 90, rows, cols, &a));
    snprintf(text, sizeof text, "%s %g %g at %d", tune_checked_name(tune_answer_checked(a)),
             tune_answer_expected_loss(a), tune_answer_time_us(a),
             (int)tune_answer_tuned_size(a)[0]);
    tune_answer_release(a);
    return text;
}

TEST(the_ranking_decides_inside_the_range_and_the_nearest_size_outside)
{
    store_three_members();
    assert_says("A", 0, 1000, 128, "near 256 4");
    assert_says("A", 0, 1001, 128, "near 64 1");
    assert_says("A", 0, 64, 4096, "near 256 4"); /* more than 8 times from both tuned sizes */
    assert_says("A", 0, 63, 128, "near 32 1");
    assert_says("A", 0, 4096, 4100, "near 32 1");
}

TEST(a_tuned_size_keeps_its_winner)
{
    store_three_members();
    assert_says("A", 0, 64, 64, "exact 32 1");
    assert_says("A", 0, 4096, 4096, "exact 32 1");
}

TEST(a_member_that_breaks_a_constraint_gives_way)
{
    store_three_members();
    assert_says("A", 0, 100, 127, "near 128 1");
    store_selector((sketch){.members = {{256, 4}}});
    assert_says("A", 0, 100, 127, "near 32 1");
}

TEST(a_member_with_a_fault_at_any_size_gives_way)
{
    store_three_members();
    store_measured(HEADER "A,sm_90,4096x4096,256,4,,wrong_output\n");
    assert_says("A", 0, 100, 128, "near 128 1");
    store_measured(HEADER
                   "A,sm_90,4096x4096,128,1,,out_of_bounds\nA,sm_90,4096x4096,64,1,,crash\n");
    assert_says("A", 0, 100, 128, "near 32 1");
}

TEST(a_member_is_served_only_where_its_checks_allow)
{
    store_three_members();
    run_sql(DB, "UPDATE served_sizes SET multiple = '8x1' WHERE config LIKE '%256%'");
    assert_says("A", 0, 104, 128, "near 256 4");
    assert_says("A", 0, 100, 128, "near 128 1");
    store_selector((sketch){.members = {{512, 1}, {256, 4}}}); /* the first was never checked */
    assert_says("A", 0, 104, 128, "near 256 4");
    assert_says("A", 0, 100, 128, "near 32 1");
}

TEST(an_edit_to_the_spec_retires_the_selector)
{
    store(SCALE(""), TUNED);
    store_selector((sketch){.origin = ORIGIN_IMPORTED, .members = {{256, 1}}});
    assert_says("A", 0, 100, 128, "near 256 1");
    store(SCALE("flags = '-DNEW'"), TUNED);
    assert_ok(tune_reload(handle, &err));
    assert_says("A", 0, 100, 128, "near 32 1");
}

TEST(the_narrowest_range_answers)
{
    store_tuned();
    store_selector((sketch){.least = 64, .most = 512, .members = {{128, 1}}});
    store_selector((sketch){.members = {{256, 4}}});
    store_selector((sketch){.least = 100, .most = 200, .members = {{64, 1}}});
    assert_says("A", 0, 128, 128, "near 64 1");
    assert_says("A", 0, 128, 256, "near 128 1");
    assert_says("A", 0, 128, 1024, "near 256 4");
}

TEST(a_selector_never_outranks_rows_of_a_better_origin)
{
    store(SCALE(""), TUNED);
    store_selector((sketch){.origin = ORIGIN_REPLAYED, .members = {{64, 1}}});
    assert_says("A", 0, 100, 128, "near 32 1");
    store_selector((sketch){.origin = ORIGIN_IMPORTED, .members = {{128, 1}}});
    assert_says("A", 0, 100, 128, "near 128 1");
    store_tuned();
    assert_says("A", 0, 100, 128, "near 32 1");
}

TEST(each_cache_mode_has_its_own_selector)
{
    store_three_members();
    store_selector((sketch){.cache = CACHE_WARM, .members = {{64, 1}}});
    store_measured("device,arch,size,cache,BLOCK,WIDTH,time_ms\nA,sm_90,64x64,warm,32,1,1\n");
    assert_says("A", 0, 100, 128, "near 256 4");
    close_handle();
    assert_ok(tune_open(DB, TUNE_PREFER_WARM, &handle, &err));
    assert_says("A", 0, 100, 128, "near 64 1");
    assert_says("A", 0, 1000, 4000, "near 256 4"); /* the nearest size was tuned only cold */
}

TEST(another_card_borrows_the_first_member_that_fits_it)
{
    static const char script[] = SCALE("shared = function(BLOCK) return 200 * BLOCK end");
    store(script, TUNED);
    store_selector((sketch){script, .origin = ORIGIN_IMPORTED, .members = {{1024, 1}, {256, 1}}});
    assert_says("B", 90, 100, 128, "borrowed 1024 1");
    assert_says("B", 86, 100, 128, "borrowed 256 1");
    store(script, HEADER "B,sm_86,64x64,64,1,1,\n");
    assert_ok(tune_reload(handle, &err));
    assert_says("B", 86, 100, 128, "near 64 1");
}

TEST(an_answer_rests_on_the_nearest_probe_and_gives_the_selectors_loss)
{
    store_three_members();
    assert_string_equal(evidence("A", 110, 128), "around 1.25 7 at 100");
    assert_string_equal(evidence("A", 900, 900), "around 1.25 9 at 200");
    assert_string_equal(evidence("A", 900, 2000), "no 1.25 9 at 200");
    assert_string_equal(evidence("B", 110, 128), "no 0 7 at 100");
    assert_string_equal(evidence("A", 60, 60), "around 0 1000 at 64");
}

TEST(only_a_settled_winner_has_a_loss_of_one)
{
    store_three_members();
    assert_string_equal(evidence("A", 64, 64), "here 0 1000 at 64");
    close_handle();
    run_sql(DB, "UPDATE problems SET settled = 1");
    assert_string_equal(evidence("A", 64, 64), "here 1 1000 at 64");
    assert_string_equal(evidence("B", 64, 64), "no 0 1000 at 64");
}

TEST(a_damaged_selector_is_named_and_spares_the_tuned_sizes)
{
    static const char *const damages[] = {
        "UPDATE selectors SET model = substr(model, 1, 100)",
        "UPDATE selectors SET model = substr(model, 1, length(model) - 1)",
        "UPDATE selectors SET portfolio = '[]'",
    };
    for (size_t i = 0; i < COUNT(damages); i++) {
        const tune_answer *a;
        store_three_members();
        run_sql(DB, damages[i]);
        assert_fails(ask("A", 0, 100, 128, &a), TUNE_DATABASE, "is damaged");
        assert_fails(ask("A", 0, 100, 128, &a), TUNE_DATABASE, "a selector's");
        assert_says("A", 0, 64, 64, "exact 32 1");
        close_handle();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOOKUP_TEST(the_ranking_decides_inside_the_range_and_the_nearest_size_outside),
        LOOKUP_TEST(a_tuned_size_keeps_its_winner),
        LOOKUP_TEST(a_member_that_breaks_a_constraint_gives_way),
        LOOKUP_TEST(a_member_with_a_fault_at_any_size_gives_way),
        LOOKUP_TEST(a_member_is_served_only_where_its_checks_allow),
        LOOKUP_TEST(an_edit_to_the_spec_retires_the_selector),
        LOOKUP_TEST(the_narrowest_range_answers),
        LOOKUP_TEST(a_selector_never_outranks_rows_of_a_better_origin),
        LOOKUP_TEST(each_cache_mode_has_its_own_selector),
        LOOKUP_TEST(another_card_borrows_the_first_member_that_fits_it),
        LOOKUP_TEST(an_answer_rests_on_the_nearest_probe_and_gives_the_selectors_loss),
        LOOKUP_TEST(only_a_settled_winner_has_a_loss_of_one),
        LOOKUP_TEST(a_damaged_selector_is_named_and_spares_the_tuned_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
