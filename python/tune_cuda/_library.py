"""One kernel's view of a database: its answers, and the calls that were admitted."""

from __future__ import annotations

import json
import os
import threading
import weakref
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import _native
from ._errors import NotTunedError
from ._signature import Signature, Size


class Step(NamedTuple):
    """One launch. `shared` is its dynamic shared memory, in bytes."""

    entry: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    cluster: tuple[int, int, int]
    shared: int


@dataclass(frozen=True)
class Answer:
    """The best configuration for one size. The fields mean what they do in `tune best --json`."""

    config: dict[str, Any]
    match: str
    checked: str
    settled: bool
    expected_loss: float | None
    time_us: float | None
    tuned_size: Size | None
    tuned_device: str | None
    origin: str | None
    steps: tuple[Step, ...]


class Library:
    """It answers only while the database holds this version of the kernel, since a launch takes
    its code from there. Any release's version of a built-in will do."""

    def __init__(self, signature: Signature, path: str, is_warm: bool, is_builtin: bool) -> None:
        self.signature, self.path = signature, path
        self._is_warm, self._is_builtin = is_warm, is_builtin
        self.handle = _native.database_create()
        self.admitted: dict[bytes, tuple[int, Size]] = {}
        self._reset()
        _everywhere.add(self)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self.admitted.clear()
        self._file_state: object = None
        self._lack: str | None = "has not been tuned"

    def disown(self) -> None:
        _native.database_disown(self.handle)
        self._reset()

    def reload(self, *, only_if_changed: bool = False) -> None:
        with self._lock:
            try:
                about = os.stat(self.path)
            except FileNotFoundError:
                return
            state = (about.st_ino, about.st_size, about.st_mtime_ns)
            if only_if_changed and state == self._file_state:
                return
            self.admitted.clear()
            self._file_state, self._lack = None, "has not been tuned"
            try:
                _native.database_load(self.handle, os.fsencode(self.path), self._is_warm)
                self._lack = self._compare_versions()
            except NotTunedError:
                pass
            self._file_state = state

    def _compare_versions(self) -> str | None:
        own = self.signature
        if _native.database_spec_hash(self.handle, own.label) == own.hash:
            return None
        if self._is_builtin:
            stored = Signature(_native.fetch_spec(own.label, os.fsencode(self.path)))
            if (stored.slots, stored.dimensions) == (own.slots, own.dimensions):
                return None
        return "has changed since it was tuned, or another kernel has its name (see name=)"

    def _require_this_version(self) -> None:
        if self._lack:
            raise NotTunedError(
                f"{self.signature.label} {self._lack}: call its tune(), or make it with "
                f"autotune=True (the database is {self.path})"
            )

    def look_up(self, size: Size, gpu: int, device: str | None = None, arch: int = 0) -> Answer:
        label = self.signature.label
        with self._lock:
            self._require_this_version()
            fields = _native.database_lookup(self.handle, label, size, gpu, device, arch)
        fields["config"] = json.loads(fields["config"])
        fields["steps"] = tuple(Step(*step) for step in fields["steps"])
        return Answer(**fields)

    def has_answer(self, size: Size, gpu: int, *, checked: bool) -> bool:
        """Reads the file again only if the answer would be no, since that slows the next calls."""
        for is_retry in (False, True):
            if is_retry:
                self.reload()
            try:
                if self.look_up(size, gpu).checked != "no" or not checked:
                    return True
            except NotTunedError:
                pass
        return False

    def admit(self, key: bytes | None, size: Size, gpu: int) -> None:
        """Loads what a launch needs, and lets later calls with this key skip the checks."""
        with self._lock:
            if all(size):
                self._require_this_version()
                _native.database_prepare(self.handle, self.signature.label, size, gpu)
                _launching.add(self)
            if len(self.admitted) >= _MOST_ADMITTED:
                self.admitted.clear()
            if key is not None:
                self.admitted[key] = (gpu, size)


_MOST_ADMITTED = 100_000
_everywhere: weakref.WeakSet[Library] = weakref.WeakSet()
_launching: set[Library] = set()  # their kernels stay loaded, so equal kernels must find them
_shared: weakref.WeakValueDictionary[object, Library] = weakref.WeakValueDictionary()


def library_for(
    signature: Signature, path: str, is_warm: bool, is_builtin: bool, autotunes: bool
) -> Library:
    """A kernel that autotunes admits fewer calls than one that does not, so they do not share."""
    key = (signature.label, signature.hash, path, is_warm, autotunes)
    return _shared.setdefault(key, Library(signature, path, is_warm, is_builtin))


def reload_all(signature: Signature, path: str) -> None:
    for library in list(_everywhere):
        if (library.signature.hash, library.path) == (signature.hash, path):
            library.reload()


def _disown_all() -> None:
    for library in _everywhere:
        library.disown()


os.register_at_fork(after_in_child=_disown_all)
