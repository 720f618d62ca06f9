/* space.c - `tune space`. */
#include "cli/commands.h"

#include "lua/spec/spec_advice.h"
#include "lua/spec/spec_set.h"

#include <inttypes.h>
#include <stdio.h>

/* Starting CUDA takes far longer than counting, so do it only if a constraint uses `device`. */
static tune_status choose_device(const arguments *args, const spec *s, device *out, tune_error *err)
{
    int arch = 0;
    TRY(flag_arch(args, &arch, err));
    *out = device_named("", arch);
    if (arch || !spec_about(s)->constraints_need_device)
        return TUNE_OK;
    gpu_list gpus;
    const bool has_gpu = list_gpus(&gpus, err) == TUNE_OK;
    *out = has_gpu ? gpus.devices[0] : device_named("", FALLBACK_ARCH);
    if (!has_gpu)
        fprintf(stderr,
                "note: there is no GPU here, so this is the space for %s; --arch names another\n",
                arch_format(out->arch).text);
    return TUNE_OK;
}

static tune_status print_all(space *space, bool as_json, bool *any, tune_error *err)
{
    SCOPED(buffer) line = {0};
    point at = NO_POINT;
    TRY(space_next(space, &at, err));
    *any = at != NO_POINT;
    fputs(as_json ? "[" : "", stdout);
    while (at != NO_POINT && !ferror(stdout)) {
        config c;
        point_to_config(space_layout(space), at, &c);
        buffer_truncate(&line, 0);
        (as_json ? config_write_json : config_write)(space_layout(space), &c, &line);
        TRY(buffer_status(&line, err));
        TRY(space_next(space, &at, err));
        printf("%s%s", line.data, !as_json ? "\n" : at == NO_POINT ? "" : ",\n ");
    }
    fputs(as_json ? "]\n" : "", stdout);
    return TUNE_OK;
}

static tune_status print_count(space *space, bool *any, tune_error *err)
{
    uint64_t count;
    TRY(space_count_quickly(space, &count, err));
    if (count == SPACE_UNLISTED) {
        fputs("note: counting this space may take long; `tune check` estimates it\n", stderr);
        TRY(space_count(space, &count, err));
    }
    *any = count > 0;
    printf("%" PRIu64 "\n", count);
    return TUNE_OK;
}

static tune_status print_space(const arguments *args, spec *s, tune_error *err)
{
    size size;
    device device;
    space *space;
    TRY(size_parse(args->values[FLAG_SIZE], spec_about(s)->rank, &size, err));
    TRY(choose_device(args, s, &device, err));
    const setting at = {&size, &device, NULL};
    TRY(spec_set(s, args->sets, args->set_count, err));
    TRY(spec_search_space(s, at, &space, err));
    bool any = true;
    const tune_status status = args->values[FLAG_COUNT]
                                   ? print_count(space, &any, err)
                                   : print_all(space, args->values[FLAG_JSON], &any, err);
    tune_error why;
    if (!any && spec_fail_empty(s, at, &why) == TUNE_FAILED)
        fprintf(stderr, "note: %s\n", why.message);
    space_destroy(space);
    return status;
}

tune_status command_space(const arguments *args, const char *subject, tune_error *err)
{
    spec *s;
    TRY(spec_open(subject, &s, err));
    const tune_status status = print_space(args, s, err);
    spec_close(s);
    return status;
}
