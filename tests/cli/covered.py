"""A kernel with a selector whose choices are known, for the tests of what shows them.

The selector has no trees, so a size gets the first member that the constraint allows.
"""

import json
import struct

from cli.reported import ReportedTest

SPEC = """\
return tune.kernel {{
  name = "tiles", size = {{ {quoted} }}, source = "tiles.cu", entry = "tiles",
  args = {{ {{ "out", "f32", len = 1, role = "out" }} }},
  params = {{ X = {values} }}, block = 32, grid = 1,
  constraints = {{ function(X, {names}) return ({rule}) or false end }},
}}
"""

# X=1 serves even sizes under 1000, X=2 all other sizes with n under 2000, and X=3 the rest.
QUARTERS = "({ m % 2 == 0 and m < 1000, n < 2000, true })[X]"
NINE = range(1, 10)


class CoveredTest(ReportedTest):
    def write_spec(self, rule, names="m, n", values="tune.range(1, 9)"):
        quoted = ", ".join(f'"{name}"' for name in names.split(", "))
        self.write("tiles.cu", 'extern "C" __global__ void tiles(float *out) { *out = 1; }\n')
        self.write("tiles.lua", SPEC.format(**locals()))

    def replay(self, *args, sizes="256,4096", values=NINE, device="Card"):
        """Tunes from a recording in which the first of `values` is the fastest."""
        rows = [f"{device},{n},{x},{i + 1}" for n in sizes.split(",") for i, x in enumerate(values)]
        self.write("times.csv", "\n".join(["device,size,X,time_ms", *rows, ""]))
        options = ["--replay", "times.csv", "--strategy", "exhaustive", "--cover", 0]
        return self.tune("tiles.lua", *options, *args)

    def put_selector(self, members, least="256x256", most="4096x4096", loss=1.04, probes=40):
        """Stores it for each device that has results."""
        extents = [int(extent) for extent in least.split("x")]
        shape = struct.pack("<8q34f", *[0] * 8, 1, 32, *[0] * 32)
        needs_and_times = struct.pack(f"<4i{len(extents)}qd", 0, 0, 0, 1, *extents, 5)
        self.change(
            "INSERT OR REPLACE INTO selectors (kernel_id, spec, cache, origin, device_id,"
            " objective, least, most, probes, expected_loss, digest, version, portfolio, model)"
            " SELECT DISTINCT k.id, files_hash, cache, origin, device_id, 'time', ?, ?, ?, ?, 1, 1,"
            " ?, ? FROM problems JOIN kernels k ON k.id = kernel_id",
            *(least, most, probes, loss),
            json.dumps([{"X": x} for x in members]),
            (shape + needs_and_times) * len(members),
        )

    def cover(self, rule=QUARTERS, members=(1, 2, 3), **options):
        self.write_spec(rule)
        self.replay()
        self.put_selector(members, **options)
