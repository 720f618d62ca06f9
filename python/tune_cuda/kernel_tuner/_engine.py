"""One run of the engine on a script's spec, with a database that lasts only for the call."""

from __future__ import annotations

import contextlib
import csv
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._errors import NotTunedError, TuneError
from .._options import size_text
from .._origin import Origin
from .._results import Row, command, stored_export
from .._tuning import Job
from ._arguments import Argument
from ._description import Description
from ._space import literal, macro_value

Judge = Callable[[int, dict[str, bytearray]], bytes | None]

# Kernel Tuner has no limits, so these only end what would never end.
_LIMITS = {"timeout": 30, "compile_timeout": 600}


class Engine:
    def __init__(self, folder: Path, kernel: Description, spec: str) -> None:
        self._folder, self._kernel = folder, kernel
        self._database = str(folder / "tune.db")
        self._origin = Origin(str(folder / "script.lua"))
        Path(self._origin.kernel).write_text(spec, encoding="utf-8")
        for text, name in kernel.files.items():
            (folder / name).write_text(text, encoding="utf-8")
        self._signature = self._origin.open(self._database)

    def learn(self, device_name: str, rows: Sequence[Row]) -> None:
        """Makes earlier results a prior for the search."""
        names, path = self._kernel.space.names, self._folder / "earlier.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file)
            table.writerow([*names.values(), "time_ms"])
            for row in rows:
                values = (macro_value(row[name]) for name in names)
                cells = (v if isinstance(v, str) else literal(v) for v in values)
                table.writerow([*cells, row.get("time")])
        problem = ("--device", device_name, "--size", size_text(self._kernel.size))
        done = command(
            "import", str(path), "--kernel", self._origin.kernel, "--db", self._database, *problem
        )
        if done.returncode:
            raise TuneError(f"cache: {done.stderr.strip()}")

    def run(
        self,
        arguments: Sequence[Argument],
        options: Mapping[str, Any],
        shown: Sequence[int],
        judge: Judge,
    ) -> None:
        """The judge gets the contents of the arguments whose places are in `shown`."""
        chosen = {**_LIMITS, "cover": 0, **options}
        job = Job(self._origin, self._signature, self._database, False, chosen)
        with job.start(size_text(self._kernel.size), {}, None) as run:
            for argument in arguments:
                data = argument.data if argument.is_given else None
                for array, is_expected in (data, False), (argument.expected, True):
                    if array is not None:
                        run.give_memory(argument.key, array.ctypes.data, array.nbytes, is_expected)
            run.give_judge([arguments[i].key for i in shown], judge)
            run.finish(self._kernel.kernel_name, self._signature.dimensions, chosen["progress"])

    def measured(self) -> Row | None:
        """The problem as `tune export` gives it, if the run got so far."""
        try:
            problems = stored_export(self._signature.label, self._database)["problems"]
        except NotTunedError:
            return None
        return next((p for p in problems if p["origin"] == "measured"), None)


@contextlib.contextmanager
def open_engine(kernel: Description, spec: str) -> Iterator[Engine]:
    with tempfile.TemporaryDirectory(prefix="tune-script-") as folder:
        yield Engine(Path(folder), kernel, spec)
