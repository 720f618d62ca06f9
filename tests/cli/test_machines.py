"""Old drivers, slow clocks, watchdogs, and a GPU whose memory another run holds."""

import fcntl
import os
import signal
from pathlib import Path

from cli.scripted import Act, ScriptedTest


class Machines(ScriptedTest):
    def test_a_driver_before_550_is_refused_before_anything_runs(self):
        self.script([10])
        result = self.tune(*self.command(), status=3, env={"FAKE_GPU_DRIVER": "12020"})
        self.assertIn("install driver 550 or newer", result.stderr)
        self.assertEqual(self.gpu_calls(), [])
        self.search(env={"FAKE_GPU_DRIVER": "12040"})
        self.assertEqual(self.by_tunable("X"), {1: "ok"})

    def test_a_clock_that_is_always_low_flags_nothing(self):
        self.script([10, 20, 30])
        self.search(env={"FAKE_GPU_CLOCK": "0.5"})
        self.assertEqual(self.by_tunable("X", "flags"), {1: None, 2: None, 3: None})

    def test_a_watchdog_is_a_timeout_and_is_named(self):
        self.script([10, 20, 30], [Act.BEHAVE, Act.MEET_WATCHDOG, Act.FAULT])
        self.search()
        self.assertEqual(self.by_tunable("X"), {1: "ok", 2: "timeout", 3: "crash"})
        self.assertIn("display's watchdog", self.by_tunable("X", "message")[2])
        self.assertEqual(self.search()["measured"], 0)


class Memory(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.script([10, 20])
        self.env["FAKE_GPU_UUID"] = uuid = f"test-{os.getpid()}"
        self.lock = Path(f"/tmp/tune-gpu-{uuid}.lock")
        self.addCleanup(self.lock.unlink)
        self.file = self.lock.open("w+")
        self.addCleanup(self.file.close)
        self.full = self.home / "full"

    def fill(self):
        self.full.touch()
        self.env["FAKE_GPU_FULL_WHILE"] = str(self.full)

    def start_behind_another_run(self):
        self.fill()
        fcntl.lockf(self.file, fcntl.LOCK_SH)
        process = self.start(*self.command())
        self.addCleanup(process.kill)
        self.assertTrue(any("another tune holds memory" in line for line in process.stderr))
        return process

    def test_the_second_run_waits_for_the_first(self):
        process = self.start_behind_another_run()
        self.file.close()
        self.full.unlink()
        process.communicate(timeout=60)
        self.assertEqual(process.returncode, 0)
        self.assertEqual(self.by_tunable("X"), {1: "ok", 2: "ok"})

    def test_the_wait_can_be_interrupted(self):
        process = self.start_behind_another_run()
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
        self.assertIn(process.returncode, (130, -signal.SIGINT))

    def test_a_run_marks_the_memory_that_it_holds(self):
        process = self.start(*self.command(), env={"FAKE_GPU_AWAITS": str(self.full)})
        self.addCleanup(process.kill)
        self.wait_until(self.gpu_calls)
        with self.assertRaises(OSError):
            fcntl.lockf(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self.full.touch()
        process.communicate(timeout=60)

    def test_no_run_waits_for_what_cannot_come(self):
        fcntl.lockf(self.file, fcntl.LOCK_SH)
        self.assertIn("too large", self.tune(*self.command(sizes="1G"), status=2).stderr)
        self.file.close()
        self.fill()
        self.assertIn("too large", self.tune(*self.command(), status=2).stderr)
