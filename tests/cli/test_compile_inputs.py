"""What a compile depends on: every header that it reads counts, and no fault of the machine."""

import os
import resource
import shutil
import subprocess

from cli.scripted import ScriptedTest
from harness import CASES

KERNEL = """\
extern "C" __global__ void scripted(float *out, double us, double warm_us, double act)
{
    __shared__ volatile float tile[DEPTH];
    tile[threadIdx.x] = threadIdx.x;
    out[0] = tile[1];
}
"""

HEAVY = "#include <mma.h>\n#define DEPTH 64\n" + KERNEL  # mma.h is precompiled
FROM_LIBRARY = "#include <top.h>\n" + KERNEL


def depth(floats):
    return f"#define DEPTH {floats}\n"


class InputsTest(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.env["XDG_CACHE_HOME"] = str(self.home / "cache")
        self.lib = self.home / "lib"

    def shared_bytes(self):
        """Of the rows that are not stale."""
        return {row[0] for row in self.query("SELECT shared_bytes FROM results")}

    def cubins_exported(self):
        """An export finds them as a launch does: by the hash that the stored spec gives."""
        exported = self.home / "exported.db"
        exported.unlink(missing_ok=True)
        self.tune("export", "scripted", "--format", "db", "-o", exported)
        own, self.db = self.db, exported
        count = self.count("programs")
        self.db = own
        return count


class MachineFaults(InputsTest):
    def cached(self):
        return [path.read_bytes() for path in self.home.glob("cache/tune/cubins-*/*/*")]

    def assert_all_compile(self, **options):
        self.script([30, 20, 10], source=HEAVY)
        self.search("--jobs", 1, **options)
        self.assertEqual(self.by_tunable("X"), {1: "ok", 2: "ok", 3: "ok"})
        self.assertEqual(self.shared_bytes(), {256})

    def test_a_limit_on_file_sizes_only_costs_the_precompiled_header(self):
        for limit in (1 << 20, 12 << 20):
            with self.subTest(limit=limit):
                self.forget()
                self.assert_all_compile(
                    env={"XDG_CACHE_HOME": str(self.home / f"cache-{limit}")},
                    preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n)),
                )

    def test_a_full_folder_for_temporary_files(self):
        """The least room kills NVRTC, more fails its memory, and more again fails its write."""
        small = self.home / "small"
        small.mkdir()
        program = self.program
        self.env["ASAN_OPTIONS"] = self.env.get("ASAN_OPTIONS", "") + ":handle_sigbus=0"
        for size in ("4k", "256k", "20m"):
            mount = f"mount -t tmpfs -o size={size} none {small}"
            trial = subprocess.run(f"unshare -rm {mount}", shell=True, capture_output=True)
            if trial.returncode != 0:
                self.skipTest("this user cannot mount a tmpfs")
            text = f'#!/bin/sh\nexec unshare -rm sh -c \'{mount} && exec {program} "$@"\' sh "$@"\n'
            self.program = self.write("confined", text)
            self.program.chmod(0o755)
            self.forget()
            cache = self.home / f"cache-{size}"
            self.assert_all_compile(env={"TMPDIR": str(small), "XDG_CACHE_HOME": str(cache)})

    def test_a_full_disk_that_an_older_release_stored_is_tried_again(self):
        self.script([20, 10], source="#if X == 2\n#error no\n#endif\n" + HEAVY)
        self.search()
        self.assertEqual(self.search()["measured"], 0)
        fault = "Catastrophic error: error while writing PCH file: No space left on device"
        self.query("UPDATE measurements SET message = ? WHERE status <> 'ok'", fault)
        self.search()
        self.assertIn("#error", self.by_tunable("X", "message")[2])

    def test_folders_that_cannot_be_written(self):
        file = str(self.write("file", ""))
        self.assert_all_compile(env={"TMPDIR": file, "XDG_CACHE_HOME": file})

    def test_only_the_sources_own_errors_are_cached(self):
        source = "#if X == 2\n#error not for two\n#elif X == 3\n#include <late.h>\n#endif\n"
        self.script([30, 20, 10], source=source + HEAVY)
        self.search()
        entries = b"".join(self.cached())
        self.assertIn(b"not for two", entries)
        self.assertNotIn(b"late.h", entries)


class LibraryHeaders(InputsTest):
    def assert_tracked(self, header, fields, source=FROM_LIBRARY, sizes=100):
        """An edit to `header` makes the rows stale, and is compiled in spite of the cache."""
        self.forget()
        self.script([10], source=source, fields=fields)
        for floats in (64, 128):
            self.write(header, depth(floats))
            self.search(sizes=sizes)
            self.assertEqual(self.shared_bytes(), {4 * floats}, fields)

    def test_every_spelling_of_a_folder(self):
        spellings = ("-I{}", "-I {}", "-I={}", " -I{} ", "--include-path={}")
        for i, spelling in enumerate(spellings):
            flag = spelling.format(f"{self.lib}{i}")
            self.assert_tracked(f"lib{i}/top.h", f'flags = "{flag}"')

    def test_every_spelling_of_a_header_that_goes_first(self):
        spellings = (
            '"--pre-include={lib}/{name}"',
            '"-include={lib}/{name}"',
            '"-include", "{lib}/{name}"',
            '"--pre-include=lib/{name}"',
            '"--pre-include", "{name}", "-I{lib}"',
        )
        for i, spelling in enumerate(spellings):
            flags = spelling.format(lib=self.lib, name=f"first{i}.h")
            self.assert_tracked(f"lib/first{i}.h", f"flags = {{ {flags} }}", source=KERNEL)

    def test_headers_that_a_header_leads_to(self):
        ways = {
            "lib/a/beside.h": '#include "a/middle.h"',
            "outside.h": '/* up */ #include "../outside.h"',
            "absolute.txt": f'#include "{self.home}/absolute.txt"',
            "second/top.h": "#include_next <top.h>",
            "lib/b/pasted.h": "#define IN_B(name) <b/name.h>\n#include IN_B(pasted)",
            "named.txt": '#define NAME "../named.txt"\n#include NAME',
        }
        self.write("lib/a/middle.h", '#include "beside.h"\n')
        (self.lib / "loop").symlink_to(".")
        for header, top in ways.items():
            self.write("lib/top.h", top + "\n")
            self.assert_tracked(header, f'flags = {{ "-I{self.lib}", "-I{self.home}/second" }}')

    def test_a_header_that_the_spec_names_in_a_macro(self):
        self.write("lib/top.h", "#include SETTINGS\n")
        flag = f'"-I{self.lib}"'
        define = f"""defines = {{ SETTINGS = '"{self.home}/a.txt"' }}"""
        self.assert_tracked("a.txt", f"flags = {flag}, {define}")
        self.assert_tracked("b.txt", f"""flags = {{ {flag}, '-DSETTINGS="{self.home}/b.txt"' }}""")

    def test_absolute_names_in_the_source(self):
        self.assert_tracked("a.h", "", source=f'#include "{self.home}/a.h"\n' + KERNEL)
        self.assert_tracked("b.h", "", source=f"#include <{self.home}/b.h>\n" + KERNEL)

    def test_a_folder_that_depends_on_a_tunable_or_the_size(self):
        self.assert_tracked("lib1/top.h", f'flags = function(X) return "-I{self.lib}" .. X end')
        self.assert_tracked("lib100/top.h", f'flags = function(n) return "-I{self.lib}" .. n end')
        self.assertEqual(self.cubins_exported(), 1)

    def test_a_header_that_appears(self):
        top = '#if __has_include("more.h")\n' + depth(128) + "#else\n" + depth(64) + "#endif\n"
        self.write("lib/top.h", top)
        self.script([10], source=FROM_LIBRARY, fields=f'flags = "-I{self.lib}"')
        self.search()
        self.write("lib/more.h", "")
        self.search()
        self.assertEqual(self.shared_bytes(), {512})

    def test_an_edit_makes_every_size_stale_and_nothing_else_does(self):
        self.write("lib/top.h", depth(64))
        self.script([10], source=FROM_LIBRARY, fields=f'flags = "-I{self.lib}"')
        self.search(sizes="100,200")
        self.write("lib/unused.h", "")
        os.utime(self.lib / "top.h", (0, 0))
        calls = self.gpu_calls()
        self.search(sizes="100,200")
        self.assertEqual(self.gpu_calls(), calls)
        self.write("lib/top.h", depth(128))
        self.search(sizes=100)
        self.assertEqual(self.query("SELECT size FROM best"), [("100",)])

    def test_a_database_holds_none_of_the_library_and_needs_none(self):
        self.write("lib/top.h", "#define NAME <part0.h>\n#include NAME\n" + depth(64))
        for i in range(2000):
            self.write(f"lib/part{i}.h", "// a part\n" * 100)
        self.script([20, 10], source=FROM_LIBRARY, fields=f'flags = "-I{self.lib}"')
        self.search()
        self.assertLess(self.query("SELECT sum(length(content)) FROM files")[0][0], 2000)
        shutil.rmtree(self.lib)
        self.assertEqual(self.tune_json("best", "scripted", "--size", 100)["config"], {"X": 2})
        self.assertEqual(self.cubins_exported(), 1)

    def test_an_edit_during_the_run_is_not_taken_for_the_old_header(self):
        """A run reads its strategy after its spec, so a pipe there holds it for the edit."""
        self.write("lib/top.h", depth(64))
        self.script([10], source=FROM_LIBRARY, fields=f'flags = "-I{self.lib}"')
        os.mkfifo(self.home / "held.lua")
        with self.start(*self.command(strategy="held.lua")) as process:
            with (self.home / "held.lua").open("w") as strategy:
                self.write("lib/top.h", depth(128))
                strategy.write("return function(space, run) run:measure(space:random()) end")
            self.assertIn("changed during the run", process.communicate(timeout=300)[1])
        self.write("lib/top.h", depth(64))
        self.search()
        self.assertEqual(self.shared_bytes(), {256})


class OwnHeaders(InputsTest):
    PROBING = '#if __has_include("depth.h")\n#include "depth.h"\n#else\n' + depth(64) + "#endif\n"

    def test_has_include_finds_what_nvcc_finds(self):
        self.tune(CASES / "has_include.lua", "--sizes", 128)
        self.assertEqual(self.shared_bytes(), {8192})

    def test_a_header_that_appears_makes_the_rows_stale(self):
        self.script([10], source=self.PROBING + KERNEL)
        self.search()
        self.assertEqual(self.shared_bytes(), {256})
        self.write("depth.h", depth(128))
        self.search()
        self.assertEqual(self.shared_bytes(), {512})
        self.assertEqual(self.cubins_exported(), 1)

    def test_a_header_in_a_comment_is_neither_read_nor_stored(self):
        self.write("unused.h", "")
        self.write("binary.h", "\0")
        source = '/*\n#include "unused.h"\n#include "binary.h"\n*/\n' + depth(64) + KERNEL
        self.script([10], source=source)
        self.search()
        self.assertEqual(self.count("files WHERE path LIKE '%.h'"), 0)
        self.assertEqual(self.cubins_exported(), 1)

    def test_a_plain_spec_stores_only_its_files(self):
        self.write("depth.h", depth(64))
        source = '/*\n#include <vector>\n*/\n#include "depth.h"\n' + KERNEL
        self.script([10], source=source, fields=f'flags = "-I{self.lib}"')
        self.search()
        paths = {path for (path,) in self.query("SELECT path FROM files")}
        self.assertEqual(paths, {"scripted.lua", "scripted.cu", "depth.h"})


class UnreadMacros(InputsTest):
    def compiles(self, source, fields=""):
        """For three values of IDLE. The first call also compiles the tuner's own kernels."""
        spec = f"""return tune.kernel {{ name = "k", size = "n", sizes = "8", entry = "k", {fields}
          source = "k.cu", args = {{ {{ "y", "f32", len = 32, role = "out" }} }},
          params = {{ IDLE = {{ 1, 2, 3 }} }}, block = 32, grid = 1 }}"""
        self.write("k.cu", source)
        return self.tune_json(self.write("k.lua", spec))["compiled"]

    def test_only_a_macro_that_cannot_be_read_shares_a_compile(self):
        def kernel(value="1", before=""):
            return f"{before}\n__global__ void k(float *y) {{ y[threadIdx.x] = {value}; }}\n"

        self.compiles(kernel("0"))
        self.write("lib/top.h", "#define VALUE IDLE\n")
        paste = "#define JOIN(a, b) a##b\n#define GLUE(a, b) JOIN(a, b)"
        for count, source, fields in [
            (1, kernel(), ""),
            (1, kernel(before="// IDLE\n#define IDLER 1"), ""),
            (3, kernel("IDLE"), ""),
            (3, kernel("VALUE", '#include "lib/top.h"'), ""),
            (3, kernel("VALUE", "#include <top.h>"), f'flags = "-I{self.lib}",'),
            (3, kernel("VALUE"), 'flags = "-DVALUE=IDLE",'),
            (3, kernel("VALUE"), 'defines = { VALUE = "IDLE" },'),
            (3, kernel("JOIN(ID, LE)", paste), ""),
            (3, kernel("GLUE(ID, END)", paste), 'defines = { END = "LE" },'),
            (3, kernel("ID\\\nLE"), ""),
            (3, kernel("N", "template <int N>"), 'steps = { { entry = "k<IDLE>" } },'),
        ]:
            with self.subTest(source=source, fields=fields):
                self.assertEqual(self.compiles(source, fields), count)
                self.assertEqual(self.query("SELECT DISTINCT status FROM results"), [("ok",)])
