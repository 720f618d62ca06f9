"""tune from its packages, and other programs built against it. Run these through CTest.

TUNE_PREFIX names an installation to test instead of the tarball.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, TESTS
from install.programs import ENGINE_USER

CC, CXX, CMAKE, CPACK = (os.environ[name] for name in ("CC", "CXX", "CMAKE", "CPACK"))
CUDA_INCLUDE = os.environ["TUNE_CUDA_INCLUDE_DIR"]
CUDART = os.environ["TUNE_CUDART_ARCHIVE"]
LIBDIR = os.environ["TUNE_LIBDIR"]
SYSTEM = ["-lm", "-ldl", "-lrt", "-lpthread"]
LIBRARIES = ["tune", "tune_cuda", "tune_engine"]
SIZES = [256, 512, 1024, 2048, 4096]


class PackagesTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(tempfile.mkdtemp(prefix="tune-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.home)
        cls.env = {**os.environ, "HOME": str(cls.home)}
        for name in ("TUNE_DB", "TUNE_MISS_LOG", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
            cls.env.pop(name, None)

        cls.prefix = Path(os.environ.get("TUNE_PREFIX") or cls.unpack_tarball())
        cls.tune = cls.prefix / "bin/tune"
        cls.lib = cls.prefix / LIBDIR
        cls.include = f"-I{cls.prefix}/include"
        cls.env["PKG_CONFIG_PATH"] = str(cls.lib / "pkgconfig")
        cls.examples = shutil.copytree(cls.prefix / "share/tune/examples", cls.home / "examples")
        cls.version = cls.output(cls.tune, "--version").split()[1]
        cls.summary = cls.output(cls.tune, "matmul", "--sizes", "256..4096", "--replay")

    @classmethod
    def start(cls, *command):
        words = [str(word) for word in command]
        return subprocess.run(
            words, cwd=cls.home, env=cls.env, capture_output=True, text=True, timeout=300
        )

    @classmethod
    def output(cls, *command):
        result = cls.start(*command)
        if result.returncode != 0:
            raise AssertionError(f"{shlex.join(result.args)}\n{result.stdout}\n{result.stderr}")
        return result.stdout

    @classmethod
    def pack(cls, generator, pattern):
        folder = cls.home / generator
        # Told that the build uses Makefiles, CPack would first run make in the build folder.
        options = ["-G", generator, "-B", folder, "-D", "CPACK_CMAKE_GENERATOR=Ninja"]
        cls.output(CPACK, "--config", BUILD / "CPackConfig.cmake", *options)
        (package,) = folder.glob(pattern)
        return package

    @classmethod
    def unpack_tarball(cls):
        tarball = cls.pack("TGZ", "*.tar.gz")
        cls.output("tar", "-xf", tarball)
        shutil.rmtree(tarball.parent)
        (folder,) = cls.home.glob("tune-*")
        return folder.rename(cls.home / "elsewhere")

    def best(self, size):
        return json.loads(self.output(self.tune, "best", "matmul", "--size", size, "--json"))

    def symbols(self, *options):
        lines = self.output("nm", "--portability", *options).splitlines()
        return {line.split()[0] for line in lines if line and not line.endswith(":")}

    def dynamic(self, tag, file):
        return re.findall(rf"\({tag}\).*\[(.*)\]", self.output("readelf", "-d", file))

    def pkg_config(self, *arguments):
        return shlex.split(self.output("pkg-config", *arguments))

    def check_lookup(self, program):
        printed = self.output(program)
        self.assertIn("matmul at 1000x3000x500 (near)", printed)
        config = json.loads(re.search(r"{.*}", printed)[0])
        self.assertEqual(config, self.best("1000x3000x500")["config"])

    def check_multiply(self, program):
        devices = self.start(self.tune, "devices")
        if devices.returncode == 0:
            self.assertIn(", 0 elements differ", self.output(program))
        else:
            result = self.start(program)
            self.assertEqual((result.returncode, result.stdout), (1, ""), result.stderr)
            self.assertRegex(result.stderr, "driver|GPU|device")
            self.assertIn(result.stderr, devices.stderr)

    def configure(self, source, *options):
        """CMake's FindCUDAToolkit wants nvcc, which a toolkit from scripts/setup lacks."""
        root = Path(os.environ["TUNE_CUDA_ROOT"])
        cuda = f"-DCUDAToolkit_ROOT={root}"
        if not (root / "bin/nvcc").exists():
            script = self.home / "cudart.cmake"
            script.write_text(
                "set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit ON)\n"
                "add_library(CUDA::cudart_static INTERFACE IMPORTED)\n"
                f'target_include_directories(CUDA::cudart_static INTERFACE "{CUDA_INCLUDE}")\n'
                f'target_link_libraries(CUDA::cudart_static INTERFACE "{CUDART}" dl rt pthread)\n'
            )
            cuda = f"-DCMAKE_PROJECT_INCLUDE={script}"
        prefix = f"-DCMAKE_PREFIX_PATH={self.prefix}"
        return self.start(CMAKE, "-S", source, "-B", source / "build", prefix, cuda, *options)

    def check_cmake_project(self, source):
        configured = self.configure(source)
        self.assertEqual(configured.returncode, 0, configured.stderr)
        self.output(CMAKE, "--build", source / "build")
        self.check_lookup(source / "build/lookup")
        self.check_multiply(source / "build/multiply")
        return self.dynamic("NEEDED", source / "build/multiply")

    def test_the_program_tunes_every_size(self):
        for n in SIZES:
            self.assertRegex(self.summary, rf"(?m)^{n}x{n}x{n} .* BM=\d+")

    def test_no_file_leads_back_to_the_checkout(self):
        files = [*self.lib.glob("cmake/tune/*"), *self.lib.glob("pkgconfig/*")]
        texts = [file.read_text() for file in files]
        for file in (self.tune, *(self.lib / f"lib{name}.so" for name in LIBRARIES)):
            for path in self.dynamic("R(?:UN)?PATH", file):
                self.assertRegex(path, r"\A\$ORIGIN[^:]*(:\$ORIGIN[^:]*)*\Z")
        self.assertGreaterEqual(len(texts), 4)
        for text in texts:
            self.assertNotIn(f"{TESTS.parent}/", text)
            self.assertNotIn(f"{BUILD}/", text)

    def test_each_header_stands_alone_in_c99_and_cxx(self):
        strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", self.include, f"-L{self.lib}"]
        calls = {
            "tune": "tune_close",
            "tune_cuda": "tune_cuda_close",
            "tune_engine": "tune_run_cancel",
        }
        languages = [(CC, "c99", "c"), (CXX, "c++11", "cpp")]
        for name, call in calls.items():
            for compiler, standard, suffix in languages:
                with self.subTest(name=name, standard=standard):
                    source = self.home / f"{name}.{suffix}"
                    source.write_text(f"#include <{name}.h>\nint main(void) {{ {call}(0); }}\n")
                    self.output(compiler, f"-std={standard}", *strict, source, f"-l{name}")

    def test_the_libraries_define_the_api_and_only_tune_names(self):
        for name in LIBRARIES:
            header = (self.prefix / f"include/{name}.h").read_text()
            declared = set(re.findall(r"(?m)^(?!static|typedef)\w[^(\n]*\b(tune_\w+)\(", header))
            self.assertGreater(len(declared), 5)
            for suffix, scope in (("so", "--dynamic"), ("a", "--extern-only")):
                with self.subTest(name=name, suffix=suffix):
                    found = self.symbols(scope, "--defined-only", self.lib / f"lib{name}.{suffix}")
                    private = {s for s in found if name == "tune" and s.startswith("tune_private_")}
                    self.assertEqual(found - private, declared)

    def test_the_launch_library_has_no_second_lua_or_sqlite(self):
        own = {"lua_newstate", "sqlite3_open_v2", "tune_private_lookup"}
        self.assertLessEqual(own, self.symbols(self.lib / "libtune.a"))
        self.assertFalse(own & self.symbols("--defined-only", self.lib / "libtune_cuda.a"))

    def test_the_lookup_library_needs_no_cuda(self):
        needed = self.dynamic("NEEDED", self.lib / "libtune.so")
        self.assertIn("libc.so.6", needed)
        self.assertNotRegex(" ".join(needed), "cuda|nvrtc|cublas")
        names = self.symbols(self.lib / "libtune.a")
        self.assertEqual([s for s in names if re.match("cuda[A-Z]|cu[A-Z]|nvrtc", s)], [])

    def test_sonames(self):
        for name in (f"lib{library}.so" for library in LIBRARIES):
            self.assertEqual(self.dynamic("SONAME", self.lib / name), [f"{name}.0"])
            self.assertEqual((self.lib / f"{name}.0").resolve().name, f"{name}.{self.version}")

    def test_the_launch_library_finds_the_lookup_library_beside_it(self):
        loaded = self.output("ldd", self.lib / "libtune_cuda.so.0")
        self.assertIn(f"libtune.so.0 => {self.lib}/libtune.so.0", loaded)

    def test_a_host_keeps_its_own_lua_and_sqlite(self):
        folders = [f"-I{os.environ[f'TUNE_{name}_INCLUDE_DIR']}" for name in ("LUA", "SQLITE")]
        own = [os.environ["TUNE_LUA_LIBRARY"], os.environ["TUNE_SQLITE_LIBRARY"]]
        compiler = [CC, self.include, *folders, TESTS / "install/host.c", "-rdynamic", "-o", "host"]
        for name in ("libtune.so", "libtune.a"):
            with self.subTest(name):
                libraries = [self.lib / name, *own, *self.pkg_config("--static", "--libs", "tune")]
                self.output(*compiler, *libraries, f"-Wl,-rpath,{self.lib}")
                self.assertEqual(
                    self.output(self.home / "host").splitlines(),
                    ["near", "connections by tune: 0", "connections in all: 1", "Lua says 42"],
                )

    def test_the_static_libraries_fit_into_a_shared_one(self):
        archives = [self.lib / "libtune_cuda.a", self.lib / "libtune.a"]
        whole = ["-Wl,--whole-archive", *archives, "-Wl,--no-whole-archive"]
        system = [w for w in self.pkg_config("--static", "--libs", "tune") if w != "-ltune"]
        source = [self.include, "-fPIC", self.examples / "lookup.c", "-Dmain=example"]
        plugin = self.home / "plugin.so"
        self.output(CC, "-shared", "-Wl,-z,defs,-z,text", *source, *whole, *system, "-o", plugin)
        caller = self.home / "caller.c"
        caller.write_text("int example(int, char **);\nint main(void) { return example(0, 0); }\n")
        self.output(CC, caller, plugin, "-o", "caller")
        self.check_lookup(self.home / "caller")

    def test_a_cmake_project_with_the_shared_libraries(self):
        self.assertIn("libtune_cuda.so.0", self.check_cmake_project(self.examples))

    def test_a_cmake_project_with_the_static_libraries(self):
        source = shutil.copytree(self.prefix / "share/tune/examples", self.home / "static")
        script = source / "CMakeLists.txt"
        script.write_text(re.sub(r"tune::(tune|cuda|engine)", r"\g<0>_static", script.read_text()))
        self.assertNotIn("tune", " ".join(self.check_cmake_project(source)))

    def test_find_package_checks_the_version(self):
        source = self.home / "versions"
        source.mkdir()
        (source / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.20)\nproject(versions C)\n"
            "find_package(tune ${WANTED} REQUIRED)\n"
        )
        self.assertEqual(self.configure(source, f"-DWANTED={self.version}").returncode, 0)
        self.assertIn(f"version: {self.version}", self.configure(source, "-DWANTED=99").stderr)

    def test_pkg_config(self):
        self.assertEqual(self.pkg_config("--modversion", *LIBRARIES), [self.version] * 3)
        rpath = "-Wl,-rpath," + self.pkg_config("--variable=libdir", "tune")[0]
        flags = self.pkg_config("--cflags", "--libs", "tune")
        self.output(CC, self.examples / "lookup.c", *flags, rpath, "-o", "lookup")
        self.check_lookup(self.home / "lookup")

        flags = self.pkg_config("--cflags", "--libs", "tune_cuda")
        cuda = [f"-I{CUDA_INCLUDE}", CUDART, *SYSTEM]
        self.output(CC, self.examples / "multiply.c", *flags, *cuda, rpath, "-o", "multiply")
        self.check_multiply(self.home / "multiply")

    def test_the_engine_finds_the_program_of_its_own_build(self):
        source = self.home / "engine.c"
        source.write_text(ENGINE_USER)
        shared = [*self.pkg_config("--cflags", "--libs", "tune_engine"), f"-Wl,-rpath,{self.lib}"]
        self.output(CC, source, *shared, "-o", "shared_engine")
        static = [self.lib / "libtune_engine.a", self.lib / "libtune.a"]
        system = [w for w in self.pkg_config("--static", "--libs", "tune") if w != "-ltune"]
        self.output(CC, self.include, source, *static, *system, "-o", "static_engine")
        stranger = self.home / "stranger/tune"
        stranger.parent.mkdir()
        shutil.copy("/bin/true", stranger)

        def ask(program, *folders):
            return self.output("env", f"PATH={':'.join(map(str, folders))}", self.home / program)

        # Only a worker can say that there is no such GPU.
        self.assertIn("no usable GPU", ask("shared_engine", stranger.parent))
        self.assertIn("no usable GPU", ask("static_engine", stranger.parent, self.tune.parent))
        self.assertIn("needs the `tune` binary", ask("static_engine", stranger.parent))

    def test_the_query_gives_each_winner(self):
        path = self.home / ".local/share/tune/tune.db"
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            rows = db.execute((self.examples / "best.sql").read_text()).fetchall()
        self.assertEqual([row[1] for row in rows], [f"{n}x{n}x{n}" for n in SIZES])
        for device, size, us, bm, config in rows:
            best = self.best(size)
            self.assertEqual((device, json.loads(config)), (best["device"], best["config"]))
            self.assertEqual(bm, best["config"]["BM"])
            self.assertAlmostEqual(us, best["time_us"], delta=0.06)

    @unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "needs Debian's tools")
    def test_the_deb(self):
        deb = self.pack("DEB", "*.deb")
        listing = [line.split() for line in self.output("dpkg-deb", "-c", deb).splitlines()]
        self.assertEqual({words[1] for words in listing}, {"root/root"})
        files = {words[5] for words in listing if not words[5].endswith("/")}
        unpacked = (path for path in self.prefix.rglob("*") if not path.is_dir())
        self.assertEqual(files, {f"./usr/{path.relative_to(self.prefix)}" for path in unpacked})
        for name in (
            "share/man/man1/tune.1",
            "share/tune/lua/types.lua",
            "share/tune/examples/python/rms.cu",
            "share/doc/tune/docs/spec.md",
            *(f"share/doc/tune/licenses/{n}.txt" for n in ("lua", "sqlite", "jansson", "xxhash")),
        ):
            self.assertIn(f"./usr/{name}", files)

        self.assertEqual(self.output("dpkg-deb", "-f", deb, "Version").strip(), self.version)
        self.assertRegex(self.output("dpkg-deb", "-f", deb, "Depends"), r"libc6 \(>= ")
        self.assertIn("ldconfig", self.output("dpkg-deb", "-I", deb, "postinst"))
