"""The Python wheel, built once by pip from a git URL and used outside the checkout.

pip must be able to fetch the build requirements and the extras. TUNE_WHEEL names a wheel to test
instead of building one.
"""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import TESTS
from install.programs import ENGINE_USER

CC = os.environ.get("CC", "cc")
CHECKOUT = TESTS.parent
MAJORS = (12, 13)
CHECK = ["check", "sum.lua", "--arch", "sm_90"]

SOURCE = """\
#include <cub/block/block_reduce.cuh>
#include <cuda_bf16.h>
#if defined(BF16_OF_WHEEL) != FROM_WHEEL || defined(CUB_OF_WHEEL) != FROM_WHEEL
#error the headers are from the wrong place
#endif
__global__ void sum(__nv_bfloat16 *x)
{
    x[0] = cub::BlockReduce<float, 32>().Sum(__bfloat162float(x[threadIdx.x]));
}
"""

SPEC = """\
return tune.kernel {
  name = "sum", size = { "n" }, source = "sum.cu", entry = "sum", flags = { %s },
  args = { { "x", "bf16", len = 32, role = "inout" } },
  params = { UNUSED = { 1 } }, block = 32, grid = 1,
}
"""


class WheelTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(tempfile.mkdtemp(prefix="tune-test-")).resolve()
        cls.addClassCleanup(shutil.rmtree, cls.home)
        cls.env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "TUNE_"))}
        cls.env["TUNE_DB"] = str(cls.home / "tune.db")

        cls.output(sys.executable, "-m", "venv", "venv")
        cls.python, cls.tune = cls.home / "venv/bin/python", cls.home / "venv/bin/tune"
        cls.pip = [cls.python, "-m", "pip"]
        cls.url = cls.commit_sources()
        wheel = Path(os.environ.get("TUNE_WHEEL") or cls.build_wheel()).resolve()
        cls.output(*cls.pip, "install", wheel)
        (cls.package,) = cls.home.glob("venv/lib/*/site-packages/tune_cuda")
        cls.sites = {major: cls.install_extra(wheel, major) for major in MAJORS}
        cls.drivers = {major: cls.make_driver(major) for major in MAJORS}

    @classmethod
    def start(cls, *command, **env):
        return subprocess.run(
            [str(word) for word in command],
            cwd=cls.home,
            env={**cls.env, **{name: str(value) for name, value in env.items()}},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )

    @classmethod
    def output(cls, *command, **env):
        result = cls.start(*command, **env)
        if result.returncode != 0:
            raise AssertionError(f"{shlex.join(result.args)}\n{result.stdout}")
        return result.stdout

    @classmethod
    def commit_sources(cls):
        """A repository of the files as they are now, so that uncommitted changes are tested."""
        git = ["git", f"--git-dir={cls.home}/source/.git", f"--work-tree={CHECKOUT}"]
        cls.output("git", "init", "source")
        cls.output(*git, "add", "--all")
        cls.output(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Sources")
        return f"git+file://{cls.home}/source"

    @classmethod
    def build_wheel(cls):
        cls.output(*cls.pip, "wheel", "--no-deps", "--wheel-dir", "dist", cls.url)
        (wheel,) = cls.home.glob("dist/tune_cuda-*-cp310-abi3-linux_*.whl")
        return wheel

    @classmethod
    def install_extra(cls, wheel, major):
        """The headers get a mark, by which a kernel can tell them from the machine's."""
        site = cls.home / f"site{major}"
        cls.output(*cls.pip, "install", "--no-compile", "--target", site, f"{wheel}[cu{major}]")
        for pattern, mark in (("cuda_bf16.h", "BF16"), ("cub/block/block_reduce.cuh", "CUB")):
            (header,) = site.glob(f"nvidia/*/include/**/{pattern}")
            header.write_bytes(header.read_bytes() + f"\n#define {mark}_OF_WHEEL\n".encode())
        return site

    @classmethod
    def make_driver(cls, major):
        """A folder with a driver that only tells its version, and hides any real one."""
        folder = cls.home / f"driver{major}"
        folder.mkdir()
        source = folder / "driver.c"
        source.write_text(f"int cuDriverGetVersion(int *v) {{ *v = {major}040; return 0; }}\n")
        cls.output(CC, "-shared", "-fPIC", source, "-o", folder / "libcuda.so.1")
        return folder

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.home))

    def site_with(self, major, *parts):
        """Another entry for sys.path, with these of NVIDIA's folders and no tune_cuda."""
        site = self.folder()
        for part in parts:
            link = site / "nvidia" / part
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(self.sites[major] / "nvidia" / part)
        return site

    def check(self, *sites, command=None, driver=13, from_wheel=1, flags="", **env):
        """Runs `tune check`, and returns its result and the NVRTCs that any process loaded."""
        scratch = self.folder()
        (self.home / "sum.cu").write_text(SOURCE)
        (self.home / "sum.lua").write_text(SPEC % f'"-DFROM_WHEEL={from_wheel}", {flags}')
        result = self.start(
            *(command or [self.tune]),
            *CHECK,
            PYTHONPATH=os.pathsep.join(map(str, sites)),
            XDG_CACHE_HOME=scratch,
            LD_LIBRARY_PATH=self.drivers[driver],
            LD_DEBUG="files",
            LD_DEBUG_OUTPUT=scratch / "loaded",
            **env,
        )
        log = "".join(file.read_text() for file in scratch.glob("loaded.*"))
        return result, set(map(Path, re.findall(r"calling init: (.*/libnvrtc\.so.*)", log)))

    def assert_compiles_with(self, folder, *sites, **options):
        result, loaded = self.check(*sites, **options)
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertIn("1 of a sample of 1", result.stdout)
        self.assertEqual([folder in library.parents for library in loaded], [True], loaded)

    def test_the_command_tunes_and_python_looks_up(self):
        summary = self.output(self.tune, "matmul", "--sizes", "256..4096", "--replay")
        code = "import tune_cuda; print(tune_cuda.load('matmul').best((1024, 1024, 1024)).config)"
        config = ast.literal_eval(self.output(self.python, "-c", code))
        self.assertIsInstance(config, dict)
        self.assertRegex(summary, rf"(?m)^1024x1024x1024 .* BM={config['BM']}\b")

    def test_python_dash_m_is_the_command(self):
        code = "import importlib.metadata as m; print('tune', m.version('tune-cuda'))"
        version = self.output(self.python, "-c", code)
        self.assertEqual(self.output(self.python, "-m", "tune_cuda", "--version"), version)
        self.assertEqual(self.start(self.tune, "--no-such-flag").returncode, 2)

    def test_it_has_type_hints_and_notices(self):
        notices = ("lua", "sqlite", "jansson", "xxhash", "zlib", "cuda", "dlpack")
        for name in ("py.typed", "_native.pyi", *(f"licenses/{n}.txt" for n in notices)):
            self.assertTrue((self.package / name).is_file(), name)

    def test_the_extension_exports_only_its_entry(self):
        symbols = self.output("nm", "-D", "--defined-only", self.package / "_native.abi3.so")
        self.assertEqual(symbols.split()[2::3], ["PyInit__native"])

    def test_no_binary_leads_back_to_the_build_environment(self):
        binaries = [self.package / "bin/tune", *self.package.glob("*.so")]
        binaries += self.package.glob("lib/*.so.0")
        self.assertEqual(len(binaries), 5)
        for binary in binaries:
            self.assertNotIn(b"pip-build-env", binary.read_bytes(), binary)
            paths = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", self.output("readelf", "-d", binary))
            self.assertLessEqual(set(paths), {"$ORIGIN"})

    def test_a_c_program_links_the_engine_which_finds_its_workers(self):
        (self.home / "engine.c").write_text(ENGINE_USER)
        lib = self.package / "lib"
        flags = [f"-I{self.package}/include", f"-L{lib}", f"-Wl,-rpath,{lib}"]
        self.output(CC, "engine.c", *flags, "-ltune_engine", "-ltune", "-o", "engine")
        # Only a worker can say that there is no such GPU.
        self.assertIn("no usable GPU", self.output(self.home / "engine", PATH=""))

    def test_each_extra_compiles_and_links_even_without_python(self):
        for major, site in self.sites.items():
            with self.subTest(major=major):
                binary = site / "tune_cuda/bin/tune"
                self.assert_compiles_with(site, command=[binary], flags='"-rdc=true"')

    def test_the_wheels_may_be_spread_over_other_sites(self):
        torch = self.site_with(12, "cuda_nvrtc", "cuda_runtime")
        self.assert_compiles_with(torch, self.site_with(12, "cuda_nvcc", "cuda_cccl"), torch)

    def test_importing_the_package_tells_its_workers_of_the_wheels(self):
        site = self.site_with(13, "cu13")
        code = (
            "import subprocess, sys, tune_cuda._toolkit as toolkit;"
            "sys.exit(subprocess.call([toolkit.PROGRAM, *sys.argv[1:]]))"
        )
        self.assert_compiles_with(site, site, command=[self.python, "-c", code])

    def test_the_driver_decides_between_both_extras(self):
        for major, site in self.sites.items():
            with self.subTest(driver=major):
                self.assert_compiles_with(site, *self.sites.values(), driver=major)

    def test_a_complete_toolkit_beats_wheels_that_lack_headers(self):
        toolkit = self.sites[13] / "nvidia/cu13"
        torch = self.site_with(13, "cu13/lib", "cu13/include/cuda_fp16.h")
        self.assert_compiles_with(toolkit, torch, CUDA_HOME=toolkit)

    def test_the_extra_that_is_needed_is_named(self):
        """An old driver rules out the machine's toolkit, if that is CUDA 13."""
        result, loaded = self.check(self.sites[13], driver=12, from_wheel=0)
        if loaded:
            self.assertEqual({library.name for library in loaded}, {"libnvrtc.so.12"})
            self.skipTest("this machine has a CUDA 12 toolkit")
        self.assertRegex(result.stdout, r"pip install 'tune-cuda\[cu12\]'.*needs driver 580")
        result, _ = self.check(self.site_with(12, "cuda_nvrtc", "cuda_runtime"), driver=12)
        self.assertRegex(result.stdout, r"cannot open source .*pip install 'tune-cuda\[cu12\]'")

    def test_one_message_names_all_that_the_system_lacks(self):
        """CMake is told to look for headers and libraries under an empty root."""
        hide = {"PATH": self.folder(), "PATH_MODE_INCLUDE": "ONLY", "PATH_MODE_LIBRARY": "ONLY"}
        options = [f"-DCMAKE_FIND_ROOT_{name}={value}" for name, value in hide.items()]
        command = [*self.pip, "wheel", "--no-deps", self.url]
        result = self.start(*command, CC="/bin/false", CMAKE_ARGS=" ".join(options))
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("a C compiler, lua, sqlite, jansson, xxhash, zlib\n", result.stdout)
        libraries = "liblua5.4-dev libsqlite3-dev libjansson-dev libxxhash-dev zlib1g-dev"
        self.assertIn(f"apt-get install gcc libc6-dev {libraries}\n", result.stdout)
