/* Lists of sizes, typed and in a file. The first byte is the rank. What is read must read back. */
#include "model/size.h"
#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

static void read_list(const char *text, int rank)
{
    enum { READ_BACK = 16 };
    buffer sizes = {0};
    tune_error err = {0};
    if (size_list_parse("add", text, rank, &sizes, &err) != TUNE_OK)
        REQUIRE(*err.message);
    for (size_t i = 0; i < ITEM_COUNT(size, &sizes) && i < READ_BACK; i++) {
        const size *read = &ITEMS(size, &sizes)[i];
        size again;
        REQUIRE(size_parse(size_format(read).text, rank, &again, NULL) == TUNE_OK);
        REQUIRE(size_equal(read, &again));
    }
    buffer_free(&sizes);
}

static void read_as_file(const char *bytes, size_t length, int rank)
{
    const int fd = memfd_create("sizes", 0);
    REQUIRE(fd >= 0 && write(fd, bytes, length) == (ssize_t)length);
    char list[64];
    snprintf(list, sizeof list, "@/proc/self/fd/%d", fd);
    read_list(list, rank);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    if (length == 0 || memchr(data, '@', length)) /* which would open any file that it names */
        return 0;
    const int rank = data[0] % '0' % (MAX_RANK + 1);
    char *text = strndup((const char *)data + 1, length - 1);
    REQUIRE(text);
    size one;
    size_parse(text, rank, &one, NULL);
    read_list(text, rank);
    read_as_file((const char *)data + 1, length - 1, rank);
    free(text);
    return 0;
}
