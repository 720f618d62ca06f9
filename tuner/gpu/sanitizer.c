#include "gpu/sanitizer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "base/toolkit.h"
#include "gpu/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIMIT_S 120.0 /* for one run of the tool */
#define MARK "========= "

enum { POLL_US = 20000, LINES_OF_A_REPORT = 4 };

typedef struct {
    harness *harness;
    const buffer *opening;
    const char *tool; /* its path */
} sanitizer;

static void pack_kernel(const planned_kernel *k, buffer *out)
{
    buffer_add(out, &k->plan, sizeof k->plan);
    program_pack(&k->code, out);
}

/* As GPU_OPEN and then GPU_RACE, for `count` of the entrants. */
static void pack_request(const sanitizer *s, int first, int count, buffer *out)
{
    race_request request = s->harness->input->request;
    request.count = count;
    wire_put_part(out, s->opening);
    buffer_add(out, &request, sizeof request);
    for (int i = 0; i < 3; i++) /* no reference, checker or baseline */
        pack_kernel(&(planned_kernel){0}, out);
    for (int i = first; i < first + count; i++)
        pack_kernel(&s->harness->input->entrants[i], out);
}

/* Not posix_spawn, which cannot make the tool end with this worker. */
static _Noreturn void exec_tool(char *const argv[], int log)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    close(WORKER_FD);
    if (dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0)
        execv(argv[0], argv);
    _exit(127);
}

static tune_status await_tool(const sanitizer *s, pid_t pid, tune_error *err)
{
    const double deadline = clock_now() + LIMIT_S;
    while (waitpid(pid, NULL, WNOHANG) == 0) {
        if (clock_now() > deadline) {
            kill(-pid, SIGKILL);
            waitpid(pid, NULL, 0);
            return fail(err, TUNE_SYSTEM, "it did not finish in %g s", LIMIT_S);
        }
        s->harness->announce((gpu_activity){BUSY_WITH_ITSELF, false});
        usleep(POLL_US);
    }
    return TUNE_OK;
}

static tune_status run_tool(const sanitizer *s, int request, int log, buffer *printed,
                            tune_error *err)
{
    char self[32], request_path[48], log_path[48];
    snprintf(self, sizeof self, "/proc/%ld/exe", (long)getpid());
    snprintf(request_path, sizeof request_path, "/proc/%ld/fd/%d", (long)getpid(), request);
    snprintf(log_path, sizeof log_path, "/proc/self/fd/%d", log);
    const bool finds_races = s->harness->input->request.sanitizer == SANITIZER_RACECHECK;
    /* Without padding, an overrun may land in the next buffer. The worker counts a kernel's
     * parameters by asking for one too many, which is an API error. Racecheck's warnings are of
     * threads in one warp, and would use up the print limit ahead of an error. */
    const char *const argv[] = {s->tool,
                                "--tool",
                                sanitizer_tool_name(s->harness->input->request.sanitizer),
                                finds_races ? "--racecheck-report" : "--padding",
                                finds_races ? "analysis" : "4096",
                                "--report-api-errors",
                                "no",
                                "--print-level",
                                "error",
                                "--print-limit",
                                "4",
                                "--show-backtrace",
                                "no",
                                self,
                                WORKER_FLAG,
                                SANITIZED_WORKER,
                                request_path,
                                NULL};
    const pid_t pid = fork();
    if (pid < 0)
        return fail(err, TUNE_SYSTEM, "cannot start it: %s", strerror(errno));
    if (pid == 0)
        exec_tool((char *const *)argv, log);
    TRY(await_tool(s, pid, err));
    return file_read(log_path, printed, err);
}

static tune_status run_on(const sanitizer *s, int first, int count, buffer *printed,
                          tune_error *err)
{
    SCOPED(buffer) packed = {0};
    pack_request(s, first, count, &packed);
    const int request = memfd_create("tune-request", MFD_CLOEXEC);
    const int log = memfd_create("tune-sanitizer", MFD_CLOEXEC);
    const bool is_ready = request >= 0 && log >= 0 && !packed.failed &&
                          write(request, packed.data, packed.length) == (ssize_t)packed.length;
    const tune_status status = is_ready
                                   ? run_tool(s, request, log, printed, err)
                                   : fail(err, TUNE_SYSTEM, "cannot start it: %s", strerror(errno));
    close(request);
    close(log);
    return status;
}

/* The first report of an error in a kernel, or NULL. Other errors are the tool's own. */
static const char *find_report(const char *log_text)
{
    static const char *const openings[] = {MARK "Invalid ", MARK "Error: Race ",
                                           MARK "Out-of-range ", MARK "Misaligned "};
    for (size_t i = 0; i < COUNT(openings); i++)
        if (strstr(log_text, openings[i]))
            return strstr(log_text, openings[i]);
    return NULL;
}

static void fail_with_report(sanitizer_tool tool, const char *report, outcome *result)
{
    SCOPED(buffer) text = {0};
    for (int i = 0; i < LINES_OF_A_REPORT && strncmp(report, MARK, strlen(MARK)) == 0; i++) {
        report += strlen(MARK) + strspn(report + strlen(MARK), " ");
        const size_t length = strcspn(report, "\n");
        buffer_printf(&text, " %.*s", (int)length, report);
        report += length + (report[length] == '\n');
    }
    const bool is_race = tool == SANITIZER_RACECHECK;
    outcome_fail(result, is_race ? VERDICT_WRONG_OUTPUT : VERDICT_OUT_OF_BOUNDS,
                 "compute-sanitizer's %s:%s", sanitizer_tool_name(tool), buffer_text(&text));
    result->is_flaky = is_race;
}

/* The tool takes seconds to start, so all kernels run together, and are bisected on a report. */
static tune_status check_entrants(const sanitizer *s, int first, int count, tune_error *err)
{
    SCOPED(buffer) printed = {0};
    TRY(run_on(s, first, count, &printed, err));
    const char *text = buffer_text(&printed), *report = find_report(text);
    if (report && count > 1) {
        TRY(check_entrants(s, first, count / 2, err));
        return check_entrants(s, first + count / 2, count - count / 2, err);
    }
    if (report) {
        fail_with_report(s->harness->input->request.sanitizer, report,
                         &s->harness->output->entrants[first]);
        return TUNE_OK;
    }
    const char *own_error = strstr(text, MARK "Error: ");
    if (own_error || !strstr(text, SANITIZED_ALL) || !strstr(text, "SUMMARY: ")) {
        const char *cause = own_error ? own_error + strlen(MARK) : text;
        return fail(err, TUNE_SYSTEM, "it said: %.300s", cause);
    }
    for (int i = first; i < first + count; i++)
        s->harness->output->entrants[i].is_checked = true;
    return TUNE_OK;
}

void sanitizer_check(harness *h, const buffer *opening, const race_input *in, race_output *out)
{
    harness_begin_race(h, in, out);
    SCOPED(buffer) tool = {0};
    tune_error err;
    if (toolkit_find_program(SANITIZER_PROGRAM, &tool, &err) != TUNE_OK ||
        check_entrants(&(sanitizer){h, opening, tool.data}, 0, in->request.count, &err) != TUNE_OK)
        out->result.error = err;
}
