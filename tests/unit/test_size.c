/* The size parser: its forms, its errors, and seeded lists against a model. */
#include "unit/check.h"

#include "base/random.h"
#include "model/size.h"

#include <inttypes.h>

static void assert_list(const char *text, int rank, const char *expected)
{
    buffer sizes = {0}, shown = {0};
    assert_ok(size_list_parse(NULL, text, rank, &sizes, &err));
    for (size_t i = 0; i < ITEM_COUNT(size, &sizes); i++)
        buffer_printf(&shown, "%s%s", i ? " " : "", size_format(&ITEMS(size, &sizes)[i]).text);
    assert_string_equal(buffer_text(&shown), expected);
    buffer_free(&sizes);
    buffer_free(&shown);
}

static void assert_refused(const char *text, int rank, const char *why)
{
    buffer sizes = {0};
    assert_fails(size_list_parse(NULL, text, rank, &sizes, &err), TUNE_BAD_INPUT, why);
    buffer_free(&sizes);
}

TEST(documented_forms)
{
    assert_list("1000", 3, "1000x1000x1000");
    assert_list("16x4096x4096", 3, "16x4096x4096");
    assert_list("256..4096", 1, "256 512 1024 2048 4096");
    assert_list("100..500", 2, "100x100 200x200 400x400 500x500");
    assert_list("256..1000:256", 1, "256 512 768 1000");
    assert_list("16..64x4Kx8", 3, "16x4096x8 32x4096x8 64x4096x8");
    assert_list("1..2x3..6", 2, "1x3 1x6 2x3 2x6");
    assert_list("64K,1m,2G", 1, "65536 1048576 2147483648");
    assert_list(" 8 X 4 , 2\xc3\x97"
                "3,8x4,",
                2, "8x4 2x3");
    assert_list("262144G", 1, "281474976710656");
}

TEST(errors_name_the_size_and_the_cause)
{
    assert_refused("8,0", 1, "size '0': every number must be at least 1");
    assert_refused("-4", 1, "negative");
    assert_refused("4096..256", 1, "write 256..4096");
    assert_refused("1..8:0", 1, "at least 1");
    assert_refused("4x4", 3, "it has 2 dimensions, and the kernel has 3");
    assert_refused("1x1x1x1x1x1x1x1x1", 0, "8 dimensions");
    assert_refused("1.5K", 1, "unexpected '.5K'");
    assert_refused("1e6", 1, "unexpected 'e6'");
    assert_refused("4x", 2, "expected a form like");
    assert_refused("262145G", 1, "2^48");
    assert_refused("18446744073709551617", 1, "2^48");
    assert_refused("1..1G:1", 1, "100000 sizes");
    assert_refused(" , ", 1, "names no size");
}

TEST(a_thousands_separator_is_not_read_as_two_sizes)
{
    assert_refused("4,096", 1, "thousands separator");
    assert_refused("1,000,000", 1, "thousands separator");
    assert_list("16,384", 1, "16 384");
}

TEST(one_size_is_no_range)
{
    size s;
    assert_ok(size_parse("3x5", 0, &s, &err));
    assert_true(size_equal(&s, &(size){2, {3, 5}}));
    assert_fails(size_parse("3..5", 1, &s, &err), TUNE_BAD_INPUT, "not a range");
}

TEST(files_hold_one_size_a_line)
{
    static const char good[] = "\xef\xbb\xbf# shapes\r\n2x3\r\n\r\n 4..8 # square\r\n2x3";
    static const char bad[] = "8\n\n1,024\n";
    char list[64];
    scratch_file file = scratch_file_of(good, strlen(good));
    snprintf(list, sizeof list, "1,@%s,9", file.path);
    assert_list(list, 2, "1x1 2x3 4x4 8x8 9x9");
    unlink(file.path);
    file = scratch_file_of(bad, strlen(bad));
    snprintf(list, sizeof list, "@%s", file.path);
    assert_refused(list, 1, ":3: size '1,024': write one size on a line");
    unlink(file.path);
}

typedef struct {
    int count;
    int64_t values[32];
} axis;

static void spell(rng *r, int64_t number, buffer *text)
{
    if (number % 1024 == 0 && rng_below(r, 2))
        buffer_printf(text, "%" PRId64 "%c", number / 1024, "kK"[rng_below(r, 2)]);
    else
        buffer_printf(text, "%" PRId64, number);
}

/* Chooses the values first and then writes them down, so the model shares nothing with a parser. */
static axis invent_axis(rng *r, buffer *text)
{
    const int64_t unit = rng_below(r, 3) ? 1 : 512;
    const int64_t first = unit * (1 + (int64_t)rng_below(r, 6));
    const int64_t step = unit * (int64_t)rng_below(r, 4);
    axis a = {1 + (int)rng_below(r, 4), {0}};
    for (int i = 0; i < a.count; i++)
        a.values[i] = step ? first + i * step : first << i;
    spell(r, first, text);
    if (a.count == 1)
        return a;
    int64_t *last = &a.values[a.count - 1];
    *last -= rng_below(r, 2) ? (int64_t)rng_below(r, (uint64_t)(*last - last[-1])) : 0;
    buffer_add_text(text, "..");
    spell(r, *last, text);
    if (step) {
        buffer_add_text(text, ":");
        spell(r, step, text);
    }
    return a;
}

static void expect_once(const size *s, buffer *expected)
{
    char word[sizeof(size_text) + 2];
    snprintf(word, sizeof word, " %s ", size_format(s).text);
    if (!strstr(buffer_text(expected), word))
        buffer_add_text(expected, word + 1);
}

static void invent_item(rng *r, int rank, buffer *text, buffer *expected)
{
    const int written = rng_below(r, 2) ? rank : 1;
    axis axes[MAX_RANK] = {{0}};
    int total = 1;
    for (int d = 0; d < written; d++) {
        buffer_add_text(text, d ? "x" : "");
        axes[d] = invent_axis(r, text);
        total *= axes[d].count;
    }
    for (int n = 0; n < total; n++) {
        size s = {.rank = rank};
        for (int d = written - 1, rest = n; d >= 0; rest /= axes[d--].count)
            s.extent[d] = axes[d].values[rest % axes[d].count];
        for (int d = written; d < rank; d++)
            s.extent[d] = s.extent[0];
        expect_once(&s, expected);
    }
}

TEST(lists_agree_with_a_model)
{
    rng r = {1};
    for (int round = 0; round < 2000; round++) {
        const int rank = 1 + (int)rng_below(&r, 3);
        buffer text = {0}, expected = {0};
        buffer_add_text(&expected, " ");
        for (uint64_t items = 1 + rng_below(&r, 3); items > 0; items--) {
            invent_item(&r, rank, &text, &expected);
            buffer_add_text(&text, items > 1 ? "," : "");
        }
        buffer_truncate(&expected, expected.length - 1);
        assert_list(text.data, rank, expected.data + 1);
        buffer_free(&text);
        buffer_free(&expected);
    }
}

static void assert_sound(const size *s)
{
    size again;
    for (int d = 0; d < 2; d++)
        assert_in_range(s->extent[d], 1, MAX_EXTENT);
    assert_ok(size_parse(size_format(s).text, 2, &again, &err));
    assert_true(size_equal(s, &again));
}

TEST(junk_is_refused_or_gives_sound_sizes)
{
    static const char *const pieces[] = {"1", "7", "0", "x", "..",   ".",    ":",           ",",
                                         "K", "G", "-", " ", "\xc3", "\xff", "99999999999", "%s"};
    rng r = {2};
    int accepted = 0;
    for (int round = 0; round < 20000; round++) {
        buffer text = {0}, sizes = {0};
        for (uint64_t n = rng_below(&r, 7); n > 0; n--)
            buffer_add_text(&text, pieces[rng_below(&r, COUNT(pieces))]);
        const tune_status status = size_list_parse(NULL, buffer_text(&text), 2, &sizes, &err);
        accepted += status == TUNE_OK;
        assert_true(status == TUNE_OK ? sizes.length > 0 : status == TUNE_BAD_INPUT);
        for (size_t i = 0; i < ITEM_COUNT(size, &sizes); i++)
            assert_sound(&ITEMS(size, &sizes)[i]);
        buffer_free(&text);
        buffer_free(&sizes);
    }
    assert_in_range(accepted, 500, 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(documented_forms),
        cmocka_unit_test(errors_name_the_size_and_the_cause),
        cmocka_unit_test(a_thousands_separator_is_not_read_as_two_sizes),
        cmocka_unit_test(one_size_is_no_range),
        cmocka_unit_test(files_hold_one_size_a_line),
        cmocka_unit_test(lists_agree_with_a_model),
        cmocka_unit_test(junk_is_refused_or_gives_sound_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
