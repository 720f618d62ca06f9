"""Several processes on one database. bench/writers.py does the killing at full length."""

import subprocess
import sys
import time

from cli.scripted import PATIENCE_S, ScriptedTest
from harness import BUILD, TESTS

# Takes the lock, which makes no journal yet. Once stdin closes, it dies in the middle of a write.
DOOMED_WRITER = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript("PRAGMA cache_size = 1; BEGIN EXCLUSIVE")
print(flush=True)
sys.stdin.read()
db.execute("UPDATE measurements SET time_us = 7, message = zeroblob(500000)")
os._exit(0)
"""


class Concurrency(ScriptedTest):
    def run_together(self, commands):
        runs = [self.start(*command) for command in commands]
        said = [run.communicate(timeout=PATIENCE_S)[1] for run in runs]
        self.assertEqual([run.returncode for run in runs], [0] * len(runs), said)
        self.assertEqual(self.query("PRAGMA integrity_check"), [("ok",)])

    def replays(self, count):
        self.script([1, 2])
        rows = [f"Card,{size},{x},{x}\n" for size in range(1, count + 1) for x in (1, 2)]
        self.write("times.csv", "device,size,X,time_ms\n" + "".join(rows))
        return [self.command("--replay", "times.csv", sizes=size + 1) for size in range(count)]

    def test_tuners_that_all_find_no_file(self):
        commands = self.replays(8)
        for _ in range(3):
            self.forget()
            self.run_together(commands)
            self.assertEqual((self.count(), self.count("best WHERE settled")), (16, 8))

    def test_the_last_tuner_to_end_does_not_displace_a_faster_winner(self):
        self.script([40, 10, 30, 35], fields="default = { X = 1 }")
        go = self.home / "go"
        with self.start(*self.command("--set", "X=4"), env={"FAKE_GPU_AWAITS": str(go)}) as narrow:
            self.wait_until(self.gpu_calls)
            self.search()
            go.touch()
            narrow.communicate()
        self.assertEqual((narrow.returncode, self.best()[0]), (0, 2))

    def test_merges_that_all_find_no_file(self):
        *commands, tuner = self.replays(7)
        for i, command in enumerate(commands):
            self.tune(*command, "--db", f"{i}.db")
        self.run_together([*(["merge", f"{i}.db"] for i in range(len(commands))), tuner])
        self.assertEqual((self.count(), self.count("best WHERE settled")), (14, 7))
        self.assertEqual([path.name for path in self.home.glob("tune.db*")], ["tune.db"])

    def test_a_writer_that_dies_while_a_reader_waits(self):
        self.tune(*self.replays(1)[0])
        writing = [sys.executable, "-c", DOOMED_WRITER, self.db]
        for command in (
            ["show", "scripted"],
            ["best", "scripted", "--size", 1, "--device", "Card"],
        ):
            expected = self.tune(*command).stdout
            with subprocess.Popen(writing, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
                writer.stdout.readline()
                reader = self.start(*command)
                time.sleep(0.3)  # a reader that is later than this passes without the race
            self.assertEqual(reader.communicate(timeout=PATIENCE_S), (expected, ""))

    def test_writers_that_are_killed(self):
        bench = [sys.executable, "-B", TESTS.parent / "bench" / "writers.py"]
        done = subprocess.run(
            [*bench, "--build", BUILD, "--kills", "16"], capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
