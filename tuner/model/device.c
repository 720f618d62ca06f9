#include "model/device.h"

#include "base/error.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    int arch, shared_kib, sm_threads, sms;
} arch_limits;

/* Each row also covers the architectures up to the next row. */
static const arch_limits known_archs[] = {
    {0, 48, 2048, 32},    {70, 96, 2048, 80},    {75, 64, 1024, 40},    {80, 163, 2048, 108},
    {86, 99, 1536, 82},   {87, 163, 1536, 16},   {88, 99, 1536, 16},    {89, 99, 1536, 128},
    {90, 227, 2048, 132}, {100, 227, 2048, 148}, {107, 227, 1024, 148}, {110, 227, 1536, 20},
    {120, 99, 1536, 170},
};

static const arch_limits *limits_of(int arch)
{
    size_t i = COUNT(known_archs) - 1;
    while (i > 0 && known_archs[i].arch > arch)
        i--;
    return &known_archs[i];
}

device device_named(const char *name, int arch)
{
    device d = {.arch = arch, .max_shared = 1024 * limits_of(arch)->shared_kib};
    text_copy(d.name, sizeof d.name, name);
    return d;
}

bool device_equal(const device *a, const device *b)
{
    return a->arch == b->arch && a->sms == b->sms && strcmp(a->name, b->name) == 0;
}

int device_sms(const device *d)
{
    return d->sms ? d->sms : limits_of(d->arch)->sms;
}

int arch_sm_threads(int arch)
{
    return limits_of(arch)->sm_threads;
}

double arch_distance(int a, int b)
{
    const arch_limits *x = limits_of(a), *y = limits_of(b);
    return fabs(log2((double)x->shared_kib / y->shared_kib)) +
           fabs(log2((double)x->sm_threads / y->sm_threads)) + 1e-4 * abs(a - b);
}

bool arch_parse(const char *text, int *arch)
{
    if (strncasecmp(text, "sm_", 3) == 0)
        text += 3;
    for (*arch = 0; *arch < 1000 && isdigit((unsigned char)*text); text++) {
        *arch = *arch * 10 + (*text - '0');
        if (text[1] == '.' && isdigit((unsigned char)text[2]) && !text[3])
            text++;
    }
    return *arch >= 50 && *arch < 1000 &&
           (!*text || strcmp(text, "a") == 0 || strcmp(text, "f") == 0);
}

arch_text arch_format(int arch)
{
    arch_text out = {""};
    if (arch)
        snprintf(out.text, sizeof out.text, "sm_%d", arch);
    return out;
}

bool device_has_same_facts(const device *a, const device *b)
{
    return device_equal(a, b) && a->max_shared == b->max_shared && a->l2_bytes == b->l2_bytes &&
           a->memory_bytes == b->memory_bytes;
}

arch_text arch_target(int arch)
{
    arch_text out;
    snprintf(out.text, sizeof out.text, "sm_%d%s", arch, arch >= 90 ? "a" : "");
    return out;
}
