#include "lookup/size_index.h"

#include "model/stored_text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PROBLEMS_PER_CHUNK = 48 };

struct size_index {
    size_source source;
    buffer devices; /* of int64_t */
    buffer chunks;  /* of size_chunk, by rising volume, with gaps where nothing has been read */
};

static void free_chunk(size_chunk *chunk)
{
    for (size_t i = 0; i < chunk->count; i++)
        tuned_size_free(&chunk->sizes[i]);
    free(chunk->sizes);
    free(chunk->logs);
}

void size_index_destroy(size_index *index)
{
    if (!index)
        return;
    for (size_t i = 0; i < ITEM_COUNT(size_chunk, &index->chunks); i++)
        free_chunk(&ITEMS(size_chunk, &index->chunks)[i]);
    buffer_free(&index->chunks);
    buffer_free(&index->devices);
    free(index);
}

tune_status size_index_add_device(size_index **index, size_source source, int64_t device,
                                  tune_error *err)
{
    if (!*index && !(*index = calloc(1, sizeof **index)))
        return fail_no_memory(err);
    (*index)->source = source;
    buffer_add(&(*index)->devices, &device, sizeof device);
    return buffer_status(&(*index)->devices, err);
}

typedef struct {
    const size_source *source;
    buffer sizes;   /* of tuned_size */
    size_t earlier; /* how many of them earlier devices gave */
} chunk_reading;

/* NULL if the size is new. One device's problems of a size arrive together, so of its own sizes
 * only the last can match. */
static tuned_size *find_size(const chunk_reading *r, const size *size)
{
    tuned_size *sizes = ITEMS(tuned_size, &r->sizes);
    const size_t count = ITEM_COUNT(tuned_size, &r->sizes);
    if (count > 0 && size_equal(&sizes[count - 1].size, size))
        return &sizes[count - 1];
    for (size_t i = 0; i < r->earlier; i++)
        if (size_equal(&sizes[i].size, size))
            return &sizes[i];
    return NULL;
}

static tune_status add_problem(const problem_key *key, void *context, tune_error *err)
{
    chunk_reading *r = context;
    size size;
    if (!read_stored_size(key->size, &size))
        return db_fail_damaged(r->source->db, err, "a problem has no size");
    if (size.rank != r->source->rank)
        return TUNE_OK;
    tuned_size *t = find_size(r, &size);
    if (!t && !(t = buffer_extend(&r->sizes, sizeof *t)))
        return fail_no_memory(err);
    t->size = size;
    int64_t *slot =
        &t->problems[(int)key->origin * CACHE_MODE_COUNT + (key->cache != r->source->preferred)];
    *slot = *slot ? *slot : key->id;
    return TUNE_OK;
}

static tune_status read_sizes(const size_index *index, volume_range volumes, chunk_reading *r,
                              tune_error *err)
{
    for (size_t i = 0; i < ITEM_COUNT(int64_t, &index->devices); i++) {
        const problem_set set = {index->source.kernel, ITEMS(int64_t, &index->devices)[i], volumes};
        r->earlier = ITEM_COUNT(tuned_size, &r->sizes);
        TRY(db_each_problem_key(index->source.db, set, add_problem, r, err));
    }
    return TUNE_OK;
}

static tune_status take_logs(size_chunk *chunk, size_t rank, tune_error *err)
{
    chunk->logs = calloc((chunk->count / LANES + 1) * rank, sizeof *chunk->logs);
    if (!chunk->logs)
        return fail_no_memory(err);
    for (size_t k = 0; k < chunk->count; k++)
        for (size_t i = 0; i < rank; i++)
            chunk->logs[k / LANES * rank + i].logs[k % LANES] =
                log2f((float)chunk->sizes[k].size.extent[i]);
    return TUNE_OK;
}

/* Reads the first problems of `gap`, going `towards`. The caller frees *out, even on failure. */
static tune_status read_chunk(const size_index *index, volume_range gap, volume_direction towards,
                              size_chunk *out, tune_error *err)
{
    for (size_t i = 0; i < ITEM_COUNT(int64_t, &index->devices); i++) {
        const problem_set set = {index->source.kernel, ITEMS(int64_t, &index->devices)[i], gap};
        TRY(db_narrow_volumes(index->source.db, set, towards, PROBLEMS_PER_CHUNK, &gap, err));
    }
    chunk_reading r = {.source = &index->source};
    const tune_status status = read_sizes(index, gap, &r, err);
    *out = (size_chunk){gap, ITEM_COUNT(tuned_size, &r.sizes), ITEMS(tuned_size, &r.sizes), NULL};
    return status == TUNE_OK ? take_logs(out, (size_t)index->source.rank, err) : status;
}

static tune_status insert_chunk(size_index *index, size_t position, const size_chunk *chunk,
                                tune_error *err)
{
    const size_t later = ITEM_COUNT(size_chunk, &index->chunks) - position;
    buffer_extend(&index->chunks, sizeof *chunk);
    TRY(buffer_recover(&index->chunks, err));
    size_chunk *place = &ITEMS(size_chunk, &index->chunks)[position];
    memmove(place + 1, place, later * sizeof *chunk);
    *place = *chunk;
    return TUNE_OK;
}

/* The position of the first chunk that does not end below `volume`. */
static size_t position_of(const size_index *index, double volume)
{
    size_t low = 0;
    for (size_t high = ITEM_COUNT(size_chunk, &index->chunks); low < high;) {
        const size_t middle = (low + high) / 2;
        if (ITEMS(size_chunk, &index->chunks)[middle].volumes.most < volume)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

tune_status size_index_chunk_at(size_index *index, double volume, volume_direction towards,
                                size_chunk *out, tune_error *err)
{
    const size_chunk *chunks = ITEMS(size_chunk, &index->chunks);
    const size_t at = position_of(index, volume), count = ITEM_COUNT(size_chunk, &index->chunks);
    if (at < count && chunks[at].volumes.least <= volume) {
        *out = chunks[at];
        return TUNE_OK;
    }
    volume_range gap = {volume, volume};
    if (towards == UPWARDS)
        gap.most = at < count ? nextafter(chunks[at].volumes.least, 0) : INFINITY;
    else
        gap.least = at > 0 ? nextafter(chunks[at - 1].volumes.most, INFINITY) : 0;
    *out = (size_chunk){0};
    tune_status status = read_chunk(index, gap, towards, out, err);
    if (status == TUNE_OK)
        status = insert_chunk(index, at, out, err);
    if (status != TUNE_OK)
        free_chunk(out);
    return status;
}

bool size_chunk_beyond(const size_chunk *chunk, volume_direction towards, double *volume)
{
    const double end = towards == UPWARDS ? INFINITY : 0;
    const double last = towards == UPWARDS ? chunk->volumes.most : chunk->volumes.least;
    *volume = nextafter(last, end);
    return last != end;
}
