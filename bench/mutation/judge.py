"""Decides which mutants are wrong, with no help from tune's checker. Workers launch them through
libtune_cuda: first against the FP64 references, and then under compute-sanitizer."""

from __future__ import annotations

import csv
import json
import os
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess

from . import sanitizer
from .findings import CHECKS, EVERY_SIZE, Findings
from .mutant import ORIGINAL, Files, Mutant, write_spec
from .program import OutOfTime, Stage, run, run_tune

SEEDS = (7001, 7002)
HANG_S = 4  # A launch takes under a millisecond, but waits for the other workers' turns.
SANITIZED_HANG_S = 20
LONGEST_TEXT = 300
IMPORT_PATH = [str(Path(__file__).resolve().parent.parent), os.environ.get("PYTHONPATH", "")]
WORKER_ENV = {"PYTHONPATH": os.pathsep.join(filter(None, IMPORT_PATH)), "OPENBLAS_NUM_THREADS": "1"}

Batch = list[tuple[Mutant, str]]  # with the size to launch at


@dataclass
class Trial:
    """What became of one mutant at one size, by the last event in the worker's journal."""

    mutant: Mutant
    size: str
    event: str = "begin"
    fault: str = ""


def read_journal(path: Path, batch: Batch) -> list[Trial]:
    mutants = {mutant.id: mutant for mutant, _ in batch}
    trials = []
    for entry in map(json.loads, path.read_text().splitlines()):
        if entry["event"] == "begin":
            trials.append(Trial(mutants[entry["id"]], entry["size"]))
        else:
            trials[-1].event, trials[-1].fault = entry["event"], entry.get("text", "")
    return trials


def blame_races(trials: list[Trial], output: str) -> dict[Mutant, str] | None:
    """The first race of each mutant that has one. None if a report could be anyone's."""
    races = sanitizer.races(output)
    if len(trials) == 1:
        return {trials[0].mutant: races[0]} if races else {}
    blamed = {t.mutant: race for race in reversed(races) for t in trials if t.mutant.tag in race}
    return None if any("_mutant_" not in race for race in races) else blamed


def blame_bad_access(trials: list[Trial], output: str) -> bool:
    """Gives memcheck's report to the launch that made it. False if that could be any of them."""
    reports = sanitizer.reports(output) if sanitizer.count_reports(output) else []
    if not reports:
        return True
    last = trials[-1]
    names_another = any(t.mutant.tag in reports[0] for t in trials if t.mutant != last.mutant)
    if len(trials) > 1 and (last.event != "crash" or names_another):
        return False
    last.fault = reports[0]
    return True


class Judge:
    def __init__(self, stage: Stage, files: Files, findings: Findings) -> None:
        self.stage, self.files, self.findings = stage, files, findings
        self.device = stage.device()
        self.given_up: set[tuple[Mutant, str]] = set()  # with the check, until the next run
        (stage.scratch / "cases").mkdir()

    def pin(self, mutant: Mutant) -> Path:
        """A database in which the mutant is the winner at each of the judge's sizes."""
        folder = self.stage.scratch / mutant.id
        database, recording = folder / "pinned.db", folder / "pinned.csv"
        if not database.exists():
            spec = write_spec(mutant, self.files, folder, mutant.tag)
            cells = {**self.device, **mutant.subject.config, "time_ms": "1"}
            rows = ([size, *cells.values()] for size in mutant.subject.sizes.all())
            with recording.open("w", newline="") as file:
                csv.writer(file).writerows([["size", *cells], *rows])
            arguments = ("import", recording, "--kernel", spec, "--db", database)
            run_tune(self.stage.build, folder, *arguments).check_returncode()
        return database

    def write_orders(self, check: str, batch: Batch, journal: Path) -> Path:
        jobs = [
            {
                "id": mutant.id,
                "subject": mutant.subject_name,
                "database": str(self.pin(mutant)),
                "sizes": [size for other, size in batch if other == mutant],
            }
            for mutant in dict(batch)
        ]
        compares = check == "output"
        orders = {
            "build": str(self.stage.build),
            "cases": str(self.stage.scratch / "cases"),
            "journal": str(journal),
            "compares": compares,
            "seeds": SEEDS if compares else SEEDS[:1],
            "limit_s": HANG_S if compares else SANITIZED_HANG_S,
            "jobs": jobs,
        }
        journal.with_suffix(".json").write_text(json.dumps(orders))
        return journal.with_suffix(".json")

    def give_up(self, mutant: Mutant, check: str, why: str) -> None:
        self.given_up.add((mutant, check))
        print(f"NOT JUDGED: {check} of {mutant.subject_name} {mutant.id}: {why}", flush=True)

    def record(self, check: str, trials: list[Trial], done: CompletedProcess[str]) -> None:
        hung = check == "output" and done.returncode == -signal.SIGALRM
        for trial in trials:
            if trial.event in ("end", "crash"):
                self.findings.add(trial.mutant, check, trial.size, trial.fault[:LONGEST_TEXT])
            elif trial.event == "launch" and hung:
                self.findings.add(trial.mutant, check, trial.size, f"it hung for {HANG_S} s")
            else:
                why = f"the worker ended after '{trial.event}' at {trial.size}"
                self.give_up(trial.mutant, check, f"{why}\n{last_words(done)}")

    def take_reports(self, check: str, trials: list[Trial], output: str) -> bool:
        """False if the sanitizer's reports cannot be told apart."""
        if check == "memcheck":
            return blame_bad_access(trials, output)
        races = blame_races(trials, output)
        for mutant, race in (races or {}).items():
            self.findings.add(mutant, check, EVERY_SIZE, race[:LONGEST_TEXT])
        return races is not None

    def run_worker(
        self, check: str, lane: int, batch: Batch
    ) -> tuple[list[Trial], CompletedProcess[str]]:
        journal = self.stage.scratch / f"lane-{lane}.journal"
        journal.write_text("")
        tool = [] if check == "output" else sanitizer.command(check, lane)
        orders = self.write_orders(check, batch, journal)
        worker = [sys.executable, "-B", "-m", "mutation.worker", orders]
        try:
            done = run([*tool, *worker], WORKER_ENV, self.stage.deadline)
        except OutOfTime:  # A sanitizer that is killed loses its reports, so its trials are void.
            for trial in [] if tool else read_journal(journal, batch):
                if trial.event == "end":
                    self.findings.add(trial.mutant, check, trial.size, trial.fault)
            self.findings.store.save()
            raise
        return read_journal(journal, batch), done

    def run_batch(self, check: str, lane: int, batch: Batch) -> bool:
        """Runs one worker for as long as it lasts. False if the batch must be made smaller."""
        trials, done = self.run_worker(check, lane, batch)
        is_sanitized = check != "output"
        if not trials:
            raise BrokenWorker(last_words(done))
        if is_sanitized and sanitizer.count_reports(done.stdout) is None:
            self.given_up.add((trials[-1].mutant, check))  # It may be what brought the tool down.
            raise BrokenWorker(last_words(done))
        if is_sanitized and not self.take_reports(check, trials, done.stdout):
            return False
        self.record(check, trials, done)
        self.findings.store.save()
        return True

    def pending(self, check: str, mutants: list[Mutant]) -> Batch:
        wanted = (mutant for mutant in mutants if (mutant, check) not in self.given_up)
        return [(m, size) for m in wanted for size in self.findings.sizes_to_try(m, check)]

    def run_lane(self, check: str, lane: int, mutants: list[Mutant]) -> None:
        most, failures = None, 0
        while failures < 2 and (batch := self.pending(check, mutants)[:most]):
            try:
                most = None if self.run_batch(check, lane, batch) else max(1, len(batch) // 2)
            except BrokenWorker as error:
                failures += 1
                print(f"A WORKER FAILED in the {check} check:\n{error}", flush=True)

    def run_check(self, check: str, mutants: list[Mutant]) -> None:
        start = time.monotonic()
        todo = list(dict(self.pending(check, mutants)))
        todo.sort(key=lambda mutant: (mutant.kind != ORIGINAL, mutant.subject_name))
        # Several sanitizers at once, on kernels that fault, may take the whole GPU down.
        lanes = range(self.stage.jobs if check == "output" else 1)
        with ThreadPoolExecutor(len(lanes)) as threads:
            list(threads.map(lambda i: self.run_lane(check, i, todo[i :: len(lanes)]), lanes))
        wrong = sum(any(self.findings.tried(mutant, check).values()) for mutant in todo)
        seconds = time.monotonic() - start
        print(f"judge, {check}: {wrong} of {len(todo)} wrong, in {seconds:.0f} s", flush=True)

    def judge(self, mutants: list[Mutant]) -> None:
        if not shutil.which("compute-sanitizer"):
            raise SystemExit("the judge needs compute-sanitizer on PATH")
        try:
            for check in CHECKS:
                self.run_check(check, mutants)
        except OutOfTime:
            print(f"judge: the deadline came during the {check} check", flush=True)


class BrokenWorker(Exception):
    """A worker did not start, or its sanitizer did not finish. No mutant is to blame."""


def last_words(done: CompletedProcess[str]) -> str:
    return f"{done.stdout[-400:]}{done.stderr[-600:]}(status {done.returncode})"
