/* The pool's size under cgroup limits, from files like those of /proc and /sys/fs/cgroup. */
#include "unit/folder.h"

#include "compile/pool.h"

enum { HOST_CORES = 192 };

/* In `mounts`, "@" stands for the test's folder. */
static void set_process(const char *groups, const char *mounts)
{
    SCOPED(buffer) text = {0};
    for (const char *c = mounts; *c; c++)
        buffer_add(&text, *c == '@' ? folder : c, *c == '@' ? strlen(folder) : 1);
    put("cgroup", groups);
    put("mountinfo", buffer_text(&text));
}

static void assert_quota(int64_t cores, int64_t memory_bytes)
{
    const quota q = quota_read(folder);
    assert_int_equal(q.cores, cores);
    assert_int_equal(q.memory_bytes, memory_bytes);
}

#define UNIFIED                                                                                    \
    "25 1 8:1 / / rw - ext4 /dev/sda rw\n30 25 0:26 / @/v2 rw shared:4 - cgroup2 cgroup2 rw\n"

TEST(a_container_with_two_cpus_and_two_gb_gets_two_workers)
{
    set_process("0::/\n", UNIFIED);
    put("v2/cpu.max", "200000 100000\n");
    put("v2/memory.max", "2000000000\n");
    assert_quota(2, 2000000000);
    assert_int_equal(pool_jobs_within(HOST_CORES, quota_read(folder)), 2);
    assert_int_equal(pool_jobs_within(1, quota_read(folder)), 1);
    put("v2/cpu.max", "max 100000\n");
    assert_int_equal(pool_jobs_within(HOST_CORES, quota_read(folder)), 3);
    put("v2/memory.high", "100000000\n");
    assert_int_equal(pool_jobs_within(HOST_CORES, quota_read(folder)), 1);
}

TEST(the_tightest_ancestor_counts_and_no_other_group)
{
    set_process("0::/pods/pod/app\n", UNIFIED);
    put("cpu.max", "1 100000\n");
    put("v2/pods/other/cpu.max", "1 100000\n");
    put("v2/pods/cpu.max", "250000 100000\n");
    put("v2/pods/pod/cpu.max", "800000 100000\n");
    put("v2/pods/pod/memory.max", "4096\n");
    put("v2/pods/pod/app/memory.max", "max\n");
    assert_quota(3, 4096);
}

TEST(version_1_has_a_group_for_each_controller)
{
    set_process("4:memory:/docker/a/job\n3:cpuset:/other\n2:cpu,cpuacct:/docker/a\n0::/\n",
                "31 25 0:27 /docker/a @/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
                "32 25 0:28 /docker/a @/memory ro master:9 - cgroup cgroup rw,memory\n" UNIFIED);
    put("cpu/cpu.cfs_quota_us", "-1\n");
    put("cpu/cpu.cfs_period_us", "50000\n");
    put("memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("memory/job/memory.limit_in_bytes", "2147483648\n");
    assert_quota(INT64_MAX, 2147483648);
    put("cpu/cpu.cfs_quota_us", "100000\n");
    assert_quota(2, 2147483648);
}

TEST(files_that_are_missing_or_garbled_set_no_limit)
{
    assert_quota(INT64_MAX, INT64_MAX);
    set_process("junk\n:\n0::/\n0::\n", "\n - cgroup\n1 2 3 - cgroup2 a b\n" UNIFIED);
    put("v2/cpu.max", "5 0");
    put("v2/memory.max", "");
    assert_quota(INT64_MAX, INT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_container_with_two_cpus_and_two_gb_gets_two_workers),
        IN_FOLDER(the_tightest_ancestor_counts_and_no_other_group),
        IN_FOLDER(version_1_has_a_group_for_each_controller),
        IN_FOLDER(files_that_are_missing_or_garbled_set_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
