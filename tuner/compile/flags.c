#include "compile/flags.h"

#include "cxx/token.h"

#include <string.h>

/* nvcc's -O and -g are for host code. */
static const char dropped[] =
    "-O -O0 -O1 -O2 -O3 -g --debug -c --compile -m64 -shared --shared -cubin --cubin "
    "-expt-relaxed-constexpr --expt-relaxed-constexpr -extended-lambda --extended-lambda "
    "-expt-extended-lambda --expt-extended-lambda -res-usage --resource-usage "
    "-Wno-deprecated-gpu-targets -Wno-deprecated-declarations -allow-unsupported-compiler "
    "--allow-unsupported-compiler -forward-unknown-to-host-compiler "
    "--forward-unknown-to-host-compiler";
static const char dropped_with_value[] =
    "--optimize -arch --gpu-architecture -code --gpu-code -gencode --generate-code -Xcompiler "
    "--compiler-options -Xlinker --linker-options -Xfatbin -ccbin --compiler-bindir -t --threads "
    "-Werror --Werror -cudart --cudart";

/* NVRTC wants "=" before the value of these, and no list of values. */
static const char respelled[] =
    "-Xptxas --ptxas-options -std --std -maxrregcount --maxrregcount -ftz --ftz -fmad --fmad "
    "-prec-div --prec-div -prec-sqrt --prec-sqrt";

static void add_each_value(const token *name, const char *values, buffer *out)
{
    for (const char *comma; (comma = strstr(values, ",-")); values = comma + 1)
        buffer_printf(out, "%.*s=%.*s%c", TOKEN_TEXT(name), (int)(comma - values), values, 0);
    buffer_printf(out, "%.*s=%s%c", TOKEN_TEXT(name), values, 0);
}

void flags_for_nvrtc(const buffer *flags, buffer *out)
{
    FOR_EACH_ITEM (flag, flags) {
        const token name = {.text = flag, .length = strcspn(flag, "= ")};
        const char *value = flag + name.length + strspn(flag + name.length, "= ");
        const bool drops_value = token_among(&name, dropped_with_value);
        if (!*value && token_among(&name, dropped))
            continue;
        /* Several flags in one string must be refused, and not dropped along with the first. */
        if ((!drops_value && !token_among(&name, respelled)) || strstr(value, " -")) {
            buffer_add_item(out, flag);
            continue;
        }
        if (!*value) /* a buffer ends in a NUL of its own, so an empty item follows the last */
            value = flag += strlen(flag) + 1;
        if (!drops_value)
            add_each_value(&name, value, out);
    }
}
