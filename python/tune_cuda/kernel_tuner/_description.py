"""The arguments that tune_kernel and run_kernel share, and the spec that they stand for."""

from __future__ import annotations

import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._errors import InputError, warn
from . import _textures
from ._arguments import Argument, read_argument, read_buffer, read_parameters, without_zeros
from ._space import Function, Lua, Params, Space, as_function, combine, literal, macro_value

_AXES = "xyz"
_USUAL_BLOCK = (256, 1, 1)  # where no tunable gives a side
_MOST_THREADS = 1024
_MOST_SOURCES = 8192  # of a spec


def _listed(value: Any) -> list[Any]:
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    return list(value) if is_list and getattr(value, "shape", None) != () else [value]


def _field(value: Lua) -> Lua:
    return Lua(value.field())


def _read_source(given: Any) -> tuple[str, Path | None]:
    """The text, and its file if it has one."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"kernel_source: expected code or a file's name, not {given!r}")
    if isinstance(given, str) and ("\n" in given or "__global__" in given):
        return given, None
    try:
        return Path(given).read_text(encoding="utf-8-sig", errors="replace"), Path(given)
    except OSError as error:
        raise InputError(f"kernel_source: cannot read {given}: {error.strerror}") from None


def _flags(options: Any) -> list[str]:
    text = "\0".join(map(str, _listed(options or [])))
    flags = re.sub(r"(?<![^\0])-I[\0 ]+", "-I", text).split("\0") if text else []
    for flag in flags:
        if re.match(r"--?(arch|gencode|code|gpu-architecture)\b", flag):
            warn(f"compiler_options: {flag} has no effect, as kernels are compiled for the GPU")
    return ["-I" + os.path.abspath(flag[2:]) if flag[:2] == "-I" else flag for flag in flags]


@dataclass
class Description:
    """The fields are Kernel Tuner's arguments."""

    kernel_name: str
    kernel_source: Any
    problem_size: Any
    arguments: Sequence[Any]
    space: Space
    grid_div: tuple[Any, Any, Any]
    block_size_names: Sequence[str] | None
    smem_args: Mapping[str, Any] | None
    cmem_args: Mapping[str, Any] | None
    texmem_args: Mapping[str, Any] | None
    compiler_options: Any
    defines: Mapping[str, Any] | None

    def __post_init__(self) -> None:
        named = _listed(self.block_size_names or [])
        if len(named) > len(_AXES) or not all(isinstance(name, str) for name in named):
            raise InputError(f"block_size_names: expected up to three names, not {named!r}")
        self._block_names = [*named, *(f"block_size_{axis}" for axis in _AXES[len(named) :])]
        for who in "smem_args", "cmem_args", "texmem_args", "defines":
            if not isinstance(getattr(self, who), Mapping | None):
                raise InputError(f"{who}: expected a dict")
        if not isinstance(self.arguments, list | tuple):
            raise InputError("arguments: expected a list")
        self._text = ""  # of the source; for a generator, of any that it gave
        self._folders = [os.getcwd()]
        self.files: dict[str, str] = {}  # for each text, the name that it must have beside the spec
        self._source = self._read_sources()
        if "__kernel" in self._text and "__global__" not in self._text:
            raise InputError("kernel_source: it is OpenCL, and only CUDA is supported")

    def _read_sources(self) -> Lua:
        main, *others = _listed(self.kernel_source) or [None]
        for other in others:
            file = None if callable(other) else _read_source(other)[1]
            if file is None:
                raise InputError("kernel_source: after the first, a list must name included files")
            self._folders.append(str(file.absolute().parent))
        if callable(main):
            return self._generate(main)
        return Lua(literal(self._add_source(main)))

    def _add_source(self, given: Any) -> str:
        """Gives the path by which the spec names it."""
        self._text, file = _read_source(given)
        text = _textures.replace_references(self._text)
        if file and text == self._text:
            return str(file.absolute())
        self._folders += [str(file.absolute().parent)] if file else []
        return self.files.setdefault(text, f"kernel_source{len(self.files) or ''}.cu")

    def _generate(self, generator: Function) -> Lua:
        errors = []

        def generate(p: Params) -> str:
            try:
                return self._add_source(generator(p))
            except Exception as error:  # the restrictions may rule this configuration out
                errors.append(error)
                return f"#error kernel_source raised {literal(repr(error))}\n"

        source = self.space.tabulate("kernel_source", generate)
        if errors and not self._text:
            raise errors[0]
        used = [
            v for name, v in self.space.values.items() if self.space.names[name] in source.inputs
        ]
        if math.prod(map(len, used)) > _MOST_SOURCES:
            raise InputError(
                f"kernel_source: a generator may depend on at most {_MOST_SOURCES} combinations of "
                "tunables; leave the others to the preprocessor"
            )
        return source

    def read_arguments(self) -> list[Argument]:
        """The kernel's own, and then those that fill its variables."""
        parameters = read_parameters(self._text, self.kernel_name, len(self.arguments))
        read = [
            (_textures.read_object if is_texture else read_argument)(f"arguments[{i}]", name, value)
            for i, ((name, is_texture), value) in enumerate(
                zip(parameters, self.arguments, strict=True)
            )
        ]
        for name, value in (self.cmem_args or {}).items():
            own = "cmem_" + re.sub(r"\W", "_", name)
            read.append(read_buffer(f"cmem_args: {name}", own, value, symbol=name))
        for name, value in (self.texmem_args or {}).items():
            read.append(_textures.read_reference(name, value, self._text))
        return without_zeros(read)

    def _block(self) -> list[Function]:
        def side(name: str, usual: int) -> Function:
            return lambda p: int(p.get(name, usual))

        return list(map(side, self._block_names, _USUAL_BLOCK))

    def fits_in_a_block(self, p: Params) -> bool:
        return bool(math.prod(side(p) for side in self._block()) <= _MOST_THREADS)

    def _extents(self) -> list[Function]:
        given = self.problem_size

        def extent(axis: int) -> Function:
            return lambda p: int([*_listed(given(p)), 1, 1][axis])

        if callable(given):
            return [extent(axis) for axis in range(len(_AXES))]
        sides = _listed(given)
        are_sides = all(isinstance(side, numbers.Real | str) or callable(side) for side in sides)
        if not 1 <= len(sides) <= len(_AXES) or not are_sides:
            raise InputError(f"problem_size: expected one to three sizes, not {given!r}")
        return [self._number("problem_size", side) for side in [*sides, 1, 1][: len(_AXES)]]

    def _number(self, who: str, given: Any) -> Function:
        function = as_function(who, given, self.space.values)
        return lambda p: int(function(p))

    def _divisor(self, who: str, given: Any) -> Function:
        """Kernel Tuner rounds an expression down, but not what a function gives."""
        return (lambda p: float(given(p))) if callable(given) else self._number(who, given)

    @property
    def size(self) -> list[int]:
        """What the engine's messages call the problem."""
        sides = _listed(self.problem_size)
        is_plain = all(isinstance(side, numbers.Real) and not side < 1 for side in sides)
        return [int(side) for side in sides] if is_plain else [1]

    def _grid(self) -> list[Lua]:
        sides = []
        for axis, extent, given, name in zip(
            _AXES, self._extents(), self.grid_div, self._block_names, strict=True
        ):
            who = f"grid_div_{axis}"
            usual = [name] if name in self.space.values else []
            divisors = [
                self.space.tabulate(who, self._divisor(who, divisor))
                for divisor in (usual if given is None else _listed(given))
            ]
            product = combine("(%s)", divisors or [Lua("1")], " * ")
            whole = self.space.tabulate("problem_size", extent)
            sides.append(combine("math.ceil(%s)", [whole, product], " / "))
        return sides

    def _shared(self) -> Lua:
        given = self.smem_args or {}
        if unknown := given.keys() - {"size"}:
            raise InputError(f"smem_args: only 'size' is supported, not {min(unknown)!r}")
        return self.space.tabulate("smem_args", self._number("smem_args", given.get("size", 0)))

    def _macro(self, given: Any) -> Lua:
        function = self.space.substitute(given) if isinstance(given, str) else given
        value = function if callable(function) else lambda p: given
        return self.space.tabulate("defines", lambda p: macro_value(value(p)))

    def _macros(self, block: list[Lua], grid: list[Lua]) -> dict[str, Lua]:
        """Those that are not simply tunables. `defines` replaces them all."""
        if self.defines is not None:
            return {name: self._macro(given) for name, given in self.defines.items()}
        usual = {
            "kernel_tuner": Lua("1"),
            **{f"grid_size_{axis}": side for axis, side in zip(_AXES, grid, strict=True)},
            **dict(zip(self._block_names, block, strict=True)),
        }
        names = self.space.names
        return {
            **{name: value for name, value in usual.items() if name not in names},
            **{name: Lua(own, frozenset([own])) for name, own in names.items() if own != name},
        }

    def write_spec(
        self, arguments: Sequence[Argument], constraints: Sequence[Lua], others: Mapping[str, Any]
    ) -> str:
        space = self.space
        block = [space.tabulate("block_size_names", side) for side in self._block()]
        grid = self._grid()
        functions = {
            "source": self._source,
            "entry": space.tabulate("kernel_name", space.substitute(self.kernel_name)),
            "block": combine("%s", block),
            "grid": combine("%s", grid),
            "shared": self._shared(),
        }

        has_macros = self.defines is None
        fields = {
            "name": "_".join(re.findall(r"\w+", self.kernel_name, re.ASCII))[:40] + ".script",
            "size": [f"extent_{axis}" for axis in _AXES[: len(self.size)]],
            "include": list(dict.fromkeys(self._folders)),
            "flags": _flags(self.compiler_options),
            "args": [argument.lua for argument in arguments],
            "params": {space.names[name]: list(values) for name, values in space.values.items()},
            "runtime": [own for name, own in space.names.items() if own != name or not has_macros],
            "constraints": list(map(_field, constraints)),
            "defines": {name: _field(v) for name, v in self._macros(block, grid).items()},
            **{name: _field(value) for name, value in functions.items()},
            **others,
        }
        lines = "".join(f"  {name} = {literal(value)},\n" for name, value in fields.items())
        return f"{space.preamble()}\n\nreturn tune.kernel {{\n{lines}}}\n"
