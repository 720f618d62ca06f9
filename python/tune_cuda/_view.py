"""One kernel's view of a database: its answers, and the calls that were admitted."""

from __future__ import annotations

import contextlib
import json
import os
import threading
import weakref
from collections.abc import Iterator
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
    objective: str
    metrics: dict[str, float]


class Goal(NamedTuple):
    """What --objective and --within say. The default is the kernel's own objective."""

    objective: str | None = None
    within: float = 0.0


_NOT_TUNED = "has not been tuned"
_OTHER_VERSION = "has changed since it was tuned, or another kernel has its name (see name=)"
_MOST_ADMITTED = 100_000


class DatabaseView:
    """It answers only while the database holds this version of the kernel, since a launch takes
    its code from there. Any release's version of a built-in will do."""

    def __init__(
        self, signature: Signature, path: str, is_warm: bool, is_builtin: bool, goal: Goal
    ) -> None:
        self.signature, self.path, self._goal = signature, path, goal
        self._is_warm, self._is_builtin = is_warm, is_builtin
        self._handle = _native.database_create()
        self.admitted: dict[bytes, tuple[int, Size]] = {}
        self.plan = _native.plan_calls(
            signature.spec, self._handle, signature.positions, self.admitted
        )
        self._lock = threading.RLock()
        self._forget()
        _all_views.add(self)

    def _forget(self) -> None:
        self.admitted.clear()
        self._file_state: object = None
        self._stored_hash = 0
        self._why_unusable: str | None = _NOT_TUNED
        if self._goal.objective:
            self._why_unusable = f"{_NOT_TUNED} with objective={self._goal.objective!r}"

    def disown(self) -> None:
        """For a child of fork(), which may not use what it has inherited."""
        _native.database_disown(self._handle)
        self._lock = threading.RLock()
        self._forget()

    @property
    def is_usable(self) -> bool:
        return self._why_unusable is None

    @property
    def has_other_version(self) -> bool:
        return self._why_unusable == _OTHER_VERSION

    def reload(self, *, only_if_changed: bool = False) -> None:
        with self._lock:
            try:
                about = os.stat(self.path)
            except FileNotFoundError:
                self._forget()
                return
            state = (about.st_ino, about.st_size, about.st_mtime_ns)
            if only_if_changed and state == self._file_state:
                return
            self._forget()
            with contextlib.suppress(NotTunedError):
                path = os.fsencode(self.path)
                _native.database_load(self._handle, path, self._is_warm, *self._goal)
                self._stored_hash = _native.database_spec_hash(self._handle, self.signature.label)
                self._why_unusable = None if self._is_this_version() else _OTHER_VERSION
            self._file_state = state

    def catch_up(self) -> None:
        """Reloads a file that has changed since it was read, if it ever was."""
        if self._file_state is not None:
            self.reload(only_if_changed=True)

    def _is_this_version(self) -> bool:
        own = self.signature
        if self._stored_hash == own.hash or not self._is_builtin:
            return self._stored_hash == own.hash
        stored = Signature(_native.fetch_spec(own.label, os.fsencode(self.path)))
        return (stored.summary, stored.slots) == (own.summary, own.slots)

    def require_this_version(self) -> None:
        if self._why_unusable:
            raise NotTunedError(
                f"{self.signature.label} {self._why_unusable}: call its tune(), or make it with "
                f"autotune=True (the database is {self.path})"
            )

    def look_up(
        self, size: Size, gpu: int, device: str | None = None, arch: str | None = None
    ) -> Answer:
        label = self.signature.label
        with self._lock:
            self.require_this_version()
            fields = _native.database_lookup(self._handle, label, size, gpu, device, arch)
        fields["config"] = json.loads(fields["config"])
        fields["steps"] = tuple(Step(*step) for step in fields["steps"])
        return Answer(**fields)

    def has_answer(self, size: Size, gpu: int, *, checked: bool) -> bool:
        try:
            return self.look_up(size, gpu).checked != "no" or not checked
        except NotTunedError:
            return False

    def admit(self, key: bytes | None, size: Size, gpu: int) -> None:
        """Loads what a launch needs, and lets later calls with this key skip the checks."""
        with self._lock:
            if all(size):
                self.require_this_version()
                label = self.signature.label
                _native.database_prepare(self._handle, label, size, gpu, self._stored_hash)
                _kept_views.add(self)
            if len(self.admitted) >= _MOST_ADMITTED:
                self.admitted.clear()
            if key is not None:
                self.admitted[key] = (gpu, size)


_all_views: weakref.WeakSet[DatabaseView] = weakref.WeakSet()
_shared_views: weakref.WeakValueDictionary[object, DatabaseView] = weakref.WeakValueDictionary()
# CUBINs are never unloaded. Keeping the views that have some lets an equal Kernel use them again.
_kept_views: set[DatabaseView] = set()


def view_for(
    signature: Signature, path: str, is_warm: bool, is_builtin: bool, autotunes: bool, goal: Goal
) -> DatabaseView:
    """A kernel that autotunes admits fewer calls than one that does not, so they do not share."""
    key = (signature.label, signature.hash, path, is_warm, autotunes, goal)
    view = _shared_views.get(key)
    if view is None:
        made = DatabaseView(signature, path, is_warm, is_builtin, goal)
        view = _shared_views.setdefault(key, made)
    view.catch_up()
    return view


@contextlib.contextmanager
def reloading(signature: Signature, path: str) -> Iterator[None]:
    """For the length of a run. One that fails or is interrupted may have stored results too."""
    try:
        yield
    finally:
        for view in list(_all_views):
            if (view.signature.hash, view.path) == (signature.hash, path):
                view.reload()


def _disown_all() -> None:
    for view in _all_views:
        view.disown()


os.register_at_fork(after_in_child=_disown_all)
