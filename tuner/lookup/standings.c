#include "lookup/standings.h"

#include "base/random.h"
#include "lookup/scaling.h"

/* The slot that holds the point, or the free one where it belongs. */
static uint8_t *slot_for(standings *s, point point)
{
    size_t i = mix_bits(point) % STANDING_SLOTS;
    while (s->slots[i] && s->rows[s->slots[i] - 1].point != point)
        i = (i + 1) % STANDING_SLOTS;
    return &s->slots[i];
}

standing_row *standings_find(standings *s, point point)
{
    const uint8_t taken = *slot_for(s, point);
    return taken ? &s->rows[taken - 1] : NULL;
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
    if (t->standings)
        return TUNE_OK;
    double flops;
    TRY(spec_flops(c->spec, (setting){&t->size, &card->device, NULL}, &flops, err));
    TRY(catalog_read_rows(c, t, ROWS_CONSULTED, err));
    const size_t count = correct_rows(t);
    standings *s = t->standings = calloc(1, sizeof *s + count * sizeof *s->rows);
    if (!s)
        return fail_no_memory(err);
    s->flops = flops;
    for (size_t k = 0; k < count; k++) {
        s->rows[k] = (standing_row){.point = row_at(t, k)->point, .blocks = -1};
        *slot_for(s, s->rows[k].point) = (uint8_t)(k + 1);
    }
    choose_leaders(c, card, t, count);
    return TUNE_OK;
}
