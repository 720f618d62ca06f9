/* The tokenizer, and the scanner on damaged sources. No compiles. */
#include "unit/check.h"

#include "base/file.h"
#include "compile/rtc_input.h"

static void assert_tokens(const char *text, const char *expected)
{
    buffer tokens = {0}, shown = {0};
    assert_ok(tokens_split(text, &tokens, &err));
    for (const token *t = ITEMS(token, &tokens); t->kind != TOKEN_END; t++)
        buffer_printf(&shown, "%d%s:%.*s ", t->line, t->directive ? "d" : "", (int)t->length,
                      t->text);
    assert_string_equal(buffer_text(&shown), expected);
    buffer_free(&tokens);
    buffer_free(&shown);
}

TEST(tokens_know_their_lines_and_directives)
{
    assert_tokens("a::b /* c\n*/ 1'0e-3f // d\\\ne\nf", "1:a 1::: 1:b 2:1'0e-3f 4:f ");
    assert_tokens("#include <a//b.h>\n# define \\\nX\nx",
                  "1d:# 1d:include 1d:<a//b.h> 2d:# 2d:define 3d:X 4:x ");
    assert_tokens("R\"x()\"\n)x\" '\\'' \"open\ny", "1:R\"x()\"\n)x\" 2:'\\'' 2:\"open 3:y ");
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        if (strncmp(text, "\n#line ", 7) == 0)
            count = strtoul(text + 7, NULL, 10) - 2;
        else
            count += *text == '\n';
    return count;
}

static void assert_lines_are_kept(const char *text)
{
    sources files = {0};
    buffer_add_item(&files.items, "k.cu");
    buffer_add_item(&files.items, text);
    unit u = {.sources = &files};
    buffer_add_text(&u.macros, "#define BOTH 1\n#define Count 2\n#define million 3\n");
    scan s;
    outline o;
    host_code *host;
    rtc_input a;
    assert_ok(scan_unit(&u, &s, &err));
    assert_ok(outline_read(&u, &o, &err));
    assert_ok(host_code_create(&u, &o, &host, &err));
    host_code_learn(host, "k.cu(62): error: one\nk.cu(68): error: two\n");
    assert_ok(rtc_input_create(&u, &s, (rtc_input_options){.toolkit = "", .host = host}, &a, &err));
    assert_int_equal(count_lines(a.headers.data + sizeof "k.cu"), count_lines(text));
    rtc_input_free(&a);
    host_code_destroy(host);
    outline_free(&o);
    scan_free(&s);
    unit_free(&u);
    sources_free(&files);
}

TEST(a_source_cut_anywhere_keeps_its_lines)
{
    buffer text = {0};
    assert_ok(file_read_text(TESTS_DIR "/unit/sources/awkward.cu", &text, &err));
    for (size_t cut = 0; cut < text.length; cut += 3)
        assert_lines_are_kept(text.data + cut);
    while (text.length > 3) {
        buffer_truncate(&text, text.length - 3);
        assert_lines_are_kept(text.data);
    }
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tokens_know_their_lines_and_directives),
        cmocka_unit_test(a_source_cut_anywhere_keeps_its_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
