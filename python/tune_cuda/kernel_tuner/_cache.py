"""Kernel Tuner's cache files."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .._errors import InputError, TuneError
from .._results import Row, list_gpus
from . import util
from ._description import Description
from ._space import Params

CHECKED_KEY = "tune_checked"  # in the rows that this package writes

_FAILURES = ("InvalidConfig", "CompilationFailedConfig", "RuntimeFailedConfig")


def json_path(given: Any) -> Path:
    return Path(os.fspath(given).removesuffix(".json") + ".json")


def dump(value: Any) -> str:
    return json.dumps(value, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))


def _load(path: Path) -> Any:
    """A run that was killed leaves the two last braces out."""
    text = path.read_text(encoding="utf-8", errors="replace").rstrip()
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        try:
            return json.loads(text.removesuffix(",") + "}}")
        except json.JSONDecodeError:
            raise InputError(f"cache: {path} is not JSON: {error}") from None


class Cache:
    """With no path, it is empty and saves nothing."""

    def __init__(self, path: Any, kernel: Description, objective: str, device: int) -> None:
        self._space = kernel.space
        size = "callable" if callable(kernel.problem_size) else kernel.problem_size
        self._head: dict[str, Any] = {
            "device_name": None,
            "kernel_name": kernel.kernel_name,
            "problem_size": json.loads(dump(size)),
            "tune_params_keys": list(self._space.values),
            "tune_params": {name: list(v.values()) for name, v in self._space.values.items()},
            "objective": [objective],
        }
        self._rows: dict[str, Row] = {}
        self.path = json_path(path) if path else None
        self.device: Row | None = None  # known if there was a file
        if self.path and self.path.exists():
            self._read(self.path, device)
        elif self.path and not os.access(self.path.absolute().parent, os.W_OK):
            raise InputError(f"cache: cannot write {self.path}")

    def _read(self, path: Path, device: int) -> None:
        stored, gpus = _load(path), list_gpus()
        rows = stored.get("cache") if isinstance(stored, dict) else None
        if not isinstance(rows, dict) or not all(isinstance(row, dict) for row in rows.values()):
            raise InputError(f"cache: {path} is not one of Kernel Tuner's caches")
        if device >= len(gpus):
            raise TuneError(f"device: there is no GPU {device}")
        self.device = gpus[device]
        self._head["device_name"] = self.device["name"]
        for key in "device_name", "kernel_name", "problem_size", "tune_params_keys":
            theirs, own = stored.get(key), self._head[key]
            if theirs not in (own, [own]) and [theirs] != own:
                raise InputError(f"cache: {path} has the {key} {theirs!r}, and not {own!r}")
        for name, values in self._head["tune_params"].items():
            earlier = stored.get("tune_params", {}).get(name, [])
            values[:] = earlier + [v for v in json.loads(dump(values)) if v not in earlier]
        self._rows = rows

    def key(self, config: Params) -> str:
        return ",".join(str(config[name]) for name in self._space.values)

    def rows(self, *, checked: bool) -> Iterator[Row]:
        """Those in the space. With `checked`, a time counts only if its output was checked."""
        for stored in self._rows.values():
            config = self._space.find(stored)
            if config is None:
                continue
            # Earlier versions put the failure in the place of the objective.
            named = (v for k, v in stored.items() if k not in config and isinstance(v, str))
            failure = next((text for text in named if text in _FAILURES), None)
            row = {**stored, **config}
            if failure or not isinstance(row.get("time"), int | float):
                row.pop("time", None)
                yield {**row, util.ERROR_KEY: util.failure(failure or "RuntimeFailedConfig")}
            elif not checked or row.get(CHECKED_KEY, row.get("verification_time")):
                yield row

    def forget(self, configs: Iterable[Params]) -> None:
        for config in configs:
            self._rows.pop(self.key(config), None)

    def save(self, device_name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        if not self.path:
            return
        self._rows.update((self.key(row), dict(row)) for row in rows)
        head = dump({**self._head, "device_name": device_name}).removesuffix("}")
        lines = ",\n".join(f"{dump(key)}: {dump(row)}" for key, row in self._rows.items())
        # Kernel Tuner appends to a file by taking off its last line and the brace before it.
        partial = self.path.with_name(f"{self.path.name}.{os.getpid()}.tmp")
        partial.write_text(f'{head},\n"cache": {{\n{lines}}}\n}}', encoding="utf-8")
        partial.replace(self.path)
