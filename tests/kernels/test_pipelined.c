/* matmul's pipelined variant on the CPU: its ring, its slices and its splits, at their extremes.
 * Also the cut and the padding that `register` shares with it, and the variant `thin`. */
#include "harness.h"

#include <stdio.h>
#include <string.h>

enum { A, B, BIAS };

typedef struct {
    int bm, bn, bk, tm, tn, stages, slices, fill;
} shape;

static config config_for(const spec *spec, shape s)
{
    char json[200];
    snprintf(json, sizeof json,
             "{\"variant\":\"pipelined\",\"BM\":%d,\"BN\":%d,\"BK\":%d,\"TM\":%d,\"TN\":%d,"
             "\"STAGES\":%d,\"SLICES\":%d,\"FILL\":%d}",
             s.bm, s.bn, s.bk, s.tm, s.tn, s.stages, s.slices, s.fill);
    return config_of(spec, json);
}

static void want_product(trial *t, const char *kernel)
{
    const int64_t m = t->size.extent[0], n = t->size.extent[1], k = t->size.extent[2];
    const bool is_nk = strstr(kernel, "layout=nk"), has_bias = strstr(kernel, "bias=true");
    const bool is_real = t->problem.plan.buffers[A].type != TYPE_I32;
    for (int64_t cell = 0; cell < m * n; cell++) {
        const int64_t row = cell / n, col = cell % n;
        const word first = has_bias ? t->data[BIAS][col] : (word){0};
        double real = first.real;
        uint32_t bits = first.bits;
        for (int64_t i = 0; i < k; i++) {
            const word x = t->data[A][row * k + i],
                       y = t->data[B][is_nk ? col * k + i : i * n + col];
            real += (double)x.real * y.real;
            bits += x.bits * y.bits;
        }
        t->want[BIAS + has_bias][cell] =
            is_real ? (word){.real = (float)real} : (word){.bits = bits};
    }
}

static void check_size(const char *kernel, const char *text)
{
    trial t = trial_create(text);
    want_product(&t, kernel);
    const char *complaint = trial_run(&t);
    if (complaint)
        fail_test("%s", complaint);
    trial_free(&t);
}

/* `sizes` is ended by NULL. */
static void check(const char *kernel, shape s, const char *const *sizes)
{
    spec *spec = open_spec(kernel);
    const config chosen = config_for(spec, s);
    build_kernel(spec, &chosen);
    for (; *sizes; sizes++)
        check_size(kernel, *sizes);
    spec_close(spec);
}

static void the_largest_tile_is_right_at_its_edges(void **state)
{
    (void)state;
    check("matmul", (shape){128, 256, 8, 16, 8, 3, 1, 1},
          (const char *[]){"1", "129x259x19", "130x260x8", "5x8x61", NULL});
}

/* The longest K goes round the ring twice, and the tallest C has more than one group of rows. */
static void slices_add_up(void **state)
{
    (void)state;
    check("matmul:type=i32", (shape){16, 32, 64, 4, 4, 4, 8, 0},
          (const char *[]){"3", "17x33x129", "16x36x577", "150x37x64", NULL});
    check("matmul", (shape){128, 64, 32, 8, 8, 3, 2, 0},
          (const char *[]){"131x67x100", "2x4x1023", NULL});
}

/* The parts are of equal and of unequal lengths, and the first may start before k = 0. */
static void splits_add_up(void **state)
{
    (void)state;
    check("matmul", (shape){16, 128, 32, 8, 8, 4, 4, 1},
          (const char *[]){"1x1x768", "17x131x801", "16x128x1023", NULL});
    check("matmul:type=i32", (shape){32, 32, 32, 4, 4, 3, 2, 1},
          (const char *[]){"3x5x16411", NULL});
}

static void b_may_be_transposed_and_a_bias_added(void **state)
{
    (void)state;
    check("matmul:layout=nk,bias=true", (shape){64, 128, 8, 8, 8, 3, 1, 1},
          (const char *[]){"1", "65x131x19", "5x132x64", "3x129x771", NULL});
    check("matmul:type=i32,layout=nk", (shape){16, 32, 64, 4, 4, 4, 8, 1},
          (const char *[]){"17x33x129", "16x36x577", NULL});
    check("matmul:bias=true", (shape){32, 32, 32, 4, 4, 3, 2, 1},
          (const char *[]){"33x35x40", "33x36x40", "33x35x600", NULL});
}

/* A size, with the blocks of the product and the number of steps that it must be given. */
typedef struct {
    const char *size;
    int blocks, steps;
} planned;

/* `cases` is ended by one with no size. */
static void check_planned(const char *kernel, const char *json, const planned *cases)
{
    spec *spec = open_spec(kernel);
    const config chosen = config_of(spec, json);
    build_kernel(spec, &chosen);
    for (; cases->size; cases++) {
        const size at = size_of(spec, cases->size);
        launch_plan plan;
        MUST(spec_launch(spec, (setting){&at, hopper(), &chosen}, &plan, &err));
        const plan_step *product = &plan.steps[plan.steps[0].shared == 0]; /* after any padding */
        assert_int_equal(product->grid[0], cases->blocks);
        assert_int_equal(plan.step_count, cases->steps);
        check_size(kernel, cases->size);
    }
    spec_close(spec);
}

static int on_three_sms(void **state)
{
    (void)state;
    pretend_sms(3);
    return 0;
}

static int on_all_sms(void **state)
{
    (void)state;
    pretend_sms(0);
    return 0;
}

static const char PIPELINED[] =
    "{\"variant\":\"pipelined\",\"BM\":32,\"BN\":128,\"BK\":16,\"TM\":8,"
    "\"TN\":8,\"STAGES\":3,\"SLICES\":2,\"FILL\":1}";
static const char REGISTER[] = "{\"variant\":\"register\",\"BM\":256,\"BN\":128,\"BK\":8,\"TM\":16,"
                               "\"TN\":8,\"LANES_N\":8,\"REGISTERS\":256}";

/* Of four tiles, the last is cut in three. Of two or five, two are cut into a long and a short
 * part. */
static void only_the_last_wave_is_cut(void **state)
{
    (void)state;
    check_planned(
        "matmul:bias=true", PIPELINED,
        (const planned[]){{"33x131x801", 6, 2}, {"3x516x1500", 7, 2}, {"65x5x801", 3, 1}, {0}});
    check_planned("matmul:type=i32", REGISTER,
                  (const planned[]){{"3x131x603", 4, 2}, {"257x132x772", 6, 2}, {0}});
}

static void a_short_k_is_cut_only_if_it_makes_three_parts(void **state)
{
    (void)state;
    check_planned("matmul", PIPELINED,
                  (const planned[]){{"31x127x383", 1, 1}, {"31x127x384", 3, 2}, {0}});
}

static void b_is_padded_where_that_pays(void **state)
{
    (void)state;
    check_planned("matmul", PIPELINED,
                  (const planned[]){
                      {"1536x127x75", 48, 2}, {"1536x127x9", 48, 1}, {"992x37x901", 33, 3}, {0}});
    check_planned("matmul:type=i32", REGISTER,
                  (const planned[]){{"1536x127x92", 6, 2}, {"1536x127x93", 6, 2}, {0}});
}

/* The sizes would be cut and padded with REGISTER's tile. */
static void the_plain_tile_is_neither_cut_nor_padded(void **state)
{
    (void)state;
    check_planned("matmul",
                  "{\"variant\":\"register\",\"BM\":128,\"BN\":256,\"BK\":8,\"TM\":16,"
                  "\"TN\":8,\"LANES_N\":8,\"REGISTERS\":256}",
                  (const planned[]){{"3x259x603", 2, 1}, {"1536x127x92", 1, 1}, {0}});
}

/* Blocks find their tiles by a shorter way where the rows of tiles make whole groups. */
static void whole_groups_of_rows_are_covered(void **state)
{
    (void)state;
    check_planned("matmul", PIPELINED, (const planned[]){{"500x260x9", 48, 1}, {0}});
}

static void check_thin(const char *kernel, int bm, int bn, int threads, const char *const *sizes)
{
    char json[100];
    snprintf(json, sizeof json,
             "{\"variant\":\"thin\",\"BM\":%d,\"BN\":%d,\"THREADS\":%d,\"FILL\":1}", bm, bn,
             threads);
    spec *spec = open_spec(kernel);
    const config chosen = config_of(spec, json);
    build_kernel(spec, &chosen);
    for (; *sizes; sizes++)
        check_size(kernel, *sizes);
    spec_close(spec);
}

/* With three tiles K is whole, and goes round the loop more than once. With one it is split. */
static void thin_products_are_right_whether_aligned_or_not(void **state)
{
    (void)state;
    check_thin("matmul", 1, 16, 256,
               (const char *[]){"1", "1x36x1100", "1x35x131", "1x12x1700", NULL});
    check_thin("matmul:type=i32,bias=true", 8, 128, 256,
               (const char *[]){"5x260x67", "8x129x9", "7x5x800", NULL});
    check_thin("matmul:type=f16", 2, 64, 512, (const char *[]){"2x136x600", "2x132x70", NULL});
    check_thin("matmul:type=bf16,layout=nk,bias=true", 1, 4, 64,
               (const char *[]){"1", "1x11x2056", "1x9x1028", "1x3x4096", NULL});
    check_thin("matmul:type=tf32,layout=nk", 4, 8, 128,
               (const char *[]){"3x17x1028", "4x23x515", "3x7x1999", NULL});
}

static int count_configs(spec *spec, const char *text, bool split)
{
    const size at = size_of(spec, text);
    const config sample = config_for(spec, (shape){64, 128, 16, 8, 8, 3, 1, 1});
    space *all;
    MUST(spec_space(spec, (setting){&at, hopper(), NULL}, &all, &err));
    int count = 0;
    for (point next = NO_POINT;;) {
        MUST(space_next(all, &next, &err));
        if (next == NO_POINT)
            break;
        config c;
        point_to_config(&spec_about(spec)->layout, next, &c);
        if (c.variant != sample.variant)
            continue;
        launch_plan plan;
        MUST(spec_launch(spec, (setting){&at, hopper(), &c}, &plan, &err));
        count += (plan.step_count > 1) == split;
    }
    space_destroy(all);
    return count;
}

static void only_splits_depend_on_the_size(void **state)
{
    (void)state;
    spec *spec = open_spec("matmul");
    assert_int_equal(count_configs(spec, "1", false), count_configs(spec, "50000", false));
    assert_int_equal(count_configs(spec, "4096", true), 0);
    assert_int_equal(count_configs(spec, "64", true), 0);
    assert_true(count_configs(spec, "1x1x4096", true) > 0);
    spec_close(spec);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_largest_tile_is_right_at_its_edges),
        cmocka_unit_test(slices_add_up),
        cmocka_unit_test(splits_add_up),
        cmocka_unit_test(b_may_be_transposed_and_a_bias_added),
        cmocka_unit_test_setup_teardown(only_the_last_wave_is_cut, on_three_sms, on_all_sms),
        cmocka_unit_test_setup_teardown(a_short_k_is_cut_only_if_it_makes_three_parts, on_three_sms,
                                        on_all_sms),
        cmocka_unit_test_setup_teardown(b_is_padded_where_that_pays, on_three_sms, on_all_sms),
        cmocka_unit_test_setup_teardown(the_plain_tile_is_neither_cut_nor_padded, on_three_sms,
                                        on_all_sms),
        cmocka_unit_test_setup_teardown(whole_groups_of_rows_are_covered, on_three_sms, on_all_sms),
        cmocka_unit_test_setup_teardown(thin_products_are_right_whether_aligned_or_not,
                                        on_three_sms, on_all_sms),
        cmocka_unit_test(only_splits_depend_on_the_size),
    };
    return cmocka_run_group_tests(tests, harness_setup, harness_teardown);
}
