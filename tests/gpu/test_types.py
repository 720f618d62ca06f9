"""Bools, 8-bit floats and complex numbers: in a run, and through libtune_cuda."""

import ctypes
import struct

from gpu.library import prepare_winners
from harness import BUILD, TESTS, TuneTest

SPECS = TESTS / "gpu" / "specs"
STATUSES = {0: "ok", 1: "ok", **dict.fromkeys((2, 3, 4, 5), "wrong_output")}
LENGTH = 4100


class Types(TuneTest):
    def run_all(self, spec):
        for stale in self.home.glob("tune.db*"):
            stale.unlink()
        self.tune(f"{SPECS}/{spec}", "--sizes", LENGTH, "--strategy", "exhaustive")
        return self.by_tunable("HOW")

    def launch(self, *contents):
        """Launches the winner on buffers with these bytes, and returns what they then hold."""
        driver = ctypes.CDLL("libcuda.so.1")

        def call(name, *args):
            self.assertEqual(getattr(driver, name)(*args), 0, name)

        context, addresses = ctypes.c_void_p(), [ctypes.c_uint64() for _ in contents]
        call("cuInit", 0)
        call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        call("cuCtxSetCurrent", context)
        for address, data in zip(addresses, contents):
            call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(len(data)))
            call("cuMemcpyHtoD_v2", address, data, ctypes.c_size_t(len(data)))
        (winner,) = prepare_winners(BUILD, [self.db])
        winner.launch(*(address.value for address in addresses))
        results = [ctypes.create_string_buffer(len(data)) for data in contents]
        for address, result in zip(addresses, results):
            call("cuMemcpyDtoH_v2", result, address, ctypes.c_size_t(len(result)))
            call("cuMemFree_v2", address)
        return [result.raw for result in results]

    def test_8_bit_floats(self):
        # These are 0, half the largest value, minus the largest, and twice the largest.
        x = struct.pack("4f", 0, 0.5, -1, 2) * (LENGTH // 4)
        for name, codes in [("e4m3", b"\x00\x76\xfe\x7e"), ("e5m2", b"\x00\x77\xfb\x7b")]:
            with self.subTest(name):
                statuses = self.run_all(f"quantize.lua:type={name}")
                self.assertEqual(statuses, {**STATUSES, 5: "out_of_bounds"})
                self.assertIn("too small on average", self.by_tunable("HOW", "message")[3])
                self.assertEqual(self.launch(bytes(LENGTH), x)[0], codes * (LENGTH // 4))

    def test_complex_numbers_and_bools(self):
        pairs = LENGTH // 2
        for name, packing in [("c64", "4f"), ("c128", "4d")]:
            with self.subTest(name):
                self.assertEqual(self.run_all(f"turn.lua:type={name}"), STATUSES)
                messages = self.by_tunable("HOW", "message")
                self.assertRegex(messages[3], r"y\[4099\] is .*not written, expected \S+[+-]\S+i;")
                self.assertRegex(messages[4], r"is_right\[\d+\] is .*not written, expected 0")
                x = struct.pack(packing, 2, 4, -3, 1) * pairs
                _, _, y, is_right = self.launch(x, b"\1\0" * pairs, bytes(len(x)), b"\7" * LENGTH)
                self.assertEqual(y, struct.pack(packing, -7, -6, -3, -1) * pairs)
                self.assertEqual(is_right, b"\1\0" * pairs)

    def test_the_pytorch_example(self):
        spec = TESTS.parent / "examples/kernels/rms_norm/rms_norm.lua"
        self.tune(spec, "--sizes", "1,257x1023,13x4104", "--budget", 12)
        self.assertEqual(self.query("SELECT DISTINCT status FROM results"), [("ok",)])
