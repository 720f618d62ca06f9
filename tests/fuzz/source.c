/* All that reads a source on its way to NVRTC: includes, tokens, host code and rewrite_job.
 * Form feeds part the input into the source, a header "a.h" and a compiler's log. */
#include "compile/rtc_input.h"
#include "compile/sources.h"
#include "cxx/signature.h"
#include "cxx/uses.h"
#include "fuzz.h"

static void assemble_twice(const unit *u, const scan *s, const outline *o, const char *log)
{
    host_code *host;
    REQUIRE(host_code_create(u, o, &host, NULL) == TUNE_OK);
    host_code_suspected(host, log);
    host_code_learn(host, log);
    REQUIRE(host_code_cause(host, log));
    for (int pass = 0; pass < 2; pass++) {
        const rtc_input_options options = {"/no/toolkit", pass ? host : NULL, pass};
        rtc_input a;
        REQUIRE(rtc_input_create(u, s, options, &a, NULL) == TUNE_OK);
        rtc_input_free(&a);
    }
    host_code_destroy(host);
}

static void read_sources(const sources *all, const char *log)
{
    unit u = {.sources = all};
    buffer_add_text(&u.macros, "#define TILE 16\n#define N 4\n");
    buffer_add_item(&u.entries, "kernel<TILE>");
    scan s;
    REQUIRE(scan_unit(&u, &s, NULL) == TUNE_OK);
    outline o;
    REQUIRE(outline_read(&u, &o, NULL) == TUNE_OK);
    assemble_twice(&u, &s, &o, log);
    const declaration *kernel = signature_find(&o, u.entries.data);
    signature declared = {.count = 0};
    if (kernel)
        signature_read(&(type_scope){0}, kernel, &declared);
    REQUIRE(declared.count <= MAX_ARGS);
    const tunable tile = {"TILE", &(value){VALUE_INT, .integer = 16}, 1};
    REQUIRE(uses_find(&u, &(variant){NULL, &tile, 1}, &(tunable_use){0}, NULL) == TUNE_OK);
    outline_free(&o);
    scan_free(&s);
    unit_free(&u);
}

/* The quick way must find the very directives that the full one does. */
static void compare_splits(const char *text)
{
    buffer all = {0}, directives = {0};
    REQUIRE(tokens_split(text, &all, NULL) == TUNE_OK);
    REQUIRE(tokens_split_directives(text, &directives, NULL) == TUNE_OK);
    const token *next = ITEMS(token, &directives);
    for (const token *t = ITEMS(token, &all); t->kind != TOKEN_END; t++) {
        if (!t->directive)
            continue;
        REQUIRE(next->text == t->text && next->kind == t->kind && next->line == t->line);
        next++;
    }
    REQUIRE(next->kind == TOKEN_END);
    buffer_free(&all);
    buffer_free(&directives);
}

static void gather_and_read(bundle *files, const char *log)
{
    sources all;
    if (sources_gather(files, "main.cu", &(buffer){0}, &all, NULL) == TUNE_OK)
        read_sources(&all, log);
    sources_free(&all);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    char *text = text_of(data, length), *rest = text;
    if (!text)
        return 0;
    const char *source = strsep(&rest, "\f"), *header = strsep(&rest, "\f");
    bundle *files;
    compare_splits(source);
    REQUIRE(bundle_create("spec.lua", NULL, &files, NULL) == TUNE_OK);
    REQUIRE(bundle_add(files, "main.cu", source, NULL) == TUNE_OK);
    REQUIRE(bundle_add(files, "a.h", header ? header : "", NULL) == TUNE_OK);
    gather_and_read(files, rest ? rest : "");
    REQUIRE(bundle_add(files, BY_TOKENS_FILE, "", NULL) == TUNE_OK);
    gather_and_read(files, rest ? rest : "");
    bundle_destroy(files);
    free(text);
    return 0;
}
