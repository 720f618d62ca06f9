"""Where a kernel's spec comes from: a description in Python, a file, a built-in or the database."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from . import _native
from ._errors import InputError, NotTunedError, TuneError
from ._signature import Signature

PathName = str | os.PathLike[str]


class Origin(NamedTuple):
    """Its paths are absolute, so that a change of folder does not matter."""

    kernel: str  # a name or a path, with any options
    text: str | None = None  # in place of the file at that path
    is_builtin: bool = False
    is_stored: bool = False

    def open(self, database: str) -> Signature:
        try:
            if self.is_stored:
                return Signature(_native.fetch_spec(self.kernel, os.fsencode(database)))
            return Signature(_native.open_spec(os.fsencode(self.kernel), self.text))
        except NotTunedError as error:
            if self.is_stored:
                what = f"'{self.kernel}' is no built-in and no .lua file, and {error}"
                raise NotTunedError(what) from None
            raise InputError(str(error)) from None

    def still_gives(self, signature: Signature, database: str) -> bool:
        try:
            return self.open(database).hash == signature.hash
        except TuneError:
            return False


def named(kernel: PathName) -> Origin:
    text = os.fspath(kernel)
    if text.endswith((".cu", ".cuh")):
        raise InputError(f"{text} is a source, which Kernel takes; load takes a name or a spec")
    if "/" in text or text.endswith(".lua") or ".lua:" in text:
        return Origin(os.path.abspath(text))
    is_builtin = _native.is_builtin(text.partition(":")[0])
    return Origin(text, is_builtin=is_builtin, is_stored=not is_builtin)


def _plain(key: str, value: Any) -> Any:
    """What JSON can hold of ranges, tuples, paths and NumPy's numbers."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and value - value != 0:
        raise InputError(f"{key}: {value} is not a finite number")
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(name): _plain(key, item) for name, item in value.items()}
    if isinstance(value, set | frozenset):  # whose order differs between processes
        return sorted((_plain(key, item) for item in value), key=lambda v: (str(type(v)), v))
    if isinstance(value, Iterable):
        return [_plain(key, item) for item in value]
    advice = "; write an expression as a string, so that it can be stored" * callable(value)
    raise TypeError(f"{key}: cannot take a {type(value).__name__}{advice}")


def described(source: PathName, fields: Mapping[str, Any]) -> Origin:
    """The spec lies beside the source and has only relative paths, so both can be moved."""
    description = {key: _plain(key, value) for key, value in fields.items()}
    if isinstance(source, str) and ("\n" in source or "__global__" in source):
        path, description["source"] = Path.cwd() / "kernel.lua", source.removeprefix("\ufeff")
    else:
        file = Path(os.path.abspath(source))
        file.stat()
        path, description["source"] = file.with_suffix(".lua"), file.name
    if folders := description.get("include"):
        description["include"] = [
            folder if os.path.isabs(folder) else os.path.relpath(folder, path.parent)
            for folder in ([folders] if isinstance(folders, str) else folders)
        ]
    return Origin(str(path), _native.write_spec(json.dumps(description)))
