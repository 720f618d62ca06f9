"""Results as rows, and what the `tune` command is asked for them."""

from __future__ import annotations

import functools
import json
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _toolkit
from ._errors import NotTunedError, TuneError

Row = dict[str, Any]

_EXIT_NOT_FOUND, _EXIT_NO_GPU = 1, 3


class Results(list[Row]):
    """A run's winners, one row for each size, as `pandas.DataFrame` takes them.

    It prints as the command line's table. `notes` has what the run said besides.
    """

    def __init__(self, rows: Iterable[Row], table: str, notes: Sequence[str]) -> None:
        super().__init__(rows)
        self.table, self.notes = table, list(notes)

    def __repr__(self) -> str:
        return "\n".join([*self.notes, self.table]).rstrip()


def _row(device: str, dimensions: Sequence[str], size: Sequence[int], facts: Row) -> Row:
    """Dimensions, tunables and metrics get columns too, unless their names are taken."""
    row = {"device": device, "size": tuple(size), **facts}
    named = {**dict(zip(dimensions, size, strict=True)), **facts["config"]}
    named = {**named, **(facts.get("metrics") or {}), **named}
    return {"device": device, "size": tuple(size), **named, **row}


def _rate(amount: float | None, time_us: float, unit: float) -> float | None:
    return amount / time_us / unit if amount else None


def _winner_facts(size: Mapping[str, Any]) -> Row:
    winner, default = size["winner"], size["default"] or {}
    metrics = winner["metrics"]
    return {
        **{key: winner[key] for key in ("config", "time_us", "spread", "max_error", "flags")},
        "tflop_s": metrics.get("tflop_s", _rate(size["flops"], winner["time_us"], 1e6)),
        "gb_s": metrics.get("gb_s", _rate(size["bytes"], winner["time_us"], 1e3)),
        "metrics": metrics,
        "default_us": default.get("time_us"),
        **{key: size[key] for key in ("baseline", "baseline_us", "ties", "measured")},
    }


def winners(run: Mapping[str, Any], dimensions: Sequence[str]) -> list[Row]:
    """`run` is what --json prints."""
    return [
        _row(model["device"], dimensions, size["size"], _winner_facts(size))
        for model in run.get("models", [run])
        for size in model["sizes"]
        if size["winner"]
    ]


def command(*args: str) -> subprocess.CompletedProcess[str]:
    """A process of its own has its own SQLite locks, and starts CUDA without touching ours."""
    command = [str(_toolkit.PROGRAM), *args]
    return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")


def stored_export(label: str, database: str, *flags: str) -> Any:
    done = command("export", label, "--format", "json", "--db", database, *flags)
    if done.returncode:
        kind = NotTunedError if done.returncode == _EXIT_NOT_FOUND else TuneError
        raise kind(done.stderr.strip().removeprefix("tune: "))
    return json.loads(done.stdout)


def stored_rows(label: str, database: str, objective: str | None, within: float) -> list[Row]:
    ranking = [f"--objective={objective}"] if objective else []
    ranking += [f"--within={100 * within}%"] if within else []
    export = stored_export(label, database, *ranking)
    return [
        _row(p["device"], export["dimensions"], p["size"], {**result, "origin": p["origin"]})
        for p in export["problems"]
        for result in p["results"]
    ]


def list_gpus() -> list[Row]:
    done = command("devices", "--json")
    if done.returncode not in (0, _EXIT_NO_GPU):
        raise TuneError(done.stderr.strip())
    return [] if done.returncode else list(json.loads(done.stdout))


@functools.cache
def first_gpu() -> tuple[str, str] | None:
    """Its name and architecture."""
    return next(((gpu["name"], gpu["arch"]) for gpu in list_gpus()), None)
