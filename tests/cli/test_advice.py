"""A mistake in a user's own kernel or spec gets a message with its place and its cause."""

from cli.own_kernel import CHECK, RUN, SOURCE, SPEC, OwnKernelTest
from cli.scripted import Act

MISTAKES = [
    ("  entry", "\u00a0 entry", "a no-break space"),
    ("grid =", "gird =", "scale.lua:17: gird: unknown field 'gird'; did you mean 'grid'"),
    ("len =", "lenn =", "scale.lua:7: lenn:"),
    ("len = function(n) return n end", "len = -1", "scale.lua:7 (or 8): len:"),
    ('{ "n", "i32" }', '{ "n", "i32", size = 1 }', "scale.lua:9: size: unknown field"),
    ('{ "n", "i32" }', '{ "n", "int" }', "scale.lua:9: args: unknown type 'int'"),
    ('role = "out"', 'role = "output"', "scale.lua:8: args: unknown role 'output'"),
    ("  block =", '-- blok = 1\nsummary = "blok = 2",\nblok =', "scale.lua:18: blok:"),
    ("function(BX) return BX", "function(BXX) return BXX", "scale.lua:16: block: unknown name"),
    ("STEP = 1 }", "SETP = 1 }", "scale.lua:18: default: unknown tunable 'SETP'; did you mean"),
    (
        "BX = 64, STEP = 1",
        "BX = 128, STEP = 2",
        "default: it breaks the constraint at scale.lua:13",
    ),
    ("BX * STEP <= 128", "BX % STEP", "scale.lua:13: constraint: it must return true or false"),
    ("(n, BX) return n >=", "(BX) return n >=", "scale.lua:14: 'n' is a dimension, not a global"),
    ("return BX end", "return STEP == 2 and 1 or BX end", "add STEP to the function's parameters"),
    ("return BX end", "return device.sms end", "scale.lua:16: 'device' is the GPU"),
    (
        '"x", "f32",',
        '"x", "f32", fill = function(n) return i end,',
        "scale.lua:7: 'i' is the index",
    ),
    ("  block", "reference = function(y) y[0] = x[0] end, block", "'x' is an argument"),
    ("function(BX) return BX end", "BX", "scale.lua:16: 'BX' is a tunable, which has a value only"),
    ("function(n) return n end", "2 * n", "names it: write function(n) return"),
]


class Advice(OwnKernelTest):
    def test_mistakes_in_a_spec(self):
        for old, new, cause in MISTAKES:
            with self.subTest(new):
                self.restore()
                self.edit("scale.lua", old, new)
                self.refuse(RUN, cause)

    def test_a_mistake_in_a_required_file(self):
        self.write("parts.lua", "\n" + SPEC.replace("grid =", "gird ="))
        self.write("scale.lua", 'local k = require "parts"\nreturn k')
        self.refuse(RUN, "parts.lua:18: gird")

    def test_an_empty_space_names_the_constraint(self):
        cause = "the one at scale.lua:14 rejects all 6"
        self.assertIn(cause, self.tune("scale.lua", "--sizes", 8, status=1).stderr)
        self.assertIn(cause, self.tune(*CHECK, "--size", 8, status=1).stderr)
        self.assertIn(cause, self.tune("space", "scale.lua", "--size", 8).stderr)
        stderr = self.tune(*RUN, "--set", "BX=256", status=1).stderr
        self.assertIn("scale.lua:13 rejects all 2", stderr)
        self.edit("scale.lua", "(n, BX) return n >= BX", "(n, BX, STEP) return BX * STEP >= n")
        self.assertIn(
            "scale.lua:14 rejects the last 5", self.tune(*CHECK, "--size", 256, status=1).stderr
        )

    def test_a_default_that_one_size_rules_out(self):
        stderr = self.tune("scale.lua", "--sizes", "1000,40").stderr
        self.assertIn("note: the default breaks the constraint at scale.lua:14 at size 40", stderr)

    def test_a_tunable_that_only_constraints_use(self):
        self.assertNotIn("warning", self.tune(*RUN).stderr)
        self.edit("scale.cu", "STEP *", "/* STEP */")
        self.assertIn("never uses the tunable STEP", self.tune(*RUN).stderr)
        self.edit("scale.lua", "(n, BX) return tune.cdiv(n, BX)", "(STEP) return STEP")
        self.assertNotIn("warning", self.tune(*RUN).stderr)

    def warnings(self, command):
        return [s for s in self.tune(*command).stderr.splitlines() if "warning" in s]

    def test_a_tunable_that_only_ifdef_or_host_code_uses(self):
        for text, cause in [
            ("#ifdef STEP\n#endif\n", "scale.cu(1): the source asks only whether the tunable STEP"),
            ("int main() { return STEP; }\n", "only host code"),
        ]:
            self.write("scale.cu", text + SOURCE.replace("STEP *", ""))
            for command in (RUN, CHECK):
                [warning] = self.warnings(command)
                self.assertIn(cause, warning)

    def test_a_switch_that_the_launch_uses_is_still_let_down_by_ifdef(self):
        self.edit("scale.lua", "params = {", "params = { PAD = { false, true },")
        self.edit(
            "scale.lua", "  block", "  shared = function(PAD) return PAD and 4 or 0 end, block"
        )
        self.write("scale.cu", "#ifndef PAD\n#define PAD 0\n#endif\n" + SOURCE)
        self.assertEqual(self.warnings(CHECK), [])
        self.write("scale.cu", "#ifdef PAD\n#endif\n" + SOURCE)
        self.assertIn("#if PAD", self.warnings(CHECK)[0])

    def test_a_tunable_that_only_one_of_the_sources_uses(self):
        self.write("plain.cu", SOURCE.replace("STEP *", ""))
        choice = 'function(BX) return BX == 32 and "plain.cu" or "scale.cu" end'
        self.edit("scale.lua", '"scale.cu"', choice)
        self.assertEqual(self.warnings(CHECK), [])

    def test_a_runtime_tunable_that_the_launch_does_not_use(self):
        self.write("scale.cu", "#define STEP 1\n" + SOURCE)
        self.edit("scale.lua", "  block", '  runtime = { "STEP" }, block')
        self.assertIn("the runtime tunable STEP is no macro", self.warnings(CHECK)[0])
        self.edit("scale.lua", "(n, BX) return tune.cdiv(n, BX)", "(STEP) return STEP")
        self.assertEqual(self.warnings(CHECK), [])

    def test_arguments_that_do_not_suit_the_parameters(self):
        for old, new, cause in [
            ('"n", "i32"', '"n", "f32"', "3 is 'int n', but the spec passes 'n', a scalar of f32"),
            (
                '"x", "f32"',
                '"x", "f16"',
                "1 is 'const float *x', but the spec passes 'x', a buffer",
            ),
            (
                '"f32", len = function(n) return n end }',
                '"f64", value = 1 }',
                "'x', a scalar of f64",
            ),
        ]:
            self.restore()
            self.edit("scale.lua", old, new)
            for command in (RUN, CHECK):
                [warning] = self.warnings(command)
                self.assertRegex(warning, r"scale.cu\(1\): parameter ")
                self.assertIn(cause, warning)

    def test_a_variant_that_is_ruled_out_need_not_suit_the_arguments(self):
        self.write("other.cu", SOURCE.replace("float", "double"))
        other = '{ name = "b", source = "other.cu", constraints = function(n) return n > 99 end }'
        self.edit(
            "scale.lua", "  default =", f'variants = {{ {{ name = "a" }}, {other} }}, default ='
        )
        self.edit("scale.lua", "{ BX = 64,", '{ variant = "a", BX = 64,')
        self.assertEqual(self.warnings([*CHECK, "--size", 99]), [])
        self.assertEqual(len(self.warnings([*CHECK, "--size", 100])), 2)

    def test_too_few_arguments_are_shown_beside_the_parameters(self):
        self.edit("scale.lua", '    { "n", "i32" },\n', "")
        self.assertIn(
            "scale.cu(1): the kernel takes (const float *x, float *y, int n), "
            "but the spec passes (x, y)",
            self.tune(*CHECK, status=2).stderr,
        )

    def test_parameters_that_the_text_does_not_tell_get_no_warning(self):
        for before, parameters in [
            ("#define ALL const float *x, float *y, int n\n", "ALL"),
            ("#define n half\n", "const float *x, float *y, int half"),
            ("typedef const float *in;\n", "in x, float y[], int n"),
            ("", "const float *x, float *y,\n#if 1\nint n\n#else\nfloat n, int m\n#endif\n"),
            (
                "template <class, class U> using second = U;\n",
                "const float *x, float *y, second<float, int> n",
            ),
            (
                "namespace old { __global__ void scale(int n) {} }\n",
                "const float *x, float *y, int n",
            ),
        ]:
            self.write(
                "scale.cu", before + SOURCE.replace("const float *x, float *y, int n", parameters)
            )
            self.assertEqual(self.warnings(CHECK), [], parameters)

    def test_a_spec_with_no_output(self):
        self.edit("scale.lua", ', role = "out"', "")
        for command in (RUN, CHECK):
            self.assertEqual(self.tune(*command).stderr.count("there is no output to check"), 1)

    def test_a_name_that_a_built_in_has(self):
        self.edit("scale.lua", 'name = "scale"', 'name = "reduce"')
        self.assertIn("a built-in kernel is named reduce too", self.warnings(CHECK)[0])
        self.assertEqual(self.warnings(["check", "reduce", "--size", 64]), [])

    def test_a_symbol_that_the_source_lacks(self):
        self.edit(
            "scale.lua", "  args = {", '  args = { { "taps", "f32", len = 3, symbol = true },'
        )
        stderr = self.tune(*CHECK, status=1).stderr
        self.assertIn("'taps' is no __constant__ or __device__ variable of the source", stderr)

    def test_space_needs_no_gpu(self):
        self.edit("scale.lua", "(n, BX) return n >= BX", "(device, BX) return BX < device.cc")
        done = self.tune(
            "space", "scale.lua", "--size", 99, "--count", env={"FAKE_GPU_NAME": "none"}
        )
        self.assertEqual(done.stdout, "4\n")
        self.assertIn("this is the space for sm_90", done.stderr)

    def test_a_lookup_passes_over_a_winner_whose_grid_is_not_whole(self):
        self.edit("scale.lua", "tune.cdiv(n, BX)", "n / BX")
        self.write("t.csv", "BX,STEP,time_ms\n128,1,1\n32,1,2\n")
        self.tune("import", "t.csv", "--kernel", "scale.lua", "--device", "Card", "--size", 1024)
        best = ("best", "scale", "--device", "Card", "--size")
        self.assertEqual(self.tune_json(*best, 1056)["config"]["BX"], 32)
        self.assertRegex(self.tune(*best, 1000, status=2).stderr, "scale.lua:17: grid: .*whole")

    def test_a_script_may_have_a_global_of_a_tunables_name(self):
        self.write("scale.lua", "BX = BX or 1\nassert(not unset)\n" + SPEC)
        self.assertEqual(self.warnings(CHECK), [])

    def test_a_source_that_defines_a_tunable_is_warned_of_once(self):
        self.write("scale.cu", "#define BX 16\n" + SOURCE)
        for command in (RUN, CHECK):
            [warning] = self.warnings(command)
            self.assertRegex(warning, r"scale.cu.1.*BX")

    def test_where_everything_fails_the_causes_are_grouped(self):
        self.script([1] * 4, acts=[Act.WRONG_OUTPUT, Act.WRITE_OUTSIDE] * 2)
        self.edit("scripted.lua", "value = function(X) return times[X] end", "value = 1")
        self.edit("scripted.lua", "function(X) return warm_times[X] or times[X] end", "1")
        self.edit("scripted.lua", "  block", "  reference = REFERENCE,\n  block")
        self.edit("scripted.lua", "REFERENCE", "function(out) end")
        for _ in ("measured", "stored"):
            stderr = self.tune(*self.command(), status=1).stderr
            self.assertRegex(stderr, r"  2 wrong_output, such as X=[13]:\n    \S")
            self.assertRegex(stderr, r"  2 out_of_bounds, such as X=[24]:\n    \S")

    def test_a_default_that_does_not_compile_shows_its_source_line(self):
        self.edit("scale.cu", "STEP * staged", "STEP * stagde")
        stderr = self.tune(*RUN, status=1).stderr
        self.assertRegex(stderr, r"the default, BX=64 STEP=1:\n.*scale.cu\(7\).*\n.*STEP \* stagde")

    def test_so_it_does_where_others_do_compile(self):
        self.edit("scale.cu", "    __sync", "    static_assert(BX != 64);\n    __sync")
        self.edit("scale.lua", "  block", "  reference = function(y) end,\n  block")
        self.assertRegex(self.tune(*RUN).stderr, r"the default, .*\n.*\n.*static_assert\(BX != 64")
