"""Recordings and size lists as spreadsheets and pandas write them. Times are made up."""

from cli.scripted import ScriptedTest


class Recordings(ScriptedTest):
    def stored(self, text):
        self.forget()
        self.tune("import", self.write("r.csv", text))
        return self.query("SELECT size, arch, sms, cache, status FROM results ORDER BY config")

    def test_any_case_and_whole_numbers_with_a_fraction(self):
        expected = [("1024", "sm_90", 132, "warm", s) for s in ("ok", "compile_error")]
        for arch in ("90.0", "9.0", "sm_90"):
            text = "device,size,arch,sms,cache,X,status,time_ms\n"
            text += f"A,1024.0,{arch},132.0,Warm,1,OK,2\nA,1024.00,90,132,WARM,2,Compile_Error,\n"
            self.assertEqual(self.stored(text), expected)
        self.assertEqual(self.stored("device;size;X;time_ms\nA;1024,0;1;2\n")[0][0], "1024")
        self.assertEqual(self.stored("device,size,arch,X,time_ms\nA,8,12.0,1,2\n")[0][1], "sm_120")

    def test_a_size_that_may_mean_another_is_refused(self):
        for size in ("1.000", "1024.5", "1.05E+06"):
            self.refuse(
                ["import", self.write("r.csv", f"device;size;X;time_ms\nA;{size};1;2\n")], size
            )

    def test_a_row_of_totals_is_named(self):
        for rows in ("device,size,X\nA,8,1\nTotal,8,1", "X,size,device\n1,8,A\nTOTAL:,8,A"):
            text = rows.replace("\n", ",time_ms\n", 1).replace("\nT", ",2\nT") + ",2\n"
            self.refuse(["import", self.write("r.csv", text)], "r.csv:3", "delete that row")

    def test_a_value_or_a_variant_may_be_named_sum(self):
        for column in ("OP", "variant"):
            text = f"{column},device,size,X,time_ms\nmax,A,8,1,2\nsum,A,8,1,3\n"
            self.assertEqual(len(self.stored(text)), 2)
        for column, first, second in [("OP", 0, "mean"), ("baseline", "Sum", "Sum")]:
            text = f"{column},device,size,X,time_ms\n{first},A,8,1,2\n{second},A,8,2,3\n"
            self.assertEqual(len(self.stored(text)), 2)


class SizeLists(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.script([1])
        self.edit("scripted.lua", '{ "n" }', '{ "n", "m", "k" }')

    def sizes(self, sizes):
        return [size["size"] for size in self.search("--cover", 0, sizes=sizes)["sizes"]]

    def test_columns_are_dimensions(self):
        for gap in (",", "\t", ";", ", ", "  ", " x "):
            lines = ["16 4096 4K", "128 256 512", "7", ""]
            self.write("list", "\r\n".join(line.replace(" ", gap) for line in lines))
            self.assertEqual(self.sizes("@list"), [[16, 4096, 4096], [128, 256, 512], [7, 7, 7]])
        self.write("list", '"1",2.0,"3.0",,\n,,,,\n')
        self.assertEqual(self.sizes("@list"), [[1, 2, 3]])

    def test_a_comment_may_begin_like_a_spreadsheets_error(self):
        self.write("list", "#N/A on old cards:\n16 #N/A\n32 x 32 x 8 # 1,024.0\n")
        self.assertEqual(self.sizes("@list"), [[16] * 3, [32, 32, 8]])

    def test_commas_on_the_command_line_still_separate_sizes(self):
        self.assertEqual(self.sizes("16,32,64"), [[16] * 3, [32] * 3, [64] * 3])

    def test_what_is_unclear_is_refused(self):
        for text, cause in {
            "8\n16,777,216\n": "list:2: '16,777,216' may be one number",
            "1,2,3\n1,048,576\n": "thousands",
            "16,#N/A,8\n": "#N/A",
            '"16,384",8\n': "expected a form",
            "16,4096\n": "2 dimensions",
            "16,,4096,8\n": "unexpected",
            "M,N,K\n1,2,3\n": "heading",
        }.items():
            self.write("list", text)
            self.refuse(self.command(sizes="@list"), cause)
