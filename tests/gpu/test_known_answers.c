/* Each variant of matmul, on the GPU, against answers that were worked out without it. */
#include "compile/compiler.h"
#include "gpu/cuda/launch.h"
#include "gpu/gpu.h"
#include "lua/spec/spec.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#undef fail
#include <cmocka.h>

#include "must.h"

enum { A, B, C, MAX_SIDE = 1024, MAX_CELLS = MAX_SIDE * MAX_SIDE };

static const char *const kernels[] = {"matmul:type=f32", "matmul:type=i32",  "matmul:type=bf16",
                                      "matmul:type=f16", "matmul:type=tf32", "matmul:type=f32x3"};

/* A, B and C, whatever their type on the GPU. */
static double matrices[3][MAX_CELLS];
static char staged[MAX_CELLS * sizeof(float)];

static void upload(void *to, const double *numbers, const plan_buffer *shape)
{
    const size_t width = type_size(shape->type);
    for (size_t i = 0; i < shape->length; i++) {
        uint64_t bits;
        assert_true(type_encode_real(shape->type, numbers[i], &bits));
        memcpy(staged + i * width, &bits, width);
    }
    MUST_CUDA(cudaMemcpy(to, staged, buffer_bytes(shape), cudaMemcpyHostToDevice));
}

static void download(double *numbers, const void *from, const plan_buffer *shape)
{
    const size_t width = type_size(shape->type);
    MUST_CUDA(cudaMemcpy(staged, from, buffer_bytes(shape), cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < shape->length; i++) {
        uint64_t bits = 0;
        memcpy(&bits, staged + i * width, width);
        numbers[i] = type_decode_real(shape->type, bits);
    }
}

static void run_plan(const program *code, const launch_plan *plan, const plan_buffer *shapes)
{
    void *buffers[MAX_ARGS] = {0};
    uint64_t values[MAX_ARGS];
    for (int i = 0; i < plan->arg_count; i++) {
        const plan_arg *arg = &plan->args[i];
        const size_t bytes = i <= C                      ? buffer_bytes(&shapes[i])
                             : arg->role == ROLE_SCRATCH ? arg->value * type_size(arg->type)
                                                         : 0;
        if (bytes > 0) {
            MUST_CUDA(cudaMalloc(&buffers[i], bytes));
            MUST_CUDA(cudaMemset(buffers[i], 0xff, bytes));
        }
        values[i] = buffers[i] ? (uintptr_t)buffers[i] : arg->value;
    }
    upload(buffers[A], matrices[A], &shapes[A]);
    upload(buffers[B], matrices[B], &shapes[B]);
    module m;
    MUST(module_load(code, &m, &err));
    MUST(module_prepare(&m, code, plan, &err));
    MUST(module_launch(&m, plan, values, NULL, &err));
    download(matrices[C], buffers[C], &shapes[C]);
    MUST(module_unload(&m, &err));
    for (int i = 0; i < plan->arg_count; i++)
        MUST_CUDA(cudaFree(buffers[i]));
}

static void compile_and_run(spec *s, setting at)
{
    problem p;
    launch_plan plan;
    unit u;
    compiler *c;
    program code;
    MUST(spec_problem(s, at, &p, &err));
    MUST(spec_launch(s, at, &plan, &err));
    MUST(spec_unit(s, at, &u, &err));
    MUST(compiler_open(&c, &err));
    MUST(compiler_run(c, &u, at.device->arch, &code, &err));
    assert_int_equal(code.verdict, VERDICT_OK);
    run_plan(&code, &plan, p.plan.buffers);
    program_free(&code);
    compiler_close(c);
    unit_free(&u);
}

/* Multiplies square matrices with a configuration of the variant that is drawn at random. False if
 * the variant has none for this type, size and card. */
static bool multiply(spec *s, int variant, int64_t side)
{
    static gpu_list gpus;
    MUST(gpu_list_all(&gpus, &err));
    space *allowed;
    config chosen;
    point drawn;
    const size size = {3, {side, side, side}};
    const setting at = {&size, &gpus.devices[0], &chosen};
    MUST(spec_space(s, at, &allowed, &err));
    MUST(space_draw(allowed, &(rng){(uint64_t)side}, (draw_filter){.variant = variant}, &drawn,
                    &err));
    space_destroy(allowed);
    if (drawn == NO_POINT)
        return false;
    point_to_config(&spec_about(s)->layout, drawn, &chosen);
    compile_and_run(s, at);
    return true;
}

static void must_be(const spec *s, int variant, int cell, double want, double slack)
{
    const spec_info *about = spec_about(s);
    if (!(fabs(matrices[C][cell] - want) <= slack))
        fail_msg("%s, %s: c[%d] is %g, not %g", about->label, about->layout.variants[variant].name,
                 cell, matrices[C][cell], want);
}

/* An element of a matrix that has `corner` at its top left, and zeros elsewhere. */
static double padded(const int corner[9], int side, int cell)
{
    return cell / side < 3 && cell % side < 3 ? corner[cell / side * 3 + cell % side] : 0;
}

/* Every type holds these numbers exactly. */
static bool check_three_by_three(spec *s, int variant, int side)
{
    static const int a[] = {2, 4, 10, 9, 7, 3, 8, 10, 9}, b[] = {2, 0, 8, 7, 4, 8, 6, 1, 6};
    static const int c[] = {92, 26, 108, 85, 31, 146, 140, 49, 198};
    for (int i = 0; i < side * side; i++) {
        matrices[A][i] = padded(a, side, i);
        matrices[B][i] = padded(b, side, i);
    }
    if (!multiply(s, variant, side))
        return false;
    for (int i = 0; i < side * side; i++)
        must_be(s, variant, i, padded(c, side, i), 0);
    return true;
}

static bool check_thousandths(spec *s, int variant, int side)
{
    for (int i = 0; i < side * side; i++) {
        matrices[A][i] = 1;
        matrices[B][i] = 0.001;
    }
    if (!multiply(s, variant, side))
        return false;
    for (int i = 0; i < side * side; i++)
        must_be(s, variant, i, side * 0.001, 1e-4);
    return true;
}

/* A variant that refuses the first side is given the second. */
static void check_variants(const char *kernel, bool (*check)(spec *s, int variant, int side),
                           int first_side, int second_side)
{
    spec *s;
    MUST(spec_open(kernel, &s, &err));
    int checked = 0;
    for (int variant = 0; variant < spec_about(s)->layout.count; variant++)
        checked += check(s, variant, first_side) || check(s, variant, second_side);
    assert_true(checked > 0);
    spec_close(s);
}

static void three_by_three(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(kernels); i++)
        check_variants(kernels[i], check_three_by_three, 3, 256);
}

static void ones_by_thousandths(void **state)
{
    (void)state;
    check_variants("matmul:type=f32", check_thousandths, MAX_SIDE, 32);
    check_variants("matmul:type=f32x3", check_thousandths, MAX_SIDE, 32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_by_three),
        cmocka_unit_test(ones_by_thousandths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
