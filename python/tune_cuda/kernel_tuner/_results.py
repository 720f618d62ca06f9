"""The engine's rows as Kernel Tuner's results, and what is printed of them."""

from __future__ import annotations

import datetime
from collections.abc import Sequence

from .._errors import warn
from .._results import Row
from ._cache import CHECKED_KEY
from ._check import TOO_MUCH_SHARED
from ._metrics import Metrics
from ._space import Space
from .util import ERROR_KEY, failure, get_config_string

MESSAGE_KEY = "tune_message"
# The work on one configuration overlaps that on others, so it has no such times of its own.
DURATIONS = (
    "compile_time",
    "verification_time",
    "benchmark_time",
    "strategy_time",
    "framework_time",
)


def result_of(stored: Row, space: Space, is_checked: bool) -> Row:
    row = space.config_of(stored["config"])
    status, message = stored["status"], stored["message"] or ""
    if status == "ok":
        row["time"] = stored["time_us"] / 1e3
        row["times"] = [sample / 1e3 for sample in stored["samples_us"]]
        row[CHECKED_KEY] = is_checked
    else:
        status = "over_limit" if TOO_MUCH_SHARED in message else status
        has_compiled = not status.startswith("compile") and TOO_MUCH_SHARED not in message
        row[ERROR_KEY] = failure(
            "RuntimeFailedConfig" if has_compiled else "CompilationFailedConfig"
        )
        row[MESSAGE_KEY] = f"{status}: {message.strip()}"
    now = datetime.datetime.now(datetime.timezone.utc)
    return {**row, **dict.fromkeys(DURATIONS, 0.0), "timestamp": str(now)}


def is_fault(row: Row) -> bool:
    """Whether it is a failure at which Kernel Tuner would have stopped, had it seen it."""
    return not row.get(MESSAGE_KEY, "over_limit").startswith("over_limit")


def _cause(row: Row) -> str:
    lines = str(row.get(MESSAGE_KEY, row[ERROR_KEY])).splitlines()
    return next((line for line in lines if " error: " in line), lines[0])


def warn_of_faults(rows: Sequence[Row], space: Space) -> None:
    if faults := list(filter(is_fault, rows)):
        warn(
            f"{len(faults)} of {len(rows)} configurations have failed, such as "
            f"{get_config_string(faults[0], space.values)} with {_cause(faults[0])}"
        )


def print_results(
    rows: Sequence[Row], env: Row, space: Space, metrics: Metrics, is_verbose: bool
) -> None:
    def line(row: Row) -> str:
        keys = [*space.values, "time", *metrics.functions]
        return get_config_string(row, keys, {"time": "ms"})

    print(f"Using: {env['device_name']}")
    for row in rows:
        if ERROR_KEY not in row:
            print(line(row))
        elif is_verbose:
            print(f"skipped {line(row)}: {_cause(row)}")
    print(f"best by {metrics.objective}: {line(env['best_config'])}")
