"""`tune report`: where the page goes, and the figures in it. tests/browser looks at it drawn."""

import html.parser
import itertools
import math
import os
import pty
import random
import statistics

from cli.covered import CoveredTest
from cli.reported import HOSTILE_SHOWN, MARKUP, ReportedTest, tile_rows


class Outline(html.parser.HTMLParser):
    """A page without its scripts: every tag, the cells of its tables, and all of its text."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.text, self.in_row = [], [], "", False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_row = True

    def handle_endtag(self, tag):
        self.in_row &= tag != "tr"

    def handle_data(self, data):
        if self.in_row:
            self.rows[-1][-1] += data
        if self.lasttag not in ("script", "style"):
            self.text += data


def epsilon_squared(groups):
    logs = [[math.log(time) for time in group] for group in groups]
    everything = [each for group in logs for each in group]
    within = sum(len(group) * statistics.pvariance(group) for group in logs)
    return max(0, 1 - within / (len(everything) - len(logs)) / statistics.variance(everything))


class Destination(ReportedTest):
    def setUp(self):
        super().setUp()
        self.store(tile_rows())

    def test_a_pipe_gets_the_same_page_and_a_terminal_none(self):
        self.assertEqual(self.tune("report", "tiles").stdout, self.report().read_text())
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        self.assertIn("-o ", self.tune("report", "tiles", stdout=ends[1], status=2).stderr)

    def test_a_dash_a_device_and_a_link_are_written_to(self):
        page = self.report().read_text()
        (self.home / "out").symlink_to("/dev/stdout")
        for path in ("-", "out"):
            self.assertEqual(self.tune("report", "tiles", "-o", path).stdout, page)
        (self.home / "link").symlink_to(self.write("real", ""))
        self.tune("report", "tiles", "-o", "link")
        self.assertEqual((self.home / "real").read_text(), page)

    def test_nothing_else_is_replaced(self):
        before = self.db.read_bytes()
        (self.home / "link").symlink_to(self.db)
        (self.home / "copy").write_bytes(before)
        for path, why in (("tune.db", "itself"), ("link", "itself"), ("copy", "delete it")):
            self.assertIn(why, self.tune("report", "tiles", "-o", path, status=2).stderr)
        self.assertEqual(self.db.read_bytes(), before)
        self.assertEqual((self.home / "copy").read_bytes(), before)
        self.assertIn("no/page", self.tune("report", "tiles", "-o", "no/page", status=1).stderr)

    def test_a_damaged_time_leaves_the_old_page(self):
        before = self.report().read_bytes()
        self.change("UPDATE measurements SET time_us = -1 WHERE id = 3")
        refusal = self.tune("report", "tiles", "-o", "report.html", status=2)
        self.assertIn("damaged", refusal.stderr)
        self.assertEqual((self.home / "report.html").read_bytes(), before)


class Figures(ReportedTest):
    def study(self, *args):
        return self.data(*args)["cards"][0]["entries"][0]["study"]

    def test_the_table_of_winners(self):
        self.store(tile_rows())
        self.assertIn("imported, not measured", Outline(self.report()).text)
        self.settle()
        self.change("UPDATE problems SET origin = 'replayed', ties = 2 WHERE size = 200")
        page = Outline(self.report())
        same = "1000 GB/s|8.00×|1.50×|1.25×|BX=64 BY=2 MODE=a"
        self.assertEqual(
            ["|".join(row) for row in page.rows],
            [
                "Size|Time|Speed|vs default|vs copy|vs tuned copy|Configuration",
                f"100|100 µs|{same}",
                f"200|200 µs|{same} tie replayed",
            ],
        )
        self.assertIn("replayed from a recording, not measured (1 of 2 sizes)", page.text)

    def test_flags_narrow_it_and_stale_rows_are_left_out(self):
        self.store([*tile_rows(), *tile_rows("Card B", slowness=3)])
        self.change("UPDATE measurements SET stale = 1 WHERE config LIKE '%16%'")
        [card] = self.data("--device", "Card B", "--size", 200)["cards"]
        [entry] = card["entries"]
        self.assertEqual((card["name"], entry["winner"], entry["default"]), ("Card B", 600, None))
        self.assertEqual(entry["study"]["tries"], 8)

    def test_progress_follows_the_order_of_storing(self):
        times = {5: 8, 1: "", 6: 9, 2: 2.08, 4: 2, 3: 4}
        rows = [f"Card,1,{x},{ms}" for x, ms in times.items()]
        self.store(rows, "params = { X = tune.range(1, 6) }, block = 32,", "X")
        study = self.study()
        self.assertEqual(study["progress"]["records"], [[1, 8000], [4, 2080], [5, 2000]])
        self.assertEqual((study["progress"]["close_at"], study["tries"]), (4, 6))
        self.assertEqual(study["times"], dict(count=5, fastest=2000, median=4000, slowest=9000))
        filled = {i: count for i, count in enumerate(study["spread"]["bins"]) if count}
        self.assertEqual(filled, {0: 1, 1: 1, 22: 1, 44: 1, 47: 1})

    def test_shares_are_corrected_for_chance_and_long_lists_are_banded(self):
        dice = random.Random(1)
        space = itertools.product((1, 2, 3), range(1, 49))
        times = {(a, n): round(a * dice.uniform(1, 3), 4) for a, n in space}
        rows = [f"Card,1,{a},{n},{ms}" for (a, n), ms in times.items()]
        self.store(
            rows, "params = { A = {1, 2, 3}, NOISE = tune.range(1, 48) }, block = 1,", "A,NOISE"
        )
        influence = self.study()["variants"][0]["influence"]
        for side, tunable in enumerate(influence["tunables"]):
            values = {key[side] for key in times}
            groups = [[ms for key, ms in times.items() if key[side] == each] for each in values]
            self.assertAlmostEqual(tunable["share"], epsilon_squared(groups), places=5)
        labels = influence["tunables"][1]["labels"]
        self.assertEqual((len(labels), labels[0], labels[-1]), (24, "1…2", "47…48"))
        [heat] = influence["maps"]
        self.assertEqual(heat["counts"], [2] * 72)
        self.assertAlmostEqual(heat["best"][5], 1000 * min(times[3, 3], times[3, 4]), places=2)

    def test_variants_are_studied_apart(self):
        fields = """block = 32, variants = {
          { name = "slow", params = { X = { 1, 2 } } }, { name = "bare" },
          { name = "fast", params = { X = { 1, 2 } } }, { name = "broken" } },"""
        rows = ["slow,1,8", "slow,2,8", "bare,,4", "fast,1,2", "fast,2,1", "broken,,"]
        self.store([f"Card,1,{row}" for row in rows], fields, "variant,X")
        found = [
            (each["name"], [tunable["share"] for tunable in each["influence"]["tunables"]])
            for each in self.study()["variants"]
        ]
        self.assertEqual(found, [("fast", [1]), ("bare", []), ("slow", [0])])

    def test_thousands_of_sizes_are_cut_but_counted(self):
        self.store(f"Card,{n},16,1,a,{'' if n % 10 == 0 else n}" for n in range(1, 2502))
        [card] = self.data()["cards"]
        sizes = [entry["size"][0] for entry in card["entries"]]
        self.assertEqual((len(set(sizes)), sizes[0], sizes[-1]), (2000, 1, 2501))
        self.assertEqual(sum(entry["studied"] for entry in card["entries"]), 64)
        self.assertEqual((card["totals"]["correct"], card["failures"][0]["count"]), (2251, 250))
        self.assertIn("Cut to 2000 of 2501 sizes", Outline(self.home / "report.html").text)

    def test_names_and_messages_stay_text(self):
        self.store_hostile()
        card = self.data()["cards"][0]
        self.assertEqual(card["name"], HOSTILE_SHOWN)
        self.assertEqual(card["failures"][0]["causes"][0]["message"], HOSTILE_SHOWN)
        page = Outline(self.home / "report.html")
        self.assertEqual((page.tags.count("script"), page.tags.count("img")), (2, 0))
        self.assertIn(HOSTILE_SHOWN, page.text)
        self.assertEqual(page.rows[1][-1], f"BX=64 BY=2 MODE={MARKUP}")


class Ranges(CoveredTest):
    def test_a_cell_is_what_best_answers(self):
        self.cover()
        [drawn] = self.data()["cards"][0]["ranges"]
        texts = {item["mark"]: item["text"] for item in drawn["items"]}
        [[aligned], [odd]] = drawn["maps"]
        self.assertEqual({n % 16 for n in aligned["columns"] + aligned["rows"]}, {0})
        self.assertEqual({n % 2 for n in odd["columns"] + odd["rows"]}, {1})
        for cells, row, column in itertools.product((aligned, odd), (0, 11, 12), (15, 16)):
            size = f"{cells['columns'][column]}x{cells['rows'][row]}"
            answer = self.tune_json("best", "tiles", "--size", size, "--device", "Card")
            self.assertEqual(texts[cells["marks"][row][column]], f"X={answer['config']['X']}")

    def test_the_widest_dimensions_are_mapped_and_the_others_sliced(self):
        self.write_spec("X > 0", names="a, b, c, d")
        self.replay(sizes="64x1x7x16,1024x1000x7x4096")
        self.put_selector([1], "64x1x7x16", "1024x1000x7x4096")
        [drawn] = self.data()["cards"][0]["ranges"]
        self.assertEqual((drawn["across"], drawn["down"]), (1, 3))
        self.assertEqual(
            [[cells["slice"][::2] for cells in maps] for maps in drawn["maps"]],
            [
                [[a, 7] for a in (256, 64, 128, 512, 1024)],
                [[a, 7] for a in (257, 65, 129, 513, 1023)],
            ],
        )

    def test_ranges_are_those_of_the_sizes_shown_and_the_widest_are_kept(self):
        self.cover()
        for most in range(300, 317):
            self.put_selector([1], most=f"{most}x256")
        [card] = self.data()["cards"]
        self.assertEqual((len(card["ranges"]), card["range_count"]), (16, 18))
        self.assertEqual([each["most"][0] for each in card["ranges"][:2]], [4096, 316])
        self.assertEqual(self.data("--size", 4096)["cards"][0]["range_count"], 1)
