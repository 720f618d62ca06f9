#include "lookup/standings.h"

#include "base/random.h"
#include "lookup/scaling.h"

#include <sys/param.h>

enum { CACHE_LINE = 64 };

static uint8_t tag_of(uint64_t hash)
{
    return (uint8_t)(hash / STANDING_SLOTS);
}

standing_row *standings_find(standings *s, point point)
{
    const uint64_t hash = mix_bits(point);
    for (size_t i = hash % STANDING_SLOTS; s->slots[i].taken; i = (i + 1) % STANDING_SLOTS)
        if (s->slots[i].tag == tag_of(hash) && s->rows[s->slots[i].taken - 1].point == point)
            return &s->rows[s->slots[i].taken - 1];
    return NULL;
}

static void add_row(standings *s, size_t position, point point)
{
    const uint64_t hash = mix_bits(point);
    size_t i = hash % STANDING_SLOTS;
    while (s->slots[i].taken)
        i = (i + 1) % STANDING_SLOTS;
    s->slots[i] = (standing_slot){(uint8_t)(position + 1), tag_of(hash)};
    s->rows[position] = (standing_row){.point = point, .blocks = -1};
}

float standing_block_count(const catalog *c, const gpu_model *card, const tuned_size *t,
                           standing_row *row)
{
    if (row->blocks < 0)
        row->blocks = (float)blocks_at(c, &t->size, &card->device, row->point);
    return row->blocks;
}

static void choose_leaders(const catalog *c, const gpu_model *card, const tuned_size *t,
                           size_t count)
{
    standings *s = t->standings;
    leader_set leaders = {0};
    for (size_t k = 0;
         k < count && leaders_have_room(&leaders, row_at(t, k)->time_us / row_at(t, 0)->time_us);
         k++) {
        s->rows[k].is_leader =
            leaders_admit(&leaders, standing_block_count(c, card, t, &s->rows[k]));
        if (s->rows[k].is_leader)
            s->leaders[s->leader_count++] = (uint8_t)k;
    }
}

/* How many of the rows consulted are correct. They come before the failures. */
static size_t correct_rows(const tuned_size *t)
{
    size_t count = row_count(t) < ROWS_CONSULTED ? row_count(t) : ROWS_CONSULTED;
    while (count > 0 && row_at(t, count - 1)->verdict != VERDICT_OK)
        count--;
    return count;
}

tune_status standings_prepare(catalog *c, const gpu_model *card, tuned_size *t, tune_error *err)
{
    if (t->standings) {
        /* With thousands of sizes this is seldom in the processor's cache, so fetch it early. */
        const size_t used = sizeof(standings) + FORECAST_LEADERS * sizeof(standing_row);
        for (size_t offset = 0; offset < used; offset += CACHE_LINE)
            __builtin_prefetch((const char *)t->standings + offset);
        return TUNE_OK;
    }
    double flops;
    TRY(spec_flops(c->spec, (setting){&t->size, &card->device, NULL}, &flops, err));
    TRY(catalog_read_rows(c, t, ROWS_CONSULTED, err));
    const size_t count = correct_rows(t);
    standings *s = t->standings =
        calloc(1, sizeof *s + MAX(count, FORECAST_LEADERS) * sizeof *s->rows);
    if (!s)
        return fail_no_memory(err);
    s->flops = flops;
    for (size_t k = 0; k < count; k++)
        add_row(s, k, row_at(t, k)->point);
    choose_leaders(c, card, t, count);
    return TUNE_OK;
}
