/* harness.h - runs a spec's own CUDA source on the CPU, under ASan and UBSan, by its launch plan.
 * Anything that goes wrong outside the kernel fails the current cmocka test. */
#ifndef KERNELS_HARNESS_H
#define KERNELS_HARNESS_H

#include "lua/spec/spec.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka has a `fail` of its own. */
#undef fail
#include <cmocka.h>

/* Fails the test with the error's message unless `call`, which may use `&err`, succeeds. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        tune_error err;                                                                            \
        if ((call) != TUNE_OK)                                                                     \
            fail_test("%s: %s", #call, err.message);                                               \
    } while (0)

_Noreturn void fail_test(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A cmocka group's fixtures: they make and remove the folder that the harness works in. */
int harness_setup(void **state);
int harness_teardown(void **state);

const device *hopper(void);
void pretend_sms(int count); /* so that small sizes fill hopper() many times over; 0 ends that */
spec *open_spec(const char *kernel);
size size_of(const spec *spec, const char *text);
config default_of(spec *spec);
config config_of(const spec *spec, const char *json);

/* Compiles the configuration that trials run from now on. Borrows `spec`. */
void build_kernel(spec *spec, const config *config);

/* An element of an i32 or f32 buffer, or of an f16 or bf16 one, which is held as a float. */
typedef union {
    float real;
    uint32_t bits;
} word;

enum { MAX_BUFFERS = 8 };

/* One launch of the built kernel. Arrays are indexed like the spec's arguments. */
typedef struct {
    size size;
    problem problem;
    word *data[MAX_BUFFERS]; /* what the kernel is given, and afterwards what it left */
    word *want[MAX_BUFFERS]; /* what it should leave: the caller fills in the outputs */
    buffer complaint;
} trial;

/* Draws the inputs from the spec's ranges and poisons the outputs. End it with trial_free. */
trial trial_create(const char *size);
void trial_free(trial *t);

/* Changes an input. */
void trial_set(trial *t, int arg, size_t index, word value);

/* NULL if the kernel left what is wanted, within the spec's tolerance. Otherwise what went wrong,
 * in a text that lives as long as the trial. */
const char *trial_run(trial *t);

#endif
