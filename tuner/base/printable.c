#include "base/printable.h"

#include "base/text.h"

#include <string.h>

/* The bytes of the harmful character at `c`, which is valid UTF-8; 0 if it is harmless. */
static size_t harmful_length(const unsigned char *c)
{
    if ((c[0] < ' ' && c[0] != '\n') || c[0] == 0x7f)
        return 1;
    if (c[0] == 0xc2 && c[1] < 0xa0) /* U+0080 to U+009F, among them a one-character "ESC [" */
        return 2;
    if (c[0] != 0xe2)
        return 0;
    const bool overrides = c[1] == 0x80 && c[2] >= 0xaa && c[2] <= 0xae; /* U+202A to U+202E */
    const bool isolates = c[1] == 0x81 && c[2] >= 0xa6 && c[2] <= 0xa9;  /* U+2066 to U+2069 */
    return overrides || isolates ? 3 : 0;
}

void make_printable(char *text, size_t length)
{
    for (char *c = text; length && c < text + length; c++) {
        text_make_utf8(c);
        for (; *c; c++)
            memset(c, *c == '\t' ? ' ' : '?', harmful_length((const unsigned char *)c));
    }
}
