/* Which configuration answers. Times are made up, but for the matmul recording's. */
#include "unit/test_lookup.h"

#include "base/random.h"

#include <math.h>

TEST(the_case_gives_the_answers_that_it_lists)
{
    static const struct {
        const char *device, *says;
        int arch;
        unsigned rows, cols, across;
    } listed[] = {
        {"Card A", "exact 256 4", 0, 1024, 1024, 1},
        {"Card A", "near 256 4", 0, 1000, 1000, 1},
        {"Card A", "near 512 1", 0, 1023, 1023, 2},
        {"Card A", "near 1024 4", 0, 20, 60000, 15},
        {"Card A NVL", "borrowed 256 4", 90, 1024, 1024, 1},
        {"Card B", "far 128 1", 0, 4096, 4096, 32},
    };
    store_case();
    for (size_t i = 0; i < COUNT(listed); i++) {
        const tune_answer *a;
        assert_says(listed[i].device, listed[i].arch, listed[i].rows, listed[i].cols,
                    listed[i].says);
        assert_ok(ask(listed[i].device, listed[i].arch, listed[i].rows, listed[i].cols, &a));
        const unsigned grid[] = {listed[i].across, listed[i].rows, 1};
        assert_memory_equal(tune_answer_step(a, 0)->grid, grid, sizeof grid);
        tune_answer_release(a);
    }
}

TEST(far_starts_beyond_eight_times_and_trusts_only_a_filled_gpu)
{
    store(SCALE(DEFAULT), HEADER "Idle,sm_90,16x64,64,1,1,\nFull,sm_90,1024x64,64,1,1,\n");
    assert_says("Idle", 0, 128, 512, "near 64 1");
    assert_says("Idle", 0, 129, 64, "far 128 1");
    assert_says("Idle", 0, 16, 7, "far 128 1");
    assert_says("Full", 0, 16384, 64, "far 64 1");
}

TEST(with_no_default_a_far_winner_answers_or_nothing_does)
{
    store(SCALE(""), HEADER "A,sm_90,16x64,64,4,1,\n");
    assert_says("A", 0, 4096, 4096, "far 64 4");
    const tune_answer *a;
    assert_fails(ask("A", 0, 16, 63, &a), TUNE_NO_ANSWER, "scale suits size 16x63");
    assert_null(a);
}

TEST(the_default_answers_when_nothing_measured_suits)
{
    store(SCALE(DEFAULT), HEADER "A,sm_90,16x64,64,4,1,\n");
    assert_says("A", 0, 16, 63, "default 128 1");
    const tune_answer *a;
    assert_ok(ask("A", 0, 16, 63, &a));
    assert_true(tune_answer_time_us(a) == 0);
    assert_null(tune_answer_tuned_size(a));
    assert_null(tune_answer_tuned_device(a));
    assert_null(tune_answer_origin(a));
    tune_answer_release(a);
    assert_says("A", 0, 65536, 63, "no answer"); /* its grid is too tall */
}

TEST(the_nearest_architecture_lends)
{
    store(SCALE(""), HEADER "Old,sm_80,1000x1000,32,1,1,\nNew,sm_90,512x512,64,1,9,\n");
    assert_says("Other", 90, 1000, 1000, "borrowed 64 1");
    assert_says("Other", 80, 512, 512, "borrowed 32 1");
    assert_says("Other", 100, 1000, 1000, "borrowed 64 1");
    assert_says("Other", 0, 1000, 1000, "borrowed 32 1");
    assert_says("New", 80, 512, 512, "borrowed 32 1");
    assert_contains(said(NULL, 0, 512, 512), "several GPUs");
}

TEST(the_lender_is_the_card_most_alike_in_shared_memory_and_threads)
{
    store(SCALE(""), HEADER "RTX 3090,sm_86,512x512,32,1,1,\nH100,sm_90,512x512,64,1,1,\n"
                            "B200,sm_100,512x512,128,1,1,\n");
    assert_says("RTX 4090", 89, 512, 512, "borrowed 32 1");
    assert_says("RTX 5090", 120, 512, 512, "borrowed 32 1");
    assert_says("A100", 80, 512, 512, "borrowed 64 1");
    assert_says("B300", 103, 512, 512, "borrowed 128 1");
}

TEST(what_is_borrowed_fits_the_card)
{
    store(SCALE("shared = function(BLOCK) return 200 * BLOCK end,"
                "cluster = function(WIDTH) return 1, WIDTH end"),
          HEADER "A,sm_90,512x512,1024,1,1,\nA,sm_90,512x512,32,4,2,\nA,sm_90,512x512,512,1,3,\n"
                 "A,sm_90,512x512,256,1,4,\nA,sm_90,512x512,64,1,5,\n");
    assert_says("B", 90, 512, 512, "borrowed 1024 1");
    assert_says("B", 120, 512, 512, "borrowed 32 4");
    assert_says("B", 80, 512, 512, "borrowed 512 1");
    assert_says("B", 86, 512, 512, "borrowed 256 1");
    assert_says("B", 0, 512, 512, "borrowed 64 1");
}

TEST(a_card_of_unknown_architecture_keeps_what_it_ran)
{
    store(SCALE("shared = function(BLOCK) return 200 * BLOCK end"),
          HEADER "A,,512x512,1024,1,1,\nA,,512x512,64,1,5,\n");
    assert_says("A", 0, 512, 512, "exact 1024 1");
    assert_says("A", 0, 500, 500, "near 1024 1");
    assert_says("A", 75, 500, 500, "near 64 1");
}

TEST(a_variant_must_suit_the_architecture_and_the_size)
{
    store(SCALE("variants = { { name = 'plain' }, { name = 'new',"
                " constraints = { function(device) return device.cc >= 90 end },"
                " args = { { 'cells', 'i32', value = function(rows, cols) return rows * cols end } "
                "} } }"),
          "device,arch,size,variant,BLOCK,WIDTH,time_ms\n"
          "A,sm_90,512x512,new,256,1,1\nA,sm_90,512x512,plain,64,1,2\n");
    assert_says("B", 90, 512, 512, "borrowed 256 1");
    assert_says("B", 80, 512, 512, "borrowed 64 1");
    assert_says("A", 0, 60000, 60000, "far 64 1");
    const tune_answer *a;
    assert_fails(ask("A", 0, 1, INT64_C(1) << 31, &a), TUNE_TOO_LARGE, "does not fit");
}

TEST(of_two_cards_with_one_name_the_tuned_one_answers)
{
    store(SCALE("name = 'other'"),
          "device,arch,sms,size,BLOCK,WIDTH,time_ms\nA,sm_90,132,8,32,1,1\n");
    store(SCALE(""), "device,arch,sms,size,BLOCK,WIDTH,time_ms\nA,sm_90,114,8,64,1,1\n");
    assert_says("A", 0, 8, 8, "exact 64 1");
}

TEST(of_two_records_of_one_card_the_fuller_answers)
{
    store(SCALE(""),
          "device,arch,sms,size,BLOCK,WIDTH,time_ms\nA,sm_90,132,8,32,1,2\nA,,,8,64,1,1\n");
    assert_says("A", 0, 8, 8, "exact 32 1");
}

TEST(a_default_known_to_be_wrong_never_answers)
{
    store(SCALE(DEFAULT), HEADER "Nothing right,sm_90,64x64,128,1,,wrong_output\n");
    assert_says("Nothing right", 0, 64, 64, "no answer");
    assert_says("Nothing right", 0, 100, 100, "no answer");
    assert_says("Unknown", 90, 100, 100, "no answer");
    store(SCALE(DEFAULT), HEADER "A,sm_90,16x64,64,4,1,\n");
    close_handle();
    assert_says("A", 0, 4096, 4096, "far 64 4");
    assert_says("A", 0, 16, 63, "no answer");
}

TEST(a_crash_counts_against_the_default_on_its_card_and_a_timeout_at_its_size)
{
    store(SCALE(DEFAULT), HEADER "A,sm_90,16x64,64,4,1,\nA,sm_90,2x4,128,1,,crash\n"
                                 "B,sm_90,16x64,64,4,1,\nB,sm_90,999x999,32,1,,crash\n"
                                 "B,sm_90,999x999,128,1,,timeout\n");
    assert_says("A", 0, 4096, 4096, "far 64 4");
    assert_says("B", 0, 4096, 4096, "far 128 1");
    assert_says("B", 0, 999, 999, "no answer");
}

TEST(a_winner_that_is_wrong_elsewhere_answers_only_where_it_was_checked)
{
    store(SCALE(""), HEADER "A,sm_90,1024x1024,256,1,1,\nA,sm_90,1024x1024,64,1,2,\n"
                            "A,sm_90,100x100,256,1,,out_of_bounds\nA,sm_90,100x100,32,1,1,\n");
    assert_says("A", 0, 1024, 1024, "exact 256 1");
    assert_says("A", 0, 1000, 1000, "near 64 1");
    assert_says("B", 90, 1000, 1000, "borrowed 64 1");
}

TEST(stale_rows_never_answer)
{
    store(SCALE(""), HEADER "A,sm_90,64x64,32,1,1,\nA,sm_90,128x128,256,1,1,\n"
                            "A,sm_90,64x64,64,1,,wrong_output\n");
    store(SCALE("flags = '-DNEW'"), HEADER "A,sm_90,64x64,64,1,5,\n");
    assert_says("A", 0, 64, 64, "exact 64 1");
    assert_says("A", 0, 128, 128, "near 64 1");
}

TEST(origin_counts_before_cache_mode_and_both_before_time)
{
#define MODES "device,size,cache,BLOCK,WIDTH,time_ms\n"
    store_as(DB, ORIGIN_REPLAYED, spec_of(SCALE("")), MODES "A,1,cold,32,1,1\nA,2,cold,32,1,1\n");
    store_as(DB, ORIGIN_IMPORTED, spec_of(SCALE("")), MODES "A,2,cold,64,1,2\nA,3,cold,64,1,2\n");
    store_as(DB, ORIGIN_MEASURED, spec_of(SCALE("")),
             MODES "A,3,warm,128,1,3\nA,4,warm,128,1,3\nA,4,cold,256,1,4\nA,5,cold,256,1,4\n");
    static const char *const says[] = {"exact 32 1", "exact 64 1", "exact 128 1", "exact 256 1"};
    static const char *const origins[] = {"replayed", "imported", "measured", "measured"};
    for (int n = 1; n <= 4; n++) {
        const tune_answer *a;
        assert_says(NULL, 0, n, n, says[n - 1]);
        assert_ok(ask(NULL, 0, n, n, &a));
        assert_string_equal(tune_answer_origin(a), origins[n - 1]);
        tune_answer_release(a);
    }
    close_handle();
    assert_ok(tune_open(DB, TUNE_PREFER_WARM, &handle, &err));
    assert_says("A", 0, 4, 4, "exact 128 1");
    assert_says("A", 0, 5, 5, "exact 256 1");
}

TEST(sizes_that_floats_cannot_tell_apart_are_each_exact)
{
    buffer csv = {0};
    buffer_add_text(&csv, HEADER);
    for (int i = 0; i < 20; i++)
        buffer_printf(&csv, "A,sm_90,1x%d,%d,1,1,\n", 1000000000 + i, i == 19 ? 64 : 32);
    store(SCALE(""), csv.data);
    buffer_free(&csv);
    assert_says("A", 0, 1, 1000000019, "exact 64 1");
    assert_says("A", 0, 1, 1000000000, "exact 32 1");
}

TEST(of_two_sizes_that_are_as_near_the_larger_answers)
{
    store(SCALE(""), HEADER "A,sm_90,64x16,32,1,1,\nA,sm_90,64x64,64,1,1,\n"
                            "A,sm_90,64x256,128,1,1,\nA,sm_90,256x256,256,1,1,\n");
    assert_says("A", 0, 64, 32, "near 64 1");
    assert_says("A", 0, 64, 128, "near 128 1");
    assert_says("A", 0, 128, 256, "near 256 1");
}

enum { MANY_SIZES = 900 };

static double squared_distance(const int64_t *a, const int64_t *b)
{
    return pow(log2((double)a[0] / (double)b[0]), 2) + pow(log2((double)a[1] / (double)b[1]), 2);
}

/* A third have one volume, and a third are on another record of the same card. */
static void store_many_sizes(rng *r, int64_t sizes[MANY_SIZES][2])
{
    buffer csv = {0};
    buffer_add_text(&csv, "device,arch,sms,size,BLOCK,WIDTH,time_ms\nB,sm_90,,77x77,32,1,1\n");
    for (int i = 0; i < MANY_SIZES; i++) {
        do
            sizes[i][0] = 1 + (int64_t)rng_below(r, UINT64_C(2) << rng_below(r, 14));
        while (i % 3 == 0 && 720720 % sizes[i][0] != 0);
        sizes[i][1] = i % 3 == 0 ? 720720 / sizes[i][0] : (int64_t)exp2(14 * rng_unit(r));
        buffer_printf(&csv, "A,sm_90,%s,%dx%d,32,1,1\n", rng_below(r, 3) ? "132" : "",
                      (int)sizes[i][0], (int)sizes[i][1]);
    }
    store(SCALE(""), csv.data);
    buffer_free(&csv);
}

TEST(the_nearest_of_many_sizes_answers_whatever_was_asked_before)
{
    rng r = {2};
    static int64_t sizes[MANY_SIZES][2];
    store_many_sizes(&r, sizes);
    for (int n = 0; n < 2 * MANY_SIZES; n++) {
        const int64_t any[] = {(int64_t)exp2(15 * rng_unit(&r)), (int64_t)exp2(22 * rng_unit(&r))};
        const int64_t *asked = n % 2 ? sizes[n / 2] : any;
        double least = INFINITY;
        for (int i = 0; i < MANY_SIZES; i++)
            least = fmin(least, squared_distance(asked, sizes[i]));
        const tune_answer *a;
        assert_ok(ask("A", 0, asked[0], asked[1], &a));
        assert_true(squared_distance(asked, tune_answer_tuned_size(a)) <= least * 1.0001);
        assert_int_equal(tune_answer_match(a) == TUNE_MATCH_EXACT, least == 0);
        tune_answer_release(a);
        if (n % 25 == 0)
            close_handle();
    }
    assert_says("B", 0, 16000, 16000, "far 32 1");
}

TEST(a_lookup_reads_only_the_sizes_around_its_own)
{
    buffer csv = {0};
    buffer_add_text(&csv, HEADER);
    for (int n = 1; n <= 500; n++)
        buffer_printf(&csv, "A,sm_90,%dx%d,32,1,1,\n", n, n);
    store(SCALE(""), csv.data);
    buffer_free(&csv);
    run_sql(DB, "UPDATE problems SET size = 'spoilt' WHERE size = '490x490'");
    assert_says("A", 0, 100, 101, "near 32 1");
    assert_contains(said("A", 0, 480, 481), "is damaged");
    assert_says("A", 0, 200, 201, "near 32 1");
}

TEST(a_card_with_only_sizes_of_an_earlier_rank_is_not_tuned)
{
    store(SCALE("size = 'cols', grid = 1"), HEADER "A,sm_90,64,32,1,1,\n");
    store(SCALE(""), HEADER "B,sm_90,64x64,64,1,1,\n");
    assert_says("A", 0, 64, 64, "borrowed 64 1");
    assert_says(NULL, 0, 64, 64, "exact 64 1");
}

static void assert_macros_have(const char *device, int arch, int64_t cols, const char *line)
{
    const tune_answer *a;
    assert_ok(ask(device, arch, 64, cols, &a));
    assert_contains(tune_answer_macros(a), line);
    tune_answer_release(a);
}

TEST(macros_follow_the_device_and_the_size_asked)
{
    store(SCALE("defines = { CC = function(device) return device.cc end }"),
          HEADER "A,sm_90,64x64,32,1,1,\n");
    assert_macros_have("A", 0, 64, "#define CC 90\n");
    assert_macros_have("B", 80, 64, "#define CC 80\n");
    assert_macros_have("A", 0, 65, "#define CC 90\n");
    close_handle();
    store(SCALE("defines = function(cols) return { COLS = cols } end"),
          HEADER "A,sm_90,64x64,32,1,1,\n");
    assert_macros_have("A", 0, 64, "#define COLS 64\n");
    assert_macros_have("A", 0, 65, "#define COLS 65\n");
}

static int64_t matmul_blocks(int64_t m, int64_t n, int64_t k, int64_t *tile)
{
    const tune_answer *a;
    assert_ok(tune_lookup(handle, "matmul", NULL, 0, (int64_t[]){m, n, k}, 3, &a, &err));
    const unsigned *grid = tune_answer_step(a, 0)->grid;
    const int64_t blocks = (int64_t)grid[0] * grid[1];
    *tile = int_of(a, "BM") * int_of(a, "BN");
    tune_answer_release(a);
    return blocks;
}

TEST(the_forecast_gives_a_thin_product_smaller_tiles_than_the_nearest_winner)
{
    store_files("matmul", TESTS_DIR "/../kernels_src/matmul/f32.csv");
    assert_ok(tune_open(DB, 0, &handle, &err));
    int64_t nearest_tile, tile;
    matmul_blocks(2048, 2048, 2048, &nearest_tile);
    assert_true(400 * 4000 / nearest_tile < 132); /* it would leave SMs idle */
    assert_true(matmul_blocks(400, 4000, 4000, &tile) >= 132);
    assert_true(tile < nearest_tile);
}

#define FLOPS "flops = function(rows, cols) return rows * cols end,"

TEST(the_forecast_avoids_a_last_wave_that_is_nearly_empty)
{
    static const char csv[] =
        "device,arch,sms,size,BLOCK,WIDTH,time_ms\n"
        "Known,sm_90,100,100x1024,1024,1,1\nKnown,sm_90,100,100x1024,128,1,1.2\n"
        "Unknown,sm_90,,100x1024,1024,1,1\nUnknown,sm_90,,100x1024,128,1,1.2\n";
    store(SCALE(FLOPS), csv);
    assert_says("Known", 0, 101, 1024, "near 128 1");
    assert_says("Known", 0, 200, 1024, "near 1024 1");
    assert_says("Unknown", 0, 101, 1024, "near 1024 1");
}

TEST(the_forecast_counts_a_last_round_that_does_not_fill_an_sm)
{
    store(SCALE(FLOPS), "device,arch,sms,size,BLOCK,WIDTH,time_ms\n"
                        "A,sm_90,100,200x1024,1024,1,1\nA,sm_90,100,200x1024,128,1,1.05\n");
    assert_says("A", 0, 300, 1024, "near 1024 1");
    close_handle();
    run_sql(DB, "UPDATE measurements SET registers = 32");
    assert_says("A", 0, 300, 1024,
                "near 128 1"); /* an SM holds two of the large blocks, not three */
    assert_says("A", 0, 400, 1024, "near 1024 1");
}

TEST(the_forecast_prefers_larger_tiles_where_rows_are_not_aligned)
{
    store(SCALE(FLOPS "grid = function(rows, cols, BLOCK) return tune.cdiv(cols, BLOCK), "
                      "tune.cdiv(rows, BLOCK) end"),
          "device,arch,sms,size,BLOCK,WIDTH,time_ms\n"
          "A,sm_90,100,6400x6400,32,1,1\nA,sm_90,100,6400x6400,64,1,1.01\n");
    assert_says("A", 0, 6400, 6396, "near 32 1");
    assert_says("A", 0, 6400, 6399, "near 64 1");
}

/* WIDTH=4 splits the columns among as many blocks as fill the card. */
TEST(the_forecast_splits_work_by_the_card_asked_whichever_came_first)
{
    store(SCALE(FLOPS "grid = function(rows, cols, WIDTH, device) local tiles = tune.cdiv(rows, 32)"
                      " return tiles, math.max(1, math.min(WIDTH // 4 * device.sms // tiles,"
                      " cols // 256)) end"),
          "device,arch,sms,size,BLOCK,WIDTH,time_ms\n"
          "Small,sm_90,2,3200x65536,32,1,50\nSmall,sm_90,2,3200x65536,32,4,55\n"
          "Big,sm_90,100,3200x65536,32,1,1\nBig,sm_90,100,3200x65536,32,4,1.1\n");
    assert_says("Big", 0, 800, 65536, "near 32 4");
    close_handle();
    assert_says("Small", 0, 800, 65536, "near 32 1");
    assert_says("Big", 0, 800, 65536, "near 32 4");
}

static const struct {
    const char *name;
    int arch, shared_kib;
} cards[] = {{"A", 90, 227}, {"B", 80, 163}, {"C", 86, 99}, {"D", 75, 64}, {"E", 0, 48}};

/* The spec below, said again in C. */
static bool is_valid(size_t card, int64_t rows, int64_t cols, int64_t block, int64_t width)
{
    return cols % width == 0 && block <= 32 * cols && (block != 64 || cards[card].arch >= 80) &&
           200 * block <= 1024 * cards[card].shared_kib && rows <= 65535;
}

static int64_t any_extent(rng *r, int bits)
{
    return 1 + (int64_t)rng_below(r, UINT64_C(2) << rng_below(r, (uint64_t)bits));
}

static void store_at_random(rng *r, bool with_flops)
{
#define STRICT                                                                                     \
    DEFAULT "shared = function(BLOCK) return 200 * BLOCK end, constraints = {"                     \
            " function(cols, WIDTH) return cols % WIDTH == 0 end,"                                 \
            " function(cols, BLOCK) return BLOCK <= 32 * cols end,"                                \
            " function(device, BLOCK) return BLOCK ~= 64 or device.cc >= 80 end },"
    buffer csv = {0};
    buffer_add_text(&csv, "device,arch,sms,size,BLOCK,WIDTH,time_ms\n");
    for (int n = 0; n < 12; n++) {
        const size_t card = rng_below(r, 2);
        const int rows = (int)any_extent(r, 14), cols = (int)any_extent(r, 14);
        for (int i = 0; i < 12; i++)
            if (is_valid(card, rows, cols, 32 << i / 2, i % 2 ? 4 : 1) && rng_below(r, 3))
                buffer_printf(&csv, "%s,sm_%d,100,%dx%d,%d,%d,%d\n", cards[card].name,
                              cards[card].arch, rows, cols, 32 << i / 2, i % 2 ? 4 : 1,
                              1 + (int)rng_below(r, 99));
    }
    store(with_flops ? SCALE(STRICT "flops = function(rows, cols) return rows * cols end")
                     : SCALE(STRICT),
          csv.data);
    buffer_free(&csv);
}

/* Returns the match, or -1 for none. */
static int check_any_question(rng *r)
{
    const size_t card = rng_below(r, COUNT(cards));
    const int64_t rows = any_extent(r, 17), cols = any_extent(r, 20);
    const tune_answer *a;
    if (ask(cards[card].name, cards[card].arch, rows, cols, &a) != TUNE_OK) {
        assert_int_equal(err.status, TUNE_NO_ANSWER);
        assert_false(is_valid(card, rows, cols, 128, 1));
        return -1;
    }
    const int64_t block = int_of(a, "BLOCK"), width = int_of(a, "WIDTH");
    const tune_step *step = tune_answer_step(a, 0);
    assert_true(is_valid(card, rows, cols, block, width));
    assert_int_equal(step->block[0], block);
    assert_int_equal(step->grid[0], (cols + block * width - 1) / (block * width));
    assert_int_equal(step->grid[1], rows);
    assert_int_equal(step->shared_bytes, 200 * block);
    const int match = tune_answer_match(a);
    tune_answer_release(a);
    return match;
}

TEST(every_answer_is_valid_at_the_size_asked)
{
    rng r = {1};
    int seen[TUNE_MATCH_DEFAULT + 2] = {0};
    for (int round = 0; round < 20; round++) {
        store_at_random(&r, round % 2);
        for (int n = 0; n < 3000; n++)
            seen[1 + check_any_question(&r)]++;
        close_handle();
        assert_int_equal(unlink(DB), 0);
    }
    for (size_t i = 0; i < COUNT(seen); i++)
        assert_true(seen[i] > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOOKUP_TEST(the_case_gives_the_answers_that_it_lists),
        LOOKUP_TEST(far_starts_beyond_eight_times_and_trusts_only_a_filled_gpu),
        LOOKUP_TEST(with_no_default_a_far_winner_answers_or_nothing_does),
        LOOKUP_TEST(the_default_answers_when_nothing_measured_suits),
        LOOKUP_TEST(the_nearest_architecture_lends),
        LOOKUP_TEST(the_lender_is_the_card_most_alike_in_shared_memory_and_threads),
        LOOKUP_TEST(what_is_borrowed_fits_the_card),
        LOOKUP_TEST(a_card_of_unknown_architecture_keeps_what_it_ran),
        LOOKUP_TEST(a_variant_must_suit_the_architecture_and_the_size),
        LOOKUP_TEST(of_two_cards_with_one_name_the_tuned_one_answers),
        LOOKUP_TEST(of_two_records_of_one_card_the_fuller_answers),
        LOOKUP_TEST(a_default_known_to_be_wrong_never_answers),
        LOOKUP_TEST(a_crash_counts_against_the_default_on_its_card_and_a_timeout_at_its_size),
        LOOKUP_TEST(a_winner_that_is_wrong_elsewhere_answers_only_where_it_was_checked),
        LOOKUP_TEST(stale_rows_never_answer),
        LOOKUP_TEST(origin_counts_before_cache_mode_and_both_before_time),
        LOOKUP_TEST(sizes_that_floats_cannot_tell_apart_are_each_exact),
        LOOKUP_TEST(of_two_sizes_that_are_as_near_the_larger_answers),
        LOOKUP_TEST(the_nearest_of_many_sizes_answers_whatever_was_asked_before),
        LOOKUP_TEST(a_lookup_reads_only_the_sizes_around_its_own),
        LOOKUP_TEST(a_card_with_only_sizes_of_an_earlier_rank_is_not_tuned),
        LOOKUP_TEST(macros_follow_the_device_and_the_size_asked),
        LOOKUP_TEST(the_forecast_gives_a_thin_product_smaller_tiles_than_the_nearest_winner),
        LOOKUP_TEST(the_forecast_avoids_a_last_wave_that_is_nearly_empty),
        LOOKUP_TEST(the_forecast_counts_a_last_round_that_does_not_fill_an_sm),
        LOOKUP_TEST(the_forecast_prefers_larger_tiles_where_rows_are_not_aligned),
        LOOKUP_TEST(the_forecast_splits_work_by_the_card_asked_whichever_came_first),
        LOOKUP_TEST(every_answer_is_valid_at_the_size_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
