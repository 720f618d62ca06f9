/* matmul with B stored as N x K, with a bias, and with both. */
#include "harness.h"

#include <string.h>

enum { A, B, BIAS };

typedef struct {
    const char *kernel;
    const char *config;   /* JSON; NULL for the reference and the default */
    const char *sizes[5]; /* ended by NULL */
} subject;

#define MMA(bm, bn, bk, wm, wn, warps_k)                                                           \
    "{\"variant\":\"mma\",\"BM\":" #bm ",\"BN\":" #bn ",\"BK\":" #bk ",\"WM\":" #wm ",\"WN\":" #wn \
    ",\"WARPS_K\":" #warps_k ",\"STAGES\":3,\"FILL\":1}"

static subject subjects[] = {
    {"matmul:layout=nk", NULL, {"1", "35x37x24"}},
    {"matmul:type=i32,bias=true", NULL, {"1", "35x37x24"}},
    {"matmul:type=f16,layout=nk,bias=true", NULL, {"1", "3x8x257"}},
    /* Stores in passes, by fours and singly. Only K decides whether B is padded. */
    {"matmul:type=bf16,layout=nk,bias=true",
     MMA(128, 256, 32, 64, 64, 1),
     {"131x257x3", "70x76x104"}},
    /* Where K is split, the bias is added once. In 32x33, vectors of sums straddle the rows. */
    {"matmul:type=f16,layout=nk,bias=true",
     MMA(16, 32, 128, 16, 16, 4),
     {"17x40x520", "32x33x515", "1024x1x512", "5x9x136"}},
    {"matmul:type=bf16,bias=true", MMA(32, 32, 64, 16, 16, 1), {"33x34x456", "9x40x7", "3x36x520"}},
    {"matmul:type=tf32,layout=nk", MMA(64, 64, 16, 32, 32, 1), {"65x67x4", "5x12x83"}},
    {"matmul:type=f32x3,layout=nk,bias=true", MMA(32, 32, 64, 32, 16, 2), {"9x35x516", "9x36x70"}},
};

static word wanted(const subject *s, const trial *t, int64_t row, int64_t col)
{
    const int64_t n = t->size.extent[1], k = t->size.extent[2];
    const bool is_nk = strstr(s->kernel, "layout=nk") != NULL;
    const word bias = strstr(s->kernel, "bias=true") ? t->data[BIAS][col] : (word){0};
    double real = bias.real;
    uint32_t bits = bias.bits;
    for (int64_t i = 0; i < k; i++) {
        const word x = t->data[A][row * k + i], y = t->data[B][is_nk ? col * k + i : i * n + col];
        real += (double)x.real * y.real;
        bits += x.bits * y.bits;
    }
    return strstr(s->kernel, "i32") ? (word){.bits = bits} : (word){.real = (float)real};
}

static void check_config(const subject *s, spec *spec, config chosen)
{
    const int c = strstr(s->kernel, "bias=true") ? BIAS + 1 : B + 1;
    build_kernel(spec, &chosen);
    for (const char *const *text = s->sizes; *text; text++) {
        trial t = trial_create(*text);
        bool allowed = true;
        if (chosen.variant != REFERENCE_VARIANT)
            MUST(spec_allows(spec, (setting){&t.size, hopper(), &chosen}, &allowed, &err));
        assert_true(allowed);
        const int64_t n = t.size.extent[1];
        for (int64_t cell = 0; cell < t.size.extent[0] * n; cell++)
            t.want[c][cell] = wanted(s, &t, cell / n, cell % n);
        const char *complaint = trial_run(&t);
        if (complaint)
            fail_test("%s", complaint);
        trial_free(&t);
    }
}

static void is_right(void **state)
{
    const subject *s = *state;
    spec *spec = open_spec(s->kernel);
    if (!s->config)
        check_config(s, spec, (config){.variant = REFERENCE_VARIANT});
    check_config(s, spec, s->config ? config_of(spec, s->config) : default_of(spec));
    spec_close(spec);
}

int main(void)
{
    struct CMUnitTest tests[COUNT(subjects)];
    for (size_t i = 0; i < COUNT(subjects); i++)
        tests[i] = (struct CMUnitTest){
            .name = subjects[i].kernel, .test_func = is_right, .initial_state = &subjects[i]};
    return cmocka_run_group_tests(tests, harness_setup, harness_teardown);
}
