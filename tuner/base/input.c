#include "base/input.h"

#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

/* Real results compress 10 to 100 times and a gzip bomb 1000 times, so the limit is in between. */
enum { PIECE_BYTES = 1 << 16, TRUSTED_BYTES = 64 << 20, MAX_COMPRESSION = 300 };
#define MAX_INPUT_BYTES (UINT64_C(8) << 30)

tune_status input_open(const char *path, input *out, tune_error *err)
{
    *out = (input){.file = gzopen(path, "rbe"), .path = path};
    if (!out->file)
        return fail(err, TUNE_BAD_INPUT, "%s: %s", path, strerror(errno));
    return input_read(out, err);
}

void input_free(input *in)
{
    if (in->file)
        gzclose(in->file); /* reading has already reported any error */
    buffer_free(&in->bytes);
}

static tune_status check_limits(const input *in, tune_error *err)
{
    if (in->total > MAX_INPUT_BYTES)
        return fail(err, TUNE_BAD_INPUT, "%s: over the limit of 8 GiB for a file", in->path);
    const z_off_t packed = in->total > TRUSTED_BYTES ? gzoffset(in->file) : -1;
    if (packed > 0 && in->total / MAX_COMPRESSION > (uint64_t)packed)
        return fail(err, TUNE_BAD_INPUT,
                    "%s unpacks to over %d times its size, which is the limit; if you trust it, "
                    "unpack it first",
                    in->path, MAX_COMPRESSION);
    return TUNE_OK;
}

tune_status input_read(input *in, tune_error *err)
{
    const size_t before = in->bytes.length;
    void *room = buffer_extend(&in->bytes, PIECE_BYTES);
    if (!room)
        return fail_no_memory(err);
    const int got = gzread(in->file, room, PIECE_BYTES), system_error = errno;
    int problem;
    gzerror(in->file, &problem);
    buffer_truncate(&in->bytes, before + (got > 0 ? (size_t)got : 0));
    if (problem == Z_MEM_ERROR)
        return fail_no_memory(err);
    if (problem != Z_OK && problem != Z_BUF_ERROR)
        return fail(err, TUNE_BAD_INPUT, "%s: %s", in->path,
                    problem == Z_ERRNO ? strerror(system_error) : "the gzip data is damaged");
    in->cut_short |= problem == Z_BUF_ERROR;
    in->ended = got < PIECE_BYTES;
    in->total += in->bytes.length - before;
    return check_limits(in, err);
}

tune_status input_read_text(input *in, tune_error *err)
{
    while (!in->ended) {
        TRY(input_read(in, err));
        if (in->bytes.length > MAX_FILE_BYTES)
            return fail(err, TUNE_BAD_INPUT, "%s: over the limit of 1 GiB for a recording",
                        in->path);
    }
    return text_normalise(&in->bytes, in->path, err);
}

bool input_is_json(const input *in)
{
    const char *start = buffer_text(&in->bytes);
    start += strspn(start, "\xef\xbb\xbf \t\r\n");
    return *start == '{' || *start == '[';
}

bool input_rewind(input *in)
{
    buffer_truncate(&in->bytes, 0);
    *in = (input){.file = in->file, .path = in->path, .bytes = in->bytes};
    return gzrewind(in->file) == 0;
}
