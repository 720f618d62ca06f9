"""One run of the engine: giving it data, stepping it, and showing its progress."""

from __future__ import annotations

import contextlib
import json
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import _native
from ._arrays import Array
from ._errors import TuneError, error_for, warn
from ._results import Results, winners
from ._signature import Slot

_NOTE, _WARNING, _ERROR, _REJECTED, _SIZE_DONE, _PRINT = range(6)  # tune_message_kind


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


@contextlib.contextmanager
def _progress_bar(label: str, is_shown: bool | None) -> Iterator[Callable[..., None]]:
    if not (_is_watched() if is_shown is None else is_shown):
        yield lambda *progress: None
        return
    # It takes longer to import than all the rest, and warns where a notebook gets a plain bar.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from tqdm.auto import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    with tqdm(desc=label, total=1.0, bar_format=layout, leave=False) as bar:

        def show(seconds: float, seconds_left: float, text: str) -> None:
            if seconds_left >= 0 and seconds > 0:
                bar.n = seconds / (seconds + seconds_left)
            bar.set_postfix_str(text)

        yield show


class Run:
    """A context manager. Leaving it, as Ctrl-C does, ends the run and keeps what was measured."""

    def __init__(self, *arguments: Any) -> None:
        self._run = _native.run_create(*arguments)
        self._notes: list[str] = []
        self._warnings: list[str] = []
        self._errors: list[str] = []

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *exception: object) -> None:
        _native.run_close(self._run)

    def give_scalar(self, slot: Slot, data: bytes) -> None:
        _native.run_give(self._run, slot.name, False, data, len(data), 0)

    def give_array(self, slot: Slot, array: Array, length: int, *, is_expected: bool) -> None:
        stream = array.stream or 0
        _native.run_give(
            self._run, slot.name, is_expected, array.address, length * slot.bytes, stream
        )

    def give_memory(self, name: str, address: int, length: int, is_expected: bool) -> None:
        _native.run_give(self._run, name, is_expected, address, length, 0)

    def give_judge(
        self, names: Sequence[str], judge: Callable[[int, dict[str, bytearray]], bytes | None]
    ) -> None:
        _native.run_give_judge(self._run, tuple(names), judge)

    def give_baseline(self, name: str, time_us: float) -> None:
        _native.run_give_baseline(self._run, name, time_us)

    def note(self, text: str) -> None:
        self._notes.append(f"note: {text}")

    def _take(self, kind: int, text: str) -> None:
        if kind == _NOTE:
            self.note(text)
        elif kind == _REJECTED:
            self._notes.append(text)
        elif kind == _WARNING:
            self._warnings.append(text)
        elif kind == _ERROR:
            self._errors.append(text)
        elif kind == _PRINT:
            print(text, file=sys.stderr)

    def finish(self, label: str, dimensions: Sequence[str], shows_progress: bool | None) -> Results:
        ending = None
        with _progress_bar(label, shows_progress) as show:
            while ending is None:
                messages, progress, ending = _native.run_advance(self._run)
                for kind, text in messages:
                    self._take(kind, text)
                if progress:
                    show(*progress)
        for text in self._warnings:
            warn(text)
        status, message, table, report = ending
        if status:
            raise error_for(status, f"{label}: " + "\n".join(self._errors or [message]))
        if table is None or report is None:
            raise TuneError(f"{label}: the run gave no results")
        return Results(winners(json.loads(report), dimensions), table, self._notes)
