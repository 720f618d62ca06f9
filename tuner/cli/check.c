/* check.c - `tune check`. */
#include "author/check.h"

#include "base/process.h"
#include "cli/commands.h"
#include "lua/spec/spec_set.h"

static tune_status choose_device(const arguments *args, const char *label, device *out,
                                 tune_error *err)
{
    int arch = 0;
    gpu_list gpus;
    TRY(flag_arch(args, &arch, err));
    const bool has_gpu = !arch && list_gpus(&gpus, err) == TUNE_OK;
    *out = has_gpu ? gpus.devices[0] : device_named("", arch ? arch : FALLBACK_ARCH);
    printf("%s for %s", label, arch_format(out->arch).text);
    if (!arch)
        printf(" (%s%s; --arch names another)",
               has_gpu ? "this machine's " : "there is no GPU here", out->name);
    putchar('\n');
    return TUNE_OK;
}

static tune_status check(const arguments *args, spec *s, tune_error *err)
{
    const char *one = args->values[FLAG_SIZE], *given = one ? one : args->values[FLAG_SIZES];
    const spec_info *info = spec_about(s);
    device device;
    SCOPED(buffer) sizes = {0};
    TRY(spec_set(s, args->sets, args->set_count, err));
    if (one && args->values[FLAG_SIZES])
        return fail(err, TUNE_BAD_INPUT, "give --size or --sizes, not both");
    TRY(check_choose_sizes(s, given, &to_stderr, &sizes, err));
    TRY(choose_device(args, info->label, &device, err));
    if (!given && *info->sizes)
        printf("at the spec's sizes, %s (--sizes names others)\n", info->sizes);
    else if (!given)
        printf("at size %s (the spec has no `sizes`; --size names another)\n",
               size_format(ITEMS(size, &sizes)).text);
    const check_options options = {.worker_program = OWN_PROGRAM,
                                   .device = &device,
                                   .sizes = ITEMS(size, &sizes),
                                   .size_count = ITEM_COUNT(size, &sizes),
                                   .report = stdout,
                                   .failures = stderr,
                                   .notifier = to_stderr};
    return check_spec(s, &options, err);
}

tune_status command_check(const arguments *args, const char *subject, tune_error *err)
{
    spec *s;
    TRY(spec_open(subject, &s, err));
    const tune_status status = check(args, s, err);
    spec_close(s);
    return status;
}
