"""The report, drawn by Chromium. Every page that is opened must run clean and fetch nothing."""

import json
import unittest

from browser.chromium import PROGRAM, Chromium
from cli.covered import CoveredTest
from cli.reported import HOSTILE_SHOWN, MARKUP, tile_rows

PHONE = 390
SECTIONS = ["speed", "winners", "spread", "progress", "influence", "heat", "failures", "cards"]


@unittest.skipUnless(PROGRAM, "Chromium is not installed")
class Page(CoveredTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = Chromium()
        cls.addClassCleanup(cls.browser.close)

    def open(self, **options):
        self.page = self.report()
        self.browser.open(self.page, **options)
        self.assert_sound()

    def assert_sound(self):
        self.assertEqual(self.browser.errors(), [])
        self.assertEqual(self.browser.requests(), [self.page.as_uri()])
        self.assertEqual(self.each("html", "e.scrollWidth - e.clientWidth"), [0])
        self.assertNotRegex(self.each("main", "e.innerHTML")[0], "NaN|Infinity|undefined|null")

    def each(self, selector, expression="e.textContent"):
        """The expression for each visible element `e` that the selector finds."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.browser.run(f"{found}.filter(e => e.checkVisibility()).map(e => {expression})")

    def tips(self, selector):
        return self.each(f"{selector} [data-tip]", "e.dataset.tip")

    def choose(self, menu, text):
        change = f"(e.value = {json.dumps(text)}, e.dispatchEvent(new Event('change')))"
        self.assertEqual(self.each(f"select#{menu}", change), [True])
        self.assertEqual(self.each(f"select#{menu}", "e.value"), [text])
        self.assert_sound()

    def test_a_mean_says_if_it_leaves_sizes_out(self):
        self.store(tile_rows(sizes=(100, 200, 400)))
        self.settle()
        self.change("UPDATE problems SET settled = 0 WHERE size = 200")
        self.open()
        totals = self.each(".total")
        self.assertIn("1.50×as fast as copy, on average at 2 of 3 sizes", totals)
        self.assertIn("8.00×as fast as the default, on average", totals)

    def test_energy_and_the_objective_are_plotted_against_time(self):
        self.store(tile_rows(sizes=(100,)))
        self.change(
            "UPDATE measurements SET metrics = json_object('energy', 0.02 + 1 / time_us,"
            " 'watts', 300, 'energy_spread', 0.02, '<b>', time_us) WHERE time_us < 250"
        )
        self.page = self.report("--objective", "max:<b>")
        self.browser.open(self.page, width=PHONE)
        self.assert_sound()
        self.assertRegex(self.tips("#energy")[0], r"BX=.*\n[\d.]+ mJ ±1.0%\n300 W")
        self.assertIn("below that of the fastest", self.each("#energy .note")[0])
        self.assertEqual(len(self.tips("#objective")), len(self.tips("#energy")))
        self.assertIn("with the most <b> at each size", self.each("#winners .note")[0])
        self.assertLessEqual({"energy", "watts", "<b>"}, set(self.each("#winners thead th")))

    def store_two_cards(self):
        sizes = (100, 200, 400)
        self.store([*tile_rows(sizes=sizes), *tile_rows("Card B", sizes, slowness=3)])
        self.settle()
        self.spoil("config LIKE '%32,\"BY\":1%'", "wrong_output", "out[0] is 1, expected 2")

    def test_every_section_has_the_right_figures(self):
        self.store_two_cards()
        self.open()
        self.assertEqual(self.each("section", "e.id"), SECTIONS)
        self.assertEqual(self.each(".total b"), ["1000 GB/s", "8.00×", "1.50×", "1.25×", "36"])
        self.assertEqual(
            self.tips("#speed")[0],
            "100\nwinner: 100 µs, 1000 GB/s\ncopy: 150 µs, 667 GB/s\n"
            "tuned copy: 125 µs, 800 GB/s\ndefault: 800 µs, 125 GB/s\nBX=64 BY=2 MODE=a",
        )
        axis = self.each("#speed .axis", "e.y1.baseVal.value")[0]
        heights = self.each("#speed polyline", f"{axis} - e.points[0].y")
        self.assertEqual([round(1000 * y / heights[-1]) for y in heights], [125, 800, 667, 1000])
        self.assertEqual(self.each("#winners td:nth-child(2)"), ["100 µs", "200 µs", "400 µs"])
        self.assertIn("2 of 10 correct configurations came within 5%", self.each("#spread")[0])
        binned = [int(tip.split()[0]) for tip in self.each("#spread .target", "e.dataset.tip")]
        self.assertEqual(sum(binned), 10)
        records = [tip.split(",")[0] for tip in self.each("#progress .record", "e.dataset.tip")]
        self.assertEqual(
            records, ["try 1\n3.20 ms", "try 3\n1.60 ms", "try 7\n800 µs", "try 11\n400 µs"]
        )
        self.assertEqual(self.each("#influence .bars"), ["BX75%BY13%MODE0%"])
        self.assertEqual(
            self.each("#heat .cell"), ["3.20 ms", "failed", "800 µs", "1.60 ms", "800 µs", "400 µs"]
        )
        self.assertEqual(
            self.each("#failures .cause"),
            ["6 like BX=32 BY=1 MODE=a at 100out[0] is 1, expected 2"],
        )
        self.assertEqual(self.each("#cards tbody td")[:2], ["100 µs1.00×", "300 µs3.00×"])

    def test_menus_tooltips_and_a_narrower_window(self):
        self.store_two_cards()
        self.open()
        self.choose("card", "Card B")
        self.choose("size", "100")
        self.assertEqual(self.each("#winners td:nth-child(2)"), ["300 µs", "600 µs", "1.20 ms"])
        self.choose("across", "MODE")
        self.choose("down", "BX")
        self.assertEqual(
            self.each("#heat .cell"), ["1.20 ms", "1.22 ms", "600 µs", "612 µs", "300 µs", "306 µs"]
        )
        for measure in ("time", "share of the fastest"):
            self.choose("speed-measure", measure)
        self.browser.resize(PHONE)
        self.browser.run("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        self.assertLess(max(self.each(".chart", "e.width.baseVal.value")), PHONE)
        place = "(e.scrollIntoView({block: 'center'}), e.getBoundingClientRect().toJSON())"
        [cell] = self.each("#heat .cell:last-child", place)
        self.browser.run("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        self.browser.call(
            "Input.dispatchMouseEvent", type="mouseMoved", x=cell["right"] - 9, y=cell["y"] + 9
        )
        self.assertEqual(
            self.each("#tip"), ["MODE=b BX=64\n306 µs, 1.02× the fastest\nthe best of 2 tries"]
        )
        self.assert_sound()

    def test_hostile_text_stays_text_on_a_dark_phone(self):
        self.store_hostile()
        self.open(width=PHONE, dark=True)
        self.assertEqual(self.each("section", "e.id"), SECTIONS)
        self.assertEqual(
            self.browser.run("[document.scripts.length, document.images.length]"), [2, 0]
        )
        self.assertEqual(self.each(".card b, .cause pre"), [HOSTILE_SHOWN] * 2)
        self.assertEqual(self.each(".summary"), [MARKUP])
        self.assertIn("<img src=x>??", self.each("#speed .legend span"))
        self.assertEqual(
            self.each("body", "getComputedStyle(e).backgroundColor"), ["rgb(17, 21, 26)"]
        )

    def test_without_scripts_there_is_a_table_for_each_card(self):
        self.store_two_cards()
        self.open(width=PHONE, scripts=False)
        self.assertEqual(self.each("section", "e.id"), ["winners"])
        self.assertEqual(self.each("#winners h3"), ["Card A", "Card B"])
        self.assertEqual(len(self.each("#winners td:nth-child(2)")), 6)
        self.assertGreater(min(self.each("#winners td", "e.clientWidth")), 40)

    def test_sparse_results(self):
        fields = """block = 1,
          variants = { { name = "bare" }, { name = "one", params = { X = { 1, 2 } } } },"""
        rows = [
            "A,1,bare,,",
            "B,1,bare,,2",
            "B,2,bare,,",
            "C,1,one,1,1",
            "C,1,one,2,1",
            "C,1,bare,,3",
        ]
        self.store(rows, fields, "variant,X")
        self.open(width=PHONE)
        self.assertEqual(self.each("#speed > div"), ["No configuration was correct."])
        self.assertEqual(self.each("#winners td.config"), ["nothing correct"])
        self.choose("card", "B")
        self.assertIn("No tunable", self.each("#heat")[0])
        self.choose("size", "2")
        self.assertIn("No configuration was correct", self.each("#spread")[0])
        self.choose("card", "C")
        self.assertEqual(self.each("#heat .cell"), ["1.00 ms"] * 2)
        self.choose("variant", "bare")
        self.assertEqual(self.each("#cards .legend span")[0], "A (imported)")

    def test_many_cards_and_sizes_are_cut_and_it_says_so(self):
        self.store(f"Card {c},{n},16,1,a,{n + c}" for c in range(9) for n in range(1, 21))
        self.open(width=PHONE)
        self.choose("card", "Card 8")
        self.assertIn("Cut to 7 of 20 sizes", self.each("#size-choice")[0])
        self.assertIn("Cut to 8 of 9 cards", self.each("#cards")[0])
        self.assertEqual(self.each("#cards .legend span")[-1], "Card 8 (imported)")

    def test_the_map_follows_its_menus_and_the_portfolio(self):
        self.write_spec("({ m % 2 == 0 and m < 1000, k < 2000, k < 4000, true })[X]", "m, n, k")
        self.replay()
        self.put_selector([1, 2, 3], "256x256x256", "4096x4096x4096")
        self.open()
        self.assertIn("3 configurations, about 4% slower", self.each("#range .facts")[0])
        self.assertEqual(self.each("#range .swatch"), list("ABC+?"))
        self.assertEqual(self.each("#range [data-mark]"), ["B", "A"])
        self.assertEqual(self.tips("#range")[0], "256×4096×1024\nB: X=1")
        self.each("#range tbody tr:first-child", "e.dispatchEvent(new Event('pointerenter'))")
        self.assertEqual(self.each("#range .dim"), ["B"])
        self.choose("slice", "k = 2048")
        self.assertEqual(self.each("#range [data-mark]"), ["B", "C"])
        self.choose("kind", "odd")
        self.assertEqual(self.tips("#range")[-1], "4095×257×2049\nC: X=3")
        self.choose("slice", "k = 4095")
        self.assertEqual(self.each("#range [data-mark]"), ["?"])

    def test_a_mark_that_members_share_names_none_of_them(self):
        self.write_spec("n // 40 % 96 + 1 == X", "n", "tune.range(1, 96)")
        self.replay(values=range(1, 97))
        self.put_selector(range(1, 97), "256", "4096")
        self.open()
        self.assertIn("96 configurations", self.each("#range .facts")[0])
        answers = {tip.split("\n")[1] for tip in self.tips("#range") if "*" in tip}
        self.assertEqual(answers, {"*: one of the least used members"})

    def test_a_poor_range_that_was_measured_gets_advice(self):
        self.cover(loss=1.2)
        for table in ("problems", "selectors"):
            self.change(f"UPDATE {table} SET origin = 'measured'")
        self.open()
        self.assertIn("--cover", self.each("#range .facts")[0])

    def test_ranges_of_one_dimension_with_hostile_text_on_a_phone(self):
        self.write_spec("X == 'b' or n % 2 == 0", "n", f'{{ "{MARKUP}", "b" }}')
        self.replay(values=[MARKUP, "b"])
        self.put_selector([MARKUP, "b"], "256", "4096", loss=1.2)
        self.put_selector(["b"], "4000", "4096", loss=None)
        self.replay(values=[MARKUP, "b"], device="Other")
        self.open(width=PHONE, dark=True)
        self.assertEqual(self.each("#range td code"), [f"X={MARKUP}", "X=b"])
        self.assertEqual(self.tips("#range")[0], f"256\nA: X={MARKUP}")
        self.assertEqual(self.browser.run("document.images.length"), 0)
        self.assertNotIn("--cover", self.each("#range .facts")[0])
        self.choose("range-choice", "4000 to 4096, replayed")
        self.assertIn("at an unknown loss", self.each("#range .facts")[0])
        self.choose("card", "Other")
        self.assertEqual(self.each("section", "e.id"), SECTIONS)
