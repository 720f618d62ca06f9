"""What the trust tests share: runs of `tune` side by side, each with a database of its own.

TRUST_CASES    patterns such as `wrong/*,welford`; only the cases that match are run
TRUST_THREADS  how many runs go at once (8)
TRUST_PROGRAM  another binary, such as tune_fake, for work on the tests themselves
"""

import contextlib
import json
import os
import sqlite3
import subprocess
from fnmatch import fnmatch

from harness import TUNE

PROGRAM = os.environ.get("TRUST_PROGRAM", TUNE)
THREADS = int(os.environ.get("TRUST_THREADS", "8"))


def selected(name):
    """Whether TRUST_CASES matches a name such as wrong/counter:counter=symbol, or a part of it."""
    spec = name.partition(":")[0]
    forms = (name, spec, spec.rpartition("/")[2])
    patterns = (os.environ.get("TRUST_CASES") or "*").split(",")
    return any(fnmatch(form, pattern) for form in forms for pattern in patterns)


def device_name():
    listing = subprocess.run([PROGRAM, "devices", "--json"], capture_output=True, check=True)
    return json.loads(listing.stdout)[0]["name"]


class Run:
    """One command, run to its end in a new folder. Folders with one parent share their CUBINs."""

    def __init__(self, folder, device, spec, *args, verify=False):
        folder.mkdir(exist_ok=True)
        self.folder, self.device, self.spec, self.db = folder, device, spec, folder / "tune.db"
        # With a compile worker for every core, the runs together would start far too many.
        command = ("verify", spec) if verify else (spec, "--json", "--jobs", 3)
        done = self.tune(*command, *args)
        self.status, self.stdout, self.stderr = done.returncode, done.stdout, done.stderr

    def tune(self, *args):
        command = [PROGRAM, *map(str, args)]
        env = {**os.environ, "XDG_CACHE_HOME": str(self.folder.parent), "TUNE_DB": str(self.db)}
        try:
            return subprocess.run(
                command, cwd=self.folder, env=env, capture_output=True, text=True, timeout=180
            )
        except subprocess.TimeoutExpired as late:
            stderr = (late.stderr or b"").decode(errors="replace")
            return subprocess.CompletedProcess(command, 124, "", f"{stderr}\n{late}")

    def rows(self, view):
        if not self.db.exists():
            return []
        with contextlib.closing(sqlite3.connect(self.db)) as connection:
            connection.row_factory = sqlite3.Row
            rows = connection.execute(f"SELECT * FROM {view}").fetchall()
        return [{**row, "config": json.loads(row["config"])} for row in rows]

    def best(self, size):
        """The answer of `tune best`, or None if it says that there is none."""
        done = self.tune("best", self.spec, "--size", size, "--device", self.device, "--json")
        if done.returncode not in (0, 1):
            raise AssertionError(f"best at {size} exits with {done.returncode}: {done.stderr}")
        return None if done.returncode else json.loads(done.stdout)

    def messages(self):
        """All that the run told its user about failures."""
        return "\n".join([self.stderr, *(row["message"] or "" for row in self.rows("results"))])

    def describe(self):
        lines = [f"exit status {self.status}", *self.stderr.splitlines()]
        for row in self.rows("results"):
            outcome = f"{row['time_us']:.1f} us" if row["time_us"] else row["message"]
            flags = f" ({row['flags']})" if row["flags"] else ""
            lines.append(f"{row['size']} {row['config']} {row['status']}: {outcome}{flags}")
        return "\n".join(f"    {line}" for line in lines)
