"""What the end-to-end tests share: a scratch home, and ways to run `tune` and read its database.

TUNE_BUILD names the build folder. `program` picks the real binary or the one with a fake GPU.
"""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent
CASES = TESTS / "cases"
BUILD = Path(os.environ.get("TUNE_BUILD", TESTS.parent / "build")).resolve()
TUNE = BUILD / "tune"
TUNE_FAKE = BUILD / "tests" / "tune_fake"


class TuneTest(unittest.TestCase):
    program = TUNE

    def setUp(self):
        self.home = Path(tempfile.mkdtemp(prefix="tune-test-"))
        self.addCleanup(shutil.rmtree, self.home)
        self.db = self.home / "tune.db"
        self.env = {**os.environ, "XDG_CACHE_HOME": str(self.home), "TUNE_DB": str(self.db)}

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def start(self, *args, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(
            [self.program, *map(str, args)],
            cwd=self.home,
            env={**self.env, **(env or {})},
            text=True,
            **options,
        )

    def tune(self, *args, status=0, **options):
        """Runs to the end and checks the exit status."""
        with self.start(*args, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=300)
            finally:
                process.kill()
        self.assertEqual(process.returncode, status, f"{args}\n{stdout}\n{stderr}")
        self.assertNotIn("Sanitizer", stderr or "")
        self.assertNotIn("runtime error", stderr or "")
        return subprocess.CompletedProcess(args, status, stdout, stderr)

    def succeed(self, *command):
        """Runs a program that links this build's libraries, and returns its output."""
        env = {**self.env, "LD_LIBRARY_PATH": f"{BUILD}:{self.env.get('LD_LIBRARY_PATH', '')}"}
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def tune_json(self, *args, **options):
        return json.loads(self.tune(*args, "--json", **options).stdout)

    def query(self, sql, *values):
        with contextlib.closing(sqlite3.connect(self.db, timeout=60)) as connection, connection:
            return connection.execute(sql, values).fetchall()

    def by_tunable(self, name, column="status", view="results"):
        """Maps each value of a tunable to a column of its row."""
        rows = self.query(f"SELECT config, {column} FROM {view}")
        return {json.loads(config)[name]: value for config, value in rows}
