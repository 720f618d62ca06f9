/* compiling.h - real NVRTC compiles for the tests of tuner/compile. Include it first. */
#ifndef UNIT_COMPILING_H
#define UNIT_COMPILING_H

#include "unit/check.h"

#include "compile/compiler.h"
#include "compile/sources.h"

static compiler *nvrtc;

typedef struct {
    bundle *files; /* taken; its script is the source */
    const char *entry, *macros, *folder, *flag, *symbol;
    precompiled *headers;
    int arch;
} job;

static inline program compile(job j)
{
    buffer folders = {0};
    if (j.folder)
        buffer_add_item(&folders, j.folder);
    sources gathered;
    assert_ok(bundle_add(j.files, BY_TOKENS_FILE, "", &err)); /* as if they came from the disk */
    assert_ok(sources_gather(j.files, bundle_script(j.files), &folders, &gathered, &err));
    unit u = {.sources = &gathered};
    buffer_add_item(&u.entries, j.entry ? j.entry : "go");
    buffer_add_text(&u.macros, j.macros ? j.macros : "");
    if (j.flag)
        buffer_add_item(&u.flags, j.flag);
    if (j.symbol)
        buffer_add_item(&u.symbols, j.symbol);
    program p;
    assert_ok(compiler_run_with(nvrtc, j.headers, &u, j.arch ? j.arch : 90, &p, &err));
    unit_free(&u);
    sources_free(&gathered);
    buffer_free(&folders);
    bundle_destroy(j.files);
    return p;
}

static inline resources assert_compiles(job j, const char *lowered)
{
    program p = compile(j);
    if (p.verdict != VERDICT_OK)
        stop("%s", buffer_text(&p.log));
    assert_string_equal(buffer_text(&p.names), lowered);
    assert_memory_equal(p.image.data, "\177ELF", 4);
    const resources needs = p.needs[0];
    program_free(&p);
    return needs;
}

/* People are shown the first line of the log, so that must hold the reason. */
static inline void assert_refused(job j, verdict expected, const char *reason)
{
    program p = compile(j);
    char first[512];
    snprintf(first, sizeof first, "%.*s", (int)strcspn(buffer_text(&p.log), "\n"),
             buffer_text(&p.log));
    assert_contains(first, reason);
    assert_int_equal(p.verdict, expected);
    program_free(&p);
}

#define GO "extern \"C\" __global__ void go() {}\n"

static inline int set_up(__attribute__((unused)) void **state)
{
    assert_ok(compiler_open(&nvrtc, &err));
    return 0;
}

static inline int tear_down(__attribute__((unused)) void **state)
{
    compiler_close(nvrtc);
    return 0;
}

#endif
