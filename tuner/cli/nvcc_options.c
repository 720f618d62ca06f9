#include "cli/nvcc_options.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

/* nvcc splits a macro's value at commas, and hands what is left to a shell of its own. */
static void end_define(const char *text, size_t length, buffer *out)
{
    for (size_t i = 0; i < length; i++)
        buffer_printf(out, "%s%c",
                      strchr(",\\", text[i])  ? "\\"
                      : strchr("$`", text[i]) ? "\\\\"
                                              : "",
                      text[i]);
    buffer_add_item(out, "");
}

/* nvcc refuses these, and has no need of them. */
static bool is_only_for_nvrtc(const char *flag)
{
    static const char *const starts[] = {"device-as-default-execution-space",
                                         "default-device",
                                         "device-int128",
                                         "device-float128",
                                         "minimal",
                                         "no-source-include",
                                         "builtin-",
                                         "no-cache"};
    for (size_t i = 0; i < COUNT(starts); i++)
        if (text_starts_with(flag + strspn(flag, "-"), starts[i]))
            return true;
    return false;
}

/* NVRTC takes an option and its value in one string, such as "-Xptxas -O1". */
static void list_flag(const char *flag, buffer *out)
{
    const size_t name_length = strcspn(flag, "= ");
    const bool is_define = text_starts_with(flag, "-D") || text_starts_with(flag, "--define-macro");
    if (flag[name_length] == ' ') {
        buffer_printf(out, "%.*s%c", (int)name_length, flag, 0);
        flag += name_length + strspn(flag + name_length, " ");
    }
    if (is_define)
        end_define(flag, strlen(flag), out);
    else
        buffer_add_item(out, flag);
}

void nvcc_list_flags(const served_config *s, buffer *out)
{
    /* With -arch=sm_90a, nvcc would also compile for plain compute_90, which has no wgmma. */
    const arch_text target = arch_target(s->device.arch);
    if (s->device.arch)
        buffer_printf(out, "-gencode=arch=compute_%s,code=%s%c", target.text + strlen("sm_"),
                      target.text, 0);
    FOR_EACH_ITEM (flag, &s->flags)
        if (!is_only_for_nvrtc(flag))
            list_flag(flag, out);
}

static void list_macros(const char *macros, buffer *out)
{
    static const char directive[] = "#define ";
    for (const char *line = macros, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (!text_starts_with(line, directive))
            continue;
        const char *name = line + strlen(directive), *text = strchr(name, ' ') + 1;
        char undo[300];
        snprintf(undo, sizeof undo, "\n#undef %.*s\n", (int)(text - name - 1), name);
        if (strstr(end, undo)) /* a variant gives it another value further on */
            continue;
        buffer_printf(out, "-D%.*s=", (int)(text - name - 1), name);
        end_define(text, (size_t)(end - text), out);
    }
}

void nvcc_list_defines(const served_config *s, const char *macros, buffer *out)
{
    list_macros(macros, out);
    list_macros(s->runtime_macros, out);
}

static void write_shell_word(const char *word, buffer *out)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-.:/,=";
    const size_t plain_length = strspn(word, plain), name_length = strcspn(word, "=");
    if (!word[plain_length]) {
        buffer_add_text(out, word);
        return;
    }
    const size_t unquoted = name_length < plain_length ? name_length + 1 : 0;
    buffer_printf(out, "%.*s'", (int)unquoted, word);
    for (word += unquoted; *word; word++)
        buffer_add_text(out, *word == '\'' ? "'\\''" : (char[]){*word, '\0'});
    buffer_add_text(out, "'");
}

void write_shell_words(const buffer *items, buffer *out)
{
    out->failed |= items->failed;
    if (items->failed)
        return;
    FOR_EACH_ITEM (word, items) {
        buffer_add_text(out, word == items->data ? "" : " ");
        write_shell_word(word, out);
    }
}
