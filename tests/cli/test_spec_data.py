"""Data from functions and files, references that are no kernel, and sources that vary."""

from cli.scripted import ScriptedTest
from npy import npy_bytes


class SpecData(ScriptedTest):
    def spec(self, fill="nil", fields="", type_name="f32", source='"k.cu"'):
        self.write("k.cu", "__global__ void k(const void *x, float *y) { *y = *(char *)x + X; }\n")
        self.write(
            "k.lua",
            f"""return tune.kernel {{
              name = "k", size = {{ "n" }}, entry = "k", block = 1, grid = 1, source = {source},
              args = {{
                {{ "x", "{type_name}", len = function(n) return n end, fill = {fill} }},
                {{ "y", "f32", len = 1, role = "out" }},
              }},
              params = {{ X = {{ 1, 2 }} }},
              {fields}
            }}""",
        )
        return ["k.lua", "--sizes", 4]

    def seen_by_reference(self, fill, type_name="f32"):
        self.forget()
        show = "reference = function(x, y) print('x:', x[0], x[1], x[2], x[3]); y[0] = 1 end"
        lines = self.tune(*self.spec(fill, show, type_name)).stderr.splitlines()
        at_tuned_size = next(line for line in lines if line.startswith("x:"))
        return [float(word) for word in at_tuned_size.split()[1:]]

    def test_fills_give_these_elements(self):
        self.assertEqual(self.seen_by_reference("function(i, n) return n - i end"), [4, 3, 2, 1])
        self.assertEqual(self.seen_by_reference("-7", "i8"), [-7] * 4)
        self.assertEqual(self.seen_by_reference("0.1", "bf16"), [0.10009765625] * 4)
        drawn = self.seen_by_reference("{ min = 5, max = 6 }")
        self.assertEqual((len(set(drawn)), {int(number) for number in drawn}), (4, {5}))
        for descr, type_name in [("<f2", "f32"), ("<f8", "f16"), ("<i8", "u8"), ("|u1", "f64")]:
            (self.home / "x é.npy").write_bytes(npy_bytes([9, 0, 255, 3], descr, (2, 2)))
            self.assertEqual(
                self.seen_by_reference('{ file = "x é.npy" }', type_name), [9, 0, 255, 3]
            )
        (self.home / "x.raw").write_bytes(b"\x01\xff\x00\x80")
        self.assertEqual(self.seen_by_reference('{ file = "x.raw" }', "i8"), [1, -1, 0, -128])

    def test_a_changed_data_file_makes_rows_stale(self):
        command = self.spec('{ file = "x.npy" }')
        measured = []
        for last in (4, 4, 5, 4):
            (self.home / "x.npy").write_bytes(npy_bytes([1, 2, 3, last]))
            measured.append(self.tune_json(*command)["measured"])
            self.assertEqual((self.count(), self.count("best")), (2, 1))
        self.assertEqual(measured, [2, 0, 2, 0])

    def test_a_file_that_does_not_suit_is_refused(self):
        four = [1, 2, 3, 400]
        for content, cause in [
            (npy_bytes([1, 2, 3]), "has 3 elements, and 'x' has 4"),
            (npy_bytes(four)[:-1], "cut short"),
            (npy_bytes(four, ">f4"), "big-endian"),
            (npy_bytes(four, "<M8"), "plain integers or floats"),
            (npy_bytes(four, shape=(2, 2), fortran=True), "Fortran order"),
            (npy_bytes(four), "element 3 is 400, and 'x' is of type u8"),
            (b"1,2,3,4\n", "not a .npy file"),
        ]:
            with self.subTest(cause):
                (self.home / "x.npy").write_bytes(content)
                self.refuse(
                    self.spec('{ file = "x.npy" }', type_name="u8"), "k.lua", "x.npy", cause
                )
        self.refuse(self.spec('{ file = "gone.bin" }'), "gone.bin: No such file")

    def test_mistakes_in_functions_name_their_line(self):
        self.refuse(
            self.spec("function(i) return i / 2 end", type_name="i32"),
            "k.lua:4: fill: 'x' is of type i32, and element 1 would be 0.5",
        )
        for body, cause in [
            ("function(x, y) y[0] = x[4] end", "k.lua:8: x[4] does not exist"),
            ("function(x, y) x[0] = 1 end", "k.lua:8: 'x' is an input"),
            ("function(x) end", "k.lua:8: reference: the function must name the output 'y'"),
            ("{ files = { x = 'x.npy' } }", "'y' needs the name of a file"),
        ]:
            self.refuse(self.spec(fields=f"reference = {body}"), cause)

    def test_an_array_is_of_no_use_once_the_reference_has_returned(self):
        fields = """reference = function(x, y) kept = x end,
          constraints = { function(X) return kept[0] ~= nil end }"""
        self.refuse(self.spec(fields=fields), "x[0] does not exist")

    def test_an_error_in_inline_source_has_the_scripts_line(self):
        source = "[[\n__global__ void k(const float *x, float *y)\n{ *y = X == 1 ? 1 : oops; }]]"
        self.tune(*self.spec(source=source), status=1)
        self.assertIn("k.lua(4): error", self.by_tunable("X", "message")[2])

    def test_include_folders_and_flags_can_be_tuned(self):
        self.write("one/part.h", "#define PART 1\n")
        self.write("two/part.h", "#ifndef FLAGGED\n#error two is not flagged\n#endif\n")
        self.write(
            "varied.cu", '#include "part.h"\n__global__ void k(float *, float *y) { *y = X; }'
        )
        include = "include = function(X) return X == 1 and 'one' or 'two' end,"
        self.tune(*self.spec(fields=include, source='"varied.cu"'))
        self.assertEqual(self.by_tunable("X"), {1: "ok", 2: "compile_error"})
        flags = "flags = function(X) return X == 2 and { '-DFLAGGED' } or {} end"
        run = self.tune_json(*self.spec(fields=include + flags, source='"varied.cu"'))
        self.assertEqual((run["measured"], self.by_tunable("X")), (1, {1: "ok", 2: "ok"}))
        self.assertEqual(self.count("files WHERE path LIKE '%/part.h'"), 2)

    def test_a_relative_folder_in_flags_is_refused(self):
        run = self.tune(*self.spec(fields='flags = "-Iinc"'), status=2)
        self.assertIn("k.lua:8: flags: '-Iinc': name the folder in the field include", run.stderr)

    def test_a_symbol_that_one_step_takes_as_a_pointer_is_still_filled(self):
        self.write(
            "s.lua",
            """return tune.kernel {
              name = "s", size = { "n" }, block = 1, grid = 1,
              source = [[__constant__ int t[2];
                __global__ void a(const int *p, int *y) { *y = *p; }
                __global__ void b(int *y) { *y += t[1]; }]],
              args = { { "t", "i32", len = 2, symbol = true },
                       { "y", "i32", len = 1, role = "out" } },
              steps = { { entry = "a", args = { "t", "y" } }, { entry = "b" } },
            }""",
        )
        self.tune("s.lua", "--sizes", 1)
        self.assertEqual(self.query("SELECT symbols FROM programs"), [(b"t\0",)])
