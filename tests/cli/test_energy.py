"""Energy as an objective, on the scripted GPU. Every watt here is made up."""

import json
import shutil

from cli.scripted import Act, winners
from cli.test_objectives import METRICS, TIMES, ObjectiveTest

ENERGY = ("--objective", "energy")


class EnergyTest(ObjectiveTest):
    def draw(self, times, watts, acts=(), fields=""):
        self.script(times, acts, fields=fields)
        self.add_scalar("fake_watts", f"function(X) return ({{ {str(watts)[1:-1]} }})[X] end")

    def usual(self, **options):
        """X=3 takes the least energy, and X=2 the least within 5% of the fastest."""
        self.draw([100, 104, 120, 200], [400, 350, 250, 50], **options)

    def looped(self):
        return {us for why, us, _ in self.gpu_calls() if why == "loop"}

    def test_the_contenders_are_found_by_time(self):
        self.usual()
        size = self.search(*ENERGY)["sizes"][0]
        self.assertEqual(size["winner"]["config"], {"X": 3})
        self.assertEqual(self.looped(), {100, 104, 120})
        for result, joules, watts in [(size["winner"], 0.03, 250), (size["fastest"], 0.04, 400)]:
            self.assertAlmostEqual(result["metrics"]["energy"], joules)
            self.assertAlmostEqual(result["metrics"]["watts"], watts)
        self.assertEqual(self.stored_winners(), {"time": (1, 1), "energy": (3, 1)})
        self.assertEqual(self.outcome(*ENERGY), (3, "here", True))
        self.assertEqual(self.outcome(*ENERGY, size=130), (3, "around", True))
        self.assertEqual(self.outcome(*ENERGY, "--within", "5%")[0], 2)
        self.assertEqual(self.outcome(), (1, "here", True))

    def test_only_a_few_are_measured_and_in_turns(self):
        self.draw([100 + x / 4 for x in range(20)], [300] * 20)
        self.search(*ENERGY)
        loops = [us for why, us, _ in self.gpu_calls() if why == "loop"]
        turns = [us for i, us in enumerate(loops) if i == 0 or loops[i - 1] != us]
        forwards = [100 + x / 4 for x in range(6)]
        self.assertEqual(turns, forwards + forwards[-2::-1])

    def test_the_table_has_joules_watts_and_the_fastest(self):
        self.usual()
        table = self.tune(*self.command(*ENERGY)).stdout
        self.assertRegex(table, r"30 mJ ±0.0% +250 W ±0.0% +X=3\n +fastest .* 40 mJ .* X=1\n")

    def test_a_second_run_measures_nothing_unless_it_is_fresh(self):
        self.usual()
        self.search(*ENERGY)
        self.log.unlink()
        self.assertEqual(winners(self.search(*ENERGY)), [3])
        self.assertEqual(self.gpu_calls(), [])
        self.search(*ENERGY, "--fresh")
        self.assertEqual(self.looped(), {100, 104, 120})

    def test_a_tie_is_called_and_goes_to_the_faster(self):
        self.draw([100, 110], [330, 299])
        size = self.search(*ENERGY)["sizes"][0]
        self.assertEqual((size["winner"]["config"], size["ties"]), ({"X": 1}, 1))

    def test_noise_shows_as_spread(self):
        self.usual()
        run = self.search(*ENERGY, env={"FAKE_GPU_NOISE": "0.02"})
        self.assertGreater(run["sizes"][0]["winner"]["metrics"]["energy_spread"], 0)

    def test_within_on_a_run_gives_a_checked_winner(self):
        self.usual()
        self.assertEqual(winners(self.search(*ENERGY, "--within", "5%")), [2])
        self.assertEqual(self.looped(), {100, 104})
        self.assertEqual(self.outcome(*ENERGY, "--within", "5%"), (2, "here", True))
        self.script(TIMES, fields=METRICS)
        room = ("--objective", "room", "--within", "250%")
        self.assertEqual(winners(self.search(*room)), [3])
        self.assertEqual(self.outcome(*room), (3, "here", True))

    def test_whatever_within_a_lookup_has_it_gets_a_checked_contender(self):
        """The last four are contenders for their shared memory, and not for their speed."""
        self.draw(range(100, 120), [400] * 16 + [300, 270, 240, 210])
        shared = "__shared__ volatile float s[X > 16 ? 64 * X : 1]; out[0] = s[0];"
        self.edit("scripted.cu", "out[0] = 1;", shared)
        self.search(*ENERGY)
        for x in range(17, 21):
            self.assertEqual(self.outcome(*ENERGY, "--within", f"{x - 0.5}%")[:2], (x, "here"))

    def test_a_winner_that_fails_the_deep_check_gives_way(self):
        self.draw([100, 104, 160], [400, 350, 100], acts=[0, 0, Act.WRONG_UNDER_LOAD])
        self.assertEqual(winners(self.search(*ENERGY, "--within", "70%")), [2])
        self.assertEqual(self.stored_winners(), {"time": (1, 1), "energy": (2, 1)})

    def test_a_metric_may_use_it(self):
        self.usual(
            fields="metrics = { edp = function(energy, time_us) return energy * time_us ^ 2 end }"
        )
        self.assertEqual(self.search()["sizes"][0]["winner"]["metrics"], {})
        self.assertEqual(winners(self.search("--objective", "edp")), [2])

    def test_restoring_a_buffer_is_not_counted(self):
        self.draw([5], [400])
        self.edit("scripted.lua", 'role = "out"', 'role = "inout"')
        metrics = self.search(*ENERGY)["sizes"][0]["winner"]["metrics"]
        self.assertAlmostEqual(metrics["energy"], 5e-6 * 400)
        self.assertAlmostEqual(metrics["watts"], 400)

    def test_it_outlives_a_later_final_and_a_merge(self):
        self.usual()
        self.search(*ENERGY)
        self.search("--seed", 2, "--set", "X=1,2,3,4", "--budget", 9)
        self.query("UPDATE problems SET settled = 0")
        self.search()
        self.assertEqual(self.stored_winners(), {"time": (1, 1), "energy": (3, 1)})
        shutil.move(self.db, self.home / "other.db")
        self.search()
        self.tune("merge", "other.db")
        self.assertEqual(self.outcome(*ENERGY), (3, "here", True))

    def test_a_size_without_it_says_so(self):
        self.usual()
        self.search(*ENERGY)
        self.search(sizes=5000)
        done = self.tune("best", "scripted", "--size", 5000, "--json", *ENERGY)
        answer = json.loads(done.stdout)
        self.assertEqual((answer["config"], answer["objective"]["name"]), ({"X": 1}, "time"))
        self.assertIn("goes by time", done.stderr)
        told = self.tune("best", "scripted", "--size", 5000, *ENERGY).stderr
        self.assertNotIn("did not finish", told)

    def test_where_it_cannot_be_measured_the_run_says_why(self):
        self.usual()
        shared = {"FAKE_GPU_SHARED_FROM_US": "6e5", "FAKE_GPU_SHARED_TO_US": "1e12"}
        for env, cause in [({"FAKE_GPU_NO_SENSOR": "1"}, "NVML is missing"), (shared, "is shared")]:
            self.forget()
            told = self.tune(*self.command(*ENERGY), status=1, env=env).stderr
            self.assertRegex(told, f"cannot measure energy: .*{cause}")
            self.assertEqual(self.stored_winners(), {"time": (1, 1)})
        self.refuse(self.command(*ENERGY, "--replay", "times.csv"), "needs a GPU")
