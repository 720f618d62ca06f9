"""The built-in strategies, and what a user's own can count on. Times come from a recording."""

import json

from cli.scripted import SOURCE, ScriptedTest
from harness import TUNE

SPEC = """return tune.kernel {
  name = "scripted", size = { "n" }, source = "scripted.cu", entry = "scripted",
  args = { { "out", "f32", len = 1, role = "out" } }, block = 1, grid = 1,
  params = { X = tune.range(1, 20), Y = tune.range(1, 20) },
  constraints = { function(X, Y) return X ~= Y end },
}"""

SPACE = [(x, y) for x in range(1, 21) for y in range(1, 21) if x != y]
BEST, FAILING = (7, 15), (1, 3)

# Every assertion holds, or the run fails and names its line.
EVERY_METHOD = """\
return function(space, run)
  assert(space:count() == 380 and #space:variants() == 0)
  local y = space:tunables()[2]
  assert(y.name == "Y" and #y.values == 20 and y.values[3] == 3)
  local ids, count = {}, 0
  for config in space:each() do
    assert(space:contains(config) and not ids[space:id(config)])
    ids[space:id(config)], count = true, count + 1
  end
  assert(count == 380 and not space:contains { X = 2, Y = 2 })
  assert(space:contains(space:random()))
  assert(#space:neighbours { X = 1, Y = 2 } == 36)

  assert(run:budget() == 4 and #run:hints() == 0 and not run:wait())
  run:expect(4)
  local best = { X = 7, Y = 15 }
  assert(not run:tried(best) and math.abs(run:measure(best) - 1e-3) < 1e-9 and run:tried(best))
  local times = run:measure_many { { X = 1, Y = 3 }, { X = 2, Y = 2 }, { X = 8, Y = 15 }, best }
  assert(times[1] == math.huge and times[2] == math.huge and times[3] > times[4])
  assert(not run:done())
  run:submit { X = 9, Y = 15 }
  assert(run:done() and #run:history() == 3 and run:wait() and #run:history() == 4)
  local leaders = run:leaders(10)
  assert(#leaders == 3 and leaders[1].config.X == 7 and leaders[3].config.X == 9)
  error("all held")
end
"""


def time_ms(x, y):
    return "" if (x, y) == FAILING else 1 + abs(x - BEST[0]) + abs(y - BEST[1])


class Strategies(ScriptedTest):
    program = TUNE

    def setUp(self):
        super().setUp()
        self.write("scripted.cu", SOURCE)
        self.write("scripted.lua", SPEC)
        rows = [f"{n},{x},{y},{time_ms(x, y)}\n" for n in (100, 200) for x, y in SPACE]
        self.write("times.csv", "size,X,Y,time_ms\n" + "".join(rows))

    def run_strategy(self, strategy, *args, size=100, status=0):
        command = self.command("--replay", "times.csv", *args, sizes=size, strategy=strategy)
        return self.tune(*command, status=status)

    def run_own(self, body, *args, **options):
        self.write("own.lua", f"return function(space, run)\n{body}\nend")
        return self.run_strategy("own.lua", *args, **options)

    def points(self, view="results", size=100):
        rows = self.query(f"SELECT config FROM {view} WHERE size = ?", str(size))
        return sorted(tuple(json.loads(config).values()) for (config,) in rows)

    def test_each_built_in_stops_at_the_end_of_the_space_or_the_budget(self):
        for strategy in ("exhaustive", "random", "auto", "climb", "anneal", "genetic"):
            with self.subTest(strategy):
                self.forget()
                self.run_strategy(strategy, "--budget", 25)
                self.assertEqual(self.count(), 25)
                self.run_strategy(strategy, "--budget", 100000)
                self.assertEqual((self.points(), self.points("best")), (SPACE, [BEST]))

    def test_the_seed_decides_what_random_draws(self):
        draws = []
        for seed in (1, 2, 1):
            self.forget()
            self.run_strategy("random", "--budget", 10, "--seed", seed)
            draws.append(self.points())
        self.assertEqual(draws[0], draws[2])
        self.assertNotEqual(draws[0], draws[1])

    def test_auto_climbs_to_the_best_and_a_neighbour_starts_there(self):
        self.run_strategy("auto")
        self.assertEqual(self.points("best"), [BEST])
        self.assertLess(self.count(), len(SPACE))
        self.run_strategy("auto", "--budget", 1, size=200)
        self.assertEqual(self.points(size=200), [BEST])

    def test_after_an_edit_auto_starts_from_the_stale_winner(self):
        self.run_strategy("exhaustive")
        self.edit("scripted.cu", "= 1;", "= 2;")
        self.run_strategy("auto", "--budget", 1)
        self.assertEqual(self.points(), [BEST])

    def test_auto_starts_from_another_cards_winner(self):
        self.run_strategy("auto", "--device", "Old Card")
        self.run_strategy("auto", "--device", "New Card", "--budget", 1)
        rows = self.query("SELECT config FROM results WHERE device = 'New Card'")
        self.assertEqual([tuple(json.loads(config).values()) for (config,) in rows], [BEST])

    def test_auto_spends_a_time_budget(self):
        self.run_strategy("auto", "--budget", "5m")
        self.assertEqual(self.points(), SPACE)

    def test_the_model_can_keep_to_what_is_compiled(self):
        self.edit("scripted.lua", "params =", 'runtime = { "Y" }, params =')
        self.run_own("""
          assert(not run:model():suggest_compiled())
          run:measure { X = 3, Y = 1 }
          for config in function() return run:model():suggest_compiled() end do
            run:measure(config)
          end
        """)
        self.assertEqual(self.points(), [(x, y) for x, y in SPACE if x == 3])

    def test_auto_tries_more_of_a_quick_kernel_but_compiles_no_more(self):
        self.edit("scripted.lua", "params =", 'runtime = { "Y" }, params =')
        # With fewer neighbours, the last look at the leaders ends early.
        self.edit("scripted.lua", "X ~= Y", "X ~= Y and (X + Y) % 3 == 0")
        tried = {}
        for unit_ms in (1, 1 / 1024):
            self.forget()
            rows = [f"100,{x},{y},{unit_ms * (1 + x / 64 + y / 8)}\n" for x, y in SPACE]
            self.write("times.csv", "size,X,Y,time_ms\n" + "".join(rows))
            self.run_strategy("auto")
            tried[unit_ms] = set(self.points())
        slow, quick = tried.values()
        self.assertLess(slow, quick)
        self.assertEqual({x for x, _ in slow}, {x for x, _ in quick})

    def test_every_method(self):
        self.write("own.lua", EVERY_METHOD)
        self.assertIn("all held", self.run_strategy("own.lua", "--budget", 4, status=2).stderr)

    def test_an_error_names_its_line_and_keeps_the_results(self):
        mistakes = {
            "error('gave up')": "gave up",
            "run:measure { X = 99, Y = 1 }": "99 is not one of the values of X",
            "run:submit(5)": "expected a configuration",
            "run:measrue { X = 2, Y = 1 }": "measrue",
            "run:measure { X = 2, Y = 1, x = 3 }": "the key 'x', which is not a tunable",
            "space:contains { X = 2, Y = 1, 5 }": "the key '1', which is not a tunable",
            "run:measure_many(space:random())": "expected a list of configurations",
            "space:random('tiled')": "tiled is not the name of a variant",
        }
        for line, cause in mistakes.items():
            with self.subTest(line):
                self.forget()
                result = self.run_own("run:measure { X = 1, Y = 2 }\n" + line, status=2)
                self.assertRegex(result.stderr, rf"\Atune: own\.lua:3: .*{cause}.*\n\Z")
                self.assertEqual(self.points(), [(1, 2)])

    def test_variants_must_be_named_and_may_carry_each_others_keys(self):
        self.write("variants.csv", "variant,X,Y,time_ms\na,1,,1\nb,,1,2\n")
        for line, status, said in [
            ("space:tunables()", 2, "own.lua:2: name a variant: the kernel has a, b"),
            ("run:measure { X = 1 }", 2, "own.lua:2: name a variant: the kernel has a, b"),
            ("run:measure_many {} run:measure { variant = 'a', X = 1, Y = 7 }", 0, ""),
        ]:
            self.write("own.lua", f"return function(space, run)\n{line}\nend")
            result = self.tune("replay", "variants.csv", "--strategy", "own.lua", status=status)
            self.assertIn(said, result.stderr)

    def test_a_comparator_can_read_times_but_not_wait_for_them(self):
        sort = "table.sort(list, function(a, b) return run:measure(a) < run:measure(b) end)"
        start = "local list = { { X = 1, Y = 2 }, { X = 2, Y = 1 } }\n"
        stderr = self.run_own(start + sort, status=2).stderr
        self.assertRegex(stderr, r"own\.lua:3: run cannot wait .* table.sort's comparator")
        self.run_own(start + "run:measure_many(list)\n" + sort)

    def test_a_file_that_is_no_strategy(self):
        for text, cause in [("return 5", "must return function"), ("\nreturn )", "own.lua:2")]:
            self.write("own.lua", text)
            self.refuse(self.command(strategy="own.lua"), cause)

    def test_one_that_tries_nothing_fails(self):
        self.assertIn("tried nothing", self.run_own("", status=1).stderr)

    def test_an_endless_one_ends_when_it_has_nothing_new(self):
        for config, tried in [("space:random()", len(SPACE)), ("{ X = 1, Y = 2 }", 1)]:
            with self.subTest(config):
                self.forget()
                self.run_own(f"while true do run:measure({config}) end")
                self.assertEqual((self.count(), self.count("best")), (tried, 1))
