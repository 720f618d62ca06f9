/* A stored selector: a line with its portfolio, then its model. One that is accepted must rank each
 * member once at any size, and have a time to show for it. */
#include "model/selector.h"
#include "fuzz.h"

static const value blocks[] = {{VALUE_INT, {32}}, {VALUE_INT, {64}}, {VALUE_INT, {128}}};
static const tunable block = {"BLOCK", blocks, sizeof blocks / sizeof *blocks};
static const variant only = {NULL, &block, 1};
static const layout kernel = {&only, 1};

static const size sizes[] = {
    {2, {1, 1}}, {2, {1023, 4096}}, {2, {MAX_EXTENT, 1}}, {2, {INT32_MAX, INT32_MAX}}};

static void rank_at(const selector *s, const size *asked)
{
    const device card = device_named("", 90);
    int order[MAX_MEMBERS];
    bool is_ranked[MAX_MEMBERS] = {false};
    selector_rank(s, asked, &card, order);
    for (int i = 0; i < selector_member_count(s); i++) {
        REQUIRE(order[i] >= 0 && order[i] < selector_member_count(s) && !is_ranked[order[i]]);
        is_ranked[order[i]] = true;
        const selector_member *m = selector_member_at(s, order[i]);
        REQUIRE(m->point == NO_POINT || m->point < block.count);
        REQUIRE(member_nearest_time(m, asked)->time_us > 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    const uint8_t *end = memchr(data, '\n', length);
    char *portfolio = end ? strndup((const char *)data, (size_t)(end - data)) : NULL;
    if (!portfolio)
        return 0;
    SCOPED(selector) s = {.range = domain_of_all(2)};
    tune_error err = {0};
    const tune_status status =
        selector_unpack(&s, &kernel, portfolio, end + 1, (size_t)(data + length - end - 1), &err);
    free(portfolio);
    REQUIRE(status == TUNE_OK || *err.message);
    for (size_t i = 0; status == TUNE_OK && i < sizeof sizes / sizeof *sizes; i++)
        rank_at(&s, &sizes[i]);
    return 0;
}
