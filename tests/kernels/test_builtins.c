/* The built-in kernels' own sources, run on the CPU and compared with plain loops. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { A, B, C }; /* the buffers of a built-in, in the order of its arguments */

/* A sum in the trial's type: floats add up in double, and integers wrap. */
typedef struct {
    double real;
    uint32_t bits;
} sum;

static bool is_real(const trial *t)
{
    return type_is_real(t->problem.plan.buffers[A].type);
}

static word word_of(const trial *t, int number)
{
    return is_real(t) ? (word){.real = (float)number} : (word){.bits = (uint32_t)number};
}

static void add_product(sum *s, word x, word y)
{
    s->real += (double)x.real * y.real;
    s->bits += x.bits * y.bits;
}

static word total_of(const trial *t, sum s)
{
    return is_real(t) ? (word){.real = (float)s.real} : (word){.bits = s.bits};
}

static void want_product(trial *t)
{
    const int64_t m = t->size.extent[0], n = t->size.extent[1], k = t->size.extent[2];
    for (int64_t row = 0; row < m; row++)
        for (int64_t col = 0; col < n; col++) {
            sum s = {0};
            for (int64_t i = 0; i < k; i++)
                add_product(&s, t->data[A][row * k + i], t->data[B][i * n + col]);
            t->want[C][row * n + col] = total_of(t, s);
        }
}

static void want_elementwise_sum(trial *t)
{
    for (size_t i = 0; i < t->problem.plan.buffers[A].length; i++) {
        const word x = t->data[A][i], y = t->data[B][i];
        t->want[C][i] =
            is_real(t) ? (word){.real = x.real + y.real} : (word){.bits = x.bits + y.bits};
    }
}

static void want_transpose(trial *t)
{
    const int64_t rows = t->size.extent[0], cols = t->size.extent[1];
    for (int64_t row = 0; row < rows; row++)
        for (int64_t col = 0; col < cols; col++)
            t->want[B][col * rows + row] = t->data[A][row * cols + col];
}

static void want_total(trial *t)
{
    sum s = {0};
    for (int64_t i = 0; i < t->size.extent[0]; i++)
        add_product(&s, t->data[A][i], word_of(t, 1));
    t->want[B][0] = total_of(t, s);
}

static void must_pass(trial *t)
{
    const char *complaint = trial_run(t);
    if (complaint)
        fail_test("%s", complaint);
    trial_free(t);
}

/* `place` tells a wrong number from a kernel that did not run at all. */
static void must_be_wrong_in(trial *t, const char *place)
{
    const char *complaint = trial_run(t);
    if (!complaint || !strstr(complaint, place))
        fail_test("expected a wrong %s, and got: %s", place,
                  complaint ? complaint : "no complaint");
    trial_free(t);
}

typedef struct {
    const char *kernel;
    void (*want)(trial *t);
    int draws;                /* configurations of each variant */
    const char *const *sizes; /* ended by NULL */
} subject;

/* Each list has sizes that allow vector accesses in both, one and neither of two directions. */
static const char *const products[] = {"1",       "3",        "257x3x5",   "2x257x36", "3x4x1023",
                                       "36x40x4", "37x68x72", "33x35x129", NULL};
static const char *const few_products[] = {"1", "3x8x257", "35x37x24", NULL};
static const char *const matrices[] = {"1",      "3",       "257x5",   "2x1023", "1023x4",
                                       "36x257", "132x260", "131x133", NULL};
static const char *const vectors[] = {"1", "3", "257", "1023", "16384", "40003", NULL};

static subject subjects[] = {
    {"matmul", want_product, 2, products},
    {"matmul:type=i32", want_product, 1, products},
    {"matmul:type=bf16", want_product, 1, few_products},
    {"matmul:type=f16", want_product, 1, few_products},
    {"matmul:type=tf32", want_product, 1, few_products},
    {"matmul:type=f32x3", want_product, 1, few_products},
    {"vector_add", want_elementwise_sum, 3, vectors},
    {"vector_add:type=i32", want_elementwise_sum, 1, vectors},
    {"matrix_add", want_elementwise_sum, 3, matrices},
    {"matrix_add:type=i32", want_elementwise_sum, 1, matrices},
    {"transpose", want_transpose, 4, matrices},
    {"reduce", want_total, 3, vectors},
    {"reduce:type=i32", want_total, 1, vectors},
};

static void check_at(const char *size, void (*want)(trial *t))
{
    trial t = trial_create(size);
    want(&t);
    must_pass(&t);
}

static void check_config(const subject *s, spec *spec, config config)
{
    build_kernel(spec, &config);
    for (const char *const *text = s->sizes; *text; text++) {
        const size at = size_of(spec, *text);
        bool allowed = true;
        if (config.variant != REFERENCE_VARIANT)
            MUST(spec_allows(spec, (setting){&at, hopper(), &config}, &allowed, &err));
        if (allowed)
            check_at(*text, s->want);
    }
}

/* False if the variant does not suit the type, or needs hardware that the shim does not imitate. */
static bool draw_config(spec *spec, int variant, rng *random, config *out)
{
    const layout *layout = &spec_about(spec)->layout;
    const char *name = layout->variants[variant].name;
    if (name && strncmp(name, "wgmma", strlen("wgmma")) == 0)
        return false;
    const size any = size_of(spec, "32"); /* small enough for every variant */
    space *all;
    MUST(spec_space(spec, (setting){&any, hopper(), NULL}, &all, &err));
    point drawn;
    MUST(space_draw(all, random, (draw_filter){.variant = variant}, &drawn, &err));
    space_destroy(all);
    if (drawn != NO_POINT)
        point_to_config(layout, drawn, out);
    return drawn != NO_POINT;
}

static void is_right_at_awkward_sizes(void **state)
{
    const subject *s = *state;
    spec *spec = open_spec(s->kernel);
    check_config(s, spec, (config){.variant = REFERENCE_VARIANT});
    check_config(s, spec, default_of(spec));
    rng random = {strlen(s->kernel)};
    config drawn;
    int count = 0;
    for (int variant = 0; variant < spec_about(spec)->layout.count; variant++)
        for (int i = 0; i < s->draws && draw_config(spec, variant, &random, &drawn); i++, count++)
            check_config(s, spec, drawn);
    assert_true(count > 0);
    spec_close(spec);
}

static spec *open_and_build(const char *kernel, const char *json)
{
    spec *spec = open_spec(kernel);
    const config chosen = json ? config_of(spec, json) : default_of(spec);
    build_kernel(spec, &chosen);
    return spec;
}

static void register_tiles_are_right_at_their_extremes(void **state)
{
    (void)state;
    /* BM, BN, BK, TM, TN, LANES_N */
    static const int shapes[][6] = {
        {16, 16, 64, 2, 2, 8},    {32, 64, 32, 4, 2, 16},   {128, 128, 8, 8, 8, 8},
        {128, 256, 16, 8, 16, 4}, {256, 128, 8, 16, 8, 16},
    };
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const int *s = shapes[i];
        char json[160];
        snprintf(json, sizeof json,
                 "{\"variant\":\"register\",\"BM\":%d,\"BN\":%d,\"BK\":%d,\"TM\":%d,\"TN\":%d,"
                 "\"LANES_N\":%d,\"REGISTERS\":256}",
                 s[0], s[1], s[2], s[3], s[4], s[5]);
        spec *spec = open_and_build("matmul", json);
        check_at("1", want_product);
        check_at("257x259x19", want_product);
        check_at("130x260x68", want_product);
        check_at("5x8x192", want_product);
        spec_close(spec);
    }
}

static void check_small_known_product(void)
{
    static const int a[] = {2, 4, 10, 9, 7, 3, 8, 10, 9}, b[] = {2, 0, 8, 7, 4, 8, 6, 1, 6};
    static const int c[] = {92, 26, 108, 85, 31, 146, 140, 49, 198};
    trial t = trial_create("3");
    for (size_t i = 0; i < COUNT(c); i++) {
        trial_set(&t, A, i, word_of(&t, a[i]));
        trial_set(&t, B, i, word_of(&t, b[i]));
        t.want[C][i] = word_of(&t, c[i]);
    }
    t.problem.plan.buffers[C].tolerance = (tolerance){0};
    must_pass(&t);
}

static void check_long_known_product(void)
{
    enum { SIDE = 4, DEPTH = 1024 };
    trial t = trial_create("4x4x1024");
    for (size_t i = 0; i < SIDE * DEPTH; i++) {
        trial_set(&t, A, i, (word){.real = 1});
        trial_set(&t, B, i, (word){.real = 0.001F});
    }
    for (size_t i = 0; i < SIDE * SIDE; i++)
        t.want[C][i].real = 1.024F;
    t.problem.plan.buffers[C].tolerance = (tolerance){.abs = 1e-4};
    must_pass(&t);
}

static void check_known_products(const char *kernel, bool real)
{
    spec *spec = open_spec(kernel);
    rng random = {1};
    for (int variant = 0; variant < spec_about(spec)->layout.count; variant++) {
        config drawn;
        if (!draw_config(spec, variant, &random, &drawn))
            continue;
        build_kernel(spec, &drawn);
        check_small_known_product();
        if (real)
            check_long_known_product();
    }
    spec_close(spec);
}

static void every_variant_gives_the_known_products(void **state)
{
    (void)state;
    check_known_products("matmul:type=f32", true);
    check_known_products("matmul:type=i32", false);
}

static void integer_products_really_wrap(void **state)
{
    (void)state;
    spec *spec = open_spec("matmul:type=i32");
    const size at = size_of(spec, "1");
    problem p;
    MUST(spec_problem(spec, (setting){&at, hopper(), NULL}, &p, &err));
    assert_true(p.plan.buffers[A].max * p.plan.buffers[B].max > 1000.0 * INT32_MAX);
    assert_true(p.plan.buffers[C].tolerance.abs == 0 && p.plan.buffers[C].tolerance.rel == 0);
    spec_close(spec);
}

static word rounded_to_tf32(word w)
{
    return (word){.bits = (w.bits + 0x1000) & ~0x1fffU};
}

static void matmul_tolerance_admits_rounding_and_no_more(void **state)
{
    (void)state;
    spec *spec = open_and_build("matmul", NULL);
    check_at("16x16x4096", want_product);
    check_at("1x1x1M", want_product);

    trial t = trial_create("4x4x4096");
    want_product(&t);
    trial_set(&t, A, 4095, word_of(&t, 0));
    must_be_wrong_in(&t, "c[");

    t = trial_create("4x4x4096");
    want_product(&t);
    for (int arg = A; arg <= B; arg++)
        for (size_t i = 0; i < t.problem.plan.buffers[arg].length; i++)
            trial_set(&t, arg, i, rounded_to_tf32(t.data[arg][i]));
    must_be_wrong_in(&t, "c[");
    spec_close(spec);
}

/* With the fewest running sums, each block goes round its loop many times and rounds the most. */
static void reduce_tolerance_admits_rounding_and_no_more(void **state)
{
    (void)state;
    spec *spec = open_and_build("reduce", "{\"variant\":\"two_step\",\"THREADS\":128,\"WIDTH\":4,"
                                          "\"LOADS\":1,\"MAX_BLOCKS\":256}");
    check_at("2000003", want_total);

    trial t = trial_create("2000003");
    trial_set(&t, A, 0, (word){.real = 0.01F});
    want_total(&t);
    trial_set(&t, A, 0, word_of(&t, 0));
    must_be_wrong_in(&t, "total[");
    spec_close(spec);
}

/* The block is smaller than the spec allows, to keep the number of threads affordable. */
static void a_grid_too_tall_for_y_covers_every_row(void **state)
{
    (void)state;
    spec *spec = open_and_build("matrix_add", "{\"BX\":8,\"BY\":1,\"WIDTH\":1,\"ROWS\":1}");
    check_at("65537x1", want_elementwise_sum);
    spec_close(spec);
}

static void must_fit(spec *spec, const size *size, const config *config)
{
    launch_plan plan;
    tune_error err;
    if (spec_launch(spec, (setting){size, hopper(), config}, &plan, &err) != TUNE_OK ||
        launch_plan_fits(&plan, NULL, hopper(), &err) != TUNE_OK)
        fail_test("%s at %s: %s", spec_about(spec)->label, size_format(size).text, err.message);
}

static void all_must_fit(spec *spec, const size *size)
{
    const setting at = {size, hopper(), NULL};
    problem p;
    MUST(spec_problem(spec, at, &p, &err));
    must_fit(spec, size, &(config){.variant = REFERENCE_VARIANT});
    config c = default_of(spec);
    bool allowed;
    MUST(spec_allows(spec, (setting){size, hopper(), &c}, &allowed, &err));
    assert_true(allowed);

    space *all;
    MUST(spec_space(spec, at, &all, &err));
    for (point next = NO_POINT;;) {
        MUST(space_next(all, &next, &err));
        if (next == NO_POINT)
            break;
        point_to_config(&spec_about(spec)->layout, next, &c);
        must_fit(spec, size, &c);
    }
    space_destroy(all);
}

static void huge_and_skinny_sizes_can_be_launched(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"matmul", "50000,2147483647x1x1,1x2147483647x1,1x1x2147483647"},
        {"matmul:type=bf16", "50000,2147483647x1x1,1x2147483647x1,1x1x2147483647"},
        {"vector_add", "2147483649,17179869184"},
        {"matrix_add", "50000,2147483647x2,2x2147483647"},
        {"transpose", "50000,2147483647x2,2x2147483647"},
        {"reduce", "2147483649,17179869184"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        spec *spec = open_spec(cases[i][0]);
        buffer sizes = {0};
        MUST(size_list_parse(NULL, cases[i][1], spec_about(spec)->rank, &sizes, &err));
        for (size_t j = 0; j < ITEM_COUNT(size, &sizes); j++)
            all_must_fit(spec, &ITEMS(size, &sizes)[j]);
        buffer_free(&sizes);
        spec_close(spec);
    }
}

int main(void)
{
    static const struct CMUnitTest others[] = {
        cmocka_unit_test(register_tiles_are_right_at_their_extremes),
        cmocka_unit_test(every_variant_gives_the_known_products),
        cmocka_unit_test(integer_products_really_wrap),
        cmocka_unit_test(matmul_tolerance_admits_rounding_and_no_more),
        cmocka_unit_test(reduce_tolerance_admits_rounding_and_no_more),
        cmocka_unit_test(a_grid_too_tall_for_y_covers_every_row),
        cmocka_unit_test(huge_and_skinny_sizes_can_be_launched),
    };
    struct CMUnitTest tests[COUNT(subjects) + COUNT(others)];
    for (size_t i = 0; i < COUNT(subjects); i++)
        tests[i] = (struct CMUnitTest){.name = subjects[i].kernel,
                                       .test_func = is_right_at_awkward_sizes,
                                       .initial_state = &subjects[i]};
    memcpy(tests + COUNT(subjects), others, sizeof others);
    return cmocka_run_group_tests(tests, harness_setup, harness_teardown);
}
