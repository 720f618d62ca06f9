"""The helpers of `kernel_tuner.file_utils` that write a script's results in the T4 format."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .._results import Row, list_gpus
from ._cache import dump, json_path
from .util import ERROR_KEY

_INVALIDITIES = {"InvalidConfig": "constraints", "CompilationFailedConfig": "compile"}
_TIMES = {
    "compilation": "compile_time",
    "benchmark": "benchmark_time",
    "framework": "framework_time",
    "search_algorithm": "strategy_time",
    "validation": "verification_time",
}


def _entry(row: Row, tunables: Iterable[str], objective: str) -> Row:
    others = {*tunables, *_TIMES.values()}
    failure = row.get(ERROR_KEY)
    return {
        "timestamp": row["timestamp"],
        "configuration": {name: row[name] for name in tunables},
        "times": {
            **{k: row.get(v, 0) for k, v in _TIMES.items()},
            "runtimes": row.get("times", []),
        },
        "invalidity": "correct" if failure is None else _INVALIDITIES.get(str(failure), "runtime"),
        "correctness": int(failure is None),
        "measurements": [
            {"name": name, "value": value, "unit": "ms" if name == "time" else ""}
            for name, value in row.items()
            if name not in others and hasattr(value, "__float__") and not isinstance(value, bool)
        ],
        "objectives": [objective],
    }


def _store(name: Any, **parts: Any) -> None:
    json_path(name).parent.mkdir(parents=True, exist_ok=True)
    json_path(name).write_text(dump({"schema_version": "1.0.0", **parts}), encoding="utf-8")


def store_output_file(
    output_filename: str,
    results: Iterable[Row],
    tune_params: Mapping[str, Any],
    objective: str = "time",
) -> None:
    entries = [_entry(row, tune_params, objective) for row in results]
    _store(output_filename, metadata={"timeunit": "milliseconds"}, results=entries)


def store_metadata_file(metadata_filename: str) -> None:
    """Records the operating system, the GPUs and the installed packages."""
    import importlib.metadata  # these take longer to import than all the rest
    import platform

    packages = sorted(f"{d.name}=={d.version}" for d in importlib.metadata.distributions())
    hardware = {"hardware_description": list_gpus(), "operating_system": platform.platform()}
    metadata = {"hardware": hardware, "environment": {"requirements": packages}}
    _store(metadata_filename, metadata=metadata)
