#include "engine/shard.h"

#include "base/text.h"
#include "compile/pool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { UNSET = -1 };

/* What mpirun or srun says of this process. */
typedef struct {
    int64_t rank, size, local_rank, local_size;
} launcher_info;

/* UNSET if the variable is absent, or is not a count. */
static int64_t count_from_env(const char *name)
{
    const char *text = getenv(name);
    int64_t number;
    return text && text_to_int(text, &number) && number >= 0 && number <= INT32_MAX ? number
                                                                                    : UNSET;
}

/* A batch script has SLURM_PROCID and SLURM_NTASKS even without srun, but no step. */
static launcher_info read_srun(void)
{
    const int64_t tasks = count_from_env("SLURM_STEP_NUM_TASKS");
    const int64_t nodes = count_from_env("SLURM_STEP_NUM_NODES");
    return (launcher_info){count_from_env("SLURM_PROCID"), tasks, count_from_env("SLURM_LOCALID"),
                           nodes > 0 ? howmany(tasks, nodes) : UNSET};
}

/* Under mpirun, Slurm's variables are those of the daemon that it started on the node. */
static launcher_info read_launcher(void)
{
    const launcher_info open_mpi = {
        count_from_env("OMPI_COMM_WORLD_RANK"), count_from_env("OMPI_COMM_WORLD_SIZE"),
        count_from_env("OMPI_COMM_WORLD_LOCAL_RANK"), count_from_env("OMPI_COMM_WORLD_LOCAL_SIZE")};
    const launcher_info mpich = {count_from_env("PMI_RANK"), count_from_env("PMI_SIZE"),
                                 count_from_env("MPI_LOCALRANKID"),
                                 count_from_env("MPI_LOCALNRANKS")};
    const launcher_info srun = read_srun();
    if (open_mpi.size != UNSET)
        return open_mpi;
    /* srun --mpi=pmi2 sets the first two as well. */
    const bool is_from_srun =
        mpich.local_rank == UNSET && mpich.rank == srun.rank && mpich.size == srun.size;
    return mpich.size != UNSET && !is_from_srun ? mpich : srun;
}

/* Leaves *out alone outside a job array. */
static tune_status read_array(share *out, tune_error *err)
{
    if (!getenv("SLURM_ARRAY_TASK_ID"))
        return TUNE_OK;
    const int64_t id = count_from_env("SLURM_ARRAY_TASK_ID"),
                  count = count_from_env("SLURM_ARRAY_TASK_COUNT");
    const int64_t first = count_from_env("SLURM_ARRAY_TASK_MIN"),
                  last = count_from_env("SLURM_ARRAY_TASK_MAX");
    const int64_t step = MAX(count_from_env("SLURM_ARRAY_TASK_STEP"), 1);
    if (first == UNSET || id < first || id > last || (id - first) % step != 0 ||
        (last - first) / step + 1 != count)
        return fail(err, TUNE_BAD_INPUT,
                    "--shard auto: this job array's ids are not evenly spaced, so a task cannot "
                    "tell its place; use --shard I/N");
    *out = (share){(int)((id - first) / step), (int)count};
    return TUNE_OK;
}

static tune_status detect(launcher_info l, share *out, tune_error *err)
{
    share array = {0};
    TRY(read_array(&array, err));
    if (l.size == UNSET && array.count == 0)
        return fail(err, TUNE_BAD_INPUT,
                    "--shard auto needs srun, mpirun or a Slurm job array, and found none; "
                    "use --shard I/N");
    if (l.size != UNSET && (l.rank == UNSET || l.rank >= l.size))
        return fail(err, TUNE_BAD_INPUT,
                    "--shard auto: the launcher tells of %lld tasks, but not which this is; "
                    "use --shard I/N",
                    (long long)l.size);
    const int64_t ranks = MAX(l.size, 1), count = MAX(array.count, 1) * ranks;
    if (count > MAX_SHARES)
        return fail(err, TUNE_BAD_INPUT, "--shard auto: %lld tasks are more than the limit of %d",
                    (long long)count, MAX_SHARES);
    *out = (share){(int)(array.index * ranks + (l.size == UNSET ? 0 : l.rank)), (int)count};
    return TUNE_OK;
}

static tune_status parse(const char *text, share *out, tune_error *err)
{
    char copy[48];
    text_copy(copy, sizeof copy, text);
    char *slash = strchr(copy, '/');
    int64_t index = 0, count = 0;
    if (slash)
        *slash = '\0';
    if (!slash || strlen(text) >= sizeof copy || !text_to_int(copy, &index) ||
        !text_to_int(slash + 1, &count) || count < 1 || count > MAX_SHARES || index < 0 ||
        index > count)
        return fail(err, TUNE_BAD_INPUT,
                    "--shard takes auto or I/N, such as 2/8, with I from 0 to N and N from 1 to "
                    "%d; not '%s'",
                    MAX_SHARES, text);
    *out = (share){(int)(index % count), (int)count};
    return TUNE_OK;
}

/* A launcher need not bind its processes to cores, so the node's cores are divided among them. */
static int share_of_cores(launcher_info l)
{
    const int64_t asked = count_from_env("SLURM_CPUS_PER_TASK"),
                  granted = count_from_env("SLURM_CPUS_ON_NODE");
    const int64_t cores = pool_jobs_within(granted > 0 ? granted : sysconf(_SC_NPROCESSORS_ONLN),
                                           quota_read(QUOTA_OF_SELF));
    const int64_t part = MAX(cores / MAX(l.local_size, 1), 1);
    return (int)(asked > 0 ? MIN(asked, part) : part);
}

tune_status shard_read(const char *text, shard *out, tune_error *err)
{
    const launcher_info l = read_launcher();
    *out = (shard){.local_rank = l.size == UNSET ? 0 : (int)MAX(l.local_rank, 0),
                   .cores = share_of_cores(l)};
    return strcmp(text, "auto") == 0 ? detect(l, &out->share, err) : parse(text, &out->share, err);
}

tune_status shard_path(const shard *s, const char *whole, buffer *out, tune_error *err)
{
    const char *slash = strrchr(whole, '/'), *name = slash ? slash + 1 : whole;
    if (!*name)
        return fail(err, TUNE_DATABASE, "cannot open the database '%s': it names no file", whole);
    const char *dot = strrchr(name + 1, '.'), *extension = dot ? dot : name + strlen(name);
    buffer_printf(out, "%.*s.shard-%d-of-%d%s", (int)(extension - whole), whole, s->share.index,
                  s->share.count, extension);
    return buffer_status(out, err);
}
